package os10

import (
	"fmt"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/text"
)

// notes holds what a fix has to know of a port, beside the model.
type notes struct {
	routed   bool             // The port, or its channel, has "no switchport".
	names    [numSlots]string // Each names what the file defines for that slot, or is empty.
	hasInput bool             // A qos policy is attached, which classifies before any trust map.
	pfc, ets bool             // Each is true if that mode is on.

	network, queuing []classNote // These are the classes of the two policies.
}

// A classNote is a class of a network-qos or a queuing policy.
type classNote struct {
	*policyClass
	numbers cli.Set // These are the qos-groups or the queues that it matches.
	tuned   bool    // Its WRED profile has thresholds, but does not mark.
}

// NotesOnPort marks the type.
func (notes) NotesOnPort() {}

func isRouted(port *fabric.Port) bool {
	own, _ := port.Own.(notes)
	return own.routed || port.Mode.Value == fabric.Routed
}

// notesOn returns the notes on a port that has these maps and policies.
func (r *reader) notesOn(own, link *stanza, names [numSlots]iface.Name) notes {
	n := notes{
		routed: link.Mode.Value == fabric.Routed, hasInput: names[qosSlot].Known(),
		pfc: own.QoS.pfc.Or(r.system.QoS.pfc).Value, ets: own.QoS.ets.Or(r.system.QoS.ets).Value,
	}
	if name := names[dscpSlot].Value; r.dscpMaps.Get(name) != nil {
		n.names[dscpSlot] = text.Escape(name)
	}
	if name := names[queueSlot].Value; r.queueMaps.Get(name) != nil {
		n.names[queueSlot] = text.Escape(name)
	}
	n.names[networkSlot], n.network = r.classesOf(networkPolicy, names[networkSlot].Value)
	n.names[queuingSlot], n.queuing = r.classesOf(queuingPolicy, names[queuingSlot].Value)
	return n
}

// classesOf returns a policy's name, as commands take it, and its classes. The name is empty if the file lacks it.
func (r *reader) classesOf(kind policyKind, name string) (string, []classNote) {
	policy := r.policyMaps[kind].Get(name)
	if policy == nil {
		return "", nil
	}
	return text.Escape(name), r.classNotes.Get(policy, func() (classes []classNote) {
		for name, class := range policy.classes.All() {
			if m := r.classMaps[kind].Get(name); m != nil {
				wred := r.wredProfiles.Get(class.wred.Value)
				tuned := wred != nil && wred.Thresholds.Known() && !wred.ECN.Value
				classes = append(classes, classNote{policyClass: class, numbers: m.numbers, tuned: tuned})
			}
		}
		return classes
	})
}

// classOf returns the class that matches just one qos-group or queue. If there is none, it defines a class map.
func (w writer) classOf(classes []classNote, kind policyKind, number int) classNote {
	for _, class := range classes {
		if class.numbers == 1<<number {
			return class
		}
	}
	name, opener, match := fmt.Sprintf("roce_queue%d", number), "class-map type queuing ", "queue"
	if kind == networkPolicy {
		name, opener, match = fmt.Sprintf("roce_group%d", number), "class-map type network-qos ", "qos-group"
	}
	w.Block(opener+name, func() { w.Add("match %s %d", match, number) })
	return classNote{policyClass: &policyClass{name: iface.Name{Value: name}}}
}

// inClass writes what body adds in one class of a policy.
func (w writer) inClass(policy string, class classNote, body func()) {
	w.Block("policy-map type "+policy, func() { w.Block("class "+text.Escape(class.name.Value), body) })
}

// amend mends those steps for which the port has a map or a policy of its own, and leaves the others to be written.
func (w writer) amend(port *fabric.Port, n notes) {
	if name := n.names[dscpSlot]; w.Steps.Has(fabric.StepsIngress) && w.Trust == fabric.TrustDSCP &&
		name != "" && !n.hasInput {
		w.amendTrustMap(port, name)
		w.Steps &^= fabric.StepsIngress
	}
	if w.Steps.Has(fabric.StepPFC) && n.names[networkSlot] != "" {
		w.amendPFC(port, n)
		w.Steps &^= fabric.StepPFC
	}
	if n.names[queuingSlot] == "" {
		return
	}
	if name := n.names[queueSlot]; w.Steps.Has(fabric.StepQueue) && name != "" {
		w.Block("qos-map traffic-class "+name, func() {
			for _, q := range w.Queues {
				w.Add("queue %d qos-group %[1]d", q.Queue)
			}
		})
		w.Steps &^= fabric.StepQueue
	}
	if w.Steps.Has(fabric.StepSchedule) {
		w.amendShares(port, n)
	}
	if w.Steps.Has(fabric.StepECN) {
		w.amendECN(port, n)
	}
	w.Steps &^= fabric.StepsEgress
}

