package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/cutover"
	"strait/internal/extract"
	"strait/internal/home"
	"strait/internal/human"
	"strait/internal/mapping"
	"strait/internal/preflight"
)

// reverseHome is where replication back to the old source has its home, inside the first.
const reverseHome = "reverse"

// Reverse returns the pipeline that runs the other way, whether or not it has been set up.
func (p *Pipeline) Reverse() *Pipeline { return In(home.Home(p.Home.Path(reverseHome))) }

// reverseRequest swaps the ends. Nothing is loaded, and what Replicat wrote does not go back.
func (x *examination) reverseRequest() (r Request, err error) {
	r = Request{DDL: true, Sequences: true, TwoWay: true, Tables: new(mapping.Selection)}
	credentials, err := x.Home.Credentials()
	if err != nil {
		return r, err
	}
	for name, end := range map[string]*End{x.Replicat.Name: &r.Source, x.Extract.Name: &r.Target} {
		stored, _ := credentials.Find(home.Alias{Name: name})
		if *end, err = ParseEnd(stored.User); err != nil {
			return r, fmt.Errorf("the credential store has no URL under the alias %s: %w", name, err)
		}
	}
	tables := x.capture.Params.Extract.Tables
	r.Tables.Include, r.Tables.Exclude = x.turn(x.nameSchemas(tables.Include)), x.turn(tables.Exclude)
	return r, nil
}

// nameSchemas spells out the other schemas that a schema of * has stood for, as on another engine
// it may stand for the default one alone. A pattern that would then match nothing goes.
func (x *examination) nameSchemas(patterns []mapping.Pattern) (named []mapping.Pattern) {
	if x.from.Engine == x.to.Engine {
		return patterns
	}
	inAnySchema := func(p mapping.Pattern) bool { return strings.HasPrefix(p.String(), "*.") }
	others := slices.DeleteFunc(slices.Clone(patterns), inAnySchema)
	for _, p := range patterns {
		schemas, inDefault := map[string]bool{}, false
		for _, family := range x.roster.Tables {
			covers := func(p mapping.Pattern) bool { return p.Match(family, x.from.DefaultSchema) }
			switch {
			case !inAnySchema(p) || !covers(p):
			case family.Schema == x.from.DefaultSchema:
				inDefault = true
			case !slices.ContainsFunc(others, covers):
				schemas[family.Schema] = true
			}
		}
		if inDefault || len(schemas) == 0 {
			named = append(named, p)
		}
		for _, schema := range slices.Sorted(maps.Keys(schemas)) {
			// surveyWayBack finds the tables of one that is too long.
			if q, err := mapping.ParsePattern(`"` + strings.ReplaceAll(schema, `"`, `""`) + `"` + p.String()[1:]); err == nil {
				named = append(named, q)
			}
		}
	}
	return named
}

// turn takes the source's default schema out of patterns, so that they mean the target's.
func (x *examination) turn(patterns []mapping.Pattern) []mapping.Pattern {
	patterns = slices.Clone(patterns)
	for i, p := range patterns {
		for _, schema := range []string{x.from.DefaultSchema + ".", `"` + x.from.DefaultSchema + `".`} {
			if text := p.String(); len(text) > len(schema) && strings.EqualFold(text[:len(schema)], schema) {
				patterns[i], _ = mapping.ParsePattern(text[len(schema):]) // a pattern's name is a pattern
			}
		}
	}
	return patterns
}

// keepsTables reports whether the target's tables are the source's, under the same names.
func (x *examination) keepsTables() bool {
	return x.capture.Params.Extract.Rules.Plain() &&
		!slices.ContainsFunc(x.maps.Maps, func(m mapping.Map) bool { return !m.ExceptionsOnly && !m.Shape.Plain() }) &&
		!slices.ContainsFunc(x.roster.Tables, func(family change.TableName) bool {
			names := x.maps.Names(x.from.DefaultSchema, family)
			switch family.Schema {
			case x.from.DefaultSchema:
				family.Schema = x.to.DefaultSchema
			case x.to.DefaultSchema:
				return true // it would come back to the source's default schema
			}
			return !slices.Equal(names, []change.TableName{family})
		})
}

