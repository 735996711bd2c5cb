package adapt

import (
	"context"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/trail"
)

const (
	// cascadePage is how many rows' values are held at each level of a cascade.
	cascadePage = 1000
	// deepestCascade is beyond what any source allows, and ends a runaway.
	deepestCascade = 64
)

// cascading does on the target what the source's foreign keys did without logging
// it. It goes by the source's definitions, so the target need not have those keys.
type cascading struct {
	Target
	names func(source change.TableName) []change.TableName
}

func withCascades(inner Target, names func(source change.TableName) []change.TableName) Target {
	return &cascading{inner, names}
}

func (c *cascading) ApplyRows(ctx context.Context, entries []*trail.Entry) (done int, err error) {
	for done < len(entries) {
		rest := entries[done:]
		i := slices.IndexFunc(rest, func(e *trail.Entry) bool { return e.Attrs.Has(change.AttrCascades) })
		if i >= 0 {
			rest = rest[:i+1]
		}
		n, err := c.Target.ApplyRows(ctx, rest)
		if err != nil || i < 0 {
			return done + n, err
		}
		// The parent comes first, so that a foreign key which the target does enforce
		// acts by itself, and leaves nothing to be done.
		if err := c.cascadeFrom(ctx, &rest[i].Record); err != nil {
			return done + i, err
		}
		done += n
	}
	return done, nil
}

// A parentChange is what happened to some of a row's columns. after is nil for a delete.
type parentChange struct {
	before, after map[string]change.Value
	charsets      map[string]string
}

func (c *cascading) cascadeFrom(ctx context.Context, r *change.Record) error {
	byName := func(row change.Row) map[string]change.Value {
		values := map[string]change.Value{}
		for i, v := range row.Values(nil) {
			values[r.Table.Columns[i].Name] = v
		}
		return values
	}
	happened := parentChange{before: byName(r.Locator()), charsets: map[string]string{}}
	for _, column := range r.Table.Columns {
		happened.charsets[column.Name] = column.Charset
	}
	if r.Op == change.OpUpdate {
		happened.after = byName(r.After.Over(r.Before))
	}
	run := cascadeRun{cascading: c, keys: r.Table.Cascades}
	for _, k := range run.keys {
		if k.Parent == r.Table.From {
			if err := run.follow(ctx, k, happened); err != nil {
				return err
			}
		}
	}
	return nil
}

// A cascadeRun is one level of the cascade that one record set off.
type cascadeRun struct {
	*cascading
	keys  []change.ForeignKey
	depth int
}

// follow carries a parent's change over one foreign key.
func (run cascadeRun) follow(ctx context.Context, k change.ForeignKey, parent parentChange) error {
	where, set, acts, err := effect(k, parent)
	if !acts {
		return err
	}
	if run.depth++; run.depth > deepestCascade {
		return fmt.Errorf("foreign key %s cascades more than %d levels deep, which the source cannot have done: the target's rows differ from its", k.Name, deepestCascade)
	}
	var onward []change.ForeignKey
	for _, next := range run.keys {
		changed := func(column string) bool { return slices.Contains(k.Columns, column) }
		if next.Parent == k.Child && (set == nil && next.OnDelete != "" || set != nil && next.OnUpdate != "" && slices.ContainsFunc(next.ParentColumns, changed)) {
			onward = append(onward, next)
		}
	}
	for _, table := range run.names(k.Child) {
		if err := run.change(ctx, Match{Table: table, Where: where}, set, onward); err != nil {
			return fmt.Errorf("cascade to table %s, as the source's foreign key %s did: %w", table, k.Name, err)
		}
	}
	return nil
}

// effect returns which children a foreign key acts on, and what it sets; nil if it deletes.
func effect(k change.ForeignKey, parent parentChange) (where, set []Field, acts bool, err error) {
	action, moved := k.OnDelete, parent.after == nil
	if !moved {
		action = k.OnUpdate
	}
	if action == "" {
		return nil, nil, false, nil
	}
	for i, column := range k.ParentColumns {
		before, after := parent.before[column], parent.after[column]
		switch before.State {
		case change.Null:
			return nil, nil, false, nil // nothing can refer to it
		case change.Absent:
			return nil, nil, false, fmt.Errorf("foreign key %s cascades from column %s, whose old value is not in the trail", k.Name, column)
		}
		changed := !after.Equal(before)
		moved = moved || changed
		where = append(where, Field{k.Columns[i], before, parent.charsets[column]})
		switch {
		case action == change.SetNull:
			set = append(set, Field{Column: k.Columns[i], Value: change.Value{State: change.Null}})
		case changed && parent.after != nil: // in the other columns, a child keeps its own spelling
			set = append(set, Field{k.Columns[i], after, parent.charsets[column]})
		}
	}
	if moved && action == change.SetDefault {
		return nil, nil, false, fmt.Errorf("foreign key %s sets its children's defaults, which the source's log does not show", k.Name)
	}
	return where, set, moved, nil
}

// change deletes or updates the matching rows, and follows the onward keys from each.
func (run cascadeRun) change(ctx context.Context, rows Match, set []Field, onward []change.ForeignKey) error {
	if len(onward) == 0 && set == nil {
		return run.DeleteAll(ctx, rows)
	}
	if len(onward) == 0 {
		return run.UpdateAll(ctx, rows, set)
	}
	k := onward[0]
	for limit := cascadePage; ; {
		page, err := run.Distinct(ctx, rows, k.ParentColumns, limit)
		if err != nil {
			return err
		}
		last := len(page) < limit
		if last {
			err = run.change(ctx, rows, set, onward[1:])
		}
		for _, values := range page {
			referenced := fields(k.ParentColumns, values)
			if err == nil && !last { // changing just these keeps them off the next page
				err = run.change(ctx, Match{Table: rows.Table, Where: slices.Concat(rows.Where, referenced)}, set, onward[1:])
			}
			if err == nil {
				err = run.follow(ctx, k, changeTo(referenced, set))
			}
		}
		if err != nil || last {
			return err
		}
		// Updated rows still match if the new value differs only in what the collation overlooks.
		if set != nil {
			stayed, err := run.Distinct(ctx, Match{Table: rows.Table, Where: slices.Concat(rows.Where, fields(k.ParentColumns, page[0]))}, k.ParentColumns, 1)
			if err != nil {
				return err
			}
			if len(stayed) > 0 {
				limit *= 2
			}
		}
	}
}

func fields(columns []string, values []change.Value) []Field {
	paired := make([]Field, len(columns))
	for i, column := range columns {
		paired[i] = Field{Column: column, Value: values[i]}
	}
	return paired
}

func changeTo(before, set []Field) parentChange {
	byName := func(fields []Field) map[string]change.Value {
		values := map[string]change.Value{}
		for _, f := range fields {
			values[f.Column] = f.Value
		}
		return values
	}
	if set == nil {
		return parentChange{before: byName(before)}
	}
	return parentChange{before: byName(before), after: byName(slices.Concat(before, set))}
}
