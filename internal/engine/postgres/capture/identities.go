package capture

import (
	"context"
	"fmt"
	"slices"

	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
)

// The triggers keep a table of the replica identities that Strait has replaced, since Extract may never hear of
// one. It is unlogged, which keeps it out of others' publications, so a crash empties it and Extract fills it again.

// formerIdentities has the words that restore each.
func (d *definitions) formerIdentities() map[pgdb.OID]string {
	former := map[pgdb.OID]string{}
	for _, t := range d.Tables {
		if t.FormerIdentity != "" {
			former[t.OID] = t.FormerIdentity
		}
	}
	return former
}

// logWholeRows replaces a table's identity, if that was planned.
func (s *Source) logWholeRows(ctx context.Context, t *table) error {
	if t.FormerIdentity == "" {
		return nil
	}
	if err := pgdb.Run(ctx, s.conn, "ALTER TABLE ONLY "+t.sql()+" REPLICA IDENTITY FULL"); err != nil {
		return fmt.Errorf("set the replica identity of table %s: %w", t.Definition.Name, err)
	}
	s.log.Info(event.Schema, "Set REPLICA IDENTITY FULL on source table %s.", t.Definition.Name)
	return nil
}

// shareIdentities tells the triggers of those that Extract knows, but for any that they may have restored since.
func (s *Source) shareIdentities(ctx context.Context, live map[pgdb.OID]*relation) error {
	var oids []pgdb.OID
	var words []string
	for oid, former := range s.state.formerIdentities() {
		if r := live[oid]; r != nil && r.Identity == identityFull && (former != "DEFAULT" || !slices.ContainsFunc(r.Keys, func(k uniqueKey) bool { return k.Primary })) {
			oids, words = append(oids, oid), append(words, former)
		}
	}
	_, err := pgdb.Exec(ctx, s.conn, `INSERT INTO `+s.own(identitiesSuffix)+` SELECT * FROM unnest($1::oid[], $2::text[]) ON CONFLICT DO NOTHING`, oids, words)
	return err
}

// replacedIdentities returns what Extract and the triggers know together.
func (s *Source) replacedIdentities(ctx context.Context) (map[pgdb.OID]string, error) {
	relations, err := readRelations(ctx, s.conn)
	if err == nil {
		err = s.shareIdentities(ctx, byOID(relations))
	}
	if err != nil {
		return nil, err
	}
	return pgdb.Value[map[pgdb.OID]string](ctx, s.conn, `SELECT coalesce(json_object_agg(relid::text, former), '{}') FROM `+s.own(identitiesSuffix))
}

func (s *Source) restoreIdentity(ctx context.Context, table pgdb.OID, former string) error {
	found, err := pgdb.Rows[struct {
		Name      string
		Published bool
	}](ctx, s.conn, `
		SELECT c.oid::regclass::text, EXISTS (SELECT FROM pg_publication p, pg_get_publication_tables(p.pubname::text) t
			WHERE t.relid = c.oid OR t.relid IN (SELECT relid FROM pg_partition_ancestors(c.oid)))
		FROM pg_class c WHERE c.oid = $1 AND relreplident = 'f'`, table)
	if err != nil || len(found) == 0 {
		return err
	}
	if found[0].Published {
		s.log.Warn(event.Schema, "Table %s keeps REPLICA IDENTITY FULL, which another publication needs.", found[0].Name)
		return nil
	}
	if err := pgdb.Run(ctx, s.conn, "ALTER TABLE ONLY "+found[0].Name+" REPLICA IDENTITY "+former); err != nil {
		return fmt.Errorf("restore the replica identity of table %s: %w", found[0].Name, err)
	}
	return nil
}
