package nxos

import (
	"fmt"
	"maps"
	"slices"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/text"
)

// A writer writes for a Nexus 9000 with eight queues.
type writer struct {
	*iface.Script
	mtu int // It is 0 if the MTU is to be left alone.
}

func write(wanted *fabric.Wanted, steps fabric.Step, ports []*fabric.Port) (lines []string, err error) {
	w := writer{Script: iface.NewScript(wanted, steps, "exit", "!")}
	w.mtu, err = w.Frame(fabric.Framing{}, ethernetMTU, jumboMTU)
	if err != nil {
		return nil, err
	}
	w.Together(fabric.StepsIngress)
	w.Together(fabric.StepQueue | fabric.StepsEgress)
	if w.mtu != 0 && w.PFC != 0 { // The MTU that is in the way may be the lossless class's.
		w.Steps |= fabric.StepPFC
	}
	current := new(fabric.Port) // A whole configuration assumes nothing of the switch.
	if steps != fabric.StepsPort {
		current = ports[0]
	}
	w.LiftOverride(current, "no priority-flow-control override-interface mode off")
	w.policies(current)
	if w.Tags() {
		w.Add("vlan %d", w.VLAN)
		w.Add("exit")
	}
	w.Interfaces(ports, w.channelSettings, w.memberSettings)
	return w.Lines, nil
}

// policies defines the policies, and attaches those that hold for the whole switch.
func (w writer) policies(current *fabric.Port) {
	if w.Steps.Has(fabric.StepClassify) {
		w.inputPolicy()
	}
	pauses := w.Steps.Has(fabric.StepPFC) && w.PFC != 0
	if pauses {
		w.networkPolicy(current)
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
}

func (w writer) inputPolicyName() string { return w.Name + "_" + w.Trust.String() }

// inputPolicy has a class for each marking, so that writing it again moves the marking and leaves nothing stale.
func (w writer) inputPolicy() {
	field, groupOf := w.markings()
	markings := slices.Sorted(maps.Keys(groupOf))
	for _, marking := range markings {
		w.Block(fmt.Sprintf("class-map type qos match-any roce_%s%d", field, marking), func() {
			w.Add("match %s %d", field, marking)
		})
	}
	w.Block("policy-map type qos "+w.inputPolicyName(), func() {
		for _, marking := range markings {
			w.Block(fmt.Sprintf("class roce_%s%d", field, marking), func() {
				w.Add("set qos-group %d", groupOf[marking])
			})
		}
	})
}

// markings returns the keyword of the trusted field, and the qos-group of each value of it that needs a class.
func (w writer) markings() (field string, groupOf map[int]dcb.Priority) {
	groupOf = map[int]dcb.Priority{}
	if w.Trust == fabric.TrustDSCP {
		for _, entry := range w.DSCP {
			groupOf[int(entry.DSCP)] = entry.Priority
		}
		return "dscp", groupOf
	}
	for _, q := range w.Queues {
		if q.Queue != 0 || len(w.Queues) == 1 { // CoS 0 needs a class only where the policy would have none.
			groupOf[int(q.Queue)] = dcb.Priority(q.Queue)
		}
	}
	return "cos", groupOf
}

// builtInClass names the class of a qos-group that the switch has without a class map.
func builtInClass(prefix string, group int) string {
	if group == 0 {
		return prefix + "-default"
	}
	return fmt.Sprint(prefix, group)
}

// networkPolicy makes the wanted qos-groups lossless, and takes back the pauses that the others have now.
func (w writer) networkPolicy(current *fabric.Port) {
	w.Block("policy-map type network-qos "+w.Name+"_nq", func() {
		for group := numGroups - 1; group >= 0; group-- {
			w.Block("class type network-qos "+builtInClass("c-8q-nq", group), func() {
				lossless := w.PFC.Has(dcb.Priority(group))
				if lossless {
					w.Add("pause pfc-cos %d", group)
				} else if current.Pauses != nil && current.Pauses[group].Value != 0 {
					w.Add("no pause pfc-cos %s", current.Pauses[group].Value)
				}
				if lossless || group == 0 {
					w.Add("mtu %d", jumboMTU)
				}
			})
		}
	})
}

// queuingPolicy gives priority levels from the top queue down, as the switch demands.
// So the idle queues above a strict one get a level too.
func (w writer) queuingPolicy() {
	w.Block("policy-map type queuing "+w.Name+"_out", func() {
		level := 0
		for group := numGroups - 1; group >= 0; group-- {
			q := w.queueAtOrBelow(group)
			if int(q.Queue) != group { // This queue is idle.
				allAboveAreStrict := level == numGroups-1-group
				q = fabric.WantedQueue{Share: fabric.Share{Strict: q.Share.Strict && allAboveAreStrict}}
			}
			if q.Share.Strict {
				level++
			}
			w.queuingClass(group, q, level)
		}
	})
}

// queueAtOrBelow returns the highest wanted queue that is not above group. Queue 0 is always wanted.
func (w writer) queueAtOrBelow(group int) (highest fabric.WantedQueue) {
	for _, q := range w.Queues {
		if int(q.Queue) <= group {
			highest = q
		}
	}
	return highest
}

// queuingClass writes the class of one qos-group. The priority level counts only if its queue is strict.
func (w writer) queuingClass(group int, q fabric.WantedQueue, level int) {
	w.Block("class type queuing "+builtInClass("c-out-8q-q", group), func() {
		if q.Share.Strict {
			w.Add("priority level %d", level)
		} else {
			w.Add("bandwidth remaining percent %d", q.Share.Weight)
		}
		if q.ECN {
			w.Add("random-detect minimum-threshold %d kbytes maximum-threshold %d kbytes "+
				"drop-probability %d weight 0 ecn",
				w.Thresholds.Min.In(fabric.KB), w.Thresholds.Max.In(fabric.KB), w.Thresholds.Probability)
		}
	})
}

// channelSettings writes what goes on the port's channel, or on the port if it has none.
func (w writer) channelSettings(port *fabric.Port) {
	w.Trunk(port, "switchport trunk allowed vlan")
	if w.mtu != 0 && (!port.MTU.Known() || port.MTU.Value.IP < w.mtu) {
		w.Add("mtu %d", w.mtu)
	}
	if w.SetsPause() {
		w.Add("flowcontrol receive %s", w.Pause)
		w.Add("flowcontrol send %s", w.Pause)
	}
	w.pfcMode()
	w.DetachOthers(port)
	if w.Steps.Has(fabric.StepClassify) {
		w.Add("service-policy type qos input %s", w.inputPolicyName())
	}
}

// memberSettings repeats the channel's PFC mode on its member.
func (w writer) memberSettings(port *fabric.Port) {
	if port.Channel != "" {
		w.pfcMode()
	}
}

func (w writer) pfcMode() {
	if w.Steps.Has(fabric.StepPFC) {
		w.Add("priority-flow-control mode %s", text.OnOff(w.PFC != 0))
	}
}
