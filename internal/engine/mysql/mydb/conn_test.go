package mydb_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"log"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"strait/internal/change"
	"strait/internal/engine/mysql/localserver"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/retry"
)

var (
	server       *localserver.Server
	certificates string
)

func TestMain(m *testing.M) {
	certificates = must(os.MkdirTemp("", "strait-certificates-"))
	defer os.RemoveAll(certificates)
	check(os.Chmod(certificates, 0o755)) // the server may run as another user
	own := writeCertificate("own")
	server = must(localserver.New(context.Background(), localserver.Options{Settings: map[string]string{"ssl_cert": own, "ssl_key": own, "ssl_ca": own}}))
	defer server.Close()
	check(server.Exec(context.Background(), "CREATE DATABASE d"))
	m.Run()
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// writeCertificate makes a file with a key and a certificate for the server's address that signs itself.
func writeCertificate(name string) string {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.ParseIP(localserver.Host)}, IsCA: true, BasicConstraintsValid: true}
	template.Subject.CommonName = name
	path := filepath.Join(certificates, name)
	check(os.WriteFile(path, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})...), 0o644))
	return path
}

func connect(t *testing.T) *mydb.Conn {
	conn := must(must(mydb.Parse(server.URL("d"))).Connect(t.Context(), mydb.Options{}))
	t.Cleanup(conn.Close)
	return conn
}

func TestTLS(t *testing.T) {
	own, other := filepath.Join(certificates, "own"), writeCertificate("other")
	check(server.Exec(t.Context(), "CREATE USER IF NOT EXISTS certified REQUIRE X509; GRANT SELECT ON d.* TO certified"))
	root, certified := server.URL("d")+"?", server.UserURL("d", "certified", "")+"?"
	for url, want := range map[string]string{
		root:                       "encrypted true",
		root + "ssl-mode=disabled": "encrypted false",
		root + "ssl-ca=" + own:     "encrypted true",
		root + "ssl-ca=" + other:   "unknown authority",
		root + "ssl-mode=verify_identity&ssl-ca=" + own:   "encrypted true",
		root + "ssl-mode=verify_identity":                 "unknown authority",
		certified:                                         "Access denied",
		certified + "ssl-cert=" + own + "&ssl-key=" + own: "encrypted true",
	} {
		conn, err := must(mydb.Parse(url)).Connect(t.Context(), mydb.Options{})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint("encrypted ", conn.Facts.Encrypted)
			conn.Close()
		}
		if !strings.Contains(got, want) || retry.IsTransient(err) {
			t.Errorf("%s gave %s (transient: %v), want %s", url, got, retry.IsTransient(err), want)
		}
	}
}

func TestOnlyALoginWithoutAPasswordIsToldHowToGiveOne(t *testing.T) {
	t.Setenv("MYSQL_PWD", "")
	check(server.Exec(t.Context(), "CREATE USER IF NOT EXISTS guarded IDENTIFIED BY 'right'"))
	for _, password := range []string{"", "wrong"} {
		_, err := must(mydb.Parse(server.UserURL("d", "guarded", password))).Connect(t.Context(), mydb.Options{})
		if !mydb.Is(err, mydb.AccessDenied) || strings.Contains(err.Error(), "MYSQL_PWD") != (password == "") {
			t.Errorf("the password %q gave %v", password, err)
		}
	}
}

func TestALostConnectionStaysLost(t *testing.T) {
	conn, other := connect(t), connect(t)
	if conn.Facts != other.Facts {
		t.Errorf("two connections to one server have the facts %v and %v", conn.Facts, other.Facts)
	}
	if err := mydb.Run(t.Context(), conn, "SELECT nothing"); !mydb.Is(err, 1054) || retry.IsTransient(err) {
		t.Errorf("a wrong statement gave %v", err)
	}
	conn.Abort()
	for range 3 {
		if err := mydb.Run(t.Context(), conn, "DO 1"); !retry.IsTransient(err) {
			t.Errorf("a statement on a killed connection gave %v", err)
		}
	}
}

func TestCancellingEndsTheStatement(t *testing.T) {
	conn, other := connect(t), connect(t)
	running := func() bool {
		return must(mydb.Value[bool](t.Context(), other, "SELECT COUNT(*) > 0 FROM information_schema.PROCESSLIST WHERE INFO LIKE 'DO BENCHMARK%'"))
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- mydb.Run(ctx, conn, "DO BENCHMARK(1000000000000, RAND())") }()
	for !running() {
		time.Sleep(time.Millisecond)
	}
	if cancel(); <-done == nil {
		t.Error("the cancelled statement succeeded")
	}
	for deadline := time.Now().Add(time.Minute); running(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the statement is still running")
		}
	}
}

