package apply

import (
	"strconv"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
)

// A rowStatement changes one row.
type rowStatement struct {
	sql        string
	parameters [][]byte
	err        error
}

// bind returns the values of a row, each of which becomes a parameter when used.
func (s *rowStatement) bind(row []change.Value) values {
	return func(column int) string {
		var data []byte
		switch v := row[column]; v.State {
		case change.Absent:
			s.err = errAbsent
		case change.Present:
			data = v.Data[:len(v.Data):len(v.Data)]
			if data == nil {
				data = []byte{} // nil is NULL
			}
		}
		s.parameters = append(s.parameters, data)
		return "$" + strconv.Itoa(len(s.parameters)) + "::text"
	}
}

// find is the condition for the row with a key, or for every copy of a row.
func (s *rowStatement) find(b *table, locator change.Row) string {
	row := locator.Values(nil)
	if len(b.source.Key) > 0 {
		return list(b.source.Key, " AND ", func(i int) string {
			if row[i].State == change.Null { // a mapping may choose any columns for its key
				return "t." + b.name(i) + " IS NULL"
			}
			return b.equal([]int{i}, s.bind(row))
		})
	}
	condition := b.storedImage() + " = " + b.givenImage(s.bind(row))
	if b.probe >= 0 && row[b.probe].State == change.Present {
		condition = b.equal([]int{b.probe}, s.bind(row)) + " AND " + condition
	}
	return condition
}

// locate is the condition for one row: the one with the key, or any one copy.
func (s *rowStatement) locate(b *table, locator change.Row) string {
	if len(b.source.Key) > 0 {
		return s.find(b, locator)
	}
	return "(t.tableoid, t.ctid) = (SELECT tableoid, ctid FROM " + b.only() + " AS t WHERE " + s.find(b, locator) + " LIMIT 1)"
}

func (b *table) insertRow(row change.Row) *rowStatement {
	s := new(rowStatement)
	values := row.Values(nil)
	v := s.bind(values)
	s.sql = b.insertInto() + "VALUES (" + list(b.all(), ", ", func(i int) string {
		if values[i].State == change.Absent {
			return "DEFAULT"
		}
		return b.cast(i, v)
	}) + ")"
	return s
}

func (b *table) deleteRow(locator change.Row) *rowStatement {
	s := new(rowStatement)
	s.sql = "DELETE FROM " + b.only() + " AS t WHERE " + s.locate(b, locator)
	return s
}

func (b *table) updateRow(locator, after change.Row, keyMoves bool) (s *rowStatement, guarded bool) {
	s = new(rowStatement)
	row := after.Values(nil)
	a := b.assignment(row, keyMoves)
	s.sql = b.update(a, s.bind(row), "", s.locate(b, locator))
	return s, len(a.guard) > 0
}

// replaceRow is an update as a delete and an insert, which may change an identity
// column. Columns that the source did not send are carried over.
func (b *table) replaceRow(locator, after change.Row) *rowStatement {
	s := b.deleteRow(locator)
	row := after.Values(nil)
	values := list(b.all(), ", ", func(i int) string {
		if row[i].State == change.Absent {
			return "gone." + b.name(i)
		}
		return b.cast(i, s.bind(row))
	})
	for _, c := range b.own {
		values += ", gone." + pgdb.Ident(c.Name)
	}
	s.sql = "WITH gone AS (" + s.sql + " RETURNING t.*) " + b.insertInto(b.own...) + "SELECT " + values + " FROM gone"
	return s
}
