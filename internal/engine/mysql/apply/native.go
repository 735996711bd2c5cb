package apply

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
)

// These read SHOW CREATE TABLE. Those that begin with quoted pass over names and strings.
const (
	quotedName = "`(?:[^`]|``)+`"
	quoted     = quotedName + `|'(?:[^'\\]|\\.)*'`
)

var (
	quotedText = regexp.MustCompile(`(?s)` + quoted)
	// indexItem has the kind, the name and the first column, unless that is an expression.
	indexItem      = regexp.MustCompile(`^(PRIMARY |UNIQUE |)KEY (?:(` + quotedName + `) )?\((` + quotedName + `)?`)
	constraintItem = regexp.MustCompile(`(?s)^CONSTRAINT (` + quotedName + `) (FOREIGN KEY|CHECK)(.*)$`)
	engineOption   = regexp.MustCompile(`(?s)` + quoted + `| ENGINE ?= ?\w+| (?:ROW_FORMAT|PAGE_CHECKSUM|TRANSACTIONAL|KEY_BLOCK_SIZE|INSERT_METHOD)=\w+`)
)

// has looks for keywords outside the names and strings of a definition.
func has(definition, keywords string) bool {
	return strings.Contains(quotedText.ReplaceAllString(definition, "''"), keywords)
}

// draftNative takes apart the definition of a table from a server of this flavour. Places
// gives the names that a source table is mapped to.
func draftNative(b *change.Blueprint, name change.TableName, places func(change.TableName) []change.TableName) (*draft, error) {
	if len(b.BeforeRows) != 1 {
		return nil, errors.New("its blueprint is not one CREATE TABLE; create it yourself")
	}
	create := mydb.SplitCreate(b.Table, b.BeforeRows[0].SQL)
	keys, err := create.ForeignKeys()
	if err := cmp.Or(err, checkName("database", name.Schema), checkName("table", name.Name)); err != nil {
		return nil, err
	}
	d := &draft{name: name, options: create.Tail}
	if !strings.HasPrefix(create.Tail, " ENGINE=InnoDB") {
		d.options, d.leftOut = asInnoDB(create.Tail), append(d.leftOut, "storage engine, as only InnoDB commits rows together with the checkpoint")
	}
	rename := func(constraint string) string { return constraintName(constraint, b.Table, name) }
	var items []string
	for _, item := range create.Items {
		switch parts := constraintItem.FindStringSubmatch(item); {
		case parts == nil:
			items = append(items, item)
		case parts[2] == "CHECK":
			constraint, _ := mydb.Unquote(parts[1])
			items = append(items, "CONSTRAINT "+mydb.Ident(rename(constraint))+" CHECK"+parts[3])
		default:
			key := laterKey{ForeignKey: keys[0], Actions: actionsOf(item)}
			keys, key.Name = keys[1:], rename(key.Name)
			d.refer(key, places(key.Parent))
		}
	}
	d.divide(items)
	return d, nil
}

// constraintName keeps a name unique in its database, where the source's table may be too.
func constraintName(constraint string, source, target change.TableName) string {
	if target.Name == source.Name {
		return constraint
	}
	return fitName(target.Name+"_"+strings.TrimPrefix(constraint, source.Name+"_"), "")
}

func actionsOf(foreignKey string) string {
	return foreignKey[strings.LastIndexByte(foreignKey, ')')+1:]
}

func asInnoDB(options string) string {
	return engineOption.ReplaceAllStringFunc(options, func(found string) string {
		switch {
		case found[0] != ' ':
			return found
		case strings.HasPrefix(found, " ENGINE"):
			return " ENGINE=InnoDB"
		}
		return ""
	})
}

// refer adds a foreign key, given the names that its parent is sent to.
func (d *draft) refer(key laterKey, parents []change.TableName) {
	if placed, leftOut := adapt.PlaceForeignKey(key.ForeignKey, d.name, parents); leftOut != "" {
		d.leftOut = append(d.leftOut, leftOut)
	} else {
		d.later.ForeignKeys = append(d.later.ForeignKeys, laterKey{ForeignKey: placed, Actions: key.Actions})
	}
}

// divide leaves for later the indexes that are built faster from all rows at once. One that
// orders the rows cannot wait, nor the one that an AUTO_INCREMENT column must lead.
func (d *draft) divide(items []string) {
	var numbered string
	if i := slices.IndexFunc(items, func(item string) bool { return item[0] == '`' && has(item, " AUTO_INCREMENT") }); i >= 0 {
		numbered = quotedText.FindString(items[i])
	}
	ordered := slices.ContainsFunc(items, func(item string) bool { return strings.HasPrefix(item, "PRIMARY KEY ") })
	versioned := has(d.options, "SYSTEM VERSIONING") // such a table refuses ALTER
	for _, item := range items {
		parts := indexItem.FindStringSubmatch(item)
		switch {
		case parts != nil && numbered != "" && parts[3] == numbered:
			numbered = ""
		case parts != nil && !versioned && (parts[1] == "" || parts[1] == "UNIQUE " && ordered && !has(item, "USING HASH")):
			name, _ := mydb.Unquote(parts[2])
			d.later.Indexes = append(d.later.Indexes, laterIndex{name, item})
			continue
		}
		d.items = append(d.items, item)
	}
	if numbered != "" {
		name, _ := mydb.Unquote(numbered)
		d.items = append(d.items, "KEY "+mydb.Ident(fitName(name, "_numbers"))+" ("+numbered+")")
	}
}
