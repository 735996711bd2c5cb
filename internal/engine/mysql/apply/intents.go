package apply

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/event"
	"strait/internal/retry"
	"strait/internal/trail"
)

const intentFormat = 1

// An intent is committed before a statement that must not run twice. After a crash, the table's
// definition tells whether it ran.
type intent struct {
	Format int              `json:"format"`
	Table  change.TableName `json:"table"`
	// Statement is empty if there is nothing to run.
	Statement string `json:"statement,omitempty"`
	// Before is the part of the definition that Statement is about.
	Before string `json:"before,omitempty"`
	// Removes says that the statement leaves no table of this name.
	Removes bool `json:"removes,omitempty"`
	// Empties allows deleting the table's rows, if they stand in the way.
	Empties bool `json:"empties,omitempty"`

	// The rest is for the steps that follow, as it cannot be worked out from the changed table.
	Declined bool       `json:"declined,omitempty"`
	Then     string     `json:"then,omitempty"`
	Keys     []laterKey `json:"keys,omitempty"`
}

// A job is one call about a table, at one place in the trail.
type job struct {
	*Target
	at trail.Commit
	// id tells it from the other calls for the same record.
	id string
}

// carryOut runs a job under a table's named lock, so any statement of an earlier attempt has ended by then.
// The request is whatever makes the call what it is.
func (t *Target) carryOut(ctx context.Context, table change.TableName, request string, do func(*job) error) error {
	defer t.ForgetCatalog()
	return t.alter(ctx, table, func() error {
		row, err := t.readCheckpoint(ctx, "")
		if err != nil {
			return err
		}
		if exists, err := t.hasOwnTable(ctx, t.own.intents); err != nil {
			return err
		} else if !exists { // the checkpoint is older than schema changes
			if err := t.whileLocked(ctx, t.own.checkpoint.name, func() error { return t.createOwnTables(ctx) }); err != nil {
				return err
			}
		}
		t.altering, t.closing = true, append(t.closing, "DELETE FROM "+t.own.intents.sql()+t.mine())
		defer func() { t.altering = false }()
		sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %d %s %s", t.owner(), row.Serial, row.Beyond, mydb.Qualified(table), request))
		return do(&job{t, row.commit(), fmt.Sprintf("%x", sum[:12])})
	})
}

// closeJobs runs in the transaction that moves the checkpoint past their record.
func (t *Target) closeJobs(ctx context.Context, from, to trail.Commit) error {
	if len(t.closing) == 0 || from.Serial == to.Serial && from.Beyond == to.Beyond {
		return nil
	}
	return t.run(ctx, t.closing...)
}

// A step is a statement that takes effect exactly once.
type step struct {
	name string
	// plan looks at the table, and does what must come first. It is repeated until the statement has run.
	plan func() (intent, error)
	// note changes Strait's own tables, in the transaction that records the step as done. It may be nil.
	note func(intent) error
}

// once carries out a step, or what is left of it.
func (j *job) once(ctx context.Context, s step) (in intent, err error) {
	key := fmt.Sprintf("%s AND `serial` = %d AND records_beyond = %d AND step = '%s %s'", j.mine(), j.at.Serial, j.at.Beyond, s.name, j.id)
	forget := "DELETE FROM " + j.own.intents.sql() + key
	record := func(done bool) error {
		in.Format = intentFormat
		text, _ := json.Marshal(in) // it has no type that could fail
		return j.run(ctx, forget, fmt.Sprintf("INSERT INTO %s VALUES (%s, %d, %d, '%s %s', %s, %t)",
			j.own.intents.sql(), j.owner(), j.at.Serial, j.at.Beyond, s.name, j.id, mydb.Literal(string(text)), done), "COMMIT")
	}
	in, done, err := j.readIntent(ctx, key)
	if done || err != nil {
		return in, err
	}
	ran, err := j.hasRun(ctx, in)
	if err != nil {
		return in, err
	}
	if ran {
		j.log.Info(event.DDL, "This had taken effect before Replicat was interrupted: %s", in.Statement)
	} else if in, err = s.plan(); err != nil {
		return in, err
	} else if in.Statement != "" {
		if in.Before, err = j.definitionFor(ctx, in); err != nil {
			return in, err
		}
		if err := record(false); err != nil {
			return in, err
		}
		if err := j.execute(ctx, in); retry.IsTransient(err) {
			return in, err
		} else if err != nil { // whatever changes the table from now on is not this statement
			return in, errors.Join(j.withRemedy(err, in.Table), j.run(ctx, "ROLLBACK", forget, "COMMIT"))
		}
	}
	if s.note != nil && !in.Declined {
		if err := s.note(in); err != nil {
			return in, err
		}
	}
	return in, record(true)
}

