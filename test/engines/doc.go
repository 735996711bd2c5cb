// Package engines runs the strait binary between databases of different engines.
//
// A conformance test is written once, and conform runs it for pairings of a source and a target:
//
//	conform(t, func(p *pair) {
//		p.source.exec(`CREATE TABLE t (id int PRIMARY KEY)`, `INSERT INTO t VALUES (1)`)
//		p.syncOnce()
//		p.requireEqual()
//	})
//
// The pairings are those that involve the server that scripts/with-mysql.sh names. By default each test takes a few,
// which between them have every engine on each side; the flag -all takes every one.
//
// A regression in following schema changes is one more migration in testdata/migrations. The flags -migration-seed and
// -migration-rounds choose the kills that those run under.
//
// To add an engine, implement the interface engine, as harness_sqlite_test.go does, and list it in
// harness_matrix_test.go. The harness shares no code with the product's converters: each side is read with its own
// driver and SQL.
package engines
