package params

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"strait/internal/change"
	"strait/internal/expr"
	"strait/internal/mapping"
)

// shapeClauses are for both TABLE and MAP.
var shapeClauses = []clause{
	{option{"COLS COLSEXCEPT", works, "(column, ...)", "Takes only these columns of the source, or all but these. With TABLE, the others never reach the trail. A name that ends in ? may be missing."}, readColumns},
	{option{"KEYCOLS", works, "(column, ...)", "Finds rows by these columns, which must be unique together and never NULL. In MAP they are the target's."}, readKeyColumns},
	{option{"WHERE", works, "(condition)", "Takes only the rows that meet a condition. An update that moves a row in or out becomes an insert or a delete."}, readWhere},
	{option{"FILTER", works, "([ON | IGNORE operation, ...] expression [, RAISEERROR n])",
		"Is WHERE with arithmetic and functions. ON and IGNORE limit it to some of INSERT, UPDATE and DELETE. In MAP, RAISEERROR makes a record that fails an error, for REPERROR."}, readFilter},
}

var tableShapeClauses = []clause{
	{option{"TOKENS", works, "(name = expression, ...)", "Stores values with each record, for @TOKEN to read."}, readTokens},
}

var mapShapeClauses = []clause{
	{option{names: "TARGET"}, readTarget},
	{option{"COLMAP", works, "([USEDEFAULTS,] column = expression, ...)",
		"Fills the target's columns from expressions. USEDEFAULTS fills the others from the source's columns of the same names."}, readColumnMap},
	{option{"INSERTALLRECORDS NOINSERTALLRECORDS", works, "", "Does for this MAP alone what the parameter does."},
		func(s *statement, rule *mapping.Map) { rule.Shape.InsertAll = turnsOn(s.previous()) }},
	{option{"ONRELOAD", works, "{TRUNCATE | KEEP}", "Says what a load that starts again, or a TRUNCATE, does to a target table that may have other rows too: " +
		"empty it, or leave it as it is. This clause is Strait's own."}, readReload},
}

// single refuses a clause that the statement has had already.
func (s *statement) single(had bool, names string) {
	if had {
		s.fail(s.previous(), "%s takes only one %s", s.name(), names)
	}
}

func readTarget(s *statement, rule *mapping.Map) {
	if rule.Target.String() != "" {
		s.fail(s.head, "MAP needs one TARGET. For another target, write another MAP")
	}
	rule.Target = readName(s, mapping.ParseTemplate)
}

func readReload(s *statement, rule *mapping.Map) {
	s.single(rule.Shape.OnReload != "", "ONRELOAD")
	if name := s.previous(); !s.accept(string(mapping.ReloadTruncates), string(mapping.ReloadKeeps)) {
		s.fail(name, "ONRELOAD needs TRUNCATE or KEEP")
	}
	rule.Shape.OnReload = mapping.Reload(strings.ToUpper(s.previous().text))
}

func readColumns(s *statement, rule *mapping.Map) {
	s.single(len(rule.Shape.Columns) > 0, "COLS or COLSEXCEPT")
	rule.Shape.Except = s.previous().is("COLSEXCEPT")
	s.list(strings.ToUpper(s.previous().text)+" (id, name)", func() {
		text, optional := strings.CutSuffix(s.peek().text, "?")
		name := s.columnSpelled(text, rule.Shape.Columns)
		name.Optional = optional
		rule.Shape.Columns = append(rule.Shape.Columns, name)
	})
}

func readKeyColumns(s *statement, rule *mapping.Map) {
	s.single(len(rule.Shape.Key) > 0, "KEYCOLS")
	rule.Shape.Key = s.columnList()
}

// mostEntries is above any engine's number of columns.
const mostEntries = 5000

// list reads the entries of a clause in parentheses.
func (s *statement) list(example string, entry func()) {
	s.bracketed(example, func() {
		for n := 0; s.more(); n++ {
			if n == mostEntries {
				s.fail(s.peek(), "a clause has up to %d entries", mostEntries)
				return
			}
			entry()
		}
	})
}

// columnList reads the names in parentheses after a clause's name.
func (s *statement) columnList() (names []mapping.ColumnName) {
	s.list(strings.ToUpper(s.previous().text)+" (id, name)", func() { names = append(names, s.column(names)) })
	return names
}

func (s *statement) column(earlier []mapping.ColumnName) mapping.ColumnName {
	return s.columnSpelled(s.peek().text, earlier)
}

// columnSpelled takes the next token, of which text is the name.
func (s *statement) columnSpelled(text string, earlier []mapping.ColumnName) mapping.ColumnName {
	t := s.peek()
	s.position++
	name, err := mapping.ParseColumnName(text)
	if err != nil {
		s.fail(t, "%v", err)
	} else if slices.Contains(earlier, name) {
		s.fail(t, "column %s is named twice", name)
	}
	return name
}

