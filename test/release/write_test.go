package release

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"strait/internal/control"
	"strait/internal/release"
)

var (
	write = flag.Bool("write", false, "write this release's fixture; use scripts/write-fixture.sh")
	force = flag.Bool("force", false, "with -write, replace the fixture, which is only right before the release")
)

// The product records these, so they are nobody's own.
const neutralHost, neutralDir = "example", "/tmp/strait-fixture"

// A writer makes a fixture.
type writer struct {
	sites
	servers
	fixture files
	facts   facts
}

func TestWrite(t *testing.T) {
	if !*write {
		t.Skip("scripts/write-fixture.sh runs this")
	}
	folder := filepath.Join("testdata", release.Version)
	if _, err := os.Stat(folder); err == nil && !*force {
		t.Fatalf("%s exists. Raise release.Version; or, if that release is yet to be made, add -force", folder)
	}
	if host, _ := os.Hostname(); host != neutralHost {
		t.Fatal("the fixture would have this host's name. Run scripts/write-fixture.sh")
	}
	must(t, os.Mkdir(neutralDir, 0o700))
	t.Cleanup(func() { must(t, os.RemoveAll(neutralDir)) })

	w := &writer{sitesIn(neutralDir), startServers(t), files{}, facts{Rows: map[string]map[string][]string{}}}
	w.writeSync(t)
	w.writeChain(t)
	w.keepHomes(t)
	w.recordSession(t)
	w.fixture["surface.txt"] = []byte(strings.Join(surface(t), "\n") + "\n")
	var err error
	w.fixture["facts.json"], err = json.MarshalIndent(w.facts, "", " ")
	must(t, err)
	must(t, os.RemoveAll(folder))
	w.fixture.packed(t).write(t, folder)
}

func (w *writer) keepRows(t *testing.T, name string, source database, queries ...string) {
	w.facts.Rows[name] = map[string][]string{}
	for _, query := range queries {
		w.facts.Rows[name][query] = source.rows(t, query)
	}
}

// captureBacklog runs an Extract up to its second marker, so that the trail has the sequences too.
func captureBacklog(t *testing.T, s site, group string) {
	extract, since := s.startGroup(t, "extract", group), time.Now()
	for range 2 {
		since = extract.until(t, func(status control.Status) bool { return status.SourceTime.After(since.Add(time.Second)) }).SourceTime
	}
	extract.stop(t)
}

func (w *writer) writeSync(t *testing.T) {
	server := startMariaDB(t) // so that the log holds nothing else
	stock := createMariaDB(t, server, "stock")
	stock.exec(t, `CREATE TABLE parts (id int AUTO_INCREMENT PRIMARY KEY, name varchar(40) NOT NULL, size enum('s', 'm') NOT NULL,
			price decimal(8, 2), code varbinary(4), made date NOT NULL DEFAULT '2025-03-04');
		CREATE TABLE moves (part int, amount bigint unsigned);
		INSERT INTO parts (name, size, price, code) VALUES ('bolt', 's', 0.25, x'00ff'), ('nut', 'm', NULL, NULL);
		INSERT INTO moves VALUES (1, 10), (1, 10)`)
	sync := w.syncCommand(server.UserURL("stock", user, password))
	w.sync.run(t, sync...)
	stock.exec(t, `INSERT INTO moves VALUES (2, 20)`)
	w.sync.run(t, sync...)

	stock.exec(t, `INSERT INTO moves VALUES (2, 30); DELETE FROM moves WHERE part = 1 LIMIT 1;
		ALTER TABLE parts ADD note varchar(20) NOT NULL DEFAULT 'none';
		INSERT INTO parts (name, size, price, code, note) VALUES ('Öse ☃', 'm', 12.75, x'80', '');
		UPDATE parts SET price = 1.25 WHERE id = 2; DELETE FROM parts WHERE id = 1`)
	captureBacklog(t, w.sync, "SYNCE")
	w.keepRows(t, "stock", stock, "SELECT id, name, size, price, code, concat(made), note FROM parts", "SELECT * FROM moves")
	w.keepOutput(t, w.sync, "status", "--json")

	w.fixture["databases/mariadb-stock.sql"] = stock.dumpMariaDB(t)
	w.facts.BinlogState = stock.value(t, "SELECT @@gtid_binlog_state")
	stock.exec(t, "FLUSH BINARY LOGS")
	var err error
	w.fixture["databases/binlog.000001"], err = os.ReadFile(filepath.Join(server.DataDir(), "binlog.000001"))
	must(t, err)
}