// surveyWayBack changes nothing.
func (x *examination) surveyWayBack(ctx context.Context) (*cutover.WayBack, error) {
	var report preflight.Report
	if !x.keepsTables() {
		report.Problem("write groups for the way back in GGSCI", "The TABLE or MAP statements rename, shape or leave out tables, "+
			"or send another of the source's schemas to the target's default one, which Strait cannot turn around.")
	} else if r, err := x.reverseRequest(); err != nil {
		report.Problem(`run "strait sync" once more`, "The way back could not be checked: %v.", err)
	} else if back, _ := x.Reverse().survey(ctx, r, nil, &report); len(report.Problems) == 0 {
		if missed := x.missedBy(back); missed != nil {
			report.Problem("see that they exist and that the user may read them, or write groups for the way back in GGSCI",
				"The way back would not capture these tables: %s.", human.Some(missed))
		}
	}
	if x.insistent != nil {
		report.Risks = append(report.Risks, "These fire for replicated rows too, and would repeat on the old database what they did on the new, "+
			"unless you disable them once the application has stopped: "+human.Some(x.insistent)+".")
	}
	return cutover.WayBackFrom(&report), ctx.Err()
}

// missedBy names the replicated tables that a survey of the target lacks. Across engines, names may have been folded.
func (x *examination) missedBy(back extract.Survey) (missed []string) {
	key := func(name change.TableName) change.TableName {
		if x.from.Engine == x.to.Engine {
			return name
		}
		return change.TableName{Schema: strings.ToLower(name.Schema), Name: strings.ToLower(name.Name)}
	}
	found := map[change.TableName]bool{}
	for _, f := range back.Families {
		found[key(f.Name)] = true
	}
	for _, family := range x.roster.Tables {
		for _, name := range x.maps.Names(x.from.DefaultSchema, family) {
			if !found[key(name)] {
				missed = append(missed, name.String())
			}
		}
	}
	return missed
}

// setUpReverse returns once a marker has gone all the way back. From then on the new source keeps its log.
func (x *examination) setUpReverse(ctx context.Context) error {
	r, err := x.reverseRequest()
	if err != nil {
		return err
	}
	r.Approve = func(source, target change.Database, _ int, _ *preflight.Report) error { // the user has seen the findings
		return cmp.Or(checkIdentity("target", r.Source, source, x.to), checkIdentity("source", r.Target, target, x.from))
	}
	back := x.Reverse()
	if err := back.Home.Create(); err != nil {
		return err
	}
	release, err := back.Lock()
	if err != nil {
		return err
	}
	defer release()
	limited, cancel := context.WithTimeout(ctx, x.patience)
	defer cancel()
	if err = back.Prepare(limited, r); err == nil {
		err = back.Run(limited, true)
	}
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		return fmt.Errorf("it took more than %v. %s may say why", x.patience, back.Home.Path("ggserr.log"))
	}
	return err
}

// ReleaseForward removes what the first direction keeps on both databases. The old source would
// otherwise keep the log of all that comes back to it. It is safe to repeat.
func (p *Pipeline) ReleaseForward(ctx context.Context) error {
	return errors.Join(p.removeFromSource(ctx), p.removeFromTarget(ctx))
}

func (p *Pipeline) teardownReverse(ctx context.Context) error {
	back := p.Reverse()
	back.Echo = p.Echo
	if err := back.Check(); errors.Is(err, ErrNotSetUp) {
		return nil
	} else if err != nil {
		return err
	}
	release, err := back.Lock()
	if err != nil {
		return fmt.Errorf("%w. Stop the replication back to the old source first", err)
	}
	defer release()
	return back.Teardown(ctx)
}
