package metrics

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"strait/internal/control"
	"strait/internal/watch"
)

var scrapeFile = flag.String("scrape-file", "", "where TestFigures leaves its scrape, for promtool")

// telltale stands for a row's value, in each piece of free text.
const telltale = "s3cret"

// busyHome has something for every metric.
func busyHome() *watch.Sample {
	started, moved := time.Unix(1000, 0), time.Unix(1500, 250e6)
	counts := control.Counts{Transactions: 1, Inserts: 2, Updates: 3, Deletes: 4, Truncates: 5, Loaded: 6, Collisions: 7, Discards: 8, Ignored: 9, Exceptions: 10, Conflicts: 11}
	verdict := watch.Verdict{Health: watch.Warning, Problem: telltale, Advice: telltale}
	far := &control.Delivery{Host: "c:7809", Connected: true, Chain: control.Chain{Readers: []control.Hop{{Name: "FAR", State: control.Abended, LagSeconds: 70, Error: telltale}}}}
	return &watch.Sample{
		At: time.Now().Add(-time.Minute),
		Groups: []watch.Group{
			{Role: watch.Extract, Verdict: verdict, Status: control.Status{
				Name: "CAP", State: control.Running, Started: started, RetainedLog: new(int64(4096)), AwaitingSpace: telltale, RetainedLogError: telltale,
				Load: &control.LoadProgress{Tables: 4, TablesDone: 1, Rows: 50, RowsEstimated: 200},
			}},
			{Role: watch.Pump, Verdict: verdict, Backlog: 3, Status: control.Status{
				Name: "PMP", State: control.Running, Started: started, Retrying: telltale,
				Delivery: &control.Delivery{Host: "b:7809", Connected: true, Heard: moved, BytesSent: 999, Trouble: telltale, Chain: control.Chain{
					Unknown: telltale,
					Readers: []control.Hop{{Name: "ON", State: control.Running, LagSeconds: 2, Retrying: telltale, Delivery: far}},
				}},
			}},
			{Role: watch.Replicat, Verdict: verdict, Backlog: 12, Status: control.Status{
				Name: "APP", State: control.Running, Started: started, Checkpointed: moved, LagSeconds: 1.5, Replays: 13,
				Counts: counts, Tables: map[string]control.Counts{"public.t": counts}, Error: telltale, Row: telltale, Next: []string{telltale},
				Apply: &control.Apply{
					Workers:     []control.Worker{{Doing: control.Replaying}, {}, {Inactive: true}},
					MostWorkers: 8, PoolUsed: 100, PoolSize: 1000, Batches: 14, Refusal: telltale, ReplayCause: telltale,
					Spent: map[control.Activity]time.Duration{control.Reading: 2 * time.Second, control.Replaying: 500 * time.Millisecond},
				},
			}},
		},
		Trails: []watch.Trail{{Path: "dirdat/aa", Verdict: verdict, Files: 2, Bytes: 300, Limit: 400, DiskFree: 500, DiskSize: 600}},
	}
}

type page string

// scrapeOf also fails on what the handler would pass over, such as a series that comes twice.
func scrapeOf(t *testing.T, sample *watch.Sample) page {
	t.Helper()
	latest := func() *watch.Sample { return sample }
	strict := prometheus.NewRegistry()
	strict.MustRegister(collector(latest))
	if _, err := strict.Gather(); err != nil {
		t.Fatal(err)
	}
	response := httptest.NewRecorder()
	Handler(latest).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if response.Code != http.StatusOK {
		t.Fatalf("status %d: %s", response.Code, response.Body)
	}
	return page(response.Body.String())
}

func (p page) starting(prefix string) []string {
	return slices.DeleteFunc(strings.Split(string(p), "\n"), func(line string) bool { return !strings.HasPrefix(line, prefix) })
}

func (p page) require(t *testing.T, lines string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		if line = strings.TrimSpace(line); !slices.Contains(p.starting(line), line) {
			name, _, _ := strings.Cut(line, "{")
			t.Errorf("want %s, got %q", line, p.starting(name))
		}
	}
}

func (p page) lacks(t *testing.T, prefixes ...string) {
	t.Helper()
	for _, prefix := range prefixes {
		if lines := p.starting(prefix); len(lines) > 0 {
			t.Errorf("want no %s, got %q", prefix, lines)
		}
	}
}

