package expr

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A part is one piece of a date's format.
type part uint8

const (
	literalPart part = iota
	yearPart
	centuryPart
	shortYearPart
	monthPart
	dayPart
	yearDayPart
	hourPart
	minutePart
	secondPart
	fractionPart
	monthNamePart
	// These are for output only.
	weekday0Part
	weekday1Part
	weekdayNamePart
	// These are numbers that stand for a whole date, and are a format by themselves.
	julianTimePart
	julianDayPart
	unixPart
)

type descriptor struct {
	name  string
	part  part
	width int
}

// descriptors has each name before those that it begins with. A run of F is read apart.
var descriptors = []descriptor{
	{"YYYY", yearPart, 4}, {"YY", shortYearPart, 2}, {"CC", centuryPart, 2},
	{"MMM", monthNamePart, 3}, {"MM", monthPart, 2}, {"DDD", yearDayPart, 3}, {"DD", dayPart, 2},
	{"DOW0", weekday0Part, 1}, {"DOW1", weekday1Part, 1}, {"DOWA", weekdayNamePart, 3},
	{"HH", hourPart, 2}, {"MI", minutePart, 2}, {"SS", secondPart, 2},
	{"JTSGMT", julianTimePart, 0}, {"JTSLCT", julianTimePart, 0}, {"JTS", julianTimePart, 0}, {"JUL", julianDayPart, 0},
	{"CDATE", unixPart, 0}, {"C", unixPart, 0},
}

// The Julian day number of 1970-01-01, and the microseconds from noon of day 0 to its start.
const (
	julianEpochDay  = 2_440_588
	julianEpochTime = (julianEpochDay*secondsPerDay - secondsPerDay/2) * 1_000_000
)

const (
	monthNames   = "JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC"
	weekdayNames = "SUNMONTUEWEDTHUFRISAT"
)

type format []descriptor

func parseFormat(call, s *syntax) (f format, _ *Error) {
	if err := checkLiteral(call, s); err != nil {
		return nil, err
	}
	for rest := strings.ToUpper(s.text); rest != ""; rest = rest[len(f[len(f)-1].name):] {
		i := slices.IndexFunc(descriptors, func(d descriptor) bool { return strings.HasPrefix(rest, d.name) })
		switch run := len(rest) - len(strings.TrimLeft(rest, "F")); {
		case i >= 0:
			f = append(f, descriptors[i])
		case run > 0 && run <= 9:
			f = append(f, descriptor{rest[:run], fractionPart, run})
		case (rest[0] >= 'A' && rest[0] <= 'Z' || rest[0]-'0' <= 9) && rest[0] != 'Z' && (rest[0] != 'T' || strings.HasPrefix(rest, "TTS")):
			return nil, errorAt(s.start, "@DATE has no descriptor at %.10q. It has YYYY, YY, CC, MM, MMM, DD, DDD, DOW0, DOW1, DOWA, HH, MI, SS, FFFFFF, JTS, JUL and C", rest)
		default:
			f = append(f, descriptor{rest[:1], literalPart, 1})
		}
	}
	if len(f) == 0 {
		return nil, errorAt(s.start, "a format of @DATE cannot be empty")
	}
	if len(f) > 1 && f.has(julianTimePart, julianDayPart, unixPart) {
		return nil, errorAt(s.start, "JTS, JUL and C are each a whole format: write nothing beside them")
	}
	return f, nil
}

func (f format) has(parts ...part) bool {
	return slices.ContainsFunc(f, func(d descriptor) bool { return slices.Contains(parts, d.part) })
}

// counted reports whether the format is one number for a whole date.
func (f format) counted() bool { return f[0].part >= julianTimePart }

func (f format) width() (n int) {
	for _, d := range f {
		n += d.width
	}
	return n
}

// fields are the parts of a date that inputs have given.
type fields struct {
	value [monthNamePart]int
	given [monthNamePart]bool
}

func (f *fields) set(p part, n int) { f.value[p], f.given[p] = n, true }

func fieldsOf(t time.Time) (f fields) {
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	f.value = [...]int{
		yearPart: year, centuryPart: year / 100, shortYearPart: year % 100, monthPart: int(month), dayPart: day, yearDayPart: t.YearDay(),
		hourPart: hour, minutePart: minute, secondPart: second, fractionPart: t.Nanosecond(),
	}
	return f
}

