package extract

import (
	"errors"
	"fmt"

	"strait/internal/trail"
)

// ReloadAll is the command that makes up for whatever a trail or a target lacks.
const ReloadAll = `strait reload '` + everyTable + `'`

const everyTable = "*.*"

type logLost struct{ error }

func (e logLost) Unwrap() error { return e.error }

// LogLost marks a source's error which says that its log does not go on from the trail's end.
// Extract adds the way back.
func LogLost(err error) error { return logLost{err} }

// IsLogLost reports whether err was marked by LogLost.
func IsLogLost(err error) bool { return errors.As(err, new(logLost)) }

// withWayBack has the reload ordered first, so that capture never goes on as if nothing were missing.
func (x *Extract) withWayBack(err error) error {
	if !IsLogLost(err) {
		return err
	}
	return fmt.Errorf(`%w. To load every table again in place, run "%s", then in GGSCI "ALTER EXTRACT %s, BEGIN NOW", and start again`, err, ReloadAll, x.Group)
}

// ExplainLostTrail adds the way back to an error that a group has met at the end of its own trail.
func ExplainLostTrail(group string, err error) error {
	if !trail.IsLost(err) {
		return err
	}
	return fmt.Errorf(`%w. If no copy is up to date, stop the trail's readers, run in GGSCI "ALTER EXTRACT %s, ETROLLOVER", and start again`, err, group)
}

// checkTrail notices files that have been deleted under the writer. They would go on taking
// changes, which the source then releases.
func (x *Extract) checkTrail() error {
	if _, err := x.Trail.Header(); trail.IsLost(err) {
		return ExplainLostTrail(x.Group, err)
	}
	return nil
}
