package ggsci

import (
	"strings"
	"testing"
	"time"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/trail"
)

var (
	started = time.Date(2025, 3, 4, 9, 16, 2, 0, time.Local)
	read    = time.Date(2025, 3, 4, 9, 41, 10, 250e6, time.Local)
)

// running is a group whose last transaction took two seconds, seven seconds ago.
func running(kind control.Kind, name string) view {
	return view{
		Status: control.Status{
			Kind: kind, Name: name, State: control.Running, PID: 4802, Started: started,
			Startup:  control.Startup{Position: trail.Position{Seqno: 11, RBA: 500}},
			Position: trail.Position{Seqno: 12, RBA: 88213}, SourceTime: read, Checkpointed: read.Add(2 * time.Second),
		},
		now: read.Add(9 * time.Second), trail: "./dirdat/k1", file: "./dirdat/k1000000012",
	}
}

func printed(layout func(*printer)) string {
	var out strings.Builder
	layout(&printer{out: &out})
	return out.String()
}

func requireLayout(t *testing.T, want string, layout func(*printer)) {
	t.Helper()
	if got := printed(layout); got != strings.TrimPrefix(want, "\n") {
		t.Errorf("got:\n%s\nwant:%s", got, want)
	}
}

func TestInfoAllLayout(t *testing.T) {
	stalled := running(control.Replicat, "APP1")
	stalled.State, stalled.now = control.Abended, stalled.Checkpointed.Add(131*time.Hour+291*time.Second)
	requireLayout(t, "\nProgram     Status      Group       Lag at Chkpt  Time Since Chkpt\n\n"+
		"MANAGER     RUNNING                                           \n"+
		"EXTRACT     RUNNING     CAP1        00:00:02      00:00:07    \n"+
		"REPLICAT    ABENDED     APP1        131:04:53     131:04:51   \n",
		func(p *printer) { p.overview(control.Running, []view{running(control.Extract, "CAP1"), stalled}) })
}

func TestInfoLayout(t *testing.T) {
	requireLayout(t, `
EXTRACT    CAP1      Last Started 2025-03-04 09:16   Status RUNNING
Checkpoint Lag       00:00:02 (updated 00:00:07 ago)
Process ID           4802
VAM Read Checkpoint  2025-03-04 09:41:10.250000
REPLICAT   APP1      Last Started 2025-03-04 09:16   Status RUNNING
Checkpoint Lag       00:00:02 (updated 00:00:07 ago)
Process ID           4802
Log Read Checkpoint  File ./dirdat/k1000000012
                     2025-03-04 09:41:10.250000  RBA 88213
REPLICAT   NEW       Initialized   2025-03-04 09:16   Status STOPPED
Checkpoint Lag       00:00:00 (updated 00:01:00 ago)
Log Read Checkpoint  File ./dirdat/k1000000000
                     First Record  RBA 0

Error                no such row
Row                  a\x1b[2J\nb
Next                 START REPLICAT APP1
`, func(p *printer) {
		p.summary(running(control.Extract, "CAP1"))
		p.summary(running(control.Replicat, "APP1"))
		p.summary(view{Status: control.Status{Kind: control.Replicat, Name: "NEW", State: control.Stopped},
			saved: started, now: started.Add(time.Minute), file: "./dirdat/k1000000000"})
		p.trouble(control.Status{Error: "no such row", Row: "a\x1b[2J\nb", Next: []string{"START REPLICAT APP1"}})
	})
}

func TestShowchGivesTheStartupRBAFirst(t *testing.T) {
	const want = "  Startup Checkpoint (starting position in the data source):\n    Sequence #: 11\n    RBA: 500\n"
	if got := printed(func(p *printer) { p.checkpoints(running(control.Replicat, "APP1")) }); !strings.Contains(got, want) {
		t.Errorf("got:\n%s", got)
	}
}

func TestLagLayout(t *testing.T) {
	v := running(control.Replicat, "APP1")
	v.atEOF = true
	requireLayout(t, "Last record lag 2 seconds.\nAt EOF, no more records to process\n", func(p *printer) { p.lagAnswer(v) })
	requireLayout(t, "No records yet processed\n", func(p *printer) { p.lagAnswer(view{}) })
}

func statsFor(t *testing.T, command string) func(*printer) {
	c, err := parse(command)
	if err != nil {
		t.Fatal(err)
	}
	request, err := c.statsRequest()
	if err != nil {
		t.Fatal(err)
	}
	var stats control.Stats
	stats.Since[control.Total] = started
	for _, name := range []string{"orders", "items"} {
		table := control.TableStats{Source: change.TableName{Schema: "shop", Name: name}, Target: change.TableName{Schema: "dw", Name: name}}
		table.Counts[control.Total] = control.Counts{Inserts: 20, Loaded: 100, Updates: 30, Deletes: 5}
		stats.Tables = append(stats.Tables, table)
	}
	v := running(control.Replicat, "APP1")
	v.now = started.Add(10 * time.Minute)
	return func(p *printer) { p.statistics(v, stats, request) }
}

func TestStatsLayout(t *testing.T) {
	requireLayout(t, `

Start of Statistics at 2025-03-04 09:26:02.

Replicating from shop.orders to dw.orders:

*** Total statistics since 2025-03-04 09:16:02 ***
        Total inserts                                    120.00
        Total updates                                     30.00
        Total deletes                                      5.00
        Total upserts                                      0.00
        Total discards                                     0.00
        Total operations                                 155.00

End of Statistics.
`, statsFor(t, "stats app1, total, table dw.orders"))
	const want = "Total operations/minute: 31.00"
	if got := printed(statsFor(t, "stats app1 total totalsonly * reportrate min")); !strings.Contains(strings.Join(strings.Fields(got), " "), want) {
		t.Errorf("%q is not in:\n%s", want, got)
	}
}
