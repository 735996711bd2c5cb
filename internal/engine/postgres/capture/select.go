package capture

import (
	"context"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/mapping"
	"strait/internal/preflight"
)

// unpublished is the Published of a table in a one-off load, whose replica
// identity does not matter.
const unpublished = ^pgdb.OID(0)

// candidates defines some of the selected tables as they are now. It leaves out those that
// could not be published as they stand, and puts the reasons into the survey's report.
func (s *Source) candidates(ctx context.Context, survey *surveyor, relations []relation) (fit []*table, err error) {
	relations, err = survey.chooseTables(ctx, relations, false)
	if err != nil {
		return nil, err
	}
	for i, t := range survey.state.Tables {
		r := &relations[i]
		switch {
		case s.state.Name == "":
			t.FormerIdentity, t.Published = "", unpublished
		case t.FormerIdentity != "" && !slices.Contains(s.admitted, r.family()):
			survey.report.Problem("ADD TRANDATA "+t.sql()+", or TABLEEXCLUDE it", "The log has no usable key for the rows of source table %s.", r.name())
			continue
		case !r.Owned || len(t.Definition.Columns) == 0 || t.Definition.FullBefore && r.HasVirtual:
			continue // chooseTables has reported it
		}
		fit = append(fit, t)
	}
	if s.state.Name == "" && len(fit) > 0 {
		survey.report.Problems = nil // reading the tables will show what matters
	}
	return fit, nil
}

func (s *Source) surveyor(selection mapping.Selection, only func(*relation) bool) *surveyor {
	planned := &state{Name: s.state.Name, Selection: selection, Charset: s.state.Charset}
	return &surveyor{conn: s.conn, facts: s.facts, report: new(preflight.Report), state: planned, only: only}
}

// adopt makes the captured tables those kept and those that are new, with their descriptions.
func (d *definitions) adopt(kept, fresh []*table, described descriptions) {
	d.Tables = kept
	known := d.byOID()
	all := d.Described.only(func(m *description) bool { return known[m.OID] != nil })
	for oid, m := range described {
		if all[oid] == nil {
			all[oid] = m
		} else if all[oid].Partial != m.Partial {
			all[oid] = new(*all[oid])
			all[oid].Partial = m.Partial
		}
	}
	d.Tables = slices.Concat(kept, fresh)
	sortTables(d.Tables)
	known = d.byOID()
	d.Described = all.only(func(m *description) bool { return known[m.OID] != nil })
	leaves := map[change.TableName]int{}
	for _, t := range d.Tables {
		leaves[t.Definition.Family()]++
	}
	for _, t := range d.Tables {
		if p := t.Definition.Partition; p != nil {
			p.Leaves = leaves[p.Root]
		}
	}
}

func (s *Source) Widen(ctx context.Context, selection mapping.Selection) error {
	relations, err := readRelations(ctx, s.conn)
	if err != nil {
		return err
	}
	survey := s.surveyor(selection, nil)
	tables, err := s.candidates(ctx, survey, relations)
	if err != nil {
		return err
	}
	if err := s.dropHarmedPublication(ctx); err != nil {
		return err
	}
	// Whatever went before is given up, so none of it is held against the source.
	*s.state = state{Name: s.state.Name, Charset: s.state.Charset, Selection: selection, Provisional: true}
	s.landmark.Store(0)
	s.state.adopt(nil, tables, survey.state.Described)
	_, err = s.capture(ctx, tables, false)
	return err
}

func (s *Source) Admit(families []change.TableName) { s.admitted = families }

func (s *Source) Select(ctx context.Context, selection mapping.Selection) (late []change.TableName, err error) {
	if err := s.chooseFollowing(ctx); err != nil {
		return nil, err
	}
	changed := s.state.Name == "" || s.state.Provisional || selection.String() != s.state.Selection.String()
	if changed {
		if late, err = s.reselect(ctx, selection); err != nil {
			return nil, s.explain(err)
		}
	}
	if s.state.Following == byTriggers {
		err = s.installTriggers(ctx, changed)
	}
	return late, err
}

