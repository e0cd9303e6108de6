package entsonic

import (
	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/text"
)

// noteAmendable notes the maps and policies of a port that a fix can change in place. The maps that the preset only
// implies are not among them: a file that has one of those is taken to print them all.
func (r *reader) noteAmendable(n *notes, b *bindings) {
	for kind, name := range b.maps {
		if m := r.maps[kind].Get(name.Value); m != nil && m.whole {
			n.maps[kind] = text.Escape(name.Value)
		}
	}
	if r.schedulers.Get(b.scheduler.Value) != nil {
		n.scheduler = text.Escape(b.scheduler.Value)
	}
	for q, name := range b.wreds {
		if wred := r.wreds.Get(name.Value); wred != nil && wred.Thresholds.Known() && !wred.ECN.Value {
			n.unmarking[q] = text.Escape(name.Value)
		}
	}
}

// amend mends those steps for which the port has a map or a policy, and leaves the others to be written.
func (w *writer) amend(p *fabric.Port, n *notes) {
	if name := n.maps[dscpToClass]; w.Steps.Has(fabric.StepsIngress) && w.Trust == fabric.TrustDSCP && name != "" {
		w.Block("qos map dscp-tc "+name, func() {
			for class, dscps := range w.Misplaced(p) {
				if dscps != nil {
					w.Add("dscp %s traffic-class %d", text.Ranges(dscps), class)
				}
			}
		})
		w.Steps &^= fabric.StepsIngress
	}
	if w.Steps.Has(fabric.StepQueue) && n.maps[classToQueue] != "" && (p.Stops == nil || n.maps[pauseToQueue] != "") {
		w.amendQueueMap(classToQueue, n.maps[classToQueue], p.QueueOf[:])
		if p.Stops != nil {
			w.amendQueueMap(pauseToQueue, n.maps[pauseToQueue], p.Stops[:])
		}
		w.Steps &^= fabric.StepQueue
	}
	if w.Steps.Has(fabric.StepSchedule) && n.scheduler != "" {
		w.scheduler(n.scheduler)
		w.Steps &^= fabric.StepSchedule
	}
	for _, q := range w.Queues {
		if w.Steps.Has(fabric.StepECN) && q.ECN && n.unmarking[q.Queue] != "" {
			w.Block("qos wred-policy "+n.unmarking[q.Queue], func() { w.Add("ecn green") })
			w.Steps &^= fabric.StepECN
		}
	}
}

// amendQueueMap gives each wanted queue the class or the priority of its number, where the map does not.
func (w *writer) amendQueueMap(kind mapKind, name string, now []fabric.Fact[fabric.Queue]) {
	syntax := mapSyntaxes()[kind]
	w.Block("qos map "+syntax.name+" "+name, func() {
		for _, q := range w.Queues {
			if now[q.Queue].Value != q.Queue {
				w.Add("%s %d %s %[2]d", syntax.key, q.Queue, syntax.value)
			}
		}
	})
}

// keptPFC returns the priorities that are lossless on the port once it is written.
func (w *writer) keptPFC(p *fabric.Port) dcb.PrioritySet { return w.PFC | p.PFC.Value&^w.MustBeLossy() }

// groupsAreRight reports whether each lossless class is in the group that pauses it, and ordinary traffic in none.
func (w *writer) groupsAreRight(p *fabric.Port) bool {
	if p.Pauses == nil || p.Pauses[0].Value&w.keptPFC(p)&^dcb.SetOf(0) != 0 {
		return false
	}
	for _, priority := range w.PFC.Priorities() {
		if paused := p.Pauses[priority]; !paused.Known() || !paused.Value.Has(priority) {
			return false
		}
	}
	return true
}
