package main

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/jackc/pgx/v5"

	"strait/internal/testkit"
)

const linkRoundTrip = 10 * time.Millisecond

// link is the connection over which a contender's changes reach the target.
type link struct {
	delayed bool
	// url is the address to connect to, once the link is open.
	url   string
	relay *testkit.Proxy
}

func (l *link) open(to database) error {
	if l.url = to.url(); !l.delayed {
		return nil
	}
	address, err := url.Parse(l.url)
	if err != nil {
		return err
	}
	if l.relay, err = testkit.StartProxy(address.Host, linkRoundTrip); err != nil {
		return err
	}
	address.Host = l.relay.Address()
	l.url = address.String()
	return nil
}

// describe returns a clause for a contender's method, with the round trip that a query really takes.
func (l *link) describe(ctx context.Context, between string) (string, error) {
	if !l.delayed {
		return "", nil
	}
	conn, err := pgx.Connect(ctx, l.url)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	trips := make([]time.Duration, 11)
	for i := range trips {
		began := time.Now()
		if err := conn.Ping(ctx); err != nil {
			return "", err
		}
		trips[i] = time.Since(began)
	}
	return fmt.Sprintf("; a relay between %s adds %v to each round trip (an empty query took %s)",
		between, linkRoundTrip, milliseconds(percentile(trips, 50))), nil
}

func (l *link) close() error {
	if !l.delayed {
		return nil
	}
	return l.relay.Close()
}
