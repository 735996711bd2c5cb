package logdump

import (
	"bufio"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"strait/internal/change"
	"strait/internal/trail"
)

// The JSON lines are a promise to scripts, listed in docs/reference/logdump.md: a field may
// be added, but never changed or removed.

// A jsonKind begins each line. Every line has the version, since any may be printed alone.
type jsonKind struct {
	Version int    `json:"version"`
	Type    string `json:"type"`
}

func kindOf(lineType string) jsonKind { return jsonKind{Version: 1, Type: lineType} }

type jsonPlace struct {
	jsonKind
	RBA    trail.RBA `json:"rba"`
	Length int       `json:"length"`
}

type jsonHeader struct {
	jsonPlace
	Format      int               `json:"format"`
	Trail       trail.ID          `json:"trail"`
	Seqno       trail.Seqno       `json:"seqno"`
	Created     string            `json:"created"`
	Charset     string            `json:"charset"`
	AfterSerial change.Serial     `json:"after_serial"`
	Inside      bool              `json:"inside,omitempty"`
	Copy        trail.Copy        `json:"copy,omitzero"`
	Encryption  *trail.Encryption `json:"encryption,omitempty"`
	trail.Origin
	Size      trail.RBA  `json:"size"`
	Finished  bool       `json:"finished"`
	FirstTime string     `json:"first_time,omitempty"`
	LastTime  string     `json:"last_time,omitempty"`
	FirstCSN  change.CSN `json:"first_csn,omitempty"`
	LastCSN   change.CSN `json:"last_csn,omitempty"`
}

type jsonDefinition struct {
	jsonPlace
	Definition *change.Table `json:"definition"`
}

type jsonRecord struct {
	jsonPlace
	Op         string        `json:"op"`
	IOType     ioType        `json:"io_type"`
	TransInd   transInd      `json:"trans_ind"`
	Time       string        `json:"time,omitempty"`
	Schema     string        `json:"schema,omitempty"`
	Table      string        `json:"table,omitempty"`
	CSN        change.CSN    `json:"csn,omitempty"`
	Serial     change.Serial `json:"serial,omitempty"`
	XID        *change.XID   `json:"xid,omitempty"`
	Loaded     bool          `json:"loaded,omitempty"`
	Whole      bool          `json:"whole,omitempty"`
	Before     []jsonColumn  `json:"before,omitempty"`
	After      []jsonColumn  `json:"after,omitempty"`
	UserTokens []jsonToken   `json:"user_tokens,omitempty"`
	Origin     *jsonBytes    `json:"origin,omitempty"`
	Body       *jsonBytes    `json:"body,omitempty"`
}

type jsonColumn struct {
	Index int    `json:"index"`
	Name  string `json:"name,omitempty"`
	State string `json:"state"`
	*jsonBytes
}

type jsonToken struct {
	Name  *jsonBytes `json:"name"`
	Value *jsonBytes `json:"value"`
}

// jsonBytes has text only if JSON can hold the bytes unaltered.
type jsonBytes struct {
	Text *string `json:"text,omitempty"`
	Hex  string  `json:"hex"`
	// FullLength is set if the bytes have been cut.
	FullLength int `json:"full_length,omitempty"`
}

type jsonDamage struct {
	jsonKind
	damage
}

// jsonLines prints frames for programs.
type jsonLines struct{ out *bufio.Writer }

func (j jsonLines) damage(bad damage) { writeJSON(j.out, jsonDamage{kindOf("damage"), bad}) }

