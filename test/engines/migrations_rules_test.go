package engines

import (
	"strings"
	"testing"
)

// Each rename would carry a column past its rule. Extract stops, and goes on once its message has been followed.
func TestMigrationsNeverLeakAColumn(t *testing.T) {
	conformOn(t, migrationPairings(t, pairing{postgres, postgres}), func(p *pair) {
		p.source.exec(`CREATE TABLE people (id int PRIMARY KEY, ssn varchar(20) DEFAULT 'hush')`, `INSERT INTO people VALUES (1, 'hush')`)
		rules := func(statements string) string { return "DDL INCLUDE MAPPED\nTABLE $from.*;\n" + statements }
		p.addShapedGroups(nil, rules("TABLE $from.people, COLSEXCEPT (ssn, pin?);"), "CREATETABLES\nMAP $from.*, TARGET $to.*;")
		p.startShaped("ER *")
		p.source.exec(`ALTER TABLE people ADD pin varchar(9) DEFAULT 'hush', ADD age int DEFAULT 30`,
			`BEGIN`, `INSERT INTO people (id) VALUES (2)`, `ALTER TABLE people RENAME COLUMN ssn TO tax_id`, `INSERT INTO people (id) VALUES (3)`, `COMMIT`)
		p.awaitAbend("CAP", 0, "(ssn?, tax_id?)")

		const clause = ", COLSEXCEPT (ssn?, tax_id?, pin?);\n"
		p.writeTables(rules("TABLE $from.people" + clause))
		p.startShaped("cap")
		logged := len(p.read("ggserr.log"))
		p.source.exec(`ALTER TABLE people RENAME TO persons`, `INSERT INTO persons (id) VALUES (4)`)
		p.awaitAbend("CAP", logged, "a statement with the same clauses")

		p.writeTables(rules("TABLE $from.people" + clause + "TABLE $from.persons" + clause))
		p.startShaped("cap")
		p.target.requireRowsOf(`SELECT * FROM persons`, "1,30 2,30 3,30 4,30")
		trail := p.read("dirdat/aa000000000")
		for _, word := range []string{"hush", "ssn", "tax_id", `"pin"`} {
			if strings.Contains(trail, word) || !strings.Contains(trail, "persons") {
				p.t.Errorf("the trail has %q, or lacks the table", word)
			}
		}
	})
}
