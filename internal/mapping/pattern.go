package mapping

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"strait/internal/change"
)

// A Pattern matches table names: "table", "schema.table", with * and ? as
// wildcards. Letter case matters only between double quotes, where wildcards
// and dots are ordinary characters.
type Pattern struct {
	text         string
	schema, name *regexp.Regexp // schema is nil for the default schema
	wild         bool           // the table's name has a wildcard
	wildSchema   bool
}

const longestPattern = 1000

var (
	patternPart  = `((?:"(?:[^"]|"")+"|[^".,\s])+)`
	patternShape = regexp.MustCompile(`^(?:` + patternPart + `\.)?` + patternPart + `$`)
	patternPiece = regexp.MustCompile(`(?s)"(?:[^"]|"")+"|.`)
	listItem     = regexp.MustCompile(`(?:"[^"]*"|[^,])+`)
)

// ParsePattern reads one pattern.
func ParsePattern(text string) (Pattern, error) {
	if len(text) > longestPattern {
		return Pattern{}, fmt.Errorf("a table pattern is longer than %d bytes", longestPattern)
	}
	parts := patternShape.FindStringSubmatch(text)
	if parts == nil {
		return Pattern{}, fmt.Errorf(`%q is not a table pattern: write it like public.orders, sales.* or public."Odd name"`, text)
	}
	p := Pattern{text: text, wild: hasWildcard(parts[2]), wildSchema: hasWildcard(parts[1])}
	var err error
	if p.name, err = compilePart(parts[2]); err == nil && parts[1] != "" {
		p.schema, err = compilePart(parts[1])
	}
	return p, err
}

func hasWildcard(part string) bool {
	return slices.ContainsFunc(patternPiece.FindAllString(part, -1), func(piece string) bool { return piece == "*" || piece == "?" })
}

// ParsePatterns reads a list of patterns with commas between them.
func ParsePatterns(list string) ([]Pattern, error) {
	var patterns []Pattern
	for _, item := range listItem.FindAllString(list, -1) {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		p, err := ParsePattern(item)
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, p)
	}
	return patterns, nil
}

func compilePart(part string) (*regexp.Regexp, error) {
	return regexp.Compile(`(?s)^` + patternPiece.ReplaceAllStringFunc(part, func(piece string) string {
		switch {
		case piece == "*":
			return ".*"
		case piece == "?":
			return "."
		case piece[0] == '"':
			return regexp.QuoteMeta(unquote(piece))
		}
		return "(?i:" + regexp.QuoteMeta(piece) + ")"
	}) + `$`)
}

func unquote(piece string) string { return strings.ReplaceAll(piece[1:len(piece)-1], `""`, `"`) }

// Match reports whether the pattern covers a table. A pattern without a schema
// covers only tables in defaultSchema.
func (p Pattern) Match(table change.TableName, defaultSchema string) bool {
	if p.schema == nil {
		return table.Schema == defaultSchema && p.name.MatchString(table.Name)
	}
	return p.schema.MatchString(table.Schema) && p.name.MatchString(table.Name)
}

// POSIX gives the pattern as two regular expressions, for a database that must match names by itself.
func (p Pattern) POSIX(defaultSchema string) (schema, name string) {
	spell := func(part string) string {
		return "^" + patternPiece.ReplaceAllStringFunc(part, func(piece string) string {
			switch lower, upper := strings.ToLower(piece), strings.ToUpper(piece); {
			case piece == "*":
				return ".*"
			case piece == "?":
				return "."
			case piece[0] == '"':
				return regexp.QuoteMeta(unquote(piece))
			case lower != upper:
				return "(" + lower + "|" + upper + ")"
			}
			return regexp.QuoteMeta(piece)
		}) + "$"
	}
	parts := patternShape.FindStringSubmatch(p.text)
	if parts[1] == "" {
		return "^" + regexp.QuoteMeta(defaultSchema) + "$", spell(parts[2])
	}
	return spell(parts[1]), spell(parts[2])
}

// examples returns names that the pattern matches. Each has like's schema or name for a part with
// wildcards, or made-up text for those.
func (p Pattern) examples(defaultSchema string, like change.TableName) (names []change.TableName) {
	parts := patternShape.FindStringSubmatch(p.text)
	spell := func(part, own string) []string {
		text := patternPiece.ReplaceAllStringFunc(part, func(piece string) string {
			switch {
			case piece == "*" || piece == "?":
				return "~"
			case piece[0] == '"':
				return unquote(piece)
			}
			return strings.ToLower(piece)
		})
		switch {
		case part == "":
			return []string{defaultSchema}
		case hasWildcard(part):
			return []string{text, own}
		case strings.EqualFold(text, own) && !strings.Contains(part, `"`):
			return []string{own}
		}
		return []string{text}
	}
	for _, schema := range spell(parts[1], like.Schema) {
		for _, name := range spell(parts[2], like.Name) {
			names = append(names, change.TableName{Schema: schema, Name: name})
		}
	}
	return names
}

// Wild reports whether the schema or the name has a wildcard.
func (p Pattern) Wild() bool { return p.wild || p.wildSchema }

func (p Pattern) String() string { return p.text }

// MarshalText stores a pattern as it was written.
func (p Pattern) MarshalText() ([]byte, error) { return []byte(p.text), nil }

// UnmarshalText is the reverse of MarshalText.
func (p *Pattern) UnmarshalText(text []byte) (err error) {
	*p, err = ParsePattern(string(text))
	return err
}

// MayOverlap reports false only if no table can match both patterns.
func (p Pattern) MayOverlap(q Pattern) bool {
	return p.Wild() && q.Wild() || p.mayCover(q) || q.mayCover(p)
}

func (p Pattern) mayCover(q Pattern) bool {
	table, err := ParseName(q.text)
	return err == nil && !q.Wild() && p.name.MatchString(table.Name) && (p.schema == nil || q.schema == nil || p.schema.MatchString(table.Schema))
}
