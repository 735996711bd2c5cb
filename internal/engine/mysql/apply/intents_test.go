package apply

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"strait/internal/change"
	"strait/internal/replicat"
	"strait/internal/retry"
	"strait/internal/testkit"
)

// A fuse relays connections to the server, and cuts one in place of the answer to a statement that makes something last.
type fuse struct {
	url string
	// left counts such statements down to the cut.
	left atomic.Int32
}

var writing = regexp.MustCompile(`INSERT INTO|DELETE FROM|UPDATE `)

func (s *site) newFuse() *fuse {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	s.Cleanup(func() { listener.Close() })
	f := &fuse{url: strings.Replace(s.url, server.Address(), listener.Addr().String(), 1) + "?ssl-mode=disabled"}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			upstream, blown := must(net.Dial("tcp", server.Address())), new(atomic.Bool)
			written := false
			go relay(upstream, client, func(sent []byte) bool {
				written = written || writing.Match(sent)
				if written && bytes.Contains(sent, []byte("COMMIT")) || bytes.Contains(sent, []byte(applied)) {
					written = false
					blown.Store(f.left.Add(-1) == 0)
				}
				return true
			})
			go relay(client, upstream, func([]byte) bool { return !blown.Load() })
		}
	}()
	return f
}

func relay(to, from net.Conn, passes func([]byte) bool) {
	defer to.Close()
	for buffer := make([]byte, 1<<16); ; {
		n, err := from.Read(buffer)
		if err != nil || !passes(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// Each record is cut off after each of its commits and statements in turn, and comes again unless its checkpoint got through.
func TestSchemaChangesSurviveACrashAtEachPoint(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes several hundred statements of DDL")
	}
	s, _ := newOutlinedSite(t)
	f := s.newFuse()
	s.url = f.url
	both := func(one, other call) call {
		return func(ctx context.Context, t *Target) error {
			if err := one(ctx, t); err != nil {
				return err
			}
			return other(ctx, t)
		}
	}
	const columns = "a int, b int"
	replace := func(table string) call {
		o := s.sketch(table, columns)
		return altering(change.Alteration{Before: o, After: o, Was: words{"a": "b", "b": ""}, Filled: words{"b": "7"}})
	}
	same := s.sketch("x", columns)
	plain := s.sketch("x", "a int")
	plain.Columns[0].Native = "int"
	swapped := &change.Outline{Name: same.Name, Columns: []change.OutlineColumn{plain.Columns[0], plain.Columns[0]}}
	swapped.Columns[1].Name = "b"
	const keys = "SELECT COUNT(*) FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE CONSTRAINT_SCHEMA = DATABASE()"
	const linked = "ALTER TABLE x ADD UNIQUE u (a); SET foreign_key_checks = 0; ALTER TABLE y ADD CONSTRAINT k FOREIGN KEY (a) REFERENCES x (a)"
	for _, c := range []struct {
		name, setup, query, want string
		records                  []call
	}{
		{name: "like columns in two tables", records: []call{both(replace("x"), replace("y"))}, want: "2 7 4 7"},
		{name: "swapped names", want: "2 1 3 4", records: []call{natively(change.Alteration{Table: same.Name, Before: swapped, After: swapped, Was: words{"a": "b", "b": "a"}},
			same.Name, true, "CHANGE COLUMN `b` `a` int FIRST", "CHANGE COLUMN `a` `b` int AFTER `a`")}},
		{name: "swapped tables", records: []call{s.renaming("x", "z"), s.renaming("y", "x"), s.renaming("z", "y")}, want: "3 4 1 2"},
		{name: "a key in the way", setup: linked, query: "SELECT c, (" + keys + ") FROM x", want: "1 1", records: []call{
			altering(change.Alteration{Before: s.sketch("x", "a int, b int, unique u a"), After: s.sketch("x", "c int!, b int, unique u c"), Was: words{"c": "a"}}),
		}},
		{name: "drop and create", setup: linked, query: "SELECT COUNT(*), (" + keys + " AND TABLE_NAME = 'x'), (" + keys + ") FROM x", want: "0 1 1",
			records: []call{s.dropping("x"), creating(s.sketch("x", "a int, b int, unique i b, fk own a x b"))}},
	} {
		target, done := s.open(), false
		for point := int32(1); !done; point++ {
			s.exec("SET foreign_key_checks = 0; DROP TABLE IF EXISTS y, x; CREATE TABLE x (a int, b int) COMMENT 'mine'; CREATE TABLE y LIKE x; INSERT INTO x VALUES (1, 2); INSERT INTO y VALUES (3, 4);" + c.setup)
			done = true
			for _, record := range c.records {
				const position = "SELECT records_beyond FROM strait_checkpoint"
				at := s.count(position)
				f.left.Store(point)
				err := s.step(target, record)
				if f.left.Store(0); retry.IsTransient(err) {
					target.Close()
					if target, err, done = s.open(), nil, false; s.count(position) == at {
						err = s.step(target, record)
					}
				}
				if err != nil {
					t.Fatalf("%s, point %d: %v", c.name, point, err)
				}
			}
			got := s.query(cmp.Or(c.query, "SELECT x.a, x.b, y.a, y.b FROM x, y")) + s.query("SELECT * FROM strait_checkpoint_intents") + s.query("SELECT * FROM strait_checkpoint_pending") +
				s.query("SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND TABLE_COMMENT NOT IN ('mine', '') AND TABLE_COMMENT NOT LIKE 'Kept%' "+
					"OR TABLE_SCHEMA = DATABASE() AND TABLE_NAME LIKE 'strait_dropped%'")
			if got != c.want || done && point < 5 {
				t.Fatalf("%s, point %d: got %s, want %s", c.name, point, got, c.want)
			}
		}
	}
}

func TestAStatementThatOutlivesItsClientIsAwaited(t *testing.T) {
	s, first := newOutlinedSite(t)
	s.exec("CREATE TABLE x (a int, b int); INSERT INTO x VALUES (1, 2)")
	o := s.sketch("x", "a int, b int")
	swap := altering(change.Alteration{Before: o, After: o, Was: words{"a": "b", "b": "a"}})
	reader, second := s.connect(), s.joined(first.claim)
	s.check(reader.run(t.Context(), "SELECT * FROM x"))
	waitFor := func(state string) {
		s.check(testkit.Poll(t.Context(), time.Minute, func() (bool, error) {
			return s.count("SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE DB = DATABASE() AND STATE = '"+state+"'") > 0, nil
		}))
	}
	results := make(chan error, 2)
	for _, c := range []struct {
		*Target
		state string
	}{{first, "Waiting for table metadata lock"}, {second, "User lock"}} {
		go func() { results <- swap(t.Context(), c.Target) }()
		waitFor(c.state)
	}
	// The table is still held, and yet a reader that comes after Strait gets through.
	s.expect("SELECT a, b FROM x", "1 2")
	reader.Close()
	s.check(errors.Join(<-results, <-results))
	s.expect("SELECT a, b FROM x", "2 1")

	s.open()
	if err := swap(t.Context(), s.joined(first.claim)); !errors.Is(err, replicat.ErrFenced) {
		t.Errorf("a replaced copy got %v", err)
	}
}

func (s *site) joined(claim replicat.Claim) *Target {
	t := s.connect()
	s.check(t.Join(s.Context(), claim))
	return t
}
