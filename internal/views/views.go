// Package views answers read-only SQL over the Replicats of a home, under the names
// of GoldenGate's monitoring views. Each query runs on a snapshot of its own, in an
// in-memory SQLite database.
package views

import (
	"database/sql/driver"
	"maps"
	"slices"
	"strings"

	"strait/internal/control"
)

// A row holds nil, int64, float64 and string values.
type row = []driver.Value

// A view's rows are made from the snapshot. Those of a gv$ view start with inst_id.
type view struct {
	name    string
	columns []column
	rows    func([]replicat) []row
}

type column struct {
	name    string
	numeric bool
}

func texts(names ...string) []column   { return columnsOf(false, names) }
func numbers(names ...string) []column { return columnsOf(true, names) }

func columnsOf(numeric bool, names []string) (columns []column) {
	for _, name := range names {
		columns = append(columns, column{name, numeric})
	}
	return columns
}

const progressView = "dba_gg_inbound_progress"

// catalog returns the views, without their v$ twins.
func catalog() []view {
	named := slices.Concat(numbers("inst_id"), texts("apply_name"))
	return []view{
		{"gv$gg_apply_server", slices.Concat(named, numbers("server_id"), texts("state"), numbers("total_messages_applied")), serverRows},
		{"gv$gg_apply_receiver", slices.Concat(named, numbers("total_messages_received", "total_available_messages"),
			texts("state", "last_received_msg_position", "acknowledgement_position")), receiverRows},
		{"gv$goldengate_table_stats", slices.Concat(named,
			texts("source_table_owner", "source_table_name", "destination_table_owner", "destination_table_name"),
			numbers("total_inserts", "total_updates", "total_deletes", "insert_collisions", "update_collisions", "delete_collisions",
				"reperror_records", "reperror_ignores", "wait_dependencies")), tableRows},
		{"gv$streams_pool_statistics", numbers("inst_id", "total_memory_allocated", "current_size"), poolRows},
		{progressView, texts("server_name", "applied_high_position"), progressRows},
	}
}

// tables returns all that a query can read.
func tables() []view {
	all := []view{{"dual", texts("dummy"), func([]replicat) []row { return []row{{"X"}} }}}
	for _, v := range catalog() {
		if all = append(all, v); strings.HasPrefix(v.name, "gv$") {
			all = append(all, v.twin())
		}
	}
	return all
}

// twin returns the v$ view: the same rows, without inst_id.
func (v view) twin() view {
	return view{v.name[1:], v.columns[1:], func(all []replicat) []row {
		rows := v.rows(all)
		for i := range rows {
			rows[i] = rows[i][1:]
		}
		return rows
	}}
}

func (v view) columnNames() string {
	names := make([]string, len(v.columns))
	for i, c := range v.columns {
		names[i] = c.name
	}
	return strings.Join(names, ", ")
}

// Help lists the views and their columns.
func Help() string {
	var help strings.Builder
	for _, v := range catalog() {
		help.WriteString(v.name + "\n    " + v.columnNames() + "\n")
	}
	return help.String() + "Each gv$ view has a v$ twin, without inst_id.\n"
}

func nullIfZero[T int64 | string](value T) driver.Value {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

func (r replicat) applyName() string { return "OGG$" + r.Name }

// row starts a row of a gv$ view.
func (r replicat) row(rest ...driver.Value) row {
	return append(row{nullIfZero(r.instance), r.applyName()}, rest...)
}

func serverRows(all []replicat) (rows []row) {
	for _, r := range applying(all) {
		for i, w := range r.Apply.Workers {
			rows = append(rows, r.row(int64(i+1), workerState(w), w.Applied))
		}
	}
	return rows
}

func workerState(w control.Worker) string {
	switch {
	case w.Inactive:
		return "INACTIVE"
	case w.Doing == "":
		return "IDLE"
	case w.Doing == control.AwaitingTurn:
		return "WAIT DEPENDENCY"
	}
	return "EXECUTE TRANSACTION"
}

func receiverRows(all []replicat) (rows []row) {
	for _, r := range applying(all) {
		got := r.Apply.Receiver
		rows = append(rows, r.row(got.Received, got.Available, receiverState(got), nullIfZero(string(got.CSN)), nullIfZero(string(r.CSN))))
	}
	return rows
}

func receiverState(r control.Receiver) string {
	switch r.Doing {
	case control.AwaitingMemory:
		return "Waiting for memory"
	case control.AwaitingFlush:
		return "Waiting for Replicat flush request to complete"
	}
	return "Waiting for message from client"
}

func tableRows(all []replicat) (rows []row) {
	for _, r := range all {
		for _, t := range r.tables {
			c := t.Counts[control.Total]
			rows = append(rows, r.row(t.Source.Schema, t.Source.Name, t.Target.Schema, t.Target.Name,
				c.Inserts+c.Loaded, c.Updates, c.Deletes, c.InsertCollisions, c.UpdateCollisions(), c.DeleteCollisions, c.Discards+c.Exceptions, c.Ignored, c.Waited))
		}
	}
	return rows
}

// poolRows adds up the pools of the Replicats that share a target server.
func poolRows(all []replicat) (rows []row) {
	used, size := map[int64]int64{}, map[int64]int64{}
	for _, r := range applying(all) {
		used[r.instance] += r.Apply.PoolUsed
		size[r.instance] += r.Apply.PoolSize
	}
	for _, instance := range slices.Sorted(maps.Keys(size)) {
		rows = append(rows, row{nullIfZero(instance), used[instance], size[instance]})
	}
	return rows
}

func progressRows(all []replicat) (rows []row) {
	for _, r := range all {
		rows = append(rows, row{r.applyName(), nullIfZero(string(r.CSN))})
	}
	return rows
}
