package ddl

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog/value"
	"strait/internal/engine/mysql/mydb"
)

func isMoment(c *column) bool { return c.Type.Kind == change.DateTime || c.Type.Kind == change.Instant }

func presentTime(c *column) string {
	if c.Type.Scale > 0 {
		return fmt.Sprintf("CURRENT_TIMESTAMP(%d)", c.Type.Scale)
	}
	return "CURRENT_TIMESTAMP"
}

// setDefault comes after the column's type is settled.
func (p *parser) setDefault(c *column, l literal) {
	c.Default, c.DefaultExpression, c.formula = nil, "", nil
	switch {
	case l.form == noValue:
	case l.form == computed:
		c.DefaultExpression, c.formula = l.formula.String(), l.formula
	case l.form == present && isMoment(c) && (l.text == "" || l.text == fmt.Sprint(c.Type.Scale)):
		c.DefaultExpression = presentTime(c)
	default:
		constant, known := p.constant(c, l)
		// Outside strict mode MySQL ignores an empty default of a type that can have none.
		if c.Default = &constant; !known || !p.MariaDB && (isLong(c.DataType) || c.Type.Kind == change.JSON) {
			p.fail("the default of column %s has a form that Strait cannot evaluate", c.Name)
		}
	}
}

var (
	plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)
	anyNumber   = regexp.MustCompile(`^[-+]?(\d{1,100}\.?\d{0,100}|\.\d{1,100})([eE][-+]?\d{1,3})?$`)
	plainUUID   = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)
)

// constant gives the neutral form of what a column makes of a literal.
func (p *parser) constant(c *column, l literal) (neutral string, known bool) {
	isText := l.form == textual || l.form == numeric && plainNumber.MatchString(l.text) && !strings.HasPrefix(l.text, "-0")
	switch c.Type.Kind {
	case change.Integer, change.Decimal, change.Float:
		if l.form != numeric && l.form != textual || !anyNumber.MatchString(l.text) {
			return "", false
		}
		return numberIn(c, l.text)
	case change.String, change.JSON:
		if c.Type.Fixed {
			l.text = strings.TrimRight(l.text, " ")
		}
		isText = isText || l.form == bytewise && strings.HasPrefix(c.Charset, "utf8") && utf8.ValidString(l.text)
		return l.text, isText && p.holds(c.Collation, l.text) && (c.Type.Size == 0 || utf8.RuneCountInString(l.text) <= c.Type.Size)
	case change.Bytes:
		known = l.form == bytewise || isText && (isASCII(l.text) || strings.HasPrefix(p.Client, "utf8") || p.Client == "binary")
		if c.Type.Fixed {
			l.text += strings.Repeat("\x00", max(c.Type.Size-len(l.text), 0))
		}
		return l.text, known && c.DataType != "vector"
	case change.Bits:
		n, ok := new(big.Int).SetBytes([]byte(l.text)), l.form == bytewise || l.form == textual
		if l.form == numeric {
			n, ok = n.SetString(l.text, 10)
		}
		if !ok || !n.IsUint64() || c.Type.Size > 64 {
			return "", false
		}
		return fmt.Sprintf("%0*b", c.Type.Size, n.Uint64()), true
	case change.Enum, change.Set:
		neutral, known = labelsIn(c, l.text)
		return neutral, known && l.form == textual
	case change.Date, change.DateTime, change.Instant, change.Duration:
		return p.momentIn(c, l)
	case change.UUID:
		return strings.ToLower(l.text), l.form == textual && plainUUID.MatchString(l.text)
	case change.Other:
		address, err := netip.ParseAddr(l.text)
		return l.text, l.form == textual && err == nil && address.String() == l.text
	}
	return "", false
}

