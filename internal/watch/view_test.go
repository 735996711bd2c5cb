package watch

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/group"
)

func newMember(role Role, name, path string) *member {
	g := group.Group{Kind: control.Extract, Name: name}
	if role == Replicat {
		g.Kind = control.Replicat
	}
	return &member{sighting: sighting{
		group: g, role: role, trail: path, database: change.Database{Engine: "e", Name: "db" + name},
		status: control.Status{Name: name, Kind: g.Kind, State: control.Running, Started: epoch},
	}}
}

// A scene is EXT, dirdat/aa, and its readers REP and PMP, which sends to FAR on another host. All is well at first.
type scene struct {
	ext, rep, pmp *member
	trail         trailSighting
	far           *control.Hop
	now           int // in seconds
}

// play takes a sample every ten seconds for a minute, after a change of the scene each time.
func play(alter func(*scene)) *Sample {
	w, sample := New("", 0), new(Sample)
	for now := 0; now <= 60; now += 10 {
		s := &scene{newMember(Extract, "EXT", "dirdat/aa"), newMember(Replicat, "REP", "dirdat/aa"), newMember(Pump, "PMP", "dirdat/aa"),
			trailSighting{started: true, Trail: Trail{Bytes: 95 << 20, DiskFree: 50 << 30, DiskSize: 100 << 30}}, nil, now}
		s.pmp.output, s.pmp.status.Delivery = "dirdat/bb", &control.Delivery{Host: "west:7809", Connected: true}
		s.pmp.status.Delivery.Readers = []control.Hop{{Name: "FAR", Kind: control.Replicat, State: control.Running}}
		s.far, s.ext.retention.bytes = &s.pmp.status.Delivery.Readers[0], new(int64(now+1)<<20)
		v := &view{at: second(now), criticalLag: time.Minute, members: []*member{s.ext, s.pmp, s.rep}}
		for _, m := range v.members {
			m.at, m.status.Serial, m.mark.Commit.Serial = v.at, change.Serial(now), change.Serial(now)
		}
		alter(s)
		v.trails = map[string]trailSighting{"dirdat/aa": s.trail}
		w.follow(v, map[group.Group]retention{s.ext.group: s.ext.retention})
		v.fill(sample)
	}
	return sample
}

