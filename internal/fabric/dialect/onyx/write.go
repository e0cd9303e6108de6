package onyx

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

type writer struct {
	*iface.Script
	port   *fabric.Port
	prefix string
}

// write spells everything out, since the "roce" preset is switch-wide and fixes the priorities.
func write(wanted *fabric.Wanted, steps fabric.Step, ports []*fabric.Port) ([]string, error) {
	w := writer{Script: iface.NewScript(wanted, steps, "exit", "##")}
	mtu, err := w.Frame(fabric.Framing{}, 1500, jumboMTU)
	if err != nil {
		return nil, err
	}
	if w.Steps.Has(fabric.StepPFC) && w.PFC != 0 {
		w.Add("dcb priority-flow-control enable force")
		for _, p := range w.PFC.Priorities() {
			w.Add("dcb priority-flow-control priority %d enable", p)
		}
	}
	// PFC's priorities are switch-wide, so one is taken away only where it would pause lossy RoCE.
	if roce := w.Group.RoCE.Priority; w.Steps.Has(fabric.StepPFC) && w.PFC != 0 && (ports[0].PFC.Value &^ w.PFC).Has(roce) {
		w.Add("no dcb priority-flow-control priority %d enable", roce)
	}
	if w.Tags() {
		w.Add("vlan %d", w.VLAN)
		w.Add("exit")
	}
	for len(ports) > 0 {
		count := runLength(ports)
		span := strings.TrimPrefix(ports[0].Name, "Eth")
		if count > 1 {
			span += "-" + strings.TrimPrefix(ports[count-1].Name, "Eth")
		}
		w.port, ports = ports[0], ports[count:]
		w.prefix = "interface " + cmp.Or(w.port.Channel, "ethernet "+span) + " "
		w.link(mtu)
		w.ingress()
		w.egress()
	}
	return w.Lines, nil
}

// runLength counts the leading ports that one range can name.
func runLength(ports []*fabric.Port) int {
	stem := strings.TrimRight(ports[0].Name, "0123456789")
	first, _ := strconv.Atoi(ports[0].Name[len(stem):])
	count := 1
	for count < len(ports) && ports[count].Name == stem+strconv.Itoa(first+count) {
		count++
	}
	return count
}

func (w *writer) set(format string, args ...any) { w.Add(w.prefix+format, args...) }

func (w *writer) link(mtu int) {
	if mtu != 0 {
		w.set("mtu %d force", mtu)
	}
	if w.Tags() {
		if w.port.Mode.Value == fabric.Routed {
			w.set("switchport force")
		}
		if w.port.Mode.Value != fabric.Trunk {
			w.set("switchport mode hybrid") // it keeps the untagged VLAN
		}
		w.set("switchport %s allowed-vlan add %d", w.trunkKind(), w.VLAN)
	}
	if w.SetsPause() {
		w.set("flowcontrol receive %s force", w.Pause)
		w.set("flowcontrol send %s force", w.Pause)
	}
}

func (w *writer) trunkKind() string {
	if w.port.Mode.Value == fabric.Trunk && !w.port.Hybrid {
		return "trunk"
	}
	return "hybrid"
}

func (w *writer) ingress() {
	if w.Steps.Has(fabric.StepTrust) {
		w.set("qos trust %s", map[fabric.Trust]string{fabric.TrustDSCP: "L3", fabric.TrustPCP: "L2"}[w.Trust])
	}
	switch {
	case !w.Steps.Has(fabric.StepClassify):
	case w.Trust == fabric.TrustDSCP:
		for _, e := range w.DSCP {
			w.set("qos map dscp %d to switch-priority %d", e.DSCP, e.Priority)
		}
		for d := range dcb.DSCP(dcb.NumDSCPs) { // keep the others out of the lossless priorities
			if w.port.DSCP == nil && d >= 8 && w.PFC.Has(dcb.Priority(d/8)) && w.PriorityOf(d) == 0 {
				w.set("qos map dscp %d to switch-priority 0", d)
			}
		}
	default:
		for _, q := range w.Queues {
			if had := w.port.ClassOfPCP(dcb.Priority(q.Queue)); had.Known() && had.Value != fabric.Class(q.Queue) {
				w.set("qos map pcp %d dei 0 to switch-priority %[1]d", q.Queue)
			}
		}
	}
	if w.Steps.Has(fabric.StepPFC) {
		w.set("dcb priority-flow-control mode %s force", map[bool]string{true: "on", false: "off"}[w.PFC != 0])
	}
}

func (w *writer) egress() {
	for _, q := range w.Queues {
		if had := w.port.QueueOfClass(fabric.Class(q.Queue)); w.Steps.Has(fabric.StepQueue) && (!had.Known() || had.Value != q.Queue) {
			w.set("traffic-class %d bind switch-priority %[1]d", q.Queue)
		}
		switch {
		case !w.Steps.Has(fabric.StepSchedule):
		case q.Share.Strict:
			w.set("traffic-class %d dcb ets strict", q.Queue)
		default:
			w.set("traffic-class %d dcb ets wrr %d", q.Queue, q.Share.Weight)
		}
		if t := w.Thresholds; q.ECN && w.Steps.Has(fabric.StepECN) {
			w.set("traffic-class %d congestion-control ecn minimum-absolute %d maximum-absolute %d", q.Queue, t.Min.In(fabric.KB), t.Max.In(fabric.KB))
		}
	}
}
