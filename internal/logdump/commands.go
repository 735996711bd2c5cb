package logdump

import (
	"errors"
	"math"
	"slices"
	"strings"
)

// A command is one row of the table that drives dispatch, HELP and completion.
type command struct {
	names     []string // the full name, then other spellings
	arguments string
	summary   string
	more      []string // for HELP with the command's name
	needsFile bool
	run       func(*session, words) error
}

func (c command) usage() string { return strings.TrimSpace(c.names[0] + " " + c.arguments) }

func commands() []command {
	return []command{
		{names: []string{"OPEN", "FROM"}, arguments: "file", run: (*session).open,
			summary: "Opens a trail file, by its path from here or from the home."},
		{names: []string{"NEXTTRAIL", "NT"}, needsFile: true, run: (*session).nextTrail,
			summary: "Opens the trail's next file."},
		{names: []string{"NEXT", "N"}, arguments: "[count]", needsFile: true, run: (*session).next,
			summary: "Shows the next records that pass the filter."},
		{names: []string{"POSITION", "POS"}, arguments: "[rba | FIRST | EOF | REVERSE | FORWARD]", needsFile: true, run: (*session).position,
			summary: "Shows or sets where NEXT reads, or in which direction."},
		{names: []string{"SCANFORHEADER", "SFH"}, arguments: "[PREV]", needsFile: true, run: (*session).scanForHeader,
			summary: "Shows the next or the previous intact record, from any RBA."},
		{names: []string{"SCANFORENDTRANS", "SFET"}, needsFile: true, run: (*session).scanForEndOfTransaction,
			summary: "Finds the end of this transaction, and shows the next one's first record."},
		{names: []string{"COUNT"}, arguments: "[DETAIL]", needsFile: true, run: (*session).count,
			summary: "Counts the records from here on that pass the filter; DETAIL also by table."},
		{names: []string{"FILTER"}, arguments: "[INCLUDE | EXCLUDE] condition | MATCH ALL | MATCH ANY | SHOW | CLEAR | ON | OFF", run: (*session).setFilter,
			summary: "Chooses the records for NEXT and COUNT. HELP FILTER lists the conditions.", more: conditionHelp()},
		{names: []string{"FILEHEADER"}, arguments: "[ON | OFF | DETAIL]", run: (*session).setFileHeader,
			summary: "Shows the file's header now, or sets whether NEXT does at RBA 0."},
		{names: []string{"GHDR"}, arguments: "[ON | OFF]", summary: "Shows each record's header.",
			run: func(s *session, args words) error { return s.setLevel("GHDR", &s.recordHeader, args, "") }},
		{names: []string{"DETAIL"}, arguments: "[ON | OFF | DATA]", summary: "Shows columns by name, as text; DATA also in hex.",
			run: func(s *session, args words) error { return s.setLevel("DETAIL", &s.columns, args, "DATA") }},
		{names: []string{"USERTOKEN"}, arguments: "[ON | OFF | DETAIL]", summary: "Shows user tokens; DETAIL also in hex.",
			run: func(s *session, args words) error { return s.setLevel("USERTOKEN", &s.userTokens, args, "DETAIL") }},
		{names: []string{"GGSTOKEN"}, arguments: "[ON | OFF | DETAIL]", summary: "Shows the CSN, transaction ID and serial number; DETAIL also in hex.",
			run: func(s *session, args words) error { return s.setLevel("GGSTOKEN", &s.ggsTokens, args, "DETAIL") }},
		{names: []string{"RECLEN"}, arguments: "[bytes]", run: (*session).setRecLen,
			summary: "Sets how much of each value is shown; 0 is all of it."},
		{names: []string{"DECRYPT"}, arguments: "[ON [KEYNAME name] | OFF]", run: (*session).decrypt,
			summary: "Is not needed: an encrypted file names its key, and the home's is used."},
		{names: []string{"HELP", "?"}, arguments: "[command]", run: (*session).help, summary: "Lists the commands, or explains one."},
		{names: []string{"EXIT", "QUIT", "Q"}, run: (*session).exit, summary: "Leaves Logdump."},
	}
}

// setLevel sets a level, or shows it if there are no arguments. fullWord is the word for the highest, if any.
func (s *session) setLevel(name string, setting *level, args words, fullWord string) error {
	switch args.keywords() {
	case "":
		s.line("%s is %s", name, [...]string{off: "OFF", on: "ON", full: fullWord}[*setting])
	case "OFF":
		*setting = off
	case "ON":
		*setting = on
	case fullWord:
		*setting = full
	default:
		return errUsage
	}
	return nil
}

func (s *session) setFileHeader(args words) error {
	switch {
	case len(args) > 0:
		return s.setLevel("FILEHEADER", &s.fileHeader, args, "DETAIL")
	case s.cursor == nil:
		return errNoFile
	case s.cursor.Header == nil:
		return errors.New("the file header of " + s.cursor.path + " is damaged at RBA 0. NEXT shows the records that can be read")
	}
	s.line("")
	return s.header(s.cursor.file)
}

func (s *session) decrypt(args words) error {
	if len(args) > 0 && !slices.Contains([]string{"ON", "OFF"}, args[:1].keywords()) {
		return errUsage
	}
	s.line("DECRYPT has no effect: encrypted files are always read with the home's master keys")
	return nil
}

func (s *session) setRecLen(args words) error {
	if len(args) > 0 {
		n, err := args.number()
		if err != nil {
			return err
		}
		s.longest = int(min(n, math.MaxInt32))
	}
	s.line("Reclen set to %d", s.longest)
	return nil
}

func (s *session) help(args words) error {
	if len(args) > 1 {
		return errUsage
	}
	listed := commands()
	if len(args) == 1 {
		c, err := findCommand(args[0])
		if err != nil {
			return err
		}
		listed = []command{c}
	}
	s.line("")
	for _, c := range listed {
		if len(c.names) > 1 {
			s.line("%s  (also %s)", c.usage(), strings.Join(c.names[1:], ", "))
		} else {
			s.line("%s", c.usage())
		}
		if s.line("    %s", c.summary); len(args) == 1 {
			for _, line := range c.more {
				s.line("    %s", line)
			}
		}
	}
	return nil
}

func (s *session) exit(args words) error {
	if len(args) > 0 {
		return errUsage
	}
	s.done = true
	return nil
}