func (w writer) amendTrustMap(port *fabric.Port, name string) {
	w.Block("trust dscp-map "+name, func() {
		for group, dscps := range w.Misplaced(port) {
			if dscps != nil {
				w.Add("qos-group %d dscp %s", group, text.Ranges(dscps))
			}
		}
	})
}

// groupOf returns the qos-group in which the port now puts a priority's traffic, or else the one of that number.
func (w writer) groupOf(port *fabric.Port, priority dcb.Priority) int {
	if dscps := w.DSCPsOf(priority); port.DSCP != nil && dscps != nil && port.DSCP[dscps[0]].Value != 0 {
		return int(port.DSCP[dscps[0]].Value)
	}
	return int(priority)
}

func (w writer) amendPFC(port *fabric.Port, n notes) {
	policy, missing := "network-qos "+n.names[networkSlot], w.PFC
	for _, class := range n.network {
		if !class.pause {
			continue
		}
		paused := iface.Priorities(class.cos.Value)
		for _, priority := range paused.Priorities() {
			if class.numbers.Has(int(priority)) || class.numbers.Has(w.groupOf(port, priority)) {
				missing &^= dcb.SetOf(priority)
			}
		}
		w.inClass(policy, class, func() {
			if kept := paused &^ w.MustBeLossy(); kept == 0 {
				w.Add("no pause")
			} else if kept != paused {
				w.Add("pfc-cos %s", iface.FormatPriorities(kept))
			}
		})
	}
	for _, priority := range missing.Priorities() {
		class := w.classOf(n.network, networkPolicy, int(priority))
		w.inClass(policy, class, func() {
			if !class.pause { // A bare "pause" would take back the class's buffer sizes.
				w.Add("pause")
			}
			w.Add("pfc-cos %d", priority)
		})
	}
	if !n.pfc && w.PFC != 0 {
		w.Block("interface "+port.Name, func() {
			w.Add("flowcontrol receive off") // The switch refuses PFC beside link-level flow control.
			w.Add("flowcontrol transmit off")
			w.Add("priority-flow-control mode on")
		})
	}
}

// amendShares divides among the wanted queues what the policy's other classes leave of the link.
func (w writer) amendShares(port *fabric.Port, n notes) {
	const wholeLink = 100
	var wanted cli.Set
	for _, q := range w.Queues {
		wanted |= 1 << q.Queue
	}
	left := wholeLink
	for _, class := range n.queuing {
		if class.numbers&wanted == 0 {
			left -= int(class.share.Value.Weight)
		}
	}
	for _, q := range w.Queues {
		class := w.classOf(n.queuing, queuingPolicy, int(q.Queue))
		share := q.Share
		if !share.Strict {
			share.Weight = uint16(max(int(share.Weight)*left/wholeLink, 1))
		}
		w.inClass("queuing "+n.names[queuingSlot], class, func() { w.changeShare(class.share.Value, share) })
	}
	if !n.ets {
		w.Block("interface "+port.Name, func() { w.Add("ets mode on") })
	}
}

func (w writer) changeShare(from, to fabric.Share) {
	switch {
	case from == to:
		return
	case from.Strict:
		w.Add("no priority")
	case to.Strict && from.Weight != 0:
		w.Add("no bandwidth")
	}
	w.share(to)
}

// amendECN has RoCE's queue mark. A profile that only lacks ECN keeps its thresholds.
func (w writer) amendECN(port *fabric.Port, n notes) {
	for _, q := range w.Queues {
		if !q.ECN {
			continue
		}
		queue := int(q.Queue)
		if group := w.groupOf(port, dcb.Priority(q.Queue)); port.Pauses != nil && port.Pauses[group].Value != 0 {
			queue = int(port.QueueOfClass(fabric.Class(group)).Value)
		}
		class := w.classOf(n.queuing, queuingPolicy, queue)
		if class.tuned {
			w.Block("wred "+text.Escape(class.wred.Value), func() { w.Add("random-detect ecn") })
			continue
		}
		w.wredProfile()
		w.inClass("queuing "+n.names[queuingSlot], class, func() { w.Add("random-detect %s", w.Name) })
	}
}
