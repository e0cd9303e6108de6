package cli

import (
	"iter"
	"math/bits"
	"strings"
)

// A Set holds numbers from 0 to 63: priorities, queues or DSCPs.
type Set uint64

// Has reports whether n is in the set.
func (s Set) Has(n int) bool { return s>>n&1 != 0 }

// All yields the set in rising order.
func (s Set) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := uint64(s); rest != 0; rest &= rest - 1 {
			if !yield(bits.TrailingZeros64(rest)) {
				return
			}
		}
	}
}

// ParseSet reads text that is a list of numbers up to most, and nothing else.
func ParseSet(text string, most int) (set Set, ok bool) {
	words := strings.Fields(text)
	taken := readList(words, Span{0, most}, cutNumber, func(s Span) { set |= s.set() })
	return set, taken > 0 && taken == len(words)
}

// A Span is the numbers from First to Last.
type Span struct{ First, Last int }

func (s Span) set() Set { return ^Set(0) >> (63 - s.Last) &^ (1<<s.First - 1) }

// hugeNumber stands for any number that is too long to be meant.
const hugeNumber = 1 << 40

// cutNumber takes the leading digits off s.
func cutNumber(s string) (n int, rest string, ok bool) {
	i := 0
	for ; i < len(s) && isDigit(s[i]); i++ {
		n = min(n*10+int(s[i]-'0'), hugeNumber)
	}
	return n, s[i:], i > 0
}

// Number reads a word that is a decimal number and nothing else.
func Number(word string) (int, bool) {
	n, rest, ok := cutNumber(word)
	return n, ok && rest == "" && n < hugeNumber
}

// cutDSCP takes a DSCP off s, as a number or by its name in RFC 2474, 2597 or 3246.
func cutDSCP(s string) (n int, rest string, ok bool) {
	switch {
	case hasPrefixFold(s, "cs"):
		n, rest, ok = cutNumber(s[2:])
		return n * 8, rest, ok
	case hasPrefixFold(s, "af"):
		n, rest, ok = cutNumber(s[2:])
		class, drop := n/10, n%10
		return class*8 + drop*2, rest, ok && 1 <= class && class <= 4 && 1 <= drop && drop <= 3
	case hasPrefixFold(s, "ef"):
		return 46, s[2:], true
	case hasPrefixFold(s, "default"):
		return 0, s[len("default"):], true
	}
	return cutNumber(s)
}

// A cursor reads a list that spaces may have cut into words anywhere between its items and signs.
type cursor struct {
	word  string // what is left of the current word
	words []string
	whole bool // nothing of the current word has been taken
}

func newCursor(words []string) cursor {
	c := cursor{words: words}
	c.advance("")
	return c
}

// advance goes on with rest, or with the next word if rest is empty.
func (c *cursor) advance(rest string) {
	c.word, c.whole = rest, rest == ""
	if c.whole && len(c.words) > 0 {
		c.word, c.words = c.words[0], c.words[1:]
	}
}

func (c *cursor) take(sign string) bool {
	rest, ok := strings.CutPrefix(c.word, sign)
	if ok {
		c.advance(rest)
	}
	return ok
}

// takeDash takes the sign of a range.
func (c *cursor) takeDash() bool {
	if c.whole && equalFold(c.word, "to") {
		c.advance("")
		return true
	}
	return c.take("-")
}

// left is the number of words not yet taken.
func (c *cursor) left() int {
	if c.word == "" {
		return 0
	}
	return len(c.words) + 1
}

// readList reads numbers and ranges within bounds, and returns how many words they took, or 0.
func readList(words []string, bounds Span, cut func(string) (int, string, bool), add func(Span)) int {
	c := newCursor(words)
	for required := true; ; required = c.take(",") {
		first, rest, ok := cut(c.word)
		if !ok {
			if required || !c.whole {
				return 0
			}
			return len(words) - c.left()
		}
		c.advance(rest)
		last := first
		if before := c; c.takeDash() {
			if last, rest, ok = cut(c.word); ok {
				c.advance(rest)
			} else {
				c, last = before, first // the "to" of "dscp 26 to traffic-class 3"
			}
		}
		if first < bounds.First || last > bounds.Last || first > last {
			return 0
		}
		add(Span{first, last})
	}
}
