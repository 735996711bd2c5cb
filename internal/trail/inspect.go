package trail

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"os"

	"strait/internal/change"
	"strait/internal/vfs"
)

// A FrameKind says what a frame holds.
type FrameKind uint8

// The kinds. An UnknownFrame is intact, and comes from a later version of Strait.
const (
	UnknownFrame FrameKind = iota
	HeaderFrame
	TableFrame
	RecordFrame
	TrailerFrame
)

// A Frame is one intact piece of a trail file. At and Length are always set, and
// for the header they take in the file's first bytes. A TableFrame also has
// Table, and a RecordFrame the whole Entry.
type Frame struct {
	Kind FrameKind
	Entry
	// Definition is the RBA of the table's definition, or 0 for none.
	Definition RBA
	// Undefined is why that definition cannot be read. Table then has the right
	// number of columns and nothing else.
	Undefined *CorruptError
	Span      Span // of a TrailerFrame

	encryption *Encryption // of a TrailerFrame
}

// An Inspector reads the frames of one file in any order, however damaged the
// file is. Unlike a File, it spends no memory on a length until the checksum
// has vouched for it. It is for one goroutine.
type Inspector struct {
	// Header is nil if it is damaged.
	Header *Header

	name   string
	file   vfs.File
	size   RBA
	start  RBA    // of window
	window []byte // never overwritten, since frames borrow it
	sums   prefixSums
	tables map[RBA]*change.Table // nil for a damaged one

	keys         Keyring
	keyID        KeyID
	cipher       *fileCipher // nil unless the file is encrypted, and its key at hand
	locked       error       // why that key is not
	headerDamage error       // set if the header is intact but forged
}

// windowStep aligns the window, which is twice as long, so that it serves
// reading in both directions.
const windowStep = 64 << 10

