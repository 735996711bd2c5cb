package trail

import (
	"cmp"
	"encoding/binary"
	"errors"
	"os"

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
	next, err := w.wantedCipher()
	if w.err = cmp.Or(w.err, err); w.err != nil {
		return w.err
	}
	if w.finishFile(next == nil); w.err == nil {
		w.sealed.nextFile()
		w.fail(w.startFile(next))
	}
	return w.err
}

func (w *Writer) finishFile(plainNext bool) {
	stored := storedTrailer{Span: w.sealed.Span}
	if w.cipher != nil {
		stored.Encryption, stored.PlainNext = &w.cipher.Encryption, plainNext
	}
	trailer := w.cipher.sign(jsonFrame(frameTrailer, &stored), w.sealed.End.RBA)
	// The closing length lets a reader find the trailer from the file's end.
	w.appendFrame(binary.LittleEndian.AppendUint32(trailer, uint32(len(trailer)+4)))
	if w.flush(); w.err == nil {
		w.fail(errors.Join(w.file.Sync(), w.file.Close()))
		w.file = nil
	}
}

// startFile creates the file that w.sealed is at the start of; a plain one if c is nil.
func (w *Writer) startFile(c *fileCipher) (err error) {
	seqno := w.sealed.End.Seqno
	w.written, w.sealed.End.RBA = 0, RBA(len(magic))
	w.buffer = append(w.buffer[:0], magic...)
	clear(w.tables)
	header := Header{
		Format: plainFormat, Trail: w.sealed.Trail, Seqno: seqno, Created: change.Now(),
		Charset: w.origin.Database.ValueCharset, After: w.sealed.Commit.Serial, Inside: w.sealed.Open,
		Copy: w.sealed.Copy, Origin: w.origin,
	}
	if w.cipher = c; c != nil {
		header.Format, header.Encryption = FormatVersion, &c.Encryption
	}
	w.sealed.enterFile(c != nil)
	w.appendFrame(c.sign(jsonFrame(frameHeader, &header), w.sealed.End.RBA))
	if w.file, err = w.trail.FS.Open(w.trail.fileOf(seqno, w.sealed.Digits), os.O_RDWR|os.O_CREATE|os.O_TRUNC); err != nil {
		return err
	}
	if w.flush(); w.err != nil {
		return w.err
	}
	if err := errors.Join(w.file.Sync(), w.trail.syncNames()); err != nil {
		return err
	}
	return w.publish(w.sealed)
}
