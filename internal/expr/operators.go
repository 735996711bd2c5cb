package expr

import (
	"bytes"
	"cmp"
	"time"

	"strait/internal/change"
)

func (c *compiler) arithmetic(s *syntax) node {
	a, b := c.compile(s.args[0]), c.compile(s.args[1])
	m, left, right, operate := &c.machine, c.asNumber(a), c.asNumber(b), operations[s.text]
	return numberNode(a.integral() && b.integral() && s.text != "/", func() (number, change.State) {
		x, first := left()
		y, second := right()
		if state := min(first, second); state != change.Present {
			return number{}, state
		}
		if x.beyond != 0 || y.beyond != 0 {
			return number{}, m.faultAt(s, "arithmetic needs finite numbers")
		}
		result, err := operate(x, y)
		if err != nil {
			return number{}, m.faultAt(s, "%w", err)
		}
		return result, change.Present
	})
}

func (c *compiler) toNumber(call *syntax) node {
	n := c.compile(call.args[0])
	return numberNode(n.integral(), c.asNumber(n))
}

// logical is AND or OR. One side can settle it, whatever the other is.
func (c *compiler) logical(s *syntax) node {
	m, settling := &c.machine, s.text == "OR"
	left, right := c.asTruth(c.compile(s.args[0])), c.asTruth(c.compile(s.args[1]))
	return truthNode(func() (bool, change.State) {
		x, first := left()
		if first == change.Present && x == settling || m.fault != nil {
			return settling, first
		}
		y, second := right()
		if first == change.Absent && m.fault != nil {
			m.fault = nil // the left side may be there to prevent just this
			return false, change.Absent
		}
		if second == change.Present && y == settling {
			return settling, second
		}
		return !settling, min(first, second)
	})
}

// outcomes has each comparison's result where the left is less, equal and greater.
var outcomes = map[string][3]bool{
	"=": {false, true, false}, "<>": {true, false, true},
	"<": {true, false, false}, "<=": {true, true, false},
	">": {false, false, true}, ">=": {false, true, true},
}

// comparison reads text as whatever the other side is.
func (c *compiler) comparison(operator string, a, b node) evaluator[bool] {
	outcome := outcomes[operator]
	switch class := max(a.class(), b.class()); {
	case a.is(change.Boolean) && b.is(change.String) || a.is(change.String) && b.is(change.Boolean):
		return comparing(outcome, reading(c, a, numberClass, "a boolean", parseBoolean), reading(c, b, numberClass, "a boolean", parseBoolean), number.compare)
	case class == numberClass:
		return comparing(outcome, c.asNumber(a), c.asNumber(b), number.compare)
	case class == momentClass:
		return comparing(outcome, c.asMoment(a), c.asMoment(b), time.Time.Compare)
	case class == clockClass:
		return comparing(outcome, c.asClock(a), c.asClock(b), cmp.Compare)
	case a.is(change.UUID) || b.is(change.UUID):
		return comparing(outcome, c.asUUID(a), c.asUUID(b), compareUUIDs)
	case class == opaqueClass && outcome[0] != outcome[2]:
		if a.class() != opaqueClass {
			a = b
		}
		c.fail(a.at, "%s is %s, which has no order here: only = and <> compare it", c.quote(a.at), a.describe())
	}
	return comparing(outcome, c.asNeutral(a), c.asNeutral(b), bytes.Compare)
}

func comparing[T any](outcome [3]bool, left, right evaluator[T], compare func(T, T) int) evaluator[bool] {
	return func() (bool, change.State) {
		x, first := left()
		y, second := right()
		state := min(first, second)
		return state == change.Present && outcome[compare(x, y)+1], state
	}
}

func compareUUIDs(a, b uuid) int { return bytes.Compare(a[:], b[:]) }
