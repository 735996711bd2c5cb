package pump

import (
	"strait/internal/change"
	"strait/internal/mapping"
)

// counterFilter leaves only some counters in an OpSequences, and has another filter judge all else.
type counterFilter struct {
	rest   Filter
	choose func(*change.Counter) bool
}

// Sequences adds a Pump's SEQUENCE statements to its filter. Without any, its TABLE patterns stand for them.
func Sequences(rest Filter, patterns []mapping.Pattern, tables mapping.Selection, source change.Database) Filter {
	if patterns == nil {
		patterns = tables.Include
	}
	return counterFilter{rest, tables.Chooser(patterns, source.DefaultSchema)}
}

func (f counterFilter) Pass(r *change.Record) (bool, error) {
	if r.Op != change.OpSequences {
		return f.rest.Pass(r)
	}
	body, err := r.Sequences()
	if err != nil {
		return false, err
	}
	all := body.Counters
	body.Counters = nil
	for _, c := range all {
		if f.choose(&c) {
			body.Counters = append(body.Counters, c)
		}
	}
	r.Attrs = body.Record(r.Time).Attrs
	return body.Counters != nil, nil
}
