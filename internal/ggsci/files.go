package ggsci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"strait/internal/home"
	"strait/internal/params"
)

// largestView is well above the size at which logs and reports rotate.
const largestView = 64 << 20

func (s *interpreter) createSubdirs(context.Context, call) error {
	dir := absolute(string(s.home)) // the audit has created it
	s.line("Creating subdirectories under %s", dir)
	s.paragraph()
	for _, sub := range home.Subdirectories {
		s.line("%s/%s: ready", dir, sub)
	}
	return nil
}

// namedFile returns the file that a word stands for: a path from the home, or
// else the name of a group or of Manager.
func (s *interpreter) namedFile(word string, of func(name string) string) string {
	switch name := params.UnquotePath(word); {
	case strings.EqualFold(strings.TrimPrefix(name, "./"), "GLOBALS"):
		return s.home.Path("GLOBALS")
	case strings.ContainsAny(name, "/."):
		return s.home.Path(name)
	case keyword(name) == "MANAGER":
		return of("MGR")
	default:
		return of(strings.ToUpper(name))
	}
}

func (s *interpreter) editParams(_ context.Context, c call) error {
	path := s.namedFile(c.subject, s.home.ParamFile)
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"))
	if editor == "" && s.terminal == nil {
		return fmt.Errorf("there is no terminal to edit at. Write %s, or set EDITOR", path)
	}
	// The variable may hold arguments, as in "code --wait". Ctrl-C is the editor's own affair.
	if err := s.runProgram(exec.Command("/bin/sh", "-c", cmp.Or(editor, "vi")+` "$1"`, "sh", absolute(path))); err != nil {
		return fmt.Errorf("the editor failed: %w", err)
	}
	file, err := params.Load(path, string(s.home), params.Any)
	if home.Missing(err) {
		return nil // nothing was saved
	}
	if err == nil {
		s.warnAbout(file)
	}
	return err
}

func (s *interpreter) warnAbout(file *params.File) {
	for _, warning := range file.Warnings {
		s.line("WARNING: %s", warning)
	}
}

func (s *interpreter) shell(ctx context.Context, c call) error {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", c.subject)
	cmd.Dir = string(s.home)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	err := s.runProgram(cmd)
	// Ctrl-C may end the shell before it has ended ctx.
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGINT {
		s.paragraph()
		return errCanceled
	}
	if err != nil {
		return fmt.Errorf("the shell command failed: %w", err)
	}
	return nil
}

// runProgram lends a program the terminal, but never a script's remaining commands.
func (s *interpreter) runProgram(cmd *exec.Cmd) error {
	s.begin()
	if cmd.Stdout, cmd.Stderr = s.out, s.out; s.terminal != nil {
		cmd.Stdin = os.Stdin
	}
	return cmd.Run()
}

func (s *interpreter) viewParams(_ context.Context, c call) error {
	text, err := readText(s.namedFile(c.subject, s.home.ParamFile))
	s.text(mask(text))
	return err
}

func (s *interpreter) viewReport(_ context.Context, c call) error {
	text, err := readText(s.namedFile(c.subject, s.home.ReportFile))
	s.text(text)
	return err
}

func (s *interpreter) viewEvents(context.Context, call) error {
	text, err := readText(s.home.Path("ggserr.log"))
	s.text(text)
	return err
}

func readText(path string) (string, error) {
	file, err := os.Open(path)
	if home.Missing(err) {
		return "", errors.New(path + " does not exist")
	}
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(withoutBOM(file), largestView+1))
	if len(text) > largestView {
		return "", fmt.Errorf("%s is larger than %d MB. Open it with another program", path, largestView>>20)
	}
	return string(text), err
}
