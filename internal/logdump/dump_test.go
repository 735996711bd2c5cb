package logdump_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"strait/internal/home"
	"strait/internal/logdump"
	"strait/internal/trail"
)

type jsonLine struct {
	Type        string
	RBA, Length int
}

func dumpJSON(t *testing.T, d logdump.Dump) (lines []jsonLine, err error) {
	d.JSON = true
	output, err := dump(d)
	requireHarmless(t, output)
	for text := range strings.Lines(output) {
		var line jsonLine
		must(t, json.Unmarshal([]byte(text), &line))
		lines = append(lines, line)
	}
	return lines, err
}

// intactFile returns the first file's bytes and its frames, but for the trailer.
func intactFile(t *testing.T) (home.Home, []byte, []jsonLine) {
	h := writeTrail(t, trail.NineDigits)
	data, err := os.ReadFile(h.Path(firstFile))
	must(t, err)
	frames, err := dumpJSON(t, logdump.Dump{Home: h, Path: firstFile})
	must(t, err)
	return h, data, frames
}

func TestDumpOfAWholeFile(t *testing.T) {
	h := writeTrail(t, trail.NineDigits)
	for path, d := range map[string]logdump.Dump{
		"testdata/first.jsonl": {Home: h, Path: firstFile, JSON: true},
		"testdata/second.txt":  {Home: h, Path: "dirdat/k1000000001"},
	} {
		output, err := dump(d)
		must(t, err)
		requireText(t, path, output)
	}
}

func TestEveryRBAGivesItsRecordOrTheNearest(t *testing.T) {
	h, data, frames := intactFile(t)
	for at := range len(data) + 2 {
		got, err := dumpJSON(t, logdump.Dump{Home: h, Path: firstFile, RBA: new(trail.RBA(at))})
		if i := slices.IndexFunc(frames, func(f jsonLine) bool { return f.RBA == at }); i >= 0 {
			if frames[i].Type == "definition" {
				i++
			}
			if err != nil || !slices.Equal(got, frames[i:i+1]) {
				t.Fatalf("RBA %d gives %v (%v), want %v", at, got, err, frames[i])
			}
			continue
		}
		var nearest []string
		for _, f := range frames {
			if f.Type == "record" && f.RBA < at {
				nearest = []string{fmt.Sprint("RBA ", f.RBA)}
			} else if f.Type == "record" {
				nearest = append(nearest, fmt.Sprint("RBA ", f.RBA))
				break
			}
		}
		if want := " at " + strings.Join(nearest, " and "); len(got) > 0 || err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Fatalf("RBA %d gives %v (%v), want the nearest%s", at, got, err, want)
		}
	}
}

func TestDamageAtAnyByteCostsOnlyItsFrame(t *testing.T) {
	h, data, frames := intactFile(t)
	last := frames[len(frames)-1]
	frames = append(frames, jsonLine{"trailer", last.RBA + last.Length, 0})
	for at := range data {
		damaged := slices.Clone(data)
		damaged[at] ^= 1 << (at % 8)
		must(t, os.WriteFile(h.Path(firstFile), damaged, 0o600))
		hit := len(frames) - 1
		for frames[hit].RBA > at {
			hit--
		}
		want := slices.Clone(frames)
		if want[hit] = (jsonLine{"damage", frames[hit].RBA, 0}); at < 8 {
			want = slices.Insert(want, 1, jsonLine{"header", 8, frames[0].Length - 8})
		}
		want = slices.DeleteFunc(want, func(f jsonLine) bool { return f.Type == "trailer" })
		place := fmt.Sprintf("%s is damaged at RBA %d:", firstFile, frames[hit].RBA)

		got, err := dumpJSON(t, logdump.Dump{Home: h, Path: firstFile})
		if !slices.Equal(got, want) || err == nil || !strings.Contains(err.Error(), place) {
			t.Fatalf("damage at byte %d gives %v (%v), want %v", at, got, err, want)
		}
		for _, commands := range []string{"n 99", "pos eof; pos rev; n 99", "count"} {
			if output, failed := interact(t, h, "open "+firstFile+"\n"+commands); failed != 1 || !strings.Contains(output, place) {
				t.Fatalf("after damage at byte %d, %s gives:\n%s", at, commands, output)
			}
		}
	}
}

