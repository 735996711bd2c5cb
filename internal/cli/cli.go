// Package cli is Strait's command line, with one file for each subcommand.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"strait/internal/control"
	"strait/internal/home"
	"strait/internal/release"
)

// Exit statuses.
const (
	exitFailure   = 1
	exitWrongCall = 2
)

// A failure is an error of a command that was called correctly.
type failure struct{ error }

// A wrongCall is an error in a command's arguments that only the command finds.
type wrongCall struct{ error }

// An action is a subcommand's work.
type action func(ctx context.Context, h home.Home, args []string) error

func (a action) run(cmd *cobra.Command, args []string) error {
	dir, err := cmd.Flags().GetString("home")
	if err == nil {
		err = a(cmd.Context(), home.Resolve(dir), args)
	}
	if err == nil || errors.As(err, new(wrongCall)) {
		return err
	}
	return failure{err}
}

// Commands returns the tree of commands, for making man pages and completions.
func Commands() *cobra.Command { return rootCommand(nil) }

func rootCommand(urls hiddenURLs) *cobra.Command {
	root := &cobra.Command{
		Use:           "strait",
		Short:         "Strait copies every committed change from one database to another, exactly once.",
		Version:       release.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cmd.PrintErrln(cmd.UsageString())
			return errors.New("a command is needed")
		},
	}
	root.Flags().Bool("version", false, "show the release") // or cobra would take -v for it too
	root.PersistentFlags().String("home", "", "Strait's `directory` (default: $STRAIT_HOME, else . if it holds dirprm/, else ./strait-home)")
	root.PersistentPreRunE = func(_ *cobra.Command, args []string) error { return urls.checkPlaced(args) }
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	section("Replicate", syncCommand(urls), reloadCommand(), cutoverCommand(), teardownCommand(), demoCommand())
	section("Watch and mend", statusCommand(), waitCommand(), diagnoseCommand(), verifyCommand(urls), discardsCommand(), logdumpCommand(), webCommand())
	section("Run groups from parameter files",
		ggsciCommand(), managerCommand(), checkprmCommand(), pairCommand(), processCommand(control.Extract), processCommand(control.Replicat))
	root.AddCommand(versionCommand())
	return root
}

// Main runs the program and returns its exit status.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal kills, which is just as safe

	// Under one of these names, the binary is that subcommand.
	if name := filepath.Base(args[0]); name == "ggsci" || name == "logdump" {
		args = append([]string{args[0], name}, args[1:]...)
	}
	args, urls := hideURLs(args[1:])
	root := rootCommand(urls)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.As(err, new(failure)):
		printError(err.Error())
		return exitFailure
	}
	printError(fmt.Sprintf("%s\nSee \"%s --help\".", err, cmd.CommandPath()))
	return exitWrongCall
}
