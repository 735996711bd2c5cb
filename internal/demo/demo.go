// Package demo shows Strait at work: it replicates a busy bank between two throwaway PostgreSQL servers, kills
// replication part-way, starts it again and compares the two databases.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"strait/internal/human"
)

const (
	// transfersPerAct is how many transfers pass before the kill, during the outage, and after it.
	transfersPerAct = 2000
	timeLimit       = 2 * time.Minute
)

// Run plays the demo, narrating to out, with executable as the strait binary. It fails if the databases end up
// different. It removes all that it made, also when interrupted.
func Run(ctx context.Context, out io.Writer, executable string) error {
	ctx, stopSignals := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stopSignals()
	limited, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()

	d := &demo{out: out}
	err := d.play(limited, executable)
	if err != nil && ctx.Err() != nil {
		return errors.New("the demo was interrupted; its servers and files are removed")
	}
	if err != nil {
		return err
	}
	fmt.Fprint(out, "\nThe servers and their files are removed. To replicate a database of your own:\n\n"+
		"  strait sync postgres://user@source/db postgres://user@target/db\n")
	return nil
}

type demo struct {
	out            io.Writer
	source, target *bank
	replication    *replication
	teller         *teller
}

func (d *demo) play(ctx context.Context, executable string) (err error) {
	closing := func(resource io.Closer) { err = errors.Join(err, resource.Close()) }

	d.step("Starting two throwaway PostgreSQL servers.")
	if d.source, err = startBank(ctx); err != nil {
		return err
	}
	defer closing(d.source)
	if d.target, err = startBank(ctx); err != nil {
		return err
	}
	defer closing(d.target)
	if d.replication, err = newReplication(executable, d.source.server, d.target.server); err != nil {
		return err
	}
	defer closing(d.replication)

	if err := d.source.openAccounts(ctx); err != nil {
		return err
	}
	if d.teller, err = startTeller(ctx, d.source.url()); err != nil {
		return err
	}
	defer closing(d.teller)
	d.detail("The source has %s accounts, with money moving between them. The target is empty.", human.Number(accountCount))
	d.detail("Each transfer also adds a row to a table with no key, where a replay would show.")

	for _, act := range []func(context.Context) error{d.replicate, d.crash, d.resume, d.compare} {
		if err := act(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) replicate(ctx context.Context) error {
	d.step("Running `strait sync SOURCE TARGET`.")
	if err := d.replication.start(); err != nil {
		return err
	}
	if err := d.replication.catchUp(ctx); err != nil {
		return err
	}
	d.detail("It has created the tables and loaded them, and is streaming changes.")
	return d.awaitTransfers(ctx, d.target)
}

func (d *demo) crash(ctx context.Context) error {
	d.step("Killing it with SIGKILL, in mid-stream.")
	d.replication.kill()
	if err := d.awaitTransfers(ctx, d.source); err != nil {
		return err
	}
	onTarget, targetErr := d.target.countTransfers(ctx)
	onSource, sourceErr := d.source.countTransfers(ctx)
	if err := errors.Join(sourceErr, targetErr); err != nil {
		return err
	}
	d.detail("The source has gone on to %s transfers. The target is stuck at %s.", human.Number(onSource), human.Number(onTarget))
	return nil
}

func (d *demo) resume(ctx context.Context) error {
	d.step("Running the same command again.")
	began := time.Now()
	if err := d.replication.start(); err != nil {
		return err
	}
	if err := d.replication.catchUp(ctx); err != nil {
		return err
	}
	d.detail("It caught up in %.1f seconds.", time.Since(began).Seconds())
	return d.awaitTransfers(ctx, d.target)
}

func (d *demo) compare(ctx context.Context) error {
	d.step("Stopping the transfers and comparing every row.")
	if err := d.teller.Close(); err != nil {
		return err
	}
	if err := d.replication.catchUp(ctx); err != nil {
		return err
	}
	onSource, sourceErr := d.source.audit(ctx)
	onTarget, targetErr := d.target.audit(ctx)
	if err := errors.Join(sourceErr, targetErr); err != nil {
		return err
	}
	const row = "%-14s %14s %14s"
	d.detail(row, "", "source", "target")
	d.detail(row, "accounts", human.Number(onSource.accounts), human.Number(onTarget.accounts))
	d.detail(row, "transfers", human.Number(onSource.transfers), human.Number(onTarget.transfers))
	d.detail(row, "total balance", human.Number(onSource.balance), human.Number(onTarget.balance))
	d.detail(row, "checksum", onSource.checksum[:12], onTarget.checksum[:12])
	if onSource != onTarget {
		return errors.New("the databases differ, which is a bug in Strait")
	}
	d.step("The databases are identical: nothing was lost, and nothing was applied twice.")
	return nil
}

// awaitTransfers returns when b has taken another act's worth of transfers.
func (d *demo) awaitTransfers(ctx context.Context, b *bank) error {
	first, err := b.countTransfers(ctx)
	for count := first; err == nil && count < first+transfersPerAct; {
		time.Sleep(50 * time.Millisecond)
		if err = errors.Join(d.teller.failure(), d.replication.failure()); err == nil {
			count, err = b.countTransfers(ctx)
		}
	}
	return err
}

func (d *demo) step(text string) { fmt.Fprintf(d.out, "\n%s\n", text) }

func (d *demo) detail(format string, args ...any) { fmt.Fprintf(d.out, "  "+format+"\n", args...) }
