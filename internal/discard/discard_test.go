package discard

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/mapping"
	"strait/internal/trail"
	"strait/internal/vfs"
	"strait/internal/vfs/crashfs"
)

const path = "dirrpt/APP.dsc"

var orders = &change.Table{
	Name: change.TableName{Schema: "shop", Name: "orders\n\"x"}, Version: 3, Key: []int{0},
	Columns: []change.Column{{Name: "id", Type: change.Type{Kind: change.Integer}}, {Name: "<note>"}, {Name: "ID"}},
}

func entryOf(serial change.Serial) *Entry {
	row := change.NewRow(change.Text(fmt.Sprint(serial)), change.Value{State: change.Null}, change.Value{})
	return &Entry{Serial: serial, Error: "no", Record: change.Record{Op: change.OpInsert, Table: orders, After: row}}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refuses(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got the error %v, want one with %q", err, want)
	}
}

func mustOpen(t *testing.T, c Config, applied change.Serial) *File {
	t.Helper()
	c.Path = path
	f, err := Open(c, "T", trail.Commit{Serial: applied})
	check(t, err)
	return f
}

// commit discards one record of each transaction, each in a target transaction of its own.
func commit(t *testing.T, f *File, serials ...change.Serial) {
	t.Helper()
	for _, serial := range serials {
		check(t, f.Add(entryOf(serial)))
		check(t, f.Seal(trail.Commit{Serial: serial}))
		f.Confirm()
	}
}

// listing gives each entry as number:serial:state.
func listing(t *testing.T, fsys vfs.FS, name string) string {
	t.Helper()
	x, err := Read(fsys, name)
	check(t, err)
	var parts []string
	for _, it := range x.Items {
		e, err := x.Load(&it)
		check(t, err)
		parts = append(parts, fmt.Sprintf("%d:%d:%s%s", it.Number, e.Serial, it.State, it.Note))
	}
	return strings.Join(parts, " ")
}

func lists(t *testing.T, fsys vfs.FS, want string) {
	t.Helper()
	if got := listing(t, fsys, path); got != want {
		t.Fatalf("got  %s\nwant %s", got, want)
	}
}

func TestEveryValueComesBackExactly(t *testing.T) {
	fsys := crashfs.New()
	f := mustOpen(t, Config{FS: fsys}, 0)
	var want []*Entry
	altered := *orders
	altered.Columns = append(slices.Clone(orders.Columns), change.Column{Name: "added"})
	for i, text := range []string{"", "null", "a\r\n\t\"\\<é\u2028\ufffd", "\x00\xff\x80", "\x1b[2J", "\u009b", `{"hex":"00"}`, strings.Repeat("x", 2*flushAt)} {
		e := &Entry{
			Serial: 9, CSN: "0/1", XID: 4, First: true, Last: true, Index: 5, File: "aa0", At: trail.Position{Seqno: 2, RBA: 77}, Target: change.TableName{Schema: "a", Name: "b"},
			Rule: 2, Whole: true, Error: "bad\nrow", Code: mapping.ErrorCode{SQLState: "23505", Number: 1062, Duplicate: true, NoRow: true},
			Record: change.Record{
				Op: change.OpUpdate, Loaded: true, Time: 1_700_000_000_123_456, Table: orders, Attrs: change.Attrs{}.With(change.AttrUserToken, []byte("k\x00v")),
				Before: change.NewRow(change.Value{}, change.Value{}, change.Value{}), After: change.NewRow(change.Text(text), change.Value{}, change.Value{State: change.Null}),
			},
		}
		if i%3 == 1 {
			e.Record.Table, e.Record.Before, e.Record.After = &altered, nil, e.Record.After.Append(change.Text("1"))
		}
		want = append(want, e)
		check(t, f.Add(e))
	}
	check(t, f.Seal(trail.Commit{Serial: 9}))
	f.Confirm()
	x, err := f.Index()
	check(t, err)
	for i, e := range want {
		if got, err := x.Load(&x.Items[i]); err != nil || !reflect.DeepEqual(got, e) {
			t.Errorf("entry %d came back as %.200v, %v", i+1, got, err)
		}
	}
	text, _ := vfs.ReadFile(fsys, path)
	if bytes.ContainsAny(text, "\x00\x1b\u009b") || !bytes.Contains(text, []byte(`"after":{"id":"null","ID":null,"added":"1"}`)) {
		t.Errorf("the file is not fit to read: %.2000q", text)
	}
}

func TestPartOfATransactionCounts(t *testing.T) {
	for beyond, want := range map[int64]string{0: "", 49: "", 50: "1:8:waiting"} {
		fsys := crashfs.New()
		f := mustOpen(t, Config{FS: fsys}, 7)
		check(t, f.Add(entryOf(8)))
		check(t, f.Seal(trail.Commit{Serial: 7, Beyond: 50}))
		lists(t, fsys, "1:8:unconfirmed")
		_, err := Open(Config{FS: fsys, Path: path}, "T", trail.Commit{Serial: 7, Beyond: beyond})
		check(t, err)
		lists(t, fsys, want)
	}
}

func TestMovingBackKeepsHistory(t *testing.T) {
	var said []string
	c := Config{FS: crashfs.New(), Path: path, Log: event.Log{Echo: func(e event.Event) { said = append(said, e.Text) }}}
	f := mustOpen(t, c, 0)
	commit(t, f, 1, 2, 3)
	check(t, f.Intend([]Number{1, 3}, 1))
	f.Confirm()
	c.Retries = 1
	check(t, Settle(c, "T", trail.Commit{}))
	_, err := Open(c, "another", trail.Commit{})
	check(t, err)
	lists(t, c.FS, "1:1:retried 2:2:waiting 3:3:retried")

	c.Retries = 0 // the target is restored
	commit(t, mustOpen(t, c, 1), 2)
	mustOpen(t, c, 2)
	lists(t, c.FS, "1:1:undone 2:2:replayed 3:3:replayed 4:2:waiting")
	if len(said) != 2 || !strings.Contains(said[0], "(2) are now marked as replayed") || !strings.Contains(said[1], "undone") {
		t.Errorf("it said %q", said)
	}
}

