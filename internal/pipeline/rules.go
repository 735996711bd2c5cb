package pipeline

import (
	"slices"
	"strings"

	"strait/internal/mapping"
	"strait/internal/neutral"
)

// checkRules refuses a rule that a parameter file could not hold.
func checkRules(rules []neutral.Rule) error {
	var tables mapping.Selection
	for _, rule := range rules {
		if rule.Table != nil {
			tables.Include = append(tables.Include, *rule.Table)
		}
	}
	return checkPatterns(tables)
}

// addRules puts rules at the end of Replicat's parameter file, where they win over equals
// that the user wrote. Those that an earlier run wrote for the same values go.
func (p *Pipeline) addRules(rules []neutral.Rule) error {
	if len(rules) == 0 {
		return nil
	}
	setup, err := p.Replicat.Setup("")
	if err != nil {
		return err
	}
	lines, err := p.parameterLines(p.Replicat)
	if err != nil {
		return err
	}
	known := setup.Params.Replicat.Unfit
	for _, rule := range rules {
		lines = slices.DeleteFunc(lines, func(line string) bool {
			return slices.ContainsFunc(known, func(old neutral.Rule) bool { return rule.Replaces(old) && strings.TrimSpace(line) == old.String() })
		})
		lines, known = append(lines, rule.String()), append(known, rule)
	}
	return p.saveParameters(p.Replicat, lines)
}
