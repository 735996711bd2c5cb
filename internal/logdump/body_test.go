package logdump_test

import (
	"math/big"
	"os"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/home"
	"strait/internal/trail"
)

func TestSchemaChangesAndSequencesAreWorded(t *testing.T) {
	h := home.Home(t.TempDir())
	must(t, os.Mkdir(h.Path("dirdat"), 0o700))
	tr := h.Trail("dirdat/k1")
	must(t, tr.Create("ID", 9))
	w, err := tr.OpenWriter(trail.Origin{}, 1<<20)
	must(t, err)
	id, note := change.OutlineColumn{Column: orders.Columns[0]}, change.OutlineColumn{Column: orders.Columns[1]}
	remark := change.OutlineColumn{Column: change.Column{Name: "remark", Native: "text", NotNull: true}}
	for _, r := range []*change.Record{
		change.Alteration{Table: odd.Name, Create: &change.Blueprint{Outline: change.Outline{Columns: []change.OutlineColumn{id}, PrimaryKey: []string{"id"}}}}.Record(1),
		change.Alteration{
			Table: orders.Name, Before: &change.Outline{Columns: []change.OutlineColumn{note}}, After: &change.Outline{Columns: []change.OutlineColumn{remark, id}},
			Was: map[string]string{"remark": "note"}, Filled: map[string]string{"id": "7"}, Removed: []change.Bounds{{Column: "note", Below: new("m")}},
			Statements: []change.Statement{{SQL: "ALTER \x1b[2J"}}, Stale: true,
		}.Record(1),
		{Op: change.OpAlter, Time: 1, Attrs: change.Attrs{}.With(change.AttrBody, []byte(`{"format":99}`))},
		{Op: change.OpLoadBegin, Time: 1, Table: orders, Attrs: change.Attrs{}.With(change.AttrWhole, nil)},
		change.Sequences{Counters: []change.Counter{{Columns: []change.CounterColumn{{Table: orders.Name}}, Series: change.Series{Next: big.NewInt(8), Step: 1}}}}.Record(1),
	} {
		must(t, w.Append(r, 1))
	}
	must(t, w.Commit("0/A1"))
	must(t, w.Close())

	output, _ := interact(t, h, "OPEN "+firstFile+"\nGHDR ON\nDETAIL ON\nGGSTOKEN ON\nNEXT 9\n")
	requireHarmless(t, output)
	for _, want := range []string{
		"IOType : 160", "Primary key : () -> (id)", "Name: shop.orders ALTER TABLE shop.orders (to be loaded again)", `Remove rows : note below "m"`,
		"Change column : note text -> remark text not null", `Add column : id integer not null, existing rows get "7"`, "Statement : ALTER",
		`Body: "{\"format\":99}"`, "WHOLE : yes", "Next of the counter of table shop.orders: 8, step 1",
	} {
		if !strings.Contains(strings.Join(strings.Fields(output), " "), want) {
			t.Errorf("no %q in:\n%s", want, output)
		}
	}
	output, _ = interact(t, h, "OPEN "+firstFile+"\nFILTER RECTYPE DDL\nFILTER FILENAME orders\nFILTER MATCH ALL\nNEXT 9\n")
	if strings.Count(output, " TABLE ") != 1 || strings.Contains(output, "Add column") {
		t.Errorf("without DETAIL, a filter for one table's changes shows:\n%s", output)
	}
}
