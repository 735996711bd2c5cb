// Package ggsci is the command interpreter. It reads commands in GoldenGate's
// syntax from a terminal, a pipe or an OBEY file, and answers in the layouts that
// monitoring scripts expect. What a command does is up to admin, group and manager.
package ggsci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"os/user"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"strait/internal/admin"
	"strait/internal/engine"
	"strait/internal/event"
	"strait/internal/home"
	"strait/internal/human"
	"strait/internal/release"
)

// The title's sixth word names the database, which is where scripts look for it.
const title = "Strait Replication Command Interpreter for Databases"

// An interpreter is the state that lasts from one command to the next.
type interpreter struct {
	printer
	home     home.Home
	host     string
	terminal *terminal // nil if there is nobody to ask

	login   engine.Endpoint // nil before DBLOGIN
	loginAs string          // user@database

	number   int // of the last command
	history  []historyEntry
	failures int
	exiting  bool

	lastQuery     string
	settingsNoted bool

	obeyDepth   int
	allowNested bool
}

func newInterpreter(h home.Home, out io.Writer) *interpreter {
	host, _ := os.Hostname() // only for people to read
	host, _, _ = strings.Cut(host, ".")
	return &interpreter{printer: printer{out: out}, home: h, host: cmp.Or(host, "localhost")}
}

// RunScript runs the commands of a pipe or a file. It goes on after one that
// fails, and then ends with an error.
func RunScript(ctx context.Context, h home.Home, in io.Reader, out io.Writer) error {
	s := newInterpreter(h, out)
	s.banner()
	script := newScript(in)
	for !s.exiting {
		fmt.Fprint(out, s.prompt())
		text, err := await(ctx, script.next)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			fmt.Fprintln(out)
			return err
		}
		s.enter(ctx, text)
		if ctx.Err() != nil {
			return errCanceled
		}
	}
	if s.failures > 0 {
		fmt.Fprintln(out)
		return fmt.Errorf("%d of %s failed", s.failures, human.Count(s.number, "command"))
	}
	return nil
}

// RunTerminal takes commands from the terminal on standard input. It handles
// signals itself, since Ctrl-C ends only the command that is running.
func RunTerminal(ctx context.Context, h home.Home) error {
	ctx, stop := signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	betweenCommands := make(chan os.Signal, 1)
	signal.Notify(betweenCommands, os.Interrupt)
	defer signal.Stop(betweenCommands)

	s := newInterpreter(h, os.Stdout)
	t, err := openTerminal(h)
	if err != nil {
		return err
	}
	defer t.close()
	s.terminal = t
	s.banner()
	for !s.exiting {
		switch text, err := t.command(ctx, s.prompt()); {
		case errors.Is(err, io.EOF), ctx.Err() != nil:
			fmt.Println()
			return nil
		case errors.Is(err, errCanceled):
		case errors.Is(err, errTooLong):
			s.fail(err)
		case err != nil:
			return err
		case text != "":
			interruptible, stop := signal.NotifyContext(ctx, os.Interrupt)
			s.enter(interruptible, text)
			stop()
		}
	}
	return nil
}

var errCanceled = errors.New("the command was canceled")

// await gives up on a read when ctx ends. Nothing may read that input afterwards.
func await(ctx context.Context, read func() (string, error)) (string, error) {
	type result struct {
		text string
		err  error
	}
	done := make(chan result, 1)
	go func() {
		text, err := read()
		done <- result{text, err}
	}()
	select {
	case r := <-done:
		return r.text, r.err
	case <-ctx.Done():
		return "", errCanceled
	}
}

func (s *interpreter) banner() {
	fmt.Fprintf(s.out, "\n%s\nVersion %s\n%s, %s\nText is read and written as UTF-8.\n\nType HELP for the commands, and EXIT to leave.\n\n\n\n",
		title, release.Version, runtime.GOOS, runtime.GOARCH)
}

func (s *interpreter) prompt() string {
	place := s.host
	if s.login != nil {
		place += " as " + s.loginAs
	}
	// The line editor refuses a prompt that holds anything unprintable.
	return fmt.Sprintf("GGSCI (%s) %d> ", strings.Trim(strconv.QuoteToGraphic(place), `"`), s.number+1)
}

// enter runs a command that was given at the prompt.
func (s *interpreter) enter(ctx context.Context, text string) {
	s.number++
	c, err := parse(text)
	s.paragraph()
	if err == nil && c.name == "!" {
		if text, err = s.recall(c.subject); err == nil {
			c, err = parse(text)
			s.line("%s", c.public)
			s.paragraph()
		}
	}
	if c.name != "!" {
		s.remember(text, c.public)
	}
	if err == nil {
		err = s.execute(ctx, c)
	}
	if err != nil {
		s.fail(err)
	}
	if !s.exiting {
		fmt.Fprint(s.out, "\n\n")
	}
}

func (s *interpreter) execute(ctx context.Context, c call) error {
	if c.audited || c.changesGroup() {
		if err := s.audit(c); err != nil {
			return err
		}
	}
	for _, note := range c.notes {
		s.line("NOTE: %s", note)
	}
	err := c.run(s, ctx, c)
	if err != nil && ctx.Err() != nil {
		s.paragraph() // after the terminal's ^C
		return errCanceled
	}
	return err
}

func (s *interpreter) audit(c call) error {
	if err := s.home.Create(); err != nil {
		return err
	}
	who := strconv.Itoa(os.Getuid())
	if account, err := user.Current(); err == nil {
		who = account.Username
	}
	s.home.Log("Strait Command Interpreter for Databases", nil).Info(event.Command, "GGSCI command (%s): %s.", who, c.public)
	return nil
}

func (s *interpreter) fail(err error) {
	s.failures++
	s.printError(err)
}

func (s *interpreter) operator() admin.Operator {
	return admin.Operator{
		Login:   s.login,
		Say:     func(line string) { s.line("%s", line) },
		Confirm: func() error { return s.confirm("Go ahead") },
	}
}

// confirm asks for consent at a terminal. A script has given it by being run.
func (s *interpreter) confirm(question string) error {
	if s.terminal == nil {
		return nil
	}
	s.begin()
	return s.terminal.confirm(question + " (y/n)? ")
}

// confirmUnlessForced is confirm for a command that a closing ! can answer for.
func (s *interpreter) confirmUnlessForced(c call, question string) error {
	if c.forced {
		return nil
	}
	return s.confirm(question)
}

func (s *interpreter) exit(context.Context, call) error {
	s.exiting = true
	return nil
}
