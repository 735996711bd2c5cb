package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"strait/internal/cutover"
	"strait/internal/event"
	"strait/internal/home"
	"strait/internal/human"
	"strait/internal/pipeline"
	"strait/internal/verify"
)

type cutoverCall struct {
	check, reverse, undo, yes, asJSON bool
	timeout                           time.Duration
	// out takes what is meant for people, and drops it under --json.
	out io.Writer
}

// cutoverReport is the JSON. Fields may be added but not changed.
type cutoverReport struct {
	Version int  `json:"version"`
	Ready   bool `json:"ready"`
	cutover.Readiness
	Verification *verify.Report `json:"verification,omitempty"`
	ReverseHome  home.Home      `json:"reverse_home,omitempty"`
	Error        string         `json:"error,omitempty"`
}

func cutoverCommand() *cobra.Command {
	var c cutoverCall
	cmd := &cobra.Command{
		Use:   "cutover",
		Short: "Make the target ready to take the source's place",
		Long: `Checks that the source has gone quiet, lets the target catch up, checks its sequences,
ends replication and says that the target is ready. Rehearse with --check first.`,
		Example: "  strait cutover --check\n  strait cutover\n  strait cutover --reverse",
		Args:    cobra.NoArgs,
		RunE:    action(c.run).run,
	}
	flags := cmd.Flags()
	flags.BoolVar(&c.check, "check", false, "rehearse while the application runs: verify the rows, list what the target lacks, and check the way back")
	flags.BoolVar(&c.reverse, "reverse", false, "then replicate back to the old source, as a way to retreat")
	flags.BoolVar(&c.undo, "undo", false, "call a cutover off, so that sync can go on")
	flags.BoolVar(&c.yes, "yes", false, "agree to do without what the target lacks")
	flags.BoolVar(&c.asJSON, "json", false, "print JSON, and ask nothing")
	flags.DurationVar(&c.timeout, "timeout", time.Minute, "give up if the target takes longer than this to catch up")
	for _, other := range []string{"check", "reverse", "json"} {
		cmd.MarkFlagsMutuallyExclusive("undo", other)
	}
	cmd.MarkFlagsMutuallyExclusive("check", "yes")
	return cmd
}

func (c *cutoverCall) run(ctx context.Context, h home.Home, _ []string) error {
	if c.timeout <= 0 {
		return errBadTimeout
	}
	p := pipeline.In(h)
	if err := p.Check(); err != nil {
		return err
	}
	if c.undo {
		return c.callOff(ctx, p)
	}
	report, work := cutoverReport{Version: 1}, c.cutOver
	if c.out = os.Stdout; c.asJSON {
		c.out = io.Discard
	}
	if c.check {
		work = c.rehearse
	}
	err := work(ctx, p, &report)
	switch {
	case errors.Is(err, pipeline.ErrNotDrained):
		err = fmt.Errorf("%w: %s", err, whyBehind(ctx, h))
	case errors.Is(err, context.Canceled):
		err = fmt.Errorf("interrupted before the target was ready: %w", err)
	}
	if report.Ready = err == nil; err != nil {
		report.Error = err.Error()
	}
	if c.asJSON {
		err = errors.Join(err, printJSON(report))
	}
	if err != nil || c.check || !c.reverse {
		return err
	}
	return c.replicateBack(ctx, p)
}

func (c *cutoverCall) rehearse(ctx context.Context, p *pipeline.Pipeline, report *cutoverReport) (err error) {
	report.Readiness, err = p.CheckCutover(ctx, c.timeout, func(ctx context.Context) error {
		show, done := showVerification()
		defer done()
		rows, err := p.Verify(ctx, verify.Options{Progress: show})
		if err == nil {
			report.Verification = &rows
		}
		return err
	})
	if err != nil {
		return err
	}
	if report.Verification != nil && !c.asJSON {
		printVerification(*report.Verification)
	}
	printReadiness(c.out, report.Readiness)
	switch {
	case report.Verification != nil && !report.Verification.Equal():
		return errors.New(`the target's rows are not shown to equal the source's. "strait verify --repair" mends those that differ`)
	case len(report.Lacks) > 0:
		return errors.New("the target lacks what is listed above")
	case c.reverse && !report.WayBack.Possible:
		return errors.New("there is no way back until the above is mended")
	}
	command := "strait cutover"
	if c.reverse {
		command += " --reverse"
	}
	fmt.Fprintln(c.out, "\nThe target could take over. Stop the application, and run:", command)
	return nil
}

