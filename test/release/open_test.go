package release

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/release"
	"strait/internal/testkit/suite"
	"strait/internal/trail"
)

// restored is a fixture whose databases are on servers again.
type restored struct {
	servers
	fixture             files
	facts               facts
	shop, myShop, stock database
}

func restore(t *testing.T, fixture files) *restored {
	r := &restored{servers: startServers(t), fixture: fixture, facts: decode[facts](t, fixture.get(t, "facts.json"))}
	r.shop = r.restorePostgres(t, "shop", fixture.get(t, "databases/postgresql-shop.sql"))
	r.myShop, r.stock = createMariaDB(t, r.mariaDB, "shop"), createMariaDB(t, r.mariaDB, "stock")
	r.myShop.exec(t, string(fixture.get(t, "databases/mariadb-shop.sql")))
	r.stock.exec(t, string(fixture.get(t, "databases/mariadb-stock.sql")))
	// The server's log becomes the stored one, with a new file after it.
	r.stock.exec(t, "RESET MASTER", "SET GLOBAL gtid_binlog_state = '"+r.facts.BinlogState+"'", "FLUSH BINARY LOGS")
	must(t, os.WriteFile(filepath.Join(r.mariaDB.DataDir(), "binlog.000001"), fixture.get(t, "databases/binlog.000001"), 0o600))
	return r
}

// copyHomes makes homes at a new path. Git keeps no empty folder, so those are made anew.
func (r *restored) copyHomes(t *testing.T) sites {
	dir, homes := suite.NewHome(t), r.fixture.below("homes")
	const cpr = "east/dirchk/REPPG.cpr"
	homes[cpr] = bytes.ReplaceAll(homes.get(t, cpr), []byte(r.facts.Target), []byte(r.shop.postgresIdentity(t)))
	homes.write(t, dir)
	s := sitesIn(dir)
	for _, each := range []site{s.sync, s.east, s.west} {
		must(t, each.Create())
	}
	s.pointAt(t, r.servers)
	// The URLs that sync has stored have a port and an absolute path.
	s.sync.ggsci(t, "ALTER CREDENTIALSTORE REPLACE USER "+r.stockURL()+", ALIAS SYNCE",
		"ALTER CREDENTIALSTORE REPLACE USER sqlite:"+s.sync.Path("stock.db")+", ALIAS SYNCR")
	return s
}

func (r *restored) stockURL() string { return r.mariaDB.UserURL("stock", user, password) }

func TestReleases(t *testing.T) {
	if _, err := os.Stat(filepath.Join("testdata", release.Version)); err != nil {
		t.Errorf("release %s has no fixture. Run scripts/write-fixture.sh", release.Version)
	}
	releases, err := os.ReadDir("testdata")
	must(t, err)
	for _, folder := range releases {
		t.Run(folder.Name(), func(t *testing.T) {
			t.Parallel()
			r := restore(t, readFixture(t, folder.Name()))
			t.Run("has every kind of record", r.hasEveryKindOfRecord)
			t.Run("prints the same", r.printsTheSame)
			t.Run("keeps the surface", r.keepsTheSurface)
			t.Run("serves the routes", r.servesTheRoutes)
			t.Run("collects the session", r.collectsTheSession)
			t.Run("appends to the trail", r.appendsToTheTrail)
			t.Run("applies the whole trail", r.appliesTheWholeTrail)
			t.Run("resumes on Kafka", r.resumesOnKafka)
			if folder.Name() == release.Version {
				t.Run("refuses newer", r.refusesNewer)
			}
			// These move the targets on, so they come last. They also show that no refusal has harmed one.
			t.Run("resumes sync", r.resumesSync)
			t.Run("resumes on PostgreSQL", r.resumesOnPostgres)
			t.Run("resumes the Pump and MariaDB", r.resumesThePump)
		})
	}
}

func documents(t *testing.T, text string) (all []any) {
	t.Helper()
	for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More(); {
		var document any
		decoder.UseNumber()
		must(t, decoder.Decode(&document))
		all = append(all, document)
	}
	return all
}