// sketch writes chains as role:name@host=health, with what each hop feeds in parentheses. Health is left out if it is ok.
func sketch(nodes []Node) string {
	var parts []string
	for _, n := range nodes {
		text := strings.TrimSuffix(strings.TrimSuffix(fmt.Sprintf("%s:%s@%s", n.Role, n.Name, n.Host), "@")+"="+string(n.Health), "=ok")
		if n.Next != nil {
			text += "(" + sketch(n.Next) + ")"
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, " ")
}

func TestVerdicts(t *testing.T) {
	held := &control.Apply{Receiver: control.Receiver{Doing: control.AwaitingVerify}}
	for name, c := range map[string]struct {
		alter   func(*scene)
		health  Health
		problem string
		hop     string // in the sketch
	}{
		"all is well": {func(*scene) {}, OK, "",
			"source:dbEXT(extract:EXT(trail:dirdat/aa(pump:PMP(trail:dirdat/bb@west:7809(replicat:FAR@west:7809)) replicat:REP(target:dbREP))))"},
		"abended":               {func(s *scene) { s.rep.status.State = control.Abended }, Failing, "REPLICAT REP has abended.", "target:dbREP=unknown"},
		"stopped":               {func(s *scene) { s.rep.status.State = control.Stopped }, Stopped, "REPLICAT REP is stopped", ""},
		"cut over":              {func(s *scene) { s.rep.status.State, s.rep.barred = control.Stopped, true }, Stopped, "by a cutover", ""},
		"a task that has ended": {func(s *scene) { s.rep.status.State, s.rep.task = control.Stopped, true }, OK, "", ""},
		"retrying":              {func(s *scene) { s.rep.status.Retrying = "x" }, Warning, "waiting out an error", "target:dbREP=unknown"},
		"retrying for long":     {func(s *scene) { s.rep.status.Retrying, s.rep.status.LagSeconds = "x", 61 }, Failing, "waiting out an error", ""},
		"no source":             {func(s *scene) { s.ext.status.Retrying, s.ext.retention = "x", retention{err: errors.New("x")} }, Warning, "source of EXTRACT EXT cannot be reached", ""},
		"awaiting space":        {func(s *scene) { s.ext.status.AwaitingSpace, s.ext.status.LagSeconds = "x", 61 }, Failing, "waiting for room", "source:dbEXT=warning"},
		"lag":                   {func(s *scene) { s.rep.status.LagSeconds, s.rep.mark.Commit.Serial = 150, 999 }, Warning, "REP is 2 min behind", ""},
		"lag from upstream":     {func(s *scene) { s.ext.status.LagSeconds, s.rep.status.LagSeconds = 90, 90 }, Warning, "EXT is 90 s behind", "replicat:REP=warning"},
		"stalled":               {func(s *scene) { s.rep.status.Serial = 0 }, Failing, "REP has made no progress for 60 s", ""},
		"a stalled Extract":     {func(s *scene) { s.ext.status.Serial = 0 }, Failing, "EXT has made no progress", ""},
		"idle":                  {func(s *scene) { s.rep.status.Serial, s.rep.mark.Commit.Serial = 0, 0 }, OK, "", ""},
		"inside a large transaction": {func(s *scene) {
			s.rep.status.Serial, s.rep.status.Apply = 0, &control.Apply{LargeRecords: int64(s.now)}
		}, OK, "", ""},
		"link down": {func(s *scene) {
			s.pmp.status.Retrying, s.pmp.status.Delivery.Trouble, s.pmp.status.Delivery.Connected = "x", "x", false
		},
			Warning, "link of EXTRACT PMP is down", "replicat:FAR@west:7809=unknown"},
		"abended far away": {func(s *scene) { s.far.State = control.Abended }, Failing, "REPLICAT FAR on west:7809 has abended", ""},
		"unread far away":  {func(s *scene) { s.pmp.status.Delivery.Readers = nil }, Warning, "No group reads dirdat/bb on west:7809", ""},
		"a relay": {func(s *scene) {
			s.far.Kind, s.far.Delivery = control.Extract, &control.Delivery{Host: "north:1", Trouble: "x", TrailFile: "dirdat/c1000000007"}
		}, Warning, "link of EXTRACT FAR on west:7809", "pump:FAR@west:7809=warning(trail:dirdat/c1@north:1=unknown)"},
		"a load": {func(s *scene) {
			s.ext.status.Load, s.ext.status.LagSeconds, s.rep.status.LagSeconds = &control.LoadProgress{}, 900, 900
		}, OK, "busy with a load", ""},
		"a load's indexes": {func(s *scene) { s.rep.status.Serial, s.rep.load.Begun = 0, 1 }, Warning, "no progress with a load", ""},
		"a load that has dried up": {func(s *scene) {
			s.rep.load.Begun, s.rep.status.Started, s.rep.status.Checkpointed = 1, second(-100), second(-30)
		}, Warning, "REP is in a load, of which nothing has reached it for 90 s", ""},
		"a load that flows": {func(s *scene) {
			s.rep.load.Begun, s.rep.status.Started, s.rep.status.Checkpointed = 1, second(-100), second(s.now)
		}, OK, "busy with a load", ""},
		"skipping":                  {func(s *scene) { s.rep.status.Skipping = "all" }, Warning, "REP is passing over all", ""},
		"verifying":                 {func(s *scene) { s.rep.status.Apply = held }, OK, "held for a moment", ""},
		"verifying for long":        {func(s *scene) { s.rep.status.Apply, s.rep.status.LagSeconds = held, 61 }, Warning, "is 61 s behind", ""},
		"a Replicat's full disk":    {func(s *scene) { s.rep.status.AwaitingSpace, s.rep.status.Retrying = "x", "x" }, Warning, "room on a full disk", ""},
		"lost log":                  {func(s *scene) { s.ext.status.State, s.ext.retention.lost = control.Abended, true }, Failing, "has discarded log", "source:dbEXT=failing"},
		"lost log that is captured": {func(s *scene) { s.ext.retention.lost = true }, OK, "", ""},
		"a hung trail":              {func(s *scene) { s.trail.at = epoch }, Failing, "dirdat/aa have not answered for 60 s", ""},
		"readers in doubt":          {func(s *scene) { s.rep.err, s.rep.trail, s.pmp.trail = errors.New("x"), "", "" }, Failing, "REP cannot be read", "(trail:dirdat/aa))"},
		"retained log":              {func(s *scene) { s.ext.status.State = control.Stopped }, Stopped, "EXTRACT EXT is stopped", "source:dbEXT=warning"},
		"retained log that stays":   {func(s *scene) { s.ext.status.State, *s.ext.retention.bytes = control.Stopped, 5 }, Stopped, "EXT is stopped", "source:dbEXT("},
		"near the limit":            {func(s *scene) { s.ext.status.TrailLimit = 100 << 20 }, Warning, "holds 95 MB, and its limit is 100 MB", ""},
		"a disk nearly full":        {func(s *scene) { s.trail.DiskFree = 1 << 30 }, Warning, "only 1 GB free", ""},
		"a damaged mark":            {func(s *scene) { s.trail.err = errors.New("x") }, Failing, "dirdat/aa cannot be read", ""},
		"a damaged checkpoint":      {func(s *scene) { s.rep.err, s.rep.trail = errors.New("x"), "" }, Failing, "REP cannot be read", ") replicat:REP=failing"},
		"a hung disk":               {func(s *scene) { s.rep.at = epoch }, Failing, "have not answered for 60 s", ""},
		"a topic": {func(s *scene) {
			s.pmp.output, s.pmp.outputTopic, s.rep.topic, s.rep.trail, s.far.Name = "t", true, "t", "mirror", "REP"
		}, OK, "", "(pump:PMP(topic:t(replicat:REP(target:dbREP)))))"},
		"another home's topic": {func(s *scene) { s.rep.topic, s.rep.trail = "t", "mirror" }, OK, "", ") topic:t(replicat:REP(target:dbREP))"},
		"a staging trail":      {func(s *scene) { s.ext.output, s.ext.status.Delivery = "dirdat/cc", s.pmp.status.Delivery }, OK, "", "(target:dbREP) trail:dirdat/cc@west:7809("},
		"a ring":               {func(s *scene) { s.ext.trail, s.pmp.output, s.pmp.outputLocal = "", "dirdat/aa", true }, OK, "", " pump:PMP(trail:dirdat/aa(replicat:REP("},
	} {
		t.Run(name, func(t *testing.T) {
			s := play(c.alter)
			if s.Health != c.health || !strings.Contains(s.Problem, c.problem) || c.problem == "" && s.Problem != "" || s.Health != OK && s.Advice == "" {
				t.Errorf("got %+v, want %s: %s", s.Verdict, c.health, c.problem)
			}
			if got := sketch(s.Chains); !strings.Contains(got, c.hop) {
				t.Errorf("want %s in %s", c.hop, got)
			}
		})
	}
}

func TestOldFiguresAreMarked(t *testing.T) {
	type marks struct{ silent, staleCounts, unreadable bool }
	killed := func(s *scene) {
		s.rep.status.State, s.rep.status.Error = control.Abended, "the process ended without a word: it was killed, or the machine went down"
	}
	for name, c := range map[string]struct {
		alter func(*scene)
		want  marks
	}{
		"running": {func(*scene) {}, marks{}},
		"abended": {func(s *scene) { s.rep.status.State, s.rep.status.Error = control.Abended, "x" }, marks{}},
		"killed":  {killed, marks{staleCounts: true}},
		"killed, then stopped": {func(s *scene) {
			if s.rep.status.State = control.Stopped; s.now == 0 {
				killed(s)
			}
		}, marks{staleCounts: true}},
		"killed, then run and stopped": {func(s *scene) {
			if s.rep.status.State, s.rep.status.Started = control.Stopped, second(s.now); s.now == 0 {
				killed(s)
			}
		}, marks{}},
		"silent": {func(s *scene) { s.rep.status.Retrying = "the process does not answer" }, marks{silent: true, staleCounts: true}},
		"hung":   {func(s *scene) { s.rep.at = epoch }, marks{true, true, true}},
	} {
		g := play(c.alter).WithoutValues().Groups[2]
		if got := (marks{g.Silent, g.StaleCounts, g.Unreadable != ""}); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
