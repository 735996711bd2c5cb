package params

import (
	"fmt"
	"strings"
	"testing"
)

const replicatHead = "REPLICAT r\nUSERIDALIAS dst\n"

// errorHandling shows each map's part in it, one to a line.
func errorHandling(file *File) string {
	var lines []string
	for _, m := range file.Replicat.Maps.Maps {
		line := fmt.Sprint(m.Target, " ", m.Errors)
		for i, on := range []bool{m.HandleCollisions, m.OverrideDuplicates, m.InsertMissingUpdates, m.ExceptionsOnly, m.Attached, m.Shape.InsertAll} {
			if on {
				line += " " + strings.Fields("collisions dups missing exceptions attached history")[i]
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func TestErrorRules(t *testing.T) {
	for rule, want := range map[string]string{
		"REPERROR (DEFAULT, DISCARD)":                        "[{DEFAULT DISCARD 0 0s}]",
		"reperror(default,discard)":                          "[{DEFAULT DISCARD 0 0s}]",
		"reperror default,discard":                           "[{DEFAULT DISCARD 0 0s}]",
		"REPERROR ( 22p02 IGNORE )":                          "[{22P02 IGNORE 0 0s}]",
		"REPERROR ('23505', ABEND)":                          "[{23505 ABEND 0 0s}]",
		"REPERROR (-1, TRANSDISCARD)":                        "[{1 TRANSDISCARD 0 0s}]",
		"REPERROR (-1403, IGNORE)":                           "[{1403 IGNORE 0 0s}]",
		"REPERROR (01403, IGNORE)":                           "[{01403 IGNORE 0 0s} {1403 IGNORE 0 0s}]",
		"REPERROR (1062, RETRYOP)":                           "[{1062 RETRYOP 10 5s}]",
		"REPERROR (1, RETRYOP MAXRETRIES 3)":                 "[{1 RETRYOP 3 5s}]",
		"REPERROR (1, TRANSABORT, DELAYSECS 2,MAXRETRIES 0)": "[{1 TRANSABORT 0 2s}]",
		"REPERROR 1, TRANSABORT, DELAYCSECS 15":              "[{1 TRANSABORT 10 150ms}]",
	} {
		for _, text := range []string{rule + "\nMAP t, TARGET t;", "MAP t, " + rule + ", TARGET t;", "MAP t, TARGET t, " + rule + ";"} {
			file := mustLoad(t, "a", replicatHead+text)
			requireEqual(t, errorHandling(file), "t "+want)
			requireDiagnostics(t, file.Warnings)
		}
	}
}

func TestErrorRulesHoldForLaterMaps(t *testing.T) {
	file := mustLoad(t, "a", replicatHead+`MAP a, TARGET a;
REPERROR (1, IGNORE)
REPERROR (2, RETRYOP)
HANDLECOLLISIONS
MAP b, TARGET b;
MAP c, TARGET c, NOHANDLECOLLISIONS, REPERROR (1, DISCARD), OVERRIDEDUPS;
MAP d, TARGET d, REPERROR RESET, REPERROR (DEFAULT, EXCEPTION), MAPEXCEPTION (TARGET dx, INSERTALLRECORDS), INSERTMISSINGUPDATES;
REPERROR RESET
NOHANDLECOLLISIONS
INSERTMISSINGUPDATES
REPERROR (DEFAULT, TRANSEXCEPTION)
MAP e, TARGET e;
MAP public.E*, TARGET ex, EXCEPTIONSONLY;
RETRYDELAY 7`)
	requireEqual(t, errorHandling(file), `a []
b [{1 IGNORE 0 0s} {2 RETRYOP 10 7s}] collisions
c [{2 RETRYOP 10 7s} {1 DISCARD 0 0s}] dups
d [{DEFAULT EXCEPTION 0 0s}] collisions missing
dx [] exceptions attached history
e [{DEFAULT TRANSEXCEPTION 0 0s}] missing
ex [] exceptions`)
	requireDiagnostics(t, file.Warnings)
}

func TestWrongErrorRules(t *testing.T) {
	const rest = "\nMAP t, TARGET t;"
	for text, want := range map[string]string{
		"REPERROR" + rest:                                                    "3:1: REPERROR needs DEFAULT, DEFAULT2, a SQLSTATE",
		"REPERROR (ABEND)" + rest:                                            "3:11: REPERROR needs DEFAULT",
		"REPERROR (0, ABEND)" + rest:                                         "3:11: REPERROR needs DEFAULT",
		"REPERROR (1, DISCRAD)" + rest:                                       "3:14: REPERROR needs an action",
		"REPERROR (1, DISCARD, IGNORE)" + rest:                               "3:23: a REPERROR has one code and one action",
		"REPERROR (1, DISCARD, MAXRETRIES 2)" + rest:                         "3:23: MAXRETRIES is only for",
		"REPERROR (1, RETRYOP, MAXRETRIES)" + rest:                           "3:33: REPERROR needs a whole number",
		"REPERROR (DEFAULT2, EXCEPTION)" + rest:                              "3:11: DEFAULT2 is for tables without",
		"REPERROR (DEFAULT, EXCEPTION)" + rest:                               "3:11: this rule asks for EXCEPTION, and MAP t has no",
		"REPERROR (1, EXCEPTION)\nMAP u, TARGET x, EXCEPTIONSONLY;" + rest:   "3:11: this rule asks for EXCEPTION, and MAP t has no",
		"NODISCARDFILE\nREPERROR (1, DISCARD)" + rest:                        "3:1: NODISCARDFILE is refused with DISCARD",
		"DISCARDFILE /dev/null" + rest:                                       "3:13: DISCARDFILE needs an ordinary file",
		"MAP t, TARGET t, MAPEXCEPTION (INSERTALLRECORDS);":                  "3:1: MAP needs one TARGET",
		"MAP t, TARGET t, MAPEXCEPTION (TARGET x), MAPEXCEPTION (TARGET y);": "3:43: MAP takes only one MAPEXCEPTION",
		"MAP t, TARGET t, MAPEXCEPTION (TARGET x, MAPEXCEPTION (TARGET y));": "3:42: MAP takes only one MAPEXCEPTION",
		"MAP t, TARGET t, EXCEPTIONSONLY, MAPEXCEPTION (TARGET x);":          "3:18: MAP t has both",
	} {
		requireDiagnostics(t, loadErrors(t, "a", replicatHead+text), "a:"+want)
	}
}

func TestErrorRulesThatDoNothing(t *testing.T) {
	for text, want := range map[string]string{
		"MAP t, TARGET t;\nREPERROR (DEFAULT, DISCARD)":                                        "4:1: REPERROR does nothing here",
		"MAP t, TARGET t;\nHANDLECOLLISIONS":                                                   "4:1: HANDLECOLLISIONS does nothing here",
		"REPERROR (1, EXCEPTION)\nMAP t, TARGET t, MAPEXCEPTION (TARGET x, HANDLECOLLISIONS);": "4:1: clauses about errors do nothing",
		"NODISCARDFILE\nMAP t, TARGET t;":                                                      "3:1: NODISCARDFILE does nothing",
		"REPERROR (40P01, IGNORE)\nMAP t, TARGET t;":                                           "3:11: a rule for 40P01 does nothing",
		"MAP t, TARGET t, MAPEXCEPTION (TARGET x);":                                            "3:18: an exceptions mapping does nothing",
		"REPERROR (DEFAULT, EXCEPTION)\nREPERROR (DEFAULT2, ABEND)\nMAP t, TARGET t;":          "3:11: EXCEPTION does nothing",
	} {
		requireDiagnostics(t, mustLoad(t, "a", replicatHead+text).Warnings, "a:"+want)
	}
}
