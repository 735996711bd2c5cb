package test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// splittingExamples returns the code blocks of the manual's section on splitting a Replicat.
func splittingExamples(t *testing.T) (blocks []string) {
	t.Helper()
	page, err := os.ReadFile("../docs/reference/tuning.md")
	must(t, err)
	_, section, _ := strings.Cut(string(page), "## Splitting a Replicat")
	for i, part := range strings.Split(section, "```") {
		if i%2 == 1 {
			blocks = append(blocks, strings.TrimSpace(part))
		}
	}
	if len(blocks) != 4 {
		t.Fatalf("want two parameter files and two runs of commands, got %q", blocks)
	}
	return blocks
}

func TestSplittingAReplicatUnderWrites(t *testing.T) {
	t.Parallel()
	c, examples := newChain(t), splittingExamples(t)
	second := c.target.Session()
	second.role = c.target.name + "_second"
	c.target.Exec(fmt.Sprintf(`CREATE ROLE %[1]s LOGIN PASSWORD '%[2]s'; GRANT USAGE ON SCHEMA strait TO %[1]s;
		GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA strait TO %[1]s; GRANT ALL ON b TO %[1]s`, second.role, second.password))
	c.write("dirprm/rep1.prm", examples[0])
	c.write("dirprm/rep2.prm", examples[1])
	c.run(storeLogin(c.target, "tgt1"), storeLogin(second, "tgt2"), "SEND cap1, ROLLOVER")

	var stopping atomic.Bool
	conn, written := c.source.Session().Conn(), make(chan error, 1)
	go func() {
		var err error
		for n := 0; err == nil && !stopping.Load(); n++ {
			_, err = conn.Exec(context.Background(), fmt.Sprintf(`INSERT INTO a VALUES (%[1]d); INSERT INTO b VALUES (%[1]d); SELECT pg_sleep(0.001)`, n))
		}
		written <- err
	}()
	stopWriting := sync.OnceValue(func() error { stopping.Store(true); return <-written })
	defer func() { _ = stopWriting() }() // The test has judged the error, or has failed before it could.
	awaitProgress := func() {
		for _, table := range []string{"a", "b"} {
			had := c.target.Int(`SELECT count(*) FROM ` + table)
			eventually(t, "rows arrive in "+table, func() bool { return c.target.Int(`SELECT count(*) FROM `+table) > had+20 })
		}
	}

	awaitProgress()
	info := c.run(examples[2]).says("Status STOPPED")
	place, csn := info.find(`File \./dirdat/aa(\d+)\s.* RBA (\d+)`), info.find(`(?m)^([0-9A-F]+/[0-9A-F]+)\s*$`)[0]
	c.run(strings.NewReplacer("EXTSEQNO 12", fmt.Sprint("EXTSEQNO ", atoi(t, place[0])), "88213", place[1], "0/1A2B3C4", csn).Replace(examples[3])).
		omits("WARNING")
	awaitProgress()
	must(t, stopWriting())
	c.requireCaughtUp()

	c.target.requireCount("strait.checkpoint", 2)
	c.run("STATS rep1").says("public.a").omits("public.b")
	c.run("STATS rep2").says("public.b").omits("public.a")
	if c.target.Int(`SELECT count(*)`+straitSessions+` AND usename = $1`, second.role) == 0 {
		t.Error("REP2 does not use its own login")
	}
}
