package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"strait/internal/event"
	"strait/internal/home"
	"strait/internal/manager"
	"strait/internal/peer"
)

func pairCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pair",
		Short: "Let one host send trails to another",
		Long: `Run "strait pair invite NAME" on the host that is to receive. It prints the
command to run on the host that is to send.`,
		// An unknown word is not quoted, since it may be a code.
		RunE: func(*cobra.Command, []string) error {
			return errors.New("pair must be followed by invite, join, list, revoke or allow")
		},
	}
	cmd.AddCommand(inviteCommand(), joinCommand(), pairListCommand(), &cobra.Command{
		Use:   "revoke NAME",
		Short: "End a pairing or an invitation, and close its connections",
		Args:  cobra.ExactArgs(1),
		RunE: action(func(_ context.Context, h home.Home, args []string) error {
			if err := peer.Revoke(h, peer.Name(args[0])); err != nil {
				return err
			}
			fmt.Printf("Revoked %s.\n", event.OneLine(args[0]))
			return nil
		}).run,
	}, &cobra.Command{
		Use:   "allow SUBJECT",
		Short: "Let the holder of one of your site's certificates send to this home",
		Args:  cobra.ExactArgs(1),
		RunE: action(func(_ context.Context, h home.Home, args []string) error {
			if err := peer.Allow(h, peer.Name(args[0])); err != nil {
				return err
			}
			fmt.Printf("%s may send to this home.\n", event.OneLine(args[0]))
			return nil
		}).run,
	})
	return cmd
}

func inviteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "invite NAME",
		Short: "Print the command with which a host, to be known as NAME, pairs with this one",
		Args:  cobra.ExactArgs(1),
	}
	validity := cmd.Flags().Duration("valid-for", peer.UsualValidity, "how long the code works, up to 168h")
	cmd.RunE = action(func(ctx context.Context, h home.Home, args []string) error {
		instructions, err := manager.Invite(ctx, h, peer.Name(args[0]), *validity)
		fmt.Print(instructions)
		return err
	}).run
	return cmd
}

func joinCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "join HOST:PORT [CODE]",
		Short: "Pair with the host that printed CODE, which is read from standard input if left out",
		Args:  cobra.RangeArgs(1, 2),
		RunE: action(func(ctx context.Context, h home.Home, args []string) error {
			code := strings.Join(args[1:], "")
			if code == "" || code == "-" {
				code = readCode(ctx)
			}
			name, err := peer.Join(ctx, h, args[0], code)
			if err != nil {
				return err
			}
			fmt.Printf("Paired with %s, which knows this home as %s. Pumps here may now send there.\n", args[0], name)
			return nil
		}).run,
	}
}

// readCode returns the first word of standard input, or nothing if ctx ends first.
func readCode(ctx context.Context) string {
	if isTerminal(os.Stdin) {
		fmt.Fprint(os.Stderr, "Code: ")
	}
	word := make(chan string, 1)
	go func() {
		input := bufio.NewScanner(io.LimitReader(os.Stdin, 4096))
		input.Split(bufio.ScanWords)
		input.Scan()
		word <- input.Text()
	}()
	select {
	case code := <-word:
		return code
	case <-ctx.Done():
		return ""
	}
}

func pairListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "Show this home's pairings and invitations", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = action(func(_ context.Context, h home.Home, _ []string) error {
		pairings, err := peer.List(h)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(pairingReport{1, pairings})
		}
		fmt.Print(pairings.Table())
		return nil
	}).run
	return cmd
}

type pairingReport struct {
	Version  int           `json:"version"`
	Pairings peer.Pairings `json:"pairings"`
}
