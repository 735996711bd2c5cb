package kafka

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// An allowance is a known difference from Debezium. It must occur, and the docs must list it.
type allowance struct {
	// pattern is a regular expression for the whole of a difference, which reads TABLE OP PATH: DEBEZIUM'S => STRAIT'S.
	// The values are JSON text, or "absent". A tombstone's OP is "-". For example:
	//
	//	items r source.snapshot: "first" => "true"
	//	items c schema.after.price.default: 0 => absent
	//	items u key.id: 1 => 2
	//	items d headers.context: present => absent
	//	items t event: absent => present
	pattern string
	// page is a file in docs that has the phrase.
	page, phrase string
	// liveOnly marks a difference in a varying field, which a recording cannot show.
	liveOnly bool
}

func requireOnlyAllowed(t *testing.T, differences []string, allowed []allowance, live bool) {
	t.Helper()
	unexplained := slices.Clone(differences)
	for _, a := range allowed {
		page, err := os.ReadFile(filepath.Join("..", "..", "docs", "reference", a.page))
		if a.phrase == "" || !strings.Contains(strings.Join(strings.Fields(string(page)), " "), a.phrase) {
			t.Error(cmp.Or(err, fmt.Errorf("docs/reference/%s does not say %q", a.page, a.phrase)))
		}
		pattern := regexp.MustCompile(`^(?:` + a.pattern + `)$`)
		if (live || !a.liveOnly) && !slices.ContainsFunc(differences, pattern.MatchString) {
			t.Errorf("this difference is allowed, and does not occur: %s", a.pattern)
		}
		unexplained = slices.DeleteFunc(unexplained, pattern.MatchString)
	}
	if len(unexplained) > 0 {
		var list strings.Builder
		for _, difference := range unexplained {
			fmt.Fprintf(&list, "\n%.500s", difference)
		}
		t.Errorf("%d differences are not allowed (TABLE OP PATH: DEBEZIUM'S => STRAIT'S):%s", len(unexplained), &list)
	}
}

