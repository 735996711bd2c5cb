package trail

import (
	"errors"
	"io"
	"strings"
)

// IsForeign reports whether the file is of some other kind, rather than a damaged
// or unfinished trail file: it does not begin as one, and has no intact frame.
func (in *Inspector) IsForeign() bool {
	start, err := in.view(0, min(len(magic), int(in.size)))
	if err != nil || strings.HasPrefix(magic, string(start)) {
		return false
	}
	_, err = in.Following(0)
	return errors.Is(err, io.EOF)
}
