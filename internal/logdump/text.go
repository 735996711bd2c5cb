package logdump

import (
	"bufio"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"strait/internal/change"
	"strait/internal/event"
	"strait/internal/trail"
)

// A level is how much of something is shown.
type level uint8

const (
	off level = iota
	on
	full // DETAIL DATA, or DETAIL after another command
)

// A display prints frames for people.
type display struct {
	out *bufio.Writer // which keeps a write's error for Flush

	fileHeader, recordHeader, columns, userTokens, ggsTokens level
	// longest is how many bytes of a value are shown, or 0 for all.
	longest int
}

// line prints one line. Nothing in it can steer a terminal or begin another.
func (d *display) line(format string, args ...any) {
	fmt.Fprintln(d.out, event.OneLine(fmt.Sprintf(format, args...)))
}

func (d *display) damage(bad damage) {
	d.line("")
	d.line("Bad record found at RBA %d of %s: %s", bad.RBA, bad.File, bad.Reason)
	if bad.Skipped > 0 {
		d.line("Skipped %d bytes, to RBA %d", bad.Skipped, bad.RBA+bad.Skipped)
	}
}

func (d *display) frame(in *file, f *trail.Frame) error {
	d.line("")
	switch f.Kind {
	case trail.HeaderFrame:
		d.title(f, in.Header.Created, "FileHeader")
		if d.line("Name: *FileHeader*"); d.fileHeader > off {
			return d.header(in)
		}
	case trail.TrailerFrame:
		d.title(f, f.Span.LastTime, "FileTrailer")
		d.line("Name: *FileTrailer*")
	case trail.UnknownFrame:
		d.title(f, 0, "Unknown")
	case trail.TableFrame:
		d.heading(in, f)
		d.definition(f.Table)
	case trail.RecordFrame:
		d.heading(in, f)
		d.image("Before", f, f.Before)
		d.image("After ", f, f.After)
		d.body(f)
		d.tokens(in, f)
	}
	return nil
}

func formatTime(t change.Timestamp) string {
	if t == 0 {
		return "0000/00/00 00:00:00.000.000"
	}
	return fmt.Sprintf("%s.%03d", t.Time().Format("2006/01/02 15:04:05.000"), t.Time().Nanosecond()/1000%1000)
}

func (d *display) title(f *trail.Frame, at change.Timestamp, kind string) {
	d.line("%s %-20s Len %5d RBA %d", formatTime(at), kind, f.Length, f.At.RBA)
}

func (d *display) heading(in *file, f *trail.Frame) {
	kind := ioTypeOf(f)
	if d.recordHeader > off {
		image := 'A'
		if f.Op == change.OpDelete {
			image = 'B'
		}
		d.line("%s", strings.Repeat("_", 67))
		d.line("Hdr-Ind    :     E  (x45)     Partition  :     .  (x0c)")
		d.line("UndoFlag   :     .  (x00)     BeforeAfter:     %c  (x%02x)", image, image)
		d.line("RecLength  : %5d  %-9s IO Time    : %s", f.Length, fmt.Sprintf("(x%04x)", f.Length), formatTime(f.Time))
		d.line("IOType     : %5d  (x%02x)     OrigNode   :   255  (xff)", kind, uint8(kind))
		d.line("TransInd   :     .  (x%02x)     FormatType :     R  (x52)", transIndOf(f))
		d.line("SyskeyLen  :     0  (x00)     Incomplete :     .  (x00)")
		d.line("AuditRBA   :          0       AuditPos   : 0")
		d.line("Continued  :     N  (x00)     RecCount   :     1  (x01)")
		d.line("")
	}
	d.title(f, f.Time, kind.String())
	switch name, known := tableOf(f); {
	case f.Undefined != nil:
		d.line("Name: ?  (its definition at RBA %d is damaged)", f.Definition)
	case f.Table != nil:
		d.line("Name: %s  (TDR Index: %d)", name, in.tableIndex(f.Definition))
	case known:
		d.line("Name: %s", name)
	default:
		d.line("Name:")
	}
}

func (d *display) definition(t *change.Table) {
	if d.columns == off {
		return
	}
	d.line("Definition version %d", t.Version)
	for i, c := range t.Columns {
		notes := ""
		if c.NotNull {
			notes += ", not null"
		}
		if slices.Contains(t.Key, i) {
			notes += ", key"
		}
		d.line("Column %5d (x%04x)  %s  %s%s", i, i, c.Name, c.Native, notes)
	}
}

