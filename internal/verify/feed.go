package verify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/expr"
	"strait/internal/neutral"
	"strait/internal/replicat"
	"strait/internal/transform"
)

// respelledAtOnce is how many bytes of rows go to the server together.
const respelledAtOnce = 1 << 20

// A feed is one source table under one MAP.
type feed struct {
	*origin
	named *change.Table

	// These are set by bind.
	*Binding
	leg *transform.Leg // nil if the MAP is plain
	// fleeting names the columns whose values do not follow from the source's row.
	fleeting []string
	// contested says that the MAP resolves conflicts, so that the target's row may be the newer.
	contested bool
	// owned has the constants that mark the feed's rows in a shared table, and is otherwise absent.
	owned change.Row
	// order, if set, has the column that goes into each of the pair's.
	order []int
	// unreached names partitions beside the feed's on the target, which nothing is compared with.
	unreached []string

	results []change.Record
}

func (f *feed) heading() Table {
	return Table{Name: f.named.Family().String(), Sources: []string{f.live.Family().String()}}
}

// bind compiles the feed's rule against the target, or says why its rows cannot be foreseen.
func (l *lane) bind(ctx context.Context, f *feed) (omission string, err error) {
	if f.omission != "" {
		return f.omission, nil
	}
	shaped, rule := f.named, &l.Site.Maps.Maps[f.named.Rule]
	if !rule.Plain() {
		target, err := l.target.Describe(ctx, f.named)
		if err != nil {
			return "", err
		}
		if f.leg, err = transform.Compile(rule, f.named, target, l.Site); err != nil {
			return "", err
		}
		if omission = f.leg.Unforeseeable(); omission != "" {
			return omission, nil
		}
		shaped, f.fleeting = f.leg.Table(), f.leg.Fleeting()
	}
	binding, err := l.target.Bind(ctx, shaped)
	if err != nil {
		return "", err
	}
	binding.Shared = binding.Shared || f.leg != nil && f.leg.OutlivesDeletes() || f.capture != nil && f.capture.OutlivesDeletes()
	if binding.Shared && len(shaped.Owned) > 0 {
		values := make([]change.Value, len(shaped.Columns))
		for _, constant := range shaped.Owned {
			values[constant.Column] = constant.Value
		}
		owned := make([]change.Row, 1)
		if owned[0], err = binding.Convert(change.NewRow(values...)); err == nil && binding.Respell != nil {
			err = binding.Respell(ctx, owned)
		}
		if f.owned = owned[0]; err != nil {
			return "", err
		}
	}
	f.Binding, f.contested = binding, rule.Conflicts.Any()
	return "", nil
}

// foresee gives emit the rows that the target should have of a feed, and unfit the source's rows that it cannot.
func (l *lane) foresee(ctx context.Context, f *feed, emit func(change.Row) error, unfit func(change.Row, error)) error {
	give := emit
	if f.order != nil {
		var values []change.Value
		var ordered change.Row
		give = func(row change.Row) error {
			values, ordered = row.Values(values), ordered[:0]
			for _, i := range f.order {
				ordered = ordered.Append(values[i])
			}
			return emit(ordered)
		}
	}
	var waiting []change.Row
	var size, read int
	flush := func() (err error) {
		if len(waiting) > 0 {
			err = f.Respell(ctx, waiting)
		}
		for i := 0; i < len(waiting) && err == nil; i++ {
			err = give(waiting[i])
		}
		waiting, size = nil, 0
		return err
	}
	count := func() { l.meter.update(func(p *Progress) { p.Rows += int64(read) }); read = 0 }
	defer count()
	record := change.Record{Op: change.OpInsert, Loaded: true, Time: l.header.Time}
	err := l.read(ctx, f.live, func(row change.Row) error {
		if read++; read == 4096 {
			count()
		}
		record.After = row
		switch written, err := f.shape(&record, &l.header); {
		case err != nil && (errors.As(err, new(*replicat.Refusal)) || errors.As(err, new(*expr.Fault))):
			unfit(row, err)
		case err != nil || written == nil:
			return err
		case f.Respell == nil:
			return give(written)
		default:
			if waiting, size = append(waiting, bytes.Clone(written)), size+len(written)+64; size >= respelledAtOnce {
				return flush()
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("read table %s on the source: %w", f.live.Name, err)
	}
	return flush()
}

// shape takes a loaded row through the TABLE, the MAP and the conversions. It returns nil for one that is left out.
func (f *feed) shape(r *change.Record, header *expr.Header) (_ change.Row, err error) {
	for _, leg := range [...]*transform.Leg{f.capture, f.leg} {
		if leg == nil {
			continue
		}
		if f.results, err = leg.Apply(f.results[:0], r, header); err != nil || len(f.results) == 0 {
			return nil, err
		}
		r = new(f.results[0])
	}
	return f.Convert(r.After)
}

// signature is the same for feeds whose rows can be compared with one reading of the target.
func (f *feed) signature() string { return fmt.Sprintf("%q %s", f.Place, f.layout()) }

// layout is the same for feeds whose rows have the same images.
func (f *feed) layout() string {
	var columns []string
	owned := f.owned.Values(nil)
	for i, c := range f.Held.Columns {
		text := fmt.Sprintf("%q %v %v %v %v", c.Name, c.Type, f.Forms[i].Canonical == nil, slices.Contains(f.Held.Key, i), slices.Contains(f.fleeting, c.Name))
		if len(owned) > 0 {
			text += fmt.Sprintf(" %q", owned[i].Data)
		}
		columns = append(columns, text)
	}
	slices.Sort(columns)
	return fmt.Sprintf("%q", columns)
}

// nameUnfit names one of the source's rows, without the columns that the rules keep from the trail or the target.
func (l *lane) nameUnfit(f *feed, row change.Row) Key {
	hidden := func(i int) bool {
		name := f.live.Columns[i].Name
		return !slices.ContainsFunc(f.carried.Columns, func(c change.Column) bool { return c.Name == name }) ||
			f.capture != nil && f.capture.Withholds(name) || f.leg != nil && f.leg.Withholds(name)
	}
	key := f.live.Key
	if slices.ContainsFunc(key, hidden) {
		key = nil
	}
	return nameRow(f.live, key, row, func(i int) (neutral.Convert, bool) {
		read, err := l.Site.Dialect.ToNeutral(f.live.Columns[i])
		if err != nil {
			read = nil
		}
		return read, !hidden(i)
	})
}
