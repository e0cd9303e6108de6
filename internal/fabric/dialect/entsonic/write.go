package entsonic

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/text"
)

// greatestMTU is the most that the switch takes. No less is written, lest it lower the MTU of a port in use.
const greatestMTU = 9216

// notes holds what a fix has to know of a port, beside the model.
type notes struct {
	routed   bool // The port, or its channel, has an address or only subinterfaces.
	watchdog watchdog

	// These name what can be amended, or are empty.
	maps      [numMapKinds]string
	scheduler string
	unmarking [numQueues]string // The queue's WRED policy has thresholds, but does not mark.
}

// NotesOnPort marks the type.
func (*notes) NotesOnPort() {}

// notesOf returns the reader's notes on a port, or empty ones if it was not read from a configuration.
func notesOf(p *fabric.Port) *notes {
	if own, ok := p.Own.(*notes); ok {
		return own
	}
	return new(notes)
}

type writer struct {
	*iface.Script
	mtu  int       // It is 0 if the MTU is left alone.
	maps []mapKind // These have been defined, and are to be bound to the ports.
}

func write(wanted *fabric.Wanted, steps fabric.Step, ports []*fabric.Port) ([]string, error) {
	script := iface.NewScript(wanted, steps, "exit", "!")
	mtu, err := script.Frame(fabric.Framing{}, greatestMTU, greatestMTU)
	if err != nil {
		return nil, err
	}
	w := &writer{Script: script, mtu: mtu}
	if w.Steps.Has(fabric.StepPause) && w.Pause == policy.PauseOn {
		return nil, errors.New(`pause = "on" needs link-level flow control, for which this dialect has no command`)
	}
	if len(ports) == 1 {
		w.amend(ports[0], notesOf(ports[0]))
	}
	w.Together(fabric.StepsIngress)
	if w.Steps.Has(fabric.StepTrust) {
		w.classMap(ports[0])
	}
	if w.Steps.Has(fabric.StepBuffer) && w.PFC != 0 {
		w.Steps |= fabric.StepPFC // The switch gives headroom to the priorities with PFC.
		w.Comment("Lossless buffers need roce enable or buffer init lossless, once. Either reloads the switch.")
	}
	if w.Steps.Has(fabric.StepPFC) && w.PFC != 0 && !w.groupsAreRight(ports[0]) {
		w.groupMap(w.keptPFC(ports[0]))
	}
	if w.Steps.Has(fabric.StepQueue) {
		defineMap(w, classToQueue, w.QueueOf)
		defineMap(w, pauseToQueue, w.QueueOf)
	}
	if w.Steps.Has(fabric.StepSchedule) {
		w.scheduler(w.Name)
	}
	if t := w.Thresholds; w.Steps.Has(fabric.StepECN|fabric.StepVXLAN) && w.Marks() {
		w.Block("qos wred-policy "+w.Name, func() {
			w.Add("green minimum-threshold %d maximum-threshold %d drop-probability %d",
				t.Min.In(fabric.KB), t.Max.In(fabric.KB), t.Probability)
			w.Add("ecn green")
		})
	}
	if w.Tags() {
		w.vlan(ports)
	}
	if w.setsWatchdog() && slices.ContainsFunc(ports, func(p *fabric.Port) bool {
		return notesOf(p).watchdog.unpolled.Value
	}) {
		w.Add("priority-flow-control watchdog counter-poll")
	}
	w.Interfaces(ports, w.link, w.bindings)
	if w.Steps.Has(fabric.StepVXLAN) {
		w.Block("interface vxlan "+text.Escape(w.VTEP), func() {
			w.Add("qos-mode uniform")
			w.bindWRED()
		})
	}
	return w.Lines, nil
}

// defineLists writes a map from the keys that each value has.
func (w *writer) defineLists(kind mapKind, keys [numQueues]string) {
	syntax := mapSyntaxes()[kind]
	w.maps = append(w.maps, kind)
	w.Block(fmt.Sprintf("qos map %s %s", syntax.name, w.Name), func() {
		for value, list := range keys {
			if list != "" {
				w.Add("%s %s %s %d", syntax.key, list, syntax.value, value)
			}
		}
	})
}

