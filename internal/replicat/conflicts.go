package replicat

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/conflict"
	"strait/internal/mapping"
	"strait/internal/trail"
)

// Changes under COMPARECOLS or RESOLVECONFLICT go in stretches, in which none can alter what a later one
// finds. A stretch's rows are locked and read together, and then its verdicts are applied together.
const (
	longestStretch = 256
	stretchBytes   = 4 << 20
	// looksAgain is how often an insert may lose the race for a key that was free.
	looksAgain = 2
)

// A mismatch is a row that is there, but not as the change expects it. Rules know it as a missing one.
type mismatch struct{ account string }

func (m mismatch) Error() string { return "the target's row is not as the source had it: " + m.account }
func (m mismatch) Unwrap() error { return ErrNoRow }

// A step is one change of a stretch.
type step struct {
	*trail.Entry
	rule    *conflict.Rule // nil if the change is applied unexamined
	current change.Row
	verdict conflict.Verdict
	// cascades says that the target may have deleted the row by itself, and knows if it has.
	cascades bool
}

// applyExamined is applyRun for changes that may conflict. It may stop short without a refusal.
func (w *worker) applyExamined(ctx context.Context, run []*trail.Entry) (done int, refusal, err error) {
	if !w.rules.examines || !slices.ContainsFunc(run, func(e *trail.Entry) bool { return w.examiner(e) != nil }) {
		return w.applyRun(ctx, run)
	}
	steps, err := w.stretch(ctx, run)
	if err != nil {
		return 0, nil, err
	}
	// Undoing a stretch lets go of its locks, so every attempt reads its rows again.
	for looks := 0; ; {
		n, refusal, err := w.applyStretch(ctx, steps)
		switch code, _ := codeOf(refusal); {
		case err != nil:
			return 0, nil, err
		case refusal == nil:
			return n, nil, w.settleConflicts(ctx, steps[:n])
		case n > 0:
			steps = steps[:n]
		case code.Duplicate && steps[0].current == nil && steps[0].rule != nil && looks < looksAgain:
			if looks, steps = looks+1, steps[:1]; steps[0].verdict.Conflict != "" && movesKey(steps[0].Entry) {
				return w.insertMoved(ctx, &steps[0], refusal)
			}
		default:
			w.noteConflict(&steps[0], refusal)
			return 0, refusal, nil
		}
	}
}

// insertMoved is for an update whose old key is missing, and whose new one is taken. It is then an insert like any other.
func (w *worker) insertMoved(ctx context.Context, s *step, refusal error) (done int, standing, err error) {
	if standing = refusal; s.rule.Examines(change.OpInsert) {
		insert := recast(s.Entry, change.OpInsert, nil, s.verdict.Change.After)
		w.tally.Remove(&s.Record)
		w.tally.Add(&insert.Record)
		if done, standing, err = w.applyExamined(ctx, []*trail.Entry{insert}); standing != nil {
			w.tally.Remove(&insert.Record)
			w.tally.Add(&s.Record)
		}
	}
	w.noteConflict(s, standing)
	return done, standing, err
}

func (w *worker) examiner(e *trail.Entry) *conflict.Rule {
	if rule := w.examiners[e.Table]; rule != nil && rule.Examines(e.Op) {
		return rule
	}
	return nil
}

// stretch returns steps for the first changes of a run.
func (w *worker) stretch(ctx context.Context, run []*trail.Entry) (steps []step, err error) {
	keys, size := map[string]bool{}, 0
	via := map[change.TableName]*change.Table{}
	for _, e := range run[:min(len(run), longestStretch)] {
		s := step{Entry: e, rule: w.examiner(e)}
		// Another definition, or another MAP, spells the same rows' keys differently.
		if other := via[e.Table.Family()]; other != nil && !sameRoute(other, e.Table) || s.rule != nil && keys[keyOf(e.Table, e.Locator())] {
			break
		}
		traits, err := w.target.Traits(ctx, e.Table)
		if err != nil {
			return nil, &recordError{entry: *e, err: err}
		}
		s.cascades = traits.Cascades
		steps, via[e.Table.Family()], size = append(steps, s), e.Table, size+len(e.Before)+len(e.After)
		for _, row := range []change.Row{e.Before, e.After.Over(e.Before)} {
			if len(row) > 0 && w.examiners[e.Table] != nil {
				keys[keyOf(e.Table, row)] = true
			}
		}
		// Triggers and cascades change rows that no record names.
		if traits.KeepOrder || traits.Cascades && e.Op != change.OpInsert || e.Attrs.Has(change.AttrCascades) || size >= stretchBytes {
			break
		}
	}
	return steps, nil
}

