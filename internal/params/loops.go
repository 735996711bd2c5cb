package params

import "strait/internal/mapping"

// loopParameters say which transactions an Extract leaves out by their origin.
var loopParameters = []parameter{
	{names: "GETREPLICATES IGNOREREPLICATES", in: inExtract, read: readReplicates,
		idleIn: inReplicat, idleText: "Only an Extract can tell who made a change.",
		text: "Captures the transactions of any Replicat, as a cascade needs, or leaves them out, which is the default. It holds for all the group's tables."},
	{names: "TRANLOGOPTIONS", in: inExtract, usage: "option [, option ...]", read: readLogOptions, options: logOptions,
		text: "Takes FILTERTABLE. Strait needs no other option to read the log, and refuses those that would change the data."},
}

// replicatesSwitch stands, among the parameters that were given, for either name.
const replicatesSwitch = "GETREPLICATES or IGNOREREPLICATES"

func readReplicates(s *statement) {
	get := s.head.is("GETREPLICATES")
	if s.has(replicatesSwitch) && s.file.Extract.GetReplicates != get {
		s.fail(s.head, "GETREPLICATES and IGNOREREPLICATES hold for the whole group. Keep one, or use two Extracts")
	}
	s.given[replicatesSwitch], s.file.Extract.GetReplicates = s.head, get
	s.file.Extract.JudgesOrigin = true
}

func readLogOptions(s *statement) {
	if !s.more() {
		s.value("an option")
	}
	for range s.options {
		e := &s.file.Extract
		e.FilterTables, e.JudgesOrigin = append(e.FilterTables, readName(s, mapping.ParsePattern)), true
	}
}
