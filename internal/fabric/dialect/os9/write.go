package os9

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/text"
)

type writer struct {
	*iface.Script
	mtu    int
	layout layout
}

func write(wanted *fabric.Wanted, steps fabric.Step, ports []*fabric.Port) ([]string, error) {
	w := writer{Script: iface.NewScript(wanted, steps, "exit", "!"), layout: eightQueues()}
	var err error
	if w.mtu, err = w.Frame(framing(), 594, 9416); err != nil {
		return nil, err
	}
	if len(ports) > 0 && ports[0].QueueOf != nil && ports[0].QueueOf[0].Known() {
		for p := range w.layout {
			w.layout[p] = ports[0].QueueOf[p].Value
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
			w.Steps |= fabric.StepPause // the switch refuses PFC beside link-level flow control
		}
		w.dcbMap()
	}
	if w.Steps.Has(fabric.StepTrust) {
		w.inputPolicy(ports)
	}
	if w.Steps.Has(fabric.StepECN) {
		w.outputPolicy()
	}
	w.Interfaces(ports, w.link, w.bindings)
	if w.Tags() {
		w.Block(fmt.Sprintf("interface Vlan %d", w.VLAN), func() {
			for _, p := range ports {
				w.Add("tagged %s", cmp.Or(p.Channel, p.Name))
			}
			w.Add("no shutdown")
		})
	}
	return w.Lines, nil
}

// A group is a priority group to be written.
type group struct {
	priorities dcb.PrioritySet
	share      fabric.Share
}

// groups has one for each queue, and another if queue 0 is lossless only in part.
func (w writer) groups() (groups []group) {
	for _, q := range w.Queues {
		groups = append(groups, group{q.Priorities, q.Share})
	}
	odd := groups[0].priorities & w.PFC
	if w.PFC.Has(0) {
		odd ^= groups[0].priorities
	}
	if odd != 0 {
		groups[0].priorities &^= odd
		greatest := slices.MaxFunc(groups, func(a, b group) int { return cmp.Compare(a.share.Weight, b.share.Weight) })
		if greatest.share.Weight > 0 {
			groups[slices.Index(groups, greatest)].share.Weight-- // they must add up to 100
		}
		groups = append(groups, group{odd, fabric.Share{Weight: 1}})
	}
	return groups
}

func (w writer) dcbMap() {
	w.Add("dcb enable")
	w.Block("dcb-map "+w.Name, func() {
		var groupOf groupList
		for n, g := range w.groups() {
			share := fmt.Sprintf("bandwidth %d", g.share.Weight)
			if g.share.Strict {
				share = "strict-priority"
			}
			w.Add("priority-group %d %s pfc %s", n, share, text.OnOff(w.PFC&g.priorities != 0))
			for _, p := range g.priorities.Priorities() {
				groupOf[p] = uint8(n)
			}
		}
		w.Add("priority-pgid %s", strings.Trim(fmt.Sprint(groupOf), "[]"))
	})
}

// inputPolicy uses class maps for DSCPs, since the map behind "trust diffserv" is fixed.
func (w writer) inputPolicy(ports []*fabric.Port) {
	if w.Trust == fabric.TrustPCP {
		return
	}
	var dscps, stale [len(layout{})][]dcb.DSCP
	amended := slices.IndexFunc(ports, func(p *fabric.Port) bool { return iface.Attached(p, fabric.StepClassify, w.Name+"_in") })
	for d := range dcb.DSCP(dcb.NumDSCPs) {
		queue := w.layout[w.PriorityOf(d)]
		dscps[queue] = append(dscps[queue], d)
		if amended < 0 {
			continue
		}
		if now := ports[amended].ClassOfDSCP(d); now.Basis == fabric.Stated && w.layout[now.Value] != queue {
			stale[w.layout[now.Value]] = append(stale[w.layout[now.Value]], d)
		}
	}
	for queue, list := range dscps {
		w.Block(fmt.Sprintf("class-map match-any %s_q%d", w.Name, queue), func() {
			if stale[queue] != nil {
				w.Add("no match ip-any dscp %s", text.Ranges(stale[queue]))
			}
			if list != nil {
				w.Add("match ip-any dscp %s", text.Ranges(list))
			}
		})
	}
	w.Block("policy-map-input "+w.Name+"_in", func() {
		for queue, list := range dscps {
			if list != nil {
				w.Add("service-queue %d class-map %s_q%[1]d", queue, w.Name)
			}
		}
	})
}

func (w writer) outputPolicy() {
	t := w.Thresholds
	w.Block("wred-profile "+w.Name, func() {
		w.Add("threshold min %d max %d max-drop-rate %d", t.Min.In(fabric.KB), t.Max.In(fabric.KB), t.Probability)
	})
	w.Block("qos-policy-output "+w.Name+"_ecn", func() {
		w.Add("wred green %s", w.Name)
		w.Add("wred ecn")
	})
	w.Block("policy-map-output "+w.Name+"_out", func() {
		for _, q := range w.Queues {
			if q.ECN {
				w.Add("service-queue %d qos-policy %s_ecn", w.layout[q.Queue], w.Name)
			}
		}
	})
}

func (w writer) link(p *fabric.Port) {
	if w.mtu != 0 {
		w.Add("mtu %d", w.mtu)
	}
	if w.Tags() && p.Mode.Value != fabric.Trunk {
		if p.Mode.Known() && p.Mode.Value == fabric.Access {
			w.Comment("To keep its untagged VLAN, the port needs portmode hybrid.")
		} else {
			w.Add("portmode hybrid")
			w.Add("switchport")
		}
	}
}

func (w writer) bindings(p *fabric.Port) {
	if w.mtu != 0 && p.Channel != "" { // a channel's may not exceed its members'
		w.Add("mtu %d", w.mtu)
	}
	w.DetachOthers(p)
	if w.Steps.Has(fabric.StepPause) && (w.Pause == policy.PauseOn || w.Pause == policy.PauseOff) {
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
	if w.Steps.Has(fabric.StepECN) {
		w.Add("service-policy output %s_out", w.Name)
	}
}
