package diagnose

import (
	"strings"
	"time"

	"strait/internal/control"
	"strait/internal/human"
)

// Delivering diagnoses a Pump, or an Extract with a remote trail, from two readings of it.
func Delivering(before, after Reading) Diagnosis {
	s := after.Sender
	d := Diagnosis{Group: s.Name, State: s.State, LagSeconds: s.Lag(after.At).Seconds(), Backlog: after.unsent()}
	if span := after.At.Sub(before.At); span > 0 && s.Started.Equal(before.Sender.Started) {
		d.ChangesPerSecond = float64(s.Counts.Rows()-before.Sender.Counts.Rows()) / span.Seconds()
	}
	waiting := say("with %s of the trail still to send", human.Count(d.Backlog, "transaction"))
	if f, down := notRunning(s, waiting); down {
		d.Findings = []Finding{f}
		return d
	}
	// An Extract that sends its own trail shows its link's trouble as Retrying.
	if x := after.Extract; x != nil && (x.Delivery == nil || x.Delivery.Trouble == "" || x.AwaitingSpace != "") {
		d.Findings = capture(x, after.At)
	}
	if before.Sender.Delivery != nil && s.Delivery.Connected && s.Delivery.Serial < before.TrailEnd {
		d.Findings = append(d.Findings, Finding{Cause: Link,
			Evidence: say("It is behind, %s, and sent %d bytes in %s.", waiting, max(0, s.Delivery.BytesSent-before.Sender.Delivery.BytesSent), seconds(after.At.Sub(before.At))),
			Advice:   "If that lasts, the link or the remote disk is the limit. Add COMPRESS to RMTHOST, or compression=zstd to a topic, or send fewer tables."})
	}
	if s.Pump && s.AwaitingSpace != "" { // which is all that is wrong with its link
		d.Findings = append(d.Findings, awaitingSpace("It", s.AwaitingSpace))
		return d
	}
	if d.Findings = append(d.Findings, Beyond(s.Name, s.Delivery)...); d.Findings == nil {
		d.Findings = []Finding{{Cause: Nothing, Evidence: "Nothing holds it back, or the groups that read what it sends."}}
	}
	return d
}

// Beyond says what is wrong between a running group that sends a trail and the Replicats
// at the far end, through any relays. Its sentences quote other hosts.
func Beyond(sender string, d *control.Delivery) (found []Finding) {
	there := "in its own home"
	if d.Host != "" {
		there = "on " + d.Host
	}
	switch {
	case d.Trouble != "":
		return []Finding{{Cause: Link, Evidence: say("The link of EXTRACT %s is down: %s.", sender, clause(d.Trouble)), Advice: "It goes on by itself once that is mended."}}
	case !d.Connected:
		return []Finding{{Cause: Link, Evidence: say("EXTRACT %s has not reached the trail %s yet: it is connecting, or waiting for the trail that it reads to be started.", sender, there)}}
	case d.Unknown != "":
		found = append(found, Finding{Cause: Remote, Evidence: say("Not all of the readers %s are known: %s.", there, clause(d.Unknown))})
	case len(d.Readers) == 0:
		return []Finding{{Cause: Remote, Evidence: say("No group %s reads what EXTRACT %s sends.", there, sender), Advice: "Add a Replicat there."}}
	}
	for _, hop := range d.Readers {
		f, who := Finding{Cause: Remote}, say("%s %s %s", hop.Kind, hop.Name, there)
		lag := time.Duration(hop.LagSeconds * float64(time.Second))
		switch {
		case hop.State != control.Running:
			f.Evidence = clause(say("%s is %s. %s", who, strings.ToLower(string(hop.State)), hop.Error)) + "."
			f.Advice = say("See INFO %s %s there, and then START it.", hop.Kind, hop.Name)
		case hop.AwaitingSpace != "":
			f = awaitingSpace(who, hop.AwaitingSpace)
		case hop.Retrying != "":
			f.Evidence = say("%s is waiting out an error: %s.", who, clause(hop.Retrying))
		case hop.Delivery != nil:
			found = append(found, Beyond(hop.Name+" "+there, hop.Delivery)...)
			continue
		case hop.Serial < d.AsOf && lag >= lateSource:
			f.Evidence = say("%s is %s behind, with %s still to apply.", who, seconds(lag), human.Count(int64(d.AsOf-hop.Serial), "transaction"))
			f.Advice = "Run strait diagnose there."
		default:
			continue
		}
		found = append(found, f)
	}
	return found
}
