package cli

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/human"
	"strait/internal/pipeline"
	"strait/internal/retry"
)

// progress shows a running pipeline: events as lines and, beneath them on a
// terminal, one line that is redrawn. Elsewhere that line is logged now and then.
type progress struct {
	pipeline *pipeline.Pipeline
	live     bool
	stop     context.CancelFunc
	stopped  chan struct{}

	mu   sync.Mutex
	line string // on the terminal
}

func showProgress(p *pipeline.Pipeline, live bool) *progress {
	ctx, stop := context.WithCancel(context.Background())
	d := &progress{pipeline: p, live: live, stop: stop, stopped: make(chan struct{})}
	go d.follow(ctx)
	return d
}

func (d *progress) follow(ctx context.Context) {
	defer close(d.stopped)
	interval := 10 * time.Second
	if d.live {
		interval = 500 * time.Millisecond
	}
	var before control.Counts
	for since := time.Now(); retry.Sleep(ctx, interval) == nil; since = time.Now() {
		capture, err := d.pipeline.Extract.Socket().Status(ctx)
		delivery, err2 := d.pipeline.Replicat.Socket().Status(ctx)
		if err != nil || err2 != nil {
			continue // a group is starting or stopping, and logs why
		}
		now := delivery.Counts
		rate := float64(max(0, now.Rows()-before.Rows())) / time.Since(since).Seconds() // a new run counts from zero
		before = now
		if line := describeProgress(capture, delivery, int64(rate)); d.live {
			d.print("", line)
		} else {
			d.event(event.Event{Time: time.Now(), Severity: event.Info, Text: line})
		}
	}
}

func describeProgress(capture, delivery control.Status, rate int64) string {
	loaded := delivery.Counts.Loaded
	switch load := capture.Load; {
	case capture.Retrying != "":
		return "Waiting for the source: " + capture.Retrying
	case delivery.Retrying != "":
		return "Waiting for the target: " + delivery.Retrying
	case capture.AwaitingSpace != "" && capture.Load == nil:
		return "Waiting for room: " + capture.AwaitingSpace
	case load != nil:
		return fmt.Sprintf("Loading %s  %s, %s/s, %d of %s read",
			bar(loaded, max(load.RowsEstimated, capture.Counts.Loaded)), human.Count(loaded, "row"), human.Number(rate), load.TablesDone, human.Count(load.Tables, "table"))
	case loaded < capture.Counts.Loaded:
		return fmt.Sprintf("Loading %s  %s, %s/s", bar(loaded, capture.Counts.Loaded), human.Count(loaded, "row"), human.Number(rate))
	}
	return fmt.Sprintf("Streaming: %s applied, %s/s, lag %s", human.Count(delivery.Counts.Changes(), "change"), human.Number(rate), human.Duration(delivery.Lag(time.Now())))
}

func (d *progress) event(e event.Event) {
	if e.Severity == event.Error {
		return // the command ends with it
	}
	if e.Severity == event.Warning {
		e.Text = "Warning: " + e.Text
	}
	d.print(e.Time.Format(time.DateTime)+"  "+event.OneLine(e.Text)+"\n", "")
}

// print writes text above the redrawn line, and replaces that line if given one.
func (d *progress) print(text, line string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.live {
		fmt.Print(text)
		return
	}
	if line != "" {
		d.line = event.OneLine(line)
	}
	redraw(os.Stdout, text, d.line)
}

// close ends the display, with a summary if the run went well.
func (d *progress) close(summary bool) {
	d.stop()
	<-d.stopped
	d.line = ""
	text := ""
	if s, err := d.pipeline.Replicat.Status(context.Background()); summary && err == nil {
		text = fmt.Sprintf("Loaded %s and applied %s.\n", human.Count(s.Counts.Loaded, "row"), human.Count(s.Counts.Changes(), "change"))
	}
	d.print(text, "")
}

// runShown runs a pipeline in the foreground.
func runShown(p *pipeline.Pipeline, live bool, run func() error) error {
	display := showProgress(p, live)
	p.Echo = display.event
	err := run()
	if display.close(err == nil); err == nil && p.Replicat.CheckBar() != nil {
		fmt.Println(`Stopped by "strait cutover".`)
	}
	return err
}