func TestFileCutAtAnyByteKeepsItsWholeFrames(t *testing.T) {
	h, data, frames := intactFile(t)
	for size := range data {
		must(t, os.WriteFile(h.Path(firstFile), data[:size], 0o600))
		want, end := []jsonLine{}, 0
		for _, f := range frames {
			if f.RBA+f.Length <= size {
				want, end = append(want, f), f.RBA+f.Length
			}
		}
		got, err := dumpJSON(t, logdump.Dump{Home: h, Path: firstFile})
		if want = append(want, jsonLine{"damage", end, 0}); err == nil || !slices.Equal(got, want) {
			t.Fatalf("%d bytes give %v (%v), want %v", size, got, err, want)
		}
	}
}

func TestOneRecordOfADamagedFile(t *testing.T) {
	h, data, frames := intactFile(t)
	definition, insert, update := frames[1], frames[2], frames[3]
	data[definition.RBA+20]++
	data[update.RBA+20]++
	must(t, os.WriteFile(h.Path(firstFile), data, 0o600))

	output, err := dump(logdump.Dump{Home: h, Path: firstFile, RBA: new(trail.RBA(insert.RBA))})
	if !strings.Contains(output, `#1 = "a note of`) || err == nil || !strings.Contains(err.Error(), fmt.Sprint("damaged at RBA ", definition.RBA)) {
		t.Errorf("a record without its definition gives %v:\n%s", err, output)
	}
	output, err = dump(logdump.Dump{Home: h, Path: firstFile, RBA: new(trail.RBA(update.RBA))})
	if strings.Contains(output, "Image") || err == nil || !strings.Contains(err.Error(), fmt.Sprintf("RBA %d and RBA %d", insert.RBA, frames[4].RBA)) {
		t.Errorf("a damaged record gives %v:\n%s", err, output)
	}
}

// reseal mends the checksums of a file, so that a fuzzer gets past them.
func reseal(data []byte) {
	for at := 8; at+8 <= len(data); {
		end := at + 8 + int(binary.LittleEndian.Uint32(data[at:]))
		if end > len(data) {
			return
		}
		binary.LittleEndian.PutUint32(data[at+4:], crc32.Update(uint32(at), crc32.MakeTable(crc32.Castagnoli), data[at+8:end]))
		at = end
	}
}

func FuzzReading(f *testing.F) {
	h := writeTrail(f, trail.NineDigits)
	data, err := os.ReadFile(h.Path(firstFile))
	must(f, err)
	f.Add(data, true, uint16(0))
	f.Add(data[:900], false, uint16(700))
	f.Fuzz(func(t *testing.T, data []byte, sealed bool, at uint16) {
		if data = slices.Clone(data); sealed {
			reseal(data)
		}
		must(t, os.WriteFile(h.Path(firstFile), data, 0o600))
		if lines, err := dumpJSON(t, logdump.Dump{Home: h, Path: firstFile}); err == nil && (len(lines) == 0 || lines[0].Type != "header") {
			t.Fatalf("a file without a header passes: %v", lines)
		}
		one, _ := dump(logdump.Dump{Home: h, Path: firstFile, RBA: new(trail.RBA(at))})
		session, _ := interact(t, h, fmt.Sprintf("open %s\nfileheader\nghdr on; detail data; ggstoken on; usertoken on; count detail\nn 999\npos rev; n 999\npos %d; sfet\nsfh prev", firstFile, at))
		requireHarmless(t, one+session)
	})
}

func TestFileOfAnotherKindIsNotCalledDamaged(t *testing.T) {
	path := filepath.Join(t.TempDir(), "aa000000000")
	must(t, os.WriteFile(path, []byte(strings.Repeat("F\x00\x05\x9a0\x00\x03GG\r\nTL\n\r", 50)), 0o600))
	if output, err := dump(logdump.Dump{Path: path}); output != "" || err == nil || !strings.Contains(err.Error(), "is not a Strait trail file") {
		t.Errorf("got %q and the error %v", output, err)
	}
}

func TestJSONHeaderSaysThatAFileBeginsInsideATransaction(t *testing.T) {
	h := writeTrail(t, 9)
	for path, want := range map[string]bool{firstFile: false, "dirdat/k1000000001": true} {
		output, err := dump(logdump.Dump{Home: h, Path: path, JSON: true})
		must(t, err)
		if header, _, _ := strings.Cut(output, "\n"); strings.Contains(header, `"inside":true`) != want {
			t.Errorf("%s has the header %s", path, header)
		}
	}
}
