package ggsci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"strait/internal/admin"
	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/group"
	"strait/internal/human"
	"strait/internal/mapping"
	"strait/internal/trail"
)

// matching returns the groups that a command names. A wildcard may match none.
func (s *interpreter) matching(c call) ([]group.Group, error) {
	found, err := group.Find(s.home, c.groups)
	if err == nil && len(found) == 0 && !c.wild() {
		err = fmt.Errorf("%s %s does not exist", cmp.Or(strings.ToUpper(string(c.groups.Kind)), "group"), c.groups.Name)
	}
	return found, err
}

// listed reports whether a wildcard, or INFO ALL, covers a group: tasks are asked for apart.
func (c call) listed(g group.Group) bool {
	return c.has("ALLPROCESSES") || g.IsTask() == c.has("TASKS")
}

// forEach runs a command on each of its groups, and goes on after one that fails.
func (s *interpreter) forEach(ctx context.Context, c call, do func(group.Group) error) error {
	found, err := s.matching(c)
	if err != nil {
		return err
	}
	if c.wild() && (c.name == "START" || c.name == "ALTER" || c.option("TASKS") != nil) {
		found = slices.DeleteFunc(found, func(g group.Group) bool { return !c.listed(g) })
	}
	if len(found) == 0 {
		s.line("No %s groups found.", cmp.Or(strings.ToUpper(string(c.groups.Kind)), "ER"))
	}
	failed := 0
	for _, g := range found {
		err := do(g)
		if err != nil && (len(found) == 1 || ctx.Err() != nil || errors.Is(err, errCanceled)) {
			return err
		}
		if err != nil {
			failed++
			s.printError(fmt.Errorf("%s: %w", g.Name, err))
		}
		s.paragraph()
	}
	if failed > 0 {
		return fmt.Errorf("%s failed for %d of %s", c.name, failed, human.Count(len(found), "group"))
	}
	return nil
}

func (s *interpreter) register(ctx context.Context, c call) error {
	g, err := group.New(s.home, control.Extract, c.subject)
	if err != nil {
		return err
	}
	return s.operator().Register(ctx, g)
}

func (s *interpreter) unregister(ctx context.Context, c call) error {
	g, err := group.New(s.home, control.Extract, c.subject)
	if err != nil {
		return err
	}
	return s.operator().Unregister(ctx, g)
}

func (s *interpreter) addExtract(ctx context.Context, c call) error {
	g, err := group.New(s.home, control.Extract, c.subject)
	switch task := c.has("SOURCEISTABLE"); {
	case err != nil:
		return err
	case c.has("EXTTRAILSOURCE") && !task && !c.has("TRANLOG"):
		place, err := c.place(0)
		if err != nil {
			return err
		}
		return s.acknowledge(s.operator().AddPump(g, place), "EXTRACT added.")
	case task == c.has("BEGIN"), task && c.has("TRANLOG"), len(c.among("EXTTRAILSOURCE", "EXTSEQNO", "EXTRBA")) > 0:
		return errors.New("give either TRANLOG, BEGIN NOW to capture changes, EXTTRAILSOURCE and a trail for a Pump, or SOURCEISTABLE for a one-off load")
	default:
		return s.acknowledge(s.operator().AddExtract(ctx, g, c.given["BEGIN"].begin, task), "EXTRACT added.")
	}
}

// place returns where a Replicat or a Pump is to read from. EXTRBA alone means the given file.
func (c call) place(seqno trail.Seqno) (admin.Place, error) {
	place := admin.Place{Trail: cmp.Or(c.path("EXTTRAIL"), c.path("EXTTRAILSOURCE")), Begin: c.given["BEGIN"].begin}
	switch {
	case !c.has("EXTSEQNO") && !c.has("EXTRBA"):
		return place, nil
	case c.has("BEGIN"):
		return place, errors.New("give either BEGIN, or EXTSEQNO and EXTRBA")
	case c.given["EXTSEQNO"].number > math.MaxUint32:
		return place, errors.New("no trail has such an EXTSEQNO")
	case c.has("EXTSEQNO"):
		seqno = trail.Seqno(c.given["EXTSEQNO"].number)
	}
	place.Position = &trail.Position{Seqno: seqno, RBA: trail.RBA(c.given["EXTRBA"].number)}
	return place, nil
}

