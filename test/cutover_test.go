package test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"strait/internal/testkit"
)

type cutoverAnswer struct {
	Version int
	Ready   bool
	Error   string
	Lacking []struct{ Kind, Name, Problem string }
	WayBack struct{ Possible bool } `json:"way_back"`
}

func parseCutover(t *testing.T, result testkit.Result) (a cutoverAnswer, lacks []string) {
	t.Helper()
	if err := json.Unmarshal([]byte(result.Stdout), &a); err != nil || a.Version != 1 || a.Ready != (result.ExitCode == 0) {
		t.Fatalf("%v: %s", err, result)
	}
	for _, l := range a.Lacking {
		lacks = append(lacks, l.Kind+" "+l.Name+" "+l.Problem)
	}
	return a, lacks
}

// One pair meets each reason to refuse in turn, under Manager.
func TestCutoverRefusesUntilAllIsWell(t *testing.T) {
	if testing.Short() {
		t.Skip("the other tests of cutovers run the same statements")
	}
	t.Parallel()
	m := manage(newPair(t))
	m.source.Exec(`CREATE TABLE t (id serial PRIMARY KEY, n int DEFAULT 1 CHECK (n > 0)); CREATE INDEX by_n ON t (n); INSERT INTO t VALUES (DEFAULT);
		CREATE TABLE other (id int PRIMARY KEY); CREATE UNLOGGED TABLE scratch (id int); SELECT lo_create(0)`)
	m.syncOnce("--exclude", "other", "--no-sequences")
	manager := m.startManager("AUTOSTART ER SYNC?", "AUTORESTART ER SYNC?, RETRIES 5, WAITSECONDS 0")
	m.awaitState("SYNCE", "RUNNING")
	m.awaitState("SYNCR", "RUNNING")

	m.target.Exec(`DROP INDEX by_n; ALTER TABLE t ALTER n DROP DEFAULT, DROP CONSTRAINT t_n_check; UPDATE t SET n = 2`)
	m.source.Exec(`INSERT INTO t VALUES (DEFAULT)`)
	answer, lacks := parseCutover(t, m.strait("cutover", "--check", "--json"))
	want := []string{
		"constraint t_n_check on public.t missing", "default public.t.n missing", "index by_n on public.t missing", "large objects of the database missing",
		"sequence t_id_seq on public.t behind", "table public.other not replicated", "table public.scratch not replicated",
	}
	if !slices.Equal(lacks, want) || !answer.WayBack.Possible || !strings.Contains(answer.Error, "verify --repair") {
		t.Fatalf("the check gives %+v", answer)
	}
	m.target.Exec(`UPDATE t SET n = 1`)
	m.requireFailure(m.strait("cutover", "--yes"), "sequence, behind", "SEQUENCE", "--yes cannot")
	m.target.Exec(`SELECT setval('t_id_seq', 1000000)`)

	writer := m.source.Session()
	writer.Exec(`SET application_name = shop; BEGIN; INSERT INTO t VALUES (DEFAULT)`)
	result := m.strait("cutover", "--yes")
	writer.Exec(`COMMIT`)
	m.requireFailure(result, "not gone quiet", "Still writing: process", "application shop")

	busy := m.start("cutover", "--yes")
	eventually(t, "the cutover has noticed the writes", func() bool {
		writer.Exec(`INSERT INTO t VALUES (DEFAULT)`)
		return busy.Exited()
	})
	m.requireFailure(finish(t, busy), "Just changed: public.t")
	m.requireFailure(m.strait("cutover"), "public.scratch (unlogged)", "Add --yes")

	if answer, _ = parseCutover(t, m.strait("cutover", "--yes", "--json")); !answer.Ready {
		t.Fatalf("the cutover gives %+v", answer)
	}
	m.requireEqual("public.t")
	m.awaitState("SYNCR", "STOPPED")
	requireSaid(t, m.commands("START REPLICAT SYNCR").Output()+m.awaitState("SYNCR", "ABENDED").Error, "was cut over")
	m.stopManager(manager)
	m.requireFailure(m.strait(m.syncArgs()...), "was cut over", "--undo")
	m.mustStrait("verify")
	m.requireFailure(m.strait("verify", "--repair"), "was cut over")
	m.requireFailure(m.strait("cutover", "--reverse"), "without --reverse")
	requireSaid(t, m.mustStrait("cutover").Output(), "was cut over at")

	m.source.Exec(`INSERT INTO t VALUES (DEFAULT)`)
	m.mustStrait("cutover", "--undo", "--yes")
	m.syncOnce()
	m.requireEqual("public.t")
}

// The page is the script. A command with the comment "keeps running" is left in the background.
func TestMigrationGuide(t *testing.T) {
	if testing.Short() {
		t.Skip("the other tests of cutovers run the same statements")
	}
	t.Parallel()
	page, err := os.ReadFile("../docs/tutorials/migration.md")
	must(t, err)
	c := newConsole(t, asOwner)
	c.target.AsSuperuser().Exec(`ALTER ROLE ` + c.target.role + ` REPLICATION`)
	words := strings.NewReplacer("postgres://app@old/shop", c.source.URL(), "postgres://app@new/shop", c.target.URL(), "strait-home", c.home)
	var background *testkit.Process
	var output string
	for _, block := range regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$").FindAllStringSubmatch(string(page), -1) {
		switch language, body := block[1], block[2]; {
		case language == "sql" && strings.HasPrefix(body, "-- On the old"):
			c.source.Exec(body)
		case language == "sql" && strings.HasPrefix(body, "-- On the new"):
			c.target.Exec(body)
		case language == "sh":
			for line := range strings.Lines(body) {
				command, comment, _ := strings.Cut(strings.TrimPrefix(line, "strait "), "#")
				if args := strings.Fields(words.Replace(command)); strings.Contains(comment, "keeps running") {
					background = c.start(args...)
				} else {
					output, background = c.mustStrait(args...).Output(), nil
				}
			}
		case language == "text":
			for line := range strings.Lines(body) {
				line = words.Replace(strings.TrimSpace(line))
				if background != nil {
					eventually(t, "it prints "+line, func() bool { return background.Exited() || strings.Contains(background.Output(), line) })
					output = background.Output()
				}
				for phrase := range strings.SplitSeq(line, "...") {
					requireSaid(t, output, phrase)
				}
			}
		case language != "":
			t.Fatalf("this block cannot be run:\n%s", block[0])
		}
	}

	if orders := c.source.Text(`SELECT string_agg(concat_ws(' ', id, total, revision, note), ', ' ORDER BY id) FROM orders`); orders !=
		"1 30.00 1, 2 9.50 0, 3 120.00 0, 4 5.00 1 gift, 5 1.00 0" {
		t.Errorf("after the retreat, the old database has the orders %s", orders)
	}
	c.requireNothingLeft()
	for _, d := range []*database{c.source, c.target} {
		if d.Int(`SELECT count(*) FROM pg_event_trigger`) > 0 {
			t.Errorf("database %s still has event triggers", d.name)
		}
	}
	if trails, _ := filepath.Glob(c.path("reverse/dirdat/aa*")); trails != nil {
		t.Errorf("teardown left %s", trails)
	}
}
