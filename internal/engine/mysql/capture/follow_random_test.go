package capture

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

var (
	randomSteps = flag.Int("migrations", 0, "how many random schema changes to try")
	randomSeed  = flag.Uint64("seed", 1, "the seed of those")
)

// grammar has the choices for each <word>.
var grammar = map[string]string{
	"step": "<mode> ALTER TABLE t <clause>|<mode> ALTER TABLE t <clause>|<mode> ALTER TABLE t <clause>, <clause>|<mode> ALTER TABLE t <clause>, <clause>, <clause>",
	"mode": "|||SET sql_mode = '';|SET time_zone = '+03:00';|SET explicit_defaults_for_timestamp = 0;",
	"clause": "ADD <c> <column> <place>|ADD <c> <column> <place>|MODIFY <c> <column> <place>|MODIFY <c> <column>|CHANGE <c> <c> <column> <place>|DROP <c>|" +
		"RENAME COLUMN <c> TO <c>|ALTER <c> SET DEFAULT <value>|ALTER <c> DROP DEFAULT|ADD <key> (<part>)|ADD <key> (<part>, <part>)|DROP KEY <index>|" +
		"DROP PRIMARY KEY|RENAME KEY <index> TO <index>|ADD CHECK (<c> IS NULL OR <c> IS NOT NULL OR 1)|CONVERT TO CHARACTER SET <charset>|DEFAULT CHARSET <charset>|" +
		"ADD FOREIGN KEY (<c>) REFERENCES first (id)|ADD CONSTRAINT fk FOREIGN KEY (<c>) REFERENCES first (id)|DROP FOREIGN KEY fk|DROP FOREIGN KEY t_ibfk_1|" +
		"ADD <c> INT AS (LENGTH(<c>)) <storage>|ALGORITHM = COPY",
	"c": "a|b|c|d|e|f", "index": "a|b|c|a_2|i|j", "part": "<c>|<c>|<c>(2)|<c> DESC", "place": "||FIRST|AFTER <c>", "storage": "VIRTUAL|STORED",
	"key":     "KEY|KEY|UNIQUE|PRIMARY KEY|KEY i|UNIQUE j",
	"charset": "latin1|utf8mb4|utf8mb3|ascii|utf8mb4 COLLATE utf8mb4_bin",
	"column":  "<type> <null>|<type> <null>|<type> <null> DEFAULT <value>|<text> CHARACTER SET <charset> <null>|TEXT CHARACTER SET utf16|<type> <null> UNIQUE|<moment> <null> DEFAULT NOW()",
	"null":    "|NULL|NOT NULL",
	"type": "INT|INT|INT|BIGINT UNSIGNED|SMALLINT|TINYINT UNSIGNED|DECIMAL(6,1)|DECIMAL(9,1)|DECIMAL(9,3)|FLOAT|DOUBLE|FLOAT(5,1)|BIT(8)|YEAR|DATE|TIME|TIME(2)|" +
		"<moment>|<moment>|<text>|<text>|<text>|BINARY(4)|VARBINARY(30)|BLOB",
	"moment": "DATETIME|DATETIME(3)|TIMESTAMP|TIMESTAMP(3)",
	"text":   "CHAR(4)|CHAR(30)|VARCHAR(4)|VARCHAR(30)|VARCHAR(900)|TINYTEXT|TEXT|LONGTEXT|ENUM('1','x')|ENUM('x','y','1')|SET('1','x')|SET('1','y','x')",
	"value":  "0|1|'1'|1.25|-2|'x'|'X '|''|'é'|NULL|0x31|2001|'2001-02-03'|'2001-02-03 04:05:06'|'04:05:06.5'|(1)|('x')|TRUE",
}

var placeholder = regexp.MustCompile(`<[a-z]+>`)

func expand(random *rand.Rand, text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(word string) string {
		choices := strings.Split(grammar[strings.Trim(word, "<>")], "|")
		return expand(random, choices[random.IntN(len(choices))])
	})
}

// Strait may give up on any statement, but must never be wrong about one.
func TestRandomMigrations(t *testing.T) {
	if *randomSteps == 0 {
		t.Skip("it needs -migrations")
	}
	m, random, costs := newMirror(t), rand.New(rand.NewPCG(*randomSeed, 0)), map[string]int{}
	for done := 0; done < *randomSteps; {
		step := expand(random, "<step>")
		if done%8 == 0 {
			step = expand(random, "DROP TABLE IF EXISTS t; CREATE TABLE t (a <column>, b <column>, c <column>); SET sql_mode = '';"+
				"INSERT IGNORE INTO t VALUES (<value>, <value>, <value>), (<value>, <value>, <value>), ('x ', 1.25, 'é')")
		}
		if err := m.origin.session("SET foreign_key_checks = 0; " + step); err != nil {
			if ping := m.origin.session("DO 1"); ping != nil {
				t.Fatalf("the server is gone after %s: %v", step, err)
			}
			continue
		}
		done++
		t.Log(step)
		cost, events := m.follow(step)
		if costs[cost]++; cost == "lost" {
			t.Log(events)
		}
		unlogged := cost == "mended" && !m.server.MariaDB() && strings.Contains(step, "explicit_defaults") // MySQL's log may lack the setting
		if strings.Contains(events, "takes over") && !unlogged || strings.Contains(events, "logged with other columns") {
			t.Errorf("Strait was wrong about %s", step)
		}
	}
	t.Log(costs)
}
