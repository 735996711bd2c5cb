package apply

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/trail"
)

// A sample is a type with values that are easily altered or mistaken for each other.
type sample struct {
	declared string
	// values are in the dialect. What shown gives for each is the same, or in hex if shown begins with HEX.
	values []string
	shown  string
	key    bool
}

func samples() []sample {
	all := []sample{
		{"bigint unsigned", []string{"18446744073709551615", "18446744073709551614", "0"}, "v", true},
		{"bigint", []string{"-9223372036854775808", "9223372036854775807", "9223372036854775806"}, "v", true},
		{"year", []string{"0", "2000", "2155"}, "v + 0", true},
		{"decimal(65,30)", []string{"9007199254740992." + strings.Repeat("0", 30), strings.Repeat("9", 35) + "." + strings.Repeat("9", 30), "-0." + strings.Repeat("0", 29) + "1"}, "v", true},
		{"decimal(30,0)", []string{"9007199254740992", "9007199254740993", "5", "100000000000000000000001"}, "v", true},
		{"float", []string{"0.10000000149011612", "3.4028234663852886e+38", "1.6777215e+07"}, "CAST(v AS DOUBLE)", true},
		{"double", []string{"5e-324", "0.30000000000000004", "0.3", "-1.7976931348623157e+308", "0"}, "v", true},
		{"bit(64)", []string{strings.Repeat("1", 64), strings.Repeat("0", 58) + "110001", "1" + strings.Repeat("0", 63)}, "LPAD(BIN(v + 0), 64, '0')", true},
		{"varchar(9) CHARACTER SET latin1 COLLATE latin1_bin", []string{"\x80\x81", "\xe9", "\xc3\xa9", "'\\\x00\x1a;"}, "HEX(v)", true},
		{"varchar(9)", []string{"e", "E", "é", "e ", "", "😀", "😁"}, "HEX(v)", false},
		{"char(9) COLLATE " + exactCollation(), []string{"a", "A", "", "a\t"}, "HEX(v)", true},
		{"varchar(9) CHARACTER SET utf8mb3", []string{"é", "x"}, "HEX(v)", true},
		{"varchar(9) CHARACTER SET cp932 COLLATE cp932_bin", []string{"\x87\x90", "\x81\xe0", "\x95\x5c"}, "HEX(v)", true},
		{"char(4) CHARACTER SET ucs2", []string{"\x00\x27\x00\x5c", "\x20\x20"}, "HEX(v)", true},
		{"text CHARACTER SET utf16", []string{"\xd8\x3d\xde\x00", strings.Repeat("\x00a", 4000), strings.Repeat("\x00A", 4000)}, "HEX(v)", false},
		{"binary(4)", []string{"A\x00\x00\x00", "A   ", "\xff'\\\xc3"}, "HEX(v)", true},
		{"blob", []string{"", "\x00", "\xe2'\xe2\\"}, "HEX(v)", false},
		{"enum('2','1','','it''s','😀','😁') COLLATE utf8mb4_bin", []string{"1", "2", "", "\xff", "it's", "😁", "😀"}, "HEX(IF(v + 0 = 0, x'FF', CAST(v AS BINARY)))", true},
		{"enum('é','€') CHARACTER SET latin1", []string{"é", "€"}, "v", true},
		{"set('4','2','1')", []string{"1", "4,1", "", "4"}, "v", true},
		{"date", []string{"0000-00-00", "2021-02-31", "2021-03-03", "2021-00-15"}, "v", true},
		{"datetime(6)", []string{"0000-00-00 00:00:00.000000", "2021-04-31 23:59:59.999999", "0000-01-01 00:00:00.000000"}, "v", true},
		{"timestamp(3)", []string{"0000-00-00 00:00:00.000", "1970-01-01 00:00:01.000", "2038-01-19 03:14:07.999"}, "v", true},
		{"time(2)", []string{"-00:00:00.01", "00:00:00.01", "-838:59:59.00"}, "v", true},
		{"geometry", []string{"\x00\x00\x00\x00\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\xf0\x3f\x00\x00\x00\x00\x00\x00\x00\x40", "\xe6\x10\x00\x00\x01\x07\x00\x00\x00\x00\x00\x00\x00"}, "HEX(v)", false},
		{"json", []string{`1`, `null`, `1.0`, `2`, `1.00`, `{"a": [1.10, 123456789.12345679], "b'\"": 12345678901234567890123.5}`, `"é"`,
			strings.Repeat("[", 31) + strings.Repeat("]", 31)}, "v", false},
	}
	if server.MariaDB() {
		return append(all,
			sample{"uuid", []string{"11223344-5566-1788-99aa-bbccddee0000", "00000000-0000-0000-0000-000000000000"}, "v", true},
			sample{"inet6", []string{"::1", "1234:5678:abcd::"}, "v", true})
	}
	return append(all, sample{"double", []string{"0", "-0"}, "v", false})
}

