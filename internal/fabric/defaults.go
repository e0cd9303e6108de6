package fabric

import "github.com/roce-host/roce-host/dcb"

// dscpsPerClass is how many DSCPs share their top three bits, which are the class selector.
const dscpsPerClass = 8

// DSCPByEights is the usual default map: class = DSCP / 8.
func DSCPByEights(line Line) *DSCPMap {
	var m DSCPMap
	for d := range m {
		m[d] = Assume(Class(d/dscpsPerClass), line)
	}
	return &m
}

// SamePCP is the usual default map: class = PCP.
func SamePCP(line Line) *PCPMap {
	var m PCPMap
	for p := range m {
		m[p] = Assume(Class(p), line)
	}
	return &m
}

// SameQueue is the usual default map: queue = class, for classes 0 to 7.
func SameQueue(line Line) *QueueMap {
	var m QueueMap
	for c := range dcb.NumPriorities {
		m[c] = Assume(Queue(c), line)
	}
	return &m
}

// PlainQueues is the usual default: no queue marks, and each has share.
func PlainQueues(share Fact[Share]) *Queues {
	var queues Queues
	for q := range queues {
		queues[q] = Egress{Share: share, ECN: Assume(false, 0)}
	}
	return &queues
}

// Fill sets every entry of a table: Fill(m[:], Assume(Class(0), line)).
func Fill[T any](table []T, entry T) {
	for i := range table {
		table[i] = entry
	}
}

// Copy returns a copy of a table, which the caller may change. In the copy of nil, every entry is undetermined.
func Copy[T any](table *T) *T {
	own := new(T)
	if table != nil {
		*own = *table
	}
	return own
}
