package pgdb

import (
	"context"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"strait/internal/change"
)

// A Sequence is one as the catalog has it.
type Sequence struct {
	OID                          OID
	Schema, Name, Type           string
	Start, Step, Min, Max, Cache int64
	Cycles, Owned                bool
	// Locked says that another transaction is dropping it, or the like.
	Locked bool
	// Extension says that it came with one, which has no values of the user's in it.
	Extension                   bool
	InSight, Readable, Settable bool
	Users                       []SequenceUser
}

// A SequenceUser is a column that owns a sequence, or whose default draws on it.
type SequenceUser struct {
	OID OID
	change.CounterColumn
}

// A column's own counter is its identity, or else the one sequence in its default, or else the one that it
// owns. Defaults are known by their dependencies, since printing one may wait for its table's lock.
const listSequences = `
	WITH link AS (
		SELECT objid AS sequence, refobjid AS tab, refobjsubid AS col, CASE deptype WHEN 'i' THEN 1 ELSE 3 END AS rank
		FROM pg_depend JOIN pg_sequence ON seqrelid = objid
		WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass AND deptype IN ('a', 'i')
		UNION SELECT refobjid, adrelid, adnum, 2 FROM pg_depend JOIN pg_sequence ON seqrelid = refobjid JOIN pg_attrdef d ON d.oid = objid
		WHERE classid = 'pg_attrdef'::regclass AND refclassid = 'pg_class'::regclass
	), ranked AS (
		SELECT *, count(*) OVER (PARTITION BY tab, col ORDER BY rank) = 1 AS sole FROM link
	), drawn AS (
		SELECT sequence, tab, col, bool_or(sole) AS sole, bool_or(rank <> 2) AS owns FROM ranked GROUP BY 1, 2, 3
	), used AS (
		SELECT sequence, bool_or(owns) AS owned, json_agg(json_build_object('oid', tab::int8,
			'table', json_build_object('schema', n.nspname, 'name', c.relname),
			'root', json_build_object('schema', rn.nspname, 'name', r.relname),
			'name', CASE WHEN sole THEN attname END) ORDER BY NOT owns, tab, col)
			FILTER (WHERE c.relkind IN ('r', 'p') AND c.relpersistence <> 't') AS users
		FROM drawn JOIN pg_class c ON c.oid = tab JOIN pg_namespace n ON n.oid = c.relnamespace
		JOIN pg_attribute ON attrelid = tab AND attnum = col
		LEFT JOIN pg_class r ON r.oid = CASE WHEN c.relispartition THEN pg_partition_root(tab)::oid END
		LEFT JOIN pg_namespace rn ON rn.oid = r.relnamespace
		WHERE NOT EXISTS (SELECT FROM pg_description WHERE classoid = 'pg_class'::regclass AND objoid = tab AND objsubid = 0 AND starts_with(description, $1))
		GROUP BY 1
	)
	SELECT c.oid, nspname, relname, seqtypid::regtype::text, seqstart, seqincrement, seqmin, seqmax, seqcache, seqcycle, coalesce(owned, false),
		c.oid IN (SELECT relation FROM pg_locks WHERE locktype = 'relation' AND mode = 'AccessExclusiveLock' AND pid IS DISTINCT FROM pg_backend_pid()
			AND database = (SELECT oid FROM pg_database WHERE datname = current_database())),
		c.oid IN (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'e'),
		coalesce(has_schema_privilege(n.oid, 'USAGE'), false), coalesce(has_table_privilege(c.oid, 'SELECT'), false),
		coalesce(has_table_privilege(c.oid, 'UPDATE'), false), coalesce(users, '[]')
	FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid JOIN pg_namespace n ON n.oid = relnamespace LEFT JOIN used ON sequence = seqrelid
	WHERE relpersistence <> 't' AND (used.sequence IS NOT NULL OR seqrelid NOT IN (SELECT sequence FROM link))
	ORDER BY nspname, relname`

// Sequences lists all but those of Strait's own tables. It locks none of them. In a transaction, it leaves
// enable_nestloop off and enable_seqscan on.
func Sequences(ctx context.Context, conn *pgx.Conn) ([]Sequence, error) {
	// The catalog's statistics may be from before thousands of tables were made, and loops would then take seconds.
	var all []Sequence
	var batch pgx.Batch
	batch.Queue(`SELECT set_config('enable_nestloop', 'off', true), set_config('enable_seqscan', 'on', true)`)
	batch.Queue(listSequences, OwnComment).Query(func(rows pgx.Rows) (err error) {
		all, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Sequence])
		return err
	})
	err := conn.SendBatch(ctx, &batch).Close()
	return all, Classify(err)
}

// TableName returns the sequence's name.
func (s *Sequence) TableName() change.TableName {
	return change.TableName{Schema: s.Schema, Name: s.Name}
}

// Grant returns what gives a user privileges on the sequence.
func (s *Sequence) Grant(privileges, user string) string {
	grant := fmt.Sprintf("GRANT %s ON SEQUENCE %s TO %s;", privileges, Qualified(s.TableName()), Ident(user))
	if !s.InSight {
		return fmt.Sprintf("GRANT USAGE ON SCHEMA %s TO %s; %s", Ident(s.Schema), Ident(user), grant)
	}
	return grant
}

// Series returns what the sequence has yet to give, from its next value on.
func (s *Sequence) Series(next *big.Int) change.Series {
	return change.Series{Next: next, Step: s.Step, Start: big.NewInt(s.Start), Min: big.NewInt(s.Min), Max: big.NewInt(s.Max), Cycles: s.Cycles}
}

// SequencesAtOnce bounds the locks that one reading holds.
const SequencesAtOnce = 100

// NextValue is the SQL for a sequence's next value, in a query on it. Only the sequence itself
// shows a value that was set and has not been drawn.
func (s *Sequence) NextValue() string {
	return fmt.Sprintf("(last_value + CASE WHEN is_called THEN %d ELSE 0 END::numeric)", s.Step)
}

// NoViews keeps the rest of a transaction from reading a view that has taken a sequence's
// name, and so from running its owner's code. Minor releases before August 2024 lack the setting.
const NoViews = `DO $$ BEGIN PERFORM set_config(name, 'view, foreign-table', true) FROM pg_settings WHERE name = 'restrict_nonsystem_relation_kind'; END $$`

// ReadNext adds the sequences' next values to a map, by a query that stands between two
// statements. It leaves out a sequence whose name is by now another's.
func ReadNext(ctx context.Context, conn *pgx.Conn, before, after string, sequences []*Sequence, next map[OID]*big.Int) error {
	queries := make([]string, len(sequences))
	for i, s := range sequences {
		queries[i] = fmt.Sprintf("SELECT %d, %s FROM %s WHERE tableoid = %d", i, s.NextValue(), Qualified(s.TableName()), s.OID)
	}
	results, err := conn.PgConn().Exec(ctx, before+"; "+NoViews+"; "+strings.Join(queries, " UNION ALL ")+"; "+after).ReadAll()
	if err != nil {
		return Classify(err)
	}
	for _, result := range results {
		for _, row := range result.Rows {
			i, err := strconv.Atoi(string(row[0]))
			value, isNumber := new(big.Int).SetString(string(row[1]), 10)
			if err != nil || !isNumber {
				return fmt.Errorf("%q is not a sequence's value", row[1])
			}
			next[sequences[i].OID] = value
		}
	}
	return nil
}
