package mapping

import (
	"slices"
	"strconv"
	"time"
)

// An Action is what Replicat does about a record that the target refuses.
type Action string

// The actions, as REPERROR spells them.
const (
	Abend          Action = "ABEND"
	Discard        Action = "DISCARD"
	Ignore         Action = "IGNORE"
	Exception      Action = "EXCEPTION"
	RetryOp        Action = "RETRYOP"
	TransAbort     Action = "TRANSABORT"
	TransDiscard   Action = "TRANSDISCARD"
	TransException Action = "TRANSEXCEPTION"
)

// The words that stand in an ErrorRule in place of a code.
const (
	DefaultCode = "DEFAULT"
	// FallbackCode is for when DEFAULT asks for an exceptions mapping that the table lacks.
	FallbackCode = "DEFAULT2"
)

// An ErrorRule is one REPERROR.
type ErrorRule struct {
	// Code is a SQLSTATE in upper case, a number in digits, DefaultCode or FallbackCode.
	Code   string
	Action Action
	// Retries and Delay are for RetryOp and TransAbort, with the defaults filled in.
	Retries int
	Delay   time.Duration
}

// ErrorRules are those in force for a MAP. Of two with the same code, the later counts.
type ErrorRules []ErrorRule

// An ErrorCode is what rules know an error by. Any of its parts may be missing.
type ErrorCode struct {
	SQLState string
	// Number is the target's own, or the one that RAISEERROR gives.
	Number int
	// These two have their usual numbers on every engine.
	Duplicate, NoRow bool
}

// Codes returns the names that a rule may use for the error, the most exact first.
func (c ErrorCode) Codes() (codes []string) {
	if c.Number != 0 {
		codes = append(codes, strconv.Itoa(c.Number))
	}
	if c.SQLState != "" {
		codes = append(codes, c.SQLState)
	}
	switch {
	case c.Duplicate:
		codes = append(codes, "1", "-1")
	case c.NoRow:
		codes = append(codes, "1403", "-1403", "100", "02000")
	}
	return codes
}

// For returns the rule for the first of the codes that has one. Without any, it abends.
func (rules ErrorRules) For(codes ...string) ErrorRule {
	for _, code := range codes {
		for _, rule := range slices.Backward(rules) {
			if rule.Code == code {
				return rule
			}
		}
	}
	return ErrorRule{Action: Abend}
}
