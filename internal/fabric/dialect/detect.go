package dialect

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/roce-host/roce-host/internal/fabric"
)

// decisiveLead ends the search: no banner or stray line gives a dialect so much.
const decisiveLead = 2 * fabric.Proof

// An index has every dialect's signs, by their first byte, so that one pass serves them all.
type index struct {
	dialects []*fabric.Dialect
	signs    [256][]sign
	count    int
}

type sign struct {
	parts           []string // between the stars
	weight          int
	dialect, serial int
}

var built struct {
	sync.Once
	*index
}

func detector() *index {
	built.Do(func() {
		x := &index{dialects: All()}
		for i, d := range x.dialects {
			for _, s := range d.Signs {
				first := lower(s.Start[0])
				x.signs[first] = append(x.signs[first], sign{strings.Split(s.Start, "*"), s.Weight, i, x.count})
				x.count++
			}
		}
		built.index = x
	})
	return built.index
}

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

func (x *index) recognize(content string, binary bool) *fabric.Dialect {
	for _, d := range x.dialects {
		if d.Recognize != nil && d.Binary == binary && d.Recognize(content) {
			return d
		}
	}
	return nil
}

func (x *index) detect(content string) (*fabric.Dialect, error) {
	if d := x.recognize(content, false); d != nil {
		return d, nil
	}
	scores := x.score(content, false)
	if slices.Max(scores) < fabric.Strong { // as when it was typed in another letter case
		for i, score := range x.score(strings.ToLower(content), true) {
			scores[i] += score
		}
	}
	best, second := leaders(scores)
	switch scores[best] {
	case 0:
		return nil, errors.New("this is no switch configuration or capture of a known dialect; if it is one, name it with --dialect")
	case scores[second]:
		return nil, fmt.Errorf("this could be %s or %s; say which with --dialect", x.dialects[best].Name, x.dialects[second].Name)
	}
	return x.dialects[best], nil
}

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

// score adds up each dialect's signs. If lowered, content is in lower case.
func (x *index) score(content string, lowered bool) []int {
	scores, found := make([]int, len(x.dialects)), make([]bool, x.count)
	changed := false
	try := func(line string, signs []sign) {
		for i := range signs {
			if s := &signs[i]; !found[s.serial] && s.matches(line, lowered) {
				found[s.serial], changed = true, true
				if scores[s.dialect] += s.weight; lowered && s.weight == fabric.Strong { // its letter case may be all that sets it apart
					scores[s.dialect] -= fabric.Strong - fabric.Hint
				}
			}
		}
	}
	for line := range strings.Lines(content) {
		bare := strings.TrimLeft(line, " \t")
		if len(bare) < 2 {
			continue
		}
		if len(bare) < len(line) {
			try(line, x.signs[line[0]])
		}
		for _, start := range [...]string{bare, afterPrompt(bare)} {
			if start != "" {
				try(start, x.signs[lower(start[0])])
			}
		}
		try(bare, x.signs['*'])
		if changed {
			if best, second := leaders(scores); scores[best]-scores[second] >= decisiveLead {
				break
			}
			changed = false
		}
	}
	return scores
}

func (s *sign) matches(line string, lowered bool) bool {
	for i, part := range s.parts {
		if lowered {
			part = strings.ToLower(part)
		}
		var ok bool
		if i == 0 {
			line, ok = strings.CutPrefix(line, part)
		} else {
			_, line, ok = strings.Cut(line, part)
		}
		if !ok {
			return false
		}
	}
	return true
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
