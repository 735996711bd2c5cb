package replicat

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"strait/internal/change"
	"strait/internal/discard"
	"strait/internal/mapping"
	"strait/internal/trail"
)

// A discard is not retried past a rival: a later change to its row that has been applied,
// or an earlier one that is still pending. Every change marks some rowKeys, and a discard's
// rivals are the changes that mark a key which it fears.

// A lane is the way from one source table to one target table, by a rule that is nil if there is none any more.
type lane struct {
	source, target change.TableName
	rule           *mapping.Map
}

// A rowKey stands for a row in a lane, or for something that happens to the whole lane.
type rowKey struct {
	lane
	kind  keyKind
	value string
}

type keyKind uint8

const (
	sourceKey  keyKind = iota
	mappedKey          // KEYCOLS
	removedRow         // of a table without a key, where equal rows are no rivals of an insert
	anyRow
	allRows
	// unseenRows may have changed in a way that keys do not show.
	unseenRows
)

// A place orders changes.
type place struct {
	serial change.Serial
	at     trail.Position
	csn    change.CSN
}

type rivals struct {
	// latest has the last applied change for each key that is feared, and a zero place until there is one.
	latest map[rowKey]place
	// settled has the last entry for a key that has been retried or forgotten, and held the first that stays.
	settled map[discard.State]map[rowKey]discard.Number
	held    map[rowKey]discard.Number
	// unread is why a part of the trail could not be searched.
	unread error
}

func keysOf(l lane, r *change.Record) (marks, fears []rowKey) {
	if !r.Op.ChangesRow() {
		return []rowKey{{l, allRows, ""}, {l, anyRow, ""}}, []rowKey{{l, anyRow, ""}}
	}
	var mapped []int
	for i, column := range r.Table.Columns {
		if l.rule != nil && slices.ContainsFunc(l.rule.Shape.Key, func(n mapping.ColumnName) bool { return n.Matches(column.Name) }) {
			mapped = append(mapped, i)
		}
	}
	keyless := len(r.Table.Key) == 0
	for _, row := range []change.Row{r.Before, r.After} {
		if len(row) == 0 {
			continue
		}
		if row = row.Over(r.Before); keyless {
			marks = append(marks, rowKey{l, sourceKey, string(row)})
		} else {
			marks = append(marks, rowKey{l, sourceKey, string(row.AppendKey(nil, r.Table.Key))})
		}
		if len(mapped) > 0 && len(mapped) == len(l.rule.Shape.Key) && change.Row(row.AppendKey(nil, mapped)).Complete() {
			marks = append(marks, rowKey{l, mappedKey, string(row.AppendKey(nil, mapped))})
		}
	}
	fears = append(slices.Clone(marks), rowKey{l, allRows, ""})
	if keyless && r.Op == change.OpInsert {
		fears[0].kind = removedRow
	} else if keyless {
		marks = append(marks, rowKey{l, removedRow, string(r.Before)})
	}
	return append(marks, rowKey{l, anyRow, ""}), fears
}

// A watch is what is looked for in the trail about one lane.
type watch struct {
	lane
	// identity names the columns that tell its entries' rows apart.
	identity []string
	// unapplied are the lane's records that are in the discard file.
	unapplied map[trail.Position]*retryable
}

func identityOf(t *change.Table) (names []string) {
	for i, column := range t.Columns {
		if len(t.Key) == 0 || slices.Contains(t.Key, i) {
			names = append(names, column.Name)
		}
	}
	return names
}

