package params

import (
	"cmp"
	"errors"

	"strait/internal/change"
	"strait/internal/mapping"
)

func readCheckpointTable(s *statement) {
	s.once(s.head, "CHECKPOINTTABLE")
	s.file.Globals.CheckpointTable = readName(s, mapping.ParseName)
}

func readOwnSchema(s *statement) {
	s.once(s.head, "GGSCHEMA")
	s.file.Globals.Schema = readName(s, func(text string) (string, error) {
		name, err := mapping.ParseName(text)
		if err == nil && name.Schema != "" {
			err = errors.New("GGSCHEMA takes a schema's name alone, as in GGSCHEMA ggadmin")
		}
		return name.Name, err
	})
}

func readHeartbeatTable(s *statement) {
	s.once(s.head, "HEARTBEATTABLE")
	s.file.Globals.NamedHeartbeatTable = readName(s, mapping.ParseName)
}

// HeartbeatTable names the main heartbeat table. A part that is empty is left to its default.
func (g Globals) HeartbeatTable() change.TableName {
	return change.TableName{Schema: cmp.Or(g.NamedHeartbeatTable.Schema, g.Schema, g.CheckpointTable.Schema), Name: g.NamedHeartbeatTable.Name}
}
