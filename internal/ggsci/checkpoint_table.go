package ggsci

import (
	"context"
	"time"

	"strait/internal/change"
	"strait/internal/group"
	"strait/internal/mapping"
	"strait/internal/replicat"
)

// checkpointTable returns the table that a command names, else the one in
// GLOBALS, else the zero name.
func (s *interpreter) checkpointTable(c call) (change.TableName, error) {
	if s.login == nil {
		return change.TableName{}, errNoLogin
	}
	if c.subject != "" {
		return mapping.ParseName(c.subject)
	}
	globals, err := group.Globals(s.home)
	return globals.CheckpointTable, err
}

func (s *interpreter) readCheckpointTable(ctx context.Context, c call) (replicat.CheckpointTable, error) {
	name, err := s.checkpointTable(c)
	if err != nil {
		return replicat.CheckpointTable{}, err
	}
	return s.login.CheckpointTable(ctx, name)
}

func (s *interpreter) addCheckpointTable(ctx context.Context, c call) error {
	name, err := s.checkpointTable(c)
	if err != nil {
		return err
	}
	table, err := s.login.AddCheckpointTable(ctx, name)
	return s.acknowledge(err, "Successfully created checkpoint table %s.", table.Name)
}

func (s *interpreter) infoCheckpointTable(ctx context.Context, c call) error {
	table, err := s.readCheckpointTable(ctx, c)
	if err != nil {
		return err
	}
	s.line("Checkpoint table %s exists.", table.Name)
	if len(table.Groups) > 0 {
		const row = "%-10s %10v %12v  %-19s  %s"
		s.paragraph()
		s.line(row, "Group", "Seqno", "RBA", "Updated", "CSN")
		for _, g := range table.Groups {
			s.line(row, g.Group, g.Applied.End.Seqno, g.Applied.End.RBA, g.Updated.Time().Format(time.DateTime), g.Applied.CSN)
		}
	}
	return nil
}

func (s *interpreter) deleteCheckpointTable(ctx context.Context, c call) error {
	table, err := s.readCheckpointTable(ctx, c)
	if err != nil {
		return err
	}
	return s.acknowledge(s.login.DeleteCheckpointTable(ctx, table.Name, c.forced), "Successfully deleted checkpoint table %s.", table.Name)
}
