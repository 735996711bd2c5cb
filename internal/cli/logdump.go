package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/peterh/liner"
	"github.com/spf13/cobra"

	"strait/internal/home"
	"strait/internal/logdump"
	"strait/internal/trail"
)

func logdumpCommand() *cobra.Command {
	var dump logdump.Dump
	var rba int64
	cmd := &cobra.Command{
		Use:   "logdump [FILE]",
		Short: "Show what is in a trail file",
		Long: `Prints a trail file, or one record of it. Without a file it takes commands, at a
prompt or from a pipe; HELP lists them. It reads what it can of a damaged file,
and then exits with 1.`,
		Example: `  strait logdump dirdat/aa000000000 --rba 1532 --json`,
		Args:    cobra.MaximumNArgs(1),
	}
	cmd.RunE = action(func(ctx context.Context, h home.Home, args []string) error {
		if cmd.Flags().Changed("rba") {
			dump.RBA = new(trail.RBA(rba))
		}
		switch {
		case rba < 0:
			return wrongCall{errors.New("--rba cannot be negative")}
		case len(args) == 1:
			dump.Home, dump.Path = h, args[0]
			return abandonOnSignal(ctx, func() error { return dump.Print(os.Stdout) })
		case dump.JSON || dump.RBA != nil:
			return wrongCall{errors.New("--rba and --json need a file")}
		}
		return promptForLogdump(ctx, h)
	}).run
	cmd.Flags().Int64Var(&rba, "rba", 0, "show only the record at this `offset`")
	cmd.Flags().BoolVar(&dump.JSON, "json", false, "print one JSON object on each line")
	return cmd
}

func promptForLogdump(ctx context.Context, h home.Home) error {
	prompt := logdump.Lines(os.Stdin, os.Stdout)
	if isTerminal(os.Stdin) && isTerminal(os.Stdout) {
		editor := liner.NewLiner()
		defer editor.Close()
		editor.SetCompleter(logdump.Complete)
		prompt = func(text string) (string, error) {
			line, err := editor.Prompt(text)
			if line != "" {
				editor.AppendHistory(line)
			}
			return line, err
		}
	}
	return abandonOnSignal(ctx, func() error {
		failed, err := logdump.Interact(h, prompt, os.Stdout)
		if err == nil && failed > 0 && !isTerminal(os.Stdin) {
			return fmt.Errorf("%d of the commands failed; see ERROR in the output", failed)
		}
		return err
	})
}

// abandonOnSignal runs work that only reads, and so needs no orderly end.
func abandonOnSignal(ctx context.Context, work func() error) error {
	result := make(chan error, 1)
	go func() { result <- work() }()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return errors.New("interrupted")
	}
}
