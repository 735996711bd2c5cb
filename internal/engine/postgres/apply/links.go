package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/replicat"
)

// links is what reacts to Strait's changes on the target: foreign keys and
// triggers. In the replica role there is normally nothing. Tables appear under
// the roots of their partition trees.
type links struct {
	foreignKeys []foreignKey
	units       map[pgdb.OID]*unit
	fix         string // how to get the replica role
	mayMute     bool
	// foreign says that the source is of another engine. See children.go.
	foreign bool
}

// orSuppress follows the remedy of getting the replica role.
const orSuppress = " or add DBOPTIONS SUPPRESSTRIGGERS to the parameter file"

type foreignKey struct {
	Child, Parent       pgdb.OID
	ChildName           change.TableName
	Columns, Referenced []string
	OnUpdate, OnDelete  bool // it changes the child's rows, rather than only checks them
	// These say how, and are empty where it only checks.
	UpdateAction, DeleteAction change.Action
}

type trigger struct {
	Root        pgdb.OID
	Table, Name string // quoted
	// Deliberate triggers are enabled ALWAYS or REPLICA. The effects of the
	// others are in the trail already, so they must not fire.
	Deliberate bool
	Mutable    bool // Strait's user may switch it off; a rule cannot be
}

// A unit is tables that enforced foreign keys tie together, or one table.
type unit struct {
	members  []pgdb.OID
	linked   bool
	cascades bool
	triggers []trigger
}

// fires is the condition that a trigger's or rule's mode applies to this session.
const fires = ` IN ('A', CASE current_setting('session_replication_role') WHEN 'replica' THEN 'R' ELSE 'O' END::"char")`

func rootOf(oid string) string { return "coalesce(pg_partition_root(" + oid + ")::oid, " + oid + ")" }

func actionOf(code string) string {
	return "CASE " + code + " WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL' WHEN 'd' THEN 'SET DEFAULT' ELSE '' END"
}

// ensureLinks sets links, unless they are known.
func (t *Target) ensureLinks(ctx context.Context) (err error) {
	if t.links == nil {
		t.links, err = t.readLinks(ctx)
	}
	return err
}

func (t *Target) readLinks(ctx context.Context) (l *links, err error) {
	l = &links{units: map[pgdb.OID]*unit{}, fix: t.grantReplicaRole(), mayMute: t.options.SuppressTriggers, foreign: t.foreign()}
	l.foreignKeys, err = pgdb.Rows[foreignKey](ctx, t.conn, `
		SELECT `+rootOf("conrelid")+`, `+rootOf("confrelid")+`,
			(SELECT json_build_object('schema', nspname, 'name', relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = conrelid),
			ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = conrelid AND attnum = ANY(conkey) ORDER BY array_position(conkey, attnum)),
			ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = confrelid AND attnum = ANY(confkey) ORDER BY array_position(confkey, attnum)),
			confupdtype NOT IN ('a', 'r'), confdeltype NOT IN ('a', 'r'), `+actionOf("confupdtype")+`, `+actionOf("confdeltype")+`
		FROM pg_constraint k WHERE contype = 'f' AND EXISTS (SELECT FROM pg_trigger WHERE tgconstraint = k.oid AND tgenabled`+fires+`)`)
	if err != nil {
		return nil, err
	}
	for _, k := range l.foreignKeys {
		u, other := l.unitOf(k.Parent), l.unitOf(k.Child)
		if u != other {
			u.members = append(u.members, other.members...)
			for _, member := range other.members {
				l.units[member] = u
			}
		}
		u.linked, u.cascades = true, u.cascades || other.cascades || k.OnUpdate || k.OnDelete
	}
	triggers, err := pgdb.Rows[trigger](ctx, t.conn, `
		SELECT `+rootOf("c.oid")+`, c.oid::regclass::text, quote_ident(name), mode <> 'O', mutable AND pg_has_role(relowner, 'USAGE')
		FROM (SELECT tgrelid, tgname, tgenabled, true FROM pg_trigger WHERE NOT tgisinternal OR tgconstraint = 0
			UNION ALL SELECT ev_class, rulename, ev_enabled, false FROM pg_rewrite) r(oid, name, mode, mutable)
		JOIN pg_class c USING (oid) WHERE relkind IN ('r', 'p') AND mode`+fires+` ORDER BY c.oid, name`)
	for _, trigger := range triggers {
		u := l.unitOf(trigger.Root)
		u.triggers = append(u.triggers, trigger)
	}
	return l, err
}

