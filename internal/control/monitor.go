package control

import (
	"cmp"
	"sync"
	"time"

	"strait/internal/event"
	"strait/internal/trail"
)

// A Monitor holds a running group's status. Any goroutine may use it.
type Monitor struct {
	mu      sync.Mutex
	status  Status
	tables  map[route]Counts
	periods [periods]period
	apply   func() *Apply
}

// NewMonitor starts from the given status.
func NewMonitor(initial Status) *Monitor {
	m := &Monitor{status: initial, tables: map[route]Counts{}}
	for i := range m.periods {
		m.periods[i].since = initial.Started
	}
	return m
}

// Update changes the status.
func (m *Monitor) Update(update func(*Status)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	update(&m.status)
}

// Retrying returns a function that logs a passing error, and shows it in the status.
func (m *Monitor) Retrying(log event.Log) func(error) {
	return func(err error) {
		log.Warn(event.DatabaseError, "%v. Trying again.", err)
		m.Update(func(s *Status) { s.Retrying = err.Error() })
	}
}

// ShowApply sets where the status gets a Replicat's figures from; nil for nowhere.
func (m *Monitor) ShowApply(read func() *Apply) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.apply = read
}

// Reached records the last durable transaction.
func (m *Monitor) Reached(t trail.Trail, c trail.Commit) {
	m.Update(func(s *Status) {
		if s.Serial != c.Serial || s.Beyond != c.Beyond || s.Checkpointed.IsZero() {
			s.Checkpointed = time.Now()
		}
		if s.TrailFile == "" {
			s.Startup = Startup{Position: c.End, Serial: c.Serial, CSN: c.CSN, SourceTime: c.Time.Time()}
		}
		if s.TrailFile == "" || s.Position.Seqno != c.End.Seqno || s.Serial == 0 {
			s.TrailFile = t.File(c.End.Seqno)
		}
		s.Position, s.Beyond = c.End, c.Beyond
		s.Serial, s.CSN, s.SourceTime = c.Serial, c.CSN, c.Time.Time()
	})
}

// Count moves a tally of committed work into the totals.
func (m *Monitor) Count(t *Tally) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.turnPeriods(time.Now())
	m.status.Counts.Transactions += t.transactions
	for _, c := range t.tables {
		key := route{cmp.Or(c.table.From, c.table.Name), c.table.Name}
		total := m.tables[key]
		total.add(c.Counts, 1)
		m.tables[key] = total
		m.status.Counts.add(c.Counts, 1)
	}
	t.Reset()
}

// Status returns a copy of the status.
func (m *Monitor) Status() Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.status
	if s.Load != nil {
		s.Load = new(*s.Load)
	}
	if m.apply != nil {
		s.Apply = m.apply()
	}
	if s.Delivery != nil {
		s.Retrying = cmp.Or(s.Retrying, s.Delivery.Trouble)
	}
	s.Tables = make(map[string]Counts, len(m.tables))
	for key, counts := range m.tables {
		counts.add(s.Tables[key.to.String()], 1)
		s.Tables[key.to.String()] = counts
	}
	return s
}
