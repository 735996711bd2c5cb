package capture

import (
	"slices"

	"strait/internal/change"
	"strait/internal/engine/mysql/ddl"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/event"
)

// A journey is where one table goes in the course of a statement.
type journey struct {
	from, to change.TableName
	captured bool
	// stays says that a table of unknown definition takes its name, and that it leaves the selection. That
	// is how online schema changes end. For a target, the name keeps its table and gets a new definition.
	stays bool
	last  int // its last move
}

// rename takes names in pairs, which move one after another.
func (f *follower) rename(names []change.TableName) {
	moves := slices.Collect(slices.Chunk(names, 2))
	var journeys []*journey
	movers, at := make([]*journey, len(moves)), map[change.TableName]*journey{}
	for i, move := range moves {
		j := at[move[0]]
		if j == nil {
			j = &journey{from: move[0], captured: f.find(move[0]) != nil}
			journeys = append(journeys, j)
		}
		delete(at, move[0])
		j.to, j.last, at[move[1]], movers[i] = move[1], i, j, j
	}
	for _, j := range journeys {
		j.stays = j.captured && !f.wants(j.to) && at[j.from] != nil && !at[j.from].captured
	}
	for i, j := range movers {
		from, to := moves[i][0], moves[i][1]
		if !j.captured || j.stays {
			f.await(from, false)
			f.relink(from, func() { f.repoint(from, to, nil) })
		} else {
			f.move(from, to, i == j.last && !f.wants(to))
		}
	}
	for _, j := range journeys {
		if !j.captured {
			f.lose(j.to, "another table has taken its name")
		}
	}
}

// move renames a captured table, which may thereby leave the selection.
func (f *follower) move(from, to change.TableName, leaves bool) {
	t := f.find(from)
	if t == nil || f.find(to) != nil { // as when the definitions were read after the place at which capture began
		f.drop(from)
		f.lose(to, "another table has taken its name")
		return
	}
	if from = t.name(); leaves {
		f.relink(from, func() {
			f.replace(t, nil)
			f.repoint(from, to, nil)
		})
		if f.emit(change.Alteration{Table: from, Rename: to}); !f.selects(to) {
			f.log.Warn(event.Unselected, "Source table %s is no longer replicated, because it was renamed to %s, which is not selected.", from, to)
		}
		return
	}
	var err error
	f.await(to, false)
	f.relink(to, func() {
		if err = f.reword(t, func(model *ddl.Table) *ddl.Table { return model.Renamed(to) }); err != nil {
			f.replace(t, t.barelyRenamed(to))
		}
		f.emit(change.Alteration{Table: from, Rename: to})
	})
	if f.repoint(from, to, nil); err != nil {
		f.lose(to, "it was renamed, and "+err.Error())
	}
}

// barelyRenamed is for a table that is about to be lost. Its constraints are not all renamed.
func (t *table) barelyRenamed(to change.TableName) *table {
	r, create := *t, mydb.SplitCreate(to, t.Create)
	create.Head = "CREATE TABLE " + mydb.Ident(to.Name) + " "
	r.Create, r.Definition = create.String(), new(*t.Definition)
	r.Definition.Name, r.Outline.Name = to, to
	for _, keys := range []*[]change.ForeignKey{&r.Actions, &r.Outline.ForeignKeys} {
		*keys = slices.Clone(*keys)
		for i := range *keys {
			k := &(*keys)[i]
			if k.Child = to; k.Parent == t.name() {
				k.Parent = to
			}
		}
	}
	return &r
}
