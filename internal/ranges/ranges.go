// Package ranges holds what every notation for ranges of numbers shares, be it in a policy, a list of hosts or a
// switch's configuration. Each caller keeps its own syntax around the range, and its own messages.
//
//	span, ok := ranges.Parse("8-11", ranges.Digits)  // Span{First: 8, Last: 11}, true
//	span.Within(ranges.Span{Last: 63})               // true
//	span.Exceeds(3)                                  // true, since it has four numbers
//	span.All()                                       // 8, 9, 10, 11
//	span.Names("gpu", 3, ".lab")                     // "gpu008.lab" to "gpu011.lab"
//	ranges.Split("gpu[1-3,7],login", ranges.IsComma) // "gpu[1-3,7]" at 0, "login" at 11
//	ranges.CutTrailingDigits("Eth1/12")              // "Eth1/", "12"
package ranges

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
)

// A Span is the numbers from First to Last, both included. It is empty if Last is less than First.
type Span struct{ First, Last int }

// Within reports whether neither end of the span passes its bound.
func (s Span) Within(bounds Span) bool { return bounds.First <= s.First && s.Last <= bounds.Last }

// Exceeds reports whether a span that is not empty has more numbers than there is room for. Ask it before listing a
// span that a user wrote.
func (s Span) Exceeds(room int) bool { return s.Last-s.First >= room }

// All yields the numbers in rising order.
func (s Span) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		// The second test ends the loop if n overflows.
		for n := s.First; n <= s.Last && n >= s.First; n++ {
			if !yield(n) {
				return
			}
		}
	}
}

// Names returns each number between prefix and suffix, padded with zeros to at least width digits.
func (s Span) Names(prefix string, width int, suffix string) (names []string) {
	for n := range s.All() {
		names = append(names, fmt.Sprintf("%s%0*d%s", prefix, width, n, suffix))
	}
	return names
}

// A NumberReader reads one end of a range, and reports whether the text is a number in the caller's notation.
type NumberReader func(text string) (n int, ok bool)

// Digits reads a decimal number of at most 32 bits that has no sign and no space around it.
func Digits(text string) (n int, ok bool) {
	value, err := strconv.ParseUint(text, 10, 32)
	return int(value), err == nil
}

// Integer reads what [strconv.Atoi] does: a decimal number that may have a sign, but no space around it.
func Integer(text string) (n int, ok bool) {
	n, err := strconv.Atoi(text)
	return n, err == nil
}

// Parse reads one number, such as "3", or a range that does not fall, such as "8-15".
func Parse(text string, read NumberReader) (span Span, ok bool) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	span, ok = ParseEnds(from, to, read)
	return span, ok && span.First <= span.Last
}

// ParseEnds reads a range that the caller has taken apart. Unlike [Parse] it accepts one that falls, which is empty.
func ParseEnds(from, to string, read NumberReader) (span Span, ok bool) {
	first, firstOK := read(from)
	last, lastOK := read(to)
	return Span{First: first, Last: last}, firstOK && lastOK
}

// Split yields the items of a list, each with its offset in bytes. A separator inside square brackets belongs to its
// item. Like [strings.Split], it yields empty items too.
func Split(list string, isSeparator func(rune) bool) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		start := 0
		inBrackets := false
		for i, r := range list {
			switch {
			case r == '[' || r == ']':
				inBrackets = r == '['
			case !inBrackets && isSeparator(r):
				if !yield(start, list[start:i]) {
					return
				}
				start = i + len(string(r))
			}
		}
		yield(start, list[start:])
	}
}

// IsComma is the usual separator for [Split].
func IsComma(r rune) bool { return r == ',' }

// CutTrailingDigits takes a name apart before the digits that end it, of which there may be none.
func CutTrailingDigits(name string) (stem, digits string) {
	stem = strings.TrimRight(name, "0123456789")
	return stem, name[len(stem):]
}
