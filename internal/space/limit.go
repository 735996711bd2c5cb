package space

import (
	"fmt"
	"slices"

	"strait/internal/human"
	"strait/internal/trail"
)

// SmallestLimit leaves room for several of a load's transactions.
const SmallestLimit = 4 << 20

// A limit is shared out so that a writer never waits for what purging cannot free. The newest
// files and the side trail count as 3/8 and 1/3 of it at most, and the writer goes on at 3/4.
const (
	filesInLimit = 8
	// sparedFiles are the active file, and the margin that sync leaves by itself or under Manager.
	sparedFiles = 3
)

// FileSize returns where files roll over under a limit, which is 0 for none.
func FileSize(wanted, limit int64) int64 {
	if limit == 0 {
		return wanted
	}
	return min(wanted, limit/filesInLimit)
}

// SideShare is how much of a limit a side trail may take.
func SideShare(limit int64) int64 { return limit / 4 }

// counted returns the size that the limit goes by. It leaves out the files after the one with the
// last commit, since only a further commit lets readers pass those.
func (g *Guard) counted(committed trail.Seqno) (total int64, err error) {
	files, err := g.Trail.Sizes()
	if err != nil {
		return 0, err
	}
	files = slices.DeleteFunc(files, func(f trail.FileSize) bool { return f.Seqno > committed })
	for _, f := range files {
		if committed-f.Seqno < sparedFiles { // a huge row, or a lowered limit, makes a file larger
			f.Bytes = FileSize(f.Bytes, g.Limit)
		}
		total += f.Bytes
	}
	if g.Side.Path == "" {
		return total, nil
	}
	var side int64
	files, err = g.Side.Sizes()
	for _, f := range files {
		side += f.Bytes
	}
	return total + min(side, g.Limit/3), err
}

// checkLimit returns how much may be written before the next look.
func (g *Guard) checkLimit(committed trail.Seqno) (allowance int64, err error) {
	if g.Limit == 0 {
		return longestStride, nil
	}
	size, err := g.counted(committed)
	if err != nil {
		return 0, err
	}
	if g.atLimit = size >= g.Limit || g.atLimit && size > g.Limit/4*3; g.atLimit {
		return 0, &Shortage{AtLimit: true, text: fmt.Sprintf("trail %s has reached its limit of %s", g.Trail.Path, human.Size(g.Limit))}
	}
	return min(max(g.Limit-size, g.Limit/128), g.Limit/16), nil
}
