package binlog

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog/position"
	"strait/internal/engine/mysql/binlog/rows"
	"strait/internal/engine/mysql/binlog/statement"
	"strait/internal/engine/mysql/binlog/wire"
	"strait/internal/engine/mysql/mydb"
)

// A Follower keeps the captured definitions up with the log. What it changes belongs to the sink's
// open transaction. A nil Redefinition means that it has changed nothing.
type Follower interface {
	// Follow takes in a statement that may be DDL, which began in the given second.
	Follow(st *statement.Statement, logged wire.Statement, began change.Timestamp) (*Redefinition, error)
	// Lose is told of tables whose rows were passed over, as they were logged under other definitions.
	Lose(tables []change.TableName) *Redefinition
	// Review comes between transactions, when a marker is due. While it is not done, the marker
	// waits, and it is called again. Passed reports whether the stream has read up to a position.
	Review(passed func(position.Position) bool) (_ *Redefinition, done bool, _ error)
	// Undo takes back the open transaction's changes, and returns the tables as they were.
	Undo() []*change.Table
}

// A Redefinition is what a Follower has changed.
type Redefinition struct {
	Alterations []change.Alteration
	// Tables replace Config's.
	Tables []*change.Table
}

// signature begins each statement of a Replicat's.
const signature = "/* " + mydb.SignatureSuffix + " */"

// followStatement gives the Follower a statement that changes no rows by itself.
func (s *stream) followStatement(st *statement.Statement, logged wire.Statement, e *wire.Event) error {
	if i := slices.IndexFunc(st.Tables, s.catalog.mayBeCaptured); i >= 0 {
		return fmt.Errorf("%w: %s was run on table %s", ErrTableChanged, st.Verb, st.Tables[i])
	}
	if !s.group.Begins {
		s.catalog.forgetRelays()
	}
	s.group.signed = s.group.signed || bytes.HasPrefix(logged.Text, []byte(signature))
	r, err := s.catalog.Follower.Follow(st, logged, change.Timestamp(e.Seconds)*1e6)
	if err != nil {
		return err
	}
	return s.redefine(r)
}

// redefine gives the sink the alterations, which no savepoint can undo, and reads on under the new definitions.
func (s *stream) redefine(r *Redefinition) error {
	if r == nil {
		return nil
	}
	s.group.redefined = true
	s.adopt(r.Tables)
	for _, a := range r.Alterations {
		if err := s.append(a.Record(s.group.Time)); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) adopt(tables []*change.Table) {
	s.catalog.adopt(tables)
	s.decoder.Forget()
}

// mapTable takes in a table map. With a Follower, one that does not fit only costs its table a reload.
func (s *stream) mapTable(body []byte) error {
	err := s.decoder.Map(body)
	if _, misfit := errors.AsType[rows.Mismatch](err); !misfit || s.catalog.Follower == nil {
		return blameLog(err)
	}
	schema, name := rows.MappedName(body)
	if table := s.catalog.table(change.TableName{Schema: string(schema), Name: string(name)}); !slices.Contains(s.group.misfits, table.Name) {
		s.group.misfits = append(s.group.misfits, table.Name)
	}
	return nil
}

// review reports whether a marker may be given.
func (s *stream) review(time change.Timestamp) (bool, error) {
	if s.catalog.Follower == nil {
		return true, nil
	}
	r, done, err := s.catalog.Follower.Review(s.passed)
	if r == nil || err != nil {
		return done, err
	}
	s.group.Time = time
	if err := s.redefine(r); err != nil {
		return false, err
	}
	return done, s.conclude(false)
}
