package extract

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"strait/internal/change"
	"strait/internal/mapping"
)

// contents are the rows of some tables, each a number that is used once.
type contents map[change.TableName][]int

// A step is one transaction of the model's log.
type step struct {
	token      string
	table      change.TableName
	row        int
	alteration *change.Alteration
	after      contents
	version    int // counts the alterations up to here
}

// A modelServer is a source database that changes at random.
type modelServer struct {
	t   *testing.T
	mu  sync.Mutex
	rng *rand.Rand
	log []step // a CSN is an index
	// released is where the log is kept from, and budget how many more steps the application takes.
	released, budget int
	sideUsed         bool
}

func newModelServer(t *testing.T, rng *rand.Rand, budget int) *modelServer {
	return &modelServer{t: t, rng: rng, budget: budget, log: []step{{after: contents{{Name: "a"}: {-1, -2}, {Name: "b"}: {-3}, {Name: "c"}: nil}}}}
}

func csnOf(i int) change.CSN { return change.CSN(strconv.Itoa(i)) }

func indexOf(csn change.CSN) int {
	i, _ := strconv.Atoi(string(csn))
	return i
}

func (c contents) names() []change.TableName {
	return slices.SortedFunc(maps.Keys(c), func(a, b change.TableName) int { return slices.Compare([]byte(a.Name), []byte(b.Name)) })
}

func (m *modelServer) last() step { return m.log[len(m.log)-1] }

// act commits some transactions of the application's.
func (m *modelServer) act(steps int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for ; steps > 0 && m.budget > 0; steps, m.budget = steps-1, m.budget-1 {
		s, n := step{after: maps.Clone(m.last().after), version: m.last().version}, len(m.log)
		name, fresh := s.after.names()[m.rng.IntN(len(s.after))], change.TableName{Name: fmt.Sprint("t", n)}
		switch m.rng.IntN(16) {
		case 0:
			s.alteration, s.after[name] = &change.Alteration{Table: name, Before: new(change.Outline), After: new(change.Outline), Stale: true}, []int{n}
		case 1:
			s.alteration, s.after[fresh] = &change.Alteration{Table: name, Rename: fresh}, s.after[name]
			delete(s.after, name)
		case 2:
			s.alteration, s.after[fresh] = &change.Alteration{Table: fresh, Create: &change.Blueprint{Table: fresh}}, nil
		case 3:
			s.alteration, s.after[fresh] = &change.Alteration{Table: fresh, Create: &change.Blueprint{Table: fresh}, Stale: true}, []int{n}
			if len(s.after) > 4 {
				s.alteration = &change.Alteration{Table: name, Drop: true}
				delete(s.after, name)
				delete(s.after, fresh)
			}
		default:
			s.table, s.row, s.after[name] = name, n, append(slices.Clip(s.after[name]), n)
		}
		if s.alteration != nil {
			s.version++
		}
		m.log = append(m.log, s)
	}
}

func (m *modelServer) at(i int) (s step, exists bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if i >= len(m.log) {
		return s, false
	}
	return m.log[i], true
}

func (m *modelServer) chance(oneIn int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.rng.IntN(oneIn) == 0
}

// A modelSource remembers only how many alterations it has followed.
type modelSource struct {
	Source // what Extract does not call
	*modelServer
	defining sync.Mutex
	version  int
}

func (m *modelServer) connect(_ context.Context, state State) (Source, error) {
	version, err := strconv.Atoi(string(state))
	return &modelSource{modelServer: m, version: version}, err
}

func (*modelSource) Close()                                            {}
func (*modelSource) Admit([]change.TableName)                          {}
func (*modelSource) FollowDDL(bool)                                    {}
func (*modelSource) Database() change.Database                         { return change.Database{} }
func (*modelSource) Inspect(context.Context) error                     { return nil }
func (*modelSource) Relearn(context.Context, []change.TableName) error { return nil }
func (*modelSource) Register(context.Context) (change.CSN, error)      { return csnOf(0), nil }
func (s *modelSource) SizedFamilies(context.Context) ([]Family, error) { return s.Families(), nil }
func (*modelSource) Select(context.Context, mapping.Selection) ([]change.TableName, error) {
	return nil, nil
}

