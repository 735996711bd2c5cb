package capture

import (
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog"
	"strait/internal/engine/mysql/binlog/statement"
	"strait/internal/engine/mysql/binlog/wire"
	"strait/internal/engine/mysql/ddl"
	"strait/internal/engine/mysql/mydb"
)

func (f *follower) Follow(st *statement.Statement, logged wire.Statement, began change.Timestamp) (*binlog.Redefinition, error) {
	if err := f.readDialect(); err != nil {
		return nil, err
	}
	c, err := ddl.Parse(st, f.session(logged, began))
	switch {
	case err != nil:
		f.loseAll(st.Tables, st.Verb, err)
	case logged.Failed:
		f.loseAll(slices.Concat(st.Tables, c.Tables), st.Verb, errors.New("it failed part way"))
	case c.Kind == ddl.Other && st.Kind != statement.Harmless:
		f.loseAll(st.Tables, st.Verb, errors.New("it may have changed any row"))
	default:
		f.obey(c, st.Verb)
	}
	return f.outcome(), nil
}

func (f *follower) loseAll(names []change.TableName, verb string, why error) {
	for _, name := range names {
		if !statement.Garbled(name.String()) { // Inspect finds such a table
			f.look.spoil(f.fold(name))
			f.lose(f.fold(name), fmt.Sprintf("Strait cannot follow the %s: %v", verb, why))
		}
	}
}

func (f *follower) readDialect() error {
	if f.dialect != nil {
		return nil
	}
	conn, err := f.another(f.ctx, time.Second)
	if err != nil {
		return err
	}
	defer conn.Close()
	dialect, err := ddl.ReadServer(f.ctx, conn)
	if err == nil {
		f.dialect = dialect
	}
	return err
}

func (f *follower) session(logged wire.Statement, began change.Timestamp) *ddl.Session {
	const explicitTimestamps = 1 << 24 // among MariaDB's flags
	d := f.dialect
	s := &ddl.Session{
		Server: d, Database: string(logged.Database), SQLMode: logged.SQLMode,
		ImplicitTimestamps: logged.ImplicitTimestamps || d.MariaDB && logged.Flags&explicitTimestamps == 0,
		Client:             d.Collation(logged.Collation), ServerDefault: d.Collation(logged.ServerCollation),
		Time: began + change.Timestamp(logged.Microseconds), Exact: logged.Exact, Zone: string(logged.Zone), Convert: f.convertZone,
	}
	if logged.UTF8MB4Collation != 0 {
		s.UTF8MB4Default = d.Collation(logged.UTF8MB4Collation)
	}
	return s
}

func (f *follower) convertZone(moment, from, to string) (string, error) {
	conn, err := f.another(f.ctx, time.Second)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	converted, err := mydb.Value[sql.NullString](f.ctx, conn, "SELECT CAST(CONVERT_TZ(CAST("+mydb.Literal(moment)+" AS DATETIME), "+
		mydb.Literal(from)+", "+mydb.Literal(to)+") AS CHAR)")
	return converted.String, err
}

func (f *follower) obey(c *ddl.Command, verb string) {
	for _, name := range append([]change.TableName{c.NewName, c.Exchanged, c.Absorbed, c.Emerged}, c.Tables...) {
		f.look.spoil(name)
	}
	switch c.Kind {
	case ddl.Create:
		if err := f.create(c); err != nil {
			f.loseAll(c.Tables, verb, err)
		}
	case ddl.Alter:
		if err := f.alter(c); err != nil {
			f.loseAll(c.Tables, verb, err)
		}
		f.finishAlter(c)
	case ddl.Rename:
		f.rename(c.Tables)
	case ddl.Drop:
		for _, name := range c.Tables {
			f.drop(name)
		}
	case ddl.CreateDatabase, ddl.AlterDatabase, ddl.DropDatabase:
		f.changeDatabase(c)
	}
}

func (f *follower) create(c *ddl.Command) error {
	name := c.Tables[0]
	if c.Replaces {
		f.drop(name)
	}
	switch exists := f.find(name) != nil; {
	case !f.wants(name), c.IfNew && (exists || f.awaits(name)):
		return nil
	case exists:
		return errors.New("it took the table to exist")
	}
	var model *ddl.Table
	var err error
	if c.Like == (change.TableName{}) {
		model, err = c.Create(f.Collations[name.Schema])
	} else if model, err = f.model(f.find(c.Like)); err == nil {
		model = model.Copy(name)
	}
	if err != nil || model.Listing().Own() {
		return err
	}
	t, err := tableOf(model)
	if err == nil {
		f.join(t, false)
	}
	return err
}

