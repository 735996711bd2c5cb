package trail

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"strait/internal/change"
)

// Following returns the first intact frame that starts at an RBA or after it, or
// io.EOF. It takes time in proportion to the file's size at most, whatever the
// bytes are.
func (in *Inspector) Following(at RBA) (Frame, error) {
	if f, err := in.Read(at); !isCorrupt(err) {
		return f, err
	}
	return in.search(max(at, RBA(len(magic))), 1)
}

// Preceding returns the last intact frame that starts before an RBA, or io.EOF.
func (in *Inspector) Preceding(at RBA) (Frame, error) {
	if at <= 0 {
		return Frame{}, io.EOF
	}
	f, err := in.search(min(max(at-1, RBA(len(magic))), in.size-frameHead-1), -1)
	if err == nil && f.At.RBA >= at {
		return Frame{}, io.EOF
	}
	return f, err
}

// searchedKinds holds the first bytes of the bodies that a search stops at.
var searchedKinds = func() (kinds [256]bool) {
	for kind := range kinds {
		kinds[kind] = change.Op(kind).Known() || kind >= frameHeader && kind <= frameTrailer || kind == frameEncrypted
	}
	return kinds
}()

func (in *Inspector) search(at, step RBA) (Frame, error) {
	for ; at >= RBA(len(magic)) && at+frameHead < in.size; at += step {
		if i := uint64(at + frameHead - in.start); i < uint64(len(in.window)) && !searchedKinds[in.window[i]] {
			continue
		}
		const enough = 48 // for the head, and a record up to its first row
		start, err := in.view(at, int(min(enough, in.size-at)))
		if err != nil {
			return Frame{}, err
		}
		if !plausible(start, at, in.size) {
			continue
		}
		if binary.LittleEndian.Uint32(start) > sumStep {
			if intact, err := in.sums.vouchFor(start, at); err != nil {
				return Frame{}, err
			} else if !intact {
				continue
			}
		}
		if f, err := in.Read(at); !isCorrupt(err) {
			return f, err
		}
	}
	return Frame{}, io.EOF
}

// plausible reports whether bytes begin as a frame does, which spares nearly all
// garbage its checksum.
func plausible(start []byte, at, size RBA) bool {
	length, body := RBA(binary.LittleEndian.Uint32(start)), start[frameHead:]
	switch {
	case length < 3 || length > size-at-frameHead || !searchedKinds[body[0]]:
		return false
	case body[0] == frameEncrypted:
		return length > cipherHead+tagSize
	case body[0] >= frameHeader:
		return body[1] == '{'
	}
	const fixed = 10
	if length < fixed+4 || body[1] > flagFirst|flagLast|flagLoaded|flagPassed || body[fixed-1] != 0 && body[fixed-1] != 0xff {
		return false // the last of these bytes is the top of the time, and covers 2,000 years each way
	}
	f := fields{rest: body[fixed:]}
	table, before := f.number(), f.number()
	return table == 0 && before == 0 || table > uint64(len(magic)+frameHead) && table < uint64(at) && before < uint64(length)
}

// sumStep is how far apart prefixSums keeps its checksums.
const sumStep = 1 << 10

// prefixSums checks a frame of any length in constant time and memory, after one
// pass over the file. Garbage claims long lengths all the time, and reading each
// claim to its end would make a search quadratic.
type prefixSums struct {
	file    io.ReaderAt
	sums    []uint32 // sums[i] is the CRC of the first i*sumStep bytes
	scratch []byte
}

// vouchFor reports whether the checksum holds for the frame with this head,
// which must end within the file.
func (p *prefixSums) vouchFor(head []byte, at RBA) (bool, error) {
	length := binary.LittleEndian.Uint32(head)
	before, err := p.upTo(at + frameHead)
	if err != nil {
		return false, err
	}
	through, err := p.upTo(at + frameHead + RBA(length))
	// A CRC is linear: the same bytes, continued from two values, give results that
	// differ by the difference of those values, shifted by the length.
	return through^shiftCRC(before^uint32(at), length) == binary.LittleEndian.Uint32(head[4:]), err
}

// upTo returns the CRC of the file's first bytes.
func (p *prefixSums) upTo(end RBA) (uint32, error) {
	if p.sums == nil {
		p.sums, p.scratch = []uint32{0}, make([]byte, readAhead)
	}
	whole := end - end%sumStep
	for done := RBA(len(p.sums)-1) * sumStep; done < whole; done += readAhead {
		block := p.scratch[:min(readAhead, whole-done)]
		if err := readFull(p.file, block, done); err != nil {
			return 0, err
		}
		for ; len(block) > 0; block = block[sumStep:] {
			p.sums = append(p.sums, crc32.Update(p.sums[len(p.sums)-1], castagnoli, block[:sumStep]))
		}
	}
	rest := p.scratch[:end-whole]
	err := readFull(p.file, rest, whole)
	return crc32.Update(p.sums[whole/sumStep], castagnoli, rest), err
}

// byteShifts[i] is x to the power 8·2^i, modulo the CRC's polynomial.
var byteShifts = func() (powers [32]uint32) {
	powers[0] = 1 << (31 - 8)
	for i := 1; i < len(powers); i++ {
		powers[i] = multiplyCRC(powers[i-1], powers[i-1])
	}
	return powers
}()

func shiftCRC(sum, bytes uint32) uint32 {
	for i := 0; bytes != 0; i, bytes = i+1, bytes>>1 {
		if bytes&1 != 0 {
			sum = multiplyCRC(sum, byteShifts[i])
		}
	}
	return sum
}

// multiplyCRC multiplies two polynomials, whose top bit is the constant term.
func multiplyCRC(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b & -(a >> 31)
		b = b>>1 ^ crc32.Castagnoli&-(b&1)
	}
	return product
}

// readFull reads bytes that the file is known to have had.
func readFull(file io.ReaderAt, dst []byte, at RBA) error {
	n, err := file.ReadAt(dst, int64(at))
	switch {
	case n == len(dst):
		return nil
	case errors.Is(err, io.EOF):
		return fmt.Errorf("read at RBA %d: the file became shorter meanwhile. Try again", at)
	}
	return fmt.Errorf("read at RBA %d: %w", at, err)
}
