package trail

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"strait/internal/change"
	"strait/internal/vfs"
)

// markSlot is the room for each of the mark file's two copies. They are written
// in turn, so a torn write leaves the previous mark whole.
const markSlot = 64 << 10

// A Mark says how far a trail is durable, and what it holds up to there.
type Mark struct {
	Format     int      `json:"format"`
	Trail      ID       `json:"trail"`
	Digits     int      `json:"digits"`
	Generation uint64   `json:"generation"`
	End        Position `json:"end"`
	// Open says that End lies inside a transaction.
	Open bool `json:"open,omitempty"`
	// Passed is that of the open transaction's first record.
	Passed change.Serial `json:"passed,omitempty"`
	// Commit is the last whole transaction.
	Commit Commit `json:"commit"`
	// Span covers the file that End is in.
	Span Span `json:"span"`
	// Encrypted counts the files, back from that one, that are all encrypted.
	Encrypted Seqno `json:"encrypted_files,omitempty"`
	// Copy is zero unless a Pump fills the trail.
	Copy Copy `json:"copy,omitzero"`
}

// A Commit is the point in a trail just after a transaction. The zero Commit is
// the start of the trail.
type Commit struct {
	Serial change.Serial    `json:"serial"`
	CSN    change.CSN       `json:"csn"`
	Time   change.Timestamp `json:"time"`
	End    Position         `json:"end"`
	// Beyond is for a reader that commits transactions in parts: how many records of
	// the next one it has also dealt with.
	Beyond int64 `json:"records_beyond,omitempty"`
}

// advance moves the mark over one record.
func (m *Mark) advance(op change.Op, time change.Timestamp, end RBA, last bool, csn change.CSN) {
	m.End.RBA = end
	m.Open = !last && op != change.OpAbandon
	if m.Span.FirstTime == 0 {
		m.Span.FirstTime = time
	}
	if time != 0 {
		m.Span.LastTime = time
	}
	if last {
		m.Commit = Commit{Serial: m.Commit.Serial + m.Passed + 1, CSN: csn, Time: time, End: m.End}
		if m.Span.FirstCSN == "" {
			m.Span.FirstCSN = csn
		}
		m.Span.LastCSN = csn
	}
	if !m.Open {
		m.Passed = 0
	}
}

// nextFile moves the mark over a trailer.
func (m *Mark) nextFile() { m.End, m.Span = Position{Seqno: m.End.Seqno + 1}, Span{} }

// slot returns where in its file the mark is stored.
func (m *Mark) slot() RBA { return RBA(m.Generation%2) * markSlot }

func (t Trail) markFile() string { return t.Path + ".mark" }

// NewID returns the identity for a new trail.
func NewID() ID { return ID(rand.Text()) }

// Create makes an empty trail. It leaves alone one that already has this ID, so
// it is safe to repeat after a crash.
func (t Trail) Create(id ID, digits int) error {
	mark, err := t.Mark()
	if err == nil && mark.Trail != id {
		return fmt.Errorf("trail %s belongs to another Extract. Move its files away, or choose another trail", t.Path)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, width := range []int{NineDigits, SixDigits} {
		if files, listErr := t.filesOf(width); listErr != nil {
			return listErr
		} else if len(files) > 0 {
			return err
		}
	}
	return t.replaceMark(Mark{Format: plainFormat, Trail: id, Digits: digits})
}

func (t Trail) replaceMark(m Mark) error {
	frame := jsonFrame(frameMark, &m)
	sealFrame(frame, 0)
	return vfs.Replace(t.FS, t.markFile(), frame)
}

// Mark returns the trail's current mark.
func (t Trail) Mark() (Mark, error) {
	f, err := t.openMark(os.O_RDONLY)
	if err != nil {
		return Mark{}, err
	}
	defer f.Close()
	return t.readMark(f, new(markCopies))
}

func (t Trail) openMark(flag int) (vfs.File, error) {
	f, err := t.FS.Open(t.markFile(), flag)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("trail %s has no mark, so how much of it is durable is unknown. %s: %w", t.Path, WaysBack, err)
	}
	return f, err
}

// markCopies are the two slots as last read, so that only a changed one is decoded.
type markCopies [2]struct {
	body []byte
	mark Mark
}

func (t Trail) readMark(f vfs.File, copies *markCopies) (Mark, error) {
	var newest Mark
	var damage error
	// A reader can meet both slots being rewritten, one after the other.
	for tries := 0; tries < 3 && newest.Trail == ""; tries++ {
		for _, at := range []RBA{markSlot, 0} {
			known := &copies[at/markSlot]
			body, err := readFrameAt(f, t.markFile(), at, at+markSlot)
			if err == nil && !bytes.Equal(body, known.body) {
				var m Mark
				if err = json.Unmarshal(body[1:], &m); err == nil {
					known.body, known.mark = body, m
				}
			}
			if err != nil {
				damage = err
			} else if known.mark.Generation >= newest.Generation {
				newest = known.mark
			}
		}
	}
	if newest.Trail == "" {
		return Mark{}, damage
	}
	return newest, checkFormat(t.markFile(), newest.Format)
}

func writeMark(f vfs.File, m *Mark, c *fileCipher) error {
	at := m.slot()
	frame := c.sign(jsonFrame(frameMark, m), at)
	if len(frame) > markSlot {
		return fmt.Errorf("a CSN of %d bytes is too long for the trail's mark", len(m.Commit.CSN))
	}
	sealFrame(frame, at)
	if _, err := f.WriteAt(frame, int64(at)); err != nil {
		return err
	}
	return f.Sync()
}

func checkFormat(file string, format int) error {
	if format > FormatVersion {
		return fmt.Errorf("%s has trail format %d, and this Strait reads up to %d. Upgrade Strait: a newer release wrote it", file, format, FormatVersion)
	}
	return nil
}
