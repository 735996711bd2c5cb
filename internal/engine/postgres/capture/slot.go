package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"strait/internal/change"
	"strait/internal/engine/postgres/pgdb"
	"strait/internal/event"
	"strait/internal/extract"
	"strait/internal/retry"
)

// slot is a row of pg_replication_slots.
type slot struct {
	Confirmed        string // empty while the slot is being created
	Lost             bool
	TwoPhase         bool
	ActivePID        uint32
	Retained         int64
	Restart, Current string
}

var errNoSlot = errors.New("no such slot")

func (s *Source) readSlot(ctx context.Context, conn *pgx.Conn) (slot, error) {
	found, err := pgdb.Row[slot](ctx, conn, `
		SELECT coalesce(confirmed_flush_lsn::text, ''), coalesce(wal_status = 'lost', false), two_phase, coalesce(active_pid, 0),
			coalesce(pg_current_wal_lsn() - restart_lsn, 0)::int8, coalesce(restart_lsn::text, ''), pg_current_wal_lsn()::text
		FROM pg_replication_slots WHERE slot_name = $1 AND database = current_database()`, s.state.Name)
	if errors.Is(err, pgx.ErrNoRows) {
		err = errNoSlot
	}
	return found, err
}

func (s *Source) Retention(ctx context.Context) (extract.Retention, error) {
	slot, err := s.readSlot(ctx, s.conn)
	if errors.Is(err, errNoSlot) && s.state.Timeline != 0 { // capture has read from it, so it is not one that is yet to be made
		return extract.Retention{Lost: true, Facts: []extract.Fact{
			{Label: "Replication Slot", Value: fmt.Sprintf("%s is gone from database %s", s.state.Name, s.facts.Name)},
		}}, nil
	}
	if err != nil {
		return extract.Retention{}, fmt.Errorf("replication slot %s: %w", s.state.Name, err)
	}
	activity := "is inactive"
	if slot.Lost {
		activity = "is invalidated"
	} else if slot.ActivePID != 0 {
		activity = fmt.Sprintf("is active with PID %d", slot.ActivePID)
	}
	return extract.Retention{Bytes: slot.Retained, Lost: slot.Lost, Facts: []extract.Fact{
		{Label: "Replication Slot", Value: fmt.Sprintf("%s %s in database %s", s.state.Name, activity, s.facts.Name)},
		{Label: "Slot Restart LSN", Value: slot.Restart},
		{Label: "Slot Flush LSN", Value: slot.Confirmed},
		{Label: "Current Log Position", Value: slot.Current},
	}}, nil
}

// Now takes its position from a message that it commits, since the functions that
// report one can be behind a commit that has returned, or ahead of the disk.
func (s *Source) Now(ctx context.Context, since change.CSN) (change.CSN, int64, error) {
	now, err := pgdb.Row[struct {
		CSN   change.CSN
		Bytes int64
	}](ctx, s.conn, `SELECT at::text, coalesce(at - nullif($1, '')::pg_lsn, 0)::int8 FROM pg_logical_emit_message(true, 'strait', '') at`, string(since))
	return now.CSN, now.Bytes, err
}

// checkSlot makes sure that the slot can give everything after position. The
// server would not: asked for a position behind the slot, it skips ahead.
func (s *Source) checkSlot(ctx context.Context, conn *pgx.Conn, position lsn) (confirmed lsn, err error) {
	slot, err := s.readSlot(ctx, conn)
	confirmed, _ = parseLSN(slot.Confirmed)
	var problem string
	switch {
	case errors.Is(err, errNoSlot):
		problem = "is gone: it was dropped, or did not survive a failover or an upgrade"
	case err != nil:
		return 0, err
	case slot.Lost:
		problem = "was invalidated, and the WAL that it held is gone (see max_slot_wal_keep_size)"
	case slot.TwoPhase:
		problem = "has two_phase set, so it is not the one that Strait made"
	case confirmed > position:
		problem = fmt.Sprintf("is already at %s: it was made anew, another program read from it, or the trail is an old copy "+
			"(if a newer copy of this home is in use, keep that and delete this one, since the two would share the slot)", confirmed)
	default:
		return confirmed, nil
	}
	return 0, extract.LogLost(fmt.Errorf("replication slot %s %s. Changes after CSN %s cannot be captured", s.state.Name, problem, position))
}

