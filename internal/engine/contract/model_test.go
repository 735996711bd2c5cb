package contract

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/trail"
)

// A journal is a site's log.
type journal struct {
	sync.Mutex
	lines []string
}

// fromAnotherEngine makes the site's source one whose changes arrive as outlines, and keeps its log.
func (s *site) fromAnotherEngine() *journal {
	if s.source = fromPostgres; s.kind == pg {
		s.source = fromMariaDB
	}
	j := new(journal)
	s.bridge.Log = event.Log{Echo: func(e event.Event) {
		j.Lock()
		defer j.Unlock()
		j.lines = append(j.lines, fmt.Sprint(e.Code, " ", e.Text))
	}}
	return j
}

func (s *site) logged(j *journal, parts ...string) {
	s.Helper()
	if !slices.ContainsFunc(j.lines, func(line string) bool { return hasAll(line, parts) }) {
		s.Errorf("no line has %q in:\n%s", parts, strings.Join(j.lines, "\n"))
	}
}

func hasAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

func (s *site) failsWith(err error, parts ...string) {
	if s.Helper(); err == nil || !hasAll(err.Error(), parts) {
		s.Errorf("got %v, want an error with %q", err, parts)
	}
}

var modelTypes = map[string]change.Type{
	"int": {Kind: change.Integer, Size: 4}, "bigint": {Kind: change.Integer, Size: 8}, "date": {Kind: change.Date},
	"huge":  {Kind: change.Integer, Size: 8, Unsigned: true},
	"short": {Kind: change.String, Size: 5}, "long": {Kind: change.String, Size: 50}, "bytes": {Kind: change.Bytes, Size: 20},
}

func sourceName(name string) change.TableName { return change.TableName{Schema: "public", Name: name} }

// outlineOf reads a definition such as "id int key, n long null =x, index i n, unique u n id, foreign f n parent id".
// Columns are NOT NULL unless they say null.
func outlineOf(name, definition string) change.Outline {
	o := change.Outline{Name: sourceName(name)}
	for item := range strings.SplitSeq(definition, ", ") {
		switch words := strings.Fields(item); words[0] {
		case "index", "unique":
			o.Indexes = append(o.Indexes, change.Index{Name: words[1], Columns: words[2:], Unique: words[0] == "unique"})
		case "foreign":
			o.ForeignKeys = append(o.ForeignKeys, change.ForeignKey{Name: words[1], Child: o.Name, Columns: words[2:3], Parent: sourceName(words[3]), ParentColumns: words[4:]})
		default:
			c := change.OutlineColumn{Column: change.Column{Name: words[0], Native: words[1], Type: modelTypes[words[1]], NotNull: !slices.Contains(words, "null")}}
			if slices.Contains(words[2:], "key") {
				o.PrimaryKey = append(o.PrimaryKey, c.Name)
			}
			if slices.Contains(words, "numbered") {
				c.NextValue = "100"
			}
			if value, has := strings.CutPrefix(words[len(words)-1], "="); has {
				c.Default = &value
			}
			o.Columns = append(o.Columns, c)
		}
	}
	return o
}

func created(name, definition string) change.Alteration {
	return change.Alteration{Table: sourceName(name), Create: &change.Blueprint{Table: sourceName(name), Outline: outlineOf(name, definition)}}
}

// altered takes notes such as "new<old" for a renamed column, "c=7" for a filled one, and "stale".
func altered(name, before, after string, notes ...string) change.Alteration {
	a := change.Alteration{Table: sourceName(name), Before: new(outlineOf(name, before)), After: new(outlineOf(name, after)), Was: map[string]string{}, Filled: map[string]string{}}
	for _, note := range notes {
		if column, value, fills := strings.Cut(note, "="); fills {
			a.Filled[column] = value
		} else if column, was, renames := strings.Cut(note, "<"); renames {
			a.Was[column] = was
		}
		a.Stale = a.Stale || note == "stale"
	}
	return a
}

func renamed(from, to string) change.Alteration {
	return change.Alteration{Table: sourceName(from), Rename: sourceName(to)}
}

func dropped(name string) change.Alteration {
	return change.Alteration{Table: sourceName(name), Drop: true}
}

