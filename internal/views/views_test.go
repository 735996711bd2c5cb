package views

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"strait/internal/change"
	"strait/internal/control"
)

func tableStats(source, target string, counts control.Counts) (t control.TableStats) {
	t.Source, t.Target = change.TableName{Schema: "shop", Name: source}, change.TableName{Schema: "copy", Name: target}
	t.Counts[control.Total] = counts
	return t
}

// site has three running Replicats on two servers, and a stopped one on a third.
func site() []replicat {
	running := func(name, server string, doing control.Activity, workers ...control.Worker) replicat {
		return replicat{server: server, Status: control.Status{Name: name, State: control.Running, CSN: "0/A0", Apply: &control.Apply{
			Receiver: control.Receiver{Doing: doing, Received: 30, Available: 7, CSN: "0/B0"}, Workers: workers, PoolUsed: 20 << 20, PoolSize: 80 << 20,
		}}}
	}
	all := []replicat{
		running("A", "z", control.AwaitingMemory, control.Worker{Doing: control.Replaying, Applied: 5},
			control.Worker{Doing: control.AwaitingTurn, Applied: 18}, control.Worker{}, control.Worker{Inactive: true}),
		running("B", "y", control.AwaitingFlush, control.Worker{}),
		running("C", "z", control.FeedingLarge, control.Worker{}),
		{server: "x", Status: control.Status{Name: "OFF", State: control.Stopped, CSN: "0/10", Apply: &control.Apply{PoolSize: 1}}},
		{Status: control.Status{Name: "NEW", State: control.Stopped}},
	}
	all[0].tables = []control.TableStats{
		tableStats("orders", "orders2", control.Counts{Inserts: 1, Loaded: 2, Updates: 4, Deletes: 1, Waited: 3}),
		tableStats("a\x1b[2J\n", "日本", control.Counts{Inserts: 12}),
	}
	numberInstances(all)
	return all
}

func ask(t *testing.T, sql string) (Result, error) {
	return query(t.Context(), sql, time.Minute, func(bool) ([]replicat, error) { return site(), nil })
}

// brief puts | between values and ; between rows.
func brief(r Result) string {
	rows := make([]string, len(r.rows))
	for i, values := range r.rows {
		for _, value := range values {
			rows[i] += "|" + asText(value)
		}
		rows[i] = rows[i][1:]
	}
	return strings.Join(rows, ";")
}

func requireAnswers(t *testing.T, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		if result, err := ask(t, c[0]); err != nil || brief(result) != c[1] {
			t.Errorf("%s\n got %q, %v\nwant %q", c[0], brief(result), err, c[1])
		}
	}
}

func TestViews(t *testing.T) {
	requireAnswers(t, [][2]string{
		{`select * from gv$gg_apply_server where apply_name = 'OGG$A'`,
			"3|OGG$A|1|EXECUTE TRANSACTION|5;3|OGG$A|2|WAIT DEPENDENCY|18;3|OGG$A|3|IDLE|0;3|OGG$A|4|INACTIVE|0"},
		{`select * from v$gg_apply_receiver where apply_name = 'OGG$A'`, "OGG$A|30|7|Waiting for memory|0/B0|0/A0"},
		{`select inst_id, state from gv$gg_apply_receiver where apply_name > 'OGG$A'`,
			"2|Waiting for Replicat flush request to complete;3|Waiting for message from client"},
		{`select * from gv$goldengate_table_stats where wait_dependencies > 0`, "3|OGG$A|shop|orders|copy|orders2|3|4|1|0|0|0|0|0|3"},
		{`select * from gv$streams_pool_statistics`, "2|20971520|83886080;3|41943040|167772160"},
		{`select * from dba_gg_inbound_progress order by 1 desc`, "OGG$OFF|0/10;OGG$NEW|;OGG$C|0/A0;OGG$B|0/A0;OGG$A|0/A0"},
	})
}

