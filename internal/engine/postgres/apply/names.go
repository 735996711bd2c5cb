package apply

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
)

// longestName is in bytes. The server silently cuts a longer name.
const longestName = 63

func checkLength(name change.TableName) error {
	if max(len(name.Schema), len(name.Name)) > longestName {
		return fmt.Errorf("the name %.200s has a part longer than PostgreSQL's %d bytes. Choose a shorter one", name, longestName)
	}
	return nil
}

// fitName joins stem and suffix. A stem that must be cut gets a hash, which keeps
// it apart from others that begin alike.
func fitName(stem, suffix string) string {
	if len(stem)+len(suffix) > longestName {
		suffix = fmt.Sprintf("_%08x%s", crc32.ChecksumIEEE([]byte(stem)), suffix)
		stem = strings.ToValidUTF8(stem[:longestName-len(suffix)], "")
	}
	return stem + suffix
}

func schemaObject(name string) change.Object {
	return change.Object{Kind: "schema", Name: pgdb.Ident(name), Create: []change.Statement{{SQL: "CREATE SCHEMA " + pgdb.Ident(name)}}}
}

// These read SQL as the server prints it: keywords in upper case, names quoted
// unless they are in lower case, and relations with their schemas.
const identifier = `("(?:[^"]|"")*"|\w+)`

var (
	sqlToken      = regexp.MustCompile(`'(?:[^']|'')*'|` + identifier + `(?:\.` + identifier + `)?`)
	qualifiedName = regexp.MustCompile(`^` + identifier + `\.` + identifier + `$`)
	// Only these come before a relation. A function or a collation may have the same name.
	beforeRelation = regexp.MustCompile(`^(TABLE|ONLY|PARTITION|ON|REFERENCES|INHERIT|SEQUENCE|NAME|BY|COLUMN|INDEX|EXISTS)$`)
	// This comes before a relation's new name or schema, which is the statement's last word.
	beforeNewName = regexp.MustCompile(`^ALTER (?:TABLE|INDEX|SEQUENCE) (?:IF EXISTS )?` + identifier + `\.` + identifier +
		` (?:RENAME (?:CONSTRAINT ` + identifier + ` )?TO|SET SCHEMA) $`)
)

func unquote(text, quote string) string {
	if !strings.HasPrefix(text, quote) {
		return text
	}
	return strings.ReplaceAll(text[1:len(text)-1], quote+quote, quote)
}

func parseQualified(text string) (_ change.TableName, ok bool) {
	parts := qualifiedName.FindStringSubmatch(text)
	if parts == nil {
		return change.TableName{}, false
	}
	return change.TableName{Schema: unquote(parts[1], `"`), Name: unquote(parts[2], `"`)}, true
}

// A mention is a place where a statement names a relation.
type mention struct {
	start, end int
	name       change.TableName
	spell      func(change.TableName) string // writes another name as this place needs it
}

// mentions finds the relations in a statement of a blueprint or an alteration, in order.
func mentions(sql string) []mention {
	var found []mention
	previous := ""
	for _, at := range sqlToken.FindAllStringIndex(sql, -1) {
		token := sql[at[0]:at[1]]
		m := mention{start: at[0], end: at[1], spell: pgdb.Qualified}
		isRelation := false
		switch {
		case token[0] == '\'':
			m.name, isRelation = parseQualified(unquote(token, `'`))
			isRelation = isRelation && (strings.HasPrefix(sql[m.end:], "::regclass") || sql[:m.start] == "SELECT setval(")
			m.spell = func(n change.TableName) string { return pgdb.Literal(pgdb.Qualified(n)) }
		case previous == "SCHEMA" && beforeNewName.MatchString(sql[:m.start]):
			m.name, isRelation = change.TableName{Schema: unquote(token, `"`), Name: found[0].name.Name}, true
			m.spell = func(n change.TableName) string { return pgdb.Ident(n.Schema) }
		case (previous == "INDEX" || previous == "CONSTRAINT") && !qualifiedName.MatchString(token), previous == "TO" && beforeNewName.MatchString(sql[:m.start]):
			m.name, isRelation = change.TableName{Name: unquote(token, `"`)}, true
			m.spell = func(n change.TableName) string { return pgdb.Ident(n.Name) }
		case beforeRelation.MatchString(previous):
			m.name, isRelation = parseQualified(token)
		}
		if previous = token; isRelation {
			found = append(found, m)
		}
	}
	// A new index has no schema of its own, but that of the statement's table.
	table := slices.IndexFunc(found, func(m mention) bool { return m.name.Schema != "" })
	for i := range found {
		if found[i].name.Schema == "" && table >= 0 {
			found[i].name.Schema = found[table].name.Schema
		}
	}
	return found
}

// usesSchema takes the schema's name as the server prints it.
func usesSchema(sql, schema string) bool {
	return strings.HasSuffix(sql, " SCHEMA "+schema) ||
		slices.ContainsFunc(sqlToken.FindAllString(sql, -1), func(token string) bool { return strings.HasPrefix(token, schema+".") })
}

func idents(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = pgdb.Ident(name)
	}
	return strings.Join(quoted, ", ")
}
