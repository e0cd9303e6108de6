package text

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate of which name is most likely a misspelling.
func Nearest(name string, candidates []string) string {
	const longestCompared = 64 // The time to find a distance grows with the product of the lengths.
	if len(candidates) == 0 {
		return ""
	}
	name = strings.ToLower(name[:min(len(name), longestCompared)])
	distances := Map(candidates, func(c string) int { return levenshtein.ComputeDistance(name, strings.ToLower(c)) })
	return candidates[slices.Index(distances, slices.Min(distances))]
}

// CutAmount takes a quantity such as "2.5 Gbit" apart into its number and its unit, which may be empty.
func CutAmount(quantity string) (amount float64, unit string, ok bool) {
	unit = strings.TrimLeft(quantity, "0123456789.")
	amount, err := strconv.ParseFloat(strings.TrimSuffix(quantity, unit), 64)
	return amount, strings.TrimSpace(unit), err == nil
}

// Count gives "1 port" or "8 ports".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// OnOff gives "on" or "off".
func OnOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}
