package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"strait/internal/discard"
	"strait/internal/event"
	"strait/internal/group"
	"strait/internal/home"
	"strait/internal/human"
	"strait/internal/replicat"
)

// mostSpans keeps an order within what a control socket takes.
const mostSpans = 1000

type discardsCall struct {
	asJSON, pending, retry, forget, yes bool
	// spans is nil for all entries.
	spans []discard.Span
}

func discardsCommand() *cobra.Command {
	var c discardsCall
	cmd := &cobra.Command{
		Use:   "discards [GROUP] [ENTRY ...]",
		Short: "List the records that Replicats have discarded, and retry or forget them",
		Long: "Lists the records that Replicats have discarded, and retries or forgets them.\n" +
			"An ENTRY is a number from the list, or a range such as 5-9. Without one, all are meant.",
		Example: "  strait discards app1\n  strait discards app1 --retry\n  strait discards app1 3 5-9 --forget",
		RunE:    action(c.run).run,
	}
	flags := cmd.Flags()
	flags.BoolVar(&c.asJSON, "json", false, "print JSON, with every value whole")
	flags.BoolVar(&c.pending, "pending", false, "list only the entries that have yet to be dealt with")
	flags.BoolVar(&c.retry, "retry", false, "apply the entries again, by the group's present rules")
	flags.BoolVar(&c.forget, "forget", false, "mark the entries as dealt with")
	flags.BoolVar(&c.yes, "yes", false, "retry entries that cannot be checked against later changes; forget all without asking")
	cmd.MarkFlagsMutuallyExclusive("retry", "forget", "pending")
	return cmd
}

func (c *discardsCall) run(ctx context.Context, h home.Home, args []string) error {
	groups, err := c.readArguments(h, args)
	if err != nil {
		return err
	}
	var shown []shownDiscards
	defer func() {
		for _, s := range shown {
			_ = s.index.Close() // it was only read
		}
	}()
	left := 0
	for _, g := range groups {
		s, err := c.handle(ctx, g)
		if err != nil {
			return err
		}
		shown, left = append(shown, s), left+s.pending()
	}
	if c.asJSON {
		err = printDiscardsJSON(shown)
	} else {
		err = printDiscards(shown, c.retry || c.forget)
	}
	if err == nil && c.retry && left > 0 {
		err = fmt.Errorf("%s of the entries could not be applied, for the reasons above", human.Number(left))
	}
	return err
}

var entrySpan = regexp.MustCompile(`^(\d{1,18})(?:-(\d{1,18}))?$`)

func (c *discardsCall) readArguments(h home.Home, args []string) ([]group.Group, error) {
	groups, err := existingReplicats(h)
	if err != nil {
		return nil, err
	}
	if len(args) > 0 {
		if i := slices.IndexFunc(groups, func(g group.Group) bool { return strings.EqualFold(g.Name, args[0]) }); i >= 0 {
			groups, args = groups[i:i+1], args[1:]
		} else if !strings.ContainsAny(args[0][:min(1, len(args[0]))], "0123456789") {
			return nil, fmt.Errorf("%s has no Replicat named %.40q", h, args[0])
		}
	}
	for word := range strings.FieldsSeq(strings.ReplaceAll(strings.Join(args, " "), ",", " ")) {
		var span discard.Span
		if ends := entrySpan.FindStringSubmatch(word); ends != nil {
			from, _ := strconv.ParseInt(ends[1], 10, 64)
			to, _ := strconv.ParseInt(cmp.Or(ends[2], ends[1]), 10, 64)
			span = discard.Span{discard.Number(from), discard.Number(to)}
		}
		if span[0] == 0 || span[1] < span[0] {
			return nil, wrongCall{fmt.Errorf("%.40q is no entry: give a number from the list, or a range such as 5-9", word)}
		}
		c.spans = append(c.spans, span)
	}
	switch {
	case len(groups) == 0:
		return nil, fmt.Errorf("%s has no Replicat", h)
	case len(args) > 0 && c.spans == nil || len(c.spans) > mostSpans:
		return nil, wrongCall{fmt.Errorf("give from 1 to %d numbers or ranges, or none for all entries", mostSpans)}
	case len(groups) > 1 && c.spans != nil:
		return nil, wrongCall{errors.New("each Replicat numbers its own entries, so name the group first")}
	}
	return groups, nil
}

// handle carries out the call for one group, and returns what to show of it.
func (c *discardsCall) handle(ctx context.Context, g group.Group) (s shownDiscards, err error) {
	setup, err := g.Setup("")
	if err != nil {
		return s, err
	}
	file := setup.Discards()
	s = shownDiscards{group: g, path: file.Path}
	if s.index, err = discard.Read(file.FS, file.Path); err != nil {
		return s, err
	}
	for _, span := range c.spans {
		if len(s.index.Within(span)) == 0 {
			return s, errors.Join(fmt.Errorf("%s has no entry %d. See: strait discards %s", file.Path, span[0], g.Name), s.index.Close())
		}
	}
	order := replicat.DiscardOrder{Entries: c.spans, Forget: c.forget, Unchecked: c.yes}
	if c.spans == nil { // and none that come later
		order.Entries = []discard.Span{{1, math.MaxInt64}}
		if n := len(s.index.Items); n > 0 {
			order.Entries[0][1] = s.index.Items[n-1].Number
		}
	}
	acts := c.retry || c.forget
	s.choose(func(it *discard.Item) bool {
		return order.Covers(it.Number) && (isOpen(it) || !c.pending && (!acts || c.spans != nil))
	})
	if !acts || s.pending() == 0 {
		return s, nil
	}
	return c.send(ctx, setup, order, s)
}

// send returns the entries that were shown before, and the others of their transactions, as they are after the order.
func (c *discardsCall) send(ctx context.Context, setup group.Setup, order replicat.DiscardOrder, before shownDiscards) (after shownDiscards, err error) {
	defer before.index.Close()
	if c.forget && c.spans == nil && !c.yes {
		fmt.Fprintf(os.Stderr, "This marks all %s pending entries of %s as dealt with. They cannot be retried afterwards.\n", human.Number(before.pending()), setup.Group)
		if err := confirm(ctx, os.Stderr, false); err != nil {
			return after, err
		}
	}
	err = setup.OrderDiscards(ctx, order, setup.Log(func(e event.Event) {
		if e.Severity != event.Info {
			fmt.Fprintln(os.Stderr, "Warning:", e.Text)
		}
	}))
	if err != nil {
		return after, err
	}
	after = shownDiscards{group: before.group, path: before.path}
	if after.index, err = discard.Read(setup.Discards().FS, after.path); err != nil {
		return after, err
	}
	after.choose(func(it *discard.Item) bool {
		i, shown := slices.BinarySearchFunc(before.items, it.Number, func(other *discard.Item, n discard.Number) int { return cmp.Compare(other.Number, n) })
		return shown || c.retry && slices.ContainsFunc(before.items[max(i-1, 0):min(i+1, len(before.items))], it.With)
	})
	return after, nil
}
