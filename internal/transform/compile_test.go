package transform

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"strait/internal/change"
)

const allColumns = "ADD TRANDATA s.src ALLCOLS"

func TestRulesAskForNoMoreThanTheyNeed(t *testing.T) {
	for _, c := range []struct {
		rule, target string
		needs        string // a column, if whole rows must be logged
	}{
		{"WHERE (id > 5)", "", ""},
		{"FILTER (@RANGE (1, 3))", "", ""},
		{"FILTER (@RANGE (1, 3, title))", "", "title"},
		{"WHERE (title = 'a')", "", "title"},
		{"IGNOREUPDATES | INSERTALLRECORDS, COLS (id), FILTER (@RANGE (1, 3))", "", ""},
		{"WHERE (title = @PRESENT AND title = 'a')", "", "title"},
		{"IGNOREUPDATES IGNOREDELETES | WHERE (title = 'a')", "", ""},
		{"FILTER (ON UPDATE, @STRLEN (title) > 1), COLS (id, title)", "", ""},
		{"FILTER (ON UPDATE, @STRLEN (title) > 1)", "", "body"},
		{"FILTER (ON UPDATE, @STRLEN (body) > 1)", "", "body"},
		{"FILTER (ON DELETE, @STRLEN (title) > 1)", "", "title"},
		{"COLMAP (USEDEFAULTS, body = @STRUP (body))", "", ""},
		{"COLMAP (USEDEFAULTS, title = @STRCAT (id, title))", "", ""},
		{"COLMAP (USEDEFAULTS, body = @STRCAT (title, body))", "", "body"},
		{"COLMAP (USEDEFAULTS, title = @BEFORE (title))", "", "title"},
		{"KEYCOLS (title)", "", "title"},
		{"COLMAP (USEDEFAULTS)", "id *title", "title"},
		{"COLSEXCEPT (id)", "title body", "title"},
		{"INSERTALLRECORDS", "", "body"},
		{"INSERTALLRECORDS, COLS (id, title)", "", "title"},
		{"IGNOREDELETES | INSERTALLRECORDS, COLS (id, title)", "", ""},
		{"IGNOREDELETES GETUPDATEBEFORES | INSERTALLRECORDS, COLS (id, title)", "", "title"},
		{"UPDATEDELETES |", "", ""},
	} {
		site, target := replicat(t, statement(c.rule)), define("dst", cmp.Or(c.target, notes))
		_, err := firstLeg(site, define("src", notes), target)
		if c.needs == "" {
			requireError(t, c.rule, err, "")
		} else {
			requireError(t, c.rule, err, "needs column "+c.needs)
			requireError(t, c.rule, err, allColumns)
		}
		if early := Check(&site.Maps.Maps[0], site.Maps.Targets("s", define("src", notes))[0], site); c.target == "" && (early == nil) != (err == nil) {
			t.Errorf("%s: Check says %v, and Compile %v", c.rule, early, err)
		}
		_, err = firstLeg(site, whole(define("src", notes)), target)
		requireError(t, c.rule+", with whole rows", err, "")
	}
}

func TestRulesThatDoNotFit(t *testing.T) {
	for _, c := range []struct{ rule, source, target, want string }{
		{"COLS (id, nothing)", "", "", "COLS: "},
		{`COLSEXCEPT ("QTY")`, "", "", "COLSEXCEPT: "},
		{"COLSEXCEPT (id, region, qty)", "", "", "no column is left"},
		{"WHERE (id > 0)", "", "*id region", "the target has no column qty"},
		{"COLMAP (nothing = id)", "", "", "COLMAP, on the target"},
		{"COLMAP (id = nothing)", "", "", "COLMAP, column id"},
		{"COLMAP (id = id, ID = qty)", "", "", "fills column id twice"},
		{"COLMAP (id = id), KEYCOLS (qty)", "", "", "KEYCOLS names qty"},
		{"COLMAP (USEDEFAULTS)", "*id Qty", "*id QTY qty", "letter case alone"},
		{"COLMAP (USEDEFAULTS)", "*id Qty QTY", "*id qty", "letter case alone"},
		{"COLMAP (USEDEFAULTS)", "*id Qty qty", "*id qty Qty", ""},
		{"COLMAP (USEDEFAULTS, at = @DATENOW ())", "", "*id *at", "comes from the change"},
		{"COLMAP (USEDEFAULTS, at = @DATENOW ())", "region", "region at", "comes from the change"},
		{"INSERTALLRECORDS, COLMAP (USEDEFAULTS, at = @DATENOW ())", "", "*id *at", ""},
		{"UPDATEDELETES |", "region", "region", "UPDATEDELETES needs a key"},
		{"FILTER (@BEFORE (qty) <> qty)", "", "", "FILTER (ON UPDATE"},
		{"COLMAP (id = id, qty = @GETENV ('LASTERR', 'DBERRNUM'))", "", "", "only in an exceptions mapping"},
	} {
		_, err := firstLeg(replicat(t, statement(c.rule)), whole(define("src", cmp.Or(c.source, orders))), define("dst", cmp.Or(c.target, orders)))
		requireError(t, c.rule, err, c.want)
	}
}

