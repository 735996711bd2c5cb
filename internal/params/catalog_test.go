package params

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite docs/reference/parameters.md")

func TestEachNameIsInOneClass(t *testing.T) {
	count := 0
	for _, p := range catalog {
		count += len(strings.Fields(p.names))
		if !strings.HasSuffix(p.text, ".") || (p.class == refused) != (p.in == nil) {
			t.Errorf("%s needs a text, and files to be in unless it is refused", p.names)
		}
		if names := slices.Sorted(slices.Values(p.optionNames())); len(slices.Compact(names)) != len(p.optionNames()) {
			t.Errorf("%s has an option twice", p.names)
		}
	}
	requireEqual(t, len(Names()), count)
}

// The parameters that published files use most must never be merely unknown.
func TestCommonParametersAreKnown(t *testing.T) {
	for want, names := range map[class]string{
		works: `DDL MAP REPLICAT TABLE EXTRACT EXTTRAIL TARGETDB PORT REPORTCOUNT USERIDALIAS GROUPTRANSOPS DISCARDFILE USERID SETENV PURGEOLDEXTRACTS
			SOURCEDB EXTFILE GETTRUNCATES SPECIALRUN END AUTOSTART AUTORESTART REPERROR HANDLECOLLISIONS BATCHSQL LAGREPORTHOURS LAGINFOMINUTES LAGCRITICALMINUTES
			GETUPDATEBEFORES ALLOWDUPTARGETMAP IGNOREDELETES IGNOREUPDATES INSERTALLRECORDS INSERTUPDATES INSERTDELETES IGNOREINSERTS
			TRANLOGOPTIONS ACCESSRULE RMTHOST RMTTRAIL PASSTHRU DBOPTIONS GETINSERTS GETDELETES GETENV OBEY CHECKPOINTTABLE MAXTRANSOPS APPLY_PARALLELISM GGSCHEMA`,
		ignored: `LOGALLSUPCOLS SOURCEDEFS DYNAMICPORTLIST ASSUMETARGETDEFS SOURCECATALOG UPDATERECORDFORMAT REPORT
			STATOPTIONS DYNAMICRESOLUTION NOCOMPRESSUPDATES APPLYNOOPUPDATES NOCOMPRESSDELETES REPORTROLLOVER DISCARDROLLOVER
			BULKLOAD BR THREADOPTIONS STARTUPVALIDATIONDELAY`,
		refused: `DEFSFILE DDLERROR RMTTASK RMTFILE
			SOURCECHARSET CUSEREXIT SHOWSYNTAX`,
	} {
		for name := range strings.FieldsSeq(names) {
			if p := lookUp(name); p == nil || p.class != want {
				t.Errorf("%s is not in class %d", name, want)
			}
		}
	}
}

func TestHelp(t *testing.T) {
	text, _ := Help("port")
	requireEqual(t, text, "PORT n\n\n  Sets Manager's port, by custom 7809.\n  For: Manager.")
	if text, _ = Help("PurgeOldExtracts"); !strings.Contains(text, "  NOUSECHECKPOINTS\n      Refused. It would delete") {
		t.Errorf("the options are missing from:\n%s", text)
	}
	if _, found := Help("nonsense"); found {
		t.Error("there is help for nonsense")
	}
}

func TestReferencePageIsCurrent(t *testing.T) {
	const path = "../../docs/reference/parameters.md"
	want := referencePage(t)
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Error("docs/reference/parameters.md is stale. Regenerate it: go test ./internal/params -run ReferencePage -update")
	}
}

func referencePage(t *testing.T) string {
	introduction, err := os.ReadFile("testdata/introduction.md")
	if err != nil {
		t.Fatal(err)
	}
	var page strings.Builder
	page.WriteString("<!-- Generated from internal/params: go test ./internal/params -run ReferencePage -update -->\n")
	page.Write(introduction)
	fmt.Fprintf(&page, "\n## Limits\n\nA file may have %d MB, and %d MB with all that its macros and included files produce. Macros and files each nest %d deep,\n"+
		"and parentheses %d. Up to %d errors are shown.\n", largestFile>>20, largestExpansion>>20, deepestNesting, deepestBrackets, mostErrors)
	for c, heading := range []string{
		works:   "Parameters that work\n\n| Parameter | File | What it does |\n|---|---|---|",
		ignored: "Accepted with a warning\n\n| Parameter | File | Why it does nothing |\n|---|---|---|",
		refused: "Refused\n\n| Parameter | Why, and what to use |\n|---|---|",
	} {
		fmt.Fprintf(&page, "\n## %s\n", heading)
		for _, p := range catalog {
			switch {
			case p.class != class(c):
			case p.class == refused:
				fmt.Fprintf(&page, "| %s | %s |\n", syntaxCell(p.names, ""), textCell(p.text))
			case p.idleIn != nil:
				fmt.Fprintf(&page, "| %s | %s | %s For %s it draws a warning. |\n", syntaxCell(p.names, p.usage), p.in, textCell(p.text), p.idleIn)
			default:
				fmt.Fprintf(&page, "| %s | %s | %s |\n", syntaxCell(p.names, p.usage), strings.Replace(p.in.String(), inAll.String(), "Any", 1), textCell(p.text))
			}
		}
	}
	page.WriteString("\n## Options and clauses\n\n| Option | Of | What it does |\n|---|---|---|\n")
	var options []option
	owners := map[option][]string{}
	for _, p := range catalog {
		for _, o := range p.options {
			if owners[o] = append(owners[o], p.names); len(owners[o]) == 1 && o.text != "" {
				options = append(options, o)
			}
		}
	}
	for _, o := range options {
		fmt.Fprintf(&page, "| %s | %s | %s |\n", syntaxCell(o.names, o.usage), strings.Join(owners[o], ", "), textCell(classLabels[o.class]+o.text))
	}
	return page.String()
}

func syntaxCell(names, usage string) string {
	text := strings.ReplaceAll(names, " ", "`, `")
	if usage != "" && usage != anyArguments {
		text += " " + usage
	}
	return "`" + strings.ReplaceAll(text, "|", `\|`) + "`"
}

func textCell(text string) string { return strings.ReplaceAll(text, "*", `\*`) }
