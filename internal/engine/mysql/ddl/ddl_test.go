package ddl

import (
	"os"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog/statement"
	"strait/internal/engine/mysql/mydb"
)

// What a real server makes of statements is tested in package capture.

func newSession(mariaDB bool) *Session {
	return &Session{Database: "db", Client: "utf8mb4_bin", Zone: utc, SQLMode: modeStrictAll, Server: &Server{
		MariaDB: mariaDB, Release: 100000,
		charsets:  map[string]charset{"utf8mb4": {"utf8mb4_bin", 4}, "utf8mb3": {"utf8mb3_bin", 3}, "latin1": {"latin1_bin", 1}, "binary": {"binary", 1}},
		charsetOf: map[string]string{"utf8mb4_bin": "utf8mb4", "utf8mb3_bin": "utf8mb3", "latin1_bin": "latin1", "binary": "binary"},
	}}
}

const sample = "CREATE TABLE t (id INT PRIMARY KEY, a VARCHAR(10), b INT, c TEXT, d INT AS (b + 1), KEY (a, b), CHECK (b > 0), FOREIGN KEY (b) REFERENCES t (id)) " +
	"CHARSET utf8mb4 PARTITION BY RANGE (id) (PARTITION p0 VALUES LESS THAN (10), PARTITION p1 VALUES LESS THAN (20))"

// run returns the tables that a statement makes, or makes of the sample.
func run(s *Session, sql string) (tables []*Table, _ error) {
	st := statement.Parse(sql, statement.Context{MariaDB: s.MariaDB, Release: s.Release, Database: s.Database})
	c, err := Parse(&st, s)
	if err != nil {
		return nil, err
	}
	switch c.Kind {
	case Create:
		t, err := c.Create("utf8mb4_bin")
		return []*Table{t}, err
	case Alter:
		before, err := s.Read(change.TableName{Schema: "db", Name: "t"}, sample, nil)
		if err != nil {
			panic(err)
		}
		steps, err := c.Alter(before)
		for _, step := range steps {
			tables = append(tables, step.After)
		}
		return tables, err
	case CreateDatabase, AlterDatabase:
		c.Collation("")
	}
	return nil, nil
}

func TestRefusals(t *testing.T) {
	for sql, want := range map[string]string{
		"ALTER TABLE t ADD CHECK " + strings.Repeat("(", 100_000):                     "more than 200 deep",
		"ALTER TABLE t " + strings.Repeat("FORCE, ", 200_000):                         "words and symbols",
		"ALTER TABLE t COMMENT '" + strings.Repeat("x", 9<<20) + "'":                  "longer than 8 MB",
		"ALTER TABLE t " + strings.Repeat("ADD KEY (a), ", 2000) + "FORCE":            "more than 1024 keys",
		"CREATE TABLE u (" + strings.Repeat("a INT, ", 5000) + "b INT)":               "more than 4096 columns",
		"ALTER TABLE t ADD e INT DEFAULT 1e999999999":                                 "cannot evaluate",
		"ALTER TABLE t ADD e INT DEFAULT NEXTVAL(s)":                                  "draws on a sequence",
		"ALTER TABLE t ADD SYSTEM VERSIONING":                                         "a type that Strait does not know",
		"ALTER TABLE t DISCARD TABLESPACE":                                            `"DISCARD"`,
		"ALTER TABLE t ADD a INT":                                                     "took the table to have",
		"CREATE TABLE u (a INT) ENGINE = InnoDB CONNECTION = 'mysql://u:secret@host'": `"CONNECTION"`,
		"ALTER TABLE t ADD e DATE DEFAULT 'secret'":                                   "cannot evaluate",
	} {
		if _, err := run(newSession(true), sql); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.60s gave %v", sql, err)
		}
	}
}

// Whatever is understood must give a text whose pieces stay apart, since a target runs them.
func FuzzStatement(f *testing.F) {
	seeds, err := os.ReadFile("../capture/testdata/migrations.sql")
	if err != nil {
		f.Fatal(err)
	}
	for line := range strings.Lines(string(seeds)) {
		if at := max(strings.LastIndex(line, "CREATE "), strings.LastIndex(line, "ALTER TABLE")); at >= 0 {
			f.Add(line[at:], !strings.HasPrefix(line, "mysql"))
		}
	}
	f.Fuzz(func(t *testing.T, sql string, mariaDB bool) {
		tables, err := run(newSession(mariaDB), sql)
		if err != nil {
			return
		}
		for _, table := range tables {
			create := table.Create()
			if split := mydb.SplitCreate(table.name, create.String()); len(split.Items) != len(create.Items) && len(create.Items) > 0 || split.Tail != create.Tail {
				t.Errorf("%q gives %s", sql, create)
			}
			table.Indexes()
			table.Renamed(change.TableName{Schema: "db", Name: "u"}).Copy(table.name).Listing()
		}
	})
}
