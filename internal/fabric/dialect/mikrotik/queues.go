package mikrotik

import (
	"cmp"
	"fmt"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/text"
)

// This file works out PFC, the buffers and the queues. Traffic class n is queue n, and pauses priority n.

func classesIn(it *item, property string) dcb.PrioritySet {
	return iface.Priorities(setOf(it.text(property)))
}

func (r *resolver) resolvePFC(p *fabric.Port, port *item, doubts *iface.Doubts) {
	name := r.fact(menuQoSPort, port, "pfc")
	profile := r.follow(port, "pfc", pfcProfiles, fabric.StepPFC, doubts)
	switch {
	case r.lacksPFC():
		p.PFC = fabric.Derive(dcb.PrioritySet(0), r.model)
		addCaveat(p, fabric.StepPFC|fabric.StepECN, r.model.Line, "this model's chip has neither PFC nor ECN")
		return
	case profile == nil || name.Value == noPFC:
		p.PFC = fabric.Derive(dcb.PrioritySet(0), name)
		return
	}
	p.PFC = fabric.Derive(classesIn(profile, "traffic-class"), r.fact(menuPFC, profile, "traffic-class"))
	for _, direction := range []string{"rx", "tx"} {
		if on := r.fact(menuPFC, profile, direction); on.Value != yes {
			p.PFC = fabric.Derive(dcb.PrioritySet(0), on)
		}
	}
	if !p.PFC.Known() {
		p.PFC = fabric.Fact[dcb.PrioritySet]{Line: profile.line}
	}
	for _, class := range p.PFC.Value.Priorities() {
		if !hasRate(port, class) {
			addCaveat(p, fabric.StepPFC, name.Line,
				fmt.Sprintf("it lacks %s, which RouterOS needs to time the pauses that it receives", queueRates[class]))
		}
	}
}

func hasRate(port *item, class dcb.Priority) bool {
	rate, _ := parseRate(port.text(queueRates[class]))
	return rate != 0
}

func (r *resolver) resolveEgress(p *fabric.Port, port *item, doubts *iface.Doubts) {
	manager := r.follow(port, "tx-manager", managers, stepsQueues, doubts)
	if manager == nil {
		return
	}
	doubts.Merge(&r.sharedBuffers().doubts)
	p.Queues = r.schedulers.Of(manager, r.scheduler)
	var lacking dcb.PrioritySet
	for _, class := range p.PFC.Value.Priorities() {
		queue := manager.queue(class)
		if line := r.lacksHeadroom(port, queue, class); line != 0 {
			lacking |= dcb.SetOf(class)
			p.Headroom = fabric.State(p.PFC.Value&^lacking, line)
		}
		if queue.is("wred", yes) {
			addCaveat(p, fabric.StepPFC, queue.lineOf("wred"),
				fmt.Sprintf("lossless queue %d has WRED, which drops", class))
		}
		if queue != nil && queue.doubts.Of(fabric.StepBuffer) != 0 {
			doubts.Add(fabric.StepBuffer, queue.doubts.Of(fabric.StepBuffer))
		}
	}
}

// sharedBuffers returns the one item of the QoS settings.
func (c *config) sharedBuffers() *item { return c.tables[settings].items[0] }

// isZero reports whether a property is set to no buffers at all.
func isZero(it *item, property string) bool {
	amount, _, ok := text.CutAmount(it.text(property))
	return ok && amount == 0
}

// lacksSharing returns the line that keeps a queue out of the shared buffers, which PFC and ECN both need, or 0.
func (r *resolver) lacksSharing(queue *item) fabric.Line {
	switch {
	case queue.is("use-shared-buffers", no):
		return queue.lineOf("use-shared-buffers")
	case isZero(r.sharedBuffers(), "shared-buffers"):
		return r.sharedBuffers().lineOf("shared-buffers")
	}
	return 0
}

// leavesOut reports whether the list of lossless classes is set by hand, and lacks a class.
func leavesOut(shared *item, class dcb.Priority) bool {
	const list = "lossless-traffic-class"
	return shared.has(list) && !shared.is(list, "auto") && !classesIn(shared, list).Has(class)
}

// lacksHeadroom returns the line that leaves a class no room for what arrives after a pause, or 0.
func (r *resolver) lacksHeadroom(port, queue *item, class dcb.Priority) fabric.Line {
	shared, pfc := r.sharedBuffers(), r.named(pfcProfiles, port.text("pfc"))
	switch {
	case port.is("tx-manager", offline):
		return port.lineOf("tx-manager")
	case isZero(shared, "lossless-buffers"):
		return shared.lineOf("lossless-buffers")
	case leavesOut(shared, class):
		return shared.lineOf("lossless-traffic-class")
	case pfc.is("pause-threshold", "100%"):
		return pfc.lineOf("pause-threshold")
	}
	return r.lacksSharing(queue)
}

// defaultClass returns the class of the built-in profile, which is that of unmarked traffic.
func (r *resolver) defaultClass() dcb.Priority {
	return dcb.Priority(r.number(menuProfile, r.named(profiles, builtIn), "traffic-class").Value)
}

func (r *resolver) scheduler(manager *item) *fabric.Queues {
	all := new(fabric.Queues)
	ordinary := manager.queue(r.defaultClass())
	if ordinary == nil {
		return all
	}
	for class, queue := range manager.queues {
		e := &all[class]
		e.Share = r.share(manager, queue, ordinary)
		ecn := r.queueFact(queue, "ecn")
		e.ECN = fabric.Derive(ecn.Value == yes, ecn)
		if line := r.lacksSharing(queue); line != 0 {
			e.ECN = fabric.State(false, line)
		}
		if r.lacksPFC() {
			e.ECN = fabric.Derive(false, r.model)
		}
		if line := queue.doubts.Of(fabric.StepSchedule); line != 0 {
			e.Share = fabric.Fact[fabric.Share]{Line: line}
		}
		if line := queue.doubts.Of(fabric.StepECN); line != 0 {
			e.ECN = fabric.Fact[bool]{Line: line}
		}
	}
	return all
}

// queueFact takes a fragment that sets this queue, or several others, to show all that differs from the factory.
func (r *resolver) queueFact(queue *item, property string) fabric.Fact[string] {
	f := r.fact(menuQueue, queue, property)
	if queue.line != 0 || r.queuesSet > 1 {
		f.Basis = max(f.Basis, fabric.Assumed)
	}
	return f
}

// share gives a queue's part of the link. The high group always goes before the low one, so a queue that is not in
// the group of ordinary traffic is either strict beside it, or has no bandwidth of its own.
func (r *resolver) share(manager, queue, ordinary *item) fabric.Fact[fabric.Share] {
	schedule, weight := r.queueFact(queue, "schedule"), r.queueFact(queue, "weight")
	beside := r.queueFact(ordinary, "schedule")
	share := fabric.Derive(fabric.Share{Strict: true}, schedule)
	switch {
	case schedule.Value == strict:
	case schedule.Value == beside.Value || beside.Value == strict:
		share.Value = fabric.Share{Weight: uint16(r.number(menuQueue, queue, "weight").Value)}
		share.Line = cmp.Or(weight.Line, schedule.Line)
	default:
		share.Value.Strict = schedule.Value == highGroup
		share.Basis = min(share.Basis, beside.Basis)
	}
	// The manual gives the factory's schedules only for the built-in manager.
	if manager.line != 0 && !manager.is("default", yes) && schedule.Line == 0 {
		share.Basis = min(share.Basis, fabric.Likely)
	}
	return share
}
