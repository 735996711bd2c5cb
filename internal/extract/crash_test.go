package extract

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/home"
	"strait/internal/mapping"
	"strait/internal/trail"
	"strait/internal/vfs/crashfs"
)

// The source renames, rewrites, creates and drops tables while loads run, give way and are
// ordered again, and the power fails at random. Replaying the trail must give the source's tables.
func TestLoadsAndSchemaChangesSurvivePowerCuts(t *testing.T) {
	sideDelay, setbackPause = 0, 0
	sideUsed := false
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 0))
		server, disk := newModelServer(t, rand.New(rand.NewPCG(seed, 1)), 60), crashfs.New()
		if err := configOn(disk, server).Checkpoint.Save(Checkpoint{TrailID: trail.NewID(), FileSize: 2000, Digits: trail.NineDigits, Engine: State("0")}); err != nil {
			t.Fatal(err)
		}
		for cuts := 0; ; cuts++ {
			if cuts < 12 {
				disk.FailAfter(rng.IntN(150))
			}
			err := runUntilQuiet(t.Context(), configOn(disk, server), server, cuts%3 == 1)
			if err == nil {
				break
			} else if !errors.Is(err, crashfs.ErrInjected) {
				t.Fatalf("seed %d: %v", seed, err)
			}
			disk = disk.PowerCut(rng)
		}
		got, alterations := replay(t, configOn(disk, server).Trail)
		if want := server.last(); fmt.Sprint(got) != fmt.Sprint(want.after) || alterations != want.version {
			t.Fatalf("seed %d: the trail gives %v after %d alterations, want %v after %d", seed, got, alterations, want.after, want.version)
		}
		sideUsed = sideUsed || server.sideUsed
	}
	if !sideUsed {
		t.Error("the source never released its log during a load")
	}
}

func configOn(disk *crashfs.FS, server *modelServer) Config {
	return Config{
		Trail: trail.Trail{FS: disk, Path: "aa"}, Checkpoint: home.Document[Checkpoint]{FS: disk, Path: "e.cpe"},
		InitialLoad: true, DDL: true, Connect: server.connect, Monitor: control.NewMonitor(control.Status{}),
	}
}

// runUntilQuiet returns nil once a marker vouches for all that the application will ever do.
func runUntilQuiet(ctx context.Context, config Config, server *modelServer, reload bool) error {
	ctx, stop := context.WithCancel(ctx)
	x, outcome := New(config), make(chan error, 1)
	go func() { outcome <- x.Run(ctx); stop() }()
	var err error
	if everything, _ := mapping.ParsePatterns("*.*"); reload {
		err = x.Reload(ctx, ReloadOrder{Tables: everything})
	}
	for done := false; !done && err == nil; {
		server.mu.Lock()
		done = server.budget == 0
		server.mu.Unlock()
		_, err = x.Mark(ctx)
	}
	stop()
	return cmp.Or(<-outcome, err)
}

// replay does as a target would, and counts the changes of definition.
func replay(t *testing.T, of trail.Trail) (tables contents, alterations int) {
	tables = contents{}
	var open []change.Record
	err := of.Scan(trail.Position{}, func(e *trail.Entry) {
		if e.First {
			open = nil
		}
		open = append(open, e.Record)
	}, func(trail.Transaction) bool {
		for _, r := range open {
			switch r.Op {
			case change.OpLoadBegin:
				tables[r.Table.Name] = nil
			case change.OpInsert:
				n, _ := strconv.Atoi(string(r.After.Values(nil)[0].Data))
				tables[r.Table.Name] = append(slices.Clip(tables[r.Table.Name]), n)
			case change.OpAlter:
				a, _ := r.Alteration()
				rows := tables[a.Table]
				if delete(tables, a.Table); !a.Drop {
					tables[a.Name()] = rows
				}
				if a.Defines() {
					alterations++
				}
			}
		}
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
	return tables, alterations
}
