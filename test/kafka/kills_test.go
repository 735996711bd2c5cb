package kafka

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"strait/internal/engine/kafka/broker"
	"strait/internal/testkit"
	"strait/internal/testkit/suite"
)

var killSeed = flag.Uint64("kill-seed", 1, "chooses the moments and the victims of TestKillsUnderPgbench")

type victim string

const (
	theStrait victim = "Strait"
	theBroker victim = "the broker"
	theTwo    victim = "both"
)

// TestKillsUnderPgbench sends SIGKILL to Strait and to the broker, during the load and after it, and then reads the
// topics. It is not parallel, since the broker is shared.
func TestKillsUnderPgbench(t *testing.T) {
	t.Logf("-kill-seed %d", *killSeed)
	random := rand.New(rand.NewPCG(*killSeed, 0))
	if !*thorough {
		runKills(t, random, []victim{theStrait, theStrait}, []victim{theStrait, theStrait, theBroker, theStrait, theStrait, theStrait})
		return
	}
	draw := func(count int) (victims []victim) {
		for range count {
			victims = append(victims, []victim{theStrait, theStrait, theStrait, theStrait, theStrait, theStrait, theBroker, theTwo}[random.IntN(8)])
		}
		return victims
	}
	for _, first := range []victim{theStrait, theBroker, theTwo} {
		t.Run(fmt.Sprint(first, " first"), func(t *testing.T) { runKills(t, random, append([]victim{first}, draw(3)...), draw(20)) })
	}
}

// A killRun is one sync of pgbench's tables into topics of its own.
type killRun struct {
	*home
	source *database
	prefix string
	client *broker.Client
	sync   *testkit.Process
}

