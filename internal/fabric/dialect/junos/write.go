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

type writer struct {
	*iface.Script
	mending bool // the ports were read from a file, which may hold what is in the way
}

// write gives class of service whole for any of its steps, since forwarding classes tie them all together.
func write(wanted *fabric.Wanted, steps fabric.Step, ports []*fabric.Port) ([]string, error) {
	w := writer{Script: iface.NewScript(wanted, steps, "", "#"), mending: steps != fabric.StepsPort}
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

func (w *writer) cos(format string, args ...any) { w.Add("set class-of-service "+format, args...) }

// marking gives the classifier's kind, and the width of its code points.
func (w *writer) marking() (kind string, width int) {
	if w.Trust == fabric.TrustDSCP {
		return "dscp", 6
	}
	return "ieee-802.1", 3
}

// codePoints are those of one priority. PFC by DSCP hangs on a code point, so
// a lossless priority that the policy gives none takes the first that is free.
func (w *writer) codePoints(p dcb.Priority) []dcb.DSCP {
	if w.Trust != fabric.TrustDSCP {
		return []dcb.DSCP{dcb.DSCP(p)}
	}
	points := w.DSCPsOf(p)
	for d := dcb.DSCP(p) * 8; w.PFC.Has(p) && (points == nil || d == 0) && d < dcb.DSCP(p)*8+8; d++ {
		if !slices.ContainsFunc(w.DSCP, func(e fabric.Entry) bool { return e.DSCP == d }) {
			points = append(points, d)
		}
	}
	return points
}

func (w *writer) objects() {
	kind, width := w.marking()
	if w.mending {
		w.Add("delete class-of-service classifiers %s %s", kind, w.Name)
		w.Add("delete class-of-service congestion-notification-profile %s", w.Name)
		w.Add("delete class-of-service scheduler-maps %s", w.Name)
	}
	for p := range dcb.Priority(dcb.NumPriorities) {
		points, class := w.codePoints(p), fmt.Sprintf("%s-%d", w.Name, p)
		if w.QueueOf(p) != fabric.Queue(p) && !w.PFC.Has(p) && (points == nil || w.Trust != fabric.TrustDSCP) {
			continue
		}
		if w.mending {
			w.Add("delete class-of-service forwarding-classes class %s", class)
		}
		if w.PFC.Has(p) {
			w.cos("forwarding-classes class %s queue-num %d no-loss pfc-priority %d", class, p, p)
		} else {
			w.cos("forwarding-classes class %s queue-num %d", class, p)
		}
		for _, point := range points {
			w.cos("classifiers %s %s forwarding-class %s loss-priority low code-points %0*b", kind, w.Name, class, width, point)
			if w.PFC.Has(p) {
				w.cos("congestion-notification-profile %s input %s code-point %0*b pfc", w.Name, kind, width, point)
			}
		}
		if w.PFC.Has(p) {
			w.cos("congestion-notification-profile %s output ieee-802.1 code-point %03b flow-control-queue %d", w.Name, p, p)
		}
	}
	for _, q := range w.Queues {
		w.scheduler(q)
	}
}

func (w *writer) scheduler(q fabric.WantedQueue) {
	name := fmt.Sprintf("%s-%d", w.Name, q.Queue)
	if w.mending {
		w.Add("delete class-of-service schedulers %s", name)
	}
	if q.Share.Strict {
		w.cos("schedulers %s priority strict-high", name)
	} else {
		w.cos("schedulers %s transmit-rate percent %d", name, q.Share.Weight)
	}
	if q.ECN {
		// Fill levels are percentages of a buffer whose size the model sets; these are those of Juniper's validated AI design.
		w.cos("drop-profiles %s interpolate fill-level [ 55 90 ] drop-probability [ 0 100 ]", w.Name)
		w.cos("schedulers %s drop-profile-map loss-priority any protocol any drop-profile %s", name, w.Name)
		w.cos("schedulers %s explicit-congestion-notification", name)
	}
	w.cos("scheduler-maps %s forwarding-class %s scheduler %s", w.Name, name, name)
}

func (w *writer) bind(name string) {
	if w.mending {
		w.Add("delete class-of-service interfaces %s", name)
	}
	kind, _ := w.marking()
	w.cos("interfaces %s unit * classifiers %s %s", name, kind, w.Name)
	if w.PFC != 0 {
		w.cos("interfaces %s congestion-notification-profile %s", name, w.Name)
	}
	w.cos("interfaces %s scheduler-map %s", name, w.Name)
}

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
	options, statement := "ether-options", "no-flow-control"
	if p.Channel != "" {
		options = "aggregated-ether-options"
	}
	if w.Pause == policy.PauseOn {
		statement = "flow-control"
	}
	w.Add("set interfaces %s %s %s", name, options, statement)
}
