package heartbeat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/trail"
)

// Format is the newest layout of the tables that this code knows.
const Format = 1

// Settings are kept on the target, for all its Replicats.
type Settings struct {
	Format int64
	// Frequency is in seconds, and 0 pauses the heartbeats. The others are in days.
	Frequency, Retention, PurgeFrequency int64
}

// Defaults returns the settings of new tables.
func Defaults() Settings {
	return Settings{Format: Format, Frequency: 60, Retention: 30, PurgeFrequency: 1}
}

// Check refuses a setting that is out of range.
func (s Settings) Check() error {
	switch {
	case s.Frequency < 0 || s.Frequency > 86400:
		return errors.New("FREQUENCY takes up to 86400 seconds, or 0 to pause the heartbeats")
	case s.Retention < 1 || s.Retention > 36500:
		return errors.New("RETENTION_TIME takes 1 to 36500 days")
	case s.PurgeFrequency < 1 || s.PurgeFrequency > 365:
		return errors.New("PURGE_FREQUENCY takes 1 to 365 days")
	}
	return nil
}

// ErrMissing means that the database has no heartbeat tables.
var ErrMissing = errors.New("ADD HEARTBEATTABLE creates it")

// ErrBusy means that a database with one writer gave the heartbeat no turn.
var ErrBusy = errors.New("the target takes one writer at a time, and a large transaction of Replicat's, or another program, kept it")

// ErrElsewhere means that a Replicat's connection no longer leads to its target.
var ErrElsewhere = errors.New("the group's connection now leads to another database")

// Tables is a connection to the place for a database's heartbeat tables.
type Tables struct {
	conn    Conn
	dialect Dialect
	objects
}

// Open connects. Either part of the main table's name may be empty, for the default.
func Open(ctx context.Context, db Database, name change.TableName) (*Tables, error) {
	if len(name.Name) > longestName {
		return nil, fmt.Errorf("HEARTBEATTABLE in GLOBALS takes a table's name of up to %d bytes", longestName)
	}
	conn, err := db.OpenHeartbeats(ctx)
	if err != nil {
		return nil, err
	}
	d := conn.Dialect()
	if name.Name = cmp.Or(name.Name, defaultTable); name.Schema == "" || d.OneSchema {
		name.Schema = d.Schema
	}
	return &Tables{conn, d, objectsAt(name, d)}, nil
}

// Close ends the connection.
func (t *Tables) Close() { t.conn.Close() }

// Name is that of the main table.
func (t *Tables) Name() change.TableName { return t.latest.Name }

// CheckIn fails with ErrElsewhere unless the connection is to that database.
func (t *Tables) CheckIn(want change.Database) error {
	if d := t.dialect; d.Identity != want.Identity {
		return fmt.Errorf("%w: %s (%s), in place of %s (%s). Point it back", ErrElsewhere, d.Database, cmp.Or(d.Identity, "no Replicat's target"), want.Name, want.Identity)
	}
	return nil
}

func (t *Tables) sql(o Object) string { return t.dialect.Quote(o.Name) }

func (t *Tables) missing() error {
	return fmt.Errorf("heartbeat table %s does not exist in %s, or this user may not see it. %w", t.Name(), t.dialect.Database, ErrMissing)
}

// Settings fails with ErrMissing unless the tables have been added.
func (t *Tables) Settings(ctx context.Context) (Settings, error) {
	if _, own, err := t.conn.Find(ctx, t.settings); !own {
		return Settings{}, cmp.Or(err, t.missing())
	}
	rows, err := t.conn.Settings(ctx, "SELECT format, frequency, retention_time, purge_frequency FROM "+t.sql(t.settings)+" ORDER BY format DESC")
	switch {
	case err != nil || len(rows) == 0:
		return Settings{}, cmp.Or(err, t.missing())
	case rows[0].Format > Format:
		return Settings{}, fmt.Errorf("heartbeat table %s has format %d, and this Strait reads up to %d. Upgrade Strait: a newer release wrote it", t.Name(), rows[0].Format, Format)
	}
	return rows[0], nil
}

// Set stores the settings.
func (t *Tables) Set(ctx context.Context, s Settings) error {
	return t.conn.Change(ctx, "DELETE FROM "+t.sql(t.settings),
		fmt.Sprintf("INSERT INTO %s VALUES (%d, %d, %d, %d)", t.sql(t.settings), Format, s.Frequency, s.Retention, s.PurgeFrequency))
}

// survey sorts the objects by what has their names.
func (t *Tables) survey(ctx context.Context) (own, missing, taken []Object, _ error) {
	for _, o := range t.all() {
		switch exists, isOwn, err := t.conn.Find(ctx, o); {
		case err != nil:
			return nil, nil, nil, err
		case !exists:
			missing = append(missing, o)
		case isOwn:
			own = append(own, o)
		default:
			taken = append(taken, o)
		}
	}
	return own, missing, taken, nil
}