func (f *follower) drop(name change.TableName) {
	f.await(name, false)
	if t := f.find(name); t != nil {
		f.relink(name, func() { f.replace(t, nil) })
		f.emit(change.Alteration{Table: t.name(), Drop: true})
	}
}

func (f *follower) alter(c *ddl.Command) error {
	t := f.find(c.Tables[0])
	if t == nil || t.Lost {
		return nil
	}
	model, err := f.model(t)
	if err != nil {
		return err
	}
	steps, err := c.Alter(model)
	if err != nil {
		return err
	}
	stages := make([]*table, len(steps))
	for i, step := range steps {
		if stages[i], err = tableOf(step.After); err != nil {
			return err
		}
	}
	for i, step := range steps {
		if f.redefine(f.find(t.name()), stages[i], step); len(step.Was) > 0 {
			f.repoint(t.name(), t.name(), step.Was)
		}
	}
	return nil
}

// finishAlter deals with the other names in an ALTER TABLE, whether or not its own table is captured.
func (f *follower) finishAlter(c *ddl.Command) {
	var none change.TableName
	if t := f.find(c.Exchanged); t != nil {
		f.emit(change.Alteration{Table: t.name(), Stale: true})
	}
	if f.drop(c.Absorbed); c.Emerged != none {
		f.lose(c.Emerged, "it was a partition")
	}
	if c.NewName != none && c.NewName != c.Tables[0] {
		f.rename([]change.TableName{c.Tables[0], c.NewName})
	}
}

// repoint has the foreign keys to a table follow its new name, or its columns'.
func (f *follower) repoint(parent, to change.TableName, was map[string]string) {
	for _, child := range f.children(parent) {
		if err := f.reword(child, func(model *ddl.Table) *ddl.Table { return model.Following(parent, to, was) }); err != nil {
			f.lose(child.name(), "its parent has other names, and "+err.Error())
		}
	}
}

// reword changes a table's names in a way that a target follows by itself.
func (f *follower) reword(old *table, edit func(*ddl.Table) *ddl.Table) error {
	model, err := f.read(old)
	if err != nil {
		return err
	}
	t, err := tableOf(edit(model))
	if err == nil {
		t.Lost = old.Lost
		f.replace(old, t)
	}
	return err
}

func (f *follower) changeDatabase(c *ddl.Command) {
	collation, tracked := f.Collations[c.Schema]
	if c.Kind == ddl.DropDatabase || c.Replaces {
		names := slices.Clone(f.Awaited)
		for _, t := range f.Tables {
			names = append(names, t.name())
		}
		for _, name := range slices.Backward(names) {
			if f.fold(name).Schema == c.Schema {
				f.drop(name)
			}
		}
		f.look.spoilDatabase(c.Schema)
		collation = ""
	}
	if c.Kind != ddl.DropDatabase && (!c.IfNew || collation == "") {
		collation = c.Collation(collation)
	}
	if tracked && collation != f.Collations[c.Schema] {
		f.Collations, f.dirty = maps.Clone(f.Collations), true
		f.Collations[c.Schema] = collation
	}
}

// model returns a table's definition in the form that statements change.
func (f *follower) model(t *table) (*ddl.Table, error) {
	if t == nil || t.Lost {
		return nil, errors.New("it copies a table whose definition is not known")
	}
	return f.read(t)
}

// read parses a table's text, and checks that this gives back what the catalog said.
func (f *follower) read(t *table) (*ddl.Table, error) {
	model, err := f.dialect.Read(t.name(), t.Create, t.Implicit)
	if err != nil {
		return nil, fmt.Errorf("its definition is beyond Strait: %w", err)
	}
	model.Respell(t.Definition.Columns)
	if again, err := tableOf(model); err != nil || !t.agrees(again, f.conn.Facts.FoldsNames) {
		return nil, errors.New("its definition is beyond Strait")
	}
	return model, nil
}

// tableOf returns what would be recorded if the catalog had the model.
func tableOf(model *ddl.Table) (_ *table, err error) {
	d := drafter{
		relation: &relation{Table: model.Listing(), create: model.Create(), columns: model.Columns(), indexes: model.Indexes()},
		defaults: map[string]string{},
	}
	if d.foreignKeys, err = d.create.ForeignKeys(); err != nil {
		return nil, err
	}
	for _, c := range d.columns {
		if c.Default != nil {
			d.defaults[c.Name] = *c.Default
		}
	}
	t := d.table()
	if t.Implicit = model.Implicit(); t.Definition.Columns == nil {
		return nil, errors.New("it leaves only generated columns")
	}
	return t, nil
}
