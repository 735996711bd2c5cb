package ddl

import (
	"context"
	"database/sql"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
)

// A Server is what the meaning of all its statements depends on.
type Server struct {
	MariaDB bool
	Release int
	// FoldsNames says that tables' and databases' names are to be taken in lower case.
	FoldsNames bool

	charsets   map[string]charset
	charsetOf  map[string]string // by collation
	collations map[uint64]string
}

type charset struct {
	collation string // the default one
	widest    int64  // the bytes of a character
}

// ReadServer asks for the character sets and collations.
func ReadServer(ctx context.Context, conn *mydb.Conn) (*Server, error) {
	s := &Server{
		MariaDB: conn.Facts.IsMariaDB(), Release: conn.Facts.Release, FoldsNames: conn.Facts.FoldsNames,
		charsets: map[string]charset{}, charsetOf: map[string]string{}, collations: map[uint64]string{},
	}
	name, from := "COLLATION_NAME", "COLLATIONS"
	if s.MariaDB {
		name, from = "FULL_COLLATION_NAME", "COLLATION_CHARACTER_SET_APPLICABILITY"
	}
	rows, err := mydb.Rows[struct {
		ID                        sql.Null[uint64]
		Collation, Charset, Usual string
		Widest                    int64
	}](ctx, conn, "SELECT ID, "+name+", CHARACTER_SET_NAME, DEFAULT_COLLATE_NAME, MAXLEN FROM information_schema."+from+
		" JOIN information_schema.CHARACTER_SETS USING (CHARACTER_SET_NAME)")
	for _, r := range rows {
		s.charsets[r.Charset], s.charsetOf[r.Collation], s.collations[r.ID.V] = charset{r.Usual, r.Widest}, r.Charset, r.Collation
	}
	return s, err
}

// Collation names the one with a number, or returns nothing.
func (s *Server) Collation(id uint64) string { return s.collations[id] }

// Fold gives a name as the server compares it.
func (s *Server) Fold(name change.TableName) change.TableName {
	if s.FoldsNames {
		return change.TableName{Schema: strings.ToLower(name.Schema), Name: strings.ToLower(name.Name)}
	}
	return name
}

// spell gives the name of a character set or a collation as this server does.
func (s *Server) spell(name string) string {
	name = strings.ToLower(name)
	alias, own := "utf8", "utf8mb3"
	if _, older := s.charsets[alias]; older {
		alias, own = own, alias
	}
	if rest, ok := strings.CutPrefix(name, alias); ok && (rest == "" || rest[0] == '_') && s.charsetOf[name] == "" {
		return own + rest
	}
	return name
}

// A Session is what else one statement's meaning depends on.
type Session struct {
	*Server
	Database string
	SQLMode  uint64
	// ImplicitTimestamps says that explicit_defaults_for_timestamp was off.
	ImplicitTimestamps bool
	// These are collations, of which only the last may be empty.
	Client, ServerDefault, UTF8MB4Default string
	// Time is when the statement began. Unless it is Exact, it lacks its microseconds.
	Time  change.Timestamp
	Exact bool
	// Zone is empty if the log does not say.
	Zone string
	// Convert takes a date and time from one zone to another, by the server's rules.
	Convert func(moment, from, to string) (string, error)
}

const utc = "+00:00"

// The bits of sql_mode that matter here.
const (
	modeRealAsFloat       = 1 << 0
	modePipesAsConcat     = 1 << 1
	modeOracle            = 1 << 9
	modeMaxDB             = 1 << 12
	modeStrictTrans       = 1 << 21
	modeStrictAll         = 1 << 22
	modeHighNotPrecedence = 1 << 29
	modeEmptyStringIsNull = 1 << 32 // MariaDB's
)

// strictFor reports whether a value that does not fit a table is an error.
func (s *Session) strictFor(t *Table) bool {
	return s.SQLMode&modeStrictAll != 0 || s.SQLMode&modeStrictTrans != 0 && t.engine == innoDB
}

// A choice is a character set and a collation, either or both of which may have been left out.
type choice struct {
	charset, collation string
	binary             bool // the attribute, which asks for the _bin collation
}

// collate settles a choice, given the collation that is inherited.
func (p *parser) collate(c choice, inherited string) string {
	set, collation := p.spell(c.charset), p.spell(c.collation)
	if set == "" {
		set = p.charsetOf[inherited]
	}
	switch {
	case c.binary && set != "binary" && collation == "":
		collation = set + "_bin"
	case strings.HasPrefix(collation, "uca1400_"):
		collation = set + "_" + collation
	case collation != "" && collation != "default":
	case c.charset == "" && collation == "":
		collation = inherited
	case set == "utf8mb4" && p.UTF8MB4Default != "":
		collation = p.UTF8MB4Default
	default:
		collation = p.charsets[set].collation
	}
	if p.charsetOf[collation] == "" {
		p.fail("a character set or collation is not known")
	}
	return collation
}
