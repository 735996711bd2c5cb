// Package testkit holds what the black-box tests and the benchmarks share: building and running the strait binary,
// polling, a faulty network, and comparing two databases. It returns errors and does not import testing.
package testkit