// Each value must be stored, found and replaced exactly: in sets and alone, as a key, beside one and without one.
func TestValues(t *testing.T) {
	s := newSite(t, "")
	target := s.open()
	for n, sample := range samples() {
		t.Run(sample.declared, func(t *testing.T) {
			s.T = t
			name := fmt.Sprint("t", n)
			s.exec(fmt.Sprintf("CREATE TABLE %s (id int PRIMARY KEY, v %s NULL)", name, sample.declared))
			byID := s.table(name, 0)
			holds := func(values ...string) {
				t.Helper()
				values = slices.Clone(values)
				for i := range values {
					if strings.HasPrefix(sample.shown, "HEX") && values[i] != "NULL" {
						values[i] = fmt.Sprintf("%X", values[i])
					}
				}
				s.expect("SELECT "+sample.shown+" FROM "+name+" ORDER BY id", strings.Join(values, "; "))
			}
			numbered := func(values []string) (rows []change.Row) {
				for i, v := range values {
					rows = append(rows, row(itoa(i), v))
				}
				return rows
			}
			values := append(slices.Clone(sample.values), "NULL")
			turned := append(slices.Clone(values[1:]), values[0])
			s.check(s.applySet(target, byID, change.OpInsert, numbered(turned)...))
			holds(turned...)
			s.check(s.applySet(target, byID, change.OpUpdate, numbered(values)...))
			holds(values...)

			// From here on the value alone finds its row.
			keyless := &change.Table{Name: byID.Name, Columns: byID.Columns[1:]}
			var all []change.Row
			for i := range values {
				all = append(all, row(values[i]))
				s.check(s.applyRows(target, entry(keyless, row(values[i]), nil)))
				holds(slices.Delete(slices.Clone(values), i, i+1)...)
				s.check(s.applyRows(target, entry(byID, nil, row(itoa(i), values[i]))))
			}
			if sample.key {
				s.exec("ALTER TABLE " + name + " ADD UNIQUE (v)")
				target.ForgetCatalog()
				byValue := &change.Table{Name: byID.Name, Columns: byID.Columns, Key: []int{1}}
				var moved []change.Row
				var back []*trail.Entry
				for i, v := range sample.values {
					moved, back = append(moved, row(itoa(-1-i), v)), append(back, entry(byValue, row("-", v), row(itoa(i), v)))
				}
				s.check(s.applySet(target, byValue, change.OpUpdate, moved...))
				reversed := slices.Clone(sample.values)
				slices.Reverse(reversed)
				holds(append(reversed, "NULL")...)
				s.check(s.applyRows(target, back...))
				holds(values...)
				s.check(s.applySet(target, byValue, change.OpDelete, moved[1:]...))
				holds(values[0], "NULL")
				return
			}
			s.check(s.applySet(target, keyless, change.OpDelete, all[1:]...))
			holds(values[0])
		})
	}
}

func TestValuesOfAnotherType(t *testing.T) {
	s := newSite(t, `CREATE TABLE src (k varchar(5) CHARSET latin1, e enum('2','1'), n int, b bit(8), s set('a','b'), u varchar(5) CHARSET utf16);
		CREATE TABLE dst (k varchar(5) COLLATE utf8mb4_bin, e int, n year, b varchar(8), s set('b','a'), u varchar(5) CHARSET latin1)`)
	target, table := s.open(), s.table("src")
	table.Name.Name = "dst"
	good := row("\x80", "1", "1999", "00110001", "a,b", "\x00\xe9")
	s.check(s.applyRows(target, entry(table, nil, good)))
	s.expect("SELECT * FROM dst", "€ 1 1999 00110001 b,a é")
	s.check(s.applyRows(target, entry(table, good, nil)))
	s.refused(s.applyRows(target, entry(table, nil, row("a", "1", "7", "0", "", ""))), "column n: a YEAR")
	s.refused(s.applyRows(target, entry(table, nil, row("a", "1", "0", "0", "", "\x01\x42"))), "Incorrect string value")
}

