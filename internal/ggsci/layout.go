package ggsci

import (
	"cmp"
	"time"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/human"
	"strait/internal/trail"
)

// Scripts read these layouts by column and by field, so they follow GoldenGate 19c's.

const (
	toTheMinute  = "2006-01-02 15:04"
	toTheMicro   = "2006-01-02 15:04:05.000000"
	notAvailable = "Not Available"
)

func stamp(t time.Time, layout, ifZero string) string {
	if t.IsZero() {
		return ifZero
	}
	return t.Local().Format(layout)
}

func (v view) updated() time.Time { return cmp.Or(v.Checkpointed, v.saved) }

// readTime is the source's time at the group's read checkpoint.
func (v view) readTime() time.Time {
	if v.State != control.Running && v.beginTime.After(v.SourceTime) {
		return v.beginTime
	}
	return cmp.Or(v.SourceTime, v.beginTime)
}

// overview is INFO ALL.
func (p *printer) overview(manager control.State, groups []view) {
	const row = "%-12s%-12s%-12s%-14s%-12s"
	p.line(row, "Program", "Status", "Group", "Lag at Chkpt", "Time Since Chkpt")
	p.paragraph()
	p.line(row, control.Manager, manager, "", "", "")
	for _, v := range groups {
		if v.task {
			p.line(row, v.Kind, v.State, v.Name, "", "")
		} else {
			p.line(row, v.Kind, v.State, v.Name, human.Clock(v.Lag(v.now)), human.Clock(v.now.Sub(v.updated())))
		}
	}
}

// summary is the lines that INFO always shows.
func (p *printer) summary(v view) {
	since := "Last Started " + stamp(v.Started, toTheMinute, "")
	if v.Started.IsZero() {
		since = "Initialized   " + stamp(v.saved, toTheMinute, "")
	}
	p.line("%-11s%-10s%s   Status %s", v.Kind, v.Name, since, v.State)
	if v.task {
		p.field("Checkpoint Lag", notAvailable)
	} else {
		p.field("Checkpoint Lag", "%s (updated %s ago)", human.Clock(v.Lag(v.now)), human.Clock(v.now.Sub(v.updated())))
	}
	if v.PID != 0 {
		p.field("Process ID", "%d", v.PID)
	}
	switch {
	case v.task:
		p.field("Log Read Checkpoint", notAvailable)
		p.field("Task", "%s", map[control.Kind]string{control.Extract: "SOURCEISTABLE", control.Replicat: "SPECIALRUN"}[v.Kind])
		if v.CSN != "" {
			p.field("Load CSN", "%s", v.CSN)
		}
	case v.captures():
		p.field("VAM Read Checkpoint", "%s", stamp(v.readTime(), toTheMicro, "First Record"))
	default:
		p.field("Log Read Checkpoint", "File %s", v.file)
		p.field("", "%s  RBA %d", stamp(v.SourceTime, toTheMicro, "First Record"), v.Position.RBA)
	}
	if v.sends != nil {
		p.field("Write Checkpoint", "%s", v.sends.checkpoint())
	}
	if v.Beyond > 0 {
		p.field("Partly Applied", "%d records of the next transaction are committed too", v.Beyond)
	}
}

// trouble says what keeps a group from its ordinary work, and what to try.
func (p *printer) trouble(s control.Status) {
	p.paragraph()
	if l := s.Load; l != nil && s.State == control.Running {
		p.field("Loading", "%d of %s, %s of about %s", l.TablesDone, human.Count(l.Tables, "table"), human.Number(l.Rows), human.Count(l.RowsEstimated, "row"))
	}
	if d := s.Delivery; d != nil && d.Trouble != "" && d.Trouble != s.Retrying { // its source may be down too
		p.field("Link", "%s", d.Trouble)
	}
	if s.TrailLimit > 0 {
		p.field("Trail Limit", "%d MB", s.TrailLimit>>20)
	}
	if s.AwaitsOwnSpace() {
		p.field("Waiting for Room", "%s", s.AwaitingSpace)
	}
	for _, f := range [][2]string{{"Skipping", s.Skipping}, {"Retrying", s.Retrying}, {"Error", s.Error}, {"Row", s.Row}} {
		if f[1] != "" {
			p.field(f[0], "%s", f[1])
		}
	}
	for _, next := range s.Next {
		p.field("Next", "%s", next)
	}
}

