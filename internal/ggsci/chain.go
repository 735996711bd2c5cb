package ggsci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/group"
	"strait/internal/human"
	"strait/internal/trail"
)

// infoChain shows each capture group with the readers of its trail, in any home, and then
// the trails that come from elsewhere with theirs.
func (s *interpreter) infoChain(ctx context.Context, _ call) error {
	all, err := group.List(s.home)
	unread := group.Copies(s.home, "dirdat")
	if err == nil && len(all)+len(unread) == 0 {
		s.line("No ER groups found.")
	}
	var seen []group.Group
	for _, capturing := range []bool{true, false} {
		for _, g := range all {
			if g.Captures() != capturing || slices.Contains(seen, g) {
				continue
			}
			s.paragraph()
			readers, failure := s.chain(ctx, g)
			seen, err = append(seen, readers...), errors.Join(err, failure)
		}
	}
	for _, t := range unread {
		if readers, unknown := group.Readers(s.home, t); unknown == nil && len(readers) == 0 { // chain has reported an error
			s.paragraph()
			s.origin(t)
			s.trailFiles(t)
			s.line("  No group reads this trail yet, so all of it is kept.")
		}
	}
	return err
}

// chain shows the path through a group's trail, and returns the readers that it showed.
func (s *interpreter) chain(ctx context.Context, g group.Group) (seen []group.Group, err error) {
	v, err := observe(ctx, g)
	if err != nil {
		return nil, err
	}
	t, _, err := g.Position()
	if err != nil {
		return nil, err
	}
	if v.captures() {
		s.line("Source %s", describeDatabase(v.database))
		s.hop(v, "", "CSN "+string(cmp.Or(v.begin, v.CSN, "not yet known")), v.place())
	} else {
		s.origin(t)
	}
	if v.trail == "" {
		if g.Kind == control.Replicat {
			s.hop(v, "", v.place(), describeDatabase(v.database))
		}
		return nil, nil
	}
	if v.topic != "" {
		s.line("  Topic %s", v.topic)
		s.reader(v, "")
		return nil, nil
	}
	s.trailFiles(t)
	readers, err := group.Readers(s.home, t)
	if err != nil {
		return nil, err
	}
	for _, reader := range readers {
		seen = append(seen, reader.Group)
		r, err := observe(ctx, reader.Group)
		if err != nil {
			return seen, err
		}
		s.reader(r, s.otherHome(reader.Group))
	}
	return seen, s.purgeHold(g, v, t, len(readers) > 0)
}

// origin says where a trail that no group here captures into comes from.
func (p *printer) origin(t trail.Trail) {
	switch header, err := t.Header(); {
	case err != nil:
		p.line("Source not yet known")
	case header.Copy != trail.Copy{}:
		p.line("Source %s, copied here by the Pump %s, on %s", describeDatabase(header.Database), header.Copy.Sender, header.Host)
	default:
		p.line("Source %s, through EXTRACT %s on %s, which is not in this home", describeDatabase(header.Database), header.Group, header.Host)
	}
}

func (s *interpreter) trailFiles(t trail.Trail) {
	if files, _ := t.Files(); len(files) > 0 { // a trail that has not been started has none
		s.line("  Trail %s, files %d to %d", shown(s.home, t.Path), files[0], files[len(files)-1])
	} else {
		s.line("  Trail %s, no files", shown(s.home, t.Path))
	}
}

// reader shows a group that reads a trail, and all that is beyond it on other hosts.
func (p *printer) reader(v view, where string) {
	switch {
	case v.sends == nil:
		p.hop(v, where, v.place(), fmt.Sprintf("%s, CSN %s", describeDatabase(v.database), cmp.Or(v.CSN, "not yet known")))
		return
	case v.Pump:
		p.hop(v, where, v.place(), v.sends.place())
	default:
		p.line("  %s %s%s sends it", v.Kind, v.Name, where)
		p.line("    Output  %s", v.sends.place())
	}
	if v.Delivery != nil && v.sends.remote && v.sends.trail != "" { // a local trail has a section of its own
		p.beyond("    ", v.Delivery, v.now)
	}
}