// sameRoute holds for one table, and for the partitions of one.
func sameRoute(a, b *change.Table) bool {
	return a == b || a.Rule == b.Rule && a.From != b.From && a.Source.Family() == b.Source.Family() && slices.Equal(a.Key, b.Key)
}

func keyOf(table *change.Table, row change.Row) string {
	return string(row.AppendKey([]byte(table.Family().String()), table.Key))
}

// applyStretch applies n steps. With a refusal it applies none, and n says how many are worth another
// attempt; if that is none, the refusal is the first step's.
func (w *worker) applyStretch(ctx context.Context, steps []step) (n int, refusal, err error) {
	if err := w.target.Savepoint(ctx); err != nil {
		return 0, nil, err
	}
	if err := w.lookUp(ctx, steps); err != nil {
		refusal, err = w.takeBack(ctx, steps[0].Entry, err)
		return len(steps) / 2, refusal, err
	}
	var changes []*trail.Entry
	var owners []int
	found := map[string]bool{} // a target may take two of the source's keys for one
	for n = 0; n < len(steps); n++ {
		s := &steps[n]
		if s.current != nil {
			key := keyOf(s.Table, s.current.Over(s.Locator()))
			if found[key] {
				break
			}
			found[key] = true
		}
		e, refusal := s.judge()
		if refusal != nil && n == 0 {
			return 0, refusal, nil
		} else if refusal != nil {
			break
		}
		if e != nil {
			changes, owners = append(changes, e), append(owners, n)
		}
	}
	if len(changes) == 0 {
		return n, nil, nil
	}
	done, err := w.target.ApplyRows(ctx, changes)
	if err != nil {
		n = owners[done]
		refusal, err = w.takeBack(ctx, steps[n].Entry, err)
	}
	return n, refusal, err
}

// lookUp locks and reads the steps' rows, a table at a time.
func (w *worker) lookUp(ctx context.Context, steps []step) error {
	var tables []*change.Table
	locators := map[*change.Table][]change.Row{}
	for i, s := range steps {
		if steps[i].current, steps[i].verdict = nil, (conflict.Verdict{}); s.rule == nil {
			continue
		}
		if locators[s.Table] == nil {
			tables = append(tables, s.Table)
		}
		locators[s.Table] = append(locators[s.Table], s.Locator())
	}
	for _, table := range tables {
		rows, err := w.target.Current(ctx, table, locators[table])
		if err != nil {
			return err
		}
		for i, s := range steps {
			if s.rule != nil && s.Table == table {
				steps[i].current, rows = rows[0], rows[1:]
			}
		}
	}
	return nil
}

// judge returns the change to apply, which is nil if the step is set aside.
func (s *step) judge() (_ *trail.Entry, refusal error) {
	if s.rule == nil {
		return s.Entry, nil
	}
	if s.verdict, refusal = s.rule.Decide(&s.Record, s.current); refusal != nil {
		return nil, refusal
	}
	switch v := s.verdict; {
	case v.Action == conflict.Apply:
		e := *s.Entry
		e.Record = v.Change
		return &e, nil
	case v.Action != conflict.Refuse:
		return nil, nil
	case s.current != nil:
		return nil, mismatch{v.Account}
	case s.cascades && s.Op == change.OpDelete:
		s.verdict = conflict.Verdict{}
		return s.Entry, nil
	}
	return nil, fmt.Errorf("%w, and %s", ErrNoRow, s.verdict.Account)
}

// settleConflicts follows the steps' changes to the target.
func (w *worker) settleConflicts(ctx context.Context, steps []step) error {
	for i := range steps {
		s := &steps[i]
		if w.noteConflict(s, nil); s.verdict.Action == conflict.Apply {
			continue
		}
		action := mapping.Ignore
		if s.verdict.Action == conflict.Discard {
			action = mapping.Discard
		}
		source, _ := w.origin(s.Entry)
		w.tally.Remove(&s.Record)
		if err := w.setAside(ctx, source, action, s.asRefusal()); err != nil {
			return err
		}
	}
	return nil
}

// asRefusal is the conflict as the discard file shows it.
func (s *step) asRefusal() error {
	duplicate := s.verdict.Conflict == mapping.InsertRowExists
	return &Refusal{Code: mapping.ErrorCode{Duplicate: duplicate, NoRow: !duplicate}, Err: errors.New("it meets the conflict " + string(s.verdict.Conflict))}
}
