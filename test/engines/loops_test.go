package engines

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
)

// TestReplicatesDoNotLoop writes to both sides of a table without a key, where each echo would add a row.
func TestReplicatesDoNotLoop(t *testing.T) {
	if underTest(t) != mariadb {
		t.Skip("the run on MariaDB covers this")
	}
	conformOn(t, []pairing{{postgres, postgres}}, func(p *pair) {
		p.source.exec(`CREATE TABLE notes (n int)`)
		p.target.exec(`CREATE TABLE notes (n int)`)
		const maps = `MAP $from.notes, TARGET $to.notes;`
		groups := p.addBothWays([]string{"notes"}, maps, maps)
		for _, extract := range []string{"capa", "capb"} {
			p.writeParams(extract, p.read("dirprm/"+extract+".prm"), "IGNOREREPLICATES")
			p.ggsci("STOP "+extract, "START "+extract)
		}
		const rows = 20000
		for i, group := range groups {
			p.source.exec(fmt.Sprintf(`INSERT INTO notes SELECT generate_series(%d, %d)`, i*rows+1, (i+1)*rows))
			p.target.exec(fmt.Sprintf(`INSERT INTO notes VALUES (%d)`, -i))
			must(p.t, syscall.Kill(p.runningPid(group), syscall.SIGKILL))
			eventually(p.t, group+" has died", func() bool { return p.groupNamed(group).State == "ABENDED" })
			p.ggsci("START " + group)
		}
		p.strait("wait")
		p.strait("wait") // for any echo of what the first saw applied
		want := fmt.Sprintf("%[1]d/%[1]d", len(groups)*(rows+1))
		for _, d := range []*database{p.source, p.target} {
			d.requireList(`SELECT count(*) || '/' || count(DISTINCT n) FROM notes`, want)
		}
		if !strings.Contains(p.read("ggserr.log"), "use GETREPLICATES") {
			p.t.Error("no warning says that changes were left out")
		}
	})
}
