package eventtarget

import (
	"cmp"
	"slices"
	"strings"

	"strait/internal/change"
	"strait/internal/envelope"
	"strait/internal/extract"
	"strait/internal/human"
	"strait/internal/preflight"
)

// definitions are the kinds of thing that a source leaves out, and that no consumer could have used.
var definitions = []string{
	preflight.SequenceValues, preflight.LoneSequences, "functions", "routines", "events", "triggers", "rules", "grants", "row security policies",
	"checks on domains that are NOT VALID", "foreign keys to tables that are not replicated", "defaults that draw on a sequence",
}

// Survey checks that a source's columns can be encoded, and warns of what consumers will not see.
func Survey(source extract.Survey, format envelope.Format, vocabularies Vocabularies, report *preflight.Report) error {
	if len(source.Families) == 0 {
		return nil
	}
	vocabulary, err := vocabularies(source.Database)
	if err != nil {
		return err
	}
	for _, kind := range definitions {
		report.Carry(kind)
	}
	var partial, cascading, rounded, money []string
	for _, family := range source.Families {
		for _, t := range family.Tables {
			if !t.FullBefore && hasLargeValues(t) {
				partial = append(partial, family.Name.String())
			}
			for _, k := range t.Cascades {
				if k.Parent == t.Name && slices.ContainsFunc(source.Families, func(f extract.Family) bool { return f.Name == k.Child }) {
					cascading = append(cascading, k.Child.String())
				}
			}
		}
		for _, t := range family.Tables[:min(1, len(family.Tables))] { // partitions have the same columns
			surveyColumns(t, format, vocabulary, report)
			for i, c := range t.Columns {
				name := family.Name.String() + "." + c.Name
				if isMoney(c) {
					money = append(money, name)
				}
				if format.Decimals == envelope.AsDouble && slices.Contains(t.Key, i) && outgrowsDouble(c) {
					rounded = append(rounded, name)
				}
			}
		}
	}
	if len(partial) > 0 {
		report.Warn("When an update leaves a value of more than about 2 kB unchanged, the source's log omits it, and so its event lacks it. This can happen in %s. "+
			"ALTER TABLE ... REPLICA IDENTITY FULL prevents it, and gives events their whole old rows too.", human.Some(partial))
	}
	if len(cascading) > 0 {
		report.Warn("The source's log omits what foreign keys do, so consumers get no events for the rows of %s that ON DELETE or ON UPDATE changes. "+
			"Have the application change those rows itself, or consumers follow the parent's events.", human.Some(cascading))
	}
	if len(rounded) > 0 {
		report.Warn("With decimals=double, numbers of more than %d digits are rounded, so different rows may get the same key, and consumers and compaction then keep only one. "+
			"This can happen with %s. decimals=string or decimals=precise prevents it.", doubleDigits, human.Some(rounded))
	}
	if len(money) > 0 {
		report.Warn("Events have money with two digits after the point, whatever lc_monetary says. If its currency has another number of them, as the yen does, "+
			"consumers must scale %s by a power of ten.", human.Some(money))
	}
	return nil
}

func surveyColumns(t *change.Table, format envelope.Format, vocabulary envelope.Vocabulary, report *preflight.Report) {
	for _, name := range t.Computed {
		report.LeaveOut("generated columns", t.Family().String()+"."+name)
	}
	for _, c := range t.Columns {
		var err error
		if format.Layout == envelope.GoldenGate {
			_, err = vocabulary.ToNeutral(c)
		} else {
			_, err = vocabulary.Column(c, format.Decimals)
		}
		if err != nil {
			report.Problem("leave the table out with --exclude", "Column %s of %s cannot be put into events: %v.", c.Name, t.Family(), err)
		}
	}
}

// doubleDigits is how many decimal digits a double always keeps.
const doubleDigits = 15

func outgrowsDouble(c change.Column) bool {
	return isMoney(c) || c.Type.Kind == change.Decimal && (c.Type.Precision == 0 || c.Type.Precision > doubleDigits)
}

// isMoney finds the type whose stored number has no scale of its own.
func isMoney(c change.Column) bool {
	return strings.TrimSuffix(cmp.Or(c.Detail.Base, c.Native), "[]") == "money"
}

// hasLargeValues reports whether a column outside the key can be so long that the source stores it apart from its row.
func hasLargeValues(t *change.Table) bool {
	const shortText = 500 // characters, of up to four bytes
	for i, c := range t.Columns {
		switch kind := c.Type.Kind; {
		case slices.Contains(t.Key, i):
		case c.Type.Array, kind == change.JSON, kind == change.Geometry, kind == change.Other:
			return true
		case (kind == change.String || kind == change.Bytes) && (c.Type.Size == 0 || c.Type.Size > shortText):
			return true
		}
	}
	return false
}
