// Package group runs Extract, Pump and Replicat groups inside a home, and lets others
// watch and wait for them. It supplies what every group needs around its real
// work: its parameters, a lock, a control socket, a report, and a record of how
// it ended.
package group

import (
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/home"
	"strait/internal/params"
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

// Log returns the group's event log.
func (g Group) Log(echo func(event.Event)) event.Log {
	return g.Home.Log(kinds[g.Kind].component+", "+strings.ToLower(g.Name)+".prm", echo)
}

// Lock keeps any other process from running or changing the group.
func (g Group) Lock() (release func(), err error) { return g.Home.Lock(g.Name) }

// IsPump reports whether the group is an Extract that reads a trail.
func (g Group) IsPump() bool {
	c, _ := home.DocumentAt[struct{ Pump bool }](g.Home, g.CheckpointFile()).Load() // Status reports an error
	return c.Pump
}

// Captures reports whether the group reads a database's log, or its tables.
func (g Group) Captures() bool { return g.Kind == control.Extract && !g.IsPump() }
