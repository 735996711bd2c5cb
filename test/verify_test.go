package test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"strait/internal/verify"
)

func (p *pair) requireVerified(phrases ...string) {
	p.t.Helper()
	result := p.mustStrait("verify")
	for _, phrase := range append(phrases, "Source and target are equal") {
		if !strings.Contains(result.Stdout, phrase) {
			p.t.Fatalf("want %q in the output, but %s", phrase, result)
		}
	}
}

// The first accounts are out of pgbench's way, so that a wrong one is found before Replicat stops on it.
func TestVerifyUnderPgbench(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.source.InitPgbench(1, "--init-steps=dtp")
	p.source.Exec(`INSERT INTO pgbench_branches VALUES (1, 0); INSERT INTO pgbench_tellers SELECT n, 1, 0 FROM generate_series(1, 10) n;
		INSERT INTO pgbench_accounts SELECT n, 1, 0, '' FROM generate_series(-9, 5000) n`)
	writers := p.source.StartPgbench("--rate=200")
	run := p.startSync("--yes")
	p.wait()
	rounds := 20
	if testing.Short() {
		rounds = 3
	}
	for range rounds {
		p.requireVerified("4 equal")
	}

	p.target.Exec(`DELETE FROM pgbench_accounts WHERE aid = -1; INSERT INTO pgbench_accounts VALUES (-20, 1, 0, '');
		UPDATE pgbench_accounts SET abalance = 5 WHERE aid = -2; UPDATE pgbench_tellers SET filler = 'x' WHERE tid = 3;
		INSERT INTO pgbench_history (tid) VALUES (0), (0)`)
	p.source.Exec(`INSERT INTO pgbench_history (tid) VALUES (0)`)
	result := p.strait("verify", "--tables", "pgbench_accounts,pgbench_history")
	p.requireFailure(result, "public.pgbench_accounts: 1 missing, 1 extra, 1 differing, of 5,010 rows", "missing   (aid=-1)\n", "extra     (aid=-20)\n",
		"differing (aid=-2) in abalance\n", "extra     (tid=0, bid=NULL, aid=NULL, delta=NULL, mtime=NULL, filler=NULL), 2 copies", "2 tables", "--repair")

	var report verify.Report
	must(t, json.Unmarshal([]byte(p.mustStrait("verify", "--repair", "--json").Stdout), &report))
	if accounts := report.Tables[0]; !report.Equal() || accounts.Outcome != verify.Repaired || accounts.Wrong() != 3 || *accounts.Differences[0].Key[0].Value == "" {
		t.Fatalf("the repair's report is %+v", report)
	}
	p.requireVerified("4 equal")

	// Every transaction changes the one branch.
	p.target.Exec(`DELETE FROM pgbench_branches`)
	p.requireFailure(run.Result(), "no such row")
	answer{t, p.mustStrait("verify", "--repair").Stdout}.says("public.pgbench_branches: repaired: 1 missing", "Run strait sync again")
	run = p.startSync()
	awaitStreamedRows(run, "pgbench_history", 50)
	writers.Stop()
	p.wait()
	p.requireEqual()
	run.Stop()
}

