package params

import (
	"regexp"
	"slices"
	"strings"

	"strait/internal/mapping"
)

var containerPart = regexp.MustCompile(`^(?:"[^"]*"|[^".])+\.((?:"[^"]*"|[^".])+\.(?:"[^"]*"|[^".])+)$`)

// readName reads a table's name or pattern with one of package mapping's parsers.
func readName[T any](s *statement, parse func(string) (T, error)) (name T) {
	t := s.value("a table's name")
	switch {
	case s.failed:
		return name
	case strings.HasPrefix(t.text, "'"):
		s.fail(t, `a table's name takes double quotes, as in public."Orders"`)
		return name
	case urlStart.MatchString(t.text):
		s.fail(t, "%s needs a table's name, and this is a URL", s.name())
		return name
	}
	if parts := containerPart.FindStringSubmatch(t.text); parts != nil {
		s.warnf(t, "the first part of a three-part name does nothing. A group has one database, so this means %.200s.", parts[1])
		t.text = parts[1]
	}
	name, err := parse(t.text)
	if err != nil {
		s.fail(t, "%v", err)
	}
	return name
}

// A clause is an option of TABLE or MAP, with the reader of what follows its name.
type clause struct {
	option
	read func(s *statement, rule *mapping.Map) // nil if it leaves nothing to record
}

// tableClauses and mapClauses are all the clauses. Each file that reads some has a list of its own.
var (
	tableClauses = slices.Concat(shapeClauses, tableShapeClauses, beforeClauses, unread(otherTableClauses))
	mapClauses   = slices.Concat(mapShapeClauses, shapeClauses, errorClauses, conflictClauses, unread(otherMapClauses))
)

func unread(options []option) (clauses []clause) {
	for _, o := range options {
		clauses = append(clauses, clause{option: o})
	}
	return clauses
}

func optionsOf(clauses []clause) (options []option) {
	for _, c := range clauses {
		options = append(options, c.option)
	}
	return options
}

// readClauses reads the rest of a TABLE or MAP statement, or of a part in parentheses, into a rule.
func (s *statement) readClauses(rule *mapping.Map) {
	for name := range s.options {
		for _, c := range s.parameter.clauses {
			if c.read != nil && slices.Contains(strings.Fields(c.names), name) {
				c.read(s, rule)
			}
		}
	}
	if s.head.is("MAP") && rule.Target.String() == "" {
		s.fail(s.head, "MAP needs one TARGET, as in MAP public.*, TARGET public.*;")
	}
	s.settleSwitches(&rule.Shape.Switches)
	s.checkExceptionsMapping(rule)
	s.checkConflicts(rule)
}

func readTable(s *statement) {
	rule := s.next
	rule.Source = readName(s, mapping.ParsePattern)
	s.readClauses(&rule)
	extract := &s.file.Extract
	extract.Tables.Include = append(extract.Tables.Include, rule.Source)
	extract.Rules = append(extract.Rules, mapping.TableRule{Source: rule.Source, Shape: rule.Shape})
	if !rule.Shape.Plain() {
		s.note(shapedTable, s.head)
	}
}

func readTableExclude(s *statement) {
	tables := &s.file.Extract.Tables
	tables.Exclude = append(tables.Exclude, readName(s, mapping.ParsePattern))
}

// readMap puts its rule in its place first, so that a clause may append rules that follow it.
func readMap(s *statement) {
	maps, rule := &s.file.Replicat.Maps, s.next
	rule.Source, rule.Errors = readName(s, mapping.ParsePattern), slices.Clip(rule.Errors)
	index := len(maps.Maps)
	maps.Maps = append(maps.Maps, rule)
	s.readClauses(&rule)
	maps.Maps[index] = rule
	if slices.ContainsFunc(maps.Maps[:index], rule.Clashes) {
		s.fail(s.head, "an earlier MAP sends %s to %s too, in another way. To apply both, put ALLOWDUPTARGETMAP before them", rule.Source, rule.Target)
	}
}

func readMapExclude(s *statement) {
	maps := &s.file.Replicat.Maps
	maps.Exclude = append(maps.Exclude, readName(s, mapping.ParsePattern))
}
