package apply

import (
	"context"
	"errors"
	"fmt"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
)

// locate is findTable, but does not take a table in another letter case that the group fills under another name.
func (t *Target) locate(ctx context.Context, name change.TableName) (*mydb.Table, error) {
	found, err := t.findTable(ctx, name)
	if err != nil {
		return nil, err
	}
	others, err := mydb.Value[bool](ctx, t.conn, "SELECT COUNT(*) FROM "+t.own.loaded.sql()+t.about(found.Name)+" AND mapped_as <> "+mydb.Literal(name.String()))
	switch {
	case err != nil:
		return nil, err
	case others && found.Name != name:
		return nil, errNoTable
	case found.Own() || found.Kind != mydb.BaseTable && found.Kind != mydb.Versioned:
		return nil, adapt.Mismatch(fmt.Sprintf("target's %s is a view, a sequence or one of Strait's own tables", found.Name), "rename it, "+adapt.OrPassOver)
	}
	return found, nil
}

// RenameTable accepts a table that has the new name already, if none has the old one.
func (t *Target) RenameTable(ctx context.Context, from, to change.TableName) error {
	return t.carryOut(ctx, from, "rename "+mydb.Qualified(to), func(j *job) error {
		// The caller has yet to read these, to repeat them under the new name.
		t.closing = append(t.closing, t.forgetNotes(from))
		return t.alter(ctx, to, func() error {
			at, err := t.placeFor(ctx, to)
			if err != nil {
				return err
			}
			_, err = j.once(ctx, step{
				name: "rename",
				plan: func() (intent, error) { return t.planRename(ctx, from, at) },
				note: func(in intent) error { return t.followRename(ctx, in.Table, from, at, to) },
			})
			if err != nil {
				return err
			}
			return t.addWaitingKeys(ctx, at, to)
		})
	})
}

func (t *Target) planRename(ctx context.Context, from, to change.TableName) (intent, error) {
	if err := errors.Join(checkName("database", to.Schema), checkName("table", to.Name)); err != nil {
		return intent{}, err
	}
	taken, err := mydb.FindTable(ctx, t.conn, to)
	if err != nil {
		return intent{}, err
	}
	found, err := t.locate(ctx, from)
	switch {
	case errors.Is(err, errNoTable) && taken != nil:
		return intent{Table: t.asStored(from)}, nil
	case err != nil:
		return intent{}, fmt.Errorf("table %s: %w", from, err)
	case found.Name == to:
		return intent{Table: to}, nil
	case taken != nil:
		return intent{}, adapt.Mismatch(fmt.Sprintf("target already has a table %s, so %s cannot take that name", to, found.Name), "drop or rename it, "+adapt.OrPassOver)
	}
	return intent{Table: found.Name, Statement: renaming(found.Name, to), Removes: true}, t.createDatabase(ctx, to.Schema)
}

func renaming(from, to change.TableName) string {
	return "RENAME TABLE " + mydb.Qualified(from) + " TO " + mydb.Qualified(to)
}

// followRename takes the table's names as they are stored, and as they are mapped.
func (t *Target) followRename(ctx context.Context, from, mappedFrom, to, mappedTo change.TableName) error {
	move := "table_schema = " + mydb.Literal(to.Schema) + ", table_name = " + mydb.Literal(to.Name)
	statements := []string{
		"UPDATE " + t.own.pending.sql() + " SET " + move + t.about(from),
		"UPDATE " + t.own.loaded.sql() + " SET " + move + ", mapped_as = " + mydb.Literal(mappedTo.String()) + t.about(from),
	}
	known, err := mydb.Value[bool](ctx, t.conn, "SELECT COUNT(*) FROM "+t.own.loaded.sql()+t.about(from))
	if err != nil {
		return err
	} else if known && from != to { // a table that had the name may have been dropped by hand
		statements = append(t.forgetTable(to), statements...)
	}
	if err := t.run(ctx, statements...); err != nil {
		return err
	}
	return t.editPendingKeys(ctx, func(_ change.TableName, key *laterKey) bool {
		if key.Parent == from || key.Parent == mappedFrom {
			key.Parent = mappedTo
		}
		return true
	})
}

