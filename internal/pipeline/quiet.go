package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"strait/internal/change"
	"strait/internal/cutover"
	"strait/internal/human"
	"strait/internal/trail"
)

// quietFor is how long the source must have been still, at least.
const quietFor = time.Second

// A vigil watches the source from one place in the trail until the cutover.
type vigil struct {
	*examination
	from trail.Position
	// unseen are the source's own words for what could not be watched.
	unseen []string
}

func (x *examination) beginVigil(ctx context.Context) (*vigil, error) {
	if err := x.catchUp(ctx); err != nil {
		return nil, err
	}
	mark, err := x.Home.Trail(trailPath).Mark()
	return &vigil{examination: x, from: mark.Commit.End}, err
}

// check returns nil once the target has everything, and nothing has been written since the vigil began.
// Open transactions are looked for before the marker, so one that commits meanwhile is seen either way.
func (v *vigil) check(ctx context.Context) error {
	schemas, _ := v.schemas(v.roster.Tables)
	activity, err := v.source.Activity(ctx, schemas)
	if err != nil {
		return fmt.Errorf("see who is using the source: %w", err)
	}
	if v.unseen = activity.Unseen; activity.Writers == nil {
		if err := v.catchUp(ctx); err != nil {
			return err
		}
	}
	return v.judge(activity)
}

func (v *vigil) judge(activity cutover.Activity) error {
	tables, err := v.changedTables()
	if err != nil || tables == nil && activity.Writers == nil {
		return err
	}
	lines := []string{"the source has not gone quiet, so there was no cutover."}
	for i, names := range [][]string{tables, activity.Writers, activity.Others} {
		if names != nil {
			lines = append(lines, []string{"  Just changed: ", "  Still writing: ", "  Connected: "}[i]+human.Some(names))
		}
	}
	return fmt.Errorf("%s\nStop the application, end those transactions, and run this again", strings.Join(lines, "\n"))
}

// changedTables names the first few that a committed transaction has changed.
func (v *vigil) changedTables() (tables []string, err error) {
	const mostTransactions = 1000
	var open []string
	commits := 0
	err = v.Home.Trail(trailPath).Scan(v.from, func(e *trail.Entry) {
		if e.First {
			open = slices.Clone(tables)
		}
		name := ""
		if e.Op.ChangesRow() || e.Op == change.OpTruncate {
			name = e.Table.Family().String()
		} else if a, err := e.Alteration(); e.Op == change.OpAlter && err == nil && !a.Excluded {
			name = a.Table.String()
		}
		if name != "" && len(open) <= human.MostNamed && !slices.Contains(open, name) {
			open = append(open, name)
		}
	}, func(trail.Transaction) bool {
		tables, commits = open, commits+1
		return tables == nil || commits < mostTransactions
	})
	return tables, err
}
