package os10

import (
	"fmt"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/policy"
)

type writer struct {
	*iface.Script
	mtu int
}

func write(wanted *fabric.Wanted, steps fabric.Step, ports []*fabric.Port) ([]string, error) {
	w := writer{Script: iface.NewScript(wanted, steps, "exit", "!")}
	var err error
	if w.mtu, err = w.Frame(framing(), 1312, 9216); err != nil {
		return nil, err
	}
	w.Together(fabric.StepsIngress)
	w.Together(fabric.StepQueue | fabric.StepsEgress)
	if w.Steps.Has(fabric.StepPFC) && w.PFC != 0 {
		w.Steps |= fabric.StepPause // the switch refuses PFC beside link-level flow control
		w.networkPolicy(ports)
	}
	if w.Steps.Has(fabric.StepTrust) {
		w.trustMap()
	}
	if w.Steps.Has(fabric.StepQueue) {
		w.queuingPolicy()
	}
	if w.Tags() {
		w.Block(fmt.Sprintf("interface vlan%d", w.VLAN), func() { w.Add("no shutdown") })
	}
	w.Interfaces(ports, w.link, w.bindings)
	return w.Lines, nil
}

func (w writer) trustMap() {
	if w.Trust == fabric.TrustPCP {
		w.Block("trust dot1p-map "+w.Name, func() {
			for group := range numGroups {
				w.Add("qos-group %d dot1p %[1]d", group)
			}
		})
		return
	}
	w.Block("trust dscp-map "+w.Name, func() {
		for group, dscps := range w.DSCPLists() {
			if dscps != "" {
				w.Add("qos-group %d dscp %s", group, dscps)
			}
		}
	})
}

func (w writer) networkPolicy(ports []*fabric.Port) {
	for _, p := range w.PFC.Priorities() {
		w.Block(fmt.Sprintf("class-map type network-qos roce_group%d", p), func() { w.Add("match qos-group %d", p) })
	}
	w.Block("policy-map type network-qos "+w.Name+"_pfc", func() {
		for _, p := range iface.Lossless(ports, w.Name+"_pfc").Priorities() {
			if !w.PFC.Has(p) {
				w.Add("no class roce_group%d", p)
			}
		}
		for _, p := range w.PFC.Priorities() {
			w.Block(fmt.Sprintf("class roce_group%d", p), func() {
				w.Add("pause")
				w.Add("pfc-cos %d", p)
			})
		}
	})
}

func (w writer) queuingPolicy() {
	w.Block("qos-map traffic-class "+w.Name, func() {
		for _, q := range w.Queues {
			w.Add("queue %d qos-group %s", q.Queue, iface.List(q.Priorities))
		}
	})
	if t := w.Thresholds; w.Marks() {
		w.Block("wred "+w.Name, func() {
			w.Add("random-detect color green minimum-threshold %d maximum-threshold %d drop-probability %d",
				t.Min.In(fabric.KB), t.Max.In(fabric.KB), t.Probability)
			w.Add("random-detect ecn")
		})
	}
	for _, q := range w.Queues {
		w.Block(fmt.Sprintf("class-map type queuing roce_queue%d", q.Queue), func() { w.Add("match queue %d", q.Queue) })
	}
	w.Block("policy-map type queuing "+w.Name+"_ets", func() {
		for _, q := range w.Queues {
			w.Block(fmt.Sprintf("class roce_queue%d", q.Queue), func() {
				if q.Share.Strict {
					w.Add("priority")
				} else {
					w.Add("bandwidth percent %d", q.Share.Weight)
				}
				if q.ECN {
					w.Add("random-detect %s", w.Name)
				}
			})
		}
	})
}

func (w writer) link(*fabric.Port) {
	if w.mtu != 0 {
		w.Add("mtu %d", w.mtu)
	}
	if w.Tags() {
		w.Add("switchport mode trunk")
		w.Add("switchport trunk allowed vlan %d", w.VLAN)
	}
}

func (w writer) bindings(p *fabric.Port) {
	if w.Steps.Has(fabric.StepPFC) && w.PFC == 0 {
		w.Add("no priority-flow-control mode on")
	}
	w.DetachOthers(p)
	if w.Steps.Has(fabric.StepPause) && (w.Pause == policy.PauseOn || w.Pause == policy.PauseOff) {
		w.Add("flowcontrol receive %s", w.Pause)
		w.Add("flowcontrol transmit %s", w.Pause)
	}
	switch {
	case !w.Steps.Has(fabric.StepTrust):
	case w.Trust == fabric.TrustDSCP:
		w.Add("trust-map dscp %s", w.Name)
	default:
		if p.Trust.Value&fabric.TrustDSCP != 0 {
			w.Add("no trust-map dscp")
		}
		w.Add("trust-map dot1p %s", w.Name)
	}
	if w.Steps.Has(fabric.StepPFC) && w.PFC != 0 {
		w.Add("service-policy input type network-qos %s_pfc", w.Name)
		w.Add("priority-flow-control mode on")
	}
	if w.Steps.Has(fabric.StepQueue) {
		w.Add("qos-map traffic-class %s", w.Name)
		w.Add("service-policy output type queuing %s_ets", w.Name)
		w.Add("ets mode on")
	}
}
