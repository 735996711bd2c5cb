package expr

import (
	"bytes"
	"cmp"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"strait/internal/change"
)

// A setting compiles one key of @GETENV.
type setting func(c *compiler) node

// environment has @GETENV's groups and their keys, but for OSVARIABLE. The empty key may be left out.
var environment = map[string]map[string]setting{
	"GGHEADER": {
		"OPTYPE": operationType, "COMMITTIMESTAMP": commitTime, "TABLENAME": tableName, "OBJECTNAME": tableName,
		"BEFOREAFTERINDICATOR": recordText(FactOperation, imageName), "TRANSACTIONINDICATOR": recordText(FactPlace, placeName),
	},
	"TRANSACTION": {
		"CSN": recordText(FactCSN, func(in *Input) string { return string(in.Header.CSN) }),
		"XID": transactionID, "TRANSACTIONID": transactionID, "TIMESTAMP": commitTime,
	},
	"RECORD": {
		"FILESEQNO": recordNumber(FactPosition, func(h *Header) (int64, bool) { return int64(h.Seqno), true }),
		"FILERBA":   recordNumber(FactPosition, func(h *Header) (int64, bool) { return h.RBA, true }),
	},
	"LASTERR": {
		"DBERRNUM": recordNumber(FactFailure, func(h *Header) (int64, bool) { return int64(failureOf(h).Number), h.Failure != nil }),
		"DBERRMSG": recordText(FactFailure, func(in *Input) string { return strings.ToValidUTF8(failureOf(in.Header).Message, "\uFFFD") }),
		"SQLSTATE": recordText(FactFailure, func(in *Input) string { return failureOf(in.Header).SQLState }),
		"ERRTYPE":  recordText(FactFailure, func(in *Input) string { return failureOf(in.Header).Type }),
		"OPTYPE":   operationType,
	},
	"GGENVIRONMENT": {
		"GROUPNAME": siteText(func(s Site) string { return s.Group }), "HOSTNAME": hostName,
		"PROCESSID": func(c *compiler) node {
			c.Facts |= FactClock
			return literalNode(change.Integer, strconv.Itoa(os.Getpid()))
		},
	},
	"GGFILEHEADER": {
		"DBNAME": databaseName, "DBVERSIONSTRING": databaseVersion,
		"DBTYPE":    siteText(func(s Site) string { return strings.ToUpper(s.Source.Engine) }),
		"DBCHARSET": siteText(func(s Site) string { return s.Source.Charset }),
	},
	"DBENVIRONMENT":           {"DBNAME": databaseName, "DBVERSION": databaseVersion},
	"LAG":                     {"": lag(time.Second), "SEC": lag(time.Second), "MSEC": lag(time.Millisecond), "MIN": lag(time.Minute)},
	"JULIANTIMESTAMP":         {"": julianNow(time.Second)},
	"JULIANTIMESTAMP_PRECISE": {"": julianNow(time.Microsecond)},
}

var (
	operationType   = recordText(FactOperation, operationName)
	transactionID   = recordNumber(FactXID, func(h *Header) (int64, bool) { return int64(h.XID), h.XID != 0 })
	databaseName    = siteText(func(s Site) string { return s.Source.Name })
	databaseVersion = siteText(func(s Site) string { return s.Source.Version })
)

func keyOf(call *syntax) string {
	if len(call.args) == 1 {
		return ""
	}
	return call.args[1].word()
}

func checkGetenv(call *syntax) *Error {
	for _, arg := range call.args {
		if err := checkLiteral(call, arg); err != nil {
			return err
		}
	}
	group, key := call.args[0].word(), keyOf(call)
	keys := environment[group]
	offered := strings.TrimPrefix(strings.Join(slices.Sorted(maps.Keys(keys)), ", "), ", ")
	switch {
	case keys == nil && group != "OSVARIABLE":
		return errorAt(call.args[0].start, "Strait's @GETENV has no group %.40q. It has %s and OSVARIABLE", group, strings.Join(slices.Sorted(maps.Keys(environment)), ", "))
	case len(call.args) > 2:
		return errorAt(call.args[2].start, "@GETENV takes a group and at most one key")
	case keys == nil && key == "":
		return errorAt(call.start, "OSVARIABLE needs a variable's name, as in @GETENV ('OSVARIABLE', 'REGION')")
	case keys == nil || keys[key] != nil:
		return nil
	case key == "":
		return errorAt(call.start, "%s needs a key: %s", group, offered)
	}
	return errorAt(call.args[1].start, "Strait's %s has no key %.40q. It has %s", group, key, cmp.Or(offered, "none"))
}

