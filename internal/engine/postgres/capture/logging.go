package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/extract"
	"strait/internal/mapping"
)

// ListTables names the selected tables that hold rows: of a partitioned one, its leaves.
func ListTables(ctx context.Context, conn *pgx.Conn, selection mapping.Selection) ([]change.TableName, error) {
	relations, err := selectRelations(ctx, conn, selection)
	names := make([]change.TableName, len(relations))
	for i := range relations {
		names[i] = relations[i].name()
	}
	return names, err
}

func selectRelations(ctx context.Context, conn *pgx.Conn, selection mapping.Selection) ([]relation, error) {
	relations, err := readRelations(ctx, conn)
	if err != nil {
		return nil, err
	}
	for _, p := range selection.Include {
		only := mapping.Selection{Include: []mapping.Pattern{p}}
		if !slices.ContainsFunc(relations, func(r relation) bool { return r.selectedBy(only) }) {
			return nil, fmt.Errorf("no table matches %s. Check its spelling and its schema", p)
		}
	}
	return slices.DeleteFunc(relations, func(r relation) bool { return !r.selectedBy(selection) }), nil
}

// loggedRelations passes over the tables that the log does not cover.
func loggedRelations(ctx context.Context, conn *pgx.Conn, selection mapping.Selection) ([]relation, error) {
	relations, err := selectRelations(ctx, conn, selection)
	if err != nil || len(relations) == 0 {
		return nil, err
	}
	if relations = slices.DeleteFunc(relations, func(r relation) bool { return r.Unlogged || r.Foreign }); len(relations) == 0 {
		return nil, fmt.Errorf("%s matches only unlogged or foreign tables, which the log does not cover. For an unlogged one, use ALTER TABLE ... SET LOGGED", selection)
	}
	return relations, nil
}

var identityWords = map[string]string{
	identityDefault: "REPLICA IDENTITY DEFAULT",
	identityFull:    "REPLICA IDENTITY FULL",
	identityIndex:   "REPLICA IDENTITY USING INDEX",
	identityNothing: "REPLICA IDENTITY NOTHING",
}

// Logging reports the replica identities of the selected tables.
func Logging(ctx context.Context, conn *pgx.Conn, selection mapping.Selection) ([]extract.Logging, error) {
	relations, err := loggedRelations(ctx, conn, selection)
	found := make([]extract.Logging, len(relations))
	for i := range relations {
		found[i] = relations[i].logging()
	}
	return found, err
}

func (r *relation) logging() extract.Logging {
	l := extract.Logging{Table: r.name(), Key: r.loggedKey(), Detail: identityWords[r.Identity]}
	switch {
	case l.Key != nil:
		l.Level = extract.LogsKey
	case r.Identity == identityFull:
		if l.Level = extract.LogsAllColumns; len(r.Keys) > 0 {
			l.Key = r.Keys[0].Columns
		}
	}
	return l
}

// identityFor returns the replica identity that gives a level.
func (r *relation) identityFor(want extract.LoggingLevel) string {
	switch {
	case want == extract.LogsNothing:
		return identityDefault
	case want == extract.LogsAllColumns:
		return identityFull
	case r.logging().Level != extract.LogsNothing:
		return r.Identity
	case slices.ContainsFunc(r.Keys, func(k uniqueKey) bool { return k.Primary }):
		return identityDefault
	}
	return identityFull
}

// SetLogging alters the selected tables one at a time, so that it holds each lock
// only for a moment. After an error, the connection is fit only to be closed.
func SetLogging(ctx context.Context, conn *pgx.Conn, selection mapping.Selection, want extract.LoggingLevel) ([]extract.Logging, error) {
	relations, err := loggedRelations(ctx, conn, selection)
	if err != nil {
		return nil, err
	}
	var done []extract.Logging
	for i := range relations {
		r := &relations[i]
		if identity := r.identityFor(want); identity != r.Identity {
			if err := r.setIdentity(ctx, conn, identity); err != nil {
				if len(done) > 0 {
					err = fmt.Errorf("%w. The tables up to %s are done, and the command is safe to repeat", err, done[len(done)-1].Table)
				}
				return done, fmt.Errorf("cannot set %s on table %s: %w", identityWords[identity], r.name(), err)
			}
		}
		done = append(done, r.logging())
	}
	return done, nil
}

func (r *relation) setIdentity(ctx context.Context, conn *pgx.Conn, identity string) error {
	// Waiting for a lock makes the application queue behind Strait.
	err := pgdb.Run(ctx, conn, "BEGIN READ WRITE; SET LOCAL lock_timeout = '2s'; ALTER TABLE ONLY "+pgdb.Qualified(r.name())+" "+identityWords[identity])
	switch {
	case pgdb.Is(err, pgdb.LockNotAvailable):
		return fmt.Errorf("%w. Try again when the transactions that use it have ended", err)
	case pgdb.Is(err, pgdb.InsufficientPrivilege):
		return fmt.Errorf("%w. Log in as its owner", err)
	case err != nil:
		return err
	}
	if set, err := pgdb.Value[string](ctx, conn, `SELECT relreplident::text FROM pg_class WHERE oid = $1`, r.OID); err != nil || set != identity {
		return cmp.Or(err, errors.New("it has no key, so an Extract's event trigger keeps it FULL. Use TABLEEXCLUDE and restart that Extract, or UNREGISTER it"))
	}
	if err := r.checkWritable(ctx, conn); err != nil {
		return err
	}
	r.Identity = identity
	return pgdb.Run(ctx, conn, "COMMIT")
}

// checkWritable asks the server whether its publications allow updates and deletes
// under the table's new identity. Many things can forbid them: no key, a virtual
// column, a row filter, a column list. EXPLAIN checks them all, and runs nothing.
func (r *relation) checkWritable(ctx context.Context, conn *pgx.Conn) error {
	found, err := pgdb.Row[struct{ Publications, Column string }](ctx, conn, `
		SELECT coalesce(string_agg(DISTINCT pubname::text, ', '), ''),
			coalesce((SELECT min(quote_ident(attname)) FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped), '')
		FROM pg_publication p, pg_get_publication_tables(p.pubname::text) t
		WHERE t.relid = $1 OR t.relid IN (SELECT relid FROM pg_partition_ancestors($1::oid))`, r.OID)
	if err != nil || found.Publications == "" {
		return err
	}
	table := "ONLY " + pgdb.Qualified(r.name())
	probe := "SET LOCAL row_security = on; EXPLAIN DELETE FROM " + table
	if found.Column != "" {
		probe += "; EXPLAIN UPDATE " + table + " SET " + found.Column + " = DEFAULT"
	}
	const invalidColumnReference = "42P10"
	if err = pgdb.Run(ctx, conn, probe); pgdb.Is(err, pgdb.NotInRequiredState, invalidColumnReference) {
		return fmt.Errorf("it is in publication %s, so the application's updates or deletes would then fail: %w. "+
			"Take it out of the publication first; for an Extract's, use TABLEEXCLUDE and restart it, or UNREGISTER EXTRACT", found.Publications, err)
	}
	return err
}
