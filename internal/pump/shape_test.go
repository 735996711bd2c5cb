package pump

import (
	"testing"

	"strait/internal/change"
	"strait/internal/mapping"
	"strait/internal/transform"
)

func TestShapedCarriesOutClauses(t *testing.T) {
	people, err := mapping.ParsePattern("people")
	if err != nil {
		t.Fatal(err)
	}
	shape := mapping.Shape{Columns: []mapping.ColumnName{{Name: "ssn"}}, Except: true}
	shape.Ignored = shape.Ignored.With(change.OpDelete, true)
	filter := Shaped(mapping.TableRules{{Source: people, Shape: shape}}, mapping.Selection{Include: []mapping.Pattern{people}},
		transform.Site{Source: change.Database{DefaultSchema: "s"}}, nil)
	table := func(name string) *change.Table {
		return &change.Table{Name: change.TableName{Schema: "s", Name: name}, Columns: []change.Column{{Name: "id"}, {Name: "ssn"}}, Key: []int{0}}
	}
	row := change.NewRow(change.Text("1"), change.Text("secret"))
	for _, c := range []struct {
		record change.Record
		want   string
	}{
		{change.Record{Op: change.OpInsert, Table: table("people"), After: row}, `INSERT s.people (id="1")`},
		{change.Record{Op: change.OpDelete, Table: table("people"), Before: row}, ""},
		{change.Record{Op: change.OpInsert, Table: table("other"), After: row}, ""},
		{change.Record{Op: change.OpMarker}, "MARKER"},
	} {
		got := ""
		passes, err := filter.Pass(&c.record)
		if passes {
			got = c.record.String()
		}
		if got != c.want || err != nil {
			t.Errorf("got %q and the error %v, want %q", got, err, c.want)
		}
	}
}
