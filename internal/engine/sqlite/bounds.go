package sqlite

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	driver "modernc.org/sqlite"

	"strait/internal/change"
)

// Numbers and moments that are kept as text do not sort as text does. No definition names these collations.
const byNumber, byMoment = "strait_number", "strait_moment"

func init() {
	driver.MustRegisterCollationUtf8(byNumber, compareNumbers)
	driver.MustRegisterCollationUtf8(byMoment, compareMoments)
}

// beyond places the values that are before or after all others.
var beyond = map[string]int{"-infinity": -1, "-Infinity": -1, "infinity": 1, "Infinity": 1, "NaN": 2}

func compareNumbers(a, b string) int {
	x, isNumber := new(big.Rat).SetString(a)
	y, isNumberToo := new(big.Rat).SetString(b)
	if !isNumber || !isNumberToo {
		return cmp.Compare(beyond[a], beyond[b])
	}
	return x.Cmp(y)
}

func compareMoments(a, b string) int {
	cut := func(text string) (year int, rest string) {
		text, isBC := strings.CutSuffix(text, " BC")
		if strings.Contains(text, ".") {
			text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
		}
		digits, rest, _ := strings.Cut(text, "-")
		year, err := strconv.Atoi(digits)
		if err != nil { // a time of day
			return 0, text
		}
		if isBC {
			year = -year
		}
		return year, rest
	}
	yearA, restA := cut(a)
	yearB, restB := cut(b)
	return cmp.Or(cmp.Compare(beyond[a], beyond[b]), cmp.Compare(yearA, yearB), strings.Compare(restA, restB))
}

// comparison returns the collation under which a column's values are equal, or also ordered, as on the source.
func comparison(c change.Column, ordered bool) (collation string, exists bool) {
	switch k := c.Type.Kind; {
	case c.Type.Array:
		return "", false
	case k == change.Integer, k == change.Decimal:
		return byNumber, true
	case k == change.Date, k == change.Time, k == change.DateTime, k == change.Instant:
		return byMoment, true
	case k == change.Boolean, k == change.Float, k == change.UUID, k == change.Bytes:
		return "BINARY", true
	case ordered, c.Equality.Case, c.Equality.Accents:
		return "", false
	case c.Equality.TrailingSpaces:
		return "RTRIM", k == change.String || k == change.Enum
	default:
		return "BINARY", k == change.String || k == change.Enum
	}
}

// deleteWithin deletes the rows of a partition that is gone.
func (a *alteration) deleteWithin(ctx context.Context, b change.Bounds) {
	condition, args, err := a.within(b)
	if err != nil {
		a.unlessEmpty(ctx, fmt.Errorf("the rows of a removed partition cannot be found by column %s, as %w", b.Column, err))
		return
	}
	a.do(ctx, "DELETE FROM "+a.table.sql()+" WHERE "+condition, args...)
}

func (a *alteration) within(b change.Bounds) (condition string, args []any, err error) {
	bounded := a.Before.Column(b.Column)
	held, exists := a.table.column(b.Column)
	if bounded == nil || !exists {
		return "", nil, fmt.Errorf("table %s lacks it", a.table.name)
	}
	source := bounded.Column
	collation, comparable := comparison(source, b.From != nil || b.Below != nil)
	if !comparable {
		return "", nil, fmt.Errorf("SQLite cannot compare values of the type %s as the source does", source.Native)
	}
	var terms []string
	compare := func(operator string, values ...string) {
		for _, text := range values {
			data, unfit := heldForm(source, held.taking(source), text)
			arg, unbound := argument(change.Value{State: change.Present, Data: data})
			args, err = append(args, arg), cmp.Or(err, unfit, unbound)
		}
		terms = append(terms, ident(b.Column)+" COLLATE "+collation+" "+operator+" "+placeholders(len(values)))
	}
	if len(b.In) > 0 {
		compare("IN", b.In...)
	}
	if b.From != nil {
		compare(">=", *b.From)
	}
	if b.Below != nil {
		compare("<", *b.Below)
	}
	isNull := ident(b.Column) + " IS NULL"
	switch condition = strings.Join(terms, " AND "); {
	case condition == "" && b.Null:
		condition = isNull
	case condition == "":
		condition = "NOT " + isNull
	case b.Null:
		condition += " OR " + isNull
	}
	return condition, args, err
}
