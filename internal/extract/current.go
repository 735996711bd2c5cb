package extract

import "strait/internal/trail"

// Current returns the roster as of the trail's last commit, which a stored checkpoint may be behind.
func (c Checkpoint) Current(t trail.Trail) (Roster, error) {
	mark, err := t.Mark()
	if err == nil {
		err = c.catchUp(t, mark.Commit)
	}
	return c.Roster, err
}
