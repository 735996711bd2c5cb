package engines

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"strait/internal/testkit/suite"
)

var onlyWithAll = suite.OnlyWith(wholeMatrix)

var quotedCommand = regexp.MustCompile(`"((?:strait reload|ALTER) [^"]*)"`)

// takeAdvice runs the commands that a message's last line quotes.
func (p *pair) takeAdvice(message string) {
	p.t.Helper()
	lines := strings.Split(strings.TrimSpace(message), "\n")
	commands := quotedCommand.FindAllStringSubmatch(lines[len(lines)-1], -1)
	if commands == nil {
		p.t.Fatalf("no way back is named in:\n%s", message)
	}
	for _, quoted := range commands {
		if strings.HasPrefix(quoted[1], "ALTER") {
			p.ggsci(quoted[1])
		} else {
			p.strait(strings.Fields(strings.ReplaceAll(quoted[1], "'", ""))[1:]...)
		}
	}
}

// A drill is the groups of a sync, which have caught up once and are stopped, with an application on their source.
// That changes the tables journal, which has no key, and recent. A managed drill runs the groups under Manager.
type drill struct {
	*pair
	managed     bool
	commits     atomic.Int64
	stopWriting func()
}

func newDrill(p *pair, managed bool) *drill {
	p.t.Helper()
	d := &drill{pair: p, managed: managed}
	p.source.exec(`CREATE TABLE IF NOT EXISTS journal (n int)`, `CREATE TABLE recent (n int PRIMARY KEY)`)
	p.syncOnce("--yes")
	if p.sync = nil; managed {
		p.writeParams("mgr", "-- The test starts the groups.")
		p.startManager()
	}
	d.write()
	return d
}

func (d *drill) write() {
	d.stopWriting = keepDoing(d.t, 10*time.Millisecond, func() error {
		n := d.commits.Load()
		_, err := d.source.pool.ExecContext(context.Background(), fmt.Sprintf(
			`BEGIN; INSERT INTO recent VALUES (%d); DELETE FROM recent WHERE n = %d; INSERT INTO journal VALUES (%d); COMMIT`, n, n-5, n%7))
		d.commits.Add(1)
		return err
	})
	d.t.Cleanup(d.stopWriting)
}

// awaitWrites returns once transactions have begun and committed since the call.
func (d *drill) awaitWrites() {
	d.t.Helper()
	before := d.commits.Load()
	eventually(d.t, "the application has written", func() bool { return d.commits.Load() > before+2 })
}

// try leaves GGSCI's answer unjudged, as an abend may come before or after it.
func (d *drill) try(command string) {
	d.t.Helper()
	d.finish(d.start(command+"\n", "ggsci"))
}

func (d *drill) startGroups() {
	d.t.Helper()
	if !d.managed {
		d.startSync()
		d.await("Replicat runs", func() bool { return d.status().Replicat().Pid == d.sync.Pid() })
		return
	}
	const reloadInTrail = "The trail has a reload of every table"
	ordered, before := strings.Contains(d.read("dirchk/SYNCE.cpe"), `"reload"`), strings.Count(d.read("ggserr.log"), reloadInTrail)
	if d.try("START synce"); ordered {
		eventually(d.t, "the reload is in the trail", func() bool { return strings.Count(d.read("ggserr.log"), reloadInTrail) > before })
	}
	d.try("START syncr")
}

// catchUp applies some new transactions, and stops.
func (d *drill) catchUp() {
	d.t.Helper()
	if d.awaitWrites(); !d.managed {
		d.syncOnce()
		return
	}
	d.startGroups()
	d.wait()
	d.ggsci("STOP ER *")
}

// refusal starts the groups, and returns the error on which one stops.
func (d *drill) refusal(phrases ...string) string {
	d.t.Helper()
	if d.awaitWrites(); d.managed {
		d.startGroups()
	} else {
		d.startSync("--once")
	}
	return d.awaitAbend(phrases...)
}

func (d *drill) awaitAbend(phrases ...string) (message string) {
	d.t.Helper()
	if !d.managed {
		d.fail(d.sync)
	}
	eventually(d.t, "a group has abended", func() bool {
		status := d.status()
		message = status.Extract().Error + status.Replicat().Error
		return message != ""
	})
	if d.managed {
		d.try("STOP ER *")
	}
	requirePhrases(d.t, message, phrases...)
	return message
}

// requireStreaming requires the running groups to make the tables equal, and to go on.
func (d *drill) requireStreaming() {
	d.t.Helper()
	d.wait()
	d.awaitWrites()
	d.stopWriting()
	d.wait()
	d.requireEqual()
}

func (d *drill) requireRecovery() {
	d.t.Helper()
	d.startGroups()
	d.requireStreaming()
}

var operations = map[string]bool{"sync": false, "Manager": true}
