package sqlite

import (
	"context"
	"errors"
	"fmt"
	"strings"

	codes "modernc.org/sqlite/lib"

	"strait/internal/adapt"
	"strait/internal/change"
)

// ExpectReload has nothing to do, as Strait's connection enforces no foreign key.
func (t *Target) ExpectReload(context.Context, change.TableName) error { return nil }

func (t *Target) Complete(ctx context.Context, name change.TableName) error {
	r, _, err := t.findRelation(ctx, name)
	if err != nil {
		return err
	}
	switch holdsRows, err := t.holdsRows(ctx, r.name); {
	case err != nil:
		return err
	case holdsRows:
		return occupied(r)
	}
	return t.alter(ctx, func(s *script) {
		s.check(t.buildIndexes(ctx, "table_name = ?3", r.name))
		s.check(t.noteLoaded(ctx, r.name, name))
		created, err := values[string](ctx, t.conn, `SELECT sql FROM sqlite_schema WHERE tbl_name = ? AND sql NOT NULL ORDER BY rowid`, r.name)
		s.done = created
		s.check(err)
	})
}

// release lets a name in the file stand for another table.
func (t *Target) release(r *relation) {
	delete(t.takenBy, fold(r.name))
	t.released = true
}

// RenameTable leaves it to SQLite to mend the views, triggers and foreign keys that name the table.
func (t *Target) RenameTable(ctx context.Context, from, to change.TableName) error {
	r, found, err := t.findRelation(ctx, from, to)
	if err != nil {
		return err
	}
	t.release(r)
	name := nameInFile(to)
	moveNote := func(old string) error {
		return t.run(ctx, `UPDATE OR REPLACE `+t.own.loaded.sql()+` SET table_name = ?4, source_table = ?5 WHERE `+mine+` AND table_name = ?3`, t.owner(old, name, to.String())...)
	}
	if found == to { // the user has renamed it
		return moveNote(nameInFile(from))
	}
	err = t.alter(ctx, func(s *script) {
		s.check(t.buildIndexes(ctx, "table_name = ?3", r.name))
		old := r.name
		if fold(old) == fold(name) { // which SQLite takes for a name in use
			s.do(ctx, "ALTER TABLE "+ident(old)+" RENAME TO "+ident(interim))
			old = interim
		}
		s.do(ctx, "ALTER TABLE "+ident(old)+" RENAME TO "+ident(name))
		s.renameIndexes(ctx, r.name, name)
		s.check(moveNote(r.name))
	})
	if codeOf(err) == codes.SQLITE_ERROR {
		return fmt.Errorf("%w. Drop or rename what is in the way, and start again", err)
	}
	return err
}

func (t *Target) DropTable(ctx context.Context, name change.TableName) error {
	r, _, err := t.findRelation(ctx, name)
	if errors.Is(err, errNoTable) {
		return nil
	} else if err != nil {
		return err
	}
	t.release(r)
	return t.alter(ctx, func(s *script) {
		s.do(ctx, "DROP TABLE "+r.sql())
		s.checkViews(ctx, r.name)
		children, err := values[string](ctx, t.conn, `SELECT DISTINCT s.name FROM sqlite_schema s, pragma_foreign_key_list(s.name) k
			WHERE s.type = 'table' AND k."table" = ? COLLATE NOCASE`, r.name)
		s.check(err)
		for _, child := range children {
			s.redefine(ctx, child, func(d *definition) { d.remove(func(p phrase) bool { return p.refersTo(r.name) }) })
		}
		for _, own := range []ownTable{t.own.loaded, t.own.pending} {
			s.check(t.run(ctx, `DELETE FROM `+own.sql()+` WHERE `+mine+` AND table_name = ?3`, t.owner(r.name)...))
		}
	})
}

// checkViews refuses to leave a view without its table. SQLite would allow that, and then refuse most ALTER TABLEs.
func (s *script) checkViews(ctx context.Context, dropped string) {
	views, err := values[string](ctx, s.conn, `SELECT name FROM sqlite_schema WHERE type = 'view' ORDER BY rowid`)
	s.check(err)
	for _, view := range views {
		if err := s.run(ctx, "SELECT 1 FROM "+ident(view)+" WHERE 0"); err != nil && strings.Contains(fold(err.Error()), fold("no such table: main."+dropped+" (")) {
			s.check(adapt.Mismatch(fmt.Sprintf("target's view %s reads table %s, which the source has dropped", view, dropped), "DROP VIEW "+ident(view)))
		}
	}
}
