package pump

import (
	"encoding/json"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/mapping"
)

// tableFilter passes the records of some tables, and those that belong to none.
type tableFilter struct {
	tables        mapping.Selection
	defaultSchema string
	verdicts      map[*change.Table]verdict
}

// mostVerdicts keeps the definitions of earlier files from piling up.
const mostVerdicts = 10_000

type verdict struct {
	wanted bool
	// lostCascade says why the table's cascades would not arrive, if they would not.
	lostCascade error
}

// Tables returns the filter for a Pump's TABLE statements.
func Tables(tables mapping.Selection, source change.Database) Filter {
	return &tableFilter{tables, source.DefaultSchema, map[*change.Table]verdict{}}
}

func (f *tableFilter) Pass(r *change.Record) (bool, error) {
	if r.Op == change.OpCreate {
		return f.passBlueprint(r)
	}
	if r.Table == nil {
		return true, nil
	}
	v, known := f.verdicts[r.Table]
	if !known {
		if len(f.verdicts) == mostVerdicts {
			clear(f.verdicts)
		}
		v.wanted = f.tables.Has(f.defaultSchema, r.Table.Name, r.Table.Family())
		v.lostCascade = mapping.LostCascade(r.Table, func(name change.TableName) bool { return f.tables.Has(f.defaultSchema, name) })
		f.verdicts[r.Table] = v
	}
	if v.lostCascade != nil && r.Attrs.Has(change.AttrCascades) {
		return false, v.lostCascade
	}
	return v.wanted, nil
}

func (f *tableFilter) passBlueprint(r *change.Record) (bool, error) {
	var b change.Blueprint
	if err := json.Unmarshal(r.Attrs.Get(change.AttrBody), &b); err != nil {
		return false, fmt.Errorf("read how to create a table: %w", err)
	}
	return f.tables.Has(f.defaultSchema, b.Table) || slices.ContainsFunc(b.Parts, func(p change.Part) bool {
		return p.Role == change.Leaf && f.tables.Has(f.defaultSchema, p.Name, b.Table)
	}), nil
}
