package home

import (
	"cmp"
	"slices"
	"strings"
)

// DefaultDomain holds the credentials that are given no domain. Existing scripts
// may spell it out, so it keeps GoldenGate's name.
const DefaultDomain = "OracleGoldenGate"

// An Alias names a credential. Letter case does not matter.
type Alias struct {
	Domain string `json:"domain"` // empty for DefaultDomain
	Name   string `json:"alias"`
}

// A Credential is a login as its user gave it.
type Credential struct {
	Alias
	// User is a name, user@host:port/database, or a URL that may hold a password.
	User     string `json:"user"`
	Password string `json:"password,omitempty"`
}

// Credentials is the store's contents.
type Credentials []Credential

func (a Alias) names(c Credential) bool {
	return strings.EqualFold(a.Name, c.Name) && strings.EqualFold(cmp.Or(a.Domain, DefaultDomain), cmp.Or(c.Domain, DefaultDomain))
}

// Find returns the credential with an alias.
func (s Credentials) Find(alias Alias) (Credential, bool) {
	if i := slices.IndexFunc(s, alias.names); i >= 0 {
		return s[i], true
	}
	return Credential{}, false
}

// Remove takes out the credential with an alias, if there is one.
func (s *Credentials) Remove(alias Alias) { *s = slices.DeleteFunc(*s, alias.names) }

// Put adds a credential, in place of any with the same alias.
func (s *Credentials) Put(c Credential) {
	s.Remove(c.Alias)
	*s = append(*s, c)
}

// DeleteCredentials removes the store. Its key stays, as other homes may share it.
func (h Home) DeleteCredentials() error { return h.credentialStore().Remove() }

const credentialStoreFile = "store"

func (h Home) credentialStore() Sealed[Credentials] {
	return Sealed[Credentials]{h, DocumentAt[[]byte](h, "dircrd/"+credentialStoreFile)}
}

// Credentials decrypts the credential store.
func (h Home) Credentials() (Credentials, error) { return h.credentialStore().Load() }

// UpdateCredentials changes the store under a lock, creating it if need be.
func (h Home) UpdateCredentials(update func(*Credentials) error) error {
	return h.credentialStore().Update(update)
}
