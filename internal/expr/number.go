package expr

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"strconv"
)

const (
	mostDigits     = 10_000
	quotientDigits = 34
	smallDigits    = 18 // always fit an int64
)

// A number is an integer divided by ten to the power of scale, which is never negative.
// The integer is large, which is never modified, or else small, which is never math.MinInt64.
type number struct {
	small int64
	large *big.Int
	scale int32
	// beyond is not 0 for what is not finite. It orders those as PostgreSQL does.
	beyond int8
}

var nonFinite = map[string]int8{"-Infinity": -1, "Infinity": 1, "NaN": 2}

var powers = func() (p [smallDigits + 1]int64) {
	p[0] = 1
	for i := range smallDigits {
		p[i+1] = p[i] * 10
	}
	return p
}()

func power(n int32) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// parseNumber reads digits with a sign, a point, an exponent and spaces around, each optional.
func parseNumber(text []byte) (n number, ok bool) {
	digits, point := text, -1
	if len(text) > 0 && text[0] == '-' {
		digits = text[1:]
	}
	if len(digits) == 0 || len(digits) > smallDigits {
		return parseAnyNumber(text)
	}
	for i, d := range digits {
		switch {
		case d-'0' <= 9:
			n.small = n.small*10 + int64(d-'0')
		case d == '.' && point < 0 && i > 0:
			point, n.scale = i, int32(len(digits)-i-1)
		default:
			return parseAnyNumber(text)
		}
	}
	if len(digits) < len(text) {
		n.small = -n.small
	}
	return n, true
}

func parseAnyNumber(text []byte) (number, bool) {
	text = bytes.Trim(text, " ")
	if beyond := nonFinite[string(text)]; beyond != 0 {
		return number{beyond: beyond}, true
	}
	var exponent int64
	if i := bytes.IndexAny(text, "eE"); i >= 0 {
		var err error
		if exponent, err = strconv.ParseInt(string(text[i+1:]), 10, 16); err != nil {
			return number{}, false
		}
		text = text[:i]
	}
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	if int64(len(text))+max(exponent, -exponent) > mostDigits || bytes.ContainsAny(fraction, "+-") {
		return number{}, false
	}
	integer, ok := new(big.Int).SetString(string(whole)+string(fraction), 10)
	if !ok {
		return number{}, false
	}
	return fromBig(integer, int32(len(fraction))-int32(exponent)), true
}

// fromBig takes over the integer. The scale may be negative.
func fromBig(integer *big.Int, scale int32) number {
	if scale < 0 {
		integer, scale = integer.Mul(integer, power(-scale)), 0
	}
	if integer.BitLen() < 64 {
		return number{small: integer.Int64(), scale: scale}
	}
	return number{large: integer, scale: scale}
}

// bigAt returns a new integer that stands for n at a scale no less than its own.
func (n number) bigAt(scale int32) *big.Int {
	integer := power(scale - n.scale)
	if n.large != nil {
		return integer.Mul(integer, n.large)
	}
	return integer.Mul(integer, big.NewInt(n.small))
}

func (n number) isZero() bool {
	return n.beyond == 0 && n.small == 0 && (n.large == nil || n.large.Sign() == 0)
}

// trimmed drops the zeros that end the fraction.
func (n number) trimmed() number {
	for n.large != nil && n.scale > 0 {
		tenth, rest := new(big.Int).QuoRem(n.large, big.NewInt(10), new(big.Int))
		if rest.Sign() != 0 {
			return n
		}
		n = fromBig(tenth, n.scale-1)
	}
	for n.scale > 0 && n.small%10 == 0 {
		n.small, n.scale = n.small/10, n.scale-1
	}
	return n
}

// whole returns the number, if it is an int64.
func (n number) whole() (int64, bool) {
	n = n.trimmed()
	return n.small, n.scale == 0 && n.large == nil && n.beyond == 0
}

// append writes the neutral form of a decimal.
func (n number) append(dst []byte) []byte {
	if n.beyond != 0 {
		return append(dst, [...]string{"-Infinity", "", "Infinity", "NaN"}[n.beyond+1]...)
	}
	var room [20]byte
	digits := strconv.AppendInt(room[:0], n.small, 10)
	if n.large != nil {
		digits = n.large.Append(nil, 10)
	}
	if n.scale == 0 {
		return append(dst, digits...)
	}
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	point := len(digits) - int(n.scale)
	if point > 0 {
		return append(append(append(dst, digits[:point]...), '.'), digits[point:]...)
	}
	return append(pad(append(dst, "0."...), '0', -point), digits...)
}

