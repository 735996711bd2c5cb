package apply

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/mysql/dialect"
	"strait/internal/engine/mysql/mydb"
)

// reviseColumns compares the two designs, and not only the outlines: a column also gets another
// type as it joins or leaves a key, or as the row grows.
func (v *revision) reviseColumns(ctx context.Context, before, after outliner) error {
	for _, c := range v.DroppedColumns {
		for _, found := range v.becoming(gone + c.Name) {
			v.clauses, v.touched = append(v.clauses, "DROP COLUMN "+mydb.Ident(found.Name)), append(v.touched, found.Name)
		}
	}
	for i, to := range after.columns {
		found := v.becoming(to.Name)
		from := slices.IndexFunc(before.columns, func(c *newColumn) bool { return v.fromBefore[fold(c.Name)] == fold(to.Name) })
		var err error
		switch {
		case len(found) > 1:
			err = v.mismatch(fmt.Sprintf("has both %s and %s, and the source has renamed one to the other", found[0].Name, found[1].Name), "drop or rename the one that the source did not have")
		case from >= 0 && len(found) == 1:
			err = v.changeColumn(ctx, before.columns[from], to, found[0])
		case from >= 0 && before.columns[from].definition() != to.definition():
			err = v.mismatch("has no column "+before.columns[from].Name+", which the source has changed", "ALTER TABLE "+v.on.quoted+" ADD COLUMN "+to.definition())
		case from >= 0:
		case len(found) == 1:
			err = v.acceptColumn(ctx, to, found[0])
		default:
			err = v.addColumn(ctx, to, v.position(after.columns, i))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// position is empty for a column that only new ones follow.
func (v *revision) position(columns []*newColumn, i int) string {
	switch {
	case !slices.ContainsFunc(columns[i:], func(c *newColumn) bool { return len(v.becoming(c.Name)) > 0 }):
		return ""
	case i == 0:
		return " FIRST"
	}
	return " AFTER " + mydb.Ident(columns[i-1].Name)
}

func (v *revision) filled(c *newColumn) *string {
	for _, added := range v.AddedColumns {
		if added.Name == c.Name {
			return added.Filled
		}
	}
	return nil
}

// addColumn gives the column the value for existing rows as its default, and its real one afterwards.
func (v *revision) addColumn(ctx context.Context, c *newColumn, position string) error {
	first, filled := *c, v.filled(c)
	first.fills = ""
	if filled != nil {
		first.fills = c.filling(*filled)
	}
	if first.fills == "" && (filled != nil || c.NotNull) {
		problem := "has rows, for which the source gave no value of its new column " + c.Name
		if filled != nil {
			problem = fmt.Sprintf("has rows, and its new column %s cannot be given the value that the source's received, %.100q", c.Name, *filled)
		}
		if err := v.refuseRows(ctx, "TRUE", problem, "run ALTER TABLE "+v.on.quoted+" ADD COLUMN "+c.definition()+", and give the rows a value"); err != nil {
			return err
		}
		if c.fills == numbering {
			first.fills = numbering
		}
	}
	v.clauses = append(v.clauses, "ADD COLUMN "+first.definition()+position)
	if first.fills != c.fills {
		v.then = append(v.then, "MODIFY COLUMN "+c.definition())
	}
	v.startNumbers(c)
	return nil
}

func (v *revision) startNumbers(c *newColumn) {
	if c.fills == numbering && c.NextValue[0] != '-' {
		v.clauses = append(v.clauses, "AUTO_INCREMENT = "+c.NextValue)
	}
}

var plainText = regexp.MustCompile(`^[ -&(-\[\]-~]*$`)

// filling is the default that gives rows exactly a value. The servers keep an expression as
// text, from which quotes and wide characters do not come back as they were.
func (c *newColumn) filling(value string) string {
	if c.takesExpression() && (c.charset != "" || c.declared == "json") && !plainText.MatchString(value) {
		return fmt.Sprintf(" DEFAULT (CONVERT(x'%x' USING utf8mb4))", value)
	}
	constant := *c
	constant.Default, constant.DefaultNow = &value, false
	if literal := constant.defaultValue(); literal != "" {
		return " DEFAULT " + literal
	}
	return ""
}

// acceptColumn takes a new column that the table has already, if it is as good as the one that Strait would add.
func (v *revision) acceptColumn(ctx context.Context, c *newColumn, found mydb.Column) error {
	if found.Generated || !c.describes(found) && !change.Widens(c.Column, found.Column) {
		return v.mismatch(fmt.Sprintf("already has a column %s, which is %s, and the source has added one that is %s", found.Name, found.Native, c.Native),
			"rename or drop the target's, or make it "+c.sqlType())
	}
	filled, want := v.filled(c), "NULL"
	if filled != nil {
		want = c.asIn(found).comparable(*filled)
	}
	if want == "" || filled == nil && c.NotNull || v.After.Shared { // the values are the user's to choose, or another source's
		return nil
	}
	name := mydb.Ident(found.Name)
	differs := "NOT (" + name + " <=> " + want + ")"
	if filled != nil && dialect.IsText(found.Column) {
		differs = "NOT (CAST(CONVERT(" + name + " USING utf8mb4) AS BINARY) <=> CAST(" + want + " AS BINARY))"
	}
	return v.refuseRows(ctx, differs, "already has a column "+found.Name+", with other values than the source's rows received",
		fmt.Sprintf("rename or drop it, or run UPDATE %s SET %s = %.200s", v.on.quoted, name, want))
}

// ownAttributes are what a user may have given a column, and no outline has.
var ownAttributes = regexp.MustCompile(`(?si)` + quoted + `| ON UPDATE current_timestamp(?:\(\d?\))?| COMMENT '(?:[^'\\]|''|\\.)*'`)

// changeColumn keeps a type that the user has chosen, unless the source has changed its own.
func (v *revision) changeColumn(ctx context.Context, from, to *newColumn, found mydb.Column) error {
	retypes := from.fullType() != to.fullType() && !to.describes(found) &&
		(from.describes(found) || change.ColumnChange{From: from.OutlineColumn, To: to.OutlineColumn}.Retyped())
	// As text, a number would keep the zeros that its key has added.
	if _, holdsAll := decimalType(from.Type, false); found.Type.Kind == change.Decimal && to.Type.Kind == change.Decimal && to.width > 0 && holdsAll == 0 {
		retypes = false
	}
	refills := from.fills != to.fills
	if !retypes {
		*to = *to.asIn(found)
	}
	if from.NotNull == to.NotNull {
		to.NotNull = found.NotNull
	}
	if !refills && found.AutoIncrement {
		to.fills = numbering
	}
	renames := from.Name != to.Name && found.Name != to.Name
	if retypes || renames || found.NotNull != to.NotNull {
		v.touched = append(v.touched, found.Name)
	}
	if !retypes && !refills && found.NotNull == to.NotNull {
		if renames {
			v.clauses = append(v.clauses, "RENAME COLUMN "+mydb.Ident(found.Name)+" TO "+mydb.Ident(to.Name))
		}
		return nil
	}
	v.clauses = append(v.clauses, "CHANGE COLUMN "+mydb.Ident(found.Name)+" "+to.definition()+v.attributesOf(found, retypes))
	if refills {
		v.startNumbers(to)
	}
	if lost := to.wouldCut(found); retypes && lost != "" {
		return v.refuseRows(ctx, lost, fmt.Sprintf("has values in column %s that do not fit its new type, %s", found.Name, to.sqlType()), "change or delete the rows WHERE "+lost)
	}
	return nil
}

func (v *revision) attributesOf(c mydb.Column, retyped bool) (kept string) {
	for _, item := range v.create.Items {
		if !strings.HasPrefix(item, mydb.Ident(c.Name)+" ") {
			continue
		}
		for _, found := range ownAttributes.FindAllString(item, -1) {
			if strings.HasPrefix(found, " COMMENT") || found[0] == ' ' && !retyped {
				kept += found
			}
		}
	}
	return kept
}

// wouldCut is the condition for the values that the server would shorten to the new type without an error.
func (c *newColumn) wouldCut(from mydb.Column) string {
	name := mydb.Ident(from.Name)
	var digits, scale int
	if n, _ := fmt.Sscanf(c.declared, "decimal(%d,%d)", &digits, &scale); n == 2 && (from.Type.Kind == change.String || from.Type.Scale > scale) {
		return fmt.Sprintf("%s REGEXP '[.][0-9]{%d}0*[1-9]'", name, scale)
	}
	if c.charset != "" && c.declared == "" && !c.long && from.Type.Kind == change.String && (from.Type.Size == 0 || from.Type.Size > c.length) {
		return fmt.Sprintf("CHAR_LENGTH(%s) > %d", name, c.length)
	}
	return ""
}

// typeNoise is what the catalog may add to a type, or leave out.
var typeNoise = regexp.MustCompile(`(int|year)\(\d+\)|(time|timestamp)\(0\)| ?/\*.*\*/|(geom)etry(collection)`)

func plainDeclaration(declared string) string {
	return typeNoise.ReplaceAllString(declared, "$1$2$3$4")
}

// describes reports whether a column of the table has the designed type.
func (c *newColumn) describes(found mydb.Column) bool {
	switch {
	case c.declared == "json":
		return found.Type.Kind == change.JSON
	case c.collation != found.Collation:
		return false
	case found.Labels != nil:
		return strings.HasPrefix(c.declared, found.DataType+"(") && slices.Equal(c.Labels, found.Labels)
	}
	return plainDeclaration(c.sqlType()) == plainDeclaration(found.Native)
}

// asIn returns the column with the type that it has in the table.
func (c *newColumn) asIn(found mydb.Column) *newColumn {
	if c.describes(found) && found.Type.Kind != change.JSON {
		return c
	}
	kept := *c
	kept.declared, kept.charset, kept.collation, kept.width = typeComment.ReplaceAllString(found.Native, ""), found.Charset, found.Collation, 0
	kept.long, kept.fixed = strings.HasSuffix(found.DataType, "text") || strings.HasSuffix(found.DataType, "blob"), found.Type.Fixed
	switch found.Type.Kind {
	case change.JSON:
		kept.declared, kept.charset, kept.collation = "json", "", ""
	case change.String, change.Bytes:
		kept.width, kept.length = 1, found.Type.Size
	}
	if value := kept.defaultValue(); c.fills != numbering {
		if kept.fills = ""; value != "" {
			kept.fills = " DEFAULT " + value
		}
	}
	return &kept
}
