package torture

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"strait/internal/testkit/suite"
)

const (
	accounts    = 200
	bulkRows    = 4000
	archiveRows = 12000
	// An item changes its key after so many transactions, and is deleted after so many.
	itemMoves, itemLives = 20, 60
	// The giant transaction has 192 MB.
	giantRows, giantWidth = 4000, 48000
)

// Each transaction ends by taking the next ticket from the clock, whose lock puts the tickets in the order of the commits. It
// notes in the ledger, which has no key, what it has added to the accounts and to bulk. So one query tells whether a database is as
// the source was after some commit. The other tables are reloaded, and so are compared only at rest.
var schema = []string{
	`CREATE TABLE clock (id int PRIMARY KEY, n int NOT NULL)`,
	`CREATE TABLE ledger (ticket int, amount int, hits int)`,
	`CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL)`,
	`CREATE TABLE items (id int PRIMARY KEY, code int NOT NULL UNIQUE)`,
	`CREATE TABLE bulk (id int PRIMARY KEY, hits int NOT NULL, filler varchar(200))`,
	`CREATE TABLE archive (id int PRIMARY KEY, visits int NOT NULL, filler varchar(200))`,
	`CREATE TABLE visitors (account int, note varchar(40))`,
	`CREATE TABLE giant (id int PRIMARY KEY, body text)`,
	`INSERT INTO clock VALUES (1, 0)`,
	`INSERT INTO accounts VALUES ` + tuples(accounts, `(%d, 0)`),
	`INSERT INTO bulk SELECT id, 0, repeat('b', 200) FROM ` + numbers(bulkRows),
	`INSERT INTO archive SELECT id, 0, repeat('a', 200) FROM ` + numbers(archiveRows),
}

