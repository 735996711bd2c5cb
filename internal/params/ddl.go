package params

import (
	"slices"
	"strings"

	"strait/internal/mapping"
)

var ddlParameters = []parameter{
	{names: "DDL", in: inGroups, usage: "[INCLUDE | EXCLUDE] [option ...] ...", read: readDDL, options: ddlOptions,
		text: "In an Extract that reads a database, follows changes to the tables' definitions, and captures new tables that TABLE covers. " +
			"A Replicat makes all the changes that reach it, unless its own DDL says otherwise. A change is made if some INCLUDE covers it and no EXCLUDE does."},
}

var ddlOptions = []option{
	{names: "INCLUDE EXCLUDE", text: "Begins a clause, which covers the changes that meet all the options after it."},
	{names: "MAPPED ALL", text: "Any change to a table that the group takes. Strait carries no others, so the two are the same."},
	{names: "UNMAPPED OTHER", text: "Changes to other tables and objects. A clause with one of these covers nothing."},
	{names: "OPTYPE", usage: "operation", text: "CREATE, ALTER, DROP or RENAME. A rename is an ALTER too."},
	{names: "OBJTYPE", usage: "'type'", text: "TABLE, or INDEX for a change to nothing but indexes."},
	{names: "OBJNAME", usage: "table", text: "A pattern for the source's table, under its old name or its new one."},
	{names: "INSTR", usage: "'text'", text: "Sought, in any letter case, in the statements that Strait derives for the source's engine."},
	{names: "INSTRWORDS INSTRCOMMENTS INSTRCOMMENTSWORDS STAYMETADATA EVENTACTIONS", class: refused,
		text: "The text that a user typed is not in the trail, and DDL sets off no actions. Use OPTYPE, OBJNAME or INSTR."},
}

func readDDL(s *statement) {
	s.once(s.head, "DDL")
	var rules mapping.DDLRules
	for name := range s.options {
		keyword := s.previous()
		if name == "INCLUDE" || name == "EXCLUDE" {
			rules = append(rules, mapping.DDLRule{Exclude: name == "EXCLUDE"})
			continue
		}
		if rules == nil {
			s.fail(keyword, "%s needs INCLUDE or EXCLUDE before it, as in DDL INCLUDE MAPPED", name)
			return
		}
		readDDLOption(s, keyword, &rules[len(rules)-1])
	}
	if rules != nil && !slices.ContainsFunc(rules, func(r mapping.DDLRule) bool { return !r.Exclude }) {
		s.fail(s.head, "DDL has no INCLUDE, so it would make no change. Write DDL INCLUDE MAPPED before the EXCLUDE")
	}
	s.file.Process.DDL, s.file.Process.DDLRules = true, rules
}

func readDDLOption(s *statement, keyword token, rule *mapping.DDLRule) {
	name := strings.ToUpper(keyword.text)
	oneOf := func(choices ...string) string {
		t := s.value("a value after " + name)
		word := strings.ToUpper(Unquote(t.text))
		if !slices.Contains(choices, word) {
			s.fail(t, "%s takes one of %s. Strait carries no other DDL", name, strings.Join(choices, ", "))
		}
		return word
	}
	var repeated bool
	switch name {
	case "UNMAPPED", "OTHER":
		if rule.Unmapped = true; !rule.Exclude {
			s.warnf(keyword, "INCLUDE %s does nothing. Strait carries only the changes to tables that it replicates.", name)
		}
	case "OPTYPE":
		repeated, rule.Operation = rule.Operation != "", oneOf("CREATE", "ALTER", "DROP", "RENAME")
	case "OBJTYPE":
		repeated, rule.Object = rule.Object != "", oneOf("TABLE", "INDEX")
	case "OBJNAME":
		repeated, rule.Name = rule.Name != nil, new(readName(s, mapping.ParsePattern))
	case "INSTR":
		repeated, rule.Text = rule.Text != "", Unquote(s.value("a text after INSTR").text)
	}
	if repeated {
		s.fail(keyword, "a clause takes one %s. Begin another with INCLUDE or EXCLUDE", name)
	}
}
