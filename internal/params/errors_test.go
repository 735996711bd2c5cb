package params

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
)

// requireDiagnostics checks that each diagnostic begins as wanted.
func requireDiagnostics(t *testing.T, got []Diagnostic, want ...string) {
	t.Helper()
	matches := len(got) == len(want)
	for i := 0; matches && i < len(got); i++ {
		matches = strings.HasPrefix(got[i].String(), want[i])
	}
	if !matches {
		t.Errorf("got:\n%v\nwant:\n%s", Errors(got), strings.Join(want, "\n"))
	}
}

func loadErrors(t *testing.T, pairs ...string) Errors {
	t.Helper()
	_, err := load(t, pairs...)
	problems, _ := errors.AsType[Errors](err)
	return problems
}

func TestEveryErrorAtOnce(t *testing.T) {
	requireDiagnostics(t, loadErrors(t, "a", `EXTRACT muchtoolong
USERIDALIAS src
  EXTRAIL ./dirdat/aa
TABLE a
TABLE "é", COLMAP (USEDEFAULTS,
   a = @IF (b, 'x;', 1)), SQLPREDICATE(a > 1);
TABLE "open;
TRANLOGOPTIONS DBLOGREADER EXCLUDUSER gg
MAP a, TARGET b;
OBEY b`, "b", "\nSHOWSYNTAX"),
		"a:1:9: a group's name has up to 8",
		`a:3:3: "EXTRAIL" is not a parameter. Did you mean EXTTRAIL?`,
		"a:4:1: TABLE must end with a semicolon",
		"a:5:12: COLMAP is refused",
		"a:6:27: SQLPREDICATE is refused",
		"a:7:7: a quote is not closed",
		`a:8:28: "EXCLUDUSER" is not expected in TRANLOGOPTIONS. Did you mean EXCLUDEUSER?`,
		"a:9:1: MAP is a parameter for Replicat, and this file is for Extract",
		"b:2:1: SHOWSYNTAX is refused")
}

func TestWhatIsMissing(t *testing.T) {
	requireDiagnostics(t, loadErrors(t, "a", "INITIALLOAD"),
		"a:1:1: the file does not name its group", "a:1:1: the file names no tables", "a:1:1: the file names no trail", "a:1:1: the file gives no connection")
	requireDiagnostics(t, loadErrors(t, "a", leastReplicat+"SPECIALRUN"), "a:1:1: the file names no trail for the load")
	requireDiagnostics(t, loadErrors(t, "a", "-- nothing"), "a:1:1: nothing says what this file is for")
	if _, err := Load("absent.prm", ".", Any); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}

