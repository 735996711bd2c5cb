package pipeline

import (
	"context"

	"strait/internal/verify"
)

// Verify compares the source and the target, whether the groups run or not. The caller must not hold
// the lock, unless it is running them.
func (p *Pipeline) Verify(ctx context.Context, o verify.Options) (verify.Report, error) {
	if err := p.Check(); err != nil {
		return verify.Report{}, err
	}
	return p.Replicat.Verify(ctx, o, nil)
}
