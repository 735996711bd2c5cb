package change

import (
	"encoding/binary"
	"iter"
)

// An AttrTag names an optional attribute of a record. Readers pass over tags
// that they do not know, so a new one needs no new trail format.
type AttrTag uint8

// The attributes.
const (
	AttrBody      AttrTag = 1 // the JSON of OpCreate, OpAlter and OpSequences
	AttrOrigin    AttrTag = 2 // the replication origin that made the change
	AttrUserToken AttrTag = 3 // name, a zero byte, value; may repeat
	// AttrCascades has no bytes. It marks a delete or an update that set off its
	// table's Cascades, whose effects the trail does not hold.
	AttrCascades AttrTag = 4
	// AttrWhole has no bytes. It marks an OpLoadBegin whose transaction also holds all the table's
	// rows and its OpLoadEnd, so that a target's readers can see the old rows until it commits.
	AttrWhole AttrTag = 5
	// AttrReloadAll marks an OpMarker that begins a transaction, and says that a load of every table follows. It has no
	// bytes if each of them is loaded whole, which replaces the rows even on a target that has forgotten its earlier loads.
	AttrReloadAll AttrTag = 6
)

// Attrs is a packed list of attributes: tag, varint length, bytes.
type Attrs []byte

// With appends an attribute.
func (a Attrs) With(tag AttrTag, value []byte) Attrs {
	return append(binary.AppendUvarint(append(a, byte(tag)), uint64(len(value))), value...)
}

// All yields the attributes in order, stopping at one that is malformed.
func (a Attrs) All() iter.Seq2[AttrTag, []byte] {
	return func(yield func(AttrTag, []byte) bool) {
		for rest := a; len(rest) > 1; {
			size, n := binary.Uvarint(rest[1:])
			if n <= 0 || size > uint64(len(rest)-1-n) {
				return
			}
			end := 1 + n + int(size)
			if !yield(AttrTag(rest[0]), rest[1+n:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

// Without returns the attributes that have another tag.
func (a Attrs) Without(tag AttrTag) (rest Attrs) {
	for t, value := range a.All() {
		if t != tag {
			rest = rest.With(t, value)
		}
	}
	return rest
}

// Has reports whether an attribute with the tag is there.
func (a Attrs) Has(tag AttrTag) bool { return len(a) > 0 && a.Get(tag) != nil }

// Get returns the first attribute with the tag, or nil.
func (a Attrs) Get(tag AttrTag) []byte {
	for t, value := range a.All() {
		if t == tag {
			return value
		}
	}
	return nil
}
