package expr

import (
	"bytes"
	"regexp"
	"strings"
	"time"

	"strait/internal/change"
)

func checkDate(call *syntax) *Error {
	output, err := parseFormat(call, call.args[0])
	if err != nil {
		return err
	}
	var inputs format
	for i := 1; i < len(call.args); i += 2 {
		input, err := parseFormat(call, call.args[i])
		if err != nil {
			return err
		}
		if input.has(weekday0Part, weekday1Part, weekdayNamePart) {
			return errorAt(call.args[i].start, "DOW0, DOW1 and DOWA are only for @DATE's output")
		}
		inputs = append(inputs, input...)
	}
	needsYear := output.counted() || output.has(yearPart, shortYearPart, centuryPart, yearDayPart, weekday0Part, weekday1Part, weekdayNamePart) || inputs.has(yearDayPart)
	if needsYear && !inputs.has(yearPart, shortYearPart, julianTimePart, julianDayPart, unixPart) {
		return errorAt(call.start, "this @DATE needs a year, and no input gives one: add an input such as 'YYYY', 2024")
	}
	return nil
}

// momentFormat matches the outputs that are dates, and not merely text.
var momentFormat = regexp.MustCompile(`^YYYY-MM-DD([ :]HH:MI:SS(?:\.F+)?)?$`)

func (c *compiler) date(call *syntax) node {
	output, _ := parseFormat(call, call.args[0])
	kind, scale := change.String, 0
	switch match := momentFormat.FindStringSubmatch(call.args[0].word()); {
	case output.counted():
		kind = change.Integer
	case match == nil:
	case match[1] == "":
		kind = change.Date
	default:
		const beforeTime = 5
		kind, output[beforeTime].name = change.DateTime, " "
		scale = strings.Count(match[1], "F")
	}
	m, given := &c.machine, new(fields)
	var inputs []func() change.State
	for i := 1; i < len(call.args); i += 2 {
		from, _ := parseFormat(call, call.args[i])
		inputs = append(inputs, c.dateInput(given, from, call.args[i].text, c.compile(call.args[i+1])))
	}
	return textNode(kind, func() ([]byte, change.State) {
		*given = fields{}
		state := change.Present
		for _, input := range inputs {
			state = min(state, input())
		}
		if state != change.Present {
			return nil, state
		}
		t, exists := given.moment()
		if !exists {
			return nil, m.faultAt(call, "there is no such date or time in the years 1 to 9999")
		}
		return m.keep(output.append(m.scratch, t)), state
	}).withScale(scale)
}

// dateInput returns what sets the fields that one of @DATE's inputs gives.
func (c *compiler) dateInput(given *fields, from format, spelled string, n node) func() change.State {
	m := &c.machine
	if n.class() == momentClass || from.counted() {
		moment := c.dateMoment(from, n)
		return func() change.State {
			t, state := moment()
			if state != change.Present {
				return state
			}
			if !isFinite(t) {
				return m.faultAt(n.at, "the date is infinite")
			}
			given.take(from, t)
			return state
		}
	}
	text, width, numeric := c.asText(n), from.width(), n.class() == numberClass
	if numeric {
		text = c.asNeutral(numberNode(false, c.asTrimmed(n)))
	}
	return func() change.State {
		data, state := text()
		if state != change.Present {
			return state
		}
		if numeric { // which has lost its leading zeros
			data = m.keep(append(pad(m.scratch, '0', width-len(data)), data...))
		}
		if !given.read(from, bytes.Trim(data, " ")) {
			return m.faultAt(n.at, "the value is not in the format '%s'", spelled)
		}
		return state
	}
}

func (c *compiler) dateMoment(from format, n node) evaluator[time.Time] {
	if n.class() == momentClass {
		return c.asMoment(n)
	}
	m, count := &c.machine, c.asNumber(n)
	return func() (time.Time, change.State) {
		value, state := count()
		whole, isWhole := value.whole()
		t, ok := from.fromCount(whole)
		if state == change.Present && (!isWhole || !ok) {
			state = m.faultAt(n.at, "the value is not a date as %s counts them", from[0].name)
		}
		return t, state
	}
}
