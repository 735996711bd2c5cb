package apply

import (
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/mapping"
)

// rowCodes are the SQLSTATEs, or their classes, of a row's errors: a trigger's or a subquery's, a
// value's, a constraint's, a view's check, a value too long for an index, and PL/pgSQL's own.
var rowCodes = []string{"09", "21", "22", "23", "27", "44", adapt.PastLimit, "P0"}

func (t *Target) Objection(err error, source *change.Table) (code mapping.ErrorCode, aboutRow bool) {
	server, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return code, false
	}
	if b := t.tables[source]; b != nil && server.Code == adapt.NotNullViolation && server.Where == "" &&
		slices.ContainsFunc(b.own, func(c pgdb.Column) bool { return c.Name == server.ColumnName && !c.HasDefault }) {
		return code, false // no row has a value for it
	}
	raised := server.Routine == "exec_stmt_raise" // by a trigger, with any code
	return mapping.ErrorCode{SQLState: server.Code, Duplicate: server.Code == adapt.UniqueViolation}, raised || pgdb.Is(err, rowCodes...)
}
