package contract

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"strait/internal/change"
)

func TestDescribe(t *testing.T) {
	onEach(t, func(s *site) {
		s.exec("CREATE TABLE t (u int NOT NULL UNIQUE, g int GENERATED ALWAYS AS (u + 1) STORED, b int, a varchar(5), PRIMARY KEY (a, b))",
			"CREATE TABLE u (n int UNIQUE, a int NOT NULL UNIQUE)", "CREATE TABLE loose (n int UNIQUE)")
		l := s.open("G")
		s.check(l.transact(func(ctx context.Context) error {
			for name, want := range map[string]string{"t": "[u integer b integer a string] [1 2] [g]", "u": "[n integer a integer] [1] []", "loose": "[n integer] [] []"} {
				table := must(l.Describe(ctx, s.computed(name, "other string")))
				var columns []string
				for _, c := range table.Columns {
					columns = append(columns, c.Name, string(c.Type.Kind))
				}
				if got := fmt.Sprint(columns, table.Key, table.Computed); got != want {
					s.Errorf("%s is %s", name, got)
				}
			}
			_, err := l.Describe(ctx, s.computed("missing", "id integer"))
			s.stops(err)
			return nil
		}))
	})
}

func TestComputedValues(t *testing.T) {
	same := func(text string) per { return per{text, text, text} }
	cases := []struct {
		column      per
		kind, value string
		want        per // the stored value's text, or the SQLSTATE of a refusal after a !
	}{
		{per{"boolean", "boolean", "BOOLEAN"}, "integer", "1", per{"true", "1", "1"}},
		{per{pg: "boolean", my: "bit(1)"}, "decimal", "2", per{pg: "!22P02", my: "!22P02"}},
		{per{pg: "boolean"}, "decimal", "0.0", per{pg: "false"}},
		{per{pg: "boolean"}, "string", "TRUE", per{pg: "true"}},
		{same("decimal(5,2)"), "string", "1.5", per{"1.50", "1.50", "1.5"}},
		{same("decimal(5,2)"), "decimal", "1.005", per{"!22003", "!22003", "1.005"}},
		{same("varchar(3)"), "string", "abcd", per{"!22001", "!22001", "abcd"}},
		{per{pg: "text", my: "varchar(3) CHARACTER SET latin1"}, "string", "é", same("é")},
		{same("date"), "string", "2020-02-03", same("2020-02-03")},
		{per{pg: "date", my: "date"}, "string", "soon", same("!22007")},
		{per{pg: "timestamp(0)", my: "datetime"}, "datetime", "2020-02-03 04:05:06.5", same("!22008")},
		{per{pg: "timestamp(0)", my: "datetime"}, "string", "2020-02-03T04:05", same("2020-02-03 04:05:00")},
		{per{pg: "timestamptz"}, "string", "2020-02-03T04:05:06+02:00", same("2020-02-03 02:05:06+00")},
		{per{pg: "interval"}, "string", "2 days", same("2 days")},
		{per{pg: "mood", my: "enum('1','ok')"}, "string", "ok", same("ok")},
		{per{pg: "mood", my: "enum('1','ok')"}, "integer", "2", same("!22P02")},
		{per{pg: "jsonb", my: "json"}, "string", `{"a": 1}`, same(`{"a": 1}`)},
		{per{pg: "int[]"}, "string", "{1,2}", same("{1,2}")},
		{per{pg: "inet"}, "string", "nowhere", same("!22P02")},
		{per{"bytea", "blob", "BLOB"}, "bytes", "ab", per{`\x6162`, "ab", "ab"}},
	}
	onEach(t, func(s *site) {
		if s.kind == pg {
			s.exec("CREATE TYPE mood AS ENUM ('1', 'ok')")
		}
		columns := []string{"id int"}
		for i, c := range cases {
			if declared := s.pick(c.column); declared != "" {
				columns = append(columns, fmt.Sprintf("c%d %s", i, declared))
			}
		}
		s.exec("CREATE TABLE t (" + strings.Join(columns, ", ") + ")")
		for n, source := range []change.Database{fromPostgres, fromMariaDB} {
			s.source = source
			l := s.open("G")
			for i, c := range cases {
				if s.pick(c.column) == "" {
					continue
				}
				err := l.apply(insert(s.computed("t", fmt.Sprintf("id integer, c%d %s", i, c.kind)), fmt.Sprintf("%d|%s", 100*n+i, c.value)))
				if state, refused := strings.CutPrefix(s.pick(c.want), "!"); refused {
					s.refused(err, state)
					continue
				}
				s.check(err)
				s.expect(fmt.Sprintf("SELECT CAST(c%d AS %s) FROM t WHERE id = %d", i, s.pick(per{"text", "char", "text"}), 100*n+i), s.pick(c.want))
			}
		}
	})
}

// A logged value is one as a source's log has it, with the type that a target holds it in.
type logged struct {
	column change.Column
	value  string
	held   per
}

func typed(native string, t change.Type) change.Column { return change.Column{Native: native, Type: t} }

