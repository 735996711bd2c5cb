package group

import (
	"strait/internal/control"
	"strait/internal/home"
	"strait/internal/params"
)

// ManagerName stands for Manager in the names of a home's files, as a group's name does for the group.
const ManagerName = "MGR"

// ManagerSocket returns where a home's Manager answers while it runs.
func ManagerSocket(h home.Home) control.Socket {
	return Group{h, control.Manager, ManagerName}.Socket()
}

// ManagerKeeps is KeepFor with the rules that mgr.prm now has.
func ManagerKeeps(h home.Home, trailPath string) (keep Keep, covered bool) {
	file, err := params.Load(h.ParamFile(ManagerName), string(h), params.ManagerFile)
	if err != nil { // Manager purges nothing without the file, and does not start with a wrong one
		return keep, false
	}
	return KeepFor(file.Manager.Purges, h, trailPath)
}
