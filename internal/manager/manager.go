// Package manager is a home's supervisor: it starts groups as processes of their
// own, restarts those that abend, logs their lag and purges their trails.
//
// Groups outlive Manager. It knows them only by their sockets and files, as any
// other observer does, so a new Manager takes over where the last one left off.
package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"strait/internal/control"
	"strait/internal/event"
	"strait/internal/group"
	"strait/internal/home"
	"strait/internal/params"
	"strait/internal/pump"
)

const (
	name    = group.ManagerName
	program = "Strait Manager for Databases"
)

// Options are the choices of whoever runs Manager. All may be left out.
type Options struct {
	// ParamFile replaces the home's mgr.prm.
	ParamFile string
	// Echo gets every event that is logged.
	Echo func(event.Event)
}

type manager struct {
	home      home.Home // absolute
	config    params.Manager
	log       event.Log
	troubles  troubles
	collector pump.Collector
	wards     wards
	tasks     sync.WaitGroup
}

// Run is Manager, until ctx ends or it is told to stop. It leaves the groups running.
func Run(ctx context.Context, h home.Home, o Options) error {
	h, err := createHome(h)
	if err != nil {
		return err
	}
	unlock, err := h.Lock(name)
	if errors.Is(err, home.ErrLocked) {
		return fmt.Errorf("a Manager is %w in %s", ErrRunning, h)
	}
	if err != nil {
		return err
	}
	defer unlock()
	m := &manager{home: h, log: h.Log(program+", mgr.prm", o.Echo)}
	m.log.Report = h.ReportFile(name)
	m.collector.Site, m.collector.Log = group.Site(h), m.log
	if err = m.prepare(o.ParamFile); err == nil {
		err = m.serve(ctx)
	}
	if err != nil {
		m.log.Error(event.Failure, "%v", err)
		m.log.Error(event.Abending, "PROCESS ABENDING.")
		return err
	}
	m.log.Info(event.ManagerStopped, "Manager stopped; its groups go on.")
	return nil
}

// createHome returns the home's absolute path, since processes are started inside it.
func createHome(h home.Home) (home.Home, error) {
	dir, err := filepath.Abs(string(h))
	if err != nil {
		return h, err
	}
	return home.Home(dir), home.Home(dir).Create()
}

// prepare begins the report and reads the parameters.
func (m *manager) prepare(paramFile string) error {
	if err := m.log.BeginReport(program, "Manager"); err != nil {
		return err
	}
	m.log.Print("")
	usual := m.home.ParamFile(name)
	path, err := filepath.Abs(cmp.Or(paramFile, usual))
	if err != nil {
		return err
	}
	if _, err := os.Stat(path); home.Missing(err) && path == usual {
		m.log.Info(event.Parameter, "There is no %s, so Manager starts, restarts and purges nothing by itself.", path)
		return nil
	}
	file, err := params.Load(path, string(m.home), params.ManagerFile)
	if err != nil {
		return err
	}
	m.config = file.Manager
	for _, statement := range file.Listing {
		m.log.Print("%s", statement)
	}
	m.log.Print("")
	for _, warning := range file.Warnings {
		m.log.Warn(event.Parameter, "%s", warning)
	}
	return nil
}

func (m *manager) serve(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer m.tasks.Wait()
	defer stop()
	listener, err := m.listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	if err := m.serveWeb(ctx); err != nil {
		return err
	}
	status := control.Status{
		Name: name, Kind: control.Manager, State: control.Running,
		PID: os.Getpid(), Started: time.Now(), Port: listener.Addr().(*net.TCPAddr).Port,
	}
	server, err := group.ManagerSocket(m.home).Serve(control.Handlers{
		Status: func() control.Status { return status },
		Orders: map[control.Order]func(context.Context, string) error{
			control.Stop: func(context.Context, string) error {
				m.log.Info(event.CommandReceived, "Command received: STOP MANAGER.")
				stop()
				return nil
			},
			// A start is seen through even if whoever asked for it goes away.
			control.Start: func(_ context.Context, groupName string) error { return m.startOnRequest(ctx, groupName) },
		},
	})
	if err != nil {
		return err
	}
	defer server.Close()
	m.log.Info(event.ManagerStarted, "Manager started (port %d).", status.Port)
	m.tasks.Go(func() { m.admitPeers(ctx, listener) })
	m.tasks.Go(func() { m.purgeTrails(ctx) })
	m.supervise(ctx)
	return nil
}