func TestPurgeCarriesOverWhatIsPending(t *testing.T) {
	c := Config{FS: crashfs.New(), Purge: true}
	f := mustOpen(t, c, 0)
	commit(t, f, 1, 2, 3, 4)
	f = mustOpen(t, c, 4)
	if names, _ := c.FS.List("dirrpt"); len(names) != 1 {
		t.Fatalf("with nothing to purge, there are %v", names)
	}
	check(t, f.Note([]Number{1, 4}, Forgotten, ""))
	check(t, f.Note([]Number{3}, Overtaken, "!"))
	commit(t, mustOpen(t, c, 4), 5)
	lists(t, c.FS, "2:2:waiting 3:3:overtaken! 5:5:waiting")
	if got := listing(t, c.FS, "dirrpt/APP0.dsc"); got != "1:1:forgotten 2:2:waiting 3:3:overtaken! 4:4:forgotten" {
		t.Errorf("the old file has %s", got)
	}
}

func TestFullFile(t *testing.T) {
	c := Config{FS: crashfs.New(), Size: 700}
	f := mustOpen(t, c, 0)
	if names, _ := c.FS.List("dirrpt"); len(names) > 0 || f.Seal(trail.Commit{Serial: 1}) != nil {
		t.Fatalf("before any discard, there are %v", names)
	}
	commit(t, f, 1)
	refuses(t, f.Add(entryOf(2)), "MEGABYTES")
	check(t, f.TakeBack())
	check(t, f.Note([]Number{1}, Forgotten, ""))
	c.Purge = true
	commit(t, mustOpen(t, c, 1), 2)
	lists(t, c.FS, "2:2:waiting")
}

func TestFilesThatAreNotAsWritten(t *testing.T) {
	fsys := crashfs.New()
	commit(t, mustOpen(t, Config{FS: fsys}, 0), 1, 2)
	data, _ := vfs.ReadFile(fsys, path)
	text := string(data)
	newer, _ := appendLine(nil, &line{Header: &header{Format: FormatVersion + 1}})
	foreign, _ := appendLine(nil, &line{Header: &header{Format: FormatVersion, Group: "OTHER"}})
	for changed, want := range map[string]string{
		"\ufeff" + strings.ReplaceAll(text, "\n", "\r\n\r\n"):                   "",
		strings.Replace(text, `"id":"1"`, `"id":"7"`, 1):                        "damaged or has been edited, at line 3",
		strings.Join(slices.Delete(strings.SplitAfter(text, "\n"), 2, 3), ""):   "damaged or has been edited, at line 3",
		strings.Replace(text[:strings.LastIndex(text, `{"c`)], `"2"`, `"7"`, 1): "damaged or has been edited, at line 6",
		"Discard file of some other product\n":                                  "not a discard file",
		string(newer):                                                           "Upgrade Strait",
		string(foreign):                                                         "belongs to group OTHER",
	} {
		check(t, vfs.Replace(fsys, path, []byte(changed)))
		if want == "" {
			commit(t, mustOpen(t, Config{FS: fsys}, 2), 3)
			lists(t, fsys, "1:1:waiting 2:2:waiting 3:3:waiting")
			continue
		}
		_, err := Open(Config{FS: fsys, Path: path, Purge: true}, "T", trail.Commit{Serial: 2})
		refuses(t, err, want)
		if after, _ := vfs.ReadFile(fsys, path); string(after) != changed {
			t.Errorf("a file that is %s was changed", want)
		}
	}
}

func TestDamagedOutcomeIsReported(t *testing.T) {
	for name, finish := range map[string]func(Config, *File) error{
		"synced":    func(_ Config, f *File) error { return f.Sync() },
		"recovered": func(c Config, _ *File) error { return Settle(c, "T", trail.Commit{Serial: 2}) },
	} {
		c := Config{FS: crashfs.New(), Path: path}
		f := mustOpen(t, c, 0)
		commit(t, f, 1, 2)
		check(t, f.Note([]Number{1}, Replayed, ""))
		check(t, f.Note([]Number{2}, Forgotten, ""))
		check(t, finish(c, f))
		lists(t, c.FS, "1:1:replayed 2:2:forgotten")
		data, _ := vfs.ReadFile(c.FS, path)
		for state, line := range map[State]int{Replayed: 9, Forgotten: 10} {
			check(t, vfs.Replace(c.FS, path, bytes.Replace(data, []byte(state), []byte("damaged"), 1)))
			t.Run(name, func(t *testing.T) {
				_, err := Open(c, "T", trail.Commit{Serial: 2})
				refuses(t, err, fmt.Sprint("damaged or has been edited, at line ", line))
			})
		}
	}
}

func TestOnARealDisk(t *testing.T) {
	t.Chdir(t.TempDir())
	_, err := Open(Config{FS: vfs.OS{}, Path: path}, "T", trail.Commit{})
	refuses(t, err, "Create its directory")
	check(t, os.Mkdir("dirrpt", 0o700))
	first, second := mustOpen(t, Config{FS: vfs.OS{}, Group: "A"}, 0), mustOpen(t, Config{FS: vfs.OS{}, Group: "B"}, 0)
	commit(t, first, 1)
	refuses(t, second.Add(entryOf(1)), "a DISCARDFILE of its own")
	check(t, first.Close())
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
}
