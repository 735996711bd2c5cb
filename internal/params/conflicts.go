package params

import (
	"slices"
	"strings"

	"strait/internal/mapping"
)

const choicesUsage = "(ON {UPDATE | DELETE} {ALL | KEY | KEYANDMOD | KEYINCLUDING (column, ...) | ALLEXCLUDING (column, ...)}, ...)"

var beforeClauses = []clause{
	{option{"GETBEFORECOLS", works, choicesUsage, "Makes sure that the log has the old values of these columns, and stops with the fix if it has not. The trail gets all that the log has."},
		func(s *statement, rule *mapping.Map) { s.columnChoices(&rule.Shape.Before) }},
}

var conflictClauses = []clause{
	{option{"COMPARECOLS", works, choicesUsage, "Compares the old values of these columns with the target's row, and takes a difference for a conflict."},
		func(s *statement, rule *mapping.Map) { s.columnChoices(&rule.Conflicts.Compared) }},
	{option{"RESOLVECONFLICT", works, "(type, ({DEFAULT | name}, method [, COLS (column, ...)]), ...)",
		"Resolves conflicts of one type: INSERTROWEXISTS, UPDATEROWEXISTS, UPDATEROWMISSING, DELETEROWEXISTS or DELETEROWMISSING. " +
			"The methods are OVERWRITE, IGNORE, DISCARD, USEDELTA, and USEMAX, USEMAXEQ, USEMIN or USEMINEQ with a column in parentheses."}, readResolutions},
}

var scopes = []mapping.Scope{mapping.AllColumns, mapping.KeyOnly, mapping.KeyAndModified, mapping.KeyIncluding, mapping.AllExcluding}

func spelled[T ~string](words []T) (names []string) {
	for _, word := range words {
		names = append(names, string(word))
	}
	return names
}

// oneOf takes one of the words. who needs it, for the message.
func oneOf[T ~string](s *statement, who string, words []T) T {
	t, names := s.peek(), spelled(words)
	word := strings.ToUpper(t.text)
	if !s.accept(names...) {
		s.fail(t, "%s needs one of %s here.%s", who, strings.Join(names, ", "), didYouMean(closest(word, names)))
	}
	return T(word)
}

// columnChoices reads COMPARECOLS or GETBEFORECOLS. A choice without ON is for both operations.
func (s *statement) columnChoices(choices *mapping.ColumnChoices) {
	name := strings.ToUpper(s.previous().text)
	s.list(name+" (ON UPDATE ALL, ON DELETE KEY)", func() {
		at, places := s.peek(), []*mapping.ColumnChoice{&choices.Update, &choices.Delete}
		if s.accept("ON") {
			if oneOf(s, "ON", []string{"UPDATE", "DELETE"}) == "UPDATE" {
				places = places[:1]
			} else {
				places = places[1:]
			}
		}
		choice := mapping.ColumnChoice{Scope: oneOf(s, name, scopes)}
		if choice.Scope == mapping.KeyIncluding || choice.Scope == mapping.AllExcluding {
			choice.Columns = s.columnList()
		}
		for _, place := range places {
			if place.Scope != "" {
				s.fail(at, "%s takes one choice of columns for updates, and one for deletes", name)
			}
			*place = choice
		}
	})
	if choices.Delete.Scope == mapping.KeyAndModified {
		choices.Delete.Scope = mapping.KeyOnly // a delete modifies no column
	}
}

const resolutionExample = "RESOLVECONFLICT (UPDATEROWEXISTS, (DEFAULT, USEMAX (changed_at)))"

func readResolutions(s *statement, rule *mapping.Map) {
	s.bracketed(resolutionExample, func() {
		at := s.peek()
		conflict := oneOf(s, "RESOLVECONFLICT", mapping.ConflictTypes)
		if rule.Conflicts.Resolutions[conflict] != nil {
			s.fail(at, "MAP takes one RESOLVECONFLICT for %s. Put all of its groups of columns in that one", conflict)
		}
		var groups []mapping.Resolution
		for len(groups) == 0 || s.more() {
			open := s.peek()
			if !open.is("(") || len(groups) == mostEntries {
				s.fail(open, "%s needs each method in parentheses, after DEFAULT or a name, as in %s", conflict, resolutionExample)
				return
			}
			var group mapping.Resolution
			s.bracketed(resolutionExample, func() { group = s.resolution(conflict) })
			s.checkGroup(open, group, groups)
			groups = append(groups, group)
		}
		if rule.Conflicts.Resolutions == nil {
			rule.Conflicts.Resolutions = map[mapping.ConflictType][]mapping.Resolution{}
		}
		rule.Conflicts.Resolutions[conflict] = groups
	})
}

// resolution reads one group. Its name is only for the reader of the file.
func (s *statement) resolution(conflict mapping.ConflictType) (r mapping.Resolution) {
	if name := s.peek(); name.is(spelled(mapping.UpdateRowExists.Methods())...) || !isTokenName(Unquote(name.text)) {
		s.fail(name, "a method needs DEFAULT or a name before it, as in %s", resolutionExample)
	}
	s.position++
	if r.Method = oneOf(s, string(conflict), conflict.Methods()); r.Method.Ranks() {
		s.bracketed(string(r.Method)+" (changed_at)", func() { r.By = s.column(nil) })
	}
	if s.accept("COLS") {
		if !conflict.HasTwoRows() {
			s.fail(s.previous(), "%s is resolved for the whole row, so it takes no COLS", conflict)
		}
		r.Columns = s.columnList()
	}
	return r
}

func (s *statement) checkGroup(at token, group mapping.Resolution, earlier []mapping.Resolution) {
	discards := group.Method == mapping.DiscardChange
	switch {
	case discards && len(group.Columns) > 0, len(earlier) > 0 && (discards || earlier[0].Method == mapping.DiscardChange):
		s.fail(at, "DISCARD sets the whole record aside, so it must be the only method, without COLS. To keep the target's values of some columns, use IGNORE")
	case len(group.Columns) == 0 && slices.ContainsFunc(earlier, func(r mapping.Resolution) bool { return len(r.Columns) == 0 }):
		s.fail(at, "only one method may be without COLS, as that one takes all the other columns")
	}
}

// checkConflicts looks at a whole MAP.
func (s *statement) checkConflicts(rule *mapping.Map) {
	c := rule.Conflicts
	switch {
	case !c.Any() || s.failed:
		return
	case rule.ExceptionsOnly:
		s.fail(s.head, "an exceptions mapping resolves no conflicts. Remove COMPARECOLS and RESOLVECONFLICT from it")
	case rule.Shape.History() || rule.Shape.UpdateDeletes:
		s.fail(s.head, "COMPARECOLS and RESOLVECONFLICT need each change applied as what it is. They do not go with INSERTALLRECORDS, INSERTUPDATES, INSERTDELETES or UPDATEDELETES")
	}
	updates := c.Resolutions[mapping.UpdateRowExists]
	compares := func(r mapping.Resolution) bool { return r.Method.Ranks() || r.Method == mapping.UseDelta }
	if updates != nil && c.Compared.Update.OnlyKey() && !slices.ContainsFunc(updates, compares) {
		s.warnf(s.head, "the rule for UPDATEROWEXISTS does nothing, as only the key is compared. Add COMPARECOLS (ON UPDATE ALL).")
	}
	if c.Resolutions[mapping.DeleteRowExists] != nil && c.Compared.Delete.OnlyKey() {
		s.warnf(s.head, "the rule for DELETEROWEXISTS does nothing, as only the key is compared. Add COMPARECOLS (ON DELETE ALL).")
	}
}
