package junos

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/policy"
)

// A writer makes the set commands for some ports.
type writer struct {
	*iface.Script
	marking marking // what the classifier looks at
	mending bool    // the ports were read from a file, which may hold what is in the way
}

// write amends the file's own class of service where it can. Otherwise it gives class of service whole for any of its
// steps, since forwarding classes tie them all together.
func write(wanted *fabric.Wanted, steps fabric.Step, ports []*fabric.Port) ([]string, error) {
	w := writer{
		Script:  iface.NewScript(wanted, steps, "", "#"),
		marking: pcpMarking,
		mending: steps != fabric.StepsPort,
	}
	if w.Trust == fabric.TrustDSCP {
		w.marking = dscpMarking
	}
	needsCoS := steps.Has(fabric.StepsQoS|fabric.StepWatchdog) && !w.amend(ports)
	if needsCoS {
		w.objects()
	}
	if w.Tags() {
		w.createVLAN(ports)
	}
	if steps.Has(fabric.StepVXLAN) {
		w.Add("delete forwarding-options %s", noCopyOnEncap)
		w.Add("delete forwarding-options %s", noCopyOnDecap)
	}
	for _, p := range ports {
		name := cmp.Or(p.Channel, p.Name)
		if needsCoS {
			w.bind(name)
		}
		if steps.Has(fabric.StepMTU) && w.MTU != 0 {
			w.mtu(name, p)
		}
		if w.Tags() {
			w.vlan(name, p)
		}
		if w.SetsPause() {
			w.pause(name, p)
		}
	}
	if steps.Has(fabric.StepBuffer) && ports != nil && ports[0].Headroom.Known() {
		w.Add("delete class-of-service shared-buffer")
	}
	return w.Lines, nil
}

func (w *writer) setCoS(format string, args ...any) { w.Add("set class-of-service "+format, args...) }

// clearCoS deletes what a file may already hold at a path that is about to be written afresh.
func (w *writer) clearCoS(format string, args ...any) {
	if w.mending {
		w.Add("delete class-of-service "+format, args...)
	}
}

// codePoints gives the DSCPs, or the PCP, of one priority. PFC by DSCP hangs on a code point, so a lossless
// priority to which the policy gives none takes the first free one of its precedence.
func (w *writer) codePoints(p dcb.Priority) []dcb.DSCP {
	if w.marking == pcpMarking {
		return []dcb.DSCP{dcb.DSCP(p)}
	}
	points := w.DSCPsOf(p)
	first := dcb.DSCP(p) * dscpsPerPrecedence
	for d := first; w.PFC.Has(p) && d < first+dscpsPerPrecedence; d++ {
		needed := points == nil || d == 0 // Unmarked traffic belongs to priority 0 in any case.
		if needed && !slices.ContainsFunc(w.DSCP, func(e fabric.Entry) bool { return e.DSCP == d }) {
			points = append(points, d)
		}
	}
	return points
}

// objects writes the forwarding classes, the classifier, the PFC profile and the schedulers that all ports share.
func (w *writer) objects() {
	w.clearCoS("classifiers %s %s", w.marking.keyword, w.Name)
	w.clearCoS("congestion-notification-profile %s", w.Name)
	w.clearCoS("scheduler-maps %s", w.Name)
	if !w.mending {
		w.Comment("A change of PFC blocks the port for a moment.")
		w.Comment("A switch with ETS port scheduling takes the scheduler map only in a traffic control profile.")
	}
	var unscheduled []dcb.Priority
	for p := range dcb.Priority(dcb.NumPriorities) {
		hasOwnQueue := w.QueueOf(p) == fabric.Queue(p)
		hasDSCPs := w.marking == dscpMarking && w.DSCPsOf(p) != nil
		if hasOwnQueue || hasDSCPs || w.PFC.Has(p) {
			w.class(p)
		}
		if !hasOwnQueue && (hasDSCPs || p == controlQueue) {
			unscheduled = append(unscheduled, p)
		}
	}
	if w.PFC != 0 {
		w.setCoS("congestion-notification-profile %s pfc-watchdog", w.Name)
	}
	for _, q := range withSmallShares(w.Queues, unscheduled) {
		w.scheduler(q)
	}
}

// controlQueue is that of network-control, in which the switch sends its own protocols.
const controlQueue = 7

// withSmallShares adds queues that would have no bandwidth without a scheduler. Their shares come out of the
// greatest one, since Junos refuses more than 100% in all.
func withSmallShares(wanted []fabric.WantedQueue, others []dcb.Priority) []fabric.WantedQueue {
	const smallShare = 2
	queues := slices.Clone(wanted)
	for _, p := range others {
		greatest := slices.MaxFunc(queues, func(a, b fabric.WantedQueue) int {
			return cmp.Compare(a.Share.Weight, b.Share.Weight)
		})
		if greatest.Share.Weight > smallShare {
			queues[slices.Index(queues, greatest)].Share.Weight -= smallShare
		}
		queues = append(queues, fabric.WantedQueue{Queue: fabric.Queue(p), Share: fabric.Share{Weight: smallShare}})
	}
	return queues
}

