package apply

import (
	"context"
	"strings"
	"testing"

	"strait/internal/change"
)

// Each change is made on a source table, and given for a copy under another name. Most are then given again, as if made by hand.
func TestNativeClauses(t *testing.T) {
	s := newSite(t, `CREATE TABLE p (id int PRIMARY KEY);
		CREATE TABLE t (id int PRIMARY KEY, p int, body text, n int, CONSTRAINT t_positive CHECK (n > 0), KEY i (p), CONSTRAINT t_p FOREIGN KEY (p) REFERENCES p (id));
		CREATE TABLE r (id int) PARTITION BY RANGE (id) (PARTITION a VALUES LESS THAN (10), PARTITION b VALUES LESS THAN (20))`)
	s.mapTo("*.*", s.name+".*2")
	target := s.open()
	for _, name := range []string{"p", "t", "r"} {
		s.check(s.step(target, func(ctx context.Context, t *Target) error {
			s.check(t.ApplySchema(ctx, new(creation(s.blueprint(name)))))
			return t.Complete(ctx, s.at(name+"2"))
		}))
	}
	s.requireEvent("CREATE TABLE `" + s.name + "`.`t2`")
	for _, c := range []struct {
		table, clauses, keys string
		was                  words
		declinesAgain        bool
	}{
		{table: "t", clauses: "ADD FULLTEXT KEY `f` (`body`); ADD COLUMN `twice` int GENERATED ALWAYS AS (`id` * 2) VIRTUAL"},
		{table: "t", clauses: "DROP CONSTRAINT `t_positive`; DROP INDEX `f`; RENAME INDEX `i` TO `j`"},
		{table: "t", clauses: "ADD CONSTRAINT `t_small` CHECK (`n` < 9)"},
		{table: "t", clauses: "CHANGE COLUMN `p` `q` int NOT NULL; CHANGE COLUMN `id` `id` bigint NOT NULL", keys: "DROP FOREIGN KEY t_p", was: words{"q": "p"}, declinesAgain: true},
		{table: "t", clauses: "ADD COLUMN `x` int DEFAULT 4 AFTER `id`", keys: "ADD CONSTRAINT t_q FOREIGN KEY (q) REFERENCES p (id) ON UPDATE CASCADE", declinesAgain: true},
		{table: "r", clauses: "ADD PARTITION (PARTITION `c` VALUES LESS THAN (30))"},
		{table: "r", clauses: "REORGANIZE PARTITION `c` INTO (PARTITION `c` VALUES LESS THAN (25), PARTITION `d` VALUES LESS THAN (30))"},
		{table: "r", clauses: "DROP PARTITION `a`", declinesAgain: true},
	} {
		a, clauses := change.Alteration{Table: s.at(c.table), Before: s.outlineOf(target, c.table), Was: c.was}, strings.Split(c.clauses, "; ")
		s.exec("ALTER TABLE " + c.table + " " + c.keys + "; ALTER TABLE " + c.table + " " + strings.Join(clauses, ", "))
		a.After = s.outlineOf(target, c.table)
		s.check(s.step(target, natively(a, s.at(c.table+"2"), true, clauses...)))
		if !strings.Contains(c.clauses, "CHECK") || server.MariaDB() { // MySQL shows a check in other words
			s.check(s.step(target, natively(a, s.at(c.table+"2"), !c.declinesAgain, clauses...)))
		}
		if got, want := s.shown(c.table+"2"), strings.NewReplacer("`t_", "`t2_", "REFERENCES `p`", "REFERENCES `p2`").Replace(s.shown(c.table)); got != want {
			t.Errorf("%s:\n got %s\nwant %s", c.clauses, got, want)
		}
	}
}
