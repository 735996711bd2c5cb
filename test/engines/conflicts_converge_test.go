package engines

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	driver "github.com/go-sql-driver/mysql"

	"strait/internal/engine/mysql/mydb"
)

var twoWayRounds = flag.Int("two-way-rounds", 2, "how often TestTwoWritersConverge kills each of its four groups")

// In convergingMaps, $max is USEMAX on one side and USEMAXEQ on the other.
const convergingMaps = `MAP $from.accounts, TARGET $to.accounts, COMPARECOLS (ON UPDATE ALL),
		RESOLVECONFLICT (UPDATEROWEXISTS, (money, USEDELTA, COLS (balance)), (DEFAULT, $max (changed_at)));
	MAP $from.profiles, TARGET $to.profiles,
		RESOLVECONFLICT (INSERTROWEXISTS, (DEFAULT, $max (changed_at))),
		RESOLVECONFLICT (UPDATEROWEXISTS, (DEFAULT, $max (changed_at)));`

const sharedAccounts = 20

// rivalWrites is what the applications of both sides have committed.
type rivalWrites struct {
	count atomic.Int64
	cents [sharedAccounts]atomic.Int64
}

// start writes to accounts, and to profiles that both sides create at about the same time. Clocks
// show whole seconds, so that ties are common.
func (w *rivalWrites) start(d *database, site string) (stop func()) {
	tick, upsert := `interval '1 microsecond'`, `ON CONFLICT (id) DO UPDATE SET`
	if d.engine != postgres {
		tick, upsert = `INTERVAL 1 MICROSECOND`, `ON DUPLICATE KEY UPDATE`
	}
	return keepDoing(d.t, 2*time.Millisecond, func() error {
		now, n := time.Now().UTC().Format(time.DateTime), w.count.Add(1)
		set := func(table string) string {
			return fmt.Sprintf(`note = '%s%d', changed_at = greatest(TIMESTAMP '%s', %s.changed_at + %s)`, site, n, now, table, tick)
		}
		id, cents := rand.IntN(sharedAccounts), rand.IntN(2001)-1000
		statement := fmt.Sprintf(`UPDATE accounts SET balance = balance + %d * 0.01, %s WHERE id = %d`, cents, set("accounts"), id)
		if rand.IntN(3) == 0 {
			statement, cents = fmt.Sprintf(`INSERT INTO profiles VALUES (%d, '%s', '%s') %s %s`, n/20, site, now, upsert, set("profiles")), 0
		}
		_, err := d.pool.ExecContext(context.Background(), statement)
		if refusal, ok := errors.AsType[*driver.MySQLError](err); ok && refusal.Number == mydb.Deadlock {
			return nil // it is rolled back: InnoDB may choose an upsert that waits for Replicat's insert
		}
		w.cents[id].Add(int64(cents))
		return err
	})
}

