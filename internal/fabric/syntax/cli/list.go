package cli

import (
	"iter"
	"strings"

	"github.com/roce-host/roce-host/internal/ranges"
)

// A Set holds numbers from 0 to 63: priorities, queues or DSCPs.
type Set uint64

const maxInSet = 63

// Has reports whether n is in the set.
func (s Set) Has(n int) bool { return s>>n&1 != 0 }

// All yields the set in rising order.
func (s Set) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for n := range maxInSet + 1 {
			if s.Has(n) && !yield(n) {
				return
			}
		}
	}
}

// A Span is the numbers from First to Last.
type Span = ranges.Span

// between reports whether n is from first to last.
func between(n, first, last int) bool { return first <= n && n <= last }

// ParseSet reads text that is a list of numbers up to most, and nothing else.
func ParseSet(text string, most int) (set Set, ok bool) {
	words := strings.Fields(text)
	set, taken := readSet(words, Span{Last: most}, cutNumber)
	return set, taken > 0 && taken == len(words)
}

// Spans reads a word such as "1,4-7", and gives nil unless it is a list within bounds.
func Spans(word string, bounds Span) []Span {
	if spans, taken := readList([]string{word}, bounds, cutNumber); taken > 0 {
		return spans
	}
	return nil
}

// readSet is readList for numbers that fit a Set.
func readSet(words []string, bounds Span, cut cutter) (set Set, taken int) {
	spans, taken := readList(words, bounds, cut)
	for _, span := range spans {
		for n := range span.All() {
			set |= 1 << n
		}
	}
	return set, taken
}

// readList reads the numbers and ranges that words begin with, as in "0-2, 5" or "0 to 2 5".
// It returns how many words they took, which is 0 if the list is malformed or out of bounds.
func readList(words []string, bounds Span, cut cutter) (spans []Span, taken int) {
	c := cursor{words: words}
	for required := true; ; required = c.take(",") {
		span, ok := c.takeSpan(cut)
		if !ok {
			return spans, c.endList(required)
		}
		if span.First > span.Last || !span.Within(bounds) {
			return spans, 0
		}
		spans = append(spans, span)
	}
}