// survey returns the pending entries in order, with all that is known of their rivals.
func (r *redo) survey(ctx context.Context) (lots []lot, err error) {
	r.rivals = rivals{
		latest: map[rowKey]place{}, held: map[rowKey]discard.Number{},
		settled: map[discard.State]map[rowKey]discard.Number{discard.Retried: {}, discard.Forgotten: {}},
	}
	watches, from := map[lane]*watch{}, r.applied.End.Seqno
	for i := range r.index.Items {
		it := &r.index.Items[i]
		if it.State == discard.Replayed {
			continue
		}
		d, err := r.index.Load(it)
		if err != nil {
			return nil, err
		}
		e := &retryable{Item: it, chosen: r.order.Covers(it.Number), place: place{d.Serial, d.At, d.CSN}, table: r.targetOf(d), target: d.Target}
		l := lane{source: d.Record.Table.Name, target: d.Target}
		if e.table != nil {
			l.rule = &r.Maps.Maps[e.table.Rule]
		}
		w := watches[l]
		if w == nil {
			w = &watch{lane: l, identity: identityOf(d.Record.Table), unapplied: map[trail.Position]*retryable{}}
			watches[l] = w
		}
		if w.rule == nil || !w.rule.Shape.InsertAll { // a history table takes its rows in any order
			e.marks, e.fears = keysOf(l, &d.Record)
			e.doubt = "its place in the trail has been purged, or the trail has been replaced"
		}
		if !slices.Equal(w.identity, identityOf(d.Record.Table)) {
			w.identity = nil
		}
		if last := r.settled[it.State]; last != nil {
			for _, key := range e.marks {
				last[key] = it.Number
			}
		}
		if it.State == discard.Retried {
			continue
		}
		if it.Trail() == r.checkpoint().TrailID {
			w.unapplied[d.At] = e
		} else {
			e.place = place{}
		}
		if !it.State.Pending() {
			continue
		}
		for _, key := range e.fears {
			r.latest[key], from = place{}, min(from, e.place.at.Seqno)
		}
		if n := len(lots); n > 0 && it.With(lots[n-1][0].Item) {
			lots[n-1] = append(lots[n-1], e)
		} else {
			lots = append(lots, lot{e})
		}
	}
	r.unread = r.findRivals(ctx, watches, from)
	return lots, ctx.Err()
}

// findRivals reads the trail from a file, or the oldest that is left, up to the checkpoint.
func (r *redo) findRivals(ctx context.Context, watches map[lane]*watch, from trail.Seqno) error {
	files, err := r.Trail.Files()
	if err != nil || len(files) == 0 || len(r.latest) == 0 {
		return err
	}
	reader, err := r.Trail.OpenReader(trail.Position{Seqno: max(from, files[0])})
	if err != nil {
		return err
	}
	defer reader.Close()
	bySource := map[change.TableName][]*watch{}
	for l, w := range watches {
		bySource[l.source] = append(bySource[l.source], w)
	}
	open := map[rowKey]place{} // what the transaction in hand marks
	var e trail.Entry
	var serial change.Serial
	for ctx.Err() == nil {
		if err := reader.Next(&e); errors.Is(err, trail.ErrCaughtUp) {
			return nil
		} else if err != nil {
			return err
		}
		if e.First || e.Op == change.OpAbandon {
			// A transaction that is applied in part counts whole.
			if end := r.applied; e.Serial > end.Serial && (end.Beyond == 0 || e.Serial-e.Passed > end.Serial+1) {
				return nil
			}
			serial = e.Serial
			clear(open)
		}
		if e.Table != nil && (e.Op <= change.OpTruncate || e.Op == change.OpLoadBegin) {
			for _, key := range r.marksOf(&e, bySource) {
				if _, feared := r.latest[key]; feared || key.kind == unseenRows {
					open[key] = place{serial: serial, at: e.At}
				}
			}
		}
		if e.Last {
			for key, at := range open {
				at.csn = e.CSN
				open[key] = at
			}
			maps.Copy(r.latest, open)
			clear(open)
		}
	}
	return ctx.Err()
}

// marksOf returns the keys that a record of the trail marks, in the lanes where it was applied.
func (r *redo) marksOf(e *trail.Entry, bySource map[change.TableName][]*watch) (marks []rowKey) {
	for _, w := range bySource[e.Table.Name] {
		if own := w.unapplied[e.At]; own != nil && r.isRecordOf(own, e) {
			own.doubt = ""
			continue
		}
		if w.rule != nil && w.rule.Shape.Ignored.Has(e.Op) {
			continue
		}
		keys, _ := keysOf(w.lane, &e.Record)
		if marks = append(marks, keys...); !slices.Equal(w.identity, identityOf(e.Table)) {
			marks = append(marks, rowKey{w.lane, unseenRows, ""})
		}
	}
	if e.Attrs.Has(change.AttrCascades) {
		for _, key := range e.Table.Cascades {
			for _, w := range bySource[key.Child] {
				marks = append(marks, rowKey{w.lane, unseenRows, ""})
			}
		}
	}
	return marks
}

// isRecordOf looks at more than the position, which changes if a Pump sends the trail again.
func (r *redo) isRecordOf(own *retryable, e *trail.Entry) bool {
	d, err := r.index.Load(own.Item)
	return err == nil && d.Record.Op == e.Op && bytes.Equal(d.Record.Before, e.Before) && bytes.Equal(d.Record.After, e.After)
}
