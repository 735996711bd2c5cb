package ddl

import (
	"fmt"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog/statement"
	"strait/internal/engine/mysql/mydb"
)

type partitioning struct {
	method string // RANGE, LIST COLUMNS, LINEAR HASH and so on
	by     expression
	// count is for partitions that have no definitions.
	count      int64
	subdivided expression
	parts      []partition
}

type partition struct {
	name string
	// values are its bound or its list, and rest is all that follows its name.
	values, rest expression
}

func (p *parser) partitioning() *partitioning {
	g := new(partitioning)
	for p.is("LINEAR", "HASH", "KEY", "RANGE", "LIST", "COLUMNS") {
		g.method = strings.TrimSpace(g.method + " " + p.keyword())
	}
	if g.by = p.parenthesized(); p.accept("PARTITIONS") {
		g.count = p.number()
	}
	if start := p.rest; p.accept("SUBPARTITION", "BY") {
		p.until("(")
		if p.parenthesized(); p.accept("SUBPARTITIONS") {
			p.number()
		}
		g.subdivided = start[:len(start)-len(p.rest)]
	}
	if p.is("(") {
		g.count, g.parts = 0, p.partitions()
	} else {
		g.count = max(g.count, 1)
	}
	return g
}

func (p *parser) partitions() (parts []partition) {
	p.list(func() {
		p.expect("PARTITION")
		part := partition{name: p.name()}
		inner := parser{Session: p.Session, rest: p.portable(p.until(","))}
		for start := inner.rest; inner.more(); start = inner.rest {
			switch {
			case inner.accept("STORAGE", "ENGINE"), inner.accept("ENGINE"): // a target chooses its own
				inner.setting()
				continue
			case (inner.accept("VALUES", "LESS", "THAN") || inner.accept("VALUES", "IN")) && inner.is("("):
				part.values = inner.parenthesized()
			default:
				inner.take()
			}
			part.rest = append(part.rest, start[:len(start)-len(inner.rest)]...)
		}
		if parts = append(parts, part); inner.err != nil {
			p.stumble()
		}
	})
	return parts
}

func (g *partitioning) sql() string {
	if g == nil {
		return ""
	}
	return "PARTITION BY " + g.method + " (" + g.by.String() + ")" + when(g.count > 0, fmt.Sprint(" PARTITIONS ", g.count)) +
		when(g.subdivided != nil, " "+g.subdivided.String()) + when(g.parts != nil, " "+partitionsSQL(g.parts))
}

func partitionsSQL(parts []partition) string {
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = strings.TrimSpace("PARTITION " + mydb.Ident(part.name) + " " + part.rest.String())
	}
	return "(" + strings.Join(texts, ", ") + ")"
}

// places reads the names of partitions, and finds them.
func (p *parser) places(g *partitioning) (places []int, sql string) {
	var names []string
	for more := true; more; more = p.accept(",") {
		name := p.name()
		at := slices.IndexFunc(g.parts, func(part partition) bool { return strings.EqualFold(part.name, name) })
		if at < 0 {
			p.fail("it names a partition %s, whose rows Strait cannot tell", name)
			return nil, ""
		}
		places, names = append(places, at), append(names, name)
	}
	slices.Sort(places)
	return slices.Compact(places), joined(names, mydb.Ident, ", ")
}

func (g *partitioning) remove(places []int) {
	for _, at := range slices.Backward(places) {
		g.parts = slices.Delete(g.parts, at, at+1)
	}
}

