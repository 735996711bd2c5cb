package release

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"strait/internal/change"
	"strait/internal/testkit/suite"
)

// newer has one digit, so that raising a format moves nothing in a file.
const newer = "9"

// notStored gives the reason for each format that no fixture has.
var notStored = map[string]string{
	"pairing_handshake":       "it is TLS with fresh keys each time; internal/peer tries a newer one",
	"postgresql_ddl_notice":   "it is in the source's WAL, which cannot be restored with its slot",
	"postgresql_applied_mark": "it is in WAL too, and only its prefix is read",
	"mysql_ddl_intent":        "it lasts only while a schema change is under way",
}

var (
	formatField = regexp.MustCompile(`("(?:format|version)": ?)\d`)
	castagnoli  = crc32.MakeTable(crc32.Castagnoli)
)

// raiseFirst raises the first format in some JSON, in place.
func raiseFirst(text []byte) {
	if at := formatField.FindIndex(text); at != nil {
		copy(text[at[1]-1:], newer)
	}
}

// raiseFrames raises the format in each frame of a kind, from an RBA on, and mends its checksum.
func raiseFrames(kind byte, starts ...int) func([]byte) {
	return func(file []byte) {
		for _, at := range starts {
			for at+8 < len(file) && binary.LittleEndian.Uint32(file[at:]) > 0 {
				body := file[at+8:][:binary.LittleEndian.Uint32(file[at:])]
				if body[0] == kind {
					raiseFirst(body)
					binary.LittleEndian.PutUint32(file[at+4:], crc32.Update(uint32(at), castagnoli, body))
				}
				if at += 8 + len(body); kind == markFrame { // the rest of its slot is not frames
					break
				}
			}
		}
	}
}

const headerFrame, markFrame, firstFrame, secondMark = 0x80, 0x83, 8, 64 << 10

func raiseDiscards(file []byte) {
	raiseFirst(file)
	end := bytes.Index(file, []byte(`,"crc":"`))
	copy(file[end+len(`,"crc":"`):], fmt.Sprintf("%08x", crc32.Checksum(file[:end], castagnoli)))
}

// A newerFile is a stored file with its format raised, and the commands that must refuse it.
// Those in capitals are GGSCI's, and a kind and a group's name run that group.
type newerFile struct {
	format, name string
	raise        func([]byte)
	commands     []string
}

var newerFiles = []newerFile{
	{"trail", "sync/dirdat/aa000000000", raiseFrames(headerFrame, firstFrame), []string{"extract SYNCE", "replicat SYNCR", "logdump dirdat/aa000000000"}},
	{"trail", "sync/dirdat/aa.mark", raiseFrames(markFrame, 0, secondMark), []string{"extract SYNCE", "replicat SYNCR"}},
	{"trail", "west/dirdat/bb000000000", raiseFrames(headerFrame, firstFrame), []string{"replicat REPMY"}},
	{"trail_schema_change", "sync/dirdat/aa000000000", raiseFrames(byte(change.OpAlter), firstFrame), []string{"replicat SYNCR"}},
	{"trail_sequences", "sync/dirdat/aa000000000", raiseFrames(byte(change.OpSequences), firstFrame), []string{"replicat SYNCR"}},
	{"discard_file", "east/dirrpt/REPPG.dsc", raiseDiscards, []string{"discards", "replicat REPPG"}},
	{"checkpoint_file", "sync/dirchk/SYNCE.cpe", raiseFirst, []string{"extract SYNCE", "status"}},
	{"checkpoint_file", "sync/dirchk/SYNCR.cpr", raiseFirst, []string{"replicat SYNCR", "ALTER REPLICAT SYNCR, EXTSEQNO 0, EXTRBA 0"}},
	{"checkpoint_file", "east/dirchk/PMP.cpe", raiseFirst, []string{"INFO PMP"}},
	{"credential_store", "west/dircrd/store", raiseFirst, []string{"replicat REPMY", "ALTER CREDENTIALSTORE ADD USER other, ALIAS other"}},
	{"credential_store", "west/dircrd/key", raiseFirst, []string{"ALTER CREDENTIALSTORE ADD USER other, ALIAS other"}},
	{"other_home_files", "west/dircrd/masterkeys.sealed", raiseFirst, []string{"ADD MASTERKEY other"}},
	{"other_home_files", "west/dircrd/hostkey.sealed", raiseFirst, []string{"pair invite other"}},
	{"other_home_files", "west/dircrd/pairings", raiseFirst, []string{"pair invite other"}},
	{"other_home_files", "west/dircrd/web.sealed", raiseFirst, []string{"web token --new"}},
	{"other_home_files", "west/dirpcs/REPMY.status", raiseFirst, []string{"status"}},
	{"master_key_export", "west/shop.key", raiseFirst, []string{"IMPORT MASTERKEY shop.key, AS other"}},
}

