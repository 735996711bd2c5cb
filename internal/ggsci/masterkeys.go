package ggsci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"strait/internal/group"
	"strait/internal/home"
	"strait/internal/params"
	"strait/internal/trail"
)

// keyName is a subject that an option may follow directly.
const keyName = "[key]"

func keyCommands() []command {
	type s = interpreter
	version := option{name: "VERSION", takes: number}
	commands := []command{
		{name: "ADD MASTERKEY", takes: keyName, run: (*s).addKey, audited: true, summary: "Makes a random key for ENCRYPTTRAIL. Without a name it is " + trail.DefaultKeyName + "."},
		{name: "RENEW MASTERKEY", takes: keyName, run: (*s).addKey, audited: true, summary: "Adds a version, which each trail uses from its next file."},
		{name: "INFO MASTERKEY", takes: keyName, options: []option{version}, run: (*s).infoKeys, summary: "Lists the keys' versions, and a trail file that needs each."},
		{name: "EXPORT MASTERKEY", takes: keyName, options: []option{{name: "FILE", takes: "file", required: true}}, run: (*s).exportKey, audited: true,
			summary: "Writes a key's versions to a new file, unencrypted, as a backup or for another home."},
		{name: "IMPORT MASTERKEY", takes: "file", options: []option{{name: "AS", takes: "key"}}, run: (*s).importKey, audited: true, summary: "Adds the key in such a file."},
		{name: "DELETE MASTERKEY", takes: keyName, run: (*s).deleteKey, audited: true,
			options: slices.Concat([]option{version}, alike(option{implied: true}, "ALL"), refused("delete one VERSION at a time", "RANGE")),
			summary: "Removes a key or one version for good, unless a trail file needs it."},
	}
	for _, name := range []string{"CREATE WALLET", "OPEN WALLET", "PURGE WALLET"} {
		commands = append(commands, command{name: name, run: (*s).skipWallet, summary: "Is accepted and not needed."})
	}
	return append(commands, command{name: "UNDELETE MASTERKEY", refusal: "a deleted key is gone. IMPORT MASTERKEY brings back one that was exported"})
}

func (s *interpreter) skipWallet(_ context.Context, c call) error {
	s.line("%s has no effect: master keys are kept in the credential store, which needs no creating, opening or purging.", c.name)
	return nil
}

func (c call) keyName() (string, error) {
	return trail.KeyName(cmp.Or(params.Unquote(c.subject), trail.DefaultKeyName))
}

// picks reports whether the command's VERSION, if it has one, is the key's.
func (c call) picks(k trail.Key) bool {
	return !c.has("VERSION") || int64(k.Version) == c.given["VERSION"].number
}

// versions returns those of the key that a command names, oldest first.
func (c call) versions(keys []trail.Key) ([]trail.Key, error) {
	name, err := c.keyName()
	if err != nil {
		return nil, err
	}
	keys = slices.DeleteFunc(sortedKeys(keys), func(k trail.Key) bool { return k.Name != name })
	if len(keys) == 0 {
		return nil, fmt.Errorf("there is no master key %s. INFO MASTERKEY lists them", name)
	}
	if !slices.ContainsFunc(keys, c.picks) {
		return nil, fmt.Errorf("master key %s has no such version. INFO MASTERKEY lists them", name)
	}
	return keys, nil
}

func sortedKeys(keys []trail.Key) []trail.Key {
	return slices.SortedFunc(slices.Values(keys), func(a, b trail.Key) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version))
	})
}

func (s *interpreter) addKey(_ context.Context, c call) error {
	name, err := c.keyName()
	if err != nil {
		return err
	}
	key, err := s.home.AddMasterKey(name, c.name == "RENEW MASTERKEY")
	return s.acknowledge(err, "Master key %s added. Its trail files cannot be read without it, so back it up: EXPORT MASTERKEY %s, FILE file", key, name)
}

func (s *interpreter) infoKeys(_ context.Context, c call) error {
	keys, err := s.home.MasterKeys()
	if keys = sortedKeys(keys); err == nil && c.subject != "" {
		keys, err = c.versions(keys)
	}
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(keys, c.picks) {
		s.line("No master keys found. ADD MASTERKEY makes one.")
		return nil
	}
	inUse, err := group.KeysInUse(s.home)
	const columns = "%-20s %7v  %-16s  %-9s  %s"
	s.line(columns, "Name", "Version", "ID", "Status", "Needed by")
	for i, k := range keys {
		status, file := "Current", "-"
		if i+1 < len(keys) && keys[i+1].Name == k.Name {
			status = "Available"
		}
		if path, needed := inUse[k.ID()]; needed {
			file = shown(s.home, path)
		} else if err != nil {
			file = "?"
		}
		if c.picks(k) {
			s.line(columns, k.Name, k.Version, k.ID(), status, file)
		}
	}
	return err
}

func (s *interpreter) exportKey(_ context.Context, c call) error {
	keys, err := s.home.MasterKeys()
	if err == nil {
		keys, err = c.versions(keys)
	}
	if err != nil {
		return err
	}
	path := absolute(s.home.Path(c.path("FILE")))
	return s.acknowledge(home.WriteKeyFile(path, keys),
		"Master key %s written to %s. Whoever has that file can read the trail, so move it somewhere safe.", keys[0].Name, path)
}

func (s *interpreter) importKey(_ context.Context, c call) error {
	keys, err := home.ReadKeyFile(s.home.Path(params.UnquotePath(c.subject)))
	for i := 0; err == nil && c.has("AS") && i < len(keys); i++ {
		keys[i].Name, err = trail.KeyName(c.text("AS"))
	}
	if err != nil {
		return err
	}
	return s.acknowledge(s.home.ImportMasterKeys(keys), "Master key %s imported.", keys[0].Name)
}

func (s *interpreter) deleteKey(_ context.Context, c call) error {
	keys, err := s.home.MasterKeys()
	if err == nil {
		_, err = s.withoutKey(c, keys)
	}
	if err == nil {
		err = s.confirmUnlessForced(c, "Copies of trail files elsewhere may need it. Are you sure you want to delete it for good")
	}
	if err != nil {
		return err
	}
	return s.acknowledge(s.home.UpdateMasterKeys(func(keys *[]trail.Key) (err error) {
		*keys, err = s.withoutKey(c, *keys) // again, since the answer may have taken long
		return err
	}), "Master key deleted.")
}

// withoutKey returns the keys that a deletion leaves, unless it takes one that is needed.
func (s *interpreter) withoutKey(c call, keys []trail.Key) ([]trail.Key, error) {
	if c.has("VERSION") && c.has("ALL") {
		return nil, errors.New("give either VERSION or ALL")
	}
	versions, err := c.versions(keys)
	if err != nil {
		return nil, err
	}
	inUse, err := group.KeysInUse(s.home)
	if err != nil {
		return nil, fmt.Errorf("cannot tell whether a trail file needs the key: %w", err)
	}
	current := versions[len(versions)-1]
	for _, k := range versions {
		switch path, needed := inUse[k.ID()]; {
		case needed && c.picks(k):
			return nil, fmt.Errorf("trail file %s needs master key %s. Delete the key once such files are purged", shown(s.home, path), k)
		case needed && c.picks(current):
			return nil, fmt.Errorf("the file after %s may start under %s at any moment. To retire that version, first RENEW MASTERKEY %s", shown(s.home, path), current, k.Name)
		}
	}
	return slices.DeleteFunc(keys, func(k trail.Key) bool { return k.Name == current.Name && c.picks(k) }), nil
}