var postgresValues = []logged{
	{typed("boolean", change.Type{Kind: change.Boolean}), "t", per{"boolean", "boolean", "INTEGER"}},
	{typed("numeric(6,2)", change.Type{Kind: change.Decimal, Precision: 6, Scale: 2}), "1.50", per{"numeric(9,4)", "decimal(9,4)", "NUMERIC"}},
	{typed("real", change.Type{Kind: change.Float, Size: 4}), "0.1", per{"real", "float", "REAL"}},
	{typed("double precision", change.Type{Kind: change.Float, Size: 8}), "12345678", per{"float8", "double", "REAL"}},
	{typed("character(4)", change.Type{Kind: change.String, Size: 4, Fixed: true}), "é   ", per{"char(6)", "varchar(4) CHARACTER SET latin1", "TEXT"}},
	{typed("bytea", change.Type{Kind: change.Bytes}), `\x00ff`, per{"bytea", "blob", "BLOB"}},
	{typed("timestamp with time zone", change.Type{Kind: change.Instant, Scale: 6}), "2020-02-03 04:05:10.5+00", per{"text", "datetime(6)", "TEXT"}},
	{typed("interval", change.Type{Kind: change.Interval, Scale: 6}), "1 day", per{"interval", "varchar(50)", "TEXT"}},
	{typed("bit(4)", change.Type{Kind: change.Bits, Size: 4, Fixed: true}), "0010", per{"bit(4)", "int", "INTEGER"}},
	{typed("integer[]", change.Type{Kind: change.Integer, Size: 4, Array: true}), "{1,2}", per{"int[]", "text", "TEXT"}},
	{change.Column{Type: change.Type{Kind: change.Instant}, Neutral: true}, "2020-02-03 04:05:06", per{"timestamptz", "timestamp NULL", "TEXT"}},
	{typed("text", change.Type{Kind: change.String}), "NULL", per{"text", "text", "TEXT"}},
	{typed("text", change.Type{Kind: change.String}), "", per{"text", "text", "TEXT"}},
}

var mariaDBValues = []logged{
	{change.Column{Native: "varchar(4)", Type: change.Type{Kind: change.String, Size: 4}, Charset: "latin1"}, "\xe9", per{"text", "varchar(4)", "TEXT"}},
	{typed("datetime(3)", change.Type{Kind: change.DateTime, Scale: 3}), "2020-02-03 04:05:06.500", per{"timestamp", "datetime(6)", "TEXT"}},
	{typed("float", change.Type{Kind: change.Float, Size: 4}), "0.10000000149011612", per{"real", "float", "REAL"}},
	{typed("double", change.Type{Kind: change.Float, Size: 8}), "1e+25", per{"float8", "double", "REAL"}},
	{typed("int", change.Type{Kind: change.Integer, Size: 4}), "7", per{"numeric(9,2)", "int ZEROFILL", "INTEGER"}},
	{typed("blob", change.Type{Kind: change.Bytes}), "\x00\xff", per{"bytea", "blob", "BLOB"}},
}

func TestCurrentGivesBackWhatTheTrailHad(t *testing.T) {
	onEach(t, func(s *site) {
		for name, values := range map[string][]logged{"from_postgres": postgresValues, "from_mariadb": mariaDBValues} {
			if s.source = fromPostgres; name == "from_mariadb" {
				s.source = fromMariaDB
			}
			table := s.computed(name, "id integer", 0)
			table.Columns[0] = change.Column{Name: "id", Native: "smallint", Type: change.Type{Kind: change.Integer, Size: 2}}
			columns, whole := "id int PRIMARY KEY", "1"
			for i, v := range values {
				v.column.Name = fmt.Sprint("c", i)
				table.Columns, columns, whole = append(table.Columns, v.column), columns+", "+v.column.Name+" "+s.pick(v.held), whole+"|"+v.value
			}
			s.exec("CREATE TABLE " + name + " (" + columns + ", own int)")
			l, keyless, others := s.open("G"), *table, strings.Repeat("|-", len(values))
			s.check(l.apply(insert(table, whole)))
			keyless.Key = nil
			for _, c := range []struct {
				table         *change.Table
				locator, want string
			}{{table, "1" + others, whole}, {table, "2" + others, "none"}, {&keyless, whole, whole}} {
				if got, err := l.current(c.table, c.locator); got != c.want || err != nil {
					s.Errorf("%s with the key %v:\n got %q (%v)\nwant %q", name, c.table.Key, got, err, c.want)
				}
			}
		}
	})
}

func TestCurrentLocksAndKeepsValuesBeyondTheSourcesType(t *testing.T) {
	onEach(t, func(s *site) {
		s.exec("CREATE TABLE t (id int PRIMARY KEY, v bigint)", "INSERT INTO t VALUES (1, 100000)")
		l, table := s.open("G"), s.computed("t", "id integer, v integer", 0)
		table.Columns[1] = change.Column{Name: "v", Native: "smallint", Type: change.Type{Kind: change.Integer, Size: 2}}
		s.check(l.Begin(s.Context()))
		if got, err := l.lookUp(s.Context(), table, "1|-"); show(got) != "1|100000" {
			s.Errorf("got %s: %v", show(got), err)
		}
		if s.kind != lite {
			s.expect("SELECT id FROM t FOR UPDATE SKIP LOCKED", "")
		}
	})
}
