package envelope

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"strait/internal/neutral"
)

// plain marks the bytes that stand for themselves in a JSON string.
var plain = func() (set [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		set[c] = c != '"' && c != '\\'
	}
	return set
}()

// allPlain reports whether eight bytes are all plain.
func allPlain(word uint64) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	// A subtraction sets a byte's high bit if the byte was smaller. With high bits ruled out, only such a byte borrows.
	return (word|(word-' '*ones)|(word^'"'*ones-ones)|(word^'\\'*ones-ones))&highs == 0
}

// AppendString writes UTF-8 as a JSON string, with the escapes that Connect's library chooses.
func AppendString(dst, text []byte) ([]byte, error) {
	dst = append(dst, '"')
	done := 0
	for i := 0; i < len(text); {
		if i+8 <= len(text) && allPlain(binary.LittleEndian.Uint64(text[i:])) {
			i += 8
			continue
		}
		for i < len(text) && plain[text[i]] {
			i++
		}
		if i == len(text) {
			break
		}
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError && size == 1 {
			return dst, neutral.ErrNotUTF8
		}
		if size == 1 || size == utf8.UTFMax {
			dst, done = appendEscape(append(dst, text[done:i]...), r), i+size
		}
		i += size
	}
	return append(append(dst, text[done:]...), '"'), nil
}

func appendEscape(dst []byte, r rune) []byte {
	const digits = "0123456789ABCDEF"
	if r > 0xFFFF {
		high, low := utf16.EncodeRune(r)
		return appendEscape(appendEscape(dst, high), low)
	}
	if i := strings.IndexRune("\"\\\n\t\r\b\f", r); i >= 0 {
		return append(dst, '\\', `"\ntrbf`[i])
	}
	return append(dst, '\\', 'u', digits[r>>12], digits[r>>8&15], digits[r>>4&15], digits[r&15])
}

// Quote returns a name as a JSON string. Bytes that are not UTF-8 become U+FFFD.
func Quote(name string) string {
	text, _ := AppendString(nil, []byte(strings.ToValidUTF8(name, "\uFFFD"))) // which it cannot refuse
	return string(text)
}

// String encodes text.
func String() Encoding { return Encoding{Schema: Schema{Type: TypeString}, Append: AppendString} }

// JSON encodes a document's text, as a string.
func JSON() Encoding { return String().Named("io.debezium.data.Json") }

// UUID encodes one.
func UUID() Encoding { return String().Named("io.debezium.data.Uuid") }

// Enum encodes one of some labels.
func Enum(labels []string) Encoding {
	return String().Named("io.debezium.data.Enum", Parameter{"allowed", strings.Join(labels, ",")})
}

// EnumSet encodes some of the labels, with commas between them.
func EnumSet(labels []string) Encoding {
	return String().Named("io.debezium.data.EnumSet", Parameter{"allowed", strings.Join(labels, ",")})
}

// Boolean encodes t and f, or the one digit of a bit string.
func Boolean() Encoding {
	return Encoding{Schema: Schema{Type: TypeBoolean}, Append: func(dst, value []byte) ([]byte, error) {
		switch string(value) {
		case "t", "1":
			return append(dst, "true"...), nil
		case "f", "0":
			return append(dst, "false"...), nil
		}
		return dst, neutral.ErrMalformed
	}}
}

func appendBase64(dst, value []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), value), '"')
}

// Bytes encodes them in base 64.
func Bytes() Encoding {
	return Encoding{Schema: Schema{Type: TypeBytes}, Append: func(dst, value []byte) ([]byte, error) { return appendBase64(dst, value), nil }}
}

// Bits encodes a bit string as a little-endian number, in as many bytes as its digits fill.
// Length is the column's.
func Bits(length int) Encoding {
	return Bytes().Named("io.debezium.data.Bits", Parameter{"length", strconv.Itoa(length)}).From(packBits)
}

// packBits turns a bit string into a little-endian number.
func packBits(dst, digits []byte) ([]byte, error) {
	for i, digit := range slices.Backward(digits) {
		if digit-'0' > 1 {
			return dst, neutral.ErrMalformed
		}
		bit := (len(digits) - 1 - i) % 8
		if bit == 0 {
			dst = append(dst, 0)
		}
		dst[len(dst)-1] |= (digit - '0') << bit
	}
	return dst, nil
}
