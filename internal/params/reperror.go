package params

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"strait/internal/mapping"
)

const (
	defaultRetries    = 10
	defaultRetryDelay = 5 * time.Second
	// unsetDelay stands in a rule until the whole file is read, as RETRYDELAY may be anywhere.
	unsetDelay     = -1
	mostErrorRules = 1000

	reperrorUsage = "({code | DEFAULT | DEFAULT2}, action [, MAXRETRIES n] [, DELAYSECS n | DELAYCSECS n]) | RESET"
)

// errorParameters say what Replicat does about a record that it cannot apply.
var errorParameters = []parameter{
	{names: "REPERROR", in: inReplicat, usage: reperrorUsage, read: readFileErrorRule, options: errorActions,
		text: "Says what to do with a record that fails, for the MAP statements after it. The code is a SQLSTATE, the target's error number, RAISEERROR's, " +
			"1 or -1 for a duplicate, or 1403 for a missing row. DEFAULT2 is for a table without an exceptions mapping. RESET clears the rules."},
	{names: "RETRYDELAY", in: inReplicat, usage: "seconds", read: readRetryDelay,
		text: "Sets the wait of RETRYOP and TRANSABORT, where a rule gives none. The default is 5."},
	{names: "HANDLECOLLISIONS NOHANDLECOLLISIONS", in: inReplicat, read: readErrorSwitch,
		text: "Overwrites a row that an insert finds, and passes over an update or a delete whose row is missing. It hides real differences too." + holdsOn},
	{names: "OVERRIDEDUPS NOOVERRIDEDUPS", in: inReplicat, read: readErrorSwitch,
		text: "Overwrites a row that an insert finds." + holdsOn},
	{names: "INSERTMISSINGUPDATES NOINSERTMISSINGUPDATES", in: inReplicat, read: readErrorSwitch,
		text: "Inserts the row that an update does not find. The log must have all of its columns." + holdsOn},
	{names: "DISCARDFILE", in: inReplicat, usage: "[path] [, APPEND | PURGE] [, MEGABYTES n | MAXBYTES n]", read: readDiscardFile,
		options: []option{{names: "APPEND PURGE MEGABYTES MAXBYTES"}}, idleIn: inExtract, idleText: "Extract discards no rows.",
		text: "Says where discarded and skipped records are kept. The default is dirrpt/GROUP.dsc, appended to, of up to 50 MB. " +
			"PURGE sets the file aside at each start, and carries over the entries that are still waiting."},
	{names: "NODISCARDFILE", class: ignored, in: inGroups,
		text: "The file is created only when a record is discarded or skipped. With a rule that discards, it is refused."},
}

var errorActions = []option{
	{"ABEND", works, "", "Stops Replicat before the record's transaction. This is the default."},
	{"DISCARD", works, "", "Puts the record in the discard file, and goes on."},
	{"IGNORE", works, "", "Counts the record, and goes on."},
	{"EXCEPTION", works, "", "Sends the record through the table's exceptions mapping, and goes on."},
	{"RETRYOP", works, "", "Tries the record again, and stops if it never succeeds."},
	{"TRANSABORT", works, "", "Rolls the transaction back and tries it again, and stops if it never succeeds."},
	{"TRANSDISCARD TRANSEXCEPTION", works, "", "Applies nothing of the transaction, and does DISCARD or EXCEPTION with each of its records."},
	{"MAXRETRIES", works, "n", "Sets how often RETRYOP or TRANSABORT tries again. The default is 10."},
	{"DELAYSECS DELAYCSECS", works, "n", "Sets the wait before each try, in seconds or hundredths."},
}

var errorClauses = []clause{
	{option{"REPERROR", works, "(...)", "Adds a rule for this MAP alone, as the parameter does."}, readErrorRule},
	{option{"HANDLECOLLISIONS NOHANDLECOLLISIONS OVERRIDEDUPS NOOVERRIDEDUPS INSERTMISSINGUPDATES NOINSERTMISSINGUPDATES", works, "", "Does for this MAP alone what the parameter does."},
		func(s *statement, rule *mapping.Map) { setErrorSwitch(s.previous(), rule) }},
	{option{"EXCEPTIONSONLY", works, "", "Makes this an exceptions mapping, which takes only the records that REPERROR sends it."},
		func(s *statement, rule *mapping.Map) {
			rule.ExceptionsOnly = true
			s.note(exceptionsMapping, s.previous())
		}},
	{option{"MAPEXCEPTION", works, "(TARGET name [, clause ...])", "Gives this MAP an exceptions mapping of its own."}, readMapException},
}

