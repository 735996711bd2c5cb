// Package pump carries a trail to another home, exactly once. A Pump reads the trail and
// sends its records; a Collector writes the copy, and says how much of it is durable.
// They talk over any connection, as docs/internals/pump-protocol.md describes. A Pump may also
// write to a Depot, which needs no Collector.
package pump

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/home"
	"strait/internal/retry"
	"strait/internal/space"
	"strait/internal/trail"
)

// Config is all that a Pump runs from.
type Config struct {
	Group      string
	Source     trail.Trail
	Checkpoint home.Document[Checkpoint]
	// Host names the other end for people. Dial connects to its Collector.
	Host string
	Dial func(context.Context) (net.Conn, error)
	// Depot, if set, takes the Collector's place.
	Depot Depot
	// Home is the identity by which a Depot tells Pumps of one name apart.
	Home string
	// Filter, if set, returns the filter for a source's records.
	Filter   func(change.Database, Lookahead) (Filter, error)
	Compress bool
	// KeyName is the remote home's master key for the copy. Without one, the copy is
	// encrypted under the same name as the source, unless Plain is set.
	KeyName string
	Plain   bool
	// Timeout is how long the link may be silent; 0 for the default.
	Timeout time.Duration
	// TrailLimit is 0 for none. A Depot has its own.
	TrailLimit int64
	// Beside says that the monitor is a capture group's, which shows its own position and counts.
	Beside  bool
	Log     event.Log
	Monitor *control.Monitor
}

// A Pump is one run of a group that sends a trail.
type Pump struct {
	Config
	run string
	// located says that this run has checked its place in the trail. Until a connection
	// has delivered something, it is announced only once, and so is each trouble.
	located, announced bool
	loggedTrouble      string
	warned             space.Warnings
	// inherited is the master key of input that was met while sending.
	inherited string

	saving sync.Mutex // orders the writes of the checkpoint
	mu     sync.Mutex
	file   Checkpoint // what that should say
	noRoom bool       // the trouble there is want of room
}

// New reads the group's checkpoint. The caller must hold the group's lock.
func New(config Config) (p *Pump, err error) {
	p = &Pump{Config: config, run: rand.Text()}
	if p.file, err = p.Checkpoint.Load(); err != nil {
		return nil, err
	}
	if err := p.Checkpoint.Sync(); err != nil { // its edition is about to be offered
		return nil, err
	}
	if p.Depot == nil {
		p.Monitor.Update(func(s *control.Status) { s.TrailLimit = p.TrailLimit })
	}
	p.update(func(c *Checkpoint) {
		c.Delivery.Host, c.Delivery.Connected, c.Delivery.BytesSent = p.Host, false, 0
		if c.Delivery.Heard.IsZero() {
			c.Delivery.Unknown = "the remote trail has not been reached yet"
		}
	})
	return p, nil
}

// Run sends until ctx ends or an error needs a person. It reconnects by itself.
func (p *Pump) Run(ctx context.Context) error {
	tasks, ctx := errgroup.WithContext(ctx)
	stopped := make(chan struct{})
	tasks.Go(func() error { return p.keepCheckpoint(stopped) })
	tasks.Go(func() error {
		defer close(stopped)
		return retry.Loop(ctx, p.noteTrouble, p.session)
	})
	return tasks.Wait()
}

// noRoom is the trouble of a disk or a trail that is full, at either end.
type noRoom struct{ error }

// noteTrouble logs each kind of trouble once, since a link may be down for days.
func (p *Pump) noteTrouble(err error) {
	p.update(func(c *Checkpoint) { c.Delivery.Trouble, p.noRoom = err.Error(), errors.As(err, new(noRoom)) })
	if errors.As(err, new(noRoom)) {
		if p.warned.Due(err.Error()) {
			p.Log.Warn(event.Space, "%v. Trying again.", err)
		}
	} else if p.loggedTrouble != err.Error() {
		p.loggedTrouble = err.Error()
		p.Log.Warn(event.Link, "%v. Trying again.", err)
	}
}

