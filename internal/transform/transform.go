// Package transform carries out what TABLE and MAP statements do to rows: it chooses
// and computes columns, filters, and turns one operation into another. docs/reference/mapping.md
// gives the rules.
package transform

import (
	"errors"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/expr"
	"strait/internal/mapping"
	"strait/internal/neutral"
)

// A Site is the group in which rules run.
type Site struct {
	Source  change.Database
	Dialect neutral.Dialect // the source's
	Group   string
	Env     map[string]string // from SETENV
	// Maps are all of a Replicat's rules, with their TargetSchema.
	Maps mapping.Maps
}

// A Leg is one rule, compiled for one table. It is for one goroutine.
type Leg struct {
	site   Site
	shape  mapping.Shape
	source *change.Table
	table  *change.Table
	// lenient is for an exceptions table, which takes NULL for what the log did not carry.
	lenient bool
	notes   []string

	columns []column
	// rowFilters say which rows the target has, so that an update may move a row in or
	// out. recordFilters judge each record by itself.
	rowFilters, recordFilters []filter
	tokens                    []token
	facts                     expr.Facts
	// sameRows says that results have the source's columns and key.
	sameRows bool
	// keyFollows says that a result's key changes only when the source's does.
	keyFollows bool
	// recordsTruncates says that a history table has a way to show a TRUNCATE.
	recordsTruncates bool
	cascades         mapping.Ops // the operations whose cascades it passes on

	images
	slab slab
}

// Compile checks a rule against the named table and the target's own definition of it.
func Compile(rule *mapping.Map, named, target *change.Table, site Site) (*Leg, error) {
	l := &Leg{site: site, shape: rule.Shape, source: named, lenient: rule.ExceptionsOnly}
	if err := l.compile(target); err != nil {
		return nil, err
	}
	if l.facts&expr.FactFailure != 0 && !rule.ExceptionsOnly {
		return nil, errors.New("@GETENV has LASTERR only in an exceptions mapping. Add EXCEPTIONSONLY, or use MAPEXCEPTION")
	}
	discards := func(r mapping.ErrorRule) bool { return rule.Errors.For(r.Code).Action == mapping.Discard }
	if rule.Shape.UpdateBefores && rule.Shape.Becomes(change.OpUpdate) == change.OpInsert && slices.ContainsFunc(rule.Errors, discards) {
		return nil, errors.New("GETUPDATEBEFORES makes two rows of an update, and DISCARD could set aside only one. Give this MAP a REPERROR with TRANSDISCARD or ABEND")
	}
	if target != nil {
		l.share()
		l.planTruncates(target)
	}
	return l, nil
}

// Check is as much of Compile as needs no target.
func Check(rule *mapping.Map, named *change.Table, site Site) error {
	_, err := Compile(rule, named, nil, site)
	return err
}

// Table returns the definition of the results.
func (l *Leg) Table() *change.Table { return l.table }

// KeepOrder reports whether the results must not be folded.
func (l *Leg) KeepOrder() bool { return l.shape.History() }

// SkipsUpdates reports whether an update may be left out although the target has its row.
func (l *Leg) SkipsUpdates() bool {
	return slices.ContainsFunc(l.recordFilters, func(f filter) bool { return !f.Exempt.Has(change.OpUpdate) })
}

// Notes returns what a report should say, once, about how the rule was understood.
func (l *Leg) Notes() []string { return l.notes }

// compile does without a target if that is nil.
func (l *Leg) compile(target *change.Table) error {
	table := *l.source
	l.table, table.Columns, table.Key = &table, nil, nil
	for _, step := range []func(*change.Table) error{l.chooseColumns, l.chooseKey, l.checkBeforeColumns} {
		if err := step(target); err != nil {
			return err
		}
	}
	if err := l.compileFilters(); err != nil {
		return err
	}
	if err := l.compileTokens(); err != nil {
		return err
	}
	l.sameRows = len(l.columns) == len(l.source.Columns) && slices.Equal(table.Key, l.source.Key) && !l.SkipsUpdates()
	for i, c := range l.columns {
		l.sameRows = l.sameRows && c.copies(i)
	}
	table.FullBefore = table.FullBefore || len(table.Key) == 0
	l.planCascades()
	return l.checkNeeds(target != nil || !l.shape.MapsColumns() && len(l.shape.Key) > 0)
}

// sourceName is the table's name on the source.
func (l *Leg) sourceName() change.TableName {
	if l.source.From != (change.TableName{}) {
		return l.source.From
	}
	return l.source.Name
}

func (s Site) forExpressions() expr.Site {
	toNeutral := func(c change.Column) (neutral.Convert, error) { return s.Dialect.ToNeutral(c) }
	return expr.Site{Source: s.Source, Group: s.Group, Env: s.Env, ToNeutral: toNeutral}
}

// compileValue compiles an expression of COLMAP or TOKENS.
func (s Site) compileValue(text string, table *change.Table) (*expr.Program, error) {
	e, err := expr.Parse(text)
	if err != nil {
		return nil, err
	}
	return expr.Compile(e, table, s.forExpressions())
}

// A token is an entry of TOKENS.
type token struct {
	name    string
	program *expr.Program
}

func (l *Leg) compileTokens() error {
	for _, t := range l.shape.Tokens {
		program, err := l.site.compileValue(t.Expression, l.source)
		if err != nil {
			return fmt.Errorf("token %s: %w", t.Name, err)
		}
		l.tokens, l.facts = append(l.tokens, token{t.Name, program}), l.facts|program.Facts
	}
	return nil
}

// planTruncates lets a history table have a row for a TRUNCATE if that row, which has
// no values of the source's, can be stored and told from the others.
func (l *Leg) planTruncates(target *change.Table) {
	if !l.keepsDeleted() || l.shape.Ignored.Has(change.OpTruncate) || l.lenient {
		return
	}
	l.recordsTruncates = slices.ContainsFunc(l.columns, func(c column) bool { return c.facts&expr.FactOperation != 0 })
	for _, t := range target.Columns {
		if i := l.resultColumn(t.Name); t.NotNull && i >= 0 && len(l.columns[i].uses) > 0 {
			l.recordsTruncates = false
		}
	}
	if !l.recordsTruncates {
		l.notes = append(l.notes, "a TRUNCATE leaves no row there, for which it would need a column with the operation, and to allow NULL in those from the source")
	}
}

// keepsDeleted reports whether deleted rows are inserted.
func (l *Leg) keepsDeleted() bool { return l.shape.Becomes(change.OpDelete) == change.OpInsert }
