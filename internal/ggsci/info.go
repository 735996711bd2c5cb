package ggsci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/extract"
	"strait/internal/group"
	"strait/internal/home"
	"strait/internal/manager"
)

// A view is all that the layouts show of a group, at one moment.
type view struct {
	control.Status
	now  time.Time
	task bool
	// saved is when the checkpoint file was last written.
	saved time.Time
	// trail and file are as they are shown; empty if the group has no trail.
	trail, file string
	// topic is set if that trail is a Replicat's mirror of one.
	topic string
	// atEOF says that the group has nothing left to read.
	atEOF bool
	// database is an Extract's source or a Replicat's target, once it has been seen.
	database change.Database

	// These are an Extract's.
	megabytes int64
	digits    int
	// begin is where it has been told to go on from.
	begin     change.CSN
	beginTime time.Time

	// sends is the trail that a Pump writes, or an Extract's remote one; nil for any other group.
	sends *output
}

func (v view) captures() bool { return v.Kind == control.Extract && !v.Pump }

func observe(ctx context.Context, g group.Group) (v view, err error) {
	if v.Status, err = g.Status(ctx); err != nil {
		return v, err
	}
	v.now = time.Now()
	if info, err := os.Stat(g.Home.Path(g.CheckpointFile())); err == nil {
		v.saved = info.ModTime()
	}
	var path string
	_, sending, err := g.Sending()
	if err != nil {
		return v, err
	}
	if sending.Pump {
		v.sends = sentTo(g.Home, sending, v.Delivery)
	}
	switch {
	case v.Pump:
		path = sending.Source
		header, _ := g.Home.Trail(path).Header() // it may not have been started
		v.database = header.Database
	case g.Kind == control.Extract:
		c, err := g.ExtractCheckpoint().Load()
		if err != nil {
			return v, err
		}
		path, v.task, v.database, v.megabytes, v.digits = c.Trail, c.Task, c.Source, c.FileSize>>20, c.Digits
		v.begin, v.beginTime = c.Begin, cmp.Or(c.SkipBefore, c.BeginTime).Time()
		v.atEOF = !v.SourceTime.IsZero() && v.Load == nil && v.Retrying == "" && v.AwaitingSpace == "" && v.Lag(v.now) < time.Second
	default:
		c, err := g.ReplicatCheckpoint().Load()
		if err != nil {
			return v, err
		}
		path, v.task, v.database = c.Trail, c.Task, c.Target
		if c.Topic != "" {
			v.topic = group.RemoteName(c.Topic)
		}
		if v.State != control.Running {
			v.Skipping = c.Skip.String()
		}
	}
	if !v.captures() {
		mark, err := g.Home.Trail(path).Mark()
		v.atEOF = err == nil && v.Serial >= mark.Commit.Serial
	}
	if t := g.Home.Trail(path); path != "" {
		v.trail, v.file = shown(g.Home, t.Path), shown(g.Home, t.File(v.Position.Seqno))
	}
	return v, nil
}

func (s *interpreter) infoAll(ctx context.Context, c call) error {
	status, err := manager.Status(ctx, s.home)
	if err != nil {
		return err
	}
	all, err := group.List(s.home)
	var observed []view
	for _, g := range all {
		if !c.listed(g) {
			continue
		}
		v, unreadable := observe(ctx, g)
		if unreadable != nil { // it keeps its row, so that it is not overlooked
			v = view{Status: control.Status{Kind: g.Kind, Name: g.Name, State: control.Abended}}
		}
		observed, err = append(observed, v), errors.Join(err, unreadable)
	}
	s.overview(status.State, observed)
	s.paragraph()
	return err
}

func (s *interpreter) status(ctx context.Context, c call) error {
	return s.forEach(ctx, c, func(g group.Group) error {
		status, err := g.Status(ctx)
		return s.acknowledge(err, "%s: %s", g, status.State)
	})
}

func (s *interpreter) info(ctx context.Context, c call) error {
	return s.forEach(ctx, c, func(g group.Group) error {
		v, err := observe(ctx, g)
		if err != nil {
			return err
		}
		s.summary(v)
		if v.topic != "" {
			s.field("Topic", "%s, after transaction %d", v.topic, v.Serial)
		}
		if v.captures() && !v.task {
			s.paragraph()
			for _, fact := range sourceFacts(ctx, g) {
				s.field(fact.Label, "%s", fact.Value)
			}
		}
		s.trouble(v.Status)
		if c.has("DETAIL") {
			s.detail(v)
			s.filesOf(g)
		}
		if c.has("SHOWCH") {
			s.checkpoints(v)
		}
		return nil
	})
}

// sourceFacts asks an Extract's source about its log. INFO works without an answer.
func sourceFacts(ctx context.Context, g group.Group) []extract.Fact {
	if _, err := g.Registration().Load(); home.Missing(err) {
		return []extract.Fact{{Label: "Source Log", Value: "Not registered"}}
	}
	kept, err := g.Retention(ctx)
	if err != nil {
		return []extract.Fact{{Label: "Source Log", Value: fmt.Sprintf("Not Available: %v", err)}}
	}
	return kept.Facts
}

func (s *interpreter) filesOf(g group.Group) {
	s.paragraph()
	s.field("Current directory", "%s", absolute(string(s.home)))
	s.paragraph()
	s.field("Report file", "%s", absolute(s.home.ReportFile(g.Name)))
	s.field("Parameter file", "%s", absolute(s.home.ParamFile(g.Name)))
	s.field("Checkpoint file", "%s", absolute(s.home.Path(g.CheckpointFile())))
	s.field("Process file", "%s", absolute(g.StatusFile().Path))
	s.field("Error log", "%s", absolute(s.home.Path("ggserr.log")))
}

// startup returns where the group's last run began, or where its first will.
func (v view) startup() control.Startup {
	if v.Started.IsZero() {
		return control.Startup{CSN: cmp.Or(v.CSN, v.begin), Position: v.Position}
	}
	return v.Startup
}
