package onyx

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/text"
)

// dscpsPerPriority is how many DSCPs in a row the default map gives each switch priority.
const dscpsPerPriority = dcb.NumDSCPs / dcb.NumPriorities

// A portWriter writes the commands of a range of ports, each of which starts with the range's name.
type portWriter struct {
	*iface.Script
	name string       // It names the range, or else the channel of the first port.
	port *fabric.Port // This is the first port of the range.
}

// write spells everything out, since the "roce" preset is switch-wide and fixes the priorities.
func write(wanted *fabric.Wanted, steps fabric.Step, ports []*fabric.Port) ([]string, error) {
	script := iface.NewScript(wanted, steps, "exit", "##")
	mtu, err := script.Frame(fabric.Framing{}, ethernetMTU, jumboMTU)
	if err != nil {
		return nil, err
	}
	if mtu != 0 && !ports[0].MTU.Known() {
		mtu = jumboMTU // The port may have this by default.
	}
	if script.Tags() && ports[0].Mode.Value == fabric.Routed {
		return nil, errors.New("a router port takes no VLAN without losing its address")
	}
	if steps.Has(fabric.StepPFC) && wanted.PFC != 0 {
		writeGlobalPFC(script, ports[0].PFC.Value)
	}
	if script.Tags() {
		script.Add("vlan %d", wanted.VLAN)
		script.Add("exit")
	}
	for len(ports) > 0 {
		name, count := leadingRange(ports)
		w := portWriter{Script: script, name: cmp.Or(ports[0].Channel, name), port: ports[0]}
		w.link(mtu)
		w.ingress()
		w.egress()
		ports = ports[count:]
	}
	return script.Lines, nil
}

// writeGlobalPFC makes the wanted priorities lossless. They are switch-wide,
// so one of the current ones is taken away only where it would pause lossy RoCE.
func writeGlobalPFC(script *iface.Script, current dcb.PrioritySet) {
	script.Add("dcb priority-flow-control enable force")
	for _, priority := range script.PFC.Priorities() {
		script.Add("dcb priority-flow-control priority %d enable", priority)
	}
	if roce := script.Group.RoCE.Priority; current.Has(roce) && !script.PFC.Has(roce) {
		script.Add("no dcb priority-flow-control priority %d enable", roce)
	}
}

// leadingRange names the first ports that are numbered in a row, as in "ethernet 1/1-1/4", and counts them.
func leadingRange(ports []*fabric.Port) (name string, count int) {
	stem := strings.TrimRight(ports[0].Name, "0123456789")
	first, _ := strconv.Atoi(ports[0].Name[len(stem):])
	count = 1
	for count < len(ports) && ports[count].Name == stem+strconv.Itoa(first+count) {
		count++
	}
	name = "ethernet " + strings.TrimPrefix(ports[0].Name, "Eth")
	if count > 1 {
		name += "-" + strings.TrimPrefix(ports[count-1].Name, "Eth")
	}
	return name, count
}

// set writes one command for the range.
func (w portWriter) set(format string, args ...any) { w.Add("interface "+w.name+" "+format, args...) }

func (w portWriter) link(mtu int) {
	if mtu != 0 {
		w.set("mtu %d force", mtu)
	}
	if w.Tags() {
		w.vlan()
	}
	if w.SetsPause() {
		w.set("flowcontrol receive %s force", w.Pause)
		w.set("flowcontrol send %s force", w.Pause)
	}
}

// vlan lets the VLAN in. A port that is no trunk becomes hybrid, which keeps its untagged VLAN.
func (w portWriter) vlan() {
	if w.Steps == fabric.StepsPort {
		w.Comment(`On a trunk that is in use, leave out the next line and say "trunk" for "hybrid" in the one after.`)
	}
	if w.port.Mode.Value != fabric.Trunk {
		w.set("switchport mode hybrid")
	}
	if w.port.Mode.Value == fabric.Trunk && !w.port.Hybrid {
		w.set("switchport trunk allowed-vlan add %d", w.VLAN)
	} else {
		w.set("switchport hybrid allowed-vlan add %d", w.VLAN)
	}
}

func (w portWriter) ingress() {
	if w.Steps.Has(fabric.StepTrust) {
		w.set("qos trust %s", map[fabric.Trust]string{fabric.TrustDSCP: "L3", fabric.TrustPCP: "L2"}[w.Trust])
	}
	switch {
	case !w.Steps.Has(fabric.StepClassify):
	case w.Trust == fabric.TrustDSCP:
		w.dscpMap()
	default:
		for _, q := range w.Queues {
			current := w.port.ClassOfPCP(dcb.Priority(q.Queue))
			if current.Known() && current.Value != fabric.Class(q.Queue) {
				w.set("qos map pcp %d dei 0 to switch-priority %[1]d", q.Queue)
			}
		}
	}
	if w.Steps.Has(fabric.StepPFC) {
		w.set("dcb priority-flow-control mode %s force", text.OnOff(w.PFC != 0))
	}
	if w.Steps.Has(fabric.StepWatchdog) && w.port.Watchdog.Known() {
		w.set("pfc-wd")
	}
}

// dscpMap writes the entries that the policy names. On a new port, it also keeps
// the other DSCPs out of the lossless priorities, where the default map would send them.
func (w portWriter) dscpMap() {
	for _, entry := range w.DSCP {
		w.set("qos map dscp %d to switch-priority %d", entry.DSCP, entry.Priority)
	}
	for dscp := dcb.DSCP(dscpsPerPriority); dscp < dcb.NumDSCPs; dscp++ {
		losslessByDefault := w.PFC.Has(dcb.Priority(dscp / dscpsPerPriority))
		if w.port.DSCP == nil && losslessByDefault && w.PriorityOf(dscp) == 0 {
			w.set("qos map dscp %d to switch-priority 0", dscp)
		}
	}
}

func (w portWriter) egress() {
	for _, q := range w.Queues {
		current := w.port.QueueOfClass(fabric.Class(q.Queue))
		if w.Steps.Has(fabric.StepQueue) && (!current.Known() || current.Value != q.Queue) {
			w.set("traffic-class %d bind switch-priority %[1]d", q.Queue)
		}
		switch {
		case !w.Steps.Has(fabric.StepSchedule):
		case q.Share.Strict:
			w.set("traffic-class %d dcb ets strict", q.Queue)
		default:
			w.set("traffic-class %d dcb ets wrr %d", q.Queue, q.Share.Weight)
		}
		if q.ECN && w.Steps.Has(fabric.StepECN) {
			w.set("traffic-class %d congestion-control ecn minimum-absolute %d maximum-absolute %d",
				q.Queue, w.Thresholds.Min.In(fabric.KB), w.Thresholds.Max.In(fabric.KB))
		}
	}
}
