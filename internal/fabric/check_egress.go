package fabric

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/rdma"
)

// This file follows a packet from its class out of the port.

// together reports whether two classes are known to wait in one queue.
func (w *walk) together(a, b Class) bool {
	queueA, queueB := w.Port.QueueOfClass(a), w.Port.QueueOfClass(b)
	return a == b || queueA.Known() && queueB.Known() && queueA.Value == queueB.Value
}

func (w *walk) queue() Hop {
	queue, p := w.Port.QueueOfClass(w.class), w.priority()
	h := Hop{Host: "priority " + number(p), Switch: "queue " + number(queue.Value), Got: number(queue.Value)}
	if queue.Basis == Undetermined {
		return undetermined(h, queue, "the queue of class "+number(w.class))
	}
	if w.class != w.ordinary() && w.together(w.class, w.ordinary()) && p != 0 {
		h.Switch, h.Mend = h.Switch+", with ordinary traffic", StepQueue|StepSchedule|StepECN
		if w.lossless() {
			return is(h, finding.Fail, queue, "serves lossless RoCE from queue %d, together with ordinary traffic", queue.Value)
		}
		return is(h, finding.Warn, queue, "serves RoCE from queue %d, together with ordinary traffic", queue.Value)
	}
	if w.lossless() && w.Port.Stops != nil {
		switch stops := w.Port.Stops[p]; {
		case stops.Basis == Undetermined:
			return undetermined(h, stops, "the queue that a pause on "+number(p)+" stops")
		case stops.Value != queue.Value:
			h.Want, h.Switch = number(stops.Value), h.Switch+", but pauses stop "+number(stops.Value)
			if queue.Value == Queue(p) {
				queue.Line = stops.Line
			}
			queue.Basis = min(queue.Basis, stops.Basis)
			return is(h, finding.Fail, queue, "serves RoCE from queue %d, but a pause on priority %d stops queue %d", queue.Value, p, stops.Value)
		case stops.Basis == Likely:
			queue.Basis = Likely
		}
	}
	return is(h, finding.Pass, queue, "serves RoCE from queue %d", queue.Value)
}

// shareTolerance is how many points of the link RoCE's share may differ by. Each
// side schedules only what it sends, so the two need not be equal.
const shareTolerance = 10

func (w *walk) schedule() Hop {
	if w.Wanted.Group.ETS == nil {
		return Hop{}
	}
	want, share := w.wantedShare(w.priority()), w.Port.Egress(w.class).Share
	h := Hop{Host: percent(want), Want: percent(want), Switch: share.Value.String(), Got: share.Value.String(), Mend: w.mendQueue(StepSchedule)}
	ordinary := w.Port.Egress(w.ordinary()).Share
	switch {
	case share.Basis == Undetermined:
		return undetermined(h, share, "how RoCE's queue is scheduled")
	case want.Strict && share.Value.Strict:
		return is(h, finding.Pass, share, "serves RoCE by strict priority")
	case share.Value.Strict:
		return is(h, finding.Warn, share, "serves RoCE by strict priority, so it can starve other traffic; the host gives it %s", h.Want)
	case share.Value.Weight == 0 && ordinary.Known() && ordinary.Value != (Share{}):
		return is(h, finding.Fail, share, "gives RoCE's queue no bandwidth, so other traffic can starve it")
	case want.Strict:
		return is(h, finding.Warn, share, "gives RoCE %s, where the host serves it by strict priority", share.Value)
	case ordinary.Known() && ordinary.Value.Strict && !w.wantedShare(0).Strict:
		return is(h, finding.Warn, ordinary, "serves ordinary traffic by strict priority, so it can starve RoCE")
	}
	total, known := w.totalWeight()
	if !known {
		return undetermined(h, Fact[Share]{Line: share.Line}, "the weights of the queues beside RoCE's")
	}
	part := int(share.Value.Weight) * 100 / max(total, 1)
	if h.Got = number(part) + "%"; part != int(share.Value.Weight) {
		h.Switch += ", or " + h.Got
	}
	if max(part-int(want.Weight), int(want.Weight)-part) > shareTolerance {
		return is(h, finding.Warn, share, "gives RoCE %s of a busy link, where the host gives it %s", h.Got, h.Want)
	}
	return is(h, finding.Pass, share, "gives RoCE %s of a busy link", h.Got)
}

func percent(share Share) string {
	if share.Strict {
		return share.String()
	}
	return number(share.Weight) + "%"
}

