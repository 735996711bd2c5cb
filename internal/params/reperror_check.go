package params

import (
	"slices"
	"strconv"
	"strings"

	"strait/internal/mapping"
)

// retriedCodes are those of deadlocks and lock timeouts.
var retriedCodes = strings.Fields("40001 40P01 55P03 1205 1213")

func reroutes(rule mapping.ErrorRule) bool {
	return rule.Action == mapping.Exception || rule.Action == mapping.TransException
}

// settleErrorRules checks what no statement about errors can check alone, and fills in the delays.
func (p *parser) settleErrorRules() {
	maps, settings := p.file.Replicat.Maps.Maps, &p.onErrors
	if len(p.errors) > 0 {
		return // the maps may be incomplete
	}
	if at := settings.latest; at.line != 0 && settings.maps == len(maps) {
		p.warnf(at, "%s does nothing here. It holds for the MAP statements after it, so put it before them.", strings.ToUpper(at.text))
	}
	if !p.has("RETRYDELAY") {
		settings.delay = defaultRetryDelay
	}
	exceptions := slices.DeleteFunc(slices.Clone(maps), func(m mapping.Map) bool { return !m.ExceptionsOnly || m.Attached })
	rerouted := false
	for i := range maps {
		m, attached := &maps[i], i+1 < len(maps) && maps[i+1].Attached
		if m.ExceptionsOnly {
			if attached {
				p.errorf(p.given[exceptionsMapping], "MAP %s has both EXCEPTIONSONLY and MAPEXCEPTION, but an error in an exceptions mapping always stops Replicat. Remove one", m.Source)
			}
			m.Errors, m.HandleCollisions, m.OverrideDuplicates, m.InsertMissingUpdates = nil, false, false, false
			continue
		}
		if slices.ContainsFunc(m.Errors, reroutes) {
			rerouted = true
			attached = attached || slices.ContainsFunc(exceptions, func(e mapping.Map) bool { return e.Source.MayOverlap(m.Source) })
		}
		m.Errors = slices.Clone(m.Errors)
		for j, rule := range m.Errors {
			if p.checkErrorRule(m, rule, attached); rule.Delay == unsetDelay {
				m.Errors[j].Delay = settings.delay
			}
		}
	}
	if p.has(exceptionsMapping) && !rerouted {
		p.warnf(p.given[exceptionsMapping], "an exceptions mapping does nothing without a rule that sends records to it. Put REPERROR (DEFAULT, EXCEPTION) before the MAP statements.")
	}
}

func (p *parser) checkErrorRule(m *mapping.Map, rule mapping.ErrorRule, hasExceptions bool) {
	at := p.onErrors.places[rule]
	hasFallback := slices.ContainsFunc(m.Errors, func(r mapping.ErrorRule) bool { return r.Code == mapping.FallbackCode })
	switch {
	case reroutes(rule) && !hasExceptions && !hasFallback:
		p.errorf(at, "this rule asks for %s, and MAP %s has no exceptions mapping. Give it MAPEXCEPTION, add a MAP with EXCEPTIONSONLY, "+
			"or say what to do instead, as with REPERROR (DEFAULT2, ABEND)", rule.Action, m.Source)
	case reroutes(rule) && !p.has(exceptionsMapping):
		p.warnf(at, "%s does nothing, as the file has no exceptions mapping. DEFAULT2 decides instead.", rule.Action)
	case p.has("NODISCARDFILE") && (rule.Action == mapping.Discard || rule.Action == mapping.TransDiscard || rule.Action == mapping.TransException):
		p.errorf(p.given["NODISCARDFILE"], "NODISCARDFILE is refused with %s, whose records would be lost. Remove it, or use IGNORE to keep no record", rule.Action)
	case slices.Contains(retriedCodes, rule.Code) && !slices.ContainsFunc(m.Shape.Filters, func(f mapping.Filter) bool { return strconv.Itoa(f.Raise) == rule.Code }):
		p.warnf(at, "a rule for %s does nothing. Deadlocks and lock timeouts are always retried, and never reach REPERROR.", rule.Code)
	}
}
