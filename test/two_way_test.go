package test

import "testing"

func TestSyncFromATargetMustSayWhatBecomesOfReplicatedChanges(t *testing.T) {
	t.Parallel()
	there := newPair(t)
	there.source.Exec(`CREATE TABLE notes (n int); ALTER TABLE notes REPLICA IDENTITY FULL; INSERT INTO notes VALUES (1)`)
	there.syncOnce()
	back, onward := newPair(t), newPair(t)
	back.source, back.target, onward.source = there.target, there.source, there.target
	back.requireFailure(back.strait(back.syncArgs("--once", "--no-load", "--yes")...), "--cascade", "--two-way")
	back.syncOnce("--no-load", "--two-way", "--yes")
	onward.syncOnce("--cascade", "--yes")

	there.source.Exec(`INSERT INTO notes VALUES (2)`)
	there.target.Exec(`INSERT INTO notes VALUES (3)`)
	for _, p := range []*pair{there, back, there, back, onward} {
		p.syncOnce()
	}
	for _, p := range []*pair{there, back, onward} {
		p.requireOnTarget(`SELECT string_agg(n::text, ' ' ORDER BY n) FROM notes`, "1 2 3")
	}
	back.requireFailure(back.strait(back.syncArgs("--once", "--cascade")...), "GETREPLICATES")
}
