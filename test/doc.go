// Package test runs the strait binary against real database servers, as its users do.
//
// A test starts from newPair, which gives it two empty databases and a home:
//
//	p := newPair(t)
//	p.source.Exec(`CREATE TABLE t (id int PRIMARY KEY)`)
//	p.startSync()
//	p.wait()
//	p.source.Exec(`INSERT INTO t VALUES (1)`)
//	p.wait()
//	p.requireEqual()
//
// The harness is in the harness_*_test.go files. Its methods fail the test on any error, so they belong on the test's
// own goroutine. No test sleeps in the hope that something happens: it uses wait, syncOnce or eventually.
//
// Three more files build on that. A test of groups that are set up in GGSCI starts from newSite or newChain, in
// ggsci_harness_test.go; one of parallel apply from newBacklogSite, in parallel_harness_test.go; and one of Pumps
// from newRoute, or from newSender and its anotherHost, in pump_harness_test.go.
//
// A scenario that is only SQL needs no code: add a file to testdata/postgres, in the format that sqlCase describes.
package test
