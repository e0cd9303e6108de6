package os10

import (
	"cmp"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

const (
	numGroups = 8
	builtIn   = "default" // the name of the trust maps that are never printed
)

// A slot is a place on a port, or under "system qos", for a map or a policy.
type slot uint8

const (
	dscpSlot slot = iota
	dot1pSlot
	queueSlot
	qosSlot
	networkSlot
	queuingSlot
	numSlots
)

type bindings struct {
	names    [numSlots]iface.Name
	pfc, ets fabric.Fact[bool]
}

// A policyKind is a type of class map and policy map. Names are unique only within one.
type policyKind uint8

const (
	qosPolicy policyKind = iota
	networkPolicy
	queuingPolicy
	numPolicyKinds
)

type (
	trustMap struct {
		iface.Object
		classes fabric.DSCPMap // a dot1p map uses the first eight
	}
	queueMap struct {
		iface.Object
		queues fabric.QueueMap
	}
	classMap struct {
		iface.ClassMap
		numbers cli.Set // qos-groups or queues
	}
	policyMap struct {
		iface.Object
		classes cli.Table[policyClass]
		effect  *effect
	}
	policyClass struct {
		name  iface.Name
		group fabric.Fact[fabric.Class]
		pause bool
		cos   fabric.Fact[cli.Set]
		share fabric.Fact[fabric.Share]
		wred  iface.Name
	}
)

// An effect is what a policy map does to each port that it is attached to.
type effect struct {
	iface.Classifier
	pfc      fabric.Fact[dcb.PrioritySet]
	pfcLines [dcb.NumPriorities]fabric.Line
	pauses   fabric.PauseMap
	queues   *fabric.Queues
}

type reader struct {
	iface.File[bindings]
	system     iface.Interface[bindings]
	defaultMTU fabric.Fact[int]
	laneSpeeds map[string]fabric.Speed // by the port that is broken out

	dscpMaps, dot1pMaps cli.Table[trustMap]
	queueMaps           cli.Table[queueMap]
	wreds               cli.Table[iface.WRED]
	classMaps           [numPolicyKinds]cli.Table[classMap]
	policies            [numPolicyKinds]cli.Table[policyMap]

	// What the open block defines.
	trustMap *trustMap
	queueMap *queueMap
	wred     *iface.WRED
	classMap *classMap
	policy   *policyMap
	class    *policyClass

	// What ports without a map or a policy share.
	defaultDSCP   *fabric.DSCPMap
	defaultPCP    *fabric.PCPMap
	defaultQueue  *fabric.QueueMap
	defaultQueues *fabric.Queues
}

func read(text string) (*fabric.Switch, error) {
	r := &reader{}
	r.Kinds = kinds()
	if err := grammar().Read(text, r); err != nil {
		return nil, err
	}
	r.Doubts.Merge(&r.system.Doubts)
	r.makeDefaults()
	return r.Resolve(iface.Defaults{
		Framing: framing(),
		MTU:     r.defaultMTU.Or(fabric.Guess(1532)), // 9216 in late releases
		Mode:    fabric.Assume(fabric.Access, 0),
		Pause:   fabric.Guess(false),
	}, r.resolve), nil
}

func (r *reader) makeDefaults() {
	r.defaultDSCP, r.defaultPCP = new(fabric.DSCPMap), fabric.SamePCP(0)
	for d := range r.defaultDSCP {
		r.defaultDSCP[d] = fabric.Guess(fabric.Class(d / 8))
	}
	r.defaultPCP[0], r.defaultPCP[1] = fabric.Guess[fabric.Class](1), fabric.Guess[fabric.Class](0)
	r.defaultQueue, r.defaultQueues = fabric.SameQueue(0), fabric.PlainQueues(fabric.Fact[fabric.Share]{})
}

// resolve takes nothing from the channel: OS10 has QoS on the members.
func (r *reader) resolve(res *iface.Resolver, p *fabric.Port, own, _ *iface.Interface[bindings]) {
	b := own.QoS
	for slot, name := range r.system.QoS.names {
		b.names[slot] = b.names[slot].Or(name)
	}
	parent, _, _ := strings.Cut(p.Name, ":")
	p.Speed = cmp.Or(p.Speed, r.laneSpeeds[parent])

	ingress := r.trust(res, &b)
	if own.QoS.names[dot1pSlot].Known() && !own.QoS.names[dscpSlot].Known() && b.names[dscpSlot].Known() {
		ingress.Trust.Basis = fabric.Likely // whether the port's dot1p map displaces the system's DSCP map is not confirmed
	}
	ingress.Set(p)
	if e := r.effectOf(res, qosPolicy, b.names[qosSlot], fabric.StepsIngress); e != nil {
		e.Classify(res, p, b.names[qosSlot].Line, ingress)
	}

	r.resolvePFC(res, p, &b)
	p.QueueOf, p.Queues = r.defaultQueue, r.defaultQueues
	if m := iface.Follow(res, &r.queueMaps, b.names[queueSlot], "qos-map", fabric.StepQueue); m != nil {
		p.QueueOf = &m.queues
	}
	if e := r.effectOf(res, queuingPolicy, b.names[queuingSlot], fabric.StepsEgress); e != nil {
		if p.Queues = e.queues; !b.ets.Or(r.system.QoS.ets).Value {
			p.Caveats = []fabric.Caveat{{Step: fabric.StepSchedule, Line: b.names[queuingSlot].Line, Text: "ets mode is not on"}}
		}
	}
	if r.Switch.Hostname == "" && r.policies[networkPolicy].Len()+r.policies[queuingPolicy].Len() == 0 {
		steps := fabric.StepECN
		if b.pfc.Value {
			steps |= fabric.StepPFC
		}
		p.Guessed(steps, `the file has no host name and no policies, so "system qos" may be missing from it`)
	}
	iface.Detach(p, fabric.StepsIngress, "no service-policy input type qos", own.QoS.names[qosSlot])
	iface.Detach(p, fabric.StepPFC, "no service-policy input type network-qos", own.QoS.names[networkSlot])
	iface.Detach(p, fabric.StepsEgress, "no service-policy output type queuing", own.QoS.names[queuingSlot])
}

func (r *reader) trust(res *iface.Resolver, b *bindings) iface.Ingress {
	in := iface.Ingress{Trust: iface.Default(&r.Switch, fabric.TrustNone)}
	follow := func(name iface.Name, trust fabric.Trust, table *cli.Table[trustMap]) *trustMap {
		in.Trust = fabric.Derive(in.Trust.Value|trust, name)
		if name.Value == builtIn {
			return nil
		}
		return iface.Follow(res, table, name, "trust map", fabric.StepClassify)
	}
	if name := b.names[dot1pSlot]; name.Known() {
		in.PCP = r.defaultPCP
		if m := follow(name, fabric.TrustPCP, &r.dot1pMaps); m != nil {
			in.PCP = (*fabric.PCPMap)(m.classes[:dcb.NumPriorities])
		}
	}
	if name := b.names[dscpSlot]; name.Known() {
		in.DSCP = r.defaultDSCP
		if m := follow(name, fabric.TrustDSCP, &r.dscpMaps); m != nil {
			in.DSCP = &m.classes
		}
	}
	return in
}

// resolvePFC needs both the mode and a policy that pauses.
func (r *reader) resolvePFC(res *iface.Resolver, p *fabric.Port, b *bindings) {
	on, steps := b.pfc.Or(r.system.QoS.pfc), fabric.StepPFC
	if !on.Value {
		steps = 0
	}
	e := r.effectOf(res, networkPolicy, b.names[networkSlot], steps)
	p.PFC = fabric.Assume[dcb.PrioritySet](0, on.Line)
	if on.Value {
		p.Pause = p.Pause.Or(fabric.Assume(false, on.Line)) // the switch does not take both
		if e != nil {
			p.PFC, p.PFCLines, p.Pauses = e.pfc, e.pfcLines, &e.pauses
		}
	}
}

// effectOf returns what the named policy does, or nil.
func (r *reader) effectOf(res *iface.Resolver, kind policyKind, name iface.Name, steps fabric.Step) *effect {
	policy := iface.Follow(res, &r.policies[kind], name, "policy-map", steps)
	if policy == nil {
		return nil
	}
	if policy.effect == nil {
		policy.effect = r.evaluate(kind, policy)
	}
	res.Doubts.Merge(&policy.effect.Doubts)
	return policy.effect
}

func (r *reader) evaluate(kind policyKind, policy *policyMap) *effect {
	e := &effect{queues: fabric.Copy(r.defaultQueues)}
	e.Switch, e.Untrusted = &r.Switch, iface.Default(&r.Switch, fabric.Class(0))
	e.Untrusted.Line = policy.Line
	e.pfc = fabric.Assume[dcb.PrioritySet](0, policy.Line)
	fabric.Fill(e.pauses[:], e.pfc)
	for _, class := range policy.classes.All() {
		match := func(steps fabric.Step) *classMap {
			return cmp.Or(iface.Follow(&e.Resolver, &r.classMaps[kind], class.name, "class-map", steps), &classMap{})
		}
		switch {
		case kind == queuingPolicy:
			egress := r.egress(&e.Resolver, class)
			for q := range match(fabric.StepsEgress).numbers.All() {
				e.queues[q] = egress
			}
		case class.group.Known():
			e.Add(&match(fabric.StepsIngress).Match, class.group)
		case class.pause && class.cos.Known():
			cos := iface.Priorities(class.cos.Value)
			e.pfc = fabric.Derive(e.pfc.Value|cos, class.cos)
			iface.Assign(e.pfcLines[:], class.cos.Value, class.cos.Line)
			for group := range match(fabric.StepPFC).numbers.All() {
				e.pauses[group] = fabric.Derive(e.pauses[group].Value|cos, class.cos)
			}
		}
	}
	return e
}

func (r *reader) egress(res *iface.Resolver, class *policyClass) fabric.Egress {
	egress := fabric.Egress{Share: class.share, ECN: fabric.Assume(false, class.wred.Line)}
	if wred := iface.Follow(res, &r.wreds, class.wred, "wred profile", fabric.StepECN); wred != nil {
		egress.ECN, egress.Thresholds = wred.Marks(class.wred), wred.Thresholds
	}
	return egress
}