func (s *Source) reselect(ctx context.Context, selection mapping.Selection) ([]change.TableName, error) {
	relations, err := readRelations(ctx, s.conn)
	if err != nil {
		return nil, err
	}
	// The log since then was written under the definitions already known.
	kept := slices.DeleteFunc(slices.Clone(s.state.Tables), func(t *table) bool {
		return s.state.Name == "" || !selection.Has(defaultSchema, t.Definition.Name, t.Definition.Family())
	})
	awaited, err := s.leaveToStream(kept, relations, selection)
	if err != nil {
		return nil, err
	}
	survey := s.surveyor(selection, func(r *relation) bool { return !awaited[r.OID] })
	survey.checkPatterns(relations, kept...)
	fresh, err := s.candidates(ctx, survey, relations)
	if err == nil {
		err = survey.report.Err()
	}
	if err != nil {
		return nil, err
	}
	s.state.Selection, s.state.Provisional = selection, false
	s.state.adopt(kept, fresh, survey.state.Described)
	late, err := s.capture(ctx, fresh, s.state.Following != byTriggers) // which narrow the publication themselves
	if err != nil || s.state.Following == notFollowing || len(late) == 0 {
		return late, err
	}
	return late, s.passSoFar(ctx, fresh, nil)
}

// leaveToStream returns the tables that must not be read from the catalog: those that are kept, and those that
// the triggers will bring. It fails for a change to the kept ones that only triggers could follow.
func (s *Source) leaveToStream(kept []*table, relations []relation, selection mapping.Selection) (map[pgdb.OID]bool, error) {
	awaited, names, families := map[pgdb.OID]bool{}, map[change.TableName]bool{}, map[change.TableName]bool{}
	live, triggered := byOID(relations), s.state.Following == byTriggers
	for _, t := range kept {
		awaited[t.OID], names[t.Definition.Name], families[t.Definition.Family()] = true, true, true
		if r := live[t.OID]; !triggered && (r == nil || !r.selectedBy(selection)) { // it must not just vanish
			return nil, t.changed("it was dropped or renamed")
		}
	}
	for _, r := range live {
		switch covered := r.selectedBy(s.state.Selection); {
		case awaited[r.OID] || r.Unlogged || r.Foreign || !r.selectedBy(selection):
		case triggered:
			awaited[r.OID] = covered && !s.state.Provisional || names[r.name()] || families[r.family()]
		case covered && families[r.family()]:
			// Its rows so far were never published, and its family will not be loaded again.
			return nil, changedError(r.family(), "it has a new partition, "+r.name().String())
		}
	}
	return awaited, nil
}

// capture returns the tables that it had to add to the publication. With narrow, it takes out those that are not captured.
func (s *Source) capture(ctx context.Context, tables []*table, narrow bool) (added []change.TableName, err error) {
	if exists, err := s.publicationExists(ctx); err != nil || !exists {
		return nil, err
	}
	published, err := s.published(ctx)
	if err != nil {
		return nil, err
	}
	members, err := s.members(ctx)
	if err != nil {
		return nil, err
	}
	alter := "ALTER PUBLICATION " + pgdb.Ident(s.state.Name)
	for _, t := range tables {
		if published[t.OID] == 0 && t.Published == 0 {
			if err := s.logWholeRows(ctx, t); err != nil {
				return nil, err
			}
			add := alter + " ADD TABLE ONLY " + t.sql()
			if slices.Contains(members, t.OID) { // someone has given it a row filter or a column list
				add = alter + " DROP TABLE ONLY " + t.sql() + "; " + add
			}
			if err := pgdb.Run(ctx, s.conn, add); err != nil {
				return nil, fmt.Errorf("publish table %s: %w", t.Definition.Name, err)
			}
			added = append(added, t.Definition.Name)
		}
	}
	if !narrow {
		return added, nil
	}
	others, err := pgdb.Value[[]string](ctx, s.conn, `SELECT ARRAY(SELECT prrelid::regclass::text FROM pg_publication_rel
		JOIN pg_publication p ON p.oid = prpubid WHERE pubname = $1 AND prrelid <> ALL($2))`, s.state.Name, s.state.oids())
	for _, name := range others {
		if err := pgdb.Run(ctx, s.conn, alter+" DROP TABLE ONLY "+name); err != nil {
			return nil, fmt.Errorf("stop publishing table %s: %w", name, err)
		}
	}
	return added, err
}
