package ggsci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"strait/internal/engine"
	"strait/internal/home"
	"strait/internal/params"
)

var errNoStore = errors.New("there is no credential store. ALTER CREDENTIALSTORE ADD USER creates one")

func (s *interpreter) addStore(context.Context, call) error {
	if _, err := s.home.Credentials(); err == nil {
		s.line("Credential store already exists.")
		return nil
	}
	return s.acknowledge(s.home.UpdateCredentials(func(*home.Credentials) error { return nil }), "Credential store created.")
}

// alias returns the alias that a command names. By default it is the user.
func (c call) alias() (home.Alias, error) {
	user := params.Unquote(c.subject)
	if user == "" || c.option(c.subject) != nil {
		return home.Alias{}, fmt.Errorf("the user is missing. Write it as: %s", c.syntax())
	}
	if !c.has("ALIAS") && maskUser(user) != user {
		return home.Alias{}, errors.New("a user that holds a password needs an ALIAS")
	}
	return home.Alias{Domain: c.text("DOMAIN"), Name: cmp.Or(c.text("ALIAS"), user)}, nil
}

func errNoAlias(alias home.Alias) error {
	return fmt.Errorf("the credential store has no alias %s in domain %s", alias.Name, cmp.Or(alias.Domain, home.DefaultDomain))
}

func (s *interpreter) putCredential(_ context.Context, c call) (err error) {
	var credential home.Credential
	if credential.Alias, err = c.alias(); err != nil {
		return err
	}
	if credential.User, err = engine.Anchor(params.Unquote(c.subject), string(s.home)); err != nil {
		return err
	}
	if engine.IsFile(credential.User) && c.has("PASSWORD") {
		return errors.New("a file has no password")
	}
	if credential.Password, err = s.password(c, credential.User); err != nil {
		return err
	}
	replace := strings.Contains(c.name, "REPLACE")
	return s.acknowledge(s.home.UpdateCredentials(func(store *home.Credentials) error {
		switch _, exists := store.Find(credential.Alias); {
		case exists && !replace:
			return fmt.Errorf("the alias %s already exists. To change it, use REPLACE USER", credential.Name)
		case !exists && replace:
			return errNoAlias(credential.Alias)
		}
		store.Put(credential)
		return nil
	}), "Credential store altered.")
}

func (s *interpreter) deleteCredential(_ context.Context, c call) error {
	alias, err := c.alias()
	if err != nil {
		return err
	}
	return s.acknowledge(s.home.UpdateCredentials(func(store *home.Credentials) error {
		if _, exists := store.Find(alias); !exists {
			return errNoAlias(alias)
		}
		store.Remove(alias)
		return nil
	}), "Credential store altered.")
}

func (s *interpreter) infoStore(_ context.Context, c call) error {
	store, err := s.home.Credentials()
	if home.Missing(err) {
		return errNoStore
	}
	if err != nil {
		return err
	}
	s.line("Reading from credential store:")
	listed := map[string]bool{}
	for _, first := range store {
		domain := cmp.Or(first.Domain, home.DefaultDomain)
		if listed[strings.ToUpper(domain)] || c.has("DOMAIN") && !strings.EqualFold(domain, c.text("DOMAIN")) {
			continue
		}
		listed[strings.ToUpper(domain)] = true
		s.paragraph()
		s.line("Domain: %s", domain)
		for _, credential := range store {
			if strings.EqualFold(cmp.Or(credential.Domain, home.DefaultDomain), domain) {
				s.paragraph()
				s.line("  Alias: %s", credential.Name)
				s.line("  Userid: %s", maskUser(credential.User))
			}
		}
	}
	if len(listed) == 0 {
		s.paragraph()
		s.line("No information found in credential store.")
	}
	return nil
}

func (s *interpreter) deleteStore(_ context.Context, c call) error {
	if _, err := s.home.Credentials(); home.Missing(err) {
		return errNoStore
	}
	if err := s.confirmUnlessForced(c, "Are you sure you want to delete every stored login"); err != nil {
		return err
	}
	return s.acknowledge(s.home.DeleteCredentials(), "Credential store deleted.")
}
