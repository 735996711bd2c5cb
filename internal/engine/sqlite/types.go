package sqlite

import (
	"slices"
	"strings"

	"strait/internal/change"
)

// An affinity is what a column does to the values that it is given.
type affinity int

const (
	noAffinity      affinity = iota // nothing
	textAffinity                    // turns numbers into text
	numericAffinity                 // turns text that looks like a number into one, and a whole float into an integer
	integerAffinity                 // the same
	realAffinity                    // turns all those into floats
)

// affinityOf follows SQLite's rules, whose order matters.
func affinityOf(declared string) affinity {
	declared = fold(declared)
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(declared, part) })
	}
	switch {
	case has("int"):
		return integerAffinity
	case has("char", "clob", "text"):
		return textAffinity
	case has("blob") || declared == "":
		return noAffinity
	case has("real", "floa", "doub"): //nolint:misspell // SQLite reads four letters
		return realAffinity
	}
	return numericAffinity
}

// A column takes its values as one of these.
var (
	asInteger = change.Type{Kind: change.Integer, Size: 8}
	asReal    = change.Type{Kind: change.Float, Size: 8}
	asText    = change.Type{Kind: change.String}
	asBlob    = change.Type{Kind: change.Bytes}
	// asNumber is an integer or a float, whichever holds the value.
	asNumber = change.Type{Kind: change.Decimal}
	// asLiteral is asNumber for a text that looks like one, and otherwise asText.
	asLiteral = change.Type{Kind: change.Other}
)

// naturalType returns the one that holds every value of another engine's type.
func naturalType(t change.Type) change.Type {
	switch k := t.Kind; {
	case t.Array:
	case k == change.Boolean, k == change.Integer && t.Size > 0 && (t.Size < 8 || t.Size == 8 && !t.Unsigned):
		return asInteger
	case k == change.Float:
		return asReal
	case k == change.Bytes, k == change.Geometry:
		return asBlob
	}
	return asText
}

var typeNames = map[change.Type]string{asInteger: "INTEGER", asReal: "REAL", asText: "TEXT", asBlob: "BLOB"}

func createdType(t change.Type) string { return typeNames[naturalType(t)] }

// taking describes the column as a place for another's values. A declared length or
// precision counts for nothing, as in SQLite itself.
func (c column) taking(source change.Column) change.Column {
	from := source.Type
	to := naturalType(from)
	switch affinityOf(c.declared) {
	case textAffinity:
		to = asText
	case integerAffinity:
		to = asInteger
	case realAffinity:
		to = asReal
	case numericAffinity:
		switch {
		case from.Array:
		case from.Kind == change.Integer:
			to = asInteger
		case from.Kind == change.Decimal:
			to = asNumber
		case from.Kind == change.String && source.Neutral:
			to = asLiteral
		}
	case noAffinity:
		if source.Neutral && from.Kind == change.Integer {
			to = asInteger
		}
	}
	return change.Column{Name: c.name, Native: c.declared, Type: to, NotNull: c.notNull || c.isRowID, Equality: c.equality}
}
