package test

import (
	"flag"
	"testing"

	"strait/internal/testkit/suite"
)

const patience = suite.Patience

var thorough = flag.Bool("all", false, "run every combination and kill, and not a covering subset")

var (
	straitBinary = suite.Binary
	must         = suite.Must
	eventually   = suite.Eventually
	onlyThorough = suite.OnlyWith(thorough)
	finish       = suite.Finish
)

func TestMain(m *testing.M) { suite.Main(m) }
