package params

import (
	"path"
	"regexp"
	"strings"
	"time"
)

const largestPort = 65535

func readPort(s *statement) {
	s.once(s.head, "PORT")
	s.file.Manager.Port = s.number(1, largestPort)
}

var groupWildcard = regexp.MustCompile(`^[\w*?]{1,40}$`)

func (s *statement) groupPattern() (pattern GroupPattern) {
	switch {
	case s.accept("EXTRACT", "EXT"):
		pattern.Kind = ExtractFile
	case s.accept("REPLICAT", "REP"):
		pattern.Kind = ReplicatFile
	case !s.accept("ER"):
		s.fail(s.peek(), "%s needs EXTRACT, REPLICAT or ER, and then the groups, as in ER *", s.name())
	}
	name := s.value("a group's name, or a pattern such as *")
	if !groupWildcard.MatchString(name.text) {
		s.fail(name, "a pattern for groups has letters, digits, underscores, * and ?")
	}
	pattern.Name = strings.ToUpper(name.text)
	return pattern
}

func readAutoStart(s *statement) {
	s.file.Manager.AutoStart = append(s.file.Manager.AutoStart, s.groupPattern())
}

func readAutoRestart(s *statement) {
	rule := AutoRestart{Groups: s.groupPattern(), Retries: 2, Wait: 2 * time.Minute, Reset: 120 * time.Minute}
	for name := range s.options {
		switch {
		case name == "RETRIES":
			rule.Retries = s.number(0, largestCount)
		case strings.HasPrefix(name, "WAIT"):
			rule.Wait = s.duration(name, 0)
		default:
			rule.Reset = s.duration(name, 0)
		}
	}
	s.file.Manager.AutoRestart = append(s.file.Manager.AutoRestart, rule)
}

func readLag(s *statement) {
	switch manager, name := &s.file.Manager, s.name(); {
	case strings.HasPrefix(name, "LAGREPORT"):
		manager.LagEvery = s.duration(name, 1)
	case strings.HasPrefix(name, "LAGINFO"):
		manager.LagInfo = new(s.duration(name, 0))
	default:
		manager.LagCritical = new(s.duration(name, 0))
	}
}

func readPurge(s *statement) {
	if s.atOption() {
		s.fail(s.peek(), "PURGEOLDEXTRACTS needs a trail first, as in ./dirdat/aa*")
	}
	trails := s.value("a trail, such as ./dirdat/aa*")
	rule := Purge{Trails: UnquotePath(trails.text), KeepFiles: 1}
	dir, prefix := path.Split(rule.Trails)
	if _, err := path.Match(prefix, ""); err != nil || prefix == "" || strings.ContainsAny(dir, "*?") {
		s.fail(trails, "give a directory without wildcards and a trail's prefix, as in ./dirdat/aa* or ./dirdat/*")
	}
	for name := range s.options {
		switch {
		case name == "UNTILAPPLIED":
			rule.UntilApplied = true
		case name == "MINKEEPFILES":
			rule.KeepFiles = s.number(1, largestCount)
		case strings.HasPrefix(name, "MINKEEP"):
			rule.KeepFor = s.duration(name, 0)
		case strings.HasPrefix(name, "FREQUENCY"):
			s.file.Manager.PurgeEvery = s.duration(name, 1)
		}
	}
	if rule.KeepFor > 0 && rule.KeepFiles > 1 {
		s.warnf(s.head, "MINKEEPFILES does nothing here. A time to keep files for takes its place.")
		rule.KeepFiles = 1
	}
	s.file.Manager.Purges = append(s.file.Manager.Purges, rule)
}
