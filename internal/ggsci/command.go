package ggsci

import (
	"context"
	"slices"
	"strings"
)

// A command is a row of the table behind dispatch, completion, HELP and the manual.
type command struct {
	name string
	// takes stands for the subject in the syntax; in brackets if it may be left out.
	takes   string
	options []option
	summary string
	run     func(*interpreter, context.Context, call) error
	audited bool // it changes something
	secret  bool // it may hold a password
	// verbatim marks one whose subject is its whole text.
	verbatim bool
	// refusal, if set, is why there is no such command, and what to use.
	refusal string
}

// An option is a keyword after the subject. Options come in any order.
type option struct {
	name string
	// takes stands for its value in the syntax; empty if it has none.
	takes    string
	required bool
	// implied marks an option that says what Strait does anyway.
	implied bool
	// note, if set, says why it does nothing, and refusal why it is refused.
	note, refusal string
}

// The subjects and values that the parser knows the form of.
const (
	groups   = "[EXTRACT|REPLICAT|ER] groups"
	oneGroup = "group"
	topic    = "[command|parameter]"
	fileName = "name"
	number   = "n"
	moment   = "NOW|time"
)

func flags(names ...string) []option { return alike(option{}, names...) }

func refused(why string, names ...string) []option { return alike(option{refusal: why}, names...) }

func alike(o option, names ...string) []option {
	options := make([]option, len(names))
	for i, name := range names {
		options[i], options[i].name = o, name
	}
	return options
}

// option returns the option that a word names, or nil.
func (c command) option(word string) *option {
	word, _, _ = strings.Cut(word, "(")
	if i := slices.IndexFunc(c.options, func(o option) bool { return strings.EqualFold(o.name, word) }); i >= 0 {
		return &c.options[i]
	}
	return nil
}

// works reports whether an option does anything, and so belongs in the syntax.
func (o option) works() bool { return !o.implied && o.note == "" && o.refusal == "" }

func (c command) syntax() string {
	syntax, comma := strings.TrimSpace(c.name+" "+c.takes), ""
	for _, o := range c.options {
		if !o.works() {
			continue
		}
		if syntax != c.name {
			comma = ", "
		}
		if form := comma + strings.TrimSpace(o.name+" "+o.takes); o.required {
			syntax += form
		} else {
			syntax += " [" + form + "]"
		}
	}
	return syntax
}
