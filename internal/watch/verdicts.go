package watch

import (
	"fmt"
	"slices"
	"time"

	"strait/internal/control"
	"strait/internal/extract"
	"strait/internal/group"
	"strait/internal/human"
)

// A verdict is shown to the read-only token, so it never quotes what a database has said.

const (
	// stalledAfter is several heartbeats.
	stalledAfter = 30 * time.Second
	// staleAfter is longer than a group is given to answer.
	staleAfter = 5 * time.Second
	// nearLimit is the share of its limit at which a trail calls for a warning.
	nearLimit = 0.9
	// A disk is nearly full with less free than both of these.
	littleShare = 0.05
	littleSpace = 5 << 30
)

const goesOn = "It goes on by itself once that is mended."

var say = fmt.Sprintf

func (v *view) judge(m *member) Verdict {
	who := m.group.String()
	switch {
	case m.at.IsZero():
		return Verdict{Health: Unknown, Problem: who + " has not answered yet."}
	case v.overdue(m.at):
		return Verdict{Failing, say("The files of %s have not answered for %s.", who, spell(v.at.Sub(m.at))), "Check the disk that holds the home."}
	case m.err != nil:
		return Verdict{Failing, say("The status or the checkpoint of %s cannot be read.", who), `"strait status" names the file, and says what to do.`}
	case !m.running():
		return m.judgeDown()
	}
	// A wait that has not put the group far behind may well pass by itself.
	lag, waiting := seconds(m.status.LagSeconds), Warning
	if lag > v.criticalLag {
		waiting = Failing
	}
	loading, still := v.loading(m), min(v.at.Sub(m.status.Started), v.at.Sub(m.status.Checkpointed))
	switch {
	case group.IsSilent(m.status):
		return Verdict{waiting, who + " does not answer.", say("If that lasts, give KILL %s in GGSCI, which is safe, and start it.", who)}
	case m.status.AwaitingSpace != "" && m.role == Replicat:
		return Verdict{waiting, who + " is waiting for room on a full disk.", "Its page names the file. It goes on by itself once there is room."}
	case m.status.AwaitingSpace != "":
		return Verdict{waiting, who + " is waiting for room for its trail.",
			"Its page says what keeps the trail from being purged. It goes on by itself once there is room."}
	case m.retrying():
		return Verdict{waiting, who + " is waiting out an error.", "Its page has the error. " + goesOn}
	case m.linkDown():
		return Verdict{waiting, say("The link of %s is down.", who), "Check the network, and Manager or the brokers at the other end. " + goesOn}
	case m.verifying() && lag > v.criticalLag:
		return Verdict{Warning, say(`%s is held by "strait verify", and is %s behind the source.`, who, spell(lag)), `It goes on once "strait verify" lets go, or is ended.`}
	case m.verifying():
		return Verdict{Health: OK, Problem: who + ` is held for a moment by "strait verify".`}
	case m.status.Skipping != "":
		return Verdict{Warning, say("%s is passing over %s.", who, m.status.Skipping),
			"It applies nothing until its trail gets there. If that is a mistake, stop it, and move it back with ALTER REPLICAT."}
	case m.stuck >= stalledAfter && loading:
		return Verdict{Warning, say("%s has made no progress with a load for %s.", who, spell(m.stuck)), "An index may take that long to build. Otherwise look for a session that holds a lock."}
	case m.stuck >= stalledAfter:
		return Verdict{Failing, say("%s has made no progress for %s.", who, spell(m.stuck)), stallAdvice[m.role]}
	case loading && m.role != Extract && m.backlog() == 0 && still > v.criticalLag:
		return Verdict{Warning, say("%s is in a load, of which nothing has reached it for %s.", who, spell(still)), "Look at the hops before it."}
	case loading:
		return Verdict{Health: OK, Problem: who + " is busy with a load."}
	case m.task || lag <= v.criticalLag:
		return Verdict{Health: OK}
	case m.role != Extract && m.backlog() == 0:
		return Verdict{Warning, say("%s has passed all that has reached it, which is %s old.", who, spell(lag)), "Look at the hops before it."}
	}
	return Verdict{Warning, say("%s is %s behind the source.", who, spell(lag)), lagAdvice[m.role]}
}

var (
	stallAdvice = map[Role]string{
		Extract:  "Look at the source for a very large transaction, or a server that hangs.",
		Pump:     "Look at the link, and at the disk at its other end.",
		Replicat: "Look at the target for a session that holds a lock, or a slow statement.",
	}
	lagAdvice = map[Role]string{
		Extract:  "If that does not fall, look at the source: a large transaction, a busy server, a slow link, or a clock that differs from this host's.",
		Pump:     "If that does not fall, see the diagnosis on its page.",
		Replicat: "If that does not fall, see the diagnosis on its page.",
	}
)

func (v *view) loading(m *member) bool {
	x := v.capturer(m)
	return m.status.Load != nil || m.load.Covers(m.status.Serial) || m.recent.loaded > 0 || x != nil && x.running() && x.status.Load != nil && !x.halted()
}

func (m *member) judgeDown() Verdict {
	who := m.group.String()
	switch abended := m.status.State == control.Abended; {
	case m.barred:
		return Verdict{Stopped, who + " has been stopped by a cutover.", `Finish with "strait teardown", or go back with "strait cutover --undo".`}
	case abended && group.WasKilled(m.status):
		return Verdict{Failing, who + " has abended: its process was killed, or the machine went down.", "Start it. It goes on from its checkpoint."}
	case abended && m.status.ErrorFile != "":
		return Verdict{Failing, who + " has abended on a record that it could not apply.", "Read its last error, mend the target, and start it."}
	case abended:
		return Verdict{Failing, who + " has abended.", "Read its last error, mend the cause, and start it."}
	case m.task:
		return Verdict{Health: OK}
	case m.role == Extract:
		return Verdict{Stopped, who + " is stopped.", "Start it. Until then the source must keep its log."}
	}
	return Verdict{Stopped, who + " is stopped.", "Start it. Until then its trail cannot be purged."}
}

