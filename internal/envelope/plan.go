package envelope

import (
	"cmp"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/neutral"
)

// A plan is all that can be known about a table's events before a row comes.
type plan struct {
	table  *change.Table
	topic  string
	err    error
	fields []field
	// key lists fields, in the key's own order.
	key     []int
	keyForm KeyForm
	// fullBefore says that the source logs whole old rows.
	fullBefore bool
	// keyHead and valueHead come before those payloads, and tail after either.
	keyHead, valueHead, tail string

	// These are Debezium's source block, with the constant texts before its ts_ms and its sequence.
	source             Source
	sourceHead, dbText string
	// keyNames is GoldenGate's list of the key's columns.
	keyNames string
}

type field struct {
	name string
	// label is the name in JSON, with a colon.
	label    string
	write    neutral.Convert
	required bool
	// padding stands in for a value that an old row lacks, and unsent for one that a new row lacks.
	padding, unsent string
}

func (enc *Encoder) compile(table *change.Table) *plan {
	p := &plan{table: table, topic: enc.format.Topic(table.Name), err: table.Check(), fullBefore: cmp.Or(table.Source, table).FullBefore}
	if p.err != nil {
		return p
	}
	p.key = slices.Clone(table.Key)
	slices.SortStableFunc(p.key, func(a, b int) int {
		return cmp.Compare(table.Columns[a].Detail.KeyRank, table.Columns[b].Detail.KeyRank)
	})
	var schemas []Schema
	for _, c := range table.Columns {
		e, err := enc.encoding(c)
		if err != nil {
			p.err = fmt.Errorf("column %s: %w", c.Name, err)
			return p
		}
		if e.Schema.Field, e.Schema.Optional = c.Name, !c.NotNull; e.Schema.Optional {
			e.Zero = ""
		}
		if e.AppendFreely != nil && !enc.format.Schemas {
			e.Append = e.AppendFreely
		}
		schemas = append(schemas, e.Schema)
		p.fields = append(p.fields, field{
			name: c.Name, label: Quote(c.Name) + ":", write: e.Append, required: c.NotNull && enc.format.Schemas,
			padding: cmp.Or(e.Schema.Default, e.Zero, e.Schema.zero()), unsent: cmp.Or(e.Unsent, e.Schema.placeholder()),
		})
	}
	if enc.format.Layout == GoldenGate {
		p.prepareGoldenGate(table)
	} else {
		p.prepareDebezium(enc.format, enc.vocabulary.Source(enc.database, cmp.Or(table.From, table.Name)), schemas)
	}
	p.keyForm = p.describeKey(schemas)
	return p
}

func (enc *Encoder) encoding(c change.Column) (Encoding, error) {
	switch {
	case enc.format.Layout == GoldenGate && c.Neutral:
		return readable(c.Type), nil
	case enc.format.Layout == GoldenGate:
		convert, err := enc.vocabulary.ToNeutral(c)
		return readable(c.Type).From(convert), err
	case c.Neutral:
		return Neutral(c.Type, enc.format.Decimals), nil
	case enc.format.PreciseUnsigned && c.Type == change.Type{Kind: change.Integer, Size: 8, Unsigned: true}:
		c.Type = change.Type{Kind: change.Decimal, Precision: 20}
		return enc.vocabulary.Column(c, Precise)
	}
	return enc.vocabulary.Column(c, enc.format.Decimals)
}

// sameKey takes a column that the old row lacks as unchanged.
func (p *plan) sameKey(before, after []change.Value) bool {
	for _, k := range p.key {
		if old := before[k]; old.State != change.Absent && !old.Equal(after[k]) {
			return false
		}
	}
	return true
}

// fillMissing is for an insert, which lacks only what a mapping leaves to the target's default. An event's is NULL.
func (p *plan) fillMissing(row []change.Value) {
	for i, v := range row {
		if v.State == change.Absent && !slices.Contains(p.key, i) {
			row[i].State = change.Null
		}
	}
}

// refutes reports a NULL in a required column, as a definition may be late to learn that NOT NULL was dropped.
// The key is left alone, since its schema is among its bytes.
func (p *plan) refutes(column int, v change.Value) bool {
	return v.State == change.Null && p.fields[column].required && !slices.Contains(p.key, column)
}

func (p *plan) refuted(row []change.Value) bool {
	for i, v := range row {
		if p.refutes(i, v) {
			return true
		}
	}
	return false
}

// relaxed returns the table without the NOT NULL that the rows refute.
func (p *plan) relaxed(rows ...[]change.Value) *change.Table {
	table := *p.table
	table.Columns = slices.Clone(table.Columns)
	for _, row := range rows {
		for i, v := range row {
			table.Columns[i].NotNull = table.Columns[i].NotNull && !p.refutes(i, v)
		}
	}
	return &table
}

// append writes the label and a value that is not Absent.
func (f *field) append(dst []byte, v change.Value) ([]byte, error) {
	dst = append(dst, f.label...)
	if v.State == change.Null {
		if f.required {
			return dst, fmt.Errorf("column %s is NULL, and the key's schema says that it never is. Choose other KEYCOLS, or discard the row with REPERROR", f.name)
		}
		return append(dst, "null"...), nil
	}
	dst, err := f.write(dst, v.Data)
	if err != nil {
		return dst, fmt.Errorf("the value of column %s cannot go into an event, as %w", f.name, err)
	}
	return dst, nil
}
