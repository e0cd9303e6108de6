package iface

import (
	"slices"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/text"
)

// This file works out the least that a fix has to change on a port that was read.

// classFor returns the class for a priority: that of its number, unless the port pauses the priority by another.
func classFor(p *fabric.Port, priority dcb.Priority) fabric.Class {
	pauses := func(set fabric.Fact[dcb.PrioritySet]) bool { return set.Value.Has(priority) }
	if p.Pauses != nil && !pauses(p.Pauses[priority]) {
		if class := slices.IndexFunc(p.Pauses[:dcb.NumPriorities], pauses); class > 0 {
			return fabric.Class(class)
		}
	}
	return fabric.Class(priority)
}

// Misplaced returns, for each class, the DSCPs that have to move there. They are those that the policy names,
// and that of unmarked traffic if it shares RoCE's class.
func (s *Script) Misplaced(p *fabric.Port) (moves [dcb.NumPriorities][]dcb.DSCP) {
	now := fabric.Copy(p.DSCP)
	roce := classFor(p, s.Group.RoCE.Priority)
	if !now[0].Known() || now[0].Value == roce && roce != 0 {
		moves[0] = []dcb.DSCP{0}
	}
	for _, e := range s.DSCP {
		class := classFor(p, e.Priority)
		if !now[e.DSCP].Known() || now[e.DSCP].Value != class {
			moves[class] = append(moves[class], e.DSCP)
		}
	}
	return moves
}

// MendedDSCPLists is DSCPLists for a map that takes the place of the port's. A DSCP that need not move keeps its class.
func (s *Script) MendedDSCPLists(p *fabric.Port) (lists [dcb.NumPriorities]string) {
	if p.DSCP == nil {
		return s.DSCPLists()
	}
	var classes [dcb.NumDSCPs]int
	for dscp, class := range p.DSCP {
		if class.Known() && class.Value < dcb.NumPriorities {
			classes[dscp] = int(class.Value)
		}
	}
	for class, dscps := range s.Misplaced(p) {
		for _, dscp := range dscps {
			classes[dscp] = class
		}
	}
	var members [dcb.NumPriorities][]int
	for dscp, class := range classes {
		members[class] = append(members[class], dscp)
	}
	for class := range lists {
		lists[class] = text.Ranges(members[class])
	}
	return lists
}

// MustBeLossy returns the priorities that a switch may not pause: ordinary traffic's and RoCE's, unless they are
// lossless on the host. Any other may be some other host's.
func (s *Script) MustBeLossy() dcb.PrioritySet { return dcb.SetOf(0, s.Group.RoCE.Priority) &^ s.PFC }

// MendedPFC gives the priorities that a port is to pause after a fix. Other traffic may rely on those that it pauses
// now, so they stay, unless they stop lossy RoCE or ordinary traffic.
func MendedPFC(w *fabric.Wanted, p *fabric.Port) dcb.PrioritySet {
	inTheWay := dcb.SetOf(w.Group.RoCE.Priority) | p.PausedBy(0).Value
	return p.PFC.Value&^inTheWay | w.PFC
}

// MendedQueue gives the queue whose settings a fix has to change for a wanted queue. That is the one which the
// port already gives to the class, unless ordinary traffic is in it or the fix also maps the queues.
func MendedQueue(q fabric.WantedQueue, steps fabric.Step, p *fabric.Port) fabric.Queue {
	present := p.QueueOfClass(fabric.Class(q.Queue))
	isShared := q.Queue != 0 && present.Value == p.QueueOfClass(0).Value
	if steps.Has(fabric.StepQueue) || !present.Known() || isShared {
		return q.Queue
	}
	return present.Value
}
