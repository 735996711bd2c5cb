package params

import (
	"os"
	"regexp"
	"strings"
)

// readLogin reads SOURCEDB, TARGETDB, USERID, PASSWORD and USERIDALIAS, any of
// which may begin a line that has the others.
func readLogin(s *statement) {
	s.loginPart(s.name(), s.head)
	for name := range s.options {
		s.loginPart(name, s.previous())
	}
}

var passwordInUser = regexp.MustCompile(`^[^@]*[:/]`)

func (s *statement) loginPart(name string, at token) {
	login := &s.file.Process.Login
	s.once(at, name)
	s.note(name, at)
	if s.peek().is("LIBFILE") {
		return // the table refuses it
	}
	value := s.value("a value after " + name)
	switch text := Unquote(value.text); name {
	case "SOURCEDB", "TARGETDB":
		if (name == "SOURCEDB") != (s.file.Kind == ExtractFile) && s.file.Kind != Any {
			s.fail(at, "an Extract has a SOURCEDB, and a Replicat a TARGETDB")
		}
		login.Database = text
	case "USERID":
		if !urlStart.MatchString(text) && passwordInUser.MatchString(text) {
			s.fail(value, "write USERID as a name, user@host:port/database or a URL, and give a password with PASSWORD. A file goes after TARGETDB")
		}
		login.User = text
	case "PASSWORD":
		if strings.HasPrefix(value.text, "=") {
			s.fail(value, "PASSWORD takes no equals sign. If the password begins with one, put it in quotes")
		}
		login.Password = text
	case "USERIDALIAS":
		login.Alias = text
	case "DOMAIN":
		login.Domain = text
	}
}

func readDatabaseOptions(s *statement) {
	if !s.more() {
		s.value("an option")
	}
	for name := range s.options {
		switch at := s.previous(); name {
		case "HOST":
			s.file.Process.Login.Host = Unquote(s.value("a host after HOST").text)
		case "CONNECTIONPORT":
			s.file.Process.Login.Port = s.number(1, largestPort)
		case "SUPPRESSTRIGGERS", "NOSUPPRESSTRIGGERS":
			s.file.Replicat.SuppressTriggers, s.file.Replicat.FireTriggers = name == "SUPPRESSTRIGGERS", name != "SUPPRESSTRIGGERS"
			if s.file.Kind == ExtractFile {
				s.fail(at, "%s is an option for Replicat, and this file is for Extract", name)
			}
		case "INTEGRATEDPARAMS":
			readIntegrated(s, at)
		default:
			s.fail(at, "%s belongs in a list. Write: DBOPTIONS INTEGRATEDPARAMS (%[1]s n)", name)
		}
	}
}

var (
	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	// Variables for a vendor's client library, which Strait does not load.
	clientVariable = regexp.MustCompile(`(?i)^(ORACLE_\w+|NLS_\w+|TNS_ADMIN|TWO_TASK|LD_LIBRARY_PATH|LIBPATH|\w+_UNIX_PORT)$`)
)

// variable reads "(NAME" and the last ")", and returns what is between them.
func (s *statement) variable() (name token, rest []token) {
	n := len(s.arguments)
	s.position = n
	if n < 3 || !s.arguments[0].is("(") || !s.arguments[n-1].is(")") || !identifier.MatchString(Unquote(s.arguments[1].text)) {
		s.fail(s.head, "write: %s %s", s.name(), s.parameter.usage)
		return s.head, nil
	}
	name = s.arguments[1]
	name.text = Unquote(name.text)
	return name, s.arguments[2 : n-1]
}

func readSetenv(s *statement) {
	name, rest := s.variable()
	if len(rest) == 0 || !rest[0].is("=") {
		s.fail(s.head, "write: SETENV %s", s.parameter.usage)
		return
	}
	if s.file.Process.Env == nil {
		s.file.Process.Env = map[string]string{}
	}
	value := Unquote(join(rest[1:]))
	s.file.Process.Env[name.text] = value
	s.listed = "SETENV (" + showVariable(name.text, value) + ")"
	switch {
	case clientVariable.MatchString(name.text):
		s.warnf(name, "%s does nothing. It is for a database's client library, and Strait uses none.", name.text)
	case strings.HasSuffix(name.text, "CLIENTENCODING"):
		s.warnf(name, "%s does nothing. Text always travels as UTF-8.", name.text)
	}
}

func readGetenv(s *statement) {
	name, rest := s.variable()
	if len(rest) > 0 {
		s.unexpected(rest[0])
	}
	value, set := s.file.Process.Env[name.text]
	if !set {
		value, set = os.LookupEnv(name.text)
	}
	if s.listed = "GETENV (" + name.text + " is not set)"; set {
		s.listed = "GETENV (" + showVariable(name.text, value) + ")"
	}
}

func showVariable(name, value string) string {
	if secretVariable.MatchString(name) {
		value = hidden
	}
	return name + ` = "` + hidePassword(value) + `"`
}
