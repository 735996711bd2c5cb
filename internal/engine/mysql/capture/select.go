package capture

import (
	"cmp"
	"context"

	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/mapping"
	"strait/internal/preflight"
)

// adopt makes these the captured tables, and links them by their cascades.
func (s *state) adopt(tables []*table, foldsNames bool) {
	for i, d := range withCascades(tables, foldsNames) {
		if t := tables[i]; d != t.Definition {
			if find(s.Tables, t.name()) == t {
				d.Version++
			}
			t.Definition = d
		}
	}
	s.Tables = tables
}

// beginNow gives up whatever went before, so that none of it is held against the source.
func (s *Source) beginNow(ctx context.Context) error {
	start, err := startingPoint(ctx, s.conn)
	if err != nil {
		return err
	}
	now, err := serverTime(ctx, s.conn)
	*s.state = state{
		ServerID: s.state.ServerID, History: history{Server: serverName(s.conn.Facts)},
		Start: start.CSN(), Reached: start.CSN(), ReachedTime: now,
	}
	s.noteLandmark(ctx, "", start.CSN())
	return err
}

func (s *Source) Widen(ctx context.Context, selection mapping.Selection) error {
	if err := s.beginNow(ctx); err != nil {
		return err
	}
	tables, _, err := surveyor{s.conn, new(preflight.Report), !s.state.loadsOnly()}.chooseTables(ctx, selection)
	s.state.Selection, s.state.Provisional = selection, true
	s.state.adopt(tables, s.conn.Facts.FoldsNames)
	return err
}

// Admit has nothing to allow, as the log has whole rows.
func (s *Source) Admit([]change.TableName) {}

func (s *Source) Select(ctx context.Context, selection mapping.Selection) (late []change.TableName, err error) {
	if late, err = s.choose(ctx, selection); err != nil {
		return nil, err
	}
	return late, s.prepareFollowing(ctx)
}

func (s *Source) choose(ctx context.Context, selection mapping.Selection) (late []change.TableName, _ error) {
	old, follows := s.state, !s.state.loadsOnly()
	if follows && !old.Provisional && old.Tables != nil && selection.String() == old.Selection.String() {
		return nil, nil
	}
	survey := surveyor{s.conn, new(preflight.Report), follows}
	tables, live, err := survey.chooseTables(ctx, selection, old.Tables...)
	if err != nil {
		return nil, err
	}
	var added []*table
	for i, t := range tables {
		// The log since then was written under the definitions already known.
		known := find(old.Tables, t.name())
		if known != nil && follows {
			tables[i] = known
		} else {
			added = append(added, t)
		}
		if !t.Transactional && (known == nil || old.Provisional) {
			s.log.Warn(event.Source, "%s", risk(t.name()))
		}
	}
	var gone error
	for _, known := range old.Tables {
		// One that is still wanted but was dropped or renamed must not just vanish.
		switch {
		case !follows || !selects(selection, s.conn.Facts.Name, known.name()) || find(tables, known.name()) != nil:
		case s.followsDDL:
			tables = append(tables, known)
		default:
			gone = changedError(known.name(), "it was dropped or renamed")
		}
	}
	if err := survey.checkTogether(ctx, tables, live, false); err != nil {
		return nil, err
	}
	if err := cmp.Or(survey.report.Err(), gone); err != nil {
		return nil, err
	}
	if follows && old.Tables != nil && len(added) > 0 {
		since, err := startingPoint(ctx, s.conn)
		if err != nil {
			return nil, err
		}
		for _, t := range added {
			t.Since, late = since.CSN(), append(late, t.name())
		}
	}
	s.state.Selection, s.state.Provisional = selection, false
	s.state.adopt(tables, s.conn.Facts.FoldsNames)
	return late, nil
}