// beyond shows what a Pump has heard of the readers of its output.
func (p *printer) beyond(indent string, d *control.Delivery, now time.Time) {
	if d.Trouble != "" {
		p.line("%sLink    %s", indent, d.Trouble)
	}
	if d.Heard.IsZero() {
		return
	}
	p.line("%s%s, as heard %s ago:", indent, onHost("Readers", d.Host), human.Clock(now.Sub(d.Heard)))
	if d.Unknown != "" {
		p.line("%s  Not all are known: %s", indent, d.Unknown)
	} else if len(d.Readers) == 0 {
		p.line("%s  None yet", indent)
	}
	for _, hop := range d.Readers {
		p.line("%s  %s %s  %s, lag %s", indent, hop.Kind, hop.Name, hop.State, human.Clock(time.Duration(hop.LagSeconds*float64(time.Second))))
		if hop.Offset != nil {
			p.line("%s    Input   %s", indent, atOffset(hop.TrailFile, *hop.Offset))
		} else {
			p.line("%s    Input   %s, RBA %d", indent, hop.TrailFile, hop.Position.RBA)
		}
		if hop.Delivery == nil {
			p.line("%s    Applied CSN %s, transaction %d of %d", indent, cmp.Or(hop.CSN, "not yet known"), hop.Serial, max(d.AsOf, hop.Serial))
		} else if next := hop.Delivery; next.Offset != nil {
			p.line("%s    Output  %s", indent, atOffset(next.TrailFile, *next.Offset))
		} else if next.TrailFile != "" {
			p.line("%s    Output  %s, RBA %d", indent, onHost(next.TrailFile, next.Host), next.Position.RBA)
		}
		if trouble := cmp.Or(hop.Error, hop.Retrying); trouble != "" && (hop.Delivery == nil || trouble != hop.Delivery.Trouble) {
			p.line("%s    Error   %s", indent, trouble)
		}
		if hop.Delivery != nil {
			p.beyond(indent+"    ", hop.Delivery, now)
		}
	}
}

func (p *printer) hop(v view, where, input, output string) {
	state := fmt.Sprintf("%s, lag %s", v.State, human.Clock(v.Lag(v.now)))
	if v.task {
		state = string(v.State) + ", task"
	}
	p.line("  %s %s%s  %s", v.Kind, v.Name, where, state)
	p.line("    Input   %s", input)
	p.line("    Output  %s", output)
}

// purgeHold says what keeps the oldest file of a trail that this home purges. g is its
// writer, or else one of its readers.
func (s *interpreter) purgeHold(g group.Group, v view, t trail.Trail, read bool) (err error) {
	keep, _ := group.ManagerKeeps(s.home, s.home.Store(absolute(t.Path)))
	untilApplied, writing := keep.UntilApplied, v.Position.Seqno
	var holds []group.Hold
	if mark, _ := t.Mark(); v.captures() { // a trail that has not been started has none
		if v.Delivery != nil { // it purges its staging trail itself
			_, untilApplied = v.Delivery.Applied()
		}
		_, holds, err = g.Holds(untilApplied)
	} else if mark.Copy != (trail.Copy{}) {
		writing = mark.Commit.End.Seqno
		holds, err = group.ReadersHolds(s.home, t, untilApplied)
	}
	if err != nil || len(holds) == 0 {
		return err
	}
	oldest := holds[0].Seqno
	var behind []string
	for _, hold := range holds {
		sends := hold.Group.Kind == control.Extract && (hold.Group.IsPump() || v.sends != nil)
		switch name := hold.Group.String() + s.otherHome(hold.Group); {
		case hold.Seqno != oldest || hold.Group.Captures() && !sends:
		case sends && untilApplied:
			behind = append(behind, name+" until what it sends is applied")
		default:
			behind = append(behind, name)
		}
	}
	switch file := shown(s.home, t.File(oldest)); {
	case !read:
		s.line("  No Replicat reads this trail, so nothing holds back purging.")
	case len(behind) == 0 || oldest >= writing: // the writer's checkpoint may be a few seconds old
		s.line("  No reader holds back purging. The checkpoints need %s and later.", file)
	default:
		s.line("  Purging is held back at %s by %s.", file, strings.Join(slices.Compact(behind), ", "))
	}
	return nil
}

func (s *interpreter) otherHome(g group.Group) string {
	if g.Home == s.home {
		return ""
	}
	return " of " + string(g.Home)
}

func (v view) place() string {
	if v.file == "" {
		return "no trail yet"
	}
	return fmt.Sprintf("%s, RBA %d", v.file, v.Position.RBA)
}

func describeDatabase(d change.Database) string {
	if d.Name == "" {
		return "database not yet known"
	}
	return fmt.Sprintf("database %s (%s %s)", d.Name, d.Engine, d.Version)
}