func (w *walk) wantedShare(p dcb.Priority) Share {
	i := slices.IndexFunc(w.Wanted.Queues, func(q WantedQueue) bool { return q.Priorities.Has(p) })
	return w.Wanted.Queues[i].Share
}

// classOfQueue is the port's class for the traffic that the host puts in q.
func (w *walk) classOfQueue(q WantedQueue) Class {
	switch p, cnp := dcb.Priority(q.Queue), w.Wanted.Group.CNP; {
	case p == w.priority():
		return w.class
	case p == 0:
		return w.ordinary()
	case cnp != nil && p == cnp.Priority:
		return w.classFor(p, cnp.DSCP)
	}
	return Class(q.Queue)
}

// totalWeight adds up the queues that the host's weighted priorities use. The others stay idle.
func (w *walk) totalWeight() (total int, known bool) {
	counted := []Class{}
	for _, q := range w.Wanted.Queues {
		class := w.classOfQueue(q)
		if q.Share.Strict || slices.ContainsFunc(counted, func(other Class) bool { return w.together(class, other) }) {
			continue
		}
		share := w.Port.Egress(class).Share
		if !share.Known() {
			return 0, false
		}
		if counted = append(counted, class); !share.Value.Strict {
			total += int(share.Value.Weight)
		}
	}
	return total, true
}

func (w *walk) ecn() Hop {
	if !needsECN(w.Wanted.Group) {
		return Hop{}
	}
	egress := w.Port.Egress(w.class)
	h := Hop{Host: "ECN-capable", Want: "on", Switch: "marks", Got: "on", Mend: w.mendQueue(StepECN)}
	switch {
	case egress.ECN.Basis == Undetermined:
		return undetermined(h, egress.ECN, "whether RoCE's queue marks ECN")
	case !egress.ECN.Value:
		h.Switch, h.Got = "does not mark", "off"
		return is(h, finding.Fail, w.rivalECN(egress.ECN), "does not mark ECN on RoCE's queue, so senders are never told to slow down")
	case !egress.Thresholds.Known():
		return is(h, finding.Pass, egress.ECN, "marks ECN on RoCE's queue")
	}
	limits := egress.Thresholds.Value
	h.Switch = "marks from " + limits.String()
	least, most := w.soundThresholds()
	if limits.Min > limits.Max {
		return is(h, finding.Warn, egress.Thresholds, "has ECN thresholds the wrong way round: %s", limits)
	}
	if limits.Max < least || limits.Max > most {
		speed := cmp.Or(w.Port.Speed, w.Wanted.Speed)
		bdp := AdviseECN(speed, DefaultRTT, Latency).BDP
		h.Want, h.Got = fmt.Sprintf("%s to %s", 2*bdp, 3*bdp), limits.Max.String()
		return is(h, finding.Warn, egress.Thresholds, "has its upper ECN threshold at %s, far from the %s that suit %s", limits.Max, h.Want, speed)
	}
	return is(h, finding.Pass, egress.ECN, "marks ECN on RoCE's queue from %s", limits)
}

// rivalECN points at the line that marks another queue, when no line speaks of RoCE's.
func (w *walk) rivalECN(off Fact[bool]) Fact[bool] {
	for _, other := range w.Port.Queues {
		if off.Line == 0 && other.ECN.Basis == Stated && other.ECN.Value {
			off.Line = other.ECN.Line
		}
	}
	return off
}

// mendQueue adds what a fix of steps needs when RoCE is not in the class and queue that writers use.
func (w *walk) mendQueue(steps Step) Step {
	if w.class != Class(w.priority()) {
		return StepsQoS
	}
	if queue := w.Port.QueueOfClass(w.class); queue.Known() && queue.Value != Queue(w.priority()) {
		return StepQueue | StepsEgress
	}
	return steps
}

// soundThresholds bounds the upper threshold. The bounds are wide, since
// vendors' own presets lie well above the advice, at 1.5 to 2.1 MB whatever the speed.
func (w *walk) soundThresholds() (least, most Bytes) {
	const presets = 2500 * KB
	slowest, fastest := cmp.Or(w.Port.Speed, 25*Gbit), cmp.Or(w.Port.Speed, 400*Gbit)
	return 2 * AdviseECN(slowest, DefaultRTT, Latency).BDP / 4, max(3*AdviseECN(fastest, DefaultRTT, Latency).BDP*10, presets)
}

