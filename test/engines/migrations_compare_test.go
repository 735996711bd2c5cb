package engines

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"strait/internal/testkit"
)

const (
	postgresLabels = `SELECT concat_ws(' ', attrelid::regclass, 'labels of', attname, (SELECT array_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = atttypid))
		FROM pg_attribute JOIN pg_type t ON t.oid = atttypid JOIN pg_class c ON c.oid = attrelid WHERE typtype = 'e' AND relkind IN ('r', 'p')`
	mysqlColumns = `SELECT concat_ws(' ', table_name, 'column', ordinal_position, column_name, column_type, collation_name, is_nullable, column_default, extra)
		FROM information_schema.columns WHERE table_schema = database() AND table_name NOT LIKE 'strait%'`
	sqliteDefinitions = `WITH t AS (SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'strait%')
		SELECT concat_ws(' ', t.name, 'column', cid, c.name, type, "notnull", dflt_value, pk) FROM t, pragma_table_info(t.name) c UNION ALL
		SELECT concat_ws(' ', t.name, 'index', iif(origin = 'c', substr(i.name, instr(i.name, ':')), origin), "unique", seqno, c.name, coll) FROM t, pragma_index_list(t.name) i, pragma_index_xinfo(i.name) c WHERE key UNION ALL
		SELECT concat_ws(' ', t.name, 'foreign key', seq, "from", "table", "to", on_update, on_delete) FROM t, pragma_foreign_key_list(t.name)`
)

var (
	nextNumber     = regexp.MustCompile(` AUTO_INCREMENT=\d+|,$`)
	columnPosition = regexp.MustCompile(`^(\S+ column) \d+`)
	// partName finds the names of indexes, constraints and sequences, which need not follow their table's.
	partName = regexp.MustCompile("(INDEX|constraint|nextval\\(|KEY|CONSTRAINT) ?[`']?[a-z][\\w.:]*")
)

// definitions has a line for each column, constraint, index, partition and list of labels.
func (d *database) definitions() (lines []string) {
	d.t.Helper()
	switch d.engine {
	case postgres:
		return append(d.list(testkit.DefinitionsQuery), d.list(postgresLabels)...)
	case sqlite:
		return d.list(sqliteDefinitions)
	}
	for _, table := range d.tables() {
		for line := range strings.SplitSeq(asText(d.query("SHOW CREATE TABLE " + d.quote(table))[0][1]), "\n") {
			if !strings.HasPrefix(line, "  `") { // MySQL spells a column as it was declared
				lines = append(lines, table+" "+nextNumber.ReplaceAllString(line, ""))
			}
		}
	}
	return append(lines, d.list(mysqlColumns)...)
}

// requireDefinedLike takes out of each line what the patterns match, but for their first groups.
func (d *database) requireDefinedLike(model *database, overlooked ...*regexp.Regexp) {
	d.t.Helper()
	want, got := model.definitions(), d.definitions()
	for _, lines := range [][]string{want, got} {
		for i := range lines {
			for _, pattern := range overlooked {
				lines[i] = pattern.ReplaceAllString(lines[i], "$1")
			}
		}
	}
	if diff := testkit.DiffMultisets("definitions", want, got); diff != "" {
		d.t.Errorf("the target's tables are not defined like those on %s\n%s", model.name(), diff)
	}
}

// requireDefinitions holds a target of another engine to what a first sync of the source now creates.
func (p *pair) requireDefinitions(overlooked ...*regexp.Regexp) {
	p.t.Helper()
	if p.source.engine == p.target.engine {
		p.target.requireDefinedLike(p.source, overlooked...)
		return
	}
	fresh := newPair(p.t, p.source, p.target.create(p.t, asTarget))
	fresh.syncOnce("--yes")
	p.target.requireDefinedLike(fresh.target, append(overlooked, columnPosition, partName)...)
}

// reloadedTables reads from the trail which tables were loaded after the first load.
func (p *pair) reloadedTables() (tables []string) {
	p.t.Helper()
	loaded := false
	for line := range strings.Lines(p.strait("logdump", "dirdat/aa000000000", "--json")) {
		var record struct{ Op, Table string }
		must(p.t, json.Unmarshal([]byte(line), &record))
		if loaded = loaded || record.Op == "LOAD DONE"; loaded && record.Op == "CREATE" {
			tables = append(tables, record.Table)
		}
	}
	return tables
}

// requireAccount checks what was logged and what was loaded again.
func (p *pair) requireAccount(script []migration) {
	p.t.Helper()
	var statements strings.Builder
	for line := range strings.Lines(p.read("ggserr.log")) {
		if strings.Contains(line, schemaChangeCode) && statementStart.MatchString(line) {
			statements.WriteString(line)
		}
	}
	var excused []string
	for _, m := range script {
		excused = append(excused, m.reloads...)
		for _, text := range m.logs {
			if !regexp.MustCompile(text).MatchString(statements.String()) {
				p.t.Errorf("ggserr.log has no statement with %q, for the migration %q", text, m.name)
			}
		}
	}
	reloaded := p.reloadedTables()
	if !slices.Contains(reloaded, "prices") {
		p.t.Errorf("the trail shows no reload of prices, but of %v", reloaded)
	}
	if needless := slices.DeleteFunc(reloaded, func(table string) bool { return slices.Contains(excused, table) }); len(needless) > 0 {
		p.t.Errorf("plain changes caused reloads of %v", needless)
	}
}

const schemaChangeCode = "STR-00025"

var statementStart = regexp.MustCompile(`(CREATE|ALTER|DROP|RENAME) (UNIQUE )?(TABLE|INDEX)`)
