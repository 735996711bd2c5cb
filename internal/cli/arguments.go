package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"strait/internal/control"
	"strait/internal/group"
	"strait/internal/home"
	"strait/internal/mapping"
	"strait/internal/pipeline"
)

func existingGroups(h home.Home) ([]group.Group, error) {
	groups, err := group.List(h)
	if err == nil && len(groups) == 0 {
		err = fmt.Errorf("%w in %s", pipeline.ErrNotSetUp, h)
	}
	return groups, err
}

func existingReplicats(h home.Home) ([]group.Group, error) {
	groups, err := existingGroups(h)
	return slices.DeleteFunc(groups, func(g group.Group) bool { return g.Kind != control.Replicat }), err
}

// parseTables reads each use of --tables. The result is nil only if there was none.
func parseTables(values []string) ([]mapping.Pattern, error) {
	patterns, err := mapping.ParsePatterns(strings.Join(values, ","))
	switch {
	case err != nil:
		return nil, fmt.Errorf("--tables: %w", err)
	case values != nil && patterns == nil:
		return nil, errors.New("--tables names no table")
	}
	return patterns, nil
}

var errBadTimeout = wrongCall{errors.New("--timeout must be more than zero")}