// Add creates what is missing, and stores the settings.
func (t *Tables) Add(ctx context.Context, s Settings) error {
	_, missing, taken, err := t.survey(ctx)
	if len(taken) > 0 {
		return fmt.Errorf("%s exists, but Strait did not make it for these heartbeats. "+
			"Drop it, or name another schema with GGSCHEMA or HEARTBEATTABLE in GLOBALS: each holds one set of heartbeat tables", taken[0].Name)
	}
	if len(missing) > 0 {
		if err = t.conn.Create(ctx, missing); err != nil {
			return fmt.Errorf("create heartbeat table %s: %w. That takes the right to create tables and views there; GGSCHEMA in GLOBALS names another schema", t.Name(), err)
		}
	}
	if err != nil {
		return err
	}
	return t.Set(ctx, s)
}

// Delete drops those of the objects that are Strait's, and fails with ErrMissing if none is.
func (t *Tables) Delete(ctx context.Context) error {
	own, _, _, err := t.survey(ctx)
	if len(own) == 0 {
		return cmp.Or(err, t.missing())
	}
	slices.Reverse(own)
	return t.conn.Drop(ctx, own)
}

// DeleteUnused is Delete, unless a Replicat has a row. It also drops what an interrupted Add has left.
func (t *Tables) DeleteUnused(ctx context.Context) error {
	_, own, err := t.conn.Find(ctx, t.latest)
	var rows int64
	if own {
		rows, err = t.conn.Count(ctx, "SELECT count(*) FROM "+t.sql(t.latest))
	}
	if err != nil || rows > 0 {
		return err
	}
	return t.Delete(ctx)
}

// Entries returns each Replicat's latest heartbeat.
func (t *Tables) Entries(ctx context.Context) ([]Entry, error) {
	d := t.dialect
	return t.conn.Entries(ctx, "SELECT incoming_replicat, trail_id, remote_database, local_database, incoming_path, "+
		d.seconds("heartbeat_timestamp", "incoming_heartbeat_ts")+", "+d.seconds(d.Now, "heartbeat_timestamp")+" FROM "+t.sql(t.latest)+" ORDER BY 1, 2")
}

// Forget deletes what a Replicat has written while it read any of the trails, history included.
func (t *Tables) Forget(ctx context.Context, replicat string, trails ...trail.ID) error {
	return t.conn.Change(ctx, "DELETE FROM "+t.sql(t.latest)+t.of(replicat, trails), "DELETE FROM "+t.sql(t.history)+t.of(replicat, trails))
}

// of is the condition for a Replicat's rows. Its name alone could be that of one in another home.
func (t *Tables) of(replicat string, trails []trail.ID) string {
	ids := make([]string, len(trails))
	for i, id := range trails {
		ids[i] = t.dialect.Literal(string(id))
	}
	return " WHERE incoming_replicat = " + t.dialect.Literal(replicat) + " AND trail_id IN (" + strings.Join(ids, ", ") + ")"
}

// record replaces a Replicat's row, and copies that to the history. The time of arrival is the target's own.
func (t *Tables) record(ctx context.Context, r Route, sent change.Timestamp) error {
	text, groups := t.dialect.Literal, r.Header.Route()
	mine := t.of(r.Replicat, append([]trail.ID{r.Header.Trail}, r.FormerTrails...))
	values := []string{
		text(t.dialect.Database), t.dialect.Now, text(r.Header.Database.Name), text(groups[0]), "NULLIF(" + text(strings.Join(groups[1:], arrow)) + ", '')", text(r.Replicat),
		t.instant(sent), text(strings.Join(append(groups, r.Replicat), arrow)), text(string(r.Header.Trail)),
	}
	return t.conn.Change(ctx, "DELETE FROM "+t.sql(t.latest)+mine,
		"INSERT INTO "+t.sql(t.latest)+" (local_database, heartbeat_timestamp, remote_database, incoming_extract, incoming_routing_path, incoming_replicat, "+
			"incoming_heartbeat_ts, incoming_path, trail_id) VALUES ("+strings.Join(values, ", ")+")",
		"INSERT INTO "+t.sql(t.history)+" SELECT * FROM "+t.sql(t.latest)+mine)
}

// instant relies on the connection's being in UTC.
func (t *Tables) instant(at change.Timestamp) string {
	return t.dialect.Literal(at.Time().UTC().Format("2006-01-02 15:04:05.000000"))
}

// purgeSlice is how many rows one heartbeat purges. On a target with one writer, Replicat waits for that.
const purgeSlice = 5000

// purge deletes a slice of the old history, and reports whether that was the last.
func (t *Tables) purge(ctx context.Context, days int64) (done bool, _ error) {
	slice := fmt.Sprintf("WHERE heartbeat_received_ts < %s ORDER BY heartbeat_received_ts LIMIT %d", fmt.Sprintf(t.dialect.DaysAgo, days), purgeSlice)
	rows, err := t.conn.Count(ctx, "SELECT count(*) FROM (SELECT 1 FROM "+t.sql(t.history)+" "+slice+") AS expired")
	if rows > 0 {
		err = t.conn.Change(ctx, fmt.Sprintf(t.dialect.DeleteSome, t.sql(t.history), slice))
	}
	return err == nil && rows < purgeSlice, err
}
