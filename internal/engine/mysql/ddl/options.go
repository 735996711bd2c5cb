package ddl

import (
	"strings"

	"strait/internal/engine/mysql/binlog/statement"
)

// tableOptions are those that a statement gives.
type tableOptions struct {
	engine string
	choice
	others map[string]string
}

// plainOptions bear on neither the rows nor the columns.
var plainOptions = strings.Fields("AUTO_INCREMENT AUTOEXTEND_SIZE AVG_ROW_LENGTH CHECKSUM TABLE_CHECKSUM COMMENT COMPRESSION DELAY_KEY_WRITE " +
	"ENCRYPTED ENCRYPTION ENCRYPTION_KEY_ID KEY_BLOCK_SIZE MAX_ROWS MIN_ROWS PACK_KEYS PAGE_CHECKSUM PAGE_COMPRESSED PAGE_COMPRESSION_LEVEL " +
	"ROW_FORMAT STATS_AUTO_RECALC STATS_PERSISTENT STATS_SAMPLE_PAGES TABLESPACE TRANSACTIONAL")

var engines = map[string]string{"innodb": innoDB, "myisam": "MyISAM", "aria": "Aria", "memory": "MEMORY", "heap": "MEMORY"}

func (p *parser) tableOption(o *tableOptions) bool {
	next := p.peek(0)
	if next.Class == statement.Name && p.peek(1).Is("=") { // as MariaDB shows an engine's own
		next.Class = statement.Word
	}
	switch {
	case p.accept("ENGINE"), p.accept("STORAGE", "ENGINE"):
		if o.engine = engines[strings.ToLower(p.setting())]; o.engine == "" {
			p.fail("it names a storage engine that Strait does not know")
		}
	case next.Is(plainOptions...):
		name := p.keyword()
		if p.accept("="); o.others == nil {
			o.others = map[string]string{}
		}
		if p.peek(0).Class == statement.Symbol || !p.more() {
			p.stumble()
		}
		o.others[name] = p.portable(expression{p.take()}).String()
	case p.accept("DEFAULT"):
		if !p.choose(&o.choice) {
			p.stumble()
		}
	default:
		return p.choose(&o.choice)
	}
	return true
}

// setOptions comes before the columns are settled.
func (p *parser) setOptions(t *Table, o tableOptions) {
	if t.collation = p.collate(o.choice, t.collation); o.engine != "" {
		t.engine = o.engine
	}
	for name, value := range o.others {
		if t.options[name] = value; value == "''" || strings.EqualFold(value, "DEFAULT") {
			delete(t.options, name)
		}
	}
}
