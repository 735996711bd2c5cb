package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"strait/internal/discard"
	"strait/internal/event"
	"strait/internal/group"
	"strait/internal/human"
)

// shownDiscards are some entries of one group.
type shownDiscards struct {
	group group.Group
	path  string
	index *discard.Index
	items []*discard.Item
}

func (s *shownDiscards) choose(wanted func(*discard.Item) bool) {
	for i := range s.index.Items {
		if it := &s.index.Items[i]; wanted(it) {
			s.items = append(s.items, it)
		}
	}
}

// isOpen reports whether an entry is pending, or may turn out to be.
func isOpen(it *discard.Item) bool { return it.State.Pending() || it.State == discard.Unconfirmed }

func (s *shownDiscards) pending() (n int) {
	for _, it := range s.items {
		if isOpen(it) {
			n++
		}
	}
	return n
}

// each loads the entries, but for an unconfirmed one that a running group has just taken back.
func (s *shownDiscards) each(show func(*discard.Item, *discard.Entry) error) error {
	for _, it := range s.items {
		e, err := s.index.Load(it)
		if err == nil {
			err = show(it, e)
		} else if it.State == discard.Unconfirmed {
			continue
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var stateNotes = map[discard.State]string{
	discard.Unconfirmed: "its commit may not have happened. Replicat settles that when it next reaches its target",
	discard.Undone:      "it was retried, and the target's checkpoint no longer shows that, as after a restore",
	discard.Replayed:    "the checkpoint has moved back past it, so Replicat meets the record again",
}

func noteOf(it *discard.Item) string { return cmp.Or(it.Note, stateNotes[it.State]) }

// printDiscards shows only the outcomes, if it is brief.
func printDiscards(shown []shownDiscards, brief bool) error {
	out := bufio.NewWriter(os.Stdout)
	for i, s := range shown {
		if i > 0 {
			fmt.Fprintln(out)
		}
		err := s.each(func(it *discard.Item, e *discard.Entry) error {
			fmt.Fprintln(out, event.OneLine(fmt.Sprintf("%s entry %d  %s  %s", s.group.Name, it.Number, strings.ToUpper(string(it.State)), &e.Record)))
			if note := noteOf(it); note != "" {
				printField(out, "Note", "%s", note)
			}
			if brief {
				return nil
			}
			printField(out, "Target", "%s", e.Target)
			printField(out, "Error", "%s", e.Error)
			if codes := e.Code.Codes(); len(codes) > 0 {
				printField(out, "Codes", "%s", strings.Join(codes, ", "))
			}
			printField(out, "Position", "%s, RBA %d; CSN %s, committed at %s", e.File, e.At.RBA, e.CSN, e.Record.Time.Time().Format(time.DateTime))
			fmt.Fprintln(out)
			return nil
		})
		if err != nil {
			return err
		}
		fmt.Fprintln(out, event.OneLine(s.summary()))
	}
	return out.Flush()
}

func (s *shownDiscards) summary() string {
	if len(s.index.Items) == 0 {
		return fmt.Sprintf("%s has no discards.", s.group)
	}
	var parts []string
	for _, state := range []discard.State{discard.Waiting, discard.Overtaken, discard.Undone, discard.Unconfirmed, discard.Retried, discard.Forgotten, discard.Replayed} {
		if n := len(s.index.Select(func(it *discard.Item) bool { return it.State == state })); n > 0 {
			parts = append(parts, human.Number(n)+" "+string(state))
		}
	}
	return fmt.Sprintf("%s has in %s: %s.", s.group, s.path, strings.Join(parts, ", "))
}

type discardReport struct {
	Group string        `json:"group"`
	State discard.State `json:"state"`
	Note  string        `json:"note,omitempty"`
	Since time.Time     `json:"since,omitzero"`
	*discard.Document
}

// printDiscardsJSON holds one entry at a time, and gives each a line.
func printDiscardsJSON(shown []shownDiscards) error {
	out, separator := bufio.NewWriter(os.Stdout), ""
	fmt.Fprint(out, `{"version":1,"discards":[`)
	for _, s := range shown {
		err := s.each(func(it *discard.Item, e *discard.Entry) error {
			text, err := json.Marshal(discardReport{s.group.Name, it.State, noteOf(it), it.Since, e.Document(it.Number)})
			fmt.Fprintf(out, "%s\n%s", separator, text)
			separator = ","
			return err
		})
		if err != nil {
			return err
		}
	}
	fmt.Fprintln(out, "\n]}")
	return out.Flush()
}
