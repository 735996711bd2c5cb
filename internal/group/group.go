// Package group runs Extract, Pump and Replicat groups inside a home, and lets others
// watch and wait for them. It supplies what every group needs around its real
// work: its parameters, a lock, a control socket, a report, and a record of how
// it ended.
package group

import (
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/extract"
	"strait/internal/home"
	"strait/internal/params"
	"strait/internal/replicat"
)

// A Group is one Extract or Replicat in a home. A Pump is an Extract.
type Group struct {
	Home home.Home
	Kind control.Kind
	Name string // in upper case
}

// kinds holds what differs between Extract and Replicat.
var kinds = map[control.Kind]struct {
	extension, component string
	parameters           params.Kind
	started, stopped     event.Code
}{
	control.Extract:  {".cpe", "Strait Capture for Databases", params.ExtractFile, event.ExtractStarted, event.ExtractStopped},
	control.Replicat: {".cpr", "Strait Delivery for Databases", params.ReplicatFile, event.ReplicatStarted, event.ReplicatStopped},
}

var validName = regexp.MustCompile(`^[A-Z0-9_]{1,8}$`)

// New names a group, which need not exist.
func New(h home.Home, kind control.Kind, name string) (Group, error) {
	g := Group{h, kind, strings.ToUpper(name)}
	if !validName.MatchString(g.Name) || slices.Contains([]string{ManagerName, "MANAGER", "ALL", "ER", "EXTRACT", "REPLICAT", "GLOBALS", "CHAIN"}, g.Name) {
		return g, fmt.Errorf("%.40q cannot name a group: use up to 8 letters, digits and underscores, and no word of a command", name)
	}
	return g, nil
}

// List returns a home's groups: the Extracts, then the Replicats, by name.
func List(h home.Home) ([]Group, error) {
	files, err := os.ReadDir(h.Path("dirchk"))
	if err != nil && !home.Missing(err) {
		return nil, err
	}
	var groups []Group
	for _, kind := range []control.Kind{control.Extract, control.Replicat} {
		for _, file := range files {
			if name, found := strings.CutSuffix(file.Name(), kinds[kind].extension); found {
				groups = append(groups, Group{h, kind, name})
			}
		}
	}
	return groups, nil
}

// Matches reports whether a pattern, with * and ? as wildcards, covers the group.
func (g Group) Matches(p params.GroupPattern) bool {
	matches, _ := path.Match(strings.ToUpper(p.Name), g.Name) // a malformed pattern matches nothing
	return matches && (p.Kind == params.Any || p.Kind == kinds[g.Kind].parameters)
}

// Find returns the groups that a pattern covers.
func Find(h home.Home, p params.GroupPattern) ([]Group, error) {
	groups, err := List(h)
	return slices.DeleteFunc(groups, func(g Group) bool { return !g.Matches(p) }), err
}

func (g Group) String() string { return string(g.Kind) + " " + g.Name }

// CheckpointFile returns the path of the group's .cpe or .cpr, relative to the home.
func (g Group) CheckpointFile() string { return "dirchk/" + g.Name + kinds[g.Kind].extension }

// ExtractCheckpoint returns an Extract's .cpe file.
func (g Group) ExtractCheckpoint() home.Document[extract.Checkpoint] {
	return home.CheckpointAt[extract.Checkpoint](g.Home, g.CheckpointFile())
}

// ReplicatCheckpoint returns a Replicat's .cpr file.
func (g Group) ReplicatCheckpoint() home.Document[replicat.Checkpoint] {
	return home.CheckpointAt[replicat.Checkpoint](g.Home, g.CheckpointFile())
}

// Exists reports whether the group has been added.
func (g Group) Exists() bool {
	_, err := os.Stat(g.Home.Path(g.CheckpointFile()))
	return !home.Missing(err)
}

// IsTask reports whether the group makes one-off runs.
func (g Group) IsTask() bool {
	c, _ := home.DocumentAt[struct{ Task bool }](g.Home, g.CheckpointFile()).Load() // Status reports an error
	return c.Task
}

// Socket returns where the group answers while it runs.
func (g Group) Socket() control.Socket {
	return control.Socket(g.Home.Path("dirpcs/" + g.Name + ".sock"))
}

// StatusFile is the status as the group last saved it.
func (g Group) StatusFile() home.Document[control.Status] {
	return home.DocumentAt[control.Status](g.Home, "dirpcs/"+g.Name+".status")
}

// Log returns the group's event log.
func (g Group) Log(echo func(event.Event)) event.Log {
	return g.Home.Log(kinds[g.Kind].component+", "+strings.ToLower(g.Name)+".prm", echo)
}

// Lock keeps any other process from running or changing the group.
func (g Group) Lock() (release func(), err error) { return g.Home.Lock(g.Name) }

// Delete removes the group's own files. The caller holds its lock.
func (g Group) Delete() error {
	return errors.Join(g.LeaveTrail(), g.removeSide(), g.StatusFile().Remove(), home.DocumentAt[struct{}](g.Home, g.UndoFile()).Remove(), g.StagingCheckpoint().Remove(),
		g.definitions().Remove(), g.owed().Remove(), g.Bar().Remove(), g.ExtractCheckpoint().Remove())
}

// UndoFile returns the path, relative to the home, that keeps the position
// before the last ALTER.
func (g Group) UndoFile() string { return "dirchk/" + g.Name + ".undo" }
