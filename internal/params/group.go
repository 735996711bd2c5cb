package params

import (
	"path"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	largestMegabytes = 2000
	largestRecords   = 2_000_000_000
)

var groupName = regexp.MustCompile(`^\w{1,8}$`)

func readGroup(s *statement) {
	s.once(s.head, s.name())
	name := s.value("the group's name")
	if !groupName.MatchString(name.text) {
		s.fail(name, "a group's name has up to 8 letters, digits and underscores")
	}
	s.file.Process.Group = strings.ToUpper(name.text)
}

func readTask(s *statement) { s.file.Process.Task = true }

func readEnd(s *statement) {
	if !s.accept("RUNTIME") {
		s.fail(s.head, "END with a time is refused. This version has only END RUNTIME, with SPECIALRUN; stop any other group with STOP.")
	}
}

func readTrail(s *statement) {
	s.once(s.head, "EXTTRAIL", "RMTTRAIL", "EXTFILE")
	t := s.value("a path, such as ./dirdat/aa")
	s.file.Process.Trail = UnquotePath(t.text)
	switch _, prefix := path.Split(s.file.Process.Trail); {
	case urlStart.MatchString(s.file.Process.Trail):
		s.checkTopic(t)
	case s.head.is("EXTTRAIL", "RMTTRAIL") && (prefix == "" || utf8.RuneCountInString(prefix) > 2 || strings.ContainsAny(prefix, "*?.")):
		s.fail(t, "a trail is a directory and a prefix of one or two characters, as in ./dirdat/aa")
	case strings.Trim(prefix, ".") == "" || strings.ContainsAny(prefix, "*?"):
		s.fail(t, "EXTFILE needs a directory and a name without wildcards, as in ./dirdat/ld")
	}
	for name := range s.options {
		switch {
		case s.file.Kind == ReplicatFile:
			s.warnf(s.previous(), "%s does nothing here. It is for the Extract that writes the files.", name)
			s.skipToOption()
		case name == "MEGABYTES":
			s.file.Extract.FileSize = int64(s.number(1, largestMegabytes)) << 20
		default:
			s.file.Extract.Purge = name == "PURGE"
		}
	}
}

func readReportCount(s *statement) {
	count := &s.file.Process.ReportCount
	s.accept("EVERY")
	at := s.peek()
	n := s.number(1, largestRecords)
	switch unit := units[strings.TrimSuffix(strings.ToUpper(s.peek().text), "S")+"S"]; {
	case s.accept("RECORDS", "RECORD"):
		count.Records = int64(n)
	case unit == 0:
		s.fail(s.peek(), "REPORTCOUNT needs RECORDS, SECONDS, MINUTES or HOURS after its number")
	case n > largestCount:
		s.fail(at, "REPORTCOUNT needs a whole number from 1 to %d here", largestCount)
	default:
		count.Every = time.Duration(n) * unit
		s.position++
	}
	for range s.options {
		count.Rate = true
	}
}

// readOptions is for a parameter whose options, if they work, ask for what is always so.
func readOptions(s *statement) {
	if !s.more() {
		s.value("an option")
	}
	for range s.options {
		continue
	}
}

// readDefinitions is for SOURCEDEFS and ASSUMETARGETDEFS, which count only with OVERRIDE.
func readDefinitions(s *statement) {
	if s.head.is("SOURCEDEFS") {
		s.value("a file's name")
	}
	s.warnf(s.head, "%s does nothing. %s", s.name(), s.parameter.text)
	for range s.options {
		continue
	}
}