// passing are the fields that tell of the moment, or of a server.
var passing = []string{"lag_seconds", "retained_log_bytes"}

// lacks says where one JSON value differs from another, except by having more fields. It is "" if nowhere.
func lacks(got, want any, at string) string {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name, value := range want {
			if diff := lacks(fields[name], value, at+"."+name); diff != "" && !slices.Contains(passing, name) {
				return diff
			}
		}
	case []any:
		items, _ := got.([]any)
		if len(items) != len(want) {
			return fmt.Sprintf("%s has %d items, and had %d", at, len(items), len(want))
		}
		for i := range want {
			if diff := lacks(items[i], want[i], fmt.Sprintf("%s[%d]", at, i)); diff != "" {
				return diff
			}
		}
	default:
		if got != want {
			return fmt.Sprintf("%s is %.200s, and was %.200s", at, fmt.Sprint(got), fmt.Sprint(want))
		}
	}
	return ""
}

func TestOnlyNewFieldsAreAllowed(t *testing.T) {
	for got, same := range map[string]bool{
		`{"a": [{"b": 1, "c": 2}], "d": 3}`: true, `{"a": [{"b": 2}]}`: false, `{"a": [{"b": "1"}]}`: false, `{"a": [{}]}`: false, `{"a": [{"b": 1}, {}]}`: false,
	} {
		if diff := lacks(documents(t, got), documents(t, `{"a": [{"b": 1}]}`), ""); (diff == "") != same {
			t.Errorf("%s: %q", got, diff)
		}
	}
}

// hasEveryKindOfRecord keeps a fixture from being written too poor.
func (r *restored) hasEveryKindOfRecord(t *testing.T) {
	first := string(r.fixture.get(t, "output/east/logdump-dirdat-aa000000000-json.txt"))
	for op := range strings.SplitSeq("INSERT,UPDATE,DELETE,TRUNCATE,MARKER,ABANDON,CREATE,LOAD BEGIN,LOAD END,LOAD DONE,DDL,SEQUENCES", ",") {
		if !strings.Contains(first, `"op":"`+op+`"`) {
			t.Errorf("the trail has no %s", op)
		}
	}
	for name, field := range map[string]string{
		"output/east/logdump-dirdat-aa000000000-json.txt": `"state":"absent"`,
		"output/east/discards-json.txt":                   `"waiting"`,
		"homes/east/dirdat/aa000000001":                   `"inside":true`,
		"homes/west/dirdat/bb000000000":                   `"encryption":`,
	} {
		if !bytes.Contains(r.fixture.get(t, name), []byte(field)) {
			t.Errorf("%s has no %s", name, field)
		}
	}
}

func (r *restored) printsTheSame(t *testing.T) {
	s := r.copyHomes(t)
	for name, stored := range r.fixture.below("output") {
		command, want, _ := strings.Cut(string(stored), "\n")
		got := s.named(path.Dir(name)).run(t, strings.Fields(command)...)
		got = strings.ReplaceAll(got, filepath.Dir(string(s.east.Home)), neutralDir)
		if diff := lacks(documents(t, got), documents(t, want), "output"); diff != "" {
			t.Errorf("in %s, strait %s: %s", path.Dir(name), command, diff)
		}
	}
	suite.RequirePhrases(t, s.east.ggsci(t, "INFO ER *, SHOWCH", "INFO CHAIN"), "EXTRACT CAP", "EXTRACT PMP", "REPLICAT REPPG")
	suite.RequirePhrases(t, s.sync.ggsci(t, "INFO ER *, SHOWCH"), "EXTRACT SYNCE", "REPLICAT SYNCR")
	// The exported key opens west's trail in another home.
	s.east.ggsci(t, "IMPORT MASTERKEY "+s.west.Path("shop.key"))
	suite.RequirePhrases(t, s.east.run(t, "logdump", s.west.Path("dirdat/bb000000000"), "--json"), `"table":"orders"`)
}

