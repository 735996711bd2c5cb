package main

import (
	"context"
	"errors"
	"log"
	"os"
)

// These two always take part together, as the one needs the other's target.
const (
	verifyName      = "verify"
	initialLoadName = "initial-load"
)

// measureVerify times a load of the sysbench database, and then a verification of that copy.
func measureVerify(ctx context.Context, r *rig, _ []string) ([]outcome, error) {
	o := outcome{
		name:        verifyName,
		description: sysbenchWorkload.describeTables(r.size) + ", loaded into an empty database and then compared with it",
		comparisons: []comparison{{verifyName, initialLoadName, 1}},
	}
	for run := range r.runs {
		log.Printf("%s, run %d of %d", o.name, run+1, r.runs)
		source, err := r.clone(ctx, r.source, sysbenchWorkload)
		if err != nil {
			return nil, err
		}
		target := r.newDatabase(r.target)
		timed := func(name string, work func(context.Context, database, database) (measurement, error)) func() error {
			return func() error {
				m, err := r.measure(ctx, name, func() (measurement, error) { return work(ctx, source, target) })
				o.add(run, m)
				return err
			}
		}
		err = inOrder(
			func() error { return source.warm(ctx) },
			func() error { return target.create(ctx) },
			timed(initialLoadName, r.loadWithStrait),
			timed(verifyName, r.verifyWithStrait),
			func() error { return errors.Join(source.drop(ctx), target.drop(ctx), os.RemoveAll(r.homeFor(target))) },
		)
		if err != nil {
			return nil, err
		}
	}
	return []outcome{o}, nil
}

// verifyWithStrait fails unless the two are found equal.
func (r *rig) verifyWithStrait(ctx context.Context, _, target database) (measurement, error) {
	m, err := timeToExit(r.strait.Command(ctx, r.homeFor(target), "verify"))
	m.method = "the whole of `strait verify`, straight after that load, with the groups stopped"
	return m, err
}
