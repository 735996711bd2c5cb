package params

import "strait/internal/mapping"

var sequenceParameters = []parameter{
	{names: "SEQUENCE", in: inExtract, usage: "pattern;", read: readSequence, semicolon: true,
		idleIn: inReplicat, idleText: "A Replicat advances every sequence in its trail that a MAP covers, by its name or its table's.",
		text: "Makes the target's sequences and auto-increment counters follow those that match, by their own name or by that of a captured table which uses them. " +
			"A Pump without it passes those that its TABLE patterns match."},
}

func readSequence(s *statement) {
	s.file.Extract.Sequences = append(s.file.Extract.Sequences, readName(s, mapping.ParsePattern))
}
