// Package trail stores transactions in a series of append-only files, with one
// writer and any number of readers in any process.
//
// The writer syncs its records, then stores a mark that says how far they are
// durable. Readers stop at the mark, so they never see bytes that a crash could
// take back. Whatever is wrong beyond the mark is a torn tail, which recovery
// cuts off; whatever is wrong before it is a CorruptError. The bytes are
// described in docs/internals/trail-format.md.
package trail

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"strait/internal/change"
	"strait/internal/vfs"
)

// A Seqno numbers a trail's files from 0.
type Seqno uint32

// An RBA is a byte offset in one trail file.
type RBA int64

// A Position is a place in a trail. RBA 0 stands for the start of the file.
type Position struct {
	Seqno Seqno `json:"seqno"`
	RBA   RBA   `json:"rba"`
}

// Compare orders two positions in the same trail.
func (p Position) Compare(q Position) int {
	return cmp.Or(cmp.Compare(p.Seqno, q.Seqno), cmp.Compare(p.RBA, q.RBA))
}

// An ID tells a trail from every other, whatever their paths.
type ID string

// A Trail locates a trail's files.
type Trail struct {
	FS vfs.FS
	// Path is a directory and a two-character prefix, such as dirdat/aa.
	Path string
	// Keys may be nil if no file is encrypted.
	Keys Keyring
	// EncryptedOnly makes readers refuse a record that is not encrypted.
	EncryptedOnly bool
	// Original, if set, is what the files are a disposable copy of.
	Original Original

	choice keyChoice
}

// An Original names, for a message, where a copy's record has come from.
type Original interface {
	Describe(Position) string
}

// The digits in a file's name, which are fixed when the trail is created.
const (
	NineDigits = 9
	SixDigits  = 6
)

// File returns the path of one of the trail's files, for a message or a tool. Where the mark
// cannot be read it guesses, so whoever has a mark goes by that instead.
func (t Trail) File(n Seqno) string {
	digits, _ := t.digits()
	return t.fileOf(n, digits)
}

func (t Trail) fileOf(n Seqno, digits int) string {
	return fmt.Sprintf("%s%0*d", t.Path, cmp.Or(digits, NineDigits), n)
}

// digits is nine for a trail that has lost its mark, or has none yet.
func (t Trail) digits() (int, error) {
	mark, err := t.Mark()
	if IsLost(err) {
		err = nil
	}
	return cmp.Or(mark.Digits, NineDigits), err
}

// Describe names a position for a message.
func (t Trail) Describe(p Position) string {
	place := fmt.Sprintf("trail file %s, RBA %d", t.File(p.Seqno), p.RBA)
	if t.Original != nil {
		place += " (" + t.Original.Describe(p) + ")"
	}
	return place
}

// Files lists the sequence numbers of the files that exist, in order.
func (t Trail) Files() ([]Seqno, error) {
	files, _, err := t.list()
	return files, err
}

func (t Trail) list() (files []Seqno, digits int, err error) {
	if digits, err = t.digits(); err == nil {
		files, err = t.filesOf(digits)
	}
	return files, digits, err
}

func (t Trail) filesOf(width int) ([]Seqno, error) {
	names, err := t.FS.List(filepath.Dir(t.Path))
	var found []Seqno
	for _, name := range names {
		digits, ours := strings.CutPrefix(name, filepath.Base(t.Path))
		if n, err := strconv.ParseUint(digits, 10, 32); ours && err == nil && digits == fmt.Sprintf("%0*d", width, n) {
			found = append(found, Seqno(n))
		}
	}
	slices.Sort(found)
	return found, err
}

// Purge deletes the files numbered below keep, oldest first, and returns them.
func (t Trail) Purge(keep Seqno) ([]Seqno, error) {
	files, digits, err := t.list()
	count, _ := slices.BinarySearch(files, keep)
	if err != nil || count == 0 {
		return nil, err
	}
	// Each removal is durable before the next, an earlier purge's too, so a power cut leaves no gap.
	if err := t.syncNames(); err != nil {
		return nil, err
	}
	for i, n := range files[:count] {
		if err := vfs.Delete(t.FS, t.fileOf(n, digits)); err != nil {
			return files[:i], err
		}
	}
	return files[:count], nil
}

// Remove deletes the whole trail. The mark goes last, as files without one would block a new trail.
func (t Trail) Remove() error {
	if _, err := t.Purge(^Seqno(0)); err != nil {
		return err
	}
	if err := t.syncNames(); err != nil {
		return err
	}
	return vfs.Delete(t.FS, t.markFile())
}

func (t Trail) syncNames() error { return vfs.SyncName(t.FS, t.Path) }

// WaysBack is what to do about a part of a trail that is lost.
const WaysBack = "Restore the file from a copy, have the Pump that sent it do so again (ALTER EXTRACT pump, EXTSEQNO n, EXTRBA 0), " +
	`or see "A trail file is lost" in the runbook`

// A GapError says that a trail lacks transactions that a reader needs.
type GapError struct {
	First, Last change.Serial
	// Before is the place of the one after them.
	Before string
}

func (e *GapError) Error() string {
	return fmt.Sprintf("transactions %d to %d are missing before %s. %s", e.First, e.Last, e.Before, WaysBack)
}

// IsLost reports whether err says that a part of a trail is missing or damaged.
func IsLost(err error) bool { return isCorrupt(err) || errors.Is(err, fs.ErrNotExist) }

// ErrCaughtUp means that a reader has returned all there is for now.
var ErrCaughtUp = errors.New("no more records in the trail")

// A CorruptError is damage to bytes that had been made durable.
type CorruptError struct {
	File   string
	RBA    RBA
	Reason string
}

func (e *CorruptError) Error() string {
	return fmt.Sprintf("trail file %s is damaged at RBA %d: %s. %s", e.File, e.RBA, e.Reason, WaysBack)
}
