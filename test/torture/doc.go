// Package torture runs the whole chain under a seeded campaign of faults, and checks each of Strait's promises by name.
// docs/faults.md gives the method and the figures.
//
// A campaign is a series of episodes. Each has new databases and homes (chain_test.go), an application that writes to the
// source (application_test.go), and a script (episode_test.go) that sets a scene, strikes with a fault (faults_test.go)
// and has the promises checked (promises_test.go). A new fault is one more entry in episode.faults.
//
// Each file in testdata/sabotage breaks the product on purpose, and names the test that must notice (sabotage_test.go).
package torture
