package apply

import (
	"errors"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/mapping"
	"strait/internal/replicat"
)

// The server's numbers for what Strait may notice before it does.
const (
	nullRefused    = 1048
	packetTooLarge = 1153
	truncated      = 1265
	noDefault      = 1364
	wrongValue     = 1366
)

const warningState = "01000"

var (
	duplicates = []uint16{1022, mydb.DuplicateKey, 1169, 1586, 1761, 1762, 1859}
	// rowNumbers are the errors of one row whose SQLSTATE does not say so.
	rowNumbers = []uint16{
		truncated, noDefault, wrongValue, 1300, 1411, 1977, 3854, 3988, // a value or a character
		nullRefused, 1263, 1264, 1292, 1365, 1406, 1441, // the same, as warnings, which have none
		1118, 1526, 1591, 1748, // a row too large, or without a partition
		3037, 3643, 3819, // a geometry, its SRID, a check
		1172, 1242, 1339, 1643, 1644, // a trigger's query, CASE or SIGNAL
	}
)

func refusal(number int, sqlState string, err error) error {
	return &replicat.Refusal{Code: mapping.ErrorCode{SQLState: sqlState, Number: number}, Err: err}
}

// warned does not wrap the warning, so that it is never taken for the error of the same number.
func warned(warning *mydb.Error) error {
	err := errors.New("the target would not keep a value as it is: " + warning.Error())
	if aboutRow(warning) {
		return refusal(int(warning.Number), warningState, err)
	}
	return err
}

func aboutRow(e *mydb.Error) bool {
	const ambiguousColumn = 1052
	inClass := func(class string) bool { return strings.HasPrefix(e.SQLState, class) }
	return slices.Contains(rowNumbers, e.Number) || e.Number != ambiguousColumn && slices.ContainsFunc([]string{"22", "23", "44", "45"}, inClass)
}

func (t *Target) Objection(err error, source *change.Table) (code mapping.ErrorCode, isAboutRow bool) {
	server, ok := errors.AsType[*mydb.Error](err)
	if !ok {
		return code, false
	}
	if b := t.tables[source]; b != nil && server.Number == noDefault &&
		slices.ContainsFunc(b.own, func(c *column) bool { return !c.HasDefault() && strings.Contains(server.Message, "'"+c.Name+"'") }) {
		return code, false // no row has a value for it
	}
	return mapping.ErrorCode{SQLState: server.SQLState, Number: int(server.Number), Duplicate: slices.Contains(duplicates, server.Number)}, aboutRow(server)
}
