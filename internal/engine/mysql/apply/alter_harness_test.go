package apply

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
)

var sketchedTypes = map[string]change.Type{
	"int": {Kind: change.Integer, Size: 4}, "bigint": {Kind: change.Integer, Size: 8}, "text": {Kind: change.String}, "bytes": {Kind: change.Bytes},
	"short": {Kind: change.String, Size: 10}, "wide": {Kind: change.String, Size: 9000}, "numeric": {Kind: change.Decimal}, "date": {Kind: change.Date},
	"money": {Kind: change.Decimal, Precision: 30, Scale: 2}, "real": {Kind: change.Float, Size: 4}, "bool": {Kind: change.Boolean},
	"instant": {Kind: change.Instant, Scale: 6}, "enum": {Kind: change.Enum}, "bits": {Kind: change.Bits, Size: 3, Fixed: true},
}

// sketch reads an outline from items such as "id int! serial", "state enum a/b =a", "key id", "unique u a b" and "fk name a parent id".
func (s *site) sketch(name, items string) *change.Outline {
	o := &change.Outline{Name: s.at(name)}
	for item := range strings.SplitSeq(items, ", ") {
		switch words := strings.Fields(item); words[0] {
		case "key":
			o.PrimaryKey = words[1:]
		case "index", "unique":
			o.Indexes = append(o.Indexes, change.Index{Name: words[1], Columns: words[2:], Unique: words[0] == "unique"})
		case "fk":
			o.ForeignKeys = append(o.ForeignKeys, change.ForeignKey{
				Name: words[1], Child: o.Name, Columns: words[2:3], Parent: s.at(words[3]), ParentColumns: words[4:5], OnDelete: change.Action(strings.Join(words[5:], " ")),
			})
		default:
			kind, notNull := strings.CutSuffix(words[1], "!")
			c := outlined(words[0], sketchedTypes[kind])
			c.NotNull = notNull
			for _, word := range words[2:] {
				switch {
				case word == "serial":
					c.NextValue = "50"
				case word == "now":
					c.DefaultNow = true
				case word[0] == '=':
					c.Default = new(word[1:])
				default:
					c.Labels = strings.Split(word, "/")
				}
			}
			o.Columns = append(o.Columns, c)
		}
	}
	return o
}

// A call is what one record asks of a target.
type call func(context.Context, *Target) error

// step makes a call at the checkpoint, and moves that on by one record.
func (s *site) step(t *Target, do call) error {
	ctx := s.Context()
	row, err := t.readCheckpoint(ctx, "")
	if err != nil {
		return err
	}
	s.check(t.Begin(ctx))
	from, to := row.commit(), row.commit()
	to.Beyond++
	if err = t.Savepoint(ctx); err == nil {
		err = do(ctx, t)
	}
	if err == nil {
		return t.Commit(ctx, from, to)
	}
	_ = t.Rollback(ctx) // the connection may be gone
	return err
}

func creating(o *change.Outline) call {
	return func(ctx context.Context, t *Target) error {
		if err := t.CreateTable(ctx, *o); err != nil {
			return err
		}
		return t.Complete(ctx, o.Name)
	}
}

func altering(a change.Alteration) call {
	return func(ctx context.Context, t *Target) error { return t.AlterTable(ctx, new(a.Difference()), a.Stale) }
}

func natively(a change.Alteration, at change.TableName, want bool, clauses ...string) call {
	for _, clause := range clauses {
		a.Statements = append(a.Statements, change.Statement{SQL: clause})
	}
	return func(ctx context.Context, t *Target) error {
		done, err := t.AlterNatively(ctx, &a, &change.Table{Name: at})
		if err == nil && done != want {
			err = fmt.Errorf("AlterNatively returned %t", done)
		}
		return err
	}
}

func (s *site) renaming(from, to string) call {
	return func(ctx context.Context, t *Target) error { return t.RenameTable(ctx, s.at(from), s.at(to)) }
}

func (s *site) dropping(name string) call {
	return func(ctx context.Context, t *Target) error { return t.DropTable(ctx, s.at(name)) }
}

// shown is a table's definition, with its indexes in order and without its next number.
func (s *site) shown(name string) string {
	s.Helper()
	create := mydb.SplitCreate(s.at(name), s.query("SHOW CREATE TABLE "+name))
	if i := slices.IndexFunc(create.Items, func(item string) bool { return item[0] != '`' }); i >= 0 {
		slices.Sort(create.Items[i:])
	}
	return definition(create.Items, nextNumber.ReplaceAllString(create.Tail, ""))
}

// outlineOf describes one of the site's tables as a source of its flavour would.
func (s *site) outlineOf(t *Target, name string) *change.Outline {
	ctx, o := s.Context(), &change.Outline{Name: s.at(name)}
	for _, c := range must(mydb.Columns(ctx, t.conn, o.Name)) {
		if !c.Generated {
			o.Columns = append(o.Columns, change.OutlineColumn{Column: c.Column, Default: c.Default})
		}
	}
	for _, x := range must(mydb.Indexes(ctx, t.conn, o.Name)) {
		if x.Primary() {
			o.PrimaryKey = x.Columns()
		} else if x.Whole() && x.Method == "BTREE" {
			o.Indexes = append(o.Indexes, change.Index{Name: x.Name, Columns: x.Columns(), Unique: x.Unique})
		}
	}
	o.ForeignKeys = must(must(mydb.ShowCreate(ctx, t.conn, o.Name)).ForeignKeys())
	s.check(t.run(ctx, "COMMIT"))
	return o
}

func (s *site) count(query string) int { return must(strconv.Atoi(s.query(query))) }

type words = map[string]string
