package dcb

import (
	"math/bits"
	"strconv"
	"strings"
)

// Sizes that IEEE 802.1Q and RFC 2474 fix.
const (
	NumPriorities = 8
	NumClasses    = 8
	NumDSCPs      = 64
)

// A Priority is an 802.1p priority, 0 to 7.
type Priority uint8

// A Class is a traffic class, 0 to 7: a queue that ETS schedules.
type Class uint8

// A DSCP is the top six bits of the IP ToS byte, 0 to 63.
type DSCP uint8

// A PrioritySet has bit n set for priority n, as PFC masks do on the wire.
type PrioritySet uint8

// SetOf returns the set of the given priorities.
func SetOf(priorities ...Priority) PrioritySet {
	var s PrioritySet
	for _, p := range priorities {
		s |= 1 << p
	}
	return s
}

// Has reports whether p is in the set.
func (s PrioritySet) Has(p Priority) bool { return s&(1<<p) != 0 }

// Len is the number of priorities in the set.
func (s PrioritySet) Len() int { return bits.OnesCount8(uint8(s)) }

// Priorities lists the set in rising order.
func (s PrioritySet) Priorities() []Priority {
	list := make([]Priority, 0, s.Len())
	for p := range Priority(NumPriorities) {
		if s.Has(p) {
			list = append(list, p)
		}
	}
	return list
}

// String gives "3,4", or "none" for the empty set.
func (s PrioritySet) String() string {
	if s == 0 {
		return "none"
	}
	var names []string
	for _, p := range s.Priorities() {
		names = append(names, strconv.Itoa(int(p)))
	}
	return strings.Join(names, ",")
}
