package control

import (
	"cmp"
	"sync"
	"time"

	"strait/internal/change"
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
			s.Startup = c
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

// A Tally counts work that may yet be rolled back. It is for one goroutine.
type Tally struct {
	transactions int64
	open         bool // the current transaction has changed something
	tables       []tableTally
}

type tableTally struct {
	table *change.Table
	Counts
}

// Add counts a record.
func (t *Tally) Add(r *change.Record) { t.add(r, 1) }

// Remove makes up for counting a record that is not applied after all.
func (t *Tally) Remove(r *change.Record) { t.add(r, -1) }

func (t *Tally) add(r *change.Record, n int64) {
	if r.Op > change.OpTruncate {
		return
	}
	c := t.Of(r.Table)
	if r.Loaded {
		c.Loaded += n
		return
	}
	t.open = true
	switch r.Op {
	case change.OpInsert:
		c.Inserts += n
	case change.OpUpdate:
		c.Updates += n
	case change.OpDelete:
		c.Deletes += n
	default:
		c.Truncates += n
	}
}

// EndTransaction counts the transaction, unless it was a marker or load chunk.
func (t *Tally) EndTransaction() {
	if t.open {
		t.transactions++
	}
	t.open = false
}

// Of finds a table's counts. A transaction touches few tables, so a search from
// the newest beats a map.
func (t *Tally) Of(table *change.Table) *Counts {
	for i := len(t.tables) - 1; i >= 0; i-- {
		if t.tables[i].table == table {
			return &t.tables[i].Counts
		}
	}
	t.tables = append(t.tables, tableTally{table: table})
	return &t.tables[len(t.tables)-1].Counts
}

// Absorb moves another tally's counts into this one, which is cheaper than Monitor.Count.
// It reports whether this has so many tables that it should be counted now.
func (t *Tally) Absorb(other *Tally) (full bool) {
	t.transactions += other.transactions
	for _, c := range other.tables {
		t.Of(c.table).add(c.Counts, 1)
	}
	other.Reset()
	return len(t.tables) > 32
}

// Reset forgets what was counted.
func (t *Tally) Reset() { *t = Tally{tables: t.tables[:0]} }
