package torture

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"strait/internal/testkit"
)

// keepEvidence saves a failed episode's homes, logs and tables, and the stack of each process that is left.
func (e *episode) keepEvidence() {
	dir, err := filepath.Abs(filepath.Join(*keepIn, fmt.Sprint(e.seed)))
	must(e.t, err)
	must(e.t, os.RemoveAll(dir))
	must(e.t, os.MkdirAll(dir, 0o700))
	keep := func(name, text string) { must(e.t, os.WriteFile(filepath.Join(dir, name), []byte(text+"\n"), 0o600)) }
	keep("faults.log", strings.Join(e.diary, "\n"))
	for _, p := range e.processes() {
		if p.Process != nil {
			p.Signal(syscall.SIGQUIT)
			p.Signal(syscall.SIGCONT)
			keep(strings.ReplaceAll(p.name, "'s ", "-")+".out", p.Result().Output())
		}
	}
	for _, h := range []*host{e.sending, e.receiving} {
		_ = h.disk.Free() // it may not be filled
		if _, err := testkit.Run(exec.Command("cp", "-a", h.disk.Path+"/.", dir)); err != nil {
			e.t.Log(err)
		}
	}
	keep("former-sources.log", e.formerLogs)
	ctx, cancel := context.WithTimeout(e.ctx, 20*time.Second)
	defer cancel()
	for _, d := range []*database{e.source, e.target} {
		for i, s := range d.servers {
			keep(fmt.Sprint(d.role, "-", i+1, ".log"), s.log())
		}
		lines, err := d.contents(ctx)
		if slices.Sort(lines); err != nil {
			lines = append(lines, err.Error())
		}
		keep(d.role+".rows", strings.Join(lines, "\n"))
	}
	e.t.Logf("%s\nSeed %d failed, and its files are in %s. To run it again:\nmake torture TORTURE_FLAGS=\"-seed %[2]d -episodes 1 -faults %[4]d -giant=%t -only '%s'\"",
		e.lastNotes(), e.seed, dir, *faults, *withGiant, *onlyKinds)
}
