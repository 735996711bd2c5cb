package release

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"strait/internal/control"
	"strait/internal/home"
	"strait/internal/testkit"
	"strait/internal/testkit/suite"
	"strait/internal/trail"
)

var must = suite.Must

func TestMain(m *testing.M) {
	_ = os.Setenv("TZ", "UTC") // stored output has local times; the name is valid
	suite.Main(m)
}

// The databases' login is the same for every fixture, so that a stored password can be used.
const user, password = "fixture", "open-sesame"

// A site is a home.
type site struct{ home.Home }

// sites are a fixture's homes, in one folder.
type sites struct{ sync, east, west site }

func sitesIn(dir string) sites {
	in := func(name string) site { return site{home.Home(filepath.Join(dir, name))} }
	return sites{in("sync"), in("east"), in("west")}
}

func (s site) start(t *testing.T, input string, args ...string) *testkit.Process {
	t.Helper()
	return suite.Start(t, string(s.Home), []string{password}, input, args...)
}

func (s site) run(t *testing.T, args ...string) string {
	t.Helper()
	result := suite.Finish(t, s.start(t, "", args...))
	must(t, result.Err())
	return result.Stdout
}

func (s site) ggsci(t *testing.T, commands ...string) string {
	t.Helper()
	return suite.Succeed(t, s.start(t, strings.Join(commands, "\n"), "ggsci"))
}

func (s site) put(t *testing.T, name, text string) {
	t.Helper()
	files{name: []byte(text)}.write(t, string(s.Home))
}

func (s site) end(t *testing.T, path string) trail.Commit {
	t.Helper()
	mark, err := s.Trail(path).Mark()
	must(t, err)
	return mark.Commit
}

// A running group or Manager is a child of the test.
type running struct {
	*testkit.Process
	socket control.Socket
}

func (s site) groupCommand(kind, group string) []string {
	return []string{kind, "paramfile", s.ParamFile(group)}
}

func (s site) startGroup(t *testing.T, kind, group string) running {
	t.Helper()
	return running{s.start(t, "", s.groupCommand(kind, group)...), control.Socket(s.Path("dirpcs/" + group + ".sock"))}
}

// startManager also returns the address at which it takes trails.
func (s site) startManager(t *testing.T) (running, string) {
	t.Helper()
	r := running{s.start(t, "", "manager"), control.Socket(s.Path("dirpcs/MGR.sock"))}
	return r, fmt.Sprint("127.0.0.1:", r.until(t, func(status control.Status) bool { return status.Port != 0 }).Port)
}

func (r running) until(t *testing.T, holds func(control.Status) bool) (status control.Status) {
	t.Helper()
	err := testkit.Poll(t.Context(), suite.Patience, func() (bool, error) {
		if r.Exited() {
			return false, context.Canceled
		}
		var silence error
		status, silence = r.socket.Status(t.Context())
		return silence == nil && holds(status), nil
	})
	if err != nil {
		t.Fatalf("%s has ended or is stuck (%v): %+v\n%s", r.socket, err, status, r.Output())
	}
	return status
}

func (r running) stop(t *testing.T) {
	t.Helper()
	r.Signal(syscall.SIGTERM)
	suite.Succeed(t, r.Process)
}

func (r running) stopAt(t *testing.T, end trail.Commit) {
	t.Helper()
	r.until(t, func(status control.Status) bool { return status.Serial >= end.Serial })
	r.stop(t)
}

// The files that these write are in no fixture, so no stored group can reach a port that has changed hands.
func (s sites) pointAt(t *testing.T, all servers) {
	s.east.put(t, "dirprm/server.inc", fmt.Sprintln("DBOPTIONS CONNECTIONPORT", all.postgres.Port()))
	s.west.put(t, "dirprm/server.inc", fmt.Sprintln("DBOPTIONS CONNECTIONPORT", all.mariaDB.Port()))
}

func (s sites) pointPumpAt(t *testing.T, address string) {
	s.east.put(t, "dirprm/west.inc", "RMTHOST "+strings.Replace(address, ":", ", MGRPORT ", 1)+", COMPRESS\n")
}

func (s sites) syncCommand(sourceURL string) []string {
	return []string{"sync", sourceURL, "sqlite:" + s.sync.Path("stock.db"), "--once"}
}

func (s sites) named(name string) site {
	return map[string]site{"sync": s.sync, "east": s.east, "west": s.west}[name]
}
