package apply

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/mapping"
)

// A placement is one table that a blueprint gives on the target.
type placement struct {
	from, to change.TableName
	// names has the target's name for each relation, or zero for one that is left out.
	names map[change.TableName]change.TableName
	// shared says that other loads may fill the table too.
	shared bool
}

// A placer decides where the relations of a blueprint go, as their rows will.
type placer struct {
	*change.Blueprint
	maps          mapping.Maps
	defaultSchema string
}

// placements returns one for each target of the family, and one for each target
// of a partition that is mapped without its root.
func (p placer) placements() []placement {
	var found []placement
	for _, rule := range p.maps.Maps {
		if root := p.target(rule, p.Table, p.Table); root != nil {
			found = append(found, p.place(rule, p.Table, root.Name))
			continue
		}
		for _, part := range p.Parts {
			if leaf := p.target(rule, part.Name, part.Of); part.Role == change.Leaf && leaf != nil {
				found = append(found, p.place(rule, part.Name, leaf.Name))
			}
		}
	}
	return found
}

// member stands for a table of a family, where only its names matter.
func member(name, root change.TableName) *change.Table {
	if name == root {
		return &change.Table{Name: name}
	}
	return &change.Table{Name: name, Partition: &change.Partition{Root: root}}
}

// target returns nil unless the rule maps the table.
func (p placer) target(rule mapping.Map, name, root change.TableName) *change.Table {
	if targets := (mapping.Maps{Maps: []mapping.Map{rule}, Exclude: p.maps.Exclude}).Targets(p.defaultSchema, member(name, root)); len(targets) > 0 {
		return targets[0]
	}
	return nil
}

func (p placer) place(rule mapping.Map, from, to change.TableName) placement {
	names := map[change.TableName]change.TableName{from: to}
	for _, part := range p.Parts {
		switch {
		case part.Name == from || part.Role == change.Owned:
		case part.Role == change.Referenced:
			names[part.Name] = p.referenced(rule, part, to.Schema)
		case from != p.Table:
			names[part.Name] = change.TableName{}
		default:
			// MAPEXCLUDE acts on rows, so a branch stays for the leaves beneath it.
			parts := p
			if part.Role == change.Branch {
				parts.maps.Exclude = nil
			}
			names[part.Name] = cmp.Or(parts.target(rule, part.Name, part.Of), &change.Table{}).Name
		}
	}
	for _, part := range p.Parts {
		if part.Role == change.Owned {
			names[part.Name] = follow(part, names[part.Of])
		}
	}
	// A sequence that no table here owns may be shared, so it keeps its name.
	for _, need := range p.Needs {
		if name, _ := parseQualified(need.Name); need.Kind == "sequence" && names[name].Name == "" {
			if names[name] = name; name.Schema == from.Schema {
				names[name] = change.TableName{Schema: to.Schema, Name: name.Name}
			}
		}
	}
	return placement{from, to, names, adapt.Shared(p.maps, p.defaultSchema, member(from, p.Table), to)}
}

// referenced chooses among the targets of another table: one in the given schema
// if it can, and else the rule's own.
func (p placer) referenced(rule mapping.Map, part change.Part, schema string) (best change.TableName) {
	parents := adapt.Parents(p.maps, p.defaultSchema, member(part.Name, part.Of))
	for _, rule := range slices.Concat([]mapping.Map{rule}, p.maps.Maps) {
		switch t := p.target(rule, part.Name, part.Of); {
		case t == nil || !slices.Contains(parents, t.Name):
		case t.Name.Schema == schema:
			return t.Name
		default:
			best = cmp.Or(best, t.Name)
		}
	}
	return best
}

// follow names an index or a sequence for its table's new name, since the table
// may be in the same schema under its old one too.
func follow(part change.Part, table change.TableName) change.TableName {
	switch table.Name {
	case "":
		return change.TableName{}
	case part.Of.Name:
		return change.TableName{Schema: table.Schema, Name: part.Name.Name}
	}
	return change.TableName{Schema: table.Schema, Name: fitName(table.Name+"_"+strings.TrimPrefix(part.Name.Name, part.Of.Name+"_"), "")}
}

// rename returns the blueprint under the target's names. It calls unmapped for
// each link to another table that it must leave out.
func (p placement) rename(b *change.Blueprint, unmapped func(what string, table change.TableName)) (*change.Blueprint, error) {
	quietly := func(string, change.TableName) {}
	renamed := &change.Blueprint{
		Engine: b.Engine, Table: p.to,
		BeforeRows: p.rewrite(b.BeforeRows, quietly), AfterRows: p.rewrite(b.AfterRows, quietly), AfterLoad: p.rewrite(b.AfterLoad, unmapped),
	}
	schemas := map[string]bool{}
	for from, to := range p.names {
		if err := checkLength(to); err != nil {
			return nil, err
		}
		isOutside := slices.ContainsFunc(b.Parts, func(part change.Part) bool { return part.Role == change.Referenced && part.Name == from })
		if to.Name != "" && to != from && !isOutside {
			schemas[to.Schema] = true
		}
	}
	for _, schema := range slices.Sorted(maps.Keys(schemas)) {
		renamed.Needs = append(renamed.Needs, schemaObject(schema))
	}
	needs, statements := slices.Clone(b.Needs), slices.Concat(renamed.BeforeRows, renamed.AfterRows)
	for i := range needs {
		need := &needs[i]
		if name, _ := parseQualified(need.Name); need.Kind == "sequence" && p.names[name] != name {
			need.Name = pgdb.Qualified(p.names[name])
		}
		if need.Create = p.rewrite(need.Create, quietly); need.Kind != "schema" {
			statements = append(statements, need.Create...)
		}
	}
	for _, need := range needs {
		// A schema of the source's is needed only for what stays in it.
		if need.Kind != "schema" || slices.ContainsFunc(statements, func(s change.Statement) bool { return usesSchema(s.SQL, need.Name) }) {
			renamed.Needs = append(renamed.Needs, need)
		}
	}
	return renamed, nil
}

// rewrite drops the statements that name a relation which is left out, and
// reports those whose own table is not.
func (p placement) rewrite(statements []change.Statement, unmapped func(what string, table change.TableName)) []change.Statement {
	var kept []change.Statement
	for _, s := range statements {
		found := mentions(s.SQL)
		if gone := slices.IndexFunc(found, func(m mention) bool { to, known := p.names[m.name]; return known && to.Name == "" }); gone >= 0 {
			if gone > 0 {
				unmapped(s.Optional, found[gone].name)
			}
			continue
		}
		for _, m := range slices.Backward(found) {
			if to, known := p.names[m.name]; known && to != m.name {
				s.SQL = s.SQL[:m.start] + m.spell(to) + s.SQL[m.end:]
			}
		}
		kept = append(kept, s)
	}
	return kept
}
