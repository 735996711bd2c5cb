package ddl

import (
	"cmp"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog/statement"
)

// A Kind is what a statement does to tables.
type Kind uint8

// The kinds.
const (
	Other  Kind = iota
	Create      // the one of Tables
	Alter       // the one of Tables, or an index of it
	Rename      // Tables, which are pairs, one after another
	Drop        // Tables
	CreateDatabase
	AlterDatabase
	DropDatabase
)

// A Command is a statement, read as far as the names that it bears on.
type Command struct {
	Kind   Kind
	Tables []change.TableName
	Schema string // a database
	// Replaces is OR REPLACE, and IfNew is IF NOT EXISTS.
	Replaces, IfNew bool
	// Like is the table that is copied, and NewName is the one that an Alter gives.
	Like, NewName change.TableName
	// Exchanged trades its rows with a partition, Absorbed becomes one, and Emerged was one.
	Exchanged, Absorbed, Emerged change.TableName

	session *Session
	rest    []statement.Token
	// ignores is ALTER IGNORE. An index is created or dropped by a statement of its own.
	ignores      bool
	createdIndex *index
	droppedIndex string
	ifExists     bool
}

// Parse recognises a statement.
func Parse(st *statement.Statement, session *Session) (*Command, error) {
	c := &Command{session: session}
	if verb, _, _ := strings.Cut(st.Verb, " "); !slices.Contains([]string{"CREATE", "ALTER", "DROP", "RENAME"}, verb) {
		return c, nil
	}
	tokens, err := st.Tokens()
	if err != nil {
		return nil, err
	}
	for tokens[len(tokens)-1].Is(";") {
		tokens = tokens[:len(tokens)-1]
	}
	p := &parser{Session: session, rest: tokens}
	switch p.keyword() {
	case "CREATE":
		c.create(p)
	case "ALTER":
		c.alter(p)
	case "DROP":
		c.drop(p)
	default:
		c.rename(p)
	}
	return c, p.err
}

func (c *Command) table(p *parser) {
	c.Tables = append(c.Tables, p.tableName(p.Database))
	if p.accept("NOWAIT"); p.accept("WAIT") {
		p.take()
	}
}

func (c *Command) database(p *parser, kind Kind) {
	c.Kind, c.Schema, c.rest = kind, p.Fold(change.TableName{Schema: p.name()}).Schema, p.rest
}

func (c *Command) create(p *parser) {
	c.Replaces = p.accept("OR", "REPLACE")
	var kind string
	if p.is(unique, "FULLTEXT", "SPATIAL", "VECTOR") {
		kind = p.keyword()
	}
	what := p.take()
	c.IfNew = p.accept("IF", "NOT", "EXISTS")
	switch {
	case what.Is("DATABASE", "SCHEMA"):
		c.database(p, CreateDatabase)
	case what.Is("SEQUENCE") && c.Replaces:
		c.Kind = Drop
		c.table(p)
	case what.Is("TABLE"):
		c.Kind = Create
		if c.table(p); p.accept("LIKE") || p.accept("(", "LIKE") {
			c.Like = p.tableName(p.Database)
		}
	case what.Is("INDEX"):
		c.Kind, c.createdIndex = Alter, &index{name: p.name(), kind: kind}
		p.indexOptions(c.createdIndex)
		p.expect("ON")
		c.table(p)
	}
	c.rest = p.rest
}

func (c *Command) drop(p *parser) {
	what := p.take()
	c.ifExists = p.accept("IF", "EXISTS")
	switch {
	case what.Is("DATABASE", "SCHEMA"):
		c.database(p, DropDatabase)
	case what.Is("TABLE", "TABLES"):
		c.Kind = Drop
		for c.table(p); p.accept(","); {
			c.table(p)
		}
	case what.Is("INDEX"):
		c.Kind, c.droppedIndex = Alter, p.name()
		p.expect("ON")
		c.table(p)
	}
}

func (c *Command) rename(p *parser) {
	if !p.acceptAny("TABLE", "TABLES") {
		return
	}
	c.Kind = Rename
	p.accept("IF", "EXISTS")
	for more := true; more; more = p.accept(",") {
		c.table(p)
		p.expect("TO")
		c.table(p)
	}
}

