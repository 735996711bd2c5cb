package apply

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/mysql/dialect"
	"strait/internal/engine/mysql/mydb"
)

var (
	errAbsent    = errors.New("the source did not send its value")
	errNull      = refusal(nullRefused, "23000", errors.New("the value is NULL, which the target's column does not allow"))
	errNotNumber = refusal(wrongValue, adapt.BadText, errors.New("the value is not a number"))
	errNoLabel   = refusal(truncated, warningState, errors.New("the value is not among the labels of the target's column; add it there"))
)

func itoa(n int) string { return strconv.Itoa(n) }

// data returns a present value's bytes, as the column takes them.
func (s *statement) data(c *column, v change.Value) (data []byte) {
	var err error
	if data = v.Data; v.State != change.Present {
		err = errAbsent
	}
	for _, step := range c.steps {
		if err == nil {
			data, err = step(nil, data)
			err = adapt.RefuseValue(err, c.Type)
		}
	}
	if err != nil {
		s.fail(c, err)
	}
	return data
}

func (c *column) isEnumError(data []byte) bool {
	return c.Type.Kind == change.Enum && string(data) == dialect.EnumError
}

// value writes what is to be stored in a column.
func (s *statement) value(c *column, v change.Value) {
	if v.State == change.Null {
		if s.add("NULL"); c.NotNull { // the server might put the next number or the time there
			s.fail(c, errNull)
		}
		return
	}
	switch data := s.data(c, v); {
	case c.isEnumError(data):
		s.add("0")
		s.setting, s.enumErrors = laxMode, append(s.enumErrors, c.Name)
	case dialect.IsText(c.Column.Column) && c.arrivesIn == c.Charset:
		s.text(c, "binary", data)
	default:
		s.literal(c, data)
	}
}

// literal writes a value so that it has the column's type. A number in quotes would be
// compared as a double, and a label without them would be taken for its place in the list.
func (s *statement) literal(c *column, data []byte) {
	switch kind := c.Type.Kind; {
	case kind == change.Integer || kind == change.Decimal || kind == change.Float:
		if !isNumber(data) {
			s.fail(c, errNotNumber)
		}
		if s.sql = append(s.sql, data...); kind == change.Float && bytes.IndexByte(data, 'e') < 0 {
			s.add("e0")
		}
	case kind == change.Bits:
		number, err := strconv.ParseUint(string(data), 2, 64)
		if s.sql = strconv.AppendUint(s.sql, number, 10); err != nil {
			s.fail(c, errNotNumber)
		}
	case kind == change.Bytes || kind == change.Geometry:
		s.text(c, "binary", data)
	case kind == change.Enum || kind == change.Set:
		s.labels(c, string(data))
	case dialect.IsText(c.Column.Column):
		s.text(c, c.arrivesIn, data)
	case kind == change.JSON:
		s.document(c, data)
	default:
		s.sql = appendQuoted(s.sql, data)
	}
}

// isNumber keeps a damaged value from being read as SQL.
func isNumber(data []byte) bool {
	for i, b := range data {
		sign := (b == '-' || b == '+') && (i == 0 || data[i-1] == 'e')
		if (b < '0' || b > '9') && b != '.' && !sign && (b != 'e' || i == 0) {
			return false
		}
	}
	return len(data) > 0 && data[len(data)-1]-'0' <= 9
}

// labels writes a SET's in the column's order, as it compares them.
func (s *statement) labels(c *column, value string) {
	labels := []string{value}
	if c.Type.Kind == change.Set {
		labels = strings.Split(value, ",")
	}
	for _, label := range labels {
		if _, found := c.place(label); !found && (value != "" || c.Type.Kind == change.Enum) {
			s.fail(c, errNoLabel)
		}
	}
	slices.SortStableFunc(labels, func(a, b string) int {
		i, _ := c.place(a)
		j, _ := c.place(b)
		return i - j
	})
	s.add(mydb.Literal(strings.Join(labels, ",")))
}

// document writes MySQL's JSON, and puts back the numbers that parsing changes.
func (s *statement) document(c *column, data []byte) {
	numbers, err := dialect.FragileNumbers(data)
	if err != nil {
		s.fail(c, err)
	}
	if len(numbers) > 0 {
		s.add("JSON_REPLACE(")
	}
	s.add("CAST(").text(c, "utf8mb4", data)
	s.add(" AS JSON)")
	for _, n := range numbers {
		s.add(",", mydb.Literal(n.Path), ",", n.Literal)
	}
	if len(numbers) > 0 {
		s.add(")")
	}
}

// equal writes the condition that a column has a value, as the column compares them.
func (s *statement) equal(c *column, data []byte) {
	if c.isEnumError(data) {
		s.add(c.quoted, " + 0 = 0")
		return
	}
	s.add(c.quoted, " = ").literal(c, data)
	if c.Type.Kind == change.Enum && len(data) == 0 { // the error value reads as empty too
		s.add(" AND ", c.quoted, " + 0 <> 0")
	}
}

// same writes the condition that a column has exactly a value, whatever its collation overlooks.
func (s *statement) same(c *column, v change.Value) {
	if v.State == change.Null {
		s.add(c.quoted, " <=> NULL") // IS NULL can also match a zero date
		return
	}
	data, kind, isText := s.data(c, v), c.Type.Kind, dialect.IsText(c.Column.Column)
	switch {
	case isText && len(data) <= longestKey: // this much can use an index
		if s.equal(c, data); c.comparesBytes() {
			return
		}
		s.add(" AND ")
	case kind == change.Float && string(bytes.TrimPrefix(data, []byte("-"))) == "0" && !s.target.facts.IsMariaDB():
		// MySQL keeps the sign of zero. Given an equality, it would put the constant into the cast.
		s.add(c.quoted, " >= 0 AND ", c.quoted, " <= 0 AND CAST(", c.quoted, " AS CHAR) LIKE '", string(data), "%'")
		return
	case !isText && kind != change.JSON && kind != change.Geometry:
		s.equal(c, data)
		return
	}
	switch s.add(c.selection(), " = "); {
	case isText && c.arrivesIn != c.Charset:
		s.add("CAST(CONVERT(").literal(c, data)
		s.add(" USING ", c.Charset, ") AS BINARY)")
	case dialect.IsBinaryJSON(c.Column.Column):
		s.add("CAST(CAST(").literal(c, data)
		s.add(" AS CHAR) AS BINARY)")
	default:
		s.text(c, "binary", data)
	}
}
