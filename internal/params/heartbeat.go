package params

import "cmp"

var heartbeatParameters = []parameter{
	{names: "GGSCHEMA", in: inGlobals, usage: "name", read: readOwnSchema,
		text: "Sets the schema of the heartbeat tables and views. The default is that of the checkpoint table, which this does not move."},
	{names: "HEARTBEATTABLE", in: inGlobals, usage: "name", read: readHeartbeatTable,
		text: "Names the heartbeat table, in place of gg_heartbeat. The views keep their names, and go in its schema."},
	{names: "ENABLE_HEARTBEAT_TABLE DISABLE_HEARTBEAT_TABLE", in: kinds{ReplicatFile, GlobalsFile}, read: readHeartbeatSwitch,
		idleIn: inExtract, idleText: "An Extract always sends heartbeats, and needs no table for them.",
		text: "Has a Replicat write its lag to the target's heartbeat table if there is one, which is the default, or never look for one. Its own file overrides GLOBALS."},
}

// A Switch is a choice that a file may leave to another.
type Switch uint8

// The positions of a Switch, whose zero value leaves the choice open.
const (
	SwitchedOn Switch = iota + 1
	SwitchedOff
)

// WantsHeartbeats reports whether a Replicat is to write heartbeats, if its target has the tables.
func (g Globals) WantsHeartbeats(r Replicat) bool {
	return cmp.Or(r.Heartbeats, g.Heartbeats) != SwitchedOff
}

func readHeartbeatSwitch(s *statement) {
	position := SwitchedOn
	if s.head.is("DISABLE_HEARTBEAT_TABLE") {
		position = SwitchedOff
	}
	if s.file.Kind == GlobalsFile {
		s.file.Globals.Heartbeats = position
		return
	}
	s.file.Replicat.Heartbeats = position
}
