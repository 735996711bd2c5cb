package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestGGSCIScripts(t *testing.T) {
	t.Parallel()
	c := newConsole(t)
	c.program = []string{filepath.Join(t.TempDir(), "ggsci")}
	must(t, os.Symlink(string(straitBinary(t)), c.program[0]))
	c.run("CREATE SUBDIRS", "SHELL ls", "HELP", "HELP ADD REPLICAT", "HELP INITIALLOAD", "VERSIONS", "HISTORY", "! 2", "EXIT", "NONSENSE").says(
		"Strait Replication Command Interpreter", "Creating subdirectories", "dirchk", "dirprm", "INFO CHAIN", "EXTSEQNO", "Copies a table's rows",
		"Operating System:", "SHELL ls", "SHELL ls", "dirchk")

	// A pipe goes on after a failure, and reports it at the end.
	c.refuse("START nobody", "INFO MGR").says("NOBODY does not exist", "Manager is DOWN!", "1 of 2 commands failed")
	c.refuse("LIST TABLES *").says("Use DBLOGIN")

	script, err := os.ReadFile("testdata/ggsci/groups.oby")
	must(t, err)
	for _, text := range []string{string(script), "\ufeff" + strings.ReplaceAll(string(script), "\n", "\r\n")} {
		c.write("dirprm/groups.oby", text)
		c.run("OBEY ./dirprm/groups.oby").says("EXTRACT added.", "EXTTRAIL added.", "REPLICAT added.", "File Size: 10M",
			"EXTRACT STOPPED CAP1", "REPLICAT STOPPED APP1", "Deleted EXTRACT CAP1.", "Deleted REPLICAT APP1.")
	}

	c.write("dirprm/groups.oby", strings.ReplaceAll(string(script), "\n", "\r"))
	c.refuse("OBEY ./dirprm/groups.oby").says("line 1 holds a carriage return")

	c.write("outer.oby", "OBEY inner.oby")
	c.write("inner.oby", "INFO MGR")
	c.write("loop.oby", "OBEY loop.oby", "OBEY loop.oby")
	c.refuse("OBEY outer.oby").says("outer.oby:1", "only after ALLOWNESTED").omits("DOWN")
	c.refuse("ALLOWNESTED", "OBEY outer.oby", "NOALLOWNESTED", "OBEY outer.oby").says("Manager is DOWN!", "only after ALLOWNESTED")
	c.refuse("ALLOWNESTED", "OBEY loop.oby").says("nested more than 16 deep")
}

func TestGGSCIKeepsCredentials(t *testing.T) {
	t.Parallel()
	c := newConsole(t, asOwner)
	key := filepath.Join(t.TempDir(), "key")
	c.env = []string{"STRAIT_KEY_FILE=" + key}
	c.run("ADD CREDENTIALSTORE", "ALTER CREDENTIALSTORE ADD USER "+userAtAddress(c.source)+", PASSWORD wrong, ALIAS src",
		"ALTER CREDENTIALSTORE ADD USER "+c.target.URL()+" ALIAS tgt DOMAIN dw", "INFO CREDENTIALSTORE").says(
		"Credential store created.", "Credential store altered.", "Alias: src", "Userid: "+userAtAddress(c.source), "Domain: dw", "Alias: tgt")
	c.refuse("DBLOGIN USERIDALIAS src").says("password authentication failed").omits("PGPASSWORD")
	c.refuse("DBLOGIN USERID "+userAtAddress(c.source)).says("password authentication failed", "set PGPASSWORD")
	c.refuse(storeLogin(c.source, "src")).says("use REPLACE USER")
	c.run(strings.Replace(storeLogin(c.source, "src"), "ADD", "REPLACE", 1), "DBLOGIN USERIDALIAS src", "VERSIONS", "DBLOGIN USERIDALIAS tgt DOMAIN dw", "HISTORY").says(
		"Successfully logged into database.", "as "+c.source.role+"@"+c.source.name, fmt.Sprint(" ", c.source.server.MajorVersion(), "."), "as "+c.target.role)
	c.refuse(storeLogin(c.source, "x")+", NONSENSE", "DBLOGIN USERID "+c.source.URL()+" NONSENSE", "VIEW GGSEVT").says("GGSCI command", "ALTER CREDENTIALSTORE")

	if _, err := os.Stat(key); err != nil || c.read("dircrd/key") != "" {
		t.Errorf("the key should be outside the home alone: %v", err)
	}
	withKey := c.env
	c.env = nil
	c.refuse("DBLOGIN USERIDALIAS src").says("STRAIT_KEY_FILE")
	c.env = withKey
	c.refuse("ALTER CREDENTIALSTORE DELETE USER src", "DBLOGIN USERIDALIAS src").says("Credential store altered.", "ERROR", "src")
	c.refuse("DELETE CREDENTIALSTORE", "INFO CREDENTIALSTORE").says("Credential store deleted.", "there is no credential store")
}

