package expr

import (
	"fmt"

	"strait/internal/change"
)

// A Program is an expression compiled for one table. It is for one goroutine.
type Program struct {
	// Type is that of the results. It is a column's own where they all come from columns of
	// one type. Otherwise it has only a Kind, which is String where that varies, and a time's Scale.
	Type change.Type
	// Uses has an entry for each column and image, in order of first appearance.
	Uses  []Use
	Facts Facts
	// Bare says that the expression is only Uses[0]: a name, or @BEFORE or @AFTER of one.
	Bare bool

	machine
	value evaluator[[]byte]
	truth evaluator[bool]
}

// Constant reports whether every record gives the same result, so that an empty Input will do.
func (p *Program) Constant() bool { return len(p.Uses) == 0 && p.Facts == 0 }

// Compile checks an expression against a table, whose Key is what @RANGE hashes by default,
// and whose From, or else Name, is the source's name for @GETENV. Its errors are *Error.
func Compile(e *Expr, table *change.Table, site Site) (*Program, error) {
	c := newCompiler(e, table, site)
	c.compileRoot(e.root)
	return c.finish()
}

// CompileCondition is Compile for WHERE and FILTER, whose result must be a boolean or a number.
func CompileCondition(e *Expr, table *change.Table, site Site) (*Program, error) {
	c := newCompiler(e, table, site)
	c.truth = c.asTruth(c.compileRoot(e.root))
	return c.finish()
}

// Eval gives NULL, absent or a value in the neutral form of Type. The value's memory is
// good until the next call, and as long as the Input's. Errors are *Fault.
func (p *Program) Eval(in *Input) (change.Value, error) {
	p.begin(in)
	data, state := p.value()
	switch {
	case p.fault != nil:
		return change.Value{}, p.fault
	case state != change.Present:
		return change.Value{State: state}, nil
	}
	return change.Value{State: state, Data: data[:len(data):len(data)]}, nil
}

// Test runs a Program from CompileCondition. Errors are *Fault.
func (p *Program) Test(in *Input) (Truth, error) {
	p.begin(in)
	yes, state := p.truth()
	switch {
	case p.fault != nil:
		return False, p.fault
	case state == change.Absent:
		return Undecided, nil
	case state == change.Present && yes:
		return True, nil
	}
	return False, nil
}

// An evaluator works out one node for the machine's record. The value counts only if it is
// Present. One that meets a fault leaves it in the machine, and gives Absent.
//
// The states are so ordered that the least among the operands is that of the result.
type evaluator[T any] func() (T, change.State)

const (
	// mostScratch bounds the text that one evaluation makes, and so its result.
	mostScratch = 64 << 20
	// keptScratch is the most that is kept for the next.
	keptScratch = 1 << 20
)

// A machine is the state of one evaluation.
type machine struct {
	source string
	in     *Input
	// scratch only grows during an evaluation, so that slices of it stay good.
	scratch []byte
	fault   *Fault
}

func (m *machine) begin(in *Input) {
	if cap(m.scratch) > keptScratch {
		m.scratch = nil
	}
	m.in, m.scratch, m.fault = in, m.scratch[:0], nil
}

// keep takes scratch with something appended, and returns what that is.
func (m *machine) keep(grown []byte) []byte {
	start := len(m.scratch)
	m.scratch = grown
	return grown[start:]
}

// room reports whether so many more bytes may be made, and faults if not.
func (m *machine) room(at *syntax, size int) bool {
	if len(m.scratch)+size > mostScratch {
		m.faultAt(at, "an expression may make at most %d MB of text", mostScratch>>20)
		return false
	}
	return true
}

// faultAt names the part of the expression, and never the value, which may be private.
func (m *machine) faultAt(at *syntax, format string, args ...any) change.State {
	if m.fault == nil {
		m.fault = &Fault{Err: fmt.Errorf("%s: %w", m.quote(at), fmt.Errorf(format, args...))}
	}
	return change.Absent
}

func (m *machine) quote(s *syntax) string {
	text := m.source[s.start:s.end]
	if short := fmt.Sprintf("%.80s", text); short != text {
		return short + "..."
	}
	return text
}
