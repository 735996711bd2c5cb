package params

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A class says what Strait does with a parameter or an option.
type class int

const (
	works   class = iota
	ignored       // accepted with a warning, as it cannot change the data
	refused
)

// kinds are the files that a parameter belongs in.
type kinds []Kind

var (
	inExtract  = kinds{ExtractFile}
	inReplicat = kinds{ReplicatFile}
	inGroups   = kinds{ExtractFile, ReplicatFile}
	inManager  = kinds{ManagerFile}
	inGlobals  = kinds{GlobalsFile}
	inAll      = kinds{ExtractFile, ReplicatFile, ManagerFile, GlobalsFile}
)

func (k kinds) String() string {
	names := make([]string, len(k))
	for i, kind := range k {
		names[i] = string(kind)
	}
	return strings.Join(names, ", ")
}

// A parameter is one row of the catalog.
type parameter struct {
	names string // with spaces between them
	class class
	in    kinds
	// usage is what follows the name. If it is empty, nothing may.
	usage string
	// text says what it does, why it does nothing, or why it is refused and what to use.
	text    string
	options []option
	clauses []clause // the options of TABLE or MAP, with their readers
	// read takes the arguments. It is nil if they leave nothing to record.
	read func(*statement)
	// In the files of idleIn it is accepted, with idleText as a warning.
	idleIn    kinds
	idleText  string
	semicolon bool // it runs over lines, to a semicolon
	private   bool // it may hold a password
}

// An option is a keyword among a parameter's arguments.
type option struct {
	names string
	class class
	usage string // a word for each value; "..." after one that may be several
	text  string
}

func (p *parameter) optionNames() (names []string) {
	for _, o := range p.options {
		names = append(names, strings.Fields(o.names)...)
	}
	return names
}

// catalog drives the parser, HELP and docs/reference/parameters.md.
var catalog = slices.Concat(working, switchParameters, loopParameters, ddlParameters, sequenceParameters, heartbeatParameters, errorParameters, pumpParameters, limitParameters, networkParameters, tuningParameters, encryptionParameters,
	inClass(ignored, ignoredParameters), inClass(refused, refusedParameters))

func inClass(c class, parameters []parameter) []parameter {
	for i := range parameters {
		parameters[i].class = c
	}
	return parameters
}

var byName = func() map[string]*parameter {
	index := map[string]*parameter{}
	for i := range catalog {
		for name := range strings.FieldsSeq(catalog[i].names) {
			index[name] = &catalog[i]
		}
	}
	return index
}()

var sortedNames = slices.Sorted(maps.Keys(byName))

func lookUp(name string) *parameter { return byName[strings.ToUpper(name)] }

// Names lists every parameter that Strait knows, refused ones too, in order.
func Names() []string { return slices.Clone(sortedNames) }

var classLabels = map[class]string{ignored: "Accepted with a warning. ", refused: "Refused. "}

// Help describes a parameter, in lines that fit a terminal.
func Help(name string) (text string, found bool) {
	p := lookUp(name)
	if p == nil {
		return "", false
	}
	lines := slices.Concat(wrap("", strings.ToUpper(name)+" "+p.usage), []string{""}, wrap("  ", classLabels[p.class]+p.text))
	if p.class != refused {
		lines = append(lines, fmt.Sprintf("  For: %s.", p.in))
	}
	if p.idleIn != nil {
		lines = append(lines, wrap("  ", fmt.Sprintf("It does nothing for %s. %s", p.idleIn, p.idleText))...)
	}
	for _, o := range p.options {
		if o.text != "" {
			lines = slices.Concat(lines, []string{""}, wrap("  ", strings.ReplaceAll(o.names, " ", " | ")+" "+o.usage), wrap("      ", classLabels[o.class]+o.text))
		}
	}
	return strings.Join(lines, "\n"), true
}

func wrap(indent, text string) (lines []string) {
	const width = 79
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, indent+word)
		}
	}
	return lines
}
