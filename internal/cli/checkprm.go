package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"strait/internal/event"
	"strait/internal/group"
	"strait/internal/home"
	"strait/internal/params"
)

func checkprmCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "checkprm FILE",
		Short: "Check a parameter file",
		Long: "Checks a parameter file, with no database and no home. It exits with 0, after any\n" +
			"warnings, or with 1 after every error.",
		Args: cobra.ExactArgs(1),
	}
	cmd.RunE = action(func(_ context.Context, h home.Home, args []string) error {
		if !cmd.Flags().Changed("home") && os.Getenv("STRAIT_HOME") == "" {
			h = homeAround(args[0])
		}
		return checkParameters(h, args[0])
	}).run
	return cmd
}

// homeAround is the home that a file is in if it is in a dirprm, and otherwise
// the current directory.
func homeAround(path string) home.Home {
	if dir, err := filepath.Abs(filepath.Dir(path)); err == nil && filepath.Base(dir) == "dirprm" {
		return home.Home(filepath.Join(filepath.Dir(path), ".."))
	}
	return "."
}

func checkParameters(h home.Home, path string) error {
	file, err := params.Load(path, string(h), params.Any)
	if problems, ok := errors.AsType[params.Errors](err); ok {
		for _, problem := range problems {
			fmt.Fprintln(os.Stderr, event.OneLine(problem.String()))
		}
		return fmt.Errorf("%s is not valid", path)
	}
	if err != nil {
		return err
	}
	caution, err := group.CheckURLs(h, file)
	if caution != "" {
		fmt.Printf("%s: warning: %s\n", event.OneLine(path), caution)
	}
	if err != nil {
		return fmt.Errorf("%s is not valid: %w", path, err)
	}
	for _, warning := range file.Warnings {
		warning.Text = "warning: " + warning.Text
		fmt.Println(event.OneLine(warning.String()))
	}
	validFor := string(file.Kind)
	if file.Extract.Passthru {
		validFor = "a Pump"
	} else if file.OnlyForPump() {
		validFor = "a Pump only: it gives no connection, which an Extract needs to capture"
	}
	fmt.Printf("%s is valid for %s.\n", event.OneLine(path), validFor)
	return nil
}
