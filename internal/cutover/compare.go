package cutover

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"strait/internal/change"
)

// A Problem is the way in which the target falls short.
type Problem string

// The problems.
const (
	Missing       Problem = "missing"
	Differs       Problem = "defined differently"
	Disabled      Problem = "disabled"
	Unpopulated   Problem = "not populated"
	NotReplicated Problem = "not replicated"
	Behind        Problem = "behind"
	Unreadable    Problem = "unreadable"
	Waiting       Problem = "waiting"
	Unfinished    Problem = "unfinished"
)

// A Lack is something that the target does not have as the source does. Its JSON form is
// part of "strait cutover --json".
type Lack struct {
	Kind    Kind    `json:"kind"`
	Name    string  `json:"name"`
	Problem Problem `json:"problem"`
	Detail  string  `json:"detail,omitempty"`
}

// Bars reports whether no one can agree to do without it.
func (l Lack) Bars() bool { return l.Problem == Behind || l.Problem == Unfinished }

// A Route is what replication does between two databases.
type Route struct {
	// Place returns a table under each name that it is replicated to.
	Place func(table *change.Table) []*change.Table
	// Held are the source's objects that the target has switched off until the cutover.
	Held []Held
}

type comparison struct {
	Route
	source, target Inventory
	sameEngine     bool
	// has holds the target's objects by key, and met the keys, and the names alone, that the source has too.
	has map[ID][]Object
	met map[ID]bool
	// places are the target's tables for each of the source's. One that it lacks has none.
	places map[change.TableName][]change.TableName
	held   map[ID]Held
	lacks  []Lack
}

// Compare lists what the target lacks. It also names what only the target has, if that would
// change what an application may do. Sequences are judged rightly only if the source's inventory
// was taken before the target last caught up.
func Compare(source, target Inventory, route Route) (lacks []Lack, extras []string) {
	c := comparison{
		Route: route, source: source, target: target, sameEngine: source.Database.Engine == target.Database.Engine,
		has: map[ID][]Object{}, met: map[ID]bool{}, places: map[change.TableName][]change.TableName{}, held: map[ID]Held{},
	}
	for _, h := range route.Held {
		c.held[h.ID] = h
	}
	for _, o := range target.Objects {
		key := c.key(o.ID)
		c.has[key] = append(c.has[key], o)
	}
	for _, o := range source.Objects {
		if o.Kind == Table {
			c.places[o.Name] = c.place(o)
		}
	}
	for _, o := range source.Objects {
		if o.Kind != Table && (c.sameEngine || !o.Native) {
			c.compare(o)
		}
	}
	slices.SortFunc(c.lacks, func(a, b Lack) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Problem, b.Problem), cmp.Compare(a.Name, b.Name))
	})
	return slices.Compact(c.lacks), c.extras()
}

// key overlooks what two engines cannot be expected to share: letter case, and a routine's arguments.
func (c *comparison) key(id ID) ID {
	if c.sameEngine {
		return id
	}
	if id.Kind == Routine {
		id.Part = ""
	}
	return ID{id.Kind, change.TableName{Schema: strings.ToLower(id.Name.Schema), Name: strings.ToLower(id.Name.Name)}, strings.ToLower(id.Part)}
}

func (c *comparison) spell(name change.TableName) change.TableName {
	if c.target.Spell != nil {
		return c.target.Spell(name)
	}
	return name
}

func (c *comparison) lack(o Object, problem Problem, detail string) {
	c.lacks = append(c.lacks, Lack{o.Kind, o.String(), problem, detail})
}

func (c *comparison) place(o Object) (names []change.TableName) {
	table := &change.Table{Name: o.Name}
	if o.Root != (change.TableName{}) {
		table.Partition = &change.Partition{Root: o.Root}
	}
	targets := c.Place(table)
	if len(targets) == 0 || o.Uncaptured != "" {
		c.lack(o, NotReplicated, o.Uncaptured)
		return nil
	}
	for _, t := range targets {
		// The root takes the rows of a partition that the target does not have.
		candidates := []change.TableName{c.spell(t.Name), c.spell(t.Family())}
		if i := slices.IndexFunc(candidates, func(n change.TableName) bool { return c.has[c.key(ID{Kind: Table, Name: n})] != nil }); i >= 0 {
			names, c.met[c.key(ID{Name: candidates[i]})] = append(names, candidates[i]), true
		} else {
			c.lack(o, Missing, "")
		}
	}
	return names
}

func (c *comparison) compare(o Object) {
	names, ofTable := c.places[o.Name]
	if !ofTable {
		name := o.Name
		if name.Schema == c.source.Database.DefaultSchema {
			name.Schema = c.target.Database.DefaultSchema
		}
		names = []change.TableName{c.spell(name)}
	}
	for _, name := range names {
		key := c.key(ID{o.Kind, name, o.Part})
		if c.met[key], c.met[ID{Name: key.Name}] = true, true; o.Implied {
			continue
		}
		h := c.held[o.ID]
		candidates := c.has[key]
		if len(candidates) == 0 {
			// A column's numbering is missed as its default.
			if !h.Absent && (o.Kind != Sequence || o.Part == "") {
				c.lack(o, Missing, "")
			}
			continue
		}
		// A renamed table's definitions have its other name in them.
		i := slices.IndexFunc(candidates, func(t Object) bool { return name.Name != o.Name.Name || c.alike(o, t) })
		switch t := candidates[max(i, 0)]; {
		case i < 0:
			c.lack(o, Differs, "")
		case o.Kind == Sequence:
			c.compareSequence(o, t)
		case o.Off || !t.Off || h.acts():
		case o.Kind == MaterializedView:
			c.lack(o, Unpopulated, "")
		default:
			c.lack(o, Disabled, "")
		}
	}
}

func (c *comparison) alike(o, t Object) bool {
	printed := c.source.Release == c.target.Release && o.Printed != "" && t.Printed != ""
	return !c.sameEngine || t.Implied || o.Definition == t.Definition && (!printed || o.Printed == t.Printed)
}

func (c *comparison) compareSequence(o, t Object) {
	switch {
	case o.Off:
		c.lack(o, Unreadable, "on the source")
	case t.Off:
		c.lack(o, Unreadable, "on the target")
	case (o.Step < 0) != (t.Step < 0):
		c.lack(o, Differs, "")
	case t.Next.Cmp(change.Series{Next: o.Next, Step: o.Step}.Last()) != cmp.Compare(o.Step, 0):
		c.lack(o, Behind, fmt.Sprintf("at %v, and the source's at %v", t.Next, o.Next))
	}
}

// extras looks only at the source's tables, views and routines, as a target may well have others.
func (c *comparison) extras() (names []string) {
	for _, t := range c.target.Objects {
		if slices.Contains([]Kind{Trigger, Rule, Policy, Grant}, t.Kind) && !t.Implied && !t.Off && !c.met[c.key(t.ID)] && c.met[c.key(ID{Name: t.Name})] {
			names = append(names, string(t.Kind)+" "+t.String())
		}
	}
	slices.Sort(names)
	return names
}
