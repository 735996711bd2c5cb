package discard

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"reflect"
	"time"

	"strait/internal/change"
	"strait/internal/trail"
	"strait/internal/vfs"
)

// flushAt bounds the lines that wait in memory, beside the latest.
const flushAt = 256 << 10

// A File is a discard file that is open for writing. It is for one goroutine at a time.
// After an error other than that of a full file, only Close and a new Open may follow.
type File struct {
	config Config
	trail  trail.ID
	file   vfs.File // nil until there is something to write
	buffer []byte   // goes at written
	// tables are the definitions in force at the end of the file, as far as they are known.
	tables map[change.TableName]*change.Table

	written, kept  int64 // kept is where TakeBack returns to
	noted          int64 // where the last outcome ends
	last, lastKept Number
	promised       bool // a seal or a retry may be on the disk, and awaits its commit
	broken         error
}

// Add notes an entry of the target's open transaction.
func (f *File) Add(e *Entry) error {
	if f.promised {
		return cmp.Or(f.broken, errors.New("a discard was added between a seal and its commit"))
	}
	if err := f.create(); err != nil {
		return err
	}
	before := len(f.buffer)
	if err := f.put(e, f.last+1); err != nil {
		return err
	}
	if f.written+int64(len(f.buffer)) > f.config.Size {
		f.buffer, f.tables = f.buffer[:before], nil
		return fmt.Errorf("discard file %s is full, at its limit of %d bytes. Raise the limit with DISCARDFILE's option MEGABYTES; "+
			"or deal with the entries (strait discards %s --retry, or --forget), and start with its option PURGE", f.config.Path, f.config.Size, f.config.Group)
	}
	if f.last++; len(f.buffer) < flushAt {
		return nil
	}
	return f.flush()
}

// Seal makes what was added durable. The target's commit of this checkpoint comes next.
func (f *File) Seal(to trail.Commit) error {
	if f.last == f.lastKept {
		return f.broken
	}
	return f.promise(&line{Seal: &seal{int(f.last - f.lastKept), f.trail, to.Serial, to.Beyond, now()}})
}

// Intend is Seal for a transaction that applies entries again, and stores the given
// count of retries in the checkpoint.
func (f *File) Intend(entries []Number, count int64) error {
	return f.promise(&line{Retry: &retry{Spans(entries), f.trail, count, now()}})
}

func (f *File) promise(l *line) error {
	if f.promised {
		return cmp.Or(f.broken, errors.New("the discard file was sealed twice for one commit"))
	}
	f.promised = true
	if err := f.append(l); err != nil {
		return err
	}
	return f.Sync()
}

// Confirm says that the commit has happened. If that cannot be written, the next call
// that returns an error says so, and nothing is lost, as Open can tell from the checkpoint.
func (f *File) Confirm() {
	if f.promised && f.append(&line{Confirmed: true}) == nil && f.flush() == nil {
		f.promised, f.kept, f.lastKept = false, f.written, f.last
	}
}

// TakeBack forgets all since the last Confirm. Call it only when the commit is sure not
// to have happened; in doubt, Close the file and Open it with the target's checkpoint.
func (f *File) TakeBack() error {
	if f.broken != nil || f.written == f.kept && len(f.buffer) == 0 {
		return f.broken
	}
	wrote, promised := f.written > f.kept, f.promised
	f.buffer, f.tables, f.written, f.last, f.promised = nil, nil, f.kept, f.lastKept, false
	if wrote && f.fail(f.file.Truncate(f.kept)) == nil && promised {
		return f.Sync() // or the seal could return after a power cut, and pass for a later commit's
	}
	return f.broken
}

// Note gives entries a state, which is durable after Sync. It may be called only between transactions.
func (f *File) Note(entries []Number, state State, note string) error {
	if len(entries) == 0 {
		return f.broken
	}
	if f.append(&line{Outcome: &outcome{Spans(entries), state, note, now()}}) == nil && f.flush() == nil {
		f.kept, f.noted = f.written, f.written
	}
	return f.broken
}

// Index reads the file as it is now.
func (f *File) Index() (*Index, error) { return Read(f.config.FS, f.config.Path) }

// Close leaves what has not been confirmed for the next Open to judge.
func (f *File) Close() error {
	if f.file == nil {
		return nil
	}
	err := errors.Join(f.file.Sync(), f.file.Close())
	f.file, f.broken = nil, os.ErrClosed
	return err
}

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }

// create makes the file appear with its header whole, so that one without is not ours.
func (f *File) create() error {
	if f.file != nil || f.broken != nil {
		return f.broken
	}
	c := f.config
	x, err := read(c.FS, c.Path, os.O_RDONLY, nil)
	if err != nil {
		return f.fail(err)
	}
	if err = x.Close(); x.size > 0 {
		err = errors.New("something else has created it since this group started. Give each group a DISCARDFILE of its own")
	}
	text, encodeErr := appendLine(nil, &line{Header: &header{Format: FormatVersion, Group: c.Group}})
	if err = errors.Join(err, encodeErr); err == nil {
		err = vfs.Replace(c.FS, c.Path, text)
	}
	if err == nil {
		f.file, err = c.FS.Open(c.Path, os.O_RDWR)
	}
	f.written, f.kept = int64(len(text)), int64(len(text))
	return f.fail(err)
}

// put buffers an entry, after its table's definition unless that is in force.
func (f *File) put(e *Entry, n Number) error {
	table := e.Record.Table
	if known := f.tables[table.Name]; known != table && !reflect.DeepEqual(known, table) {
		if err := f.append(&line{Table: table}); err != nil {
			return err
		}
	}
	if f.tables == nil {
		f.tables = map[change.TableName]*change.Table{}
	}
	f.tables[table.Name] = table
	return f.append(&line{Entry: e.Document(n)})
}

func (f *File) append(l *line) (err error) {
	f.buffer, err = appendLine(f.buffer, l)
	return f.fail(err)
}

func (f *File) flush() error {
	if f.broken != nil || len(f.buffer) == 0 {
		return f.broken
	}
	_, err := f.file.WriteAt(f.buffer, f.written)
	f.written += int64(len(f.buffer))
	if f.buffer = f.buffer[:0]; cap(f.buffer) > 2*flushAt {
		f.buffer = nil
	}
	return f.fail(err)
}

// Sync makes all that has been written durable.
func (f *File) Sync() error {
	if err := f.flush(); err != nil || f.file == nil {
		return err
	}
	if f.fail(f.file.Sync()) != nil || f.written != f.noted {
		return f.broken
	}
	// The file ends with outcomes. Without this line, damage to them would pass for a torn tail.
	if f.append(&line{Confirmed: true}) == nil && f.flush() == nil {
		f.kept = f.written
	}
	return f.broken
}

// fail keeps the first error, and returns it.
func (f *File) fail(err error) error {
	if err != nil && f.broken == nil {
		f.broken = fmt.Errorf("write discard file %s: %w", f.config.Path, err)
	}
	return f.broken
}
