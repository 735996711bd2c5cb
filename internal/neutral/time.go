package neutral

import (
	"bytes"
	"time"

	"strait/internal/change"
)

// A Clock is a Time or a Duration, taken apart.
type Clock struct {
	Negative                bool
	Hours, Minutes, Seconds int
	// Fraction is the digits after the point. It borrows the text's memory.
	Fraction []byte
}

// A Moment is a finite Date, DateTime or Instant, taken apart. Its day may be zero or impossible.
type Moment struct {
	Year, Month, Day int
	BC               bool
	Clock
}

// cutField reads a number of least to most digits, and then the separator, unless that is 0.
func cutField(text []byte, least, most int, separator byte) (n int, rest []byte, ok bool) {
	digits, rest := cutDigits(text)
	if len(digits) < least || len(digits) > most {
		return 0, nil, false
	}
	for _, d := range digits {
		n = n*10 + int(d-'0')
	}
	if separator == 0 {
		return n, rest, true
	}
	if len(rest) == 0 || rest[0] != separator {
		return 0, nil, false
	}
	return n, rest[1:], true
}

// ParseClock reads a Time or a Duration.
func ParseClock(text []byte) (c Clock, ok bool) {
	text, c.Negative = bytes.CutPrefix(text, []byte("-"))
	// A field that fails leaves no text, so that all after it fail too.
	c.Hours, text, _ = cutField(text, 2, 12, ':')
	c.Minutes, text, _ = cutField(text, 2, 2, ':')
	if c.Seconds, text, ok = cutField(text, 2, 2, 0); len(text) > 1 && text[0] == '.' {
		c.Fraction, text = cutDigits(text[1:])
	}
	return c, ok && len(text) == 0 && c.Minutes < 60 && c.Seconds < 60
}

// ParseMoment reads a finite Date, DateTime or Instant. A Date's Clock is zero.
func ParseMoment(text []byte) (m Moment, ok bool) {
	text, m.BC = bytes.CutSuffix(text, []byte(" BC"))
	m.Year, text, _ = cutField(text, 4, 9, '-')
	m.Month, text, _ = cutField(text, 2, 2, '-')
	if m.Day, text, ok = cutField(text, 2, 2, 0); ok && len(text) > 0 {
		m.Clock, ok = ParseClock(text[1:])
		ok = ok && text[0] == ' ' && !m.Negative && m.Hours < 24
	}
	return m, ok && m.Month <= 12 && m.Day <= 31
}

// ErrZeroDate is the Unfit of a Moment that is not Real, for a target that holds no others.
var ErrZeroDate = &Unfit{Case: ZeroDate, Reason: "it is a zero or impossible date"}

// Real reports whether the Gregorian calendar has the day. It has no year 0.
func (m Moment) Real() bool {
	return m.Year > 0 && m.Month > 0 && m.Day > 0 && (m.Day <= 28 || m.midnight().Day() == m.Day)
}

func (m Moment) midnight() time.Time {
	year := m.Year
	if m.BC {
		year = 1 - year
	}
	return time.Date(year, time.Month(m.Month), m.Day, 0, 0, 0, 0, time.UTC)
}

func (m Moment) nextDay() Moment {
	year, month, day := m.midnight().AddDate(0, 0, 1).Date()
	if year <= 0 {
		return Moment{Year: 1 - year, Month: int(month), Day: day, BC: true}
	}
	return Moment{Year: year, Month: int(month), Day: day}
}

func appendField(dst []byte, n, width int) []byte {
	if n >= 10 || width > 1 {
		dst = appendField(dst, n/10, width-1)
	}
	return append(dst, byte('0'+n%10))
}

// WholeSeconds returns the clock's length, without its sign and its fraction.
func (c Clock) WholeSeconds() int { return (c.Hours*60+c.Minutes)*60 + c.Seconds }

// Append writes the clock in its neutral form.
func (c Clock) Append(dst []byte) []byte {
	if c.Negative {
		dst = append(dst, '-')
	}
	dst = append(appendField(dst, c.Hours, 2), ':')
	dst = append(appendField(dst, c.Minutes, 2), ':')
	if dst = appendField(dst, c.Seconds, 2); len(c.Fraction) > 0 {
		dst = append(append(dst, '.'), c.Fraction...)
	}
	return dst
}

// Append writes the moment as a Date, or else as a DateTime or an Instant.
func (m Moment) Append(dst []byte, as change.Kind) []byte {
	dst = append(appendField(dst, m.Year, 4), '-')
	dst = append(appendField(dst, m.Month, 2), '-')
	if dst = appendField(dst, m.Day, 2); as != change.Date {
		dst = m.Clock.Append(append(dst, ' '))
	}
	if m.BC {
		dst = append(dst, " BC"...)
	}
	return dst
}

