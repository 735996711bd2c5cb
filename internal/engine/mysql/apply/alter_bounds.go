package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/neutral"
)

// removeRows deletes those that went with the source's partitions.
func (v *revision) removeRows(ctx context.Context, before outliner) error {
	for _, bounds := range v.Removed {
		designed, found := before.named([]string{bounds.Column}), v.becoming(v.fromBefore[fold(bounds.Column)])
		condition := ""
		if len(designed) == 1 && len(found) == 1 {
			condition = designed[0].asIn(found[0]).within(mydb.Ident(found[0].Name), bounds)
		}
		var err error
		if condition != "" {
			err = v.withRemedy(v.changeRows(ctx, "DELETE FROM "+v.on.quoted+" WHERE "+condition), v.on.Name)
		} else {
			err = v.refuseRows(ctx, "TRUE", "cannot tell by column "+bounds.Column+" which of its rows were in the partition that the source has removed",
				"run DELETE FROM "+v.on.quoted+", start Replicat again, and load the table with strait reload")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// comparable writes a neutral value so that it compares as the column's own do, or nothing if the column cannot hold it.
func (c *newColumn) comparable(value string) string {
	if c.fixed && c.charset != "" {
		value = strings.TrimRight(value, " ")
	}
	switch literal := c.constant(value); {
	case literal == "" || c.charset != "":
		return literal
	case c.Type.Kind == change.Float && strings.HasPrefix(c.declared, "float"):
		return "CAST(" + literal + " AS FLOAT)"
	case c.Type.Kind == change.Decimal && isNumber([]byte(value)): // in quotes it would be compared as a double
		return value
	case c.Type.Kind == change.JSON && c.declared == "json":
		return "JSON_EXTRACT(" + literal + ", '$')"
	default:
		return literal
	}
}

// within is the condition for a column's values to be in some bounds, or nothing if the target cannot tell.
func (c *newColumn) within(name string, b change.Bounds) string {
	ranges := len(b.In) == 0 && (b.From != nil || b.Below != nil || !b.Null)
	if c.Type.Kind == change.Decimal && c.charset != "" && !c.Type.Array { // a number that is kept as text
		number := *c
		number.charset, number.width = "", 0
		c, name = &number, fmt.Sprintf("CAST(%s AS DECIMAL(%d,%d))", name, mostDigits, mostScale)
	}
	values, conditions := b.In, []string{}
	switch {
	case !ranges:
	case c.Type.Kind == change.Enum && !c.Type.Array:
		values = labelsWithin(c.Labels, b)
	case c.Type.Array || c.charset != "" && !slices.Contains([]change.Kind{change.String, change.UUID}, c.Type.Kind):
		return "" // its text has another order
	default:
		conditions = append(conditions, name+" IS NOT NULL"+c.limit(name, ">=", b.From)+c.limit(name, "<", b.Below))
	}
	var listed []string
	for _, value := range values {
		if literal := c.comparable(value); literal != "" {
			listed = append(listed, literal)
		}
	}
	if len(listed) > 0 {
		conditions = append(conditions, name+" IN ("+strings.Join(listed, ", ")+")")
	}
	if b.Null {
		conditions = append(conditions, name+" <=> NULL")
	}
	return cmp.Or(strings.Join(conditions, " OR "), "FALSE")
}

func labelsWithin(labels []string, b change.Bounds) []string {
	from, below := 0, len(labels)
	if b.From != nil {
		from = max(slices.Index(labels, *b.From), 0)
	}
	if b.Below != nil {
		below = max(slices.Index(labels, *b.Below), from)
	}
	return labels[from:below]
}

// limit is one end of a range. An end that the column cannot hold lies beyond all its values.
func (c *newColumn) limit(name, operator string, end *string) string {
	if end == nil {
		return ""
	}
	if literal := c.comparable(*end); literal != "" {
		return " AND " + name + " " + operator + " " + literal
	}
	moment, _ := neutral.ParseMoment([]byte(*end))
	if low := moment.BC || strings.HasPrefix(*end, "-"); low == (operator == ">=") {
		return ""
	}
	return " AND FALSE"
}
