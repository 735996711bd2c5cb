package mydb

import (
	"context"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"strait/internal/change"
)

// A SequenceRow is what a MariaDB sequence holds. Its Next is the first number that the server has not
// cached, as nothing shows how much of the cache is used.
type SequenceRow struct {
	change.Series
	Cache, Round int64
}

// ReadSequence does not wait for a sequence that is locked.
func ReadSequence(ctx context.Context, c *Conn, name change.TableName) (SequenceRow, error) {
	row, err := Row[struct {
		Next, Start, Min, Max string
		Step, Cache, Round    int64
		Cycles                bool
	}](ctx, c, "SET STATEMENT lock_wait_timeout = 0 FOR SELECT next_not_cached_value, start_value, minimum_value, maximum_value, "+
		"increment, cache_size, cycle_count, cycle_option FROM "+Qualified(name))
	if err != nil {
		return SequenceRow{}, err
	}
	s := SequenceRow{change.Series{Step: row.Step, Cycles: row.Cycles}, row.Cache, row.Round}
	if s.Step == 0 { // the server then keeps to its auto_increment settings by itself
		s.Step, s.Varies = 1, true
	}
	for to, digits := range map[**big.Int]string{&s.Next: row.Next, &s.Start: row.Start, &s.Min: row.Min, &s.Max: row.Max} {
		if *to = Digits(digits); *to == nil {
			return s, fmt.Errorf("%q is not a sequence's value", digits)
		}
	}
	return s, nil
}

// Digits returns the whole number that a text spells, or nil.
func Digits(text string) *big.Int {
	n, _ := new(big.Int).SetString(text, 10)
	return n
}

// drawing also matches quoted text, so that a call is not found inside it.
var drawing = regexp.MustCompile(strings.ReplaceAll(`(?s)'(?:[^'\\]|\\.)*'|nextval\((@)\.(@)\)|@`, "@", quotedName))

// SequencesIn names the sequences that a default draws on, given as the catalog words it.
func SequencesIn(expression string) (names []change.TableName) {
	for _, parts := range drawing.FindAllStringSubmatch(expression, -1) {
		if parts[1] == "" {
			continue
		}
		var name change.TableName
		name.Schema, _ = Unquote(parts[1])
		if name.Name, _ = Unquote(parts[2]); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
