package group

import (
	"strings"
	"testing"

	"strait/internal/params"
)

func TestCheckURLsRefusesOnlyUnknownSchemes(t *testing.T) {
	for database, want := range map[string]string{
		"":                         "",
		"shop@db:5432":             "",
		"mysql://db/shop":          "", // USERID may give the user
		"oracle://u:secret@db/pdb": "Oracle Database, which is not supported yet",
		"db2://u:secret@db/shop":   "it must look like postgres://",
	} {
		file := &params.File{Kind: params.ExtractFile}
		file.Process.Login.Database = database
		_, err := CheckURLs("", file)
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret")) {
			t.Errorf("%q: got %v, want %q", database, err, want)
		}
	}
}
