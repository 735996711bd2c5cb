package params

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"strait/internal/change"
)

// The least that each kind of group needs. A test's own lines begin at line 5 and 4.
const (
	leastExtract  = "EXTRACT e\nUSERIDALIAS src\nEXTTRAIL ./dirdat/aa\nTABLE t;\n"
	leastReplicat = "REPLICAT r\nUSERIDALIAS dst\nMAP t, TARGET t;\n"
)

// writeFiles makes a home from pairs of a path and its text.
func writeFiles(t *testing.T, pairs ...string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	for pair := range slices.Chunk(pairs, 2) {
		path := filepath.Join(dir, pair[0])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(pair[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// load reads the first of the files, with paths relative to the home.
func load(t *testing.T, pairs ...string) (*File, error) {
	t.Helper()
	t.Chdir(writeFiles(t, pairs...))
	return Load(pairs[0], ".", Any)
}

func mustLoad(t *testing.T, pairs ...string) *File {
	t.Helper()
	file, err := load(t, pairs...)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func requireEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

const shopExtract = `-- It's the shop.
COMMENT "unbalanced (
extract Cap1;
setenv ( ODBCINI = "/etc/my odbc.ini" )
SETENV (A='it''s')
SETENV(B=x.y)
SourceDB shop@db1:3306 userid c##gg , password a#b;c(-- -- the login
EXTTRAIL	.\dirdat\k1
GETTRUNCATES; INITIALLOAD
REPORTCOUNT EVERY 5 MINUTES, & -- continued
  RATE
TABLEEXCLUDE public.tmp*
TABLE public."Odd, name; -- #x &";
TABLE &
  pdb.sales.*
;
TABLE password; TABLE
  report;`

func TestExtractInEveryForm(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(shopExtract)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"plain": shopExtract, "CRLF": strings.ReplaceAll(shopExtract, "\n", "\r\n"), "BOM": "\uFEFF" + shopExtract, "UTF-16": utf16,
		"blank lines": strings.ReplaceAll(shopExtract, "\n", " \n\n"), "Latin-1 comment": "-- caf\xe9\n" + shopExtract,
	} {
		t.Run(name, func(t *testing.T) {
			file := mustLoad(t, "a.prm", text)
			requireEqual(t, file.Kind, ExtractFile)
			requireEqual(t, file.Process, Process{
				Group: "CAP1", Trail: "./dirdat/k1", Login: Login{Database: "shop@db1:3306", User: "c##gg", Password: "a#b;c(--"},
				Env:         map[string]string{"ODBCINI": "/etc/my odbc.ini", "A": "it's", "B": "x.y"},
				ReportCount: ReportCount{Every: 5 * time.Minute, Rate: true},
			})
			requireEqual(t, fmt.Sprint(file.Extract.Tables.Include), `[public."Odd, name; -- #x &" sales.* password report]`)
			requireEqual(t, fmt.Sprint(file.Extract.Tables.Exclude), `[public.tmp*]`)
			requireEqual(t, file.Extract.InitialLoad, true)
			requireEqual(t, len(file.Warnings), 1)
		})
	}
}

// sync compares the patterns that it wrote with those that it reads back.
func TestPatternsKeepTheirText(t *testing.T) {
	for _, pattern := range []string{`*.*`, `Orders`, `"a""b".c?`, `"a.b"."c.d"`, `it's`, `a--b`, `a(1)`, `a=b`, `a#b$`, `größe`, `table`, `comment`, `target`} {
		file := mustLoad(t, "a.prm", leastExtract+"TABLEEXCLUDE "+pattern+";\nTABLE "+pattern+";\n")
		requireEqual(t, file.Extract.Tables.Include[1].String(), pattern)
		requireEqual(t, file.Extract.Tables.Exclude[0].String(), pattern)
	}
}

func TestReplicat(t *testing.T) {
	file := mustLoad(t, "a.prm", `REPLICAT app1
TARGETDB dw, USERIDALIAS dst DOMAIN "live"
DBOPTIONS HOST db2, CONNECTIONPORT 5433 SUPPRESSTRIGGERS
REPERROR (DEFAULT, ABEND)
reperror(default,abend)
reperror default,abend
BATCHSQL
NOHANDLECOLLISIONS
CREATETABLES
REPORTCOUNT 1000 RECORDS
DISCARDFILE ./dirrpt/app1.dsc, PURGE, MEGABYTES 3
MAPEXCLUDE s.x;
MAP s.*,TARGET d.*;
MAP s.a
    TARGET d."B";`)
	requireEqual(t, file.Process, Process{
		Group: "APP1", Login: Login{Alias: "dst", Domain: "live", Database: "dw", Host: "db2", Port: 5433}, ReportCount: ReportCount{Records: 1000},
	})
	maps := file.Replicat.Maps
	requireEqual(t, fmt.Sprint(len(maps.Maps), maps.Maps[0].Source, maps.Maps[0].Target, maps.Maps[1].Source, maps.Maps[1].Target, maps.Exclude), `2 s.* d.* s.a d."B" [s.x]`)
	requireEqual(t, file.Replicat, Replicat{
		Maps: file.Replicat.Maps, CreateTables: true, SuppressTriggers: true, Tuning: DefaultTuning,
		Discard: DiscardFile{Path: "./dirrpt/app1.dsc", Purge: true, Size: 3 << 20},
	})
	requireEqual(t, file.Warnings, nil)
}

func TestTasksNeedNoGroup(t *testing.T) {
	const url = "postgres://u:p@h1,h2/db?sslmode=disable&a=b"
	file := mustLoad(t, "a.prm", "SOURCEISTABLE\nSOURCEDB "+url+"\nINITIALLOADOPTIONS USESNAPSHOT\nEXTFILE ./dirdat/load.dat, MEGABYTES 2 PURGE\nTABLE t;")
	requireEqual(t, file.Process, Process{Task: true, Trail: "./dirdat/load.dat", Login: Login{Database: url}})
	requireEqual(t, file.Extract, Extract{Tables: file.Extract.Tables, Rules: file.Extract.Rules, FileSize: 2 << 20, Purge: true})

	file = mustLoad(t, "a.prm", "SPECIALRUN\nEND RUNTIME\nUSERID u@h/db\nPASSWORD 'a, b'\nEXTFILE ./dirdat/ld\nMAP c.*.*, TARGET *.*;")
	requireEqual(t, file.Kind, ReplicatFile)
	requireEqual(t, file.Process, Process{Task: true, Trail: "./dirdat/ld", Login: Login{User: "u@h/db", Password: "a, b"}})
}

func TestExtFileAloneMakesATask(t *testing.T) {
	file := mustLoad(t, "a.prm", "REPLICAT ld\nEND RUNTIME\nUSERIDALIAS a\nEXTFILE ./dirdat/ld\nMAP *.*, TARGET *.*;")
	requireEqual(t, file.Process.Task, true)
}

func TestManager(t *testing.T) {
	file := mustLoad(t, "MGR.prm", `PORT 7809
DYNAMICPORTLIST 7810-7820, 7830
AUTOSTART ER sync?
AUTORESTART EXTRACT *
AUTORESTART REPLICAT r*, RETRIES 0, WAITSECONDS 10, RESETMINUTES 5
PURGEOLDEXTRACTS ./dirdat/aa*, USECHECKPOINTS, MINKEEPFILES 3
PURGEOLDEXTRACTS /trails/*, MINKEEPDAYS 2, MINKEEPHOURS 5, MINKEEPFILES 9
CHECKMINUTES 3
LAGREPORTHOURS 1
LAGINFOMINUTES 0
LAGCRITICALSECONDS 45`)
	requireEqual(t, file.Manager, Manager{
		Port: 7809, AutoStart: []GroupPattern{{Any, "SYNC?"}},
		AutoRestart: []AutoRestart{
			{GroupPattern{ExtractFile, "*"}, 2, 2 * time.Minute, 2 * time.Hour},
			{GroupPattern{ReplicatFile, "R*"}, 0, 10 * time.Second, 5 * time.Minute},
		},
		Purges:     []Purge{{"./dirdat/aa*", 3, 0, false}, {"/trails/*", 1, 5 * time.Hour, false}},
		PurgeEvery: 3 * time.Minute, LagEvery: time.Hour, LagInfo: new(time.Duration(0)), LagCritical: new(45 * time.Second),
	})
	requireEqual(t, len(file.Warnings), 2)
	requireEqual(t, mustLoad(t, "mgr.prm", "").Kind, ManagerFile)
	requireEqual(t, mustLoad(t, "other.prm", "PORT 1").Kind, ManagerFile)
}

func TestGlobals(t *testing.T) {
	file := mustLoad(t, "GLOBALS", "CHECKPOINTTABLE GG.\"Chk\"\nTRAIL_SEQLEN_6D")
	requireEqual(t, file.Globals, Globals{CheckpointTable: change.TableName{Schema: "gg", Name: "Chk"}, SixDigits: true})
}

func TestMacrosAndIncludes(t *testing.T) {
	t.Setenv("STRAIT_TEST_REGION", "north")
	file := mustLoad(t,
		"elsewhere/a.prm", "REPLICAT r\nINCLUDE lib.mac\nOBEY beside.oby;\nobey \"last.oby\"\nGETENV (STRAIT_TEST_REGION)",
		"lib.mac", `MACRO #login PARAMS (#name, #secret)
BEGIN
USERID c##name_#name, PASSWORD #secret
END;
MACRO #schema BEGIN dw END;
MACRO #map PARAMS (#t, #rest) BEGIN MAP s.#t, TARGET #schema.#t #rest; END;
MACRO #two
BEGIN
  #map(a,)
  #MAP ("B #t",
        {, NOHANDLECOLLISIONS})
END;`,
		"elsewhere/lib.mac", "the home comes first",
		"elsewhere/beside.oby", "#login(x, 'p w')\n#two()",
		"dirprm/beside.oby", "the file's own directory comes second",
		"dirprm/last.oby", "MAP z, TARGET #schema().z;")
	requireEqual(t, file.Process.Login, Login{User: "c##name_x", Password: "p w"})
	requireEqual(t, file.Listing, []string{
		"REPLICAT r", "USERID c##name_x, PASSWORD ********", "MAP s.a, TARGET dw.a;", `MAP s."B #t", TARGET dw."B #t" , NOHANDLECOLLISIONS;`,
		"MAP z, TARGET dw.z;", `GETENV (STRAIT_TEST_REGION = "north")`,
	})
}
