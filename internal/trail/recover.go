package trail

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"strait/internal/vfs"
)

// recover brings the trail to a clean end: it keeps the intact records beyond
// the mark, cuts off what follows them, and abandons an unfinished transaction,
// unless a Pump may go on with it. Those records are kept, not cut, because a reader
// may have seen them under a newer mark that was then torn.
func (w *Writer) recover() error {
	var state recovery
	mark, err := w.trail.readMark(w.markFile, &state.marks)
	if err != nil {
		return err
	}
	if mark.skipsSignature() {
		return forged(w.trail.markFile(), 0, forgedMark)
	}
	if err := w.keepMark(&mark, &state.marks); err != nil {
		return err
	}
	w.sealed = mark
	w.durable.Store(&mark)
	for finished := true; finished; {
		if finished, err = w.recoverFile(&state); err != nil {
			return err
		}
	}
	if err := w.settle(); err != nil {
		return err
	}
	return w.adoptChoice()
}

// recovery is what one file's recovery needs from the steps before it.
type recovery struct {
	marks         markCopies
	encryptedNext bool
}

// keepMark makes the mark that was found durable, name and all. Its writer may have died before
// its sync, and the next mark overwrites the only other copy.
func (w *Writer) keepMark(mark *Mark, copies *markCopies) error {
	at := mark.slot()
	if err := vfs.Rewrite(w.markFile, int64(at), int64(at)+frameHead+int64(len(copies[at/markSlot].body))); err != nil {
		return err
	}
	return errors.Join(w.markFile.Sync(), w.trail.syncNames())
}

// settle syncs the trail, in the state in which the next writer expects it.
func (w *Writer) settle() error {
	if w.Durable().Copy == (Copy{}) {
		if err := w.Abandon(); err != nil {
			return err
		}
	}
	return w.Sync()
}

// recoverFile handles the file that w.sealed is in. If that turns out to be
// finished, it moves on to the next; otherwise it leaves it open for writing.
func (w *Writer) recoverFile(state *recovery) (finished bool, err error) {
	from := w.sealed.End
	f, err := w.trail.openOwnFile(&w.sealed, from.Seqno)
	if from.RBA == 0 && (isCorrupt(err) || errors.Is(err, fs.ErrNotExist)) {
		return false, w.restartFile(state.encryptedNext)
	}
	if err != nil {
		return false, err
	}
	defer f.Close()
	if err := w.enter(f, state); err != nil {
		return false, err
	}
	if f.limit < from.RBA {
		return false, f.corrupt(f.limit, "the file ends here, short of what was made durable")
	}
	f.SetRBA(from.RBA)
	w.sealed.End.RBA = f.RBA()
	var e Entry
	for err = f.Next(&e); err == nil; err = f.Next(&e) {
		w.sealed.Passed += e.Passed
		w.sealed.advance(e.Op, e.Time, f.RBA(), e.Last, e.CSN)
	}
	finished, state.encryptedNext = errors.Is(err, io.EOF), f.encryptedNext
	if !finished && !isTorn(err) && !errors.Is(err, ErrCaughtUp) {
		return false, err
	}
	w.written, w.sealed.End.RBA = f.RBA(), f.RBA()
	if err := w.keepTail(from); err != nil || !finished {
		return false, err
	}
	file := w.file
	w.file = nil
	w.sealed.nextFile()
	return true, file.Close()
}

// enter checks that a file is as it was written, and takes over its cipher.
func (w *Writer) enter(f *File, state *recovery) error {
	if err := f.unlock(); err != nil {
		return err
	}
	if err := f.checkNotReplaced(state.encryptedNext, w.durable.Load()); err != nil {
		return err
	}
	if w.cipher = f.cipher; w.sealed.End.RBA != 0 {
		return w.checkMark(f, &state.marks)
	}
	w.sealed.enterFile(f.cipher != nil)
	return nil
}

// keepTail opens the file for writing, cuts it at w.written and makes it durable.
func (w *Writer) keepTail(from Position) (err error) {
	if w.file, err = w.trail.FS.Open(w.trail.fileOf(from.Seqno, w.sealed.Digits), os.O_RDWR); err != nil {
		return err
	}
	if err := vfs.Rewrite(w.file, int64(from.RBA), int64(w.written)); err != nil {
		return err
	}
	if err := w.file.Truncate(int64(w.written)); err != nil {
		return err
	}
	return errors.Join(w.file.Sync(), w.trail.syncNames())
}