func (w *writer) setUpChain(t *testing.T) {
	w.west.ggsci(t, "CREATE SUBDIRS", "ADD CREDENTIALSTORE", "ADD MASTERKEY shop", "RENEW MASTERKEY shop", "EXPORT MASTERKEY shop, FILE shop.key",
		"ALTER CREDENTIALSTORE ADD USER mysql://"+user+"@127.0.0.1/shop, PASSWORD "+password+", ALIAS shop",
		"ADD REPLICAT repmy, EXTTRAIL ./dirdat/bb")
	w.west.put(t, "dirprm/mgr.prm", "WEB 0\n")
	w.west.put(t, "dirprm/repmy.prm", "REPLICAT repmy\nUSERIDALIAS shop\nINCLUDE dirprm/server.inc\nCREATETABLES\nMAP public.*, TARGET shop.*;\n")
	w.facts.Token = strings.TrimSpace(w.west.run(t, "web", "token", "--read-only"))

	w.east.put(t, "dirprm/cap.prm", "EXTRACT cap\nUSERIDALIAS origin\nINCLUDE dirprm/server.inc\nEXTTRAIL ./dirdat/aa\nINITIALLOAD\n"+
		"DDL INCLUDE MAPPED\nTABLE public.*;\nSEQUENCE public.*;\n")
	w.east.put(t, "dirprm/pmp.prm", "EXTRACT pmp\nINCLUDE dirprm/west.inc\nRMTTRAIL ./dirdat/bb\nENCRYPTTRAIL KEYNAME shop\nTABLE public.*;\nTABLEEXCLUDE public.bulk\n")
	w.east.put(t, "dirprm/reppg.prm", "REPLICAT reppg\nUSERIDALIAS shop DOMAIN targets\nINCLUDE dirprm/server.inc\nCREATETABLES\n"+
		"MAP public.*, TARGET public.*;\nMAP public.orders, TARGET public.orders, REPERROR (23514, DISCARD);\n")
	w.pointAt(t, w.servers)
	w.east.ggsci(t, "CREATE SUBDIRS", "ADD CREDENTIALSTORE",
		"ALTER CREDENTIALSTORE ADD USER postgres://"+user+"@127.0.0.1/origin?logical_decoding_work_mem=64kB, PASSWORD "+password+", ALIAS origin",
		"ALTER CREDENTIALSTORE ADD USER postgres://"+user+"@127.0.0.1/shop, PASSWORD "+password+", ALIAS shop, DOMAIN targets",
		"DBLOGIN USERID "+w.postgres.RoleURL("origin", user, password), "ADD TRANDATA public.*", "REGISTER EXTRACT cap",
		"ADD EXTRACT cap, TRANLOG, BEGIN NOW", "ADD EXTTRAIL ./dirdat/aa, EXTRACT cap, MEGABYTES 1",
		"ADD EXTRACT pmp, EXTTRAILSOURCE ./dirdat/aa", "ADD RMTTRAIL ./dirdat/bb, EXTRACT pmp", "ADD REPLICAT reppg, EXTTRAIL ./dirdat/aa",
		"DBLOGIN USERID "+w.postgres.RoleURL("shop", user, password), "ADD HEARTBEATTABLE")
}