func (t *Target) forgetTable(table change.TableName) []string {
	return []string{"DELETE FROM " + t.own.pending.sql() + t.about(table), "DELETE FROM " + t.own.loaded.sql() + t.about(table)}
}

// forgetNotes deletes those whose first quoted name is a table's.
func (t *Target) forgetNotes(table change.TableName) string {
	return "DELETE FROM " + t.own.loaded.sql() + t.mine() + " AND table_schema = '' AND LOCATE(" +
		mydb.Literal(fmt.Sprintf("%q.%q", table.Schema, table.Name)) + `, mapped_as) = LOCATE('"', mapped_as) AND LOCATE('"', mapped_as) > 0`
}

// DropTable first gives the table a name of no meaning, where there is a binary log. The server logs a
// DROP TABLE in its own words, without Strait's comment, so an Extract here would send it back.
func (t *Target) DropTable(ctx context.Context, name change.TableName) error {
	return t.carryOut(ctx, name, "drop", func(j *job) error {
		in, err := j.once(ctx, step{
			name: "drop",
			plan: func() (intent, error) { return j.planDrop(ctx, name) },
			note: func(in intent) error {
				if err := t.run(ctx, append(t.forgetTable(in.Table), t.forgetNotes(name))...); err != nil {
					return err
				}
				return t.editPendingKeys(ctx, func(_ change.TableName, key *laterKey) bool { return key.Parent != in.Table && key.Parent != name })
			},
		})
		if err != nil || in.Then == "" {
			return err
		}
		_, err = j.once(ctx, step{name: "discard", plan: func() (intent, error) {
			left, err := mydb.FindTable(ctx, t.conn, j.discarded(in.Table))
			if left == nil {
				return intent{}, err
			}
			return intent{Table: left.Name, Statement: in.Then, Removes: true}, nil
		}})
		return err
	})
}

func (j *job) discarded(table change.TableName) change.TableName {
	return change.TableName{Schema: table.Schema, Name: "strait_dropped_" + j.id}
}

func (j *job) planDrop(ctx context.Context, name change.TableName) (intent, error) {
	found, err := j.locate(ctx, name)
	if errors.Is(err, errNoTable) {
		return intent{Table: name}, nil
	} else if err != nil {
		return intent{}, err
	}
	referring, err := j.referringTo(ctx, found.Name)
	if err != nil {
		return intent{}, err
	}
	for _, key := range referring {
		if err := j.dropForeignKey(ctx, key); err != nil {
			return intent{}, err
		}
	}
	in := intent{Table: found.Name, Statement: "DROP TABLE " + mydb.Qualified(found.Name), Removes: true}
	if j.logged {
		in.Statement, in.Then = renaming(found.Name, j.discarded(found.Name)), "DROP TABLE "+mydb.Qualified(j.discarded(found.Name))
	}
	return in, nil
}

// Complete needs no intent, as each of its steps looks at what is there.
func (t *Target) Complete(ctx context.Context, name change.TableName) error {
	for _, statement := range t.created {
		t.logStatement(statement)
	}
	t.created = nil
	return t.carryOut(ctx, name, "complete", func(*job) error {
		r, err := t.relationNamed(ctx, name)
		if err != nil {
			return fmt.Errorf("table %s: %w", name, err)
		}
		if _, err := t.adopt(ctx, r.Name, name); err != nil {
			return err
		}
		if err := t.requireEmpty(ctx, r); err != nil {
			return err
		}
		if err := t.markLoaded(ctx, r.Name); err != nil {
			return err
		}
		if err := t.addIndexes(ctx, r.Name); err != nil {
			return err
		}
		err = t.editPendingKeys(ctx, func(child change.TableName, key *laterKey) bool {
			key.Waits = key.Waits || child == r.Name
			return true
		})
		if err != nil {
			return err
		}
		return t.addWaitingKeys(ctx, r.Name, name)
	})
}

// ExpectReload has nothing to do, as no foreign key ever acts on Replicat's changes.
func (t *Target) ExpectReload(context.Context, change.TableName) error { return nil }
