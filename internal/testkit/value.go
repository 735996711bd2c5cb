package testkit

import "strait/internal/change"

// Value reads a column's value as tests write it: "NULL" is that, "-" is absent, and anything else is text.
func Value(word string) change.Value {
	switch word {
	case "NULL":
		return change.Value{State: change.Null}
	case "-":
		return change.Value{}
	}
	return change.Text(word)
}