// exceptionsMapping stands for the first one, among the parameters that were given.
const exceptionsMapping = "exceptions mapping"

// errorSettings are what settleErrorRules needs beside the maps.
type errorSettings struct {
	delay time.Duration
	// places has where each rule first stands.
	places map[mapping.ErrorRule]token
	// latest is the last parameter that asked something of later MAP statements, and maps counts those before it.
	latest token
	maps   int
}

func (s *statement) awaitsMap() {
	s.onErrors.latest, s.onErrors.maps = s.head, len(s.file.Replicat.Maps.Maps)
}

func readErrorSwitch(s *statement) {
	if setErrorSwitch(s.head, &s.next); turnsOn(s.head) {
		s.awaitsMap()
	}
}

func setErrorSwitch(name token, rule *mapping.Map) {
	switch on := turnsOn(name); strings.TrimPrefix(strings.ToUpper(name.text), "NO") {
	case "HANDLECOLLISIONS":
		rule.HandleCollisions = on
	case "OVERRIDEDUPS":
		rule.OverrideDuplicates = on
	default:
		rule.InsertMissingUpdates = on
	}
}

func readRetryDelay(s *statement) {
	s.once(s.head, "RETRYDELAY")
	s.onErrors.delay = s.duration("SECONDS", 0)
}

func readFileErrorRule(s *statement) {
	if readErrorRule(s, &s.next); len(s.next.Errors) > 0 && s.next.Errors[len(s.next.Errors)-1].Action != mapping.Abend {
		s.awaitsMap()
	}
}

// readErrorRule reads what follows REPERROR, whose parentheses are optional.
func readErrorRule(s *statement, to *mapping.Map) {
	read := func() {
		if s.accept("RESET") {
			to.Errors = nil
			return
		}
		at := s.peek()
		codes, rule := s.errorCodes(), s.errorAction()
		for _, rule.Code = range codes {
			to.Errors = append(slices.DeleteFunc(slices.Clone(to.Errors), func(r mapping.ErrorRule) bool { return r.Code == rule.Code }), rule)
			if s.onErrors.places == nil {
				s.onErrors.places = map[mapping.ErrorRule]token{}
			}
			if _, known := s.onErrors.places[rule]; !known {
				s.onErrors.places[rule] = at
			}
		}
		if len(s.onErrors.places) > mostErrorRules {
			to.Errors = nil
			s.fail(at, "a file has up to %d different REPERROR rules", mostErrorRules)
		} else if rule.Code == mapping.FallbackCode && reroutes(rule) {
			s.fail(at, "DEFAULT2 is for tables without an exceptions mapping, so it needs another action, such as ABEND or DISCARD")
		}
	}
	if !s.accept("(") {
		read()
		return
	}
	if read(); !s.accept(")") {
		s.fail(s.peek(), "a REPERROR has one code and one action, and ends with a parenthesis here. Write: REPERROR %s", reperrorUsage)
	}
}

var (
	errorNumber = regexp.MustCompile(`^-?0*([1-9]\d{0,9})$`)
	sqlState    = regexp.MustCompile(`^[0-9A-Z]{5}$`)
)

// errorCodes returns what a code may mean: five digits are a SQLSTATE, and a number too.
func (s *statement) errorCodes() (codes []string) {
	t := s.peek()
	text := strings.ToUpper(Unquote(t.text))
	if text == mapping.DefaultCode || text == mapping.FallbackCode || sqlState.MatchString(text) && strings.ContainsAny(text, "0123456789") {
		codes = append(codes, text)
	}
	if number := errorNumber.FindStringSubmatch(text); number != nil && number[1] != text || len(codes) == 0 && number != nil {
		codes = append(codes, number[1])
	}
	if len(codes) == 0 {
		s.fail(t, "REPERROR needs DEFAULT, DEFAULT2, a SQLSTATE or an error's number first, as in REPERROR (23505, DISCARD).%s",
			didYouMean(closest(text, []string{mapping.DefaultCode, "RESET"})))
		return nil
	}
	s.position++
	return codes
}

