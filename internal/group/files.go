package group

import (
	"errors"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/extract"
	"strait/internal/home"
	"strait/internal/pump"
	"strait/internal/replicat"
)

// CheckpointFile returns the path of the group's .cpe or .cpr, relative to the home.
func (g Group) CheckpointFile() string { return "dirchk/" + g.Name + kinds[g.Kind].extension }

// ExtractCheckpoint returns an Extract's .cpe file.
func (g Group) ExtractCheckpoint() home.Document[extract.Checkpoint] {
	return home.CheckpointAt[extract.Checkpoint](g.Home, g.CheckpointFile())
}

// PumpCheckpoint returns a Pump's .cpe file.
func (g Group) PumpCheckpoint() home.Document[pump.Checkpoint] {
	return home.CheckpointAt[pump.Checkpoint](g.Home, g.CheckpointFile())
}

// StagingCheckpoint returns the file that says how far such a group has delivered.
func (g Group) StagingCheckpoint() home.Document[pump.Checkpoint] {
	return home.CheckpointAt[pump.Checkpoint](g.Home, "dirchk/"+g.Name+".cps")
}

// ReplicatCheckpoint returns a Replicat's .cpr file.
func (g Group) ReplicatCheckpoint() home.Document[replicat.Checkpoint] {
	return home.CheckpointAt[replicat.Checkpoint](g.Home, g.CheckpointFile())
}

// UndoFile returns the path, relative to the home, that keeps the position
// before the last ALTER.
func (g Group) UndoFile() string { return "dirchk/" + g.Name + ".undo" }

// definitions is where a Replicat keeps the source's tables as it last met them.
func (g Group) definitions() home.Document[[]*change.Table] {
	return home.DocumentAt[[]*change.Table](g.Home, "dirchk/"+g.Name+".defs")
}

// owed is where a Replicat keeps the tables of which a repair has passed over changes.
func (g Group) owed() home.Document[[]change.TableName] {
	return home.DocumentAt[[]change.TableName](g.Home, "dirchk/"+g.Name+".owed")
}

// StatusFile is the status as the group last saved it.
func (g Group) StatusFile() home.Document[control.Status] {
	return home.DocumentAt[control.Status](g.Home, "dirpcs/"+g.Name+".status")
}

// Delete removes the group's own files. The caller holds its lock.
func (g Group) Delete() error {
	return errors.Join(
		g.LeaveTrail(), g.removeSide(), g.StatusFile().Remove(), home.DocumentAt[struct{}](g.Home, g.UndoFile()).Remove(),
		g.StagingCheckpoint().Remove(), g.definitions().Remove(), g.owed().Remove(), g.Bar().Remove(),
		g.ExtractCheckpoint().Remove(), // which is at CheckpointFile, for any kind of group
	)
}

// removeSide deletes the side trail of a capture group that is being deleted.
func (g Group) removeSide() error {
	if c, _ := g.ExtractCheckpoint().Load(); c.Side != nil { // one that cannot be read names no trail
		return extract.SideOf(g.Home.Trail(c.Trail)).Remove()
	}
	return nil
}
