package fabric

import "github.com/roce-host/roce-host/dcb"

// ClassOfDSCP is the class that the port's DSCP map gives d, whether or not it is trusted.
func (p *Port) ClassOfDSCP(d dcb.DSCP) Fact[Class] {
	if p.DSCP == nil {
		return Fact[Class]{}
	}
	return p.DSCP[d]
}

// ClassOfPCP is the class that the port's PCP map gives pcp, whether or not it is trusted.
func (p *Port) ClassOfPCP(pcp dcb.Priority) Fact[Class] {
	if p.PCP == nil {
		return Fact[Class]{}
	}
	return p.PCP[pcp]
}

// PausedBy returns the priorities that class would pause, if PFC is on for them.
func (p *Port) PausedBy(class Class) Fact[dcb.PrioritySet] {
	switch {
	case p.Pauses != nil && class < NumClasses:
		return p.Pauses[class]
	case class < dcb.NumPriorities:
		return Assume(dcb.SetOf(dcb.Priority(class)), 0)
	}
	return Assume(dcb.PrioritySet(0), 0)
}

// QueueOfClass is the queue that serves class.
func (p *Port) QueueOfClass(class Class) Fact[Queue] {
	if p.QueueOf == nil || class >= NumClasses {
		return Fact[Queue]{}
	}
	return p.QueueOf[class]
}

// Egress returns the settings of the queue that serves class. Where that queue is
// not known, it still has whatever all the queues agree on.
func (p *Port) Egress(class Class) Egress {
	queue := p.QueueOfClass(class)
	switch {
	case p.Queues == nil:
		return Egress{}
	case queue.Known() && queue.Value < NumQueues:
		return p.Queues[queue.Value]
	}
	common := p.Queues[0]
	for _, other := range p.Queues[1:] {
		common.Share = agreed(common.Share, other.Share, queue.Line)
		common.ECN = agreed(common.ECN, other.ECN, queue.Line)
		common.Thresholds = agreed(common.Thresholds, other.Thresholds, 0)
	}
	return common
}

// agreed returns a if b says the same, and otherwise an undetermined fact with the given line.
func agreed[T comparable](a, b Fact[T], otherwise Line) Fact[T] {
	if a.Value != b.Value || a.Known() != b.Known() {
		return Fact[T]{Line: otherwise}
	}
	return a
}