func (c *Command) alter(p *parser) {
	if p.acceptAny("DATABASE", "SCHEMA") {
		if p.is("DEFAULT", "CHARACTER", "CHARSET", "COLLATE", "COMMENT", "ENCRYPTION", "READ") {
			p.rest = append(expression{{Class: statement.Name, Text: p.Database}}, p.rest...)
		}
		c.database(p, AlterDatabase)
		return
	}
	p.accept("ONLINE")
	c.ignores = p.accept("IGNORE")
	if p.accept("ONLINE"); !p.accept("TABLE") {
		return
	}
	p.accept("IF", "EXISTS")
	c.table(p)
	c.Kind, c.rest = Alter, p.rest
	// These are found even if the rest cannot be understood. Both keywords are reserved.
	schema := cmp.Or(p.Database, c.Tables[0].Schema)
	for p.more() {
		switch {
		case p.accept("RENAME") && !p.is("COLUMN", "INDEX", "KEY"):
			p.acceptAny("TO", "AS", "=")
			c.NewName = p.tableName(schema)
		case p.accept("WITH", "TABLE"):
			c.Exchanged = p.tableName(schema)
		case p.accept("CONVERT", "TABLE"):
			c.Absorbed = p.tableName(schema)
		case p.accept("TO", "TABLE"):
			c.Emerged = p.tableName(schema)
		default:
			p.take()
		}
	}
}

func (c *Command) parser() *parser {
	p := &parser{Session: c.session, rest: c.rest}
	if p.MariaDB && p.SQLMode&(modeOracle|modeMaxDB|modeEmptyStringIsNull) != 0 {
		p.fail("its sql_mode gives types or strings another meaning")
	}
	return p
}

// Collation returns a database's default after the command, given the one before. Empty means unknown.
func (c *Command) Collation(before string) string {
	if c.Kind == CreateDatabase {
		before = c.session.ServerDefault
	}
	p, chosen := &parser{Session: c.session, rest: c.rest}, choice{}
	for p.more() {
		if !p.choose(&chosen) {
			p.take()
		}
	}
	if collation := p.collate(chosen, before); p.err == nil {
		return collation
	}
	return ""
}

// mostColumns is what the servers allow.
const mostColumns = 4096

// Create returns the table that the command makes, in a database with a default collation.
func (c *Command) Create(inherited string) (*Table, error) {
	p := c.parser()
	t := &Table{server: p.Server, name: c.Tables[0], engine: innoDB, collation: inherited, options: map[string]string{}}
	var specs []columnSpec
	var adds additions
	p.list(func() {
		if p.atConstraint() {
			p.constraint(t, &adds)
		} else if specs = append(specs, p.columnSpec(t.name, &adds)); len(specs) > mostColumns {
			p.fail("it has more than %d columns", mostColumns)
		}
	})
	var options tableOptions
	for p.tableOption(&options) || p.accept(",") {
		continue
	}
	if p.accept("PARTITION", "BY") {
		t.partitioning = p.partitioning()
	}
	if p.accept("START", "TRANSACTION"); p.more() { // MySQL's, before the rows of a CREATE TABLE ... SELECT
		p.stumble()
	}
	p.setOptions(t, options)
	for _, s := range specs {
		t.columns = append(t.columns, p.settle(s, t.collation))
	}
	if p.err == nil {
		p.add(t, adds)
	}
	return t, p.err
}

// Copy returns what CREATE TABLE ... LIKE makes of the table.
func (t *Table) Copy(name change.TableName) *Table {
	c := t.clone()
	c.name, c.foreignKeys = name, nil
	delete(c.options, "AUTO_INCREMENT")
	if !t.server.MariaDB {
		slices.SortFunc(c.checks, func(a, b check) int { return strings.Compare(a.name, b.name) })
		for i := range c.checks {
			c.checks[i].name = nextName(name.Name+"_chk_", c.checks[:i], func(c check) string { return c.name })
		}
	}
	return c
}

// Read takes in the text of SHOW CREATE TABLE, or of Table.Create. Implicit is from Table.Implicit.
func (s *Server) Read(name change.TableName, text string, implicit []string) (*Table, error) {
	st := statement.Parse(text, statement.Context{MariaDB: s.MariaDB, Release: s.Release})
	c, err := Parse(&st, &Session{Server: s, Client: "utf8mb4_bin", Zone: utc})
	if err != nil {
		return nil, err
	}
	c.Tables = []change.TableName{name}
	t, err := c.Create("")
	if err != nil {
		return nil, err
	}
	for _, name := range implicit {
		if x := t.index(name); x != nil {
			x.implicit = true
		}
	}
	return t, nil
}

// Respell takes over the catalog's spelling of types, which differs between versions. It is only for a table that Read has just returned.
func (t *Table) Respell(columns []change.Column) {
	for _, spelt := range columns {
		if c := t.column(spelt.Name); c != nil && c.Labels == nil {
			c.Native = spelt.Native
		}
	}
}
