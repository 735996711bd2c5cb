package replicat

import (
	"bytes"
	"context"
	"errors"
	"fmt"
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

// A lane is the way from one source table to one target table.
type lane struct{ source, target change.TableName }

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
	// retriedBy and held have the last entry for a key that has been retried, and the first that stays.
	retriedBy, held map[rowKey]discard.Number
}

// keysOf takes a rule that is nil if the lane has none any more.
func keysOf(l lane, r *change.Record, rule *mapping.Map) (marks, fears []rowKey) {
	if !r.Op.ChangesRow() {
		return []rowKey{{l, allRows, ""}, {l, anyRow, ""}}, []rowKey{{l, anyRow, ""}}
	}
	var mapped []int
	for i, column := range r.Table.Columns {
		if rule != nil && slices.ContainsFunc(rule.Shape.Key, func(n mapping.ColumnName) bool { return n.Matches(column.Name) }) {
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
		if len(mapped) > 0 && len(mapped) == len(rule.Shape.Key) && change.Row(row.AppendKey(nil, mapped)).Complete() {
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
	rule *mapping.Map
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
	r.rivals = rivals{map[rowKey]place{}, map[rowKey]discard.Number{}, map[rowKey]discard.Number{}}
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
		l := lane{d.Record.Table.Name, d.Target}
		w := watches[l]
		if w == nil {
			w = &watch{lane: l, identity: identityOf(d.Record.Table), unapplied: map[trail.Position]*retryable{}}
			if watches[l] = w; e.table != nil {
				w.rule = &r.Maps.Maps[e.table.Rule]
			}
		}
		if w.rule == nil || !w.rule.Shape.InsertAll { // a history table takes its rows in any order
			e.marks, e.fears = keysOf(l, &d.Record, w.rule)
			e.doubt = "its place in the trail has been purged, or the trail has been replaced"
		}
		if !slices.Equal(w.identity, identityOf(d.Record.Table)) {
			w.identity = nil
		}
		if it.State == discard.Retried {
			for _, key := range e.marks {
				r.retriedBy[key] = it.Number
			}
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
	return lots, r.findRivals(ctx, watches, from)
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
		keys, _ := keysOf(w.lane, &e.Record, w.rule)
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

// overtaker says what has changed an entry's row since, if anything has.
func (v *rivals) overtaker(e *retryable) string {
	for _, key := range e.fears {
		if n := v.retriedBy[key]; n > e.Number {
			return fmt.Sprintf("entry %d, which has been retried", n)
		}
		if later := v.latest[key]; later.follows(e) {
			return "the transaction with CSN " + string(later.csn)
		}
	}
	return ""
}

func (p place) follows(e *retryable) bool {
	if e.doubt != "" { // its position means nothing; a serial of 0 is from before the oldest file's first transaction
		return p != place{} && (p.serial == 0 || p.serial >= e.place.serial)
	}
	return p.at.Compare(e.place.at) > 0
}

// A verdict is a lot's state, and whether it stays in it. An empty note leaves the file as it is.
type verdict struct {
	stays bool
	state discard.State
	note  string
}

func (r *redo) judge(l lot) verdict {
	if !slices.ContainsFunc(l, func(e *retryable) bool { return e.chosen }) {
		return verdict{stays: true}
	}
	state, doubt, holder := discard.Waiting, "", discard.Number(0)
	for _, e := range l {
		if by := r.overtaker(e); by != "" && len(l) == 1 {
			return verdict{true, discard.Overtaken, "its row has been changed since, by " + by}
		} else if by != "" {
			return verdict{true, discard.Overtaken, fmt.Sprintf("the row of entry %d, of its transaction, has been changed since, by %s", e.Number, by)}
		}
		for _, key := range e.fears {
			if n, found := r.held[key]; found && n < l[0].Number {
				holder = n
			}
		}
		switch {
		case e.State == discard.Undone:
			state, doubt = discard.Undone, "it was retried before, and the target may or may not have that"
		case e.doubt != "":
			doubt = e.doubt + ", so a later change to its row would not be seen"
		case len(e.fears) > 0 && r.latest[rowKey{e.fears[0].lane, unseenRows, ""}].follows(e):
			doubt = "a cascade or a change of its table's key has followed, so a later change to its row would not be seen"
		}
	}
	switch {
	case holder != 0:
		return verdict{true, state, fmt.Sprintf("it is held back by entry %d, for the same row", holder)}
	case doubt != "" && !r.order.Unchecked:
		return verdict{true, state, doubt + ". To retry it all the same, add --yes"}
	}
	return verdict{state: state}
}

// hold keeps later entries behind a lot that stays. One that is overtaken will never go, and holds nothing.
func (v *rivals) hold(l lot) {
	for _, e := range l {
		if v.overtaker(e) != "" {
			continue
		}
		for _, key := range e.marks {
			if first, found := v.held[key]; !found || e.Number < first {
				v.held[key] = e.Number
			}
		}
	}
}
