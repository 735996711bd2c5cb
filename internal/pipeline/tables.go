package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"strait/internal/extract"
	"strait/internal/mapping"
	"strait/internal/params"
	"strait/internal/preflight"
)

// tableLine is a statement as tableLines writes it.
var tableLine = regexp.MustCompile(`^(?:TABLE|TABLEEXCLUDE|SEQUENCE) .*;\r?$`)

func tableLines(tables mapping.Selection, sequences bool) (lines []string) {
	for _, pattern := range tables.Exclude {
		lines = append(lines, fmt.Sprintf("TABLEEXCLUDE %s;", pattern))
	}
	for _, pattern := range tables.Include {
		lines = append(lines, fmt.Sprintf("TABLE %s;", pattern))
		if sequences {
			lines = append(lines, fmt.Sprintf("SEQUENCE %s;", pattern))
		}
	}
	return lines
}

// addTables widens the Extract's selection, after checking the new tables as a first run
// would. It never narrows it, so that a slip cannot leave a table behind.
func (p *Pipeline) addTables(ctx context.Context, r Request, have params.Extract, capture *extract.Checkpoint) error {
	path, want := p.Home.ParamFile(p.Extract.Name), r.selection()
	for _, name := range capture.Tables {
		if have.Tables.Has(capture.Source.DefaultSchema, name) && !want.Has(capture.Source.DefaultSchema, name) {
			return fmt.Errorf("this home replicates %s, and %s leaves out table %s. To add tables, name the old ones too; to resume, leave out --tables and --exclude; "+
				"to take a table out, edit %s", have.Tables, want, name, path)
		}
	}
	lines, err := p.parameterLines(p.Extract)
	if err := cmp.Or(err, checkPatterns(want)); err != nil {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(lines), tableLine.MatchString)
	if !have.Rules.Plain() || len(lines)-len(others) != len(tableLines(have.Tables, have.Sequences != nil)) {
		return fmt.Errorf("the TABLE statements in %s are not those that sync wrote. Add the tables there, and leave out --tables and --exclude", path)
	}
	r.Load, r.Cascade = have.InitialLoad, true // whose changes are captured was settled by the first run
	var report preflight.Report
	source, target := p.survey(ctx, r, capture.Tables, &report)
	if err := cmp.Or(ctx.Err(), report.Err()); err != nil {
		return err
	}
	if err := r.Approve(source.Database, target, len(source.Families), &report); err != nil {
		return err
	}
	for _, f := range source.Families {
		capture.Admitted = append(capture.Admitted, f.Name)
	}
	if err := p.Extract.ExtractCheckpoint().Save(*capture); err != nil {
		return err
	}
	if report.AltersTarget {
		if err := p.addParameter(p.Replicat, suppressTriggersLine); err != nil {
			return err
		}
	}
	return p.saveParameters(p.Extract, append(others, tableLines(want, have.Sequences != nil)...))
}
