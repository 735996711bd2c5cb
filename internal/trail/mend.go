package trail

import (
	"errors"
	"io"
	"os"
	"slices"

	"strait/internal/vfs"
)

// RebuildMark replaces a lost mark by reading the files from a known commit on. It changes nothing
// unless they are whole up to an unfinished one, and reach as far as readers have seen.
// It is not for a copy. The caller is the trail's one writer, and no reader is open.
func (t Trail) RebuildMark(id ID, digits int, known, seen Commit) error {
	m := Mark{Format: plainFormat, Trail: id, Digits: digits, Commit: known, End: Position{Seqno: known.End.Seqno}}
	for promised := false; ; {
		name := t.fileOf(m.End.Seqno, digits)
		f, err := t.replay(name, promised, &m)
		switch {
		case errors.Is(err, io.EOF):
			promised = f.encryptedNext
			m.nextFile()
			continue
		case !errors.Is(err, ErrCaughtUp):
			return err
		case m.Commit.Serial < seen.Serial || m.End.Compare(seen.End) < 0:
			return &CorruptError{name, m.End.RBA, "the file ends here, short of what was made durable"}
		}
		file, err := t.FS.Open(name, os.O_RDWR)
		if err != nil {
			return err
		}
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
		frame := f.cipher.sign(jsonFrame(frameMark, &m), 0)
		sealFrame(frame, 0)
		return vfs.Replace(t.FS, t.markFile(), frame)
	}
}

// replay moves a mark over the file that it is at the start of. It returns that file, closed,
// with io.EOF if it is finished, and with ErrCaughtUp if it merely ends.
func (t Trail) replay(name string, promised bool, m *Mark) (*File, error) {
	f, err := OpenFile(t.FS, name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if f.Header.Trail != m.Trail || f.Header.Seqno != m.End.Seqno {
		return nil, f.corrupt(0, "it is not this trail's file of that number")
	}
	f.keys = t.Keys
	if err := f.unlock(); err != nil {
		return nil, err
	}
	if err := f.checkNotReplaced(promised || t.Encrypts(), &Mark{}); err != nil {
		return nil, err
	}
	m.enterFile(f.cipher != nil)
	m.Commit.Serial, m.Open, m.End.RBA = f.Header.After, f.Header.Inside, f.RBA()
	var e Entry
	for err = f.Next(&e); err == nil; err = f.Next(&e) {
		m.advance(e.Op, e.Time, f.RBA(), e.Last, e.CSN)
	}
	return f, err
}

// StartAfter gives up the end of a trail, whatever state that and the mark are in, and begins a file beyond all
// others and beyond the commit's. It returns the commit with its place there. Readers that have not come so far
// stop at what is missing. It is not for a copy. The caller is the trail's one writer, and no reader is open.
func (t Trail) StartAfter(id ID, digits int, origin Origin, after Commit) (Commit, error) {
	old, err := t.Mark()
	if err != nil && !IsLost(err) {
		return after, err
	}
	files, err := t.filesOf(digits)
	if err != nil {
		return after, err
	}
	after.End = Position{Seqno: slices.Max(append(files, old.End.Seqno, after.End.Seqno)) + 1}
	markFile, err := t.openMark(os.O_RDWR | os.O_CREATE)
	if err != nil {
		return after, err
	}
	w := &Writer{trail: t, origin: origin, markFile: markFile, sealed: Mark{Format: plainFormat, Trail: id, Digits: digits, End: after.End, Commit: after}}
	w.durable.Store(&old)
	return after, errors.Join(w.restartFile(false), w.closeFiles())
}
