package adapt

// A Savepoint is a transaction's one savepoint, for an engine that sends its statements along with the
// next that needs them, and so saves a round trip. The zero value is that of a new transaction.
type Savepoint struct {
	exists, saveDue, undoDue bool
}

// Save and Undo do what the Target's methods do. Either has nothing to do straight after the other.
func (s *Savepoint) Save() { s.saveDue = !s.undoDue }
func (s *Savepoint) Undo() { s.undoDue = !s.saveDue }

// Exists reports whether the server has been told of the savepoint.
func (s *Savepoint) Exists() bool { return s.exists }

// Due returns the statements that must precede any other, once. Nests says that the server keeps
// a savepoint beneath a new one of the same name.
func (s *Savepoint) Due(nests bool) (statements []string) {
	switch {
	case s.undoDue:
		statements = []string{"ROLLBACK TO piece"}
	case s.saveDue && s.exists && nests:
		statements = []string{"RELEASE piece", "SAVEPOINT piece"}
	case s.saveDue:
		statements = []string{"SAVEPOINT piece"}
	}
	*s = Savepoint{exists: s.exists || s.saveDue}
	return statements
}
