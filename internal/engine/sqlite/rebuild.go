package sqlite

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"strait/internal/event"
)

// interim is the name of a table, or the start of a column's, between two statements of one change.
const interim = "strait:interim"

// A script runs the statements of one schema change, and stops at the first that fails.
type script struct {
	*Target
	done []string
	err  error
}

// alter runs a script, all or nothing, and logs it.
func (t *Target) alter(ctx context.Context, write func(*script)) error {
	defer t.ForgetCatalog()
	t.altered = true
	if err := t.run(ctx, "SAVEPOINT script"); err != nil {
		return err
	}
	s := &script{Target: t}
	if write(s); s.err != nil {
		_ = t.run(ctx, "ROLLBACK TO script; RELEASE script") // it fails only if the whole transaction is gone
		return s.err
	}
	for _, statement := range s.done {
		t.log.Info(event.DDL, "%s", strings.NewReplacer("(\n  ", "(", "\n  ", " ", "\n)", ")").Replace(statement))
	}
	return t.run(ctx, "RELEASE script")
}

// check reports whether the script is still without an error.
func (s *script) check(err error) bool {
	if s.err == nil {
		s.err = err
	}
	return s.err == nil
}

func (s *script) do(ctx context.Context, statement string, args ...any) {
	if s.err != nil {
		return
	}
	if s.done = append(s.done, statement); !s.check(s.run(ctx, statement, args...)) {
		s.err = fmt.Errorf("%.300s: %w", statement, s.err)
	}
}

// A filling gives all rows one value in a column.
type filling struct {
	column string
	value  any // as the driver binds it
}

// redefine edits a table's definition. If that changes it, or there are fillings, it creates the table
// again and copies the rows. Views and other tables know it by its name, and so are not touched.
func (s *script) redefine(ctx context.Context, table string, edit func(*definition), fillings ...filling) {
	text, err := value[string](ctx, s.conn, `SELECT sql FROM sqlite_schema WHERE type = 'table' AND name = ?`, table)
	if !s.check(err) {
		return
	}
	d := parseDefinition(text)
	unedited := d.String()
	if edit(d); d.String() == unedited && len(fillings) == 0 {
		return
	}
	type dependent struct{ kind, name, create string }
	dependents, err := query(ctx, s.conn, func(o *dependent) []any { return []any{&o.kind, &o.name, &o.create} },
		`SELECT upper(type), name, sql FROM sqlite_schema WHERE type IN ('index', 'trigger') AND tbl_name = ? COLLATE NOCASE AND sql NOT NULL ORDER BY rowid`, table)
	s.check(err)
	old, err := s.readRelation(ctx, table)
	if !s.check(err) {
		return
	}
	for _, o := range dependents {
		s.do(ctx, "DROP "+o.kind+" "+ident(o.name))
	}
	// Only in this mode do references stay with the name, and not follow the table.
	s.check(s.run(ctx, "PRAGMA legacy_alter_table = ON"))
	s.do(ctx, "ALTER TABLE "+ident(table)+" RENAME TO "+ident(interim))
	s.check(s.run(context.WithoutCancel(ctx), "PRAGMA legacy_alter_table = OFF"))
	s.do(ctx, d.String())
	if slices.ContainsFunc(d.columns, func(c *columnDefinition) bool { return counts(c.constraints) }) {
		s.do(ctx, "UPDATE sqlite_sequence SET name = ? WHERE name = ?", table, interim)
	}
	s.copyRows(ctx, old, fillings)
	s.do(ctx, "DROP TABLE "+ident(interim))
	for _, o := range dependents {
		s.do(ctx, o.create)
	}
}

func counts(constraints []phrase) bool {
	return slices.ContainsFunc(slices.Concat(constraints...), func(t token) bool { return t.is("autoincrement") })
}

// copyRows keeps rowids too, as a full-text index goes by them.
func (s *script) copyRows(ctx context.Context, old *relation, fillings []filling) {
	now, err := s.readRelation(ctx, old.name)
	if !s.check(err) {
		return
	}
	var into, from []string
	var args []any
	for _, c := range now.columns {
		if i := slices.IndexFunc(fillings, func(f filling) bool { return fold(f.column) == fold(c.name) }); i >= 0 {
			into, from, args = append(into, ident(c.name)), append(from, "?"), append(args, fillings[i].value)
		} else if !c.generated {
			into, from = append(into, ident(c.name)), append(from, ident(c.name))
		}
	}
	if !old.withoutRowID && len(old.rowID) == 1 && len(now.rowID) == 1 && !slices.Contains(into, now.rowID[0]) {
		into, from = append(into, now.rowID[0]), append(from, old.rowID[0])
	}
	s.do(ctx, fmt.Sprintf("INSERT OR ABORT INTO %s (%s) SELECT %s FROM %s", now.sql(), strings.Join(into, ", "), strings.Join(from, ", "), ident(interim)), args...)
}
