package comware

import (
	"cmp"
	"slices"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// A policyUse is a QoS policy as a port meets it.
type policyUse struct {
	policy  *qosPolicy
	partial bool // The policy sees only some of the port's packets, such as those of one VLAN.
}

// An effect is what a QoS policy does to RoCE.
type effect struct {
	treatments []fabric.Treatment
	classes    iface.Classifier
	remark     fabric.Line // This line gives packets another priority or queue. It is 0 if none does.

	taken     selection // The classes so far have these packets. The first class that takes a packet decides.
	contested cli.Set   // They may have taken packets with these DSCPs by the VLAN tag.
}

func (r *reader) effectOf(use policyUse) *effect {
	e := new(effect)
	e.classes.Untrusted = fabric.Guess(fabric.Class(0))
	res := &iface.Resolver{Switch: &r.Switch}
	for name, behaviorName := range use.policy.behaviors.All() {
		s := mayBeAny
		if c := iface.Follow(res, &r.classifiers, fabric.Derive(name, *behaviorName), "classifier", 0); c != nil {
			s = r.selectionOf(c)
		}
		if use.partial {
			s = s.uncertain()
		}
		b := iface.Follow(res, &r.behaviors, *behaviorName, "behavior", 0)
		if b == nil {
			b = new(behavior)
			b.Doubts.Add(fabric.StepClassify, behaviorName.Line)
		}
		e.addClass(s, b, r.actionsOf(b))
	}
	return e
}

// actionsOf lists a behavior's treatments. A behavior with a line that was not understood may do anything.
func (r *reader) actionsOf(b *behavior) (actions []fabric.Treatment) {
	for _, action := range b.actions.All() {
		actions = append(actions, *action)
	}
	if b.car.Known() {
		actions = append(actions, r.aggregateCAR(b.car))
	}
	if line := b.Doubts.First(); line != 0 {
		actions = append(actions, iface.MayDrop(line))
	}
	return actions
}

// aggregateCAR returns the named policer, whose rate is not known if the file lacks it.
func (r *reader) aggregateCAR(name iface.Name) fabric.Treatment {
	return *cmp.Or(r.cars.Get(name.Value), &fabric.Treatment{Action: fabric.Police, Line: name.Line})
}

// addClass adds a class of the policy, for those of its packets that no earlier class has taken.
func (e *effect) addClass(s selection, b *behavior, actions []fabric.Treatment) {
	e.classify(s, b)
	sure := s.sure &^ e.taken.possible &^ e.contested
	pcps := iface.Priorities(s.pcps &^ e.taken.pcps)
	for _, on := range []fabric.Traffic{
		trafficOf(sure, false),
		trafficOf(s.possible&^sure&^e.taken.sure, true),
		{PCPs: pcps, Maybe: e.taken.possible != 0},
	} {
		if on.All || on.DSCPs != nil || on.PCPs != 0 {
			e.treat(on, actions)
		}
	}
	e.taken = selection{e.taken.sure | s.sure, e.taken.possible | s.possible, e.taken.pcps | s.pcps}
	if s.pcps != 0 {
		e.contested = iface.EveryDSCP
	}
}

func trafficOf(dscps cli.Set, maybe bool) fabric.Traffic {
	if dscps == iface.EveryDSCP {
		return fabric.Traffic{All: true, Maybe: maybe}
	}
	return fabric.Traffic{DSCPs: iface.DSCPs(dscps), Maybe: maybe}
}

func (e *effect) treat(on fabric.Traffic, actions []fabric.Treatment) {
	for _, action := range actions {
		maybe := action.On.Maybe || on.Maybe
		action.On = on
		action.On.Maybe = maybe
		e.treatments = append(e.treatments, action)
	}
}

// classify notes the priority that a class gives its packets. A new local precedence may move them to another queue
// without changing the priority that PFC goes by, so it gives no sure class.
func (e *effect) classify(s selection, b *behavior) {
	given := b.dot1p
	if b.precedence.Known() && (!given.Known() || given.Value != b.precedence.Value) {
		given, s = b.precedence, s.uncertain()
	}
	match := &iface.Match{DSCP: s.sure, PCP: s.pcps}
	if given.Known() && s != (selection{}) {
		match.Maybe = s.possible &^ s.sure
		e.remark = cmp.Or(e.remark, given.Line)
	}
	line := cmp.Or(given.Line, b.Line)
	fabric.Fill(match.DSCPLines[:], line)
	fabric.Fill(match.PCPLines[:], line)
	e.classes.Add(match, fabric.Derive(fabric.Class(given.Value), given))
}

// unsure returns treatments as they are under a further condition that the file cannot settle.
func unsure(treatments []fabric.Treatment) []fabric.Treatment {
	treatments = slices.Clone(treatments)
	for i := range treatments {
		treatments[i].On.Maybe = true
	}
	return treatments
}
