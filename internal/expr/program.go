package expr

import (
	"errors"

	"strait/internal/change"
)

type syntax struct{}

// Parse reads an expression of FILTER, COLMAP or TOKENS. Its errors are *Error.
func Parse(text string) (*Expr, error) { return &Expr{text, &syntax{}}, nil }

// ParseWhere reads the condition of a WHERE, with or without its outer parentheses. Its errors are *Error.
func ParseWhere(text string) (*Expr, error) { return Parse(text) }

// A Program is an expression compiled for one table. It is for one goroutine.
type Program struct {
	// Type is that of the results. It is a column's own where they all come from columns of
	// one type. Otherwise only its Kind is set, which is String for text and where it varies.
	Type change.Type
	// Uses has an entry for each column and image, in order of first appearance.
	Uses  []Use
	Facts Facts
	// Bare says that the expression is only Uses[0]: a name, or @BEFORE or @AFTER of one.
	Bare bool
}

// Constant reports whether every record gives the same result, so that an empty Input will do.
func (p *Program) Constant() bool { return len(p.Uses) == 0 && p.Facts == 0 }

// Compile checks an expression against a table, whose Key is what @RANGE hashes by default,
// and whose From, or else Name, is the source's name for @GETENV. Its errors are *Error.
func Compile(e *Expr, table *change.Table, site Site) (*Program, error) {
	return nil, errors.ErrUnsupported
}

// CompileCondition is Compile for WHERE and FILTER, whose result must be a boolean or a number.
func CompileCondition(e *Expr, table *change.Table, site Site) (*Program, error) {
	return nil, errors.ErrUnsupported
}

// Eval gives NULL, absent or a value in the neutral form of Type. The value's memory is
// good until the next call, and as long as the Input's. Errors are *Fault.
func (p *Program) Eval(in *Input) (change.Value, error) { return change.Value{}, errors.ErrUnsupported }

// Test runs a Program from CompileCondition. Errors are *Fault.
func (p *Program) Test(in *Input) (Truth, error) { return False, errors.ErrUnsupported }

// FindColumn returns the index of the column with exactly the name or, unless the name
// was in quotes, of the only one that differs from it in letter case alone.
func FindColumn(table *change.Table, name string, quoted bool) (int, error) {
	return 0, errors.ErrUnsupported
}
