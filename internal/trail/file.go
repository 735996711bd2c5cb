package trail

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"strait/internal/change"
	"strait/internal/vfs"
)

// readAhead is how much a File reads at once.
const readAhead = 256 << 10

// A File reads one trail file, which needs no other to be understood.
type File struct {
	Header Header

	name   string
	file   vfs.File
	first  RBA // just after the header
	next   RBA
	limit  RBA
	ahead  []byte // the bytes from next on; never overwritten, since entries borrow them
	tables map[RBA]*change.Table

	// These are for an encrypted file.
	keys          Keyring
	headerBody    []byte
	cipher        *fileCipher // nil until unlock
	previous      nonce       // of the frame before next; zero if that was not read
	encryptedNext bool        // the trailer has promised that the next file is encrypted too
}

// OpenFile opens a trail file at its first record. It reads as far as the file
// now goes, without regard to the mark. Of an encrypted file it reads only the header.
func OpenFile(fsys vfs.FS, name string) (*File, error) {
	file, err := fsys.Open(name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	f := &File{name: name, file: file, tables: map[RBA]*change.Table{}}
	if err := f.readHeader(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return f, nil
}

func (f *File) readHeader() error {
	if err := f.limitToSize(); err != nil {
		return err
	}
	start := make([]byte, len(magic))
	if _, err := f.file.ReadAt(start, 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if string(start) != magic {
		return f.corrupt(0, notATrail)
	}
	at := RBA(len(magic))
	body, err := readFrameAt(f.file, f.name, at, f.limit)
	if err != nil {
		return err
	}
	if body[0] != frameHeader || json.Unmarshal(body[1:], &f.Header) != nil {
		return f.corrupt(at, unreadableHeader)
	}
	f.first = at + frameHead + RBA(len(body))
	f.next, f.headerBody = f.first, body
	return checkFormat(f.name, f.Header.Format)
}

// Close releases the file. Entries stay valid.
func (f *File) Close() error { return f.file.Close() }

func (f *File) limitToSize() error {
	size, err := f.file.Size()
	f.limit = RBA(size)
	return err
}

// RBA returns where the next record will be looked for.
func (f *File) RBA() RBA { return f.next }

// SetRBA moves to a record. An RBA inside the header means the first one.
func (f *File) SetRBA(at RBA) { f.next, f.ahead, f.previous = max(at, f.first), nil, nonce{} }

// Next reads the next record into e, whose memory is the caller's to keep. It
// returns io.EOF after a finished file, and ErrCaughtUp at the end of another.
func (f *File) Next(e *Entry) error {
	if f.Header.Encryption != nil {
		return f.nextEncrypted(e)
	}
	for {
		if f.next == f.limit {
			return ErrCaughtUp
		}
		at := f.next
		body, err := f.peekFrame()
		if err != nil {
			return err
		}
		length := frameHead + len(body)
		if body[0] < frameHeader {
			if err := f.decode(at, body, e); err != nil {
				return err
			}
			e.At, e.Length = Position{f.Header.Seqno, at}, length
		} else if body[0] == frameEncrypted {
			return forged(f.name, at, strayCipher)
		}
		f.next, f.ahead = at+RBA(length), f.ahead[length:]
		switch {
		case body[0] < frameHeader:
			return nil
		case body[0] == frameTrailer:
			return io.EOF
		}
	}
}

func (f *File) decode(at RBA, body []byte, e *Entry) error {
	tableAt, ok := decodeRecord(body, e)
	if ok && tableAt != 0 {
		if e.Table = f.tables[tableAt]; e.Table == nil {
			var err error
			if e.Table, err = f.readTable(tableAt); err != nil {
				return err
			}
		}
	}
	if !ok || !wellFormed(&e.Record) {
		return f.corrupt(at, malformedRecord)
	}
	return nil
}

// readTable fetches a definition. Records refer to theirs by RBA, so reading
// can start anywhere without a scan of what comes before.
func (f *File) readTable(at RBA) (*change.Table, error) {
	body, err := readFrameAt(f.file, f.name, at, f.limit)
	if err == nil && f.cipher != nil {
		body, err = f.cipher.decrypt(body, f.name, at)
	}
	if err != nil {
		return nil, err
	}
	t := decodeTable(body)
	if t == nil {
		return nil, f.corrupt(at, unreadableTable)
	}
	f.tables[at] = t
	return t, nil
}

// decodeTable returns nil if body is not a usable definition.
func decodeTable(body []byte) *change.Table {
	t := new(change.Table)
	if len(body) == 0 || body[0] != frameTable || json.Unmarshal(body[1:], t) != nil || t.Check() != nil {
		return nil
	}
	return t
}

// peekFrame returns the checked body of the frame at f.next.
func (f *File) peekFrame() ([]byte, error) {
	if err := f.fill(frameHead); err != nil {
		return nil, err
	}
	length := frameHead + int(binary.LittleEndian.Uint32(f.ahead))
	if err := f.fill(length); err != nil {
		return nil, err
	}
	return checkFrame(f.ahead[:length], f.name, f.next)
}

// fill reads until f.ahead holds n bytes.
func (f *File) fill(n int) error {
	have := len(f.ahead)
	if have >= n {
		return nil
	}
	left := int(f.limit - f.next)
	if n > left {
		return f.corrupt(f.next, cutShort)
	}
	block := make([]byte, min(max(n, readAhead), left))
	copy(block, f.ahead)
	read, err := f.file.ReadAt(block[have:], int64(f.next)+int64(have))
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("read at RBA %d: %w", f.next, err)
	}
	if f.ahead = block[:have+read]; len(f.ahead) < n {
		return f.corrupt(f.next, cutShort)
	}
	return nil
}

// The reasons in a CorruptError.
const (
	cutShort         = "the file ends before the record does"
	wrongChecksum    = "the checksum does not match"
	notATrail        = "it does not begin as a Strait trail file does"
	unreadableHeader = "the file header is unreadable"
	unreadableTable  = "the table definition is unreadable"
	malformedRecord  = "the record is malformed"
)

func (f *File) corrupt(at RBA, reason string) error { return &CorruptError{f.name, at, reason} }

func isCorrupt(err error) bool { return errors.As(err, new(*CorruptError)) }

// readFrameAt returns the checked body of one frame, which must end by limit.
func readFrameAt(file io.ReaderAt, name string, at, limit RBA) ([]byte, error) {
	read := func(n RBA) ([]byte, error) {
		if at < 0 || at > limit-n {
			return nil, &CorruptError{name, at, cutShort}
		}
		frame := make([]byte, n)
		_, err := file.ReadAt(frame, int64(at))
		if errors.Is(err, io.EOF) {
			err = &CorruptError{name, at, cutShort}
		}
		return frame, err
	}
	frame, err := read(frameHead)
	if err == nil {
		frame, err = read(frameHead + RBA(binary.LittleEndian.Uint32(frame)))
	}
	if err != nil {
		return nil, err
	}
	return checkFrame(frame, name, at)
}

func checkFrame(frame []byte, name string, at RBA) ([]byte, error) {
	body := frame[frameHead:]
	if len(body) == 0 || checksum(body, at) != binary.LittleEndian.Uint32(frame[4:]) {
		return nil, &CorruptError{name, at, wrongChecksum}
	}
	return body, nil
}
