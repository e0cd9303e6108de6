package iface

import (
	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
)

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
