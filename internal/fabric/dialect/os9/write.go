package os9

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/text"
)

// A writer writes a whole configuration, or the fix of one port.
type writer struct {
	*iface.Script
	mtu    int // It is 0 if the MTU is to be left alone.
	layout layout
}

// notes has what a fix needs to know of a port in order to change no more than it must. The MTUs are 0 if not stated.
type notes struct {
	ownMTU, channelMTU, ipMTU int
	outputName                string
	output                    *policyMap      // It is nil if the port has no output policy.
	hasProfile                [maxQueues]bool // The queue's QoS policy has a WRED profile.
}

// NotesOnPort marks the type as fabric.DialectNotes.
func (*notes) NotesOnPort() {}

// notesOn returns empty notes for a port that was not read from a configuration.
func notesOn(port *fabric.Port) *notes {
	own, _ := port.Own.(*notes)
	return cmp.Or(own, new(notes))
}

func write(wanted *fabric.Wanted, steps fabric.Step, ports []*fabric.Port) (lines []string, err error) {
	w := writer{Script: iface.NewScript(wanted, steps, "exit", "!"), layout: eightQueues}
	w.mtu, err = w.Frame(framing, leastMTU, jumboMTU)
	if err != nil {
		return nil, err
	}
	if len(ports) > 0 && ports[0].QueueOfClass(0).Known() { // A fix follows the layout that the switch has.
		for priority := range w.layout {
			w.layout[priority] = ports[0].QueueOf[priority].Value
		}
	} else {
		w.Comment(eightQueuesNote)
	}
	w.Together(fabric.StepsIngress)
	w.Together(stepsDCB)
	if !w.Marks() {
		w.Steps &^= fabric.StepECN
	}
	if w.Steps.Has(stepsDCB) {
		if w.PFC != 0 {
			w.Steps |= fabric.StepPause // The switch refuses PFC beside link-level flow control.
		}
		w.dcbMap()
	}
	if w.Steps.Has(fabric.StepTrust) && w.Trust == fabric.TrustDSCP {
		w.inputPolicy(ports)
	}
	if w.Steps.Has(fabric.StepECN) && len(ports) == 1 && notesOn(ports[0]).output != nil {
		w.amendOutputPolicy(notesOn(ports[0]))
		w.Steps &^= fabric.StepECN // The port keeps its policy.
	} else if w.Steps.Has(fabric.StepECN) {
		w.outputPolicy()
	}
	w.Interfaces(ports, w.channelSettings, w.memberSettings)
	if w.Tags() {
		w.vlan(ports)
	}
	return w.Lines, nil
}

// priorityGroups returns a group for each wanted queue. A group is lossless or lossy as a whole,
// so the priorities of queue 0 that differ in this from priority 0 get one more group, of weight 1.
func (w writer) priorityGroups() []fabric.WantedQueue {
	groups := slices.Clone(w.Queues)
	differing := groups[0].Priorities & w.PFC
	if w.PFC.Has(0) {
		differing = groups[0].Priorities &^ w.PFC
	}
	if differing == 0 {
		return groups
	}
	groups[0].Priorities &^= differing
	heaviest := slices.MaxFunc(groups, func(a, b fabric.WantedQueue) int {
		return cmp.Compare(a.Share.Weight, b.Share.Weight)
	})
	if heaviest.Share.Weight > 0 {
		groups[slices.Index(groups, heaviest)].Share.Weight-- // The weights must still add up to 100.
	}
	return append(groups, fabric.WantedQueue{Priorities: differing, Share: fabric.Share{Weight: 1}})
}

func (w writer) dcbMap() {
	w.Add("dcb enable")
	w.Block("dcb-map "+w.Name, func() {
		var groupOf groupList
		for number, group := range w.priorityGroups() {
			share := fmt.Sprintf("bandwidth %d", group.Share.Weight)
			if group.Share.Strict {
				share = "strict-priority"
			}
			w.Add("priority-group %d %s pfc %s", number, share, text.OnOff(w.PFC&group.Priorities != 0))
			for _, priority := range group.Priorities.Priorities() {
				groupOf[priority] = number
			}
		}
		w.Add("priority-pgid %s", strings.Trim(fmt.Sprint(groupOf), "[]"))
	})
}

// inputPolicy classifies by DSCP with a class map for each queue, since the map behind "trust diffserv" is fixed.
func (w writer) inputPolicy(ports []*fabric.Port) {
	var dscpsOf [maxQueues][]dcb.DSCP
	for dscp := range dcb.DSCP(dcb.NumDSCPs) {
		queue := w.layout[w.PriorityOf(dscp)]
		dscpsOf[queue] = append(dscpsOf[queue], dscp)
	}
	for queue, stale := range w.staleDSCPs(ports) {
		w.Block(fmt.Sprintf("class-map match-any %s_q%d", w.Name, queue), func() {
			if stale != nil {
				w.Add("no match ip-any dscp %s", text.Ranges(stale))
			}
			if dscpsOf[queue] != nil {
				w.Add("match ip-any dscp %s", text.Ranges(dscpsOf[queue]))
			}
		})
	}
	w.Block("policy-map-input "+w.Name+"_in", func() {
		for queue, dscps := range dscpsOf {
			if dscps != nil {
				w.Add("service-queue %d class-map %s_q%[1]d", queue, w.Name)
			}
		}
	})
}

