package adapt

import (
	"context"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/neutral"
	"strait/internal/replicat"
	"strait/internal/verify"
)

// A Viewer is the part of a Target that verification reads through.
type Viewer interface {
	// Attend makes this a connection of a group, and disturbs none of the group's own.
	// It can commit only under the claim's epoch.
	Attend(ctx context.Context, claim replicat.Claim) error
	// OpenView and Scan are as in verify.Target. Inside a view, catalogs are read as inside a transaction.
	OpenView(ctx context.Context) error
	Scan(ctx context.Context, held *change.Table, emit func(change.Row) error) error
	// Storage says what becomes of the values that are given for a table. Copied marks the columns
	// whose values come from one of the same engine and type.
	Storage(ctx context.Context, given *change.Table, copied []bool) (Storage, error)
	// NotedByAny is Noted for all the groups of the checkpoint table.
	NotedByAny(ctx context.Context, note string) (bool, error)
}

// A Partitioner is a Viewer whose partitions are tables. Unreached is as in verify.Target.
type Partitioner interface {
	Unreached(ctx context.Context, root change.TableName, places []change.TableName) ([]verify.Branch, error)
}

// Storage is where a table's rows go, and how each of their columns is stored.
type Storage struct {
	// Root is the top of Place's partition tree, or the same.
	Place, Root change.TableName
	Columns     []Stored
}

// Stored says how a value that is read back differs from the one that was given. By default it may
// have another spelling of the same neutral form.
type Stored struct {
	// Convert does what the engine, or its server, does on the way in.
	Convert neutral.Convert
	// Respell, if set, asks the server what it makes of values.
	Respell func(ctx context.Context, values []string) ([]string, error)
	// Exact says that after those two, the bytes are the same.
	Exact bool
	// Parsed says that only a JSON document's meaning is kept.
	Parsed bool
}

// view implements verify.Target. Rows that it is given to write are the target's own, and pass the bridge by.
type view struct {
	Target
	Viewer
	bridge *bridge
}

// View returns the target as verification sees it, for the group that has the claim.
func View(ctx context.Context, target Target, options Options, claim replicat.Claim) (verify.Target, error) {
	viewer, can := target.(Viewer)
	if !can {
		return nil, fmt.Errorf("a %s target cannot be read back, and so cannot be verified", target.Database().Engine)
	}
	v := &view{target, viewer, Wrap(target, options).(*bridge)}
	if err := v.bridge.meet(claim.Source); err != nil {
		return nil, err
	}
	return v, viewer.Attend(ctx, claim)
}

func (v *view) Bind(ctx context.Context, shaped *change.Table) (*verify.Binding, error) {
	t, err := v.bridge.bind(ctx, shaped)
	if err != nil {
		return nil, err
	}
	held := new(*shaped)
	held.Columns = slices.Clone(t.held)
	copied := make([]bool, len(held.Columns))
	for i, from := range shaped.Columns {
		held.Columns[i].Name = from.Name
		copied[i] = v.bridge.same && !from.Neutral && alike(from, t.held[i])
	}
	storage, err := v.Storage(ctx, t.given, copied)
	if err != nil {
		return nil, err
	}
	b := &verify.Binding{Held: held, Place: storage.Place, Root: storage.Root, Convert: storage.converter(t)}
	for i, c := range held.Columns {
		read, unreadable := v.bridge.to.ToNeutral(c)
		if unreadable != nil { // then its text is compared and shown as it is
			read = nil
		}
		form := verify.Form{Neutral: read}
		if stored := storage.Columns[i]; !stored.Exact {
			form.Canonical = canonical(read, neutral.Canonical(c.Type, stored.Parsed))
		}
		if b.Forms = append(b.Forms, form); storage.Columns[i].Respell != nil {
			b.Respell = storage.respell
		}
	}
	b.Shared, err = v.bridge.MayShare(ctx, shaped)
	return b, err
}

func (v *view) Unreached(ctx context.Context, root change.TableName, places []change.TableName) ([]verify.Branch, error) {
	if trees, has := v.Viewer.(Partitioner); has {
		return trees.Unreached(ctx, root, places)
	}
	return nil, nil
}

// canonical keeps what has no neutral form apart from all that has one.
func canonical(read, respell neutral.Convert) neutral.Convert {
	if read == nil || respell == nil {
		return respell
	}
	return func(dst, value []byte) ([]byte, error) {
		middle, err := read(dst, value)
		if err == nil {
			both, err := respell(middle, middle[len(dst):])
			return append(both[:len(dst)], both[len(middle):]...), err
		}
		return append(append(dst, 0xff), value...), nil
	}
}

// converter goes on from the bridge's conversions with the engine's.
func (s Storage) converter(t *table) func(change.Row) (change.Row, error) {
	var memory scratch
	further := slices.ContainsFunc(s.Columns, func(c Stored) bool { return c.Convert != nil })
	return func(row change.Row) (change.Row, error) {
		if converted, err := t.convert(&memory, row, false); err != nil {
			return nil, err
		} else if converted != nil {
			row = converted
		}
		if !further {
			return row, nil
		}
		stored := memory.room(len(row))
		for i, c := range s.Columns {
			var v change.Value
			var err error
			if v, row = row.Next(); v.State == change.Present {
				v.Data, err = step(c.Convert, &memory.steps[0], v.Data)
			}
			if err != nil {
				return nil, RefuseValue(fmt.Errorf("the target cannot hold the value of column %s, as %w", t.held[i].Name, err), t.held[i].Type)
			}
			stored = stored.Append(v)
		}
		return memory.keep(stored), nil
	}
}

func (s Storage) respell(ctx context.Context, rows []change.Row) error {
	unpacked := make([][]change.Value, len(rows))
	for n, row := range rows {
		unpacked[n] = row.Values(nil)
	}
	for i, c := range s.Columns {
		var places []*change.Value
		var texts []string
		for _, row := range unpacked {
			if c.Respell != nil && row[i].State == change.Present {
				places, texts = append(places, &row[i]), append(texts, string(row[i].Data))
			}
		}
		if len(texts) == 0 {
			continue
		}
		texts, err := c.Respell(ctx, texts)
		if err != nil {
			return err
		}
		for n, text := range texts {
			*places[n] = change.Text(text)
		}
	}
	for n, values := range unpacked {
		rows[n] = change.NewRow(values...)
	}
	return nil
}
