package params

import (
	"fmt"
	"testing"
)

func TestSequenceStatements(t *testing.T) {
	file := mustLoad(t, "a", leastExtract+"sequence hr.*;\r\nSEQUENCE\n  \"Odd name\";")
	requireEqual(t, fmt.Sprint(file.Extract.Sequences), `[hr.* "Odd name"]`)
	requireDiagnostics(t, loadErrors(t, "a", leastExtract+"SEQUENCE;"), "a:5:1: SEQUENCE needs")
	requireDiagnostics(t, mustLoad(t, "a", "REPLICAT a\nUSERIDALIAS b\nSEQUENCE hr.*;\nMAP hr.*, TARGET hr.*;").Warnings, "a:3:1: SEQUENCE does nothing here")
}
