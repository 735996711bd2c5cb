package replicat

import "time"

// briskPiece is a time of which twice is still far from the limit of a stream's transaction.
const briskPiece = 10 * time.Second

// mostUndividedLosses is how often a stream may lose a transaction that cannot be made shorter.
const mostUndividedLosses = 3

// A pace shrinks the pieces of a large transaction after a stream has lost one. That may have outlasted the
// stream's own transaction, and would do so again at the same size. The zero pace sets no limit.
type pace struct{ records, undividedLosses int }

func (p *pace) failed(records int64) {
	if records > 0 {
		p.records = max(1, int(records/4))
	}
}

func (p *pace) succeeded(took time.Duration) {
	if took < briskPiece {
		p.records *= 2
	}
}

// limit returns how many records the next piece may have, and ends the restraint once that is the usual number.
func (p *pace) limit(usual int) int {
	if p.records == 0 || p.records >= usual {
		p.records = 0
		return usual
	}
	return p.records
}
