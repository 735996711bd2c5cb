package mapping

import (
	"slices"
	"strings"

	"strait/internal/change"
)

// DDLRules are the clauses of a DDL statement. A change is taken if some clause includes
// it and none excludes it. Without any, all are taken.
type DDLRules []DDLRule

// A DDLRule covers the changes that meet all of its conditions.
type DDLRule struct {
	Exclude bool
	// Unmapped is for tables that the group does not take, whose changes Strait never carries.
	Unmapped bool
	// Operation is CREATE, ALTER, DROP or RENAME, and Object TABLE or INDEX. Either may be empty.
	Operation, Object string
	Name              *Pattern
	// Text is sought, in any letter case, in the source's statements for the change.
	Text string
}

// Takes reports whether a change is to be made.
func (rules DDLRules) Takes(a *change.Alteration, defaultSchema string) bool {
	covers := func(exclude bool) bool {
		return slices.ContainsFunc(rules, func(r DDLRule) bool { return r.Exclude == exclude && r.covers(a, defaultSchema) })
	}
	return len(rules) == 0 || covers(false) && !covers(true)
}

func (r DDLRule) covers(a *change.Alteration, defaultSchema string) bool {
	operations, object := classify(a)
	return !r.Unmapped && (r.Operation == "" || slices.Contains(operations, r.Operation)) && (r.Object == "" || r.Object == object) &&
		(r.Name == nil || r.Name.Match(a.Table, defaultSchema) || r.Name.Match(a.Name(), defaultSchema)) &&
		(r.Text == "" || strings.Contains(strings.ToUpper(wording(a)), strings.ToUpper(r.Text)))
}

// classify takes a change that only adds indexes for a CREATE INDEX, however it was made, and likewise a drop.
func classify(a *change.Alteration) (operations []string, object string) {
	switch {
	case a.Create != nil:
		return []string{"CREATE"}, "TABLE"
	case a.Drop:
		return []string{"DROP"}, "TABLE"
	case a.After == nil:
		return []string{"ALTER", "RENAME"}, "TABLE"
	}
	rest := a.Difference()
	added, dropped := len(rest.AddedIndexes) > 0, len(rest.DroppedIndexes) > 0
	if rest.AddedIndexes, rest.DroppedIndexes = nil, nil; rest.Empty() && len(a.Statements) > 0 && !added && !dropped {
		// An outline lacks the indexes that only their own engine can make.
		added, dropped = allAre(a.Statements, "CREATE INDEX ", "CREATE UNIQUE INDEX "), allAre(a.Statements, "DROP INDEX ")
	}
	switch {
	case !rest.Empty() || !added && !dropped:
		return []string{"ALTER"}, "TABLE"
	case added && dropped:
		return []string{"ALTER"}, "INDEX"
	case added:
		return []string{"CREATE"}, "INDEX"
	}
	return []string{"DROP"}, "INDEX"
}

func allAre(statements []change.Statement, beginnings ...string) bool {
	return !slices.ContainsFunc(statements, func(s change.Statement) bool {
		return !slices.ContainsFunc(beginnings, func(b string) bool { return strings.HasPrefix(s.SQL, b) })
	})
}

func wording(a *change.Alteration) string {
	lines, statements := []string{a.String()}, a.Statements
	if a.Create != nil {
		statements = slices.Concat(a.Create.BeforeRows, a.Create.AfterRows, a.Create.AfterLoad)
	}
	for _, s := range statements {
		lines = append(lines, s.SQL)
	}
	return strings.Join(lines, "\n")
}
