package change

import (
	"fmt"
	"strings"
	"testing"
)

func outlineOf(key string, columns ...string) *Outline {
	o := &Outline{PrimaryKey: []string{key}, Indexes: []Index{{Name: "i", Columns: []string{key}}}}
	for _, name := range columns {
		o.Columns = append(o.Columns, OutlineColumn{Column: Column{Name: name}})
	}
	return o
}

func TestDifferenceFollowsColumnsThroughRenames(t *testing.T) {
	for want, a := range map[string]Alteration{
		"":                    {After: outlineOf("a", "b", "a")},
		"a>c":                 {After: outlineOf("c", "c", "b"), Was: map[string]string{"c": "a"}},
		"a>b b>a":             {After: outlineOf("b", "b", "a"), Was: map[string]string{"b": "a", "a": "b"}},
		"b>c +b":              {After: outlineOf("a", "a", "c", "b"), Was: map[string]string{"c": "b"}},
		"-a +a key -idx +idx": {After: outlineOf("a", "b", "a"), Was: map[string]string{"a": ""}},
		"-b a>b":              {After: outlineOf("b", "b"), Was: map[string]string{"b": "a"}},
	} {
		a.Before = outlineOf("a", "a", "b")
		d := a.Difference()
		var steps []string
		for _, c := range d.DroppedColumns {
			steps = append(steps, "-"+c.Name)
		}
		for _, c := range d.ChangedColumns {
			steps = append(steps, c.From.Name+">"+c.To.Name)
		}
		for _, c := range d.AddedColumns {
			steps = append(steps, "+"+c.Name)
		}
		if d.NewPrimaryKey {
			steps = append(steps, "key")
		}
		got := strings.Join(steps, " ") + strings.Repeat(" -idx", len(d.DroppedIndexes)) + strings.Repeat(" +idx", len(d.AddedIndexes))
		if got != want || d.Empty() != (want == "") {
			t.Errorf("got %q (empty: %v), want %q", got, d.Empty(), want)
		}
	}
}

func TestJSONDoesNotWidenToJSONB(t *testing.T) {
	if Widens(Column{Native: "json", Type: Type{Kind: JSON}}, Column{Native: "jsonb", Type: Type{Kind: JSON}}) {
		t.Error("jsonb reorders keys, so the rows change")
	}
}

func TestWidensOnlyWhereEveryValueReadsTheSame(t *testing.T) {
	for _, c := range []struct {
		from, to Type
		want     bool
	}{
		{Type{Kind: Integer, Size: 4}, Type{Kind: Integer, Size: 8}, true},
		{Type{Kind: Integer, Size: 8}, Type{Kind: Integer, Size: 4}, false},
		{Type{Kind: Integer, Size: 4, Unsigned: true}, Type{Kind: Integer, Size: 4}, false},
		{Type{Kind: Integer, Size: 4, Unsigned: true}, Type{Kind: Integer, Size: 8}, true},
		{Type{Kind: Integer, Size: 4}, Type{Kind: Integer, Size: 8, Unsigned: true}, false},
		{Type{Kind: String, Size: 10}, Type{Kind: String}, true},
		{Type{Kind: String}, Type{Kind: String, Size: 10}, false},
		{Type{Kind: Bytes, Size: 4, Fixed: true}, Type{Kind: Bytes, Size: 8, Fixed: true}, false},
		{Type{Kind: Decimal, Precision: 8, Scale: 2}, Type{Kind: Decimal, Precision: 12, Scale: 2}, true},
		{Type{Kind: Decimal, Precision: 8, Scale: 2}, Type{Kind: Decimal, Precision: 12, Scale: 1}, false},
		{Type{Kind: Float, Size: 4}, Type{Kind: Float, Size: 8}, false},
		{Type{Kind: DateTime}, Type{Kind: Instant}, false},
	} {
		if got := Widens(Column{Type: c.from}, Column{Type: c.to}); got != c.want {
			t.Error(fmt.Sprintf("%+v to %+v:", c.from, c.to), got)
		}
	}
}
