package adapt

import (
	"errors"
	"slices"

	"strait/internal/change"
	"strait/internal/mapping"
	"strait/internal/neutral"
	"strait/internal/replicat"
	"strait/internal/retry"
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

// RefuseValue marks the failure, if there is one, to convert a value for a column of some type.
func RefuseValue(err error, to change.Type) error {
	if err == nil {
		return nil
	}
	unfit, ok := errors.AsType[*neutral.Unfit](err)
	if !ok {
		return Refuse(DataException, err)
	}
	return Refuse(unfitState(unfit, to.Kind), err)
}

func unfitState(unfit *neutral.Unfit, to change.Kind) string {
	isTime := slices.Contains([]change.Kind{change.Date, change.Time, change.DateTime, change.Instant, change.Duration, change.Interval}, to)
	switch {
	case unfit == neutral.ErrMalformed && isTime:
		return BadDateFormat
	case unfit == neutral.ErrMalformed, unfit.Case == neutral.Label, unfit.Case == neutral.Range && to == change.JSON:
		return BadText
	case unfit == neutral.ErrNotUTF8, unfit.Case == neutral.NUL && to != change.JSON:
		return NotInRepertoire
	case unfit.Case == neutral.NUL, unfit.Case == neutral.Character:
		return Untranslatable
	case isTime:
		return DateOverflow
	case to == change.String || to == change.Bytes || to == change.Bits:
		return TooLong
	}
	return OutOfRange
}

// judged marks an engine's error as a refusal, if it is one. The table is the engine's, or nil.
func (b *bridge) judged(err error, given *change.Table) error {
	if err == nil || retry.IsTransient(err) {
		return err
	}
	if code, aboutRow := b.inner.Objection(err, given); aboutRow {
		return &replicat.Refusal{Code: code, Err: err}
	}
	return err
}

// aboutTable keeps rules for errors away from one that is not about a row, whatever it wraps.
func aboutTable(err error) error {
	if _, refused := errors.AsType[*replicat.Refusal](err); refused {
		return errors.New(err.Error())
	}
	return err
}
