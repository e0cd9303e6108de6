package nxos

import (
	"fmt"
	"slices"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// A writer writes for a Nexus 9000 with eight queues.
type writer struct{ *iface.Script }

func write(wanted *fabric.Wanted, steps fabric.Step, ports []*fabric.Port) ([]string, error) {
	w := writer{iface.NewScript(wanted, steps, "exit", "!")}
	mtu, err := w.Frame(fabric.Framing{}, ethernetMTU, jumboMTU)
	if err != nil {
		return nil, err
	}
	w.Together(fabric.StepsIngress)
	w.Together(fabric.StepQueue | fabric.StepsEgress)
	first := new(fabric.Port)
	if steps != fabric.StepsPort {
		// The MTU that is in the way may be the lossless class's.
		if first = ports[0]; mtu != 0 && w.PFC != 0 {
			w.Steps |= fabric.StepPFC
		}
	}
	w.LiftOverride(first, "no priority-flow-control override-interface mode off")
	if w.Steps.Has(fabric.StepClassify) {
		w.inputPolicy()
	}
	pauses := w.Steps.Has(fabric.StepPFC) && w.PFC != 0
	if pauses {
		w.networkPolicy(first)
	}
	if w.Steps.Has(fabric.StepQueue) {
		w.queuingPolicy()
	}
	w.Block("system qos", func() {
		if pauses {
			w.Add("service-policy type network-qos %s_nq", w.Name)
		}
		if w.Steps.Has(fabric.StepQueue) {
			w.Add("service-policy type queuing output %s_out", w.Name)
		}
	})
	if w.Tags() {
		w.Add("vlan %d", w.VLAN)
		w.Add("exit")
	}
	w.Interfaces(ports, func(p *fabric.Port) { w.port(p, mtu) }, func(p *fabric.Port) {
		if p.Channel != "" {
			w.pfcMode() // a member repeats it
		}
	})
	return w.Lines, nil
}

func (w writer) inputName() string { return w.Name + "_" + w.Trust.String() }

// inputPolicy has a class for each marking, so that writing it again moves the marking and leaves nothing stale.
func (w writer) inputPolicy() {
	marking, entries := "dscp", w.DSCP
	if w.Trust == fabric.TrustPCP {
		marking, entries = "cos", nil
		for _, q := range w.Queues[1:] {
			entries = append(entries, fabric.Entry{DSCP: dcb.DSCP(q.Queue), Priority: dcb.Priority(q.Queue)})
		}
		if entries == nil {
			entries = []fabric.Entry{{}}
		}
	}
	for _, e := range entries {
		w.Block(fmt.Sprintf("class-map type qos match-any roce_%s%d", marking, e.DSCP), func() { w.Add("match %s %d", marking, e.DSCP) })
	}
	w.Block("policy-map type qos "+w.inputName(), func() {
		for _, e := range entries {
			w.Block(fmt.Sprintf("class roce_%s%d", marking, e.DSCP), func() { w.Add("set qos-group %d", e.Priority) })
		}
	})
}

func className(prefix string, group int) string {
	if group == 0 {
		return prefix + "-default"
	}
	return fmt.Sprint(prefix, group)
}

func (w writer) networkPolicy(p *fabric.Port) {
	w.Block("policy-map type network-qos "+w.Name+"_nq", func() {
		for group := numGroups - 1; group >= 0; group-- {
			w.Block("class type network-qos "+className("c-8q-nq", group), func() {
				lossless := w.PFC.Has(dcb.Priority(group))
				if lossless {
					w.Add("pause pfc-cos %d", group)
				} else if p.Pauses != nil && p.Pauses[group].Value != 0 {
					w.Add("no pause pfc-cos %s", p.Pauses[group].Value)
				}
				if lossless || group == 0 {
					w.Add("mtu %d", jumboMTU)
				}
			})
		}
	})
}

// queuingPolicy gives priority levels from the top queue down, as the switch demands, so idle queues above a strict one get a level too.
func (w writer) queuingPolicy() {
	w.Block("policy-map type queuing "+w.Name+"_out", func() {
		level := 0
		for group := numGroups - 1; group >= 0; group-- {
			var q fabric.WantedQueue
			next := slices.IndexFunc(w.Queues, func(q fabric.WantedQueue) bool { return int(q.Queue) > group })
			if next < 0 {
				next = len(w.Queues)
			}
			if below := w.Queues[next-1]; int(below.Queue) == group {
				q = below
			} else {
				q.Share.Strict = below.Share.Strict && level == numGroups-1-group
			}
			w.Block("class type queuing "+className("c-out-8q-q", group), func() {
				if q.Share.Strict {
					level++
					w.Add("priority level %d", level)
				} else {
					w.Add("bandwidth remaining percent %d", q.Share.Weight)
				}
				if t := w.Thresholds; q.ECN {
					w.Add("random-detect minimum-threshold %d kbytes maximum-threshold %d kbytes drop-probability %d weight 0 ecn",
						t.Min.In(fabric.KB), t.Max.In(fabric.KB), t.Probability)
				}
			})
		}
	})
}

func (w writer) port(p *fabric.Port, mtu int) {
	w.Trunk(p, "switchport trunk allowed vlan")
	if mtu > p.MTU.Value.IP || mtu != 0 && !p.MTU.Known() {
		w.Add("mtu %d", mtu)
	}
	if w.SetsPause() {
		w.Add("flowcontrol receive %s", w.Pause)
		w.Add("flowcontrol send %s", w.Pause)
	}
	w.pfcMode()
	w.DetachOthers(p)
	if w.Steps.Has(fabric.StepClassify) {
		w.Add("service-policy type qos input %s", w.inputName())
	}
}

func (w writer) pfcMode() {
	if w.Steps.Has(fabric.StepPFC) {
		w.Add("priority-flow-control mode %s", map[bool]string{true: "on", false: "off"}[w.PFC != 0])
	}
}
