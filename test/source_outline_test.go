package test

import (
	"fmt"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/engine/postgres"
	"strait/internal/extract"
	"strait/internal/preflight"
)

func outlineLines(o change.Outline) (lines []string) {
	for _, c := range o.Columns {
		line := fmt.Sprintf("%s %s", c.Name, c.Type.Kind)
		if c.Default != nil {
			line += fmt.Sprintf(" =%q", *c.Default)
		}
		for _, trait := range []struct {
			has  bool
			text string
		}{
			{c.DefaultNow, "now"}, {c.NextValue != "", "next " + c.NextValue}, {c.Type.Fixed, "fixed"},
			{c.Labels != nil, fmt.Sprint(c.Labels)}, {c.Equality != change.Equality{}, fmt.Sprint(c.Equality)},
		} {
			if trait.has {
				line += " " + trait.text
			}
		}
		lines = append(lines, line)
	}
	return append(lines, fmt.Sprint(o.PrimaryKey, o.Indexes, o.ForeignKeys), strings.Join(o.LeftOut, "; "))
}

func TestOutlinesForOtherEngines(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	collation, equality := `(provider = icu, locale = 'und-u-ks-level2', deterministic = false)`, " {true false false}"
	if p.source.Text(`SELECT to_regcollation('"und-x-icu"')`) == "" {
		collation, equality = `FROM "C"`, ""
	}
	p.source.Exec(`CREATE TYPE mood AS ENUM ('up', 'it''s'); CREATE DOMAIN code AS char(3); CREATE COLLATION lax ` + collation + `;
		CREATE TABLE a (id serial, n bigint GENERATED ALWAYS AS IDENTITY (START 10 INCREMENT 5), m mood DEFAULT 'it''s', c code DEFAULT 'x',
			s text COLLATE lax DEFAULT 'a' || 'b', price numeric(4,2) DEFAULT -4.5 CHECK (price < 9), ok bool DEFAULT true, raw bytea DEFAULT '\x41',
			at timestamptz DEFAULT now(), since timestamptz DEFAULT '2020-01-01 02:00+02', twice int GENERATED ALWAYS AS (id * 2) STORED,
			PRIMARY KEY (n, id), UNIQUE (id), UNIQUE (price) DEFERRABLE);
		CREATE INDEX partial ON a (m) WHERE ok; CREATE INDEX plain ON a (c DESC, m) INCLUDE (ok); INSERT INTO a DEFAULT VALUES;
		CREATE TABLE b (id int NOT NULL, a int REFERENCES a (id) ON DELETE CASCADE, day date DEFAULT CURRENT_DATE) PARTITION BY LIST (day);
		CREATE TABLE b1 PARTITION OF b DEFAULT; ALTER TABLE b1 ADD PRIMARY KEY (id)`)
	source, err := postgres.Parse(p.source.URL())
	must(t, err)
	survey, err := source.SurveySource(t.Context(), extract.Plan{Group: "e", Load: true}, new(preflight.Report))
	must(t, err)
	got := strings.Join(append(outlineLines(survey.Blueprints[0].Outline), outlineLines(survey.Blueprints[1].Outline)...), "\n")
	want := `id integer next 2
n integer next 15
m enum ="it's" [up it's]
c string ="x" fixed {false false true}
s string` + equality + `
price decimal ="-4.50"
ok boolean ="t"
raw bytes ="A"
at instant now
since instant ="2020-01-01 00:00:00"
[n id] [{a_id_key [id] true} {a_price_key [price] false} {plain [c m] false}] []
check a_price_check; domain public.code of column c; generated column twice; index partial; uniqueness of deferrable key a_price_key; default of column s
id integer
a integer
day date
[] [{b1_key [id] false}] [{b_a_fkey public.b [a] public.a [id]  CASCADE}]
partitions, with their own indexes and constraints; default of column day`
	if got != want {
		t.Errorf("the outlines are\n%s\nwant\n%s", got, want)
	}
}
