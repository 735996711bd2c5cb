package main

import (
	"context"
	"fmt"
	"log"
	"time"
)

const (
	// pumpFactor lengthens the pgbench backlog. A Pump is through the usual one so soon that the round trips
	// with which it connects would count for more than its rate.
	pumpFactor    = 5
	pumpRoundTrip = 50 * time.Millisecond
)

// A route is one way for a Pump to reach the other home.
type route struct {
	name              string
	proxied, compress bool
	roundTrip         time.Duration
	method            string
}

var (
	directRoute = route{name: "pump", method: "a Pump by itself on that finished trail, from the start of its process, through TLS and " +
		"authentication, until it has heard that all is durable in another home, whose Manager was already running. Peak RSS is the Pump's alone"}
	proxiedRoute    = route{name: "pump-proxied", proxied: true, method: "the same, through a relay that adds no delay"}
	compressedRoute = route{name: "pump-compressed", proxied: true, compress: true, method: "the same, through that relay, with COMPRESS"}
	distantRoute    = route{name: "pump-distant", proxied: true, roundTrip: pumpRoundTrip,
		method: fmt.Sprintf("the same, with the relay adding %v to each round trip, those of the TLS handshake included", pumpRoundTrip)}
)

// measurePump has each run's Extract capture one backlog, and then sends its trail by every route.
func measurePump(ctx context.Context, r *rig, _ []string) ([]outcome, error) {
	w := pgbench(pumpFactor * pgbenchTransactions)
	o := outcome{
		name: "pump",
		description: fmt.Sprintf("%s, %s: %d times the usual backlog, so that connecting does not outweigh sending. Nothing is applied; each copy had the trail's records",
			w.describeTables(r.size), w.describeBacklog(r.size), pumpFactor),
		comparisons: []comparison{
			{directRoute.name, decodingAloneName, 5}, {proxiedRoute.name, directRoute.name, 0},
			{distantRoute.name, proxiedRoute.name, 0.8}, {compressedRoute.name, proxiedRoute.name, 0},
		},
	}
	log.Printf("%s: %s", o.name, o.description)
	source, entries, err := r.setUp(ctx, w, []string{applyAloneName}, r.runs)
	if err != nil {
		return nil, fmt.Errorf("set up: %w", err)
	}
	if err := w.writeBacklog(ctx, source, r.size); err != nil {
		return nil, fmt.Errorf("write backlog: %w", err)
	}
	for _, e := range entries {
		log.Printf("%s, run %d of %d", o.name, e.run+1, r.runs)
		measurements, err := e.contender.(*straitInSteps).captureAndSend(ctx, e.run)
		if err != nil {
			return nil, err
		}
		if o.add(e.run, measurements...); e.run == 0 {
			o.remarks = wireNotes(measurements)
		}
		if err := e.detach(ctx); err != nil {
			return nil, err
		}
	}
	// Only now, since this writes log that the later Extracts would have to read.
	for _, e := range entries {
		if err := e.target.drop(ctx); err != nil {
			return nil, err
		}
	}
	return []outcome{o}, source.drop(ctx)
}

func (s *straitInSteps) captureAndSend(ctx context.Context, run int) ([]measurement, error) {
	capture, err := s.capture(ctx)
	if err != nil {
		return nil, err
	}
	pair, err := s.pairWithNewHome(ctx)
	if err != nil {
		return nil, err
	}
	defer pair.close()
	capture.trailBytes = pair.contents.bytes
	measurements := []measurement{capture}
	for i, by := range inTurn(run, []route{directRoute, proxiedRoute, distantRoute, compressedRoute}) {
		m, err := pair.send(ctx, by, i)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", by.name, err)
		}
		measurements = append(measurements, m)
	}
	return measurements, nil
}

func wireNotes(measurements []measurement) []string {
	note := fmt.Sprintf("pump: the trail's records have %.1f MB. Sent, with TLS", float64(measurements[0].trailBytes)/1e6)
	separator := ":"
	for _, m := range measurements {
		if m.sentBytes > 0 {
			note, separator = fmt.Sprintf("%s%s %s %.1f MB", note, separator, m.contender, float64(m.sentBytes)/1e6), ","
		}
	}
	return []string{note}
}