func (t *Target) grantReplicaRole() string {
	if t.facts.Major < 15 {
		return "connect as a user who may set session_replication_role"
	}
	return "GRANT SET ON PARAMETER session_replication_role TO " + pgdb.Ident(t.facts.User) + ";"
}

func (l *links) unitOf(root pgdb.OID) *unit {
	if l.units[root] == nil {
		l.units[root] = &unit{members: []pgdb.OID{root}}
	}
	return l.units[root]
}

// referencesOnlyKey reports whether a foreign key refers to just the parent's
// key, in columns where folding sees equal values as equal.
func (k foreignKey) referencesOnlyKey(parent *table) bool {
	return len(k.Referenced) == len(parent.source.Key) && !slices.ContainsFunc(parent.source.Key, func(i int) bool {
		return !slices.Contains(k.Referenced, parent.columns[i].Name) || !exact(parent.columns[i]) || parent.columns[i].Locale != ""
	})
}

// traits decides how far a table's changes may be folded.
//
// A unit's sets run as one statement. Foreign keys act at its end, when the
// children are already as the source left them, so cascades find nothing to do.
// That fails only if a value that the parent gave up is in use again, which
// folding by key rules out for the key alone.
func (l *links) traits(b *table) (replicat.Traits, error) {
	traits := replicat.Traits{
		Unit: fmt.Sprint(slices.Min(b.unit.members)), Cascades: b.unit.cascades, Linked: b.unit.linked, KeepRows: len(b.own) > 0,
		Dependence: b.dependence(), Scans: !b.indexed && (len(b.source.Key) > 0 || !b.probeIndexed),
	}
	for _, trigger := range b.unit.triggers {
		if !trigger.Deliberate && (!trigger.Mutable || !l.mayMute) {
			fix := l.fix + " or disable it"
			if trigger.Mutable {
				fix += "," + orSuppress
			}
			return traits, adapt.Mismatch(fmt.Sprintf("trigger or rule %s on target table %s would repeat what the source has already done", trigger.Name, trigger.Table), fix)
		}
		traits.KeepOrder = traits.KeepOrder || trigger.Deliberate && trigger.Root == b.Root
	}
	for _, k := range l.foreignKeys {
		if k.Parent == b.Root && (k.OnUpdate || k.OnDelete) {
			traits.KeepOrder = traits.KeepOrder || l.foreign || !k.referencesOnlyKey(b)
			// As a delete, a change of key would reach children that only the target has.
			traits.KeepRows = traits.KeepRows || k.OnDelete
		}
		if k.Child == b.Root && k.OnUpdate && len(b.source.Key) == 0 && !l.foreign {
			return traits, keylessCascade(b.Name, l.fix+" or drop that foreign key")
		}
	}
	return traits, nil
}

func (b *table) dependence() replicat.Dependence {
	switch {
	case b.unit.linked || len(b.unit.triggers) > 0: // muting a trigger locks its table
		return replicat.OnUnit
	case b.clashesByKey:
		return replicat.OnKey
	}
	return replicat.OnChanges
}

func keylessCascade(table, fix string) *adapt.MismatchError {
	return adapt.Mismatch("target table "+table+" has no key, and a foreign key that cascades updates, "+
		"so rows that the target has already updated cannot be told from the others", fix)
}

func (u *unit) switchTriggers(how string) string {
	var sql strings.Builder
	for _, trigger := range u.triggers {
		if !trigger.Deliberate {
			fmt.Fprintf(&sql, "ALTER TABLE ONLY %s %s TRIGGER %s;", trigger.Table, how, trigger.Name)
		}
	}
	return sql.String()
}

// muteTriggers stands in for the replica role. The triggers are on again before
// the commit, so no other session ever sees them off.
func (t *Target) muteTriggers(ctx context.Context, u *unit) error {
	if len(u.triggers) == 0 || t.muted[u] {
		return nil
	}
	t.muted[u] = true
	return t.run(ctx, u.switchTriggers("DISABLE"))
}

func (t *Target) unmuteTriggers(ctx context.Context) error {
	var sql string
	for u := range t.muted {
		sql += u.switchTriggers("ENABLE")
	}
	if sql == "" {
		return nil
	}
	// A table with deferred checks outstanding cannot be altered.
	return t.run(ctx, "SET CONSTRAINTS ALL IMMEDIATE;"+sql)
}
