package fullschema

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"strait/internal/cutover"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/retry"
)

const runAgain = `run "strait sync --full-schema" again`

// A restorer runs steps on the target.
type restorer struct {
	conn *pgx.Conn
	user string
	// absent are the source's roles that the target lacks, and alien those whose tables its user could not write to.
	absent, alien []string
}

// A refusal is the statements of a step that failed, and the first reason.
type refusal struct {
	step
	why error
	// role is set if the reason is a role that is absent or alien.
	role string
}

func openRestorer(ctx context.Context, target *pgdb.Server) (*restorer, error) {
	// A statement that waits for a lock makes Replicat wait behind it.
	conn, err := target.Connect(ctx, pgdb.Settings{"check_function_bodies": "off", "lock_timeout": "2s"})
	return &restorer{conn: conn}, err
}

func (r *restorer) close() { pgdb.Close(r.conn) }

// meetRoles takes the source's.
func (r *restorer) meetRoles(ctx context.Context, roles []string) error {
	found, err := pgdb.Row[struct {
		User          string
		Absent, Alien []string
	}](ctx, r.conn, `SELECT current_user, ARRAY(SELECT unnest($1::text[]) EXCEPT SELECT rolname FROM pg_roles),
		ARRAY(SELECT rolname::text FROM pg_roles WHERE NOT pg_has_role(oid, 'USAGE'))`, roles)
	r.user, r.absent, r.alien = found.User, found.Absent, found.Alien
	return err
}

// run takes the steps in order. It returns an error only if the connection is of no more use.
func (r *restorer) run(ctx context.Context, steps []step) (refused []refusal, err error) {
	const mostTries = 5
	for _, s := range steps {
		var refusals []refusal
		for try := 1; ; try++ {
			if refusals, err = r.transact(ctx, s); err != nil {
				return nil, fmt.Errorf("%s: %w", s, err)
			}
			if try == mostTries || !slices.ContainsFunc(refusals, func(f refusal) bool { return retry.IsTransient(f.why) }) {
				break
			}
		}
		refused = append(refused, refusals...)
	}
	return refused, nil
}

func (r *restorer) transact(ctx context.Context, s step) (refused []refusal, err error) {
	if err := pgdb.Run(ctx, r.conn, "BEGIN"); err != nil {
		return nil, err
	}
	parts := [][]string{s.statements}
	if s.each {
		parts = slices.Collect(slices.Chunk(s.statements, 1))
	}
	for _, part := range parts {
		sql := strings.Join(part, ";\n")
		f := refusal{step: step{s.heading, part, s.each}, role: r.barredOwner(sql)}
		if f.role == "" {
			// It goes alone, or a syntax error would come before it is set.
			if err := pgdb.Run(ctx, r.conn, "SAVEPOINT part"); err != nil {
				return nil, err
			}
			if f.why = pgdb.Run(ctx, r.conn, sql+";\nRELEASE part"); f.why == nil {
				continue
			}
			if err := pgdb.Run(ctx, r.conn, "ROLLBACK TO part"); err != nil {
				return nil, f.why
			}
			f.role = r.absentRole(sql, f.why)
		}
		refused = append(refused, f)
	}
	return refused, pgdb.Run(ctx, r.conn, "COMMIT")
}

// barredOwner returns the role that a statement gives an object to, if that cannot or must not be done.
func (r *restorer) barredOwner(sql string) string {
	if m := ownerChange.FindStringSubmatch(sql); m != nil && (slices.Contains(r.absent, unquote(m[1])) || slices.Contains(r.alien, unquote(m[1]))) {
		return unquote(m[1])
	}
	return ""
}

func (r *restorer) absentRole(sql string, why error) string {
	const invalidValue = "22023"
	for _, role := range r.absent {
		if pgdb.Is(why, pgdb.UndefinedObject, invalidValue) && strings.Contains(sql, pgdb.Ident(role)) && strings.Contains(why.Error(), role) {
			return role
		}
	}
	return ""
}

// explain names a role once, however much waits for it.
func (r *restorer) explain(refused []refusal) (failures []cutover.Failure) {
	var roles []string
	waiting := map[string]int{}
	for _, f := range refused {
		if f.role == "" {
			failures = append(failures, cutover.Failure{What: f.String(), Why: f.why.Error(), Remedy: "Create it yourself, or mend that and " + runAgain + "."})
		} else if waiting[f.role]++; waiting[f.role] == 1 {
			roles = append(roles, f.role)
		}
	}
	for _, role := range roles {
		why, fix := "the target has no such role", "CREATE ROLE "+pgdb.Ident(role)+"; with the source's attributes,"
		if slices.Contains(r.alien, role) {
			why, fix = "user "+r.user+" does not have that role's privileges", "GRANT "+pgdb.Ident(role)+" TO "+pgdb.Ident(r.user)+";"
		}
		failures = append(failures, cutover.Failure{
			What: fmt.Sprintf("the ownerships, grants and policies of role %s (%d in all)", role, waiting[role]), Why: why,
			Remedy: "Its objects belong to " + r.user + " for now. On the target, run " + fix + " and then " + runAgain + ".",
		})
	}
	return failures
}
