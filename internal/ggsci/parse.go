package ggsci

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"strait/internal/admin"
	"strait/internal/params"
)

// A call is a command as it was given.
type call struct {
	command
	// subject is the word after the command's name, with its quotes.
	subject string
	// groups is the subject of a command that takes a type word and wildcards.
	groups params.GroupPattern
	given  map[string]value
	forced bool     // by a closing !
	notes  []string // about the options that do nothing
	// public is the text that may be shown and logged. Where the command was not
	// understood there is no telling which word is a password, so it is cut short.
	public string
}

// A value is what follows an option.
type value struct {
	word   string // with its quotes
	number int64
	begin  admin.Begin
}

func (c call) has(option string) bool {
	_, given := c.given[option]
	return given
}

// among returns those of the options that were given.
func (c call) among(options ...string) []string {
	return slices.DeleteFunc(slices.Clone(options), func(name string) bool { return !c.has(name) })
}

func (c call) text(option string) string { return params.Unquote(c.given[option].word) }
func (c call) path(option string) string { return params.UnquotePath(c.given[option].word) }
func (c call) wild() bool                { return strings.ContainsAny(c.groups.Name, "*?") }

// changesGroup tells the forms of SEND and STATS that are audited from those that only ask.
func (c call) changesGroup() bool {
	return len(c.among("STOP", "FORCESTOP", "ROLLOVER", "RESET", "HANDLECOLLISIONS", "NOHANDLECOLLISIONS")) > 0
}

// parse reads one whole command. It only reads: nothing is run or opened.
func parse(text string) (call, error) {
	c := call{given: map[string]value{}}
	err := c.parse(text)
	if c.public = mask(text); err != nil {
		c.public = strings.TrimSpace(c.name + " ...")
	}
	return c, err
}

func (c *call) parse(text string) (err error) {
	if shell := shellLine.FindStringSubmatch(text); shell != nil {
		c.command, _, err = lookUp([]string{"SHELL"})
		if c.subject = shell[1]; c.subject == "" {
			return errors.New("SHELL needs a command to run")
		}
		return err
	}
	if name, found := sqlCommand(text); found {
		c.command, _, err = lookUp([]string{name})
		c.subject = text
		return err
	}
	if which, found := strings.CutPrefix(text, "!"); found {
		c.command, _, err = lookUp([]string{"!"})
		c.subject = strings.TrimSpace(which)
		return err
	}
	words, err := split(text)
	if err != nil {
		return err
	}
	// A password may end in !, so there only one that stands alone closes the command.
	if cmd, _, _ := lookUp(words); len(words) > 1 && cmd.takes != topic && (!cmd.secret || words[len(words)-1] == "!") {
		var last string
		last, c.forced = strings.CutSuffix(words[len(words)-1], "!")
		if words = words[:len(words)-1]; last != "" {
			words = append(words, last)
		}
	}
	if c.command, words, err = lookUp(words); err != nil {
		return err
	}
	if c.refusal != "" {
		return fmt.Errorf("%s is not supported: %s", c.name, c.refusal)
	}
	if c.verbatim { // its name was followed by something other than a space
		return errNoCommand
	}
	if words, err = c.parseSubject(words); err != nil {
		return err
	}
	for len(words) > 0 {
		if words, err = c.parseOption(words); err != nil {
			return err
		}
	}
	for _, o := range c.options {
		if o.required && !c.has(o.name) {
			return fmt.Errorf("%s is missing. Write it as: %s", o.name, c.syntax())
		}
	}
	return nil
}

var errNoCommand = errors.New("that is not a command. HELP lists them")

// lookUp finds the command with the longest name that the words begin with. Its
// errors quote no word, in case a password was sent where a command was due.
func lookUp(words []string) (found command, rest []string, err error) {
	matched, deepest := 0, 0
	var next []string // the words that could follow the deepest partial match
	for _, cmd := range commands() {
		name := strings.Fields(cmd.name)
		n := 0
		for n < len(name) && n < len(words) && keyword(words[n]) == name[n] {
			n++
		}
		if n == len(name) && n > matched {
			found, matched = cmd, n
		}
		if n < len(name) && n >= deepest && cmd.refusal == "" {
			if n > deepest {
				deepest, next = n, nil
			}
			if !slices.Contains(next, name[n]) {
				next = append(next, name[n])
			}
		}
	}
	switch {
	case deepest > matched:
		name := strings.ToUpper(strings.Join(words[:deepest], " "))
		return command{name: name}, nil, fmt.Errorf("%s must be followed by %s", name, either(next))
	case matched == 0:
		return found, nil, errNoCommand
	}
	return found, words[matched:], nil
}