func (d *display) image(which string, f *trail.Frame, row change.Row) {
	if len(row) == 0 {
		return
	}
	if d.line("%s Image:", which); d.columns == off {
		d.hex(row)
		return
	}
	for i, v := range row.Values(nil) {
		name := f.Table.Columns[i].Name
		if f.Undefined != nil {
			name = fmt.Sprint("#", i)
		}
		column := fmt.Sprintf("Column %5d (x%04x), Len %5d (x%04x)  %s", i, i, len(v.Data), len(v.Data), name)
		switch v.State {
		case change.Absent:
			d.line("%s is absent", column)
		case change.Null:
			d.line("%s is NULL", column)
		case change.Present:
			if d.line("%s = %s", column, d.quote(v.Data)); d.columns == full {
				d.hex(v.Data)
			}
		}
	}
}

func (d *display) tokens(in *file, f *trail.Frame) {
	if tokens := userTokensOf(f); d.userTokens > off && len(tokens) > 0 {
		d.line("")
		d.line("User tokens:")
		for _, t := range tokens {
			d.token(d.userTokens, string(t.name), d.quote(t.value), t.value)
		}
	}
	if d.ggsTokens == off {
		return
	}
	d.line("")
	d.line("GGS tokens:")
	plain := func(name, value string) { d.token(d.ggsTokens, name, value, []byte(value)) }
	if csn := in.csn(f); csn != "" {
		plain("LOGCSN", string(csn))
	} else {
		d.field("LOGCSN", "none: no commit found")
	}
	if f.First {
		plain("TRANID", fmt.Sprint(f.XID))
		plain("SERIAL", fmt.Sprint(f.Serial))
	}
	if origin := f.Attrs.Get(change.AttrOrigin); origin != nil {
		d.token(d.ggsTokens, "ORIGIN", d.quote(origin), origin)
	}
	if f.Loaded {
		plain("LOADED", "yes")
	}
	if f.Attrs.Has(change.AttrWhole) {
		plain("WHOLE", "yes")
	}
}

func (d *display) token(detail level, name, text string, data []byte) {
	if d.field(name, text); detail == full {
		d.hex(data)
	}
}

func (d *display) field(name, value string) { d.line("  %-16s: %s", name, value) }

func (d *display) cut(data []byte) []byte {
	if d.longest > 0 && len(data) > d.longest {
		return data[:d.longest]
	}
	return data
}

func (d *display) quote(data []byte) string {
	shown := d.cut(data)
	if len(shown) < len(data) {
		return strconv.Quote(string(shown)) + "..."
	}
	return strconv.Quote(string(shown))
}

func (d *display) hex(data []byte) {
	const perLine = 20
	shown := d.cut(data)
	for chunk := range slices.Chunk(shown, perLine) {
		var digits []byte
		for pair := range slices.Chunk(chunk, 2) {
			digits = fmt.Appendf(digits, " %x", pair)
		}
		text := slices.Clone(chunk)
		for i, b := range text {
			if b < ' ' || b > '~' {
				text[i] = '.'
			}
		}
		d.line("%-*s | %s", perLine/2*5, digits, text)
	}
	if more := len(data) - len(shown); more > 0 {
		d.line(" ... %d more bytes; RECLEN 0 shows all", more)
	}
}

// header prints the file's header, which must be intact, and what its trailer adds.
func (d *display) header(in *file) error {
	trailer, err := in.Trailer()
	if err != nil {
		return err
	}
	h := in.Header
	d.line("TrailInfo")
	d.field("Format", fmt.Sprint(h.Format))
	d.field("Trail", string(h.Trail))
	d.field("SeqNo", fmt.Sprint(h.Seqno))
	d.field("CreationTime", formatTime(h.Created))
	d.field("Charset", h.Charset)
	d.field("AfterSerial", fmt.Sprint(h.After))
	if e := h.Encryption; e != nil {
		d.field("Encryption", fmt.Sprintf("%s, master key %s version %d (ID %s)", e.Cipher, e.KeyName, e.KeyVersion, e.KeyID))
	}
	if trailer == nil {
		d.field("FileSize", fmt.Sprintf("%d so far; the file has no trailer", in.Size()))
	} else {
		d.field("FileSize", fmt.Sprint(trailer.Size))
		d.field("FirstCSN", string(trailer.FirstCSN))
		d.field("LastCSN", string(trailer.LastCSN))
		d.field("FirstIOTime", formatTime(trailer.FirstTime))
		d.field("LastIOTime", formatTime(trailer.LastTime))
	}
	d.line("MachineInfo")
	d.field("Sysname", h.OS)
	d.field("Nodename", h.Host)
	d.field("Hardware", h.Hardware)
	d.line("DatabaseInfo")
	d.field("Vendor", h.Database.Engine)
	d.field("Name", h.Database.Name)
	d.field("Identity", h.Database.Identity)
	d.field("Charset", h.Database.Charset)
	d.field("VerString", h.Database.Version)
	d.line("ProducerInfo")
	d.field("Name", h.Group)
	d.field("VerString", "Strait "+h.Release)
	return nil
}