func (j *job) readIntent(ctx context.Context, key string) (in intent, done bool, _ error) {
	row, err := mydb.Row[struct {
		Intent []byte
		Done   bool
	}](ctx, j.conn, "SELECT intent, done FROM "+j.own.intents.sql()+key)
	if errors.Is(err, sql.ErrNoRows) {
		return in, false, nil
	} else if err != nil {
		return in, false, err
	}
	if err := json.Unmarshal(row.Intent, &in); err != nil {
		return in, false, fmt.Errorf("a row of %s is unreadable: %w", j.own.intents.name, err)
	} else if in.Format != intentFormat {
		return in, false, fmt.Errorf("a row of %s has format %d, and this Strait reads %d. Upgrade Strait: a newer release wrote it", j.own.intents.name, in.Format, intentFormat)
	}
	return in, row.Done, nil
}

// hasRun may say no of a statement that changes nothing in the definition. Such a one is safe to repeat.
func (j *job) hasRun(ctx context.Context, in intent) (bool, error) {
	if in.Statement == "" {
		return false, nil
	}
	now, err := j.definitionFor(ctx, in)
	if in.Removes {
		return now == "", err
	}
	return now != "" && now != in.Before, err
}

var nextNumber = regexp.MustCompile(` AUTO_INCREMENT=\d+`)

// definitionFor returns nothing if there is no such table. It leaves out what a statement does not name,
// so that someone else's change to the table is not taken for its effect.
func (j *job) definitionFor(ctx context.Context, in intent) (string, error) {
	create, err := mydb.ShowCreate(ctx, j.conn, in.Table)
	if mydb.Is(err, mydb.NoSuchTable, mydb.UnknownDatabase) {
		return "", nil
	}
	statement := strings.ToLower(in.Statement)
	create.Items = slices.DeleteFunc(create.Items, func(item string) bool {
		name := strings.Trim(quotedText.FindString(item), "`")
		return isForeignKey(item) || !strings.HasPrefix(item, "PRIMARY KEY") && !strings.Contains(statement, strings.ToLower(name))
	})
	create.Tail = nextNumber.ReplaceAllString(create.Tail, "")
	return create.String(), err
}

func (j *job) execute(ctx context.Context, in intent) error {
	err := j.define(ctx, in.Statement)
	if !in.Empties || !rowsInTheWay(err) {
		return err
	}
	if err := j.changeRows(ctx, "DELETE FROM "+mydb.Qualified(in.Table)); err != nil {
		return err
	}
	return j.define(ctx, in.Statement)
}

func rowsInTheWay(err error) bool {
	const nullInColumn, notGeometry = 1138, 1416
	server, refused := errors.AsType[*mydb.Error](err)
	return refused && (aboutRow(server) || mydb.Is(err, nullInColumn, notGeometry))
}

func (t *Target) withRemedy(err error, table change.TableName) error {
	remedy := "remove what stands in its way, and start again; " + adapt.OrPassOver
	switch {
	case err == nil || retry.IsTransient(err):
		return err
	case mydb.IsDenied(err):
		remedy = t.grant(table, "CREATE", "ALTER", "REFERENCES", "DROP")
	case rowsInTheWay(err):
		remedy = "change or delete the target's rows that stand in its way, and start again; " + adapt.OrPassOver
	}
	return fmt.Errorf("%w; to mend that: %s", err, remedy)
}
