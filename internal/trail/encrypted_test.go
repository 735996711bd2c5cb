package trail_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/trail"
	"strait/internal/vfs"
	"strait/internal/vfs/crashfs"
)

type keyring []trail.Key

func (r keyring) MasterKeys() ([]trail.Key, error) { return r, nil }

type missingStore struct{}

func (missingStore) MasterKeys() ([]trail.Key, error) { return nil, fs.ErrNotExist }

func key(name string, version int, secret byte) trail.Key {
	return trail.Key{Name: name, Version: version, Secret: bytes.Repeat([]byte{secret}, trail.KeySize)}
}

var keys = keyring{key("ONE", 1, 1), key("TWO", 1, 2)}

// written returns a closed trail of some transactions.
func written(t *testing.T, keyName string, fileSize int64, transactions int) (trail.Trail, *history) {
	tr, w := createWith(t, keyName, crashfs.New(), "d", fileSize)
	h := new(history)
	must(t, h.write(rand.New(rand.NewPCG(7, 7)), w, transactions, false))
	must(t, w.Close())
	return tr, h
}

// writeMore opens a writer, adds transactions and closes it.
func writeMore(t *testing.T, tr trail.Trail, h *history) {
	t.Helper()
	w, err := tr.OpenWriter(origin, 1<<20)
	must(t, err)
	must(t, h.write(rand.New(rand.NewPCG(8, 8)), w, 4, false))
	must(t, w.Close())
}

func requireAll(t *testing.T, tr trail.Trail, h *history) {
	t.Helper()
	if got, _, err := read(tr, trail.Position{}); err != nil || !slices.Equal(got, h.committed) {
		t.Fatalf("read %d of %d transactions: %v", len(got), len(h.committed), err)
	}
}

func requireTampered(t *testing.T, what string, err error) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), "tampered with") {
		t.Fatalf("%s gave %v", what, err)
	}
}

// framesOf splits a file by the documented layout. The first piece is the magic.
func framesOf(data []byte) [][]byte {
	frames := [][]byte{data[:8]}
	for data = data[8:]; len(data) > 0; data = data[len(frames[len(frames)-1]):] {
		frames = append(frames, data[:8+binary.LittleEndian.Uint32(data)])
	}
	return frames
}

func put(t *testing.T, tr trail.Trail, n trail.Seqno, frames ...[]byte) {
	must(t, vfs.Replace(tr.FS, tr.File(n), trail.Reseal(slices.Concat(frames...))))
}

func TestEncryptedFilesShowNoValueOrName(t *testing.T) {
	bothWays(t, func(t *testing.T, keyName string) {
		tr, h := written(t, keyName, 1<<20, 20)
		requireAll(t, tr, h)
		for _, secret := range []string{"vvvvvvvv", `"three"`, "name\x00value"} {
			if shown := bytes.Contains(contents(t, tr.FS, tr.File(0)), []byte(secret)); shown != (keyName == "") {
				t.Errorf("%q is in the file: %v", secret, shown)
			}
		}
	})
}

func TestAnyChangeWithItsChecksumMendedIsRefused(t *testing.T) {
	tr, h := written(t, "ONE", 1500, 6)
	data := contents(t, tr.FS, tr.File(0))
	for at := range data {
		altered := slices.Clone(data)
		altered[at] ^= 1 << (at % 8)
		// The trailer's closing length serves only to find it from the end.
		if altered = trail.Reseal(altered); bytes.Equal(altered, data) || at >= len(data)-4 {
			continue
		}
		put(t, tr, 0, altered)
		if got, _, err := read(tr, trail.Position{}); err == nil || !slices.Equal(got, h.committed[:len(got)]) {
			t.Fatalf("a change in byte %d gave %d transactions and %v", at, len(got), err)
		}
	}
}

