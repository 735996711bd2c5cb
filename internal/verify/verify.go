package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"time"

	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/mapping"
	"strait/internal/retry"
	"strait/internal/transform"
)

const (
	// mostRounds is how many snapshots a table gets, if each goes wrong in another way.
	mostRounds  = 8
	mostRepairs = 3
)

// Config is all that a verification runs from.
type Config struct {
	Options
	Replication
	Capture Capture
	// Site is Replicat's, and Target what it applies to.
	Site     transform.Site
	Target   change.Database
	SpoolDir string
	Log      event.Log
}

// Capture is what becomes of the source's tables on their way into Replicat's trail.
type Capture struct {
	Tables mapping.Selection
	Rules  mapping.TableRules
	Site   transform.Site
	// Met stands in for Rules where those are not known. It returns the definitions that the trail has shown.
	Met func() ([]*change.Table, error)
}

// Compares reports whether a table's rows can be foreseen, given its definition in the trail.
func (c Capture) Compares(carried *change.Table) bool {
	if c.Met != nil {
		return !carried.Partial
	}
	shape, err := c.Rules.ShapeOf(c.Site.Source.DefaultSchema, carried.Name, carried.Family())
	if err != nil {
		return false
	}
	leg, err := transform.CompileTable(mapping.Shape{Filters: shape.Filters, Switches: shape.Switches}, forLoad(carried), c.Site)
	return err == nil && leg.Unforeseeable() == ""
}

// A verdict is what one round found of a cluster.
type verdict struct {
	families []change.TableName
	parts    []Table
	asOf     change.Serial
	mendable bool
	// owed are the families that were so when the round was planned.
	owed []change.TableName
	// compared has the families with a feed that was bound, and unforeseen those with a table whose rows in the trail are unknown.
	compared, unforeseen []change.TableName
	// doubt is why it should count only if another round finds the same.
	doubt error
}

func (v *verdict) isClean() bool {
	return !slices.ContainsFunc(v.parts, func(t Table) bool { return t.Outcome == Different || t.Outcome == Unverified })
}

// covers reports whether all that a revival may have passed over of a family was compared. That is never
// a change under a MAP whose rows cannot be foreseen, so such a one may stand beside the others.
func (v *verdict) covers(family change.TableName) bool {
	return slices.Contains(v.compared, family) && !slices.Contains(v.unforeseen, family)
}

type verifier struct {
	Config
	meter meter
	seed  maphash.Seed
	// verdicts has those that stand, under each of their families. Rounds take up the other families.
	verdicts map[change.TableName]*verdict
	// strays are owed families that the source no longer has under that name. Any table may be one of them.
	strays []change.TableName
	// basis is what the latest plan went by.
	basis basis
	// suspects has the buckets that differed when a pair was last compared, by its signature.
	suspects      sync.Map
	repairFailure string
}

// Run compares, and repairs if asked to. Differences are in the report, and are no error.
func Run(ctx context.Context, config Config) (Report, error) {
	began := time.Now()
	v := &verifier{Config: config, seed: maphash.MakeSeed(), verdicts: map[change.TableName]*verdict{}}
	v.Patience, v.Site.Maps.TargetSchema = cmp.Or(v.Patience, DefaultPatience), v.Target.DefaultSchema
	defer v.meter.show(v.Progress)()
	var faults []Table // as they were found before a repair
	for repairs := 0; ; repairs++ {
		if err := v.conclude(ctx, false); err != nil {
			return Report{}, err
		}
		if !v.Repair {
			break
		}
		owed, err := v.settle()
		if err != nil {
			return Report{}, err
		}
		if repairs == mostRepairs || v.repairFailure != "" {
			break
		}
		faults = append(faults, v.tables()...)
		if !v.reopen(owed) {
			break
		}
		standing := maps.Clone(v.verdicts)
		if err := v.conclude(ctx, true); err != nil {
			return Report{}, err
		}
		faults, v.verdicts = append(faults, v.tables()...), standing
	}
	report := Report{Version: reportVersion, Replicat: v.Site.Group, Tables: v.tables(), RepairFailure: v.repairFailure, Seconds: time.Since(began).Seconds()}
	if len(report.Tables) == 0 {
		return report, fmt.Errorf("REPLICAT %s maps none of the source's tables, so there is nothing to compare", v.Site.Group)
	}
	markRepaired(report.Tables, faults)
	for i, t := range report.Tables {
		if t.Others > 0 {
			report.Tables[i].NotCompared = append(report.Tables[i].NotCompared, fmt.Sprintf("rows that this Replicat does not account for (%d), as the table may be shared", t.Others))
		}
	}
	return report, nil
}