// cut drops the fractional digits beyond scale, and reports whether they were all 0.
func (c *Clock) cut(scale int) (exact bool) {
	exact = len(bytes.TrimRight(c.Fraction, "0")) <= scale
	c.Fraction = c.Fraction[:min(scale, len(c.Fraction))]
	return exact
}

func (c Clock) isZero() bool { return c.Hours+c.Minutes+c.Seconds == 0 && c.cut(0) }

// withinDay reports whether the clock is from 00:00:00 to 24:00:00.
func (c Clock) withinDay() bool {
	c.Hours -= 24
	return !c.Negative && (c.Hours < 0 || c.isZero())
}

func (c Clock) rounded(scale int) Clock {
	up := len(c.Fraction) > scale && c.Fraction[scale] >= '5'
	if c.cut(scale); !up {
		c.Negative = c.Negative && !c.isZero()
		return c
	}
	if c.Fraction = bytes.Clone(bytes.TrimRight(c.Fraction, "9")); len(c.Fraction) > 0 {
		c.Fraction[len(c.Fraction)-1]++
		return c
	}
	seconds := c.WholeSeconds() + 1
	return Clock{Negative: c.Negative, Hours: seconds / 3600, Minutes: seconds / 60 % 60, Seconds: seconds % 60}
}

func tooFine(scale int) *Unfit {
	return unfit(Precision, "its seconds have more than the column's %d digits after the point", scale)
}

func fitMoment(from, to change.Type) (_ Fitting, allowed bool) {
	k, day := kind(from), to.Kind == change.Date
	if !among(k, change.Date, change.DateTime, change.Instant, change.String) {
		return Fitting{}, false
	}
	narrower := k == change.String || k != change.Date && (day || from.Scale > to.Scale)
	if !narrower && day == (k == change.Date) {
		return Fitting{}, true
	}
	inexact := tooFine(to.Scale)
	if day {
		inexact = unfit(Precision, "it has a time of day, and the column keeps only the date")
	}
	return Fitting{Narrower: narrower, Round: roundMoment(to), Convert: func(dst, value []byte) ([]byte, error) {
		m, ok := ParseMoment(value)
		switch {
		case !ok && bytes.HasSuffix(value, []byte("infinity")) && !IsFinite(value):
			return append(dst, value...), nil
		case !ok:
			return dst, ErrMalformed
		case day && !m.isZero() || !m.cut(to.Scale):
			return dst, inexact
		}
		return m.Append(dst, to.Kind), nil
	}}, true
}

func roundMoment(to change.Type) Convert {
	return func(dst, value []byte) ([]byte, error) {
		m, ok := ParseMoment(value)
		if !ok {
			return dst, ErrMalformed
		}
		if to.Kind == change.Date {
			m.Clock = Clock{Hours: m.Hours / 12 * 24}
		}
		if m.Clock = m.rounded(to.Scale); m.Hours == 24 {
			if !m.Real() {
				return dst, ErrZeroDate
			}
			m = m.nextDay()
		}
		return m.Append(dst, change.DateTime), nil
	}
}

// cutClock parts an interval's text before the hours, minutes and seconds that end it.
func cutClock(value []byte) (days, clock []byte) {
	i := bytes.LastIndexAny(value, " +") + 1
	return value[:i], value[i:]
}

func fitClock(from, to change.Type) (_ Fitting, allowed bool) {
	k, intervals := kind(from), from.Kind == change.Interval && to.Kind == change.Interval
	switch {
	case !among(k, change.Time, change.Duration, change.Interval, change.String):
		return Fitting{}, false
	case from.Scale <= to.Scale && (k == to.Kind || k == change.Time || k == change.Duration && to.Kind == change.Interval):
		return Fitting{}, true
	}
	inexact, outside := tooFine(to.Scale), unfit(Range, "it is not a time of day")
	return Fitting{Narrower: true, Convert: func(dst, value []byte) ([]byte, error) {
		days, clock := cutClock(value)
		c, ok := ParseClock(clock)
		switch {
		case !ok && intervals:
			return append(dst, value...), nil
		case (!ok || len(days) > 0) && k == change.Interval && !intervals:
			return dst, unfit(Range, "it has days or months, which have no fixed length")
		case !ok || len(days) > 0 && !intervals:
			return dst, ErrMalformed
		case to.Kind == change.Time && !c.withinDay():
			return dst, outside
		case !c.cut(to.Scale):
			return dst, inexact
		}
		return c.Append(append(dst, days...)), nil
	}, Round: func(dst, value []byte) ([]byte, error) {
		days, clock := cutClock(value)
		c, ok := ParseClock(clock)
		if !ok {
			return dst, ErrMalformed
		}
		return c.rounded(to.Scale).Append(append(dst, days...)), nil
	}}, true
}
