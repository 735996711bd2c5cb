package trail

import (
	"cmp"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// DefaultKeyName is the master key that is meant when none is named.
const DefaultKeyName = "DEFAULT"

var validKeyName = regexp.MustCompile(`^\w[\w.-]{0,63}$`)

// KeyName checks a master key's name as a user gave it, and returns it as it is stored.
func KeyName(given string) (string, error) {
	if !validKeyName.MatchString(given) {
		return "", errors.New("a master key's name has up to 64 letters, digits, underscores, dots and hyphens")
	}
	return strings.ToUpper(given), nil
}

// KeySize is the length in bytes of a master key's secret.
const KeySize = 32

// A Key is one version of a master key.
type Key struct {
	Name    string `json:"name"` // in upper case
	Version int    `json:"version"`
	Secret  []byte `json:"secret"`
}

// A KeyID tells a secret from every other, and gives nothing of it away.
type KeyID string

// ID returns the key's fingerprint.
func (k Key) ID() KeyID { return KeyID(hex.EncodeToString(k.derive(nil, "id")[:8])) }

// String keeps the secret out of whatever prints a key.
func (k Key) String() string { return fmt.Sprintf("%s version %d", k.Name, k.Version) }

func (k Key) derive(salt []byte, purpose string) []byte {
	derived, err := hkdf.Key(sha256.New, k.Secret, salt, "strait trail "+purpose, KeySize)
	if err != nil {
		panic(fmt.Sprint("trail: derive a key: ", err)) // only a far longer one is refused
	}
	return derived
}

// A Keyring holds master keys. It is asked only when an encrypted file is read or started.
type Keyring interface {
	MasterKeys() ([]Key, error)
}

// A KeyError means that a master key is not at hand. It says nothing against the trail,
// and wraps no cause, so that a missing store cannot pass for a missing trail file.
type KeyError struct{ text string }

func (e *KeyError) Error() string { return e.text }

func keysOf(ring Keyring) ([]Key, error) {
	if ring == nil {
		return nil, nil
	}
	keys, err := ring.MasterKeys()
	if err != nil {
		return nil, &KeyError{"cannot read the master keys, which an encrypted trail needs: " + err.Error()}
	}
	return keys, nil
}

// NewestKey returns the version of a master key under which new files are encrypted.
func NewestKey(ring Keyring, name string) (Key, error) {
	keys, err := keysOf(ring)
	if err != nil {
		return Key{}, err
	}
	keys = slices.DeleteFunc(slices.Clone(keys), func(k Key) bool { return !strings.EqualFold(k.Name, name) })
	if len(keys) == 0 {
		return Key{}, &KeyError{fmt.Sprintf("the trail is to be encrypted under master key %s, which its home does not have. "+
			"Add it there, in GGSCI: ADD MASTERKEY %[1]s", name)}
	}
	return slices.MaxFunc(keys, func(a, b Key) int { return cmp.Compare(a.Version, b.Version) }), nil
}

// findKey returns the key that a file was encrypted under, whatever it is called here.
func findKey(ring Keyring, file string, e *Encryption) (Key, error) {
	keys, err := keysOf(ring)
	if err != nil {
		return Key{}, err
	}
	found := "this home does not have it"
	for _, k := range keys {
		if k.ID() == e.KeyID {
			return k, nil
		}
		if k.Name == e.KeyName && k.Version == e.KeyVersion {
			found = fmt.Sprintf("this home's key of that name is another (ID %s)", k.ID())
		}
	}
	return Key{}, &KeyError{fmt.Sprintf("trail file %s is encrypted under master key %.64q version %d (ID %.16s), and %s. "+
		"Bring the key from the home that wrote the file, or from a backup: EXPORT MASTERKEY there, and IMPORT MASTERKEY here",
		file, e.KeyName, e.KeyVersion, e.KeyID, found)}
}

// KeyName returns the name of the file's master key, or "" if it is plain.
func (h *Header) KeyName() string {
	if h.Encryption == nil {
		return ""
	}
	return h.Encryption.KeyName
}

// KeyName is Header.KeyName for the file of the record that Next has just given.
func (f *Follower) KeyName() string { return f.reader.file.Header.KeyName() }

// A keyChoice is what a writer has been told. One that is not made leaves the trail as it is.
type keyChoice struct {
	made bool
	name string
}

// EncryptedWith returns the trail with a choice for its writer: the master key of new
// records, or "" for none. Without a choice, a writer goes on as the last one did.
func (t Trail) EncryptedWith(keyName string) Trail {
	t.choice = keyChoice{true, keyName}
	return t
}

// Encrypts reports whether EncryptedWith has named a key.
func (t Trail) Encrypts() bool { return t.choice.name != "" }
