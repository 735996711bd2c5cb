package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/neutral"
)

// FindColumn returns the index of the column with exactly the name or, unless the name
// was in quotes, of the only one that differs from it in letter case alone.
func FindColumn(table *change.Table, name string, quoted bool) (int, error) {
	var alike []int
	for i, column := range table.Columns {
		if column.Name == name {
			return i, nil
		}
		if strings.EqualFold(column.Name, name) {
			alike = append(alike, i)
		}
	}
	switch {
	case len(alike) == 1 && !quoted:
		return alike[0], nil
	case len(alike) > 0:
		return 0, fmt.Errorf("%s has no column spelled exactly %.80q: write %q, if that is the one", table.Name, name, table.Columns[alike[0]].Name)
	case slices.ContainsFunc(table.Computed, func(computed string) bool { return strings.EqualFold(computed, name) }):
		return 0, fmt.Errorf("%.80q is a generated column of %s, which rows do not carry: use the columns that it is made from", name, table.Name)
	}
	return 0, missingColumn{table.Name, name}
}

type missingColumn struct {
	table change.TableName
	name  string
}

func (e missingColumn) Error() string { return fmt.Sprintf("%s has no column %.80q", e.table, e.name) }

// locate finds the column of a name, or of a function of one.
func (c *compiler) locate(s *syntax) (_ Use, found bool) {
	image := RowImage
	if s.form == callForm {
		if image = BeforeImage; s.text == "@AFTER" {
			image = AfterImage
		}
		s = s.args[0]
	}
	i, err := FindColumn(c.table, s.text, s.form == quotedForm)
	switch _, missing := errors.AsType[missingColumn](err); {
	case missing && s.form == quotedForm:
		c.fail(s, "%v. Double quotes are for names: for a literal, write '%.80s'", err, strings.ReplaceAll(s.text, "'", "''"))
	case missing && s.word() == "NULL":
		c.fail(s, "%v. To test for NULL, write column = @NULL; to store it, @COLSTAT (NULL)", err)
	case err != nil:
		c.fail(s, "%v", err)
	}
	return Use{Column: i, Image: image}, err == nil
}

// fetch notes a use, and returns what gives its value in the source's dialect.
func (c *compiler) fetch(use Use) evaluator[[]byte] {
	if i := slices.IndexFunc(c.Uses, func(u Use) bool { return u.Column == use.Column && u.Image == use.Image }); i < 0 {
		c.Uses = append(c.Uses, use)
	} else {
		c.Uses[i].Read, c.Uses[i].Tested = c.Uses[i].Read || use.Read, c.Uses[i].Tested || use.Tested
	}
	m, column, image := &c.machine, use.Column, use.Image
	return func() ([]byte, change.State) {
		row := m.in.Row
		switch image {
		case BeforeImage:
			row = m.in.Before
		case AfterImage:
			row = m.in.After
		}
		if len(row) == 0 {
			return nil, change.Absent
		}
		return row[column].Data, row[column].State
	}
}

// converter returns nil for a column whose values are neutral as they are.
func (c *compiler) converter(at *syntax, column change.Column) neutral.Convert {
	if column.Neutral {
		return nil
	}
	convert, err := c.site.ToNeutral(column)
	if err == nil {
		return convert
	}
	if !c.Bare { // which can be copied without being understood
		c.fail(at, "an expression cannot read the column %q: %v", column.Name, err)
	}
	return func(dst, _ []byte) ([]byte, error) { return dst, err }
}

func (c *compiler) read(at *syntax, use Use) node {
	use.Read = true
	column := c.table.Columns[use.Column]
	m, raw, convert := &c.machine, c.fetch(use), c.converter(at, column)
	if convert == nil {
		return node{at: at, typ: column.Type, text: raw}
	}
	return node{at: at, typ: column.Type, text: func() ([]byte, change.State) {
		data, state := raw()
		if state != change.Present {
			return nil, state
		}
		if !m.room(at, len(data)) {
			return nil, change.Absent
		}
		grown, err := convert(m.scratch, data)
		if err != nil {
			return nil, m.faultAt(at, "the value cannot be read, as %w", err)
		}
		return m.keep(grown), state
	}}
}

