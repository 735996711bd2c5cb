package topictrail

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"strait/internal/control"
	"strait/internal/engine/kafka/broker"
	"strait/internal/event"
	"strait/internal/replicat"
	"strait/internal/retry"
	"strait/internal/trail"
	"strait/internal/vfs"
)

// lookAgain is the pause before another look at a topic that holds no trail.
const lookAgain = 200 * time.Millisecond

// A Mirror supplies a Replicat with a topic's trail, by copying it into local files.
type Mirror struct {
	topic   *Topic
	files   trail.Trail
	monitor *control.Monitor
	log     event.Log
	limits  limits

	// placing is held by Place and Close.
	placing sync.Mutex
	copier  atomic.Pointer[copier]
	failed  chan error
	// reporter is at work only between Run and Close.
	reporter reporter
}

// limits bound a mirror's files.
type limits struct {
	// ahead is how many bytes may wait to be applied, unless they are all of one transaction.
	ahead    int64
	fileSize int64
	// spare files are kept behind the checkpoint, for logdump and for retrying discards.
	spare trail.Seqno
}

// Mirror returns a reader's supply. The directory of its files is its own, and is emptied whenever it begins.
func (t *Topic) Mirror(files trail.Trail, reader replicat.Reader, monitor *control.Monitor, log event.Log) *Mirror {
	files.FS = unsynced{files.FS}
	m := &Mirror{topic: t, files: files, monitor: monitor, log: log, limits: limits{256 << 20, 16 << 20, 4}, failed: make(chan error, 1)}
	m.reporter = reporter{mirror: m, reader: reader}
	return m
}

// A view is a connection to a topic that holds a trail.
type view struct {
	*search
	newest *message
}

// view fails with an error that is both transient and trail.ErrCaughtUp if there is no trail to see.
func (t *Topic) view(ctx context.Context, client *broker.Client) (v view, err error) {
	found, err := client.Topic(ctx, t.address.Name)
	if errors.Is(err, broker.ErrNoTopic) {
		return v, retry.Transient(unbegun(fmt.Sprintf("there is no topic %s. Its Pump creates it", t)))
	}
	if err == nil {
		err = t.checkShape(found)
	}
	if err == nil {
		v.search, err = t.search(ctx, client)
	}
	if err == nil {
		v.newest, err = v.last(ctx)
	}
	switch {
	case err != nil || v.newest != nil:
		return v, err
	case v.foreign > 0:
		return v, t.occupied()
	}
	return v, retry.Transient(unbegun(fmt.Sprintf("topic %s is empty. See that its Pump is running", t)))
}

// unbegun says why a topic has no trail yet.
type unbegun string

func (u unbegun) Error() string { return string(u) }
func (unbegun) Unwrap() error   { return trail.ErrCaughtUp }

// Header implements replicat.Supply.
func (m *Mirror) Header(ctx context.Context) (trail.Header, error) {
	if m.copier.Load() != nil { // Place sees to the rest
		return m.files.Header()
	}
	client, err := m.topic.connect(ctx)
	if err != nil {
		return trail.Header{}, err
	}
	defer client.Close()
	v, err := m.topic.view(ctx, client)
	if errors.Is(err, trail.ErrCaughtUp) {
		m.showTrouble(err)
		_ = retry.Sleep(ctx, lookAgain) // the caller asks again at once, unless ctx has ended
	}
	if err != nil {
		return trail.Header{}, err
	}
	return trail.Header{Trail: v.newest.Trail, Copy: v.newest.Copy, Origin: v.newest.Origin}, nil
}

// showTrouble puts an error into the group's status, and logs it unless it is there already. Nil clears it.
func (m *Mirror) showTrouble(err error) {
	var text, before string
	if err != nil {
		text = err.Error()
	}
	m.monitor.Update(func(s *control.Status) { before, s.Retrying = s.Retrying, text })
	if err != nil && text != before {
		m.log.Warn(event.Link, "%v. Trying again.", err)
	}
}

// Place implements replicat.Supply. It returns once the files hold what the topic does, or as
// much of it as they may, so that whoever looks ahead sees as far as in a trail of its own.
func (m *Mirror) Place(ctx context.Context, d replicat.Demand) (trail.Commit, error) {
	m.placing.Lock()
	defer m.placing.Unlock()
	m.reporter.attach(d)
	if c := m.copier.Load(); c != nil && c.holds(d.Applied) { // only the target was lost
		return m.files.After(d.Applied)
	}
	m.stop()
	former, _ := m.files.Mark() // there may be none, or a crash may have torn it
	if err := m.clear(); err != nil {
		return d.Applied, err
	}
	c := newCopier(m, d.Trail)
	place, err := c.begin(ctx, d, former.End.Seqno)
	if err != nil {
		return d.Applied, err
	}
	m.copier.Store(c)
	select {
	case <-c.filled:
	case <-ctx.Done():
	}
	return place, ctx.Err()
}

func (m *Mirror) clear() error {
	dir := filepath.Dir(m.files.Path)
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.MkdirAll(dir, 0o700)
}

func (m *Mirror) stop() {
	if c := m.copier.Swap(nil); c != nil {
		c.stop()
	}
	select {
	case <-m.failed: // that was about another place
	default:
	}
}

// Reached implements replicat.Supply.
func (m *Mirror) Reached(applied trail.Commit) {
	if c := m.copier.Load(); c != nil {
		c.backlog.release(applied)
	}
}

// Shared implements replicat.Supply.
func (*Mirror) Shared() bool { return true }

// Run implements replicat.Supply.
func (m *Mirror) Run(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	var reporting sync.WaitGroup
	reporting.Go(func() { m.reporter.run(ctx) })
	select {
	case <-ctx.Done():
	case err = <-m.failed:
	}
	cancel()
	reporting.Wait()
	return err
}

// Close implements replicat.Supply. The files stay, for whoever looks into an error.
func (m *Mirror) Close(outcome error) {
	m.placing.Lock()
	defer m.placing.Unlock()
	m.reporter.finish(outcome)
	m.stop()
}

// Describe implements trail.Original.
func (m *Mirror) Describe(at trail.Position) string {
	if c := m.copier.Load(); c != nil {
		if offset, known := c.backlog.offsetOf(at); known {
			return fmt.Sprintf("%s, offset %d", m.topic, offset)
		}
	}
	return "copied from " + m.topic.String()
}

// unsynced is a file system for what need not outlast a crash.
type unsynced struct{ vfs.FS }

type unsyncedFile struct{ vfs.File }

func (u unsynced) Open(name string, flag int) (vfs.File, error) {
	f, err := u.FS.Open(name, flag)
	if err != nil {
		return nil, err
	}
	return unsyncedFile{f}, nil
}

func (unsynced) SyncDir(string) error { return nil }
func (unsyncedFile) Sync() error      { return nil }
