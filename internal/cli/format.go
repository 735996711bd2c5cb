package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

func printJSON[Report any](report Report) error {
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", "  ")
	return out.Encode(report)
}

func commas(n int64) string { return message.NewPrinter(language.English).Sprint(n) }

func formatLag(lag time.Duration) string {
	if lag < 10*time.Second {
		return lag.Round(time.Millisecond).String()
	}
	return lag.Round(time.Second).String()
}

func formatBytes(n int64) string {
	size, units := float64(n)/1024, "kMGT"
	for ; size >= 1024 && len(units) > 1; units = units[1:] {
		size /= 1024
	}
	return fmt.Sprintf("%.1f %cB", size, units[0])
}