func (w *writer) writeChain(t *testing.T) {
	origin, shop, myShop := w.createPostgres(t, "origin"), w.createPostgres(t, "shop"), createMariaDB(t, w.mariaDB, "shop")
	origin.exec(t, `CREATE TABLE orders (id serial PRIMARY KEY, total numeric(8, 2), placed date NOT NULL DEFAULT '2025-03-04', code bytea, terms text)`,
		`ALTER TABLE orders ALTER terms SET STORAGE EXTERNAL`, // an update then leaves a long value absent
		`CREATE TABLE visits (page varchar(20), hits int)`, `CREATE TABLE drafts (id int PRIMARY KEY)`, `CREATE TABLE bulk (n int, filler text)`,
		`INSERT INTO orders (total, code, terms) VALUES (12.25, '\x00ff', repeat('t', 2200)), (NULL, NULL, '')`,
		`INSERT INTO visits VALUES ('home', 1), ('home', 1)`, `INSERT INTO drafts VALUES (1)`)
	w.setUpChain(t)
	manager, address := w.west.startManager(t)
	w.east.run(t, "pair", "join", address, regexp.MustCompile(`strait1-\S+`).FindString(w.west.run(t, "pair", "invite", "east")))
	w.pointPumpAt(t, address)
	extract, pump := w.east.startGroup(t, "extract", "CAP"), w.east.startGroup(t, "extract", "PMP")
	reppg, repmy := w.east.startGroup(t, "replicat", "REPPG"), w.west.startGroup(t, "replicat", "REPMY")
	w.east.run(t, "wait")
	shop.exec(t, `ALTER TABLE orders ADD CONSTRAINT positive CHECK (total > 0)`)
	origin.exec(t, `INSERT INTO orders (total, code, terms) VALUES (-5.75, '\x80', 'Öse ☃')`, `INSERT INTO visits VALUES ('cart', 2)`)
	w.east.run(t, "wait")
	for _, r := range []running{extract, pump, reppg, repmy, manager} {
		r.stop(t)
	}
	w.keepKafka(t)

	origin.exec(t, `INSERT INTO visits VALUES ('cart', 3)`, `DELETE FROM visits WHERE ctid = (SELECT min(ctid) FROM visits WHERE page = 'home')`,
		`UPDATE orders SET total = 13.75 WHERE id = 1`, `UPDATE orders SET id = 9 WHERE id = 2`, `TRUNCATE drafts`,
		`ALTER TABLE orders ADD note varchar(20) NOT NULL DEFAULT 'none'`, `INSERT INTO orders (total, note) VALUES (1.25, 'late')`,
		`CREATE TABLE later (id int PRIMARY KEY)`, `INSERT INTO later VALUES (1)`)
	// This one is streamed into the trail, abandoned for the commit in between, and written again over two files.
	large, err := origin.BeginTx(t.Context(), nil)
	must(t, err)
	for _, statement := range []string{`ALTER TABLE bulk ALTER filler SET STORAGE PLAIN`, `INSERT INTO bulk VALUES (0, 'between')`} {
		origin.exec(t, statement)
		_, err = large.Exec(`INSERT INTO bulk SELECT n, repeat('x', 7000) FROM generate_series(1, 70) n`)
		must(t, err)
	}
	must(t, large.Commit())
	captureBacklog(t, w.east, "CAP")

	w.keepRows(t, "origin", origin, "SELECT id, total, concat(placed), code, md5(terms), note FROM orders",
		"SELECT * FROM visits", "SELECT * FROM drafts", "SELECT * FROM later")
	w.keepRows(t, "bulk", origin, "SELECT count(*), sum(n), sum(length(filler)) FROM bulk")
	w.facts.NextOrder, w.facts.Target = origin.value(t, "SELECT last_value + 1 FROM orders_id_seq"), shop.postgresIdentity(t)
	w.fixture["databases/postgresql-shop.sql"], w.fixture["databases/mariadb-shop.sql"] = w.dumpPostgres(t, "shop"), myShop.dumpMariaDB(t)
	w.keepOutput(t, w.east, "status", "--json")
	w.keepOutput(t, w.west, "status", "--json")
	w.keepOutput(t, w.east, "discards", "--json")
	w.keepOutput(t, w.east, "pair", "list", "--json")
	w.keepOutput(t, w.west, "pair", "list", "--json")
}

// keepOutput stores a command's arguments on one line, and then what it printed.
func (w *writer) keepOutput(t *testing.T, s site, args ...string) {
	name := regexp.MustCompile(`\W+`).ReplaceAllString(strings.Join(args, " "), "-")
	w.fixture[path.Join("output", filepath.Base(string(s.Home)), name+".txt")] = []byte(strings.Join(args, " ") + "\n" + s.run(t, args...))
}

var (
	trailFile = regexp.MustCompile(`^(\w+)/(dirdat/\w\w\d{9})$`)
	// These are only for people, or for the time that a process runs.
	notKept = regexp.MustCompile(`\.(lock|inc|rpt|log|err)$|dashboard\.json$`)
)

func (w *writer) keepHomes(t *testing.T) {
	for name, content := range readFiles(t, neutralDir) {
		if parts := trailFile.FindStringSubmatch(name); parts != nil {
			w.keepOutput(t, sitesIn(neutralDir).named(parts[1]), "logdump", parts[2], "--json")
		}
		if bytes.Contains(content, []byte(password)) {
			t.Fatalf("%s holds a password", name)
		}
		if !notKept.MatchString(name) {
			w.fixture["homes/"+name] = content
		}
	}
}
