package engines

import (
	"fmt"
	"strings"
	"testing"
)

// A sample is a column, with the edges of what every target can hold of it.
type sample struct {
	name, typ string
	values    []string
}

func of(name, typ string, values ...string) sample { return sample{name, typ, values} }

var postgresSamples = []sample{
	of("i2", "smallint", "-32768", "32767"),
	of("i4", "int", "-2147483648", "2147483647"),
	of("i8", "bigint", "-9223372036854775808", "9223372036854775807", "9007199254740993"),
	of("flag", "boolean", "true", "false"),
	of("exact", "numeric(65, 30)", "99999999999999999999999999999999999.999999999999999999999999999999", "-1e-30", "-0.5", "0"),
	of("unbounded", "numeric", "123456789012345678901234567890.000000000000000000001", "1.10", "-7"),
	of("f4", "real", "3.4028235e38", "1.2345678", "16777215", "0.1", "1.1754944e-38"),
	of("f8", "double precision", "1.7976931348623157e308", "5e-324", "0.30000000000000004", "-1e15"),
	of("words", "text", `''`, `'a '`, `E'it''s \\ "q" \t\r\n\\N'`, `'😀é中'`, `repeat('long é', 20000)`, `'007'`),
	of("bounded", "varchar(3)", `'😀😀😀'`, `' a '`, `'1e3'`),
	of("fixed", "char(4)", `'a'`, `''`, `' é'`),
	of("raw", "bytea", `''`, `'\x00275cff80'`, `decode(repeat('00ff', 40000), 'hex')`),
	of("day", "date", `'1000-01-01'`, `'9999-12-31'`, `'1582-10-10'`, `'0001-01-01'`),
	of("clock", "time", `'00:00'`, `'23:59:59.999999'`, `'24:00'`),
	of("stamp", "timestamp", `'1000-01-01'`, `'9999-12-31 23:59:59.999999'`, `'2023-03-26 02:30:00.1'`),
	of("instant", "timestamptz", `'1901-01-01 00:00+00'`, `'2038-01-19 03:14:08.000001+00'`, `'2024-02-29 00:10+05:45'`),
	of("span", "interval", `'1 year 2 mons -3 days 04:05:06.000007'`, `'-1000 hours'`),
	of("zoned", "timetz", `'12:00+05:45'`),
	of("uid", "uuid", `'11223344-5566-1788-99aa-bbccddee0000'`, `'ffffffff-ffff-ffff-ffff-ffffffffffff'`),
	of("doc", "json", `'{"z": 1.10,   "a": 12345678901234567890123, "z": 2}'`, `'null'`),
	of("docb", "jsonb", `'{"z": 1.10, "é": [12345678901234567890123, null, "😀"]}'`, `'null'`, `'7'`),
	of("bits", "bit(9)", `B'100000001'`, `B'000110001'`),
	of("varbits", "varbit", `B''`, `B'0010'`),
	of("feeling", "mood", `'2'`, `'it''s'`, `'😀'`, `'A'`, `'a'`),
	of("numbers", "int[]", `'{}'`, `'{{1,NULL},{3,4}}'`),
	of("tags", "text[]", `'{"a,b","NULL",NULL,""}'`),
	of("host", "inet", `'10.0.0.1'`, `'::1/64'`),
	of("during", "int4range", `'[1,5)'`, `'empty'`),
}

var mysqlSamples = []sample{
	of("yr", "year", "0", "1901", "2155"),
	of("i1", "tinyint", "-128", "127"),
	of("flag", "tinyint(1)", "7", "-3", "0"),
	of("u1", "tinyint unsigned", "255"),
	of("u2", "smallint unsigned", "65535"),
	of("i3", "mediumint", "-8388608", "8388607"),
	of("u3", "mediumint unsigned", "16777215"),
	of("u4", "int(6) zerofill", "4294967295", "8"),
	of("i8", "bigint", "-9223372036854775808", "9223372036854775807"),
	of("u8", "bigint unsigned", "18446744073709551615", "9223372036854775808", "1"),
	of("exact", "decimal(65, 30)", "99999999999999999999999999999999999.999999999999999999999999999999", "-0.000000000000000000000000000001", "-0.5", "0"),
	of("f4", "float", "3.402823466e38", "1.2345678", "16777215", "0.1", "1.4e-45"),
	of("f8", "double", "1.7976931348623157e308", "5e-324", "0.30000000000000004e0", "-1e15", "-2.2250738585072014e-308"),
	of("b1", "bit(1)", "1", "0"),
	of("b64", "bit(64)", "18446744073709551615", "49"),
	of("words", "mediumtext", `''`, `'a '`, `'it''s \\ "q" \t\r\n\\N'`, `'😀é中'`, `repeat('long é', 20000)`, `'007'`),
	of("bounded", "varchar(3)", `'😀😀😀'`, `' a '`, `'1e3'`),
	of("fixed", "char(70)", `'a '`, `''`, `' é'`),
	of("western", "varchar(9) CHARACTER SET latin1", `_latin1 x'80818d9fff'`, `_latin1 x'c3a9'`),
	of("cyrillic", "text CHARACTER SET koi8r", `_koi8r x'c0ff'`),
	of("utf16", "varchar(9) CHARACTER SET utf16", `_utf16 x'd83dde000020'`),
	of("japanese", "varchar(9) CHARACTER SET cp932", `_cp932 x'955c81e0'`),
	of("padded", "binary(4)", `x'41'`, `x''`, `x'ff000020'`),
	of("raw", "longblob", `x''`, `x'00275cff80'`, `repeat(x'00ff', 40000)`),
	of("day", "date", `'0001-01-01'`, `'9999-12-31'`, `'1582-10-10'`),
	of("clock", "time(6)", `'-838:59:58.999999'`, `'838:59:59'`, `'-00:00:00.01'`, `'00:00'`),
	of("stamp", "datetime(6)", `'1000-01-01'`, `'9999-12-31 23:59:59.999999'`, `'2023-03-26 02:30:00.1'`),
	of("instant", "timestamp(3) NULL", `'1970-01-01 00:00:01'`, `'2038-01-19 03:14:07.999'`),
	of("doc", "json", `'{"z": 1.10,   "é": [1234567890123456789, null, "😀"], "z": 2}'`, `'null'`, `'7'`),
	of("feeling", `enum('2', '0', '', 'it''s', 'x,y', '😀')`, `'2'`, `'0'`, `''`, `'it''s'`, `'x,y'`, `'😀'`),
	of("tags", `set('4', '2', 'é')`, `''`, `'é,4'`, `'2'`),
	of("place", "geometry", `ST_GeomFromText('POINT(20.5 -33.25)', 4326)`, `ST_GeomFromText('POLYGON((0 0,0.1 0,0.1 0.3,0 0))')`),
}

