package params

import (
	"fmt"
	"testing"
)

func TestConflictClauses(t *testing.T) {
	file := mustLoad(t, "a", replicatHead+`MAP t, TARGET t, comparecols (on update allexcluding (note), ON DELETE KEYINCLUDING (a, "B")),
		RESOLVECONFLICT (UPDATEROWEXISTS, (sums, USEDELTA, COLS (a, "B")), (default, usemax(at))),
		RESOLVECONFLICT (DELETEROWMISSING (DEFAULT DISCARD));
		MAP u, TARGET u, COMPARECOLS (KEYANDMOD);
		MAP v, TARGET v;`)
	var got []string
	for _, m := range file.Replicat.Maps.Maps {
		got = append(got, fmt.Sprint(m.Conflicts, m.Plain()))
	}
	requireEqual(t, got, []string{
		`{{{ALLEXCLUDING [note]} {KEYINCLUDING [a "B"]}} map[DELETEROWMISSING:[DISCARD] UPDATEROWEXISTS:[USEDELTA USEMAX (at)]]} false`,
		`{{{KEYANDMOD []} {KEY []}} map[]} false`,
		`{{{ []} { []}} map[]} true`,
	})
	requireDiagnostics(t, file.Warnings)
}

func TestWrongConflictClauses(t *testing.T) {
	const update = "RESOLVECONFLICT (UPDATEROWEXISTS, "
	for clause, want := range map[string]string{
		"COMPARECOLS":                                               "4:1: COMPARECOLS needs parentheses",
		"COMPARECOLS (ON INSERT ALL)":                               "4:17: ON needs one of UPDATE, DELETE",
		"COMPARECOLS (ON UPDATE)":                                   "3:1: COMPARECOLS needs one of ALL, KEY",
		"COMPARECOLS (ALL, ON DELETE KEY)":                          "4:19: COMPARECOLS takes one choice",
		"COMPARECOLS (ON UPDATE KEYINCLUDING)":                      "4:24: KEYINCLUDING needs parentheses",
		"RESOLVECONFLICT (ROWEXISTS)":                               "4:18: RESOLVECONFLICT needs one of INSERTROWEXISTS",
		update + "OVERWRITE)":                                       "4:35: UPDATEROWEXISTS needs each method in parentheses",
		update + ")":                                                "3:1: UPDATEROWEXISTS needs each method in parentheses",
		update + "(OVERWRITE))":                                     "4:36: a method needs DEFAULT or a name",
		update + "(DEFAULT, USEMAX))":                               "4:45: USEMAX needs parentheses",
		update + "(DEFAULT, USEMAX (a, b)))":                        `4:56: "b" is not expected`,
		update + "(a, IGNORE), (b, USEDELTA))":                      "4:48: only one method may be without COLS",
		update + "(a, DISCARD, COLS (a)))":                          "4:35: DISCARD sets the whole record aside",
		update + "(a, DISCARD), (b, IGNORE COLS (b)))":              "4:49: DISCARD sets the whole record aside",
		update + "(a, IGNORE)), " + update + "(a, IGNORE))":         "4:66: MAP takes one RESOLVECONFLICT for UPDATEROWEXISTS",
		"RESOLVECONFLICT (INSERTROWEXISTS, (DEFAULT, USEDELTA))":    "4:45: INSERTROWEXISTS needs one of OVERWRITE, IGNORE, DISCARD, USEMAX, USEMAXEQ, USEMIN, USEMINEQ here",
		"RESOLVECONFLICT (UPDATEROWMISSING, (DEFAULT, USEMAX (a)))": "4:46: UPDATEROWMISSING needs one of OVERWRITE, IGNORE, DISCARD here",
		"RESOLVECONFLICT (DELETEROWEXISTS, (DEFAULT, USEMIN (a)))":  "4:45: DELETEROWEXISTS needs one of OVERWRITE, IGNORE, DISCARD here",
		"RESOLVECONFLICT (DELETEROWMISSING, (DEFAULT, OVERWRITE))":  "4:46: DELETEROWMISSING needs one of IGNORE, DISCARD here",
		"RESOLVECONFLICT (DELETEROWMISSING, (a, IGNORE, COLS (a)))": "4:48: DELETEROWMISSING is resolved for the whole row",
		"COMPARECOLS (ALL), INSERTALLRECORDS":                       "3:1: COMPARECOLS and RESOLVECONFLICT need each change applied as what it is",
		"COMPARECOLS (ALL), EXCEPTIONSONLY":                         "3:1: an exceptions mapping resolves no conflicts",
	} {
		requireDiagnostics(t, loadErrors(t, "a", replicatHead+"MAP t, TARGET t,\n"+clause+";"), "a:"+want)
	}
}

func TestResolutionsThatCanMeetNoConflict(t *testing.T) {
	for _, conflict := range []string{"UPDATEROWEXISTS", "DELETEROWEXISTS"} {
		file := mustLoad(t, "a", replicatHead+"MAP t, TARGET t, RESOLVECONFLICT ("+conflict+", (DEFAULT, OVERWRITE));")
		requireDiagnostics(t, file.Warnings, "a:3:1: the rule for "+conflict+" does nothing")
	}
}
