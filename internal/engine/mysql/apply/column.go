package apply

import (
	"errors"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/mysql/dialect"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/neutral"
)

// A column is one of the target's, with the way in which values come for it.
type column struct {
	mydb.Column
	quoted string
	// arrivesIn is the character set of text, once it has been through steps.
	arrivesIn string
	// steps convert values that are of this dialect, but of another type.
	steps []neutral.Convert
	// labelAt has the place of each label of an ENUM or a SET.
	labelAt map[string]int
}

// ownColumn takes values that are already as the column holds them.
func ownColumn(to mydb.Column) *column {
	c := &column{Column: to, quoted: mydb.Ident(to.Name), arrivesIn: to.Charset, labelAt: make(map[string]int, len(to.Labels))}
	for i, label := range to.Labels {
		c.labelAt[label] = i
	}
	return c
}

// bindColumn leaves text for the server to convert, if it has to. Other types go through their
// neutral forms, as the server would read a label as its number, or 7 as the year 2007.
func (t *Target) bindColumn(from change.Column, to mydb.Column) (*column, error) {
	c := ownColumn(to)
	kind, known := to.Type.Kind, t.offers.widths[from.Charset] > 0
	switch {
	case dialect.IsText(from) && dialect.IsText(to.Column) && known:
		c.arrivesIn = from.Charset
		return c, nil
	case dialect.IsText(from) && kind == change.Bytes || from.Type.Kind == change.Bytes && kind == change.String:
		return c, nil // the bytes themselves
	case dialect.IsText(from) || from.Type.Kind != kind || dialect.IsText(to.Column):
	case from.Native == to.Native || kind != change.Float && kind != change.Bits && to.DataType != "year":
		return c, nil
	}
	read, readErr := dialect.Dialect{}.ToNeutral(from)
	fitting, fitErr := neutral.Fit(from, c.shownTo(from))
	if err := errors.Join(readErr, fitErr); err != nil {
		return nil, err
	}
	write, err := dialect.Dialect{}.FromNeutral(fitting.Type, to.Column)
	c.steps = slices.DeleteFunc([]neutral.Convert{read, fitting.Convert, write}, func(step neutral.Convert) bool { return step == nil })
	return c, err
}

// asInCatalog spells a label as the catalog does, which has only the characters of utf8mb3.
func asInCatalog(label string) string {
	return strings.Map(func(r rune) rune {
		if r > 0xFFFF {
			return '?'
		}
		return r
	}, label)
}

// shownTo returns the column with those of a source's labels that the user could not be shown.
func (c *column) shownTo(from change.Column) change.Column {
	shown := c.Column.Column
	if !c.LabelsInDoubt {
		return shown
	}
	shown.Labels = slices.Clone(shown.Labels)
	for _, label := range from.Labels {
		if i, found := c.place(label); found && c.Labels[i] != label && shown.Labels[i] == c.Labels[i] {
			shown.Labels[i] = label
		} else if found && !slices.Contains(shown.Labels, label) {
			shown.Labels = append(shown.Labels, label)
		}
	}
	return shown
}

func (c *column) place(label string) (i int, found bool) {
	if i, found = c.labelAt[label]; !found && c.LabelsInDoubt {
		i, found = c.labelAt[asInCatalog(label)]
	}
	return i, found
}

// comparesBytes reports whether two texts are equal in the column only if their bytes are.
func (c *column) comparesBytes() bool {
	return strings.HasSuffix(c.Collation, "_bin") && (c.Type.Fixed || !c.Equality.TrailingSpaces) && c.arrivesIn == c.Charset
}

// oneSpelling reports whether values that are equal in the column arrive as the same bytes.
func (c *column) oneSpelling() bool {
	switch c.Type.Kind {
	case change.String:
		return len(c.steps) == 0 && c.comparesBytes()
	case change.Float, change.JSON, change.Geometry, change.Other:
		return false
	}
	return len(c.steps) == 0
}

// selection reads the column's values in the dialect.
func (c *column) selection() string {
	text := c.quoted
	switch kind := c.Type.Kind; {
	case kind == change.Float: // MySQL drops digits in casting it to text
		return "CAST(" + text + " AS DOUBLE)"
	case kind == change.Bits:
		text = "RIGHT(LPAD(BIN(" + text + " + 0), 64, '0'), " + itoa(c.Type.Size) + ")"
	case kind == change.Enum:
		return "IF(" + text + " + 0 = 0, x'FF', CAST(CONVERT(" + text + " USING utf8mb4) AS BINARY))"
	case kind != change.Bytes && kind != change.Geometry && !dialect.IsText(c.Column.Column):
		text = "CAST(" + text + " AS CHAR)"
	}
	return "CAST(" + text + " AS BINARY)"
}
