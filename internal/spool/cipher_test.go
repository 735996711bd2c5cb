package spool

import (
	"bytes"
	"io"
	"testing"
)

func TestEncryptedSpoolShowsNothingAndNoticesAChange(t *testing.T) {
	for _, encrypted := range []bool{false, true} {
		dir := In(t.TempDir())
		if encrypted {
			dir.Encrypt()
		}
		s := dir.New()
		defer s.Discard()
		for _, repeats := range []int{1, 100_000, 1} {
			if err := s.Append(bytes.Repeat([]byte("secret"), repeats)); err != nil {
				t.Fatal(err)
			}
		}
		stored, err := io.ReadAll(s.file)
		if shown := bytes.Contains(stored, []byte("secret")); err != nil || shown == encrypted {
			t.Errorf("encrypted %v: the value is in the file: %v (%v)", encrypted, shown, err)
		}
		if _, err := s.file.WriteAt([]byte{^stored[1000]}, 1000); err != nil {
			t.Fatal(err)
		}
		if err := s.Replay(0, s.End(), func([]byte, Offset) error { return nil }); (err != nil) != encrypted {
			t.Errorf("encrypted %v: a changed file gave %v", encrypted, err)
		}
	}
}
