package test

import (
	"os"
	"path/filepath"
	"testing"
)

// The target's user is a plain owner, so its foreign keys are enforced.
func TestSchemaChangesReachEachOfATablesTargets(t *testing.T) {
	t.Parallel()
	p := newPair(t, asOwner)
	p.source = p.source.AsSuperuser()
	p.source.Exec(mappedShop)
	rules := func(note string) string {
		return `CREATETABLES
			DBOPTIONS SUPPRESSTRIGGERS
			MAP shop.*, TARGET copy.*;
			MAP shop.part_*, TARGET parts.*;
			MAP shop.customers, TARGET shaped.clients, COLMAP (USEDEFAULTS, remark = ` + note + `);`
	}
	p.setUpMapped(true, rules("note"))
	extract := filepath.Join(p.home, "dirprm", "synce.prm")
	parameters, err := os.ReadFile(extract)
	must(t, err)
	must(t, os.WriteFile(extract, append(parameters, "DDL INCLUDE MAPPED\n"...), 0o600))
	p.syncOnce()

	execEach(p.source, []string{
		`CREATE TABLE shop.part_3 PARTITION OF shop.orders FOR VALUES IN (3); INSERT INTO shop.orders (year, customer) VALUES (3, 1)`,
		`ALTER TYPE mood ADD VALUE 'fine'`,
		`ALTER TABLE shop.customers ADD luck float8 NOT NULL DEFAULT random(); INSERT INTO shop.customers (mood) VALUES ('fine');
			INSERT INTO shop.orders (year, customer) VALUES (3, 3); ALTER TABLE shop.orders RENAME customer TO client;
			ALTER TABLE shop.orders ADD total int DEFAULT 5; ALTER TABLE shop.customers RENAME id TO number`,
	})
	p.syncOnce()
	p.requireMapped("shop.customers", "copy.customers", "(SELECT number, mood, remark, luck FROM shaped.clients)")
	p.requireMapped("shop.orders", "copy.orders")
	p.requireMapped("shop.part_3", "parts.part_3")
	p.requireOnTarget(`SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'copy.orders'::regclass AND contype = 'f'`,
		"FOREIGN KEY (client) REFERENCES copy.customers(number)")

	p.source.Exec(`ALTER TABLE shop.customers RENAME note TO memo; UPDATE shop.customers SET memo = number`)
	p.requireFailure(p.strait(p.syncArgs("--once")...), "names column note", "memo")
	p.setReplicatParameters(rules("memo"))
	p.syncOnce()
	p.requireMapped("shop.customers", "copy.customers", "(SELECT number, mood, remark, luck FROM shaped.clients)")

	// No rule fits the rows on both sides of this rename, so only a reload gets past it.
	p.source.Exec(`UPDATE shop.customers SET memo = 'a'; ALTER TABLE shop.customers RENAME memo TO jot; UPDATE shop.customers SET jot = 'b'`)
	p.setReplicatParameters(rules("jot"))
	p.mustStrait("reload", "--no-wait", "shop.customers")
	p.syncOnce()
	p.requireMapped("shop.customers", "copy.customers", "(SELECT number, mood, remark, luck FROM shaped.clients)")
}