// conclude gets a verdict for every wanted family that has none.
func (v *verifier) conclude(ctx context.Context, mend bool) error {
	doubts, rounds := map[change.TableName]error{}, 0
	var failure error
	for failures, since := 0, time.Now(); ; {
		verdicts, err := v.round(ctx, mend)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			if failures++; failures == 1 {
				since = time.Now()
			}
			if errors.As(err, new(hopeless)) || persists(err, failure) {
				return err
			} else if failures > 1 && time.Since(since) > v.Patience {
				return fmt.Errorf("%w. That has gone on for %v; to wait longer, use --timeout", err, v.Patience)
			}
			failure = err
			v.meter.wait(err.Error())
			if err := retry.Sleep(ctx, min(time.Duration(failures)*50*time.Millisecond, time.Second)); err != nil {
				return err
			}
			continue
		}
		failure, failures, rounds = nil, 0, rounds+1
		open := false
		for _, found := range verdicts {
			stands := found.doubt == nil || persists(found.doubt, doubts[found.families[0]]) || rounds == mostRounds
			for _, name := range found.families {
				if doubts[name] = found.doubt; stands {
					v.verdicts[name] = found
				}
			}
			open = open || !stands
		}
		if !open {
			return nil
		}
	}
}

type hopeless struct{ error }

// Hopeless marks an error that is not worth a second round.
func Hopeless(err error) error { return hopeless{err} }

// persists tells a lasting error from one that a change of definitions caused in passing.
func persists(err, earlier error) bool {
	return earlier != nil && !retry.IsTransient(err) && err.Error() == earlier.Error()
}

// settle strikes off the owed families that have been found equal, and returns the others.
func (v *verifier) settle() ([]change.TableName, error) {
	owed, err := v.Owed()
	if err != nil || len(owed) == 0 {
		return nil, err
	}
	strays, earliest := slices.Clone(v.strays), ^change.Serial(0)
	for name, found := range v.verdicts {
		if found.isClean() && found.covers(name) && slices.Contains(found.owed, name) {
			err = cmp.Or(err, v.Settle([]change.TableName{name}, found.asOf))
		}
		strays, earliest = slices.DeleteFunc(strays, func(stray change.TableName) bool {
			return !found.isClean() || len(found.unforeseen) > 0 || !slices.Contains(found.owed, stray)
		}), min(earliest, found.asOf)
	}
	if err == nil {
		err = v.Settle(strays, earliest)
	}
	if err != nil {
		return nil, err
	}
	return v.Owed()
}

// reopen withdraws the verdicts that call for a repair, and reports whether there is one to make.
func (v *verifier) reopen(owed []change.TableName) (needed bool) {
	isOwed := func(name change.TableName) bool { return slices.Contains(owed, name) }
	needed = slices.ContainsFunc(owed, func(name change.TableName) bool { return v.verdicts[name] == nil })
	for name, found := range v.verdicts {
		canSettle := func(family change.TableName) bool { return isOwed(family) && found.covers(family) }
		if found.mendable || found.isClean() && (slices.ContainsFunc(found.families, canSettle) || slices.ContainsFunc(v.strays, isOwed)) {
			delete(v.verdicts, name)
			needed = true
		}
	}
	return needed
}

// tables returns the standing results, by name.
func (v *verifier) tables() (tables []Table) {
	var parts []Table
	for name, found := range v.verdicts {
		if name == found.families[0] {
			parts = append(parts, found.parts...)
		}
	}
	slices.SortStableFunc(parts, func(a, b Table) int { return cmp.Compare(a.Name, b.Name) })
	for _, part := range parts {
		if n := len(tables); n == 0 || tables[n-1].Name != part.Name {
			tables = append(tables, Table{Name: part.Name, Outcome: Equal, CSN: part.CSN})
		}
		tables[len(tables)-1].absorb(part)
	}
	return tables
}

// markRepaired gives each table that is now equal the last faults that were found in it. One that had
// faults, and of which less could be compared afterwards, may have them still.
func markRepaired(tables, faults []Table) {
	last := map[string]Table{}
	for _, t := range faults {
		if t.Outcome == Different {
			last[t.Name] = t
		}
	}
	for i := range tables {
		t := &tables[i]
		switch was, found := last[t.Name]; {
		case found && t.Outcome == Omitted && t.omissions > was.omissions:
			t.Outcome, t.Reason = Unverified, "it differed, and could not be compared again: "+t.Reason
		case found && t.Outcome == Equal:
			was.Rows, was.Others = t.Rows, t.Others
			t.Outcome, t.Counts, t.Differences = Repaired, was.Counts, was.Differences
		}
	}
}
