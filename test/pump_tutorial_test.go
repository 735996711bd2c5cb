package test

import (
	"net"
	"os"
	"regexp"
	"strings"
	"testing"
)

// The page is the script, as in TestTutorial. A paragraph that begins with a host's name says where the next blocks
// run. An answer, in which ... stands for any text, may take a moment to come true.
func TestPumpTutorial(t *testing.T) {
	pumpScenario(t)
	page, err := os.ReadFile("../docs/tutorials/two-hosts.md")
	must(t, err)
	east := newConsole(t, asOwner)
	hosts := map[string]*console{"east": east, "west": east.anotherHome()}
	port := freePort(t)
	text := strings.NewReplacer(
		"ggadm@localhost:5432/shop", userAtAddress(east.source), "source-secret", east.source.password,
		"ggadm@localhost:5432/reports", userAtAddress(east.target), "target-secret", east.target.password,
		"west:7809", "127.0.0.1:"+port, "RMTHOST west", "RMTHOST 127.0.0.1", "PORT 7809", "PORT "+port, "LISTENADDRESS *", "LISTENADDRESS 127.0.0.1",
	).Replace(string(page))
	steps := regexp.MustCompile("(?ms)^On `(\\w+)`|^```(\\w*)\n(.*?)^```$").FindAllStringSubmatch(text, -1)
	unreplaced, clock := regexp.MustCompile(`\bwest\b|7809|localhost`), regexp.MustCompile(`\d\d:\d\d:\d\d`)

	var c *console
	var code, question string
	for i, step := range steps {
		language, body := step[2], step[3]
		if language != "" && unreplaced.MatchString(body) {
			t.Fatalf("this names an address that is not the test's:\n%s", body)
		}
		switch language {
		case "sql":
			east.source.Exec(body)
		case "sh":
			output := c.mustStrait(strings.Fields(strings.Replace(body, "CODE", code, 1))[1:]...).Stdout
			if strings.Contains(body, "pair invite") {
				code = answer{t, output}.find(`strait pair join \S+ (\S+)`)[0]
			} else if body == "strait wait\n" {
				c.requireEqual()
			}
		case "ggsci":
			if question = body; strings.Contains(body, "EDIT PARAMS") {
				c.editWith(steps[i+1][3])
			}
			c.run(body).omits("WARNING")
		case "text":
			pattern := clock.ReplaceAllLiteralString(regexp.QuoteMeta(squeeze(body)), clock.String())
			want := regexp.MustCompile(strings.ReplaceAll(pattern, ` \.\.\.`, ".*"))
			eventually(t, question+" says "+body, func() bool { return want.MatchString(squeeze(c.run(question).text)) })
		case "prm":
		case "":
			if step[1] != "" {
				c = hosts[step[1]]
			}
		default:
			t.Fatalf("a block in %q cannot be run", language)
		}
	}

	if total := east.target.Text(`SELECT sum(total) FROM orders`); total != "145.00" {
		t.Errorf("the target's orders add up to %s", total)
	}
	east.requireEqualDefinitions()
	east.requireNothingLeft()
	eventually(t, "no process is left", func() bool { return len(east.processes())+len(hosts["west"].processes()) == 0 })
}

func freePort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	must(t, err)
	return port
}
