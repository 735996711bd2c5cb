package pipeline

import (
	"testing"

	"strait/internal/home"
	"strait/internal/mapping"
)

func TestPatternsAreRefusedOrReadBackUnchanged(t *testing.T) {
	for list, accepted := range map[string]bool{
		`public.*,orders,s."a;(b) -- #'&"`: true, `a-b.c$d`: true, `"x""y"`: true,
		`a;b`: false, `a(b`: false, `#m`: false, `--x`: false, `"ok".it's`: false, "\"a\nb\"": false,
	} {
		patterns, err := mapping.ParsePatterns(list)
		if err != nil {
			t.Fatal(err)
		}
		tables := mapping.Selection{Include: patterns, Exclude: patterns}
		if err := checkPatterns(tables); (err == nil) != accepted {
			t.Errorf("%s: %v", list, err)
		}
		if !accepted {
			continue
		}
		p := In(home.Home(t.TempDir()))
		if err := p.Home.Create(); err != nil {
			t.Fatal(err)
		}
		if err := p.writeParameters(Request{Tables: &tables, Load: true}, true); err != nil {
			t.Fatal(err)
		}
		if setup, err := p.Extract.Setup(""); err != nil || setup.Params.Extract.Tables.String() != tables.String() {
			t.Errorf("%s was read back as %+v, %v", list, setup.Params, err)
		}
	}
}
