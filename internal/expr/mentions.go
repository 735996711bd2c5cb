package expr

import (
	"slices"
	"strings"
)

// Mentions reports whether the expression has a name that may stand for a column's.
func (e *Expr) Mentions(column string) bool { return e.root.mentions(column) }

func (s *syntax) mentions(column string) bool {
	return s.form == quotedForm && s.text == column || s.form == nameForm && strings.EqualFold(s.text, column) ||
		slices.ContainsFunc(s.args, func(arg *syntax) bool { return arg.mentions(column) })
}
