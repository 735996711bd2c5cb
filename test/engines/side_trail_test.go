package engines

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
)

// A Replicat that is not running holds the load up, for longer than the source keeps its log.
func TestALoadOutlivesTheBinaryLog(t *testing.T) {
	if !*wholeMatrix {
		t.Skip("loads 160 MB")
	}
	t.Parallel()
	j := newJournal(t, nil)
	j.source.exec(`CREATE TABLE big (id int PRIMARY KEY, body longtext)`)
	for id := range 160 {
		j.source.exec(fmt.Sprintf(`INSERT INTO big VALUES (%d, REPEAT('x', 1000000))`, id))
	}
	j.ggsci("CREATE SUBDIRS", storeLogin(j.source, "src"), storeLogin(j.target, "tgt"))
	j.writeTables("DDL INCLUDE MAPPED\nTABLE $from.*;")
	j.writeMaps(1, "CREATETABLES\nMAP $from.*, TARGET $to.*;")
	j.startManager()
	j.ggsci("ADD EXTRACT cap, TRANLOG, BEGIN NOW", "ADD EXTTRAIL ./dirdat/aa, EXTRACT cap", "ADD REPLICAT app1, EXTTRAIL ./dirdat/aa", "START cap")
	eventually(t, "capture goes on beside the load", func() bool { return strings.Contains(j.read("ggserr.log"), "Capturing into the side trail") })

	j.write(3)
	j.source.exec(`ALTER TABLE journal ADD note varchar(9) DEFAULT 'old'`, `DELETE FROM big WHERE id > 2`, `FLUSH BINARY LOGS`, `UPDATE journal SET note = 'the last'`)
	eventually(t, "the side trail has the last change", func() bool { return strings.Contains(j.read("dirdat/aa.side000000000"), "the last") })
	j.purge()
	// The load gives way, or this would wait until the Replicat is started.
	j.source.exec(`SET lock_wait_timeout = 30`, `ALTER TABLE big ADD n int DEFAULT 5`)
	must(t, syscall.Kill(j.groupNamed("CAP").Pid, syscall.SIGKILL))
	eventually(t, "Extract has died", func() bool { return j.groupNamed("CAP").State == "ABENDED" })
	j.startShaped("ER *")
	j.requireEqual()
}