func (p *printer) detail(v view) {
	if v.Kind == control.Extract {
		const row = "  %-45s %8v %10v %10v %s"
		p.paragraph()
		p.line("  Target Extract Trails:")
		p.paragraph()
		p.line(row, "Trail Name", "Seqno", "RBA", "Max MB", "Trail Type")
		p.paragraph()
		if out := v.output(); out.topic {
			p.line(row, out.trail, "-", "-", "-", trailType(out.remote))
		} else if out.trail != "" {
			p.line(row, out.trail, out.at.Seqno, out.at.RBA, out.megabytes, trailType(out.remote))
		}
	}
	source := v.file
	if v.captures() {
		source = v.database.Name
	}
	const row, never = "  %-39s %-17s %s", "* Initialized *"
	p.paragraph()
	p.line(row, "Extract Source", "Begin", "End")
	p.paragraph()
	p.line(row, cmp.Or(source, notAvailable), stamp(v.Startup.SourceTime, toTheMinute, never), stamp(v.readTime(), toTheMinute, "First Record"))
}

// checkpoints is SHOWCH.
func (p *printer) checkpoints(v view) {
	heading := func(text string) {
		p.paragraph()
		p.line("%s", text)
	}
	inLog := func(title string, at time.Time, csn change.CSN) {
		heading("  " + title + ":")
		p.line("    Timestamp: %s", stamp(at, toTheMicro, notAvailable))
		p.line("    CSN: %s", cmp.Or(csn, notAvailable))
	}
	inTrail := func(title, path string, at time.Time, position trail.Position) {
		heading("  " + title + ":")
		p.line("    Sequence #: %d", position.Seqno)
		p.line("    RBA: %d", position.RBA)
		p.line("    Timestamp: %s", stamp(at, toTheMicro, notAvailable))
		p.line("    Extract Trail: %s", cmp.Or(path, notAvailable))
	}
	const (
		startup = "Startup Checkpoint (starting position in the data source)"
		current = "Current Checkpoint (position of last record read in the data source)"
	)
	heading("Current Checkpoint Detail:")
	heading("Read Checkpoint #1")
	first, outputs, source := v.startup(), 0, "GGS Log Trail"
	if v.captures() {
		source = "Database Log"
		heading("  " + source)
		inLog(startup, first.SourceTime, first.CSN)
		// A source hands over whole transactions, so none is ever open at a checkpoint.
		inLog("Recovery Checkpoint (position of oldest unprocessed transaction in the data source)", v.readTime(), cmp.Or(v.begin, v.CSN))
		inLog(current, v.readTime(), cmp.Or(v.begin, v.CSN))
	} else {
		heading("  " + source)
		inTrail(startup, v.trail, first.SourceTime, first.Position)
		inTrail(current, v.trail, v.SourceTime, v.Position)
	}
	if out := v.output(); v.Kind == control.Extract {
		outputs = 1
		heading("Write Checkpoint #1")
		heading("  GGS Log Trail")
		if written := "Current Checkpoint (current write position)"; out.topic {
			heading("  " + written + ":")
			p.line("    Extract Trail: %s", out.place())
		} else {
			inTrail(written, out.trail, v.Checkpointed, out.at)
		}
		if v.sends != nil {
			p.line("    Trail Type: %s", trailType(out.remote))
		}
	}
	heading("Header:")
	p.line("  # Input Checkpoints = 1")
	p.line("  # Output Checkpoints = %d", outputs)
	heading("File Information:")
	p.line("  Last Written = %s", stamp(v.saved, time.DateTime, notAvailable))
	heading("Configuration:")
	p.line("  Data Source = %s", source)
	p.line("  Database = %s", cmp.Or(v.database.Name, notAvailable))
	heading("Status:")
	p.line("  Start Time = %s", stamp(v.Started, time.DateTime, notAvailable))
	p.line("  Last Update Time = %s", stamp(v.updated(), time.DateTime, notAvailable))
	p.line("  Stop Status = %s", map[control.State]string{control.Running: "A", control.Abended: "A", control.Stopped: "G"}[v.State])
}

// lagAnswer follows the line "Sending GETLAG request", with nothing between.
func (p *printer) lagAnswer(v view) {
	if v.SourceTime.IsZero() {
		p.line("No records yet processed")
	} else {
		p.line("Last record lag %d seconds.", v.Lag(v.now)/time.Second)
	}
	if v.atEOF {
		p.line("At EOF, no more records to process")
	}
	p.trouble(v.Status)
}

func (p *printer) statusAnswer(v view) {
	activity := "Processing data"
	if v.Retrying != "" {
		activity = "Retrying"
	} else if v.atEOF {
		activity = "At EOF"
	}
	p.line("  Current status: %s", activity)
	p.line("  Sequence #: %d", v.Position.Seqno)
	p.line("  RBA: %d", v.Position.RBA)
	p.line("  CSN: %s", cmp.Or(v.CSN, notAvailable))
	p.line("  Timestamp: %s", stamp(v.SourceTime, toTheMicro, notAvailable))
	p.line("  Extract Trail: %s", v.trail)
	if v.sends != nil {
		p.line("  Write position: %s", v.sends.checkpoint())
	}
	p.trouble(v.Status)
}
