package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"strait/internal/ggsci"
	"strait/internal/home"
)

func ggsciCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "ggsci",
		Short: "Set up, start and watch groups, with GoldenGate's commands",
		Long:  "Takes commands at a prompt or from a pipe; HELP lists them. From a pipe it goes\non after a command that fails, and exits with 1 at the end.",
		Args:  cobra.NoArgs,
		RunE: action(func(ctx context.Context, h home.Home, _ []string) error {
			if isTerminal(os.Stdin) {
				return ggsci.RunTerminal(ctx, h)
			}
			return ggsci.RunScript(ctx, h, os.Stdin, os.Stdout)
		}).run,
	}
}
