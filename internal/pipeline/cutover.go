package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"strait/internal/control"
	"strait/internal/cutover"
	"strait/internal/event"
	"strait/internal/group"
	"strait/internal/home"
	"strait/internal/retry"
	"strait/internal/vfs"
)

// A Cutover is the record of one. It is written before anything is changed.
type Cutover struct {
	// Ready is when the target became free for the application. Without it, the cutover was interrupted.
	Ready   time.Time `json:"ready,omitzero"`
	Reverse bool      `json:"reverse,omitempty"`
}

func (p *Pipeline) cutoverFile() home.Document[Cutover] {
	return home.DocumentAt[Cutover](p.Home, "dirchk/cutover.json")
}

// PastCutover returns the record, if a cutover has begun.
func (p *Pipeline) PastCutover() (c Cutover, begun bool, err error) {
	c, err = p.cutoverFile().Load()
	return c, err == nil, vfs.IgnoreMissing(err)
}

func (c Cutover) refusal(h home.Home) error {
	switch when := c.Ready.Local().Format(time.DateTime); {
	case c.Ready.IsZero():
		return errors.New(`a cutover is under way, or was interrupted. Run "strait cutover" again, or call it off with "strait cutover --undo"`)
	case c.Reverse:
		return fmt.Errorf(`this home was cut over at %s, and replication now runs the other way, from %s. Resume that with "strait cutover --reverse"`, when, h.Path(reverseHome))
	default:
		return fmt.Errorf(`this home was cut over at %s, so the target may have changes of its own. End replication with "strait teardown"; `+
			`or, if nothing has written to the target, go back to it with "strait cutover --undo"`, when)
	}
}

func (p *Pipeline) checkNotCutOver() error {
	c, begun, err := p.PastCutover()
	if begun {
		return cmp.Or(p.CheckNoRetreat(c), c.refusal(p.Home))
	}
	return err
}

// CheckNoRetreat fails if the application may have gone back to the source since a finished cutover.
func (p *Pipeline) CheckNoRetreat(c Cutover) error {
	if !c.Reverse || c.Ready.IsZero() {
		return nil
	}
	back := p.Reverse()
	switch retreat, begun, err := back.PastCutover(); {
	case err != nil:
		return err
	case !retreat.Ready.IsZero():
		return fmt.Errorf(`there was a retreat to the old source at %s, so the target may lack what has been written since. `+
			`To migrate again, run "strait teardown", and sync to an empty target`, retreat.Ready.Local().Format(time.DateTime))
	case begun:
		return fmt.Errorf(`a retreat to the old source is under way, or was interrupted. Finish it with "strait cutover --home %s", or add --undo to that`, back.Home)
	}
	if err := back.Check(); !errors.Is(err, ErrNotSetUp) {
		return err
	}
	return errors.New(`this home was cut over, and its way back has been torn down, so which database is in use is unknown. Finish with "strait teardown"`)
}

// Resumable returns why the pipeline cannot be run as it is, if it cannot.
func (p *Pipeline) Resumable() error { return cmp.Or(p.Check(), p.checkNotCutOver()) }

// CutoverOptions are the user's choices.
type CutoverOptions struct {
	Reverse bool
	// Patience limits each wait for the target to catch up.
	Patience time.Duration
	// Approve is shown the findings, before anything is changed.
	Approve func(cutover.Readiness) error
}

// CutOver makes the target ready for the application, or else leaves things as they were. It reads
// no table. The caller holds LockCutover.
func (p *Pipeline) CutOver(ctx context.Context, o CutoverOptions) (r cutover.Readiness, err error) {
	if past, begun, err := p.PastCutover(); err != nil || !past.Ready.IsZero() {
		return r, cmp.Or(err, past.refusal(p.Home))
	} else if begun { // the source may have been in use since
		if err := p.takeBack(ctx); err != nil {
			return r, err
		}
	}
	x, err := p.examine(ctx, o.Patience)
	if err != nil {
		return r, err
	}
	if r.Lacks = x.unfinishedLoad(); r.Lacks != nil {
		return r, approve(r, o)
	}
	var v *vigil
	err = group.WhileRunning(ctx, p.groups(), func(ctx context.Context) error {
		if v, err = x.settle(ctx, &r, o); err != nil {
			return err
		}
		if err := p.cutoverFile().Save(Cutover{Reverse: o.Reverse}); err != nil {
			return err
		}
		if o.Reverse {
			if err := x.setUpReverse(ctx); err != nil {
				return fmt.Errorf("the way back could not be set up: %w", err)
			}
		}
		return v.check(ctx)
	})
	if err == nil {
		if err = v.handOver(ctx, &r, o.Reverse); err != nil {
			err = fmt.Errorf(`%w`+"\n"+`Replication has been stopped, and "strait sync" resumes it`, err)
		}
	}
	if _, begun, _ := p.PastCutover(); err != nil && begun {
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), o.Patience)
		defer cancel()
		if failure := p.takeBack(cleanup); failure != nil {
			return r, fmt.Errorf("%w\nThe cutover could not be taken back; do that with \"strait cutover --undo\": %w", err, failure)
		}
	}
	return r, err
}

// LockCutover keeps two cutovers from meeting.
func (p *Pipeline) LockCutover() (release func(), err error) { return p.Home.Lock("cutover") }

