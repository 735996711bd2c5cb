package expr

import (
	"bytes"
	"math"
	"unicode"
	"unicode/utf8"

	"strait/internal/change"
)

func (c *compiler) textArgument(call *syntax, i int) evaluator[[]byte] {
	return c.asText(c.compile(call.args[i]))
}

// countArgument is asCount for an argument that may be left out.
func (c *compiler) countArgument(call *syntax, i int, least int64, otherwise int) evaluator[int] {
	if i < len(call.args) {
		return c.asCount(call.args[i], least)
	}
	return func() (int, change.State) { return otherwise, change.Present }
}

func (c *compiler) textArguments(call *syntax) (parts []evaluator[[]byte]) {
	for i := range call.args {
		parts = append(parts, c.textArgument(call, i))
	}
	return parts
}

// gathering evaluates all the parts, into a slice that it reuses.
func gathering(parts []evaluator[[]byte]) evaluator[[][]byte] {
	values := make([][]byte, len(parts))
	return func() ([][]byte, change.State) {
		least := change.Present
		for i, part := range parts {
			var state change.State
			values[i], state = part()
			least = min(least, state)
		}
		return values, least
	}
}

// prefix returns the first so many characters.
func prefix(text []byte, count int) []byte {
	if count >= len(text) {
		return text
	}
	for i, b := range text {
		if utf8.RuneStart(b) {
			if count <= 0 {
				return text[:i]
			}
			count--
		}
	}
	return text
}

func (c *compiler) strcat(call *syntax) node { return c.joining(call, c.textArguments(call)) }

func (c *compiler) strncat(call *syntax) node {
	var parts []evaluator[[]byte]
	for i := 0; i < len(call.args); i += 2 {
		text, length := c.textArgument(call, i), c.asCount(call.args[i+1], 0)
		parts = append(parts, func() ([]byte, change.State) {
			data, first := text()
			count, second := length()
			return prefix(data, count), min(first, second)
		})
	}
	return c.joining(call, parts)
}

func (c *compiler) joining(call *syntax, parts []evaluator[[]byte]) node {
	m, gather := &c.machine, gathering(parts)
	return textNode(change.String, func() ([]byte, change.State) {
		values, state := gather()
		if state != change.Present {
			return nil, state
		}
		start := len(m.scratch)
		for _, value := range values {
			if !m.room(call, len(value)) {
				return nil, change.Absent
			}
			m.scratch = append(m.scratch, value...)
		}
		return m.scratch[start:], state
	})
}

// strcmp is @STRCMP and @STRNCMP. UTF-8's bytes are in the order of its characters.
func (c *compiler) strcmp(call *syntax) node {
	left, right, length := c.textArgument(call, 0), c.textArgument(call, 1), c.countArgument(call, 2, 0, math.MaxInt)
	return numberNode(true, func() (number, change.State) {
		x, first := left()
		y, second := right()
		count, third := length()
		return number{small: int64(bytes.Compare(prefix(x, count), prefix(y, count)))}, min(first, second, third)
	})
}

func (c *compiler) streq(call *syntax) node {
	return truthNode(comparing(outcomes["="], c.textArgument(call, 0), c.textArgument(call, 1), bytes.Compare))
}

func (c *compiler) strext(call *syntax) node {
	text, from, to := c.textArgument(call, 0), c.asCount(call.args[1], 1), c.asCount(call.args[2], math.MinInt32)
	return textNode(change.String, func() ([]byte, change.State) {
		data, first := text()
		begin, second := from()
		end, third := to()
		data = prefix(data, end)
		return data[len(prefix(data, begin-1)):], min(first, second, third)
	})
}

func (c *compiler) strfind(call *syntax) node {
	text, sought, from := c.textArgument(call, 0), c.textArgument(call, 1), c.countArgument(call, 2, 1, 1)
	return numberNode(true, func() (position number, _ change.State) {
		data, first := text()
		part, second := sought()
		begin, third := from()
		skipped := len(prefix(data, begin-1))
		if i := bytes.Index(data[skipped:], part); i >= 0 && len(part) > 0 {
			position.small = int64(utf8.RuneCount(data[:skipped+i]) + 1)
		}
		return position, min(first, second, third)
	})
}

