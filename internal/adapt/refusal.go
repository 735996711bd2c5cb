package adapt

import (
	"errors"

	"strait/internal/mapping"
	"strait/internal/replicat"
)

// These are PostgreSQL's SQLSTATEs, which stand in where an error has none of its own.
const (
	TriggerFailed    = "09000"
	TooManyRows      = "21000"
	DataException    = "22000"
	TooLong          = "22001"
	OutOfRange       = "22003"
	BadDateFormat    = "22007"
	DateOverflow     = "22008"
	NotInRepertoire  = "22021"
	BadText          = "22P02"
	Untranslatable   = "22P05"
	NotNullViolation = "23502"
	ForeignKeyBroken = "23503"
	UniqueViolation  = "23505"
	CheckViolation   = "23514"
	PastLimit        = "54000"
	RaisedByTrigger  = "P0001"
)

// Refuse marks an error as being about one row.
func Refuse(sqlState string, err error) error {
	return &replicat.Refusal{Code: mapping.ErrorCode{SQLState: sqlState}, Err: err}
}

// These are refusals that only a count of rows shows.
var (
	ErrManyRows  = Refuse(TooManyRows, errors.New("the target has more than one such row"))
	ErrDiscarded = Refuse(TriggerFailed, errors.New("a trigger or rule on the target discarded the row"))
)
