package conflict

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"strait/internal/change"
	"strait/internal/expr"
	"strait/internal/neutral"
)

// A column compares and adds its values, which are in the source's dialect, just as an expression would.
type column struct {
	change.Column
	index int
	inKey bool
	// hasOld says that before images can have it.
	hasOld  bool
	dialect neutral.Dialect

	// These are compiled when they are needed.
	same, greater, sum *expr.Program
	write              neutral.Convert
}

// program compiles an expression in which three values of the column are incoming, held and old.
func (c *column) program(text string, compile func(*expr.Expr, *change.Table, expr.Site) (*expr.Program, error)) (*expr.Program, error) {
	table := &change.Table{Columns: []change.Column{c.Column, c.Column, c.Column}}
	for i, name := range []string{"incoming", "held", "old"} {
		table.Columns[i].Name = name
	}
	e, err := expr.Parse(text)
	if err != nil {
		return nil, err
	}
	return compile(e, table, expr.Site{ToNeutral: func(from change.Column) (neutral.Convert, error) { return c.dialect.ToNeutral(from) }})
}

func operands(values ...change.Value) *expr.Input { return &expr.Input{Row: values} }

func (c *column) isOf(kinds ...change.Kind) bool {
	return !c.Type.Array && slices.Contains(kinds, c.Type.Kind)
}

func (c *column) prepareOrder() (err error) {
	if !c.isOf(change.Integer, change.Decimal, change.Float, change.Date, change.DateTime, change.Instant, change.Time, change.Duration, change.String, change.Bytes, change.UUID) {
		return fmt.Errorf("column %s has no order to go by. Choose a time, a number or a text", c.Name)
	}
	c.greater, err = c.program("incoming > held", expr.CompileCondition)
	return err
}

func (c *column) prepareDelta() (err error) {
	if !c.isOf(change.Integer, change.Decimal) {
		return fmt.Errorf("USEDELTA adds only integers and decimals, whose sums are exact, and column %s is neither. Name its columns with COLS", c.Name)
	}
	if c.sum, err = c.program("held + incoming - old", expr.Compile); err == nil && !c.Neutral {
		c.write, err = c.dialect.FromNeutral(change.Type{Kind: c.Type.Kind}, c.Column)
	}
	return err
}

// equal overlooks how a value is spelled, since a target may give back another spelling than it took.
// Two NULLs are equal. Values that cannot be read are equal only if they are identical.
func (c *column) equal(a, b change.Value) bool {
	if a.Equal(b) || a.State != change.Present || b.State != change.Present {
		return a.Equal(b)
	}
	x, y, readable := c.read(a.Data, b.Data)
	switch {
	case !readable:
		return false
	case c.isOf(change.JSON):
		return bytes.Equal(x, y) || sameDocument(x, y)
	case c.isOf(change.String) && c.Type.Fixed:
		return bytes.Equal(bytes.TrimRight(x, " "), bytes.TrimRight(y, " "))
	case c.isOf(change.Float) && c.Type.Size == 4:
		return sameSingle(x, y)
	case !c.isOf(change.Integer, change.Decimal, change.Float, change.Date, change.DateTime, change.Instant, change.Time, change.Duration):
		return bytes.Equal(x, y)
	}
	var err error
	if c.same == nil {
		if c.same, err = c.program("incoming = held", expr.CompileCondition); err != nil {
			return false
		}
	}
	truth, err := c.same.Test(operands(a, b))
	return err == nil && truth == expr.True
}

// read returns the neutral forms of two values.
func (c *column) read(a, b []byte) (x, y []byte, readable bool) {
	if c.Neutral {
		return a, b, true
	}
	convert, err := c.dialect.ToNeutral(c.Column)
	if err != nil || convert == nil {
		return a, b, err == nil
	}
	if x, err = convert(nil, a); err == nil {
		y, err = convert(nil, b)
	}
	return x, y, err == nil
}

func sameSingle(a, b []byte) bool {
	x, errX := strconv.ParseFloat(string(a), 32)
	y, errY := strconv.ParseFloat(string(b), 32)
	return errX == nil && errY == nil && x == y
}

// sameDocument overlooks white space, escapes and the order of keys. Numbers keep every digit.
func sameDocument(a, b []byte) bool {
	var documents [2]any
	for i, text := range [][]byte{a, b} {
		decoder := json.NewDecoder(bytes.NewReader(text))
		if decoder.UseNumber(); decoder.Decode(&documents[i]) != nil {
			return false
		}
	}
	return reflect.DeepEqual(documents[0], documents[1])
}

// exceeds reports whether one present value is greater than another.
func (c *column) exceeds(a, b change.Value) (bool, error) {
	truth, err := c.greater.Test(operands(a, b))
	if err != nil {
		return false, &expr.Fault{Err: fmt.Errorf("the values of column %s cannot be compared: %w", c.Name, err)}
	}
	return truth == expr.True, nil
}

// shifted adds a change's difference to the target's value. NULL counts as zero, or one
// side's NULL would wipe out the other's amounts.
func (c *column) shifted(incoming, held, old change.Value) (change.Value, error) {
	if c.equal(held, old) {
		return incoming, nil
	}
	values := []change.Value{incoming, held, old}
	for i, v := range values {
		if v.State == change.Null {
			values[i] = change.Text("0")
		}
	}
	sum, err := c.sum.Eval(operands(values...))
	if err == nil && c.write != nil {
		sum.Data, err = c.write(nil, sum.Data)
	}
	if err != nil {
		return sum, &expr.Fault{Err: fmt.Errorf("USEDELTA cannot add to column %s: %w", c.Name, err)}
	}
	return sum, nil
}