// session sends for as long as one connection lasts.
func (p *Pump) session(ctx context.Context) error {
	header, err := p.awaitSource(ctx)
	if err != nil {
		return err
	}
	c := p.checkpoint()
	near, err := p.Source.Resume(c.At)
	if err != nil {
		return err
	}
	defer p.update(func(c *Checkpoint) { c.Delivery.Connected = false })
	begun := sending{Pump: p, header: header, near: near, keyName: p.keyToOffer(header)}
	origin := header.Origin
	if header.Group != p.Group || header.Copy != (trail.Copy{}) { // or else it sends what it has captured
		origin.Group, origin.Via = p.Group, strings.Join(header.Route(), " ")
	}
	origin.Host, _ = os.Hostname() // only for people to read
	if p.Depot != nil {
		return begun.deposit(ctx, c, origin)
	}
	conn, err := p.Dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	s := &sender{sending: begun, link: &link{conn: conn, timeout: timeoutOf(p.Timeout)}, unacknowledged: make(chan trail.Commit, window)}
	o := offer{
		Version: ProtocolVersion, Run: p.run, Path: c.Output, Trail: header.Trail, Origin: origin, FileSize: c.FileSize,
		Timeout: int(s.link.timeout / time.Second), Edition: c.Edition, Again: c.Again, KeyName: s.keyName, Limit: p.TrailLimit,
	}
	if !c.Begun {
		o.Begin = &near
	}
	return p.explain(s.run(ctx, o), c.Output)
}

// awaitSource returns the header of the trail that is read, once its writer has begun it.
func (p *Pump) awaitSource(ctx context.Context) (trail.Header, error) {
	for c := p.checkpoint(); ; {
		header, err := p.Source.Header()
		if errors.Is(err, trail.ErrCaughtUp) || home.Missing(err) && c.TrailID == "" {
			if err := retry.Sleep(ctx, 10*time.Millisecond); err != nil {
				return header, err
			}
			continue
		}
		if err == nil && c.TrailID != "" && header.Trail != c.TrailID {
			err = fmt.Errorf("%s belongs to another trail than the one now at %s. Put back the trail that goes with it, "+
				"or to send this one: ALTER EXTRACT %s, EXTSEQNO 0, EXTRBA 0", p.Checkpoint.Path, p.Source.Path, p.Group)
		}
		return header, err
	}
}

// explain adds where an error of the link or the Collector is, and what this side can do.
func (p *Pump) explain(err error, output string) error {
	where := "trail " + output
	if p.Host != "" {
		where += " on " + p.Host
	}
	refused, ok := errors.AsType[*refusal](err)
	switch {
	case errors.As(err, new(noRoom)):
		return err
	case !ok && (retry.IsTransient(err) || errors.Is(err, errProtocol)):
		return fmt.Errorf("cannot send to %s: %w", where, err)
	case !ok:
		return err
	}
	err = fmt.Errorf("cannot send to %s: %.2000s", where, event.OneLine(refused.Message))
	switch {
	case refused.Reason == reasonDiskFull || refused.Reason == reasonLimit:
		return retry.Transient(noRoom{err})
	case refused.Retry:
		return retry.Transient(err)
	case refused.Reason == reasonLost:
		return fmt.Errorf("%w. To rebuild it: ALTER EXTRACT %s, EXTSEQNO %d, EXTRBA 0", err, p.Group, p.resendFrom(refused.Needs))
	}
	return err
}

// resendFrom returns the file that has what the remote readers need, or else the oldest.
func (p *Pump) resendFrom(needs *change.Serial) trail.Seqno {
	var after change.Serial
	if needs != nil {
		after = *needs
	}
	file, _ := p.Source.FileAfter(after) // it is only advice, and ALTER checks it
	return file
}