// appendsToTheTrail does what CAP would, if its source were there.
func (r *restored) appendsToTheTrail(t *testing.T) {
	east := r.copyHomes(t).east
	before := east.end(t, "dirdat/aa")
	writer, err := east.Trail("dirdat/aa").OpenWriter(trail.Origin{Group: "CAP"}, 1<<20)
	must(t, err)
	must(t, writer.Append(&change.Record{Op: change.OpMarker, Time: change.Now()}, 0))
	must(t, writer.Commit("FF/0"))
	must(t, writer.Sync())
	must(t, writer.Close())
	after := east.end(t, "dirdat/aa")
	if after.Serial != before.Serial+1 {
		t.Errorf("the trail ended at %+v, and now at %+v", before, after)
	}
	suite.RequirePhrases(t, east.run(t, "logdump", east.Trail("dirdat/aa").File(after.End.Seqno), "--json"), `"csn":"FF/0"`)
}

// appliesTheWholeTrail meets the load, which the stored groups are past.
func (r *restored) appliesTheWholeTrail(t *testing.T) {
	east, target := r.copyHomes(t).east, r.createPostgres(t, "fresh")
	east.put(t, "dirprm/fresh.prm", "REPLICAT fresh\nTARGETDB "+r.postgres.URL("fresh")+"\nCREATETABLES\nMAP public.*, TARGET public.*;\n")
	east.ggsci(t, "ADD REPLICAT fresh, EXTTRAIL ./dirdat/aa")
	east.startGroup(t, "replicat", "FRESH").stopAt(t, east.end(t, "dirdat/aa"))
	target.requireRows(t, r.facts.Rows["origin"])
	target.requireRows(t, r.facts.Rows["bulk"])
}

// resumesSync has Extract go on from its stored place in the binary log, with its stored definitions.
func (r *restored) resumesSync(t *testing.T) {
	s := r.copyHomes(t)
	s.sync.startGroup(t, "replicat", "SYNCR").stopAt(t, s.sync.end(t, "dirdat/aa"))
	target := s.sync.openSQLite(t)
	target.requireRows(t, r.facts.Rows["stock"])

	r.stock.exec(t, "INSERT INTO moves VALUES (7, 70); UPDATE parts SET note = 'upgraded'")
	s.sync.run(t, s.syncCommand(r.stockURL())...)
	for query := range r.facts.Rows["stock"] {
		target.requireRows(t, map[string][]string{query: r.stock.rows(t, query)})
	}
}

func (r *restored) resumesOnPostgres(t *testing.T) {
	east := r.copyHomes(t).east
	east.startGroup(t, "replicat", "REPPG").stopAt(t, east.end(t, "dirdat/aa"))
	r.shop.exec(t, "ALTER TABLE orders DROP CONSTRAINT positive")
	east.run(t, "discards", "--retry", "--yes")
	r.shop.requireRows(t, r.facts.Rows["origin"])
	r.shop.requireRows(t, r.facts.Rows["bulk"])
	if next := r.shop.value(t, "SELECT nextval('orders_id_seq')"); next != r.facts.NextOrder {
		t.Errorf("the sequence gives %s, and the source's %s", next, r.facts.NextOrder)
	}
	suite.RequirePhrases(t, east.ggsci(t, "DBLOGIN USERID "+r.postgres.RoleURL("shop", user, password), "INFO HEARTBEATTABLE"), "REPPG")
}

func (r *restored) resumesThePump(t *testing.T) {
	s := r.copyHomes(t)
	manager, address := s.west.startManager(t)
	s.pointPumpAt(t, address)
	end := s.east.end(t, "dirdat/aa")
	s.east.startGroup(t, "extract", "PMP").stopAt(t, end)
	s.west.startGroup(t, "replicat", "REPMY").stopAt(t, end)
	manager.stop(t)
	r.myShop.requireRows(t, r.facts.Rows["origin"])
}
