package pump

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/retry"
	"strait/internal/trail"
)

// ProtocolVersion is the newest that this code speaks.
const ProtocolVersion = 1

const (
	frameHead = 5 // the kind, and the payload's length
	// largestPayload holds before and after compression.
	largestPayload = 1 << 20
	pingEvery      = time.Second
	// DefaultTimeout is how long a link may be silent unless the Pump says otherwise.
	DefaultTimeout = 15 * time.Second
	// ShortestTimeout and LongestTimeout bound that choice.
	ShortestTimeout, LongestTimeout = 2 * time.Second, 30 * time.Minute
)

// A frameKind is the first byte of a frame.
type frameKind byte

const (
	kindPing       frameKind = '.'
	kindOffer      frameKind = 'O'
	kindRecords    frameKind = 'R'
	kindCompressed frameKind = 'Z'
	kindProgress   frameKind = 'P'
	kindChain      frameKind = 'C'
	kindRefusal    frameKind = 'E'
)

// An offer opens a connection.
type offer struct {
	Version int `json:"version"`
	// Run is the same on every connection of one run of a Pump.
	Run      string        `json:"run"`
	Path     string        `json:"path"`
	Trail    trail.ID      `json:"trail"`
	Origin   trail.Origin  `json:"origin"`
	FileSize int64         `json:"file_size"`
	Timeout  int           `json:"timeout_seconds"`
	Edition  trail.Edition `json:"edition"`
	// Begin, if set, allows the edition to be started, after that transaction.
	Begin *trail.Commit `json:"begin,omitempty"`
	Again bool          `json:"again,omitempty"`
	// KeyName, if set, is the Collector's master key under which to encrypt the trail.
	KeyName string `json:"key_name,omitempty"`
	// Limit is the most that the trail may hold, or 0.
	Limit int64 `json:"limit,omitempty"`
}

// A progress says what is durable in the remote trail. The first answers the offer.
type progress struct {
	// Frames counts those with records, on this connection.
	Frames    int64          `json:"frames"`
	Serial    change.Serial  `json:"serial"`
	CSN       change.CSN     `json:"csn"`
	TrailFile string         `json:"trail_file"`
	Position  trail.Position `json:"position"`
	// Unfinished is set in the first, if the trail ends inside a transaction.
	Unfinished *fingerprint `json:"unfinished,omitempty"`
}

// A refusal is a Collector's last word on a connection.
type refusal struct {
	Reason  reason `json:"reason"`
	Message string `json:"message"`
	// Retry says that a later connection may succeed with no change on the Pump's side.
	Retry bool `json:"retry,omitempty"`
	// Needs, with reasonLost, is the last transaction that the remote readers have all had.
	Needs *change.Serial `json:"needs_after,omitempty"`
}

func (r *refusal) Error() string { return r.Message }

type reason string

const (
	reasonVersion  reason = "version"
	reasonProtocol reason = "protocol"
	reasonPath     reason = "path"
	reasonOwner    reason = "owner"
	reasonBusy     reason = "busy"
	reasonLost     reason = "lost"
	reasonDiskFull reason = "disk-full"
	reasonLimit    reason = "limit"
	reasonFailure  reason = "failure"
)

func refuse(why reason, format string, args ...any) *refusal {
	return &refusal{Reason: why, Message: fmt.Sprintf(format, args...), Retry: why == reasonBusy || why == reasonDiskFull || why == reasonLimit || why == reasonFailure}
}

// errProtocol means that the other end sent what it never should.
var errProtocol = errors.New("the other end broke the Pump protocol")

// A link sends and receives frames. One goroutine may receive, and any may send.
type link struct {
	conn    net.Conn
	timeout time.Duration
	in      []byte

	sending sync.Mutex
	out     []byte
}

// Read fails when nothing at all has come for a while, however slow a frame may be.
func (l *link) Read(p []byte) (int, error) {
	if err := l.conn.SetReadDeadline(time.Now().Add(l.timeout)); err != nil {
		return 0, err
	}
	return l.conn.Read(p)
}

// receive returns the next frame. Its payload is good until the next call.
func (l *link) receive() (kind frameKind, payload []byte, err error) {
	kind, l.in, err = readFrame(l, l.in)
	switch {
	case err == nil || errors.Is(err, errProtocol):
		return kind, l.in, err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return 0, nil, retry.Transient(fmt.Errorf("the link has been silent for %v", l.timeout))
	}
	return 0, nil, cut(err)
}

func cut(err error) error { return retry.Transient(fmt.Errorf("the link was cut: %w", err)) }

func readFrame(r io.Reader, buffer []byte) (frameKind, []byte, error) {
	var head [frameHead]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return 0, buffer, err
	}
	length := binary.LittleEndian.Uint32(head[1:])
	if length > largestPayload {
		return 0, buffer, fmt.Errorf("%w: a frame has %d bytes, and the limit is %d", errProtocol, length, largestPayload)
	}
	buffer = slices.Grow(buffer[:0], int(length))[:length]
	_, err := io.ReadFull(r, buffer)
	return frameKind(head[0]), buffer, err
}

func (l *link) send(kind frameKind, payload []byte) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	l.out = append(binary.LittleEndian.AppendUint32(append(l.out[:0], byte(kind)), uint32(len(payload))), payload...)
	if _, err := l.conn.Write(l.out); err != nil {
		return cut(err)
	}
	return nil
}

// ping shows that this end lives, until ctx ends or the link fails, which receive reports.
func (l *link) ping(ctx context.Context) {
	for retry.Sleep(ctx, pingEvery) == nil && l.send(kindPing, nil) == nil {
		continue
	}
}

type message interface {
	offer | progress | control.Chain | refusal
}

func sendMessage[T message](l *link, kind frameKind, m *T) error {
	payload, err := json.Marshal(m)
	if err == nil && len(payload) > largestPayload {
		err = fmt.Errorf("a message of kind %q has %d bytes, and a frame holds %d", kind, len(payload), largestPayload)
	}
	if err != nil {
		return err
	}
	return l.send(kind, payload)
}

func parseMessage[T message](payload []byte) (m T, err error) {
	if err := json.Unmarshal(payload, &m); err != nil {
		return m, fmt.Errorf("%w: %w", errProtocol, err)
	}
	return m, nil
}

// The options are constants, so these cannot fail. Each serves several links at once.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(largestPayload))
		return encoder
	})
	expander = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(largestPayload))
		return decoder
	})
)

func timeoutOf(asked time.Duration) time.Duration {
	return min(max(cmp.Or(asked, DefaultTimeout), ShortestTimeout), LongestTimeout)
}
