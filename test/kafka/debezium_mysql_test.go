package kafka

import "testing"

// onMySQLPage allows a difference that docs/reference/events-mysql.md lists.
func onMySQLPage(phrase, pattern string) allowance {
	return allowance{pattern: pattern, page: "events-mysql.md", phrase: phrase}
}

// mysqlComparison allows the differences that every scenario shows.
func mysqlComparison(t *testing.T, scenario string) comparison {
	c := comparison{
		source: newMySQL(t), scenario: scenario, recording: "mariadb.recording",
		connector: map[string]string{
			"include.schema.changes":                                    "false",
			"schema.history.internal.store.only.captured.databases.ddl": "true", // Other tests share the server.
		},
		varying: []string{"server_id", "gtid", "file", "pos", "thread"},
		allowed: []allowance{
			onEventsPage("no `__debezium.context` headers", `\S+ \S headers\.context: present => absent`),
			onEventsPage("`source.snapshot` is `\"true\"` for every loaded row", `\S+ r source\.snapshot: "(first|last)\w*" => "true"`),
			onEventsPage("the time and the position of Strait's own snapshot", `\S+ r source\.(ts_[mun]s|pos): \d+ => \d+`).whenLive(),
			onMySQLPage("`source.pos` is the end of the transaction", `\S+ [cudt] source\.pos: \d+ => \d+`).whenLive(),
		},
	}
	if !sharedMySQL(t).MariaDB() {
		c.recording = "mysql.recording"
		c.allowed = append(c.allowed,
			onMySQLPage("`source.server_id` is 0", `\S+ [cudt] source\.server_id: \S+ => 0`),
			onMySQLPage("`source.thread` is null", `\S+ [cud] source\.thread: \S+ => null`))
	}
	return c
}

func TestDebeziumOnMySQL(t *testing.T) {
	t.Parallel()
	c := mysqlComparison(t, "mysql")
	c.allowed = append(c.allowed,
		onEventsPage("A NULL is always `null`", `defaults [rc] after\.(optional: -1|latin: "ü"|created_6: 0) => null`),
		onEventsPage("A table without a key has no tombstones", `keyless - event: present => absent`),
		onEventsPage("Generated columns are left out", `totals [rc] (schema\.)?(before|after)\.doubled: .* => absent`),
		onMySQLPage("`source.row` counts through the transaction", `(only_unique|order-lines) [cd] source\.row: 0 => [12]`),
		onMySQLPage("drops a `TIMESTAMP`'s last zeros", `defaults r after\.changed_3: "2023-11-14T22:13:20\.25Z" => "2023-11-14T22:13:20\.250Z"|times r after\.(`+
			`stamp_3: "2024-02-29T13:14:15\.12Z" => "2024-02-29T13:14:15\.120Z"|stamp_3: "2038-01-19T03:14:07Z" => "2038-01-19T03:14:07\.000Z"|`+
			`stamp_6: "2024-02-29T13:14:15\.0001Z" => "2024-02-29T13:14:15\.000100Z"|stamp_6: "2001-01-01T00:00:00Z" => "2001-01-01T00:00:00\.000000Z")`),
		onMySQLPage("rounds a `FLOAT` to six digits", `numbers r after\.single: 1\.23457 => 1\.2345678`),
		onMySQLPage("is 1970 even if the column has a default", `defaults [rc] after\.(day: 18295 => 0|moment: 1580702706000 => 0|stamp: "2020-02-03T04:05:06Z" => "1970-01-01T00:00:00Z")`),
		onMySQLPage("A year below 100 is kept", `times [rc] after\.(day: 23105 => -707380|moment: 923274123000 => -59034869877000)`),
		onMySQLPage("The `YEAR` 0000 is 0", `times c after\.year_one: 1900 => 0`),
		onMySQLPage("bytes that are not UTF-8", `defaults [rc] schema\.(before|after)\.raw\.default: \S+ => absent`))
	if sharedMySQL(t).MariaDB() {
		c.allowed = append(c.allowed,
			onMySQLPage("`UUID` that ends in zero bytes", `addresses c after\.u: "0000123e-\S+" => "123e4567-e89b-12d3-a456-426655440000"`))
	} else {
		c.allowed = append(c.allowed,
			onMySQLPage("has spaces in MySQL's `JSON`", `documents r after\.body: "\{\\"a\\": \[1, .* => "\{\\"a\\":\[1,2\.5,.*`),
			onMySQLPage("a truncate's time has microseconds", `\S+ t source\.ts_[un]s: \d+000 => \d+`).whenLive())
	}
	c.run(t)
}

func TestDebeziumOnMySQLWithOptions(t *testing.T) {
	t.Parallel()
	c := mysqlComparison(t, "mysql-options")
	c.options = "unsigned=precise&decimals=string&tombstones=false"
	c.connector["bigint.unsigned.handling.mode"] = "precise"
	c.connector["decimal.handling.mode"] = "string"
	c.connector["tombstones.on.delete"] = "false"
	c.allowed = append(c.allowed,
		onEventsPage("decimals as plain numbers", `numbers [cd] headers: __debezium\.\w+=\{"id":[12]\} => __debezium\.\w+=\{"id":"A[Qg]=="\}`))
	c.run(t)
}
