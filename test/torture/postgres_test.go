package torture

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	_ "github.com/jackc/pgx/v5/stdlib"

	"strait/internal/engine/postgres/localserver"
	"strait/internal/testkit"
)

var postgres = engine{
	name: "postgres", start: startPostgres, schema: "public",
	tables: `SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'`,
	traces: `SELECT slot_name::text FROM pg_replication_slots WHERE slot_type = 'logical' UNION ALL SELECT pubname FROM pg_publication
		UNION ALL SELECT evtname FROM pg_event_trigger UNION ALL SELECT nspname FROM pg_namespace WHERE nspname = 'strait'`,
	retype:    `ALTER TABLE %s ALTER note TYPE varchar(30) USING upper(note)`,
	dropIndex: `DROP INDEX %s`,
	isCommit:  testkit.IsPostgresCommit,
}

type postgresServer struct{ *localserver.Server }

func startPostgres(ctx context.Context) (server, error) {
	// A shutdown, unlike a power cut, keeps what has been written. It does lose commits that are not synchronous.
	s, err := localserver.New(ctx, localserver.Options{Settings: map[string]string{
		"fsync": "off", "shared_buffers": "32MB", "max_wal_size": "128MB", "logical_decoding_work_mem": "256kB",
	}})
	if err != nil {
		return nil, err
	}
	_, err = testkit.Run(s.Command(ctx, "postgres", "createdb", databaseName))
	return postgresServer{s}, err
}

func (s postgresServer) address() string { return fmt.Sprint(localserver.Host, ":", s.Port()) }
func (s postgresServer) url(via string) string {
	return strings.Replace(s.URL(databaseName), s.address(), via, 1)
}
func (s postgresServer) open() (*sql.DB, error) {
	return sql.Open("pgx", s.URL(databaseName)+"&default_query_exec_mode=exec")
}
func (s postgresServer) crash(ctx context.Context) error { return s.Stop(ctx, localserver.Immediate) }
func (s postgresServer) start(ctx context.Context) error { return s.Start(ctx) }
func (s postgresServer) log() string                     { return s.Log() }

type postgresStandby struct {
	postgresServer
	primary postgresServer
}

// addStandby does what the manual asks for a failover.
func (s postgresServer) addStandby(e *episode) standby {
	if s.MajorVersion() < 17 {
		e.t.Fatal("only PostgreSQL 17 and later keep a slot through a failover")
	}
	primary, err := pgx.Connect(e.ctx, s.URL(databaseName))
	must(e.t, err)
	defer primary.Close(e.ctx)
	run := func(conn *pgx.Conn, statements ...string) {
		for _, statement := range statements {
			_, err := conn.Exec(e.ctx, statement)
			must(e.t, err)
		}
	}
	run(primary, `SELECT pg_create_physical_replication_slot('standby', true)`)
	copied, err := s.NewStandby(e.ctx, map[string]string{"primary_slot_name": "standby", "hot_standby_feedback": "on"})
	must(e.t, err)
	e.source.servers = append(e.source.servers, postgresServer{copied})
	follower, err := pgx.Connect(e.ctx, copied.URL(databaseName))
	must(e.t, err)
	defer follower.Close(e.ctx)
	run(follower, `ALTER SYSTEM SET primary_conninfo = '`+s.URL(databaseName)+`'`, `ALTER SYSTEM SET sync_replication_slots = on`, `SELECT pg_reload_conf()`)
	run(primary, `ALTER SYSTEM SET synchronized_standby_slots = 'standby'`, `SELECT pg_reload_conf()`)
	// The copy of the slot lasts only once Extract has passed what the standby has kept.
	e.await("the standby has a lasting copy of the slot", func() (lasting bool) {
		run(primary, `SELECT pg_log_standby_snapshot()`)
		time.Sleep(100 * time.Millisecond)
		must(e.t, follower.QueryRow(e.ctx, `SELECT EXISTS (SELECT FROM pg_replication_slots WHERE synced AND NOT temporary)`).Scan(&lasting))
		return lasting
	})
	return postgresStandby{postgresServer{copied}, s}
}

func (s postgresStandby) crashPrimary(ctx context.Context, _ *testkit.Proxy) error {
	return s.primary.crash(ctx)
}
