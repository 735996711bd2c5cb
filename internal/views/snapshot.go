package views

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/engine"
	"strait/internal/group"
	"strait/internal/home"
	"strait/internal/params"
	"strait/internal/trail"
)

// patience is how long a group, or its target, has to answer.
const patience = 3 * time.Second

// A replicat is what the views show of one group.
type replicat struct {
	control.Status
	tables []control.TableStats
	// server identifies the target's server, and instance numbers it from 1. They are
	// zero until the group has reached its target.
	server   string
	instance int64
	warnings []string
}

func applying(all []replicat) []replicat {
	return slices.DeleteFunc(slices.Clone(all), func(r replicat) bool { return r.State != control.Running || r.Apply == nil })
}

// snapshot reads every Replicat. With exact, it asks the targets for the positions
// that the groups cannot vouch for.
func snapshot(ctx context.Context, h home.Home, exact bool) ([]replicat, error) {
	groups, err := group.Find(h, params.GroupPattern{Kind: params.ReplicatFile, Name: "*"})
	all := make([]replicat, len(groups))
	var reading sync.WaitGroup
	for i, g := range groups {
		reading.Go(func() {
			if err := all[i].read(ctx, g, exact); err != nil {
				all[i] = replicat{Status: control.Status{Name: g.Name}}
				all[i].warn("%s cannot be read, so its figures are missing: %v", g, err)
			}
		})
	}
	reading.Wait()
	numberInstances(all)
	return all, err
}

func (r *replicat) warn(format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}

func (r *replicat) read(ctx context.Context, g group.Group, exact bool) error {
	file, err := g.ReplicatCheckpoint().Load()
	if err != nil {
		return err
	}
	if r.Status, err = g.Status(ctx); err != nil {
		return err
	}
	r.server = engine.Server(file.Target)
	connected := r.State == control.Running && r.Apply != nil && r.Retrying == ""
	if r.State == control.Running {
		if r.tables, err = readTables(ctx, g); err != nil {
			r.warn("%s does not answer, so its figures are missing or old", g)
			connected = false
		}
	}
	if !exact {
		return nil
	}
	if file.Claimed && !connected {
		if at, err := readTarget(ctx, g, file.Table, file.TrailID); err == nil {
			r.CSN, r.Beyond = at.CSN, at.Beyond
		} else {
			r.warn("the position of %s is from its checkpoint file, which may be behind the target, so a group started from it may repeat changes. "+
				"The target's checkpoint could not be read: %v", g, err)
		}
	}
	if r.Beyond > 0 {
		r.warn("%s has also committed %d records of the next transaction, which a group started from its position would repeat. Let it finish that transaction first", g, r.Beyond)
	}
	return nil
}

func readTables(ctx context.Context, g group.Group) ([]control.TableStats, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	stats, err := g.Socket().Stats(ctx, false)
	return stats.Tables, err
}

// readTarget returns the checkpoint that the group's target holds.
func readTarget(ctx context.Context, g group.Group, table change.TableName, id trail.ID) (trail.Commit, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	at, err := g.Applied(ctx, table, id)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("the target did not answer in %s", patience)
	}
	return at, err
}

// numberInstances counts stopped groups too, so that a number does not depend on what runs.
func numberInstances(all []replicat) {
	var servers []string
	for _, r := range all {
		if r.server != "" {
			servers = append(servers, r.server)
		}
	}
	slices.Sort(servers)
	servers = slices.Compact(servers)
	for i := range all {
		all[i].instance = int64(slices.Index(servers, all[i].server) + 1)
	}
}