func (c *cutoverCall) cutOver(ctx context.Context, p *pipeline.Pipeline, report *cutoverReport) error {
	release, err := p.LockCutover()
	if err != nil {
		return err
	}
	defer release()
	if c.reverse {
		report.ReverseHome = p.Reverse().Home
	}
	switch past, _, err := p.PastCutover(); {
	case err != nil:
		return err
	case !past.Ready.IsZero() && c.reverse && !past.Reverse:
		return errors.New(`this home was cut over without --reverse, so the target's changes since then were not kept. ` +
			`If it has none, run "strait cutover --undo" and then this again`)
	case !past.Ready.IsZero():
		if err := p.CheckNoRetreat(past); err != nil {
			report.ReverseHome = ""
			return err
		}
		fmt.Fprintf(c.out, "This home was cut over at %s.\n", past.Ready.Local().Format(time.DateTime))
		return nil
	}
	began := time.Now()
	report.Readiness, err = p.CutOver(ctx, pipeline.CutoverOptions{Reverse: c.reverse, Patience: c.timeout, Approve: func(r cutover.Readiness) error {
		printReadiness(c.out, r)
		back := r.WayBack
		if slices.ContainsFunc(r.Lacks, cutover.Lack.Bars) || back != nil && !back.Possible || len(r.Lacks) == 0 && (back == nil || len(back.Consents) == 0) {
			return nil // there is nothing to agree to
		}
		if c.asJSON && !c.yes {
			return errors.New("nothing was changed. Add --yes to agree to what the JSON lists")
		}
		return confirm(ctx, os.Stdout, c.yes)
	}})
	if err != nil {
		report.ReverseHome = ""
		return err
	}
	fmt.Fprintf(c.out, "\nThe target is ready, after %s. It has all of the source's changes, and no sequence is behind. Point the application at it.\n",
		human.Duration(time.Since(began)))
	if !c.reverse {
		fmt.Fprintln(c.out, `Replication has stopped. Keep writers off the old source, and run "strait teardown" soon: it may keep its log until then.`)
	}
	return nil
}

// replicateBack runs the reverse pipeline in the foreground, as sync would.
func (c *cutoverCall) replicateBack(ctx context.Context, p *pipeline.Pipeline) error {
	back := p.Reverse()
	if err := back.Resumable(); err != nil {
		return fmt.Errorf("the way back: %w", err)
	}
	release, err := back.Lock()
	if err != nil {
		return err
	}
	defer release()
	if err := p.ReleaseForward(ctx); err != nil && ctx.Err() == nil {
		printError(fmt.Sprintf("Warning: the old source may still keep its log for the first direction. Run this again once that is mended: %v", err))
	}
	fmt.Fprintf(c.out, "Replicating back to the old source. To retreat, stop the application and run: strait cutover --home %s\n", event.OneLine(string(back.Home)))
	if c.asJSON {
		return back.Run(ctx, false)
	}
	return runShown(back, canRedraw(os.Stdout), func() error { return back.Run(ctx, false) })
}

func (c *cutoverCall) callOff(ctx context.Context, p *pipeline.Pipeline) error {
	release, err := p.LockCutover()
	if err != nil {
		return err
	}
	defer release()
	if past, _, _ := p.PastCutover(); !past.Ready.IsZero() && !past.Reverse { // UndoCutover reports an error
		fmt.Println("This lets replication go on to the target. Whatever has been written to the target since the cutover stays there, and may stop it.")
		if err := confirm(ctx, os.Stdout, c.yes); err != nil {
			return err
		}
	}
	if err := p.UndoCutover(ctx); err != nil {
		return err
	}
	fmt.Println(`The cutover is undone. Resume with "strait sync", and check the rows with "strait verify".`)
	return nil
}
