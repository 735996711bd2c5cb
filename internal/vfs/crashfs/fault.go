package crashfs

import (
	"cmp"
	"errors"
	"fmt"
	"syscall"
)

// ErrInjected is what a failed operation returns, unless the disk is full.
var ErrInjected = errors.New("injected disk failure")

// A kind says whether an operation can alter the disk.
type kind bool

const looks, changes kind = false, true

// counts are of the operations since the last fault was set.
type counts struct{ all, changes int }

// A fault makes operations fail. The zero one makes none.
type fault struct {
	after int // operations succeed first
	times int // then so many fail; negative for all
	err   error
	// anyKind makes it count and fail those that only look, too.
	anyKind bool
	// stops says that failed operations are not begun, as their process is gone.
	stops bool
	// struck names the first that has failed.
	struck string
}

// FailAfter lets n more operations change the disk, and none after them.
func (m *FS) FailAfter(n int) { m.inject(fault{after: n, times: -1, err: ErrInjected, stops: true}) }

// FullAfter lets n more operations change the disk, and has the next few find no room.
func (m *FS) FullAfter(n, few int) { m.inject(fault{after: n, times: few, err: syscall.ENOSPC}) }

func (m *FS) inject(f fault) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fault, m.counts = f, counts{}
}

// An injected error is one that a fault has made.
type injected struct{ error }

func (i injected) Unwrap() error { return i.error }

// do runs one operation, unless it is to fail.
func (m *FS) do(kind kind, op, name string, do func() error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.counts.all++; kind == changes {
		m.counts.changes++
	}
	f := &m.fault
	if f.times == 0 || kind == looks && !f.anyKind {
		return do()
	}
	if f.after > 0 {
		f.after--
		return do()
	}
	f.times--
	f.struck = cmp.Or(f.struck, op+" "+name)
	return injected{fmt.Errorf("%s %s: %w", op, name, f.err)}
}

// afterFailure does the harm of an operation that a fault has ended halfway.
func (m *FS) afterFailure(err error, harm func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if errors.As(err, new(injected)) && !m.fault.stops {
		harm()
	}
}