// logLost passes over an Extract that captures, as that is ahead of the checkpoint which the source's answer is about,
// and one that a cutover has ended.
func (m *member) logLost() bool {
	return m.retention.lost && !m.barred && (!m.running() || m.halted())
}

func (m *member) judgeSource() Verdict {
	switch {
	case m.logLost():
		return Verdict{Failing, say("The source has discarded log that %s has yet to capture.", m.group),
			say(`Those changes cannot be captured. Stop it, run "%s", then in GGSCI "ALTER %s, BEGIN NOW", and start it.`, extract.ReloadAll, m.group)}
	case m.logGrows:
		return Verdict{Warning, say("The log that the source must keep for %s has grown to %s while nothing is captured.", m.group, human.Size(*m.status.RetainedLog)),
			"Get the Extract going before that fills the source's disk, or the source discards it."}
	case m.running() && m.retrying() && m.retention.err != nil:
		return Verdict{Warning, say("The source of %s cannot be reached.", m.group), "Check the server, the network and the password."}
	case m.retention.bytes != nil:
		return Verdict{Health: OK}
	}
	return m.judgeDatabase()
}

// judgeDatabase goes by the group, which is all that talks to it.
func (m *member) judgeDatabase() Verdict {
	if m.running() && !m.retrying() && m.database.Engine != "" {
		return Verdict{Health: OK}
	}
	return Verdict{Health: Unknown}
}

func (v *view) judgeTrail(t Trail, seen trailSighting) Verdict {
	writer, mirror := v.writer(t.Path), v.isMirror(t.Path)
	doubt := seen.doubt || slices.ContainsFunc(v.members, func(m *member) bool { return m.trail == "" && (m.err != nil || m.at.IsZero()) })
	const purge = "INFO CHAIN in GGSCI shows which reader keeps its files. Check too that mgr.prm has PURGEOLDEXTRACTS."
	switch {
	case v.overdue(seen.at):
		return Verdict{Failing, say("The files of trail %s have not answered for %s.", t.Path, spell(v.at.Sub(seen.at))), "Check the disk that holds it."}
	case seen.err != nil && !mirror: // a crash may tear a mirror, which is then made anew
		return Verdict{Failing, say("Trail %s cannot be read.", t.Path), seen.err.Error()}
	case t.DiskSize > 0 && t.DiskFree < littleSpace && float64(t.DiskFree) < littleShare*float64(t.DiskSize):
		return Verdict{Warning, say("The disk of trail %s has only %s free.", t.Path, human.Size(t.DiskFree)), "Free some space. " + purge}
	case t.Limit > 0 && float64(t.Bytes) >= nearLimit*float64(t.Limit):
		return Verdict{Warning, say("Trail %s holds %s, and its limit is %s.", t.Path, human.Size(t.Bytes), human.Size(t.Limit)), purge}
	case !seen.started:
		return Verdict{Health: Unknown, Problem: say("Trail %s has not been started.", t.Path)}
	case len(v.readers(t.Path))+len(seen.visitors) == 0 && !doubt && (writer == nil || !writer.task && (writer.role != Extract || writer.output == "")):
		return Verdict{Warning, say("No group reads trail %s.", t.Path), "Add a Replicat or a Pump."}
	}
	return Verdict{Health: OK}
}

func judgeRemoteTrail(n Node, d control.Delivery, fresh bool) Verdict {
	what := n.Name
	if n.Host != "" {
		what += " on " + n.Host
	}
	switch {
	case !fresh:
		return Verdict{Health: Unknown}
	case d.Unknown != "":
		return Verdict{Unknown, say("Not all the readers of %s are known.", what), `See "strait status" where they run.`}
	case len(d.Readers) == 0:
		return Verdict{Warning, say("No group reads %s.", what), "Add a Replicat for it."}
	}
	return Verdict{Health: OK}
}

func (v *view) judgeRemoteHop(hop control.Hop, host string) Verdict {
	who, look := say("%s %s on %s", hop.Kind, hop.Name, host), say("See INFO %s %s there", hop.Kind, hop.Name)
	lag, waiting := seconds(hop.LagSeconds), Warning
	if lag > v.criticalLag {
		waiting = Failing
	}
	switch {
	case hop.State == control.Abended:
		return Verdict{Failing, who + " has abended.", look + ", mend the cause, and start it."}
	case hop.State != control.Running:
		return Verdict{Stopped, who + " is stopped.", "Start it there."}
	case hop.AwaitingSpace != "":
		return Verdict{waiting, who + " is waiting for room.", look + ". " + goesOn}
	case hop.Delivery != nil && hop.Delivery.Trouble != "":
		return Verdict{waiting, say("The link of %s is down.", who), look + ". " + goesOn}
	case hop.Retrying != "":
		return Verdict{waiting, who + " is waiting out an error.", look + ". " + goesOn}
	case lag > v.criticalLag:
		return Verdict{Warning, say("%s is %s behind the source.", who, spell(lag)), `If that does not fall, run "strait diagnose" there.`}
	}
	return Verdict{Health: OK}
}

// seconds takes any number that another host may send.
func seconds(n float64) time.Duration { return time.Duration(min(n, 1e9) * float64(time.Second)) }

func spell(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return say("%d s", d/time.Second)
	case d < 2*time.Hour:
		return say("%d min", d/time.Minute)
	}
	return say("%d h", d/time.Hour)
}
