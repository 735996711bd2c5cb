package capture

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/neutral"
)

var (
	//go:embed sql/describe.sql
	describeTemplate string
	//go:embed sql/references.sql
	referencesSQL string
	//go:embed sql/object.sql
	objectSQL string

	ofNeed      = strings.NewReplacer("$1", "need.class", "$2", "need.id")
	describeSQL = strings.NewReplacer(
		"{columns}", strings.ReplaceAll(pgdb.ColumnsSQL, "ANY($1)", "rel.oid"),
		"{references}", ofNeed.Replace(referencesSQL), "{object}", ofNeed.Replace(objectSQL),
	).Replace(describeTemplate)
)

// A description is all that Strait knows of one table, which may be a partition or hold some. The survey,
// blueprints and the event triggers share it. It is never modified once it is among the definitions.
type description struct {
	heading
	Columns []column `json:",omitempty"`
	Items   []item   `json:",omitempty"`
	Needs   []object `json:",omitempty"`
}

type heading struct {
	OID          pgdb.OID
	Schema, Name string
	// An ident is a name as the server prints it.
	SchemaIdent, Ident string
	// Root is the top of its tree of partitions, or itself.
	Root pgdb.OID
	// Parents are the table that it is a partition of, if it has a Bound, or else those that it inherits from.
	Parents            []pgdb.OID `json:",omitempty"`
	Bound, PartitionBy string     `json:",omitempty"`
	// Partial says that some partition beneath it is not captured.
	Partial   bool     `json:",omitempty"`
	Options   []string `json:",omitempty"`
	Comment   string   `json:",omitempty"`
	Identity  string
	File      pgdb.OID
	Published pgdb.OID `json:",omitempty"`
}

type column struct {
	pgdb.Column
	Ident string
	// Collate is a clause, with a space before it.
	Collate string `json:",omitempty"`
	// Expression is a default, or a generated column's value. Storage is then "s" or "v".
	Expression, Storage string   `json:",omitempty"`
	ExpressionOID       pgdb.OID `json:",omitempty"`
	// Identity is "a" for ALWAYS, or "d".
	Identity string `json:",omitempty"`
	// Counter is set for a serial or an identity column.
	Counter *counter `json:",omitempty"`
	// Missing is the value in rows that are older than the column, until the table is rewritten.
	Missing           *string `json:",omitempty"`
	Inherited, Domain bool    `json:",omitempty"`
	Comment           string  `json:",omitempty"`
}

type counter struct {
	Name                              string
	Start, Increment, Min, Max, Cache int64
	Cycle                             bool `json:",omitempty"`
}

// An item is a table's constraint, index or sequence.
type item struct {
	OID         pgdb.OID
	Kind        itemKind
	Name, Ident string
	Definition  string  `json:",omitempty"`
	Columns     []int16 `json:",omitempty"`
	// Index is set for one that is or has an index. Plain says that it is a B-tree of whole columns and all rows.
	Index, ParentIndex             pgdb.OID `json:",omitempty"`
	Unique, Plain, ReplicaIdentity bool     `json:",omitempty"`
	Invalid, Inherited             bool     `json:",omitempty"`
	Deferrable, Deferred           bool     `json:",omitempty"`
	// These are a foreign key's.
	Parent             pgdb.OID `json:",omitempty"`
	ParentColumns      []int16  `json:",omitempty"`
	OnUpdate, OnDelete string   `json:",omitempty"`
}

type itemKind string

const (
	kindPrimary   itemKind = "p"
	kindUnique    itemKind = "u"
	kindExclusion itemKind = "x"
	kindIndex     itemKind = "i"
	kindCheck     itemKind = "c"
	kindNotNull   itemKind = "n" // only one that is NOT VALID
	kindForeign   itemKind = "f"
	kindSerial    itemKind = "s" // a sequence that a column owns
	kindIdentity  itemKind = "d" // an identity column's
)

func (i item) isSequence() bool { return i.Kind == kindSerial || i.Kind == kindIdentity }
func (i item) isCheck() bool    { return i.Kind == kindCheck || i.Kind == kindNotNull }

// An address is a catalog's OID and that of one of its rows, as in pg_depend.
type address struct{ Class, OID pgdb.OID }

// An object is something that a table depends on.
type object struct {
	address
	change.Object           // without Create if it comes with another, as an array type does
	References    []address `json:",omitempty"`
	Labels        []label   `json:",omitempty"`
	// Fields changes when a composite type's values are written differently.
	Fields string `json:",omitempty"`
}

type label struct {
	OID  pgdb.OID
	Text string
}