func (j jsonLines) frame(in *file, f *trail.Frame) error {
	switch f.Kind {
	case trail.HeaderFrame:
		h := in.Header
		line := jsonHeader{
			jsonPlace: jsonPlace{kindOf("header"), f.At.RBA, f.Length}, Format: h.Format, Trail: h.Trail, Seqno: h.Seqno,
			Created: jsonTime(h.Created), Charset: h.Charset, AfterSerial: h.After, Inside: h.Inside, Copy: h.Copy,
			Encryption: h.Encryption, Origin: h.Origin, Size: in.Size(),
		}
		trailer, err := in.Trailer()
		if err != nil {
			return err
		}
		if line.Finished = trailer != nil; line.Finished {
			line.FirstTime, line.LastTime = jsonTime(trailer.FirstTime), jsonTime(trailer.LastTime)
			line.FirstCSN, line.LastCSN = trailer.FirstCSN, trailer.LastCSN
		}
		writeJSON(j.out, line)
	case trail.TableFrame:
		writeJSON(j.out, jsonDefinition{jsonPlace{kindOf("definition"), f.At.RBA, f.Length}, f.Table})
	case trail.RecordFrame:
		writeJSON(j.out, newJSONRecord(in, f))
	}
	return nil
}

func newJSONRecord(in *file, f *trail.Frame) jsonRecord {
	name, _ := tableOf(f)
	r := jsonRecord{
		jsonPlace: jsonPlace{kindOf("record"), f.At.RBA, f.Length},
		Op:        f.Op.String(), IOType: ioTypeOf(f), TransInd: transIndOf(f), Time: jsonTime(f.Time),
		Schema: name.Schema, Table: name.Name, CSN: in.csn(f), Serial: f.Serial, Loaded: f.Loaded, Whole: f.Attrs.Has(change.AttrWhole),
		Before: in.jsonRow(f.Table, f.Before), After: in.jsonRow(f.Table, f.After),
	}
	if f.First {
		r.XID = &f.XID
	}
	for _, t := range userTokensOf(f) {
		r.UserTokens = append(r.UserTokens, jsonToken{in.jsonBytes(t.name), in.jsonBytes(t.value)})
	}
	if origin := f.Attrs.Get(change.AttrOrigin); origin != nil {
		r.Origin = in.jsonBytes(origin)
	}
	if body := f.Attrs.Get(change.AttrBody); body != nil {
		r.Body = in.jsonBytes(body)
	}
	return r
}

var stateNames = [...]string{change.Absent: "absent", change.Null: "null", change.Present: "present"}

func (f *file) jsonRow(t *change.Table, row change.Row) (columns []jsonColumn) {
	for i, v := range row.Values(nil) {
		c := jsonColumn{Index: i, Name: t.Columns[i].Name, State: stateNames[v.State]}
		if v.State == change.Present {
			c.jsonBytes = f.jsonBytes(v.Data)
		}
		columns = append(columns, c)
	}
	return columns
}

func (f *file) jsonBytes(data []byte) *jsonBytes {
	b, text := new(jsonBytes), utf8.Valid(data)
	if end := f.longest; end > 0 && len(data) > end {
		for text && !utf8.RuneStart(data[end]) {
			end--
		}
		b.FullLength, data = len(data), data[:end]
	}
	if b.Hex = hex.EncodeToString(data); text {
		b.Text = new(string(data))
	}
	return b
}

func jsonTime(t change.Timestamp) string {
	if t == 0 {
		return ""
	}
	return t.Time().UTC().Format("2006-01-02T15:04:05.000000Z")
}

func writeJSON[T jsonHeader | jsonDefinition | jsonRecord | jsonDamage](out *bufio.Writer, line T) {
	encoded, err := json.Marshal(line)
	if err != nil {
		panic(fmt.Sprintf("logdump: encode %T: %v", line, err)) // these types always encode
	}
	// JSON allows DEL and the C1 controls unescaped, and terminals obey them.
	text := string(encoded)
	for i := strings.IndexFunc(text, unicode.IsControl); i >= 0; i = strings.IndexFunc(text, unicode.IsControl) {
		control, size := utf8.DecodeRuneInString(text[i:])
		fmt.Fprintf(out, `%s\u%04x`, text[:i], control)
		text = text[i+size:]
	}
	fmt.Fprintln(out, text)
}
