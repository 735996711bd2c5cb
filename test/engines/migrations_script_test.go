package engines

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A migration is a part of a file in testdata/migrations, from "-- migration: NAME" on. The first makes the schema.
// Beside its statements it may have these lines:
//
//	-- write NAME: SQL   what the application does from then on. $n is a new number, and $r one from 21 to 100. A write
//	                     that is given again, or without SQL, ends before the migration; all others run through it.
//	-- reloads: TABLES   the tables that may be loaded again because of it
//	-- logs: PATTERN     what a statement in ggserr.log must then match
type migration struct {
	name                      string
	statements, reloads, logs []string
	writes                    []write
}

type write struct{ name, sql string }

func readMigrations(t *testing.T, source engine) (script []migration) {
	t.Helper()
	path := "testdata/migrations/mysql.sql"
	if source == postgres {
		path = "testdata/migrations/postgres.sql"
	}
	text, err := os.ReadFile(path)
	must(t, err)
	for _, part := range strings.Split(string(text), "\n-- migration: ")[1:] {
		name, body, _ := strings.Cut(part, "\n")
		m := migration{name: name, statements: splitStatements(body)}
		for line := range strings.Lines(body) {
			label, rest, _ := strings.Cut(line, ":")
			switch name, isWrite := strings.CutPrefix(label, "-- write "); {
			case isWrite:
				m.writes = append(m.writes, write{name, strings.TrimSpace(rest)})
			case label == "-- reloads":
				m.reloads = strings.Fields(rest)
			case label == "-- logs":
				m.logs = append(m.logs, strings.TrimSpace(rest))
			}
		}
		script = append(script, m)
	}
	if len(script) <= 30 {
		t.Fatalf("%s has only %d migrations", path, len(script)-1)
	}
	return script
}

// An application writes to its tables without a pause, and migrates them. Any failure of either fails the test.
type application struct {
	*database
	// mu is held for reading during a write.
	mu     sync.RWMutex
	writes []write
	turn   atomic.Int64
	stop   func()
}

func startApplication(d *database, schema migration) *application {
	a := &application{database: d}
	a.migrate(schema)
	first, second := keepDoing(d.t, 4*time.Millisecond, a.writeNext), keepDoing(d.t, 4*time.Millisecond, a.writeNext)
	a.stop = func() { first(); second() }
	return a
}

func (a *application) writeNext() error {
	a.mu.RLock()
	defer a.mu.RUnlock()
	turn := a.turn.Add(1)
	return a.write(a.writes[int(turn)%len(a.writes)], turn)
}

func (a *application) write(w write, turn int64) error {
	statement := strings.NewReplacer("$n", strconv.FormatInt(1000+turn, 10), "$r", strconv.Itoa(21+rand.IntN(80))).Replace(w.sql)
	if _, err := a.pool.ExecContext(context.Background(), statement); err != nil {
		return fmt.Errorf("the promise Harmless is broken, as the application's %s fails: %w", statement, err)
	}
	return nil
}

// migrate ends with one of each write, so that every table has changes between any two migrations.
func (a *application) migrate(m migration) {
	a.t.Helper()
	a.mu.Lock()
	a.writes = slices.DeleteFunc(a.writes, func(old write) bool {
		return slices.ContainsFunc(m.writes, func(w write) bool { return w.name == old.name })
	})
	a.mu.Unlock()
	a.exec(m.statements...)
	a.mu.Lock()
	a.writes = slices.DeleteFunc(append(a.writes, m.writes...), func(w write) bool { return w.sql == "" })
	a.mu.Unlock()
	for _, w := range a.writes {
		must(a.t, a.write(w, a.turn.Add(1)))
	}
}
