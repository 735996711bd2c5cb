package mapping

// A Shape is what a TABLE or MAP statement does to rows, beside choosing their table.
// Package transform carries it out.
type Shape struct{}

// Plain reports whether records pass as they are.
func (Shape) Plain() bool { return true }
