package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
)

// A stage says when a pending statement runs. Statements wait on the target, in
// the checkpoint's transactions, so each runs exactly once.
type stage string

const (
	afterRows stage = "after rows"
	hasRows   stage = "has rows" // its table's rows are all there, so it may run
	afterLoad stage = "after load"
	setAside  stage = "set aside" // a foreign key of the user's, back after the load
	// awaitsReload has no statement. It marks a stale table.
	awaitsReload stage = "stale"
)

func (t *Target) ApplySchema(ctx context.Context, r *change.Record) error {
	defer t.ForgetCatalog()
	return t.adviseSchema(t.applySchema(ctx, r))
}

func (t *Target) adviseSchema(err error) error {
	if pgdb.Is(err, pgdb.DuplicateTable) {
		return fmt.Errorf("%w; to mend that: rename what has that name on the target, or map the table to a schema of its own, or create it yourself", err)
	}
	return t.adviseKeys(err)
}

func (t *Target) applySchema(ctx context.Context, r *change.Record) error {
	// Building indexes and checking foreign keys read whole tables.
	if err := t.run(ctx, "SET LOCAL enable_seqscan = on"); err != nil {
		return err
	}
	switch r.Op {
	case change.OpCreate:
		var blueprint change.Blueprint
		if err := json.Unmarshal(r.Attrs.Get(change.AttrBody), &blueprint); err != nil {
			return fmt.Errorf("the table's blueprint is unreadable: %w", err)
		}
		for _, at := range (placer{&blueprint, t.options.Maps, t.claim.Source.DefaultSchema}).placements() {
			if err := t.create(ctx, &blueprint, at); err != nil {
				return fmt.Errorf("create table %s: %w", at.to, err)
			}
		}
		return nil
	case change.OpLoadBegin:
		return t.beginLoad(ctx, r.Table, r.Attrs.Has(change.AttrWhole))
	case change.OpLoadEnd:
		return t.endLoad(ctx, r.Table)
	}
	if err := t.finishLoad(ctx); err != nil {
		return err
	}
	t.log.Info(event.Load, "The target's tables are ready; applying changes.")
	return nil
}

func (t *Target) create(ctx context.Context, source *change.Blueprint, at placement) error {
	if missing, err := t.reserve(ctx, at.to); !missing {
		return err
	}
	b, err := at.rename(source, func(what string, table change.TableName) {
		t.warnLeftOut(what, errors.New(adapt.NoParent(table)))
	})
	if err != nil {
		return err
	}
	return t.build(ctx, b, at.shared)
}

// reserve reports whether a table is missing. If so, no other group creates anything, such as a
// schema or a type that both need, until this transaction ends. The number is "create" in ASCII.
func (t *Target) reserve(ctx context.Context, name change.TableName) (missing bool, err error) {
	if err := t.run(ctx, `SELECT pg_advisory_xact_lock(x'637265617465'::int8)`); err != nil {
		return false, err
	}
	if _, err = t.findRelation(ctx, name); errors.Is(err, errNoTable) {
		return true, nil
	}
	return false, err
}

// build creates a table, and keeps the statements that must wait for its rows. Nothing can wait for
// those of a shared table, as no one load knows when they are all there.
func (t *Target) build(ctx context.Context, b *change.Blueprint, shared bool) error {
	if shared {
		for _, s := range b.AfterLoad {
			t.warnLeftOut(s.Optional, errors.New(adapt.IsShared))
		}
		b.BeforeRows, b.AfterRows, b.AfterLoad = slices.Concat(b.BeforeRows, b.AfterRows), nil, nil
	}
	for _, need := range b.Needs {
		if err := t.createObject(ctx, need, t.warnLeftOut); err != nil {
			return err
		}
	}
	if err := t.runStatements(ctx, b.BeforeRows, t.warnLeftOut); err != nil {
		return err
	}
	t.created[b.Table] = b.BeforeRows
	for _, s := range b.AfterRows {
		if err := t.postpone(ctx, afterRows, b.Table, s); err != nil {
			return err
		}
	}
	for _, s := range b.AfterLoad {
		if err := t.postpone(ctx, afterLoad, b.Table, s); err != nil {
			return err
		}
	}
	t.log.Info(event.Schema, "Created table %s.", b.Table)
	return nil
}

