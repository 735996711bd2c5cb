package params

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	largestWorkers     = 1000
	smallestPool       = 1 << 20
	largestPool        = 1 << 40
	smallestBatchBytes = 1 << 10
)

// A setting is a number as the file gives it. The zero value is one that it does not give.
type setting struct {
	at token // its name
	n  int
}

func (s setting) given() bool    { return s.n > 0 }
func (s setting) String() string { return strings.ToUpper(s.at.text) + " " + strconv.Itoa(s.n) }

// tuningSettings are those that bear on one another, so that only the whole file settles them.
type tuningSettings struct {
	fewest, most, fixed          setting
	groupTransOps, batchTransOps setting
	pool                         int
}

func readWorkers(s *statement) {
	switch s.name() {
	case "APPLY_PARALLELISM":
		s.once(s.head, s.name())
		s.tuning.fixed = setting{s.head, s.number(1, largestWorkers)}
	case "MIN_APPLY_PARALLELISM":
		s.setWorkers(&s.tuning.fewest)
	default:
		s.setWorkers(&s.tuning.most)
	}
}

func (s *statement) setWorkers(bound *setting) {
	switch next := (setting{s.head, s.number(1, largestWorkers)}); {
	case s.failed:
	case bound.given() && bound.n != next.n:
		s.contradiction(next, *bound)
	case !bound.at.is("PARALLELISM"): // which says more than the other spelling
		*bound = next
	}
}

func (p *parser) contradiction(one, other setting) {
	p.errorf(one.at, "%s contradicts %s at %s:%d. Change or remove one of them", one, other, other.at.file, other.at.line)
}

func readSplit(s *statement) {
	split := &s.file.Replicat.Tuning.SplitRecords
	*split = smallerGiven(*split, s.number(1, largestRecords))
}

// smallerGiven returns the smaller of two limits, the first of which may be 0 for none.
func smallerGiven(earlier, n int) int {
	if earlier == 0 {
		return n
	}
	return min(earlier, n)
}

func readGroupTransOps(s *statement) {
	s.tuning.groupTransOps = setting{s.head, s.number(1, largestRecords)}
}

func readBatchOptions(s *statement) {
	for name := range s.options {
		switch at := s.previous(); name {
		case "BATCHTRANSOPS":
			s.tuning.batchTransOps = setting{at, s.number(1, largestRecords)}
		case "OPSPERBATCH":
			s.file.Replicat.Tuning.StatementRows = s.number(1, largestRecords)
		case "BYTESPERQUEUE":
			s.file.Replicat.Tuning.BatchBytes = s.number(smallestBatchBytes, largestRecords)
		}
	}
}

var (
	sizeInBytes = regexp.MustCompile(`^(\d{1,13})(?:([KMG])B?)?$`)
	sizeShifts  = map[string]int{"K": 10, "M": 20, "G": 30, "T": 40}
)

func readPool(s *statement) {
	s.once(s.head, s.name())
	s.accept("=")
	t := s.value("a size, such as 256M")
	if match := sizeInBytes.FindStringSubmatch(strings.ToUpper(t.text)); match != nil {
		n, _ := strconv.Atoi(match[1]) // The pattern admits only what fits.
		if shift := sizeShifts[match[2]]; n <= largestPool>>shift && n<<shift >= smallestPool {
			s.tuning.pool = smallerGiven(s.tuning.pool, n<<shift)
			return
		}
	}
	s.fail(t, "STREAMS_POOL_SIZE needs a size from %dM to %dG: a whole number of bytes, or one with K, M or G straight after it", smallestPool>>20, largestPool>>30)
}

