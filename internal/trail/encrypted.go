package trail

import (
	"encoding/json"
	"fmt"
	"io"
)

// unlock gets an encrypted file's cipher, and checks the header with it. Until then
// the file can be opened, and its header read, without a key.
func (f *File) unlock() error {
	if f.Header.Encryption == nil || f.cipher != nil {
		return nil
	}
	c, err := openCipher(f.keys, f.name, f.Header.Encryption)
	if err != nil {
		return err
	}
	if !c.signed(f.headerBody, RBA(len(magic))) {
		return forged(f.name, RBA(len(magic)), forgedHeader)
	}
	f.cipher = c
	return nil
}

// nextEncrypted is Next for an encrypted file.
func (f *File) nextEncrypted(e *Entry) error {
	if err := f.unlock(); err != nil {
		return err
	}
	for f.next != f.limit {
		at := f.next
		stored, err := f.peekFrame()
		if err != nil {
			return err
		}
		length := frameHead + len(stored)
		if stored[0] == frameTrailer {
			if err := f.checkTrailer(stored, at); err != nil {
				return err
			}
			f.SetRBA(at + RBA(length))
			return io.EOF
		}
		body, err := f.cipher.decrypt(stored, f.name, at)
		if err == nil && f.previous != (nonce{}) && !nonceOf(stored).follows(f.previous) {
			err = forged(f.name, at, "the record was not written after the one before it")
		}
		if err == nil && body[0] < frameHeader {
			err = f.decode(at, body, e)
		}
		if err != nil {
			f.ahead = nil // it no longer has the file's bytes
			return err
		}
		f.next, f.ahead, f.previous = at+RBA(length), f.ahead[length:], nonceOf(stored)
		if body[0] < frameHeader {
			e.At, e.Length = Position{f.Header.Seqno, at}, length
			return nil
		}
	}
	return ErrCaughtUp
}

func (f *File) checkTrailer(body []byte, at RBA) error {
	var t storedTrailer
	if body = trailerDocument(body); !f.cipher.signed(body, at) || json.Unmarshal(body[1:], &t) != nil {
		return forged(f.name, at, forgedTrailer)
	}
	f.encryptedNext = !t.PlainNext
	return nil
}

// checkNotReplaced refuses a plain file where the trailer before it, or the mark, says
// that an encrypted one was written.
func (f *File) checkNotReplaced(promised bool, mark *Mark) error {
	n := f.Header.Seqno
	if f.Header.Encryption == nil && (promised || n <= mark.End.Seqno && mark.End.Seqno-n < mark.Encrypted) {
		return forged(f.name, 0, replacedFile)
	}
	return nil
}

// unencrypted is the error for a record that Trail.EncryptedOnly rules out.
func (t Trail) unencrypted(at Position) error {
	return fmt.Errorf("the record at %s is not encrypted, and this group has DECRYPTTRAIL REQUIRED. "+
		"If the trail was written so on purpose, leave REQUIRED out until the group is past that file; if not, the file has been replaced", t.Describe(at))
}

// enterFile notes that the mark has moved into a file.
func (m *Mark) enterFile(encrypted bool) {
	if m.Encrypted++; !encrypted {
		m.Encrypted = 0
	}
}

// wantedCipher returns a cipher for a new file, or nil if that is to be plain.
func (w *Writer) wantedCipher() (*fileCipher, error) {
	name := w.trail.choice.name
	if !w.trail.choice.made && w.cipher != nil {
		name = w.cipher.key.Name
	}
	if name == "" {
		return nil, nil
	}
	key, err := NewestKey(w.trail.Keys, name)
	if err != nil {
		return nil, err
	}
	return newCipher(key)
}

// restartFile starts the file that a crash left missing or torn. If the trailer before it
// promised encryption, it keeps that promise, whatever is wanted now.
func (w *Writer) restartFile(promised bool) error {
	next, err := w.wantedCipher()
	if err == nil && next == nil && promised {
		next, err = newCipher(w.cipher.key)
	}
	if err != nil {
		return err
	}
	return w.startFile(next)
}

// adoptChoice starts a new file if the current one is not encrypted as was chosen.
func (w *Writer) adoptChoice() error {
	if !w.trail.choice.made {
		return nil
	}
	wanted, err := w.wantedCipher()
	if err != nil || wanted == nil && w.cipher == nil || wanted != nil && w.cipher != nil && wanted.KeyID == w.cipher.KeyID {
		return err
	}
	return w.Roll()
}

// checkMark authenticates the mark that recovery starts from, given the file that it ends
// in. The mark says where capture resumes, so a forged one would lose changes.
func (w *Writer) checkMark(f *File, copies *markCopies) error {
	for slot, known := range copies {
		if at := RBA(slot) * markSlot; known.mark == w.sealed {
			if f.cipher == nil && !claimsSignature(known.body) || f.cipher != nil && f.cipher.signed(known.body, at) {
				return nil
			}
		}
	}
	return forged(w.trail.markFile(), 0, forgedMark)
}

// skipsSignature reports a mark that stands ahead of a file's header, where no key can check it,
// and is not the first of a trail or of an edition. No writer leaves one there.
func (m *Mark) skipsSignature() bool {
	return m.End.RBA == 0 && m.Copy == (Copy{}) && (m.End.Seqno != 0 || m.Commit != (Commit{}))
}

// findCipher prepares to decrypt, if the file is encrypted. Its trailer repeats what
// that takes, in case the header is damaged.
func (in *Inspector) findCipher(header []byte) error {
	if in.Header != nil && in.Header.Encryption == nil {
		return nil
	}
	if in.Header != nil {
		in.unlock(in.Header.Encryption)
		if in.locked != nil || in.cipher.signed(header, RBA(len(magic))) {
			return nil
		}
		in.Header, in.headerDamage = nil, forged(in.name, 0, forgedHeader)
	}
	claimed := in.cipher
	in.cipher = nil
	last, err := in.lastFrame()
	if in.cipher = claimed; last.encryption != nil {
		in.unlock(last.encryption)
	}
	return err
}

func (in *Inspector) unlock(e *Encryption) {
	in.keyID = e.KeyID
	in.cipher, in.locked = openCipher(in.keys, in.name, e)
}

// KeyID returns the master key that the file needs, or "" for none.
func (in *Inspector) KeyID() KeyID { return in.keyID }

// plain returns a frame's body as it would be in a file without encryption.
func (in *Inspector) plain(body []byte, at RBA) ([]byte, error) {
	switch {
	case body[0] == frameTrailer:
		if in.cipher != nil && !in.cipher.signed(trailerDocument(body), at) {
			return nil, forged(in.name, at, forgedTrailer)
		}
	case in.locked != nil:
		return nil, in.locked
	case in.cipher != nil:
		return in.cipher.decrypt(append([]byte(nil), body...), in.name, at)
	case body[0] == frameEncrypted && in.Header == nil:
		return nil, &CorruptError{in.name, at, "the record is encrypted, and the file's salt is lost with its header"}
	case body[0] == frameEncrypted:
		return nil, forged(in.name, at, strayCipher)
	}
	return body, nil
}
