package cli

import "strings"

// A cursor reads a list that spaces may have cut into words anywhere between its items and signs.
type cursor struct {
	words  []string
	index  int // of the current word
	offset int // how many bytes of the current word have been taken
}

// word returns what is left of the current word, or "" after the last.
func (c *cursor) word() string {
	if c.index >= len(c.words) {
		return ""
	}
	return c.words[c.index][c.offset:]
}

// advance goes on with rest, which is the end of the current word, or with the next word if rest is empty.
func (c *cursor) advance(rest string) {
	c.offset += len(c.word()) - len(rest)
	if rest == "" {
		*c = cursor{words: c.words, index: c.index + 1}
	}
}

// take takes sign if it comes next, and reports whether it did.
func (c *cursor) take(sign string) bool {
	rest, ok := strings.CutPrefix(c.word(), sign)
	if ok {
		c.advance(rest)
	}
	return ok
}

// takeDash takes the sign of a range, which is "-" or the word "to".
func (c *cursor) takeDash() bool {
	if c.offset == 0 && isOneOf(c.word(), "to") {
		return c.take(c.word())
	}
	return c.take("-")
}

// takeSpan takes a number or a range. It takes nothing if neither comes next.
func (c *cursor) takeSpan(cut cutter) (span Span, ok bool) {
	first, rest, ok := cut(c.word())
	if !ok {
		return span, false
	}
	c.advance(rest)
	// A dash counts only before a number: that of "dscp 26 to traffic-class 3" is part of the command.
	if ahead := *c; ahead.takeDash() {
		if last, rest, ok := cut(ahead.word()); ok {
			*c = ahead
			c.advance(rest)
			return Span{First: first, Last: last}, true
		}
	}
	return Span{First: first, Last: first}, true
}

// endList returns how many words a list took that ends at the cursor. That is 0
// if the list is malformed: it ends within a word, or where an item is required.
func (c *cursor) endList(itemRequired bool) int {
	if itemRequired || c.offset > 0 {
		return 0
	}
	return c.index
}
