// Package neutral is where engines meet. Each converts its values to and from the
// forms below, and so needs to know no other engine.
//
//	Boolean         t or f
//	Integer         digits, after a minus sign if negative
//	Decimal         the same with a point, no exponent, and every digit of its scale; NaN, Infinity, -Infinity
//	Float           text that reads back as the same number at the type's Size; NaN, Infinity, -Infinity
//	String, Enum    UTF-8, which may hold NUL
//	Set             its labels, with commas between them
//	JSON            the document's text, in UTF-8
//	Bytes           the bytes themselves
//	Geometry        a four-byte little-endian SRID, then WKB
//	Bits            a 0 or 1 for each bit
//	Date            YYYY-MM-DD, perhaps with more digits of the year or " BC"; infinity, -infinity.
//	                It may be zero or impossible, as in 0000-00-00 and 2021-02-31.
//	Time            HH:MM:SS[.fraction], up to 24:00:00
//	Duration        [-]HH:MM:SS[.fraction], with as many digits of hours as it takes
//	DateTime        a Date's digits, a space and a Time, with " BC" last; infinity, -infinity
//	Instant         the same, in UTC and without an offset
//	UUID            36 characters, in lower case
//	Interval, Other, and any array: the source's own text, in UTF-8, which other engines keep as text
package neutral

import "strait/internal/change"

// A Convert appends a value, in another form, to dst. The nil Convert stands for one
// that would change nothing and refuse nothing.
type Convert func(dst, value []byte) ([]byte, error)

// A Dialect is an engine's way of writing values, in trails and to its targets.
type Dialect interface {
	// ToNeutral reads the values of one of the engine's columns.
	ToNeutral(from change.Column) (Convert, error)
	// FromNeutral writes neutral values of a type for one of the engine's columns, and
	// fails at once if that column can hold no such values. Its Convert returns an *Unfit
	// for what only the engine knows that the column cannot hold. Whatever the column's
	// Type shows (digits, length, range, labels) has been checked before.
	FromNeutral(from change.Type, to change.Column) (Convert, error)
}

// A Speller is a Dialect whose FromNeutral writes values that its engine reads, but would itself write otherwise.
type Speller interface {
	// Spell makes what FromNeutral has written into what a log of the column would hold.
	Spell(c change.Column) Convert
}

// An Unfit is a value that the target cannot hold as it is.
type Unfit struct {
	Case Case
	// Reason completes "the target cannot hold it, as ...", without quoting the value.
	Reason string
}

func (u *Unfit) Error() string { return u.Reason }

// A Case is a way of being unfit, for which the user may choose a rule.
type Case string

// The cases.
const (
	ZeroDate  Case = "ZERODATE"  // a date that is zero or impossible
	NUL       Case = "NUL"       // a NUL character, in text or JSON
	NonFinite Case = "NONFINITE" // NaN, or an infinite number or date
	Range     Case = "RANGE"     // too large, small, early, late or long
	Precision Case = "PRECISION" // more fractional digits than the column keeps
	Character Case = "CHARACTER" // bytes that are no text, or a character that the column's set lacks
	Label     Case = "LABEL"     // not one of an enumeration's labels
)
