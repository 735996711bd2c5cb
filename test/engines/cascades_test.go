package engines

import (
	"regexp"
	"testing"
)

// Every engine understands this schema.
var cascadeSchema = []string{
	`CREATE TABLE shop (id int PRIMARY KEY, name varchar(9))`,
	`CREATE TABLE shelf (shop int, n int, PRIMARY KEY (shop, n), FOREIGN KEY (shop) REFERENCES shop (id) ON DELETE CASCADE ON UPDATE CASCADE)`,
	`CREATE TABLE item (id int PRIMARY KEY, shop int, shelf int, FOREIGN KEY (shop, shelf) REFERENCES shelf (shop, n) ON DELETE SET NULL ON UPDATE CASCADE)`,
	`CREATE TABLE visit (shop int, FOREIGN KEY (shop) REFERENCES shop (id) ON DELETE CASCADE ON UPDATE SET NULL)`,
	`CREATE TABLE tree (id int PRIMARY KEY, up int, FOREIGN KEY (up) REFERENCES tree (id) ON DELETE CASCADE)`,
}

var foreignKey = regexp.MustCompile(`, FOREIGN KEY .*\)`)

// TestCascades has a MySQL source change children, which its log mostly leaves out.
func TestCascades(t *testing.T) {
	t.Parallel()
	pairings := fromMySQL(crossingPairings(t))
	if underTest(t) == mariadb {
		pairings = append(pairings, pairing{mariadb, postgresEngine{plainOwner: true}})
	}
	for name, prepareTarget := range map[string]func(*database){
		"created-by-strait": func(*database) {},
		"with-foreign-keys": func(d *database) { d.exec(cascadeSchema...) },
		"without-foreign-keys": func(d *database) {
			for _, create := range cascadeSchema {
				d.exec(foreignKey.ReplaceAllString(create, ")"))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			chosen := pairings
			if name == "without-foreign-keys" && !*wholeMatrix {
				chosen = pairings[:1]
			}
			conformOn(t, chosen, func(p *pair) {
				prepareTarget(p.target)
				cascade(p)
			})
		})
	}
}

func cascade(p *pair) {
	p.source.exec(cascadeSchema...)
	p.source.exec(`INSERT INTO shop VALUES `+tuples(6, `(%d, 'old')`), `INSERT INTO shelf SELECT id, 1 FROM shop UNION SELECT id, 2 FROM shop`,
		`INSERT INTO item SELECT shop * 10 + n, shop, n FROM shelf`, `INSERT INTO visit SELECT shop FROM shelf`,
		`INSERT INTO tree VALUES (9, NULL), (5, 9), (1, 5), (0, 1), (7, 9)`)
	moveShop := `UPDATE shop SET id = 10 WHERE id = 1`
	if p.source.engine == mysql && p.source.list(`SELECT version()`)[0] >= "9.6" {
		moveShop = `UPDATE shelf SET n = n + 10 WHERE shop = 1` // It refuses to carry an update through two levels of a composite key.
	}
	p.syncOnce("--yes")
	p.source.exec(
		`DELETE FROM shop WHERE id = 0`,
		moveShop, `UPDATE item SET id = 111 WHERE id = 11`,
		`DELETE FROM shop WHERE id = 2`, `INSERT INTO shop VALUES (2, 'old')`, `INSERT INTO shelf VALUES (2, 1)`,
		`UPDATE item SET shop = 4 WHERE shop = 3`, `DELETE FROM shop WHERE id = 3`,
		`UPDATE shop SET name = 'new' WHERE id = 4`, `UPDATE shelf SET n = 3 WHERE shop = 4 AND n = 2`,
		`REPLACE INTO shop VALUES (5, 'new')`,
		`DELETE FROM tree WHERE id = 5`)
	p.syncOnce()
	p.requireEqual()
	p.target.requireList(`SELECT id FROM tree ORDER BY id`, "7 9")
}
