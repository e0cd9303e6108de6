package eos

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

const stepsQueues = fabric.StepQueue | fabric.StepsEgress

type writer struct {
	*iface.Script
	// ordinary is the class of unmarked traffic. A fix leaves it in EOS's class 1 if it can.
	ordinary fabric.Class
	queueOf  [dcb.NumClasses]fabric.Queue // by wanted queue
}

// write puts a whole configuration in a profile, and a fix on the interface, whose lines beat any profile's.
func write(wanted *fabric.Wanted, steps fabric.Step, ports []*fabric.Port) ([]string, error) {
	w := writer{Script: iface.NewScript(wanted, steps, "exit", "!")}
	mtu, err := w.Frame(fabric.Framing{}, 68, switchedMTU)
	if err != nil {
		return nil, err
	}
	whole, first := steps == fabric.StepsPort, new(fabric.Port)
	if !whole {
		first = ports[0]
		w.widen(first)
	}
	if w.Steps.Has(fabric.StepQueue) {
		if err := w.placeQueues(); err != nil {
			return nil, err
		}
	}
	w.LiftOverride(first, "no priority-flow-control all off")
	w.maps(first, whole)
	if whole {
		w.Comment("Platforms with separate unicast queues, such as the 7060X, take uc-tx-queue for tx-queue.")
		w.Block("qos profile "+w.Name, func() {
			w.trust()
			w.pfc(first)
			w.queues(first)
		})
	}
	if w.Tags() {
		w.Add("vlan %d", w.VLAN)
		w.Add("exit")
	}
	w.Interfaces(ports, func(p *fabric.Port) {
		w.link(p, mtu, whole)
		if whole {
			w.Add("service-profile %s", w.Name)
			return
		}
		w.DetachOthers(p)
		w.trust()
		w.queues(p)
	}, func(p *fabric.Port) {
		if w.SetsPause() {
			w.Add("flowcontrol send %s", w.Pause)
			w.Add("flowcontrol receive %s", w.Pause)
		}
		if !whole {
			w.pfc(p)
		}
	})
	return w.Lines, nil
}

// widen adds the steps that a fix would otherwise break.
func (w *writer) widen(p *fabric.Port) {
	if w.Together(fabric.StepsIngress); w.Steps.Has(fabric.StepsIngress) && p.Detach != nil {
		w.Steps |= fabric.StepsQoS
	}
	class := p.ClassOfDSCP(0)
	if p.Trust.Value == fabric.TrustPCP {
		class = p.ClassOfPCP(0)
	}
	switch {
	case !class.Known() || class.Value == 0:
	case w.QueueOf(dcb.Priority(class.Value%dcb.NumPriorities)) == 0 && !w.PFC.Has(0) && w.Group.RoCE.Priority != 0 && p.Detach == nil:
		w.ordinary = class.Value
	case w.Steps.Has(fabric.StepsQoS):
		w.Steps |= fabric.StepsQoS
	}
	w.Together(stepsQueues)
}

// placeQueues moves a strict class above the weighted ones, since EOS makes every queue below those round robin.
func (w *writer) placeQueues() error {
	var taken [dcb.NumClasses]bool
	highest := fabric.Queue(0)
	for _, q := range w.Queues {
		w.queueOf[q.Queue] = fabric.Queue(w.class(q))
		if taken[w.queueOf[q.Queue]] = true; !q.Share.Strict {
			highest = max(highest, w.queueOf[q.Queue])
		}
	}
	free := highest
	for _, q := range w.Queues {
		if !q.Share.Strict || w.queueOf[q.Queue] >= highest {
			continue
		}
		for free < dcb.NumClasses && taken[free] {
			free++
		}
		if free == dcb.NumClasses {
			return errors.New("EOS serves strict queues only above the weighted ones, and none is left there; use a lower priority for RoCE")
		}
		w.queueOf[q.Queue], taken[free] = free, true
	}
	return nil
}

func (w *writer) class(q fabric.WantedQueue) fabric.Class {
	if q.Queue == 0 {
		return w.ordinary
	}
	return fabric.Class(q.Queue)
}

