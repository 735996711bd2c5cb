// Package logdump shows what is in a trail file, at a prompt (Interact) or all at
// once (Dump). It only reads, and goes on past damage. docs/reference/logdump.md describes
// the commands and the output.
package logdump

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"strait/internal/change"
	"strait/internal/home"
	"strait/internal/trail"
	"strait/internal/vfs"
)

// A file is an open trail file, with what has been worked out about it.
type file struct {
	*trail.Inspector
	home home.Home // which has the keys
	path string

	definitions []trail.RBA // of the intact table definitions before indexed
	indexed     trail.RBA
	transaction transaction // the one last looked up

	// longest, if set, is where JSON cuts a value, and lookahead how many more bytes may be read in search of commits.
	longest   int
	lookahead *int
}

// A transaction is a run of records that share a commit.
type transaction struct {
	from, to trail.RBA
	commit
}

// A commit is empty if the transaction is not known to have one.
type commit struct {
	csn  change.CSN
	time change.Timestamp
}

// open takes a path as given, or else relative to the home.
func open(h home.Home, path string) (*file, error) {
	inHome := h.Path(path)
	if _, err := os.Stat(path); home.Missing(err) && inHome != path {
		if _, err := os.Stat(inHome); home.Missing(err) {
			return nil, fmt.Errorf("there is no file %s, here or in the home %s. Give a trail file, such as dirdat/aa000000000", path, h)
		}
		path = inHome
	}
	f, err := openExactly(h, path)
	if err == nil && f.IsForeign() {
		return nil, errors.Join(fmt.Errorf("%s is not a Strait trail file, or nothing in it is intact. Logdump cannot read Oracle GoldenGate's trail files", path), f.Close())
	}
	return f, err
}

func openExactly(h home.Home, path string) (*file, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not an ordinary file. Give a trail file, such as dirdat/aa000000000", path)
	}
	in, err := trail.Inspect(vfs.OS{}, path, h)
	if err != nil {
		return nil, err
	}
	return &file{Inspector: in, home: h, path: path}, nil
}

var sequenceNumber = regexp.MustCompile(`(\d{9}|\d{6})$`)

// successor returns the path of the trail's next file, or "" if this one's has no number.
func (f *file) successor() string {
	digits := sequenceNumber.FindString(f.path)
	n, err := strconv.Atoi(digits)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%s%0*d", strings.TrimSuffix(f.path, digits), len(digits), n+1)
}

// tableIndex numbers the file's table definitions from 1. It is 0 for one that is damaged.
func (f *file) tableIndex(definition trail.RBA) int {
	for f.indexed <= definition {
		frame, err := f.Following(f.indexed)
		if err != nil {
			break
		}
		if f.indexed = frame.End().RBA; frame.Kind == trail.TableFrame {
			f.definitions = append(f.definitions, frame.At.RBA)
		}
	}
	if i, found := slices.BinarySearch(f.definitions, definition); found {
		return i + 1
	}
	return 0
}

func (f *file) csn(record *trail.Frame) change.CSN { return f.commitOf(record).csn }

// time returns a record's time, or its commit's if it was written without one.
func (f *file) time(record *trail.Frame) change.Timestamp {
	if record.Time != 0 {
		return record.Time
	}
	return f.commitOf(record).time
}

// commitOf returns the commit of a record's transaction. Only the last record holds
// it, so it reads ahead, into later files if need be. It is empty if the transaction
// is abandoned or unfinished, or if damage comes before its end.
func (f *file) commitOf(record *trail.Frame) commit {
	if record.Last || record.Op == change.OpAbandon {
		return commit{record.CSN, record.Time}
	}
	known, at := f.transaction, record.At.RBA
	switch {
	case at >= known.from && at < known.to:
	case record.End().RBA == known.from && f.continues(known.from): // reading in reverse
		f.transaction.from = at
	default:
		to, found, goesOn := f.findCommit(record.End().RBA)
		for previous := f; goesOn; {
			next, err := openExactly(f.home, previous.successor())
			if err != nil {
				break
			}
			next.lookahead = f.lookahead
			if goesOn = f.Header != nil && next.Header != nil && next.Header.Trail == f.Header.Trail; goesOn {
				_, found, goesOn = next.findCommit(0)
			}
			previous, _ = next, next.Close()
		}
		f.transaction = transaction{at, to, found}
	}
	return f.transaction.commit
}

func (f *file) continues(at trail.RBA) bool {
	frame, err := f.Read(at)
	return err == nil && !frame.First
}

// findCommit reads to the end of the open transaction, or of the file's part of it.
func (f *file) findCommit(at trail.RBA) (end trail.RBA, found commit, goesOn bool) {
	for {
		frame, err := f.Read(at)
		if err != nil || frame.First || frame.Op == change.OpAbandon || !f.mayLookAhead(frame.Length) {
			return at, commit{}, false
		}
		if at = frame.End().RBA; frame.Last || frame.Kind == trail.TrailerFrame {
			return at, commit{frame.CSN, frame.Time}, !frame.Last
		}
	}
}

func (f *file) mayLookAhead(bytes int) bool {
	if f.lookahead == nil {
		return true
	}
	*f.lookahead -= bytes
	return *f.lookahead >= 0
}

// nearest names the records on either side of an RBA at which none starts.
func (f *file) nearest(at trail.RBA) string {
	var found []string
	before, err := f.Preceding(at)
	for err == nil && before.Kind != trail.RecordFrame {
		before, err = f.Preceding(before.At.RBA)
	}
	if err == nil {
		found = append(found, fmt.Sprint("RBA ", before.At.RBA))
	}
	after, err := f.Following(at)
	for err == nil && after.Kind != trail.RecordFrame {
		after, err = f.Following(after.End().RBA)
	}
	if err == nil {
		found = append(found, fmt.Sprint("RBA ", after.At.RBA))
	}
	switch len(found) {
	case 0:
		return "The file has no readable record"
	case 1:
		return "The nearest record is at " + found[0]
	}
	return "The nearest records are at " + strings.Join(found, " and ")
}

// checkStart refuses an RBA that lies inside an intact frame, and so is a
// mistake rather than damage.
func (f *file) checkStart(at trail.RBA) error {
	if frame, err := f.Read(at); err == nil && frame.At.RBA == at || errors.Is(err, io.EOF) {
		return nil
	}
	before, err := f.Preceding(at)
	if err == nil && before.End().RBA > at {
		return fmt.Errorf("no record starts at RBA %d of %s. %s", at, f.path, f.nearest(at))
	}
	return ignoreEOF(err)
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
