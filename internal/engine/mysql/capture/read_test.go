package capture

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/extract"
)

func TestLoadedValuesEqualLoggedOnes(t *testing.T) {
	labels := make([]string, 64)
	for i := range labels {
		labels[i] = fmt.Sprintf("'l%d'", i)
	}
	cases := [][]string{
		{"TINYINT(1)", "-128", "7"}, {"MEDIUMINT UNSIGNED", "16777215"}, {"INT(8) ZEROFILL", "0", "42"},
		{"BIGINT", "-9223372036854775808"}, {"BIGINT UNSIGNED", "18446744073709551615", "1"}, {"YEAR", "0", "2155"},
		{"DECIMAL(65,30)", "-0.5", "99999999999999999999999999999999999.000000000000000000000000000001"},
		{"DECIMAL(6,2) ZEROFILL", "0", "10.5"}, {"DECIMAL(4) ZEROFILL", "0", "100"}, {"DECIMAL(3,3)", "0", "-.001"},
		{"FLOAT", "16777215", "0.1", "3.402823466e38", "1e-45"}, {"FLOAT(7,2)", "1.1"}, {"DOUBLE(10,3)", "2.2"}, {"DOUBLE", "0.1", "5e-324", "-0e0"},
		{"BIT(1)", "0", "1"}, {"BIT(11)", "5"}, {"BIT(64)", "18446744073709551615"},
		{"CHAR(70)", "'😀  '", "''"}, {"CHAR(3) CHARSET utf16", "'é '"}, {"VARCHAR(5) CHARSET latin1", "_latin1 x'8081'", "'a '"},
		{"TEXT CHARSET cp932", "_cp932 x'8790'"}, {"BINARY(4)", "x'41'", "''"}, {"LONGBLOB", "REPEAT(x'00ff', 100000)", "''"},
		{"ENUM('', '2', '1', '😀') COLLATE utf8mb4_bin", "0", "1", "'1'", "4"}, {"ENUM('é') CHARSET latin1", "1"},
		{"SET('', 'a', '😀') COLLATE utf8mb4_bin", "0", "1", "3", "7"}, {"SET(" + strings.Join(labels, ",") + ")", "'l63,l0'"},
		{"DATE", "'0000-00-00'", "'2020-02-31'", "'0001-00-01'"}, {"DATETIME", "0"}, {"DATETIME(4)", "'9999-12-31 23:59:59.9'", "0"},
		{"TIMESTAMP(2) NULL", "0", "'2024-02-29 00:10:00.5'"}, {"TIME", "'-838:59:59'", "0"}, {"TIME(3)", "'-00:00:00.01'", "'100:00:00'"},
		{"JSON", `'{"b": [1.0, "é😀", null], "a": 1e30}'`, "'null'"}, {"GEOMETRY", "ST_GeomFromText('POINT(1 2)', 4326)"},
	}
	s := newSite(t, "DO 0")
	if s.server.MariaDB() {
		cases = append(cases, []string{"UUID", "'11223344-5566-1788-99aa-bbccddee0000'"}, []string{"INET4", "'10.0.0.0'"},
			[]string{"INET6", "'::ffff:1.2.3.4'", "'2001:db8::'"}, []string{"TEXT COMPRESSED", "REPEAT('é', 900)", "'a'"})
	} else if source, _ := newSite(t, "CREATE TABLE t (a INT)").start("t"); source.conn.Facts.Release >= 90000 {
		cases = append(cases, []string{"VECTOR(2)", "TO_VECTOR('[1.5, -2]')"})
	}
	columns, rows := make([]string, len(cases)), make([]string, 5)
	for i, c := range cases {
		columns[i] = fmt.Sprintf("c%d %s", i, c[0])
		for row := range rows {
			rows[row] += ", " + append(c[1:], "NULL", "NULL", "NULL", "NULL")[row]
		}
	}
	s.exec("CREATE TABLE t (id INT PRIMARY KEY, twice INT AS (id * 2) STORED, " + strings.Join(columns, ", ") + ")")
	s.setGlobal("time_zone", "'-03:00'", "SYSTEM")
	s.setGlobal("sql_mode", "'PAD_CHAR_TO_FULL_LENGTH,ANSI'", "DEFAULT")
	s.setGlobal("sql_select_limit", "1", "DEFAULT")
	source, from := s.start("t")
	for i, row := range rows {
		s.exec(fmt.Sprintf("SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+05:45'; INSERT INTO t VALUES (%d, DEFAULT%s)", i, row))
	}
	loaded, logged := s.load(source, s.snapshot(source))["t"], s.capture(source, from).records
	if len(loaded) != len(rows) || len(logged) != len(rows) {
		t.Fatalf("of %d rows, %d were loaded and %d logged", len(rows), len(loaded), len(logged))
	}
	for row := range rows {
		fromLog := logged[row].After.Values(nil)[1:]
		for i, v := range loaded[row].Values(nil)[1:] {
			if v.State != fromLog[i].State || !bytes.Equal(v.Data, fromLog[i].Data) || (v.State == change.Null) != (row >= len(cases[i])-1) {
				t.Errorf("%.40s, row %d: loaded %.80q, logged %.80q", cases[i][0], row, v.Data, fromLog[i].Data)
			}
		}
	}
}

func TestReadStopsWithoutFetchingTheRest(t *testing.T) {
	s := newSite(t, "CREATE TABLE t (b LONGBLOB); INSERT INTO t VALUES (REPEAT('x', 1000000));"+strings.Repeat("INSERT INTO t SELECT * FROM t;", 4))
	source, _ := s.start("t")
	full := errors.New("the disk is full")
	if err := s.snapshot(source).Read(t.Context(), 0, source.Families()[0].Tables[0], func(change.Row) error { return full }); !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
	s.exec("SET lock_wait_timeout = 30; DROP TABLE t")
}

func TestALaneHoldsNoTableBeforeOrAfterItsWork(t *testing.T) {
	s := newSite(t, "CREATE TABLE a (id INT); CREATE TABLE b (id INT); INSERT INTO a VALUES (1); INSERT INTO b VALUES (1)")
	source, _ := s.start("*.*")
	view := s.snapshot(source)
	read := func(lane int) error {
		return view.Read(t.Context(), lane, source.Families()[lane].Tables[0], func(change.Row) error { return nil })
	}
	s.check(read(0))
	s.exec("SET lock_wait_timeout = 30; TRUNCATE a; TRUNCATE b")
	if err := read(1); !errors.Is(err, extract.ErrRedefined) {
		t.Errorf("reading a table that was truncated after the snapshot gave %v", err)
	}
}
