package capture

import (
	"context"
	"maps"
	"slices"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
)

func (s *Source) now(ctx context.Context) (lsn, error) {
	now, _, err := s.Now(ctx, "")
	if err != nil {
		return 0, err
	}
	return parseLSN(now)
}

// passSoFar has the stream pass over the families of tables that were just read from the catalog, and some others.
func (s *Source) passSoFar(ctx context.Context, fresh []*table, others []pgdb.OID) error {
	now, err := s.now(ctx)
	for _, t := range fresh {
		others = append(others, t.OID)
		if s.state.Following == byTriggers { // otherwise a family may have had other partitions all along
			for _, m := range s.state.Described.lineage(s.state.Described[t.OID]) {
				others = append(others, m.OID)
			}
		}
	}
	s.state.pass(others, now)
	return err
}

func (s *Source) Relearn(ctx context.Context, families []change.TableName) error {
	if s.state.Following == byTriggers {
		families = slices.DeleteFunc(slices.Clone(families), func(name change.TableName) bool { return !slices.Contains(s.state.Lost, name) })
	}
	if len(families) == 0 || s.state.Name == "" {
		return nil
	}
	relations, err := readRelations(ctx, s.conn)
	if err != nil {
		return err
	}
	old := s.state.byOID()
	maps.DeleteFunc(old, func(_ pgdb.OID, t *table) bool { return !slices.Contains(families, t.Definition.Family()) })
	kept := slices.DeleteFunc(slices.Clone(s.state.Tables), func(t *table) bool { return old[t.OID] != nil })
	others := (&definitions{Tables: kept}).byOID()
	survey := s.surveyor(s.state.Selection, func(r *relation) bool {
		return others[r.OID] == nil && (old[r.OID] != nil || slices.Contains(families, r.family()))
	})
	fresh, err := s.candidates(ctx, survey, relations)
	if err == nil {
		err = survey.report.Err()
	}
	if err != nil {
		return err
	}
	for _, t := range fresh {
		if t.Definition.Version = s.state.nextVersion(); old[t.OID] != nil {
			t.FormerIdentity = old[t.OID].FormerIdentity
		}
	}
	s.state.adopt(kept, fresh, survey.state.Described)
	s.state.Lost = slices.DeleteFunc(s.state.Lost, func(name change.TableName) bool { return slices.Contains(families, name) })
	if _, err := s.capture(ctx, fresh, false); err != nil {
		return err
	}
	for _, name := range families {
		s.log.Info(event.DDL, "Read the definition of source table %s anew. The target's must match it.", name)
	}
	return s.passSoFar(ctx, fresh, slices.Collect(maps.Keys(old)))
}
