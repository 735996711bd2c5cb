package logdump

import (
	"fmt"
	"slices"
	"strings"

	"strait/internal/human"
	"strait/internal/trail"
)

// mostConditions limits a filter.
const mostConditions = 100

// A filter chooses frames. One passes if no EXCLUDE holds, every time limit
// holds, and any (or with MATCH ALL, each) of the other INCLUDEs holds.
type filter struct {
	conditions         []condition
	matchAll, disabled bool
}

type condition struct {
	text           string // as SHOW prints it
	exclude, limit bool
	holds          predicate
}

func (f *filter) passes(in *file, frame *trail.Frame) bool {
	if f.disabled || len(f.conditions) == 0 {
		return true
	}
	missed, held := 0, 0
	for _, c := range f.conditions {
		holds := c.holds(in, frame)
		switch {
		case c.exclude || c.limit || f.matchAll:
			if holds == c.exclude {
				return false
			}
		case holds:
			held++
		default:
			missed++
		}
	}
	return missed == 0 || held > 0
}

func (s *session) setFilter(args words) error {
	f := &s.filter
	switch args.keywords() {
	case "", "SHOW":
		s.showFilter()
	case "ON", "ENABLE":
		f.disabled = false
	case "OFF", "DISABLE":
		f.disabled = true
	case "MATCH ALL":
		f.matchAll = true
	case "MATCH ANY":
		f.matchAll = false
	case "CLEAR", "CLEAR ALL":
		*f = filter{}
	default:
		return f.add(args)
	}
	return nil
}

func (f *filter) add(args words) error {
	verb := "INCLUDE"
	switch args[:1].keywords() {
	case "EXCLUDE", "EXC":
		verb, args = "EXCLUDE", args[1:]
	case "INCLUDE", "INC":
		args = args[1:]
	case "MATCH", "CLEAR", "SHOW", "ON", "OFF":
		return errUsage
	}
	if len(args) == 0 {
		return errUsage
	}
	i := slices.IndexFunc(conditionKinds, func(k conditionKind) bool { return slices.Contains(k.names, args[:1].keywords()) })
	if i < 0 {
		return fmt.Errorf("%.40q is not a condition. HELP FILTER lists them", args[0])
	}
	if len(f.conditions) == mostConditions {
		return fmt.Errorf("a filter holds at most %d conditions. Start again with FILTER CLEAR", mostConditions)
	}
	kind := conditionKinds[i]
	holds, err := kind.parse(args[1:])
	if err != nil {
		return fmt.Errorf("write it as FILTER %s %s %s", verb, kind.names[0], kind.argument)
	}
	text := verb + " " + kind.names[0] + " " + strings.Join(args[1:], " ")
	f.conditions = append(f.conditions, condition{text, verb == "EXCLUDE", kind.limit, holds})
	return nil
}

func (s *session) showFilter() {
	state, match := "ON", "ANY"
	if s.filter.disabled {
		state = "OFF"
	}
	if s.filter.matchAll {
		match = "ALL"
	}
	s.line("Filter is %s, MATCH %s, with %s", state, match, human.Count(len(s.filter.conditions), "condition"))
	for _, c := range s.filter.conditions {
		s.line("  %s", c.text)
	}
}
