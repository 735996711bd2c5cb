package logdump

import (
	"errors"
	"fmt"
	"io"

	"strait/internal/change"
	"strait/internal/home"
	"strait/internal/trail"
)

func (s *session) open(args words) error {
	path, err := args.text()
	if err != nil {
		return err
	}
	// A script must not go on to show the last file as if it were this one.
	s.closeFile()
	f, err := open(s.home, path)
	if err == nil {
		s.use(f)
	}
	return err
}

func (s *session) use(f *file) {
	s.closeFile()
	s.cursor, s.reverse = &cursor{file: f, report: s.damage}, false
	s.line("Current LogTrail is %s", f.path)
}

func (s *session) nextTrail(args words) error {
	if len(args) > 0 {
		return errUsage
	}
	path := s.cursor.successor()
	if path == "" {
		return fmt.Errorf("the name %s does not end in a sequence number. Use OPEN", s.cursor.path)
	}
	f, err := openExactly(s.home, path)
	if home.Missing(err) {
		return fmt.Errorf("there is no next file %s, so %s stays open", path, s.cursor.path)
	}
	if err == nil {
		s.line("LogTrail %s closed", s.cursor.path)
		s.use(f)
	}
	return err
}

func (s *session) position(args words) error {
	c := s.cursor
	switch args.keywords() {
	case "":
	case "FIRST":
		c.moveTo(0)
	case "EOF", "LAST":
		c.moveTo(c.Size())
	case "REV", "REVERSE":
		s.reverse = true
	case "FOR", "FORWARD":
		s.reverse = false
	default:
		at, err := args.number()
		if err != nil {
			return err
		}
		if trail.RBA(at) > c.Size() {
			return fmt.Errorf("RBA %d is past the end of %s, which has %d bytes", at, c.path, c.Size())
		}
		c.moveTo(trail.RBA(at))
	}
	if s.reverse {
		s.line("Reading in reverse from RBA %d", c.from)
	} else {
		s.line("Reading forward from RBA %d", c.to)
	}
	return nil
}

func (s *session) next(args words) (err error) {
	wanted := int64(1)
	if len(args) > 0 {
		if wanted, err = args.number(); err != nil || wanted == 0 {
			return errUsage
		}
	}
	c, step := s.cursor, s.cursor.previous
	if !s.reverse {
		if step, err = c.next, c.checkStart(c.to); err != nil {
			return err
		}
	}
	suppressed := 0
	for wanted > 0 && err == nil {
		var frame trail.Frame
		if frame, err = step(); err != nil {
			break
		}
		if s.filter.passes(c.file, &frame) {
			wanted, err = wanted-1, s.frame(c.file, &frame)
		} else if frame.Kind == trail.RecordFrame {
			suppressed++
		}
	}
	s.saySuppressed(suppressed)
	return s.sayEnd(err, s.reverse)
}

func (s *session) saySuppressed(records int) {
	if records > 0 {
		s.line("")
		s.line("Filtering suppressed %d records", records)
	}
}

// sayEnd turns io.EOF into a remark, since reaching the end is no failure.
func (s *session) sayEnd(err error, reverse bool) error {
	if !errors.Is(err, io.EOF) {
		return err
	}
	if s.line(""); reverse {
		s.line("Start of file")
	} else {
		s.line("End of file at RBA %d", s.cursor.Size())
	}
	return nil
}

// align moves a cursor that is inside a frame to the frame's start or end.
func (c *cursor) align(toStart bool) error {
	if c.checkStart(c.to) == nil {
		return nil
	}
	inside, err := c.Preceding(c.to)
	if err != nil {
		return err
	}
	if c.moveTo(inside.End().RBA); toStart {
		c.moveTo(inside.At.RBA)
	}
	return nil
}

func (s *session) scanForHeader(args words) error {
	c, step, reverse := s.cursor, s.cursor.next, len(args) > 0
	switch args.keywords() {
	case "":
		if err := c.align(false); err != nil {
			return err
		}
	case "PREV", "PREVIOUS":
		step = c.previous
	default:
		return errUsage
	}
	frame, err := step()
	if err != nil {
		return s.sayEnd(err, reverse)
	}
	return s.frame(c.file, &frame)
}

// scanForEndOfTransaction starts with the record last shown. If that one ends its
// transaction, starting after it would have an operator skip two.
func (s *session) scanForEndOfTransaction(args words) error {
	if len(args) > 0 {
		return errUsage
	}
	c := s.cursor
	c.moveTo(c.from)
	if err := c.align(true); err != nil {
		return err
	}
	for begun, ended := false, false; ; {
		frame, err := c.next()
		switch {
		case errors.Is(err, io.EOF) && begun && !ended:
			s.line("The transaction does not end in this file. Go on with NEXTTRAIL and SCANFORENDTRANS")
			return nil
		case err != nil:
			return s.sayEnd(err, false)
		case frame.Kind != trail.RecordFrame:
		case ended || begun && frame.First: // damage may have taken the end
			return s.frame(c.file, &frame)
		case frame.Last:
			s.line("End of Transaction found at RBA %d", frame.At.RBA)
			ended = true
		case frame.Op == change.OpAbandon:
			s.line("End of Transaction found at RBA %d, where it is abandoned", frame.At.RBA)
			ended = true
		default:
			begun = true
		}
	}
}
