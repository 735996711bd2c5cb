package capture

import (
	"context"
	"database/sql"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"time"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/extract"
	"strait/internal/mapping"
	"strait/internal/preflight"
)

// checkSource checks the server. It returns no state if that rules out further checks.
// A group is unnamed if it only loads.
func checkSource(ctx context.Context, conn *mydb.Conn, group string, report *preflight.Report) (surveyor, *state, error) {
	s := surveyor{conn: conn, report: report, follows: group != ""}
	if !conn.Facts.Check("source", report) {
		return s, nil, nil
	}
	if err := s.checkServer(ctx); err != nil {
		return s, nil, err
	}
	if !s.follows {
		return s, new(state), nil
	}
	id, err := chooseServerID(ctx, conn)
	return s, &state{ServerID: id}, err
}

// Enroll checks the server alone, and returns the state of an Extract that has no tables
// yet. Unless it is told otherwise, that Extract will begin where the log ends now.
func Enroll(ctx context.Context, server *mydb.Server, group string, report *preflight.Report) (change.Database, extract.State, error) {
	conn, err := connect(ctx, server, 30*time.Second)
	if err != nil {
		return change.Database{}, nil, err
	}
	defer conn.Close()
	s, state, err := checkSource(ctx, conn, group, report)
	if state == nil || err != nil {
		return conn.Facts.Database(), nil, err
	}
	if s.follows && len(report.Problems) == 0 {
		if err := (&Source{conn: conn, state: state}).beginNow(ctx); err != nil {
			return conn.Facts.Database(), nil, err
		}
	}
	stored, err := json.Marshal(state)
	return conn.Facts.Database(), stored, err
}

// Survey checks that the selected tables can be captured, and plans how.
func Survey(ctx context.Context, server *mydb.Server, group string, selection mapping.Selection, load bool, report *preflight.Report) (extract.Survey, error) {
	conn, err := connect(ctx, server, 30*time.Second)
	if err != nil {
		return extract.Survey{}, err
	}
	defer conn.Close()
	survey := extract.Survey{Database: conn.Facts.Database()}
	s, state, err := checkSource(ctx, conn, group, report)
	if state == nil || err != nil {
		return survey, err
	}
	tables, live, err := s.chooseTables(ctx, selection)
	if err != nil {
		return survey, err
	}
	if err := s.checkTogether(ctx, tables, live, load); err != nil {
		return survey, err
	}
	state.Selection = selection
	state.adopt(tables, conn.Facts.FoldsNames)
	survey.Families = state.families(live)
	for _, t := range tables {
		blueprint, omitted := t.blueprint(conn.Facts, tables)
		for _, o := range omitted {
			report.LeaveOut(o.kind, o.name)
		}
		if survey.Blueprints = append(survey.Blueprints, blueprint); !t.Transactional {
			report.Risks = append(report.Risks, risk(t.name()))
		}
	}
	if survey.State, err = json.Marshal(state); err != nil {
		return survey, err
	}
	return survey, s.listLeftOut(ctx, tables)
}

// checkTogether makes the checks that depend on the whole choice of tables.
func (s surveyor) checkTogether(ctx context.Context, tables []*table, selected []mydb.Table, load bool) error {
	if s.follows {
		checkCascades(tables, selected, s.conn.Facts.FoldsNames, s.report)
		if err := s.checkFilters(ctx, tables); err != nil {
			return err
		}
	}
	if !load {
		return nil
	}
	return s.checkLocks(ctx, tables)
}

// chooseServerID picks an id that neither the source nor a replica of it has. People
// number their servers from 1, so it is also far above those that cannot be seen.
func chooseServerID(ctx context.Context, conn *mydb.Conn) (uint32, error) {
	query := "SHOW REPLICAS"
	if saysSlave(conn.Facts) {
		query = "SHOW SLAVE HOSTS"
	}
	taken, err := mydb.Values[sql.Null[uint32]](ctx, conn, query)
	if err != nil && !mydb.IsDenied(err) {
		return 0, err
	}
	for {
		id := 1<<30 + rand.Uint32N(1<<30)
		if id != conn.Facts.ServerID && !slices.Contains(taken, sql.Null[uint32]{V: id, Valid: true}) {
			return id, nil
		}
	}
}

// saysSlave reports whether the server has the older words in its replication statements.
func saysSlave(f mydb.Facts) bool { return f.IsMariaDB() || f.Release < 80022 }
