package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"regexp"
	"strings"
	"time"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/group"
	"strait/internal/home"
	"strait/internal/manager"
	"strait/internal/testkit"
	"strait/internal/trail"
)

// pairedHomes are one with a finished trail, and one whose Manager is ready to receive it.
type pairedHomes struct {
	sender   *straitInSteps
	trail    trail.Trail
	contents trailContents

	receiver home.Home
	manager  *testkit.Process
	address  string
}

func (s *straitInSteps) pairWithNewHome(ctx context.Context) (_ *pairedHomes, err error) {
	p := &pairedHomes{sender: s, receiver: s.groups.Home + "-remote"}
	if p.trail, _, err = s.groups.Extract.Position(); err != nil {
		return nil, err
	}
	if p.contents, err = contentsOf(p.trail); err != nil {
		return nil, err
	}
	if p.manager, err = testkit.Start(s.rig.strait.Command(ctx, string(p.receiver), "manager")); err != nil {
		return nil, err
	}
	if err := p.join(ctx); err != nil {
		p.close()
		return nil, fmt.Errorf("pair: %w\n%s", err, p.manager.Output())
	}
	return p, nil
}

func (p *pairedHomes) join(ctx context.Context) error {
	err := testkit.Poll(ctx, time.Minute, func() (bool, error) {
		status, _ := manager.Status(ctx, p.receiver) // the home may not be there yet
		p.address = fmt.Sprint("127.0.0.1:", status.Port)
		return status.State == control.Running, nil
	})
	if err != nil {
		return err
	}
	invitation, err := testkit.Run(p.sender.rig.strait.Command(ctx, string(p.receiver), "pair", "invite", "bench"))
	if err != nil {
		return err
	}
	command := regexp.MustCompile(`pair join .*`).FindString(invitation.Stdout)
	_, err = testkit.Run(p.sender.command(ctx, strings.Fields(command)...))
	return err
}

func (p *pairedHomes) close() {
	p.manager.Kill()
	_ = os.RemoveAll(string(p.receiver)) // the rig removes what is left
}

// send times a new Pump, with a number of its own, and checks its copy.
func (p *pairedHomes) send(ctx context.Context, by route, number int) (m measurement, err error) {
	address := p.address
	var proxy *testkit.Proxy
	if by.proxied {
		if proxy, err = testkit.StartProxy(address, by.roundTrip); err != nil {
			return m, err
		}
		defer proxy.Close()
		address = proxy.Address()
	}
	g := group.Group{Home: p.sender.groups.Home, Kind: control.Extract, Name: fmt.Sprint("PMP", number)}
	output := fmt.Sprint("./dirdat/b", number)
	if err := p.addPump(ctx, g, output, address, by.compress); err != nil {
		return m, err
	}

	managerCPU := func() time.Duration { return familyCPU(fmt.Sprint(p.manager.Pid())) }
	before := managerCPU()
	m, err = p.sender.rig.measure(ctx, by.name, func() (measurement, error) {
		return timeUntil(ctx, p.sender.groupCommand(ctx, g), func(ctx context.Context) error { return awaitDelivery(ctx, g, p.contents.last) })
	})
	if err != nil {
		return m, err
	}
	log.Printf("  %-20s            CPU seconds: Collector %.2f", "", (managerCPU() - before).Seconds())
	if m.method = by.method; by.proxied {
		m.sentBytes = proxy.Sent()
	}

	copied := p.receiver.Trail(output)
	got, err := contentsOf(copied)
	if err == nil && (got.last != p.contents.last || got.digest != p.contents.digest) {
		err = errors.New("the copy does not hold the trail's records")
	}
	return m, errors.Join(err, copied.Remove())
}

func (p *pairedHomes) addPump(ctx context.Context, g group.Group, output, address string, compress bool) error {
	host, port, _ := net.SplitHostPort(address) // a listener gave it
	text := fmt.Sprintf("EXTRACT %s\nRMTHOST %s, MGRPORT %s\nRMTTRAIL %s\nPASSTHRU\nTABLE public.*;\n", g.Name, host, port, output)
	if compress {
		text += "RMTHOSTOPTIONS COMPRESS\n"
	}
	if err := os.WriteFile(g.Home.ParamFile(g.Name), []byte(text), 0o600); err != nil {
		return err
	}
	ggsci := p.sender.command(ctx, "ggsci")
	ggsci.Stdin = strings.NewReader(fmt.Sprintf("ADD EXTRACT %s, EXTTRAILSOURCE %s\nADD RMTTRAIL %s, EXTRACT %[1]s\n", g.Name, g.Home.Store(p.trail.Path), output))
	_, err := testkit.Run(ggsci)
	return err
}

// awaitDelivery returns when a Pump has heard that a transaction is durable in its remote trail.
func awaitDelivery(ctx context.Context, g group.Group, serial change.Serial) error {
	return testkit.Poll(ctx, drainTimeout, func() (bool, error) {
		status, err := g.Socket().Status(ctx)
		switch {
		case errors.Is(err, control.ErrDown):
			return false, nil
		case err != nil || status.Delivery == nil:
			return false, err
		case status.Delivery.Trouble != "":
			return false, errors.New(status.Delivery.Trouble)
		}
		return status.Delivery.Serial >= serial, nil
	})
}

type trailContents struct {
	last  change.Serial
	bytes int64
	// digest covers each record with its table's name and its place in its transaction, but not its place in a file.
	digest [sha256.Size]byte
}

func contentsOf(t trail.Trail) (c trailContents, err error) {
	sum := sha256.New()
	var encoder trail.Encoder
	var buffer []byte
	err = t.Scan(trail.Position{}, func(e *trail.Entry) {
		bare := *e
		if bare.Table, buffer = nil, buffer[:0]; e.Table != nil {
			buffer = append(buffer, e.Table.Name.String()...)
		}
		buffer = encoder.Append(buffer, &bare)
		sum.Write(buffer)
		c.bytes += int64(e.Length)
	}, func(done trail.Transaction) bool {
		c.last = done.Serial
		return true
	})
	sum.Sum(c.digest[:0])
	return c, err
}
