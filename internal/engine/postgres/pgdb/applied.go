package pgdb

// AppliedPrefix is the prefix of the logical message that starts each of Replicat's
// transactions. AppliedFormat, its version, is all that it holds.
const (
	AppliedPrefix = "strait.applied"
	AppliedFormat = "1"
)

// Unheard is a setting that keeps Strait's own DDL from the event triggers of any Extract on the database, while it is on.
const Unheard = "strait.unheard"