func (c *compiler) column(s *syntax) node {
	use, found := c.locate(s)
	if !found {
		return stateNode(change.Absent)
	}
	return c.read(s, use)
}

func (c *compiler) beforeAfter(call *syntax) node {
	use, found := c.locate(call)
	if !found {
		return stateNode(change.Absent)
	}
	n := c.read(call, Use{Column: use.Column, Image: BeforeImage, Tested: true})
	before, after := n.text, c.read(call, Use{Column: use.Column, Image: AfterImage}).text
	n.text = func() ([]byte, change.State) {
		if data, state := before(); state != change.Absent {
			return data, state
		}
		return after()
	}
	return n
}

// markerTest compares a column with @NULL, @PRESENT or @ABSENT.
func (c *compiler) markerTest(s *syntax) node {
	use, found := c.locate(s.args[0])
	if !found {
		return stateNode(change.Absent)
	}
	marker, equal := s.args[1].text, s.text == "="
	use.Read, use.Tested = marker == "@NULL", marker != "@NULL"
	raw, wantAbsent := c.fetch(use), equal == (marker == "@ABSENT")
	return truthNode(func() (bool, change.State) {
		_, state := raw()
		switch {
		case use.Tested:
			return wantAbsent == (state == change.Absent), change.Present
		case state == change.Absent:
			return false, state
		}
		return equal == (state == change.Null), change.Present
	})
}

func checkColtest(call *syntax) *Error {
	if !call.args[0].isColumn() {
		return errorAt(call.args[0].start, "@COLTEST takes a column's name, or @BEFORE or @AFTER of one")
	}
	return checkWords(call, call.args[1:], "PRESENT", "NULL", "MISSING", "INVALID")
}

func (c *compiler) coltest(call *syntax) node {
	use, found := c.locate(call.args[0])
	if !found {
		return stateNode(change.Absent)
	}
	asks := func(word string) bool {
		return slices.ContainsFunc(call.args[1:], func(s *syntax) bool { return s.word() == word })
	}
	answers := [...]bool{change.Absent: asks("MISSING"), change.Null: asks("NULL"), change.Present: asks("PRESENT")}
	use.Tested, use.Read = asks("MISSING") || asks("PRESENT"), asks("NULL") || asks("INVALID")
	invalid := func([]byte) bool { return false }
	if asks("INVALID") {
		invalid = c.invalidity(call, c.table.Columns[use.Column])
	}
	raw := c.fetch(use)
	return truthNode(func() (bool, change.State) {
		data, state := raw()
		if state == change.Absent && !use.Tested {
			return false, state
		}
		return answers[state] || state == change.Present && invalid(data), change.Present
	})
}

// invalidity tells values that have no neutral form, and dates that the calendar lacks.
func (c *compiler) invalidity(at *syntax, column change.Column) func([]byte) bool {
	m, convert, isMoment := &c.machine, c.converter(at, column), node{typ: column.Type}.class() == momentClass
	return func(data []byte) bool {
		if convert != nil {
			grown, err := convert(m.scratch, data)
			if err != nil {
				return true
			}
			data, m.scratch = grown[len(m.scratch):], grown[:len(m.scratch)]
		}
		if !isMoment {
			return false
		}
		_, ok := parseMoment(data)
		return !ok
	}
}

func checkColstat(call *syntax) *Error {
	return checkWords(call, call.args, "NULL", "MISSING", "INVALID")
}

func (c *compiler) colstat(call *syntax) node {
	switch call.args[0].word() {
	case "NULL":
		return stateNode(change.Null)
	case "MISSING":
		return stateNode(change.Absent)
	}
	m := &c.machine
	return node{text: func() ([]byte, change.State) { return nil, m.faultAt(call, "the expression calls this record invalid") }}
}