func TestHalfOfAnUpdateCannotBeDiscarded(t *testing.T) {
	for action, want := range map[string]string{"DISCARD": "TRANSDISCARD", "TRANSDISCARD": ""} {
		rule := "GETUPDATEBEFORES | INSERTALLRECORDS, COLS (id), REPERROR (DEFAULT, " + action + ")"
		_, err := firstLeg(replicat(t, statement(rule)), define("src", notes), define("dst", notes))
		requireError(t, rule, err, want)
	}
}

func TestUnusedColumnsAreNoted(t *testing.T) {
	leg := mustLeg(t, "COLMAP (USEDEFAULTS, area = region)", define("src", orders), define("dst", "*id area"))
	if got := strings.Join(leg.Notes(), "|"); !strings.HasSuffix(got, "the target lacks: qty") {
		t.Errorf("the notes are %q", got)
	}
}

func TestWhatAReloadMayRemove(t *testing.T) {
	const (
		east  = "MAP src, TARGET dst, COLMAP (USEDEFAULTS, site = 'east')"
		table = "COLMAP (USEDEFAULTS, site = @GETENV ('GGHEADER', 'TABLENAME'));"
	)
	for statements, want := range map[string]string{
		"MAP src, TARGET dst, COLS (id);":                                       "all",
		"MAP src, TARGET dst, WHERE (id > 1);":                                  "unknown",
		"MAP src, TARGET dst, FILTER (id > 1, RAISEERROR 1);":                   "all",
		"MAP src, TARGET dst, INSERTALLRECORDS;":                                "unknown",
		"IGNOREDELETES\nMAP src, TARGET dst;":                                   "unknown",
		"IGNOREUPDATES\nMAP src, TARGET dst;":                                   "all",
		"MAP src, TARGET dst, WHERE (id > 1), ONRELOAD TRUNCATE;":               "all",
		"MAP src, TARGET dst, ONRELOAD KEEP;":                                   "none",
		east + ";":                                                              "site=east",
		east + ", WHERE (id > 1);":                                              "unknown",
		east + ";\nMAP other, TARGET dst, COLMAP (USEDEFAULTS, site = 'west');": "site=east",
		east + ";\nMAP other, TARGET dst, COLMAP (USEDEFAULTS, site = 'east');": "unknown",
		east + ";\nMAP other, TARGET dst;":                                      "unknown",
		east + ";\nMAP s.*, TARGET s.*;\nMAPEXCLUDE dst":                        "site=east",
		"MAP sr*, TARGET dst, COLMAP (USEDEFAULTS, site = 'east');":             "unknown",
		"MAP *.src, TARGET s.dst, COLMAP (USEDEFAULTS, site = 'east');":         "unknown",
		"MAP *.src, TARGET *.dst, COLMAP (USEDEFAULTS, site = 'east');":         "site=east",
		"MAP sr*, TARGET dst, " + table:                                         "site=s.src",
	} {
		leg, err := firstLeg(replicat(t, statements), whole(define("src", orders)), define("dst", orders+" *site"))
		if err != nil {
			t.Fatalf("%s: %v", statements, err)
		}
		got := "unknown"
		switch table := leg.Table(); {
		case !table.Merged:
			got = "all"
		case table.KeepRows:
			got = "none"
		case len(table.Owned) > 0:
			got = fmt.Sprintf("%s=%s", table.Columns[table.Owned[0].Column].Name, table.Owned[0].Value.Data)
		}
		if got != want {
			t.Errorf("%s\nremoves %s, want %s", statements, got, want)
		}
	}
}

