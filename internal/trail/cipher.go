package trail

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"
)

// CipherName is the only cipher that there is.
const CipherName = "AES-256-GCM"

// An Encryption says how to get a file's own keys from a master key.
type Encryption struct {
	Cipher     string `json:"cipher"`
	KeyName    string `json:"key_name"`
	KeyVersion int    `json:"key_version"`
	KeyID      KeyID  `json:"key_id"`
	Salt       []byte `json:"salt"`
}

// An encrypted body is frameEncrypted, a nonce, the plain body's ciphertext and a tag.
const (
	runSize    = 8
	nonceSize  = runSize + 4
	cipherHead = 1 + nonceSize
	tagSize    = 16
)

// A nonce is a random number for a run of frames, and a count within the run. Each
// writer draws its own run, so none repeats where recovery has RBAs written again.
type nonce struct {
	run   [runSize]byte
	count uint32
}

func nonceOf(body []byte) nonce {
	return nonce{[runSize]byte(body[1:]), binary.LittleEndian.Uint32(body[1+runSize:])}
}

// follows reports whether a writer can have put n right after previous.
func (n nonce) follows(previous nonce) bool {
	return n.count == 0 || n == nonce{previous.run, previous.count + 1}
}

// A fileCipher encrypts and signs for one file. Only sign and signed are safe for
// use by several goroutines.
type fileCipher struct {
	Encryption
	key        Key
	aead       cipher.AEAD
	signingKey []byte
	next       nonce
	place      [8]byte // spares each frame an allocation
}

// newCipher returns the cipher of a file that is yet to be written.
func newCipher(key Key) (*fileCipher, error) {
	salt := make([]byte, KeySize)
	_, _ = rand.Read(salt) // never fails
	return cipherOf(key, Encryption{CipherName, key.Name, key.Version, key.ID(), salt})
}

func cipherOf(key Key, e Encryption) (*fileCipher, error) {
	block, err := aes.NewCipher(key.derive(e.Salt, "frames"))
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCM(block)
	return &fileCipher{Encryption: e, key: key, aead: aead, signingKey: key.derive(e.Salt, "documents")}, err
}

// openCipher returns the cipher of a file that exists.
func openCipher(ring Keyring, file string, e *Encryption) (*fileCipher, error) {
	key, err := findKey(ring, file, e)
	if err != nil {
		return nil, err
	}
	return cipherOf(key, *e)
}

func (c *fileCipher) bind(at RBA) []byte {
	binary.LittleEndian.PutUint64(c.place[:], uint64(at))
	return c.place[:]
}

// encrypt replaces the body that runs from start to the end of buffer.
func (c *fileCipher) encrypt(buffer []byte, start int, at RBA) []byte {
	if c.next.count == 0 {
		_, _ = rand.Read(c.next.run[:]) // never fails
	}
	size := len(buffer) - start
	buffer = slices.Grow(buffer, cipherHead+tagSize)[:len(buffer)+cipherHead+tagSize]
	body := buffer[start:]
	text := body[cipherHead : cipherHead+size]
	copy(text, body)
	body[0] = frameEncrypted
	copy(body[1:], c.next.run[:])
	binary.LittleEndian.PutUint32(body[1+runSize:], c.next.count)
	c.next.count++
	c.aead.Seal(text[:0], body[1:cipherHead], text, c.bind(at))
	return buffer
}

// decrypt returns the plain body within an encrypted one, which it overwrites.
func (c *fileCipher) decrypt(body []byte, file string, at RBA) ([]byte, error) {
	if body[0] != frameEncrypted {
		return nil, forged(file, at, "an unencrypted frame stands in an encrypted file")
	}
	if len(body) > cipherHead+tagSize {
		text := body[cipherHead:]
		if plain, err := c.aead.Open(text[:0], body[1:cipherHead], text, c.bind(at)); err == nil {
			return plain, nil
		}
	}
	return nil, forged(file, at, "the record fails authentication")
}

// A signed document stays JSON: its first field is a MAC of its kind, its RBA and
// all that follows the field.
const (
	macField = `{"mac":"`
	macEnd   = 1 + len(macField) + 2*sha256.Size + len(`"`)
)

func (c *fileCipher) signature(kind byte, rest []byte, at RBA) []byte {
	mac := hmac.New(sha256.New, c.signingKey)
	mac.Write(binary.LittleEndian.AppendUint64([]byte{kind}, uint64(at)))
	mac.Write(rest)
	return append(hex.AppendEncode(append([]byte{kind}, macField...), mac.Sum(nil)), '"')
}

// sign returns a jsonFrame, which must have a field, with its MAC. A nil cipher adds none.
func (c *fileCipher) sign(frame []byte, at RBA) []byte {
	if c == nil {
		return frame
	}
	rest := append([]byte{','}, frame[frameHead+len("k{"):]...)
	return slices.Concat(frame[:frameHead], c.signature(frame[frameHead], rest, at), rest)
}

// signed reports whether a document's body is as sign made it.
func (c *fileCipher) signed(body []byte, at RBA) bool {
	return len(body) > macEnd && hmac.Equal(body[:macEnd], c.signature(body[0], body[macEnd:], at))
}

func claimsSignature(body []byte) bool { return bytes.HasPrefix(body[1:], []byte(macField)) }

// The reasons in a forgedError that more than one place finds.
const (
	forgedHeader  = "the file header fails authentication"
	forgedTrailer = "the trailer fails authentication"
	forgedMark    = "the mark fails authentication"
	replacedFile  = "an unencrypted file stands where an encrypted one was written"
	strayCipher   = "an encrypted record stands in an unencrypted file"
)

// A forgedError is damage that no crash can explain, since the checksums hold.
// Recovery never takes it for a torn tail.
type forgedError struct{ *CorruptError }

func (e forgedError) Unwrap() error { return e.CorruptError }

func forged(file string, at RBA, reason string) error {
	return forgedError{&CorruptError{file, at, reason + ", so the trail has been tampered with"}}
}

func isTorn(err error) bool { return isCorrupt(err) && !errors.As(err, new(forgedError)) }
