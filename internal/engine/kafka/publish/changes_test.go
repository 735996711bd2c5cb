package publish

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"strait/internal/change"
	"strait/internal/replicat"
	"strait/internal/retry"
)

// These tests change topics, tables and owners under a stream.

func TestATruncateInACompactedTopicHasAKeyThatConnectReads(t *testing.T) {
	for schemas, want := range map[bool]string{false: `null`, true: `{"schema":null,"payload":null}`} {
		t.Run(want, func(t *testing.T) {
			r := newRig(t)
			r.format.Schemas = schemas
			s := r.claim(0, at(0))
			_, err := s.client.EnsureTopic(t.Context(), notesTopic, 1, map[string]string{"cleanup.policy": "compact"})
			r.must(err)
			r.must(r.try(s, change.Record{Op: change.OpTruncate, Table: notesTable}))
			r.must(s.Commit(t.Context(), at(0), at(1)))
			offsets, err := s.client.Settle(t.Context(), notesTopic, 0)
			r.must(err)
			var got string
			r.must(s.client.Scan(t.Context(), notesTopic, 0, 0, offsets.Stable, func(m *kgo.Record) bool { got += string(m.Key); return true }))
			if got != want {
				t.Errorf("the key is %q", got)
			}
		})
	}
}

func TestARaisedLimitAsksForANewConnection(t *testing.T) {
	r := newRig(t)
	s := r.claim(0, at(0))
	_, err := s.client.EnsureTopic(t.Context(), notesTopic, 1, map[string]string{"max.message.bytes": "2000"})
	r.must(err)
	long := strings.Repeat("x", 2000)
	r.requireError(r.try(s, insert(notesTable, long)), "takes up to 2000")
	_, err = s.client.Admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("9000")}}, notesTopic)
	r.must(err)
	if err := r.try(s, insert(notesTable, long)); !retry.IsTransient(err) || !errors.Is(err, replicat.ErrOutdated) {
		t.Fatalf("the error is %v", err)
	}
	s = r.claim(s.checkpoint.Epoch, at(0))
	r.send(s, long)
	r.must(s.Commit(t.Context(), at(0), at(1)))
	r.requireCommitted("c" + long)
}

func TestAChangedTopicIsWarnedOfOnce(t *testing.T) {
	r := newRig(t)
	var serial change.Serial
	run := func(warning string) {
		t.Helper()
		s := r.claim(0, at(serial))
		r.logged = nil
		r.send(s, "1", "2")
		r.must(s.Commit(t.Context(), at(serial), at(serial+1)))
		serial++
		if warning == "" && len(r.logged) > 0 ||
			warning != "" && (len(r.logged) != 1 || !strings.Contains(r.logged[0], warning) || !strings.HasSuffix(r.logged[0], "strait reload public.notes")) {
			t.Fatalf("the log has %q, and should have %q", r.logged, warning)
		}
	}
	run("")
	admin := r.open().client.Admin
	_, err := admin.DeleteTopic(t.Context(), notesTopic)
	r.must(err)
	run("deleted and created again")
	run("")
	_, err = admin.UpdatePartitions(t.Context(), 3, notesTopic)
	r.must(err)
	run("from 1 partition to 3")
	run("")
}

func TestARetiredTableFreesItsTopicsName(t *testing.T) {
	r := newRig(t)
	old, renamed := insert(tableNamed("order items"), "1"), insert(tableNamed("order_items"), "2")
	s := r.claim(0, at(0))
	r.must(r.try(s, old))
	r.must(s.Commit(t.Context(), at(0), at(1)))
	s.Retire(old.Table.Name)
	r.must(r.try(s, renamed))
	r.must(s.Rollback(t.Context()))
	r.requireError(r.try(s, renamed), "would share topic")

	s.Retire(old.Table.Name)
	r.must(s.Commit(t.Context(), at(1), at(2)))
	s = r.claim(0, at(2))
	r.must(r.try(s, renamed))
	r.must(s.Commit(t.Context(), at(2), at(3)))
	r.requireError(r.try(r.claim(0, at(3)), old), "would share topic")
}

func TestAFencedCopyWaitsForItsSuccessorsEpoch(t *testing.T) {
	r := newRig(t)
	first, second := r.claim(0, at(0)), r.open()
	first.deference = time.Hour
	r.send(first, "1")
	second.owner = first.owner
	r.must(second.fence(t.Context())) // and it is slow to do the rest

	var requests atomic.Int32
	looked := make(chan struct{})
	r.cluster.ControlKey(int16(kmsg.ListOffsets), func(kmsg.Request) (kmsg.Response, error, bool) {
		if r.cluster.KeepControl(); requests.Add(1) == 4 { // which takes more than one look
			close(looked)
		}
		return nil, nil, false
	})
	back := make(chan error, 1)
	go func() { back <- first.Commit(t.Context(), at(0), at(1)) }()
	select {
	case err := <-back:
		t.Fatalf("the first copy does not wait after %v", err)
	case <-looked:
	}
	r.claim(0, at(0))
	if err := <-back; !retry.IsTransient(err) {
		t.Fatalf("the first copy's commit gives %v", err)
	}
}
