package ggsci

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"runtime"

	"strait/internal/engine"
	"strait/internal/login"
	"strait/internal/params"
	"strait/internal/release"
)

var (
	errNoLogin = errors.New("not logged in to a database. Use DBLOGIN")

	endpointUser = regexp.MustCompile(`[^/@\s]+@`)
)

func (s *interpreter) dbLogin(ctx context.Context, c call) (err error) {
	// A script goes on after a failure, and must not then change the database before.
	s.login = nil
	l := params.Login{Alias: c.text("USERIDALIAS"), Domain: c.text("DOMAIN"), Database: cmp.Or(c.text("SOURCEDB"), c.text("TARGETDB")), User: c.text("USERID")}
	switch {
	case l.Alias == "" && l.Database == "" && l.User == "":
		return errors.New("say where to log in, with USERIDALIAS, SOURCEDB or USERID")
	case c.has("SOURCEDB") && c.has("TARGETDB"), l.Alias != "" && l.User != "":
		return errors.New("DBLOGIN takes one database and one user")
	}
	if l.Password, err = s.password(c, l.User); err != nil {
		return err
	}
	at, err := login.Endpoint(ctx, s.home, l, nil)
	if err != nil {
		return err
	}
	database, err := at.Identify(ctx)
	if err != nil {
		return err
	}
	s.login, s.loginAs = at, endpointUser.FindString(at.String())+database.Name
	s.line("Successfully logged into database.")
	if database.Identity == "" {
		s.line("Strait has written nothing to %s yet, and will create it if it is missing.", at)
	}
	return nil
}

// password returns the one given, or asks at a terminal if the user holds none.
func (s *interpreter) password(c call, user string) (string, error) {
	if c.has("PASSWORD") || user == "" || maskUser(user) != user || engine.IsFile(user) || s.terminal == nil {
		return c.text("PASSWORD"), nil
	}
	return s.terminal.password()
}

func (s *interpreter) versions(ctx context.Context, _ call) error {
	s.line("Strait:")
	s.line("Version %s", release.Version)
	s.paragraph()
	s.line("Operating System:")
	s.line("%s, %s", runtime.GOOS, runtime.GOARCH)
	if s.login == nil {
		return nil
	}
	database, err := s.login.Identify(ctx)
	if err == nil {
		s.paragraph()
		s.line("Database:")
		s.line("%s %s", database.Engine, database.Version)
	}
	return err
}
