package fullschema

import (
	"regexp"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/cutover"
	"strait/internal/retry"
)

// A step is one transaction on the target.
type step struct {
	heading
	statements []string
	// each lets the other statements stand where one fails, as grants do.
	each bool
}

// A planner works out the steps that give the target what it lacks of a dump.
type planner struct {
	// hasEntry and hasStatement come from a dump of the target.
	hasEntry     map[heading]bool
	hasStatement map[string]bool
	// tables are the source's, and say of each whether it is Replicat's.
	tables map[change.TableName]bool
	// These say which of the target's defences Replicat's user gets past.
	replicaRole, bypassesPolicies bool

	steps []step
	held  []holding
}

// A holding is a held object, with the entry that it comes from.
type holding struct {
	cutover.Held
	from heading
}

func newPlanner(target []entry) *planner {
	p := &planner{hasEntry: map[heading]bool{}, hasStatement: map[string]bool{}}
	for _, e := range target {
		p.hasEntry[e.heading] = true
		for _, s := range e.statements {
			p.hasStatement[s] = true
		}
	}
	return p
}

// In these patterns, NAME is a quoted name.
func pattern(text string) *regexp.Regexp {
	return regexp.MustCompile("(?s)^" + strings.ReplaceAll(text, "NAME", `"(?:[^"]|"")*"`))
}

var (
	ownerChange = pattern(`ALTER .* OWNER TO (NAME)$`)
	aboutTable  = pattern(`(?:CREATE|ALTER) (?:FOREIGN |UNLOGGED )?TABLE (?:ONLY )?(NAME)\.(NAME)`)
	forcing     = pattern(`ALTER TABLE ONLY NAME\.NAME FORCE ROW LEVEL SECURITY$`)
	fullRows    = pattern(`ALTER TABLE ONLY NAME\.NAME REPLICA IDENTITY FULL$`)
	unchecked   = pattern(`ALTER DOMAIN (NAME)\.(NAME)\s+ADD CONSTRAINT (NAME).* NOT VALID$`)
	attachment  = pattern(`CREATE (?:CONSTRAINT )?(TRIGGER|RULE|POLICY) (NAME)(?:[^"]|NAME)*? (?:ON|TO) (NAME)\.(NAME)`)
	modeChange  = pattern(`ALTER (?:FOREIGN )?TABLE (NAME)\.(NAME) (DISABLE|ENABLE|ENABLE ALWAYS|ENABLE REPLICA) (TRIGGER|RULE) (NAME)$`)
	eventName   = pattern(`CREATE EVENT TRIGGER (NAME)`)
)