// alter applies a change as a transaction of its own.
func (l link) alter(a change.Alteration) error {
	a.Engine = l.source.Engine
	return l.transactTo(trail.Commit{Serial: l.checkpoint.Serial + 1}, func(ctx context.Context) error { return l.ApplySchema(ctx, a.Record(0)) })
}

// follow applies each change twice, as if Replicat had been killed before its first commit.
func (l link) follow(alterations ...change.Alteration) {
	l.Helper()
	for _, a := range alterations {
		a.Engine = l.source.Engine
		l.check(l.Begin(l.Context()))
		l.check(l.ApplySchema(l.Context(), a.Record(0)))
		l.check(l.Rollback(l.Context()))
		l.check(l.alter(a))
	}
}

// shows compares a table's column names, in the order of the alphabet. One that is missing has none.
func (s *site) shows(table, want string) {
	s.Helper()
	s.expect(s.pick(per{
		pg:   "SELECT column_name FROM information_schema.columns WHERE table_schema = current_schema AND table_name = '" + table + "' ORDER BY 1",
		my:   "SELECT COLUMN_NAME FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = '" + table + "' ORDER BY 1",
		lite: "SELECT name FROM pragma_table_info('" + table + "') ORDER BY 1",
	}), strings.ReplaceAll(want, " ", "; "))
}

// indexed compares the first columns of a table's indexes, apart from its primary key.
func (s *site) indexed(table, want string) {
	s.Helper()
	s.expect(s.pick(per{
		pg: "SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0] WHERE indrelid = '" + table + "'::regclass AND NOT indisprimary ORDER BY 1",
		my: "SELECT COLUMN_NAME FROM information_schema.STATISTICS WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = '" + table +
			"' AND SEQ_IN_INDEX = 1 AND INDEX_NAME <> 'PRIMARY' ORDER BY 1",
		lite: "SELECT c.name FROM pragma_index_list('" + table + "') i, pragma_index_info(i.name) c WHERE origin <> 'pk' AND seqno = 0 ORDER BY 1",
	}), strings.ReplaceAll(want, " ", "; "))
}

// refers compares a table's foreign keys, each as column>parent.column.
func (s *site) refers(table, want string) {
	s.Helper()
	s.expect(s.pick(per{
		pg: `SELECT c.attname || '>' || confrelid::regclass || '.' || p.attname FROM pg_constraint
			JOIN pg_attribute c ON (c.attrelid, c.attnum) = (conrelid, conkey[1]) JOIN pg_attribute p ON (p.attrelid, p.attnum) = (confrelid, confkey[1])
			WHERE convalidated AND conrelid = '` + table + "'::regclass ORDER BY 1",
		my: `SELECT CONCAT(COLUMN_NAME, '>', REFERENCED_TABLE_NAME, '.', REFERENCED_COLUMN_NAME) FROM information_schema.KEY_COLUMN_USAGE
			WHERE TABLE_SCHEMA = DATABASE() AND REFERENCED_TABLE_NAME IS NOT NULL AND TABLE_NAME = '` + table + "' ORDER BY 1",
		lite: `SELECT "from" || '>' || "table" || '.' || "to" FROM pragma_foreign_key_list('` + table + "') ORDER BY 1",
	}), strings.ReplaceAll(want, " ", "; "))
}

func (s *site) refuses(statement string) {
	s.Helper()
	if _, err := s.db.Exec(statement); err == nil {
		s.Errorf("the target allowed %s", statement)
	}
}

// reload applies a whole load, and calls meanwhile before it commits.
func (l link) reload(table *change.Table, meanwhile func(), rows ...string) error {
	return l.transact(func(ctx context.Context) error {
		err := l.ApplySchema(ctx, &change.Record{Op: change.OpLoadBegin, Table: table, Attrs: change.Attrs{}.With(change.AttrWhole, nil)})
		if err == nil {
			err = l.ApplySets(ctx, set(table, change.OpInsert, rows...))
		}
		if err == nil {
			err = l.ApplySchema(ctx, &change.Record{Op: change.OpLoadEnd, Table: table})
		}
		if err == nil && meanwhile != nil {
			meanwhile()
		}
		return err
	})
}
