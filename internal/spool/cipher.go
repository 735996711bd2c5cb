package spool

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
)

// countSize is the part of a message's nonce that is stored before it.
const countSize = 8

// A messageCipher encrypts each message by itself, so that any can be read or cut off.
// Its nonces count the messages, since Cut has places used again.
type messageCipher struct {
	aead    cipher.AEAD
	count   uint64
	nonce   [12]byte
	place   [8]byte
	scratch []byte
}

// Encrypt keeps messages from reaching the disk in the clear, under a key that lives only
// in memory. Call it before the first Append.
func (d *Dir) Encrypt() {
	key := make([]byte, 32)
	_, _ = rand.Read(key)           // never fails
	block, _ := aes.NewCipher(key)  // the size is right
	aead, _ := cipher.NewGCM(block) // AES suits it
	d.cipher = &messageCipher{aead: aead}
}

// encrypt returns bytes that are good until its next call.
func (c *messageCipher) encrypt(message []byte, at Offset) []byte {
	c.count++
	binary.LittleEndian.PutUint64(c.nonce[:], c.count)
	binary.LittleEndian.PutUint64(c.place[:], uint64(at))
	stored := c.aead.Seal(append(c.scratch[:0], c.nonce[:countSize]...), c.nonce[:], message, c.place[:])
	if cap(stored) <= bufferSize { // one huge message must not keep its memory for good
		c.scratch = stored
	}
	return stored
}

// decrypt overwrites stored.
func (c *messageCipher) decrypt(stored []byte, at Offset) ([]byte, error) {
	text := stored[copy(c.nonce[:countSize], stored):]
	binary.LittleEndian.PutUint64(c.place[:], uint64(at))
	return c.aead.Open(text[:0], c.nonce[:], text, c.place[:])
}