// take sets the fields that a format names from a moment.
func (f *fields) take(from format, t time.Time) {
	all := fieldsOf(t)
	if from.counted() {
		for _, p := range [...]part{yearPart, monthPart, dayPart, hourPart, minutePart, secondPart, fractionPart} {
			if p <= dayPart || from[0].part != julianDayPart {
				f.set(p, all.value[p])
			}
		}
		return
	}
	for _, d := range from {
		switch d.part {
		case monthNamePart:
			f.set(monthPart, all.value[monthPart])
		case shortYearPart:
			f.set(centuryPart, all.value[centuryPart])
			fallthrough
		default:
			f.set(d.part, all.value[d.part])
		}
	}
}

// read sets fields from text that is in a format.
func (f *fields) read(from format, text []byte) bool {
	r := cursor{rest: text}
	for i, d := range from {
		switch d.part {
		case literalPart:
			if len(r.rest) == 0 && i == len(from)-2 && from[i+1].part == fractionPart {
				return r.done() // a whole second is often written without a fraction
			}
			beforeTime := d.name == ":" && i+1 < len(from) && from[i+1].part == hourPart
			if !beforeTime || !r.accept(' ') {
				r.expect(d.name[0])
			}
		case monthNamePart:
			month := 0
			for month < 12 && !bytes.EqualFold(r.rest[:min(3, len(r.rest))], []byte(monthNames[3*month:][:3])) {
				month++
			}
			if month == 12 {
				return false
			}
			r.rest = r.rest[3:]
			f.set(monthPart, month+1)
		case fractionPart:
			f.set(d.part, r.fraction(d.width))
		default:
			least := d.width
			if delimited := (i == 0 || from[i-1].part == literalPart) && (i == len(from)-1 || from[i+1].part == literalPart); delimited && d.part >= monthPart {
				least = 1
			}
			f.set(d.part, r.digits(least, d.width))
		}
	}
	return r.done()
}

// moment puts the fields together, and reports whether there is such a time.
func (f *fields) moment() (time.Time, bool) {
	v := f.value
	switch {
	case f.given[yearPart]:
	case f.given[centuryPart]:
		v[yearPart] = v[centuryPart]*100 + v[shortYearPart]
	case v[shortYearPart] < 50:
		v[yearPart] = 2000 + v[shortYearPart]
	default:
		v[yearPart] = 1900 + v[shortYearPart]
	}
	for _, p := range [...]part{monthPart, dayPart} {
		if !f.given[p] {
			v[p] = 1
		}
	}
	t, exists := midnight(v[yearPart], v[monthPart], v[dayPart])
	if f.given[yearDayPart] {
		t = time.Date(v[yearPart], 1, v[yearDayPart], 0, 0, 0, 0, time.UTC)
		year, month, day := t.Date()
		exists = year == v[yearPart] && (!f.given[monthPart] || int(month) == v[monthPart]) && (!f.given[dayPart] || day == v[dayPart])
	}
	clock := time.Duration((v[hourPart]*60+v[minutePart])*60+v[secondPart])*time.Second + time.Duration(v[fractionPart])
	return t.Add(clock), exists && v[yearPart] >= 1 && v[yearPart] <= 9999 && v[hourPart] < 24 && v[minutePart] < 60 && v[secondPart] < 60
}

// fromCount reads JTS, JUL or C.
func (f format) fromCount(n int64) (_ time.Time, ok bool) {
	switch f[0].part {
	case julianTimePart:
		return time.UnixMicro(n - julianEpochTime).UTC(), n >= 0
	case julianDayPart:
		return time.Unix((n-julianEpochDay)*secondsPerDay, 0).UTC(), n >= 0 && n < 1e9
	}
	return time.Unix(n, 0).UTC(), max(n, -n) < 1e14
}

func (f format) append(dst []byte, t time.Time) []byte {
	all := fieldsOf(t)
	for _, d := range f {
		switch d.part {
		case literalPart:
			dst = append(dst, d.name...)
		case monthNamePart:
			dst = append(dst, monthNames[3*(all.value[monthPart]-1):][:3]...)
		case weekdayNamePart:
			dst = append(dst, weekdayNames[3*t.Weekday():][:3]...)
		case weekday0Part, weekday1Part:
			dst = append(dst, '0'+byte(t.Weekday())+byte(d.part-weekday0Part))
		case julianTimePart:
			dst = strconv.AppendInt(dst, t.UnixMicro()+julianEpochTime, 10)
		case julianDayPart:
			dst = strconv.AppendInt(dst, dayOf(t)+julianEpochDay, 10)
		case unixPart:
			dst = strconv.AppendInt(dst, t.Unix(), 10)
		default:
			n := all.value[d.part]
			if d.part == fractionPart {
				n /= int(powers[9-d.width])
			}
			dst = pad(dst, '0', d.width)
			for i := len(dst) - 1; n > 0; i, n = i-1, n/10 {
				dst[i] += byte(n % 10)
			}
		}
	}
	return dst
}