// Register sets replica identities, then creates the publication, then the
// slot. In any other order, the application's updates or the decoding would fail.
func (s *Source) Register(ctx context.Context) (change.CSN, error) {
	published, err := s.publicationExists(ctx)
	if err != nil {
		return "", err
	}
	slot, err := s.readSlot(ctx, s.conn)
	if err == nil && (slot.Lost || !published) { // it could not be read from
		err = cmp.Or(s.dropSlot(ctx), errNoSlot)
	}
	if errors.Is(err, errNoSlot) {
		if !published {
			if err := s.publish(ctx); err != nil {
				return "", err
			}
		}
		slot.Confirmed, err = s.createSlot(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("create replication slot %s: %w", s.state.Name, err)
	}
	if slot.Confirmed == "" {
		return "", retry.Transient(fmt.Errorf("an earlier run is still creating replication slot %s", s.state.Name))
	}
	return change.CSN(slot.Confirmed), nil
}

func (s *Source) publicationExists(ctx context.Context) (bool, error) {
	return pgdb.Value[bool](ctx, s.conn, `SELECT EXISTS (SELECT FROM pg_publication WHERE pubname = $1)`, s.state.Name)
}

func (s *Source) dropPublication(ctx context.Context) error {
	if err := pgdb.Run(ctx, s.conn, "DROP PUBLICATION IF EXISTS "+pgdb.Ident(s.state.Name)); err != nil {
		return fmt.Errorf("drop publication %s: %w", s.state.Name, err)
	}
	return nil
}

// dropHarmedPublication drops one that someone has altered, or given a filter, for Register to make anew.
func (s *Source) dropHarmedPublication(ctx context.Context) error {
	if exists, err := s.publicationExists(ctx); err != nil || !exists {
		return err
	}
	altered, err := s.publicationAltered(ctx)
	if err != nil {
		return err
	}
	whole, err := s.published(ctx)
	if err != nil {
		return err
	}
	members, err := s.members(ctx)
	if err != nil || !altered && len(members) <= len(whole) {
		return err
	}
	return s.dropPublication(ctx)
}

func (s *Source) publish(ctx context.Context) error {
	relations, err := readRelations(ctx, s.conn)
	if err != nil {
		return err
	}
	live := byOID(relations)
	for _, t := range s.state.Tables {
		if r := live[t.OID]; r != nil && r.name() == t.Definition.Name {
			if err := s.logWholeRows(ctx, t); err != nil {
				return err
			}
		}
	}
	// The survey may be old, and publishing a table that has lost its key since
	// would make its updates fail. The triggers can take up such a table later.
	if relations, err = readRelations(ctx, s.conn); err != nil {
		return err
	}
	live = byOID(relations)
	var names []string
	for _, t := range s.state.Tables {
		if how := t.differenceFrom(live[t.OID]); how == "" {
			names = append(names, "ONLY "+t.sql())
		} else if s.state.Following != byTriggers {
			return fmt.Errorf(`the definition of source table %s has changed since it was surveyed: %s. Run "strait teardown", and start again`, t.Definition.Name, how)
		}
	}
	// The list is explicit, so that a table created later without a key is not
	// published, which would make its updates fail.
	create := "CREATE PUBLICATION " + pgdb.Ident(s.state.Name)
	if len(names) > 0 {
		create += " FOR TABLE " + strings.Join(names, ", ")
	}
	if s.facts.Major >= 18 {
		// Otherwise updates fail where a generated column is part of the identity.
		create += " WITH (publish_generated_columns = stored)"
	}
	if err := pgdb.Run(ctx, s.conn, create); err != nil {
		return fmt.Errorf("create publication %s: %w", s.state.Name, err)
	}
	return nil
}

func (s *Source) createSlot(ctx context.Context) (position string, err error) {
	defer s.nameBlockers(ctx)()
	conn, err := s.server.Connect(ctx, nil) // without a lock timeout
	if err != nil {
		return "", err
	}
	defer pgdb.Close(conn)
	options := ""
	if s.facts.Major >= 17 {
		options = ", failover => true" // lets a standby keep a copy of the slot
	}
	return pgdb.Value[string](ctx, conn, `SELECT lsn::text FROM pg_create_logical_replication_slot($1, 'pgoutput'`+options+`)`, s.state.Name)
}

// nameBlockers logs, until stop is called, which transactions a new slot waits for.
func (s *Source) nameBlockers(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for pause := 3 * time.Second; retry.Sleep(ctx, pause) == nil; pause = time.Minute {
			// The query is not cancelled, as that would cost the connection.
			query, release := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
			blockers, err := pgdb.Value[[]string](query, s.conn, `SELECT ARRAY(
				(SELECT format('process %s (user %s, database %s)', pid, usename, datname)
					FROM pg_stat_activity WHERE backend_xid IS NOT NULL ORDER BY age(backend_xid) DESC LIMIT 3)
				UNION ALL (SELECT format('prepared transaction %L', gid) FROM pg_prepared_xacts ORDER BY prepared LIMIT 3))`)
			release()
			if err == nil && len(blockers) > 0 {
				s.log.Warn(event.Source, "A new replication slot must wait until the source's open transactions end. The oldest: %s.", strings.Join(blockers, ", "))
			}
		}
	}()
	return func() { cancel(); <-done }
}

// Remove takes away all that Register made. It is safe to repeat.
func (s *Source) Remove(ctx context.Context) error {
	replaced, err := s.silenceTriggers(ctx)
	if err != nil {
		return err
	}
	if err := s.dropSlot(ctx); err != nil {
		return fmt.Errorf("drop replication slot %s: %w", s.state.Name, err)
	}
	if err := s.dropPublication(ctx); err != nil {
		return err
	}
	s.log.Info(event.Source, "Removed the source's slot and publication, %s.", s.state.Name)
	if replaced == nil { // there were no triggers to know better
		replaced = s.state.formerIdentities()
	}
	for oid, former := range replaced {
		if err := s.restoreIdentity(ctx, oid, former); err != nil {
			return err
		}
	}
	return s.dropTriggers(ctx)
}

func (s *Source) dropSlot(ctx context.Context) error {
	for tries := 0; ; tries++ {
		_, err := pgdb.Exec(ctx, s.conn, `SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1`, s.state.Name)
		if !pgdb.Is(err, pgdb.ObjectInUse) || tries == 3 {
			return err
		}
		// The server has not yet noticed that Extract is gone.
		if _, err := pgdb.Exec(ctx, s.conn, `SELECT pg_terminate_backend(active_pid, 5000) FROM pg_replication_slots WHERE slot_name = $1`, s.state.Name); err != nil {
			return err
		}
	}
}