func TestGGSCIPreparesDatabasesThroughODBCAndAddresses(t *testing.T) {
	t.Parallel()
	c := newConsole(t)
	c.execBoth(`CREATE TABLE a (n int); CREATE TABLE b (n int PRIMARY KEY)`)
	c.ownSecrets["odbc.ini"], c.ownSecrets["dirprm/app1.prm"] = true, true
	c.write("odbc.ini", "[shop]", "Driver=/opt/none.so", "HostName=127.0.0.1", fmt.Sprint("PortNumber=", c.source.server.Port()),
		"Database="+c.source.name, "LogonID="+c.source.role, "Password="+c.source.password)
	const source = "DBLOGIN SOURCEDB shop"
	target := fmt.Sprintf("TARGETDB %s@127.0.0.1:%d, USERID %s, PASSWORD %s", c.target.name, c.target.server.Port(), c.target.role, c.target.password)

	identities := func(want string, commands ...string) answer {
		t.Helper()
		output := c.run(append([]string{source}, commands...)...)
		if got := c.source.Text(`SELECT string_agg(relreplident::text, '' ORDER BY relname) FROM pg_class WHERE relname IN ('a', 'b')`); got != want {
			t.Fatalf("after %q the replica identities are %s, want %s", commands, got, want)
		}
		return output
	}
	identities("dd", "LIST TABLES public.*", "INFO TRANDATA public.a").says("public.a public.b Found 2 tables", "disabled for table public.a")
	identities("df", "ADD TRANDATA public.b ALLCOLS").says("enabled for table public.b", "Columns logged: ALL")
	identities("dd", "DELETE TRANDATA public.b")
	identities("ff", "ADD SCHEMATRANDATA public ALLCOLS")
	identities("dd", "DELETE SCHEMATRANDATA public")
	identities("fd", "ADD SCHEMATRANDATA public", "INFO SCHEMATRANDATA public").says("public.a", "Columns logged: ALL", "public.b", "Columns logged: n")

	c.write("dirprm/cap1.prm", "EXTRACT cap1", `SETENV (ODBCINI="`+c.path("odbc.ini")+`")`, "SOURCEDB shop", "EXTTRAIL ./dirdat/aa", "TABLE public.*;")
	c.editWith("REPLICAT app1\n" + target + " NONSENSE\nMAPP public.*, TARGET public.*;\n")
	c.refuse("EDIT PARAMS app1").says("app1.prm:3", "MAP")
	c.editWith("REPLICAT app1\n" + target + "\n" + mapAll + "\n")
	c.run("EDIT PARAMS app1", "DBLOGIN "+target, "ADD CHECKPOINTTABLE public.ckpt", addExtract, addTrail, addReplicat+", CHECKPOINTTABLE public.ckpt", "START MGR", "START *").
		says("Successfully created checkpoint table public.ckpt.", "Manager started.")
	c.insert(1)
	c.requireRows("a", "1")
	c.run("VIEW PARAMS app1", "VIEW REPORT app1", "VIEW REPORT MGR", "VIEW GGSEVT", "INFO *, DETAIL").says("PASSWORD ****", mapAll, "REPLICAT APP1 started", "Manager started")

	c.refuse("DBLOGIN "+target, "INFO CHECKPOINTTABLE public.ckpt", "DELETE CHECKPOINTTABLE public.ckpt").says("public.ckpt exists", "APP1", "checkpoints of APP1")
	c.run("STOP *", "DELETE app1", "DBLOGIN "+target, "DELETE CHECKPOINTTABLE public.ckpt").says("Successfully deleted checkpoint table public.ckpt.")
	if c.target.HasTable("public.ckpt") {
		t.Error("the checkpoint table is still there")
	}
}

func TestGGSCITakesOverASyncHome(t *testing.T) {
	t.Parallel()
	c := newConsole(t)
	c.source.Exec(`CREATE TABLE a (n int); INSERT INTO a VALUES (1)`)
	sync := c.startSync("--yes")
	c.requireRows("a", "1")
	c.run("INFO ALL", "STATS syncr, TOTAL", "VIEW PARAMS synce").says("MANAGER STOPPED", "EXTRACT RUNNING SYNCE", "REPLICAT RUNNING SYNCR", "Total inserts 1.00", "INITIALLOAD")
	sync.Stop()
	c.running = nil

	c.insert(2)
	c.run("START MANAGER", "START ER *")
	c.requireRows("a", "1 2")
	c.run("STOP ER *", "DELETE syncr", "DELETE synce", "UNREGISTER EXTRACT synce")
	c.requireNothingLeft()
	if identity := c.source.Text(`SELECT relreplident::text FROM pg_class WHERE relname = 'a'`); identity != "d" {
		t.Errorf("the replica identity that sync set is still %q", identity)
	}
}
