package main

import (
	"context"
	"errors"
	"os/exec"
	"strings"

	"github.com/jackc/pgx/v5"

	"strait/internal/control"
	"strait/internal/group"
	"strait/internal/testkit"
)

// straitInSteps runs the two groups of `strait sync` one after the other, each in its own process.
type straitInSteps struct{ strait }

func (s *straitInSteps) drain(ctx context.Context) ([]measurement, error) {
	decoding, err := s.capture(ctx)
	if err != nil {
		return nil, err
	}
	apply, err := s.apply(ctx, applyAloneName)
	return []measurement{decoding, apply}, err
}

func (s *straitInSteps) apply(ctx context.Context, name string) (m measurement, err error) {
	err = s.target.connected(ctx, func(conn *pgx.Conn) (err error) {
		m, err = s.rig.measure(ctx, name, func() (measurement, error) {
			return timeUntil(ctx, s.groupCommand(ctx, s.groups.Replicat), func(ctx context.Context) error { return awaitEnd(ctx, conn) })
		})
		return err
	})
	m.method = "Replicat by itself on that finished trail, from the start of its process until the last change is visible on the target"
	return m, err
}

func (s *straitInSteps) capture(ctx context.Context) (measurement, error) {
	m, err := s.rig.measure(ctx, decodingAloneName, func() (measurement, error) {
		return timeUntil(ctx, s.groupCommand(ctx, s.groups.Extract), s.awaitCapture)
	})
	m.method = "Extract by itself, from the start of its process until the whole backlog is durable in its trail"
	return m, err
}

func (s *straitInSteps) groupCommand(ctx context.Context, g group.Group) *exec.Cmd {
	return s.command(ctx, strings.ToLower(string(g.Kind)), "paramfile", g.Home.ParamFile(g.Name))
}

// awaitCapture returns when a marker that follows the backlog is durable in the trail.
func (s *straitInSteps) awaitCapture(ctx context.Context) error {
	return testkit.Poll(ctx, drainTimeout, func() (bool, error) {
		_, err := s.groups.Extract.Socket().Mark(ctx)
		if errors.Is(err, control.ErrDown) {
			return false, nil
		}
		return true, err
	})
}
