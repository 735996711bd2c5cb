package release

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// files gives the content of each path in a folder.
type files map[string][]byte

func readFiles(t *testing.T, dir string) files {
	t.Helper()
	all := files{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			all[name], err = os.ReadFile(filepath.Join(dir, name))
		}
		return err
	}))
	return all
}

func (f files) write(t *testing.T, dir string) {
	t.Helper()
	for name, content := range f {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
}

func (f files) get(t *testing.T, name string) []byte {
	t.Helper()
	content, found := f[name]
	if !found {
		t.Fatalf("the fixture has no %s", name)
	}
	return content
}

// below returns the files of a subfolder, by their paths in it.
func (f files) below(folder string) files {
	inside := files{}
	for name, content := range f {
		if rest, found := strings.CutPrefix(name, folder+"/"); found {
			inside[rest] = content
		}
	}
	return inside
}

func (f files) packed(t *testing.T) files {
	const large = 24 << 10
	stored := files{}
	for name, content := range f {
		if len(content) > large && name != "surface.txt" { // which people compare
			var buffer bytes.Buffer
			packer := gzip.NewWriter(&buffer)
			_, err := packer.Write(content)
			must(t, err)
			must(t, packer.Close())
			name, content = name+".gz", buffer.Bytes()
		}
		stored[name] = content
	}
	return stored
}

func readFixture(t *testing.T, release string) files {
	fixture := files{}
	for name, content := range readFiles(t, filepath.Join("testdata", release)) {
		name, packed := strings.CutSuffix(name, ".gz")
		if packed {
			unpacker, err := gzip.NewReader(bytes.NewReader(content))
			must(t, err)
			content, err = io.ReadAll(unpacker)
			must(t, err)
		}
		fixture[name] = content
	}
	return fixture
}

// facts are what a fixture's facts.json says.
type facts struct {
	// Rows gives the sorted answer of each query on a source, at the end of its trail.
	Rows map[string]map[string][]string `json:"rows"`
	// NextOrder is what the PostgreSQL source's sequence would have given next.
	NextOrder string `json:"next_order"`
	// Target is the identity of the PostgreSQL target.
	Target string `json:"target"`
	// Token is the read-only one of west's dashboard.
	Token string `json:"token"`
	// BinlogState is the MariaDB source's gtid_binlog_state.
	BinlogState string `json:"binlog_state"`
	// Broker is how the URLs of Kafka's topics begin.
	Broker string `json:"broker"`
}

func decode[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatalf("%v in %.500s", err, text)
	}
	return value
}