var existenceTests = map[string]string{
	"schema":    `SELECT to_regnamespace($1) IS NOT NULL`,
	"extension": `SELECT EXISTS (SELECT FROM pg_extension WHERE extname = $1)`,
	"collation": `SELECT to_regcollation($1) IS NOT NULL`,
	"type":      `SELECT to_regtype($1) IS NOT NULL`,
	"sequence":  `SELECT to_regclass($1) IS NOT NULL`,
}

func (t *Target) createObject(ctx context.Context, o change.Object, leftOut func(what string, why error)) error {
	test, known := existenceTests[o.Kind]
	if !known {
		return fmt.Errorf("cannot create %s %s, a kind of object unknown to this version of Strait", o.Kind, o.Name)
	}
	if exists, err := pgdb.Value[bool](ctx, t.conn, test, o.Name); err != nil {
		return err
	} else if exists {
		if dropped, err := t.dropOutdatedEnum(ctx, o); !dropped {
			return err
		}
	}
	return t.runStatements(ctx, o.Create, leftOut)
}

// lacking are the SQLSTATEs of a statement that needs what the target lacks: a
// function, table, object, schema, key, matching column or collation, option,
// ownership, or room in an index for a long value.
var lacking = []string{"42883", "42P01", "42704", "3F000", "42830", "42804", "42P21", "22023", pgdb.NotInRequiredState, "54000"}

func (t *Target) runStatements(ctx context.Context, statements []change.Statement, leftOut func(what string, why error)) error {
	for _, s := range statements {
		run := func() error { return t.execute(ctx, s, t.foreign() && isForeignKey(s.SQL)) }
		var failure, err error
		if s.Optional == "" {
			err = run()
		} else if failure, err = t.attempt(ctx, lacking, run); failure != nil {
			leftOut(s.Optional, failure)
		}
		if err != nil {
			return fmt.Errorf("%.200s: %w", s.SQL, err)
		}
	}
	return nil
}

// execute runs one statement. With orphans, it is a foreign key that the rows may fail.
func (t *Target) execute(ctx context.Context, s change.Statement, orphans bool) error {
	if orphans {
		return t.addForeignKey(ctx, s)
	}
	// The extended protocol takes only one statement at a time.
	return pgdb.Classify(t.conn.PgConn().ExecParams(ctx, s.SQL, nil, nil, nil, nil).Read().Err)
}

func (t *Target) warnLeftOut(what string, why error) {
	t.log.Warn(event.Schema, "Left out the %s: %v.", what, why)
}

func (t *Target) postpone(ctx context.Context, when stage, family change.TableName, s change.Statement) error {
	_, err := pgdb.Exec(ctx, t.conn, `INSERT INTO `+t.own.pending.sql()+` (group_name, trail_id, stage, table_name, statement, optional)
		VALUES ($1, $2, $3, $4, $5, $6)`, t.owner(when, pgdb.Qualified(family), s.SQL, s.Optional)...)
	return err
}

// takePending removes and returns the statements that meet a condition on $3 on.
func (t *Target) takePending(ctx context.Context, condition string, args ...any) ([]change.Statement, error) {
	return pgdb.Rows[change.Statement](ctx, t.conn, `WITH taken AS (DELETE FROM `+t.own.pending.sql()+` WHERE `+mine+` AND `+condition+` RETURNING *)
		SELECT statement, optional FROM taken ORDER BY id`, t.owner(args...)...)
}

func (t *Target) runPending(ctx context.Context, condition string, args ...any) error {
	statements, err := t.takePending(ctx, condition, args...)
	if err != nil {
		return err
	}
	return t.runStatements(ctx, statements, t.warnLeftOut)
}