func TestFigures(t *testing.T) {
	p := scrapeOf(t, busyHome())
	if *scrapeFile != "" {
		if err := os.WriteFile(*scrapeFile, []byte(p), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	p.require(t, `
		strait_home_readable 1
		strait_group_state{group="APP",role="replicat",state="running"} 1
		strait_group_state{group="APP",role="replicat",state="abended"} 0
		strait_group_health{group="APP",health="warning",role="replicat"} 1
		strait_group_start_time_seconds{group="APP",role="replicat"} 1000
		strait_group_lag_seconds{group="APP",role="replicat"} 1.5
		strait_group_backlog_transactions{group="APP",role="replicat"} 12
		strait_group_last_progress_timestamp_seconds{group="APP",role="replicat"} 1500.25
		strait_group_last_progress_timestamp_seconds{group="CAP",role="extract"} 1000
		strait_group_retrying{group="PMP",role="pump"} 1
		strait_group_awaiting_space{group="CAP",role="extract"} 1
		strait_group_awaiting_space{group="PMP",role="pump"} 0
		strait_source_retained_log_bytes{group="CAP",role="extract"} 4096
		strait_transactions_total{group="APP",role="replicat"} 1
		strait_changes_total{group="APP",operation="insert",role="replicat"} 2
		strait_changes_total{group="APP",operation="update",role="replicat"} 3
		strait_changes_total{group="APP",operation="delete",role="replicat"} 4
		strait_changes_total{group="APP",operation="truncate",role="replicat"} 5
		strait_loaded_rows_total{group="APP",role="replicat"} 6
		strait_collisions_total{group="APP",role="replicat"} 7
		strait_discards_total{group="APP",role="replicat"} 8
		strait_ignored_total{group="APP",role="replicat"} 9
		strait_exceptions_total{group="APP",role="replicat"} 10
		strait_conflicts_total{group="APP",role="replicat"} 11
		strait_replays_total{group="APP",role="replicat"} 13
		strait_batches_total{group="APP",role="replicat"} 14
		strait_table_changes_total{group="APP",operation="update",role="replicat",table="public.t"} 3
		strait_table_loaded_rows_total{group="APP",role="replicat",table="public.t"} 6
		strait_table_discards_total{group="APP",role="replicat",table="public.t"} 8
		strait_table_conflicts_total{group="APP",role="replicat",table="public.t"} 11
		strait_load_tables{group="CAP",role="extract"} 4
		strait_load_tables_done{group="CAP",role="extract"} 1
		strait_load_rows{group="CAP",role="extract"} 50
		strait_load_rows_estimated{group="CAP",role="extract"} 200
		strait_workers{group="APP",role="replicat"} 2
		strait_workers_busy{group="APP",role="replicat"} 1
		strait_workers_limit{group="APP",role="replicat"} 8
		strait_worker_seconds_total{activity="replaying",group="APP",role="replicat"} 0.5
		strait_reader_seconds_total{activity="reading",group="APP",role="replicat"} 2
		strait_pool_used_bytes{group="APP",role="replicat"} 100
		strait_pool_size_bytes{group="APP",role="replicat"} 1000
		strait_link_connected{group="PMP",host="b:7809",role="pump"} 1
		strait_link_last_heard_timestamp_seconds{group="PMP",host="b:7809",role="pump"} 1500.25
		strait_link_sent_bytes_total{group="PMP",host="b:7809",role="pump"} 999
		strait_hop_lag_seconds{group="PMP",hop="ON",host="b:7809",role="pump"} 2
		strait_hop_state{group="PMP",hop="FAR",host="c:7809",role="pump",state="abended"} 1
		strait_trail_files{trail="dirdat/aa"} 2
		strait_trail_size_bytes{trail="dirdat/aa"} 300
		strait_trail_limit_bytes{trail="dirdat/aa"} 400
		strait_trail_disk_free_bytes{trail="dirdat/aa"} 500
		strait_trail_disk_size_bytes{trail="dirdat/aa"} 600`)
	if age, err := strconv.ParseFloat(strings.Fields(p.starting("strait_sample_age_seconds")[0])[1], 64); err != nil || age < 60 {
		t.Errorf("the sample is a minute old, but its age is %v, %v", age, err)
	}
	if strings.Contains(string(p), telltale) {
		t.Errorf("free text is shown:\n%s", p)
	}
}

func TestBeforeTheFirstSample(t *testing.T) {
	if lines := scrapeOf(t, nil).starting("strait_"); len(lines) != 1 || !strings.HasPrefix(lines[0], "strait_build_info{") {
		t.Errorf("want only the build, got %q", lines)
	}
}

func TestWhatIsNotKnownIsAbsent(t *testing.T) {
	p := scrapeOf(t, &watch.Sample{
		Trouble: telltale,
		Groups: []watch.Group{
			{Role: watch.Replicat, Verdict: watch.Verdict{Health: watch.Failing}, Unreadable: telltale, Status: control.Status{Name: "DAMAGED"}},
			{Role: watch.Pump, Status: control.Status{Name: "SILENT"}},
			{Role: watch.Extract, Task: true, Status: control.Status{Name: "LOAD", State: control.Stopped, LagSeconds: 9000, RetainedLogError: telltale}},
		},
		Trails: []watch.Trail{{Path: "dirdat/aa"}},
	})
	p.require(t, `
		strait_home_readable 0
		strait_group_readable{group="DAMAGED",role="replicat"} 0
		strait_group_state{group="LOAD",role="extract",state="stopped"} 1`)
	p.lacks(t, "strait_group_lag", "strait_group_backlog", "strait_group_start", "strait_source", "strait_trail_limit", "strait_trail_disk")
}

func TestOldFiguresAreAbsent(t *testing.T) {
	sample := busyHome()
	sample.Groups, sample.Trails[0].Silent = sample.Groups[1:], true
	for i := range sample.Groups {
		sample.Groups[i].Silent, sample.Groups[i].StaleCounts = true, true
	}
	p := scrapeOf(t, sample)
	p.require(t, `
		strait_group_silent{group="APP",role="replicat"} 1
		strait_group_lag_seconds{group="APP",role="replicat"} 1.5
		strait_trail_silent{trail="dirdat/aa"} 1`)
	p.lacks(t, "strait_workers", "strait_pool", "strait_link", "strait_hop", "strait_trail_size", "strait_trail_disk")

	killed := busyHome()
	killed.Groups = killed.Groups[2:]
	killed.Groups[0].State, killed.Groups[0].Apply, killed.Groups[0].StaleCounts = control.Abended, nil, true
	if both := string(p + scrapeOf(t, killed)); strings.Contains(both, "_total") {
		t.Errorf("a counter is shown:\n%s", both)
	}
}

func TestSkippingAndLostLog(t *testing.T) {
	sample := busyHome()
	sample.Groups[0].LogLost, sample.Groups[2].Skipping = true, "all"
	scrapeOf(t, sample).require(t, `
		strait_source_log_lost{group="CAP",role="extract"} 1
		strait_group_skipping{group="APP",role="replicat"} 1`)
}

func TestNothingIsShownBeyondABrokenLink(t *testing.T) {
	sample := busyHome()
	pump := &sample.Groups[1]
	pump.Delivery.Readers[0].Delivery.Connected = false
	scrapeOf(t, sample).lacks(t, `strait_hop_lag_seconds{group="PMP",hop="FAR"`)

	pump.State = control.Abended
	p := scrapeOf(t, sample)
	p.require(t, `strait_link_connected{group="PMP",host="b:7809",role="pump"} 0`)
	p.lacks(t, "strait_hop", "strait_link_sent")
}

func TestOddNames(t *testing.T) {
	sample := busyHome()
	sample.Groups[2].Tables = map[string]control.Counts{"a\"b\\c\nd": {Loaded: 1}, "t\xff": {Loaded: 2}, "t\xfe": {Loaded: 3}, "t\uFFFD": {Loaded: 4}}
	sample.Groups[1].Delivery.Readers = []control.Hop{{Name: "R\xff", LagSeconds: 1}, {Name: "R\xfe", LagSeconds: 2}}
	sample.Trails[0].Path = "dir\xff/aa"
	scrapeOf(t, sample).require(t, `
		strait_table_loaded_rows_total{group="APP",role="replicat",table="a\"b\\c\nd"} 1
		strait_table_loaded_rows_total{group="APP",role="replicat",table="t�"} 9
		strait_hop_lag_seconds{group="PMP",hop="R�",host="b:7809",role="pump"} 1
		strait_hop_lag_seconds{group="PMP",hop="R�#2",host="b:7809",role="pump"} 2
		strait_trail_files{trail="dir�/aa"} 2`)
}

func TestSeriesAreCapped(t *testing.T) {
	sample := busyHome()
	tables := map[string]control.Counts{}
	for i := range mostTables + 3 {
		tables[fmt.Sprint("t", i)] = control.Counts{Inserts: int64(i)}
	}
	sample.Groups[2].Tables = tables
	sample.Groups[1].Delivery.Readers = make([]control.Hop, mostHops+1)
	p := scrapeOf(t, sample)
	p.require(t, `
		strait_tables_omitted{group="APP",role="replicat"} 3
		strait_table_changes_total{group="APP",operation="insert",role="replicat",table="t3"} 3`)
	if tables, hops := len(p.starting("strait_table_loaded")), len(p.starting("strait_hop_lag")); tables != mostTables || hops != mostHops {
		t.Errorf("%d tables and %d hops are shown", tables, hops)
	}
}

func TestRulesAndManualAgreeWithWhatIsExported(t *testing.T) {
	names := func(text string) []string {
		found := regexp.MustCompile(`\bstrait_[a-z_]+`).FindAllString(text, -1)
		return slices.Compact(slices.Sorted(slices.Values(found)))
	}
	namesIn := func(path string) []string {
		text, err := os.ReadFile("../../" + path)
		if err != nil {
			t.Fatal(err)
		}
		return names(string(text))
	}
	exported := names(string(scrapeOf(t, busyHome())))
	if documented := namesIn("docs/reference/monitoring.md"); !slices.Equal(documented, exported) {
		t.Errorf("the manual has\n%v\nand a scrape has\n%v", documented, exported)
	}
	for _, name := range namesIn("packaging/prometheus/alerts.yml") {
		if !slices.Contains(exported, name) {
			t.Errorf("a rule uses %s, which is not exported", name)
		}
	}
}