func TestWrongStatements(t *testing.T) {
	for _, c := range []struct{ before, line, want string }{
		{leastExtract, "EXTTRAIL bb", "5:1: only one EXTTRAIL or RMTTRAIL or EXTFILE may be given, and there is one at a:3"},
		{leastExtract, "TABLE a, b;", `5:10: "b" is not expected in TABLE`},
		{leastExtract, "TABLE 'a';", "5:7: a table's name takes double quotes"},
		{leastExtract, "TABLE “a”;", "5:7: this has a curly quote"},
		{leastExtract, "TABLE caf\xe9;", "5:7: this is not UTF-8"},
		{leastExtract, "TABLE a.b.c.d;", `5:7: "a.b.c.d" is not a table pattern`},
		{leastExtract, "TABLE #s.a;", "5:7: no macro of this name"},
		{leastExtract, "SETENV (A = b", "5:8: this parenthesis is not closed"},
		{leastExtract, "SETENV A = b", "5:1: write: SETENV (NAME = value)"},
		{leastExtract, "USERID u", "2:1: USERIDALIAS stands for a user"},
		{leastExtract, "DBOPTIONS SUPPRESSTRIGGERS", "5:11: SUPPRESSTRIGGERS is an option for Replicat"},
		{leastExtract, "DYNAMICRESOLUTION IGNOREDELETES", `5:19: "IGNOREDELETES" is not expected`},
		{leastExtract, "TRANLOGOPTIONS ALTARCHIVELOGDEST PRIMARY /a EXCLUDETAG 00", "5:45: EXCLUDETAG is refused"},
		{leastExtract, "OBEY absent", `5:6: there is no file "absent"`},
		{leastExtract, "MACRO #m BEGIN", `5:1: this MACRO has no "END;"`},
		{leastExtract, "MACRO #m PARAMS (#a) BEGIN END; #m()", "5:33: macro #m takes 1 value, and is given 0"},
		{leastReplicat, "MAP a;", "4:1: MAP needs one TARGET"},
		{leastReplicat, "MAP a, TRAGET b;", `4:8: "TRAGET" is not expected in MAP. Did you mean TARGET?`},
		{leastReplicat, "END RUNTIME", "4:1: END is refused without SPECIALRUN"},
		{leastReplicat, "ASSUMETARGETDEFS OVERRIDE", "4:18: OVERRIDE is refused"},
		{leastReplicat, "TARGETDB LIBFILE libggjava.so SET property=a.props", "4:10: LIBFILE is refused"},
		{leastReplicat, "GROUPTRANSOPS 0", "4:15: GROUPTRANSOPS needs a whole number from 1"},
		{"EXTRACT e\nEXTTRAIL aa\nTABLE t;\n", "USERID u, PASSWORD AACAAA, ENCRYPTKEY k", "4:28: ENCRYPTKEY is refused"},
		{"EXTRACT e\nUSERID u\nTABLE t;\n", "EXTTRAIL ./dirdat/abc", "4:10: a trail is a directory and a prefix"},
		{"PORT 1\n", "PURGEOLDEXTRACTS ./dirdat/*, NOUSECHECKPOINTS", "2:30: NOUSECHECKPOINTS is refused"},
		{"PORT 1\n", "AUTORESTART ER *, RETRIES", "2:1: AUTORESTART needs a number"},
	} {
		requireDiagnostics(t, loadErrors(t, "a", c.before+c.line), "a:"+c.want)
	}
}

func TestWarnings(t *testing.T) {
	requireDiagnostics(t, mustLoad(t, "a", leastReplicat+`ASSUMETARGETDEFS
SETENV (ORACLE_SID = "orcl")
BATCHSQL BATCHESPERQUEUE 20, OPSPERQUEUE 10
DBOPTIONS LOBWRITESIZE 9
EXTTRAIL aa`).Warnings,
		"a:4:1: ASSUMETARGETDEFS does nothing. The trail carries", "a:5:9: ORACLE_SID does nothing", "a:6:10: BATCHESPERQUEUE does nothing",
		"a:6:30: OPSPERQUEUE does nothing", "a:7:11: LOBWRITESIZE does nothing", "a:8:1: EXTTRAIL does nothing here")
}