func approve(r cutover.Readiness, o CutoverOptions) error {
	if err := o.Approve(r); err != nil {
		return err
	}
	if slices.ContainsFunc(r.Lacks, cutover.Lack.Bars) || r.WayBack != nil && !r.WayBack.Possible {
		return errors.New("there was no cutover, as --yes cannot make up for the above")
	}
	return nil
}

// settle waits for a moment of quiet, and gets consent to what the target lacks then.
func (x *examination) settle(ctx context.Context, r *cutover.Readiness, o CutoverOptions) (*vigil, error) {
	v, err := x.beginVigil(ctx)
	if err != nil {
		return nil, err
	}
	quiet := time.Now().Add(quietFor)
	if err := x.takeStock(ctx, r); err != nil {
		return nil, err
	}
	if o.Reverse {
		if r.WayBack, err = x.surveyWayBack(ctx); err != nil {
			return nil, err
		}
	}
	if err := retry.Sleep(ctx, time.Until(quiet)); err != nil {
		return nil, err
	}
	if err := v.check(ctx); err != nil {
		return nil, err
	}
	r.Notes = append(r.Notes, v.unseen...)
	return v, approve(*r, o)
}

// handOver stops the groups for good, and gives the target what was kept from it while they ran.
func (v *vigil) handOver(ctx context.Context, r *cutover.Readiness, reverse bool) error {
	record := Cutover{Reverse: reverse}
	if err := v.bar(record); err != nil {
		return err
	}
	for _, g := range v.groups() {
		limited, cancel := context.WithTimeout(ctx, v.patience)
		err := g.Stop(limited)
		if cancel(); err != nil && !errors.Is(err, control.ErrDown) {
			return err
		}
	}
	if err := v.judge(cutover.Activity{}); err != nil {
		return err
	}
	if err := firstFailure(v.switchHeld(ctx, true)); err != nil {
		return fmt.Errorf("there was no cutover, as the target could not switch on %w", err)
	}
	record.Ready = time.Now()
	if err := cmp.Or(v.bar(record), v.cutoverFile().Save(record)); err != nil {
		return err
	}
	v.Replicat.Log(nil).Info(event.Cutover, "Cut over from %s to %s. Things lacking: %d.", v.source, v.target, len(r.Lacks))
	return nil
}

// firstFailure passes over objects that are gone, as the comparison has listed any that the source still has.
func firstFailure(failures []cutover.Failure, err error) error {
	if err != nil {
		return fmt.Errorf("what was held: %w", err)
	}
	if i := slices.IndexFunc(failures, func(f cutover.Failure) bool { return !f.Gone }); i >= 0 {
		return fmt.Errorf("its %s", failures[i])
	}
	return nil
}

// bar keeps Manager and GGSCI from starting Replicat. A verification may run Extract, for as long as that has its log.
func (p *Pipeline) bar(c Cutover) error {
	bar := group.Bar{Why: c.refusal(p.Home).Error()}
	if err := p.Replicat.Bar().Save(bar); err != nil || !c.Reverse {
		return err
	}
	return p.Extract.Bar().Save(bar)
}

// UndoCutover lets replication go on as before. The caller holds LockCutover.
func (p *Pipeline) UndoCutover(ctx context.Context) error {
	switch past, begun, err := p.PastCutover(); {
	case err != nil:
		return err
	case !begun:
		return errors.New("this home has not been cut over")
	case past.Reverse && !past.Ready.IsZero():
		return cmp.Or(p.CheckNoRetreat(past),
			fmt.Errorf(`replication now runs the other way. To go back to the old source, cut that over: strait cutover --home %s`, p.Reverse().Home))
	case !past.Ready.IsZero(): // from the first step on, the target is not ready
		if err := cmp.Or(p.cutoverFile().Save(Cutover{}), p.bar(Cutover{})); err != nil {
			return err
		}
	}
	if err := p.takeBack(ctx); err != nil {
		return err
	}
	p.Replicat.Log(nil).Info(event.Cutover, "The cutover was undone.")
	return nil
}

// takeBack undoes whichever steps of a cutover were taken.
func (p *Pipeline) takeBack(ctx context.Context) error {
	if err := p.teardownReverse(ctx); err != nil {
		return err
	}
	if p.Replicat.CheckBar() != nil {
		if err := firstFailure(p.switchHeld(ctx, false)); err != nil {
			return fmt.Errorf("the target could not switch off %w", err)
		}
	}
	return p.forgetCutover()
}

func (p *Pipeline) forgetCutover() error {
	if err := errors.Join(p.Extract.Bar().Remove(), p.Replicat.Bar().Remove()); err != nil {
		return err
	}
	return p.cutoverFile().Remove()
}

// endMigration is Teardown's part for the full schema and the cutover. It leaves the target fit for use.
func (p *Pipeline) endMigration(ctx context.Context) error {
	past, _, err := p.PastCutover()
	if err != nil || !past.Ready.IsZero() {
		return err
	}
	failures, err := p.switchHeld(ctx, true)
	for _, f := range failures {
		p.Replicat.Log(p.Echo).Warn(event.Schema, "Could not switch on the %s", f)
	}
	return err
}
