// Package envelope turns records into change events in JSON: Debezium's, as Kafka Connect's
// JsonConverter writes them, or in GoldenGate's layout. It knows no engine and no transport.
// An engine supplies a Vocabulary, built from this package's Encodings.
package envelope

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"

	"strait/internal/change"
)

// A Layout is the shape of an event.
type Layout uint8

// The layouts. Checkpoints in Kafka store these numbers.
const (
	Debezium Layout = iota
	GoldenGate
)

// Decimals says how exact numbers are written, as Debezium's decimal.handling.mode does.
type Decimals uint8

// The ways. Checkpoints in Kafka store these numbers.
const (
	Precise Decimals = iota // the unscaled number's bytes
	AsString
	AsDouble
)

// A Format is what a user chooses about events.
type Format struct {
	Layout Layout
	// Schemas puts each key and value beside its Connect schema.
	Schemas bool
	// Tombstones follows each delete with an event that has no value.
	Tombstones bool
	Decimals   Decimals
	// PreciseUnsigned writes unsigned numbers of 64 bits as Precise decimals, which hold them all.
	PreciseUnsigned bool
	// Prefix begins the names of topics and schemas, and is the source block's name.
	Prefix string
}

// ParseFormat takes the options that it knows out of a URL's. Schemas is the target's default for that option.
func ParseFormat(options url.Values, schemas bool) (f Format, err error) {
	truths := map[string]bool{"true": true, "false": false}
	if f.Layout, err = takeOption(options, "format", map[string]Layout{"debezium": Debezium, "goldengate": GoldenGate}, Debezium); err != nil {
		return f, err
	}
	if f.Schemas, err = takeOption(options, "schemas", truths, schemas && f.Layout == Debezium); err != nil {
		return f, err
	}
	if f.Tombstones, err = takeOption(options, "tombstones", truths, f.Layout == Debezium); err != nil {
		return f, err
	}
	if f.Layout == GoldenGate && (f.Schemas || options.Has("decimals") || options.Has("unsigned")) {
		return f, fmt.Errorf("format=goldengate has no schema block, and writes decimals as numbers. Remove the options schemas, decimals and unsigned")
	}
	if f.PreciseUnsigned, err = takeOption(options, "unsigned", map[string]bool{"long": false, "precise": true}, false); err != nil {
		return f, err
	}
	f.Decimals, err = takeOption(options, "decimals", map[string]Decimals{"precise": Precise, "string": AsString, "double": AsDouble}, Precise)
	return f, err
}

// takeOption does not quote what it refuses, since a malformed URL may have put a password there.
func takeOption[T Layout | Decimals | bool](options url.Values, name string, choices map[string]T, unset T) (T, error) {
	given := options[name]
	if options.Del(name); len(given) == 0 {
		return unset, nil
	}
	choice, known := choices[strings.ToLower(given[0])]
	if !known || len(given) > 1 {
		return unset, fmt.Errorf("the option %s must be given once, as %s", name, strings.Join(slices.Sorted(maps.Keys(choices)), " or "))
	}
	return choice, nil
}

const longestTopic = 249

// Topic names a table's events as Debezium does. Different tables may get the same name.
func (f Format) Topic(table change.TableName) string {
	parts := slices.DeleteFunc([]string{f.Prefix, table.Schema, table.Name}, func(part string) bool { return part == "" })
	var topic []byte
	for _, c := range utf16.Encode([]rune(strings.Join(parts, "."))) { // Java's characters
		if letter := c | 0x20; (letter < 'a' || letter > 'z') && (c < '0' || c > '9') && c != '.' && c != '-' {
			c = '_'
		}
		topic = append(topic, byte(c))
	}
	return string(topic[:min(len(topic), longestTopic)])
}
