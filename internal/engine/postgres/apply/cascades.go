package apply

import (
	"fmt"
	"maps"
	"slices"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/replicat"
)

// cascades remembers which tables the target's own foreign keys may have changed
// during one source transaction. The trail holds those changes too, after the
// parent's, and they must not take effect a second time.
type cascades struct {
	transaction change.Serial
	reached     map[pgdb.OID]cascade
}

// A cascade is what may already have happened to a table's rows.
type cascade struct{ deleted, updated bool }

func (c *cascades) clone() cascades { return cascades{c.transaction, maps.Clone(c.reached)} }

func (c *cascades) into(serial change.Serial, b *table) cascade {
	if serial != c.transaction {
		c.transaction, c.reached = serial, nil
	}
	return c.reached[b.Root]
}

// note records a delete or an update that the target is about to be sent.
func (c *cascades) note(l *links, parent *table, op change.Op, keyMoves bool) {
	for _, k := range l.foreignKeys {
		switch {
		case k.Parent != parent.Root:
		case op == change.OpDelete && k.OnDelete:
			c.reach(l, k.Child, cascade{deleted: true, updated: true}) // SET NULL updates
		case op == change.OpUpdate && k.OnUpdate && (keyMoves || !k.referencesOnlyKey(parent)):
			c.reach(l, k.Child, cascade{updated: true})
		}
	}
}

func (c *cascades) reach(l *links, child pgdb.OID, how cascade) {
	known := c.reached[child]
	if known.updated && (known.deleted || !how.deleted) {
		return
	}
	if c.reached == nil {
		c.reached = map[pgdb.OID]cascade{}
	}
	c.reached[child] = how
	for _, k := range l.foreignKeys {
		if deletes := how.deleted && k.OnDelete; k.Parent == child && (deletes || k.OnUpdate) {
			c.reach(l, k.Child, cascade{deleted: deletes, updated: true})
		}
	}
}

// strays are rows whose update found nothing after a cascade. The target runs a
// cascade after each row and the source after each statement, so the target may
// only be ahead. But unless a later change shows that, the row is lost.
type strays map[stray]*change.Table

type stray struct {
	table change.TableName
	row   string // only the identifying columns are present
}

// mostStrays bounds the memory that they take.
const mostStrays = 200_000

func strayOf(source *change.Table, row change.Row) stray {
	values := row.Values(nil)
	for i := range values {
		if len(source.Key) > 0 && !slices.Contains(source.Key, i) {
			values[i] = change.Value{}
		}
	}
	return stray{source.Name, string(change.NewRow(values...))}
}

// account judges the outcome of an update or delete that a cascade may have preceded.
func (t *Target) account(r *change.Record, cascaded cascade, found bool) error {
	after := r.After
	if r.Op == change.OpUpdate {
		after = after.Over(r.Before)
	}
	// A value that is not sent again may be one that the stray never got.
	if len(t.strays) > 0 && after.Complete() {
		delete(t.strays, strayOf(r.Table, r.Locator()))
	}
	switch {
	case found || r.Op == change.OpDelete && cascaded.deleted:
		return nil
	case r.Op == change.OpDelete || !cascaded.updated:
		return replicat.ErrNoRow
	}
	if t.strays[strayOf(r.Table, after)] = r.Table; len(t.strays) > mostStrays {
		return t.checkStrays()
	}
	return nil
}

func (t *Target) checkStrays() error {
	for s, source := range t.strays {
		return adapt.Mismatch(fmt.Sprintf("table %s has no row %s to update, and a cascade on the target may have removed it where the source's did not",
			source.Name, source.DescribeKey(change.Row(s.row))), t.grantReplicaRole()+" or put the row back if it was missing before")
	}
	return nil
}

const foreignKeyViolation = adapt.ForeignKeyBroken

// advise adds the remedy to a foreign key's refusal.
func (t *Target) advise(err error) error {
	if t.replicaRole || !pgdb.Is(err, foreignKeyViolation) {
		return t.adviseKeys(err)
	}
	return fmt.Errorf("%w; the target checks foreign keys at moments when the source did not; to mend that: %s or drop that foreign key", err, t.grantReplicaRole())
}
