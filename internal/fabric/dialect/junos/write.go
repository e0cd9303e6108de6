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

// write gives class of service whole for any of its steps, since forwarding classes tie them all together.
func write(wanted *fabric.Wanted, steps fabric.Step, ports []*fabric.Port) ([]string, error) {
	w := writer{
		Script:  iface.NewScript(wanted, steps, "", "#"),
		marking: pcpMarking,
		mending: steps != fabric.StepsPort,
	}
	if w.Trust == fabric.TrustDSCP {
		w.marking = dscpMarking
	}
	if steps.Has(fabric.StepsQoS) {
		w.objects()
	}
	for _, p := range ports {
		name := cmp.Or(p.Channel, p.Name)
		if steps.Has(fabric.StepsQoS) {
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
	for p := range dcb.Priority(dcb.NumPriorities) {
		hasOwnQueue := w.QueueOf(p) == fabric.Queue(p)
		hasDSCPs := w.marking == dscpMarking && w.DSCPsOf(p) != nil
		if hasOwnQueue || hasDSCPs || w.PFC.Has(p) {
			w.class(p)
		}
	}
	for _, q := range w.Queues {
		w.scheduler(q)
	}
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
			w.setCoS("congestion-notification-profile %s input %s code-point %s pfc", w.Name, w.marking.keyword, bits)
		}
	}
	if w.PFC.Has(p) {
		w.setCoS("congestion-notification-profile %s output ieee-802.1 code-point %03b flow-control-queue %d",
			w.Name, p, p)
	}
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
		// Fill levels are percentages of a buffer whose size the switch model sets.
		// These levels are those of Juniper's validated AI design.
		w.setCoS("drop-profiles %s interpolate fill-level [ 55 90 ] drop-probability [ 0 100 ]", w.Name)
		w.setCoS("schedulers %s drop-profile-map loss-priority any protocol any drop-profile %s", name, w.Name)
		w.setCoS("schedulers %s explicit-congestion-notification", name)
	}
	w.setCoS("scheduler-maps %s forwarding-class %s scheduler %s", w.Name, name, name)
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

func (w *writer) vlan(name string, p *fabric.Port) {
	if p.Mode.Known() && p.Mode.Value == fabric.Routed {
		w.Add("set interfaces %s flexible-vlan-tagging", name)
		w.Add("set interfaces %s native-vlan-id 1", name)
		w.Add("set interfaces %s unit 0 vlan-id 1", name)
		w.Add("set interfaces %s unit %d vlan-id %d", name, w.VLAN, w.VLAN)
		return
	}
	w.Add("set interfaces %s unit 0 family ethernet-switching interface-mode trunk", name)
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
