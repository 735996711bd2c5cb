package capture

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
)

// A notice is a logical message from the event triggers: a signature, and then the text
// "FORMAT TRANSACTION AUTHOR JSON". Its prefix is the Extract's name and noticeSuffix.
const (
	noticeFormat = "1"
	noticeSuffix = ".ddl"
)

type notice struct {
	Rewrite *rewrite
	// Dropped are tables and indexes.
	Dropped []struct {
		OID pgdb.OID
		change.TableName
	}
	// Tables are as a transaction with this Snapshot saw them.
	Tables   []*description
	Snapshot view
	Empty    []pgdb.OID
	// Former has the replica identities that Strait has replaced.
	Former map[pgdb.OID]string
	// Whole says that Tables has all that are published or selected. Existing then has the others too.
	Whole    bool
	Existing []pgdb.OID
	Failure  *struct {
		Code, Text string
		Tables     []pgdb.OID
	}
}

// A signingKey is known only to the triggers and their owner. Any role can write a logical message.
type signingKey struct{ Inner, Outer []byte }

// A signed notice is one that the triggers wrote in this transaction. Its author may be a subtransaction.
type signed struct {
	format, body string
	transaction  uint64
	author       xid
}

func (k *signingKey) verify(content []byte, in xid) (n signed, genuine bool) {
	if k == nil || len(content) < sha256.Size {
		return n, false
	}
	signature, text := content[:sha256.Size], content[sha256.Size:]
	inner := sha256.Sum256(slices.Concat(k.Inner, text))
	if outer := sha256.Sum256(slices.Concat(k.Outer, inner[:])); !hmac.Equal(outer[:], signature) {
		return n, false
	}
	fields := strings.SplitN(string(text), " ", 4)
	if n.format, n.author = fields[0], in; n.format != noticeFormat || len(fields) < 4 {
		return n, true
	}
	transaction, err := strconv.ParseUint(fields[1], 10, 64)
	author, authorErr := strconv.ParseUint(fields[2], 10, 32)
	return signed{n.format, fields[3], transaction, xid(author)}, err == nil && authorErr == nil && xid(transaction) == in
}

// authorOf finds the subtransaction that wrote a streamed message, which the stream ascribes to the whole transaction.
func (d *decoder) authorOf(message cursor, in xid) xid {
	if message.take(9); message.string() == d.source.state.Name+noticeSuffix {
		if n, genuine := d.key.verify(message.take(int(message.uint32())), in); genuine {
			return n.author
		}
	}
	return in
}

func (d *decoder) notice(content []byte) error {
	message, genuine := d.key.verify(content, xid(d.xid))
	if !genuine {
		if !d.warnedOfForgery {
			d.warnedOfForgery = true
			d.source.log.Warn(event.DDL, "Ignoring messages about schema changes that Strait's present event triggers did not sign. The first is in transaction %d.", d.xid)
		}
		return nil
	}
	if message.format != noticeFormat {
		return fmt.Errorf("the source describes a schema change in format %.20q, and this version of Strait reads %s. Run the version that made its event triggers", message.format, noticeFormat)
	}
	n := new(notice)
	if err := json.Unmarshal([]byte(message.body), n); err != nil {
		return fmt.Errorf("the description of a schema change after CSN %s is unreadable: %w", d.position, err)
	}
	if n.Rewrite != nil {
		earlier := d.rewrites[n.Rewrite.Table]
		d.rewrites[n.Rewrite.Table] = rewrite{n.Rewrite.Table, earlier.Reason | n.Rewrite.Reason, earlier.Using || n.Rewrite.Using}
		return nil
	}
	return d.revising(message.transaction, func(r *reviser) (descriptions, error) { return d.read(n, message.transaction, r) })
}

// passes reports whether the open transaction is older than what is known of a table.
func (d *decoder) passes(oid pgdb.OID) bool { return d.commitsAt.before(d.defs.Passed[oid]) }

// read returns a notice's news, and gives the reviser its evidence.
func (d *decoder) read(n *notice, transaction uint64, r *reviser) (descriptions, error) {
	news := index(n.Tables)
	maps.DeleteFunc(news, func(_ pgdb.OID, m *description) bool { return d.passes(m.OID) || d.passes(m.Root) })
	for _, m := range news {
		if r.charset != "UTF8" && strings.ContainsFunc(fmt.Sprint(*m), func(c rune) bool { return c > unicode.MaxASCII }) {
			return nil, changedError(cmp.Or(news[m.Root], m).name(), "it has names or text outside ASCII, in a SQL_ASCII database, which must be undone first")
		}
	}
	if err := d.checkFailure(n); err != nil {
		return nil, err
	}
	hidden := d.defs.hiddenFrom(n.Snapshot, transaction)
	if slices.ContainsFunc(n.Tables, func(m *description) bool { return hidden[m.OID] }) {
		// Another transaction changed one of these tables meanwhile, and this description would undo that.
		d.openGap(func(t *table) bool { return news[t.OID] != nil && !alikeInRows(news[t.OID], d.defs.Described[t.OID]) })
		n.Whole, news = false, descriptions{}
	}
	r.whole = n.Whole
	for _, oid := range n.Empty {
		r.empty[oid] = !d.strays[oid]
	}
	d.weigh(r, news, n.Former)
	if n.Whole {
		d.closeGap(n, news, hidden)
	}
	for _, dropped := range n.Dropped {
		if d.defs.Described[dropped.OID] != nil && !d.passes(dropped.OID) {
			news[dropped.OID] = nil
		}
	}
	d.dropIndexes(n, news)
	return news, nil
}

