package expr

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"strait/internal/change"
	"strait/internal/neutral"
)

// fixture gives a table and an update of it. Its dialect has one character set that needs converting.
func fixture() (*change.Table, Site, *Input) {
	table := &change.Table{Name: change.TableName{Schema: "dw", Name: "o"}, From: change.TableName{Schema: "shop", Name: "orders"}, Key: []int{0}}
	in := &Input{Op: change.OpUpdate, Attrs: change.Attrs{}.With(change.AttrUserToken, []byte("Site\x00east")), Header: &Header{
		CSN: "0/16B3748", XID: 731, Time: 1709210096_500000, Seqno: 3, RBA: 4096, First: true, Failure: &Failure{1062, "23000", "duplicate", "DB"},
	}}
	for _, c := range []struct {
		name  string
		kind  change.Kind
		value string
	}{
		{"id", change.Integer, "7"}, {"qty", change.Integer, "3"}, {"price", change.Decimal, "19.90"}, {"ratio", change.Float, "1.5e-3"},
		{"nan", change.Decimal, "NaN"}, {"name", change.String, "Zoë Ann"}, {"Odd name", change.String, "x"}, {"latin", change.String, "caf\xe9"},
		{"broken", change.String, "\x81"}, {"active", change.Boolean, "t"}, {"bits", change.Bits, "101"}, {"day", change.Date, "2024-02-29"},
		{"at", change.Instant, "2024-02-29 12:34:56.500"}, {"zero", change.Date, "0000-00-00"}, {"never", change.Date, "infinity"},
		{"opens", change.Time, "09:30:00.000"}, {"uid", change.UUID, "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}, {"blob", change.Bytes, "ab"},
		{"span", change.Interval, "1 day"}, {"none", change.Integer, ""}, {"gone", change.Integer, ""},
	} {
		table.Columns = append(table.Columns, change.Column{Name: c.name, Type: change.Type{Kind: c.kind}})
		in.After = append(in.After, change.Text(c.value))
	}
	in.After[len(in.After)-2], in.After[len(in.After)-1] = change.Value{State: change.Null}, change.Value{}
	in.Row, in.Before = in.After, make([]change.Value, len(in.After))
	in.Before[1] = change.Text("5")
	latin := func(dst, value []byte) ([]byte, error) {
		if bytes.IndexByte(value, 0x81) >= 0 {
			return dst, errors.New("it is no text")
		}
		for _, b := range value {
			dst = append(dst, string(rune(b))...)
		}
		return dst, nil
	}
	return table, Site{
		Source: change.Database{Engine: "Some", Name: "shop", Version: "17", Charset: "UTF8"}, Group: "REP", Env: map[string]string{"REGION": "eu"},
		ToNeutral: func(c change.Column) (neutral.Convert, error) {
			if c.Name == "latin" || c.Name == "broken" {
				return latin, nil
			}
			return nil, nil
		},
	}, in
}

func mustCompile(t testing.TB, text string) (*Program, *Input) {
	t.Helper()
	table, site, in := fixture()
	e, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	p, err := Compile(e, table, site)
	if err != nil {
		t.Fatal(err)
	}
	return p, in
}

// outcome words what becomes of an expression, as testdata/cases.txt does.
func outcome(text string) string {
	table, site, in := fixture()
	parse, compile := Parse, Compile
	text, where := strings.CutPrefix(text, "WHERE ")
	if where {
		parse, compile = ParseWhere, CompileCondition
	}
	e, err := parse(text)
	if mistake, ok := errors.AsType[*Error](err); ok {
		return fmt.Sprintf("syntax %d: %v", mistake.Offset, err)
	}
	p, err := compile(e, table, site)
	if mistake, ok := errors.AsType[*Error](err); ok {
		return fmt.Sprintf("error %d: %v", mistake.Offset, err)
	}
	v, err := p.Eval(in)
	switch _, isFault := errors.AsType[*Fault](err); {
	case isFault:
		return "fault: " + err.Error()
	case where:
		truth, _ := p.Test(in)
		return [...]string{False: "false", True: "true", Undecided: "undecided"}[truth]
	case v.State != change.Present:
		return [...]string{change.Absent: "absent", change.Null: "NULL"}[v.State]
	}
	return fmt.Sprintf("%s [%s]", p.Type.Kind, v.Data)
}

func readFile(t testing.TB, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var caseLine = regexp.MustCompile(`(?m)^([^#\n].*?) +=> (.+)$`)

func TestCases(t *testing.T) {
	t.Setenv("REGION", "us")
	t.Setenv("STRAIT_TEST_ZONE", "b")
	for _, c := range caseLine.FindAllStringSubmatch(readFile(t, "testdata/cases.txt"), -1) {
		if got := outcome(c[1]); !strings.HasPrefix(got, c[2]) {
			t.Errorf("%s\ngot  %s\nwant %s", c[1], got, c[2])
		}
	}
}

func TestEverythingIsDocumentedAndTested(t *testing.T) {
	page, cases := readFile(t, "../../docs/reference/functions.md"), readFile(t, "testdata/cases.txt")
	for name, f := range functions {
		if usage := "`" + name + " (" + strings.ReplaceAll(f.usage, "|", `\|`) + ")`"; !strings.Contains(page, usage) {
			t.Errorf("docs/reference/functions.md lacks %s", usage)
		}
		if !strings.Contains(cases, name+" (") {
			t.Errorf("no case has %s", name)
		}
	}
	words := []string{}
	for _, d := range descriptors {
		words = append(words, d.name)
	}
	for group, keys := range environment {
		words = append(words, group)
		for key := range keys {
			words = append(words, key)
		}
	}
	for _, word := range words {
		if word != "" && !strings.Contains(page, "`"+word+"`") {
			t.Errorf("docs/reference/functions.md lacks %s", word)
		}
	}
}

func TestLimits(t *testing.T) {
	growing := "name"
	for range 4 {
		growing = "@STRSUB (" + growing + ", 'n', '" + strings.Repeat("n", 1000) + "')"
	}
	for text, want := range map[string]string{
		strings.Repeat("1+", longestText) + "1":                 "at most 64 KB",
		strings.Repeat("(", 100) + "1":                          "at most 64 deep",
		strings.Repeat("-", 100) + "id":                         "at most 64 deep",
		strings.Repeat("(", 60) + "1" + strings.Repeat(")", 60): "integer [1]",
		strings.Repeat("id+", 999) + "id":                       "integer [7000]",
		growing:                                                 "at most 64 MB",
	} {
		if got := outcome(text); !strings.Contains(got, want) {
			t.Errorf("%.40s: got %.200s, want %s", text, got, want)
		}
	}
}

func TestProgramDescribesItself(t *testing.T) {
	for text, want := range map[string]Program{
		"5":                             {},
		"(qty)":                         {Bare: true, Uses: []Use{{1, RowImage, false, true}}},
		"@BEFORE (qty)":                 {Bare: true, Uses: []Use{{1, BeforeImage, false, true}}},
		"@BEFOREAFTER (qty)":            {Uses: []Use{{1, BeforeImage, true, true}, {1, AfterImage, false, true}}},
		"@COLTEST (qty, MISSING)":       {Uses: []Use{{1, RowImage, true, false}}},
		"qty = @PRESENT AND qty > id":   {Uses: []Use{{1, RowImage, true, true}, {0, RowImage, false, true}}},
		"@RANGE (1, 2)":                 {Uses: []Use{{0, RowImage, false, true}}},
		"@GETENV ('LAG')":               {Facts: FactTime | FactClock},
		"@GETENV ('TRANSACTION','CSN')": {Facts: FactCSN},
		"@TOKEN ('a')":                  {Facts: FactTokens},
	} {
		if p, _ := mustCompile(t, text); p.Bare != want.Bare || p.Facts != want.Facts || !reflect.DeepEqual(p.Uses, want.Uses) || p.Constant() != (text == "5") {
			t.Errorf("%s: got %v, %v, %v", text, p.Bare, p.Facts, p.Uses)
		}
	}
	// Without its scale, a target would round the fraction unchecked.
	for text, want := range map[string]int{
		"@GETENV ('GGHEADER', 'COMMITTIMESTAMP')":                         6,
		"@IF (active, @DATENOW (), @GETENV ('TRANSACTION', 'TIMESTAMP'))": 6,
		"@DATE ('YYYY-MM-DD HH:MI:SS.FFF', 'JTS', at)":                    3,
	} {
		if p, _ := mustCompile(t, text); p.Type.Scale != want {
			t.Errorf("%s: the scale is %d, want %d", text, p.Type.Scale, want)
		}
	}
}

func TestClockAndProcess(t *testing.T) {
	host, _ := os.Hostname()
	if got, want := outcome("@STRCAT (@GETENV ('GGENVIRONMENT', 'HOSTNAME'), @GETENV ('GGENVIRONMENT', 'PROCESSID'))"), fmt.Sprintf("string [%s%d]", host, os.Getpid()); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, text := range []string{
		"@DATE ('C', 'JTS', @DATENOW ())", "@DATE ('C', 'JTS', @GETENV ('JULIANTIMESTAMP'))", "@DATE ('C', 'JTS', @GETENV ('JULIANTIMESTAMP_PRECISE'))",
		"@GETENV ('LAG', 'SEC') + 1709210096", "@GETENV ('LAG', 'MSEC') / 1000 + 1709210096.5",
	} {
		p, in := mustCompile(t, text)
		before := time.Now().Unix() - 1
		v, err := p.Eval(in)
		if got, _ := strconv.ParseFloat(string(v.Data), 64); err != nil || int64(got) < before || int64(got) > time.Now().Unix() {
			t.Errorf("%s gives %s, %v", text, v.Data, err)
		}
	}
}

// The operands lie about the edges of int64, where the fast paths must give way.
func TestArithmeticAgreesWithRationals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	operand := func() (number, *big.Rat) {
		integer := new(big.Int).Lsh(big.NewInt(random.Int64N(5)-2), []uint{0, 3, 31, 32, 62, 63, 90}[random.IntN(7)])
		text := fmt.Sprintf("%ve-%d", integer.Add(integer, big.NewInt(random.Int64N(3)-1)), []int{0, 0, 1, 2, 18, 19}[random.IntN(6)])
		exact, _ := new(big.Rat).SetString(text)
		n, _ := parseNumber([]byte(text))
		return n, exact
	}
	for range 5000 {
		a, x := operand()
		b, y := operand()
		if a.compare(b) != x.Cmp(y) {
			t.Fatalf("%v and %v compare wrongly", x, y)
		}
		wants := map[string]*big.Rat{"+": new(big.Rat).Add(x, y), "-": new(big.Rat).Sub(x, y), "*": new(big.Rat).Mul(x, y)}
		if y.Sign() != 0 {
			q := new(big.Rat).Quo(x, y)
			whole := new(big.Rat).SetInt(new(big.Int).Quo(q.Num(), q.Denom()))
			wants["/"], wants[`\`] = q, whole.Sub(x, whole.Mul(whole, y))
		}
		for operator, want := range wants {
			n, err := operations[operator](a, b)
			got, _ := new(big.Rat).SetString(string(n.append(nil)))
			allowed := new(big.Rat)
			if operator == "/" {
				allowed.Abs(want).Mul(allowed, new(big.Rat).SetFrac(big.NewInt(5), power(quotientDigits)))
			}
			if err != nil || got.Sub(got, want).Abs(got).Cmp(allowed) > 0 {
				t.Fatalf("%v %s %v gives %s, %v", x, operator, y, n.append(nil), err)
			}
		}
	}
}

func TestRangesDivideKeysEvenly(t *testing.T) {
	const keys = 6000
	for _, total := range []int{2, 3, 4} {
		for _, step := range []int{1, 12, 1000} {
			taken := make([]int, keys)
			for n := 1; n <= total; n++ {
				p, in := mustCompile(t, fmt.Sprintf("@RANGE (%d, %d)", n, total))
				count := 0
				for key := range keys {
					in.Row[0] = change.Text(strconv.Itoa(key * step))
					if v, _ := p.Eval(in); string(v.Data) == "1" {
						taken[key]++
						count++
					}
				}
				if share := count * total * 100 / keys; share < 90 || share > 110 {
					t.Errorf("range %d of %d has %d keys in steps of %d", n, total, count, step)
				}
			}
			for key, times := range taken {
				if times != 1 {
					t.Fatalf("%d is in %d of %d ranges", key*step, times, total)
				}
			}
		}
	}
}

// typicalRow runs a FILTER and the computed columns of a COLMAP.
func typicalRow(t testing.TB) func() {
	table, site, in := fixture()
	e, _ := Parse("price > 10 AND @STREQ (name, 'Zoë Ann')")
	filter, _ := CompileCondition(e, table, site)
	total, _ := mustCompile(t, "@COMPUTE (price * qty)")
	label, _ := mustCompile(t, "@STRCAT (name, ' #', id)")
	size, _ := mustCompile(t, "@IF (qty > 100, 'bulk', 'retail')")
	return func() {
		_, _ = filter.Test(in)
		_, _ = total.Eval(in)
		_, _ = label.Eval(in)
		_, _ = size.Eval(in)
	}
}

func TestUsualRowsAllocateNothing(t *testing.T) {
	runs := map[string]func(){"the typical row": typicalRow(t)}
	for _, text := range []string{
		"price / 4", "at > '2024-01-01'", "@DATE ('YYYYMMDD', 'YYYY-MM-DD', day)", "@GETENV ('GGHEADER', 'COMMITTIMESTAMP')",
		"@RANGE (1, 3)", "@TOKEN ('site')", "@CASE (qty, 1, 'a', 3, 'b')", "@STRUP (@STRTRIM (name))",
	} {
		p, in := mustCompile(t, text)
		runs[text] = func() { _, _ = p.Eval(in) }
	}
	for name, run := range runs {
		if n := testing.AllocsPerRun(20, run); n != 0 {
			t.Errorf("%s allocates %v times", name, n)
		}
	}
}

func BenchmarkTypicalRow(b *testing.B) {
	run := typicalRow(b)
	b.ReportAllocs()
	for b.Loop() {
		run()
	}
}

// Whatever parses is also compiled and run.
func FuzzParse(f *testing.F) {
	for _, c := range caseLine.FindAllStringSubmatch(readFile(f, "testdata/cases.txt"), -1) {
		f.Add(c[1])
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Parse(text); err != nil {
			if mistake, ok := errors.AsType[*Error](err); !ok || mistake.Offset < 0 || mistake.Offset > len(text) {
				t.Fatalf("the error %#v is not in the text", err)
			}
		}
		outcome(text)
	})
}
