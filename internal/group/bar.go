package group

import (
	"errors"

	"strait/internal/home"
	"strait/internal/vfs"
)

// A Bar keeps a group from running, whoever starts it.
type Bar struct {
	// Why is the error that a start gets.
	Why string `json:"why"`
}

// Bar returns the file that bars the group for as long as it exists.
func (g Group) Bar() home.Document[Bar] { return home.DocumentAt[Bar](g.Home, "dirchk/"+g.Name+".bar") }

// CheckBar returns the reason why the group must not run, if there is one.
func (g Group) CheckBar() error {
	bar, err := g.Bar().Load()
	if err != nil {
		return vfs.IgnoreMissing(err)
	}
	return errors.New(bar.Why)
}
