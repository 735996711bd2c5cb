package main

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"strait/internal/testkit"
)

// endTable gets one row after the backlog. Commits arrive in order, so a target that has that row has them all.
const endTable = "end_of_backlog"

const drainTimeout = 30 * time.Minute

// contender is one way to replicate, used for one run.
type contender interface {
	// attach arranges for all later changes to be kept for this contender, and leaves nothing running.
	attach(ctx context.Context, source, target database) error
	// drain applies the backlog, and again leaves nothing running. Each of its steps is timed by rig.measure.
	drain(ctx context.Context) ([]measurement, error)
	// detach removes whatever dropping the two databases would not.
	detach(ctx context.Context) error
}

// follower is a contender that can also replicate changes as they are made.
type follower interface {
	contender
	// follow replicates until during returns. It ends during's context if replication fails.
	follow(ctx context.Context, during func(context.Context) error) (measurement, error)
}

func (r *rig) newContender(name string) contender {
	if rules, found := ruleSets[name]; found {
		return &straitWithRules{straitInSteps{strait{rig: r, name: name}}, rules}
	}
	if name == applyAloneName {
		return &straitInSteps{strait{rig: r}}
	}
	return r.newFollower(name)
}

func (r *rig) newFollower(name string) follower {
	switch name {
	case straitName, straitDelayedName:
		return &strait{rig: r, name: name, link: link{delayed: name == straitDelayedName}}
	case subscriptionName, subscriptionDelayedName:
		return &subscription{rig: r, name: name, link: link{delayed: name == subscriptionDelayedName}}
	}
	panic("no contender is named " + name)
}

func markEnd(ctx context.Context, source database) error {
	return source.exec(ctx, `INSERT INTO `+endTable+` VALUES (true)`)
}

// awaitEnd returns when the row of markEnd is visible on a target.
func awaitEnd(ctx context.Context, target *pgx.Conn) error {
	if err := awaitTrue(ctx, target, drainTimeout, `EXISTS (TABLE `+endTable+`)`); err != nil {
		return fmt.Errorf("wait for the last change: %w", err)
	}
	return nil
}

func awaitTrue(ctx context.Context, conn *pgx.Conn, timeout time.Duration, condition string) error {
	return testkit.Poll(ctx, timeout, func() (holds bool, err error) {
		err = conn.QueryRow(ctx, `SELECT `+condition).Scan(&holds)
		return holds, err
	})
}
