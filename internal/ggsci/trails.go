package ggsci

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"strait/internal/admin"
	"strait/internal/control"
	"strait/internal/group"
	"strait/internal/params"
)

// megabytes returns 0 if the option was not given.
func (c call) megabytes() (int, error) {
	n := c.given["MEGABYTES"].number
	if c.has("MEGABYTES") && (n < 1 || n > admin.LargestTrailFile) {
		return 0, fmt.Errorf("MEGABYTES must be from 1 to %d", admin.LargestTrailFile)
	}
	return int(n), nil
}

func (s *interpreter) addTrail(_ context.Context, c call) error {
	g, err := group.New(s.home, control.Extract, c.text("EXTRACT"))
	if err != nil {
		return err
	}
	megabytes, err := c.megabytes()
	if err != nil {
		return err
	}
	if c.remote() {
		return s.acknowledge(s.operator().AddRemoteTrail(g, params.UnquotePath(c.subject), megabytes), "RMTTRAIL added.")
	}
	return s.acknowledge(s.asking(c).AddTrail(g, params.UnquotePath(c.subject), megabytes), "EXTTRAIL added.")
}

// remote tells the commands for a RMTTRAIL from those for an EXTTRAIL.
func (c call) remote() bool { return strings.HasSuffix(c.name, "RMTTRAIL") }

func trailType(remote bool) string {
	if remote {
		return "RMTTRAIL"
	}
	return "EXTTRAIL"
}

func (s *interpreter) remoteWriter(c call) (group.Group, error) {
	writers, err := admin.RemoteWriters(s.home, params.UnquotePath(c.subject))
	if c.has("EXTRACT") {
		writers = slices.DeleteFunc(writers, func(g group.Group) bool { return !strings.EqualFold(c.text("EXTRACT"), g.Name) })
	}
	switch {
	case err != nil:
		return group.Group{}, err
	case len(writers) == 0:
		return group.Group{}, fmt.Errorf("no such group in this home writes the remote trail %s. INFO RMTTRAIL lists them", mask(c.subject))
	case len(writers) > 1:
		return group.Group{}, fmt.Errorf("%s and %s both write a remote trail of that name. Say which, with EXTRACT", writers[0], writers[1])
	}
	return writers[0], nil
}

// writer returns the Extract that writes a command's trail.
func (s *interpreter) writer(c call) (group.Group, error) {
	if c.remote() {
		return s.remoteWriter(c)
	}
	g, _, err := admin.Writer(s.home, params.UnquotePath(c.subject))
	if err == nil && g.Captures() && admin.Sends(g) {
		err = fmt.Errorf("that is where %s stages its remote trail. Name that one, with RMTTRAIL", g)
	}
	if err == nil && c.has("EXTRACT") && !strings.EqualFold(c.text("EXTRACT"), g.Name) {
		err = fmt.Errorf("that trail belongs to %s", g)
	}
	return g, err
}

func (s *interpreter) alterTrail(_ context.Context, c call) error {
	g, err := s.writer(c)
	if err != nil {
		return err
	}
	megabytes, err := c.megabytes()
	if err != nil {
		return err
	}
	return s.acknowledge(s.operator().AlterTrail(g, megabytes), "%s altered.", trailType(c.remote()))
}

func (s *interpreter) deleteTrail(_ context.Context, c call) error {
	g, err := s.writer(c)
	if err != nil {
		return err
	}
	return s.acknowledge(s.operator().DeleteTrail(g), "Deleting extract trail %s for extract %s", params.UnquotePath(c.subject), g.Name)
}

func (s *interpreter) infoTrails(ctx context.Context, c call) error {
	writers, err := group.Find(s.home, params.GroupPattern{Kind: params.ExtractFile, Name: "*"})
	if err != nil {
		return err
	}
	pattern, found := s.home.Store(params.UnquotePath(c.subject)), false
	all := c.subject == "" || pattern == "*"
	for _, g := range writers {
		v, err := observe(ctx, g)
		if err != nil {
			return err
		}
		out := v.output()
		matches, _ := filepath.Match(pattern, s.home.Store(out.trail)) // a malformed pattern matches nothing
		matches = matches || out.topic && out.trail == group.RemoteName(params.UnquotePath(c.subject))
		if out.trail == "" || out.remote != c.remote() || !all && !matches {
			continue
		}
		found = true
		s.paragraph()
		s.line("%20s: %s", "Extract Trail", out.trail)
		if out.digits != 0 {
			s.line("%20s: %d", "Seqno Length", out.digits)
		}
		s.line("%20s: %s", "Extract", g.Name)
		if out.offset != nil {
			s.line("%20s: %d", "Offset", *out.offset)
		}
		if out.topic {
			continue
		}
		s.line("%20s: %d", "Seqno", out.at.Seqno)
		s.line("%20s: %d", "RBA", out.at.RBA)
		s.line("%20s: %dM", "File Size", out.megabytes)
		if out.host != "" {
			s.line("%20s: %s", "Remote Host", out.host)
		}
	}
	switch {
	case found:
	case all && c.remote():
		s.line("No remote trails found.")
	case all:
		s.line("No extract trails found.")
	default:
		return fmt.Errorf("no Extract in this home writes the %s %s", map[bool]string{false: "trail", true: "remote trail"}[c.remote()], mask(c.subject))
	}
	return nil
}
