package change

// Database describes a source or target. A trail's header holds its source's.
type Database struct {
	Engine  string `json:"engine"`
	Version string `json:"version"`
	Name    string `json:"name"`
	// DefaultSchema is where a table is if its name has no schema.
	DefaultSchema string `json:"default_schema"`
	// Identity stays the same through a new address, a rename or a failover,
	// and differs between databases that were created separately. It is empty for a
	// target that gets one only when it is first claimed.
	Identity string `json:"identity"`
	// Instance also tells a running database from a physical copy of it.
	Instance string `json:"-"`
	// Charset is how the database stores text, and ValueCharset how Strait
	// carries it: UTF8, unless the database cannot convert.
	Charset      string `json:"charset"`
	ValueCharset string `json:"value_charset"`
	// CommitsDDL says that DDL cannot be part of a transaction.
	CommitsDDL bool `json:"-"`
	// Settings records what else gives values their meaning.
	Settings map[string]string `json:"settings,omitempty"`
}
