package params

import (
	"strings"

	"strait/internal/change"
	"strait/internal/mapping"
)

const holdsOn = " It holds for the statements after it, until its opposite."

// switchParameters say which operations later TABLE and MAP statements pass, and as what.
var switchParameters = []parameter{
	{names: "GETINSERTS GETUPDATES GETDELETES GETTRUNCATES", in: inGroups, read: readOperationSwitch,
		text: "Replicates this kind of change. All four are on by default, GETTRUNCATES too."},
	{names: "IGNOREINSERTS IGNOREUPDATES IGNOREDELETES IGNORETRUNCATES", in: inGroups, read: readOperationSwitch,
		text: "Leaves out this kind of change. A load's rows count as inserts." + holdsOn},
	{names: "INSERTALLRECORDS NOINSERTALLRECORDS", in: inReplicat, read: func(s *statement) { s.next.Shape.InsertAll = turnsOn(s.head) },
		text: "Inserts a row for every change, which makes the target a history table." + holdsOn},
	{names: "INSERTUPDATES NOINSERTUPDATES", in: inReplicat, read: func(s *statement) { s.next.Shape.InsertUpdates = turnsOn(s.head) },
		text: "Inserts an update's new row, and leaves the old one." + holdsOn},
	{names: "INSERTDELETES NOINSERTDELETES", in: inReplicat, read: func(s *statement) { s.next.Shape.InsertDeletes = turnsOn(s.head) },
		text: "Inserts the row that was deleted." + holdsOn},
	{names: "UPDATEDELETES NOUPDATEDELETES", in: inReplicat, read: func(s *statement) { s.next.Shape.UpdateDeletes = turnsOn(s.head) },
		text: "Updates the row that was deleted, so that COLMAP can mark it." + holdsOn},
	{names: "GETUPDATEBEFORES IGNOREUPDATEBEFORES", in: inReplicat, read: func(s *statement) { s.next.Shape.UpdateBefores = s.head.is("GETUPDATEBEFORES") },
		idleIn: inExtract, idleText: "The trail has the columns that the log carries. To log whole old rows, use ADD TRANDATA with ALLCOLS.",
		text: "Where an update becomes an insert, inserts its old row first." + holdsOn},
	{names: "ALLOWDUPTARGETMAP NOALLOWDUPTARGETMAP", in: inReplicat, read: func(s *statement) { s.next.AllowDuplicate = turnsOn(s.head) },
		idleIn: inExtract, idleText: "A table is captured once, however many TABLE statements cover it.",
		text: "Lets MAP statements with different clauses or switches send one table to the same target." + holdsOn},
}

var operations = map[string]change.Op{"INSERT": change.OpInsert, "UPDATE": change.OpUpdate, "DELETE": change.OpDelete, "TRUNCATE": change.OpTruncate}

func turnsOn(name token) bool { return !strings.HasPrefix(strings.ToUpper(name.text), "NO") }

func readOperationSwitch(s *statement) {
	name, ignore := strings.CutPrefix(strings.TrimPrefix(s.name(), "GET"), "IGNORE")
	s.next.Shape.Ignored = s.next.Shape.Ignored.With(operations[strings.TrimSuffix(name, "S")], ignore)
}

// settleSwitches drops the switches that mean nothing for one statement, so that it may stay plain.
func (s *statement) settleSwitches(on *mapping.Switches) {
	if on.InsertAll {
		on.InsertUpdates, on.InsertDeletes, on.UpdateDeletes = false, false, false
	}
	if on.InsertDeletes && on.UpdateDeletes {
		s.fail(s.head, "INSERTDELETES and UPDATEDELETES both hold for this MAP. Put NOINSERTDELETES or NOUPDATEDELETES before it")
	}
	on.UpdateBefores = on.UpdateBefores && on.Becomes(change.OpUpdate) == change.OpInsert
}

// shapedTable stands, among the parameters that were given, for the first TABLE that is not plain.
const shapedTable = "TABLE with clauses"

func (p *parser) checkPassthru() {
	if p.file.Extract.Passthru && p.has(shapedTable) {
		p.errorf(p.given[shapedTable], "with PASSTHRU, records pass as they are, so TABLE takes no clauses and no operation may be ignored. Remove PASSTHRU")
	}
}
