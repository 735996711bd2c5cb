package expr

import (
	"bytes"
	"time"

	"strait/internal/change"
)

// The infinite dates are later and earlier than any that parseMoment reads.
var (
	latest   = time.Date(1e9, 1, 1, 0, 0, 0, 0, time.UTC)
	earliest = time.Date(-1e9, 1, 1, 0, 0, 0, 0, time.UTC)
)

func isFinite(t time.Time) bool { return !t.Equal(latest) && !t.Equal(earliest) }

// A cursor reads the fields of a date, and remembers whether any was wrong.
type cursor struct {
	rest []byte
	bad  bool
}

func (r *cursor) done() bool { return !r.bad && len(r.rest) == 0 }

func (r *cursor) accept(b byte) bool {
	if len(r.rest) == 0 || r.rest[0] != b {
		return false
	}
	r.rest = r.rest[1:]
	return true
}

func (r *cursor) expect(b byte) { r.bad = !r.accept(b) || r.bad }

func (r *cursor) digits(least, most int) (n int) {
	i := 0
	for ; i < most && i < len(r.rest) && r.rest[i]-'0' <= 9; i++ {
		n = n*10 + int(r.rest[i]-'0')
	}
	r.rest, r.bad = r.rest[i:], r.bad || i < least
	return n
}

// fraction reads the digits after a point as nanoseconds.
func (r *cursor) fraction(most int) int {
	before := len(r.rest)
	n := r.digits(1, most)
	return n * int(powers[9-(before-len(r.rest))])
}

// clock reads H:MM[:SS[.fraction]].
func (r *cursor) clock() time.Duration {
	hours := r.digits(1, 6)
	r.expect(':')
	minutes, seconds, nanoseconds := r.digits(2, 2), 0, 0
	if r.accept(':') {
		if seconds = r.digits(2, 2); r.accept('.') {
			nanoseconds = r.fraction(9)
		}
	}
	r.bad = r.bad || minutes > 59 || seconds > 59
	return time.Duration((hours*60+minutes)*60+seconds)*time.Second + time.Duration(nanoseconds)
}

// zone reads Z or an offset from UTC, if there is one.
func (r *cursor) zone() time.Duration {
	west := r.accept('-')
	if !west && !r.accept('+') {
		r.accept('Z')
		return 0
	}
	hours, minutes := r.digits(2, 2), 0
	if r.accept(':') || len(r.rest) > 0 {
		minutes = r.digits(2, 2)
	}
	r.bad = r.bad || hours > 23 || minutes > 59
	offset := time.Duration(hours*60+minutes) * time.Minute
	if west {
		return -offset
	}
	return offset
}

func parseClock(text []byte) (time.Duration, bool) {
	r := cursor{rest: text}
	if r.accept('-') {
		return -r.clock(), r.done()
	}
	return r.clock(), r.done()
}

// midnight reports whether the calendar has the day. The year 0 is 1 BC.
func midnight(year, month, day int) (time.Time, bool) {
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return t, month >= 1 && month <= 12 && day >= 1 && (day <= 28 || t.Day() == day)
}

// parseMoment reads the neutral forms, and also a T or a colon before the time, and a zone after it.
func parseMoment(text []byte) (time.Time, bool) {
	switch string(text) {
	case "infinity":
		return latest, true
	case "-infinity":
		return earliest, true
	}
	text, bc := bytes.CutSuffix(text, []byte(" BC"))
	r := cursor{rest: text}
	year := r.digits(4, 8)
	r.expect('-')
	month := r.digits(2, 2)
	r.expect('-')
	day := r.digits(2, 2)
	if r.bad = r.bad || year == 0; bc {
		year = 1 - year
	}
	t, exists := midnight(year, month, day)
	if r.accept(' ') || r.accept('T') || r.accept(':') {
		clock := r.clock()
		t, exists = t.Add(clock-r.zone()), exists && clock < 24*time.Hour
	}
	return t, exists && r.done()
}

const secondsPerDay = 24 * 60 * 60

// dayOf counts the days since 1970-01-01.
func dayOf(t time.Time) int64 {
	seconds := t.Unix()
	if seconds < 0 {
		seconds -= secondsPerDay - 1
	}
	return seconds / secondsPerDay
}

func checkDatediff(call *syntax) *Error { return checkWords(call, call.args[:1], "DD", "SS") }

func (c *compiler) datediff(call *syntax) node {
	m, inDays := &c.machine, call.args[0].word() == "DD"
	from, to := c.asMoment(c.compile(call.args[1])), c.asMoment(c.compile(call.args[2]))
	return numberNode(true, func() (number, change.State) {
		a, first := from()
		b, second := to()
		switch state := min(first, second); {
		case state != change.Present:
			return number{}, state
		case !isFinite(a) || !isFinite(b):
			return number{}, m.faultAt(call, "a date is infinite")
		case inDays:
			return number{small: dayOf(b) - dayOf(a)}, state
		}
		return number{small: b.Unix() - a.Unix()}, change.Present
	})
}

func (c *compiler) datenow(*syntax) node {
	c.Facts |= FactClock
	m := &c.machine
	return textNode(change.Instant, func() ([]byte, change.State) {
		return m.keep(time.Now().UTC().AppendFormat(m.scratch, time.DateTime)), change.Present
	})
}
