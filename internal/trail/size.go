package trail

import (
	"os"

	"strait/internal/vfs"
)

// A FileSize is how many bytes one of a trail's files has.
type FileSize struct {
	Seqno Seqno
	Bytes int64
}

// Sizes measures the files that exist, in order.
func (t Trail) Sizes() (sizes []FileSize, err error) {
	files, digits, err := t.list()
	for _, n := range files {
		bytes, err := t.sizeOf(t.fileOf(n, digits))
		if err == nil {
			sizes = append(sizes, FileSize{n, bytes})
		} else if vfs.IgnoreMissing(err) != nil { // it may just have been purged
			return nil, err
		}
	}
	return sizes, err
}

func (t Trail) sizeOf(path string) (int64, error) {
	f, err := t.FS.Open(path, os.O_RDONLY)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	return f.Size()
}

// Written returns how many bytes this writer has handed to the system. It takes no lock.
func (w *Writer) Written() int64 { return w.flushed.Load() }

// CapFiles makes files roll over at a size from now on, if that is below the writer's own. It takes no lock.
func (w *Writer) CapFiles(bytes int64) { w.fileCap.Store(bytes) }

// FileSize returns where files roll over for now.
func (w *Writer) FileSize() int64 {
	if most := w.fileCap.Load(); most > 0 {
		return min(most, int64(w.fileSize))
	}
	return int64(w.fileSize)
}