var mariadbSamples = []sample{
	of("uid", "uuid", `'11223344-5566-1788-99aa-bbccddee0000'`),
	of("host4", "inet4", `'10.0.0.0'`),
	of("host6", "inet6", `'2001:db8::'`, `'::ffff:1.2.3.4'`),
	of("squeezed", "text COMPRESSED", `repeat('é', 500)`, `''`),
}

// Each of these is a table's key, with values that a careless target would take for one.
var (
	postgresKeys = []sample{
		of("k_text", "text", `'a'`, `'A'`, `'a '`, `'á'`, `''`),
		of("k_exact", "numeric(30)", "9007199254740992", "9007199254740993", "5"),
		of("k_raw", "bytea", `'\x41'`, `'\x4100'`, `'\x4120'`),
		of("k_instant", "timestamptz", `'2023-10-29 00:30+00'`, `'2023-10-29 01:30+00'`, `'2023-10-29 01:30:00.000001+00'`),
	}
	mysqlKeys = []sample{
		of("k_text", "varchar(9) COLLATE utf8mb4_bin", `'a'`, `'A'`, `'á'`, `''`),
		of("k_unsigned", "bigint unsigned", "18446744073709551615", "18446744073709551614", "5"),
		of("k_raw", "varbinary(9)", `x'41'`, `x'4100'`, `x'4120'`),
		of("k_float", "float", "0.1", "1.2345678", "1.2345679"),
	}
)

// sampleRows has a row for each value, and one of NULLs.
const sampleRows = 7

func insertSamples(table string, samples []sample, firstID int) string {
	rows := make([]string, sampleRows)
	for row := range rows {
		values := []string{fmt.Sprint(firstID + row)}
		for _, s := range samples {
			if values = append(values, "NULL"); row < len(s.values) {
				values[len(values)-1] = s.values[row]
			}
		}
		rows[row] = "(" + strings.Join(values, ", ") + ")"
	}
	return "INSERT INTO " + table + " VALUES " + strings.Join(rows, ", ")
}

// TestTypes sends each value through a load and through the log, and has the target find rows by it: in a table without
// a key, every column takes part in that.
func TestTypes(t *testing.T) {
	conformOn(t, crossingPairings(t), func(p *pair) {
		samples, keys := mysqlSamples, mysqlKeys
		switch p.source.engine {
		case postgres:
			samples, keys = postgresSamples, postgresKeys
			p.source.exec(`CREATE TYPE mood AS ENUM ('2', 'it''s', '😀', 'A', 'a')`)
		case mariadb:
			samples = append(samples[:len(samples):len(samples)], mariadbSamples...)
		}
		var columns string
		for _, s := range samples {
			columns += ", " + s.name + " " + s.typ
		}
		p.source.exec(`CREATE TABLE keyed (id int PRIMARY KEY`+columns+`)`, `CREATE TABLE keyless (id int`+columns+`)`,
			insertSamples("keyed", samples, 0), insertSamples("keyless", samples, 0))
		for _, k := range keys {
			p.source.exec(fmt.Sprintf(`CREATE TABLE %s (k %s PRIMARY KEY, n int)`, k.name, k.typ))
			for n, value := range k.values {
				p.source.exec(fmt.Sprintf(`INSERT INTO %s VALUES (%s, %d)`, k.name, value, n))
			}
		}
		p.startSync("--yes")
		step := func(statements ...string) {
			p.t.Helper()
			p.source.exec(statements...)
			p.wait()
			p.requireEqual()
		}
		step()
		step(insertSamples("keyed", samples, 100), insertSamples("keyless", samples, 100))
		step(`UPDATE keyed SET id = id + 10`, `UPDATE keyless SET id = id + 10`)
		var everyFirstValue []string
		for _, s := range samples {
			everyFirstValue = append(everyFirstValue, s.name+" = "+s.values[0])
		}
		step(`UPDATE keyed SET `+strings.Join(everyFirstValue, ", ")+` WHERE id > 100`, `DELETE FROM keyless WHERE id < 100`)
		for _, k := range keys {
			p.source.exec(`UPDATE `+k.name+` SET n = 10 WHERE n = 1`, `DELETE FROM `+k.name+` WHERE n = 0`)
		}
		step()
		p.requireEveryTypeVerifies()
		p.stopSync()
	})
}
