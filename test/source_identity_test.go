package test

import (
	"strings"
	"testing"
)

// incompressible is SQL for text of 32 bytes for each of n, which PostgreSQL must store out of line from 2 kB on.
func incompressible(n string) string {
	return `(SELECT string_agg(md5(random()::text), '') FROM generate_series(1, ` + n + `))`
}

func TestRowsAreFoundByTheirIdentity(t *testing.T) {
	t.Parallel()
	large := incompressible("80")
	for _, c := range []struct {
		name, create string
		changes      []string
	}{
		{"key changes beside an unchanged large value",
			`CREATE TABLE t (id int PRIMARY KEY, n int, big text); INSERT INTO t VALUES (1, 0, ` + large + `)`,
			[]string{`UPDATE t SET id = 2`, `INSERT INTO t VALUES (1, 0, ` + large + `)`, `UPDATE t SET id = id + 10, n = 1`}},
		{"key is stored out of line",
			`CREATE TABLE t (id text, part int, n int, PRIMARY KEY (id, part)); INSERT INTO t VALUES (` + large + `, 1, 0), (` + large + `, 2, 0)`,
			[]string{`UPDATE t SET n = 1`, `UPDATE t SET part = 3 WHERE part = 1`, `DELETE FROM t WHERE part = 2`}},
		{"identity is another index than the primary key",
			`CREATE TABLE t (id int PRIMARY KEY, code text NOT NULL UNIQUE, n int); ALTER TABLE t REPLICA IDENTITY USING INDEX t_code_key;
			INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2), (3, 'c', 3)`,
			[]string{`UPDATE t SET id = 9 WHERE id = 1`, `UPDATE t SET id = 1 WHERE id = 2`, `UPDATE t SET id = 2, code = 'z' WHERE id = 9`, `DELETE FROM t WHERE id = 3`}},
		{"identity is FULL beside a primary key",
			`CREATE TABLE t (id int PRIMARY KEY, doc json, big text); ALTER TABLE t REPLICA IDENTITY FULL;
			INSERT INTO t VALUES (1, '{}', ` + large + `), (2, NULL, NULL)`,
			[]string{`UPDATE t SET doc = '[1]' WHERE id = 1`, `UPDATE t SET id = 5 WHERE id = 1`, `DELETE FROM t WHERE id = 2`}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			p := newPair(t)
			p.source.Exec(c.create)
			p.syncOnce()
			execEach(p.source, c.changes)
			p.syncOnce()
			p.requireEqual()
		})
	}
}

func TestPublishingNeverBreaksTheApplication(t *testing.T) {
	t.Parallel()
	p := newPair(t, asOwner)
	tables := []string{"keyless", "deferred", "nullable", "index_dropped", "nothing", "leaf", "was_full"}
	p.source.Exec(`CREATE TABLE keyless (n int); CREATE TABLE deferred (n int PRIMARY KEY DEFERRABLE); CREATE TABLE nullable (n int UNIQUE);
		CREATE TABLE index_dropped (n int NOT NULL); CREATE UNIQUE INDEX gone ON index_dropped (n);
		ALTER TABLE index_dropped REPLICA IDENTITY USING INDEX gone; DROP INDEX gone;
		CREATE TABLE nothing (n int PRIMARY KEY); ALTER TABLE nothing REPLICA IDENTITY NOTHING;
		CREATE TABLE root (n int) PARTITION BY RANGE (n); ALTER TABLE root REPLICA IDENTITY FULL; CREATE TABLE leaf PARTITION OF root DEFAULT;
		CREATE TABLE was_full (n int); ALTER TABLE was_full REPLICA IDENTITY FULL`)
	application := func(tables ...string) {
		for _, name := range tables {
			p.source.Exec(strings.ReplaceAll(`INSERT INTO @ VALUES (1), (2); DELETE FROM @ WHERE n = 2; UPDATE @ SET n = n * 10 WHERE n = 1;
				UPDATE @ SET n = (SELECT max(n) + 1 FROM @) WHERE n = 10`, "@", name))
		}
	}
	p.requireFailure(p.strait(p.syncArgs("--once")...), tables[:len(tables)-1]...)
	p.syncOnce("--yes")
	application(tables...)
	p.source.Exec(`CREATE TABLE later (n int)`)
	application("later")
	if output := p.syncOnce().Output(); !strings.Contains(output, "public.later is not replicated") {
		t.Errorf("no warning about the new table:\n%s", output)
	}
	p.source.Exec(`DROP TABLE later`)
	p.requireEqual()

	p.mustStrait("teardown", "--yes")
	application(tables...)
	const want = "deferred d, index_dropped d, keyless d, leaf d, nothing n, nullable d, was_full f"
	if got := p.source.Text(`SELECT string_agg(relname || ' ' || relreplident::text, ', ' ORDER BY relname) FROM pg_class
		WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace`); got != want {
		t.Errorf("identities after teardown: %s, want %s", got, want)
	}
}

