package capture

import (
	"encoding/json"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/extract"
	"strait/internal/mapping"
)

// state is what Extract's checkpoint keeps for this engine.
type state struct {
	// ServerID is the one that the log is read under. It is zero for a one-off load.
	ServerID  uint32            `json:"server_id,omitempty"`
	Selection mapping.Selection `json:"selection"`
	// Provisional says that Tables are a wide guess, to be narrowed by Select.
	Provisional bool `json:"provisional,omitempty"`
	definitions
	// Start is where the group was registered, if that was before its first run.
	Start   change.CSN `json:"start,omitempty"`
	History history    `json:"history"`
	// Reached is the last position captured, which the server must keep its log from.
	Reached     change.CSN       `json:"reached,omitempty"`
	ReachedTime change.Timestamp `json:"reached_time,omitempty"`
}

// definitions are the part of the state that a stream may change. It replaces what it changes.
type definitions struct {
	Tables []*table `json:"tables"`
	// Awaited are the selected names that may have a table of unknown definition.
	Awaited []change.TableName `json:"awaited,omitempty"`
	// Collations has the defaults of the captured databases, or the empty name for one that is gone or
	// unknown. It is nil unless DDL is followed.
	Collations map[string]string `json:"collations,omitempty"`
	// Version is the highest that a stream has given to a definition.
	Version int `json:"version,omitempty"`
}

func (s *state) loadsOnly() bool { return s.ServerID == 0 }

// A table is a captured table as of the stream's position. The log and the catalog are both held to it.
type table struct {
	Definition    *change.Table `json:"definition"`
	Transactional bool          `json:"transactional"`
	// Actions are its own foreign keys that change it when a parent changes.
	Actions []change.ForeignKey `json:"actions,omitempty"`
	// Since is set for a table that joined later. The definition may not hold for the log before it.
	Since change.CSN `json:"since,omitempty"`
	// Create and Outline have all of its foreign keys, whatever their parents. Implicit is as in package ddl.
	Create   string         `json:"create"`
	Outline  change.Outline `json:"outline"`
	Implicit []string       `json:"implicit,omitempty"`
	// Lost says that the definition no longer holds, so that the table's log is passed over until the catalog's is adopted.
	Lost bool `json:"lost,omitempty"`

	omitted []omission // for a survey's report
}

func (t *table) name() change.TableName { return t.Definition.Name }

func parseState(stored extract.State) (*state, error) {
	s := new(state)
	if err := json.Unmarshal(stored, s); err != nil {
		return nil, fmt.Errorf("the source's state in Extract's checkpoint is damaged: %w", err)
	}
	return s, nil
}

func find(tables []*table, name change.TableName) *table {
	if i := slices.IndexFunc(tables, func(t *table) bool { return t.name() == name }); i >= 0 {
		return tables[i]
	}
	return nil
}

// families gives each table, with its size as the catalog estimates it. The log
// names a partitioned table as a whole, so a family is always one table.
func (s definitions) families(live []mydb.Table) []extract.Family {
	sizes := map[change.TableName]mydb.Table{}
	for _, t := range live {
		sizes[t.Name] = t
	}
	families := make([]extract.Family, len(s.Tables))
	for i, t := range s.Tables {
		size := sizes[t.name()]
		families[i] = extract.Family{Name: t.name(), Tables: []*change.Table{t.Definition}, Rows: size.Rows, Bytes: size.Bytes}
	}
	return families
}
