package binlog

import (
	"bytes"
	"errors"
	"strings"

	"strait/internal/change"
	"strait/internal/extract"
	"strait/internal/spool"
)

// A recorder is a sink that keeps what is committed.
type recorder struct {
	transactions []transaction
	open         transaction
	spools       *spool.Dir
	// These are optional, and their errors are the sink's.
	onAppend func() error
	onCommit func(transaction) error
}

type transaction struct {
	records []change.Record
	token   string
	xid     change.XID
	csn     change.CSN
}

var errEnough = errors.New("the test has seen enough")

func (k *recorder) Append(r *change.Record, xid change.XID) error {
	kept := *r
	kept.Before, kept.After, kept.Attrs = bytes.Clone(r.Before), bytes.Clone(r.After), bytes.Clone(r.Attrs)
	k.open.records, k.open.xid = append(k.open.records, kept), xid
	if k.onAppend != nil {
		return k.onAppend()
	}
	return nil
}

func (k *recorder) Commit(csn change.CSN) error {
	done := k.open
	done.csn = csn
	k.transactions, k.open = append(k.transactions, done), transaction{}
	if k.onCommit != nil {
		return k.onCommit(done)
	}
	return nil
}

func (k *recorder) Marker(token string, _ change.Timestamp) error { k.open.token = token; return nil }
func (k *recorder) Replicated()                                   {}
func (k *recorder) Abandon() error                                { k.open = transaction{}; return nil }
func (k *recorder) NewSpool() *spool.Spool                        { return k.spools.New() }
func (k *recorder) NeedsTime() bool                               { return true }
func (k *recorder) Redefine(extract.State) error                  { return nil }
func (k *recorder) Date(change.Timestamp)                         {}
func (k *recorder) Flush()                                        {}
func (k *recorder) Durable() change.CSN                           { return "" }

// lines shows each transaction, without the name of the database.
func (k *recorder) lines() (lines []string) {
	for _, t := range k.transactions {
		var parts []string
		for _, r := range t.records {
			text := strings.Replace(r.String(), r.Table.Name.Schema+".", "", 1)
			if r.Attrs.Has(change.AttrCascades) {
				text += " cascades"
			}
			parts = append(parts, text)
		}
		lines = append(lines, t.token+strings.Join(parts, "; "))
	}
	return lines
}