func TestForgedFramesAreNeitherReadNorCutOff(t *testing.T) {
	plain, _ := written(t, "", 1500, 8)
	other, _ := written(t, "ONE", 1500, 8)
	plainFrames, otherFrames := framesOf(contents(t, plain.FS, plain.File(0))), framesOf(contents(t, other.FS, other.File(0)))
	for name, forge := range map[string]func(frames [][]byte){
		"a changed record":        func(f [][]byte) { f[3][30] ^= 1 },
		"a record left out":       func(f [][]byte) { f[3] = nil },
		"a record repeated":       func(f [][]byte) { f[4] = f[3] },
		"another trail's record":  func(f [][]byte) { f[3] = otherFrames[3] },
		"a plain record":          func(f [][]byte) { f[3] = plainFrames[3] },
		"a frame to be skipped":   func(f [][]byte) { f[3][8] = 0x90 },
		"a plain trailer":         func(f [][]byte) { f[3] = plainFrames[len(plainFrames)-1] },
		"its own trailer, early":  func(f [][]byte) { f[3] = f[len(f)-1] },
		"a plain file's header":   func(f [][]byte) { f[1] = plainFrames[1] },
		"another author's header": func(f [][]byte) { f[1] = bytes.Replace(f[1], []byte("EXT"), []byte("EXU"), 1) },
	} {
		tr, w := createWith(t, "ONE", crashfs.New(), "d", 1500)
		earlyMark := contents(t, tr.FS, tr.Path+".mark")
		must(t, new(history).write(rand.New(rand.NewPCG(7, 7)), w, 8, false))
		must(t, w.Close())
		frames := framesOf(contents(t, tr.FS, tr.File(0)))
		forge(frames)
		put(t, tr, 0, frames...)
		_, _, err := read(tr, trail.Position{})
		requireTampered(t, "reading "+name, err)

		// Beyond the mark, recovery would cut off what is merely torn.
		must(t, vfs.Replace(tr.FS, tr.Path+".mark", earlyMark))
		before := contents(t, tr.FS, tr.File(0))
		_, err = tr.OpenWriter(origin, 1500)
		if requireTampered(t, "recovering "+name, err); !bytes.Equal(before, contents(t, tr.FS, tr.File(0))) {
			t.Fatalf("recovery changed a file with %s", name)
		}
	}
}

func TestPlainFileInPlaceOfAnEncryptedOne(t *testing.T) {
	plain, _ := written(t, "", 1500, 20)
	tr, _ := written(t, "ONE", 1500, 20)
	put(t, tr, 1, contents(t, plain.FS, plain.File(1)))
	_, _, err := read(tr, trail.Position{Seqno: 1})
	requireTampered(t, "the mark", err)

	must(t, vfs.Replace(tr.FS, tr.Path+".mark", contents(t, plain.FS, plain.Path+".mark")))
	_, _, err = read(tr, trail.Position{})
	requireTampered(t, "the trailer before it, when the mark is replaced too", err)

	plain.EncryptedOnly = true
	if _, _, err := read(plain, trail.Position{}); err == nil || !strings.Contains(err.Error(), "is not encrypted") {
		t.Fatalf("a whole trail replaced gave %v", err)
	}
}

func TestWriterRefusesAForgedMark(t *testing.T) {
	tr, _ := written(t, "ONE", 1<<20, 5)
	mark, err := tr.Mark()
	must(t, err)
	mark.Commit.CSN = "later"
	must(t, tr.ReplaceMark(mark))
	_, err = tr.OpenWriter(origin, 1<<20)
	requireTampered(t, "a mark that skips ahead in the source's log", err)

	mark.End = trail.Position{Seqno: mark.End.Seqno + 1}
	must(t, tr.ReplaceMark(mark))
	_, err = tr.OpenWriter(origin, 1<<20)
	requireTampered(t, "the same, at the start of a file that has no key yet", err)
}

func TestRewrittenRBAsGetNewNonces(t *testing.T) {
	tr, h := written(t, "ONE", 1<<20, 2)
	mark, start := contents(t, tr.FS, tr.Path+".mark"), contents(t, tr.FS, tr.File(0))
	seen := map[string]bool{}
	var runs [][][]byte
	for range 2 {
		must(t, vfs.Replace(tr.FS, tr.Path+".mark", mark))
		put(t, tr, 0, start)
		writeMore(t, tr, &history{committed: slices.Clone(h.committed)})
		frames := framesOf(contents(t, tr.FS, tr.File(0)))
		for _, frame := range frames[len(framesOf(start)):] {
			if nonce := string(frame[9:21]); seen[nonce] {
				t.Fatalf("nonce %x is used twice", nonce)
			} else {
				seen[nonce] = true
			}
		}
		runs = append(runs, frames)
	}
	last := len(runs[0]) - 1
	put(t, tr, 0, append(runs[1][:last], runs[0][last])...)
	_, _, err := read(tr, trail.Position{})
	requireTampered(t, "a record from the tail that was cut off", err)
}

