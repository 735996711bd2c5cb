package params

import (
	"errors"
	"testing"
	"time"

	"strait/internal/pump"
)

// leastPump lacks its host. A test's own lines begin at line 4.
const leastPump = "EXTRACT p\nRMTTRAIL ./dirdat/bb\nTABLE *.*;\n"

func TestRemoteHost(t *testing.T) {
	for lines, want := range map[string]Remote{
		"RMTHOST db2":                                         {Address: "db2:7809"},
		"rmthost 10.0.0.2 mgrport 7810 compress":              {Address: "10.0.0.2:7810", Compress: true},
		"RMTHOST ::1, PORT 1":                                 {Address: "[::1]:1"},
		"RMTHOSTOPTIONS TIMEOUT 30\nRMTHOST [fe80::1%eth0]":   {Address: "[fe80::1%eth0]:7809", Timeout: 30 * time.Second},
		"RMTHOST h, ENCRYPT AES256 KEYNAME k, TCPBUFSIZE 100": {Address: "h:7809"},
	} {
		file := mustLoad(t, "a", leastPump+lines)
		requireEqual(t, file.Extract.Remote, want)
		requireEqual(t, file.Process.Trail, "./dirdat/bb")
	}
	requireEqual(t, []time.Duration{shortestSilence * time.Second, longestSilence * time.Second}, []time.Duration{pump.ShortestTimeout, pump.LongestTimeout})
}

func TestRemoteMistakes(t *testing.T) {
	for lines, want := range map[string]string{
		"":                                   "a:2:1: RMTTRAIL needs a host",
		"RMTHOST h:7809":                     "a:4:9: RMTHOST takes a host's name or address alone",
		"RMTHOST MGRPORT 7809":               "a:4:9: RMTHOST needs a host first",
		"RMTHOST h, TIMEOUT 1":               "a:4:20: RMTHOST needs a whole number from 2 to 1800",
		"RMTHOST h, MGRPORT 1, PORT 2":       "a:4:23: only one MGRPORT or PORT",
		"RMTHOST h, SOCKSPROXY s:1080":       "a:4:12: SOCKSPROXY is refused",
		"RMTHOST h\nRMTHOST i":               "a:5:1: only one RMTHOST",
		"RMTHOST h\nEXTTRAIL aa":             "a:5:1: only one EXTTRAIL or RMTTRAIL or EXTFILE",
		"RMTHOST h\nPASSTHRU\nINITIALLOAD":   "a:6:1: INITIALLOAD is for an Extract that reads a database",
		"RMTHOST h\nUSERID u\nSOURCEISTABLE": "a:2:1: RMTTRAIL is refused in a one-off load",
	} {
		requireDiagnostics(t, loadErrors(t, "a", leastPump+lines), want)
	}
}

func TestHostWithoutRemoteTrail(t *testing.T) {
	file := mustLoad(t, "a", leastExtract+"RMTHOST h")
	requireEqual(t, file.Extract.Remote, Remote{})
	requireDiagnostics(t, file.Warnings, "a:5:1: RMTHOST does nothing here")
}

func TestOnlyAPumpNeedsNoLogin(t *testing.T) {
	file := mustLoad(t, "a", leastPump+"RMTHOST h")
	requireEqual(t, file.OnlyForPump(), true)
	requireEqual(t, file.CheckRole(true), nil)
	problems, _ := errors.AsType[Errors](file.CheckRole(false))
	requireDiagnostics(t, problems, "a:1:1: the file gives no connection")

	file = mustLoad(t, "a", leastExtract)
	requireEqual(t, file.OnlyForPump(), false)
	requireEqual(t, file.CheckRole(true), nil)
	requireDiagnostics(t, file.Warnings, "a:2:1: USERIDALIAS does nothing here")
}

func TestPurgeUntilApplied(t *testing.T) {
	file := mustLoad(t, "mgr.prm", "PURGEOLDEXTRACTS ./dirdat/*, USECHECKPOINTS, UNTILAPPLIED")
	requireEqual(t, file.Manager.Purges, []Purge{{Trails: "./dirdat/*", KeepFiles: 1, UntilApplied: true}})
}
