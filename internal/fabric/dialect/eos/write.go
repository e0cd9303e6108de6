package eos

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// controlClass is the class of control traffic, which a script never maps to a queue.
const controlClass = 7

// A writer writes a whole configuration, or the fix of one port.
type writer struct {
	*iface.Script
	whole bool // The script is a whole configuration and not a fix.
	mtu   int  // It is 0 if the MTU is to be left alone.
	// unmarkedClass is the class of unmarked traffic. A fix leaves that traffic in EOS's class 1 if it can.
	unmarkedClass fabric.Class

	// The method placeQueues sets the rest.
	txQueueOf       [dcb.NumClasses]fabric.Queue // The index is the wanted queue.
	taken           [dcb.NumClasses]bool         // The index is the tx-queue.
	highestWeighted fabric.Queue
}

// write puts a whole configuration in a profile, and a fix on the interface, whose lines beat any profile's.
func write(wanted *fabric.Wanted, steps fabric.Step, ports []*fabric.Port) (lines []string, err error) {
	w := writer{Script: iface.NewScript(wanted, steps, "exit", "!"), whole: steps == fabric.StepsPort}
	w.mtu, err = w.Frame(fabric.Framing{}, leastMTU, switchedMTU)
	if err != nil {
		return nil, err
	}
	current := new(fabric.Port) // A whole configuration assumes nothing of the switch.
	if !w.whole {
		current = ports[0]
		w.widenFix(current)
	}
	if w.Steps.Has(fabric.StepQueue) {
		if err := w.placeQueues(); err != nil {
			return nil, err
		}
	}
	w.LiftOverride(current, "no priority-flow-control all off")
	w.globalMaps(current)
	if w.whole {
		w.Comment("Platforms with separate unicast queues, such as the 7060X, take uc-tx-queue for tx-queue.")
		w.Block("qos profile "+w.Name, func() {
			w.trust()
			w.pfc(current)
			w.queues(current)
		})
	}
	if w.Tags() {
		w.Add("vlan %d", w.VLAN)
		w.Add("exit")
	}
	w.Interfaces(ports, w.channelSettings, w.memberSettings)
	return w.Lines, nil
}

// widenFix adds the steps that a fix would otherwise break, and chooses the class of unmarked traffic.
func (w *writer) widenFix(port *fabric.Port) {
	w.Together(fabric.StepsIngress)
	hasPolicy := port.Detach != nil
	if hasPolicy && w.Steps.Has(fabric.StepsIngress) { // Taking the policy off may take the whole profile off.
		w.Steps |= fabric.StepsQoS
	}
	unmarked := port.ClassOfDSCP(0)
	if port.Trust.Value == fabric.TrustPCP {
		unmarked = port.ClassOfPCP(0)
	}
	if unmarked.Known() && unmarked.Value != 0 {
		if !hasPolicy && w.canStandForClass0(unmarked.Value) {
			w.unmarkedClass = unmarked.Value
		} else {
			w.Together(fabric.StepsQoS)
		}
	}
	w.Together(fabric.StepQueue | fabric.StepsEgress)
}

// canStandForClass0 reports whether the policy gives class no queue of its own, and has only lossy,
// ordinary traffic on priority 0.
func (w *writer) canStandForClass0(class fabric.Class) bool {
	return w.QueueOf(dcb.Priority(class%dcb.NumPriorities)) == 0 && !w.PFC.Has(0) && w.Group.RoCE.Priority != 0
}

// classOf returns the traffic class that stands for a priority.
func (w *writer) classOf(priority dcb.Priority) fabric.Class {
	return cmp.Or(fabric.Class(priority), w.unmarkedClass)
}

// placeQueues gives each wanted queue the tx-queue of its class's number. It then moves the strict ones
// above the weighted ones, since EOS makes every queue below a weighted one round robin.
func (w *writer) placeQueues() error {
	for _, q := range w.Queues {
		txQueue := fabric.Queue(w.classOf(dcb.Priority(q.Queue)))
		w.txQueueOf[q.Queue], w.taken[txQueue] = txQueue, true
		if !q.Share.Strict {
			w.highestWeighted = max(w.highestWeighted, txQueue)
		}
	}
	for _, q := range w.Queues {
		if !q.Share.Strict || w.txQueueOf[q.Queue] >= w.highestWeighted {
			continue
		}
		distance := slices.Index(w.taken[w.highestWeighted:], false)
		if distance < 0 {
			return errors.New("EOS serves strict queues only above the weighted ones, and none is left there; " +
				"use a lower priority for RoCE")
		}
		free := w.highestWeighted + fabric.Queue(distance)
		w.txQueueOf[q.Queue], w.taken[free] = free, true
	}
	return nil
}

// globalMaps writes the maps from markings to classes, and from classes to queues.
func (w *writer) globalMaps(current *fabric.Port) {
	switch {
	case !w.Steps.Has(fabric.StepClassify):
	case w.Trust == fabric.TrustDSCP:
		w.dscpMap(current)
	default:
		for _, q := range w.Queues {
			w.Add("qos map cos %d to traffic-class %d", q.Queue, w.classOf(dcb.Priority(q.Queue)))
		}
	}
	for _, q := range w.Queues {
		class := w.classOf(dcb.Priority(q.Queue))
		isRight := isKnownAs(current.QueueOfClass(class), w.txQueueOf[q.Queue])
		if w.Steps.Has(fabric.StepQueue) && !isRight && q.Queue != controlClass {
			w.Add("qos map traffic-class %d to tx-queue %d", class, w.txQueueOf[q.Queue])
		}
	}
}

