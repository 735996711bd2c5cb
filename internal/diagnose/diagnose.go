// Package diagnose says what holds a Replicat or a Pump back, and what to change. Between is a
// pure function of two readings, so the caller decides when to take them.
package diagnose

import (
	"cmp"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"strait/internal/control"
	"strait/internal/human"
)

// A Diagnosis is the verdict on one group. Its JSON form is that of
// "strait diagnose --json", so fields may be added but not changed.
type Diagnosis struct {
	Group            string        `json:"group"`
	State            control.State `json:"state"`
	ChangesPerSecond float64       `json:"changes_per_second"`
	LagSeconds       float64       `json:"lag_seconds"`
	// Backlog counts the trail's transactions that are not yet applied, or by a Pump sent.
	Backlog int64 `json:"backlog_transactions"`
	// Findings are about the time between the readings. There is at least one.
	Findings []Finding `json:"findings"`
	// Earlier are about the whole run, for a group that has time to spare at present.
	Earlier []Finding `json:"earlier,omitempty"`
}

// A Finding is one cause, in sentences.
type Finding struct {
	Cause Cause `json:"cause"`
	// Table is the target's table, if the cause lies with one.
	Table    string `json:"table,omitempty"`
	Evidence string `json:"evidence"`
	Advice   string `json:"advice,omitempty"`
}

// A Cause is a kind of finding.
type Cause string

// The causes.
const (
	Nothing      Cause = "none"
	Stopped      Cause = "stopped"
	Abended      Cause = "abended"
	Retrying     Cause = "retrying"
	Starting     Cause = "starting"
	Source       Cause = "source"
	Lock         Cause = "lock"
	Load         Cause = "load"
	Large        Cause = "large_transactions"
	Barriers     Cause = "barriers"
	HotTable     Cause = "hot_table"
	MissingIndex Cause = "missing_index"
	Replays      Cause = "replays"
	Deadlocks    Cause = "deadlocks"
	Memory       Cause = "memory"
	Connections  Cause = "connections"
	Reader       Cause = "reader"
	Target       Cause = "target"
	Link         Cause = "link"
	Remote       Cause = "remote"
	Space        Cause = "space"
)

// Between diagnoses a Replicat from two readings of it.
func Between(before, after Reading) Diagnosis {
	s := after.Replicat
	d := Diagnosis{Group: s.Name, State: s.State, LagSeconds: s.Lag(after.At).Seconds(), Backlog: after.backlog()}
	if f, found := notApplying(after); found {
		if d.Findings = []Finding{f}; f.Cause == Starting {
			d.Findings = append(d.Findings, source(after)...)
		}
		return d
	}
	now := measure(before, after)
	if now.span > 0 {
		d.ChangesPerSecond = float64(now.rows()) / now.span.Seconds()
	}
	if d.Findings = stall(before, after, now); d.Findings != nil {
		return d
	}
	if !now.hasTimeToSpare() {
		if d.Findings = now.causes(); d.Findings == nil {
			d.Findings = []Finding{now.capacity()}
		}
		return d
	}
	run := measure(Reading{}, after)
	if d.Findings, d.Earlier = source(after), run.causes(); d.Findings == nil {
		d.Findings = []Finding{{Cause: Nothing, Evidence: say("Nothing holds it back: it waited for new changes %s of the time. This run has applied %s in %s.",
			percent(now.spent[control.AwaitingTrail], now.span), human.Count(run.rows(), "change"), human.Count(run.batches, "commit"))}}
	}
	return d
}

func notRunning(s control.Status, waiting string) (f Finding, found bool) {
	start := say("START %s %s", cmp.Or(s.Kind, control.Replicat), s.Name)
	switch s.State {
	case control.Stopped:
		return Finding{Cause: Stopped, Evidence: "It is stopped, " + waiting + ".", Advice: "Start it: " + start + "."}, true
	case control.Abended:
		next := cmp.Or(strings.Join(s.Next, "; or "), start)
		return Finding{Cause: Abended, Evidence: say("It has abended, %s: %s.", waiting, clause(s.Error)), Advice: "Try: " + clause(next) + "."}, true
	}
	return f, false
}

func notApplying(r Reading) (f Finding, found bool) {
	s := r.Replicat
	waiting := say("with %s of the trail still to apply", human.Count(r.backlog(), "transaction"))
	if f, down := notRunning(s, waiting); down {
		return f, true
	}
	switch {
	case s.Retrying != "":
		return Finding{Cause: Retrying, Evidence: say("It is waiting out an error, %s: %s.", waiting, clause(s.Retrying)),
			Advice: "It goes on by itself once that is mended. ggserr.log has each attempt."}, true
	case s.Skipping != "":
		return Finding{Cause: Starting, Evidence: "It is passing over " + s.Skipping + ", and applies nothing until the trail gets there."}, true
	case s.Apply == nil || s.Apply.Receiver.Doing == "":
		return Finding{Cause: Starting, Evidence: "It has not begun to apply: it is waiting for its trail to be started, or for the target to let it in.",
			Advice: "If that lasts, see VIEW REPORT " + s.Name + "."}, true
	}
	return f, false
}

