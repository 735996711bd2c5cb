package cli

import (
	"encoding/json"
	"os"
)

func printJSON[Report any](report Report) error {
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", "  ")
	return out.Encode(report)
}