func (s *interpreter) addReplicat(ctx context.Context, c call) error {
	g, err := group.New(s.home, control.Replicat, c.subject)
	if err != nil {
		return err
	}
	place, err := c.place(0)
	if err != nil {
		return err
	}
	if c.has("SPECIALRUN") && place != (admin.Place{}) {
		return errors.New("a SPECIALRUN group reads all of the EXTFILE in its parameter file, so it takes no trail or position here")
	}
	var table change.TableName
	if c.has("CHECKPOINTTABLE") {
		if table, err = mapping.ParseName(c.given["CHECKPOINTTABLE"].word); err != nil {
			return err
		}
	}
	return s.acknowledge(s.operator().AddReplicat(ctx, g, place, table, c.has("SPECIALRUN")), "REPLICAT added.")
}

// asking returns an operator who is asked before anything is left out, unless the command ends in !.
func (s *interpreter) asking(c call) admin.Operator {
	operator := s.operator()
	operator.Confirm = func() error { return s.confirmUnlessForced(c, "Go ahead") }
	return operator
}

func (s *interpreter) alter(ctx context.Context, c call) error {
	switch changes := c.among("BEGIN", "EXTTRAIL", "EXTTRAILSOURCE", "EXTSEQNO", "EXTRBA", "ETROLLOVER", "UNDO"); {
	case len(changes) == 0 && len(c.notes) > 0:
		_, err := s.matching(c)
		return err
	case len(changes) == 0:
		return fmt.Errorf("say what to alter: %s", c.syntax())
	case len(changes) > 1 && c.has("UNDO"):
		return errors.New("UNDO takes no other option")
	}
	operator := s.asking(c)
	return s.forEach(ctx, c, func(g group.Group) (err error) {
		switch {
		case c.has("UNDO"):
			err = operator.Undo(ctx, g)
		case g.Kind == control.Extract:
			err = alterExtract(ctx, operator, g, c)
		default:
			err = alterReplicat(ctx, operator, g, c)
		}
		return s.acknowledge(err, "%s altered.", g.Kind)
	})
}

func alterExtract(ctx context.Context, operator admin.Operator, g group.Group, c call) (err error) {
	switch inTrail := c.among("EXTTRAIL", "EXTTRAILSOURCE", "EXTSEQNO", "EXTRBA"); {
	case len(inTrail) > 0 && !admin.Sends(g):
		return fmt.Errorf("%s is for a Replicat or a Pump: %s", inTrail[0], byTimeOnly)
	case c.has("EXTTRAIL"):
		return errors.New("EXTTRAIL is for a Replicat. The trail that a Pump reads is its EXTTRAILSOURCE")
	case len(inTrail) > 0 || c.has("BEGIN") && g.IsPump():
		err = alterPump(operator, g, c)
	case c.has("BEGIN"):
		err = operator.AlterExtract(ctx, g, c.given["BEGIN"].begin)
	}
	if c.has("ETROLLOVER") && err == nil {
		err = operator.Rollover(g)
	}
	return err
}

func alterPump(operator admin.Operator, g group.Group, c call) error {
	_, sending, err := g.Sending()
	if err != nil {
		return err
	}
	if c.has("EXTTRAILSOURCE") && g.Home.Store(c.path("EXTTRAILSOURCE")) != sending.Source {
		sending.At = trail.Commit{}
	}
	place, err := c.place(sending.At.End.Seqno)
	if err != nil {
		return err
	}
	return operator.AlterPump(g, place)
}

func alterReplicat(ctx context.Context, operator admin.Operator, g group.Group, c call) error {
	if c.has("ETROLLOVER") {
		return errors.New("ETROLLOVER is for the Extract that writes the trail")
	}
	if c.has("EXTTRAILSOURCE") {
		return errors.New("EXTTRAILSOURCE is for a Pump. The trail that a Replicat reads is its EXTTRAIL")
	}
	reading, at, err := g.Position()
	if err != nil {
		return err
	}
	if c.has("EXTTRAIL") && absolute(g.Home.Path(c.path("EXTTRAIL"))) != absolute(reading.Path) {
		at = trail.Commit{}
	}
	place, err := c.place(at.End.Seqno)
	if err != nil {
		return err
	}
	return operator.AlterReplicat(ctx, g, place)
}

func (s *interpreter) deleteGroups(ctx context.Context, c call) error {
	if found, _ := s.matching(c); c.wild() && len(found) > 0 { // forEach reports an error
		names := strings.Join(groupNames(s.home, c.groups), ", ")
		if err := s.confirmUnlessForced(c, "Are you sure you want to delete "+names); err != nil {
			return err
		}
	}
	return s.forEach(ctx, c, func(g group.Group) error {
		return s.acknowledge(s.asking(c).Delete(ctx, g), "Deleted %s.", g)
	})
}
