// Package release holds the present code to what each release wrote, sent and offered.
//
// Each folder in testdata was made by one release, through scripts/write-fixture.sh, and never changes after it.
// It has three homes, in which every Replicat and the Pump have stopped half-way through their trail:
//
//	sync:  MariaDB stock → SYNCE → aa → SYNCR → SQLite stock.db
//	east:  PostgreSQL origin → CAP → aa → REPPG → PostgreSQL shop, with a discard and the heartbeat
//	                                  └→ PMP
//	west:                                 └→ bb, encrypted → REPMY → MariaDB shop
//
// Beside them are the databases as SQL, the binary log, what some commands printed, the bytes of a Pump's
// session, the public surface, and the rows that the targets must end with. The folder kafka has topics with the
// first half of east's trail and its events, and the two groups that sent those. A large file is stored with gzip.
//
// The files are as the product wrote them, on a host named example, in /tmp/strait-fixture. A test's copy
// differs in what ties it to servers: their ports, and the identity of the PostgreSQL target, which a dump lacks.
// The PostgreSQL source cannot be restored with its slot, so CAP is read but not run.
package release
