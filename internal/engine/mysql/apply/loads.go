package apply

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/event"
)

// about is the condition for this group's row on a table.
func (t *Target) about(table change.TableName) string {
	return t.mine() + " AND table_schema = " + mydb.Literal(table.Schema) + " AND table_name = " + mydb.Literal(table.Name)
}

// adopt records the name under which the group reaches a table, so that two names which
// differ in letter case never share one. It reports whether the group has loaded it before.
func (t *Target) adopt(ctx context.Context, table, as change.TableName) (loaded bool, err error) {
	row, err := mydb.Row[struct {
		MappedAs string
		Loaded   bool
	}](ctx, t.conn, "SELECT mapped_as, loaded FROM "+t.own.loaded.sql()+t.about(table))
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return false, t.run(ctx, fmt.Sprintf("INSERT INTO %s VALUES (%s, %s, %s, %s, 0)",
			t.own.loaded.sql(), t.owner(), mydb.Literal(table.Schema), mydb.Literal(table.Name), mydb.Literal(as.String())))
	case err == nil && row.MappedAs != as.String():
		return false, collision(table, row.MappedAs, as.String())
	}
	return row.Loaded, err
}

func collision(table change.TableName, one, other string) *adapt.MismatchError {
	return adapt.Mismatch(fmt.Sprintf("target table %s would take the rows of both %s and %s", table, one, other), "leave one of them out, or give it another name with MAP")
}

func (t *Target) holdsRows(ctx context.Context, r *relation) (bool, error) {
	return mydb.Value[bool](ctx, t.conn, t.afterDue("SELECT EXISTS (SELECT 1 FROM "+r.quoted+")"))
}

func (t *Target) HoldsRows(ctx context.Context, source *change.Table) (bool, error) {
	r, err := t.relationFor(ctx, source)
	if err != nil {
		return false, err
	}
	return t.holdsRows(ctx, r)
}

func occupied(r *relation) *adapt.MismatchError {
	return adapt.Occupied(r.Name.String(), "DELETE FROM "+r.quoted)
}

// beginLoad empties a table only if this group has loaded it before, or if the transaction has the whole load.
func (t *Target) beginLoad(ctx context.Context, source *change.Table, whole bool) error {
	b, err := t.bound(ctx, source)
	if err != nil {
		return err
	}
	as := source.Name
	if b.takesFamily(source) {
		as = source.Family()
	}
	loaded, err := t.adopt(ctx, b.Name, as)
	if err != nil {
		return err
	}
	switch {
	case source.Merged:
	case loaded || whole:
		err = t.empty(ctx, b.relation)
	default:
		err = t.requireEmpty(ctx, b.relation)
	}
	if err != nil {
		return err
	}
	return t.markLoaded(ctx, b.Name)
}

func (t *Target) requireEmpty(ctx context.Context, r *relation) error {
	holdsRows, err := t.holdsRows(ctx, r)
	if holdsRows {
		return occupied(r)
	}
	return err
}

func (t *Target) markLoaded(ctx context.Context, table change.TableName) error {
	return t.run(ctx, "UPDATE "+t.own.loaded.sql()+" SET loaded = 1"+t.about(table))
}

func (t *Target) endLoad(ctx context.Context, source *change.Table) error {
	// A family's tables end in one transaction, and the first does the work.
	if t.completed[source.Family()] {
		return nil
	}
	t.completed = map[change.TableName]bool{source.Family(): true}
	r, err := t.relationNamed(ctx, source.Family())
	if errors.Is(err, errNoTable) {
		return nil // it matters only once the table has a row
	} else if err != nil {
		return err
	}
	if err := t.run(ctx, "UPDATE "+t.own.pending.sql()+" SET has_rows = 1"+t.about(r.Name)); err != nil {
		return err
	}
	holdsRows, err := t.holdsRows(ctx, r)
	if holdsRows {
		t.log.Info(event.Load, "Table %s is complete.", source.Family())
	}
	return err
}