func unquote(name string) string { return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`) }

func tableName(schema, name string) change.TableName {
	return change.TableName{Schema: unquote(schema), Name: unquote(name)}
}

// isFoundation reports whether a table may depend on objects of a kind.
func isFoundation(kind string) bool {
	return strings.HasPrefix(kind, "OPERATOR") || strings.HasPrefix(kind, "TEXT SEARCH") || slices.Contains([]string{
		"SCHEMA", "EXTENSION", "PROCEDURAL LANGUAGE", "COLLATION", "SHELL TYPE", "TYPE", "DOMAIN", "FUNCTION", "AGGREGATE", "CAST", "ACCESS METHOD",
	}, kind)
}

// foundations leaves owners for later, since Replicat must be free to create tables in the schemas.
func (p *planner) foundations(source []entry) []step {
	for _, e := range source {
		if isFoundation(e.kind) && !p.hasEntry[e.heading] {
			p.add(e, slices.DeleteFunc(slices.Clone(e.statements), ownerChange.MatchString)...)
		}
	}
	return p.steps
}

func (p *planner) add(e entry, statements ...string) {
	if len(statements) > 0 {
		p.steps = append(p.steps, step{e.heading, statements, e.kind == "ACL" || e.kind == "DEFAULT ACL"})
	}
}

func (p *planner) lacks(statement string) bool { return !p.hasStatement[statement] }

func (p *planner) plan(e entry) {
	var owners []string
	if e.kind != "COMMENT" {
		owners = slices.DeleteFunc(slices.Clone(e.statements), func(s string) bool { return !ownerChange.MatchString(s) })
	}
	if e.statements = slices.DeleteFunc(slices.Clone(e.statements), func(s string) bool { return slices.Contains(owners, s) }); len(e.statements) > 0 {
		if !p.define(e) {
			return
		}
	}
	p.add(e, slices.DeleteFunc(owners, func(s string) bool { return !p.lacks(s) })...)
}

// define adds the step for an entry, and reports whether the target is to have the object.
func (p *planner) define(e entry) bool {
	first := e.statements[0]
	switch m := unchecked.FindStringSubmatch(first); {
	case e.kind == "TABLE" || e.kind == "FOREIGN TABLE":
		return p.defineTable(e)
	case e.kind == "EVENT TRIGGER":
		p.defineEventTrigger(e)
	case attachment.MatchString(first) || modeChange.MatchString(first):
		p.defineAttachment(e)
	case m != nil: // the source's old rows may break it
		drop := "ALTER DOMAIN " + m[1] + "." + m[2] + " DROP CONSTRAINT IF EXISTS " + m[3]
		p.hold(e, cutover.Constraint, tableName(m[1], m[2]), unquote(m[3]), drop+"; "+first, drop)
	case !slices.ContainsFunc(e.statements, p.lacks):
	case e.kind == "FK CONSTRAINT" && p.isReplicats(first): // it must know of every key that acts on its changes
	case !p.hasEntry[e.heading] || slices.Contains([]string{"ACL", "DEFAULT ACL", "COMMENT", "SECURITY LABEL", "DEFAULT", "RULE"}, e.kind):
		p.add(e, e.statements...)
	case slices.Contains([]string{"FUNCTION", "PROCEDURE", "AGGREGATE", "VIEW"}, e.kind):
		p.add(e, append([]string{strings.Replace(first, "CREATE ", "CREATE OR REPLACE ", 1)}, e.statements[1:]...)...)
	}
	return true
}

func (p *planner) isReplicats(statement string) bool {
	m := aboutTable.FindStringSubmatch(statement)
	return m != nil && p.tables[tableName(m[1], m[2])]
}

func (p *planner) hold(e entry, kind cutover.Kind, name change.TableName, part, on, off string) {
	held := cutover.Held{ID: cutover.ID{Kind: kind, Name: name, Part: part}, On: on, Off: off, Absent: kind == cutover.Constraint || e.kind == "TABLE"}
	p.held = append(p.held, holding{held, e.heading})
}

// heldBut returns the held objects, less those that the target has refused to create.
func (p *planner) heldBut(refused []refusal) (held []cutover.Held) {
	for _, h := range p.held {
		if h.Absent || !slices.ContainsFunc(refused, func(f refusal) bool {
			return f.heading == h.from && !ownerChange.MatchString(f.statements[0]) && !retry.IsTransient(f.why)
		}) {
			held = append(held, h.Held)
		}
	}
	return held
}

// defineTable never creates a table of Replicat's: one that the target lacks has another name
// there, or is a partition whose rows go to its root.
func (p *planner) defineTable(e entry) bool {
	var statements []string
	if !p.hasEntry[e.heading] {
		if p.isReplicats(e.statements[0]) {
			return false
		}
		statements = append(statements, e.statements[0])
	}
	for _, s := range e.statements[1:] {
		switch m := aboutTable.FindStringSubmatch(s); {
		case forcing.MatchString(s) && !p.bypassesPolicies:
			p.hold(e, "forced row security", tableName(m[1], m[2]), "", s, strings.TrimSuffix(s, "FORCE ROW LEVEL SECURITY")+"NO FORCE ROW LEVEL SECURITY")
		case p.lacks(s) && !fullRows.MatchString(s): // which Strait may have set
			statements = append(statements, s)
		}
	}
	p.add(e, statements...)
	return true
}

// defineAttachment is for a trigger, a rule or a policy, or for the mode of a trigger that a partition inherits.
func (p *planner) defineAttachment(e entry) {
	var statements []string
	var kind, name, schema, table string
	mode := "ENABLE"
	if m := attachment.FindStringSubmatch(e.statements[0]); m != nil {
		if kind, name, schema, table = m[1], m[2], m[3], m[4]; p.lacks(e.statements[0]) {
			statements = []string{"DROP " + kind + " IF EXISTS " + name + " ON " + schema + "." + table, e.statements[0]}
		}
	}
	if m := modeChange.FindStringSubmatch(e.statements[len(e.statements)-1]); m != nil {
		schema, table, mode, kind, name = m[1], m[2], m[3], m[4], m[5]
	}
	set := func(mode string) string {
		return "ALTER TABLE " + schema + "." + table + " " + mode + " " + kind + " " + name
	}
	if _, onTable := p.tables[tableName(schema, table)]; onTable && kind != "POLICY" {
		// A partition's DISABLE is held too, as it must follow its root's ENABLE.
		if !p.replicaRole || mode == "ENABLE ALWAYS" || mode == "ENABLE REPLICA" {
			p.hold(e, cutover.Kind(strings.ToLower(kind)), tableName(schema, table), unquote(name), set(mode), set("DISABLE"))
			mode = "DISABLE"
		}
		if isOff := !p.lacks(set("DISABLE")) && statements == nil; isOff != (mode == "DISABLE") {
			statements = append(statements, set(mode))
		}
	}
	p.add(e, statements...)
}

// defineEventTrigger holds them all, as they would fire for the statements that carry the schema.
func (p *planner) defineEventTrigger(e entry) {
	name := eventName.FindStringSubmatch(e.statements[0])[1]
	alter := "ALTER EVENT TRIGGER " + name
	on, off := alter+" ENABLE", alter+" DISABLE"
	if len(e.statements) > 1 {
		on = e.statements[1]
	}
	p.hold(e, "event trigger", change.TableName{Name: unquote(name)}, "", on, off)
	if p.lacks(e.statements[0]) {
		p.add(e, "DROP EVENT TRIGGER IF EXISTS "+name, e.statements[0], off)
	}
}