// staleDSCPs returns the DSCPs that each queue's class map has and must lose.
// There are none unless a port has the script's input policy already, which the script then amends.
func (w writer) staleDSCPs(ports []*fabric.Port) (stale [maxQueues][]dcb.DSCP) {
	user := slices.IndexFunc(ports, func(port *fabric.Port) bool {
		return iface.Attached(port, fabric.StepClassify, w.Name+"_in")
	})
	if user < 0 {
		return stale
	}
	for dscp := range dcb.DSCP(dcb.NumDSCPs) {
		class := ports[user].ClassOfDSCP(dscp)
		queue := w.layout[class.Value]
		if class.Basis == fabric.Stated && queue != w.layout[w.PriorityOf(dscp)] {
			stale[queue] = append(stale[queue], dscp)
		}
	}
	return stale
}

// amendOutputPolicy turns ECN on within a port's output policy, whose other queues stay as they are.
// A queue that has a QoS policy keeps that too, with its share and its shaper.
func (w writer) amendOutputPolicy(own *notes) {
	for _, q := range w.Queues {
		if !q.ECN {
			continue
		}
		queue := w.layout[q.Queue]
		name := own.output.queues[queue].Value
		w.markingPolicy(text.Escape(cmp.Or(name, w.Name+"_ecn")), own.hasProfile[queue])
		if name == "" {
			w.Block("policy-map-output "+text.Escape(own.outputName), func() {
				w.Add("service-queue %d qos-policy %s_ecn", queue, w.Name)
			})
		}
	}
}

// markingPolicy makes a QoS policy mark ECN, with the wanted thresholds unless it has its own.
func (w writer) markingPolicy(name string, hasProfile bool) {
	if !hasProfile {
		w.wredProfile()
	}
	w.Block("qos-policy-output "+name, func() {
		if !hasProfile {
			w.Add("wred green %s", w.Name)
		}
		w.Add("wred ecn")
	})
}

func (w writer) wredProfile() {
	w.Block("wred-profile "+w.Name, func() {
		w.Add("threshold min %d max %d max-drop-rate %d",
			w.Thresholds.Min.In(fabric.KB), w.Thresholds.Max.In(fabric.KB), w.Thresholds.Probability)
	})
}

// outputPolicy turns ECN on. The dcb-map has the queues' shares.
func (w writer) outputPolicy() {
	w.markingPolicy(w.Name+"_ecn", false)
	w.Block("policy-map-output "+w.Name+"_out", func() {
		for _, q := range w.Queues {
			if q.ECN {
				w.Add("service-queue %d qos-policy %s_ecn", w.layout[q.Queue], w.Name)
			}
		}
	})
}

// channelSettings writes what goes on the port's channel, or on the port if it has none.
func (w writer) channelSettings(port *fabric.Port) {
	own := notesOn(port)
	stated := own.ownMTU
	if port.Channel != "" {
		stated = own.channelMTU
	}
	if w.mtu > stated {
		w.Add("mtu %d", w.mtu)
	}
	if w.mtu != 0 && own.ipMTU != 0 && own.ipMTU < w.MTU {
		w.Add("ip mtu %d", w.MTU)
	}
	switch {
	case !w.Tags() || port.Mode.Value == fabric.Trunk:
	case port.Mode.Known() && port.Mode.Value == fabric.Access:
		w.Comment("To keep its untagged VLAN, the port needs portmode hybrid.")
	default:
		w.Add("portmode hybrid")
		w.Add("switchport")
	}
}

// memberSettings writes what always goes on the physical port.
func (w writer) memberSettings(port *fabric.Port) {
	if w.mtu > notesOn(port).ownMTU && port.Channel != "" { // A channel's MTU may not exceed that of its members.
		w.Add("mtu %d", w.mtu)
	}
	w.DetachOthers(port)
	if w.SetsPause() {
		w.Add("flowcontrol rx %s tx %[1]s", w.Pause)
	}
	switch {
	case !w.Steps.Has(fabric.StepTrust):
	case w.Trust == fabric.TrustPCP:
		w.Add("service-class dynamic dot1p")
	default:
		w.Add("service-policy input %s_in", w.Name)
	}
	if w.Steps.Has(stepsDCB) {
		w.Add("dcb-map %s", w.Name)
	}
	if w.Steps.Has(fabric.StepWatchdog) && w.PFC != 0 {
		w.Add("storm-control pfc in queue-drop")
	}
	if w.Steps.Has(fabric.StepECN) {
		w.Add("service-policy output %s_out", w.Name)
	}
}

// vlan makes the ports, or their channels, tagged members of the VLAN.
func (w writer) vlan(ports []*fabric.Port) {
	w.Block(fmt.Sprintf("interface Vlan %d", w.VLAN), func() {
		for _, port := range ports {
			w.Add("tagged %s", cmp.Or(port.Channel, port.Name))
		}
		w.Add("no shutdown")
	})
}
