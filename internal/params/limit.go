package params

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"strait/internal/space"
)

const largestTrailLimit = 1 << 50

var limitParameters = []parameter{
	{names: "TRAILLIMIT", in: inExtract, usage: "n{M | G | T}", read: readTrailLimit,
		idleIn: inReplicat, idleText: "Put it in the Extract or Pump that writes the trail.",
		text: fmt.Sprintf("Makes the group wait, between transactions, while the files of the trail that it writes add up to this size, from %dM. "+
			"Files are then at most an eighth of it. This parameter is Strait's own.", space.SmallestLimit>>20)},
}

var limitShape = regexp.MustCompile(`^(\d{1,16}) ?(?:([KMGT])I?B?)?$`)

// ParseTrailLimit reads a size such as 20G into bytes.
func ParseTrailLimit(text string) (int64, error) {
	if match := limitShape.FindStringSubmatch(strings.ToUpper(text)); match != nil {
		n, _ := strconv.ParseInt(match[1], 10, 64) // The pattern admits only what fits.
		if shift := sizeShifts[match[2]]; n <= largestTrailLimit>>shift && n<<shift >= space.SmallestLimit {
			return n << shift, nil
		}
	}
	return 0, fmt.Errorf("needs a size from %dM to %dT: a whole number with M, G or T after it, as in 20G", space.SmallestLimit>>20, largestTrailLimit>>40)
}

func readTrailLimit(s *statement) {
	s.once(s.head, s.name())
	s.accept("=")
	t := s.value("a size, such as 20G")
	text := Unquote(t.text)
	if s.more() {
		text += " " + s.value("a unit").text
	}
	var err error
	if s.file.Extract.TrailLimit, err = ParseTrailLimit(text); err != nil {
		s.fail(t, "TRAILLIMIT %v", err)
	}
}

// settleTrailLimit warns of a limit that has nothing to act on.
func (p *parser) settleTrailLimit() {
	switch at := p.given["TRAILLIMIT"]; {
	case !p.has("TRAILLIMIT"):
	case p.file.Process.Task:
		p.file.Extract.TrailLimit = 0
		p.warnf(at, "TRAILLIMIT does nothing here. The files of a one-off load are never purged.")
	case p.remote.Topic && p.has("PASSTHRU"):
		p.warnf(at, limitOfTopic)
	case p.remote.Topic: // a group that captures has a staging trail
		p.file.role.ifPump.warnf(at, limitOfTopic)
	}
}

const limitOfTopic = "TRAILLIMIT does nothing here. A topic is limited by its retention."