func either(words []string) string {
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " or " + words[last]
	}
	return strings.Join(words, "")
}

var (
	typeWords    = map[string]params.Kind{"EXTRACT": params.ExtractFile, "REPLICAT": params.ReplicatFile, "ER": params.Any}
	groupPattern = regexp.MustCompile(`^[A-Z0-9_*?]{1,16}$`)
)

func (c *call) parseSubject(words []string) (rest []string, err error) {
	if c.takes == groups && len(words) > 0 {
		// EXT and REP may be short forms, or the names of groups.
		kind, typed := typeWords[keyword(words[0])]
		_, spelled := typeWords[strings.ToUpper(words[0])]
		if spelled || typed && len(words) > 1 && c.option(words[1]) == nil {
			c.groups.Kind, words = kind, words[1:]
		}
	}
	switch {
	case c.takes == "", c.takes == keyName && len(words) > 0 && c.option(words[0]) != nil:
		return words, nil
	case c.takes == topic:
		c.subject = strings.Join(words, " ")
		return nil, nil
	case len(words) == 0 && strings.HasSuffix(c.takes, "]"):
		return nil, nil
	case len(words) == 0:
		return nil, fmt.Errorf("something is missing. Write it as: %s", c.syntax())
	}
	c.subject = words[0]
	if c.takes == groups {
		if c.groups.Name = strings.ToUpper(c.subject); !groupPattern.MatchString(c.groups.Name) {
			return nil, fmt.Errorf("%s takes a group's name, in which * and ? are wildcards. See HELP %[1]s", c.name)
		}
	}
	return words[1:], nil
}

func (c *call) parseOption(words []string) (rest []string, err error) {
	o := c.option(words[0])
	switch {
	case o == nil && c.secret:
		return nil, fmt.Errorf("a word is out of place. Put a password in quotes if it holds a space or a comma, and write it as: %s", c.syntax())
	case o == nil:
		return nil, fmt.Errorf("%.40q is not an option here. Write it as: %s", maskUser(words[0]), c.syntax())
	case o.refusal != "":
		return nil, fmt.Errorf("%s is not supported: %s", o.name, o.refusal)
	case c.has(o.name):
		return nil, fmt.Errorf("%s is given twice", o.name)
	case o.note != "":
		c.notes = append(c.notes, o.name+" "+o.note+".")
	}
	var v value
	switch words = words[1:]; {
	case o.takes == "", o.takes == someTables && (len(words) == 0 || c.option(words[0]) != nil):
	case len(words) == 0:
		return nil, fmt.Errorf("%s needs a value: %[1]s %s", o.name, o.takes)
	case o.takes == moment:
		v.begin, words, err = parseBegin(words)
	case o.takes == number:
		if v.number, err = strconv.ParseInt(words[0], 10, 64); err != nil || v.number < 0 {
			err = fmt.Errorf("%s takes a whole number, from 0", o.name)
		}
		words = words[1:]
	default:
		if v.word, words = words[0], words[1:]; params.Unquote(v.word) == "" && o.name != "PASSWORD" {
			err = fmt.Errorf("%s needs a value: %[1]s %s", o.name, o.takes)
		}
	}
	c.given[o.name] = v
	return words, err
}

var clockTime = regexp.MustCompile(`^\d+:`)

// parseBegin reads NOW, or a date with a time of day that may be a word of its own.
func parseBegin(words []string) (begin admin.Begin, rest []string, err error) {
	text, rest := strings.ToUpper(params.Unquote(words[0])), words[1:]
	if text == "NOW" {
		return admin.Begin{Now: true}, rest, nil
	}
	if len(rest) > 0 && clockTime.MatchString(rest[0]) {
		text, rest = text+" "+rest[0], rest[1:]
	}
	if date := len(time.DateOnly); len(text) > date && strings.ContainsRune("T:", rune(text[date])) {
		text = text[:date] + " " + text[date+1:]
	}
	for _, layout := range []string{time.DateOnly, "2006-01-02 15:04", time.DateTime, time.DateTime + "Z07:00"} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil && at.Unix() > 0 {
			return admin.Begin{Time: at}, rest, nil
		}
	}
	return begin, nil, errors.New("BEGIN takes NOW, or a local time after 1970 such as 2025-03-04 09:15:00")
}
