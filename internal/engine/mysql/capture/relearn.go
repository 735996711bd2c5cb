package capture

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/preflight"
)

// FollowDDL implements extract.Follower.
func (s *Source) FollowDDL(on bool) { s.followsDDL = on }

// fold gives a name as the server compares it.
func (s *Source) fold(name change.TableName) change.TableName {
	if s.conn.Facts.FoldsNames {
		return change.TableName{Schema: strings.ToLower(name.Schema), Name: strings.ToLower(name.Name)}
	}
	return name
}

func (s *Source) selects(name change.TableName) bool {
	if home := s.conn.Facts.Name; s.conn.Facts.FoldsNames && strings.EqualFold(name.Schema, home) {
		name.Schema = home
	}
	return !slices.Contains(systemDatabases, name.Schema) && selects(s.state.Selection, s.conn.Facts.Name, name)
}

// prepareFollowing gives the state what only following needs, or takes that out, since it would not be kept up.
func (s *Source) prepareFollowing(ctx context.Context) (err error) {
	d := &s.state.definitions
	if !s.followsDDL {
		d.Awaited, d.Collations = nil, nil
		return nil
	}
	if d.Collations == nil {
		if d.Awaited, err = s.uncaptured(ctx); err != nil {
			return err
		}
		d.Collations = map[string]string{}
	}
	d.Awaited = slices.DeleteFunc(d.Awaited, func(name change.TableName) bool { return !s.selects(name) || find(d.Tables, name) != nil })
	databases := []string{s.conn.Facts.Name}
	for _, t := range d.Tables {
		databases = append(databases, t.name().Schema)
	}
	d.Collations, err = s.withCollations(ctx, s.conn, d.Collations, databases)
	return err
}

// withCollations adds those of the databases that are not known yet.
func (s *Source) withCollations(ctx context.Context, conn *mydb.Conn, known map[string]string, databases []string) (map[string]string, error) {
	known = maps.Clone(known)
	for _, database := range databases {
		database = s.fold(change.TableName{Schema: database}).Schema
		if _, ok := known[database]; ok {
			continue
		}
		found, err := mydb.Values[string](ctx, conn, "SELECT DEFAULT_COLLATION_NAME FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = "+mydb.Literal(database))
		if err != nil {
			return nil, err
		}
		known[database] = append(found, "")[0]
	}
	return known, nil
}

// Relearn implements extract.Follower. A stream that follows DDL gets past any change by itself.
func (s *Source) Relearn(ctx context.Context, families []change.TableName) error {
	if s.followsDDL {
		return nil
	}
	survey, tables := surveyor{s.conn, new(preflight.Report), true}, slices.Clone(s.state.Tables)
	var relearnt []*table
	for i, old := range tables {
		if !slices.Contains(families, old.name()) {
			continue
		}
		listed, err := mydb.FindTable(ctx, s.conn, old.name())
		if err != nil {
			return err
		} else if listed == nil || leftOutAs(*listed) != "" {
			return s.unseen(old.name())
		}
		if tables[i], err = survey.learn(ctx, *listed); tables[i] == nil {
			return cmp.Or(err, survey.report.Err())
		}
		tables[i].Definition.Version, relearnt = old.Definition.Version+1, append(relearnt, tables[i])
	}
	if checkCascades(tables, nil, s.conn.Facts.FoldsNames, survey.report); len(survey.report.Problems) > 0 {
		return survey.report.Err()
	}
	since, err := startingPoint(ctx, s.conn)
	if err != nil {
		return err
	}
	for _, t := range relearnt {
		t.Since = since.CSN()
	}
	s.state.adopt(tables, s.conn.Facts.FoldsNames)
	return nil
}
