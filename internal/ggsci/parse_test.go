package ggsci

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

// describe spells out what was understood.
func describe(c call) string {
	parts := []string{c.name}
	if c.takes == groups {
		parts = append(parts, string(c.groups.Kind)+":"+c.groups.Name)
	} else if c.subject != "" {
		parts = append(parts, c.subject)
	}
	for _, name := range slices.Sorted(maps.Keys(c.given)) {
		switch v := c.given[name]; {
		case v.begin.Now || !v.begin.Time.IsZero():
			name += "=" + v.begin.String()
		case c.option(name).takes == number:
			name += fmt.Sprint("=", v.number)
		case v.word != "":
			name += "=" + c.text(name)
		}
		parts = append(parts, name)
	}
	if c.forced {
		parts = append(parts, "forced")
	}
	return strings.Join(parts, "|")
}

func parseFirst(input string) (call, error) {
	text, err := newScript(strings.NewReader(input)).next()
	if err != nil {
		return call{}, err
	}
	return parse(text)
}

func TestForms(t *testing.T) {
	for input, want := range map[string]string{
		"info all":                               "INFO ALL",
		"\ufeff\r\n-- note\r\nInfo  All;\r\n":    "INFO ALL",
		"COMMENT it's here\ninfo mgr -- and why": "INFO MANAGER",
		"stop mgr!":                              "STOP MANAGER|forced",
		"delete er * !":                          "DELETE|:*|forced",
		"delete replicat r*!":                    "DELETE|Replicat:R*|forced",
		"start cap1":                             "START|:CAP1",
		"start ext cap1":                         "START|Extract:CAP1",
		"info ext":                               "INFO|:EXT",
		"info rep, detail":                       "INFO|:REP|DETAIL",
		"send * getlag":                          "SEND|:*|GETLAG",
		"stats app1 , total,table s.t":           "STATS|:APP1|TABLE=s.t|TOTAL",
		"edit param ./GLOBALS":                   "EDIT PARAMS|./GLOBALS",
		"start replicat r aftercsn 0/5A01C48":    "START|Replicat:R|AFTERCSN=0/5A01C48",
		`add trandata public."Odd, --name"`:      `ADD TRANDATA|public."Odd, --name"`,
		"alter r extseqno 3 extrba 0":            "ALTER|:R|EXTRBA=0|EXTSEQNO=3",
		"alter r, begin 2025-03-04 09:15":        "ALTER|:R|BEGIN=2025-03-04 09:15:00",
		"alter r, begin 2025-03-04:09:15:07.25":  "ALTER|:R|BEGIN=2025-03-04 09:15:07",
		"alter r, begin '2025-03-04'":            "ALTER|:R|BEGIN=2025-03-04 00:00:00",
		`sh printf "it's" --x; true &`:           `SHELL|printf "it's" --x; true &`,
		"!-2":                                    "!|-2",

		"add extract e, & -- more\n\n integrated tranlog,&\nbegin now": "ADD EXTRACT|e|BEGIN=now|INTEGRATED|TRANLOG",
		"dblogin sourcedb d userid c##u password it's!":                "DBLOGIN|PASSWORD=it's!|SOURCEDB=d|USERID=c##u",
		`dblogin userid u, password 'a, "b'' --c;';`:                   `DBLOGIN|PASSWORD=a, "b' --c;|USERID=u`,
		"alter credentialstore add user u@h:1/d, password p, alias a":  "ALTER CREDENTIALSTORE ADD USER|u@h:1/d|ALIAS=a|PASSWORD=p",
	} {
		if c, err := parseFirst(input); err != nil || describe(c) != want {
			t.Errorf("%q gives %s, %v; want %s", input, describe(c), err, want)
		}
	}
}

