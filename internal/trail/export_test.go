package trail

import (
	"encoding/binary"
	"slices"
)

// Reseal mends a file's checksums, so that a fuzzer gets past them.
func Reseal(file []byte) []byte {
	file = slices.Clone(file)
	for at := len(magic); at+frameHead <= len(file); {
		end := at + frameHead + int(binary.LittleEndian.Uint32(file[at:]))
		if end > len(file) {
			break
		}
		sealFrame(file[at:end], RBA(at))
		at = end
	}
	return file
}

// ReplaceMark stores a mark as anyone can, without a key.
func (t Trail) ReplaceMark(m Mark) error { return t.replaceMark(m) }

// FileOf is File for a caller that knows the digits.
func (t Trail) FileOf(n Seqno, digits int) string { return t.fileOf(n, digits) }
