package sqlite

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/cutover"
)

var namedCheck = regexp.MustCompile(`(?i)\bCONSTRAINT\s+"?([^\s"]+)"?\s+CHECK\b`)

// Inventory has no sequences, as a file numbers rows by those that it holds.
func (e Endpoint) Inventory(ctx context.Context, _ []string) (inventory cutover.Inventory, err error) {
	inventory.Spell = func(n change.TableName) change.TableName {
		return change.TableName{Schema: defaultSchema, Name: nameInFile(n)}
	}
	err = e.with(ctx, change.TableName{}, func(t *Target) error {
		inventory.Database = t.Database()
		type entry struct{ kind, name, table, definition string }
		entries, err := query(ctx, t.conn, func(e *entry) []any { return []any{&e.kind, &e.name, &e.table, &e.definition} },
			`SELECT type, name, tbl_name, sql FROM sqlite_schema WHERE type <> 'index'`)
		for _, e := range slices.DeleteFunc(entries, func(e entry) bool { return isOwn(e.definition) }) {
			o := cutover.Object{ID: cutover.ID{Kind: cutover.Kind(e.kind), Name: change.TableName{Schema: defaultSchema, Name: e.table}}}
			if o.Kind == cutover.Trigger {
				o.Part = e.name
			}
			if inventory.Objects = append(inventory.Objects, o); o.Kind != cutover.Table || strings.HasPrefix(e.definition, "CREATE VIRTUAL") {
				continue
			}
			parts, err := t.tableParts(ctx, o.Name, e.definition)
			if err != nil {
				return err
			}
			inventory.Objects = append(inventory.Objects, parts...)
		}
		return err
	})
	return inventory, err
}

func (t *Target) tableParts(ctx context.Context, table change.TableName, definition string) (parts []cutover.Object, _ error) {
	part := func(kind cutover.Kind, name string) {
		parts = append(parts, cutover.Object{ID: cutover.ID{Kind: kind, Name: table, Part: name}})
	}
	r, err := t.readRelation(ctx, table.Name)
	if err != nil {
		return nil, err
	}
	for _, c := range r.columns {
		if parts = append(parts, cutover.ColumnOf(table, c.name, c.notNull || c.isRowID)...); c.hasDefault || c.generated || c.isRowID {
			part(cutover.Default, c.name)
		}
		if c.isRowID {
			parts = append(parts, cutover.IndexOn(table, c.name, []string{c.name}, true)...)
		}
	}
	for _, check := range namedCheck.FindAllStringSubmatch(definition, -1) {
		part(cutover.Constraint, check[1])
	}
	type key struct {
		name, columns          string
		foreign, unique, plain bool
	}
	keys, err := query(ctx, t.conn, func(k *key) []any { return []any{&k.name, &k.columns, &k.foreign, &k.unique, &k.plain} }, `
		SELECT l.name, group_concat(coalesce(c.name, ''), char(31) ORDER BY seqno), false, l."unique", NOT l.partial AND min(cid) >= 0
			FROM pragma_index_list(?1) l, pragma_index_info(l.name) c GROUP BY l.name
		UNION ALL SELECT '', group_concat("from", char(31) ORDER BY seq), true, false, true FROM pragma_foreign_key_list(?1) GROUP BY id`, table.Name)
	for _, k := range keys {
		switch columns := strings.Split(k.columns, "\x1f"); {
		case k.foreign:
			parts = append(parts, cutover.ForeignKeyOn(table, k.name, columns))
		case k.plain:
			parts = append(parts, cutover.IndexOn(table, k.name, columns, k.unique)...)
		default:
			part(cutover.Index, k.name)
		}
	}
	return parts, err
}

func (e Endpoint) Activity(context.Context, []string) (cutover.Activity, error) {
	return cutover.Activity{}, e.errNoSource()
}
