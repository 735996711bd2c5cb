package torture

import (
	"bytes"
	"context"
	"database/sql"
	"strings"

	"strait/internal/engine/mysql/localserver"
	"strait/internal/testkit"
)

const mariaDBTables = `SELECT table_name FROM information_schema.tables WHERE table_schema = database() AND table_name`

var mariaDB = engine{
	name: "mariadb", start: startMariaDB, schema: databaseName,
	tables:    mariaDBTables + ` NOT LIKE 'strait%'`,
	traces:    mariaDBTables + ` LIKE 'strait%'`,
	retype:    `ALTER TABLE %s MODIFY note varchar(30)`,
	dropIndex: `DROP INDEX %s ON archive`,
	isCommit:  func(request []byte) bool { return bytes.HasSuffix(request, []byte("COMMIT")) },
}

type mariaDBServer struct{ *localserver.Server }

func startMariaDB(ctx context.Context) (server, error) {
	program, err := localserver.FindMariaDB()
	if err != nil {
		return nil, err
	}
	s, err := localserver.New(ctx, localserver.Options{Program: program, Settings: map[string]string{"gtid_strict_mode": "ON", "max_binlog_size": "4M"}})
	if err != nil {
		return nil, err
	}
	return mariaDBServer{s}, s.Exec(ctx, `CREATE DATABASE `+databaseName)
}

func (s mariaDBServer) address() string { return s.Address() }
func (s mariaDBServer) url(via string) string {
	return strings.Replace(s.URL(databaseName), s.Address(), via, 1)
}
func (s mariaDBServer) open() (*sql.DB, error)          { return s.Open(databaseName) }
func (s mariaDBServer) crash(context.Context) error     { s.Kill(); return nil }
func (s mariaDBServer) start(ctx context.Context) error { return s.Start(ctx) }
func (s mariaDBServer) log() string                     { return s.Log() }

type mariaDBStandby struct {
	mariaDBServer
	primary mariaDBServer
}

// addStandby copies the server's files, which takes a crash of its own.
func (s mariaDBServer) addStandby(e *episode) standby {
	var replica *localserver.Server
	e.source.during(e, func() {
		s.Kill()
		var err error
		replica, err = s.Copy(e.ctx, nil)
		must(e.t, err)
		e.source.servers = append(e.source.servers, mariaDBServer{replica})
		must(e.t, s.Start(e.ctx))
	})
	must(e.t, replica.Exec(e.ctx, `SET GLOBAL gtid_slave_pos = @@gtid_binlog_pos`))
	must(e.t, replica.Follow(e.ctx, s.Server))
	return mariaDBStandby{mariaDBServer{replica}, s}
}

// crashPrimary keeps Strait from getting ahead of the replica, as MariaDB has no setting for that.
func (s mariaDBStandby) crashPrimary(ctx context.Context, link *testkit.Proxy) error {
	link.Stall()
	defer link.Resume()
	if err := s.CatchUp(ctx, s.primary.Server); err != nil {
		return err
	}
	s.primary.Kill()
	link.Cut()
	return nil
}