// dscpMap writes every entry of a whole configuration. Since the map is global, a fix writes only
// the entries that the policy names or that unmarked traffic needs.
func (w *writer) dscpMap(current *fabric.Port) {
	var dscpsOf [dcb.NumPriorities][]string
	for dscp := range dcb.DSCP(dcb.NumDSCPs) {
		priority := w.PriorityOf(dscp)
		matters := priority != 0 || dscp == 0 || dscp == w.Group.RoCE.DSCP
		// An input policy hides what the global map holds.
		isRight := current.Detach == nil && isKnownAs(current.ClassOfDSCP(dscp), w.classOf(priority))
		if w.whole || matters && !isRight {
			dscpsOf[priority] = append(dscpsOf[priority], strconv.Itoa(int(dscp)))
		}
	}
	for priority, dscps := range dscpsOf {
		if dscps != nil {
			w.Add("qos map dscp %s to traffic-class %d", strings.Join(dscps, " "), w.classOf(dcb.Priority(priority)))
		}
	}
}

func isKnownAs[T comparable](fact fabric.Fact[T], value T) bool {
	return fact.Known() && fact.Value == value
}

// channelSettings writes what goes on the port's channel, or on the port if it has none.
func (w *writer) channelSettings(port *fabric.Port) {
	w.Trunk(port, "switchport trunk allowed vlan")
	if w.mtu != 0 {
		w.mtuLimits(port)
	}
	if w.whole {
		w.Add("service-profile %s", w.Name)
	} else {
		w.DetachOthers(port)
		w.trust()
		w.queues(port)
	}
}

// memberSettings writes flow control, which always goes on the physical port.
func (w *writer) memberSettings(port *fabric.Port) {
	if w.SetsPause() {
		w.Add("flowcontrol send %s", w.Pause)
		w.Add("flowcontrol receive %s", w.Pause)
	}
	if !w.whole {
		w.pfc(port)
	}
}

// mtuLimits writes "mtu" for a port that may route, and "l2 mtu" for one that may switch or that has that limit.
// A whole configuration has both, since a new port does not say which it does.
func (w *writer) mtuLimits(port *fabric.Port) {
	current := port.MTU.Value
	if w.whole || port.Mode.Value != fabric.Access {
		w.Add("mtu %d", w.mtu)
	}
	if w.whole || port.Mode.Value != fabric.Routed || current.Tagged < current.Stated {
		w.Add("l2 mtu %d", w.mtu+l2Framing.Tagged)
	}
	if current.Tagged < current.IP { // The limit may be on what is received.
		w.Add("no l2 mru")
	}
}

func (w *writer) trust() {
	if w.Steps.Has(fabric.StepTrust) {
		w.Add("qos trust %s", map[fabric.Trust]string{fabric.TrustDSCP: "dscp", fabric.TrustPCP: "cos"}[w.Trust])
	}
}

// pfc makes the wanted priorities lossless, and the port's other priorities lossy again.
func (w *writer) pfc(port *fabric.Port) {
	if !w.Steps.Has(fabric.StepPFC) {
		return
	}
	if w.PFC != 0 {
		w.Add("priority-flow-control on")
	}
	for _, priority := range w.PFC.Priorities() {
		w.Add("priority-flow-control priority %d no-drop", priority)
	}
	for _, priority := range (port.PFC.Value &^ w.PFC).Priorities() {
		w.Add("priority-flow-control priority %d drop", priority)
	}
}

// queues writes the wanted queues. It also makes the port's weighted queues above them strict,
// since those would make every queue below them round robin.
func (w *writer) queues(port *fabric.Port) {
	if !w.Steps.Has(fabric.StepQueue) {
		return
	}
	for _, q := range w.Queues {
		w.queue(w.txQueueOf[q.Queue], q)
	}
	if port.Queues == nil {
		return
	}
	for txQueue := w.highestWeighted + 1; txQueue < dcb.NumClasses; txQueue++ {
		share := port.Queues[txQueue].Share
		if !w.taken[txQueue] && share.Known() && !share.Value.Strict {
			w.queue(txQueue, fabric.WantedQueue{Share: fabric.Share{Strict: true}})
		}
	}
}

func (w *writer) queue(txQueue fabric.Queue, q fabric.WantedQueue) {
	w.Block(fmt.Sprint("tx-queue ", txQueue), func() {
		if q.Share.Strict {
			w.Add("priority strict")
		} else {
			w.Add("no priority")
			w.Add("bandwidth percent %d", q.Share.Weight)
		}
		if q.ECN {
			w.Add("random-detect ecn minimum-threshold %d kbytes maximum-threshold %d kbytes max-mark-probability %d",
				w.Thresholds.Min.In(fabric.KB), w.Thresholds.Max.In(fabric.KB), w.Thresholds.Probability)
		}
	})
}