// class writes the forwarding class of a priority, with its entries in the classifier and the PFC profile.
func (w *writer) class(p dcb.Priority) {
	name := fmt.Sprintf("%s-%d", w.Name, p)
	w.clearCoS("forwarding-classes class %s", name)
	if w.PFC.Has(p) {
		w.setCoS("forwarding-classes class %s queue-num %d no-loss pfc-priority %d", name, p, p)
	} else {
		w.setCoS("forwarding-classes class %s queue-num %d", name, p)
	}
	for _, point := range w.codePoints(p) {
		bits := fmt.Sprintf("%0*b", w.marking.bits, point)
		w.setCoS("classifiers %s %s forwarding-class %s loss-priority low code-points %s",
			w.marking.keyword, w.Name, name, bits)
		if w.PFC.Has(p) {
			w.pauseOn(w.Name, w.marking, bits)
		}
	}
	if w.PFC.Has(p) {
		w.setCoS("congestion-notification-profile %s output ieee-802.1 code-point %03b flow-control-queue %d",
			w.Name, p, p)
	}
}

// pauseOn turns PFC on for a code point, with headroom for the host's frames.
func (w *writer) pauseOn(profile string, m marking, point string) {
	mru := ""
	if w.MTU > defaultMRU {
		mru = fmt.Sprintf(" mru %d", framing.Stated(w.Wanted))
	}
	w.setCoS("congestion-notification-profile %s input %s code-point %s pfc%s", profile, m.keyword, point, mru)
}

// markECN makes a scheduler mark.
func (w *writer) markECN(scheduler string) {
	// Fill levels are percentages of a buffer whose size the switch model sets.
	// These levels are those of Juniper's validated AI design.
	w.setCoS("drop-profiles %s interpolate fill-level [ 55 90 ] drop-probability [ 0 100 ]", w.Name)
	w.setCoS("schedulers %s drop-profile-map loss-priority any protocol any drop-profile %s", scheduler, w.Name)
	w.setCoS("schedulers %s explicit-congestion-notification", scheduler)
}

func (w *writer) scheduler(q fabric.WantedQueue) {
	name := fmt.Sprintf("%s-%d", w.Name, q.Queue)
	w.clearCoS("schedulers %s", name)
	if q.Share.Strict {
		w.setCoS("schedulers %s priority strict-high", name)
	} else {
		w.setCoS("schedulers %s transmit-rate percent %d", name, q.Share.Weight)
	}
	if q.ECN {
		w.markECN(name)
	}
	class := name
	if q.Queue == controlQueue && q.Priorities == 0 {
		class = "network-control"
	}
	w.setCoS("scheduler-maps %s forwarding-class %s scheduler %s", w.Name, class, name)
}

func (w *writer) bind(name string) {
	w.clearCoS("interfaces %s", name)
	w.setCoS("interfaces %s unit * classifiers %s %s", name, w.marking.keyword, w.Name)
	if w.PFC != 0 {
		w.setCoS("interfaces %s congestion-notification-profile %s", name, w.Name)
	}
	w.setCoS("interfaces %s scheduler-map %s", name, w.Name)
}

// mtu never lowers the media MTU. It also sets that of the routed unit, if the unit had a lower one of its own.
func (w *writer) mtu(name string, p *fabric.Port) {
	had := p.MTU.Value
	w.Add("set interfaces %s mtu %d", name, max(framing.Stated(w.Wanted), had.Stated))
	if had.IP < had.Stated-framing.Untagged {
		w.Add("set interfaces %s unit %d family inet mtu %d", name, w.routedUnit(p), w.MTU)
	}
}

// routedUnit follows the custom of numbering a unit as its VLAN.
func (w *writer) routedUnit(p *fabric.Port) policy.VLANID {
	if p.Mode.Value == fabric.Trunk {
		return w.VLAN
	}
	return 0
}

// createVLAN defines the VLAN for the ports that switch, unless the file has it.
func (w *writer) createVLAN(ports []*fabric.Port) {
	needsVLAN := func(p *fabric.Port) bool {
		file, _ := p.Own.(*notes)
		return !isRouted(p) && (file == nil || !file.vlans.Has(w.VLAN))
	}
	if slices.ContainsFunc(ports, needsVLAN) {
		w.Comment("Leave the next line out if the switch has this VLAN under another name.")
		w.Add("set vlans vlan%d vlan-id %[1]d", w.VLAN)
	}
}

func isRouted(p *fabric.Port) bool { return p.Mode.Known() && p.Mode.Value == fabric.Routed }

// vlan adds the VLAN to a port, whose untagged traffic stays where it is.
func (w *writer) vlan(name string, p *fabric.Port) {
	if isRouted(p) {
		w.Add("set interfaces %s flexible-vlan-tagging", name)
		w.Add("set interfaces %s native-vlan-id 1", name)
		w.Add("set interfaces %s unit 0 vlan-id 1", name)
		w.Add("set interfaces %s unit %d vlan-id %d", name, w.VLAN, w.VLAN)
		return
	}
	w.Add("set interfaces %s unit 0 family ethernet-switching interface-mode trunk", name)
	if isAccess := p.Mode.Value == fabric.Access; isAccess && p.Untagged != 0 && p.Untagged != w.VLAN {
		w.Add("set interfaces %s native-vlan-id %d", name, p.Untagged)
	} else if !isAccess && p.Untagged == w.VLAN {
		w.Add("delete interfaces %s native-vlan-id", name)
	}
	w.Add("set interfaces %s unit 0 family ethernet-switching vlan members %d", name, w.VLAN)
}

func (w *writer) pause(name string, p *fabric.Port) {
	options := "ether-options"
	if p.Channel != "" {
		options = "aggregated-ether-options"
	}
	if w.Pause == policy.PauseOn {
		w.Add("set interfaces %s %s flow-control", name, options)
	} else {
		w.Add("set interfaces %s %s no-flow-control", name, options)
	}
}
