package test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"strait/internal/testkit"
	"strait/internal/tether"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = 90 * time.Second

var thorough = flag.Bool("all", false, "run every combination and kill, and not a covering subset")

// scratch holds the binary and the homes.
var scratch *tether.Dir

func TestMain(m *testing.M) {
	var err error
	if scratch, err = tether.TempDir("strait-test-"); err == nil {
		m.Run()
		err = errors.Join(sharedSource.close(), sharedTarget.close(), scratch.Remove())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// buildStrait runs once, inside m.Run: only there does `go test` note which files a test looks at. Walking the
// product's sources makes a change to them void the cached result, although this package does not import them.
var buildStrait = sync.OnceValues(func() (testkit.Binary, error) {
	for _, sources := range []string{"../go.mod", "../cmd", "../internal"} {
		if err := filepath.Walk(sources, func(_ string, _ fs.FileInfo, err error) error { return err }); err != nil {
			return "", err
		}
	}
	return testkit.Build(context.Background(), scratch.Path)
})

func straitBinary(t *testing.T) testkit.Binary {
	t.Helper()
	binary, err := buildStrait()
	must(t, err)
	return binary
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually polls until condition holds. What completes the words "waiting until".
func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	if err := testkit.Poll(t.Context(), patience, func() (bool, error) { return condition(), nil }); err != nil {
		t.Fatalf("waiting until %s: %v", what, err)
	}
}

// finish waits for a process that should end by itself.
func finish(t *testing.T, process *testkit.Process) testkit.Result {
	t.Helper()
	select {
	case <-process.Done():
	case <-time.After(patience):
		process.Kill()
		t.Fatalf("still running after %s: %s", patience, process.Result())
	}
	return process.Result()
}
