package discard

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"strait/internal/change"
	"strait/internal/vfs"
)

// An Index is a discard file as it was when it was read. It holds no values, which Load fetches.
type Index struct {
	// Items are in the order of their numbers. Any that are Unconfirmed come last.
	Items []Item

	path   string
	file   vfs.File // nil if there is none
	header header
	size   int64
	// Up to kept, the file is final, and holds that many items.
	kept      int64
	keptItems int
	// Up to synced it is known to be durable, and the last outcome ends at noted.
	synced, noted int64
	// What follows kept may be whole up to a seal or a retry, which ends at promised.
	seal     *seal
	retry    *retry
	promised int64
}

// Read indexes a discard file, which a running Replicat may be adding to. A missing one is empty.
func Read(fsys vfs.FS, path string) (*Index, error) {
	x, err := read(fsys, path, os.O_RDONLY, nil)
	if _, damaged := errors.AsType[*damageError](err); damaged { // or its tail was taken back and written again meanwhile
		x, err = read(fsys, path, os.O_RDONLY, nil)
	}
	if err == nil && x.seal == nil {
		x.Items = x.Items[:x.keptItems] // no commit can have covered the rest
	}
	return x, err
}

// A damageError is a fault in lines that had been made durable.
type damageError struct {
	path string
	line int
}

func (e *damageError) Error() string {
	return fmt.Sprintf("discard file %s is damaged or has been edited, at line %d. Restore it from a copy, or move it away: "+
		"it stays readable as text, and Replicat starts a new one", e.path, e.line)
}

// read takes a function, if the caller has one, that knows whether a line's commit has happened.
func read(fsys vfs.FS, path string, flag int, committed func(*line) bool) (x *Index, err error) {
	x = &Index{path: path}
	if x.file, err = fsys.Open(path, flag); errors.Is(err, fs.ErrNotExist) {
		return &Index{path: path}, nil
	} else if err != nil {
		return nil, fmt.Errorf("open the discard file: %w", err)
	}
	if x.size, err = x.file.Size(); err == nil && x.size > 0 {
		err = x.scan(committed)
	}
	if err != nil {
		return nil, errors.Join(err, x.Close())
	}
	return x, nil
}

func (x *Index) scan(committed func(*line) bool) error {
	in := bufio.NewReaderSize(io.NewSectionReader(x.file, 0, x.size), 64<<10)
	if err := x.readHeader(in); err != nil {
		return err
	}
	tables, firstBad := map[change.TableName]*change.Table{}, 0
	for number, end := 2, x.kept; ; number++ {
		text, err := in.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if end += int64(len(text)); len(trim(text)) == 0 {
			continue
		}
		l, intact := parseLine(text)
		if firstBad == 0 && (!intact || !x.take(&l, end, len(text), tables)) {
			firstBad = number
		}
		// A power cut can tear only what nothing has relied on.
		if firstBad != 0 && intact && (l.Confirmed || committed != nil && committed(&l)) {
			return &damageError{x.path, firstBad}
		}
	}
}

func (x *Index) readHeader(in *bufio.Reader) error {
	text, err := in.ReadSlice('\n')
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		return err
	}
	l, intact := parseLine(text)
	switch {
	case !intact || l.Header == nil:
		return fmt.Errorf("%s is not a discard file of Strait's. Move it away, or name another with DISCARDFILE", x.path)
	case l.Header.Format > FormatVersion:
		return fmt.Errorf("discard file %s has format %d, and this Strait reads up to %d. Upgrade Strait: a newer release wrote it", x.path, l.Header.Format, FormatVersion)
	}
	x.header, x.kept, x.synced = *l.Header, int64(len(text)), int64(len(text))
	return nil
}

// take adds a line that ends at the given offset, and reports whether it can stand there.
func (x *Index) take(l *line, end int64, length int, tables map[change.TableName]*change.Table) bool {
	open := len(x.Items) - x.keptItems
	switch {
	case x.promised != 0:
		if l.Confirmed {
			x.synced = x.promised
			x.confirm(end)
		}
		return l.Confirmed
	case l.Table != nil && l.Table.Check() == nil:
		tables[l.Table.Name] = l.Table
	case l.Entry != nil && tables[l.Entry.Source] != nil && (len(x.Items) == 0 || l.Entry.Number > x.Items[len(x.Items)-1].Number):
		x.Items = append(x.Items, Item{
			Number: l.Entry.Number, State: Unconfirmed, serial: l.Entry.Serial, whole: l.Entry.Whole,
			table: tables[l.Entry.Source], offset: end - int64(length), length: length,
		})
	case l.Seal != nil && l.Seal.Entries == open:
		x.seal, x.promised = l.Seal, end
	case l.Retry != nil && open == 0:
		x.retry, x.promised = l.Retry, end
	case l.Outcome != nil && open == 0:
		x.settle(l.Outcome, nil)
		x.kept, x.noted = end, end
	case l.Confirmed && open == 0 && x.kept == x.noted:
		x.kept, x.synced = end, x.noted
	default:
		return false
	}
	return true
}

// confirm takes the promised commit as made.
func (x *Index) confirm(end int64) {
	for i := x.keptItems; i < len(x.Items); i++ {
		it := &x.Items[i]
		it.State, it.Since, it.seal = Waiting, x.seal.Time, x.seal
	}
	if r := x.retry; r != nil {
		x.settle(&outcome{Entries: r.Entries, State: Retried, Time: r.Time}, r)
	}
	x.kept, x.keptItems, x.seal, x.retry, x.promised = end, len(x.Items), nil, nil, 0
}

func (x *Index) settle(o *outcome, by *retry) {
	for _, span := range o.Entries {
		items := x.Within(span)
		for i := range items {
			items[i].State, items[i].Note, items[i].Since, items[i].retry = o.State, o.Note, o.Time, by
		}
	}
}

// last returns the highest number that has been used for good.
func (x *Index) last() Number {
	if x.keptItems == 0 {
		return x.header.After
	}
	return max(x.header.After, x.Items[x.keptItems-1].Number)
}

// Select returns the numbers of the items for which wanted holds.
func (x *Index) Select(wanted func(*Item) bool) (numbers []Number) {
	for i := range x.Items {
		if wanted(&x.Items[i]) {
			numbers = append(numbers, x.Items[i].Number)
		}
	}
	return numbers
}

// Load reads an item's entry.
func (x *Index) Load(it *Item) (*Entry, error) {
	text := make([]byte, it.length)
	if n, err := x.file.ReadAt(text, it.offset); n < len(text) && !errors.Is(err, io.EOF) {
		return nil, err
	}
	l, intact := parseLine(text)
	if !intact || l.Entry == nil || l.Entry.Number != it.Number {
		return nil, fmt.Errorf("discard file %s changed while it was being read. Try again", x.path)
	}
	e, err := l.Entry.entry(it.table)
	if err != nil {
		return nil, fmt.Errorf("read entry %d of discard file %s: %w", it.Number, x.path, err)
	}
	return e, nil
}

// Close releases the file.
func (x *Index) Close() error {
	if x.file == nil {
		return nil
	}
	return x.file.Close()
}
