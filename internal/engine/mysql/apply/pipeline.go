package apply

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"strait/internal/adapt"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/replicat"
	"strait/internal/retry"
)

const (
	deepestPipeline = 256 // statements sent before their results are read
	anyCount        = -1

	// The driver tells neither warnings nor, after an error, how far it came. So each
	// statement is followed by two results: its warnings, and its counts.
	diagnostics = ";GET DIAGNOSTICS @strait_found = ROW_COUNT;SHOW WARNINGS;SELECT @strait_found, @@warning_count;"
)

// packetBytes is how much a pipeline gathers, and what a statement of many rows aims for.
func (t *Target) packetBytes() int { return min(t.facts.MaxPacket/8, 512<<10) }

// A pipeline runs statements in order, many in each round trip, and checks each one's outcome.
type pipeline struct {
	*Target
	depth int // doubles with each trip
	queue []*statement
	text  []byte
	// done counts the statements that have succeeded.
	done int
}

func (t *Target) newPipeline() *pipeline {
	t.changedRows = true
	return &pipeline{Target: t, depth: deepestPipeline}
}

// change runs one statement.
func (t *Target) change(ctx context.Context, s *statement) error {
	p := t.newPipeline()
	if err := p.add(ctx, s); err != nil {
		return err
	}
	return p.flush(ctx)
}

func (p *pipeline) add(ctx context.Context, s *statement) error {
	if err := p.sign(ctx); err != nil {
		return err
	}
	s.checkSize(len(s.sql) + len(diagnostics))
	if s.err != nil || len(s.spilled) > 0 || len(p.text)+len(s.sql) > p.packetBytes() || len(p.queue) >= p.depth {
		if err := p.flush(ctx); err != nil {
			return err
		}
	}
	if s.err != nil {
		return s.err
	}
	p.queue, p.text = append(p.queue, s), append(s.appendTo(p.text), diagnostics...)
	if len(s.spilled) > 0 {
		return p.withSpilled(ctx, s, func() error { return p.flush(ctx) })
	}
	return nil
}

// withSpilled runs do while the server has the pieces of a statement's large values.
func (t *Target) withSpilled(ctx context.Context, s *statement, do func() error) error {
	if len(s.spilled) == 0 {
		return do()
	}
	resets := make([]string, len(s.spilled))
	for i, piece := range s.spilled {
		if err := t.run(ctx, string(appendQuoted([]byte("SET "+pieceName(i)+" = _binary"), piece))); err != nil {
			return err
		}
		resets[i] = pieceName(i) + " = NULL"
	}
	failure := do()
	if err := t.run(ctx, "SET "+strings.Join(resets, ", ")); failure == nil {
		return err
	}
	return failure
}

func (p *pipeline) flush(ctx context.Context) error {
	if len(p.queue) == 0 {
		return nil
	}
	err := p.send(ctx)
	if server, failed := errors.AsType[*mydb.Error](err); failed && !aboutRow(server) {
		p.shaken = true
	}
	return err
}

func (p *pipeline) send(ctx context.Context) error {
	queue, text := p.queue, p.afterDue(string(p.text[:len(p.text)-1]))
	p.queue, p.text, p.depth = nil, p.text[:0], min(2*p.depth, deepestPipeline)
	results, err := p.conn.SQL().QueryContext(ctx, text)
	if err != nil {
		return p.conn.Failed(ctx, err)
	}
	for i, s := range queue {
		if i > 0 && !results.NextResultSet() {
			err = p.lost(ctx, results)
		} else {
			err = p.readOutcome(ctx, results, s)
		}
		if err != nil {
			// The statements after a wrong count run on, and a deadlock among them ends the transaction.
			if later := p.conn.Failed(ctx, results.Close()); retry.IsTransient(later) {
				return later
			}
			return err
		}
		p.done++
	}
	return p.conn.Failed(ctx, results.Close())
}

// lost explains a result that did not come.
func (p *pipeline) lost(ctx context.Context, results *sql.Rows) error {
	if err := results.Err(); err != nil {
		return p.conn.Failed(ctx, err)
	}
	return errors.New("the server did not report a statement's outcome")
}

func (p *pipeline) readOutcome(ctx context.Context, results *sql.Rows, s *statement) error {
	var found, warnings, excused int64
	for ; results.Next(); excused++ {
		var level string
		var warning mydb.Error
		if err := results.Scan(&level, &warning.Number, &warning.Message); err != nil {
			return err
		}
		if !s.excuses(&warning) {
			return warned(&warning)
		}
	}
	if !results.NextResultSet() || !results.Next() {
		return p.lost(ctx, results)
	}
	switch err := results.Scan(&found, &warnings); {
	case err != nil:
		return err
	case warnings > excused:
		return fmt.Errorf("the target gave %d warnings and showed only %d; raise its max_error_count", warnings, excused)
	case found == s.want || s.want == anyCount:
		return nil
	case s.want > 1:
		return fmt.Errorf("table %s: a statement for %d rows found %d", s.on.Name, s.want, found)
	case found == 0:
		return replicat.ErrNoRow
	}
	return adapt.ErrManyRows
}

// harmless are the warnings that say nothing about values.
var harmless = []uint16{
	1287, 1681, 3719, 3778, 4079, // a character set or a syntax is deprecated
	1592, // a statement would be unsafe in a log of statements
	3170, // the optimizer has given up on ranges
}

func (s *statement) excuses(warning *mydb.Error) bool {
	about := func(column string) bool { return strings.Contains(warning.Message, " column '"+column+"' at row ") }
	return slices.Contains(harmless, warning.Number) ||
		warning.Number == truncated && (slices.ContainsFunc(s.enumErrors, about) || slices.ContainsFunc(s.on.generated, about))
}