var actionNames = []string{
	string(mapping.Abend), string(mapping.Discard), string(mapping.Ignore), string(mapping.Exception),
	string(mapping.RetryOp), string(mapping.TransAbort), string(mapping.TransDiscard), string(mapping.TransException),
}

func (s *statement) errorAction() (rule mapping.ErrorRule) {
	t := s.peek()
	if rule.Action = mapping.Action(strings.ToUpper(t.text)); !s.accept(actionNames...) {
		s.fail(t, "REPERROR needs an action after its code: one of %s.%s", strings.Join(actionNames, ", "), didYouMean(closest(string(rule.Action), actionNames)))
	}
	retries := rule.Action == mapping.RetryOp || rule.Action == mapping.TransAbort
	if retries {
		rule.Retries, rule.Delay = defaultRetries, unsetDelay
	}
	for s.accept("MAXRETRIES", "DELAYSECS", "DELAYCSECS") {
		option := s.previous()
		if !retries {
			s.fail(option, "%s is only for RETRYOP and TRANSABORT", strings.ToUpper(option.text))
		}
		// A value would take the closing parenthesis with it.
		whole := s.arguments
		s.arguments = whole[:min(s.position+1, len(whole))]
		switch n := s.number(0, largestCount); {
		case option.is("MAXRETRIES"):
			rule.Retries = n
		case option.is("DELAYSECS"):
			rule.Delay = time.Duration(n) * time.Second
		default:
			rule.Delay = time.Duration(n) * 10 * time.Millisecond
		}
		s.arguments = whole
	}
	return rule
}

// checkExceptionsMapping warns of clauses about errors in one. Those of the file pass it by.
func (s *statement) checkExceptionsMapping(rule *mapping.Map) {
	if next := &s.next; rule.ExceptionsOnly && (!slices.Equal(rule.Errors, next.Errors) && len(rule.Errors) > 0 || rule.HandleCollisions && !next.HandleCollisions ||
		rule.OverrideDuplicates && !next.OverrideDuplicates || rule.InsertMissingUpdates && !next.InsertMissingUpdates) {
		s.warnf(s.head, "clauses about errors do nothing in an exceptions mapping, whose own errors always stop Replicat.")
	}
}

// readMapException appends its rule just after the one that it serves.
func readMapException(s *statement, rule *mapping.Map) {
	maps := &s.file.Replicat.Maps.Maps
	if s.note(exceptionsMapping, s.previous()); rule.Attached || (*maps)[len(*maps)-1].Attached {
		s.fail(s.previous(), "MAP takes only one MAPEXCEPTION")
	}
	own := s.next
	own.Source, own.ExceptionsOnly, own.Attached = rule.Source, true, true
	s.bracketed("MAPEXCEPTION (TARGET public.failures, INSERTALLRECORDS)", func() { s.readClauses(&own) })
	*maps = append(*maps, own)
}

func readDiscardFile(s *statement) {
	s.once(s.head, "DISCARDFILE")
	discard := &s.file.Replicat.Discard
	if !s.atOption() {
		t := s.value("a path")
		if discard.Path = UnquotePath(t.text); strings.HasSuffix(discard.Path, "/") || path.Dir(discard.Path) == "/dev" {
			s.fail(t, "DISCARDFILE needs an ordinary file, as in ./dirrpt/app1.dsc. To keep no record of a row, use REPERROR with IGNORE")
		}
	}
	for name := range s.options {
		switch name {
		case "MEGABYTES":
			discard.Size = int64(s.number(1, largestCount)) << 20
		case "MAXBYTES":
			discard.Size = int64(s.number(1, largestRecords))
		default:
			discard.Purge = name == "PURGE"
		}
	}
}
