package mydb

import (
	"fmt"
	"testing"
)

func TestSequencesInADefault(t *testing.T) {
	for expression, want := range map[string]string{
		"nextval(`a`.`b``c`)": "[a.b`c]",
		"(nextval(`a`.`b`) + nextval(`a`.`b`) * nextval(`a`.`c`))": "[a.b a.c]",
		"concat('it\\'s nextval(`a`.`b`)',`nextval(`)":             "[]",
	} {
		if got := fmt.Sprint(SequencesIn(expression)); got != want {
			t.Errorf("%s draws on %s, not %s", expression, got, want)
		}
	}
}
