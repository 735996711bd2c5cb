package home

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

const sealedSuffix = ".sealed"

// A Sealed is a document in dircrd that is encrypted under the credential store's key.
type Sealed[T any] struct {
	home Home
	file Document[[]byte] // JSON writes bytes in base 64
}

// SealedAt returns the document dircrd/NAME.sealed.
func SealedAt[T any](h Home, name string) Sealed[T] {
	return Sealed[T]{h, DocumentAt[[]byte](h, "dircrd/"+name+sealedSuffix)}
}

// sealingKey is in the home unless $STRAIT_KEY_FILE keeps it elsewhere.
func (h Home) sealingKey() Document[[]byte] {
	return DocumentAt[[]byte](h, cmp.Or(os.Getenv("STRAIT_KEY_FILE"), "dircrd/key"))
}

// keyNeeded does not wrap err: a missing key must not pass for a missing document.
func keyNeeded(err error) error {
	return fmt.Errorf("the credential store needs its key; if that is kept elsewhere, set STRAIT_KEY_FILE: %s", err.Error())
}

// Load decrypts the document. Missing tells whether an error means there is none.
func (s Sealed[T]) Load() (content T, err error) {
	sealed, err := s.file.Load()
	if err != nil {
		return content, err
	}
	key, err := s.home.sealingKey().Load()
	if err != nil {
		return content, keyNeeded(err)
	}
	box, err := newBox(key)
	if err != nil {
		return content, err
	}
	plain, err := box.Open(nil, nil, sealed, nil)
	if err != nil {
		return content, fmt.Errorf("%s is damaged, or %s is not its key", s.file.Path, s.home.sealingKey().Path)
	}
	err = json.Unmarshal(plain, &content)
	return content, err
}

// Update changes the document, starting from the zero value if there is none. All
// of a home's sealed documents share a lock, so update must not change another.
func (s Sealed[T]) Update(update func(*T) error) error {
	release, err := s.home.Lock("credentials")
	if err != nil {
		return err
	}
	defer release()
	content, err := s.Load()
	if err != nil && !Missing(err) {
		return err
	}
	if err := update(&content); err != nil {
		return err
	}
	key, err := s.home.loadOrMakeSealingKey()
	if err != nil {
		return err
	}
	box, err := newBox(key)
	if err != nil {
		return err
	}
	plain, err := json.Marshal(content)
	if err != nil {
		return err
	}
	return s.file.Save(box.Seal(nil, nil, plain, nil))
}

// Remove deletes the document. The key stays, as other documents and homes may share it.
func (s Sealed[T]) Remove() error { return s.file.Remove() }

// loadOrMakeSealingKey makes no second key for a home whose first is only out of sight.
func (h Home) loadOrMakeSealingKey() ([]byte, error) {
	key, err := h.sealingKey().Load()
	if !Missing(err) {
		return key, err
	}
	// Homes may share the file, and each has only its own lock so far.
	release, err := Lock(h.sealingKey().Path+".lock", errors.New("another home is creating the key; try again"))
	if err != nil {
		return nil, err
	}
	defer release()
	if key, err = h.sealingKey().Load(); !Missing(err) {
		return key, err
	}
	files, _ := os.ReadDir(h.Path("dircrd")) // saving will report it
	if i := slices.IndexFunc(files, func(f os.DirEntry) bool {
		return f.Name() == credentialStoreFile || filepath.Ext(f.Name()) == sealedSuffix
	}); i >= 0 {
		return nil, fmt.Errorf("%w. If it is lost, remove %s, which it sealed", keyNeeded(err), h.Path("dircrd/"+files[i].Name()))
	}
	key = make([]byte, 32)
	_, _ = rand.Read(key) // never fails
	return key, h.sealingKey().Save(key)
}

func newBox(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, fmt.Errorf("the credential store's key is unusable: %w", err)
	}
	return cipher.NewGCMWithRandomNonce(block)
}
