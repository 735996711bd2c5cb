package ggsci

import (
	"cmp"
	"context"
	"strings"

	"strait/internal/extract"
	"strait/internal/mapping"
)

// tables returns the tables that a pattern covers in the database logged in to.
func (s *interpreter) tables(text string) (mapping.Selection, error) {
	pattern, err := mapping.ParsePattern(text)
	if err == nil && s.login == nil {
		err = errNoLogin
	}
	return mapping.Selection{Include: []mapping.Pattern{pattern}}, err
}

func (s *interpreter) listTables(ctx context.Context, c call) error {
	tables, err := s.tables(cmp.Or(c.subject, "*.*"))
	if err != nil {
		return err
	}
	names, err := s.login.ListTables(ctx, tables)
	for _, name := range names {
		s.line("%s", name)
	}
	s.paragraph()
	return s.acknowledge(err, "Found %d tables matching list criteria.", len(names))
}

// trandata is ADD, INFO and DELETE, for both TRANDATA and SCHEMATRANDATA.
func (s *interpreter) trandata(ctx context.Context, c call) error {
	verb, noun, _ := strings.Cut(c.name, " ")
	if noun == "SCHEMATRANDATA" {
		c.subject += ".*"
	}
	tables, err := s.tables(c.subject)
	if err != nil {
		return err
	}
	var result []extract.Logging
	switch {
	case verb == "INFO":
		result, err = s.login.TableLogging(ctx, tables)
	case verb == "DELETE":
		result, err = s.login.SetTableLogging(ctx, tables, extract.LogsNothing)
	case c.has("ALLCOLS"):
		result, err = s.login.SetTableLogging(ctx, tables, extract.LogsAllColumns)
	default:
		result, err = s.login.SetTableLogging(ctx, tables, extract.LogsKey)
	}
	for _, table := range result {
		state, columns := "enabled", strings.Join(table.Key, ", ")
		switch table.Level {
		case extract.LogsNothing:
			state, columns = "disabled", "none"
		case extract.LogsAllColumns:
			columns = "ALL"
		}
		s.line("Logging of supplemental log data is %s for table %s with %s. Columns logged: %s.", state, table.Table, table.Detail, columns)
	}
	return err
}
