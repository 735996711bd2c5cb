package kafka

import (
	"flag"
	"fmt"
	"sync/atomic"
	"testing"

	"strait/internal/testkit/suite"
)

const patience = suite.Patience

var thorough = flag.Bool("all", false, "run the long forms, with many more kills")

var (
	must           = suite.Must
	eventually     = suite.Eventually
	onlyThorough   = suite.OnlyWith(thorough)
	requirePhrases = suite.RequirePhrases
)

func TestMain(m *testing.M) { suite.Main(m) }

var nameCount atomic.Int64

// newName returns a name for a database, a topic or a prefix that no other test has, and that begins no other name.
func newName() string { return fmt.Sprintf("test%04d", nameCount.Add(1)) }