// maps are global. A fix writes only the entries that the policy names, or that unmarked traffic needs.
func (w *writer) maps(p *fabric.Port, whole bool) {
	classOf := func(priority dcb.Priority) fabric.Class {
		if priority == 0 {
			return w.ordinary
		}
		return fabric.Class(priority)
	}
	switch {
	case !w.Steps.Has(fabric.StepClassify):
	case w.Trust == fabric.TrustDSCP:
		var lists [dcb.NumPriorities][]string
		for d := range dcb.DSCP(dcb.NumDSCPs) {
			priority, had := w.PriorityOf(d), p.ClassOfDSCP(d)
			isNamed := priority != 0 || d == 0 || d == w.Group.RoCE.DSCP
			if whole || isNamed && (!had.Known() || had.Value != classOf(priority) || p.Detach != nil) {
				lists[priority] = append(lists[priority], strconv.Itoa(int(d)))
			}
		}
		for priority, dscps := range lists {
			if dscps != nil {
				w.Add("qos map dscp %s to traffic-class %d", strings.Join(dscps, " "), classOf(dcb.Priority(priority)))
			}
		}
	default:
		for _, q := range w.Queues {
			w.Add("qos map cos %d to traffic-class %d", q.Queue, w.class(q))
		}
	}
	for _, q := range w.Queues {
		if had := p.QueueOfClass(w.class(q)); w.Steps.Has(fabric.StepQueue) && (!had.Known() || had.Value != w.queueOf[q.Queue]) && q.Queue != 7 {
			w.Add("qos map traffic-class %d to tx-queue %d", w.class(q), w.queueOf[q.Queue])
		}
	}
}

func (w *writer) trust() {
	if w.Steps.Has(fabric.StepTrust) {
		w.Add("qos trust %s", map[fabric.Trust]string{fabric.TrustDSCP: "dscp", fabric.TrustPCP: "cos"}[w.Trust])
	}
}

func (w *writer) pfc(p *fabric.Port) {
	if !w.Steps.Has(fabric.StepPFC) {
		return
	}
	if w.PFC != 0 {
		w.Add("priority-flow-control on")
	}
	for _, priority := range w.PFC.Priorities() {
		w.Add("priority-flow-control priority %d no-drop", priority)
	}
	for _, priority := range (p.PFC.Value &^ w.PFC).Priorities() {
		w.Add("priority-flow-control priority %d drop", priority)
	}
}

func (w *writer) queues(p *fabric.Port) {
	if !w.Steps.Has(fabric.StepQueue) {
		return
	}
	var written [dcb.NumClasses]bool
	highest := fabric.Queue(0)
	for _, q := range w.Queues {
		n := w.queueOf[q.Queue]
		written[n] = true
		w.Block(fmt.Sprint("tx-queue ", n), func() {
			if q.Share.Strict {
				w.Add("priority strict")
			} else {
				highest = max(highest, n)
				w.Add("no priority")
				w.Add("bandwidth percent %d", q.Share.Weight)
			}
			if t := w.Thresholds; q.ECN {
				w.Add("random-detect ecn minimum-threshold %d kbytes maximum-threshold %d kbytes max-mark-probability %d",
					t.Min.In(fabric.KB), t.Max.In(fabric.KB), t.Probability)
			}
		})
	}
	for n := highest + 1; p.Queues != nil && n < dcb.NumClasses; n++ {
		if share := p.Queues[n].Share; !written[n] && share.Known() && !share.Value.Strict {
			w.Block(fmt.Sprint("tx-queue ", n), func() { w.Add("priority strict") })
		}
	}
}

func (w *writer) link(p *fabric.Port, mtu int, whole bool) {
	w.Trunk(p, "switchport trunk allowed vlan")
	if mtu == 0 {
		return
	}
	// Which of the two holds depends on whether the port routes, which a new port does not say.
	if whole || p.Mode.Value != fabric.Access {
		w.Add("mtu %d", mtu)
	}
	if whole || p.Mode.Value != fabric.Routed || p.MTU.Value.Tagged < p.MTU.Value.Stated {
		w.Add("l2 mtu %d", mtu+l2Framing().Tagged)
	}
	if had := p.MTU.Value; had.Tagged < had.IP { // the limit may be on what is received
		w.Add("no l2 mru")
	}
}
