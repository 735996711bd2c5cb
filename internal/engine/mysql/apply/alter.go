package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/retry"
)

// A revision is an ALTER TABLE in the making.
type revision struct {
	*job
	*change.Difference
	columnNames
	on     *relation
	create mydb.Create
	stale  bool

	// clauses make the change, and then are for a second statement, which is safe to repeat.
	clauses, then []string
	// touched are the table's columns on which no foreign key may rest meanwhile.
	touched []string
	// keys are the foreign keys to add.
	keys []laterKey
}

// errDeclined is a design's answer to a table that it does not suit.
var errDeclined = errors.New("the source's statements do not suit the table")

// AlterTable leaves a table as CreateTable would have made it from the new outline.
func (t *Target) AlterTable(ctx context.Context, d *change.Difference, stale bool) error {
	request, _ := json.Marshal(d) // it has no type that could fail
	return t.carryOut(ctx, d.After.Name, "outline "+string(request), func(j *job) error {
		_, err := j.revise(ctx, d.After.Name, d, stale, func(v *revision) error { return v.fromOutlines(ctx) })
		return err
	})
}

func (v *revision) fromOutlines(ctx context.Context) error {
	before, err := v.offers.design(v.Before, v.claim.Source)
	if err != nil {
		return err
	}
	after, err := v.offers.design(v.After, v.claim.Source)
	if err != nil {
		return err
	}
	if err := v.removeRows(ctx, before); err != nil {
		return err
	}
	if err := v.reviseColumns(ctx, before, after); err != nil {
		return err
	}
	v.reviseIndexes(before, after)
	for _, key := range after.later.ForeignKeys {
		if slices.ContainsFunc(v.AddedForeignKeys, func(added change.ForeignKey) bool { return added.Name == key.Name }) {
			v.keys = append(v.keys, key)
		}
	}
	v.warnOfShortfalls(v.on.Name, without(after.leftOut, before.leftOut), without(after.cautions, before.cautions))
	return nil
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(one string) bool { return slices.Contains(some, one) })
}

// revise runs the statements that design draws up, with the foreign keys out of their way.
func (j *job) revise(ctx context.Context, name change.TableName, d *change.Difference, stale bool, design func(*revision) error) (done bool, err error) {
	var table change.TableName
	in, err := j.once(ctx, step{
		name: "alter",
		plan: func() (intent, error) {
			v, err := j.newRevision(ctx, name, d, stale)
			if err == nil {
				table, err = v.on.Name, design(v)
			}
			if errors.Is(err, errDeclined) {
				return intent{Declined: true}, nil
			} else if err != nil {
				return intent{}, err
			}
			if err := v.clearForeignKeys(ctx); err != nil {
				return intent{}, err
			}
			return v.intent(), nil
		},
		note: func(in intent) error { return j.followColumns(ctx, in, name, d) },
	})
	if err != nil && !retry.IsTransient(err) && table != (change.TableName{}) {
		return false, errors.Join(err, j.addWaitingKeys(ctx, table, name))
	} else if err != nil || in.Declined {
		return false, err
	}
	if in.Then != "" {
		if _, err := j.once(ctx, step{name: "settle", plan: func() (intent, error) { return intent{Table: in.Table, Statement: in.Then}, nil }}); err != nil {
			return false, err
		}
	}
	return true, j.addWaitingKeys(ctx, in.Table, name)
}

// newRevision first builds the indexes that a load has left for later, as they go by the old definition.
func (j *job) newRevision(ctx context.Context, name change.TableName, d *change.Difference, stale bool) (*revision, error) {
	found, err := j.locate(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := j.addIndexes(ctx, found.Name); err != nil {
		return nil, err
	}
	j.ForgetCatalog()
	v := &revision{job: j, Difference: d, stale: stale}
	if v.on, err = j.relationNamed(ctx, found.Name); err != nil {
		return nil, err
	}
	if err := j.checkWritable(v.on); err != nil {
		return nil, err
	}
	v.columnNames = matchNames(d, v.on.columns)
	v.create, err = mydb.ShowCreate(ctx, j.conn, found.Name)
	return v, err
}

// intent puts a mark in the table's comment wherever a column's name passes to another column. Without
// it the definition might look the same afterwards, and a second run would drop or swap values.
func (v *revision) intent() intent {
	if v.reused && !v.byHand && len(v.clauses) > 0 {
		comment := "COMMENT = " + mydb.Literal(v.on.Comment)
		if i := slices.IndexFunc(v.clauses, func(clause string) bool { return strings.HasPrefix(clause, "COMMENT") }); i >= 0 {
			comment = v.clauses[i]
			v.clauses = slices.Delete(v.clauses, i, i+1)
		}
		v.clauses, v.then = append(v.clauses, "COMMENT = 'Strait is altering this table: "+v.id+"'"), append(v.then, comment)
	}
	statement := func(clauses []string) string {
		if len(clauses) == 0 {
			return ""
		}
		return "ALTER TABLE " + v.on.quoted + " " + strings.Join(clauses, ", ")
	}
	return intent{Table: v.on.Name, Statement: statement(v.clauses), Then: statement(v.then), Empties: v.stale, Keys: v.keys}
}

func (v *revision) mismatch(problem, fix string) error {
	return adapt.Mismatch(fmt.Sprintf("target table %s %s", v.on.Name, problem), fix+"; "+adapt.OrPassOver)
}

func (v *revision) anyRow(ctx context.Context, condition string) (bool, error) {
	return mydb.Value[bool](ctx, v.conn, "SELECT EXISTS (SELECT 1 FROM "+v.on.quoted+" WHERE "+condition+")")
}

// refuseRows fails if a row meets the condition, unless the table will be loaded again.
func (v *revision) refuseRows(ctx context.Context, condition, problem, fix string) error {
	if v.stale {
		return nil
	}
	found, err := v.anyRow(ctx, condition)
	if found {
		return v.mismatch(problem, fix)
	}
	return err
}
