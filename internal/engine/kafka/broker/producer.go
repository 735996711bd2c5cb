package broker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"strait/internal/retry"
)

const (
	// TransactionTimeout is how long a transaction may stay open before the cluster aborts it.
	TransactionTimeout = time.Minute

	// bufferBytes bounds the records that await the broker's answer, but for the last one. franz-go has
	// no such bound set, since its own wait would outlast a stop, and this one keeps below its 50,000 records.
	bufferBytes = 8 << 20
	// recordBytes is about what a waiting record costs in memory beyond its Size.
	recordBytes = 128
	// farewell is how long Close tries to abort.
	farewell = 2 * time.Second
)

// A Producer writes in transactions. It is for one goroutine. After any error every call returns
// that error: the caller closes it, makes another, and reads from the cluster what was committed.
type Producer struct {
	// Done, if set before the first Produce, gets each record once its memory may be used again.
	// It is called from another goroutine, and must not block.
	Done func(*kgo.Record)

	client   *Client
	producer *kgo.Client
	hangUp   func()
	open     bool
	answer   func(*kgo.Record, error)
	// The cluster gave these at the start.
	id         int64
	firstEpoch int16

	// failed ends with the first error as its cause.
	failed context.Context
	fail   context.CancelCauseFunc
	// waiting is the size of the records without an answer. Each answer rings answered.
	waiting  atomic.Int64
	answered chan struct{}
}

// NewProducer fences every earlier producer with the same transactional id, and returns once their
// last transaction is decided. The caller closes the Producer.
func (c *Client) NewProducer(ctx context.Context, transactionalID string) (*Producer, error) {
	producer, err := c.open(kgo.TransactionalID(transactionalID), kgo.TransactionTimeout(TransactionTimeout),
		kgo.ProducerBatchMaxBytesFn(c.batchBytes), kgo.UnknownTopicRetries(20))
	if err != nil {
		return nil, err
	}
	p := &Producer{client: c, producer: producer, hangUp: sync.OnceFunc(producer.Close), answered: make(chan struct{}, 1)}
	p.failed, p.fail = context.WithCancelCause(context.Background())
	p.answer = p.noteAnswer
	err = p.call(ctx, "begin as transactional id "+transactionalID, func(ctx context.Context) (err error) {
		p.id, p.firstEpoch, err = producer.ProducerID(ctx)
		return err
	})
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// batchBytes is asked once for each partition.
func (c *Client) batchBytes(topic string) int32 {
	const least, kafkasDefault = 512, 1 << 20
	if limit, known := c.limits.Load(topic); known {
		return int32(max(limit.(int), least))
	}
	return kafkasDefault
}

// Produce adds a record to the open transaction, and begins one if there is none. It waits only
// while the buffer is full, so a failure may show in a later call. The record names its Topic, which
// the Client has looked up, and its Partition. It must not change until Done gets it, or Commit returns.
func (p *Producer) Produce(ctx context.Context, r *kgo.Record) error {
	if err := p.drainTo(ctx, bufferBytes); err != nil {
		return err
	}
	if !p.open {
		if err := p.call(ctx, "begin a transaction", func(context.Context) error { return p.producer.BeginTransaction() }); err != nil {
			return err
		}
		p.open = true
	}
	p.waiting.Add(int64(Size(r) + recordBytes))
	p.producer.Produce(context.Background(), r, p.answer)
	return nil
}

func (p *Producer) noteAnswer(r *kgo.Record, err error) {
	if err != nil && p.failed.Err() == nil {
		p.fail(p.client.explain("write to topic "+r.Topic, err))
	}
	size := Size(r) + recordBytes
	if p.Done != nil {
		p.Done(r)
	}
	p.waiting.Add(-int64(size))
	select {
	case p.answered <- struct{}{}:
	default:
	}
}

// drainTo waits until at most limit bytes lack an answer. franz-go itself would wait for ever for
// the answer to a record that it has sent.
func (p *Producer) drainTo(ctx context.Context, limit int64) error {
	for p.waiting.Load() > limit && p.failed.Err() == nil {
		select {
		case <-p.answered:
		case <-p.failed.Done():
		case <-ctx.Done():
			p.fail(p.client.explain("write", ctx.Err()))
		case <-time.After(quietTime):
			p.probe(ctx)
		}
	}
	return p.Err()
}

// probe gives up at once on a cluster that is gone, and after Patience on one that takes no records.
func (p *Producer) probe(ctx context.Context) {
	if p.call(ctx, "write", p.client.Ping) != nil {
		return
	}
	_ = p.call(ctx, "write", func(ctx context.Context) error { // The error is kept in p.failed.
		select {
		case <-p.answered:
		case <-p.failed.Done():
		case <-ctx.Done():
			return fmt.Errorf("%w. Check that the topics' partitions have a leader, and min.insync.replicas replicas in step", errSilent)
		}
		return nil
	})
}

// Commit commits the open transaction, if there is one, provided that the cluster took every record.
// After an error the transaction may have been committed or not.
func (p *Producer) Commit(ctx context.Context) error { return p.end(ctx, "commit", kgo.TryCommit) }

// Abort drops the open transaction, if there is one.
func (p *Producer) Abort(ctx context.Context) error { return p.end(ctx, "abort", kgo.TryAbort) }

func (p *Producer) end(ctx context.Context, what string, outcome kgo.TransactionEndTry) error {
	if !p.open {
		return p.Err()
	}
	// Flush stops the lingering, and drainTo does the waiting.
	flush, stop := context.WithCancel(ctx)
	flushed := make(chan struct{})
	go func() {
		defer close(flushed)
		_ = p.producer.Flush(flush) // It fails only once it is stopped.
	}()
	err := p.drainTo(ctx, 0)
	if err != nil {
		stop()
	}
	<-flushed
	stop()
	if err != nil {
		return err
	}
	p.open = false
	return p.call(ctx, what, func(ctx context.Context) error { return p.producer.EndTransaction(ctx, outcome) })
}

// call runs a step unless the Producer has failed, and keeps its error.
func (p *Producer) call(ctx context.Context, what string, step func(context.Context) error) error {
	if p.failed.Err() == nil {
		ctx, cancel := context.WithTimeout(ctx, Patience)
		defer cancel()
		if err := step(ctx); err != nil {
			p.fail(p.client.explain(what, err))
		}
	}
	return p.Err()
}

// IsFenced reports whether a Producer's error means that another has taken its id, or that its transaction timed out.
func IsFenced(err error) bool {
	return errors.Is(err, kerr.ProducerFenced) || errors.Is(err, kerr.InvalidProducerEpoch) || errors.Is(err, kerr.InvalidTxnState)
}

// Err returns the error that has ended the Producer, if any.
func (p *Producer) Err() error {
	if p.failed.Err() == nil {
		return nil
	}
	return context.Cause(p.failed)
}

// Close tries briefly to abort an open transaction, which would hold up consumers until it timed out.
// After a transient error it leaves that to the next Producer.
func (p *Producer) Close() {
	if err := p.Err(); p.open && (!retry.IsTransient(err) || errors.Is(err, context.Canceled)) {
		ctx, cancel := context.WithTimeout(context.Background(), farewell)
		defer cancel()
		context.AfterFunc(ctx, p.hangUp)
		if p.producer.AbortBufferedRecords(ctx) == nil {
			_ = p.producer.EndTransaction(ctx, kgo.TryAbort) // The timeout does the same.
		}
	}
	p.open = false
	p.fail(errors.New("the producer is closed"))
	p.hangUp()
}
