package capture

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/extract"
	"strait/internal/mapping"
)

// state is what Extract's checkpoint keeps for this engine.
type state struct {
	// Name is that of the slot, of the publication, and the prefix of markers. It is
	// empty for a one-off load, which needs none of them.
	Name      string            `json:"name"`
	Selection mapping.Selection `json:"selection"`
	// Provisional says that Tables are a wide guess, to be narrowed by Select.
	Provisional bool   `json:"provisional,omitempty"`
	Charset     string `json:"charset"`
	Timeline    uint32 `json:"timeline,omitempty"`
	definitions
	Following following `json:"following,omitempty"`
	// Triggers changes if the event triggers or their key are touched.
	Triggers string `json:"triggers,omitempty"`
	// Lost are families with a change that the triggers could not follow.
	Lost []change.TableName `json:"lost,omitempty"`
	// Landmark is the commit of the latest marker captured, which any server that
	// shares the trail's history must have.
	Landmark commitStart `json:"landmark,omitempty"`
	// Publication is the publication's row as last seen.
	Publication revision `json:"publication,omitzero"`
}

// A revision tells if a catalog row was written, even with the values it had.
type revision struct {
	Writer string   `json:"writer"` // the transaction
	Owner  pgdb.OID `json:"owner"`
}

// A table is a captured leaf. The stream and the catalog are both held to it.
type table struct {
	OID        pgdb.OID      `json:"oid"`
	Definition *change.Table `json:"definition"`
	Types      []columnType  `json:"types"`
	Shape      string        `json:"shape"`
	// File and Backfilled are as last seen. Rewritten stays set, since the
	// catalog's next change wipes out the evidence.
	File       pgdb.OID `json:"file"`
	Backfilled []int16  `json:"backfilled,omitempty"`
	Rewritten  bool     `json:"rewritten,omitempty"`
	// Published is the OID of the table's entry in the publication, which tells
	// if it was ever taken out and put back.
	Published pgdb.OID `json:"published,omitempty"`
	// FormerIdentity is set if Strait makes the replica identity FULL: the words
	// that follow REPLICA IDENTITY to undo that.
	FormerIdentity string `json:"former_identity,omitempty"`
	doubts

	// full says that the replica identity was FULL when last seen.
	full bool
	// whole gives the definition with whole before images.
	whole func() *change.Table
}

// doubts last until the triggers next describe a table.
type doubts struct {
	// Unsure says that it may have changed unseen, and Blind that it has.
	Unsure bool `json:"unsure,omitempty"`
	Blind  bool `json:"blind,omitempty"`
	// Missed says that some of its changes have been passed over for that reason.
	Missed bool `json:"missed,omitempty"`
}

func widen(definition *change.Table) func() *change.Table {
	return sync.OnceValue(func() *change.Table {
		whole := *definition
		whole.Version++
		whole.FullBefore = true
		return &whole
	})
}

// logged returns the definition under a replica identity that is FULL, or is not. The
// user may make it so at any time, for the sake of a rule that needs whole before images.
func (t *table) logged(full bool) *change.Table {
	if !full || t.Definition.FullBefore {
		return t.Definition
	}
	return t.whole()
}

type columnType struct {
	OID      pgdb.OID `json:"oid"`
	Modifier int32    `json:"modifier"`
}

func parseState(stored extract.State) (*state, error) {
	s := new(state)
	if err := json.Unmarshal(stored, s); err != nil {
		return nil, fmt.Errorf("the source's state in Extract's checkpoint is damaged: %w", err)
	}
	for _, t := range s.Tables {
		t.whole = widen(t.Definition)
	}
	return s, nil
}

func (s *state) settings() pgdb.Settings { return pgdb.Settings{"client_encoding": s.Charset} }

// families groups the tables, with their sizes as the catalog estimates them.
func (s *state) families(live []relation) []extract.Family {
	sizes := byOID(live)
	var families []extract.Family
	index := map[change.TableName]int{}
	for _, t := range s.Tables {
		name := t.Definition.Family()
		if _, seen := index[name]; !seen {
			index[name] = len(families)
			families = append(families, extract.Family{Name: name})
		}
		f := &families[index[name]]
		f.Tables = append(f.Tables, t.logged(t.full))
		if r := sizes[t.OID]; r != nil {
			f.Rows, f.Bytes = f.Rows+r.Rows, f.Bytes+r.Bytes
		}
	}
	return families
}

func byOID(relations []relation) map[pgdb.OID]*relation {
	index := make(map[pgdb.OID]*relation, len(relations))
	for i := range relations {
		index[relations[i].OID] = &relations[i]
	}
	return index
}

// define fixes how a relation will be captured.
func define(all descriptions, described *description, leaves int, charset string) *table {
	r := all.relation(described)
	t := &table{OID: r.OID, Shape: r.Shape, File: r.File, Backfilled: r.Backfilled, Definition: &change.Table{Name: r.name(), Version: 1}}
	d := t.Definition
	if t.whole = widen(d); r.RootName != "" {
		d.Partition = &change.Partition{Root: r.family(), Leaves: leaves}
	}
	key := r.loggedKey()
	if key == nil {
		d.FullBefore, t.FormerIdentity = true, r.identityClause()
		if len(r.Keys) > 0 {
			key = r.Keys[0].Columns
		}
	}
	order := described.keyOrder(key)
	for _, c := range described.Columns {
		if c.Generated {
			d.Computed = append(d.Computed, c.Name)
			continue
		}
		if slices.Contains(key, c.Name) {
			d.Key = append(d.Key, len(d.Columns))
		}
		column := c.describe(charset)
		column.Detail = described.detail(&c, order)
		d.Columns = append(d.Columns, column)
		t.Types = append(t.Types, columnType{c.TypeOID, c.Modifier})
	}
	return t
}

// identityClause returns what restores the replica identity, or "" if it is FULL.
func (r *relation) identityClause() string {
	switch r.Identity {
	case identityFull:
		return ""
	case identityDefault, identityIndex: // an index that is of no use is not worth restoring
		return "DEFAULT"
	}
	return "NOTHING"
}

func (t *table) sql() string { return pgdb.Qualified(t.Definition.Name) }
