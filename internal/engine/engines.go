package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/engine/kafka/broker"
	"strait/internal/engine/mysql"
	mycapture "strait/internal/engine/mysql/capture"
	mydebezium "strait/internal/engine/mysql/debezium"
	mydialect "strait/internal/engine/mysql/dialect"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/engine/postgres"
	pgcapture "strait/internal/engine/postgres/capture"
	pgdebezium "strait/internal/engine/postgres/debezium"
	pgdialect "strait/internal/engine/postgres/dialect"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/engine/sqlite"
	"strait/internal/engine/stdout"
	"strait/internal/envelope"
	"strait/internal/neutral"
)

// An entry is what there is to know about an engine without connecting to it.
type entry struct {
	// names are the values of Database.Engine.
	names []string
	// prefixes begin its URLs.
	prefixes []string
	parse    func(url string) (Endpoint, error)
	// join writes an address, whose URL is the engine's, as one URL.
	join    func(Address) (string, error)
	dialect neutral.Dialect
	// vocabulary and compareCSN are nil for an engine that is never a source.
	vocabulary envelope.Vocabulary
	compareCSN func(a, b change.CSN) (int, error)
	// server is nil if a database's identity says nothing about its server.
	server func(change.Database) string
}

var engines = []entry{
	{
		names: []string{pgdb.Engine}, prefixes: []string{"postgres://", "postgresql://"},
		parse:   func(url string) (Endpoint, error) { return postgres.Parse(url) },
		dialect: pgdialect.Dialect{}, compareCSN: pgcapture.CompareCSN, server: pgdb.ServerIdentity, join: Address.postgresURL,
		vocabulary: pgdebezium.Vocabulary{},
	},
	{
		names: []string{mydb.MySQL, mydb.MariaDB}, prefixes: []string{"mysql://", "mariadb://"},
		parse:   func(url string) (Endpoint, error) { return mysql.Parse(url) },
		dialect: mydialect.Dialect{}, compareCSN: mycapture.CompareCSN, join: Address.mysqlURL,
		vocabulary: mydebezium.Vocabulary{},
	},
	{
		names: []string{sqlite.Engine}, prefixes: []string{sqlite.Prefix},
		parse:   func(url string) (Endpoint, error) { return sqlite.Parse(url, "") },
		dialect: sqlite.Dialect{}, join: Address.fileURL,
	},
}

// engineOf returns the zero entry for an engine that this version lacks.
func engineOf(d change.Database) entry {
	for _, e := range engines {
		if slices.Contains(e.names, d.Engine) {
			return e
		}
	}
	return entry{}
}

// CompareCSN orders two positions of a source.
func CompareCSN(source change.Database, a, b change.CSN) (int, error) {
	if compare := engineOf(source).compareCSN; compare != nil {
		return compare(a, b)
	}
	return 0, fmt.Errorf("this version of Strait does not know the positions of %s", source.Engine)
}

// Dialect returns the way in which a database's values are written.
func Dialect(d change.Database) (neutral.Dialect, error) {
	if dialect := engineOf(d).dialect; dialect != nil {
		return dialect, nil
	}
	return nil, fmt.Errorf("this version of Strait does not know the values of %s", d.Engine)
}

// Vocabulary returns the way in which a source's changes become events.
func Vocabulary(source change.Database) (envelope.Vocabulary, error) {
	if vocabulary := engineOf(source).vocabulary; vocabulary != nil {
		return vocabulary, nil
	}
	return nil, fmt.Errorf("this version of Strait cannot make events of the changes of %s", source.Engine)
}

// Server identifies the server that holds a database.
func Server(d change.Database) string {
	if server := engineOf(d).server; server != nil {
		return server(d)
	}
	return d.Identity
}

func engineAt(url string) (entry, error) {
	for _, e := range slices.Concat(engines, streams) {
		if slices.ContainsFunc(e.prefixes, func(prefix string) bool { return strings.HasPrefix(url, prefix) }) {
			return e, nil
		}
	}
	const shapes = "must look like postgres://user@host:5432/database, mysql://user@host:3306/database, sqlite:file.db or kafka://host:9092/prefix"
	if strings.HasPrefix(strings.TrimPrefix(strings.ToLower(url), "jdbc:"), "oracle:") {
		return entry{}, errors.New("it is for Oracle Database, which is not supported yet. A URL " + shapes)
	}
	return entry{}, errors.New("it " + shapes)
}

// CheckScheme refuses a URL that is for no engine. It does not read the rest, which a login may complete.
func CheckScheme(url string) error {
	_, err := engineAt(url)
	return err
}

// Parse reads a database's URL. Its errors never quote a password.
func Parse(url string) (Endpoint, error) {
	e, err := engineAt(url)
	if err != nil {
		return nil, err
	}
	return e.parse(url)
}

// IsURL reports whether text is meant as a URL, even if no engine can read it.
func IsURL(text string) bool { return strings.Contains(text, "://") || IsFile(text) }

// IsFile reports whether a URL names a file or standard output, which need no login.
func IsFile(url string) bool {
	return strings.HasPrefix(url, sqlite.Prefix) || strings.HasPrefix(url, stdout.Prefix)
}

// Anchor makes a URL mean the same from any directory, by taking a file's relative path
// from dir, and spells out the short form of standard output. It returns any other text as it is.
func Anchor(url, dir string) (string, error) {
	switch {
	case url == stdout.Short:
		return stdout.Prefix, nil
	case broker.IsURL(url):
		return anchorKafka(url, dir)
	case strings.HasPrefix(url, sqlite.Prefix):
		file, err := sqlite.Parse(url, dir)
		return file.String(), err
	}
	return url, nil
}