func TestKeyThatIsNotAtHandIsNotDamage(t *testing.T) {
	for want, ring := range map[string]trail.Keyring{
		"does not have it. Bring the key": nil,
		"key of that name is another":     keyring{key("ONE", 1, 9)},
		"cannot read the master keys":     missingStore{},
	} {
		tr, w := createWith(t, "ONE", crashfs.New(), "d", 1<<20)
		earlyMark, h := contents(t, tr.FS, tr.Path+".mark"), new(history)
		must(t, h.write(rand.New(rand.NewPCG(7, 7)), w, 5, false))
		must(t, w.Close())
		locked := tr
		locked.Keys = ring
		if header, err := locked.Header(); err != nil || header.Encryption.KeyName != "ONE" {
			t.Fatalf("the header needs no key, but gave %+v, %v", header, err)
		}
		_, _, readErr := read(locked, trail.Position{})
		must(t, vfs.Replace(tr.FS, tr.Path+".mark", earlyMark))
		_, writeErr := locked.OpenWriter(origin, 1<<20)
		for _, err := range []error{readErr, writeErr} {
			if !errors.As(err, new(*trail.KeyError)) || trail.IsLost(err) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		writeMore(t, tr, h)
		requireAll(t, tr, h)
	}
}

func keysByFile(t *testing.T, tr trail.Trail) (used []string) {
	files, err := tr.Files()
	must(t, err)
	for _, n := range files {
		in, err := trail.Inspect(tr.FS, tr.File(n), nil)
		must(t, err)
		if used = append(used, "plain"); in.Header.Encryption != nil {
			used[len(used)-1] = fmt.Sprint(in.Header.Encryption.KeyName, in.Header.Encryption.KeyVersion)
		}
	}
	return used
}

func TestEachChangeOfKeyStartsAFile(t *testing.T) {
	tr, h := written(t, "", 1<<20, 3)
	tr = tr.EncryptedWith("ONE")
	writeMore(t, tr, h)
	writeMore(t, tr, h)
	tr.Keys = append(keyring{key("ONE", 2, 3)}, keys...)
	writeMore(t, tr, h)
	writeMore(t, tr.EncryptedWith("TWO"), h)
	w, err := trail.Trail{FS: tr.FS, Path: tr.Path, Keys: keys}.OpenWriter(origin, 1<<20) // no choice
	must(t, err)
	must(t, errors.Join(w.Roll(), w.Close()))
	writeMore(t, tr.EncryptedWith(""), h)
	if _, err := tr.EncryptedWith("THREE").OpenWriter(origin, 1<<20); err == nil || !strings.Contains(err.Error(), "ADD MASTERKEY THREE") {
		t.Errorf("a key that is not there gave %v", err)
	}
	if got := fmt.Sprint(keysByFile(t, tr)); got != "[plain ONE1 ONE2 TWO1 TWO1 plain]" {
		t.Errorf("the files are %s", got)
	}
	requireAll(t, tr, h)
}

func TestEditionsChooseTheirOwnEncryption(t *testing.T) {
	tr := trail.Trail{FS: crashfs.New(), Path: "d/aa", Keys: keys}
	h := new(history)
	for i, keyName := range []string{"ONE", "", "TWO"} {
		tr = tr.EncryptedWith(keyName)
		edition := trail.Copy{Sender: "s", Edition: trail.Edition(fmt.Sprint(i))}
		must(t, tr.BeginCopy("id", trail.NineDigits, edition, trail.Commit{Serial: change.Serial(len(h.committed))}))
		writeMore(t, tr, h)
	}
	if got := fmt.Sprint(keysByFile(t, tr)); got != "[ONE1 plain TWO1]" {
		t.Errorf("the files are %s", got)
	}
	requireAll(t, tr, h)
}

func BenchmarkRecord(b *testing.B) {
	const batch = 10_000
	for _, size := range []int{100, 1000} {
		record := change.Record{Op: change.OpInsert, Table: tables[0], Time: 1, After: change.NewRow(change.Text(strings.Repeat("v", size)))}
		for _, c := range []struct{ name, key string }{{"plain", ""}, {"encrypted", "ONE"}} {
			b.Run(fmt.Sprintf("write/%d/%s", size, c.name), func(b *testing.B) {
				_, w := createWith(b, c.key, discardFS{crashfs.New()}, "d", 1<<40)
				for b.Loop() {
					if err := w.Append(&record, 1); err != nil {
						b.Fatal(err)
					}
				}
			})
			b.Run(fmt.Sprintf("read/%d/%s", size, c.name), func(b *testing.B) {
				tr, w := createWith(b, c.key, vfs.OS{}, b.TempDir(), 1<<40)
				for range batch {
					must(b, w.Append(&record, 1))
				}
				must(b, errors.Join(w.Commit("c"), w.Close()))
				r, err := tr.OpenReader(trail.Position{})
				must(b, err)
				defer r.Close()
				var e trail.Entry
				for b.Loop() {
					if err := r.Next(&e); err != nil {
						b.Fatal(err)
					} else if e.Last {
						must(b, r.Seek(trail.Position{}))
					}
				}
			})
		}
	}
}

// discardFS keeps the disk out of a benchmark: it drops large writes.
type discardFS struct{ vfs.FS }

type discardFile struct{ vfs.File }

func (d discardFS) Open(name string, flag int) (vfs.File, error) {
	f, err := d.FS.Open(name, flag)
	return discardFile{f}, err
}

func (d discardFile) WriteAt(data []byte, at int64) (int, error) {
	if len(data) > 64<<10 {
		return len(data), nil
	}
	return d.File.WriteAt(data, at)
}
