// Package fullschema carries what Replicat does not create from one PostgreSQL database to another.
//
// It has pg_dump print both schemas, and runs those of the source's statements that the target
// lacks, an object to a transaction. So it keeps no record of its progress, and is safe to repeat.
package fullschema

import (
	"context"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/cutover"
	"strait/internal/engine/postgres/inventory"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/preflight"
)

// Carrier implements cutover.Carrier.
type Carrier struct{ Source, Target *pgdb.Server }

func (Carrier) Covers(omission string) bool {
	return slices.Contains([]string{
		"views", "materialized views", "functions", "triggers", "rules", "row security policies", "grants", preflight.LoneSequences,
		"checks on domains that are NOT VALID",
	}, omission)
}

func (c Carrier) foundations(ctx context.Context) ([]step, error) {
	source, err := dump(ctx, "source", c.Source)
	if err != nil {
		return nil, err
	}
	target, err := dump(ctx, "target", c.Target)
	return newPlanner(target).foundations(source), err
}

func (c Carrier) Foundations(ctx context.Context) (statements []change.Statement, err error) {
	steps, err := c.foundations(ctx)
	for _, s := range steps {
		statements = append(statements, change.Statement{SQL: "SET LOCAL check_function_bodies = off;\n" + strings.Join(s.statements, ";\n"), Optional: s.String()})
	}
	return statements, err
}

func (c Carrier) LayFoundations(ctx context.Context) error {
	steps, err := c.foundations(ctx)
	if err != nil {
		return err
	}
	r, err := openRestorer(ctx, c.Target)
	if err != nil {
		return err
	}
	defer r.close()
	_, err = r.run(ctx, steps) // some need a table
	return err
}

// Complete lets Replicat catch up between the two dumps, so that nothing is created which it is about to create.
func (c Carrier) Complete(ctx context.Context, with cutover.Completion) (outcome cutover.Outcome, err error) {
	source, err := dump(ctx, "source", c.Source)
	if err != nil {
		return outcome, err
	}
	objects, roles, err := c.readSource(ctx)
	if err != nil {
		return outcome, err
	}
	if err := with.CatchUp(ctx); err != nil {
		return outcome, err
	}
	target, err := dump(ctx, "target", c.Target)
	if err != nil {
		return outcome, err
	}
	p := newPlanner(target)
	if err := c.readPowers(ctx, p); err != nil {
		return outcome, err
	}
	p.tables = map[change.TableName]bool{}
	for _, o := range objects {
		if o.Kind == cutover.Table {
			p.tables[o.Name] = o.Uncaptured == "" && with.Selects(o.Name, o.Family())
		}
	}
	for _, e := range source {
		p.plan(e)
	}
	if err := with.Hold(p.heldBut(nil)); err != nil {
		return outcome, err
	}
	r, err := openRestorer(ctx, c.Target)
	if err != nil {
		return outcome, err
	}
	defer r.close()
	if err := r.meetRoles(ctx, roles); err != nil {
		return outcome, err
	}
	refused, err := r.restore(ctx, p.steps, populated(source, objects))
	if err != nil {
		return outcome, err
	}
	return cutover.Outcome{Carried: countCarried(p.steps, refused), Failures: r.explain(refused)}, with.Hold(p.heldBut(refused))
}

func (c Carrier) readSource(ctx context.Context) (objects []cutover.Object, roles []string, err error) {
	conn, err := c.Source.Connect(ctx, pgdb.Settings{"lock_timeout": "30s"})
	if err != nil {
		return nil, nil, err
	}
	defer pgdb.Close(conn)
	found, err := inventory.Take(ctx, conn)
	if err == nil {
		roles, err = pgdb.Value[[]string](ctx, conn, `SELECT array_agg(rolname::text) FROM pg_roles`)
	}
	return found.Objects, roles, err
}

func (c Carrier) readPowers(ctx context.Context, p *planner) error {
	conn, err := c.Target.Connect(ctx, nil)
	if err != nil {
		return err
	}
	defer pgdb.Close(conn)
	err = pgdb.Run(ctx, conn, "SET session_replication_role = replica")
	if p.replicaRole = err == nil; err == nil || pgdb.Is(err, pgdb.InsufficientPrivilege) {
		p.bypassesPolicies, err = pgdb.Value[bool](ctx, conn, `SELECT rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = current_user`)
	}
	return err
}

// populated returns the source's materialized views that have rows, each after those that it reads.
func populated(source []entry, objects []cutover.Object) (views []heading) {
	for _, e := range source {
		if e.kind == "MATERIALIZED VIEW" && slices.ContainsFunc(objects, func(o cutover.Object) bool {
			return o.Kind == cutover.MaterializedView && o.Name == change.TableName{Schema: e.schema, Name: e.name} && !o.Off
		}) {
			views = append(views, e.heading)
		}
	}
	return views
}

// restore runs the steps, and fills those of the views that are empty.
func (r *restorer) restore(ctx context.Context, steps []step, views []heading) ([]refusal, error) {
	refused, err := r.run(ctx, steps)
	if err != nil {
		return nil, err
	}
	// A new owner needs rights in the schema, and grants come last.
	var again []step
	refused = slices.DeleteFunc(refused, func(f refusal) bool {
		hopeful := f.role == "" && ownerChange.MatchString(f.statements[0])
		if hopeful {
			again = append(again, f.step)
		}
		return hopeful
	})
	for _, v := range views {
		name := pgdb.Qualified(change.TableName{Schema: v.schema, Name: v.name})
		empty, err := pgdb.Value[bool](ctx, r.conn, `SELECT EXISTS (SELECT FROM pg_matviews WHERE (schemaname, matviewname) = ($1, $2) AND NOT ispopulated)`, v.schema, v.name)
		if err != nil {
			return nil, err
		}
		if empty { // the functions that it calls may rely on the usual path
			v.kind = "the rows of " + v.kind
			again = append(again, step{heading: v, statements: []string{`SET LOCAL search_path = "$user", public`, "REFRESH MATERIALIZED VIEW " + name}})
		}
	}
	more, err := r.run(ctx, again)
	return append(refused, more...), err
}

func countCarried(steps []step, refused []refusal) int {
	carried := map[heading]bool{}
	for _, s := range steps {
		if !slices.ContainsFunc(refused, func(f refusal) bool { return f.heading == s.heading && f.statements[0] == s.statements[0] }) {
			carried[s.heading] = true
		}
	}
	return len(carried)
}

func (c Carrier) Switch(ctx context.Context, held []cutover.Held, on bool) (failures []cutover.Failure, err error) {
	r, err := openRestorer(ctx, c.Target)
	if err != nil {
		return nil, err
	}
	defer r.close()
	for _, h := range held {
		what, sql := h.String(), h.Off
		if on {
			sql = h.On
		}
		refused, err := r.run(ctx, []step{{heading: heading{schema: "-", name: what}, statements: []string{sql}}})
		if err != nil {
			return failures, err
		}
		for _, refusal := range refused {
			f := cutover.Failure{What: what, Why: refusal.why.Error(), Remedy: "See that this can run on the target: " + sql + ";", Gone: pgdb.Is(refusal.why, pgdb.UndefinedObject, pgdb.UndefinedTable)}
			if f.Gone {
				f.Remedy = "If it has only been renamed, switch it yourself."
			}
			failures = append(failures, f)
		}
	}
	return failures, nil
}