func runKills(t *testing.T, random *rand.Rand, duringLoad, afterLoad []victim) {
	accounts := int64(25_000)
	if *thorough {
		accounts = 100_000
	}
	suite.Binary(t) // before the writers begin
	source := newPostgres(t)
	r := &killRun{home: newHome(t, source), source: source, prefix: newName(), client: connect(t)}
	writers := r.startWriters(accounts)
	r.startSync()
	defer r.explainStall(writers)
	// The moments are counted in messages, so that each kill meets work under way on a machine of any speed.
	for _, victim := range duringLoad {
		loaded, streamed := r.end("pgbench_accounts")+1+random.Int64N(accounts/5), r.end("pgbench_branches")+50
		r.await(r.sync, "the load has moved on", func() bool { return r.end("pgbench_accounts") >= loaded || r.end("pgbench_branches") >= streamed })
		r.kill(victim)
	}
	for _, victim := range afterLoad {
		r.awaitStreamed(1 + random.Int64N(100))
		r.kill(victim)
	}
	r.awaitStreamed(50)
	if writers.Exited() {
		t.Fatal(writers.Result())
	}
	writers.Kill()
	eventually(t, "pgbench's sessions have ended", func() bool {
		return source.text(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'pgbench'`) == "0"
	})
	r.wait(r.sync)
	for _, table := range benchTables {
		r.requireRebuilt(table)
	}
	if *thorough {
		r.requireAbortedWork()
	}
}

func (r *killRun) startWriters(accounts int64) *testkit.Process {
	_, err := testkit.Run(r.source.pgbench("--initialize", "--init-steps=dtGp"))
	must(r.t, err)
	r.source.exec(fmt.Sprint(`DELETE FROM pgbench_accounts WHERE aid > `, accounts),
		`ALTER TABLE pgbench_history ADD serial bigserial, REPLICA IDENTITY FULL`,
		`CREATE FUNCTION count_update() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.version = OLD.version + 1; RETURN NEW; END'`)
	for _, table := range benchTables {
		r.source.exec(`ALTER TABLE `+table.name+` ADD version int NOT NULL DEFAULT 0`,
			`CREATE TRIGGER count_update BEFORE UPDATE ON `+table.name+` FOR EACH ROW EXECUTE FUNCTION count_update()`)
	}
	writers, err := testkit.Start(r.source.pgbench("--no-vacuum", "--time=3600", "--client=2", "--rate=400", "--protocol=prepared"))
	must(r.t, err)
	r.t.Cleanup(writers.Kill)
	return writers
}

func (r *killRun) startSync() {
	r.sync = r.start("", "sync", r.source.url, sharedBroker(r.t).URL(r.prefix)+"?schemas=false")
}

// explainStall shows where each party stands, if the test has failed.
func (r *killRun) explainStall(writers *testkit.Process) {
	if !r.t.Failed() || r.sync.Exited() {
		return
	}
	ctx, cancel := context.WithTimeout(r.t.Context(), 10*time.Second)
	defer cancel()
	checkpoints, err := r.client.Offsets(ctx, "__strait-checkpoint."+r.prefix, 0)
	r.t.Logf("pgbench has ended: %t. The checkpoint topic: %+v (%v)", writers.Exited(), checkpoints, err)
	transactions, err := r.client.Admin.DescribeTransactions(ctx)
	r.t.Logf("transactions: %+v (%v)\nthe broker's log:\n%s", transactions, err, sharedBroker(r.t).Log())
	r.t.Log(suite.Finish(r.t, r.start("", "status")))
	r.sync.Signal(syscall.SIGQUIT) // which prints its goroutines
	r.t.Log(suite.Finish(r.t, r.sync))
}

// kill starts its victims again. A Strait that was spared must find the broker again by itself.
func (r *killRun) kill(victim victim) {
	if victim == theBroker { // The messages that led here may be its predecessor's, and sync does not start without a broker.
		r.await(r.sync, "sync has started", func() bool { return strings.Contains(r.sync.Output(), "REPLICAT SYNCR started") })
	}
	server, sent := sharedBroker(r.t), r.end("pgbench_accounts")
	if victim != theStrait {
		server.Kill()
	}
	if victim != theBroker {
		r.sync.Kill()
	}
	r.t.Logf("killed %s after %d messages for pgbench_accounts", victim, sent)
	if victim != theStrait {
		must(r.t, server.Start(r.t.Context()))
	}
	if victim != theBroker {
		r.startSync()
	}
}

func (r *killRun) awaitStreamed(messages int64) {
	goal := r.end("pgbench_branches") + messages
	r.await(r.sync, "more changes are sent", func() bool { return r.end("pgbench_branches") >= goal })
}

func (r *killRun) topic(table string) string { return r.prefix + ".public." + table }

// end counts all that was written to a table's topic, committed or not, as far as the broker can tell now.
func (r *killRun) end(table string) (sum int64) {
	offsets, _ := r.client.Admin.ListEndOffsets(r.t.Context(), r.topic(table)) // It may be missing, or just coming back.
	for _, offset := range offsets[r.topic(table)] {
		sum += max(offset.Offset, 0)
	}
	return sum
}

func (r *killRun) requireRebuilt(table benchTable) {
	t := r.t
	topic, err := r.client.Topic(t.Context(), r.topic(table.name))
	must(t, err)
	for partition := range topic.Partitions {
		_, err := r.client.Settle(t.Context(), topic.Name, partition)
		must(t, err)
	}
	messages, want := readTopic(t, topic.Name), r.rows(table)
	c, err := consume(table, messages, want)
	must(t, err)
	t.Logf("%s: %d rows from %d messages, with %d streamed changes and %d truncates", table.name, len(want), len(messages), len(c.streamed), c.truncates)
	if len(c.streamed) == 0 {
		t.Fatalf("%s: nothing was streamed", table.name)
	}
	// Each of these has one key or none, so its rows are in one partition.
	if table.name == "pgbench_branches" || table.name == "pgbench_history" {
		requireConsumerCatches(t, table, messages, want)
	}
}

func (r *killRun) rows(table benchTable) []string {
	return r.source.list(fmt.Sprintf(`SELECT concat_ws(' ', %s, '') FROM %s`, strings.Join(table.columns, ", "), table.name))
}

// requireAbortedWork shows that the kills met open transactions, and that the consumer would notice their events.
func (r *killRun) requireAbortedWork() {
	for _, table := range slices.Backward(benchTables) {
		if _, err := consume(table, readTopic(r.t, r.topic(table.name), "-X", "isolation.level=read_uncommitted"), r.rows(table)); err != nil {
			r.t.Logf("with read_uncommitted the consumer fails, as it should: %.100v", err)
			return
		}
	}
	r.t.Error("the consumer is content with read_uncommitted too, so the kills have proved little")
}
