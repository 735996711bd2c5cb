package pgdb

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"strait/internal/retry"
)

// SQLSTATEs that Strait acts on.
const (
	FeatureNotSupported   = "0A000"
	invalidPassword       = "28P01"
	DependentObjectsExist = "2BP01"
	InvalidSchemaName     = "3F000"
	Deadlock              = "40P01"
	InsufficientPrivilege = "42501"
	UndefinedObject       = "42704"
	DuplicateObject       = "42710"
	UndefinedTable        = "42P01"
	DuplicateTable        = "42P07"
	NotInRequiredState    = "55000"
	ObjectInUse           = "55006"
	LockNotAvailable      = "55P03"
)

// transientCodes are the SQLSTATEs, or their classes, that pass by themselves.
var transientCodes = []string{
	"08000", "08001", "08003", "08004", "08006", "08007", // connection lost or refused
	"25006", "25P03", "25P04", // a standby during a failover; timeouts
	"40", // deadlock, serialization failure
	"53", // out of connections, slots, disk or memory
	LockNotAvailable,
	"57014", "57P01", "57P02", "57P03", // cancelled; server stopping or starting
	"57P05",
}

// Is reports whether err is a server's error with one of the SQLSTATEs.
func Is(err error, codes ...string) bool {
	server, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.ContainsFunc(codes, func(code string) bool { return strings.HasPrefix(server.Code, code) })
}

// serverError adds the detail that the driver's message leaves out.
type serverError struct{ *pgconn.PgError }

func (e serverError) Unwrap() error { return e.PgError }

func (e serverError) Error() string {
	const longest = 300 // both can quote whole values
	text := ""
	for _, part := range []string{e.Message, e.Detail} {
		if len(part) > longest {
			part = strings.ToValidUTF8(part[:longest], "") + "..."
		}
		if text != "" && part != "" {
			text += ": "
		}
		text += strings.TrimSuffix(part, ".")
	}
	return text + " (SQLSTATE " + e.Code + ")"
}

// Classify words an error from the driver, and marks it if it is transient.
func Classify(err error) error {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		if err = (serverError{server}); Is(err, transientCodes...) {
			return retry.Transient(err)
		}
		return err
	}
	_, network := errors.AsType[net.Error](err)
	if network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, net.ErrClosed) ||
		errors.Is(err, pgconn.ErrConnClosed) || errors.Is(err, context.Canceled) {
		return retry.Transient(err)
	}
	return err
}

// connectError keeps the reason and drops the driver's list of attempts.
func connectError(err error) error {
	if dial, ok := errors.AsType[*net.OpError](err); ok && !Is(err, "") {
		err = dial
	}
	return Classify(err)
}