// TestTwoWritersConverge has two databases write to the same rows, while the groups between them are killed.
func TestTwoWritersConverge(t *testing.T) {
	if skipWhenShort(t); underTest(t) != mariadb {
		t.Skip("the run on MariaDB covers this")
	}
	conformOn(t, sameEngines, func(p *pair) {
		for _, d := range []*database{p.source, p.target} {
			d.exec(`CREATE TABLE accounts (id int PRIMARY KEY, balance decimal(14,2) NOT NULL, note varchar(20), changed_at timestamp(6) NULL)`,
				`CREATE TABLE profiles (id int PRIMARY KEY, note varchar(20), changed_at timestamp(6) NULL)`,
				`INSERT INTO accounts VALUES `+tuples(sharedAccounts, `(%d, 0, NULL, '2020-01-01 00:00:00')`))
		}
		groups := p.addBothWays([]string{"accounts", "profiles"}, strings.ReplaceAll(convergingMaps, "$max", "USEMAX"), strings.ReplaceAll(convergingMaps, "$max", "USEMAXEQ"))

		var writes rivalWrites
		stopA, stopB := writes.start(p.source, "a"), writes.start(p.target, "b")
		for range *twoWayRounds {
			for _, i := range rand.Perm(len(groups)) {
				due := writes.count.Load() + 20 + rand.Int64N(200)
				eventually(p.t, "more has been written", func() bool { return writes.count.Load() >= due })
				must(p.t, syscall.Kill(p.runningPid(groups[i]), syscall.SIGKILL))
				eventually(p.t, groups[i]+" has died", func() bool { return p.groupNamed(groups[i]).State == "ABENDED" })
				p.ggsci("START " + groups[i])
			}
		}
		stopA()
		stopB()
		p.strait("wait")

		for _, query := range []string{`SELECT id, balance, note, changed_at FROM accounts`, `SELECT id, note, changed_at FROM profiles`} {
			p.target.requireRowsOf(query, p.source.rowsOf(query))
		}
		for id := range sharedAccounts {
			p.target.requireList(fmt.Sprintf(`SELECT id FROM accounts WHERE id = %d AND balance * 100 = %d`, id, writes.cents[id].Load()), fmt.Sprint(id))
		}
		log := p.read("ggserr.log")
		updates, inserts := strings.Count(log, "Conflict UPDATEROWEXISTS"), strings.Count(log, "Conflict INSERTROWEXISTS")
		p.t.Logf("%d writes met %d conflicts of updates and %d of inserts, with %d ties", writes.count.Load(), updates, inserts, strings.Count(log, "in a tie"))
		if updates < 100 || inserts == 0 {
			p.t.Error("that is too few conflicts to prove anything")
		}
	})
}

// runningPid fails the test if the group has stopped by itself.
func (p *pair) runningPid(group string) int {
	p.t.Helper()
	g := p.groupNamed(group)
	if g.State != "RUNNING" || g.Pid <= 0 {
		p.t.Fatalf("%s is %s: %s", group, g.State, g.Error)
	}
	return g.Pid
}

// addBothWays starts an Extract and a Replicat in each direction, without a load, and returns their names.
func (p *pair) addBothWays(tables []string, there, back string) (groups []string) {
	p.t.Helper()
	p.ggsci("CREATE SUBDIRS", storeLogin(p.source, "a"), storeLogin(p.target, "b"))
	p.startManager()
	for _, way := range []struct {
		from, to       string
		source, target *database
		maps           string
	}{{"a", "b", p.source, p.target, there}, {"b", "a", p.target, p.source, back}} {
		way.source.allowBothWays()
		extract, replicat, trail := "cap"+way.from, "app"+way.to, "./dirdat/"+way.from+way.to
		statements, commands := []string{"EXTRACT " + extract, "USERIDALIAS " + way.from, "EXTTRAIL " + trail}, []string{"DBLOGIN USERIDALIAS " + way.from}
		for _, table := range tables {
			name := way.source.schema + "." + table
			statements, commands = append(statements, "TABLE "+name+";"), append(commands, "ADD TRANDATA "+name+" ALLCOLS")
		}
		p.writeParams(extract, statements...)
		p.writeParams(replicat, "REPLICAT "+replicat, "USERIDALIAS "+way.to, strings.NewReplacer("$from", way.source.schema, "$to", way.target.schema).Replace(way.maps))
		p.ggsci(append(commands, "ADD EXTRACT "+extract+", TRANLOG, BEGIN NOW", "ADD EXTTRAIL "+trail+", EXTRACT "+extract, "ADD REPLICAT "+replicat+", EXTTRAIL "+trail)...)
		groups = append(groups, strings.ToUpper(extract), strings.ToUpper(replicat))
	}
	p.startShaped("ER *")
	return groups
}

// allowBothWays lets the user be both a source's and a target's.
func (d *database) allowBothWays() {
	if d.engine != postgres {
		d.exec(fmt.Sprintf(`GRANT ALL ON %[1]s.* TO %[1]s; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO %[1]s`, d.schema))
	}
}
