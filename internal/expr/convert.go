package expr

import (
	"bytes"
	"encoding/hex"
	"math/big"
	"strings"
	"time"

	"strait/internal/change"
)

// asNeutral gives any node's value in the neutral form of its type.
func (c *compiler) asNeutral(n node) evaluator[[]byte] {
	if n.text != nil {
		return n.text
	}
	m, f := &c.machine, c.asNumber(n)
	return func() ([]byte, change.State) {
		value, state := f()
		if state != change.Present {
			return nil, state
		}
		return m.keep(value.append(m.scratch)), state
	}
}

// asText is asNeutral for what has characters.
func (c *compiler) asText(n node) evaluator[[]byte] {
	if n.class() == bytesClass {
		c.fail(n.at, "%s is %s, where text is needed", c.quote(n.at), n.describe())
	}
	return c.asNeutral(n)
}

// reading parses the value of a node that is text, or of the class. A literal that is
// not what is wanted is an error at once.
func reading[T any](c *compiler, n node, of class, wanted string, parse func([]byte) (T, bool)) evaluator[T] {
	if is := n.class(); is != of && is != textClass && is != anyClass {
		c.fail(n.at, "%s is %s, where %s is needed", c.quote(n.at), n.describe(), wanted)
		return nil
	}
	m, text, at := &c.machine, c.asNeutral(n), n.at
	if n.literal {
		data, _ := text()
		value, ok := parse(data)
		if !ok {
			c.fail(at, "%s is not %s", c.quote(at), wanted)
		}
		return func() (T, change.State) { return value, change.Present }
	}
	return func() (value T, _ change.State) {
		data, state := text()
		if state != change.Present {
			return value, state
		}
		value, ok := parse(data)
		if !ok {
			state = m.faultAt(at, "the value is not %s", wanted)
		}
		return value, state
	}
}

func (c *compiler) asNumber(n node) evaluator[number] {
	switch {
	case n.number != nil:
		return n.number
	case n.truth != nil:
		truth := n.truth
		return func() (number, change.State) {
			yes, state := truth()
			return digitOf(yes), state
		}
	case n.is(change.Boolean):
		return reading(c, n, numberClass, "a boolean", parseBoolean)
	case n.is(change.Bits):
		return reading(c, n, numberClass, "a number", parseBits)
	}
	return reading(c, n, numberClass, "a number", parseNumber)
}

func digitOf(yes bool) number {
	if yes {
		return number{small: 1}
	}
	return number{}
}

func parseBoolean(text []byte) (number, bool) {
	if len(text) == 1 && (text[0] == 't' || text[0] == 'f') {
		return digitOf(text[0] == 't'), true
	}
	switch strings.ToLower(string(text)) {
	case "t", "true", "y", "yes", "1":
		return digitOf(true), true
	case "f", "false", "n", "no", "0":
		return digitOf(false), true
	}
	return number{}, false
}

func parseBits(text []byte) (n number, ok bool) {
	if len(text) > 62 {
		if len(text) > mostDigits {
			return n, false
		}
		n.large, ok = new(big.Int).SetString(string(text), 2)
		return n, ok
	}
	for _, bit := range text {
		n.small = n.small<<1 | int64(bit&1)
	}
	return n, len(text) > 0 && len(bytes.Trim(text, "01")) == 0
}

func (c *compiler) asTruth(n node) evaluator[bool] {
	if n.truth != nil {
		return n.truth
	}
	if is := n.class(); is != numberClass && is != anyClass && !n.is(change.Bits) {
		c.fail(n.at, "%s is %s, where a condition is needed: compare it with something", c.quote(n.at), n.describe())
	}
	f := c.asNumber(n)
	return func() (bool, change.State) {
		value, state := f()
		return !value.isZero(), state
	}
}

// asCount gives a length or a position, which is whole and no less than least.
func (c *compiler) asCount(s *syntax, least int64) evaluator[int] {
	m, n := &c.machine, c.compile(s)
	f := c.asNumber(n)
	count := func() (int, change.State) {
		value, state := f()
		count, ok := value.whole()
		if state == change.Present && (!ok || count < least) {
			state = m.faultAt(s, "a whole number, %d or more, is needed here", least)
		}
		return int(min(count, 1<<31-1)), state
	}
	if !n.literal || c.err != nil {
		return count
	}
	fixed, _ := count()
	if m.fault != nil {
		c.fail(s, "%v", m.fault)
	}
	return func() (int, change.State) { return fixed, change.Present }
}

func (c *compiler) asMoment(n node) evaluator[time.Time] {
	return reading(c, n, momentClass, "a real date, as in 2024-12-31 or 2024-12-31 23:59:59", parseMoment)
}

func (c *compiler) asClock(n node) evaluator[time.Duration] {
	return reading(c, n, clockClass, "a time, as in 23:59:59", parseClock)
}

type uuid [16]byte

func (c *compiler) asUUID(n node) evaluator[uuid] {
	return reading(c, n, textClass, "a UUID", parseUUID)
}

// parseUUID reads 32 hexadecimal digits, whatever hyphens and braces they have.
func parseUUID(text []byte) (id uuid, ok bool) {
	digits := make([]byte, 0, 2*len(id))
	for _, b := range bytes.Trim(text, " {}") {
		if b != '-' {
			digits = append(digits, b)
		}
	}
	if len(digits) != 2*len(id) {
		return id, false
	}
	_, err := hex.Decode(id[:], digits)
	return id, err == nil
}

// asTrimmed is asNumber without zeros at the end of a fraction.
func (c *compiler) asTrimmed(n node) evaluator[number] {
	f := c.asNumber(n)
	return func() (number, change.State) {
		value, state := f()
		return value.trimmed(), state
	}
}
