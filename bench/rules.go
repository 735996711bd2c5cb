package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"strait/internal/testkit"
)

const (
	unmappedName = "no-rules"
	plainMapName = "plain-map"
	colmapName   = "colmap-filter"
	badRowsName  = "bad-rows"
	// A pgbench transaction has four changes, one of them to an account.
	badAccounts = 10_000 / 4
)

// A ruleSet is a Replicat's statements, and a target to suit. Once that is restored, it equals the source.
type ruleSet struct {
	method, statements string
	alter, restore     []string
}

func eachPgbenchTable(format string) (lines []string) {
	for _, table := range []string{"pgbench_accounts", "pgbench_tellers", "pgbench_branches", "pgbench_history"} {
		lines = append(lines, fmt.Sprintf(format, table))
	}
	return lines
}

var ruleSets = map[string]ruleSet{
	unmappedName: {method: "MAP *.*, TARGET *.*", statements: "MAP *.*, TARGET *.*;"},
	plainMapName: {
		method:     "a MAP for each table, to another name",
		statements: strings.Join(eachPgbenchTable("MAP %[1]s, TARGET copy_%[1]s;"), "\n") + mapEnd,
		alter:      eachPgbenchTable("ALTER TABLE %[1]s RENAME TO copy_%[1]s"),
		restore:    eachPgbenchTable("ALTER TABLE copy_%[1]s RENAME TO %[1]s"),
	},
	colmapName: {
		method: "on each table a FILTER that every row passes, and a COLMAP that computes a number and a text and copies the rest",
		statements: `MAP pgbench_accounts, TARGET pgbench_accounts, FILTER (aid > 0), COLMAP (USEDEFAULTS, abalance = @COMPUTE (abalance * 100 / 100), filler = @STRUP (filler));
MAP pgbench_tellers, TARGET pgbench_tellers, FILTER (tid > 0), COLMAP (USEDEFAULTS, tbalance = @COMPUTE (tbalance * 100 / 100), filler = @STRUP (filler));
MAP pgbench_branches, TARGET pgbench_branches, FILTER (bid > 0), COLMAP (USEDEFAULTS, bbalance = @COMPUTE (bbalance * 100 / 100), filler = @STRUP (filler));
MAP pgbench_history, TARGET pgbench_history, FILTER (aid > 0), COLMAP (USEDEFAULTS, delta = @IF (delta < 0, delta, @COMPUTE (delta + 0)), filler = @STRUP (filler));` + mapEnd,
	},
	badRowsName: {
		method:     "REPERROR (DEFAULT, DISCARD), and a check on the target that refuses one change in 10,000; they are retried after the timing",
		statements: "REPERROR (DEFAULT, DISCARD)\nMAP *.*, TARGET *.*;",
		alter:      []string{fmt.Sprintf("ALTER TABLE pgbench_accounts ADD CONSTRAINT bad CHECK (aid %% %d <> 0) NOT VALID", badAccounts)},
		restore:    []string{"ALTER TABLE pgbench_accounts DROP CONSTRAINT bad"},
	},
}

const mapEnd = "\nMAP " + endTable + ", TARGET " + endTable + ";"

// measureRules times Replicat alone, where a rule's cost cannot hide behind capture.
func measureRules(ctx context.Context, r *rig, _ []string) ([]outcome, error) {
	o, err := r.drainBacklog(ctx, "rules", pgbenchWorkload, []string{unmappedName, plainMapName, colmapName, badRowsName}, r.runs)
	o.comparisons = []comparison{{plainMapName, unmappedName, 0}, {colmapName, unmappedName, 1 / 1.15}, {badRowsName, unmappedName, 1.0 / 3}}
	return []outcome{o}, err
}

type straitWithRules struct {
	straitInSteps
	ruleSet
}

func (s *straitWithRules) drain(ctx context.Context) ([]measurement, error) {
	file := s.groups.Home.ParamFile(s.groups.Replicat.Name)
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	head, _, _ := strings.Cut(string(text), "\nMAP ")
	err = inOrder(
		func() error { return os.WriteFile(file, []byte(head+"\n"+s.statements+"\n"), 0o600) },
		func() error { return s.target.exec(ctx, strings.Join(s.alter, ";")) },
		func() error { _, err := s.capture(ctx); return err },
	)
	if err != nil {
		return nil, err
	}
	m, err := s.apply(ctx, s.name)
	if err != nil {
		return nil, err
	}
	if m.method = "Replicat by itself on a finished trail, with " + s.method; s.name != badRowsName {
		return []measurement{m}, s.target.exec(ctx, strings.Join(s.restore, ";"))
	}
	return []measurement{m}, inOrder(func() error { return s.target.exec(ctx, strings.Join(s.restore, ";")) }, func() error { return s.retry(ctx) })
}

func (s *straitWithRules) retry(ctx context.Context) error {
	status, err := s.groups.Replicat.Status(ctx)
	if err == nil {
		log.Printf("  %d changes were discarded", status.Counts.Discards)
		_, err = testkit.Run(s.command(ctx, "discards", "--retry"))
	}
	return err
}
