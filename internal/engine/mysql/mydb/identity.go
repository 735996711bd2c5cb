package mydb

import (
	"context"
	"fmt"
	"strings"

	"strait/internal/change"
	"strait/internal/preflight"
)

// Facts describe the database at the other end of a connection.
type Facts struct {
	Engine  string // MySQL or MariaDB
	Version string // 10.11.19
	Release int    // the same as a number, 101119
	Name    string
	User    string // the account, as user@host
	// Charset and Collation are the database's defaults.
	Charset, Collation string
	ServerID           uint32
	ServerUUID         string // empty on MariaDB
	// Process tells running servers apart.
	Process string
	// FoldsNames says that the names of tables and databases ignore case.
	FoldsNames bool
	ReadOnly   bool
	MaxPacket  int
	Encrypted  bool
}

// IsMariaDB tells the flavour.
func (f Facts) IsMariaDB() bool { return f.Engine == MariaDB }

func identify(ctx context.Context, c *Conn) (Facts, error) {
	r, err := Row[struct {
		Version, Name, User, Charset, Collation, Place, ReadOnly string
		ServerID                                                 uint32
		Folding, MaxPacket                                       int
	}](ctx, c, `SELECT VERSION(), DATABASE(), CURRENT_USER(), @@character_set_database, @@collation_database,
		CONCAT_WS(' ', @@hostname, @@port, @@datadir), @@read_only, @@global.server_id, @@lower_case_table_names, @@max_allowed_packet`)
	if err != nil {
		return Facts{}, err
	}
	f := Facts{
		Engine: MySQL, Name: r.Name, User: r.User, Charset: r.Charset, Collation: r.Collation, ServerID: r.ServerID,
		FoldsNames: r.Folding != 0, ReadOnly: r.ReadOnly != "0" && r.ReadOnly != "OFF", MaxPacket: r.MaxPacket,
	}
	var major, minor, patch int
	if _, err := fmt.Sscanf(r.Version, "%d.%d.%d", &major, &minor, &patch); err != nil {
		return f, fmt.Errorf("the server gives its version as %q, which is neither MySQL's nor MariaDB's", r.Version)
	}
	f.Version, f.Release = fmt.Sprintf("%d.%d.%d", major, minor, patch), major*10000+minor*100+patch
	if strings.Contains(r.Version, MariaDB) {
		f.Engine = MariaDB
		// Both terms count from the start of the statement, so the difference never wavers.
		f.Process, err = Value[string](ctx, c, `SELECT UNIX_TIMESTAMP() - CAST(VARIABLE_VALUE AS SIGNED)
			FROM information_schema.GLOBAL_STATUS WHERE VARIABLE_NAME = 'UPTIME'`)
	} else {
		f.ServerUUID, err = Value[string](ctx, c, "SELECT @@server_uuid")
		f.Process = f.ServerUUID
	}
	if err != nil {
		return f, err
	}
	f.Process += " " + r.Place
	status, err := Show(ctx, c, "SESSION STATUS", "Ssl_cipher")
	f.Encrypted = status["ssl_cipher"] != ""
	return f, err
}

// Database gives the facts in every engine's terms. No number names a database through a
// failover, so the identity is only its name: capture and apply each prove their own history.
func (f Facts) Database() change.Database {
	identity := "MySQL database " + f.Name
	return change.Database{
		Engine: f.Engine, Version: f.Version, Name: f.Name, DefaultSchema: f.Name, Identity: identity, Instance: identity + " " + f.Process,
		Charset: f.Charset, ValueCharset: "UTF8", CommitsDDL: true,
	}
}

// Check reports what rules a server out at either end, and whether it is fit for further checks.
func (f Facts) Check(end string, report *preflight.Report) bool {
	oldest, name := 80017, "8.0.17"
	if f.IsMariaDB() {
		oldest, name = 101100, "10.11"
	}
	if f.Release < oldest {
		report.Problem("upgrade the server", "The %s runs %s %s, and Strait needs %s or later.", end, f.Engine, f.Version, name)
	}
	return f.Release >= oldest
}

// Account quotes the user, for GRANT.
func (f Facts) Account() string {
	at := strings.LastIndexByte(f.User, '@')
	if at < 0 {
		return Literal(f.User)
	}
	return Literal(f.User[:at]) + "@" + Literal(f.User[at+1:])
}