// readIntegrated reads the list after INTEGRATEDPARAMS, whose name is at.
func readIntegrated(s *statement, at token) {
	const write = "write: INTEGRATEDPARAMS (name value, name value)"
	if s.file.Kind == ExtractFile {
		s.warnf(at, "INTEGRATEDPARAMS does nothing here. It tunes a Replicat.")
		s.value("a list after INTEGRATEDPARAMS")
		return
	}
	if !s.accept("(") {
		s.fail(at, write)
	}
	for !s.failed && !s.accept(")") {
		name := s.peek()
		s.position++
		s.accept("=")
		value := s.peek()
		s.position++
		if !identifier.MatchString(name.text) || value.is("", ")") {
			s.fail(name, write)
			return
		}
		// As a statement of its own, it has its own name in messages.
		item := &statement{parser: s.parser, head: name, arguments: []token{value}, private: s.private}
		readIntegratedItem(item)
		s.failed = item.failed
	}
}

func readIntegratedItem(s *statement) {
	switch tuning := &s.file.Replicat.Tuning; s.name() {
	case "PARALLELISM":
		s.setWorkers(&s.tuning.fewest)
	case "MAX_PARALLELISM":
		s.setWorkers(&s.tuning.most)
	case "PARALLELISM_INTERVAL":
		tuning.Interval = time.Duration(s.number(1, largestCount)) * time.Second
	case "EAGER_SIZE":
		tuning.EagerSize = s.number(1, largestRecords)
	case "MAX_SGA_SIZE":
		if s.accept("INFINITE") {
			s.warnf(s.head, "MAX_SGA_SIZE INFINITE does nothing. The pool always has a size, which STREAMS_POOL_SIZE sets.")
		} else {
			s.tuning.pool = smallerGiven(s.tuning.pool, s.number(smallestPool>>20, largestPool>>20)<<20)
		}
	case "COMMIT_SERIALIZATION":
		if !s.accept("FULL") {
			s.warnf(s.head, "COMMIT_SERIALIZATION does nothing. Transactions are always committed in the order of the trail.")
		}
	default:
		known := (&parameter{options: integratedOptions}).optionNames()
		s.warnf(s.head, "%s does nothing. %s%s", s.show(s.head), tunesOracle, didYouMean(closest(s.name(), known)))
	}
}

// settleTuning completes the Tuning, once every statement has been read.
func (p *parser) settleTuning() {
	tuning, given := &p.file.Replicat.Tuning, p.tuning
	if given.pool > 0 {
		tuning.Pool = given.pool
	}
	switch group, batch := given.groupTransOps, given.batchTransOps; {
	case batch.given():
		if tuning.BatchRecords = batch.n; group.given() && group.n != batch.n {
			p.warnf(group.at, "GROUPTRANSOPS does nothing here. %s stands over it.", batch)
		}
	case group.given():
		tuning.BatchRecords = group.n
	}
	p.settleWorkers()
}

func (p *parser) settleWorkers() {
	tuning, fewest, most, fixed := &p.file.Replicat.Tuning, p.tuning.fewest, p.tuning.most, p.tuning.fixed
	switch {
	case fixed.given():
		for _, bound := range []setting{fewest, most} {
			if bound.given() && (bound.n != fixed.n || bound.at.is("MIN_APPLY_PARALLELISM", "MAX_APPLY_PARALLELISM")) {
				p.contradiction(bound, fixed)
			}
		}
		fewest, most = fixed, fixed
	case fewest.n == 1 && fewest.at.is("PARALLELISM"):
		if most.n > 1 {
			p.warnf(most.at, "%s does nothing here. With PARALLELISM 1, apply is always serial.", most)
		}
		most = fewest
	case most.given() && most.n < fewest.n:
		p.contradiction(most, fewest)
	}

	// A default gives way to whatever the file says.
	if fewest.given() {
		tuning.FewestWorkers, tuning.MostWorkers = fewest.n, max(tuning.MostWorkers, fewest.n)
	}
	if most.given() {
		tuning.MostWorkers, tuning.FewestWorkers = most.n, min(tuning.FewestWorkers, most.n)
	}
	switch {
	case fewest.at.is("PARALLELISM"):
		tuning.Workers = fewest.n
	case fewest.given() && most.given():
		tuning.Workers = (fewest.n + most.n) / 2
	default:
		tuning.Workers = min(max(tuning.Workers, tuning.FewestWorkers), tuning.MostWorkers)
	}
}
