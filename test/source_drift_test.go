package test

import (
	"strings"
	"testing"
)

const driftTables = `CREATE TABLE witness (id int PRIMARY KEY);
	CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1);
	CREATE TABLE root (id int PRIMARY KEY) PARTITION BY LIST (id);
	CREATE TABLE leaf1 PARTITION OF root FOR VALUES IN (1); CREATE TABLE leaf2 PARTITION OF root FOR VALUES IN (2)`

// Each drift is one transaction, in which @ stands for the publication's name.
var drifts = []struct {
	name, sql, want  string
	alsoWhileRunning bool
}{
	{"add column", `ALTER TABLE t ADD m int DEFAULT 7; INSERT INTO t VALUES (2, 2, 2)`, "public.t has changed", true},
	{"drop column", `ALTER TABLE t DROP n; INSERT INTO t VALUES (2)`, "public.t has changed", false},
	{"retype column", `ALTER TABLE t ALTER n TYPE bigint`, "public.t has changed", true},
	{"rename column", `ALTER TABLE t RENAME n TO m; UPDATE t SET m = 2`, "public.t has changed", false},
	{"drop column and add it again", `ALTER TABLE t DROP n; ALTER TABLE t ADD n int`, "public.t has changed", true},
	{"rewrite column in its own type", `ALTER TABLE t ALTER n TYPE int USING n * 100`, "rewritten", true},
	{"drop table", `DROP TABLE t`, "it was dropped", true},
	{"drop table and create it again", `DROP TABLE t; CREATE TABLE t (id int PRIMARY KEY, n int)`, "it was dropped", false},
	{"rename table", `ALTER TABLE t RENAME TO u`, "renamed to public.u", false},
	{"change key", `ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (n); DELETE FROM t`, "replica identity", false},
	{"new partition", `CREATE TABLE leaf3 PARTITION OF root FOR VALUES IN (3); INSERT INTO root VALUES (3)`, "new partition, public.leaf3", true},
	{"detach partition", `ALTER TABLE root DETACH PARTITION leaf2`, "detached", false},
	{"drop publication", `DROP PUBLICATION @; INSERT INTO t VALUES (2, 2)`, "publication", true},
	{"replace publication", `DROP PUBLICATION @; INSERT INTO t VALUES (2, 2); CREATE PUBLICATION @ FOR TABLE witness, t, leaf1, leaf2`, "publication", false},
	{"unpublish table for a while", `ALTER PUBLICATION @ DROP TABLE t; DELETE FROM t; ALTER PUBLICATION @ ADD TABLE t`, "publication", false},
	{"unpublish deletes for a while", `ALTER PUBLICATION @ SET (publish = 'insert'); DELETE FROM t;
		ALTER PUBLICATION @ SET (publish = 'insert, update, delete, truncate')`, "publication", false},
}

// causeDrift commits a transaction that must still arrive, and then the drift.
func causeDrift(p *pair, sql string) {
	p.source.Exec(`INSERT INTO witness VALUES (1)`)
	p.source.Exec(strings.ReplaceAll(sql, "@", p.source.Text(`SELECT pubname FROM pg_publication`)))
}

func TestDriftWhileStopped(t *testing.T) {
	t.Parallel()
	for i, drift := range drifts {
		t.Run(drift.name, func(t *testing.T) {
			if i%2 == 1 {
				onlyThorough(t)
			}
			t.Parallel()
			p := newPair(t)
			p.source.Exec(driftTables)
			p.syncOnce("--no-ddl")
			causeDrift(p, drift.sql)
			p.requireFailure(p.strait(p.syncArgs("--once", "--no-ddl")...), drift.want, "strait reload")
			p.requireEqual("public.witness")
			// Neither a second try nor a later change to the catalog makes the trouble go away.
			p.source.Exec(`GRANT SELECT ON ALL TABLES IN SCHEMA public TO PUBLIC`)
			p.requireFailure(p.strait(p.syncArgs("--once", "--no-ddl")...), drift.want)
			if strings.Contains(drift.sql, "PUBLICATION") && drift.name != "unpublish table for a while" {
				return
			}
			// Following it from now on does.
			p.setExtractDDL(true)
			p.syncOnce()
			p.requireEqualDefinitions()
			p.requireEqual()
		})
	}
}

func TestDriftWhileRunning(t *testing.T) {
	t.Parallel()
	for _, drift := range drifts {
		if !drift.alsoWhileRunning {
			continue
		}
		t.Run(drift.name, func(t *testing.T) {
			t.Parallel()
			p := newPair(t)
			p.source.Exec(driftTables)
			run := p.startSync("--no-ddl")
			p.wait()
			causeDrift(p, drift.sql)
			p.requireFailure(p.strait("wait", "--timeout", "500ms"))
			p.requireFailure(run.Result(), drift.want, "strait reload")
			p.requireEqual("public.witness")
		})
	}
}

func TestMaintenanceIsNotDrift(t *testing.T) {
	t.Parallel()
	p := newPair(t, asOwner)
	p.source.Exec(driftTables)
	p.source.Exec(`ALTER TABLE t ADD backfilled int DEFAULT 7`)
	run := p.startSync()
	p.wait()
	execEach(p.source, []string{
		`VACUUM FULL t`, `CLUSTER t USING t_pkey`, `REINDEX TABLE CONCURRENTLY t`, `ANALYZE t`, `TRUNCATE t`, `CREATE INDEX ON t (n)`,
		`ALTER TABLE t REPLICA IDENTITY FULL`, `INSERT INTO t VALUES (1, 1), (2, 2)`, `UPDATE t SET id = 3 WHERE id = 1`,
	})
	p.wait()
	run.Stop()
	// Had the table's new file not been remembered, this would look like a rewrite.
	p.source.Exec(`ALTER TABLE t ALTER n SET NOT NULL, ALTER n SET DEFAULT 0, ADD CHECK (n >= 0); DELETE FROM t WHERE id = 2`)
	p.source.AsSuperuser().Exec(`ALTER PUBLICATION ` + p.source.Text(`SELECT pubname FROM pg_publication`) + ` OWNER TO CURRENT_USER`)
	p.syncOnce()
	p.requireEqual()
}
