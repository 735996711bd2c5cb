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

func TestAPumpSendsItsOwnTablesSchemaChanges(t *testing.T) {
	ours, err := mapping.ParsePattern("our*")
	if err != nil {
		t.Fatal(err)
	}
	filter := Shaped(mapping.TableRules{{Source: ours, Shape: mapping.Shape{Columns: []mapping.ColumnName{{Name: "id"}}}}},
		mapping.Selection{Include: []mapping.Pattern{ours}}, transform.Site{Source: change.Database{DefaultSchema: "s"}}, nil)
	name := func(table string) change.TableName { return change.TableName{Schema: "s", Name: table} }
	for _, c := range []struct {
		change.Alteration
		passes, stops bool
	}{
		{change.Alteration{Table: name("ours"), Drop: true}, true, false},
		{change.Alteration{Table: name("ours"), Stale: true}, true, false},
		{change.Alteration{Table: name("theirs"), Drop: true}, false, false},
		{change.Alteration{Table: name("theirs"), Create: &change.Blueprint{Parts: []change.Part{{Role: change.Leaf, Name: name("our_part")}}}}, true, false},
		{change.Alteration{Table: name("ours"), Rename: name("ours2")}, true, false},
		{change.Alteration{Table: name("ours"), Rename: name("theirs")}, true, false},
		{change.Alteration{Table: name("theirs"), Rename: name("theirs2")}, false, false},
		{change.Alteration{Table: name("theirs"), Rename: name("ours")}, false, true},
	} {
		if passes, err := filter.Pass(c.Record(1)); passes != c.passes || (err != nil) != c.stops {
			t.Errorf("%s passes: %v, with the error %v", &c.Alteration, passes, err)
		}
	}
	begin := change.Record{Op: change.OpLoadBegin, Attrs: change.Attrs{}.With(change.AttrWhole, nil),
		Table: &change.Table{Name: name("ours"), Columns: []change.Column{{Name: "id"}, {Name: "ssn"}}, Key: []int{0}}}
	if passes, err := filter.Pass(&begin); !passes || err != nil || !begin.Attrs.Has(change.AttrWhole) || len(begin.Table.Columns) != 1 {
		t.Errorf("a whole reload begins as %+v, with the error %v", begin, err)
	}
}
