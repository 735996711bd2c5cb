package pgdb

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// libpqOptions are those of a URL's options that the driver does not keep as they were written.
var libpqOptions = []string{"service", "sslmode", "sslrootcert", "sslcert", "sslkey", "sslsni", "sslnegotiation", "channel_binding", "krbsrvname", "target_session_attrs"}

// ForLibpq gives the login to one of PostgreSQL's own programs. The connection string holds
// no password: that is in the variable, which other users cannot see.
func (s *Server) ForLibpq() (connection, variable string) {
	var addresses, hosts, ports []string
	for _, f := range append([]*pgconn.FallbackConfig{{Host: s.config.Host, Port: s.config.Port}}, s.config.Fallbacks...) {
		if port := strconv.Itoa(int(f.Port)); !slices.Contains(addresses, f.Host+" "+port) {
			addresses, hosts, ports = append(addresses, f.Host+" "+port), append(hosts, f.Host), append(ports, port)
		}
	}
	quote := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	add := func(name, value string) {
		if value != "" {
			connection += name + "='" + quote.Replace(value) + "' "
		}
	}
	add("host", strings.Join(hosts, ","))
	add("port", strings.Join(ports, ","))
	add("user", s.config.User)
	add("dbname", s.config.Database)
	add("application_name", pinned["application_name"])
	add("connect_timeout", strconv.Itoa(int(s.config.ConnectTimeout.Seconds())))
	add("options", s.config.RuntimeParams["options"]+" -c standard_conforming_strings=on")
	options, _ := url.ParseQuery(s.query) // Parse has accepted it
	for _, name := range libpqOptions {
		add(name, options.Get(name))
	}
	return connection, "PGPASSWORD=" + s.config.Password
}