func (c *compiler) getenv(call *syntax) node {
	if keys := environment[call.args[0].word()]; keys != nil {
		return keys[keyOf(call)](c)
	}
	value, set := c.site.Env[call.args[1].text]
	if !set {
		if value, set = os.LookupEnv(call.args[1].text); !set {
			return stateNode(change.Null)
		}
	}
	return literalNode(change.String, value)
}

func siteText(get func(Site) string) setting {
	return func(c *compiler) node { return literalNode(change.String, get(c.site)) }
}

// recordText is NULL where get returns nothing.
func recordText(facts Facts, get func(*Input) string) setting {
	return func(c *compiler) node {
		c.Facts |= facts
		m := &c.machine
		return textNode(change.String, func() ([]byte, change.State) {
			text := get(m.in)
			if text == "" {
				return nil, change.Null
			}
			return m.keep(append(m.scratch, text...)), change.Present
		})
	}
}

func recordNumber(facts Facts, get func(*Header) (n int64, known bool)) setting {
	return func(c *compiler) node {
		c.Facts |= facts
		m := &c.machine
		return numberNode(true, func() (number, change.State) {
			if n, known := get(m.in.Header); known {
				return number{small: n}, change.Present
			}
			return number{}, change.Null
		})
	}
}

func failureOf(h *Header) Failure {
	if h.Failure == nil {
		return Failure{}
	}
	return *h.Failure
}

func operationName(in *Input) string {
	switch {
	case in.Op != change.OpUpdate:
		return in.Op.String()
	case in.KeyChanged:
		return "PK UPDATE"
	}
	return "SQL COMPUPDATE"
}

func imageName(in *Input) string {
	if in.IsBefore {
		return "BEFORE"
	}
	return "AFTER"
}

func placeName(in *Input) string {
	switch h := in.Header; {
	case h.First && h.Last:
		return "WHOLE"
	case h.First:
		return "BEGIN"
	case h.Last:
		return "END"
	}
	return "MIDDLE"
}

func tableName(c *compiler) node {
	return literalNode(change.String, cmp.Or(c.table.From, c.table.Name).String())
}

func hostName(c *compiler) node {
	c.Facts |= FactClock
	name, err := os.Hostname()
	if err != nil {
		return c.fail(&syntax{}, "@GETENV cannot learn the host's name: %v", err)
	}
	return literalNode(change.String, name)
}

func commitTime(c *compiler) node {
	c.Facts |= FactTime
	m := &c.machine
	layout, _ := parseFormat(nil, &syntax{form: textForm, text: "YYYY-MM-DD HH:MI:SS.FFFFFF"})
	return textNode(change.Instant, func() ([]byte, change.State) {
		if m.in.Header.Time == 0 {
			return nil, change.Null
		}
		return m.keep(layout.append(m.scratch, m.in.Header.Time.Time().UTC())), change.Present
	}).withScale(6)
}

func lag(unit time.Duration) setting {
	return recordNumber(FactTime|FactClock, func(h *Header) (int64, bool) {
		return int64(max(0, time.Since(h.Time.Time())) / unit), h.Time != 0
	})
}

func julianNow(unit time.Duration) setting {
	return recordNumber(FactClock, func(*Header) (int64, bool) {
		return time.Now().Truncate(unit).UnixMicro() + julianEpochTime, true
	})
}

func checkToken(call *syntax) *Error { return checkLiteral(call, call.args[0]) }

func (c *compiler) token(call *syntax) node {
	c.Facts |= FactTokens
	m, wanted := &c.machine, []byte(call.args[0].text)
	return textNode(change.String, func() ([]byte, change.State) { return findToken(m.in.Attrs, wanted) })
}

// findToken takes the last of a name, so that a Pump's token replaces an Extract's.
func findToken(attrs change.Attrs, wanted []byte) (found []byte, state change.State) {
	state = change.Null
	for tag, attr := range attrs.All() {
		if name, value, _ := bytes.Cut(attr, []byte{0}); tag == change.AttrUserToken && bytes.EqualFold(name, wanted) {
			found, state = value, change.Present
		}
	}
	return found, state
}