func TestVerifyWithGroupsStopped(t *testing.T) {
	t.Parallel()
	p := newPair(t, asOwner)
	p.requireFailure(p.strait("verify"), "no replication is set up")
	p.source.Exec(`CREATE TABLE parent (id int PRIMARY KEY, name text UNIQUE, n int);
		CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES parent ON DELETE CASCADE);
		CREATE TABLE part (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF part FOR VALUES FROM (0) TO (10); CREATE TABLE high PARTITION OF part DEFAULT;
		CREATE TABLE mail (id int PRIMARY KEY, address text UNIQUE); INSERT INTO mail VALUES (1, 'a'), (2, 'b');
		INSERT INTO parent SELECT n, 'p' || n, 0 FROM generate_series(1, 5) n; INSERT INTO child SELECT n, n FROM generate_series(1, 5) n;
		INSERT INTO part SELECT n, 'v' FROM generate_series(1, 20) n`)
	p.syncOnce("--yes")
	p.requireVerified("4 tables with 32 rows")
	p.requireFailure(p.strait("verify", "--tables", "nothing"), "nothing matches no table")

	// A plain verification applies nothing, and still compares the tables that are caught up.
	p.target.Exec(`DELETE FROM parent WHERE id = 1; UPDATE part SET v = NULL WHERE id IN (1, 11);
		UPDATE mail SET address = NULL; UPDATE mail SET address = CASE id WHEN 1 THEN 'b' ELSE 'a' END`)
	p.source.Exec(`UPDATE parent SET n = 1; UPDATE parent SET n = 2 WHERE id = 1; INSERT INTO child VALUES (6, 1)`)
	p.requireFailure(p.strait("verify"), "public.parent: not compared: REPLICAT SYNCR is not running", "public.part: 2 differing, of 20 rows")
	if p.target.Int(`SELECT sum(n) FROM parent`) != 0 {
		t.Fatal("verify has applied changes")
	}
	p.requireFailure(p.strait(append(p.syncArgs(), "--once")...), "no such row")

	// The repair cannot commit, as if it had crashed after passing over the changes.
	p.source.Exec(`DELETE FROM child WHERE id = 6`)
	p.target.Exec(`ALTER TABLE parent ADD CONSTRAINT picky CHECK (id <> 1); ALTER TABLE child DROP CONSTRAINT child_parent_fkey`)
	p.requireFailure(p.strait("verify", "--repair"), "The repair was rolled back", "key (id=1)", "An unfinished repair has passed over changes to public.parent")
	p.requireFailure(p.strait(append(p.syncArgs(), "--once")...), "a repair has passed over changes to table public.parent")

	p.target.Exec(`ALTER TABLE parent DROP CONSTRAINT picky; ALTER TABLE child ADD FOREIGN KEY (parent) REFERENCES parent ON DELETE CASCADE`)
	// What is owed is mended, whatever is named.
	if result := p.mustStrait("verify", "--repair", "--tables", "part,mail,child"); !strings.Contains(result.Stdout, "Run strait sync again") {
		t.Fatalf("want word of how to go on, but %s", result)
	}
	if _, err := os.Stat(filepath.Join(p.home, "dirchk/SYNCR.owed")); err == nil {
		t.Fatal("a table is still owed")
	}
	p.source.Exec(`UPDATE parent SET n = 3`)
	p.syncOnce()
	p.requireEqual()

	// A partition that only the target has is read too, unless another group has loaded it.
	p.target.Exec(`CREATE TABLE spare PARTITION OF part FOR VALUES FROM (100) TO (200); INSERT INTO part VALUES (100, 'x')`)
	p.requireFailure(p.strait("verify"), "public.part: 1 extra, of 20 rows", "(id=100)")
	p.target.Exec(`INSERT INTO strait.checkpoint_loaded VALUES ('OTHER', 'trail', 'public.spare')`)
	p.requireVerified("not compared: partition public.spare, which the source lacks")
	p.target.Exec(`DELETE FROM strait.checkpoint_loaded WHERE group_name = 'OTHER'`)
	answer{t, p.mustStrait("verify", "--repair").Stdout}.says("public.part: repaired: 1 extra")

	// Another group has joined a table. A repair neither deletes nor overwrites its row.
	p.target.Exec(`INSERT INTO strait.checkpoint_loaded VALUES ('OTHER', 'trail', 'shared table "public"."mail"'); INSERT INTO mail VALUES (3, 'theirs')`)
	answer{t, p.mustStrait("verify", "--repair").Stdout}.says("does not account for (1)")
	p.source.Exec(`INSERT INTO mail VALUES (3, 'ours')`)
	p.requireFailure(p.strait("verify", "--repair"), "the row that is in the way may be another source's")
	if p.target.Text(`SELECT address FROM mail WHERE id = 3`) != "theirs" {
		t.Fatal("the other group's row is overwritten")
	}
	p.target.Exec(`DELETE FROM mail WHERE id = 3; CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE check_violation; END';
		CREATE TRIGGER keep BEFORE DELETE ON mail FOR EACH ROW EXECUTE FUNCTION refuse(); ALTER TABLE mail ENABLE ALWAYS TRIGGER keep`)
	p.source.Exec(`DELETE FROM mail WHERE id = 1`)
	p.requireFailure(p.strait("verify", "--repair"), "a row that should have gone")
}

