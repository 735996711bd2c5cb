package pump

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/retry"
	"strait/internal/space"
	"strait/internal/trail"
)

// How often the chain is reported while a reader is behind, and otherwise.
const chainBusy, chainIdle = 100 * time.Millisecond, time.Second

const smallItem = 4 << 20

// A receiver is a Collector's end of one connection.
type receiver struct {
	link   *link
	site   Site
	trail  trail.Trail
	offer  offer
	sender string
	guard  *space.Guard
	// largeItem is taken while more than smallItem bytes of one are held.
	largeItem chan struct{}

	writer  *trail.Writer
	written atomic.Int64 // frames
	grown   chan struct{}
}

// run calls delivered once the first records are durable. The caller is the trail's one writer.
func (r *receiver) run(ctx context.Context, delivered func()) (err error) {
	if err := r.chooseKey(); err != nil {
		return err
	}
	if err := r.prepare(); err != nil {
		return err
	}
	if err := r.checkRoom(ctx); err != nil {
		return err
	}
	if r.writer, err = r.trail.OpenWriter(r.offer.Origin, space.FileSize(r.offer.FileSize, r.offer.Limit)); err != nil {
		return err
	}
	defer r.writer.Close() // what it fails to sync was not acknowledged
	welcome := r.progress(0)
	if welcome.Unfinished, err = unfinished(ctx, r.trail, r.writer.Durable()); err != nil {
		return err
	}
	if err := sendMessage(r.link, kindProgress, &welcome); err != nil {
		return err
	}
	r.grown = make(chan struct{}, 1)
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return r.write(ctx) })
	tasks.Go(func() error { return r.acknowledge(ctx, sync.OnceFunc(delivered)) })
	tasks.Go(func() error { return r.reportChain(ctx) })
	// Only closing frees a write to a link that has gone silent. With a refusal to send,
	// that must wait until the Pump has had its chance to read.
	linger := func() { time.AfterFunc(4*lastWord, func() { r.link.conn.Close() }) }
	context.AfterFunc(ctx, linger)
	return tasks.Wait()
}

// prepare checks that the trail is the sender's, and starts the offered edition if it is new.
func (r *receiver) prepare() error {
	mark, lost := r.trail.Mark()
	if lost != nil && !trail.IsLost(lost) {
		return lost
	}
	id, held := mark.Trail, mark.Copy
	if lost != nil {
		last, err := r.lastHeader()
		if err != nil {
			return err
		}
		id, held = last.Trail, last.Copy
	}
	switch o := r.offer; {
	case id != "" && held.Sender != r.sender:
		return refuse(reasonOwner, "that trail belongs to another Pump or Extract. Choose another, or move its files away")
	case id != "" && id != o.Trail:
		return refuse(reasonOwner, "that is a copy of another trail than the one the Pump reads. Choose another, or move its files away")
	case lost == nil && held.Edition == o.Edition:
		return nil
	case o.Begin == nil:
		return cmp.Or(lost, fs.ErrNotExist) // as when an older edition has been restored
	}
	digits, err := r.site.Digits()
	if err != nil {
		return err
	}
	edition := trail.Copy{Sender: r.sender, Edition: r.offer.Edition, Again: r.offer.Again || id != ""}
	return r.trail.BeginCopy(r.offer.Trail, digits, edition, *r.offer.Begin)
}

// lastHeader says whose the files of a trail without a mark are, if any can be read.
func (r *receiver) lastHeader() (trail.Header, error) {
	files, err := r.trail.Files()
	for _, n := range slices.Backward(files) {
		f, err := trail.OpenFile(r.trail.FS, r.trail.File(n))
		if err == nil {
			return f.Header, f.Close()
		} else if !trail.IsLost(err) {
			return trail.Header{}, err
		}
	}
	return trail.Header{}, err
}

func (r *receiver) progress(frames int64) progress {
	mark := r.writer.Durable()
	return progress{Frames: frames, Serial: mark.Commit.Serial, CSN: mark.Commit.CSN, TrailFile: r.offer.Path + r.trail.File(mark.End.Seqno)[len(r.trail.Path):], Position: mark.End}
}

// write puts the records into the trail as they come. The Pump's pings let it see ctx.
func (r *receiver) write(ctx context.Context) error {
	var decoder trail.Decoder
	var expanded []byte
	holding := false
	defer func() { r.holdLarge(ctx, holding, false) }()
	for ctx.Err() == nil {
		kind, payload, err := r.link.receive()
		switch {
		case err != nil:
			return err
		case kind == kindPing:
			continue
		case kind == kindCompressed:
			if expanded, err = expander().DecodeAll(payload, expanded[:0]); err != nil {
				return fmt.Errorf("%w: a compressed frame: %w", errProtocol, err)
			}
			payload = expanded
		case kind != kindRecords:
			return fmt.Errorf("%w: a frame of kind %q", errProtocol, kind)
		}
		if err := decoder.Feed(payload, r.copy); err != nil {
			return err
		}
		holding = r.holdLarge(ctx, holding, decoder.Pending() > smallItem)
		r.written.Add(1)
		select {
		case r.grown <- struct{}{}:
		default:
		}
	}
	return ctx.Err()
}

// holdLarge takes or returns largeItem, and reports whether it is held now.
func (r *receiver) holdLarge(ctx context.Context, holding, needed bool) bool {
	switch {
	case needed && !holding:
		select {
		case r.largeItem <- struct{}{}:
		case <-ctx.Done():
			return false
		}
	case holding && !needed:
		<-r.largeItem
	}
	return needed
}

// acknowledge syncs beside write, so that frames which arrive during one sync share the next.
func (r *receiver) acknowledge(ctx context.Context, delivered func()) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-r.grown:
		}
		frames := r.written.Load()
		if err := r.writer.Sync(); err != nil {
			return err
		}
		// Files that someone has deleted would go on taking writes.
		if _, err := r.trail.Header(); err != nil {
			return err
		}
		delivered()
		if err := sendMessage(r.link, kindProgress, new(r.progress(frames))); err != nil {
			return err
		}
	}
}

func (r *receiver) reportChain(ctx context.Context) error {
	for {
		serial := r.writer.Durable().Commit.Serial
		chain, err := r.sendChain(ctx, serial)
		if err != nil {
			return err
		}
		if err := awaitNews(ctx, chain, func() bool { return r.writer.Durable().Commit.Serial != serial }); err != nil {
			return err
		}
	}
}

func (r *receiver) sendChain(ctx context.Context, asOf change.Serial) (control.Chain, error) {
	chain := r.site.Chain(ctx, r.trail)
	chain.AsOf = asOf
	return chain, sendMessage(r.link, kindChain, &chain)
}

// awaitNews returns when it is time to look at a chain again.
func awaitNews(ctx context.Context, chain control.Chain, grown func() bool) error {
	moving := slices.ContainsFunc(chain.Behind(chain.AsOf), func(hop control.Hop) bool { return hop.State == control.Running })
	for waited := time.Duration(0); waited == 0 || waited < chainIdle && !moving && !grown(); waited += chainBusy {
		if err := retry.Sleep(ctx, chainBusy); err != nil {
			return err
		}
	}
	return nil
}