func TestAbortSparesWhoeverHasTheNumberAfterARestart(t *testing.T) {
	id := func(conn *mydb.Conn) int { return must(mydb.Value[int](t.Context(), conn, "SELECT CONNECTION_ID()")) }
	var old *mydb.Conn
	for old == nil || id(old) < 30 { // beyond those that a start uses
		old = connect(t)
	}
	number := id(old)
	server.Kill()
	check(server.Start(t.Context()))
	heir := connect(t)
	for id(heir) < number {
		heir = connect(t)
	}
	if old.Abort(); id(heir) != number {
		t.Errorf("no connection got the number %d", number)
	}
}

func TestCatalog(t *testing.T) {
	conn, name := connect(t), change.TableName{Schema: "d", Name: "odd` (na,me"}
	check(mydb.Run(t.Context(), conn, "DROP TABLE IF EXISTS "+mydb.Qualified(name), "CREATE TABLE "+mydb.Qualified(name)+` (
		id MEDIUMINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, `+"`u``p)`"+` MEDIUMINT UNSIGNED INVISIBLE, d DECIMAL(9,2) DEFAULT -1.5,
		s CHAR(3) COLLATE utf8mb4_bin NOT NULL DEFAULT 'a''', e ENUM('😀', 'a,''b\\', '') COLLATE utf8mb4_bin, j JSON, b BLOB, bits BIT(9),
		at TIMESTAMP(2) NULL DEFAULT CURRENT_TIMESTAMP(2) ON UPDATE CURRENT_TIMESTAMP(2), g DOUBLE AS (d * 2), UNIQUE KEY u (b(7), s DESC),
		CONSTRAINT `+"`ON DELETE CASCADE` FOREIGN KEY (`u``p)`) REFERENCES "+mydb.Qualified(name)+" (id) ON UPDATE SET NULL)"))
	var got []string
	for _, c := range must(mydb.Columns(t.Context(), conn, name)) {
		text := fmt.Sprint(c.Name, " ", c.Type.Kind, " ", c.Type.Size+c.Type.Precision, ".", c.Type.Scale, strings.Join(c.Labels, "|"))
		for flag, set := range []bool{c.Type.Unsigned, c.AutoIncrement, c.Generated, c.OnUpdate, c.DefaultExpression != ""} {
			if set {
				text += " " + []string{"unsigned", "numbered", "generated", "stamped", "computed"}[flag]
			}
		}
		if c.Default != nil {
			text += " =" + *c.Default
		}
		got = append(got, text)
	}
	want := "id integer 3.0 unsigned numbered; u`p) integer 3.0 unsigned; d decimal 9.2 =-1.50; s string 3.0 =a'; e enum 0.0😀|a,'b\\|; " +
		"j json 0.0; b bytes 65535.0; bits bits 9.0; at instant 0.2 stamped computed; g float 8.0 generated"
	if strings.Join(got, "; ") != want {
		t.Errorf("the columns are\n%s, want\n%s", strings.Join(got, "; "), want)
	}
	if indexes := must(mydb.Indexes(t.Context(), conn, name)); !indexes[0].Primary() || fmt.Sprint(indexes[2]) != "{u true BTREE [{b 7} {s 0}]}" {
		t.Errorf("the indexes are %v", indexes)
	}
	if k := must(must(mydb.ShowCreate(t.Context(), conn, name)).ForeignKeys())[0]; k.Parent != name || k.Columns[0] != "u`p)" || k.OnDelete != "" || k.OnUpdate != change.SetNull {
		t.Errorf("the foreign key is %v", k)
	}
}

func TestEqualityOf(t *testing.T) {
	for collation, want := range map[string]string{
		"utf8mb4_general_ci": "{true true true}", "utf8mb4_bin": "{false false true}", "utf8mb4_nopad_bin": "{false false false}",
		"utf8mb4_0900_as_ci": "{true false false}", "utf8mb4_uca1400_nopad_ai_cs": "{false true false}", "binary": "{false false false}",
	} {
		if got := fmt.Sprint(mydb.EqualityOf(collation)); got != want {
			t.Errorf("%s overlooks %s, want %s", collation, got, want)
		}
	}
}