func (c *compiler) strlen(call *syntax) node {
	text := c.textArgument(call, 0)
	return numberNode(true, func() (number, change.State) {
		data, state := text()
		return number{small: int64(utf8.RuneCount(data))}, state
	})
}

func (c *compiler) strsub(call *syntax) node {
	m, gather := &c.machine, gathering(c.textArguments(call))
	return textNode(change.String, func() ([]byte, change.State) {
		values, state := gather()
		if state != change.Present {
			return nil, state
		}
		text := values[0]
		for i := 1; i < len(values); i += 2 {
			sought, replacement := values[i], values[i+1]
			count := bytes.Count(text, sought)
			if count == 0 || len(sought) == 0 {
				continue
			}
			if !m.room(call, len(text)+count*(len(replacement)-len(sought))) {
				return nil, change.Absent
			}
			grown := m.scratch
			for range count {
				before, after, _ := bytes.Cut(text, sought)
				grown, text = append(append(grown, before...), replacement...), after
			}
			text = m.keep(append(grown, text...))
		}
		return text, state
	})
}

func trimming(trim func([]byte, string) []byte) func(*compiler, *syntax) node {
	return func(c *compiler, call *syntax) node {
		text := c.textArgument(call, 0)
		return textNode(change.String, func() ([]byte, change.State) {
			data, state := text()
			return trim(data, " "), state
		})
	}
}

func (c *compiler) strup(call *syntax) node {
	m, text := &c.machine, c.textArgument(call, 0)
	return textNode(change.String, func() ([]byte, change.State) {
		data, state := text()
		if !m.room(call, len(data)) {
			return nil, change.Absent
		}
		grown := m.scratch
		for len(data) > 0 {
			r, size := utf8.DecodeRune(data)
			if r == utf8.RuneError && size == 1 {
				return nil, m.faultAt(call, "the value is not UTF-8 text")
			}
			grown, data = utf8.AppendRune(grown, unicode.ToUpper(r)), data[size:]
		}
		return m.keep(grown), state
	})
}

func checkStrnum(call *syntax) *Error {
	if err := checkWords(call, call.args[1:2], "LEFT", "LEFTSPACE", "RIGHT", "RIGHTZERO"); err != nil {
		return err
	}
	if len(call.args) == 3 {
		_, err := checkCount(call, call.args[2], mostDigits)
		return err
	}
	if style := call.args[1].word(); style != "LEFT" {
		return errorAt(call.start, "@STRNUM needs the length to pad to, as in @STRNUM (amount, %s, 8)", style)
	}
	return nil
}

func (c *compiler) strnum(call *syntax) node {
	m, style := &c.machine, call.args[1].word()
	text, length := c.asNeutral(c.toNumber(call)), c.countArgument(call, 2, 1, math.MaxInt)
	return textNode(change.String, func() ([]byte, change.State) {
		digits, state := text()
		width, _ := length()
		switch gap := width - len(digits); {
		case state != change.Present:
			return nil, state
		case gap < 0:
			return nil, m.faultAt(call, "the number needs more than %d characters", width)
		case style == "LEFTSPACE":
			return m.keep(pad(append(m.scratch, digits...), ' ', gap)), state
		case style == "RIGHT" || style == "RIGHTZERO" && digits[len(digits)-1] > '9':
			return m.keep(append(pad(m.scratch, ' ', gap), digits...)), state
		case style == "RIGHTZERO":
			unsigned := bytes.TrimLeft(digits, "-")
			return m.keep(append(pad(append(m.scratch, digits[:len(digits)-len(unsigned)]...), '0', gap), unsigned...)), state
		}
		return digits, state
	})
}
