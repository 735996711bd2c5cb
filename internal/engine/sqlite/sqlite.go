// Package sqlite is the SQLite engine: a file as a target, with one writer and the
// checkpoint in the data's transaction.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/extract"
	"strait/internal/mapping"
	"strait/internal/preflight"
	"strait/internal/replicat"
)

const (
	// Engine is the name that checkpoints know this engine by.
	Engine = "SQLite"
	// Prefix begins its URLs.
	Prefix = "sqlite:"

	defaultSchema = "main"
)

// Endpoint implements engine.Endpoint.
type Endpoint struct{ path string }

// Parse reads sqlite:path or sqlite:///absolute/path. A relative path is taken from dir.
func Parse(address, dir string) (Endpoint, error) {
	written := strings.TrimPrefix(address, Prefix)
	path, err := url.PathUnescape(written)
	switch {
	case strings.HasPrefix(written, "//") && !strings.HasPrefix(written, "///"):
		return Endpoint{}, errors.New("a SQLite URL has no host: write sqlite:file.db or sqlite:///absolute/file.db")
	case err != nil || strings.Contains(written, "?") || strings.Contains(path, "\x00"):
		return Endpoint{}, errors.New("a SQLite URL takes no options. Write ? and % in a file's name as %3F and %25")
	case path == "" || path == ":memory:" || strings.HasSuffix(path, "/"):
		return Endpoint{}, errors.New("the URL names no file: write sqlite:file.db or sqlite:///absolute/file.db")
	case !filepath.IsAbs(path):
		path = filepath.Join(dir, path)
	}
	path, err = filepath.Abs(path)
	return Endpoint{path}, err
}

var escapes = strings.NewReplacer("%", "%25", "?", "%3F")

// String is the file's URL, with its absolute path.
func (e Endpoint) String() string { return Prefix + "//" + escapes.Replace(e.path) }

// with opens the file for the length of do.
func (e Endpoint) with(ctx context.Context, checkpointTable change.TableName, do func(*Target) error) error {
	t, err := open(ctx, e.path, replicat.TargetOptions{CheckpointTable: checkpointTable}, event.Log{})
	if err != nil {
		return err
	}
	defer t.Close()
	return do(t)
}

func (e Endpoint) Identify(ctx context.Context) (d change.Database, err error) {
	err = e.with(ctx, change.TableName{}, func(t *Target) error {
		d = t.Database()
		return nil
	})
	return d, err
}

func (e Endpoint) OpenTarget(ctx context.Context, options replicat.TargetOptions, log event.Log) (adapt.Target, error) {
	return open(ctx, e.path, options, log)
}

func (e Endpoint) SurveyTarget(ctx context.Context, source extract.Survey, load bool, report *preflight.Report) error {
	return e.with(ctx, change.TableName{}, func(t *Target) error { return t.survey(ctx, source, load, report) })
}

func (e Endpoint) ListTables(ctx context.Context, tables mapping.Selection) (names []change.TableName, err error) {
	err = e.with(ctx, change.TableName{}, func(t *Target) (err error) {
		names, err = t.listTables(ctx, tables)
		return err
	})
	return names, err
}

func (e Endpoint) AddCheckpointTable(ctx context.Context, name change.TableName) (replicat.CheckpointTable, error) {
	if err := e.with(ctx, name, func(t *Target) error { return t.addCheckpointTable(ctx) }); err != nil {
		return replicat.CheckpointTable{}, err
	}
	return e.CheckpointTable(ctx, name)
}

func (e Endpoint) CheckpointTable(ctx context.Context, name change.TableName) (table replicat.CheckpointTable, err error) {
	err = e.with(ctx, name, func(t *Target) (err error) {
		table, err = t.checkpointTable(ctx)
		return err
	})
	return table, err
}

func (e Endpoint) DeleteCheckpointTable(ctx context.Context, name change.TableName, force bool) error {
	return e.with(ctx, name, func(t *Target) error { return t.deleteCheckpointTable(ctx, force) })
}

const (
	noSource    = "%s cannot be a source, as SQLite keeps no log of its changes"
	otherSource = "use a PostgreSQL, MySQL or MariaDB database as the source; a SQLite file can be the target"
)

func (e Endpoint) errNoSource() error { return fmt.Errorf(noSource+": "+otherSource, e) }

func (e Endpoint) SurveySource(_ context.Context, _ extract.Plan, report *preflight.Report) (extract.Survey, error) {
	report.Problem(otherSource, noSource+".", e)
	return extract.Survey{}, nil
}

func (e Endpoint) Enroll(context.Context, string, *preflight.Report) (change.Database, extract.State, error) {
	return change.Database{}, nil, e.errNoSource()
}

func (e Endpoint) TableLogging(context.Context, mapping.Selection) ([]extract.Logging, error) {
	return nil, e.errNoSource()
}

func (e Endpoint) SetTableLogging(context.Context, mapping.Selection, extract.LoggingLevel) ([]extract.Logging, error) {
	return nil, e.errNoSource()
}

func (e Endpoint) OpenSource(context.Context, extract.State, event.Log) (extract.Source, error) {
	return nil, e.errNoSource()
}
