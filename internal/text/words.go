package text

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate that name is most likely a slip for.
func Nearest(name string, candidates []string) string {
	const longestCompared = 64 // the distance is quadratic
	name = strings.ToLower(name[:min(len(name), longestCompared)])
	best, least := "", -1
	for _, c := range candidates {
		if d := levenshtein.ComputeDistance(name, strings.ToLower(c)); least < 0 || d < least {
			best, least = c, d
		}
	}
	return best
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
