package apply

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/replicat"
)

// copyFrom is how many rows make COPY worth its own round trips.
const copyFrom = 200

var errAbsent = errors.New("the source did not send one of the row's values")

// A boundSet is a set with its table on the target.
type boundSet struct {
	replicat.Set
	target *table
}

// scans reports whether the set's rows can be found only by reading the table.
func (s boundSet) scans() bool { return s.Op != change.OpInsert && !s.target.indexed }

// ambiguous reports whether a key that the target has twice could make up for one that it lacks.
func (s boundSet) ambiguous() bool {
	return s.Op != change.OpInsert && len(s.Table.Key) > 0 && !s.target.keyIsUnique
}

// takesDefaults reports whether the set inserts rows with absent values, which only INSERT's VALUES can do.
func (s boundSet) takesDefaults() bool {
	return s.Op == change.OpInsert && slices.ContainsFunc(s.Rows, func(row change.Row) bool { return !row.Complete() })
}

func (t *Target) ApplySets(ctx context.Context, sets []replicat.Set) error {
	var statements [][]boundSet
	var inserts []boundSet // those that need round trips of their own
	together := map[*unit]int{}
	for _, set := range sets {
		target, err := t.use(ctx, set.Table)
		if err != nil {
			return err
		}
		s := boundSet{set, target}
		i, started := together[target.unit]
		switch {
		// Rows keep their order where the target may number them.
		case s.takesDefaults(), len(target.own) > 0 && slices.ContainsFunc(inserts, func(earlier boundSet) bool { return earlier.target == target }):
			inserts = append(inserts, s)
		case started:
			statements[i] = append(statements[i], s)
		case target.unit.linked: // see links.traits
			together[target.unit], statements = len(statements), append(statements, []boundSet{s})
		case s.Op == change.OpInsert && len(s.Rows) >= copyFrom:
			inserts = append(inserts, s)
		default:
			statements = append(statements, []boundSet{s})
		}
	}
	if err := t.runSets(ctx, statements); err != nil {
		return err
	}
	for _, s := range inserts {
		if err := t.insertSet(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (t *Target) insertSet(ctx context.Context, s boundSet) error {
	if !s.takesDefaults() {
		return t.copyIn(ctx, s)
	}
	var inserted int64
	for rows := range slices.Chunk(s.Rows, pipelineDepth) {
		statements := make([]*rowStatement, len(rows))
		for i, row := range rows {
			statements[i] = s.target.insertRow(row)
		}
		counts, err := t.runRows(ctx, statements)
		if err != nil {
			return err
		}
		for _, count := range counts {
			inserted += count
		}
	}
	return s.check(inserted)
}

// runSets sends statements of one or more sets each, in one round trip. They are
// planned anew each time, for the tables' and the sets' present sizes.
func (t *Target) runSets(ctx context.Context, statements [][]boundSet) error {
	if len(statements) == 0 {
		return nil
	}
	var batch pgconn.Batch
	var expected [][]boundSet // for each result; nil for a planner setting or the savepoint
	plan := func(seqscan, nestloop string) {
		batch.ExecParams(`SELECT set_config('enable_seqscan', $1, true), set_config('enable_nestloop', $2, true)`,
			[][]byte{[]byte(seqscan), []byte(nestloop)}, nil, nil, nil)
		expected = append(expected, nil)
	}
	for _, sets := range statements {
		var p arrays
		sql, err := p.statement(sets)
		if err != nil {
			return err
		}
		expected = append(expected, make([][]boundSet, t.queueDue(&batch))...)
		scans := slices.ContainsFunc(sets, boundSet.scans)
		if scans && len(sets) == 1 {
			plan("on", "off") // read the table once, not once for each row
		} else if scans {
			plan("on", "on")
		}
		batch.ExecParams(sql, p, slices.Repeat([]pgdb.OID{pgtype.TextArrayOID}, len(p)), []int16{pgtype.BinaryFormatCode}, nil)
		if expected = append(expected, sets); scans {
			plan("off", "on")
		}
	}
	results, err := t.conn.PgConn().ExecBatch(ctx, &batch).ReadAll()
	if err != nil {
		return pgdb.Classify(err)
	}
	for i, sets := range expected {
		for n, s := range sets {
			affected := results[i].CommandTag.RowsAffected()
			if counted(sets) {
				affected, _ = strconv.ParseInt(string(results[i].Rows[0][n]), 10, 64)
			}
			if err := s.check(affected); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s boundSet) check(affected int64) error {
	if affected != int64(len(s.Rows)) {
		return fmt.Errorf("%s of %d rows in table %s affected %d", s.Op, len(s.Rows), s.Table.Name, affected)
	}
	return nil
}

// arrays are a statement's parameters: a text[] for each column of each set, in
// the binary format, which needs no escaping.
type arrays [][]byte

func counted(sets []boundSet) bool { return len(sets) > 1 || sets[0].ambiguous() }

// statement combines several sets as parts of one query that counts their rows, and counts
// none if a key finds two. The parts run in the order in which it asks for the counts.
func (p *arrays) statement(sets []boundSet) (string, error) {
	var parts, counts []string
	for i, s := range sets {
		sql, err := p.set(s)
		if err != nil || !counted(sets) {
			return sql, err
		}
		result, count := "1", "count(*)"
		if s.ambiguous() {
			result, count = "ROW("+list(s.Table.Key, ", ", setValue)+")::text AS k", "CASE count(DISTINCT k) WHEN count(*) THEN count(*) ELSE 0 END"
		}
		if rest, reads := strings.CutPrefix(sql, "SELECT"); reads {
			sql = "SELECT " + result + rest
		} else {
			sql += " RETURNING " + result
		}
		parts = append(parts, fmt.Sprintf("s%d AS (%s)", i, sql))
		counts = append(counts, fmt.Sprintf("(SELECT %s FROM s%d)", count, i))
	}
	return "WITH " + strings.Join(parts, ", ") + " SELECT " + strings.Join(counts, ", "), nil
}

func setValue(column int) string { return "v.c" + strconv.Itoa(column) }

func (p *arrays) set(s boundSet) (string, error) {
	b, first := s.target, len(*p)+1
	columns := b.all()
	var a assignment
	if s.Op == change.OpUpdate {
		row := s.Rows[0].Values(nil)
		a, columns = b.assignment(row, false), b.where(func(i int) bool { return row[i].State != change.Absent })
	} else if s.Op == change.OpDelete && len(b.source.Key) > 0 {
		columns = b.source.Key
	}
	if err := p.add(s.Rows, columns); err != nil {
		return "", err
	}
	parameter := func(i int) string { return "$" + strconv.Itoa(first+slices.Index(columns, i)) }
	from := "(SELECT " + list(columns, ", ", func(i int) string { return fmt.Sprintf("unnest(%s) AS c%d", parameter(i), i) }) + ") AS v"
	switch {
	case s.Op == change.OpInsert:
		return b.insertInto() + "SELECT " + list(columns, ", ", func(i int) string { return b.cast(i, setValue) }) + " FROM " + from, nil
	case s.Op == change.OpUpdate:
		return b.update(a, setValue, from, b.joinOnKey()), nil
	case len(b.source.Key) > 0:
		return "DELETE FROM " + b.only() + " AS t USING " + from + " WHERE " + b.joinOnKey(), nil
	}
	return b.deleteCopies(from, parameter), nil
}

// joinOnKey avoids a plain "=" where there is an index. Given one, the planner
// may put a table that it believes to be nearly empty on the outside of the
// loop, and a queue that has since filled then takes quadratic time.
func (b *table) joinOnKey() string {
	key := b.source.Key
	return list(key, " AND ", func(i int) string {
		value := b.cast(i, setValue)
		switch {
		case !b.indexed || b.columns[i].Array:
			return b.compare(i, "=", value)
		case len(key) == 1:
			return b.compare(i, ">=", value) + " AND " + b.compare(i, "<=", value)
		}
		return b.compare(i, "=", "ANY (ARRAY["+value+"])")
	})
}

// deleteCopies removes, for each distinct row of a set, as many copies as the
// set has of it.
func (b *table) deleteCopies(from string, parameter values) string {
	narrow := ""
	if i := b.probe; i >= 0 {
		narrow = fmt.Sprintf(" WHERE %s OR t.%s IS NULL AND array_position(%s, NULL) IS NOT NULL",
			b.compare(i, "=", "ANY ("+b.cast(i, parameter)+"[])"), b.name(i), parameter(i))
	}
	copies := fmt.Sprintf(`FROM (
		SELECT t.tableoid, t.ctid, row_number() OVER (PARTITION BY w.image) AS copy, w.copies
		FROM %s AS t JOIN (SELECT %s AS image, count(*) AS copies FROM %s GROUP BY 1) AS w ON %s = w.image%s
	) AS found WHERE copy <= copies`, b.only(), b.givenImage(setValue), from, b.storedImage(), narrow)
	if b.Partitioned { // partitions share ctids
		return "DELETE FROM " + b.Name + " WHERE (tableoid, ctid) IN (SELECT tableoid, ctid " + copies + ")"
	}
	return "DELETE FROM " + b.only() + " WHERE ctid = ANY (ARRAY(SELECT ctid " + copies + "))"
}

// add appends an array for each of the columns, which are in ascending order.
func (p *arrays) add(rows []change.Row, columns []int) error {
	first := len(*p)
	sample := rows[0].Values(nil)
	for _, i := range columns {
		array := make([]byte, 0, 20+len(rows)*(6+min(len(sample[i].Data), 128)))
		// One dimension, NULLs allowed, the elements' type, the length, the first index.
		for _, word := range []uint32{1, 1, pgtype.TextOID, uint32(len(rows)), 1} {
			array = binary.BigEndian.AppendUint32(array, word)
		}
		*p = append(*p, array)
	}
	for _, row := range rows {
		for i, n := 0, 0; n < len(columns); i++ {
			var v change.Value
			if v, row = row.Next(); i != columns[n] {
				continue
			}
			array := &(*p)[first+n]
			switch n++; v.State {
			case change.Absent:
				return errAbsent
			case change.Null:
				*array = append(*array, 0xff, 0xff, 0xff, 0xff)
			default:
				*array = append(binary.BigEndian.AppendUint32(*array, uint32(len(v.Data))), v.Data...)
			}
		}
	}
	return nil
}
