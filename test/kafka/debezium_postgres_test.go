package kafka

import (
	"regexp"
	"testing"
)

// onEventsPage allows a difference that docs/reference/events.md lists.
func onEventsPage(phrase, pattern string) allowance {
	return allowance{pattern: pattern, page: "events.md", phrase: phrase}
}

func (a allowance) whenLive() allowance {
	a.liveOnly = true
	return a
}

// typedHeader matches a header of the table typed_key that differs only in its decimal.
func typedHeader(name, float string) string {
	header := func(decimal string) string {
		return `__debezium.` + name + `={"u":"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11","n":` + decimal + `,"f":` + float + `,"at":"2020-01-01T00:00:00.000000Z"}`
	}
	return regexp.QuoteMeta("headers: " + header("1.50") + " => " + header(`"AJY="`))
}

var postgresDifferences = []allowance{
	onEventsPage("no `__debezium.context` headers", `\S+ \S headers\.context: present => absent`),
	onEventsPage("`source.snapshot` is `\"true\"` for every loaded row", `\S+ r source\.snapshot: "(first|last)\w*" => "true"`),
	onEventsPage("the time and the position of Strait's own snapshot", `\S+ r source\.(ts_[mun]s|lsn): \d+ => \d+`).whenLive(),
	onEventsPage("A NULL is always `null`", `defaults u after\.i: -5 => null`),
	onEventsPage("A table without a key has no tombstones", `keyless - event: present => absent`),
	onEventsPage("decimals as plain numbers", `typed_key ([d-] `+typedHeader("newkey", "2.0")+`|c `+typedHeader("oldkey", "1.0E10")+`)`),
	onEventsPage("fewer escapes", `odd_name__ c headers: __debezium\.oldkey=\{"first":1,"Second":"é😀\x1f"\} => __debezium\.oldkey=\{"first":1,"Second":"é\\uD83D\\uDE00\\u001F"\}`),
	onEventsPage("Generated columns are left out", `totals r (schema\.)?(before|after)\.doubled: .* => absent`),

	onEventsPage("`source.lsn` is the end of the commit", `\S+ [cudt] source\.lsn: \d+ => \d+`).whenLive(),
	onEventsPage("`source.sequence` is that position and the change's place", `\S+ \S source\.sequence: .* => "\[\\"\d+\\",\\"\d+\\"\]"`).whenLive(),
	onEventsPage("A loaded row has no `source.txId`", `\S+ r source\.txId: \S+ => null`),
	onEventsPage("Logical messages have no events", `message m event: present => absent`).whenLive(),
	onEventsPage("the key is that index's even if the table has a primary key", `two_keys (r key\.(id: 1 => absent|code: absent => 2)|c key\.(id: 101 => absent|code: absent => 102)|`+
		`[rc] key\.schema\.(id: \{"type":"int32","optional":false,"field":"id"\} => absent|code: absent => \{"type":"int32","optional":false,"field":"code"\}))`),
	onEventsPage("A partition's loaded rows are sent once", `parted r event: present => absent`),
	onEventsPage("Types that Debezium does not know are sent", `unknown [rc] (schema\.)?(before|after)\.(p|l|ranges|spans|cash|points|x|names|prices): absent => .*`),
	onEventsPage("`null` for a streamed `name`", `texts c after\.n: null => "(name)?"`),
	onEventsPage("an array of `bit(n)`", `unknown [rc] (after\.bits: null => \["BQ=="\]|schema\.(before|after)\.bits\..*)`),
	onEventsPage("an array of enums are optional", `arrays [rc] schema\.(before|after)\.m\.items\.optional: false => true`),
	onEventsPage("`NOT NULL` is required", `required [rcd] schema\.(before|after)\.[bcl]\.optional: true => false`),
	onEventsPage("its zero value is only zeros", `required d before\.(b\.wkb: .* => ""|b\.extensions: .* => null|c\.center\.wkb: .* => null|l\.b: 1\.0 => 0\.0)`),
}

func TestDebeziumOnPostgres(t *testing.T) {
	t.Parallel()
	comparison{
		source: newPostgres(t), scenario: "postgres", recording: "postgres.recording",
		varying: []string{"sequence", "txId", "lsn"}, allowed: postgresDifferences,
	}.run(t)
}