// Inspect opens a trail file, without regard to the mark. Damage is no error
// here, nor is a missing key: Read reports them.
func Inspect(fsys vfs.FS, name string, keys Keyring) (*Inspector, error) {
	file, err := fsys.Open(name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	in := &Inspector{name: name, file: file, keys: keys}
	if err := in.Refresh(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return in, nil
}

// Close releases the file. Frames stay valid.
func (in *Inspector) Close() error { return in.file.Close() }

// Size returns the file's size as of the last Refresh.
func (in *Inspector) Size() RBA { return in.size }

// Refresh takes in what has been written since the file was opened.
func (in *Inspector) Refresh() error {
	size, err := in.file.Size()
	if err != nil || RBA(size) == in.size {
		return err
	}
	*in = Inspector{name: in.name, file: in.file, keys: in.keys, size: RBA(size), sums: prefixSums{file: in.file}, tables: map[RBA]*change.Table{}}
	body, err := in.body(RBA(len(magic)))
	if err != nil && !isCorrupt(err) {
		return err
	}
	if header := new(Header); err == nil && body[0] == frameHeader && json.Unmarshal(body[1:], header) == nil {
		in.Header = header
		if err := checkFormat(in.name, header.Format); err != nil {
			return err
		}
	}
	return in.findCipher(body)
}

// Read returns the frame at an RBA, or io.EOF at the end of the file, or a
// CorruptError if no intact frame starts there.
func (in *Inspector) Read(at RBA) (f Frame, err error) {
	if at > 0 && at >= in.size {
		return f, io.EOF
	}
	if at == 0 || at == RBA(len(magic)) {
		return in.readHeader(at)
	}
	stored, err := in.body(at)
	if err != nil {
		return f, err
	}
	body, err := in.plain(stored, at)
	if err != nil {
		return f, err
	}
	switch kind := body[0]; {
	case kind < frameHeader:
		f.Kind, err = RecordFrame, in.decode(at, body, &f)
	case kind == frameTable:
		f.Kind, f.Definition = TableFrame, at
		if f.Table, err = in.table(at); err == nil && f.Table == nil {
			err = &CorruptError{in.name, at, unreadableTable}
		}
	case kind == frameTrailer:
		var t storedTrailer
		if json.Unmarshal(trailerDocument(body)[1:], &t) != nil {
			err = &CorruptError{in.name, at, "the trailer is unreadable"}
		}
		f.Kind, f.Span, f.encryption = TrailerFrame, t.Span, t.Encryption
	}
	f.At, f.Length = Position{RBA: at}, frameHead+len(stored)
	if in.Header != nil {
		f.At.Seqno = in.Header.Seqno
	}
	return f, err
}

func (in *Inspector) readHeader(at RBA) (Frame, error) {
	start, err := in.view(0, len(magic))
	switch {
	case err == nil && string(start) == magic:
		at = 0
	case err != nil && !isCorrupt(err):
		return Frame{}, err
	case at == 0:
		return Frame{}, &CorruptError{in.name, 0, notATrail}
	}
	body, err := in.body(RBA(len(magic)))
	if err != nil && !isCorrupt(err) {
		return Frame{}, err
	}
	if in.headerDamage != nil {
		return Frame{}, in.headerDamage
	}
	if err != nil || in.Header == nil {
		return Frame{}, &CorruptError{in.name, at, unreadableHeader}
	}
	return Frame{Kind: HeaderFrame, Entry: Entry{At: Position{in.Header.Seqno, at}, Length: len(magic) - int(at) + frameHead + len(body)}}, nil
}

func (in *Inspector) decode(at RBA, body []byte, f *Frame) (err error) {
	var ok bool
	if f.Definition, ok = decodeRecord(body, &f.Entry); ok && f.Definition != 0 {
		if f.Table, err = in.table(f.Definition); err != nil {
			return err
		}
		if f.Table == nil {
			f.Undefined = &CorruptError{in.name, f.Definition, unreadableTable}
			f.Table = &change.Table{Columns: make([]change.Column, min(countValues(f.Locator()), mostUndefinedColumns))}
		}
	}
	if !ok || !wellFormed(&f.Record) {
		return &CorruptError{in.name, at, malformedRecord}
	}
	return nil
}

// mostUndefinedColumns is far more than any database allows.
const mostUndefinedColumns = 1 << 16

// countValues counts the values of a row that may be malformed.
func countValues(row change.Row) (n int) {
	for f := (fields{rest: row}); len(f.rest) > 0; n++ {
		size := max(f.number(), uint64(change.Present)) - uint64(change.Present)
		f.rest = f.rest[min(size, uint64(len(f.rest))):]
	}
	return n
}

// table returns the definition at an RBA, or nil if it is damaged.
func (in *Inspector) table(at RBA) (*change.Table, error) {
	if t, known := in.tables[at]; known {
		return t, nil
	}
	body, err := in.body(at)
	if err == nil {
		body, err = in.plain(body, at)
	}
	if err != nil && !isCorrupt(err) {
		return nil, err
	}
	in.tables[at] = decodeTable(body)
	return in.tables[at], nil
}

// Trailer returns the summary of a finished file. It is nil if the file is
// unfinished, or its end is damaged.
func (in *Inspector) Trailer() (*Trailer, error) {
	f, err := in.lastFrame()
	if f.Kind != TrailerFrame {
		return nil, err
	}
	return &Trailer{f.Span, int64(in.size)}, nil
}

// lastFrame returns the trailer, or else no frame.
func (in *Inspector) lastFrame() (f Frame, err error) {
	tail, err := in.view(in.size-4, 4)
	if err == nil {
		f, err = in.Read(in.size - RBA(binary.LittleEndian.Uint32(tail)))
	}
	switch {
	case err == nil && f.Kind == TrailerFrame:
		return f, nil
	case isCorrupt(err) || errors.Is(err, io.EOF) || errors.Is(err, in.locked):
		return Frame{}, nil
	}
	return Frame{}, err
}

// body returns the checked body of the frame at an RBA.
func (in *Inspector) body(at RBA) ([]byte, error) {
	head, err := in.view(at, frameHead)
	if err != nil {
		return nil, err
	}
	length := RBA(binary.LittleEndian.Uint32(head))
	if length > windowStep && length <= in.size-at-frameHead {
		if intact, err := in.sums.vouchFor(head, at); err != nil {
			return nil, err
		} else if !intact {
			return nil, &CorruptError{in.name, at, wrongChecksum}
		}
	}
	frame, err := in.view(at, frameHead+int(length))
	if err != nil {
		return nil, err
	}
	return checkFrame(frame, in.name, at)
}

// view returns n bytes of the file.
func (in *Inspector) view(at RBA, n int) ([]byte, error) {
	if at < 0 || at > in.size-RBA(n) {
		return nil, &CorruptError{in.name, at, cutShort}
	}
	end := at + RBA(n)
	if at < in.start || end > in.start+RBA(len(in.window)) {
		start := at - at%windowStep
		window := make([]byte, min(max(end, start+2*windowStep), in.size)-start)
		if err := readFull(in.file, window, start); err != nil {
			return nil, err
		}
		in.start, in.window = start, window
	}
	return in.window[at-in.start : end-in.start], nil
}
