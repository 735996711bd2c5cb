package release

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	myserver "strait/internal/engine/mysql/localserver"
	pgserver "strait/internal/engine/postgres/localserver"
	"strait/internal/testkit"
)

type servers struct {
	postgres *pgserver.Server
	mariaDB  *myserver.Server
}

func startServers(t *testing.T) servers {
	postgres, err := pgserver.New(t.Context(), pgserver.Options{Settings: map[string]string{"fsync": "off"}})
	must(t, err)
	t.Cleanup(func() { must(t, postgres.Close()) })
	s := servers{postgres, startMariaDB(t)}
	s.openPostgres(t, "postgres").exec(t, fmt.Sprintf("CREATE ROLE %s LOGIN SUPERUSER PASSWORD '%s'", user, password))
	return s
}

// startMariaDB gives each server the same ID, by which Extract knows its source again.
func startMariaDB(t *testing.T) *myserver.Server {
	program, err := myserver.FindMariaDB()
	must(t, err)
	server, err := myserver.New(t.Context(), myserver.Options{Program: program, Settings: map[string]string{"server_id": "1"}})
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	must(t, server.Exec(t.Context(), fmt.Sprintf("CREATE USER %s IDENTIFIED BY '%s'; GRANT ALL ON *.* TO %[1]s; RESET MASTER", user, password)))
	return server
}

type database struct{ *sql.DB }

func open(t *testing.T, driver, address string) database {
	pool, err := sql.Open(driver, address)
	must(t, err)
	t.Cleanup(func() { pool.Close() })
	return database{pool}
}

func (s servers) openPostgres(t *testing.T, name string) database {
	return open(t, "pgx", s.postgres.URL(name)+"&default_query_exec_mode=exec")
}

func (s servers) createPostgres(t *testing.T, name string) database {
	s.openPostgres(t, "postgres").exec(t, "CREATE DATABASE "+name)
	return s.openPostgres(t, name)
}

func createMariaDB(t *testing.T, server *myserver.Server, name string) database {
	must(t, server.Exec(t.Context(), "CREATE DATABASE "+name+" CHARACTER SET utf8mb4"))
	return open(t, "mysql", server.Config(name).FormatDSN())
}

func (s site) openSQLite(t *testing.T) database { return open(t, "sqlite", s.Path("stock.db")) }

func (d database) exec(t *testing.T, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if _, err := d.ExecContext(t.Context(), statement); err != nil {
			t.Fatalf("%.200s: %v", statement, err)
		}
	}
}

func (d database) query(t *testing.T, query string) (rows [][]sql.NullString) {
	t.Helper()
	result, err := d.QueryContext(t.Context(), query)
	must(t, err)
	defer result.Close()
	columns, err := result.Columns()
	must(t, err)
	for result.Next() {
		row, into := make([]sql.NullString, len(columns)), make([]any, len(columns))
		for i := range row {
			into[i] = &row[i]
		}
		must(t, result.Scan(into...))
		rows = append(rows, row)
	}
	must(t, result.Err())
	return rows
}

func (d database) value(t *testing.T, query string) string {
	t.Helper()
	return d.query(t, query)[0][0].String
}

// rows words an answer alike for every engine.
func (d database) rows(t *testing.T, query string) (lines []string) {
	t.Helper()
	for _, row := range d.query(t, query) {
		words := slices.Repeat([]string{"NULL"}, len(row))
		for i, value := range row {
			if value.Valid {
				words[i] = strings.ReplaceAll(fmt.Sprintf("%q", value.String), `"`, "'")
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	slices.Sort(lines)
	return lines
}

func (d database) requireRows(t *testing.T, want map[string][]string) {
	t.Helper()
	if len(want) == 0 {
		t.Fatal("there is nothing to compare")
	}
	for query, rows := range want {
		if diff := testkit.DiffMultisets(query, rows, d.rows(t, query)); diff != "" {
			t.Error(diff)
		}
	}
}

// postgresIdentity is spelled out here, since checkpoints hold it.
func (d database) postgresIdentity(t *testing.T) string {
	return d.value(t, `SELECT format('system %s, OID %s', system_identifier, oid) FROM pg_control_system(), pg_database WHERE datname = current_database()`)
}

func (s servers) dumpPostgres(t *testing.T, name string) []byte {
	result, err := testkit.Run(s.postgres.Command(t.Context(), name, "pg_dump", "--no-owner"))
	must(t, err)
	return []byte(result.Stdout)
}

func (s servers) restorePostgres(t *testing.T, name string, dump []byte) database {
	d := s.createPostgres(t, name)
	psql := s.postgres.Command(t.Context(), name, "psql", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1")
	psql.Stdin = strings.NewReader(string(dump))
	_, err := testkit.Run(psql)
	must(t, err)
	return d
}

// dumpMariaDB stands in for mariadb-dump, which the server's packages lack.
func (d database) dumpMariaDB(t *testing.T) []byte {
	dump := []byte("SET foreign_key_checks = 0;\n")
	for _, table := range d.query(t, "SHOW TABLES") {
		name := table[0].String
		dump = fmt.Appendf(dump, "%s;\n", d.query(t, "SHOW CREATE TABLE "+name)[0][1].String)
		var literals []string
		for _, column := range d.query(t, "SHOW COLUMNS FROM "+name) {
			literal := "QUOTE(`%s`)"
			if typ := column[1].String; strings.Contains(typ, "blob") || strings.Contains(typ, "binary") {
				literal = "IFNULL(CONCAT('x''', HEX(`%s`), ''''), 'NULL')"
			}
			literals = append(literals, "CONVERT("+fmt.Sprintf(literal, column[0].String)+" USING utf8mb4) COLLATE utf8mb4_bin")
		}
		for _, row := range d.query(t, "SELECT CONCAT_WS(', ', "+strings.Join(literals, ", ")+") FROM "+name) {
			dump = fmt.Appendf(dump, "INSERT INTO %s VALUES (%s);\n", name, row[0].String)
		}
	}
	return append(dump, "SET foreign_key_checks = 1"...)
}
