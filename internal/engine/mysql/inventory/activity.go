package inventory

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"strait/internal/cutover"
	"strait/internal/engine/mysql/mydb"
)

// Activity goes by each connection's default database, since the server does not say where a
// transaction has written. A prepared one counts wherever it was made.
func Activity(ctx context.Context, conn *mydb.Conn, others []string) (a cutover.Activity, err error) {
	writing, err := mydb.Values[uint64](ctx, conn, `SELECT trx_mysql_thread_id FROM information_schema.INNODB_TRX WHERE trx_rows_modified > 0`)
	if mydb.IsDenied(err) {
		a.Unseen = append(a.Unseen, "Open transactions could not be checked. To allow it: GRANT PROCESS ON *.* TO "+conn.Facts.Account()+";")
	} else if err != nil {
		return a, err
	}
	clients, err := mydb.Rows[struct {
		ID         uint64
		User, Host string
		Database   sql.NullString
		Lingers    bool
	}](ctx, conn, `SELECT ID, USER, HOST, DB, COMMAND = 'Sleep' OR TIME > 1 FROM information_schema.PROCESSLIST
		WHERE ID <> CONNECTION_ID() AND COMMAND NOT LIKE 'Binlog%' ORDER BY ID`)
	if err != nil {
		return a, err
	}
	for _, c := range clients {
		who := fmt.Sprintf("connection %d (user %s, from %s)", c.ID, c.User, c.Host)
		switch here := slices.Contains(withDefault(conn, others), c.Database.String); {
		case slices.Contains(writing, c.ID) && (here || !c.Database.Valid && c.Lingers): // a brief statement with none is mostly an administrator's
			a.Writers = append(a.Writers, who)
		case here:
			a.Others = append(a.Others, who)
		}
	}
	prepared, err := mydb.Rows[struct {
		Format, Global, Branch int64
		Data                   []byte
	}](ctx, conn, "XA RECOVER")
	for _, xa := range prepared {
		a.Writers = append(a.Writers, fmt.Sprintf("prepared XA transaction %q", xa.Data))
	}
	const xaRecoverRefused = 1401
	if mydb.IsDenied(err) || mydb.Is(err, xaRecoverRefused) {
		a.Unseen, err = append(a.Unseen, "Prepared transactions could not be checked. To allow it: GRANT XA_RECOVER_ADMIN ON *.* TO "+conn.Facts.Account()+";"), nil
	}
	return a, err
}
