//go:build samples

package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPagilaIsMigrated(t *testing.T) {
	dir := os.Getenv("PAGILA_DIR")
	if dir == "" {
		t.Fatal("set PAGILA_DIR to a folder that holds pagila-schema.sql.gz and pagila-data.sql.gz")
	}
	forEachRole(t, func(t *testing.T, role role) {
		p := newPair(t, role)
		restoreDump(p.source, filepath.Join(dir, "pagila-schema.sql.gz"))
		restoreDump(p.source, filepath.Join(dir, "pagila-data.sql.gz"))
		p.source.Exec(`REFRESH MATERIALIZED VIEW rental_by_category`)
		writers := p.source.StartPgbench("--client=1", "--rate=50", "--file=testdata/pagila-writes.sql")

		run := p.startSync("--full-schema")
		eventually(t, "the schema is there", func() bool {
			run.requireAlive()
			return strings.Contains(run.Output(), "Carried the rest of the schema")
		})
		awaitStreamedRows(run, "rental", 200)
		p.mustStrait("cutover", "--check")
		p.requireFailure(p.strait("cutover"), "not gone quiet", "public.rental", "application pgbench")
		writers.Stop()
		t.Log(p.mustStrait("cutover").Output())
		must(t, run.Result().Err())

		p.requireEqual()
		p.requireEqualDefinitions()
		for _, view := range []string{"actor_info", "customer_list", "film_list", "nicer_but_slower_film_list", "sales_by_film_category", "sales_by_store", "staff_list", "rental_by_category"} {
			if got, want := p.target.Int(`SELECT count(*) FROM `+view), p.source.Int(`SELECT count(*) FROM `+view); got != want || got == 0 {
				t.Errorf("view %s has %d rows on the target, and %d on the source", view, got, want)
			}
		}
		p.target.Exec(`INSERT INTO rental (rental_date, inventory_id, customer_id, staff_id) VALUES (now(), 1, 1, 1);
			INSERT INTO payment (customer_id, staff_id, rental_id, amount, payment_date) VALUES (1, 1, currval('rental_rental_id_seq'), 4.99, '2022-03-01')`)
		if words := p.target.Text(`INSERT INTO film (title, language_id) VALUES ('Crossing', 1) RETURNING fulltext`); words != "'cross':1" {
			t.Errorf("the trigger of table film gave the words %q", words)
		}
		p.mustStrait("teardown", "--yes")
	})
}
