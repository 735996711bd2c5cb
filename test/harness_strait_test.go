package test

import (
	"context"
	"strings"
	"syscall"
	"time"

	"strait/internal/testkit"
)

// start runs strait in the pair's home, in the background, until the end of the test at most. Whatever the test is
// about, it fails if strait prints a password.
func (p *pair) start(args ...string) *testkit.Process {
	p.t.Helper()
	process, err := testkit.Start(straitBinary(p.t).Command(context.Background(), p.home, args...))
	must(p.t, err)
	p.t.Cleanup(func() {
		process.Kill()
		output := process.Output()
		if strings.Contains(output, p.source.password) || strings.Contains(output, p.target.password) {
			p.t.Errorf("strait %s printed a password:\n%s", args[0], output)
		}
	})
	return process
}

// strait runs a command to its end, and leaves the exit code for the caller to judge.
func (p *pair) strait(args ...string) testkit.Result {
	p.t.Helper()
	return finish(p.t, p.start(args...))
}

// mustStrait runs a command that must succeed.
func (p *pair) mustStrait(args ...string) testkit.Result {
	p.t.Helper()
	result := p.strait(args...)
	must(p.t, result.Err())
	return result
}

// requireFailure checks for exit status 1, and for each phrase in the output.
func (p *pair) requireFailure(result testkit.Result, phrases ...string) {
	p.t.Helper()
	if result.ExitCode != 1 {
		p.t.Fatalf("want exit status 1, but %s", result)
	}
	for _, phrase := range phrases {
		if !strings.Contains(result.Output(), phrase) {
			p.t.Fatalf("want %q in the output, but %s", phrase, result)
		}
	}
}

// syncArgs returns the arguments of `strait sync SOURCE TARGET`, followed by flags.
func (p *pair) syncArgs(flags ...string) []string {
	return append([]string{"sync", p.source.URL(), p.target.URL()}, flags...)
}

// syncOnce runs `strait sync --once`, which must succeed.
func (p *pair) syncOnce(flags ...string) testkit.Result {
	p.t.Helper()
	return p.mustStrait(append(p.syncArgs(flags...), "--once")...)
}

// wait returns when all that the source has committed is on the target. It fails at once if sync ends meanwhile.
func (p *pair) wait() {
	p.t.Helper()
	wait := p.start("wait", "--timeout", (patience - 5*time.Second).String())
	if p.running != nil {
		select {
		case <-p.running.process.Done():
			p.running.requireAlive()
		case <-wait.Done():
		case <-time.After(patience):
			wait.Kill()
		}
	}
	must(p.t, finish(p.t, wait).Err())
}

// status runs `strait status --json`, which must succeed.
func (p *pair) status() testkit.Status {
	p.t.Helper()
	status, err := testkit.ParseStatus(p.mustStrait("status", "--json").Stdout)
	must(p.t, err)
	return status
}

// syncRun is a `strait sync` in the background.
type syncRun struct {
	pair    *pair
	process *testkit.Process
}

// startSync returns at once. Follow it with wait before making changes that --no-load must not miss.
func (p *pair) startSync(flags ...string) *syncRun {
	p.t.Helper()
	return p.startSyncWith(p.syncArgs(flags...)...)
}

// startSyncWith takes the whole command line.
func (p *pair) startSyncWith(args ...string) *syncRun {
	p.t.Helper()
	run := &syncRun{pair: p, process: p.start(args...)}
	p.running = run
	p.t.Cleanup(func() {
		if p.t.Failed() && p.running == run {
			p.t.Logf("output of the last strait sync:\n%s", lastLines(run.Output()))
		}
	})
	return run
}

// Output returns what sync has printed so far.
func (r *syncRun) Output() string { return r.process.Output() }

// Kill sends SIGKILL, and waits. Sync must not have ended by itself.
func (r *syncRun) Kill() {
	r.pair.t.Helper()
	r.process.Kill()
	if status := r.process.State().Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGKILL {
		r.requireAlive()
	}
}

// Stop sends SIGTERM, and requires a clean exit.
func (r *syncRun) Stop() {
	r.pair.t.Helper()
	r.requireAlive()
	r.process.Signal(syscall.SIGTERM)
	must(r.pair.t, r.Result().Err())
}

// Result waits for sync to end by itself.
func (r *syncRun) Result() testkit.Result {
	r.pair.t.Helper()
	return finish(r.pair.t, r.process)
}

// AwaitStatus polls the status of this run until condition holds, passing over failures while it starts up.
func (r *syncRun) AwaitStatus(what string, condition func(testkit.Status) bool) (status testkit.Status) {
	p := r.pair
	p.t.Helper()
	eventually(p.t, what, func() bool {
		r.requireAlive()
		result := p.strait("status", "--json")
		if result.ExitCode != 0 {
			return false
		}
		var err error
		status, err = testkit.ParseStatus(result.Stdout)
		must(p.t, err)
		return status.Extract().Pid == r.process.Pid() && status.Replicat().Pid == r.process.Pid() && condition(status)
	})
	return status
}

func (r *syncRun) requireAlive() {
	r.pair.t.Helper()
	if r.process.Exited() {
		r.pair.t.Fatalf("strait sync should be running, but ended with %s", r.process.State())
	}
}

func lastLines(text string) string {
	lines := strings.Split(text, "\n")
	return strings.Join(lines[max(0, len(lines)-60):], "\n")
}
