package debezium

import (
	"bytes"
	"errors"
	"math"
	"strconv"

	"strait/internal/envelope"
	"strait/internal/neutral"
)

const (
	secondsInDay = 24 * 60 * 60
	microsInDay  = secondsInDay * 1_000_000
	// Debezium's year has 365.25 days.
	microsInMonth = microsInDay * 1461 / 48
)

var errLongInterval = errors.New("it is too long to count in microseconds")

// interval encodes "1 year -2 mons +3 days -04:05:06.7" as microseconds.
func interval() envelope.Encoding {
	return envelope.Encoding{Schema: envelope.Schema{Type: envelope.TypeInt64}, Append: func(dst, value []byte) ([]byte, error) {
		switch string(value) {
		case "infinity":
			return strconv.AppendInt(dst, math.MaxInt64, 10), nil
		case "-infinity":
			return strconv.AppendInt(dst, math.MinInt64, 10), nil
		}
		var total int64
		for more := true; more; more = len(value) > 0 {
			part, rest, err := cutIntervalPart(value)
			if err != nil {
				return dst, err
			}
			if sum := total + part; sum > total != (part > 0) {
				return dst, errLongInterval
			}
			total, value = total+part, rest
		}
		return strconv.AppendInt(dst, total, 10), nil
	}}.Named("io.debezium.time.MicroDuration")
}

func cutIntervalPart(text []byte) (micros int64, rest []byte, err error) {
	amount, rest, _ := bytes.Cut(text, []byte(" "))
	if clock, ok := neutral.ParseClock(bytes.TrimPrefix(amount, []byte("+"))); ok {
		micros, err = envelope.Micros(clock)
		return micros, rest, err
	}
	n, err := strconv.ParseInt(string(amount), 10, 32)
	word, rest, _ := bytes.Cut(rest, []byte(" "))
	var unit int64
	switch string(bytes.TrimSuffix(word, []byte("s"))) {
	case "year":
		unit = 12 * microsInMonth
	case "mon":
		unit = microsInMonth
	case "day":
		unit = microsInDay
	}
	if err != nil || unit == 0 {
		return 0, nil, neutral.ErrMalformed
	} else if max(n, -n) > math.MaxInt64/unit {
		return 0, nil, errLongInterval
	}
	return n * unit, rest, nil
}

// zonedTime encodes 12:00:00+05:30 in UTC, as 06:30:00Z.
func zonedTime() envelope.Encoding {
	return envelope.Encoding{Schema: envelope.Schema{Type: envelope.TypeString}, Zero: `"00:00:00Z"`, Append: func(dst, value []byte) ([]byte, error) {
		sign := max(0, bytes.LastIndexAny(value, "+-"))
		clock, ok := neutral.ParseClock(value[:sign])
		if !ok {
			return dst, neutral.ErrMalformed
		}
		// An offset leaves out minutes and seconds that are zero.
		const zero = "00:00:00"
		var room [len(zero)]byte
		digits := value[sign+1:]
		copy(room[:], zero)
		copy(room[:], digits)
		offset, ok := neutral.ParseClock(room[:])
		if !ok || len(digits) > len(zero) {
			return dst, neutral.ErrMalformed
		}
		ahead := offset.WholeSeconds()
		if value[sign] == '-' {
			ahead = -ahead
		}
		utc := ((clock.WholeSeconds()-ahead)%secondsInDay + secondsInDay) % secondsInDay
		clock = neutral.Clock{Hours: utc / 3600, Minutes: utc / 60 % 60, Seconds: utc % 60, Fraction: clock.Fraction}
		return append(envelope.AppendClock(append(dst, '"'), clock, 0), 'Z', '"'), nil
	}}.Named("io.debezium.time.ZonedTime")
}