// source explains a lag that arises before the trail.
func source(r Reading) []Finding {
	if r.Extract != nil {
		return capture(r.Extract, r.At)
	}
	if r.backlog() > 0 || r.Replicat.Lag(r.At) < lateSource {
		return nil
	}
	f := Finding{Cause: Source, Advice: "Look at the Extract that writes the trail, which is not in this home.",
		Evidence: say("It has applied all of its trail, and yet is %s behind the source.", seconds(r.Replicat.Lag(r.At)))}
	if r.CopiedBy != "" {
		f.Advice = say("The Pump %s sends the trail. Check that Manager is running here, or the brokers if it is a topic, and run strait diagnose on the Pump's host.", r.CopiedBy)
	}
	return []Finding{f}
}

// capture explains a lag of the Extract that writes the trail.
func capture(x *control.Status, now time.Time) []Finding {
	f := Finding{Cause: Source}
	switch {
	case x.State != control.Running:
		f.Evidence = say("Nothing new reaches the trail, because Extract %s is %s.", x.Name, strings.ToLower(string(x.State)))
		f.Advice = say("See INFO EXTRACT %s, and then START EXTRACT %[1]s.", x.Name)
	case x.AwaitingSpace != "":
		f = awaitingSpace("Nothing new reaches the trail, because Extract "+x.Name, x.AwaitingSpace)
	case x.Retrying != "":
		f.Evidence = say("Nothing new reaches the trail, because Extract %s is waiting out an error: %s.", x.Name, clause(x.Retrying))
		f.Advice = "It goes on by itself once that is mended."
	case x.Load != nil:
		f.Evidence = say("It is waiting for Extract %s, which has read %d of about %d rows of a load.", x.Name, x.Load.Rows, x.Load.RowsEstimated)
	case x.Lag(now) >= lateSource:
		f.Evidence = say("It keeps up with its trail, but Extract %s is %s behind the source.", x.Name, seconds(x.Lag(now)))
		f.Advice = "Tuning Replicat will not help. Look at the source: a large transaction, a busy server, a slow link, or a clock that differs from this host's."
	default:
		return nil
	}
	return []Finding{f}
}

func awaitingSpace(who, why string) Finding {
	return Finding{Cause: Space, Evidence: say("%s is waiting for room: %s.", who, clause(why)),
		Advice: "It goes on by itself once files are purged or the disk has room. A higher TRAILLIMIT needs a restart."}
}

// stall finds a worker that has been in one statement, as far as can be told, for too long.
func stall(before, after Reading, w window) []Finding {
	a := w.now
	if w.batches > 0 || before.Replicat.Apply == nil || a.LargeRecords != before.Replicat.Apply.LargeRecords {
		return nil
	}
	// A large transaction shows its progress only now and then, and may be waiting for its own end.
	if a.Receiver.Doing == control.AwaitingTrail && after.backlog() == 0 || a.LargeRecords > 0 && w.span < longStatement/2 {
		return nil
	}
	var longest time.Duration
	for _, worker := range a.Workers {
		if worker.Doing != "" && worker.Doing != control.AwaitingTurn {
			longest = max(longest, after.At.Sub(worker.Since))
		}
	}
	if longest < max(longStatement, w.span) {
		return nil
	}
	// A slow statement looks the same from here.
	return append([]Finding{{Cause: Lock,
		Evidence: say("A worker has been executing for %s, and nothing was committed in the last %s. Most likely another session holds a lock on the target.",
			seconds(longest), seconds(w.span)),
		Advice: "Find the session that blocks Strait's there, and end its transaction. If there is none, look for a slow statement, such as an index build or a table scan.",
	}}, measure(Reading{}, after).missingIndex()...)
}

func say(format string, args ...any) string {
	return message.NewPrinter(language.English).Sprintf(format, args...)
}

func clause(text string) string { return strings.TrimRight(text, ". \n") }

func seconds(d time.Duration) string {
	if d < 10*time.Second {
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

func share[T time.Duration | int64](part, whole T) float64 {
	if whole <= 0 {
		return 0
	}
	return min(1, float64(part)/float64(whole))
}

func percent[T time.Duration | int64](part, whole T) string {
	return say("%.0f%%", 100*share(part, whole))
}