// diffTopics returns each distinct difference once.
func diffTopics(want, got topicEvents) []string {
	found, both := map[string]bool{}, maps.Clone(want)
	maps.Copy(both, got)
	for topic := range both {
		theirs, ours := want[topic], got[topic]
		var op string
		report := func(path, theirs, ours string) {
			found[fmt.Sprintf("%s %s %s: %s => %s", topic[strings.Index(topic, ".")+1:], op, path, cmp.Or(theirs, "absent"), cmp.Or(ours, "absent"))] = true
		}
		for len(theirs)+len(ours) > 0 {
			switch paired := len(theirs) == len(ours) || len(theirs) > 0 && len(ours) > 0 && theirs[0].key == ours[0].key && theirs[0].op() == ours[0].op(); {
			case paired:
				op = theirs[0].op()
				diffEvents(theirs[0], ours[0], report)
				theirs, ours = theirs[1:], ours[1:]
			case len(theirs) > len(ours):
				op, theirs = theirs[0].op(), theirs[1:]
				report("event", "present", "")
			default:
				op, ours = ours[0].op(), ours[1:]
				report("event", "", "present")
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

func (e comparedEvent) op() string {
	return cmp.Or(strings.Trim(jsonMember(cmp.Or(jsonMember(e.value, "payload"), e.value), "op"), `"`), "-")
}

// contextHeaders say which worker sent an event. They count as one.
var contextHeaders = regexp.MustCompile(`,?__debezium\.context\.\w+=[^,]*`)

func diffEvents(theirs, ours comparedEvent, report func(path, theirs, ours string)) {
	diffJSON("key", theirs.key, ours.key, report)
	diffJSON("", theirs.value, ours.value, report)
	if contextHeaders.MatchString(theirs.headers) && !contextHeaders.MatchString(ours.headers) {
		report("headers.context", "present", "")
		theirs.headers = contextHeaders.ReplaceAllString(theirs.headers, "")
	}
	if theirs.headers != ours.headers {
		report("headers", theirs.headers, ours.headers)
	}
}

// diffJSON reports something unless the texts are the same bytes. Paths leave out "payload" and a schema's "fields".
func diffJSON(path, theirs, ours string, report func(path, theirs, ours string)) {
	if theirs == ours {
		return
	}
	left, right := jsonMembers(theirs), jsonMembers(ours)
	explained := false
	if len(left) > 0 && len(right) > 0 && theirs[0] == ours[0] {
		inner := func(name, theirs, ours string) {
			if explained = explained || theirs != ours; name == "payload" || name == "fields" {
				name = ""
			}
			diffJSON(strings.Trim(path+"."+name, "."), theirs, ours, report)
		}
		var theirOrder, ourOrder []string
		for _, m := range left {
			if inner(m.name, m.text, right.named(m.name)); right.named(m.name) != "" {
				theirOrder = append(theirOrder, m.name)
			}
		}
		for _, m := range right {
			if left.named(m.name) == "" {
				inner(m.name, "", m.text)
			} else {
				ourOrder = append(ourOrder, m.name)
			}
		}
		if !slices.Equal(theirOrder, ourOrder) {
			explained = true
			report(path+"(order)", strings.Join(theirOrder, ","), strings.Join(ourOrder, ","))
		}
	}
	if !explained {
		report(cmp.Or(path, "value"), theirs, ours)
	}
}

type (
	jsonPart  struct{ name, text string }
	jsonParts []jsonPart
)

// jsonMembers splits an object or an array, and gives nothing for other text. An element is named by its place, or by
// its "field" if it is a schema.
func jsonMembers(text string) (members jsonParts) {
	decoder := json.NewDecoder(strings.NewReader(text))
	opening, _ := decoder.Token()
	for (opening == json.Delim('{') || opening == json.Delim('[')) && decoder.More() {
		var name string
		if opening == json.Delim('{') {
			token, _ := decoder.Token() // Decode fails too.
			name = fmt.Sprint(token)
		}
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			return nil
		}
		if opening == json.Delim('[') {
			name = cmp.Or(strings.Trim(jsonMember(string(value), "field"), `"`), strconv.Itoa(len(members)))
		}
		members = append(members, jsonPart{name, string(value)})
	}
	return members
}

func jsonMember(text, name string) string { return jsonMembers(text).named(name) }

func (members jsonParts) named(name string) string {
	if i := slices.IndexFunc(members, func(m jsonPart) bool { return m.name == name }); i >= 0 {
		return members[i].text
	}
	return ""
}

func TestDebeziumComparisonSeesEachDifference(t *testing.T) {
	const value = `{"schema":{"fields":[{"fields":[{"type":"int32","field":"id"}],"field":"after"}]},"payload":{"after":{"id":1,"n":[1.0]},"op":"c"}}`
	original := comparedEvent{`{"id":1}`, "", value}
	spoil := func(old, spoiled string) []comparedEvent {
		return []comparedEvent{{original.key, "", strings.Replace(value, old, spoiled, 1)}}
	}
	path := filepath.Join(t.TempDir(), "recording")
	writeRecording(t, path, topicEvents{"s.t": {original}})
	for want, events := range map[string][]comparedEvent{
		``: {original},
		`t c schema.after.id.type: "int32" => "int64"`: spoil("int32", "int64"),
		`t c after.n.0: 1.0 => 1`:                      spoil("1.0", "1"),
		`t c after.id: 1 => absent`:                    spoil(`"id":1,`, ""),
		`t c after.more: absent => null`:               spoil(`"id":1,`, `"id":1,"more":null,`),
		`t c after(order): id,n => n,id`:               spoil(`"id":1,"n":[1.0]`, `"n":[1.0],"id":1`),
		`t c key: {"id":1} => {"id": 1}`:               {{`{"id": 1}`, "", value}},
		`t c key: {"id":1} => EMPTY`:                   {{textOf([]byte{}), "", value}},
		`t c headers: absent => a=b`:                   {{original.key, "a=b", value}},
		`t c event: present => absent`:                 nil,
		`t - event: absent => present`:                 {{original.key, "", ""}, original},
	} {
		if got := strings.Join(diffTopics(readRecording(t, path), topicEvents{"s.t": events}), "\n"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOnlyTimesInTheirOwnUnitAreMasked(t *testing.T) {
	const block = `"source":{"version":"1","ts_ms":1700000000000,"ts_us":1700000000000,"ts_ns":1700000000000000000,"lsn":5},"transaction"`
	const want = `"source":{"version":"1","ts_ms":"NUMBER","ts_us":1700000000000,"ts_ns":"NUMBER","lsn":"NUMBER"},"transaction"`
	if got := (topicEvents{"s.t": {{value: block}}}).masked([]string{"lsn"})["s.t"][0].value; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
