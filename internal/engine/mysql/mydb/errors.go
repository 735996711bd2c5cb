package mydb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"strait/internal/retry"
)

// Error numbers that Strait acts on.
const (
	DatabaseAccessDenied = 1044
	AccessDenied         = 1045
	UnknownDatabase      = 1049
	DuplicateKey         = 1062
	TableAccessDenied    = 1142
	ColumnAccessDenied   = 1143
	NoSuchTable          = 1146
	LockWaitTimeout      = 1205
	Deadlock             = 1213
	PrivilegeNeeded      = 1227
	NotSupportedYet      = 1235
	DefinitionChanged    = 1412
)

// transientNumbers are the errors that pass by themselves.
var transientNumbers = []uint16{
	1021, 1037, 1038, 1041, 1114, 1135, // out of disk, memory or threads
	1040, 1203, 1226, 1461, // too many connections or prepared statements
	1047, 1053, 1077, 1079, 3032, // server starting, stopping or offline; a Galera node that is not ready
	1152, 1154, 1156, 1158, 1159, 1160, 1161, 1184, 2006, 2013, 4031, // connection lost
	LockWaitTimeout, Deadlock, 1614, 1637, 3058, 3101, // lost a race
	1290, 1792, 1836, // read-only, as during a failover
	1317, 1927, 1969, 3024, 3169, // killed or timed out
	1615, // a prepared statement has gone stale
}

var errLost = retry.Transient(errors.New("the connection to the server was lost"))

// An Error is a server's refusal.
type Error struct {
	Number  uint16
	Message string
	// SQLState is known only for errors that came through the driver.
	SQLState string
}

func (e *Error) Error() string {
	const longest = 300 // it can quote whole values
	text := e.Message
	if len(text) > longest {
		text = text[:longest] + "..."
	}
	return fmt.Sprintf("%s (error %d)", strings.TrimSuffix(strings.ToValidUTF8(text, "?"), "."), e.Number)
}

// ServerError returns an *Error, marked if it is transient.
func ServerError(number uint16, message string) error {
	return marked(&Error{Number: number, Message: message})
}

func marked(err *Error) error {
	number, message := err.Number, err.Message
	// 1290 is the answer to whatever an option forbids, of which only being read-only passes.
	if slices.Contains(transientNumbers, number) && (number != 1290 || strings.Contains(strings.ReplaceAll(message, "_", "-"), "read-only")) {
		return retry.Transient(err)
	}
	return err
}

// Number returns the server's number for a classified error, or zero.
func Number(err error) uint16 {
	if server, ok := errors.AsType[*Error](err); ok {
		return server.Number
	}
	return 0
}

// Is reports whether err is a server's error with one of the numbers.
func Is(err error, numbers ...uint16) bool { return slices.Contains(numbers, Number(err)) }

// IsDenied reports whether err says that the user lacks a privilege.
func IsDenied(err error) bool {
	return Is(err, DatabaseAccessDenied, AccessDenied, TableAccessDenied, ColumnAccessDenied, PrivilegeNeeded)
}

// Classify words an error from the driver, and marks it if it is transient.
func Classify(err error) error {
	if server, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return marked(&Error{server.Number, server.Message, strings.Trim(string(server.SQLState[:]), "\x00")})
	}
	is := func(kinds ...error) bool {
		return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
	}
	_, network := errors.AsType[net.Error](err)
	switch {
	case is(mysql.ErrInvalidConn, driver.ErrBadConn, sql.ErrConnDone):
		return errLost
	case is(mysql.ErrNoTLS):
		return errors.New("the server does not offer TLS, which the URL asks for: give the server a certificate, or use ssl-mode=preferred")
	case is(mysql.ErrCleartextPassword, mysql.ErrOldPassword, mysql.ErrUnknownPlugin):
		return errors.New("the account's authentication plugin is not supported: use caching_sha2_password, mysql_native_password or ed25519")
	case is(mysql.ErrPktTooLarge):
		return ServerError(1153, "the statement is larger than the server's max_allowed_packet")
	case network || is(io.EOF, io.ErrUnexpectedEOF, net.ErrClosed, context.Canceled):
		return retry.Transient(err)
	}
	return err
}
