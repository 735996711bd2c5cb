package pipeline

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"strait/internal/home"
	"strait/internal/mapping"
	"strait/internal/vfs"
)

// managerParameters lets a Manager take the groups over. The three files kept
// include the margin that a target which fails over may need.
const managerParameters = `-- Written by strait sync.
AUTOSTART ER SYNC?
AUTORESTART ER SYNC?, RETRIES 5, WAITSECONDS 10
PURGEOLDEXTRACTS ./dirdat/aa*, USECHECKPOINTS, MINKEEPFILES 3
`

// everything stands for a selection that includes no pattern.
const everything = "*.*"

const followDDL = "DDL INCLUDE MAPPED"

// unwritable finds what would mean something else in a parameter file.
var unwritable = regexp.MustCompile(`^(?:"[^"]*"|[^"])*?(?:[;()#'&]|--)|[\r\n]`)

// checkPatterns refuses a pattern that a parameter file could not hold.
func checkPatterns(tables mapping.Selection) error {
	for _, pattern := range slices.Concat(tables.Include, tables.Exclude) {
		if unwritable.MatchString(pattern.String()) {
			return fmt.Errorf(`in the table pattern %q, put punctuation in double quotes, as in public."a(b)", and write ? for a line break`, pattern.String())
		}
	}
	return nil
}

// writeParameters writes the groups' files, and Manager's if there is none.
func (p *Pipeline) writeParameters(r Request, suppressTriggers bool) error {
	tables := r.selection()
	capture := []string{"EXTRACT " + p.Extract.Name, "USERIDALIAS " + p.Extract.Name, "EXTTRAIL ./" + trailPath}
	if r.Load {
		capture = append(capture, "INITIALLOAD")
	}
	if r.DDL {
		capture = append(capture, followDDL)
	}
	if r.Cascade {
		capture = append(capture, "GETREPLICATES")
	}
	for _, pattern := range tables.Exclude {
		capture = append(capture, fmt.Sprintf("TABLEEXCLUDE %s;", pattern))
	}
	for _, pattern := range tables.Include {
		capture = append(capture, fmt.Sprintf("TABLE %s;", pattern))
	}
	delivery := []string{"REPLICAT " + p.Replicat.Name, "USERIDALIAS " + p.Replicat.Name, "CREATETABLES"}
	if suppressTriggers {
		delivery = append(delivery, "DBOPTIONS SUPPRESSTRIGGERS")
	}
	delivery = append(delivery, "MAP "+everything+", TARGET "+everything+";")
	for name, lines := range map[string][]string{p.Extract.Name: capture, p.Replicat.Name: delivery} {
		text := "-- Written by strait sync.\n" + strings.Join(lines, "\n") + "\n"
		if err := vfs.Replace(vfs.OS{}, p.Home.ParamFile(name), []byte(text)); err != nil {
			return err
		}
	}
	if _, err := os.Stat(p.Home.ParamFile("mgr")); !home.Missing(err) {
		return err
	}
	return vfs.Replace(vfs.OS{}, p.Home.ParamFile("mgr"), []byte(managerParameters))
}