func (w *walk) cnp() Hop {
	cnp := w.Wanted.Group.CNP
	if cnp == nil || w.marking == TrustNone {
		return Hop{}
	}
	marking, class := "DSCP "+number(cnp.DSCP), w.classOf(cnp.Priority, cnp.DSCP)
	h := Hop{Host: marking + ", priority " + number(cnp.Priority), Want: number(cnp.Priority), Got: number(class.Value), Mend: StepClassify}
	if w.marking == TrustPCP {
		marking = "PCP " + number(cnp.Priority)
		h.Host = marking
	}
	if class.Basis == Undetermined {
		return undetermined(h, class, "the class of CNPs, "+marking)
	}
	h.Switch = "class " + h.Got
	queue, share := w.Port.QueueOfClass(class.Value), w.Port.Egress(class.Value).Share
	if queue.Known() {
		h.Switch += ", queue " + number(queue.Value)
	}
	if share.Known() {
		h.Switch += ", " + share.Value.String()
	}
	behind := w.aheadOfCNPs(class.Value)
	if !w.serves(class.Value, cnp.Priority) && (behind != "" || class.Value < dcb.NumPriorities) {
		if behind == "" {
			return is(h, finding.Warn, class, "puts CNPs, %s, in class %d, where the host has priority %d", marking, class.Value, cnp.Priority)
		}
		h = is(h, finding.Fail, class, "puts CNPs, %s, in class %d, where they wait behind %s; the host has priority %d", marking, class.Value, behind, cnp.Priority)
		w.blameRival(&h, Entry{cnp.DSCP, cnp.Priority})
		return h
	}
	if h.Mend = StepQueue | StepsEgress; queue.Value == Queue(cnp.Priority) && behind == "" {
		h.Mend = w.mendQueue(StepSchedule)
	}
	strict := w.Wanted.Group.ETS != nil && w.wantedShare(cnp.Priority).Strict
	switch {
	case queue.Basis == Undetermined:
		return undetermined(h, queue, "the queue of CNPs")
	case behind != "":
		return is(h, finding.Warn, queue, "serves CNPs from queue %d, where they wait behind %s", queue.Value, behind)
	case strict && share.Basis == Undetermined:
		return undetermined(h, share, "how the queue of CNPs is scheduled")
	case strict && !share.Value.Strict:
		return is(h, finding.Warn, share, "gives CNPs %s, where the host serves them by strict priority", share.Value)
	}
	return is(h, finding.Pass, class, "puts CNPs, %s, in class %d and queue %d", marking, class.Value, queue.Value)
}

// aheadOfCNPs names the traffic that shares their queue against the policy's wish.
func (w *walk) aheadOfCNPs(class Class) string {
	switch p := w.Wanted.Group.CNP.Priority; {
	case p != w.priority() && w.together(class, w.class):
		return "RoCE data"
	case p != 0 && p != w.priority() && w.together(class, w.ordinary()):
		return "ordinary traffic"
	}
	return ""
}

func (w *walk) vxlan() Hop {
	vtep, mode := w.Switch.VTEP, w.Port.Mode
	if vtep == nil || w.Wanted.Group.RoCE.Version == rdma.V1 || mode.Known() && mode.Value == Routed {
		return Hop{}
	}
	h := Hop{Host: "inner DSCP", Want: "uniform", Switch: "uniform", Got: "uniform"}
	uniform := vtep.Uniform
	marks := (&Port{QueueOf: w.Port.QueueOf, Queues: vtep.Queues}).Egress(w.class).ECN
	uniform.Line, marks.Line = cmp.Or(uniform.Line, vtep.Line), cmp.Or(marks.Line, vtep.Line)
	switch {
	case uniform.Basis == Undetermined:
		return undetermined(h, uniform, "the QoS mode of "+vtep.Name)
	case !uniform.Value:
		h.Switch, h.Got = "pipe", "pipe"
		return is(h, finding.Fail, uniform, "leads to %s, which does not copy the DSCP to the outer header, so RoCE crosses the spines as ordinary traffic", vtep.Name)
	case !needsECN(w.Wanted.Group):
	case marks.Basis == Undetermined:
		return undetermined(h, marks, "whether "+vtep.Name+" marks ECN")
	case !marks.Value:
		h.Want, h.Got, h.Switch = "ECN on", "ECN off", "uniform, does not mark"
		return is(h, finding.Fail, marks, "leads to %s, which has no WRED policy that marks ECN on RoCE's queue", vtep.Name)
	}
	return is(h, finding.Pass, uniform, "leads to %s, which copies the DSCP to the outer header", vtep.Name)
}
