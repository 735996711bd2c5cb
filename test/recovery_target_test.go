package test

import (
	"path/filepath"
	"strings"
	"testing"

	"strait/internal/testkit"
)

// A dump that is restored into a new database has the checkpoint, but not the old database's identity.
func TestRecoveryIntoANewDatabaseFromADump(t *testing.T) {
	eachOperation(t, "", func(d *drill) {
		dump := filepath.Join(d.t.TempDir(), "dump.sql")
		_, err := testkit.Run(d.target.Command("pg_dump", "--no-owner", "--file", dump))
		must(d.t, err)
		d.catchUp()
		restored := newDatabase(d.t, d.target.server, "")
		d.t.Cleanup(func() { must(d.t, restored.drop()) })
		_, err = testkit.Run(restored.Command("psql", "--quiet", "--set=ON_ERROR_STOP=1", "--file", dump))
		must(d.t, err)
		if d.target = restored; d.managed {
			d.run(strings.Replace(storeLogin(restored, "tgt"), "ADD", "REPLACE", 1))
		}

		d.refusal(d.replicat, "restored from a dump", "dirchk/"+d.replicat+".cpr")
		if d.remove("dirchk/" + d.replicat + ".cpr"); d.managed {
			d.run(addReplicat)
			d.run(answer{d.t, d.refusal(d.replicat, "an earlier group")}.find(`(ALTER REPLICAT [^;]*);`)[0])
		}
		d.requireRecovery()
		d.requireNoReload()
	})
}
