// Package control is how others see and steer a running group: its statistics,
// and the socket on which it answers requests.
package control

import (
	"time"

	"strait/internal/change"
	"strait/internal/trail"
)

// Heartbeat is how often Extract puts a marker into an idle stream.
const Heartbeat = 5 * time.Second

// NewsDelay is how long it may take Extract to put a changed definition into its trail.
const NewsDelay = Heartbeat + 2*time.Second

// A Kind is a group's role.
type Kind string

// The kinds.
const (
	Extract  Kind = "EXTRACT"
	Replicat Kind = "REPLICAT"
	Manager  Kind = "MANAGER"
)

// A State says whether a group runs, and if not, how it ended.
type State string

// The states.
const (
	Running State = "RUNNING"
	Stopped State = "STOPPED"
	Abended State = "ABENDED"
)

// Status is a group's state at one moment. Its JSON form is part of
// "strait status --json", so fields may be added but not changed.
type Status struct {
	Name    string    `json:"name"`
	Kind    Kind      `json:"type"`
	State   State     `json:"state"`
	PID     int       `json:"pid,omitempty"`
	Started time.Time `json:"started,omitzero"`

	// Port is the one that Manager listens on.
	Port int `json:"port,omitempty"`
	// Startup is where the group was when it started.
	Startup Startup `json:"startup,omitzero"`

	// These describe the last transaction made durable.
	TrailFile    string         `json:"trail_file"`
	Position     trail.Position `json:"position"`
	Serial       change.Serial  `json:"serial"`
	CSN          change.CSN     `json:"csn"`
	SourceTime   time.Time      `json:"source_time,omitzero"`
	Checkpointed time.Time      `json:"checkpoint_time,omitzero"`
	LagSeconds   float64        `json:"lag_seconds"`
	// Beyond is how many records of the next transaction a Replicat has committed too.
	Beyond int64 `json:"records_beyond,omitempty"`

	// Counts and Tables cover the time since Started.
	Counts Counts            `json:"counts"`
	Tables map[string]Counts `json:"tables,omitempty"`
	// Replays counts the batches that had to be applied again, row by row.
	Replays int64         `json:"replays,omitempty"`
	Load    *LoadProgress `json:"load,omitempty"`
	// Apply is set for a running Replicat.
	Apply *Apply `json:"apply,omitempty"`
	// Pump marks an Extract that reads a trail. Its position is in that trail.
	Pump bool `json:"pump,omitempty"`
	// Delivery is set for a Pump, and for an Extract with a remote trail. It is never modified.
	Delivery *Delivery `json:"delivery,omitempty"`

	// Retrying is the passing error that the group is waiting out.
	Retrying string `json:"retrying,omitempty"`
	// AwaitingSpace is why the group cannot write for now: its trail is at its limit, or the disk is full.
	AwaitingSpace string `json:"awaiting_space,omitempty"`
	// TrailLimit is the most that the trail which it writes may hold, or 0.
	TrailLimit int64 `json:"trail_limit_bytes,omitempty"`
	// HandlingCollisions says that HANDLECOLLISIONS is on for some of a Replicat's tables.
	HandlingCollisions bool `json:"handling_collisions,omitempty"`
	// Skipping is the threshold up to which a Replicat passes over transactions.
	Skipping string `json:"skipping,omitempty"`
	Error    string `json:"error,omitempty"`
	// Row is the change that Error is about, and Next what to try about it.
	Row  string   `json:"row,omitempty"`
	Next []string `json:"next,omitempty"`
	// ErrorFile and ErrorRBA locate the trail's record that Error is about.
	ErrorFile string    `json:"error_file,omitempty"`
	ErrorRBA  trail.RBA `json:"error_rba,omitempty"`
	// RetainedLog is how much log the source keeps for an Extract, if known.
	RetainedLog      *int64 `json:"retained_log_bytes,omitempty"`
	RetainedLogError string `json:"retained_log_error,omitempty"`
}

// Lag returns how far the group is behind the source. It is the delay of the
// last transaction, until that is so old that a heartbeat is overdue: from then
// on it grows, so that a stalled group never looks healthy. That of a group which
// is known to be halted grows at once.
func (s *Status) Lag(now time.Time) time.Duration {
	// A group that has yet to pass a transaction is at least as far behind as its start.
	last := s.SourceTime
	if last.IsZero() {
		if last = s.Started; last.IsZero() {
			return 0
		}
	}
	grace := 2 * Heartbeat
	if s.State == Stopped || s.State == Abended || s.Retrying != "" || s.AwaitingSpace != "" {
		grace = 0
	}
	return max(0, s.Checkpointed.Sub(last), now.Sub(last)-grace)
}

// AwaitsOwnSpace reports whether the group waits for room to capture or apply. A Pump's want of room is its link's trouble.
func (s *Status) AwaitsOwnSpace() bool { return s.AwaitingSpace != "" && !s.Pump }

// RetriesOwnWork reports whether the group waits out an error other than its link's.
func (s *Status) RetriesOwnWork() bool {
	return s.Retrying != "" && (s.Delivery == nil || s.Retrying != s.Delivery.Trouble)
}

// A RecordError is the failure of one record of a trail.
type RecordError struct {
	Err  error
	Row  string // empty if the record is not a row's change
	File string
	RBA  trail.RBA
}

func (e *RecordError) Error() string { return e.Err.Error() }
func (e *RecordError) Unwrap() error { return e.Err }

// A Startup is the last durable transaction that a run found. Its fields are named as the Status's own.
type Startup struct {
	Position   trail.Position `json:"position"`
	Serial     change.Serial  `json:"serial"`
	CSN        change.CSN     `json:"csn"`
	SourceTime time.Time      `json:"source_time,omitzero"`
}

// LoadProgress describes a load that Extract has not finished reading.
type LoadProgress struct {
	Tables     int   `json:"tables"`
	TablesDone int   `json:"tables_done"`
	Rows       int64 `json:"rows"`
	// RowsEstimated comes from the source's statistics, and may be too low.
	RowsEstimated int64 `json:"rows_estimated"`
}
