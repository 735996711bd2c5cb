package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
)

func (t *Target) Truncate(ctx context.Context, sources []*change.Table) error {
	var relations []relation
	truncations := make([]adapt.Truncation, len(sources))
	for i, source := range sources {
		b, err := t.use(ctx, source)
		if err != nil {
			return err
		}
		if !slices.Contains(relations, b.relation) {
			relations = append(relations, b.relation)
		}
		truncations[i] = adapt.Truncation{Source: source, Target: b.Name, Gathered: b.asked != source.Name}
	}
	if err := adapt.CheckTruncations(truncations); err != nil {
		return err
	}
	return t.empty(ctx, relations...)
}

// empty truncates exactly these tables: never their inheritance children, and
// never, by CASCADE, tables that only the target has.
func (t *Target) empty(ctx context.Context, relations ...relation) error {
	names := make([]string, len(relations))
	for i, r := range relations {
		names[i] = r.only()
	}
	refusal, err := t.attempt(ctx, []string{pgdb.FeatureNotSupported, pgdb.InsufficientPrivilege, pgdb.ObjectInUse}, func() error {
		return t.run(ctx, "TRUNCATE "+strings.Join(names, ", "))
	})
	if refusal == nil || err != nil {
		return err
	}
	// Another table refers to one of these, or the user may only delete, or
	// checks are outstanding that the source did not defer.
	if err := t.ensureLinks(ctx); err != nil {
		return err
	}
	emptied := func(root pgdb.OID) bool {
		return slices.ContainsFunc(relations, func(r relation) bool { return r.Root == root })
	}
	if slices.ContainsFunc(t.links.foreignKeys, func(k foreignKey) bool { return k.OnDelete && emptied(k.Parent) && !emptied(k.Child) }) {
		return adapt.Mismatch(refusal.Error()+", and deleting the rows instead would cascade to a table that the source did not truncate",
			t.links.fix+" or drop that foreign key")
	}
	for i, name := range names {
		names[i] = fmt.Sprintf("d%d AS (DELETE FROM %s)", i, name)
	}
	return t.advise(t.run(ctx, "WITH "+strings.Join(names, ", ")+" SELECT"))
}
