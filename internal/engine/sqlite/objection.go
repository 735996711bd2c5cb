package sqlite

import (
	"slices"
	"strings"

	codes "modernc.org/sqlite/lib"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/mapping"
)

// sqlStates has the extended result codes that are about one row.
var sqlStates = map[int]string{
	codes.SQLITE_CONSTRAINT_UNIQUE:     adapt.UniqueViolation,
	codes.SQLITE_CONSTRAINT_PRIMARYKEY: adapt.UniqueViolation,
	codes.SQLITE_CONSTRAINT_ROWID:      adapt.UniqueViolation,
	codes.SQLITE_CONSTRAINT_NOTNULL:    adapt.NotNullViolation,
	codes.SQLITE_CONSTRAINT_CHECK:      adapt.CheckViolation,
	codes.SQLITE_CONSTRAINT_FOREIGNKEY: adapt.ForeignKeyBroken,
	codes.SQLITE_CONSTRAINT_TRIGGER:    adapt.RaisedByTrigger,
	codes.SQLITE_CONSTRAINT_DATATYPE:   adapt.BadText,
	codes.SQLITE_MISMATCH:              adapt.BadText,
	codes.SQLITE_TOOBIG:                adapt.PastLimit,
}

func (t *Target) Objection(err error, given *change.Table) (code mapping.ErrorCode, aboutRow bool) {
	number := codeOf(err)
	state, aboutRow := sqlStates[number]
	if b := t.tables[given]; b != nil && state == adapt.NotNullViolation &&
		slices.ContainsFunc(b.own, func(c column) bool { return !c.hasDefault && strings.Contains(err.Error(), " "+b.name+"."+c.name+" (") }) {
		return code, false // no row has a value for it
	}
	return mapping.ErrorCode{SQLState: state, Number: number, Duplicate: state == adapt.UniqueViolation}, aboutRow
}