func TestOracleDialect(t *testing.T) {
	const servers = `(select server_id from v$gg_apply_server order by total_messages_applied desc, 1)`
	requireAnswers(t, [][2]string{
		{`SELECT p.Total_Memory_Allocated/p.CURRENT_SIZE FROM SYS.GV$STREAMS_POOL_STATISTICS p WHERE inst_id = '2';`, "0.25"},
		{`select sum(wait_dependencies)/sum(total_inserts)*100, count(*)/4 from v$goldengate_table_stats`, "20|0.5"},
		{`select state, count(*) n from gv$gg_apply_server group by state having count(*) > 1 order by n desc`, "IDLE|3"},
		{`select current_size/1024/1024||' MB' size_mb, 'a'||null||-1 from gv$streams_pool_statistics where 'x2' = 'x'||inst_id`, "80 MB|a-1"},
		{`select 100*sum(total_inserts)/sum(sum(total_inserts)) over ()||'%' from v$goldengate_table_stats group by source_table_name order by 1`, "20%;80%"},
		{`select case when 1/2 > 0 then 'a'||1/2 else 'b' end||'!' x, cast(7/2 as integer) from dual`, "a0.5!|3"},
		{`select * from ` + servers + ` where rownum <= 2`, "2;1"},
		{`select sum(server_id) from ` + servers + ` where rownum < 3`, "3"},
		{`select server_id from v$gg_apply_server order by 1 desc fetch first 1 row only`, "4"},
		{`with a as (select 1 n from dual union select 2 from dual) select n from a minus select 1 from dual where 1 ^= 2`, "2"},
		{"select /*+ rule; */ 'it''s; -- /' -- why;\n, 1.5e+2, .5 from dual", "it's; -- /|150|0.5"},
		{`select nvl(null, 1), nvl(2, 1), nvl2(null, 1, 2), decode(4/2, 1, 'a', 2, 'b'), decode(null, 1, 'a', null, 'n'), decode(3, 1, 'a', 'z'), decode(3, 1, 'a')`, "1|2|2|b|n|z|"},
		{`select round(1.005, 2), round(1250, -2), round(-0.2), trunc(0.29, 2), trunc(-7.9), round(null), 1/3, 1/0, 3e12/7`, "1.01|1300|0|0.29|-7||0.3333333333||428571428571"},
		{`select greatest(2, 10), least('b', 'a'), to_number('1.5')*2, mod(7, 4), ceil(1.2), power(2, 10), lpad(7, 3, 0), rpad('abc', 2), rpad('é', 4, 'xy')`, "10|a|3|3|2|1024|007|ab|éxyx"},
		{`select to_char(1234567.891, '999,999,999.99'), to_char(0.5, 'FM990.09'), to_char(-5, '009'), to_char(0, '99'), to_char(100, '99'), to_char(4/2)`, "   1,234,567.89|0.5|-005|  0|###|2"},
		{`select to_char('2025-03-04 19:05:06', 'DD-MON-RR hh24:mi:ss Dy "at" HH AM'), length(to_char(sysdate, 'yyyymmdd')), length(sysdate) from dual`, "04-MAR-25 19:05:06 Tue at 07 PM|8|19"},
	})
}

func TestLayout(t *testing.T) {
	for sql, want := range map[string]string{
		`select source_table_name, destination_table_name "To whom", sum(total_inserts) / 8, null x, 1 x from v$goldengate_table_stats group by 1 order by 1`: `
SOURCE_TABLE_NAME To whom SUM(TOTAL_INSERTS)/8 X          X
----------------- ------- -------------------- - ----------
a\x1b[2J\n        日本                     1.5            1
orders            orders2                0.375            1
`,
		`select * from dual where 1 = 0`:      "\nno rows selected\n",
		`select 'a' b from v$gg_apply_server`: "\nB\n-\na\na\na\na\na\na\n\n6 rows selected.\n",
	} {
		if result, err := ask(t, sql); err != nil || "\n"+result.String() != want {
			t.Errorf("%s: %v, with:\n%s\nwant:%s", sql, err, result, want)
		}
	}
}

const endless = `with n(i) as (select 1 union all select i + 1 from n) `

