package spool_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"strait/internal/spool"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A model is a spool with what it should hold. Message i lies between places i and i+1.
type model struct {
	*spool.Spool
	messages [][]byte
	places   []spool.Offset
}

func (m *model) check(t *testing.T, from, to int) {
	t.Helper()
	i := from
	must(t, m.Replay(m.places[from], m.places[to], func(message []byte, next spool.Offset) error {
		if i == to || !bytes.Equal(message, m.messages[i]) || next != m.places[i+1] {
			t.Fatalf("message %d of %d to %d is wrong", i, from, to)
		}
		i++
		return nil
	}))
	if i != to {
		t.Fatalf("the replay of %d to %d ended at %d", from, to, i)
	}
}

func TestSpoolsAgreeWithAModel(t *testing.T) {
	t.Run("plain", func(t *testing.T) { agreeWithAModel(t, false) })
	t.Run("encrypted", func(t *testing.T) { agreeWithAModel(t, true) })
}

func agreeWithAModel(t *testing.T, encrypted bool) {
	random := rand.New(rand.NewPCG(1, 2))
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	dir := spool.In(filepath.Join(t.TempDir(), "not yet there"))
	if encrypted {
		dir.Encrypt()
	}
	models := make([]model, 3)
	for i := range models {
		models[i] = model{Spool: dir.New(), places: []spool.Offset{0}}
	}
	m := &models[0]
	for range 4000 {
		switch at := random.IntN(len(m.places)); random.IntN(30) {
		case 0, 1, 2:
			m = &models[random.IntN(len(models))]
		case 3:
			at = max(at, len(m.messages)-3)
			fallthrough
		case 4:
			must(t, m.Cut(m.places[at]))
			m.messages, m.places = m.messages[:at], m.places[:at+1]
		case 5:
			m.check(t, random.IntN(at+1), at)
		case 6:
			if m.check(t, 0, len(m.messages)); at%4 == 0 {
				m.Discard()
				*m = model{Spool: dir.New(), places: []spool.Offset{0}}
			}
		default:
			sizes := []int{0, 1, 100, 100, 100, 5000, 70_000, 256<<10 - 8 + random.IntN(12), 300_000}
			message := noise[random.IntN(1000):][:sizes[random.IntN(len(sizes))]]
			must(t, m.Append(message))
			m.messages, m.places = append(m.messages, message), append(m.places, m.End())
		}
	}
	for _, m := range models {
		m.check(t, 0, len(m.messages))
		m.Discard()
	}
}

func TestReplayStopsAtAnError(t *testing.T) {
	s := spool.In(t.TempDir()).New()
	defer s.Discard()
	must(t, errors.Join(s.Append([]byte("a")), s.Append([]byte("b"))))
	calls, stop := 0, errors.New("stop")
	if err := s.Replay(0, s.End(), func([]byte, spool.Offset) error { calls++; return stop }); !errors.Is(err, stop) || calls != 1 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}

func TestManySpoolsTakeNoMemoryAndNoNames(t *testing.T) {
	path := t.TempDir()
	for _, name := range []string{"spool-of-a-killed-process", "other"} {
		must(t, os.WriteFile(filepath.Join(path, name), nil, 0o600))
	}
	dir, message := spool.In(path), make([]byte, 100_000)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range 200 {
		s := dir.New()
		defer s.Discard()
		must(t, s.Append(message))
	}
	runtime.ReadMemStats(&after)
	if taken := after.TotalAlloc - before.TotalAlloc; taken > 4<<20 {
		t.Errorf("spooling 20 MB allocated %d bytes", taken)
	}
	if left, err := os.ReadDir(path); err != nil || len(left) != 1 || left[0].Name() != "other" {
		t.Errorf("the directory holds %v, %v", left, err)
	}
}

// A limit on the size of files stands in for a full disk.
func TestFailedWriteSaysWhatToDo(t *testing.T) {
	path := t.TempDir()
	s := spool.In(path).New()
	defer s.Discard()
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}))
	err := s.Append(make([]byte, 2<<20))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	if !errors.Is(err, syscall.EFBIG) || !strings.Contains(err.Error(), path+". Nothing is lost: make room") {
		t.Errorf("got %v", err)
	}
}