// alikeInRows reports whether a target with the old definition can take the rows of a table with the new one.
func alikeInRows(now, was *description) bool {
	return now.name() == was.name() && now.Root == was.Root && now.File == was.File && reflect.DeepEqual(now.Columns, was.Columns) && reflect.DeepEqual(now.Needs, was.Needs) &&
		!slices.ContainsFunc(was.Items, func(i item) bool { return (i.Unique || i.Kind != kindIndex) && counterpart(i, now) == nil })
}

// checkFailure stops for a table that could not be described, unless only a lock was in the way.
func (d *decoder) checkFailure(n *notice) error {
	f := n.Failure
	if f == nil {
		return nil
	}
	affected := func(t *table) bool { return slices.Contains(f.Tables, t.OID) && !d.passes(t.OID) }
	why := fmt.Sprintf("%s (SQLSTATE %s)", event.OneLine(f.Text), f.Code)
	if t := find(d.defs.Tables, affected); t != nil && f.Code != pgdb.LockNotAvailable && f.Code != pgdb.Deadlock {
		return (*t).changed("Strait's event trigger could not describe it: " + why)
	}
	d.source.log.Warn(event.DDL, "Strait's event trigger could not describe a schema change: %s. The tables will be described again, and loaded again if they have changed meanwhile.", why)
	d.openGap(affected)
	return nil
}

// openGap asks for a description of every table. Until then, the rows of the blinded ones cannot be read.
func (d *decoder) openGap(blinded func(*table) bool) {
	d.edited, d.defs.Gap = true, max(d.defs.Gap, lsn(d.commitsAt)+1)
	d.defs.amend(blinded, func(t *table) {
		t.Unsure, t.Blind, t.Missed = true, true, t.Missed || d.rewrites[t.OID].Reason != 0
		delete(d.rewrites, t.OID)
	})
}

// closeGap notes the tables that a description of them all lacks.
func (d *decoder) closeGap(n *notice, news descriptions, hidden map[pgdb.OID]bool) {
	existing := map[pgdb.OID]bool{}
	for _, oid := range n.Existing {
		existing[oid] = true
	}
	for oid, was := range d.defs.Described {
		switch {
		case news[oid] != nil || hidden[oid] || d.passes(oid):
		case existing[oid]: // but it is no longer published, and cannot be
			news[oid] = new(*was)
			news[oid].Published = 0
		default:
			news[oid] = nil
		}
	}
	if d.defs.Gap != 0 && !d.commitsAt.before(d.defs.Gap) {
		d.edited, d.defs.Gap = true, 0
	}
}

// weigh settles the doubts about the tables that are described.
func (d *decoder) weigh(r *reviser, news descriptions, former map[pgdb.OID]string) {
	for oid := range news {
		r.rewrites[oid] = d.rewrites[oid]
		delete(d.rewrites, oid)
		if t, m := d.tables[oid], news[oid]; t != nil {
			r.missed[oid] = t.Missed || t.Rewritten || t.Unsure && (t.File != m.File || reusesName(d.defs.Described[oid], m)) || t.Published != m.Published
			d.edited = d.edited || t.doubts != doubts{} || t.FormerIdentity != former[oid]
		}
	}
	r.settled, r.former = maps.Clone(news), former
}

// reusesName reports whether a column has another's former name. Unless the triggers told of that
// at once, the stream's rows went to the wrong one.
func reusesName(was, now *description) bool {
	return was != nil && slices.ContainsFunc(now.Columns, func(c column) bool {
		return slices.ContainsFunc(was.Columns, func(old column) bool { return old.Name == c.Name && old.Number != c.Number })
	})
}

// dropIndexes goes by names, which REINDEX CONCURRENTLY keeps.
func (d *decoder) dropIndexes(n *notice, news descriptions) {
	dropped := map[change.TableName]bool{}
	for _, relation := range n.Dropped {
		dropped[relation.TableName] = true
	}
	if len(dropped) == 0 {
		return
	}
	for oid, m := range d.defs.Described {
		gone := func(i item) bool {
			return i.Kind == kindIndex && dropped[change.TableName{Schema: m.Schema, Name: i.Name}]
		}
		if _, told := news[oid]; !told && !d.passes(oid) && slices.ContainsFunc(m.Items, gone) {
			news[oid] = new(*m)
			news[oid].Items = slices.DeleteFunc(slices.Clone(m.Items), gone)
		}
	}
}