// defineMap writes a map whose keys are the numbers from 0 to 7.
func defineMap[T ~uint8](w *writer, kind mapKind, valueOf func(dcb.Priority) T) {
	var sets [numQueues]dcb.PrioritySet
	for p := range dcb.Priority(dcb.NumPriorities) {
		sets[valueOf(p)] |= dcb.SetOf(p)
	}
	var keys [numQueues]string
	for value, set := range sets {
		keys[value] = iface.FormatPriorities(set)
	}
	w.defineLists(kind, keys)
}

func (w *writer) classMap(p *fabric.Port) {
	if w.Trust == fabric.TrustDSCP {
		w.defineLists(dscpToClass, w.MendedDSCPLists(p))
	} else {
		defineMap(w, dot1pToClass, func(p dcb.Priority) dcb.Priority { return p })
	}
}

// groupMap gives each lossless class its own priority group, and the others the last one that is free.
func (w *writer) groupMap(lossless dcb.PrioritySet) {
	lossy := dcb.Priority(dcb.NumPriorities - 1)
	for lossy > 0 && lossless.Has(lossy) {
		lossy--
	}
	defineMap(w, classToGroup, func(p dcb.Priority) dcb.Priority {
		if lossless.Has(p) {
			return p
		}
		return lossy
	})
}

func (w *writer) scheduler(name string) {
	w.Block("qos scheduler-policy "+name, func() {
		for _, q := range w.Queues {
			w.Block(fmt.Sprintf("queue %d", q.Queue), func() {
				if q.Share.Strict {
					w.Add("type strict")
					return
				}
				w.Add("type dwrr")
				w.Add("weight %d", q.Share.Weight)
			})
		}
	})
}

// vlan creates the VLAN for the switched ports, and a subinterface on each routed one, which so keeps its address.
func (w *writer) vlan(ports []*fabric.Port) {
	if slices.ContainsFunc(ports, func(p *fabric.Port) bool { return !notesOf(p).routed }) {
		w.Block(fmt.Sprintf("interface Vlan%d", w.VLAN), func() { w.Add("no shutdown") })
	}
	for _, p := range ports {
		if notesOf(p).routed {
			w.Block(fmt.Sprintf("interface %s.%d", cmp.Or(p.Channel, p.Name), w.VLAN), func() {
				w.Add("encapsulation dot1q vlan-id %d", w.VLAN)
				w.Add("no shutdown")
			})
		}
	}
}

// link writes the settings that go to a port's channel, if it has one.
func (w *writer) link(p *fabric.Port) {
	if w.mtu != 0 {
		w.Add("mtu %d", w.mtu)
	}
	if w.Tags() && !notesOf(p).routed {
		if p.Untagged == w.VLAN {
			w.Add("no switchport access Vlan")
		}
		w.Add("switchport trunk allowed Vlan add %d", w.VLAN)
	}
}

// bindings writes the QoS settings of a port, and undoes those of its own that are in the way.
func (w *writer) bindings(p *fabric.Port) {
	if w.Steps.Has(fabric.StepTrust) && w.Trust == fabric.TrustPCP && p.Trust.Value&fabric.TrustDSCP != 0 {
		w.Add("no qos-map dscp-tc")
	}
	for _, kind := range w.maps {
		w.Add("qos-map %s %s", mapSyntaxes()[kind].name, w.Name)
	}
	if w.Steps.Has(fabric.StepSchedule) {
		w.Add("scheduler-policy %s", w.Name)
	}
	if w.Steps.Has(fabric.StepECN) {
		w.bindWRED()
	}
	if w.Steps.Has(fabric.StepPFC) {
		for _, priority := range (p.PFC.Value & w.MustBeLossy()).Priorities() {
			w.Add("no priority-flow-control priority %d", priority)
		}
		for _, priority := range (w.PFC &^ p.PFC.Value).Priorities() {
			w.Add("priority-flow-control priority %d", priority)
		}
	}
	if w.setsWatchdog() {
		w.watchdog(p)
	}
}

func (w *writer) bindWRED() {
	for _, q := range w.Queues {
		if q.ECN {
			w.Add("queue %d wred-policy %s", q.Queue, w.Name)
		}
	}
}
