package dialect

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/roce-host/roce-host/internal/fabric"
)

// decisiveLead ends the search: no banner or stray line puts a dialect so far ahead.
const decisiveLead = 2 * fabric.Proof

// A detector holds the signs of every dialect, so that one pass over a file serves them all.
type detector struct {
	dialects []*fabric.Dialect
	signs    [256][]*sign // The index is the sign's first byte, in lower case.
}

// A sign is a [fabric.Sign] that is ready to be matched.
type sign struct {
	parts   []string // These are the pieces of text between the stars.
	weight  int
	dialect int // This is an index into the detector's dialects.
}

// newDetector returns a detector for files in the vendors' own letter case or, if lowered, for files that have been
// put in lower case. A strong sign is then only a hint, since its letter case may be all that sets it apart.
func newDetector(lowered bool) *detector {
	x := &detector{dialects: append(All(), foreignSystems()...)}
	for i, d := range x.dialects {
		for _, s := range d.Signs {
			if lowered {
				s.Start = strings.ToLower(s.Start)
			}
			if lowered && s.Weight == fabric.Strong {
				s.Weight = fabric.Hint
			}
			first := firstByte(s.Start)
			x.signs[first] = append(x.signs[first], &sign{strings.Split(s.Start, "*"), s.Weight, i})
		}
	}
	return x
}

var (
	exactCase = sync.OnceValue(func() *detector { return newDetector(false) })
	lowerCase = sync.OnceValue(func() *detector { return newDetector(true) })
)

// firstByte returns the first byte of some text, in lower case.
func firstByte(s string) byte {
	if 'A' <= s[0] && s[0] <= 'Z' {
		return s[0] + 'a' - 'A'
	}
	return s[0]
}

// recognize asks the dialects that are not made of lines, either the binary ones or the others. It returns nil if
// none claims the file.
func recognize(content string, binary bool) *fabric.Dialect {
	for _, d := range exactCase().dialects {
		if d.Recognize != nil && d.Binary == binary && d.Recognize(content) {
			return d
		}
	}
	return nil
}

var errUnknownDialect = errors.New("this is no switch configuration or capture of a known dialect; " +
	"if it is one, name it with --dialect")

// detect returns the dialect of a text file, and whether the file has proof of it. It refuses to choose between two
// that are about equally likely, and to go by lines that many systems have.
func detect(content string) (d *fabric.Dialect, proven bool, err error) {
	if d := recognize(content, false); d != nil {
		return d, true, nil
	}
	dialects := exactCase().dialects
	scores := exactCase().score(content)
	if slices.Max(scores) < fabric.Strong { // The file may have been typed in another letter case.
		for i, score := range lowerCase().score(strings.ToLower(content)) {
			scores[i] += score
		}
	}
	best, second := leaders(scores)
	switch d := dialects[best]; {
	case scores[best] == 0:
		return nil, false, errUnknownDialect
	case scores[best] == scores[second]:
		return nil, false, fmt.Errorf("this could be %s or %s; say which with --dialect", d.Name, dialects[second].Name)
	case scores[best] < fabric.Strong:
		return nil, false, fmt.Errorf("this has too little to tell its dialect by; if it is %s, say so with --dialect",
			d.Name)
	case d.Read == nil:
		return nil, false, fmt.Errorf("this is from %s, which has no dialect; describe its ports in JSON", d.Name)
	}
	return dialects[best], scores[best] >= fabric.Proof, nil
}

// score returns, for each dialect, the sum of the weights of its signs in the file. Each sign counts once.
func (x *detector) score(content string) []int {
	scores := make([]int, len(x.dialects))
	found := map[*sign]bool{}
	try := func(line string, first byte) {
		for _, s := range x.signs[first] {
			if s.matches(line) && !found[s] {
				found[s] = true
				scores[s.dialect] += s.weight
			}
		}
	}
	for line := range strings.Lines(content) {
		bare := strings.TrimLeft(line, " \t")
		if len(bare) < 2 {
			continue
		}
		for _, start := range [...]string{line, bare, afterPrompt(bare)} {
			if start != "" {
				try(start, firstByte(start))
			}
		}
		try(bare, '*')
		if best, second := leaders(scores); scores[best]-scores[second] >= decisiveLead {
			break
		}
	}
	return scores
}

func (s *sign) matches(line string) bool {
	rest, ok := strings.CutPrefix(line, s.parts[0])
	for i := 1; ok && i < len(s.parts); i++ {
		_, rest, ok = strings.Cut(rest, s.parts[i])
	}
	return ok
}

// leaders returns the indexes of the highest score and of the next.
func leaders(scores []int) (best, second int) {
	best, second = 0, 1
	for i := 1; i < len(scores); i++ {
		if scores[i] > scores[best] {
			best, second = i, best
		} else if scores[i] > scores[second] {
			second = i
		}
	}
	return best, second
}

// afterPrompt gives what follows "leaf1(config)#", "[~leaf1]", "<leaf1>" or "me@leaf1:~$", or "".
func afterPrompt(line string) string {
	const longestPrompt = 80
	ends := "#>$"
	if strings.HasPrefix(line, "[") {
		ends = "]"
	}
	head := line[:min(len(line), longestPrompt)]
	for i := range len(ends) {
		if end := strings.IndexByte(head, ends[i]); end > 0 {
			return strings.TrimLeft(line[end+1:], " ")
		}
	}
	return ""
}
