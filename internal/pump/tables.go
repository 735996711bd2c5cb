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
	switch r.Op {
	case change.OpCreate:
		return f.passBlueprint(r)
	case change.OpAlter:
		return f.passAlteration(r)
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
	return f.takes(b.Table, b.Parts), nil
}

// takes reports whether a family, or any of its partitions, is wanted.
func (f *tableFilter) takes(family change.TableName, parts []change.Part) bool {
	return f.tables.Has(f.defaultSchema, family) || slices.ContainsFunc(parts, func(p change.Part) bool {
		return p.Role == change.Leaf && f.tables.Has(f.defaultSchema, p.Name, family)
	})
}

// passAlteration goes by a table's name before the change, under which its rows were sent or not.
func (f *tableFilter) passAlteration(r *change.Record) (bool, error) {
	a, err := r.Alteration()
	if err != nil {
		return false, err
	}
	wanted := f.takes(a.Table, a.AllParts())
	if !wanted && f.takes(a.Name(), a.AllParts()) {
		return false, fmt.Errorf("table %s was renamed to %s, which this Pump takes, but it has sent neither its definition nor its rows. "+
			"If the target has the table, name %[1]s in a TABLE statement too. Otherwise leave %[2]s out with TABLEEXCLUDE until the Pump is past this point, "+
			"and then take it in and run strait reload %[2]s", a.Table, a.Name())
	}
	return wanted, nil
}
