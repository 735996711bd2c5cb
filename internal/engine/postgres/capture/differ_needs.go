package capture

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
)

// Each family that uses an object repeats the changes to it, since a target may have only
// some of them. So these statements do nothing the second time.

// eachNeed gives the objects that the family needs on both sides.
func (d *differ) eachNeed(do func(was, now object)) {
	before := d.before.needs()
	for _, now := range d.after.needs() {
		if was := find(before, func(o object) bool { return o.address == now.address }); was != nil {
			do(*was, now)
		}
	}
}

func (d *differ) newNeeds() (needs []change.Object) {
	before := d.before.needs()
	for _, now := range d.after.needs() {
		if !slices.ContainsFunc(before, func(o object) bool { return o.address == now.address && (o.Kind != "schema" || o.Name == now.Name) }) {
			needs = append(needs, now.Object)
		}
	}
	return needs
}

func (o object) label(oid pgdb.OID) *label {
	return find(o.Labels, func(l label) bool { return l.OID == oid })
}

// relabelled reports whether an enum's label has been renamed, which changes the text of rows.
func (d *differ) relabelled() (found bool) {
	d.eachNeed(func(was, now object) {
		found = found || slices.ContainsFunc(was.Labels, func(l label) bool { return !slices.Contains(now.Labels, l) })
	})
	return found
}

// reshapedType returns a composite type whose values have other fields now.
func (d *differ) reshapedType() (name string) {
	d.eachNeed(func(was, now object) {
		if was.Fields != now.Fields {
			name = now.Name
		}
	})
	return name
}

func (d *differ) alterNeeds() {
	d.eachNeed(func(was, now object) {
		if was.Name != now.Name && (now.Kind == "type" || now.Kind == "collation" || now.Kind == "sequence" && !d.owns(now)) {
			d.renameObject(was, now)
		}
		switch create := now.Create[0].SQL; {
		case now.Kind == "sequence" && was.clause(0) != now.clause(0):
			name := now.Name
			if d.owns(now) { // it gets its new name later
				name = was.Name
			}
			d.may("options of sequence "+now.Name, "ALTER SEQUENCE %s %s", name, now.clause(0))
		case strings.HasPrefix(create, "CREATE DOMAIN "):
			d.alterDomain(was, now)
		default:
			d.alterLabels(was, now)
		}
	})
}

func (d *differ) owns(sequence object) bool {
	return slices.ContainsFunc(d.after.members, func(m *description) bool {
		return slices.ContainsFunc(m.Items, func(i item) bool { return i.isSequence() && i.OID == sequence.OID })
	})
}

// clause returns what follows the object's name in one of its statements.
func (o object) clause(statement int) string {
	_, clause, _ := strings.Cut(o.Create[statement].SQL, " "+o.Name+" ")
	return clause
}

const identPattern = `((?:"[^"]*")+|[^". ]+)`

var (
	qualified   = regexp.MustCompile(`^` + identPattern + `\.` + identPattern + `$`)
	domainCheck = regexp.MustCompile(`^ADD CONSTRAINT ` + identPattern + ` `)
)

func (d *differ) renameObject(was, now object) {
	from, to := qualified.FindStringSubmatch(was.Name), qualified.FindStringSubmatch(now.Name)
	if from == nil || to == nil {
		return
	}
	kind, what := strings.ToUpper(now.Kind), "new name of "+now.Kind+" "+was.Name
	var steps script
	if now.Kind == "sequence" { // whose names a target must see, to map them
		kind += " IF EXISTS"
	} else { // one that is in the way was dropped on the source while no table used it
		steps.must("DROP %s IF EXISTS %s", kind, now.Name)
	}
	if from[2] != to[2] {
		steps.may(what, "ALTER %s %s RENAME TO %s", kind, was.Name, to[2])
	}
	if from[1] != to[1] {
		steps.may(what, "ALTER %s %s.%s SET SCHEMA %s", kind, from[1], to[2], to[1])
	}
	if now.Kind == "sequence" {
		d.script = append(d.script, steps...)
		return
	}
	d.when(what, fmt.Sprintf("to_reg%s(%s) IS NOT NULL", now.Kind, pgdb.Literal(was.Name)), steps)
}

func (d *differ) when(what, condition string, steps script) {
	body := "BEGIN IF " + condition + " THEN "
	for _, s := range steps {
		body += s.SQL + "; "
	}
	quote := "$$"
	for strings.Contains(body, quote) {
		quote = "$q" + quote[1:]
	}
	d.may(what, "DO %s%sEND IF; END %[1]s", quote, body)
}

func (d *differ) alterLabels(was, now object) {
	for i, l := range now.Labels {
		what, text := "label "+pgdb.Literal(l.Text)+" of type "+now.Name, pgdb.Literal(l.Text)
		switch old := was.label(l.OID); {
		case old != nil && old.Text != l.Text:
			var rename script
			rename.must("ALTER TYPE %s RENAME VALUE %s TO %s", now.Name, pgdb.Literal(old.Text), text)
			d.when(what, fmt.Sprintf("NOT EXISTS (SELECT FROM pg_enum WHERE enumtypid = %s::regtype AND enumlabel = %s)", pgdb.Literal(now.Name), text), rename)
		case old != nil:
		case i > 0:
			d.may(what, "ALTER TYPE %s ADD VALUE IF NOT EXISTS %s AFTER %s", now.Name, text, pgdb.Literal(now.Labels[i-1].Text))
		case len(was.Labels) > 0:
			d.may(what, "ALTER TYPE %s ADD VALUE IF NOT EXISTS %s BEFORE %s", now.Name, text, pgdb.Literal(was.Labels[0].Text))
		default:
			d.may(what, "ALTER TYPE %s ADD VALUE IF NOT EXISTS %s", now.Name, text)
		}
	}
}

func (d *differ) alterDomain(was, now object) {
	clauses := func(o object) (list []string) {
		if strings.HasSuffix(o.Create[0].SQL, " NOT NULL") {
			list = append(list, "SET NOT NULL")
		}
		for i := 1; i < len(o.Create); i++ {
			list = append(list, o.clause(i))
		}
		return list
	}
	alter := func(clause string) { d.may("change to domain "+now.Name, "ALTER DOMAIN %s %s", now.Name, clause) }
	undo := func(clause string) {
		if check := domainCheck.FindStringSubmatch(clause); check != nil {
			alter("DROP CONSTRAINT IF EXISTS " + check[1])
		} else if clause == "SET NOT NULL" {
			alter("DROP NOT NULL")
		} else {
			alter("DROP DEFAULT")
		}
	}
	before, after := clauses(was), clauses(now)
	for _, clause := range before {
		if !slices.Contains(after, clause) {
			undo(clause)
		}
	}
	for _, clause := range after {
		if !slices.Contains(before, clause) {
			if domainCheck.MatchString(clause) {
				undo(clause)
			}
			alter(clause)
		}
	}
}