func pad(dst []byte, with byte, count int) []byte {
	for range count {
		dst = append(dst, with)
	}
	return dst
}

func smallProduct(a, b int64) (product int64, fits bool) {
	high, low := bits.Mul64(uint64(max(a, -a)), uint64(max(b, -b)))
	return a * b, high == 0 && low <= math.MaxInt64
}

// aligned returns both integers at the greater scale, if they are small there.
func aligned(a, b number) (x, y int64, fits bool) {
	x, y = a.small, b.small
	switch gap := a.scale - b.scale; {
	case a.large != nil || b.large != nil || gap > smallDigits || gap < -smallDigits:
	case gap == 0:
		fits = true
	case gap > 0:
		y, fits = smallProduct(y, powers[gap])
	default:
		x, fits = smallProduct(x, powers[-gap])
	}
	return x, y, fits
}

func (n number) compare(other number) int {
	if n.beyond != 0 || other.beyond != 0 {
		return cmp.Compare(n.beyond, other.beyond)
	}
	if x, y, fits := aligned(n, other); fits {
		return cmp.Compare(x, y)
	}
	scale := max(n.scale, other.scale)
	return n.bigAt(scale).Cmp(other.bigAt(scale))
}

var (
	errDivision = errors.New("division by zero")
	errDigits   = fmt.Errorf("a number may have at most %d digits", mostDigits)
)

// operations are the arithmetic operators, on finite numbers.
var operations = map[string]func(a, b number) (number, error){"+": add, "-": subtract, "*": multiply, "/": divide, `\`: remainder}

func bounded(integer *big.Int, scale int32) (number, error) {
	n := fromBig(integer, scale)
	if n.scale > mostDigits || float64(integer.BitLen()-1) > mostDigits*math.Ln10/math.Ln2 {
		return number{}, errDigits
	}
	return n, nil
}

func add(a, b number) (number, error) {
	scale := max(a.scale, b.scale)
	if x, y, fits := aligned(a, b); fits && (x+y > x) == (y > 0) && x+y != math.MinInt64 {
		return number{small: x + y, scale: scale}, nil
	}
	x := a.bigAt(scale)
	return bounded(x.Add(x, b.bigAt(scale)), scale)
}

func subtract(a, b number) (number, error) {
	if b.small = -b.small; b.large != nil {
		b.large = new(big.Int).Neg(b.large)
	}
	return add(a, b)
}

func multiply(a, b number) (number, error) {
	scale := a.scale + b.scale
	if product, fits := smallProduct(a.small, b.small); fits && a.large == nil && b.large == nil && scale <= mostDigits {
		return number{small: product, scale: scale}, nil
	}
	x := a.bigAt(a.scale)
	return bounded(x.Mul(x, b.bigAt(b.scale)), scale)
}

func remainder(a, b number) (number, error) {
	if b.isZero() {
		return number{}, errDivision
	}
	scale := max(a.scale, b.scale)
	if x, y, fits := aligned(a, b); fits {
		return number{small: x % y, scale: scale}, nil
	}
	x := a.bigAt(scale)
	return bounded(x.Rem(x, b.bigAt(scale)), scale)
}

// divide rounds to quotientDigits, or to a whole number if that has more, with halves away from zero.
func divide(a, b number) (number, error) {
	if b.isZero() {
		return number{}, errDivision
	}
	x, y, fits := aligned(a, b)
	for scale := int32(0); fits; scale++ {
		if x%y == 0 {
			return number{small: x / y, scale: scale}, nil
		}
		x, fits = smallProduct(x, 10)
	}
	common := max(a.scale, b.scale)
	dividend, divisor := a.bigAt(common), b.bigAt(common)
	sign := big.NewInt(int64(dividend.Sign() * divisor.Sign()))
	upper, lower := dividend.Abs(dividend).String(), divisor.Abs(divisor).String()
	wholeDigits := len(upper) - len(lower)
	if width := max(len(upper), len(lower)); bytes.Compare(pad([]byte(upper), '0', width-len(upper)), pad([]byte(lower), '0', width-len(lower))) >= 0 {
		wholeDigits++
	}
	scale := int32(max(0, quotientDigits-wholeDigits))
	dividend.Mul(dividend, power(scale)).Add(dividend, new(big.Int).Rsh(divisor, 1))
	quotient, err := bounded(dividend.Quo(dividend, divisor).Mul(dividend, sign), scale)
	return quotient.trimmed(), err
}
