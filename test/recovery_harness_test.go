package test

import (
	"context"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"strait/internal/testkit"
)

// The recovery tests cause a disaster while an application writes, require a stop that names its cause, run the
// commands in that very message, and then require equal tables.

// takeAdvice runs the commands that a message quotes, and any that their answers do. Each must be in the runbook too.
func (c *console) takeAdvice(message string) {
	c.t.Helper()
	if c.runQuoted(message) == 0 {
		c.t.Fatalf("no way back is named in:\n%s", message)
	}
}

var (
	quotedCommand = regexp.MustCompile(`"((?:strait reload|ALTER) [^"]*)"`)
	groupInAlter  = regexp.MustCompile(`^(ALTER \w+) \w+`)
	oneTable      = regexp.MustCompile(`public\.\w+$`)
	anyNumber     = regexp.MustCompile(`\d+`)
)

func (c *console) runQuoted(message string) (commands int) {
	c.t.Helper()
	runbook, err := os.ReadFile("../docs/runbook.md")
	must(c.t, err)
	for _, quoted := range quotedCommand.FindAllStringSubmatch(message, -1) {
		command := quoted[1]
		general := oneTable.ReplaceAllString(groupInAlter.ReplaceAllString(command, "$1 group"), "TABLE")
		if general = anyNumber.ReplaceAllString(general, "n"); !strings.Contains(string(runbook), general) {
			c.t.Errorf("the runbook lacks: %s", general)
		}
		if commands++; strings.HasPrefix(command, "ALTER") {
			c.runQuoted(c.run(command).text)
		} else {
			c.mustStrait(strings.Fields(strings.ReplaceAll(command, "'", ""))[1:]...)
		}
	}
	return commands
}

// An application keeps changing the source's tables a, which has no key, and b.
type application struct {
	t       *testing.T
	commits atomic.Int64
	stop    func()
}

func startApplication(d *database) *application {
	app, conn := &application{t: d.t}, d.Session().Conn()
	stopping, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		var err error
		for err == nil {
			select {
			case <-stopping:
				ended <- nil
				return
			case <-time.After(10 * time.Millisecond):
			}
			_, err = conn.Exec(context.Background(), `WITH added AS (INSERT INTO b VALUES ($1::int)), gone AS (DELETE FROM b WHERE n = $1::int - 5)
				INSERT INTO a VALUES ($1::int % 7)`, app.commits.Load())
			app.commits.Add(1)
		}
		ended <- err
	}()
	app.stop = sync.OnceFunc(func() {
		close(stopping)
		must(d.t, <-ended)
	})
	d.t.Cleanup(app.stop)
	return app
}

// awaitWrites returns once transactions have begun and committed since the call.
func (app *application) awaitWrites() {
	app.t.Helper()
	before := app.commits.Load()
	eventually(app.t, "the application has written", func() bool { return app.commits.Load() > before+2 })
}

// A drill is a chain that has caught up once and is stopped, with an application on its source.
type drill struct {
	*console
	*application
	t                 *testing.T
	managed           bool
	extract, replicat string
}

const underSync, underManager = "sync", "Manager"

// eachOperation runs a drill under sync and under Manager. Without -all it takes only the named way, if any.
func eachOperation(t *testing.T, quick string, test func(*drill), options ...func(*testing.T) pairOption) {
	t.Parallel()
	for _, operation := range []string{underSync, underManager} {
		t.Run(operation, func(t *testing.T) {
			if operation != quick {
				onlyThorough(t)
			}
			t.Parallel()
			var chosen []pairOption
			for _, option := range options {
				chosen = append(chosen, option(t))
			}
			test(newDrill(t, operation == underManager, chosen...))
		})
	}
}

func newDrill(t *testing.T, managed bool, options ...pairOption) *drill {
	t.Helper()
	d := &drill{t: t, managed: managed, extract: "SYNCE", replicat: "SYNCR"}
	if managed {
		d.console, d.extract, d.replicat = newChain(t, options...), "CAP1", "APP1"
		d.application = startApplication(d.source)
		d.awaitWrites()
		d.wait()
		d.run("STOP ER *")
		return d
	}
	d.console = newConsole(t, options...)
	d.source.Exec(`CREATE TABLE a (n int); CREATE TABLE b (n int PRIMARY KEY)`)
	d.source.Exec(`ALTER TABLE a REPLICA IDENTITY FULL`)
	d.application = startApplication(d.source)
	d.syncOnce()
	return d
}

// start does not judge GGSCI's answer, as an abend may come before or after it.
func (d *drill) start() {
	d.t.Helper()
	if !d.managed {
		d.startSync()
		return
	}
	ordered := strings.Contains(d.read("dirchk/"+d.extract+".cpe"), `"all": true`)
	before := d.logged(reloadInTrail)
	if d.pipe("START " + d.extract); ordered {
		d.awaitLogged(reloadInTrail, before+1)
	}
	d.pipe("START " + d.replicat)
}

const reloadInTrail = "The trail has a reload of every table"

// catchUp applies some new transactions, and stops.
func (d *drill) catchUp() {
	d.t.Helper()
	if d.awaitWrites(); !d.managed {
		d.syncOnce()
		return
	}
	d.start()
	d.wait()
	d.run("STOP ER *")
}

// captureFiles runs Extract alone, until it has begun so many files with changes before each.
func (d *drill) captureFiles(n int) {
	d.t.Helper()
	process := d.console.start("extract", "paramfile", d.paramFile(d.extract))
	d.awaitState(d.extract, "RUNNING")
	for range n {
		d.awaitWrites()
		d.run("SEND " + d.extract + ", ROLLOVER")
	}
	d.run("STOP " + d.extract)
	must(d.t, finish(d.t, process).Err())
}

func (d *drill) paramFile(group string) string {
	return d.path("dirprm/" + strings.ToLower(group) + ".prm")
}

// refusal starts the chain, and returns the error on which a group stops.
func (d *drill) refusal(group string, phrases ...string) string {
	d.t.Helper()
	d.awaitWrites()
	var message string
	if d.managed {
		d.start()
		message = d.awaitState(group, "ABENDED").Error
		d.pipe("STOP ER *") // which complains of the one that is down
	} else {
		result := d.strait(d.syncArgs("--once")...)
		d.requireFailure(result)
		message = result.Stderr
	}
	answer{d.t, message}.says(phrases...)
	return message
}

// requireRecovery starts the chain, which must make the tables equal and go on streaming.
func (d *drill) requireRecovery() {
	d.t.Helper()
	d.start()
	if !d.managed {
		d.running.AwaitStatus("both groups run", func(testkit.Status) bool { return true })
	}
	d.requireStreaming(d.application)
}

func (c *console) requireStreaming(app *application) {
	c.t.Helper()
	c.wait()
	app.awaitWrites()
	app.stop()
	c.wait()
	c.requireEqual()
}

// flipByte damages a file in its middle.
func flipByte(t *testing.T, path string) {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	content[len(content)/2]++
	must(t, os.WriteFile(path, content, 0o600))
}
