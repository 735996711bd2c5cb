package apply

import (
	"context"
	"errors"
	"slices"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
)

// unsuitable are the SQLSTATEs of a statement that was written for a table with other columns, keys or partitions.
var unsuitable = []string{"42P01", "42703", "42704", "42710", "42804", "42809", "42846", "42883", "42P07", "42P16", "42P17"}

// errUnsuitable takes back statements that have run, and did not make the table what they made the source's.
var errUnsuitable = errors.New("it does not inherit its columns as the source's does")

// AlterNatively declines a table that is partitioned otherwise than the source's, or has other names for the indexes to drop.
func (t *Target) AlterNatively(ctx context.Context, a *change.Alteration, at *change.Table) (done bool, err error) {
	whole := &change.Blueprint{Engine: a.Engine, Table: a.Table, Parts: a.Parts, Needs: a.Needs, BeforeRows: a.Statements}
	placements := placer{whole, t.options.Maps, t.claim.Source.DefaultSchema}.placements()
	i := slices.IndexFunc(placements, func(p placement) bool { return p.from == a.Table && p.to == at.Family() })
	if i < 0 {
		return false, nil
	}
	place := placements[i]
	// Those that link to a table without a MAP are left out with a warning.
	whole.AfterLoad = a.Statements
	var unmapped []func()
	b, err := place.rename(whole, func(what string, table change.TableName) {
		if what != "" && !strings.HasPrefix(what, "removal of ") {
			unmapped = append(unmapped, func() { t.warnLeftOut(what, errors.New(adapt.NoParent(table))) })
		}
	})
	if err != nil {
		return false, err
	}
	if err := t.readyForDDL(ctx, place.to); err != nil { // which must outlast a failure
		return false, err
	}
	if suits, err := t.suits(ctx, a, place); !suits {
		return false, err
	}
	if err := t.run(ctx, "SAVEPOINT natively"); err != nil {
		return false, err
	}
	if err = t.runNatively(ctx, a, b); pgdb.Is(err, unsuitable...) || errors.Is(err, errUnsuitable) {
		reason, _, _ := strings.Cut(err.Error(), "; to mend that")
		t.log.Warn(event.DDL, "The source's statements do not suit target table %s, and are taken back: %s. Only its columns, keys and plain indexes will be changed.", place.to, reason)
		t.ForgetCatalog()
		return false, t.run(ctx, "ROLLBACK TO natively; RELEASE natively")
	} else if err != nil {
		return false, err
	}
	for _, warn := range unmapped {
		warn()
	}
	return true, t.run(ctx, "RELEASE natively")
}

func (t *Target) suits(ctx context.Context, a *change.Alteration, place placement) (bool, error) {
	r, err := t.findRelation(ctx, place.to)
	if err != nil || r.Partitioned != slices.ContainsFunc(a.Parts, func(p change.Part) bool { return p.Role == change.Branch }) {
		return false, err
	}
	var dropped []string
	for _, index := range a.Difference().DroppedIndexes {
		if name := place.names[change.TableName{Schema: a.Table.Schema, Name: index.Name}]; name.Name != "" {
			dropped = append(dropped, pgdb.Qualified(name))
		}
	}
	return pgdb.Value[bool](ctx, t.conn, `SELECT NOT EXISTS (SELECT FROM unnest($1::text[]) name WHERE to_regclass(name) IS NULL)`, dropped)
}

func (t *Target) runNatively(ctx context.Context, a *change.Alteration, b *change.Blueprint) error {
	for _, need := range b.Needs {
		if err := t.createObject(ctx, need, t.warnLeftOut); err != nil {
			return err
		}
	}
	if err := t.runDDL(ctx, a.Stale, b.Table, b.BeforeRows); err != nil {
		return err
	}
	var wanted []string
	for _, c := range a.Difference().AddedColumns {
		wanted = append(wanted, c.Name)
	}
	complete, err := pgdb.Value[bool](ctx, t.conn, `SELECT coalesce($2::text[], '{}') <@ ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = to_regclass($1))`,
		pgdb.Qualified(b.Table), wanted)
	if err == nil && !complete {
		return errUnsuitable
	}
	return err
}

// dropOutdatedEnum reports whether it has dropped a type that nothing uses, and that lacks some of the source's labels. The
// source changed or replaced it while no replicated table used it. A label that was added now could not be used in this transaction.
func (t *Target) dropOutdatedEnum(ctx context.Context, o change.Object) (bool, error) {
	list, isEnum := strings.CutPrefix(o.Create[0].SQL, "CREATE TYPE "+o.Name+" AS ENUM ")
	if !isEnum {
		return false, nil
	}
	var labels []string
	for _, token := range sqlToken.FindAllString(list, -1) {
		labels = append(labels, unquote(token, `'`))
	}
	outdated, err := pgdb.Value[bool](ctx, t.conn, `SELECT typtype = 'e' AND NOT coalesce($2::text[], '{}') <@ ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid)
		FROM pg_type t WHERE oid = to_regtype($1)`, o.Name, labels)
	if !outdated {
		return false, err
	}
	failure, err := t.attempt(ctx, []string{pgdb.DependentObjectsExist, pgdb.InsufficientPrivilege}, func() error { return t.run(ctx, "DROP TYPE "+o.Name) })
	if failure == nil && err == nil {
		t.log.Info(event.DDL, "DROP TYPE %s, which nothing uses, to make it again with the source's labels", o.Name)
	}
	return failure == nil && err == nil, err
}
