package cli

import (
	"strconv"
	"strings"
)

// maxDepth is the most numbers in the name of an interface: chassis/slot/port:lane.subinterface.
const maxDepth = 5

// A position is the numbers in the name of an interface, such as "1/1/3:2".
type position struct {
	numbers [maxDepth]int
	signs   [maxDepth]byte // the sign before each number; the first has none
	depth   int            // how many numbers there are
}

// cutPosition takes a position off s.
func cutPosition(s string) (p position, rest string, ok bool) {
	for {
		p.numbers[p.depth], rest, ok = cutNumber(s)
		p.depth++
		if !ok || p.depth == maxDepth || rest == "" || !strings.ContainsAny(rest[:1], "/:.") {
			return p, rest, ok
		}
		p.signs[p.depth], s = rest[0], rest[1:]
	}
}

// after spells the position after a prefix.
func (p position) after(prefix string) string {
	spelt := []byte(prefix)
	for i := range p.depth {
		if i > 0 {
			spelt = append(spelt, p.signs[i])
		}
		spelt = strconv.AppendInt(spelt, int64(p.numbers[i]), 10)
	}
	return string(spelt)
}

// under completes a position that leaves out the leading numbers of base: the 16 of "1/1-16".
func (p position) under(base position) position {
	if p.depth >= base.depth {
		return p
	}
	copy(base.numbers[base.depth-p.depth:], p.numbers[:p.depth])
	return base
}

// next returns the position after p in the range from first to last. It counts
// as an odometer does: a number that has reached its end starts again, and the one before it goes up.
func (p position) next(first, last position) position {
	for i := p.depth - 1; ; i-- {
		values := valuesBetween(first.numbers[i], last.numbers[i])
		if p.numbers[i] != values.Last {
			p.numbers[i]++
			return p
		}
		p.numbers[i] = values.First
	}
}

// valuesBetween gives the values that one number of a position runs through, from what it is at the two ends of
// a range. The ends of "1/1/1:1-1/1/8:4" tell that a port has lanes 1 to 4; those of "1/1:3-1/2:2" leave it to a guess.
func valuesBetween(from, to int) Span {
	const usualLanes = 4
	switch {
	case from == to:
		return Span{First: from, Last: to}
	case from < to:
		return Span{First: min(from, 1), Last: to}
	}
	return Span{First: min(to, 1), Last: max(from, usualLanes)}
}
