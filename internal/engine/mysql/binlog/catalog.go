package binlog

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog/rows"
	"strait/internal/engine/mysql/binlog/statement"
	"strait/internal/engine/mysql/binlog/wire"
	"strait/internal/engine/mysql/mydb"
)

// A catalog answers questions about the names in the log.
type catalog struct {
	Config
	facts   mydb.Facts
	server  rows.Server
	tables  map[change.TableName]*change.Table // by folded name
	schemas map[string]bool                    // those of tables
	// relays are the views, routines and tables with triggers, in lower case. They are read when needed.
	relays     map[change.TableName]bool
	readRelays func() ([]change.TableName, error)
}

func newCatalog(config Config, facts mydb.Facts, charsets map[uint64]rows.Charset) *catalog {
	c := &catalog{Config: config, facts: facts, server: rows.Server{MariaDB: facts.IsMariaDB(), Charsets: charsets}}
	c.adopt(config.Tables)
	return c
}

func (c *catalog) adopt(tables []*change.Table) {
	c.tables, c.schemas = map[change.TableName]*change.Table{}, map[string]bool{}
	for _, t := range tables {
		c.tables[change.TableName{Schema: c.fold(t.Name.Schema), Name: c.fold(t.Name.Name)}] = t
		c.schemas[c.fold(t.Name.Schema)] = true
	}
}

// openCatalog asks the server what it must, and keeps no connection.
func openCatalog(ctx context.Context, config Config) (*catalog, error) {
	conn, err := config.Server.Connect(ctx, mydb.Options{})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	// MariaDB numbers the collations that several character sets share in a table of their own.
	collations := "COLLATIONS"
	if conn.Facts.IsMariaDB() {
		collations = "COLLATION_CHARACTER_SET_APPLICABILITY"
	}
	found, err := mydb.Rows[struct {
		ID    uint64
		Name  string
		Width int
	}](ctx, conn, "SELECT ID, CHARACTER_SET_NAME, MAXLEN FROM information_schema."+collations+
		" JOIN information_schema.CHARACTER_SETS USING (CHARACTER_SET_NAME)")
	if err != nil {
		return nil, err
	}
	charsets := map[uint64]rows.Charset{}
	for _, f := range found {
		charsets[f.ID] = rows.Charset{Name: f.Name, Width: f.Width}
	}
	c := newCatalog(config, conn.Facts, charsets)
	c.readRelays = func() ([]change.TableName, error) { return readRelays(ctx, config.Server) }
	return c, nil
}

func readRelays(ctx context.Context, server *mydb.Server) ([]change.TableName, error) {
	conn, err := server.Connect(ctx, mydb.Options{})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return mydb.Rows[change.TableName](ctx, conn, `
		SELECT CAST(TABLE_SCHEMA AS BINARY), CAST(TABLE_NAME AS BINARY) FROM information_schema.TABLES WHERE TABLE_TYPE = 'VIEW'
		UNION SELECT CAST(EVENT_OBJECT_SCHEMA AS BINARY), CAST(EVENT_OBJECT_TABLE AS BINARY) FROM information_schema.TRIGGERS
		UNION SELECT CAST(ROUTINE_SCHEMA AS BINARY), CAST(ROUTINE_NAME AS BINARY) FROM information_schema.ROUTINES`)
}

func (c *catalog) forgetRelays() { c.relays = nil }

func (c *catalog) fold(name string) string {
	if c.facts.FoldsNames {
		return strings.ToLower(name)
	}
	return name
}

// table returns nil for one that is not captured.
func (c *catalog) table(name change.TableName) *change.Table {
	return c.tables[change.TableName{Schema: c.fold(name.Schema), Name: c.fold(name.Name)}]
}

// isSignature reports whether a change to a table means that the transaction is a Replicat's.
func (c *catalog) isSignature(schema, name []byte) bool {
	return bytes.HasSuffix(name, []byte(mydb.SignatureSuffix)) && c.table(change.TableName{Schema: string(schema), Name: string(name)}) == nil
}

// mayBeCaptured reports whether a name that could not be converted to UTF-8 may be a captured table's.
func (c *catalog) mayBeCaptured(name change.TableName) bool {
	if !statement.Garbled(name.String()) {
		return false
	}
	for captured := range c.tables {
		if text := captured.String(); len(text) != utf8.RuneCountInString(text) {
			return true
		}
	}
	return false
}

func (c *catalog) parse(s wire.Statement) statement.Statement {
	return statement.Parse(string(s.Text), statement.Context{
		MariaDB: c.server.MariaDB, Release: c.facts.Release,
		Database: string(s.Database), Charset: c.server.Charsets[s.Collation].Name, SQLMode: s.SQLMode,
	})
}

// reach says how a statement may have written to a captured table, or returns nothing. The user may
// not be allowed to see triggers, so any statement in a database with captured tables is suspect.
func (c *catalog) reach(st *statement.Statement) (string, error) {
	var suspicion string
	for name := range st.Names() {
		if c.table(name) != nil || c.mayBeCaptured(name) {
			return fmt.Sprintf("names table %s", name), nil
		}
		if suspicion == "" && c.schemas[c.fold(name.Schema)] {
			suspicion = fmt.Sprintf("may have changed the captured tables of database %s", name.Schema)
		}
	}
	if suspicion != "" {
		return suspicion, nil
	}
	lower := func(n change.TableName) change.TableName {
		return change.TableName{Schema: strings.ToLower(n.Schema), Name: strings.ToLower(n.Name)}
	}
	if c.relays == nil {
		names, err := c.readRelays()
		if err != nil {
			return "", err
		}
		c.relays = map[change.TableName]bool{}
		for _, name := range names {
			c.relays[lower(name)] = true
		}
	}
	for name := range st.Names() {
		if c.relays[lower(name)] {
			return fmt.Sprintf("may have changed captured tables through the view, routine or triggers of %s", name), nil
		}
	}
	return "", nil
}
