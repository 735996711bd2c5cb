package sqlite

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"strait/internal/change"
)

// buildIndexes builds those that are pending and meet a condition on ?3 on.
func (t *Target) buildIndexes(ctx context.Context, condition string, args ...any) error {
	defer t.ForgetCatalog()
	t.altered = true
	type pendingIndex struct {
		table      string
		definition []byte
	}
	taken, err := query(ctx, t.conn, func(p *pendingIndex) []any { return []any{&p.table, &p.definition} },
		`DELETE FROM `+t.own.pending.sql()+` WHERE `+mine+` AND `+condition+` RETURNING table_name, definition`, t.owner(args...)...)
	if err != nil {
		return err
	}
	for _, p := range taken {
		var index change.Index
		s := &script{Target: t, err: json.Unmarshal(p.definition, &index)}
		if s.addIndex(ctx, p.table, index); s.err != nil {
			return fmt.Errorf("build index %s of table %s: %w", index.Name, p.table, s.err)
		}
	}
	return nil
}

// freeIndexName puts the table's name into the index's, as tables and indexes share one set of names.
// With an underscore, film's index on category would take the name of a later table film_category.
func (s *script) freeIndexName(ctx context.Context, table, index string) string {
	base := table + ":" + index
	for n, name := 2, base; ; n, name = n+1, fmt.Sprint(base, "_", n) {
		taken, err := value[bool](ctx, s.conn, `SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = ? COLLATE NOCASE)`, name)
		if !s.check(err) || !taken {
			return name
		}
	}
}

func (s *script) indexesLike(ctx context.Context, table string, index change.Index) []string {
	names, err := values[string](ctx, s.conn, `SELECT i.name FROM pragma_index_list(?1) i
		WHERE origin = 'c' AND NOT partial AND "unique" = ?2 AND (SELECT group_concat(lower(name), char(10) ORDER BY seqno) FROM pragma_index_info(i.name)) = lower(?3)
		ORDER BY length(i.name)`, table, index.Unique, strings.Join(index.Columns, "\n"))
	s.check(err)
	return names
}

// findIndex returns the name that one of the source's indexes has in the file, or "".
func (s *script) findIndex(ctx context.Context, table string, index change.Index) string {
	for _, name := range s.indexesLike(ctx, table, index) {
		suffix, isOurs := strings.CutPrefix(fold(name), fold(table+":"+index.Name))
		if fold(name) == fold(index.Name) || isOurs && (suffix == "" || strings.TrimRight(suffix, "0123456789") == "_") {
			return name
		}
	}
	return ""
}

func (s *script) addIndex(ctx context.Context, table string, index change.Index) {
	if fold(s.findIndex(ctx, table, index)) == fold(table+":"+index.Name) { // several tables may be merged into this one
		return
	}
	if slices.ContainsFunc(s.indexesLike(ctx, table, index), func(name string) bool { return !strings.HasPrefix(fold(name), fold(table+":")) }) {
		return // the user has made one
	}
	create := "CREATE INDEX "
	if index.Unique {
		create = "CREATE UNIQUE INDEX "
	}
	s.do(ctx, create+ident(s.freeIndexName(ctx, table, index.Name))+" ON "+ident(table)+" ("+idents(index.Columns)+")")
}

func (s *script) dropIndex(ctx context.Context, table string, index change.Index) {
	if name := s.findIndex(ctx, table, index); name != "" {
		s.do(ctx, "DROP INDEX "+ident(name))
	}
}

// renameIndexes builds again those that have a table's former name in theirs, as SQLite cannot rename one.
func (s *script) renameIndexes(ctx context.Context, former, table string) {
	type entry struct{ name, create string }
	indexes, err := query(ctx, s.conn, func(e *entry) []any { return []any{&e.name, &e.create} },
		`SELECT name, sql FROM sqlite_schema WHERE type = 'index' AND tbl_name = ? AND sql NOT NULL ORDER BY rowid`, table)
	s.check(err)
	for _, index := range indexes {
		if own, isOurs := strings.CutPrefix(index.name, former+":"); isOurs {
			s.do(ctx, "DROP INDEX "+ident(index.name))
			create := tokenize(index.create)
			create[slices.IndexFunc(create, func(t token) bool { return t.is("index") })+1].text = ident(s.freeIndexName(ctx, table, own))
			s.do(ctx, create.String())
		}
	}
}
