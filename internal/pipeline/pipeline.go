// Package pipeline is what "strait sync" manages: one Extract and one Replicat
// with a trail between them, set up, run and torn down as one.
package pipeline

import (
	"errors"
	"fmt"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/engine"
	"strait/internal/event"
	"strait/internal/group"
	"strait/internal/home"
)

const trailPath = "dirdat/aa"

// A Pipeline is the pair of groups in a home. Its Extract's checkpoint is
// written last and removed last: the pipeline exists as long as that does.
type Pipeline struct {
	Home              home.Home
	Extract, Replicat group.Group
	// Echo, if set, gets every event that is logged.
	Echo func(event.Event)
}

// In returns the pipeline of a home, whether or not it has been set up.
func In(h home.Home) *Pipeline {
	return &Pipeline{
		Home:     h,
		Extract:  group.Group{Home: h, Kind: control.Extract, Name: "SYNCE"},
		Replicat: group.Group{Home: h, Kind: control.Replicat, Name: "SYNCR"},
	}
}

// ErrNotSetUp means that a home holds no pipeline.
var ErrNotSetUp = errors.New("no replication is set up")

// Check returns ErrNotSetUp unless the pipeline exists.
func (p *Pipeline) Check() error {
	_, err := p.Extract.ExtractCheckpoint().Load()
	if home.Missing(err) {
		return fmt.Errorf("%w in %s", ErrNotSetUp, p.Home)
	}
	return err
}

// Lock keeps other processes from running or changing the pipeline.
func (p *Pipeline) Lock() (release func(), err error) {
	releaseExtract, err := p.Extract.Lock()
	if err != nil {
		return nil, err
	}
	releaseReplicat, err := p.Replicat.Lock()
	if err != nil {
		releaseExtract()
		return nil, err
	}
	return func() { releaseReplicat(); releaseExtract() }, nil
}

func checkIdentity(end string, at engine.Endpoint, found, want change.Database) error {
	if found.Identity == want.Identity || want.Identity == "" && found.Engine == want.Engine {
		return nil
	}
	if found.Identity == "" {
		return fmt.Errorf(`%s is missing, or is not the database that this home has written to, %s (%s). `+
			`Give the address of that one, or put it back; for another target, use another --home. If it is lost, run "strait teardown" and sync again`, at, want.Name, want.Identity)
	}
	way := "Give the address of that one; to replicate between others, use another --home"
	if end == "target" {
		way += ". If this one was restored from a dump of it, remove dirchk/SYNCR.cpr from the home, and sync again"
	}
	return fmt.Errorf("%s is another database (%s) than this home's %s, %s (%s). %s", at, found.Identity, end, want.Name, want.Identity, way)
}
