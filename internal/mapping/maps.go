package mapping

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"strait/internal/change"
)

// A Template names a target table. An unquoted * stands for the source's schema
// or table name, and other unquoted text is folded to lower case.
type Template struct {
	text         string
	schema, name []string // the text around each *; schema is nil to keep the source's
}

// ParseTemplate reads what follows TARGET.
func ParseTemplate(text string) (Template, error) {
	parts := patternShape.FindStringSubmatch(text)
	if parts == nil || len(text) > longestPattern {
		return Template{}, fmt.Errorf(`%.80q is not a target table: write it like public.orders, copy.* or public."Odd name"`, text)
	}
	t := Template{text: text, name: splitAtStars(parts[2])}
	if parts[1] != "" {
		t.schema = splitAtStars(parts[1])
	}
	return t, nil
}

// ParseName reads one table's name. Its schema is empty if none is given.
func ParseName(text string) (change.TableName, error) {
	t, err := ParseTemplate(text)
	if err != nil || len(t.schema) > 1 || len(t.name) > 1 {
		return change.TableName{}, fmt.Errorf(`%.80q is not a table's name: write it like public.orders or public."Odd name"`, text)
	}
	return t.fill(change.TableName{}), nil
}

func splitAtStars(part string) []string {
	around := []string{""}
	for _, piece := range patternPiece.FindAllString(part, -1) {
		switch {
		case piece == "*":
			around = append(around, "")
		case piece[0] == '"':
			around[len(around)-1] += unquote(piece)
		default:
			around[len(around)-1] += strings.ToLower(piece)
		}
	}
	return around
}

func (t Template) fill(source change.TableName) change.TableName {
	if t.schema != nil {
		source.Schema = strings.Join(t.schema, source.Schema)
	}
	source.Name = strings.Join(t.name, source.Name)
	return source
}

func (t Template) String() string { return t.text }

// A Map is one MAP statement.
type Map struct {
	Source Pattern
	Target Template
	Shape  Shape
	// AllowDuplicate applies the rule even where an earlier one sends the same table to the same target.
	AllowDuplicate bool

	Errors               ErrorRules
	HandleCollisions     bool
	OverrideDuplicates   bool
	InsertMissingUpdates bool
	Conflicts            Conflicts
	// ExceptionsOnly marks a rule that takes only the records which others have failed on.
	// One that comes from MAPEXCEPTION is Attached: it serves only the rule before it.
	ExceptionsOnly, Attached bool
}

// Clashes reports whether a rule repeats an earlier one's names with another shape, and lacks leave to.
func (m Map) Clashes(earlier Map) bool {
	return m.Source.text == earlier.Source.text && m.Target.text == earlier.Target.text &&
		!m.ExceptionsOnly && !earlier.ExceptionsOnly && !m.AllowDuplicate && !m.Shape.Equal(earlier.Shape)
}

// Maps sends source tables to target tables. A table that no Map covers, or that
// Exclude covers, goes nowhere.
type Maps struct {
	Maps    []Map
	Exclude []Pattern
	// TargetSchema, if set, is the target's default schema. It takes the place of the
	// source's wherever a Map keeps a table's schema.
	TargetSchema string
}

// Targets returns a table's definition under each name that it is sent to.
func (m Maps) Targets(defaultSchema string, source *change.Table) []*change.Table {
	return m.targets(defaultSchema, source, func(i int) bool { return !m.Maps[i].ExceptionsOnly })
}

// Exceptions is Targets for the records that one of the rules has failed on.
func (m Maps) Exceptions(defaultSchema string, source *change.Table, failed int) []*change.Table {
	if own := failed + 1; own < len(m.Maps) && m.Maps[own].Attached {
		return m.targets(defaultSchema, source, func(i int) bool { return i == own })
	}
	return m.targets(defaultSchema, source, func(i int) bool { return m.Maps[i].ExceptionsOnly && !m.Maps[i].Attached })
}

func (m Maps) targets(defaultSchema string, source *change.Table, among func(rule int) bool) []*change.Table {
	var targets []*change.Table
	for i, rule := range m.Maps {
		if !among(i) || !(Selection{[]Pattern{rule.Source}, m.Exclude}).Has(defaultSchema, source.Name, source.Family()) {
			continue
		}
		target := *source
		target.Source, target.Rule = source, i
		target.From, target.Name = source.Name, m.place(rule, defaultSchema, source.Name)
		target.Partition = nil // a partition that is mapped without its root stands alone
		if source.Partition != nil && rule.Source.Match(source.Family(), defaultSchema) {
			root := m.place(rule, defaultSchema, source.Family())
			target.Partition = &change.Partition{Root: root, Leaves: source.Partition.Leaves}
			if target.Name == root { // the partition keeps its name, beside the renamed root
				target.Name.Name = source.Name.Name
			}
		}
		target.Merged = source.Partial || m.merges(rule)
		targets = m.add(targets, &target)
	}
	return targets
}

