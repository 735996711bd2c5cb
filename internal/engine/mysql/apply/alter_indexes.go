package apply

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
)

var indexPart = regexp.MustCompile(`(` + quotedName + `)(?:\((\d+)\))?`)

// indexes returns all that a design has, now or later.
func (t outliner) indexes() (all []mydb.Index) {
	for _, item := range t.allItems() {
		head := indexItem.FindStringSubmatch(item)
		if head == nil {
			continue
		}
		x, parts := mydb.Index{Name: "PRIMARY", Unique: head[1] != ""}, indexPart.FindAllStringSubmatch(item, -1)
		if head[2] != "" {
			x.Name, _ = mydb.Unquote(head[2])
			parts = parts[1:]
		}
		for _, part := range parts {
			column, _ := mydb.Unquote(part[1])
			prefix, _ := strconv.Atoi(part[2]) // none is 0
			x.Parts = append(x.Parts, mydb.IndexPart{Column: column, Prefix: prefix})
		}
		all = append(all, x)
	}
	return all
}

func indexClause(x mydb.Index) string {
	parts := make([]string, len(x.Parts))
	for i, part := range x.Parts {
		if parts[i] = mydb.Ident(part.Column); part.Prefix > 0 {
			parts[i] += "(" + itoa(part.Prefix) + ")"
		}
	}
	head := "KEY " + mydb.Ident(x.Name)
	if x.Primary() {
		head = "PRIMARY KEY"
	} else if x.Unique {
		head = "UNIQUE " + head
	}
	return head + " (" + strings.Join(parts, ", ") + ")"
}

// A shapedIndex has its columns under their names after the change.
type shapedIndex struct {
	mydb.Index
	columns []string
}

func shaped(indexes []mydb.Index, names map[string]string) (all []shapedIndex) {
	for _, x := range indexes {
		all = append(all, shapedIndex{x, translate(x.Columns(), names)})
	}
	return all
}

func (x shapedIndex) alike(y shapedIndex) bool {
	return x.Unique == y.Unique && x.Primary() == y.Primary() && slices.Equal(x.columns, y.columns)
}

func (x shapedIndex) equal(y shapedIndex) bool {
	return x.alike(y) && slices.EqualFunc(x.Parts, y.Parts, func(a, b mydb.IndexPart) bool { return a.Prefix == b.Prefix })
}

func (x shapedIndex) namesake(y shapedIndex) bool { return strings.EqualFold(x.Name, y.Name) }

func (x shapedIndex) identical(y shapedIndex) bool { return x.equal(y) && x.Name == y.Name }

// take removes and returns the first index that is wanted.
func take(from *[]shapedIndex, wanted func(shapedIndex) bool) (x shapedIndex, found bool) {
	i := slices.IndexFunc(*from, wanted)
	if i < 0 {
		return x, false
	}
	x = (*from)[i]
	*from = slices.Delete(*from, i, i+1)
	return x, true
}

// reviseIndexes finds the table's indexes by their names if it can, and otherwise by their columns.
func (v *revision) reviseIndexes(before, after outliner) {
	going, present := shaped(before.indexes(), v.fromBefore), shaped(v.on.indexes, v.fromTable)
	// spare are those of the table's that stand for none of the design's yet.
	spare := slices.Clone(present)
	var staying, coming, dropped []shapedIndex
	for _, x := range shaped(after.indexes(), nil) {
		if _, stays := take(&going, x.identical); stays {
			staying = append(staying, x)
		} else if x = fitPrefixes(x, after); !takes(&spare, x.identical) {
			coming = append(coming, x)
		}
	}
	for _, byName := range []bool{true, false} {
		matches := func(x shapedIndex) func(shapedIndex) bool {
			return func(y shapedIndex) bool { return x.alike(y) && (x.namesake(y) || !byName && v.madeFor(y) == nil) }
		}
		staying = slices.DeleteFunc(staying, func(x shapedIndex) bool { return takes(&spare, matches(x)) })
		going = slices.DeleteFunc(going, func(x shapedIndex) bool {
			y, found := take(&spare, matches(x))
			if found {
				dropped = append(dropped, y)
			}
			return found
		})
	}
	coming = slices.DeleteFunc(coming, func(x shapedIndex) bool {
		return takes(&spare, func(y shapedIndex) bool { return x.equal(y) && v.madeFor(y) == nil })
	})
	for _, y := range spare {
		if v.isNeedless(y, coming) {
			dropped = append(dropped, y)
		}
	}
	v.exchangeIndexes(slices.DeleteFunc(present, func(x shapedIndex) bool { return slices.ContainsFunc(dropped, x.namesake) }), dropped, coming)
}

func takes(from *[]shapedIndex, wanted func(shapedIndex) bool) bool {
	_, found := take(from, wanted)
	return found
}

// fitPrefixes indexes the whole of a column that has kept a shorter type than the design's.
func fitPrefixes(x shapedIndex, design outliner) shapedIndex {
	for i, c := range design.named(x.Columns()) {
		if !c.long && (c.width == 0 || c.length <= x.Parts[i].Prefix) {
			x.Parts[i].Prefix = 0
		}
	}
	return x
}

// madeFor returns the foreign key for which the server has made an index by itself, if it has.
func (v *revision) madeFor(x shapedIndex) *change.ForeignKey {
	for _, key := range v.Before.ForeignKeys {
		if !x.Unique && isNamedAfter(x.Name, key.Name) && slices.Equal(x.columns, translate(key.Columns, v.fromBefore)) {
			return &key
		}
	}
	return nil
}

// isNeedless reports whether an index was made for a foreign key that goes, or that gets another.
func (v *revision) isNeedless(x shapedIndex, coming []shapedIndex) bool {
	key := v.madeFor(x)
	return key != nil && (slices.ContainsFunc(v.DroppedForeignKeys, func(k change.ForeignKey) bool { return k.Name == key.Name }) ||
		slices.ContainsFunc(coming, func(y shapedIndex) bool {
			return y.Whole() && slices.Equal(x.columns, y.columns[:min(len(x.columns), len(y.columns))])
		}))
}

// exchangeIndexes renames an index instead of building it again.
func (v *revision) exchangeIndexes(kept, dropped, coming []shapedIndex) {
	leaving := slices.Clone(dropped)
	var added []string
	for _, x := range coming {
		for n, name := 2, x.Name; slices.ContainsFunc(kept, x.namesake); n++ {
			x.Name = fitName(name, "_"+itoa(n))
		}
		kept = append(kept, x)
		if !slices.ContainsFunc(leaving, x.namesake) {
			if y, found := take(&dropped, func(y shapedIndex) bool {
				return x.equal(y) && !slices.ContainsFunc(coming, y.namesake) && v.madeFor(y) == nil
			}); found {
				added = append(added, "RENAME INDEX "+mydb.Ident(y.Name)+" TO "+mydb.Ident(x.Name))
				continue
			}
		}
		added = append(added, "ADD "+indexClause(x.Index))
	}
	for _, y := range dropped {
		clause := "DROP INDEX " + mydb.Ident(y.Name)
		if y.Primary() {
			clause = "DROP PRIMARY KEY"
		}
		v.clauses, v.touched = append(v.clauses, clause), append(v.touched, y.Parts[0].Column)
	}
	v.clauses = append(v.clauses, added...)
}
