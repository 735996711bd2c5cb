package params

// roleFindings wait until it is known whether an Extract's file is a Pump's.
type roleFindings struct{ ifPump, ifCapture findings }

// noteRole finds what depends on whether the file is a Pump's. A file that says which it is has the findings at once.
func (p *parser) noteRole(start token) {
	pump, capture := &p.file.role.ifPump, &p.file.role.ifCapture
	reading := p.file.Process.Task || p.has("INITIALLOAD")
	if p.has("PASSTHRU") {
		pump = p.findings
	} else if reading {
		capture = p.findings
	}
	for _, name := range []string{"INITIALLOAD", "SOURCEISTABLE", "EXTFILE"} {
		if p.has(name) {
			pump.errorf(p.given[name], "%s is for an Extract that reads a database, and not for a Pump. A load in its trail travels through the Pump", name)
		}
	}
	for _, name := range []string{"USERIDALIAS", "SOURCEDB", "TARGETDB", "USERID"} {
		if p.has(name) {
			pump.warnf(p.given[name], "%s does nothing here. A Pump connects to no database.", name)
			return
		}
	}
	capture.errorf(start, "the file gives no connection. Add USERIDALIAS, or SOURCEDB. Only a Pump, which is added with EXTTRAILSOURCE, needs none")
}

// OnlyForPump reports whether an Extract's file has PASSTHRU, or no connection.
func (f *File) OnlyForPump() bool { return f.Extract.Passthru || f.role.ifCapture.failures > 0 }

// CheckRole finishes the checking of an Extract's file, for a Pump or for a group that
// captures. It may add to Warnings.
func (f *File) CheckRole(pump bool) error {
	found := f.role.ifCapture
	if pump {
		found = f.role.ifPump
	}
	if f.Warnings = append(f.Warnings, found.warnings...); found.failures > 0 {
		return found.sortedErrors()
	}
	return nil
}