// descriptions are by OID.
type descriptions map[pgdb.OID]*description

func index(list []*description) descriptions {
	found := make(descriptions, len(list))
	for _, d := range list {
		found[d.OID] = d
	}
	return found
}

// describe reads the catalog's present view of tables, and of those that they are partitions of.
func describe(ctx context.Context, conn *pgx.Conn, tables, captured []pgdb.OID, publication string) (descriptions, error) {
	var list []*description
	// With stale statistics, each table would cost a scan of some catalog.
	batch := new(pgx.Batch)
	batch.Queue(`SELECT set_config('enable_seqscan', 'off', true)`)
	members, err := pgdb.Value[[]pgdb.OID](ctx, conn, `SELECT $1::oid[] || ARRAY(SELECT pg_partition_ancestors(unnest($1::oid[]))::oid)`, tables)
	if err == nil {
		batch.Queue(describeSQL, members, captured, publication).QueryRow(func(row pgx.Row) error { return row.Scan(&list) })
		err = pgdb.Classify(conn.SendBatch(ctx, batch).Close())
	}
	if err != nil {
		return nil, fmt.Errorf("read the definitions of the source's tables: %w", err)
	}
	return index(list), nil
}

func currentView(ctx context.Context, conn *pgx.Conn) (view, error) {
	return pgdb.Value[view](ctx, conn, `SELECT pg_current_snapshot()::text`)
}

func (h *heading) name() change.TableName { return change.TableName{Schema: h.Schema, Name: h.Name} }
func (h *heading) sql() string            { return h.SchemaIdent + "." + h.Ident }
func (h *heading) isLeaf() bool           { return h.PartitionBy == "" }
func (h *heading) isPartition() bool      { return h.Root != h.OID }

func find[T any](list []T, is func(T) bool) *T {
	if i := slices.IndexFunc(list, is); i >= 0 {
		return &list[i]
	}
	return nil
}

// column returns nil if there is none with that number.
func (d *description) column(number int16) *column {
	if i, found := slices.BinarySearchFunc(d.Columns, number, func(c column, n int16) int { return cmp.Compare(c.Number, n) }); found {
		return &d.Columns[i]
	}
	return nil
}

// carried returns the names of columns, or nil unless the log carries them all.
func (d *description) carried(numbers []int16) (names []string) {
	for _, number := range numbers {
		c := d.column(number)
		if c == nil || c.Generated {
			return nil
		}
		names = append(names, c.Name)
	}
	return names
}

func (d *description) backfilled() (numbers []int16) {
	for _, c := range d.Columns {
		if c.Missing != nil {
			numbers = append(numbers, c.Number)
		}
	}
	return numbers
}

// describe gives the column in every engine's terms, with its values in a character set.
func (c *column) describe(charset string) change.Column {
	described := c.Describe()
	if charset != "UTF8" && neutral.Character.Arises(described.Type) {
		described.Charset = charset
	}
	return described
}

// shapeOf agrees with a relation's Shape.
func shapeOf(columns []column) string {
	if len(columns) == 0 {
		return ""
	}
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = fmt.Sprintf("%d %s %d %d %s", c.Number, c.Ident, c.TypeOID, c.Modifier, c.Storage)
	}
	sum := sha256.Sum256([]byte(strings.Join(parts, ",")))
	return base64.StdEncoding.EncodeToString(sum[:])
}

// relation gives a leaf as readRelations would, but for what the user may do with it.
func (all descriptions) relation(d *description) *relation {
	r := &relation{OID: d.OID, Schema: d.Schema, Name: d.Name, Identity: d.Identity, File: d.File, Backfilled: d.backfilled(), Shape: shapeOf(d.Columns)}
	if root := all[d.Root]; d.isPartition() && root != nil {
		r.RootSchema, r.RootName = root.Schema, root.Name
	}
	for _, i := range d.Items {
		names := d.carried(slices.Sorted(slices.Values(i.Columns)))
		if i.Unique && i.Plain && !i.Deferrable && !i.Invalid && names != nil && !slices.ContainsFunc(i.Columns, func(n int16) bool { return !d.column(n).NotNull }) {
			r.Keys = append(r.Keys, uniqueKey{Columns: slices.Compact(names), Primary: i.Kind == kindPrimary, Identity: i.ReplicaIdentity})
		}
	}
	rank := func(k uniqueKey) int {
		if k.Primary {
			return 0
		}
		return len(k.Columns)
	}
	slices.SortStableFunc(r.Keys, func(a, b uniqueKey) int { return cmp.Compare(rank(a), rank(b)) })
	return r
}