func numberIn(c *column, text string) (string, bool) {
	if c.Type.Kind == change.Float {
		f, err := strconv.ParseFloat(text, 64)
		// FLOAT(M,D) rounds by a rule of its own.
		var digits, scale int
		if fields, _ := fmt.Sscanf(strings.TrimPrefix(c.Native, c.DataType), "(%d,%d)", &digits, &scale); fields == 2 {
			rounded, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'f', min(scale, 40), 64), 64)
			if rounded != f && (c.Type.Size == 8 || float64(float32(rounded)) != f) {
				return "", false
			}
		}
		if c.Type.Size == 4 {
			f = float64(float32(f))
		}
		return string(value.AppendFloat(nil, f)), err == nil
	}
	exact, ok := new(big.Rat).SetString(text)
	if !ok {
		return "", false
	}
	neutral := exact.FloatString(c.Type.Scale)
	if rounded, _ := new(big.Rat).SetString(neutral); rounded.Cmp(exact) != 0 && strings.ContainsAny(text, "eE") {
		return "", false // a double rounds to even
	} else if rounded.Sign() == 0 {
		neutral = strings.TrimPrefix(neutral, "-")
	}
	return neutral, c.DataType != "year" || len(neutral) == 4 || text == "0000"
}

func labelsIn(c *column, text string) (string, bool) {
	wanted := []string{strings.TrimRight(text, " ")}
	if c.Type.Kind == change.Set && wanted[0] == "" {
		return "", true
	} else if c.Type.Kind == change.Set {
		wanted = strings.Split(wanted[0], ",")
	}
	var found []string
	for _, label := range c.Labels {
		if slices.ContainsFunc(wanted, func(w string) bool { return w == label || c.Equality.Case && strings.EqualFold(w, label) }) {
			found = append(found, label)
		}
	}
	return strings.Join(found, ","), len(found) == len(wanted)
}

const zeroMoment = "0000-00-00 00:00:00"

var (
	plainMoment   = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d:\d\d)(?:\.(\d{1,6}))?)?$`)
	plainDuration = regexp.MustCompile(`^()(-?[1-9]\d\d:\d\d:\d\d|-?\d\d:\d\d:\d\d)(?:\.(\d{1,6}))?$`)
)

func (p *parser) momentIn(c *column, l literal) (string, bool) {
	form, zero := plainMoment, zeroMoment
	if c.Type.Kind == change.Duration {
		form, zero = plainDuration, "00:00:00"
	}
	if l.form == numeric && l.text == "0" {
		l = literal{form: textual, text: zero}
	}
	parts := form.FindStringSubmatch(l.text)
	if parts == nil || l.form != textual || len(strings.TrimRight(parts[3], "0")) > c.Type.Scale || strings.HasPrefix(l.text, "-00:00:00") {
		return "", false
	}
	date, clock := parts[1], (parts[2] + "00:00:00")[:max(len(parts[2]), 8)]
	if c.Type.Kind == change.Date {
		return date, clock == "00:00:00"
	}
	moment, known := strings.TrimSpace(date+" "+clock), true
	if c.Type.Kind == change.Instant && moment != zeroMoment {
		moment, known = p.between(moment, p.Zone, utc)
	}
	return moment + fraction(parts[3], c.Type.Scale), known
}

func fraction(digits string, scale int) string {
	if scale == 0 {
		return ""
	}
	return "." + (digits + "000000")[:scale]
}

func (p *parser) between(moment, from, to string) (string, bool) {
	if from == to || from == "" || to == "" {
		return moment, from == to
	}
	converted, err := p.Convert(moment, from, to)
	return converted, err == nil && len(converted) == len(zeroMoment)
}

// defaultSQL spells a constant for a connection with the pinned settings.
func defaultSQL(c *column) string {
	switch constant := *c.Default; {
	case c.Type.Kind == change.Bits:
		return "b'" + constant + "'"
	case c.Type.Kind == change.Bytes && (!isASCII(constant) || strings.Contains(constant, "\x00")):
		return "0x" + hex.EncodeToString([]byte(constant))
	case c.DataType == "year" && constant == "0":
		return "0000"
	case c.Type.Kind == change.Integer || c.Type.Kind == change.Decimal || c.Type.Kind == change.Float:
		return constant
	default:
		return mydb.Literal(constant)
	}
}