func TestTwoRulesForOneTarget(t *testing.T) {
	for statements, want := range map[string]string{
		"MAP s.*, TARGET s.*;\nMAP src, TARGET src, COLS (id);":                                     "[1]",
		"MAP src, TARGET src, COLS (id);\nMAP s.*, TARGET s.*;":                                     "[0]",
		"MAP s.*, TARGET s.*, COLS (id);\nMAP sr*, TARGET *, COLS (id);":                            "[0]",
		"MAP s.*, TARGET s.*, COLS (id);\nMAP sr*, TARGET *;":                                       "refused",
		"MAP src, TARGET a;\nMAP src, TARGET b;":                                                    "[0 1]",
		"ALLOWDUPTARGETMAP\nMAP src, TARGET a, WHERE (id = 1);\nMAP src, TARGET a, WHERE (id = 2);": "[0 1]",
	} {
		site, source := replicat(t, statements), define("src", orders)
		var rules []int
		for _, target := range site.Maps.Targets("s", source) {
			rules = append(rules, target.Rule)
		}
		got := fmt.Sprint(rules)
		if CheckRoutes(source, site) != nil {
			got = "refused"
		}
		if got != want {
			t.Errorf("%s\ngives %s, want %s", statements, got, want)
		}
	}
}

// family is top, whose deletes and updates cascade to mid, whose deletes cascade to low.
func family() *change.Table {
	name := func(n string) change.TableName { return change.TableName{Schema: "s", Name: n} }
	top := whole(define("top", "*id:int label"))
	top.Cascades = []change.ForeignKey{
		{Name: "to_top", Child: name("mid"), Columns: []string{"top_id"}, Parent: name("top"), ParentColumns: []string{"id"}, OnDelete: change.Cascade, OnUpdate: change.Cascade},
		{Name: "to_mid", Child: name("low"), Columns: []string{"mid_id"}, Parent: name("mid"), ParentColumns: []string{"no"}, OnDelete: change.Cascade},
	}
	return top
}

func TestShapesThatWouldDefeatACascade(t *testing.T) {
	for statements, want := range map[string]string{
		"MAP top, TARGET top, COLMAP (USEDEFAULTS, label = 'x');":            "",
		"MAP top, TARGET log, INSERTALLRECORDS;":                             "",
		"MAP low, TARGET low, WHERE (size > 1), COLSEXCEPT (secret);":        "",
		"MAP mid, TARGET mid, COLMAP (USEDEFAULTS, title = @STRUP (title));": "",
		"IGNOREDELETES":                                                        "",
		"MAP top, TARGET top, WHERE (id > 1);":                                 "no rule passes on every such change to table s.top",
		"MAP top, TARGET top, COLMAP (USEDEFAULTS, id = id + 1);":              "no rule passes on",
		"IGNOREDELETES\nMAP top, TARGET top;\nGETDELETES":                      "no rule passes on",
		"IGNOREDELETES\nMAP low, TARGET low;\nGETDELETES":                      "ignores them",
		"MAP low, TARGET log, INSERTALLRECORDS;":                               "keeps a history",
		"MAP low, TARGET low, COLMAP (parent = mid_id);":                       "columns mid_id",
		"MAP mid, TARGET mid, COLSEXCEPT (no);":                                "columns top_id, no",
		"MAP mid, TARGET mid, WHERE (size > 1);":                               "the cascade goes on",
		"MAP mid, TARGET mid, COLMAP (USEDEFAULTS, twice = top_id * 2);":       "reads one of the columns top_id",
		"MAP low, TARGET low, FILTER (@RANGE (1, 2));":                         "other sources' rows",
		"MAP low, TARGET low, COLMAP (USEDEFAULTS, s = 1);":                    "other sources' rows",
		"MAP low, TARGET low, COLMAP (USEDEFAULTS, s = 1), ONRELOAD TRUNCATE;": "",
	} {
		requireError(t, statements, CheckRoutes(family(), replicat(t, statements+"\nMAP s.*, TARGET s.*;")), want)
	}
	requireError(t, "TABLE", extract(t, "TABLE s.*;\nTABLE top, WHERE (id > 1);").Check(family()), "no rule passes on")
	requireError(t, "TABLE", extract(t, "TABLE s.*;\nTABLE low, COLSEXCEPT (mid_id);").Check(family()), "columns mid_id")
}

func TestOnlyAWholeParentSetsOffCascades(t *testing.T) {
	for statements, want := range map[string]string{
		"MAP top, TARGET dst, COLS (id);":        "D 1 cascades",
		"MAP top, TARGET dst, INSERTALLRECORDS;": "I 1,a",
	} {
		top := family()
		leg, err := firstLeg(replicat(t, statements), top, define("dst", "ID label"))
		if err != nil {
			t.Fatal(err)
		}
		r := record(top, "D 1,a")
		r.Attrs = r.Attrs.With(change.AttrCascades, nil)
		results, err := leg.Apply(nil, r, nil)
		if err != nil || show(&results[0]) != want || leg.Table().Cascades[0].ParentColumns[0] != "ID" {
			t.Errorf("%s gives %v and %v, with the keys %v", statements, results, err, leg.Table().Cascades)
		}
	}
}