func tuples(n int, format string) string {
	rows := make([]string, n)
	for i := range rows {
		rows[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(rows, ", ")
}

// numbers is a table of the ids below n.
func numbers(n int) string {
	return fmt.Sprintf(`(SELECT a.id * %d + b.id AS id FROM accounts a, accounts b WHERE a.id < %d) numbers`, accounts, n/accounts)
}

func takeTicket(amount, hits int) string {
	return fmt.Sprintf(`UPDATE clock SET n = n + 1; INSERT INTO ledger SELECT n, %d, %d FROM clock; INSERT INTO items SELECT n, n FROM clock;
		UPDATE items SET id = -id WHERE id = (SELECT n - %d FROM clock); DELETE FROM items WHERE id < 0 AND id = (SELECT %d - n FROM clock);`,
		amount, hits, itemMoves, itemLives)
}

// An application writes to the source. Its own transactions cannot deadlock, so any failure outside an outage is Strait's doing.
type application struct {
	*episode
	// writing is shared by the transactions. DDL takes it alone, and so does a comparison.
	writing sync.RWMutex
	// touchingBulk keeps the large transactions apart.
	touchingBulk sync.Mutex
	migrated     int
	// tickets is roughly the last that has been taken.
	tickets atomic.Int64
}

func (a *application) start() {
	for writer := range uint64(3) {
		random := rand.New(rand.NewPCG(a.seed, 1+writer))
		a.repeat(a.pace(random, 30*time.Millisecond), func() { a.transact(transfer(random)) })
	}
	random := rand.New(rand.NewPCG(a.seed, 10))
	a.repeat(a.pace(random, 10*time.Second), func() { a.largeTransaction(random) })
}

// pace slows a writer while the target is far behind, so that a slow machine still gets over each fault.
func (a *application) pace(random *rand.Rand, longest time.Duration) func() time.Duration {
	const farBehind = 300
	return func() time.Duration {
		if a.tickets.Load()-a.audited.Load() > farBehind {
			return 10 * upTo(random, longest)
		}
		return upTo(random, longest)
	}
}

func transfer(random *rand.Rand) string {
	account, amount := random.IntN(accounts), 1+random.IntN(1000)
	visit := fmt.Sprintf(`INSERT INTO visitors (account) VALUES (%d);`, account)
	if random.IntN(5) == 0 {
		visit = fmt.Sprintf(`DELETE FROM visitors WHERE account = %d;`, account)
	}
	return fmt.Sprintf(`UPDATE accounts SET balance = balance + %d WHERE id = %d; UPDATE archive SET visits = visits + 1 WHERE id = %d;`,
		amount, account, random.IntN(archiveRows)) + takeTicket(amount, 0) + visit
}

// largeTransaction is streamed by PostgreSQL while it is open, spans trail files, and is too large for a batch.
func (a *application) largeTransaction(random *rand.Rand) {
	a.touchingBulk.Lock()
	defer a.touchingBulk.Unlock()
	touch := func(rows int) string { return fmt.Sprintf(`UPDATE bulk SET hits = hits + 1 WHERE id < %d;`, rows) }
	rows := bulkRows/4 + random.IntN(3*bulkRows/4)
	switch random.IntN(4) {
	case 0:
		a.transact(`SAVEPOINT start;` + touch(rows) + `ROLLBACK TO SAVEPOINT start;`)
	case 1:
		a.transact(touch(rows) + `SAVEPOINT half;` + touch(bulkRows) + `ROLLBACK TO SAVEPOINT half;` + takeTicket(0, rows))
	default:
		a.transact(touch(rows) + takeTicket(0, rows))
	}
	a.tally.add("workload: large transactions", 1)
}

func (a *application) giantTransaction() {
	a.alone(fmt.Sprintf(`INSERT INTO giant SELECT id, repeat(md5(concat(id, '')), %d) FROM %s`, giantWidth/32, numbers(giantRows)))
	a.tally.add("workload: giant transactions", 1)
}

func (a *application) transact(statements string) {
	a.writing.RLock()
	defer a.writing.RUnlock()
	a.exec(`BEGIN;` + statements + `COMMIT`)
	a.tickets.Add(1)
}

func (a *application) alone(statements ...string) {
	a.writing.Lock()
	defer a.writing.Unlock()
	for _, statement := range statements {
		a.exec(statement)
	}
}

func (a *application) exec(statements string) {
	ctx, cancel := context.WithTimeout(a.ctx, suite.Patience)
	defer cancel()
	outages := a.source.outages.Load()
	if outages%2 == 1 {
		return
	}
	if err := a.source.exec(ctx, statements); err != nil && a.source.outages.Load() == outages && a.ctx.Err() == nil {
		a.report(harmless.broken("the application failed: %v", err))
	}
}

// migrate makes the next of a cycle of schema changes, with rows that need it.
func (a *application) migrate() {
	migrations := [][]string{
		{`ALTER TABLE accounts ADD tag int DEFAULT 7`, `UPDATE accounts SET tag = id WHERE id < 50`},
		{`CREATE TABLE extra (id int PRIMARY KEY, note varchar(40))`, `INSERT INTO extra VALUES ` + tuples(300, `(%d, 'first')`)},
		{`CREATE INDEX by_visits ON archive (visits)`},
		{`ALTER TABLE accounts RENAME COLUMN tag TO label`, `UPDATE accounts SET label = label + 1 WHERE id < 80`},
		{`ALTER TABLE extra RENAME TO moved`, `DELETE FROM moved WHERE id < 20`},
		{fmt.Sprintf(a.source.retype, "moved"), `UPDATE moved SET note = 'second' WHERE id < 100`},
		{`ALTER TABLE visitors ADD seen int DEFAULT 1`, `UPDATE visitors SET note = 'seen' WHERE account < 20`},
		{`ALTER TABLE accounts DROP COLUMN label`},
		{fmt.Sprintf(a.source.dropIndex, "by_visits")},
		{`TRUNCATE TABLE visitors`, `ALTER TABLE visitors DROP COLUMN seen`},
		{`DROP TABLE moved`},
	}
	migration := migrations[a.migrated%len(migrations)]
	a.migrated++
	a.note("migration: %.80s", migration[0])
	a.alone(migration...)
	a.tally.add("workload: migrations", 1)
}