func TestBeginWithAZone(t *testing.T) {
	c, err := parse("alter r begin 2025-03-04T09:15:00+02:00")
	if got := c.given["BEGIN"].begin.Time; err != nil || !got.Equal(time.Date(2025, 3, 4, 7, 15, 0, 0, time.UTC)) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	for input, want := range map[string]string{
		"frobnicate":                      "not a command",
		"view":                            "VIEW must be followed by PARAMS, REPORT or GGSEVT",
		"alter credentialstore ad user x": "must be followed by ADD, REPLACE or DELETE",
		"start extract":                   "something is missing",
		"start ../x":                      "takes a group's name",
		"info x, detial":                  `"detial" is not an option`,
		"add exttrail aa":                 "EXTRACT is missing",
		"add extract p, passive":          "always makes the connection",
		"add extract p extfilesource aa":  "Use EXTTRAILSOURCE",
		"add replicat r, nodbcheckpoint":  "exactly once",
		"add trandata t, cols(a,b)":       "Use ALLCOLS",
		"alter r extrba -1":               "whole number",
		"alter r extrba":                  "needs a value",
		"start r atcsn ''":                "needs a value",
		"alter r extrba 1 extrba 2":       "given twice",
		"alter r begin 2025-13-01":        "BEGIN takes NOW",
		"alter r begin 0001-01-01":        "BEGIN takes NOW",
		`list tables "open`:               "never closed",
		"alter r, extseqno 1, &\n":        "ends after an &",

		strings.Repeat("x", 1<<20):       "line 1: a command is longer",
		strings.Repeat("info &\n", 5000): "a command is longer",
	} {
		if _, err := parseFirst(input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q gives %v; want %q", input, err, want)
		}
	}
}

func TestPasswordsAreNeverShown(t *testing.T) {
	for _, input := range []string{
		"dblogin userid u, password SECRET",
		"dblogin userid u password 'a SECRET'",
		`dblogin userid u password "a,SECRET"`,
		"dblogin userid u password a SECRET",
		"dblogin userid u pasword SECRET",
		"dblogn userid u password SECRET",
		"dblogin userid u/SECRET@db",
		"dblogin userid u:SECRET@host/db",
		"dblogin sourcedb x://u:a@SECRET@host/db",
		`dblogin sourcedb "x://u:a SECRET@host/db"`,
		"dblogin sourcedb x://host/db?password=SECRET",
		"alter credentialstore add user x://u:SECRET@host/db alias a",
		"info all x://u:SECRET@host/db",
		"encrypt password SECRET",
		"shell PGPASSWORD=SECRET client",
		"SECRET",
	} {
		if c, err := parse(input); strings.Contains(fmt.Sprint(c.public, err), "SECRET") {
			t.Errorf("%q is shown as %q, with the error %v", input, c.public, err)
		}
	}
}

func TestMaskKeepsTheRestOfAFile(t *testing.T) {
	const file = "-- no password\nUSERID u@h:1/d, PASSWORD &\r\n  %s\nSETENV (PGPASSWORD = %s )\nTARGETDB x://u:%s@h/d\nTABLE a.b;\n"
	if got, want := mask(fmt.Sprintf(file, "one", `"t wo"`, "three")), strings.ReplaceAll(file, "%s", "********"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

// FuzzParse only reads and parses: no command is run.
func FuzzParse(f *testing.F) {
	for _, cmd := range commands() {
		f.Add(cmd.name + " x")
		for _, o := range cmd.options {
			f.Add(cmd.name + " x, &\r\n" + o.name + " 1;")
		}
	}
	f.Add("\ufeffalter r begin 2025-03-04 09:15 ! -- 'a\n\"b")
	f.Fuzz(func(t *testing.T, input string) {
		script := newScript(strings.NewReader(input))
		for text, err := script.next(); err == nil; text, err = script.next() {
			if text == "" || len(text) > longestCommand {
				t.Fatalf("read a command of %d bytes", len(text))
			}
			c, err := parse(text)
			if err != nil {
				continue
			}
			if c.run == nil {
				t.Fatalf("%q is accepted, and cannot be run", text)
			}
			for name := range c.given {
				if c.option(name).refusal != "" {
					t.Fatalf("%q is accepted with %s", text, name)
				}
			}
			if word := c.given["PASSWORD"].word; word != "" && c.public == text && word != "********" {
				t.Fatalf("the password in %q is not masked", text)
			}
		}
	})
}
