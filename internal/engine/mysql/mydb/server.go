// Package mydb is what capture and apply share for MySQL and MariaDB: URLs,
// connections with pinned settings, the meaning of errors, quoting and the catalog.
package mydb

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
)

// The names that trails and blueprints know the two flavours by.
const (
	MySQL   = "MySQL"
	MariaDB = "MariaDB"
)

// SignatureSuffix ends the name of the table that each of Replicat's transactions changes first.
const SignatureSuffix = "strait_applied"

// OwnComment begins the comment on each of Strait's tables. Such a table is never captured.
const OwnComment = "Kept by Strait: "

// A Server is where a database is and how to log in to it.
type Server struct {
	Network  string // tcp or unix
	Address  string
	User     string
	Password string
	Database string
	// TLS is nil for plain connections. With TLSOptional, a server that does not
	// offer TLS is used without: Facts.Encrypted says which it was.
	TLS         *tls.Config
	TLSOptional bool
	// ConnectTimeout bounds dialling and logging in.
	ConnectTimeout time.Duration
}

// optionNames gives each spelling of an option its one name.
var optionNames = map[string]string{
	"ssl-mode": "ssl-mode", "sslmode": "ssl-mode", "ssl-ca": "ssl-ca", "sslrootcert": "ssl-ca",
	"ssl-cert": "ssl-cert", "sslcert": "ssl-cert", "ssl-key": "ssl-key", "sslkey": "ssl-key",
	"socket": "socket", "connect-timeout": "connect-timeout", "user": "user", "password": "password",
}

var errMalformed = errors.New("the URL is malformed: it must look like mysql://user:password@host:3306/database. " +
	"Write @ / ? # % & in a password or option as %40 %2F %3F %23 %25 %26")

// Parse reads a mysql:// or mariadb:// URL; either serves both flavours. MYSQL_PWD
// stands in for a missing password. The errors never quote a password.
func Parse(address string) (*Server, error) {
	u, err := url.Parse(address)
	if err != nil || u.Opaque != "" || strings.Contains(address, "#") || u.Scheme != "mysql" && u.Scheme != "mariadb" {
		return nil, errMalformed
	}
	// An @ after the host means that a password's / or ? has cut the URL in the wrong place.
	if strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return nil, errMalformed
	}
	options, err := parseOptions(u.RawQuery)
	if err != nil {
		return nil, err
	}
	password, _ := u.User.Password()
	s := &Server{
		Network: "tcp", User: cmp.Or(options["user"], u.User.Username()),
		Password: cmp.Or(options["password"], password, os.Getenv("MYSQL_PWD")),
		Database: strings.TrimPrefix(u.Path, "/"), ConnectTimeout: 15 * time.Second,
	}
	host, port := cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), "3306")
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return nil, errors.New("the URL's port must be from 1 to 65535")
	}
	if s.Address = net.JoinHostPort(host, port); options["socket"] != "" {
		s.Network, s.Address = "unix", options["socket"]
	}
	if text, given := options["connect-timeout"]; given {
		seconds, err := strconv.ParseUint(text, 10, 16)
		if err != nil || seconds == 0 {
			return nil, errors.New("the URL's connect-timeout must be a number of seconds, from 1 to 65535")
		}
		s.ConnectTimeout = time.Duration(seconds) * time.Second
	}
	switch {
	case s.User == "":
		return nil, errors.New("the URL names no user: write it as mysql://user@host:3306/database")
	case s.Database == "":
		return nil, errors.New("the URL names no database: write it as mysql://user@host:3306/database")
	}
	if err := s.configureTLS(host, options); err != nil {
		return nil, err
	}
	return s, nil
}

func parseOptions(query string) (map[string]string, error) {
	// A plus is itself, as in the rest of the URL.
	values, err := url.ParseQuery(strings.ReplaceAll(query, "+", "%2B"))
	if err != nil {
		return nil, errMalformed
	}
	options := map[string]string{}
	for given, value := range values {
		name, known := optionNames[strings.ReplaceAll(strings.ToLower(given), "_", "-")]
		_, repeated := options[name]
		switch {
		case !known && strings.Contains(strings.ToLower(query), "password="):
			return nil, fmt.Errorf("the URL has an unknown option, or an & in its password, which is written %%26. %s", knownOptions)
		case !known:
			return nil, fmt.Errorf("the URL has the unknown option %q. %s", given, knownOptions)
		case repeated || len(value) > 1:
			return nil, fmt.Errorf("the URL gives %s twice", name)
		}
		options[name] = value[0]
	}
	return options, nil
}

const knownOptions = "The options are ssl-mode, ssl-ca, ssl-cert, ssl-key, socket, connect-timeout, user and password"

// String names the server without its password.
func (s *Server) String() string { return fmt.Sprintf("%s@%s/%s", s.User, s.Address, s.Database) }

// Dial opens a socket that notices a dead peer within a minute.
func (s *Server) Dial(ctx context.Context) (net.Conn, error) {
	dialer := net.Dialer{Timeout: s.ConnectTimeout, KeepAliveConfig: net.KeepAliveConfig{
		Enable: true, Idle: 15 * time.Second, Interval: 5 * time.Second, Count: 4,
	}}
	return dialer.DialContext(ctx, s.Network, s.Address)
}
