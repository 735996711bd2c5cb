package verify

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"slices"
	"sync"

	"strait/internal/change"
	"strait/internal/spool"
)

// A row's bucket is given by the low bits of its key's hash.
const (
	bucketBits = 12
	buckets    = 1 << bucketBits
)

type bucketSet [buckets]bool

// A sum stands for a multiset of rows, in whatever order they come.
type sum struct{ rows, high, low uint64 }

// A tally is one side's reading of a pair.
type tally struct {
	*imager
	seed maphash.Seed
	sums [buckets]sum
	rows int64
	// kept has the rows of the buckets in keep.
	keep *bucketSet
	kept *spool.Spool
}

// newSpool has a buffer of its own, so any number can be written by turns.
func newSpool(path string) *spool.Spool {
	dir := spool.In(path)
	dir.Encrypt()
	return dir.New()
}

func (t *tally) add(row, image change.Row, key []byte) error {
	bucket, hash := maphash.Bytes(t.seed, key)%buckets, sha256.Sum256(image)
	s := &t.sums[bucket]
	s.rows, s.high, s.low = s.rows+1, s.high+binary.LittleEndian.Uint64(hash[:]), s.low+binary.LittleEndian.Uint64(hash[8:])
	if t.rows++; t.keep[bucket] {
		return t.kept.Append(row)
	}
	return nil
}

// compare sets the pair's result. It reads both sides once, and again for the rows
// of the buckets that differ, unless those were under suspicion from the start.
func (l *lane) compare(ctx context.Context, p *pair) error {
	keep := new(bucketSet)
	if known, found := l.suspects.Load(p.signature); found {
		keep = known.(*bucketSet)
	}
	for {
		differing, err := l.readBoth(ctx, p, keep)
		if err != nil || differing == nil {
			return err
		}
		keep = differing
		l.suspects.Store(p.signature, keep)
	}
}

// readBoth returns the buckets to keep in another reading, or nil if the result is complete.
func (l *lane) readBoth(ctx context.Context, p *pair, keep *bucketSet) (*bucketSet, error) {
	expected := &tally{imager: p.newImager(), seed: l.seed, keep: keep, kept: newSpool(l.SpoolDir)}
	held := &tally{imager: p.newImager(), seed: l.seed, keep: keep, kept: newSpool(l.SpoolDir)}
	defer expected.kept.Discard()
	defer held.kept.Discard()
	p.result = p.heading()

	// Neither side is cut short by the other's failure, which would cost the lane its connection.
	var scan sync.WaitGroup
	var others int64
	var scanErr error
	scan.Go(func() {
		scanErr = l.target.Scan(ctx, p.Held, func(row change.Row) error {
			image, key := held.of(row)
			if held.owns(image) {
				return held.add(row, image, key)
			}
			others++
			return nil
		})
	})
	if slices.ContainsFunc(p.feeds, func(f *feed) bool { return f.Respell != nil }) {
		scan.Wait()
	}
	unsent, err := l.tallyFeeds(ctx, p, expected)
	if scan.Wait(); scanErr != nil {
		scanErr = fmt.Errorf("read it on the target: %w", scanErr)
	}
	if err = cmp.Or(scanErr, err); err != nil {
		return nil, err
	}
	if len(unsent) > 0 {
		for _, i := range unsent {
			p.skipped[i], p.unsent = true, append(p.unsent, p.Held.Columns[i].Name)
		}
		return keep, nil
	}

	differing, allKept := new(bucketSet), true
	for i := range differing {
		differing[i] = expected.sums[i] != held.sums[i]
		allKept = allKept && (keep[i] || !differing[i])
	}
	if !allKept {
		l.meter.update(func(now *Progress) { now.RowsEstimated += expected.rows })
		return differing, nil
	}
	p.result.CSN, p.result.Rows, p.result.Others = l.snapshot.CSN(), expected.rows+p.result.Unfit, others
	p.scanned = held.rows + others
	m := &matcher{lane: l, pair: p, images: expected.imager}
	return nil, m.match(ctx, sides{expected.kept, held.kept}, 0)
}

// tallyFeeds returns the columns that are compared, but for which some row has no value.
func (l *lane) tallyFeeds(ctx context.Context, p *pair, expected *tally) (unsent []int, err error) {
	var values []change.Value
	for _, f := range p.feeds {
		err := l.foresee(ctx, f, func(row change.Row) error {
			if f.leg != nil && !row.Complete() {
				values = row.Values(values)
				for i, v := range values {
					if v.State == change.Absent && !p.skipped[i] && !slices.Contains(unsent, i) {
						unsent = append(unsent, i)
					}
				}
			}
			image, key := expected.of(row)
			return expected.add(row, image, key)
		}, func(row change.Row, refusal error) {
			p.result.note(Unfit, 1, func() Difference {
				return Difference{Reason: refusal.Error(), Key: l.nameUnfit(f, row)}
			})
		})
		if err != nil {
			return nil, err
		}
	}
	return unsent, nil
}

// results counts a row of a shared relation as another's only if none of the pairs accounts for it.
func results(pairs []*pair) (parts []Table) {
	first := map[change.TableName]int{}
	for i, p := range pairs {
		parts = append(parts, p.result)
		if n, known := first[p.Place]; known {
			parts[n].Others, parts[i].Others = max(0, parts[n].Others-(p.scanned-p.result.Others)), 0
		} else {
			first[p.Place] = i
		}
	}
	return parts
}
