package apply

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
)

// The servers refuse many changes to a column or an index on which a foreign key rests. Such a key is
// noted as pending and dropped, and comes back as soon as its tables suit each other again.

func isForeignKey(item string) bool {
	parts := constraintItem.FindStringSubmatch(item)
	return parts != nil && parts[2] == "FOREIGN KEY"
}

func foreignKeysOf(create mydb.Create) (all []laterKey, err error) {
	keys, err := create.ForeignKeys()
	for _, item := range create.Items {
		if err == nil && isForeignKey(item) {
			all = append(all, laterKey{ForeignKey: keys[len(all)], Actions: actionsOf(item), Waits: true})
		}
	}
	return all, err
}

// referringTo returns the foreign keys of other tables whose parent is this one.
func (t *Target) referringTo(ctx context.Context, parent change.TableName) (found []laterKey, err error) {
	children, err := mydb.Rows[change.TableName](ctx, t.conn, "SELECT DISTINCT CAST(CONSTRAINT_SCHEMA AS BINARY), CAST(TABLE_NAME AS BINARY) FROM information_schema.REFERENTIAL_CONSTRAINTS "+
		"WHERE UNIQUE_CONSTRAINT_SCHEMA = "+mydb.Literal(parent.Schema)+" AND REFERENCED_TABLE_NAME = "+mydb.Literal(parent.Name))
	for _, child := range children {
		create, err := mydb.ShowCreate(ctx, t.conn, child)
		if err != nil {
			return nil, err
		}
		keys, err := foreignKeysOf(create)
		if err != nil {
			return nil, err
		}
		found = append(found, slices.DeleteFunc(keys, func(key laterKey) bool { return !t.sameTable(key.Parent, parent) || child == parent })...)
	}
	return found, err
}

func (t *Target) sameTable(a, b change.TableName) bool { return t.asStored(a) == t.asStored(b) }

func (t *Target) asStored(name change.TableName) change.TableName {
	if t.facts.FoldsNames {
		return change.TableName{Schema: fold(name.Schema), Name: fold(name.Name)}
	}
	return name
}

// isNamedAfter reports whether a constraint has the source's name, with or without a table's before it.
func isNamedAfter(name, source string) bool {
	return strings.EqualFold(name, fitName(source, "")) || strings.HasSuffix(fold(name), "_"+fold(source))
}

func (t *Target) dropForeignKey(ctx context.Context, key laterKey) error {
	return t.alter(ctx, key.Child, func() error {
		err := t.define(ctx, "ALTER TABLE "+mydb.Qualified(key.Child)+" DROP FOREIGN KEY "+mydb.Ident(key.Name))
		return t.withRemedy(err, key.Child)
	})
}

// clearForeignKeys drops those that go, sets aside those in the way, and leaves out of the new ones what is there already.
func (v *revision) clearForeignKeys(ctx context.Context) error {
	own, err := foreignKeysOf(v.create)
	if err != nil {
		return err
	}
	pending, err := v.pendingOn(ctx, v.on.Name)
	if err != nil {
		return err
	}
	waiting := len(pending.ForeignKeys)
	for _, key := range v.DroppedForeignKeys {
		columns := translate(key.Columns, v.fromBefore)
		if i := v.standingFor(key, columns, pending.ForeignKeys); i >= 0 {
			pending.ForeignKeys = slices.Delete(pending.ForeignKeys, i, i+1)
		} else if i := v.standingFor(key, columns, own); i >= 0 {
			if err := v.dropForeignKey(ctx, own[i]); err != nil {
				return err
			}
			own = slices.Delete(own, i, i+1)
		}
	}
	if len(pending.ForeignKeys) != waiting {
		if err := v.postpone(ctx, v.on.Name, pending); err != nil {
			return err
		}
	}
	v.keys = slices.DeleteFunc(v.keys, func(key laterKey) bool {
		i := v.standingFor(key.ForeignKey, translate(key.Columns, nil), own)
		return i >= 0 && own[i].OnDelete == key.OnDelete && own[i].OnUpdate == key.OnUpdate
	})
	touches := func(columns []string) bool {
		return slices.ContainsFunc(columns, func(name string) bool {
			return slices.ContainsFunc(v.touched, func(touched string) bool { return strings.EqualFold(name, touched) })
		})
	}
	// A key rests on an index, which spares most changes the search for children.
	if slices.ContainsFunc(v.on.indexes, func(x mydb.Index) bool { return touches(x.Columns()) }) {
		referring, err := v.referringTo(ctx, v.on.Name)
		if err != nil {
			return err
		}
		own = append(own, referring...)
	}
	for _, key := range own {
		if key.Child == v.on.Name && touches(key.Columns) || v.sameTable(key.Parent, v.on.Name) && touches(key.ParentColumns) {
			if err := v.setAside(ctx, key); err != nil {
				return err
			}
		}
	}
	return nil
}