func TestRefusals(t *testing.T) {
	file := filepath.Join(t.TempDir(), "written")
	for _, c := range [][2]string{
		{`delete from dual`, "read-only"},
		{`with a as (select 1) delete from dual`, "read-only"},
		{`with a as (select 1) insert into dual select * from a returning *`, "read-only"},
		{`select 1; attach '` + file + `' as other`, "one SELECT"},
		{`vacuum into '` + file + `'`, "read-only"},
		{`select * from pragma_database_list`, "read-only"},
		{`select 1) select (1`, "has no ("},
		{`select (1`, "closing )"},
		{`select 'a`, "never closed"},
		{`select &name from dual`, "no meaning"},
		{`select from dual`, "not understood"},
		{`select * from v$session`, "The views are gv$gg_apply_server"},
		{`select "nosuch" from dual`, "no such column"},
		{`select inst_id from v$gg_apply_server`, "no such column"},
		{`select * from dual where rownum = 1`, "FETCH FIRST"},
		{`select sysdate - 1 from dual`, "no arithmetic on dates"},
		{`select nvl(1)`, "NVL does not take 1"},
		{`select round('x')`, `"x" is not a number`},
		{`select to_char(1, 'XX')`, "number format"},
		{`select to_char(sysdate, 'IW')`, "date format"},
		{`select ` + strings.Repeat("(", 5000), "nested more than"},
		{`select lpad('a', 1e12)`, "longer than 64 KB"},
		{`select zeroblob(1e9)`, "longer than 64 KB"},
		{endless + `select i from n`, "more than 100000 rows"},
		{endless + `select case i when 1 then lpad(1, 60000) end from n limit 1000`, "32 MB"},
		{endless + `select i, zeroblob(60000) from n order by 1 desc`, "MB of memory"},
	} {
		if _, err := ask(t, c[0]); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.80s gives %v, want %q", c[0], err, c[1])
		}
	}
	if _, err := os.Stat(file); err == nil {
		t.Error("a query wrote a file")
	}
}

// The query finds a row at once, and then looks for another for ever.
func TestAnEndlessQueryStops(t *testing.T) {
	const sql = endless + `select i from n where i = 1`
	nothing := func(bool) ([]replicat, error) { return nil, nil }
	if _, err := query(t.Context(), sql, 50*time.Millisecond, nothing); err == nil || !strings.Contains(err.Error(), "stopped after 50ms") {
		t.Errorf("at the time limit: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer time.AfterFunc(100*time.Millisecond, cancel).Stop()
	if _, err := query(ctx, sql, time.Hour, nothing); !errors.Is(err, context.Canceled) {
		t.Errorf("when canceled: %v", err)
	}
}

func TestOnlyTheProgressViewAsksTargets(t *testing.T) {
	for sql, want := range map[string]bool{
		`select count(*) from Dba_Gg_Inbound_Progress`:                            true,
		`select (select max(server_name) from dba_gg_inbound_progress) from dual`: true,
		`select 'dba_gg_inbound_progress' from gv$gg_apply_server`:                false,
	} {
		var asked bool
		_, err := query(t.Context(), sql, time.Minute, func(exact bool) ([]replicat, error) { asked = exact; return nil, nil })
		if err != nil || asked != want {
			t.Errorf("%s: asked is %v, with %v", sql, asked, err)
		}
	}
}

// Whatever the text, it is refused or stays one statement whose brackets match, as run relies on.
func FuzzTranslate(f *testing.F) {
	f.Add(`select case when a/2 > 1e+3 then 'it''s'||"b" end /* c */ from (select 1) where rownum < 2; -- d`)
	f.Fuzz(func(t *testing.T, sql string) {
		s, err := translate(sql)
		if err != nil {
			return
		}
		tokens, closed := tokenize(s.exact)
		depth := 0
		for _, token := range tokens {
			if depth += map[string]int{"(": 1, ")": -1}[token.text]; depth < 0 || token.text == ";" {
				t.Fatalf("%q becomes %q", sql, s.exact)
			}
		}
		if !closed || depth != 0 {
			t.Fatalf("%q becomes %q", sql, s.exact)
		}
	})
}

func TestTheManualIsTrue(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference/diagnosis.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range catalog() {
		for _, c := range v.columns {
			if !strings.Contains(string(page), "`"+c.name+"`") {
				t.Errorf("the manual leaves out %s of %s", c.name, v.name)
			}
		}
	}
	examples := regexp.MustCompile(`(?ms)^SELECT .*?;`).FindAllString(string(page), -1)
	for _, sql := range examples {
		if result, err := ask(t, sql); err != nil || len(result.rows) == 0 {
			t.Errorf("%s gives %d rows, and %v", sql, len(result.rows), err)
		}
	}
	if len(examples) == 0 {
		t.Error("the manual has no examples")
	}
}