// alterPartitions reads a clause that stands alone in its statement, or returns nil.
func (p *parser) alterPartitions(before *Table) *Step {
	if !p.peek(1).Is("PARTITION") || !p.is("ADD", "DROP", "TRUNCATE", "COALESCE", "REORGANIZE", "EXCHANGE", "ANALYZE", "CHECK", "OPTIMIZE", "REBUILD") {
		return nil
	}
	verb, step := p.keyword(), &Step{Before: before, After: before.clone()}
	if p.take(); before.partitioning == nil {
		p.fail("it names a partition, and Strait knew of none")
		return step
	}
	g := *before.partitioning
	g.parts, step.After.partitioning = slices.Clone(g.parts), &g
	p.acceptAny("NO_WRITE_TO_BINLOG", "LOCAL")
	var sql string
	switch {
	case verb == "ADD" && g.parts == nil && p.accept("PARTITIONS"):
		n := p.number()
		g.count, sql = g.count+n, fmt.Sprint("PARTITIONS ", n)
	case verb == "COALESCE" && g.parts == nil:
		n := p.number()
		g.count, sql = g.count-n, fmt.Sprint(n)
	case verb == "ADD" && g.parts != nil:
		added := p.partitions()
		g.parts, sql = append(g.parts, added...), partitionsSQL(added)
	case verb == "DROP" || verb == "TRUNCATE":
		p.accept("IF", "EXISTS")
		var places []int
		if places, sql = p.places(&g); verb == "DROP" {
			g.remove(places)
		}
		for _, at := range places {
			bounds, known := p.bounds(before, at)
			step.Removed, step.Stale = append(step.Removed, bounds), step.Stale || !known
		}
	case verb == "REORGANIZE":
		sql, step.Stale = p.reorganize(&g)
	case verb == "ADD" || verb == "COALESCE":
		p.stumble()
	default:
		p.rest, step.Stale = nil, verb == "EXCHANGE"
	}
	if step.Stale {
		step.Removed = nil
	}
	if sql != "" {
		step.Clauses = []string{verb + " PARTITION " + sql}
	}
	return step
}

// reorganize also reports whether rows may have gone: the server drops those that no list has any more.
func (p *parser) reorganize(g *partitioning) (sql string, loses bool) {
	places, sql := p.places(g)
	p.expect("INTO")
	added := p.partitions()
	if p.err != nil {
		return "", false
	}
	listed := map[string]bool{}
	for _, part := range added {
		for _, value := range part.listed() {
			listed[value.String()] = true
		}
	}
	for _, at := range places {
		values := g.parts[at].listed()
		loses = loses || values == nil || slices.ContainsFunc(values, func(value expression) bool { return !listed[value.String()] })
	}
	g.remove(places)
	g.parts = slices.Insert(g.parts, places[0], added...)
	return sql + " INTO " + partitionsSQL(added), loses && strings.HasPrefix(g.method, "LIST")
}

func (part partition) listed() (values []expression) {
	for p := (parser{rest: part.values}); p.more(); p.take() {
		values = append(values, p.until(","))
	}
	return values
}

// bounds finds the rows of a partition, if it goes by one plain column of numbers or dates.
func (p *parser) bounds(t *Table, at int) (b change.Bounds, known bool) {
	g := t.partitioning
	if len(g.by) != 1 || g.by[0].Class == statement.String {
		return b, false
	}
	c := t.column(g.by[0].Text)
	if c == nil || c.Generated || !slices.Contains([]change.Kind{change.Integer, change.Date, change.DateTime}, c.Type.Kind) {
		return b, false
	}
	b.Column, known = c.Name, true
	value := func(e expression) *string {
		l, plain := p.plainly(e)
		if len(e) == 0 || len(e) == 1 && e[0].Is("MAXVALUE") || plain && l.form == noValue {
			return nil
		}
		constant, ok := p.constant(c, l)
		known = known && plain && ok
		return &constant
	}
	if strings.HasPrefix(g.method, "RANGE") {
		if b.Below, b.Null = value(g.parts[at].values), at == 0 && !c.NotNull; at > 0 {
			b.From = value(g.parts[at-1].values)
		}
		return b, known && (b.From != nil || b.Below != nil)
	}
	for _, e := range g.parts[at].listed() {
		if v := value(e); v != nil {
			b.In = append(b.In, *v)
		} else {
			b.Null = true
		}
	}
	return b, known && b.In != nil
}
