package huawei

import (
	"slices"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/policy"
)

// These bound the frame size that is written.
const (
	leastFrame    = 1536
	greatestFrame = 9500
)

type writer struct {
	*iface.Script
	frame int // This is the largest frame to allow, or 0 if that is left alone.
}

func write(wanted *fabric.Wanted, steps fabric.Step, ports []*fabric.Port) ([]string, error) {
	script := iface.NewScript(wanted, steps, "quit", "#")
	frame, err := script.Frame(framing(), leastFrame, greatestFrame)
	if err != nil {
		return nil, err
	}
	w := writer{script, frame}
	w.Together(fabric.StepsIngress)
	if w.Steps.Has(fabric.StepPFC) && w.PFC != 0 {
		w.Steps |= fabric.StepPause // The switch refuses PFC beside link-level flow control.
		w.pfcProfile(ports)
	}
	if w.Steps.Has(fabric.StepPFC|fabric.StepTrust) && w.PFC != 0 && w.Trust == fabric.TrustDSCP {
		w.dscpMapping(ports)
	}
	if w.Steps.Has(fabric.StepTrust) {
		w.domain()
	}
	if w.Steps.Has(fabric.StepECN) && w.Marks() {
		w.dropProfile()
	}
	if w.Tags() {
		w.Add("vlan batch %d", w.VLAN)
	}
	w.Interfaces(ports, w.link, w.bindings)
	w.Add("commit")
	return w.Lines, nil
}

// spaced writes priorities as "0 3 4".
func spaced(set dcb.PrioritySet) string { return strings.ReplaceAll(set.String(), ",", " ") }

// pfcProfile writes the profile. It removes the priorities that a new profile starts with, or that this one has now,
// if they are not wanted.
func (w writer) pfcProfile(ports []*fabric.Port) {
	unwanted := (dcb.SetOf(initialPriority) | iface.Lossless(ports, w.Name)) &^ w.PFC
	w.Block("dcb pfc "+w.Name, func() {
		if unwanted != 0 {
			w.Add("undo priority %s", spaced(unwanted))
		}
		w.Add("priority %s", spaced(w.PFC))
	})
}

// dscpMapping has the slots of the ports pause by DSCP.
func (w writer) dscpMapping(ports []*fabric.Port) {
	var slots []string
	for _, p := range ports {
		slots = append(slots, slotOf(p.Name))
	}
	slices.Sort(slots)
	w.Comment("Models that always pause by DSCP do not have the next command.")
	for _, slot := range slices.Compact(slots) {
		w.Add("dcb pfc dscp-mapping enable slot %s", slot)
	}
}

// domain writes the named DSCPs or priorities. It also moves the DSCPs that would be lossless only by default.
func (w writer) domain() {
	w.Block("diffserv domain "+w.Name, func() {
		if w.Trust == fabric.TrustPCP {
			for _, q := range w.Queues {
				w.Add("8021p-inbound %d phb %s green", q.Queue, behaviours()[q.Queue])
			}
			return
		}
		for d := range dcb.DSCP(dcb.NumDSCPs) {
			p, byDefault := w.PriorityOf(d), dcb.Priority(d/dscpsPerClass)
			if slices.Contains(w.DSCPsOf(p), d) || p != byDefault && w.PFC.Has(byDefault) {
				w.Add("ip-dscp-inbound %d phb %s green", d, behaviours()[p])
			}
		}
	})
}

func (w writer) dropProfile() {
	t := w.Thresholds
	if guide := fabric.AdviseECN(w.Speed, fabric.DefaultRTT, fabric.Latency); guide.Probability == t.Probability {
		t.Probability = guide.Configured // The hardware rounds this down to the wanted probability.
	}
	w.Comment("The CE12800 also needs qos ecn, and some models qos ecn enable.")
	w.Block("drop-profile "+w.Name, func() {
		w.Add("ecn buffer-size low-limit %d high-limit %d discard-percentage %d",
			int64(t.Min), int64(t.Max), t.Probability)
	})
}

// link writes the settings that go to a port's Eth-Trunk, if it has one.
func (w writer) link(p *fabric.Port) {
	if w.Tags() {
		if p.Mode.Value == fabric.Routed {
			w.Add("portswitch")
		}
		w.Add("port link-type trunk")
		w.Add("port trunk allow-pass vlan %d", w.VLAN)
	}
	if w.frame != 0 {
		w.Add("jumboframe enable %d", w.frame)
	}
	if w.Steps.Has(fabric.StepTrust) {
		w.Add("trust upstream %s", w.Name)
		if w.Trust == fabric.TrustDSCP {
			w.Add("trust dscp")
		} else {
			w.Add("trust 8021p outer")
		}
	}
}

// bindings writes the settings that stay on the port itself.
func (w writer) bindings(p *fabric.Port) {
	w.DetachOthers(p)
	switch {
	case !w.Steps.Has(fabric.StepPause):
	case w.Pause == policy.PauseOn:
		w.Add("flow-control")
	case w.Pause == policy.PauseOff && (p.Pause.Value || !p.Pause.Known()):
		w.Add("undo flow-control")
	}
	if w.Steps.Has(fabric.StepPFC) && w.PFC != 0 {
		w.Add("dcb pfc enable %s mode manual", w.Name)
	}
	if w.Steps.Has(fabric.StepSchedule) {
		w.schedule()
	}
	for _, q := range w.Queues {
		if q.ECN && w.Steps.Has(fabric.StepECN) {
			w.Add("qos queue %d wred %s", q.Queue, w.Name)
			w.Add("qos queue %d ecn", q.Queue)
		}
	}
}

// schedule writes the disciplines and weights. The unnamed queues get the least weight: left strict, they could
// starve RoCE.
func (w writer) schedule() {
	var strict dcb.PrioritySet
	for _, q := range w.Queues {
		if q.Share.Strict {
			strict |= q.Priorities
		}
	}
	strict |= w.Queues[0].Priorities & dcb.SetOf(6, 7) // These carry the switch's own protocols.
	if strict != 0 {
		w.Add("qos pq %s", spaced(strict))
	}
	if ^strict != 0 {
		w.Add("qos drr %s", spaced(^strict))
	}
	for _, q := range w.Queues {
		if !q.Share.Strict {
			w.Add("qos queue %d drr weight %d", q.Queue, q.Share.Weight)
		}
	}
}
