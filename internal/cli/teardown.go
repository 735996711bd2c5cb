package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"strait/internal/event"
	"strait/internal/home"
	"strait/internal/pipeline"
)

func teardownCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "teardown",
		Short: "End replication for good, and remove what Strait put on both databases",
		Long:  "Ends replication for good. It removes what Strait put on both databases, and the trail.\nYour tables and rows stay. Stop \"strait sync\" first.",
		Args:  cobra.NoArgs,
		RunE:  action(func(ctx context.Context, h home.Home, _ []string) error { return teardown(ctx, h, yes) }).run,
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask")
	return cmd
}

func teardown(ctx context.Context, h home.Home, yes bool) error {
	p := pipeline.In(h)
	if err := p.Check(); err != nil {
		return err
	}
	release, err := p.Lock()
	if errors.Is(err, home.ErrLocked) {
		return fmt.Errorf(`%w. Stop "strait sync" first`, err)
	}
	if err != nil {
		return err
	}
	defer release()
	fmt.Printf("This removes whatever Strait has set up on the source, the target's checkpoint, and the trail in %s.\n"+
		"Your tables and rows stay. Changes not yet applied will not reach the target.\n", h)
	if back := p.Reverse(); back.Check() == nil {
		fmt.Printf("It also ends the replication back to the old source, in %s.\n", back.Home)
	}
	if err := confirm(ctx, os.Stdout, yes); err != nil {
		return err
	}
	p.Echo = func(e event.Event) { fmt.Println(e.Text) }
	return p.Teardown(ctx)
}
