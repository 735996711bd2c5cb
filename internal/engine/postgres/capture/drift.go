package capture

import (
	"context"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
	"strait/internal/extract"
)

// A definitionError says that a table has changed in a way that cannot be followed.
type definitionError struct {
	table, family change.TableName
	how           string
	following     following
	// onlyPublication says that the table itself is as it was, so that the target needs no change.
	onlyPublication bool
}

func changedError(family change.TableName, how string) error {
	return &definitionError{table: family, family: family, how: how}
}

func (t *table) changed(how string) error {
	return &definitionError{table: t.Definition.Name, family: t.Definition.Family(), how: how}
}

func (e *definitionError) Error() string {
	way := fmt.Sprintf(`make the same change on the target, and then run "strait reload %s"`, e.family)
	switch {
	case e.onlyPublication:
		way = fmt.Sprintf(`To publish it in full and load it again, run "strait reload %s"`, e.family)
	case e.following == notFollowing:
		way = "To go on, give Extract the DDL parameter, or " + way + " (or ALTER EXTRACT with BEGIN NOW, if nothing has been written since)"
	case e.following == byCatalog:
		way = "Without event triggers, Strait cannot follow that. To go on, " + way
	default:
		way = "To go on, " + way
	}
	return fmt.Sprintf(`the definition of source table %s has changed: %s. %s. To give up, run "strait teardown"`, e.table, e.how, way)
}

// A sighting is the catalog at one moment. The stream cannot stand in for it: by itself, that says
// nothing of a dropped table, a new partition, or a column that was dropped and added again.
type sighting struct {
	// view was taken first, so whatever it sees is in the rest.
	view      view
	live      map[pgdb.OID]*relation
	published map[pgdb.OID]pgdb.OID
	// described are tables that may have changed, where no trigger would say so.
	described descriptions
}

// sight returns drift for a publication that has been altered, which no table's reload can mend.
func (s *Source) sight(ctx context.Context) (seen *sighting, drift, err error) {
	seen = new(sighting)
	if seen.view, err = currentView(ctx, s.conn); err != nil {
		return nil, nil, err
	}
	relations, err := readRelations(ctx, s.conn)
	if err != nil {
		return nil, nil, err
	}
	if seen.published, err = s.published(ctx); err != nil {
		return nil, nil, err
	}
	altered, err := s.publicationAltered(ctx)
	if err != nil {
		return nil, nil, err
	}
	if altered && s.state.Name != "" {
		drift = extract.LogLost(fmt.Errorf("publication %s was dropped or altered, so changes may be missing from the stream", s.state.Name))
	}
	seen.live = byOID(relations)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.state.Tables {
		if r := seen.live[t.OID]; r != nil && r.Shape == t.Shape && s.state.Following != byTriggers {
			t.follow(r)
		}
	}
	return seen, drift, nil
}

// findDrift judges all tables, unless the stream will show their changes. Then only the given lanes matter.
func (s *Source) findDrift(ctx context.Context, lanes ...[]extract.Family) (drift, err error) {
	seen, drift, err := s.sight(ctx)
	if drift != nil || err != nil {
		return drift, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	defs := &s.state.definitions
	if s.state.Following != notFollowing && lanes != nil {
		loading := map[change.TableName]bool{}
		for _, f := range slices.Concat(lanes...) {
			loading[f.Name] = true
		}
		defs = &definitions{Tables: slices.DeleteFunc(slices.Clone(defs.Tables), func(t *table) bool { return !loading[t.Definition.Family()] })}
	}
	unlisted, drift := s.judge(defs, seen)
	if s.state.Following == notFollowing {
		s.warnUnlisted(unlisted)
	} else if drift != nil {
		drift = fmt.Errorf("%w: the catalog is ahead of the stream", extract.ErrRedefined)
	}
	return drift, nil
}

// judge returns the selected tables that are not captured and have not been warned of, or an
// error for the first that is not as defined. It needs the lock.
func (s *Source) judge(defs *definitions, seen *sighting) (unlisted []*relation, drift error) {
	families := map[change.TableName]bool{}
	for _, t := range defs.Tables {
		if how := t.differenceFrom(seen.live[t.OID]); how != "" {
			return nil, t.changed(how)
		}
		if entry := seen.published[t.OID]; s.state.Name != "" && (entry == 0 || entry != t.Published) {
			return nil, &definitionError{table: t.Definition.Name, family: t.Definition.Family(), onlyPublication: true,
				how: "its place in publication " + s.state.Name + " was altered, so some of its changes may be missing from the stream"}
		}
		families[t.Definition.Family()] = true
	}
	captured := defs.byOID()
	for _, r := range seen.live {
		switch {
		case s.state.Name == "" || captured[r.OID] != nil || r.Unlogged || r.Foreign || !r.selectedBy(s.state.Selection) || s.unlisted[r.OID]:
		case families[r.family()]:
			return nil, changedError(r.family(), "it has a new partition, "+r.name().String())
		default:
			unlisted = append(unlisted, r)
		}
	}
	return unlisted, nil
}

// warnUnlisted needs the lock.
func (s *Source) warnUnlisted(relations []*relation) {
	why := "it was created after replication was set up"
	if s.state.Following == byTriggers {
		why = "it cannot be published yet. It will be once it has a column that the log carries, and a key if it has a virtual column"
	}
	for _, r := range relations {
		s.unlisted[r.OID] = true
		s.log.Warn(event.Unselected, "Source table %s is not replicated, because %s.", r.name(), why)
	}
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
	d, key := t.Definition, t.Definition.KeyNames()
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
	s.mu.Lock()
	defer s.mu.Unlock()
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

// members lists the publication's tables, whether or not it covers them in full.
func (s *Source) members(ctx context.Context) ([]pgdb.OID, error) {
	return pgdb.Value[[]pgdb.OID](ctx, s.conn, `SELECT ARRAY(SELECT prrelid FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE pubname = $1)`, s.state.Name)
}
