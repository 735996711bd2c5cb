package change

// A Column has both its engine's type and a neutral one, so that an engine
// converts to and from the neutral types and needs to know no other engine.
type Column struct {
	Name    string `json:"name"`
	Native  string `json:"native"`
	Type    Type   `json:"type"`
	NotNull bool   `json:"not_null,omitempty"`
	// Charset and Collation are the engine's names, where each column has its own.
	Charset   string   `json:"charset,omitempty"`
	Collation string   `json:"collation,omitempty"`
	Equality  Equality `json:"equality,omitzero"`
	// Labels are those of an Enum or a Set, in order.
	Labels []string `json:"labels,omitempty"`
	Detail Detail   `json:"detail,omitzero"`
	// Neutral marks a column that a mapping computes. Its values are in the neutral form
	// of its Type, not in the source's. It is never stored.
	Neutral bool `json:"-"`
}

// Detail is what only the schemas of events need to know about a column. An Outline's columns have none.
type Detail struct {
	// Base is the engine's type beneath a domain.
	Base string `json:"base,omitempty"`
	// Default is in a form that only the engine's own code reads, or nil if there is none.
	Default *string `json:"default,omitempty"`
	// ElementLabels are the Labels of an array's elements.
	ElementLabels []string `json:"element_labels,omitempty"`
	// KeyRank orders the columns of a key that has another order than its table.
	KeyRank int `json:"key_rank,omitempty"`
}

// Equality says which differences between two texts a column overlooks.
type Equality struct {
	Case           bool `json:"case,omitempty"`
	Accents        bool `json:"accents,omitempty"`
	TrailingSpaces bool `json:"trailing_spaces,omitempty"`
}

// A Type is a column's type in terms that every engine understands.
type Type struct {
	Kind Kind `json:"kind"`
	// Size is the bytes of a number or of Bytes, the characters of text or the bits
	// of a bit string. Zero means no limit.
	Size int `json:"size,omitempty"`
	// Fixed says that shorter values are padded to Size.
	Fixed    bool `json:"fixed,omitempty"`
	Unsigned bool `json:"unsigned,omitempty"`
	// Precision and Scale are a decimal's digits; a time's Scale is its
	// fractional digits.
	Precision int  `json:"precision,omitempty"`
	Scale     int  `json:"scale,omitempty"`
	Array     bool `json:"array,omitempty"`
}

// A Kind is a family of types.
type Kind string

// The kinds. Other is a type that only its own engine understands.
const (
	Boolean  Kind = "boolean"
	Integer  Kind = "integer"
	Decimal  Kind = "decimal"
	Float    Kind = "float"
	String   Kind = "string"
	Bytes    Kind = "bytes"
	Bits     Kind = "bits"
	Date     Kind = "date"
	Time     Kind = "time"
	DateTime Kind = "datetime" // without a zone
	Instant  Kind = "instant"  // a point in time, written in UTC
	Duration Kind = "duration" // a signed number of hours, minutes and seconds
	Interval Kind = "interval"
	UUID     Kind = "uuid"
	JSON     Kind = "json"
	Enum     Kind = "enum"
	Set      Kind = "set"
	Geometry Kind = "geometry"
	Other    Kind = "other"
)