func (*modelSource) Blueprint(_ context.Context, family change.TableName) (change.Blueprint, error) {
	return change.Blueprint{Table: family}, nil
}

func (s *modelSource) State() (State, error) {
	s.defining.Lock()
	defer s.defining.Unlock()
	return State(strconv.Itoa(s.version)), nil
}

func definitionOf(name change.TableName) *change.Table {
	return &change.Table{Name: name, Columns: []change.Column{{Name: "n"}}}
}

func (s *modelSource) Families() (families []Family) {
	s.defining.Lock()
	defer s.defining.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range s.log[slices.IndexFunc(s.log, func(at step) bool { return at.version == s.version })].after.names() {
		families = append(families, Family{Name: name, Tables: []*change.Table{definitionOf(name)}})
	}
	return families
}

func (s *modelSource) Resume(_ context.Context, from change.CSN) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := indexOf(from); i < s.released || s.log[i].version != s.version {
		s.t.Errorf("resuming at %d with %d alterations followed, but the log has %d there, and is kept from %d", i, s.version, s.log[i].version, s.released)
	}
	return nil
}

func (s *modelSource) Mark(_ context.Context, token string) error {
	s.act(2)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = append(s.log, step{token: token, after: s.last().after, version: s.last().version})
	return nil
}

func (s *modelSource) Stream(ctx context.Context, from, until change.CSN, sink Sink) error {
	for i := indexOf(from) + 1; ctx.Err() == nil; {
		if until != "" && i > indexOf(until) {
			return nil
		}
		next, exists := s.at(i)
		if !exists {
			sink.Flush()
			time.Sleep(100 * time.Microsecond)
		} else if err := s.give(next, csnOf(i), sink); err != nil {
			return err
		} else {
			i++
		}
		s.mu.Lock()
		s.released = max(s.released, indexOf(sink.Durable()))
		s.mu.Unlock()
	}
	return ctx.Err()
}

func (s *modelSource) give(next step, csn change.CSN, sink Sink) (err error) {
	switch {
	case next.token != "":
		err = sink.Marker(next.token, 1)
	case next.alteration == nil:
		err = sink.Append(&change.Record{Op: change.OpInsert, Time: 1, Table: definitionOf(next.table), After: change.NewRow(change.Text(strconv.Itoa(next.row)))}, 0)
	default:
		s.defining.Lock()
		defer s.defining.Unlock()
		if err = sink.Append(next.alteration.Record(1), 0); err == nil {
			err = sink.Redefine(State(strconv.Itoa(next.version)))
		}
	}
	if err == nil {
		err = sink.Commit(csn)
	}
	if err == nil && next.alteration != nil {
		s.version = next.version
	}
	return err
}

type modelSnapshot struct {
	*modelServer
	index int
}

func (s *modelSource) Snapshot(context.Context, [][]Family) (Snapshot, error) {
	s.act(1)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last().version != s.version && s.rng.IntN(2) == 0 { // a catalog does not show every change
		return nil, ErrRedefined
	}
	return modelSnapshot{s.modelServer, len(s.log) - 1}, nil
}

func (v modelSnapshot) CSN() change.CSN { return csnOf(v.index) }
func (modelSnapshot) Close()            {}

// Read is sometimes slow: it waits until the source has released the log that was written meanwhile.
func (v modelSnapshot) Read(ctx context.Context, _ int, table *change.Table, emit func(change.Row) error) error {
	at, _ := v.at(v.index)
	for _, n := range at.after[table.Name] {
		if err := emit(change.NewRow(change.Text(strconv.Itoa(n)))); err != nil {
			return err
		}
	}
	if v.chance(2) {
		v.act(4)
		for deadline := time.Now().Add(50 * time.Millisecond); !v.releasedBeyond(v.index) && ctx.Err() == nil && time.Now().Before(deadline); {
			time.Sleep(100 * time.Microsecond)
		}
	}
	if v.chance(6) {
		return ErrRedefined
	}
	return ctx.Err()
}

func (m *modelServer) releasedBeyond(index int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sideUsed = m.sideUsed || m.released > index
	return m.released > index
}
