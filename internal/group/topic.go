package group

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"time"

	"strait/internal/control"
	"strait/internal/engine"
	"strait/internal/event"
	"strait/internal/home"
	"strait/internal/login"
	"strait/internal/replicat"
	"strait/internal/trail"
)

// topicPatience is how long a command waits for a cluster that it can do without.
const topicPatience = 5 * time.Second

// ErrPumpFromTopic refuses a topic as what a Pump reads.
var ErrPumpFromTopic = errors.New("a Pump reads only a trail of files, and a topic is read by Replicats. Give each of them the topic as its EXTTRAIL")

// Topic reads the URL of a trail. It connects to nothing.
func Topic(h home.Home, url string) (engine.Topic, error) {
	return engine.ParseTopic(url, string(h), func(alias, domain string) (string, string, error) {
		return login.Stored(h, home.Alias{Domain: domain, Name: alias})
	})
}

// RemoteName returns the name of a remote trail in the form that all its spellings share.
func RemoteName(name string) string {
	if !engine.IsTopic(name) {
		return filepath.Clean(name)
	}
	topic, err := Topic("", name)
	if err != nil {
		return "a URL that cannot be read" // it may hold a password
	}
	return topic.String()
}

// MirrorTrail is where a Replicat keeps its copy of a topic, relative to the home.
func (g Group) MirrorTrail() string { return "dirtmp/" + g.Name + ".mirror/aa" }

// IsMirror reports whether a trail is that copy.
func (g Group) IsMirror(t trail.Trail) bool { return t.Path == g.Home.Path(g.MirrorTrail()) }

func (g Group) asReader(c replicat.Checkpoint) replicat.Reader {
	r := replicat.Reader{Group: g.Name, Home: g.Home.ID()}
	if c.Claimed {
		r.Trail, r.Target, r.Epoch = c.TrailID, c.Target.Identity, c.Epoch
	}
	return r
}

// Mirror returns the supply of a Replicat whose checkpoint names a topic, and the trail that it fills.
// Only the holder of the group's lock may call its Place.
func (g Group) Mirror(c replicat.Checkpoint, monitor *control.Monitor, log event.Log) (replicat.Supply, trail.Trail, error) {
	files := g.Home.Trail(g.MirrorTrail())
	topic, err := Topic(g.Home, c.Topic)
	if err != nil {
		return nil, files, err
	}
	if warning := topic.Warning(); warning != "" {
		log.Warn(event.Link, "Unsafe: %s.", warning)
	}
	mirror := topic.Mirror(files, g.asReader(c), monitor, log)
	files.Original = mirror
	return mirror, files, nil
}

// supply gives a Replicat's configuration its mirror, if it reads a topic.
func (s Setup) supply(config *replicat.Config, c replicat.Checkpoint) (err error) {
	switch {
	case c.Topic == "":
		return nil
	case s.Params.Process.Encryption.Required:
		return errors.New("a topic holds its trail in the clear, and this group has DECRYPTTRAIL REQUIRED. Remove that, or read a trail of files")
	}
	config.Supply, config.Trail, err = s.Mirror(c, config.Monitor, config.Log)
	return err
}

// JoinTopic tells the Pump of a topic about a Replicat that has not started yet.
func (g Group) JoinTopic(ctx context.Context, c replicat.Checkpoint) error {
	return g.withTopic(ctx, c, engine.Topic.Enlist)
}

// LeaveTopic removes a Replicat's mirror, and makes the Pump of its topic forget it.
func (g Group) LeaveTopic(ctx context.Context, c replicat.Checkpoint) error {
	return errors.Join(os.RemoveAll(g.Home.Path(path.Dir(g.MirrorTrail()))), g.withTopic(ctx, c, engine.Topic.Withdraw))
}

func (g Group) withTopic(ctx context.Context, c replicat.Checkpoint, do func(engine.Topic, context.Context, replicat.Reader) error) error {
	topic, err := Topic(g.Home, c.Topic)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, topicPatience)
	defer cancel()
	return do(topic, ctx, g.asReader(c))
}

// depot returns the topic that a group's parameter file sends to.
func (r *run) depot() (engine.Topic, error) {
	topic, err := Topic(r.Home, r.Params.Process.Trail)
	if err != nil {
		return nil, fmt.Errorf("RMTTRAIL: %w", err)
	}
	if warning := topic.Warning(); warning != "" {
		r.log.Warn(event.Link, "Unsafe: %s.", warning)
	}
	return topic, nil
}