func (r *restored) refusesNewer(t *testing.T) {
	s, tried := r.copyHomes(t), map[string]bool{}
	try := func(format string, test func(*testing.T)) {
		tried[format] = true
		t.Run(format, test)
	}
	for _, f := range newerFiles {
		try(f.format, func(t *testing.T) { r.refusesFile(t, s, f) })
	}
	try("postgresql_checkpoint_table", func(t *testing.T) { s.east.refusesTable(t, r.shop, "strait.checkpoint", "replicat REPPG") })
	try("mysql_checkpoint_table", func(t *testing.T) { s.west.refusesTable(t, r.myShop, "strait_checkpoint", "replicat REPMY") })
	try("sqlite_checkpoint_table", func(t *testing.T) {
		s.sync.refusesTable(t, s.sync.openSQLite(t), "strait_checkpoint", "replicat SYNCR")
	})
	try("heartbeat_tables", func(t *testing.T) {
		s.east.refusesTable(t, r.shop, "strait.gg_heartbeat_settings", "DBLOGIN USERID "+r.postgres.RoleURL("shop", user, password)+"\nALTER HEARTBEATTABLE FREQUENCY 5")
	})
	try("pump_protocol", func(t *testing.T) { r.refusesSession(t, s) })
	try("kafka_checkpoint", func(t *testing.T) { r.refusesTopic(t, checkpointTopic, "replicat", "PUB") })
	try("kafka_topic_trail", func(t *testing.T) { r.refusesTopic(t, trailTopic, "extract", "BUS") })

	unlisted := maps.Clone(notStored)
	for _, format := range formats(t, s.east) {
		if delete(unlisted, format.Name); tried[format.Name] == (notStored[format.Name] != "") {
			t.Errorf("format %s must be either in the fixture and tried here, or in notStored", format.Name)
		}
	}
	if len(unlisted) > 0 {
		t.Errorf("these are no formats: %v", unlisted)
	}
}

func (r *restored) refusesFile(t *testing.T, s sites, f newerFile) {
	var mayChange []string
	if strings.HasPrefix(f.format, "trail_") { // what comes before the record is applied
		s, mayChange = r.copyHomes(t), []string{"stock.db", "dirchk/SYNCR"}
	}
	folder, name, _ := strings.Cut(f.name, "/")
	at := s.named(folder)
	original := readFiles(t, string(at.Home)).get(t, name)
	raised := bytes.Clone(original)
	f.raise(raised)
	at.put(t, name, string(raised))
	defer at.put(t, name, string(original))
	for _, command := range f.commands {
		at.refuses(t, command, path.Base(name), mayChange...)
	}
}

func (s site) refusesTable(t *testing.T, d database, table, command string) {
	original := d.value(t, "SELECT format FROM "+table)
	d.exec(t, "UPDATE "+table+" SET format = "+newer)
	defer d.exec(t, "UPDATE "+table+" SET format = "+original)
	before := d.rows(t, "SELECT * FROM "+table)
	s.refuses(t, command, strings.TrimSuffix(table, "_settings"), "stock.db")
	d.requireRows(t, map[string][]string{"SELECT * FROM " + table: before})
}

func (s site) refuses(t *testing.T, command, what string, mayChange ...string) {
	t.Helper()
	input, args := "", strings.Fields(command)
	switch {
	case args[0] == "extract" || args[0] == "replicat":
		args = s.groupCommand(args[0], args[1])
	case args[0] == strings.ToUpper(args[0]):
		input, args = command, []string{"ggsci"}
	}
	defer s.requireUnchanged(t, readFiles(t, string(s.Home)), mayChange...)
	suite.Fail(t, s.start(t, input, args...), what, "format "+newer, "Upgrade Strait: a newer release wrote it")
}

// requireUnchanged allows for the files in which a process tells how it ended.
func (s site) requireUnchanged(t *testing.T, before files, mayChange ...string) {
	t.Helper()
	after, mayChange := readFiles(t, string(s.Home)), append(mayChange, "dirpcs/")
	for _, name := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		exempt := notKept.MatchString(name) || slices.ContainsFunc(mayChange, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		if !exempt && !bytes.Equal(before[name], after[name]) {
			t.Fatalf("the refusal has changed %s from\n%.2000q\nto\n%.2000q", name, before[name], after[name])
		}
	}
}

func (r *restored) refusesSession(t *testing.T, s sites) {
	defer s.west.requireUnchanged(t, readFiles(t, string(s.west.Home)))
	manager, address := s.west.startManager(t)
	defer manager.stop(t)
	frames := bytes.Clone(r.fixture.get(t, "session/pump.bin"))
	raiseFirst(frames)
	conn := s.speak(t, address, frames)
	defer conn.Close()
	_, payload := answer(t, conn)
	suite.RequirePhrases(t, string(payload), `"reason":"version"`, "protocol "+newer, "Upgrade Strait there")
}
