package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/group"
	"strait/internal/watch"
)

type groupList struct {
	At     time.Time     `json:"at"`
	Groups []watch.Group `json:"groups"`
}

func (s *site) groups(r *http.Request) (groupList, error) {
	sample := s.sample(r)
	list := groupList{sample.At, slices.Clone(sample.Groups)}
	for i := range list.Groups {
		list.Groups[i].Tables, list.Groups[i].Diagnosis = nil, nil
	}
	return list, nil
}

type oneGroup struct {
	At    time.Time   `json:"at"`
	Group watch.Group `json:"group"`
}

func find(sample *watch.Sample, r *http.Request) (oneGroup, error) {
	name := r.PathValue("name")
	i := slices.IndexFunc(sample.Groups, func(g watch.Group) bool { return strings.EqualFold(g.Name, name) })
	if i < 0 {
		return oneGroup{}, notFound.because("there is no group %.40q in this home", name)
	}
	return oneGroup{sample.At, sample.Groups[i]}, nil
}

func (s *site) group(r *http.Request) (oneGroup, error) { return find(s.sample(r), r) }

// named returns the group that a request's path names.
func (s *site) named(r *http.Request) (group.Group, error) {
	found, err := find(s.watcher.Latest(), r)
	return group.Group{Home: s.Home, Kind: found.Group.Kind, Name: found.Group.Name}, err
}

type history struct {
	Step   float64       `json:"step_seconds"`
	Points []watch.Point `json:"points"`
}

func (s *site) history(r *http.Request) (history, error) {
	span, err := time.ParseDuration(cmp.Or(r.URL.Query().Get("span"), watch.FineSpan.String()))
	if err != nil || span < time.Second || span > watch.LongestSpan {
		return history{}, badRequest.because("span must be from 1s to 24h, such as 15m")
	}
	g, err := s.named(r)
	points, step := s.watcher.History(g, span)
	return history{step.Seconds(), points}, err
}

func (s *site) start(r *http.Request) (oneGroup, error) { return s.command(r, "START", s.Start) }

func (s *site) stop(r *http.Request) (oneGroup, error) {
	return s.command(r, "STOP", func(ctx context.Context, g group.Group) error {
		if err := g.Stop(ctx); !errors.Is(err, control.ErrDown) {
			return err
		}
		return nil
	})
}

func (s *site) command(r *http.Request, verb string, do func(context.Context, group.Group) error) (oneGroup, error) {
	g, err := s.named(r)
	if err != nil {
		return oneGroup{}, err
	}
	s.Log.Info(event.CommandReceived, "Command received from the dashboard at %s: %s %s.", r.RemoteAddr, verb, g)
	// The server may end with the group that is stopped.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), answerTime*3/4)
	defer cancel()
	if err := do(ctx, g); err != nil {
		return oneGroup{}, conflict.because("%s %s: %v", verb, g, err)
	}
	return find(s.watcher.Refresh(s.life), r)
}
