package group

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"strait/internal/control"
	"strait/internal/home"
	"strait/internal/trail"
	"strait/internal/vfs"
)

// A Reader is a Replicat or a group that sends a trail, running or not, with its checkpoint there.
type Reader struct {
	Group
	At trail.Commit
	// Delivery is set for one that sends.
	Delivery *control.Delivery
}

// reading returns the path, as its checkpoint has it, of the trail that a group reads.
// It is empty if there is none.
func (g Group) reading() (path string, r Reader, err error) {
	if g.Kind == control.Replicat {
		c, err := g.ReplicatCheckpoint().Load()
		return c.Trail, Reader{Group: g, At: c.At}, err
	}
	// A damaged checkpoint may be a Pump's.
	if _, err := home.DocumentAt[struct{}](g.Home, g.CheckpointFile()).Load(); err != nil {
		return "", r, err
	}
	_, c, err := g.Sending()
	return c.Source, Reader{g, c.At, &c.Delivery}, err
}

// Readers returns the groups that read a trail, in any home. An unreadable
// checkpoint is an error, since its group may be the one that needs the most.
func Readers(h home.Home, t trail.Trail) ([]Reader, error) {
	groups, err := List(h)
	if err != nil {
		return nil, err
	}
	return readersAmong(groups, h, t)
}

// Visitors returns the groups of other homes that read a trail. It opens no checkpoint of this home.
func Visitors(h home.Home, t trail.Trail) ([]Reader, error) { return readersAmong(nil, h, t) }

// readersAmong returns those of a home's groups that read a trail, and then its readers in other homes.
func readersAmong(groups []Group, h home.Home, t trail.Trail) ([]Reader, error) {
	visitors, err := os.ReadDir(besideTrail(t, "readers"))
	if err != nil && !home.Missing(err) {
		return nil, err
	}
	for _, visitor := range visitors {
		note := home.DocumentAt[Group]("", filepath.Join(besideTrail(t, "readers"), visitor.Name()))
		if filepath.Ext(note.Path) != ".json" || strings.HasPrefix(visitor.Name(), h.ID()+"-") {
			continue
		}
		g, err := note.Load()
		if err == nil && !g.Exists() {
			err = fmt.Errorf("%s of %s reads trail %s, but is not there now. If it is gone for good, remove %s", g, g.Home, t.Path, note.Path)
		}
		if err != nil {
			return nil, err
		}
		groups = append(groups, g)
	}
	var readers []Reader
	for _, g := range groups {
		path, reader, err := g.reading()
		if err != nil {
			return nil, err
		}
		if path != "" && (g.Home != h || samePath(g.Home.Trail(path), t)) {
			readers = append(readers, reader)
		}
	}
	return readers, nil
}

// visitorNote is where a reader tells the home that owns its trail about
// itself. There is none for a trail in the group's own home.
func (g Group) visitorNote() (note home.Document[Group], needed bool) {
	path, _, err := g.reading()
	if err != nil || path == "" {
		return note, false
	}
	if dir := realDir(filepath.Dir(g.Home.Path(path))); filepath.IsLocal(home.Home(realDir(string(g.Home))).Store(dir)) {
		return note, false
	}
	return home.DocumentAt[Group]("", filepath.Join(besideTrail(g.Home.Trail(path), "readers"), g.Home.ID()+"-"+g.Name+".json")), true
}

// JoinTrail keeps another home from purging what this group still needs.
func (g Group) JoinTrail() error {
	note, needed := g.visitorNote()
	if !needed {
		return nil
	}
	dir, err := filepath.Abs(string(g.Home))
	visitor := Group{home.Home(dir), g.Kind, g.Name}
	if left, _ := note.Load(); left == visitor { // so the group can start on a full disk
		return nil
	}
	if err == nil {
		err = vfs.MakeDir(filepath.Dir(note.Path))
	}
	if err == nil {
		err = note.Save(visitor)
	}
	if err != nil {
		return fmt.Errorf("cannot leave word beside the trail that %s reads it: %w", g, err)
	}
	return nil
}

// LeaveTrail undoes JoinTrail.
func (g Group) LeaveTrail() error {
	if note, needed := g.visitorNote(); needed {
		return vfs.RemoveIfPresent(note.FS, note.Path)
	}
	return nil
}
