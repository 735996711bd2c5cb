package pgdb

// AppliedPrefix is the prefix of the logical message that starts each of Replicat's
// transactions. AppliedFormat, its version, is all that it holds.
const (
	AppliedPrefix = "strait.applied"
	AppliedFormat = "1"
)