// MySQL shows such labels only to a user who may create temporary tables.
func TestLabelsThatTheCatalogGarbles(t *testing.T) {
	s := newSite(t, `CREATE TABLE t (e enum('😀','😁') COLLATE utf8mb4_bin)`)
	table := s.table("t")
	s.becomeUser("SELECT, INSERT, UPDATE, DELETE, CREATE, TRIGGER")
	target := s.open()
	if got := must(target.Columns(t.Context(), table))[0].Labels; !slices.Contains(got, "😀") || !slices.Contains(got, "😁") {
		t.Errorf("got the labels %q", got)
	}
	s.refused(s.applyRows(target, entry(table, nil, row("😂"))), "column")
	s.check(s.applyRows(target, entry(table, nil, row("😁"))))
	s.expect("SELECT e + 0 FROM t", "2")
}

func TestNothingIsAlteredSilently(t *testing.T) {
	s := newSite(t, `CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, s varchar(3), d decimal(5,2), e enum('a','b'),
		g decimal(5,1) AS (d * 1.175) STORED)`)
	target, table := s.open(), s.table("t", 0)
	for words, bad := range map[string]change.Row{
		"column 's'":              row("1", "abc  ", "1", "a"),
		"column 'd'":              row("1", "a", "1.005", "a"),
		"not among the labels":    row("1", "a", "1", "2"),
		"the value is NULL":       row("NULL", "a", "1", "a"),
		"not a number":            row("1", "a", "1 OR 1", "a"),
		"column 's' at row":       row("1", "abcd", "1", "\xff"),
		"Out of range value for ": row("1", "a", "1000", "a"),
	} {
		s.refused(s.applySet(target, table, change.OpInsert, bad, row("2", "a", "1", "a")), words)
		err := s.applyRows(target, entry(table, nil, row("2", "a", "1", "a")), entry(table, nil, bad), entry(table, nil, row("3", "a", "1", "a")))
		s.refused(err, words)
		s.refused(err, "record 1: ")
	}
	s.check(s.applySet(target, table, change.OpInsert, row("0", "a", "1.01", "a")))
	s.expect("SELECT * FROM t", "0 a 1.01 a 1.2")
}

func TestLargeValues(t *testing.T) {
	s := newSite(t, `CREATE TABLE t (id int, b longblob, s longtext, j json)`)
	target, table := s.open(), s.table("t")
	quotes, accents := strings.Repeat("\x00'\\", testPacket/3), "a"+strings.Repeat("é", testPacket/2-1)
	document := `"` + accents[:testPacket/2+1] + `"`
	large := row("1", quotes, accents, document)
	s.check(s.applySet(target, table, change.OpInsert, row("0", "", "", "1"), large, large))
	s.expect(fmt.Sprintf(`SELECT COUNT(*) FROM t WHERE b = REPEAT(x'00275c', %d) AND HEX(LEFT(s, 2)) = '61C3A9' AND LENGTH(s) = %d AND LENGTH(j) = %d`,
		testPacket/3, len(accents), len(document)), "2")
	s.check(s.applyRows(target, entry(table, large, row("2", "-", "x", "-"))))
	s.check(s.applySet(target, table, change.OpDelete, large, row("0", "", "", "1")))
	s.expect("SELECT id, LENGTH(b), s FROM t", fmt.Sprint("2 ", len(quotes), " x"))
	s.refused(s.applyRows(target, entry(table, nil, row("3", quotes+"four", "", "1"))), "column b: the value has 1048579 bytes, and the target's max_allowed_packet")

	western := &change.Table{Name: table.Name, Columns: slices.Clone(table.Columns[:3])}
	western.Columns[2].Charset = "cp1250"
	euros := row("5", "", strings.Repeat("\x80", testPacket/3))
	s.check(s.applyRows(target, entry(western, nil, euros)))
	s.expect("SELECT LEFT(s, 1), CHAR_LENGTH(s) FROM t WHERE id = 5", fmt.Sprint("€ ", testPacket/3))
	s.check(s.applyRows(target, entry(western, euros, nil)))

	many := slices.Repeat([]change.Row{row("4", quotes[:3000], accents[:2001], "1")}, 600)
	s.check(s.applySet(target, table, change.OpInsert, many...))
	s.expect("SELECT COUNT(*) FROM t", "601")
}
