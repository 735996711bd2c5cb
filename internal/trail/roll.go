package trail

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"

	"strait/internal/change"
)

// RollSoon makes the next record start a new file. Any goroutine may call it.
func (w *Writer) RollSoon() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.rollSoon = true
}

// Roll finishes the current file and starts the next. Outside Append, call it
// only between transactions.
func (w *Writer) Roll() error {
	w.syncing.Lock()
	defer w.syncing.Unlock()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.rollSoon = false
	if w.finishFile(); w.err == nil {
		w.sealed.nextFile()
		w.fail(w.startFile())
	}
	return w.err
}

func (w *Writer) finishFile() {
	trailer := jsonFrame(frameTrailer, &Trailer{Span: w.sealed.Span})
	// The closing length lets a reader find the trailer from the file's end.
	w.appendFrame(binary.LittleEndian.AppendUint32(trailer, uint32(len(trailer)+4)))
	if w.flush(); w.err == nil {
		w.fail(errors.Join(w.file.Sync(), w.file.Close()))
		w.file = nil
	}
}

// startFile creates the file that w.sealed is at the start of.
func (w *Writer) startFile() (err error) {
	seqno := w.sealed.End.Seqno
	w.written, w.sealed.End.RBA = 0, RBA(len(magic))
	w.buffer = append(w.buffer[:0], magic...)
	clear(w.tables)
	w.appendFrame(jsonFrame(frameHeader, &Header{
		Format: FormatVersion, Trail: w.sealed.Trail, Seqno: seqno, Created: change.Now(),
		Charset: w.origin.Database.ValueCharset, After: w.sealed.Commit.Serial, Inside: w.sealed.Open,
		Copy: w.sealed.Copy, Origin: w.origin,
	}))
	if w.file, err = w.trail.FS.Open(w.trail.File(seqno), os.O_RDWR|os.O_CREATE|os.O_TRUNC); err != nil {
		return err
	}
	if w.flush(); w.err != nil {
		return w.err
	}
	if err := errors.Join(w.file.Sync(), w.trail.FS.SyncDir(filepath.Dir(w.trail.Path))); err != nil {
		return err
	}
	return w.publish(w.sealed)
}

