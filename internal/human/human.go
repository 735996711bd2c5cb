// Package human words counts, lists, sizes and durations for people to read. What scripts read has plain numbers.
package human

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Number writes 1234567 as 1,234,567.
func Number[N ~int | ~int64 | ~uint64](n N) string {
	return message.NewPrinter(language.English).Sprintf("%d", n)
}

// Count puts a number before a noun whose plural ends in s, as in "1 table" and "2,000 tables".
func Count[N ~int | ~int64 | ~uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// MostNamed is how many things a sentence lists.
const MostNamed = 10

// Some lists the first few names in alphabetical order, each once.
func Some(names []string) string {
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) > MostNamed {
		return strings.Join(names[:MostNamed], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}

// Size gives bytes to a tenth of the largest unit that they fill, as in "4 MB" and "1.5 GB". A kB is 1,024 bytes.
func Size(bytes int64) string {
	size, units := float64(bytes)/1024, "kMGT"
	for ; size >= 1024 && len(units) > 1; units = units[1:] {
		size /= 1024
	}
	return fmt.Sprintf("%g %cB", math.Round(size*10)/10, units[0])
}

// Duration gives a short time to the millisecond, and a longer one to the second.
func Duration(d time.Duration) string {
	if d < 10*time.Second {
		return d.Round(time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

// Clock gives a duration as HH:MM:SS. The hours may pass 99.
func Clock(d time.Duration) string {
	seconds := int64(max(d, 0) / time.Second)
	return fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
}
