package trail

import (
	"errors"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/vfs"
)

// An Edition tells one sending of a trail from another.
type Edition string

// A Copy describes a trail that a Pump fills from another. It has that trail's identity
// and serial numbers, but its own files and RBAs.
type Copy struct {
	// Sender is the only one who may write it.
	Sender  string  `json:"sender"`
	Edition Edition `json:"edition"`
	// Again says that an earlier edition was sent.
	Again bool `json:"again,omitempty"`
}

// BeginCopy starts an edition that goes on after the given transaction, in a file of
// its own. Earlier files stay, whatever state they are in, since a reader may need what
// the new edition does not repeat. The caller is the trail's one writer.
func (t Trail) BeginCopy(id ID, digits int, edition Copy, after Commit) error {
	next := Mark{Format: plainFormat, Trail: id, Digits: digits, Copy: edition}
	old, err := t.Mark()
	if err == nil {
		next.Digits, next.End.Seqno = old.Digits, old.End.Seqno+1
		if old.End.RBA == 0 {
			next.End.Seqno--
		} else {
			err = t.finishEdition()
		}
	}
	if err != nil && !IsLost(err) {
		return err
	}
	files, err := t.filesOf(next.Digits)
	if err != nil {
		return err
	}
	if len(files) > 0 && (old.Trail == "" || old.End.RBA != 0) {
		next.End.Seqno = max(next.End.Seqno, files[len(files)-1]+1)
	} else if err := t.discardFile(next); err != nil {
		return err
	}
	next.Commit = Commit{Serial: after.Serial, CSN: after.CSN, Time: after.Time, End: next.End}
	return t.replaceMark(next)
}

// BeginMirror starts a copy where there is no trail, after the given transaction and in the given file.
func (t Trail) BeginMirror(id ID, edition Copy, after Commit, first Seqno) error {
	start := Position{Seqno: first}
	after = Commit{Serial: after.Serial, CSN: after.CSN, Time: after.Time, End: start}
	return t.replaceMark(Mark{Format: plainFormat, Trail: id, Digits: NineDigits, Copy: edition, End: start, Commit: after})
}

// discardFile removes what a crash left of the file that a mark is at the start of.
func (t Trail) discardFile(m Mark) error {
	return vfs.Delete(t.FS, t.fileOf(m.End.Seqno, m.Digits))
}

// finishEdition lets readers pass from the trail's last file to the next.
func (t Trail) finishEdition() error {
	header, err := t.Header()
	if err != nil {
		return err
	}
	t.choice = keyChoice{}
	w, err := t.OpenWriter(header.Origin, DefaultFileSize)
	if err != nil {
		return err
	}
	if w.Abandon() == nil {
		w.finishFile(true) // the next edition makes its own choice
	}
	return errors.Join(w.err, w.closeFiles())
}

// ErrOutOfOrder means that a record cannot follow those in the trail.
var ErrOutOfOrder = errors.New("the record does not follow on from the trail's end")

// Copy adds another trail's entry, with its place in its transaction.
func (w *Writer) Copy(e *Entry) error {
	if e.Op == change.OpAbandon {
		return w.Abandon()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if e.First == w.sealed.Open || e.First && e.Serial-e.Passed != w.sealed.Commit.Serial+1 {
		return fmt.Errorf("%w, which is at transaction %d", ErrOutOfOrder, w.sealed.Commit.Serial)
	}
	if e.Op == change.OpMarker && e.Attrs.Has(change.AttrReloadAll) {
		w.rollSoon = true // as in the original, damage before it must not hide it
	}
	if err := w.makeRoom(&e.Record); err != nil {
		return err
	}
	table := w.define(e.Table)
	w.buffer = appendEntry(openFrame(w.buffer), e, table)
	end := w.sealLast()
	w.sealed.Passed += e.Passed
	w.sealed.advance(e.Op, e.Time, end, e.Last, e.CSN)
	return nil
}

// FileAfter returns the file from which to read for the transaction after a serial
// number: the newest that has all of it, or else the oldest there is.
func (t Trail) FileAfter(serial change.Serial) (Seqno, error) {
	mark, err := t.Mark()
	if err != nil || serial >= mark.Commit.Serial {
		return mark.Commit.End.Seqno, err
	}
	files, err := t.Files()
	if err != nil || len(files) == 0 {
		return 0, err
	}
	for _, n := range slices.Backward(files) {
		header, err := t.headerOf(&mark, n)
		if err == nil && n <= mark.End.Seqno && (header.After < serial || header.After == serial && !header.Inside) {
			return n, nil
		}
		if err != nil && !IsLost(err) {
			return 0, err
		}
	}
	return files[0], nil
}

// Resume returns a reader's checkpoint with its place in the trail as that is now. In a
// copy the old place is only a hint, as the transactions may have been sent again.
// A reader that has read nothing begins where the copy's first edition does.
func (t Trail) Resume(from Commit) (Commit, error) {
	mark, err := t.Mark()
	if err != nil || mark.Copy == (Copy{}) {
		return from, err
	}
	if from == (Commit{}) && !mark.Copy.Again {
		header, err := t.headerOf(&mark, 0)
		return Commit{Serial: header.After}, err
	}
	return t.After(from)
}

// After returns a commit with the place at which the next transaction is to be found,
// whatever its own End says. If the trail no longer or not yet has that place, it is the nearest.
func (t Trail) After(c Commit) (Commit, error) {
	mark, err := t.Mark()
	if err != nil || mark.Commit.Serial <= c.Serial {
		c.End = mark.Commit.End
		return c, err
	}
	file, err := t.FileAfter(c.Serial)
	if err != nil || c.End.Seqno >= file && t.starts(c.End, c.Serial+1) {
		return c, err
	}
	next, _, err := t.Find(Position{Seqno: file}, func(next Transaction) bool { return next.Serial > c.Serial })
	c.End = next.End
	return c, err
}

// starts reports whether the record at a position begins the given transaction, or
// stands for it. A checksum holds only at its own RBA, so a wrong position cannot pass.
func (t Trail) starts(at Position, serial change.Serial) bool {
	r, err := t.OpenReader(at)
	if err != nil {
		return false
	}
	defer r.Close()
	var e Entry
	return r.Next(&e) == nil && e.First && e.Serial-e.Passed <= serial && serial <= e.Serial
}
