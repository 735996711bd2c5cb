package home

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"strait/internal/trail"
	"strait/internal/vfs"
)

// The master keys are kept apart from the logins, so that deleting those leaves the trails readable.
func (h Home) masterKeys() Sealed[[]trail.Key] { return SealedAt[[]trail.Key](h, "masterkeys") }

// MasterKeys returns every version of the keys that trails are encrypted under.
func (h Home) MasterKeys() ([]trail.Key, error) {
	keys, err := h.masterKeys().Load()
	return keys, vfs.IgnoreMissing(err)
}

// UpdateMasterKeys changes them under a lock.
func (h Home) UpdateMasterKeys(update func(*[]trail.Key) error) error {
	return h.masterKeys().Update(update)
}

// AddMasterKey makes a new key, or with renew the next version of one that exists.
func (h Home) AddMasterKey(name string, renew bool) (trail.Key, error) {
	key := trail.Key{Name: name, Version: 1, Secret: make([]byte, trail.KeySize)}
	_, _ = rand.Read(key.Secret) // never fails
	err := h.UpdateMasterKeys(func(keys *[]trail.Key) error {
		for _, k := range *keys {
			if k.Name == name {
				key.Version = max(key.Version, k.Version+1)
			}
		}
		switch exists := key.Version > 1; {
		case exists && !renew:
			return fmt.Errorf("master key %s already exists. For a new version of it: RENEW MASTERKEY %[1]s", name)
		case !exists && renew:
			return fmt.Errorf("there is no master key %s. Add it: ADD MASTERKEY %[1]s", name)
		}
		*keys = append(*keys, key)
		return nil
	})
	return key, err
}

// A keyFile carries master keys out of a home, in the clear.
type keyFile struct {
	Format int         `json:"format"`
	Keys   []trail.Key `json:"strait_master_keys"`
}

const (
	keyFileFormat = 1
	// largestKeyFile has room for thousands of versions.
	largestKeyFile = 1 << 20
)

// WriteKeyFile saves keys in a new file that only its owner can read.
func WriteKeyFile(path string, keys []trail.Key) error {
	data, err := json.MarshalIndent(keyFile{keyFileFormat, keys}, "", " ")
	if err != nil {
		return err
	}
	// A new, ordinary file: not an earlier backup, and not a terminal.
	f, err := vfs.OS{}.Open(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return fmt.Errorf("keys are written only to a new file: %w", err)
	}
	_, err = f.WriteAt(append(data, '\n'), 0)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return vfs.SyncName(vfs.OS{}, path)
}

// ReadKeyFile returns what WriteKeyFile saved. Its errors quote nothing of the file.
func ReadKeyFile(path string) ([]trail.Key, error) {
	foreign := fmt.Errorf("%s is not a file that EXPORT MASTERKEY wrote, or it is damaged", path)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, foreign
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var content keyFile
	err = json.NewDecoder(transform.NewReader(io.LimitReader(f, largestKeyFile), unicode.BOMOverride(transform.Nop))).Decode(&content)
	if content.Format > keyFileFormat {
		return nil, fmt.Errorf("%s has format %d, and this Strait reads up to %d. Upgrade Strait: a newer release wrote it", path, content.Format, keyFileFormat)
	}
	if err != nil || len(content.Keys) == 0 || slices.ContainsFunc(content.Keys, func(k trail.Key) bool {
		name, err := trail.KeyName(k.Name)
		return err != nil || name != k.Name || k.Version < 1 || len(k.Secret) != trail.KeySize
	}) {
		return nil, foreign
	}
	return content.Keys, nil
}

// ImportMasterKeys adds keys, all or none. It passes over those that the home has.
func (h Home) ImportMasterKeys(imported []trail.Key) error {
	return h.UpdateMasterKeys(func(keys *[]trail.Key) error {
		for _, key := range imported {
			i := slices.IndexFunc(*keys, func(k trail.Key) bool { return k.Name == key.Name && k.Version == key.Version })
			if i < 0 {
				*keys = append(*keys, key)
			} else if (*keys)[i].ID() != key.ID() {
				return fmt.Errorf("this home has another key as %s. Import this one under a new name, with AS name; readers find it by its ID", key)
			}
		}
		return nil
	})
}
