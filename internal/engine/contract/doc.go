// Package contract has only tests. They hold every engine's target, as adapt wraps it, to
// the parts of replicat.Target that mappings, rules for errors and schema changes rely on.
package contract
