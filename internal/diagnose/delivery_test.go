package diagnose

import (
	"strings"
	"testing"
	"time"

	"strait/internal/control"
)

func TestDelivering(t *testing.T) {
	for want, spoil := range map[string]func(s *control.Status, relay *control.Delivery){
		"Nothing holds it back":                      func(*control.Status, *control.Delivery) {},
		"It is stopped, with 0 transactions":         func(s *control.Status, _ *control.Delivery) { s.State = control.Stopped },
		"It is behind, with 3 transactions":          func(s *control.Status, _ *control.Delivery) { s.Delivery.Serial = 6 },
		"EXTRACT P is down: no route":                func(s *control.Status, _ *control.Delivery) { s.Delivery.Trouble = "no route" },
		"No group on b:1 reads":                      func(s *control.Status, _ *control.Delivery) { s.Delivery.Readers = nil },
		"EXTRACT Q on b:1 is down: the disk is full": func(_ *control.Status, relay *control.Delivery) { relay.Trouble = "the disk is full" },
		"REPLICAT R on c:1 is abended. no such table.": func(_ *control.Status, relay *control.Delivery) {
			relay.Readers[0].State, relay.Readers[0].Error = control.Abended, "no such table"
		},
		"REPLICAT R on c:1 is 1m0s behind, with 5": func(_ *control.Status, relay *control.Delivery) {
			relay.Readers[0].Serial, relay.Readers[0].LagSeconds = 4, 60
		},
	} {
		link := func(host string, reader control.Hop) *control.Delivery {
			reader.State, reader.Serial = control.Running, 9
			return &control.Delivery{Host: host, Connected: true, Serial: 9, Chain: control.Chain{AsOf: 9, Readers: []control.Hop{reader}}}
		}
		relay := link("c:1", control.Hop{Name: "R", Kind: control.Replicat})
		r := Reading{At: time.Now(), TrailEnd: 9, Sender: control.Status{
			Name: "P", Kind: control.Extract, State: control.Running, Delivery: link("b:1", control.Hop{Name: "Q", Kind: control.Extract, Delivery: relay}),
		}}
		spoil(&r.Sender, relay)
		if found := Delivering(r, r).Findings; len(found) != 1 || !strings.Contains(found[0].Evidence, want) {
			t.Errorf("got %+v, want %q", found, want)
		}
	}
}