// More rows differ than are matched in memory, or mended in one go. The server respells some columns, the key among them.
func TestVerifyRepairsEveryRow(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.source.Exec(`CREATE TABLE big (id int PRIMARY KEY, v text); INSERT INTO big SELECT n, repeat('v', 1000) FROM generate_series(1, 5000) n;
		CREATE TABLE odd (host text PRIMARY KEY, amount numeric(5, 1), numbers int[], doc json, at timestamp);
		INSERT INTO odd VALUES ('10.0.0.1/32', 1.5, '{1}', '{"b": 1e2,  "a": []}', '2024-01-01 10:00:00.5');
		CREATE TABLE twice (id int PRIMARY KEY, n int); INSERT INTO twice VALUES (1, 1)`)
	p.target.Exec(`CREATE TABLE odd (host inet PRIMARY KEY, amount numeric(9, 3), numbers numeric(3, 1)[], doc jsonb, at timestamptz); CREATE TABLE twice (id int, n int)`)
	p.syncOnce("--yes")
	p.requireVerified("3 equal")
	p.target.Exec(`UPDATE big SET v = v || 'x'; UPDATE odd SET numbers = '{1.1}', doc = '{"b": 101, "a": []}'; INSERT INTO twice VALUES (1, 2), (1, 1)`)
	repair := answer{t, p.mustStrait("verify", "--repair").Stdout}
	repair.says("public.big: repaired: 5,000 differing", "and 4,990 more", `(host="10.0.0.1") in numbers, doc`, "public.twice: repaired: 2 extra")
	if p.target.Int(`SELECT count(*) FROM big WHERE length(v) = 1000`) != 5000 || p.target.Text(`SELECT array_agg(n) FROM twice`) != "{1}" {
		t.Fatal("the rows are not mended")
	}
}

func TestVerifyBeyondAPump(t *testing.T) {
	pumpScenario(t)
	sender, receiver := newRoute(t)
	sender.source.Exec(`INSERT INTO a VALUES (1), (1); INSERT INTO b VALUES (1), (2)`)
	sender.wait()
	sender.target.Exec(`DELETE FROM b WHERE n = 2`)
	sender.requireFailure(sender.strait("verify"), "this home has no Replicat")
	receiver.requireFailure(receiver.strait("verify"), "strait verify APP1 SOURCE_URL")
	receiver.requireFailure(receiver.strait("verify", sender.target.URL()), "is another database")

	// Any later commit shows that the trail has passed the snapshot, and spares the wait for a heartbeat.
	verification := receiver.start("verify", "app1", sender.source.URL())
	eventually(t, "the verification has ended", func() bool {
		sender.source.Exec(`INSERT INTO a VALUES (2)`)
		return verification.Exited()
	})
	receiver.requireFailure(verification.Result(), "public.b: 1 missing", "1 equal, 1 different")

	sender.run("STOP PMP1")
	receiver.requireFailure(receiver.strait("verify", sender.source.URL(), "--timeout", "1s"), "--timeout")
	sender.run("START PMP1")
	sender.wait() // Replicat is not left held

	// A table that only the backlog shows is still compared, once a change to it has been passed over.
	receiver.run("STOP APP1")
	must(t, os.Remove(filepath.Join(receiver.home, "dirchk/APP1.defs")))
	sender.source.Exec(`UPDATE b SET n = 3 WHERE n = 2`)
	repair := receiver.start("verify", "--repair", sender.source.URL())
	eventually(t, "the repair has ended", func() bool {
		sender.source.Exec(`INSERT INTO a VALUES (2)`)
		return repair.Exited()
	})
	answer{t, repair.Result().Stdout}.says("public.b: repaired: 1 missing", "Source and target are equal.")
	if sender.target.Int(`SELECT sum(n) FROM b`) != 4 {
		t.Fatal("the row is not mended")
	}
}
