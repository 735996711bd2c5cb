package change

import (
	"encoding/json"
	"fmt"
	"math/big"
)

// SequencesFormat is the version of encoded Sequences.
const SequencesFormat = 1

// Sequences is the body of an OpSequences.
type Sequences struct {
	Format   int       `json:"format"`
	Counters []Counter `json:"counters"`
	// Early says that the counters were read ahead of the stream, so a target may not have their tables yet.
	Early bool `json:"early,omitempty"`
}

// A Counter is a sequence, or a table's own numbering of a column.
type Counter struct {
	// Sequence is zero for a table's own numbering.
	Sequence TableName `json:"sequence,omitzero"`
	// Columns are those that draw on it. Owned says that it is a part of some table.
	Columns []CounterColumn `json:"columns,omitempty"`
	Owned   bool            `json:"owned,omitempty"`
	Series
	// Cache and Type, which is in the engine's words, are only for creating a sequence.
	Cache int64  `json:"cache,omitempty"`
	Type  string `json:"type,omitempty"`
}

// A CounterColumn is a column that draws on a counter.
type CounterColumn struct {
	Table TableName `json:"table"`
	// Root is set if the table is a partition.
	Root TableName `json:"root,omitzero"`
	// Name is empty if the column has other counters too, and so does not tell which is meant.
	Name string `json:"name,omitempty"`
}

// In returns the column's table, as far as its names go.
func (c CounterColumn) In() *Table {
	if c.Root == (TableName{}) {
		return &Table{Name: c.Table}
	}
	return &Table{Name: c.Table, Partition: &Partition{Root: c.Root}}
}

// A Series is the numbers that a counter has yet to give.
type Series struct {
	// Next is outside the limits once the counter is used up, or is about to start again.
	Next *big.Int `json:"next"`
	// Step is negative if it descends, and never zero.
	Step int64 `json:"step"`
	// Varies says that the step is a server's setting, for which Step is 1.
	Varies bool `json:"varies,omitempty"`
	// A table's own numbering has none of the rest.
	Start  *big.Int `json:"start,omitempty"`
	Min    *big.Int `json:"min,omitempty"`
	Max    *big.Int `json:"max,omitempty"`
	Cycles bool     `json:"cycles,omitempty"`
}

// Last returns the number that comes before Next.
func (s Series) Last() *big.Int { return new(big.Int).Sub(s.Next, big.NewInt(s.Step)) }

// Holds reports whether a number is within the limits.
func (s Series) Holds(n *big.Int) bool {
	return (s.Min == nil || n.Cmp(s.Min) >= 0) && (s.Max == nil || n.Cmp(s.Max) <= 0)
}

func (c Counter) String() string {
	if c.Sequence != (TableName{}) {
		return "sequence " + c.Sequence.String()
	}
	return "the counter of table " + c.Columns[0].Table.String()
}

// Record returns the OpSequences that carries the counters.
func (s Sequences) Record(time Timestamp) *Record {
	s.Format = SequencesFormat
	body, _ := json.Marshal(s) // it has no type that could fail
	return &Record{Op: OpSequences, Time: time, Attrs: Attrs{}.With(AttrBody, body)}
}

// Sequences reads the body of an OpSequences.
func (r *Record) Sequences() (s Sequences, err error) {
	switch err := json.Unmarshal(r.Attrs.Get(AttrBody), &s); {
	case err != nil:
		return s, fmt.Errorf("the sequences' values are unreadable: %w", err)
	case s.Format != SequencesFormat:
		return s, fmt.Errorf("the sequences' values have format %d, and this Strait reads %d. Upgrade Strait: a newer release wrote it", s.Format, SequencesFormat)
	}
	for i, c := range s.Counters {
		whole := c.Start != nil && c.Min != nil && c.Max != nil
		if c.Sequence == (TableName{}) {
			whole = len(c.Columns) > 0 && !c.Cycles
		}
		if !whole || c.Next == nil || c.Step == 0 {
			return s, fmt.Errorf("the sequences' values are unreadable: counter %d is incomplete", i+1)
		}
	}
	return s, nil
}
