// Package layout checks the house rules that docs/development.md states: the order of the packages, their comments,
// who may know an engine, and the manual's links. It reads the tree and runs nothing.
//
// Each check is a function of a file system, and is also given small trees that break its rule.
package layout
