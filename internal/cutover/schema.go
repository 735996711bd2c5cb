package cutover

import (
	"context"
	"strings"

	"strait/internal/change"
)

// A SchemaTaker is a Database that can take more of a source's schema than Replicat creates.
type SchemaTaker interface {
	// SchemaFrom reports false if it cannot from this source.
	SchemaFrom(source Database) (Carrier, bool)
}

// A Carrier gives a target what it lacks of a source's schema, and drops nothing. Its methods are
// safe to repeat after a crash. An object that fails is a Failure, and the others go on.
type Carrier interface {
	// Covers reports whether it carries a kind of object that the source's survey says is left out.
	Covers(omission string) bool
	// Foundations returns what LayFoundations would run, and changes nothing.
	Foundations(ctx context.Context) ([]change.Statement, error)
	// LayFoundations creates what tables may depend on. Complete reports what fails.
	LayFoundations(ctx context.Context) error
	// Complete carries the rest, while Replicat runs.
	Complete(ctx context.Context, c Completion) (Outcome, error)
	// Switch turns held objects on, or off again.
	Switch(ctx context.Context, held []Held, on bool) ([]Failure, error)
}

// A Completion is what Complete needs of the replication beside it.
type Completion struct {
	// Selects reports whether a table is Replicat's to create.
	Selects func(table, family change.TableName) bool
	// CatchUp returns when the target has all that the source has committed.
	CatchUp func(context.Context) error
	// Hold makes the list durable, before any of it is created, and again without what could not be.
	Hold func([]Held) error
}

// Held is an object that would act on replicated rows, and so is off until the cutover.
type Held struct {
	ID
	// Absent says that it cannot be switched off, and so is not there at all.
	Absent bool `json:"absent,omitempty"`
	// On and Off are statements, each safe to repeat.
	On  string `json:"on"`
	Off string `json:"off"`
}

func (h Held) String() string { return string(h.Kind) + " " + Object{ID: h.ID}.String() }

// acts reports whether switching it on does anything. It does not if the source had it off too.
func (h Held) acts() bool { return h.On != h.Off }

// Reconsider returns held objects as they are to be switched now. Those that the source no longer has,
// or has off, stay off, and are named. They keep their places, as a partition's follows its root's.
func Reconsider(held []Held, source Inventory) (now []Held, withdrawn []string) {
	on := map[ID]bool{}
	for _, o := range source.Objects {
		on[o.ID] = on[o.ID] || !o.Off
	}
	for _, h := range held {
		if h.acts() && !on[h.ID] {
			h.On, withdrawn = h.Off, append(withdrawn, h.String())
		}
		now = append(now, h)
	}
	return now, withdrawn
}

// StayOff is the sentence for those that Reconsider names.
func StayOff(withdrawn []string) string {
	return "These stay off on the target, as the source has dropped, renamed or disabled them since its schema was carried: " + strings.Join(withdrawn, ", ") + "."
}

// An Outcome is what Complete has done.
type Outcome struct {
	Carried  int
	Failures []Failure
}

// A Failure is something that the target could not be given.
type Failure struct {
	What, Why, Remedy string
	// Gone says that a held object, or its table, has been dropped or renamed.
	Gone bool
}

func (f Failure) String() string { return f.What + ": " + f.Why + ". " + f.Remedy }
