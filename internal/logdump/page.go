package logdump

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"strait/internal/home"
	"strait/internal/trail"
	"strait/internal/vfs"
)

// The bounds of a page.
const (
	longestPageValue = 2048
	pageBytes        = 1 << 20  // of JSON, after which no record is added
	pageScan         = 16 << 20 // of the trail, and as much again in search of a commit
	fileScan         = 256 << 10
)

// A Query asks for a page of a trail's records.
type Query struct {
	// Seqno and RBA say where to read from. Without them, that is the start, or going back the end.
	Seqno *trail.Seqno
	RBA   *trail.RBA
	Back  bool
	Limit int
	// Table, if set, is a pattern as in FILTER FILENAME.
	Table string
}

// A Page is a run of one file's records and damage, in the trail's order. Its JSON is the HTTP API's.
type Page struct {
	Seqno   trail.Seqno       `json:"seqno"`
	File    string            `json:"file"`
	Records []json.RawMessage `json:"records"`
	// Previous is nil if nothing comes before the page.
	Previous *trail.Position `json:"previous,omitempty"`
	Next     trail.Position  `json:"next"`
	AtEnd    bool            `json:"at_end"`
}

// The mistakes of a query.
var (
	ErrPurged   = errors.New("has been purged")
	ErrNoFile   = errors.New("does not exist")
	ErrBadQuery = errors.New("wrong query")
)

type pager struct {
	Query
	home    home.Home
	trail   trail.Trail
	files   []trail.Seqno
	durable *trail.Position // nil if the mark cannot be read
	wanted  predicate
	scanned int
}

// ReadPage reads a bounded part of a trail of the home, as far as that is durable.
func ReadPage(h home.Home, path string, q Query) (page Page, err error) {
	p := &pager{Query: q, home: h, trail: h.Trail(path), wanted: func(*file, *trail.Frame) bool { return true }}
	if q.Table != "" {
		if p.wanted, err = parseTableCondition(words{q.Table}); err != nil {
			return page, fmt.Errorf("%w: table: %w", ErrBadQuery, err)
		}
	}
	mark, markErr := p.trail.Mark()
	if p.files, err = p.trail.Files(); vfs.IgnoreMissing(err) != nil {
		return page, err
	}
	if markErr == nil {
		p.durable = &mark.End
		p.files = slices.DeleteFunc(p.files, func(n trail.Seqno) bool { return mark.End.Compare(trail.Position{Seqno: n}) <= 0 })
	}
	if len(p.files) == 0 && (q.Seqno == nil || *q.Seqno == mark.End.Seqno) {
		return Page{Seqno: mark.End.Seqno, Records: []json.RawMessage{}, Next: trail.Position{Seqno: mark.End.Seqno}, AtEnd: true}, nil
	}
	i, err := p.firstFile()
	for at := q.RBA; err == nil; at = nil {
		var exhausted bool
		page, exhausted, err = p.read(i, at)
		if i++; q.Back {
			i -= 2
		}
		if p.scanned += fileScan; len(page.Records) > 0 || !exhausted || i < 0 || i == len(p.files) || p.scanned >= pageScan {
			break
		}
	}
	return page, err
}

func (p *pager) firstFile() (int, error) {
	switch {
	case p.Seqno == nil && p.Back:
		return len(p.files) - 1, nil
	case p.Seqno == nil:
		return 0, nil
	}
	i, found := slices.BinarySearch(p.files, *p.Seqno)
	switch name := p.home.Store(p.trail.File(*p.Seqno)); {
	case found:
		return i, nil
	case i == 0 && len(p.files) > 0:
		return i, fmt.Errorf("trail file %s %w. The oldest is number %d", name, ErrPurged, p.files[0])
	default:
		return i, fmt.Errorf("trail file %s %w", name, ErrNoFile)
	}
}

// read makes a page of one file, and reports whether that has no more in the direction of reading.
func (p *pager) read(index int, at *trail.RBA) (page Page, exhausted bool, err error) {
	seqno := p.files[index]
	path := p.trail.File(seqno)
	page = Page{Seqno: seqno, File: p.home.Store(path), Records: []json.RawMessage{}}
	f, err := openExactly(p.home, path)
	if home.Missing(err) {
		err = fmt.Errorf("trail file %s %w", page.File, ErrPurged)
	}
	if err != nil {
		return page, false, err
	}
	defer f.Close()
	f.longest, f.lookahead = longestPageValue, new(pageScan)
	end := f.Size()
	if p.durable != nil && p.durable.Seqno == seqno {
		end = min(end, p.durable.RBA)
	}
	start, err := p.start(f, at, end)
	if err != nil {
		return page, false, err
	}
	from, to := start, start
	if page.Records, exhausted, err = p.collect(f, &from, &to, end); err != nil {
		return page, false, err
	}
	if page.Next = (trail.Position{Seqno: seqno, RBA: to}); to >= end && index+1 < len(p.files) {
		page.Next = trail.Position{Seqno: p.files[index+1]}
	}
	if page.AtEnd = to >= end && index+1 == len(p.files); index > 0 || f.hasMoreBefore(from) {
		page.Previous = &trail.Position{Seqno: seqno, RBA: from}
	}
	return page, exhausted, nil
}

func (p *pager) start(f *file, at *trail.RBA, end trail.RBA) (trail.RBA, error) {
	switch {
	case at == nil && p.Back:
		return end, nil
	case at == nil:
		return 0, nil
	case *at > f.Size():
		return 0, fmt.Errorf("%w: RBA %d is beyond the file, which has %d bytes", ErrBadQuery, *at, f.Size())
	}
	err := f.checkStart(*at)
	if err != nil && !errors.As(err, new(*trail.KeyError)) {
		err = fmt.Errorf("%w: %w", ErrBadQuery, err)
	}
	return min(*at, end), err
}

// collect moves one of from and to outwards, over what it reads.
func (p *pager) collect(f *file, from, to *trail.RBA, end trail.RBA) (records []json.RawMessage, exhausted bool, err error) {
	records, size := []json.RawMessage{}, 0
	add := func(encoded []byte, _ error) { records, size = append(records, encoded), size+len(encoded) } // these types always encode
	c := &cursor{file: f, from: *from, to: *to, report: func(bad damage) { add(json.Marshal(jsonDamage{kindOf("damage"), bad})) }}
	advance, edge, last := c.next, to, end
	if p.Back {
		advance, edge, last = c.previous, from, 0
	}
	for *edge != last && len(records) < p.Limit && size < pageBytes && p.scanned < pageScan {
		frame, err := advance()
		if errors.Is(err, io.EOF) || err == nil && frame.At.RBA >= end {
			*edge = last
			break
		}
		if err != nil {
			return nil, false, err
		}
		if *edge = min(c.to, end); p.Back {
			*edge = c.from
		}
		if p.scanned += frame.Length; frame.Kind == trail.RecordFrame && p.wanted(f, &frame) {
			add(json.Marshal(newJSONRecord(f, &frame)))
		}
	}
	if p.Back {
		slices.Reverse(records)
	}
	return records, *edge == last, nil
}

// hasMoreBefore reports whether a record, or damage, comes before an RBA.
func (f *file) hasMoreBefore(at trail.RBA) bool {
	for at > 0 {
		frame, err := f.Preceding(at)
		if err != nil || frame.Kind == trail.RecordFrame || frame.End().RBA < at {
			return true
		}
		at = frame.At.RBA
	}
	return false
}