// standingFor finds the source's key among the target's: by its name, or else by its columns and parent,
// if the target has more of those than the source keeps.
func (v *revision) standingFor(key change.ForeignKey, columns []string, among []laterKey) int {
	last, surplus := -1, 0
	for i, k := range among {
		if !slices.Equal(translate(k.Columns, v.fromTable), columns) {
			continue
		}
		if isNamedAfter(k.Name, key.Name) {
			return i
		} else if strings.EqualFold(k.Parent.String(), key.Parent.String()) {
			last, surplus = i, surplus+1
		}
	}
	for _, k := range v.After.ForeignKeys {
		added := slices.ContainsFunc(v.AddedForeignKeys, func(added change.ForeignKey) bool { return added.Name == k.Name })
		if !added && k.Parent == key.Parent && slices.Equal(translate(k.Columns, nil), columns) {
			surplus--
		}
	}
	if surplus <= 0 {
		return -1
	}
	return last
}

func (t *Target) setAside(ctx context.Context, key laterKey) error {
	return t.alter(ctx, key.Child, func() error {
		p, err := t.pendingOn(ctx, key.Child)
		if err != nil {
			return err
		}
		p.ForeignKeys = append(slices.DeleteFunc(p.ForeignKeys, func(k laterKey) bool { return k.Name == key.Name }), key)
		if err := t.postpone(ctx, key.Child, p); err != nil {
			return err
		}
		return t.dropForeignKey(ctx, key) // which commits first
	})
}

// editPendingKeys passes each of the group's pending keys to edit, which reports whether it stays.
func (t *Target) editPendingKeys(ctx context.Context, edit func(child change.TableName, key *laterKey) bool) error {
	tables, err := t.readPending(ctx, t.mine())
	for _, p := range tables {
		var kept []laterKey
		for _, key := range p.ForeignKeys {
			if edit(p.name, &key) {
				kept = append(kept, key)
			}
		}
		if err == nil && !reflect.DeepEqual(kept, p.ForeignKeys) {
			err = t.postpone(ctx, p.name, additions{p.Indexes, kept})
		}
	}
	return err
}

// followColumns brings pending keys up to date with a table's new columns, and adds the table's new keys to them.
func (t *Target) followColumns(ctx context.Context, in intent, mapped change.TableName, d *change.Difference) error {
	names := successors(d)
	follow := func(columns *[]string) (allStay bool) {
		*columns = slices.Clone(*columns)
		for i, name := range *columns {
			(*columns)[i] = cmp.Or(names[fold(name)], name)
		}
		return !slices.ContainsFunc(*columns, func(name string) bool { return strings.HasPrefix(name, gone) })
	}
	err := t.editPendingKeys(ctx, func(child change.TableName, key *laterKey) bool {
		return (child != in.Table || follow(&key.Columns)) && (key.Parent != in.Table && key.Parent != mapped || follow(&key.ParentColumns))
	})
	if err != nil || len(in.Keys) == 0 {
		return err
	}
	p, err := t.pendingOn(ctx, in.Table)
	if err != nil {
		return err
	}
	for _, key := range in.Keys {
		key.Waits = true
		p.ForeignKeys = append(p.ForeignKeys, key)
	}
	return t.postpone(ctx, in.Table, p)
}

// addWaitingKeys tries those that a table has, or is the parent of, under its stored or its mapped name.
func (t *Target) addWaitingKeys(ctx context.Context, table, mapped change.TableName) error {
	tables, err := t.readPending(ctx, t.mine())
	for _, p := range tables {
		due := func(key laterKey) bool {
			return key.Waits && (p.name == table || key.Parent == table || key.Parent == mapped)
		}
		if err == nil && slices.ContainsFunc(p.ForeignKeys, due) {
			err = t.addForeignKeys(ctx, p.name, due)
		}
	}
	return err
}