func readColumnMap(s *statement, rule *mapping.Map) {
	shape := &rule.Shape
	s.single(shape.MapsColumns(), "COLMAP")
	var names []mapping.ColumnName
	s.list("COLMAP (USEDEFAULTS, total = amount)", func() {
		if s.accept("USEDEFAULTS") {
			shape.UseDefaults = true
			return
		}
		name := s.column(names)
		names, shape.Assignments = append(names, name), append(shape.Assignments, mapping.Assignment{Column: name, Expression: s.assigned()})
	})
}

var tokenName = regexp.MustCompile(`^[\pL\pN_$#.-]+$`)

// isTokenName counts apart, since a counted repeat of that class takes milliseconds to compile.
func isTokenName(name string) bool {
	return utf8.RuneCountInString(name) <= 100 && tokenName.MatchString(name)
}

func readTokens(s *statement, rule *mapping.Map) {
	tokens := &rule.Shape.Tokens
	s.list("TOKENS (site = 'east')", func() {
		t := s.peek()
		s.position++
		name := Unquote(t.text)
		if !isTokenName(name) {
			s.fail(t, "a token's name has up to 100 letters, digits and the marks _ $ # . -")
		} else if slices.ContainsFunc(*tokens, func(other mapping.Token) bool { return strings.EqualFold(other.Name, name) }) {
			s.fail(t, "token %s is named twice", name)
		}
		*tokens = append(*tokens, mapping.Token{Name: name, Expression: s.assigned()})
	})
}

// assigned reads "= expression" after a name.
func (s *statement) assigned() string {
	if name := s.previous(); !s.accept("=") {
		s.fail(name, "%.80s needs = and an expression after it", name.text)
	}
	return s.expression(expr.Parse)
}

func readWhere(s *statement, rule *mapping.Map) {
	s.bracketed("WHERE (region = 'east')", func() {
		rule.Shape.Filters = append(rule.Shape.Filters, mapping.Filter{Where: true, Expression: s.expression(expr.ParseWhere)})
	})
}

// largestRaised keeps RAISEERROR's numbers within 32 bits.
const largestRaised = 2_000_000_000

func readFilter(s *statement, rule *mapping.Map) {
	var filter mapping.Filter
	var on mapping.Ops
	name := s.previous()
	s.bracketed("FILTER (amount > 100)", func() {
		for s.more() {
			switch word := s.peek(); {
			case word.is("ON", "IGNORE") && s.position+1 < len(s.arguments) && s.arguments[s.position+1].is("INSERT", "UPDATE", "DELETE"):
				s.position += 2
				if op := operations[strings.ToUpper(s.previous().text)]; word.is("ON") {
					on = on.With(op, true)
				} else {
					filter.Exempt = filter.Exempt.With(op, true)
				}
			case s.accept("RAISEERROR"):
				if !s.head.is("MAP") {
					s.fail(word, "RAISEERROR is for MAP, where REPERROR can act on it")
				}
				filter.Raise = s.number(1, largestRaised)
			case filter.Expression != "":
				s.fail(word, "FILTER takes one expression. Join conditions with AND; the other parts are ON or IGNORE with INSERT, UPDATE or DELETE, and RAISEERROR")
			default:
				filter.Expression = s.expression(expr.Parse)
			}
		}
	})
	tested := false
	for op := change.OpInsert; op <= change.OpDelete; op++ {
		filter.Exempt = filter.Exempt.With(op, filter.Exempt.Has(op) || on != 0 && !on.Has(op))
		tested = tested || !filter.Exempt.Has(op)
	}
	if filter.Expression == "" {
		s.fail(name, "FILTER needs an expression, as in FILTER (ON UPDATE, amount > 100)")
	} else if !tested {
		s.fail(name, "this FILTER ignores every operation, and so would test nothing")
	}
	rule.Shape.Filters = append(rule.Shape.Filters, filter)
}

// expression takes the tokens up to the next comma outside parentheses, and checks their syntax.
func (s *statement) expression(parse func(string) (*expr.Expr, error)) string {
	if s.failed {
		return ""
	}
	start := s.position
	for depth := 0; s.position < len(s.arguments) && (depth > 0 || !s.arguments[s.position].is(",")); s.position++ {
		depth += nesting(s.arguments[s.position])
	}
	tokens := s.arguments[start:s.position]
	if len(tokens) == 0 {
		s.fail(s.previous(), "an expression is missing after this")
		return ""
	}
	text := join(tokens)
	_, err := parse(text)
	if mistake, found := errors.AsType[*expr.Error](err); found {
		s.fail(placeIn(tokens, mistake.Offset), "%v", err)
	}
	return text
}

// placeIn returns the place in the file of a byte of the tokens' joined text.
func placeIn(tokens []token, offset int) (at token) {
	for i, t := range tokens {
		if i > 0 && !t.glued {
			offset--
		}
		if at = t; offset < len(t.text) || i == len(tokens)-1 {
			break
		}
		offset -= len(t.text)
	}
	at.column += utf8.RuneCountInString(at.text[:max(0, min(offset, len(at.text)))])
	return at
}
