package extract

import (
	"bytes"
	"encoding/base64"
	"io"

	"github.com/klauspost/compress/gzip"
)

// State is what an engine remembers about a source. Extract stores it in its checkpoint without
// reading it. It is compressed there, since it describes every table, and many read that file.
type State []byte

// MarshalText gives gzip in base64.
func (s State) MarshalText() ([]byte, error) {
	if s == nil {
		return nil, nil
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(s) // a buffer takes everything
	err := w.Close()
	return base64.StdEncoding.AppendEncode(nil, packed.Bytes()), err
}

// UnmarshalText is the reverse of MarshalText.
func (s *State) UnmarshalText(text []byte) error {
	if *s = nil; len(text) == 0 {
		return nil
	}
	r, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(text)))
	if err == nil {
		*s, err = io.ReadAll(r)
	}
	return err
}