func TestPasswordsAreNeverShown(t *testing.T) {
	t.Setenv("STRAIT_TEST_PASSWORD", "hunter2")
	for _, line := range []string{
		"USERID u, PASSWORD hunter2", `USERID u PASSWORD "x hunter2"`, "USERID u PASSWORD x hunter2", "USERID u PASSWORD x,hunter2",
		"USERID u PASSWORD 'hunter2", "USERID u, PASWORD hunter2", "USERID u hunter2", "USERID u PASSWORD\nhunter2", "USERID u PASSWORD=hunter2",
		"USERID u PASSWORD #hunter2", "USRID u PASSWORD hunter2", "USERID u/hunter2", "USERID u/hunter2@db", "USERID u PASSWORD &\nhunter2",
		"SOURCEDB postgres://u:hunter2@h/db", "SOURCEDB 'postgres://u:a@/ hunter2@h/db'", "SOURCEDB postgres://h/db?password=hunter2",
		"SOURCEDB postgres://u@x:hunter2@h/db", "SOURCEDB postgres://u:hunter2", "SOURCEDB u:hunter2@h", `SOURCEDB "host=h password=hunter2"`, "postgres://u:hunter2@h/db",
		"USERID u\nTABLE postgres://u:hunter2@h/db;", "USERID u\nOBEY postgres://u:hunter2@h/db",
		"USERID u\nSETENV (PGPASSWORD = hunter2)", "USERID u\nSETENV PGPASSWORD=a;hunter2", "USERID u\nSETENV (DB=postgres://u:hunter2@h/db)",
		"USERID u\nGETENV (STRAIT_TEST_PASSWORD)", "USERID u\nTRANLOGOPTIONS ASMUSER sys@asm, ASMPASSWORD hunter2",
		"MACRO #m PARAMS (#p) BEGIN USERID u PASSWORD #p END;\n#m(hunter2)",
	} {
		for _, text := range []string{"EXTRACT e\nEXTTRAIL aa\nTABLE t;\n" + line, "PORT 1\n" + line} {
			file, err := parse("a", text, t.TempDir(), Any)
			shown := fmt.Sprint(err)
			if err == nil {
				shown = fmt.Sprint(file.Listing, file.Warnings)
			}
			if strings.Contains(strings.ToLower(shown), "hunter2") {
				t.Errorf("%s\nshows %s", text, shown)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	doubling := "MACRO #m0 BEGIN END;\n"
	for i := 1; i < deepestNesting; i++ {
		doubling += fmt.Sprintf("MACRO #m%d BEGIN %s END;\n", i, strings.Repeat(fmt.Sprintf("#m%d ", i-1), 10))
	}
	for _, c := range []struct{ text, want string }{
		{strings.Repeat(" ", largestFile), "the file is larger than 1 MB"},
		{"OBEY a\nOBEY a", "files are nested more than 16 deep"},
		{"MACRO #m BEGIN OBEY b END;\n#m", "files are nested more than 16 deep"},
		{"MACRO #m BEGIN #m #m END;\n#m", "macros are nested more than 16 deep"},
		{doubling + "#m15", "come to more than 4 MB"},
		{"MACRO #m PARAMS (#a) BEGIN #m(" + strings.Repeat("x#a.", 5000) + ") END;\n#m(x)", "come to more than 4 MB"},
		{strings.Repeat("OBEY empty\n", 5000), "come to more than 4 MB"},
		{"TABLE a, FILTER " + strings.Repeat("(", 1000), "parentheses are nested more than 32 deep"},
		{strings.Repeat("nonsense\n", 50_000), "there are more than 100 errors"},
	} {
		got := loadErrors(t, "a", leastExtract+c.text, "b", "#m", "empty", "")
		if !strings.Contains(got.Error(), c.want) || len(got) > mostErrors+1 {
			t.Errorf("%.40q: want %q, got %d errors: %.500v", c.text, c.want, len(got), got)
		}
	}
}

// FuzzLoad checks that any text gives a complete file, or errors with places.
func FuzzLoad(f *testing.F) {
	for _, seed := range []string{
		shopExtract, leastReplicat + "REPERROR (DEFAULT, ABEND)\nDISCARDFILE x PURGE MAXBYTES 9\nBATCHSQL TRACE",
		leastExtract + "MACRO #m PARAMS (#a, #b) BEGIN TABLE #a.#b; END;\n#m(s, {t})\nGETENV (A)",
		"PORT 1\nAUTORESTART ER *, WAITSECONDS 1\nPURGEOLDEXTRACTS a*, MINKEEPDAYS 1\nLAGINFOHOURS 1", "CHECKPOINTTABLE a.b",
	} {
		f.Add(seed)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		if upper := strings.ToUpper(text); strings.Contains(upper, "OBEY") || strings.Contains(upper, "INCLUDE") {
			t.Skip("it could name any file on this machine")
		}
		file, err := parse("a", text, dir, Any)
		if err == nil {
			if file.Kind == Any || file.Kind == ExtractFile && (file.Process.Trail == "" || len(file.Extract.Tables.Include) == 0) {
				t.Fatalf("accepted an incomplete file: %+v", file)
			}
			return
		}
		problems, _ := errors.AsType[Errors](err)
		for _, d := range problems {
			if d.File != "a" || d.Line < 1 || d.Column < 1 || strings.ContainsAny(d.Text, "\n\x1b") {
				t.Fatalf("a malformed diagnostic: %#v", d)
			}
		}
		if len(problems) == 0 || len(problems) > mostErrors+1 {
			t.Fatalf("%d errors in %v", len(problems), err)
		}
	})
}
