package web

import (
	"sync"
	"time"
)

// A quota allows so many events in each period. Any goroutine may use it.
type quota struct {
	most   int
	period time.Duration

	mu    sync.Mutex
	began time.Time
	used  int
}

func (q *quota) allow(now time.Time) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if now.Sub(q.began) >= q.period {
		q.began, q.used = now, 0
	}
	q.used++
	return q.used <= q.most
}
