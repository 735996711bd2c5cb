package test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// The page is the script. Each fenced block's language says what to do with it, and only addresses and passwords
// are replaced.
func TestTutorial(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/tutorials/one-host.md")
	must(t, err)
	c := newConsole(t, asOwner)
	text := strings.NewReplacer(
		"ggadm@db1:5432/shop", userAtAddress(c.source), "source-secret", c.source.password,
		"ggadm@db2:5432/reports", userAtAddress(c.target), "target-secret", c.target.password,
	).Replace(string(page))
	blocks := regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$").FindAllStringSubmatch(text, -1)
	clock := regexp.MustCompile(`\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d|\d+ seconds`)

	var last answer
	for i, block := range blocks {
		switch language, body := block[1], block[2]; language {
		case "sql":
			c.source.Exec(body)
		case "sh":
			c.mustStrait(strings.Fields(strings.TrimPrefix(body, "strait "))...)
			c.requireEqual()
		case "ggsci":
			if strings.HasPrefix(body, "EDIT PARAMS") {
				c.editWith(blocks[i+1][2])
			}
			last = c.run(body).omits("WARNING")
		case "text":
			answer{t, clock.ReplaceAllString(last.text, "TIME")}.says(strings.Split(clock.ReplaceAllString(body, "TIME"), "\n")...)
		case "prm", "":
		default:
			t.Fatalf("a block in %q cannot be run", language)
		}
	}

	if total := c.target.Text(`SELECT sum(total) FROM orders`); total != "150.00" {
		t.Errorf("the target's orders add up to %s", total)
	}
	c.requireEqual()
	c.requireEqualDefinitions()
	c.requireNothingLeft()
	eventually(t, "no process is left", func() bool { return len(c.processes()) == 0 })
}
