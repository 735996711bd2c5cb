package capture

import (
	"context"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
)

func changedError(name change.TableName, how string) error {
	return fmt.Errorf("the definition of source table %s has changed: %s. Strait does not follow schema changes. %s", name, how, startAgain)
}

// Inspect compares the catalog with the captured definitions. The stream cannot
// be relied on for that: it says nothing of a dropped table, a new partition, or
// a column that was dropped and added again.
func (s *Source) Inspect(ctx context.Context) error {
	drift, err := s.findDrift(ctx)
	if drift != nil {
		s.drift.CompareAndSwap(nil, &drift)
	}
	return err
}

func (s *Source) findDrift(ctx context.Context) (drift, err error) {
	relations, err := readRelations(ctx, s.conn)
	if err != nil {
		return nil, err
	}
	published, err := s.published(ctx)
	if err != nil {
		return nil, err
	}
	altered, err := s.publicationAltered(ctx)
	if err != nil {
		return nil, err
	}
	live := byOID(relations)
	if drift := s.state.compare(live); drift != nil || s.state.Name == "" {
		return drift, nil
	}
	families := map[change.TableName]bool{}
	for _, t := range s.state.Tables {
		if entry := published[t.OID]; altered || entry == 0 || entry != t.Published {
			return fmt.Errorf("publication %s was dropped or altered, so changes to table %s may be missing from the stream. %s",
				s.state.Name, t.Definition.Name, startAgain), nil
		}
		families[t.Definition.Family()] = true
		delete(live, t.OID)
	}
	for _, r := range live {
		switch {
		case r.Unlogged || r.Foreign || !r.selectedBy(s.state.Selection) || s.unlisted[r.OID]:
		case families[r.family()]:
			return changedError(r.family(), "it has a new partition, "+r.name().String()), nil
		default:
			s.unlisted[r.OID] = true
			s.log.Warn(event.Unselected, "Source table %s is not replicated, because it was created after replication was set up.", r.name())
		}
	}
	return nil, nil
}

// compare returns an error for the first table that is not as it was.
func (s *state) compare(live map[pgdb.OID]*relation) (drift error) {
	for _, t := range s.Tables {
		if r := live[t.OID]; r != nil {
			t.follow(r)
		}
		if how := t.differenceFrom(live[t.OID]); how != "" && drift == nil {
			drift = changedError(t.Definition.Name, how)
		}
	}
	return drift
}

// follow notices ALTER COLUMN ... TYPE ... USING with the type that the column
// had. That changes every row and logs none, and its only trace is a new file
// that came with a change to a column. TRUNCATE and VACUUM FULL make a new file
// too, but touch no column except a backfilled one.
func (t *table) follow(r *relation) {
	if r.File != t.File && slices.ContainsFunc(r.Altered, func(column int16) bool { return !slices.Contains(t.Backfilled, column) }) {
		t.Rewritten = true
	}
	t.File, t.Backfilled, t.full = r.File, r.Backfilled, r.Identity == identityFull
}

func (t *table) differenceFrom(r *relation) string {
	d, key := t.Definition, t.keyNames()
	switch {
	case r == nil:
		return "it was dropped"
	case r.name() != d.Name:
		return "it was renamed to " + r.name().String()
	case r.family() != d.Family():
		return "it was attached to or detached from a partitioned table"
	case r.Shape != t.Shape:
		return "a column was added, dropped, renamed or given another type"
	case t.Rewritten:
		return "a column was altered and the rows were rewritten, which the log does not show"
	case t.Published == unpublished:
	case r.Identity == identityFull && (key == nil || r.hasKey(key)):
	case d.FullBefore || !slices.Equal(r.loggedKey(), key):
		return identityChanged
	}
	return ""
}

const identityChanged = "its key or replica identity is different (while a published table has none, its updates and deletes fail)"

// publicationAltered reports whether the publication's options were set since
// the last call, even if they were then set back. A new owner does no harm.
func (s *Source) publicationAltered(ctx context.Context) (bool, error) {
	found, err := pgdb.Rows[revision](ctx, s.conn, `SELECT xmin::text, pubowner FROM pg_publication WHERE pubname = $1`, s.state.Name)
	if err != nil || len(found) == 0 {
		return true, err
	}
	if found[0].Owner != s.state.Publication.Owner {
		s.state.Publication = found[0]
	}
	return found[0] != s.state.Publication, nil
}

// published maps each table that the publication covers in full to its entry.
func (s *Source) published(ctx context.Context) (map[pgdb.OID]pgdb.OID, error) {
	// Row filters and column lists are read as JSON, since version 14 lacks them.
	entries, err := pgdb.Rows[struct{ Table, Entry pgdb.OID }](ctx, s.conn, `
		SELECT r.prrelid, r.oid FROM pg_publication p JOIN pg_publication_rel r ON r.prpubid = p.oid, to_jsonb(r) j
		WHERE pubname = $1 AND pubinsert AND pubupdate AND pubdelete AND pubtruncate
			AND j ->> 'prqual' IS NULL AND j ->> 'prattrs' IS NULL`, s.state.Name)
	published := make(map[pgdb.OID]pgdb.OID, len(entries))
	for _, e := range entries {
		published[e.Table] = e.Entry
	}
	return published, err
}