// changeSinceTheChecks starts sync, and runs SQL between its survey and its publication.
func changeSinceTheChecks(p *pair, sql string, flags ...string) *syncRun {
	p.source.Exec(`CREATE TABLE keyless (n int); CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE u (id int PRIMARY KEY); CREATE TABLE v (LIKE u INCLUDING ALL);
		INSERT INTO t VALUES (1); INSERT INTO u VALUES (1)`)
	reader := p.source.Session()
	reader.Exec(`BEGIN; LOCK keyless IN ACCESS SHARE MODE`)
	run := p.startSync(append(flags, "--yes")...)
	eventually(p.t, "sync waits to alter the keyless table", func() bool {
		return p.source.Int(`SELECT count(*) FROM pg_locks WHERE relation = 'keyless'::regclass AND NOT granted`) > 0
	})
	p.source.Exec(sql)
	reader.Exec(`COMMIT`)
	return run
}

func TestTableThatLostItsKeySinceTheChecksIsNotPublished(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	run := changeSinceTheChecks(p, `ALTER TABLE t DROP CONSTRAINT t_pkey`, "--no-ddl")
	p.requireFailure(run.Result(), "public.t", "replica identity")
	p.source.Exec(`UPDATE t SET id = 2`)
}

func TestChangesSinceTheChecksAreFollowed(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	changeSinceTheChecks(p, `ALTER TABLE t DROP CONSTRAINT t_pkey, ADD n int DEFAULT 1; ALTER TABLE u RENAME TO w; DROP TABLE v; CREATE TABLE x AS TABLE w`)
	p.source.Exec(`UPDATE t SET id = 2; UPDATE x SET id = 2`)
	p.settleSchema()
}

func TestPartitionsAndInheritance(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.source.Exec(`CREATE TABLE root (id int, region int, note text, PRIMARY KEY (id, region)) PARTITION BY LIST (region);
		CREATE TABLE plain PARTITION OF root FOR VALUES IN (1);
		CREATE TABLE shuffled (note text, gone int, region int NOT NULL, id int NOT NULL); ALTER TABLE shuffled DROP gone;
		ALTER TABLE root ATTACH PARTITION shuffled FOR VALUES IN (2);
		CREATE TABLE branch PARTITION OF root FOR VALUES IN (3) PARTITION BY HASH (id);
		CREATE TABLE twig0 PARTITION OF branch FOR VALUES WITH (MODULUS 2, REMAINDER 0);
		CREATE TABLE twig1 PARTITION OF branch FOR VALUES WITH (MODULUS 2, REMAINDER 1);
		INSERT INTO root SELECT n, n % 3 + 1, ` + incompressible("80") + ` FROM generate_series(1, 30) n;
		CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE child (extra text, PRIMARY KEY (id)) INHERITS (parent);
		INSERT INTO parent VALUES (1), (2); INSERT INTO child VALUES (1, 'x'), (3, 'y')`)
	p.syncOnce()
	p.requireEqual()
	p.requireEqualDefinitions()
	execEach(p.source, []string{
		`UPDATE root SET region = region % 3 + 1 WHERE id < 20`, `UPDATE root SET id = id + 100 WHERE region = 3`,
		`DELETE FROM root WHERE id % 5 = 0`, `TRUNCATE twig0`, `UPDATE shuffled SET note = 'short'`,
		`DELETE FROM ONLY parent WHERE id = 1`, `UPDATE parent SET id = id + 10`,
	})
	p.syncOnce()
	p.requireEqual()
}

func TestExcludedPartition(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.source.Exec(`CREATE TABLE root (id int, region int) PARTITION BY LIST (region);
		CREATE TABLE kept PARTITION OF root (PRIMARY KEY (id)) FOR VALUES IN (1); CREATE TABLE cold PARTITION OF root FOR VALUES IN (2);
		INSERT INTO root VALUES (1, 1), (2, 2), (3, 1), (4, 2)`)
	p.syncOnce("--exclude", "cold*")
	p.source.Exec(`UPDATE root SET region = 3 - region WHERE id <= 2; CREATE TABLE colder PARTITION OF root FOR VALUES IN (3)`)
	p.syncOnce()
	p.requireEqual("public.kept")
	if rows := p.target.Int(`SELECT count(*) FROM root`); rows != 2 {
		t.Errorf("the target has %d rows, want only the 2 of the kept partition", rows)
	}
}

func TestRowSecurityNeverThinsALoad(t *testing.T) {
	t.Parallel()
	p := newPair(t, asOwner)
	p.source.Exec(`CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2);
		CREATE POLICY first_only ON t USING (id = 1); ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY`)
	p.requireFailure(p.strait(p.syncArgs("--once")...), "Row security", "public.t", "BYPASSRLS")
	p.source.AsSuperuser().Exec(`ALTER ROLE ` + p.source.role + ` BYPASSRLS`)
	p.syncOnce()
	p.requireEqual()
}
