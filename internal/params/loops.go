package params

// loopParameters say whether an Extract captures what a Replicat wrote.
var loopParameters = []parameter{
	{names: "GETREPLICATES IGNOREREPLICATES", in: inExtract, read: readReplicates,
		idleIn: inReplicat, idleText: "Only an Extract can tell who made a change.",
		text: "Captures the transactions of any Replicat, which is the default, or leaves them out, which needs PostgreSQL. It holds for all the group's tables."},
}

// replicatesSwitch stands, among the parameters that were given, for either name.
const replicatesSwitch = "GETREPLICATES or IGNOREREPLICATES"

func readReplicates(s *statement) {
	ignore := s.head.is("IGNOREREPLICATES")
	if s.has(replicatesSwitch) && s.file.Extract.IgnoreReplicates != ignore {
		s.fail(s.head, "GETREPLICATES and IGNOREREPLICATES hold for the whole group. Keep one, or use two Extracts")
	}
	s.given[replicatesSwitch], s.file.Extract.IgnoreReplicates = s.head, ignore
}
