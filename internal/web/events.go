package web

import (
	"net/http"
	"regexp"
	"slices"
	"time"

	"strait/internal/event"
	"strait/internal/watch"
)

// eventsRead is how much of the end of the log is searched.
const eventsRead = 1 << 20

// plainEvents are those whose text never quotes a database.
var plainEvents = []event.Code{
	event.ExtractStarted, event.ExtractStopped, event.ReplicatStarted, event.ReplicatStopped, event.Abending,
	event.GroupStarting, event.GroupRestarted, event.CommandReceived, event.LagReport, event.LagWarning, event.TrailPurged,
}

type eventList struct {
	Events []loggedEvent `json:"events"`
}

type loggedEvent struct {
	Time     time.Time      `json:"time"`
	Severity event.Severity `json:"severity"`
	Code     event.Code     `json:"code"`
	Text     string         `json:"text"`
}

func (s *site) events(r *http.Request) (list eventList, err error) {
	limit, err := limitOf(r)
	if err != nil {
		return list, err
	}
	g, err := s.named(r)
	if err != nil {
		return list, err
	}
	log, list := g.Log(nil), eventList{[]loggedEvent{}}
	entries, err := log.Recent(eventsRead)
	mention := regexp.MustCompile(`\b` + regexp.QuoteMeta(g.String()) + `\b`)
	typed := regexp.MustCompile(`(?i)\): .*\b` + regexp.QuoteMeta(g.Name) + `\b`)
	for _, e := range entries {
		if len(list.Events) == limit {
			break
		}
		if e.Component != log.Component && !mention.MatchString(e.Text) && (e.Code != event.Command || !typed.MatchString(e.Text)) {
			continue
		}
		if roleOf(r) != Operator && !slices.Contains(plainEvents, e.Code) {
			e.Text = watch.Hidden
		}
		list.Events = append(list.Events, loggedEvent(e.Event))
	}
	return list, err
}
