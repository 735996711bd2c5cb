package trail

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"strait/internal/retry"
	"strait/internal/vfs"
)

// lookAgain covers file systems that do not report writes, such as NFS.
const lookAgain = 500 * time.Millisecond

// A Reader follows a trail from file to file, up to its mark. It is for one
// goroutine.
type Reader struct {
	trail    Trail
	markFile vfs.File
	mark     Mark
	copies   markCopies
	watch    io.Closer // nil until the first Wait
	moved    chan struct{}
	file     *File    // nil between files
	at       Position // where to go on, while file is nil
	promised bool     // by the last trailer: the file at that place is encrypted
}

// OpenReader returns a reader at the given position, which must be the start of
// a file or of a record.
func (t Trail) OpenReader(at Position) (*Reader, error) {
	markFile, err := t.openMark(os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	r := &Reader{trail: t, markFile: markFile, at: at, moved: make(chan struct{}, 1)}
	if r.mark, err = t.readMark(markFile, &r.copies); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Close releases the reader's files. Entries stay valid.
func (r *Reader) Close() error {
	err := r.markFile.Close()
	if r.watch != nil {
		err = errors.Join(err, r.watch.Close())
	}
	if r.file != nil {
		err = errors.Join(err, r.file.Close())
	}
	return err
}

// Position returns where the next record will be looked for.
func (r *Reader) Position() Position {
	if r.file != nil {
		return Position{r.at.Seqno, r.file.next}
	}
	return r.at
}

// Next reads the next record into e, whose memory is the caller's to keep. At
// the mark it returns ErrCaughtUp.
func (r *Reader) Next(e *Entry) error {
	for {
		if r.Position().Compare(r.mark.End) >= 0 {
			if err := r.refreshMark(); err != nil {
				return err
			}
			if r.Position().Compare(r.mark.End) >= 0 {
				return ErrCaughtUp
			}
		}
		if r.file == nil {
			if err := r.openFile(); err != nil {
				return err
			}
			continue
		}
		switch err := r.file.Next(e); {
		case err == nil && r.trail.EncryptedOnly && r.file.cipher == nil:
			r.file.SetRBA(e.At.RBA)
			return r.trail.unencrypted(e.At)
		case err == nil:
			return nil
		case errors.Is(err, io.EOF):
			file := r.file
			r.file, r.at, r.promised = nil, Position{Seqno: r.at.Seqno + 1}, file.encryptedNext
			if err := file.Close(); err != nil {
				return err
			}
		case !errors.Is(err, ErrCaughtUp):
			return err
		case r.at.Seqno < r.mark.End.Seqno:
			return r.file.corrupt(r.file.next, "the file ends here, but was longer when it was finished")
		}
	}
}

// Seek moves to a position, which must be the start of a file or of a record.
func (r *Reader) Seek(at Position) error {
	file := r.file
	if file != nil && at.Seqno == r.at.Seqno {
		file.SetRBA(at.RBA)
		return nil
	}
	r.promised = r.promised && at.Seqno == r.at.Seqno
	if r.file, r.at = nil, at; file == nil {
		return nil
	}
	return file.Close()
}

// Wait returns when the mark may have moved. Call it after ErrCaughtUp. If a Pump has
// begun the trail again, the error is transient: go on from Trail.Resume.
func (r *Reader) Wait(ctx context.Context) (err error) {
	if r.watch == nil {
		r.watch, err = r.trail.FS.Watch(r.trail.markFile(), func() {
			select {
			case r.moved <- struct{}{}:
			default:
			}
		})
		return err // the mark may have moved before the watch began
	}
	select {
	case <-ctx.Done():
	case <-r.moved:
	case <-time.After(lookAgain):
		return r.checkEdition()
	}
	return ctx.Err()
}

// checkEdition looks at the mark by its name, since a new edition replaces the file.
func (r *Reader) checkEdition() error {
	if r.mark.Copy == (Copy{}) {
		return nil
	}
	if now, err := r.trail.Mark(); err == nil && now.Copy.Edition != r.mark.Copy.Edition {
		return retry.Transient(fmt.Errorf("trail %s is being sent again", r.trail.Path))
	}
	return nil
}

func (r *Reader) refreshMark() error {
	mark, err := r.trail.readMark(r.markFile, &r.copies)
	if err != nil || mark.Generation <= r.mark.Generation {
		return err
	}
	r.mark = mark
	if r.file == nil {
		return nil
	}
	return r.limitFile()
}

func (r *Reader) limitFile() error {
	if r.at.Seqno < r.mark.End.Seqno {
		return r.file.limitToSize()
	}
	r.file.limit = r.mark.End.RBA
	return nil
}

func (r *Reader) openFile() error {
	file, err := r.trail.openOwnFile(&r.mark, r.at.Seqno)
	if err != nil {
		return err
	}
	if err := file.checkNotReplaced(r.promised, &r.mark); err != nil {
		return errors.Join(err, file.Close())
	}
	r.file = file
	r.file.SetRBA(r.at.RBA)
	return r.limitFile()
}

// openOwnFile opens a file, and checks that it is the one that its name says.
func (t Trail) openOwnFile(mark *Mark, n Seqno) (*File, error) {
	f, err := OpenFile(t.FS, t.fileOf(n, mark.Digits))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("a trail file that is still needed is missing. %s: %w", WaysBack, err)
	}
	if err == nil && (f.Header.Trail != mark.Trail || f.Header.Seqno != n) {
		wrong := f.corrupt(0, fmt.Sprintf("it is file %d of trail %s, not file %d of trail %s", f.Header.Seqno, f.Header.Trail, n, mark.Trail))
		return nil, errors.Join(wrong, f.Close())
	}
	if err == nil {
		f.keys = t.Keys
	}
	return f, err
}

// Header returns the header of the newest durable file, or ErrCaughtUp if the
// trail's writer has not started one yet.
func (t Trail) Header() (Header, error) {
	mark, err := t.Mark()
	if err != nil {
		return Header{}, err
	}
	if mark.End.RBA == 0 {
		return Header{}, ErrCaughtUp
	}
	return t.headerOf(&mark, mark.End.Seqno)
}

func (t Trail) headerOf(mark *Mark, n Seqno) (Header, error) {
	f, err := t.openOwnFile(mark, n)
	if err != nil {
		return Header{}, err
	}
	return f.Header, f.Close()
}