// add puts a target among a table's others. Of two rules that give it the same one, both apply
// under ALLOWDUPTARGETMAP. Otherwise one that names the table comes before a wildcard, and
// the first before its like. If they differ and neither yields, both stay for Check to refuse.
func (m Maps) add(targets []*change.Table, target *change.Table) []*change.Table {
	rule, twice := m.Maps[target.Rule], false
	for i, t := range targets {
		switch other := m.Maps[t.Rule]; {
		case !sameTarget(t, target):
		case rule.AllowDuplicate && !rule.Shape.Equal(other.Shape):
			twice = true
		case other.Source.Wild() && !rule.Source.Wild():
			return m.add(slices.Delete(targets, i, i+1), target)
		case rule.Source.Wild() && !other.Source.Wild(), rule.Shape.Equal(other.Shape):
			return targets
		}
	}
	targets = append(targets, target)
	for _, t := range targets {
		t.Merged = t.Merged || twice && sameTarget(t, target)
	}
	return targets
}

// sameTarget tells apart the partitions of two roots in one schema, which have the same names.
func sameTarget(a, b *change.Table) bool {
	return a.Name == b.Name && (a.Partition == nil || b.Partition == nil || a.Family() == b.Family())
}

// Check refuses a table's targets if two rules give it the same one without ALLOWDUPTARGETMAP.
func (m Maps) Check(targets []*change.Table) error {
	for i, t := range targets {
		for _, earlier := range targets[:i] {
			if rule := m.Maps[t.Rule]; sameTarget(earlier, t) && !rule.AllowDuplicate {
				return fmt.Errorf("MAP %s and MAP %s both send table %s to %s, in different ways. Name the table in a MAP of its own, or put ALLOWDUPTARGETMAP before them to apply both",
					m.Maps[earlier.Rule].Source, rule.Source, t.From, t.Name)
			}
		}
	}
	return nil
}

func (m Maps) place(rule Map, defaultSchema string, source change.TableName) change.TableName {
	keepsSchema := rule.Target.schema == nil || slices.Equal(rule.Target.schema, []string{"", ""})
	if keepsSchema && source.Schema == defaultSchema {
		source.Schema = cmp.Or(m.TargetSchema, source.Schema)
	}
	return rule.Target.fill(source)
}

// Names returns the names that a table is sent to.
func (m Maps) Names(defaultSchema string, source change.TableName) (names []change.TableName) {
	for _, target := range m.Targets(defaultSchema, &change.Table{Name: source}) {
		if !slices.Contains(names, target.Name) {
			names = append(names, target.Name)
		}
	}
	return names
}

// Feeders returns names of source tables that one of the rules sends to a target. A wildcard
// that the target's name does not keep stands for any number of tables, and gives made-up names.
// like is a table that some rule sends there.
func (m Maps) Feeders(rule int, defaultSchema string, target, like change.TableName) (names []change.TableName) {
	r := m.Maps[rule]
	for _, name := range r.Source.examples(defaultSchema, like) {
		if !r.ExceptionsOnly && r.Source.Match(name, defaultSchema) && m.place(r, defaultSchema, name) == target &&
			slices.ContainsFunc(m.Targets(defaultSchema, &change.Table{Name: name}), func(t *change.Table) bool { return t.Rule == rule }) {
			names = append(names, name)
		}
	}
	return names
}

// SendsOthers reports whether one of the rules may send another source table to one of a table's targets.
func (m Maps) SendsOthers(rule int, defaultSchema string, target *change.Table) bool {
	return slices.ContainsFunc(m.Feeders(rule, defaultSchema, target.Name, target.From), func(name change.TableName) bool { return name != target.From })
}

// merges reports whether a rule is sure to be meant for several source tables.
func (m Maps) merges(rule Map) bool {
	if len(rule.Target.name) > 1 {
		return false
	}
	return rule.Source.wild || slices.ContainsFunc(m.Maps, func(other Map) bool {
		return strings.EqualFold(other.Target.text, rule.Target.text) && !strings.EqualFold(other.Source.text, rule.Source.text)
	})
}
