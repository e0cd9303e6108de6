package os9

import (
	"slices"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

type (
	bindings struct {
		dcbMap, input, output iface.Name
		dot1p                 fabric.Fact[bool]
		pfc                   fabric.Fact[cli.Set]
	}
	dcbMap struct {
		iface.Object
		groups  [8]priorityGroup
		groupOf fabric.Fact[groupList]
		pfcOff  fabric.Fact[bool]
	}
	priorityGroup struct {
		share fabric.Fact[fabric.Share]
		pfc   bool
	}
	// A groupList has the group of each priority.
	groupList [dcb.NumPriorities]uint8

	policyMap struct {
		iface.Object
		trust  fabric.Fact[fabric.Trust]
		queues [8]iface.Name // class maps on input, queue policies on output
	}
	queuePolicy struct {
		iface.WRED // its thresholds are in the green profile
		share      fabric.Fact[fabric.Share]
		green      iface.Name
	}
)

// What ports with the same policies share.
type (
	egress struct {
		iface.Resolver
		queues *fabric.Queues
	}
	egressKey struct {
		dcbMap *dcbMap
		output *policyMap
	}
)

type reader struct {
	iface.File[bindings]
	dcb, dot1p fabric.Fact[bool]
	layout     layout
	sureLayout bool
	remapped   [dcb.NumPriorities]fabric.Fact[fabric.Queue]

	dcbMaps         cli.Table[dcbMap]
	classMaps       cli.Table[iface.ClassMap]
	inputs, outputs cli.Table[policyMap]
	queuePolicies   cli.Table[queuePolicy]
	wreds           cli.Table[iface.WRED]

	// What the open block defines.
	dcbMap      *dcbMap
	classMap    *iface.ClassMap
	policy      *policyMap
	queuePolicy *queuePolicy
	wred        *iface.WRED

	queueOf         fabric.QueueMap
	pauses          fabric.PauseMap
	byDSCP          fabric.DSCPMap
	byPCP           *fabric.PCPMap
	classifications iface.Memo[*policyMap, *iface.Classifier]
	egresses        iface.Memo[egressKey, *egress]
}

func read(text string) (*fabric.Switch, error) {
	r := &reader{layout: eightQueues(), sureLayout: strings.Contains(text, eightQueuesNote)}
	r.Kinds = kinds()
	if err := grammar().Read(text, r); err != nil {
		return nil, err
	}
	r.makeTables()
	return r.Resolve(iface.Defaults{
		Framing:   framing(),
		MTU:       fabric.Guess(1554), // 9216 on some platforms
		Mode:      iface.Default(&r.Switch, fabric.Routed),
		Pause:     fabric.Assume(false, 0),
		LesserMTU: true,
	}, r.resolve), nil
}

// makeTables builds the switch-wide maps. A class is a priority, and a queue
// stands for the first priority that it serves.
func (r *reader) makeTables() {
	dscpsPerQueue := dcb.NumDSCPs / (int(slices.Max(r.layout[:])) + 1)
	for p, queue := range r.layout {
		r.queueOf[p] = r.remapped[p].Or(fabric.Assume(queue, 0))
		r.layout[p] = r.queueOf[p].Value
	}
	for class, queue := range r.layout {
		r.pauses[class] = fabric.Assume[dcb.PrioritySet](0, 0)
		for p, other := range r.layout {
			if other == queue {
				r.pauses[class].Value |= dcb.SetOf(dcb.Priority(p))
			}
		}
	}
	for d := range r.byDSCP {
		r.byDSCP[d] = r.classOf(fabric.Assume(fabric.Queue(d/dscpsPerQueue), 0))
	}
	r.byPCP = fabric.SamePCP(0)
}

func (r *reader) classOf(queue fabric.Fact[fabric.Queue]) fabric.Fact[fabric.Class] {
	if p := slices.Index(r.layout[:], queue.Value); p >= 0 {
		return fabric.Derive(fabric.Class(p), queue)
	}
	return fabric.Fact[fabric.Class]{Line: queue.Line}
}

func (r *reader) resolve(res *iface.Resolver, p *fabric.Port, own, channel *iface.Interface[bindings]) {
	b := own.QoS
	b.input, b.output, b.dot1p = b.input.Or(channel.QoS.input), b.output.Or(channel.QoS.output), b.dot1p.Or(channel.QoS.dot1p)
	p.Speed, p.QueueOf, p.Pauses = speedOf(p.Name), &r.queueOf, &r.pauses
	if r.Switch.Hostname == "" && p.Mode.Value == fabric.Access {
		p.Mode.Basis = fabric.Likely // the VLANs' blocks may be missing
	}
	r.classify(res, p, &b)

	m := iface.Follow(res, &r.dcbMaps, b.dcbMap, "dcb-map", stepsDCB)
	if p.PFC = r.pfc(m, &b); r.dcb.Known() && !r.dcb.Value {
		m = nil
	}
	if m != nil {
		for priority, group := range m.groupOf.Value {
			if g := m.groups[group]; !g.pfc && group != m.groupOf.Value[0] { // it has a group, but with "pfc off"
				p.PFCLines[priority] = g.share.Line
			}
		}
	}
	output := iface.Follow(res, &r.outputs, b.output, "policy-map-output", fabric.StepsEgress)
	e := r.egresses.Get(egressKey{m, output}, func() *egress { return r.egress(m, output) })
	res.Doubts.Merge(&e.Doubts)
	p.Queues = e.queues
	r.guessLayout(p, output)

	iface.Detach(p, fabric.StepsIngress, "no service-policy input", own.QoS.input)
	iface.Detach(p, fabric.StepECN, "no service-policy output", own.QoS.output)
	iface.Detach(p, stepsDCB, "no dcb-map", own.QoS.dcbMap)
	if b.pfc.Value != 0 {
		iface.Detach(p, stepsDCB, "no pfc priority", fabric.Derive(iface.List(iface.Priorities(b.pfc.Value)), b.pfc))
	}
}

// guessLayout covers what would differ with four queues, where the file names
// no platform. Priorities 3 and 4 have queues of their own on all.
func (r *reader) guessLayout(p *fabric.Port, output *policyMap) {
	if r.sureLayout || p.Speed == 25*fabric.Gbit || p.Speed >= 50*fabric.Gbit { // only later platforms have such ports
		return
	}
	var steps fabric.Step
	if p.Trust.Value&fabric.TrustDSCP != 0 {
		steps |= fabric.StepClassify
	}
	if p.PFC.Value&^dcb.SetOf(3, 4) != 0 || p.PFC.Value == 0 {
		steps |= fabric.StepQueue
	}
	if output != nil {
		steps |= fabric.StepECN
	}
	if steps != 0 {
		p.Guessed(steps, `the file has no "stack-unit provision", so eight queues are a guess`)
	}
}

// classify lets a policy's trust win over "service-class dynamic dot1p".
func (r *reader) classify(res *iface.Resolver, p *fabric.Port, b *bindings) {
	in := iface.Ingress{Trust: iface.Default(&r.Switch, fabric.TrustNone), DSCP: &r.byDSCP, PCP: r.byPCP}
	if dot1p := b.dot1p.Or(r.dot1p); dot1p.Value {
		in.Trust = fabric.Derive(fabric.TrustPCP, dot1p)
	}
	policy := iface.Follow(res, &r.inputs, b.input, "policy-map-input", fabric.StepsIngress)
	if policy == nil {
		in.Set(p)
		return
	}
	in.Trust = policy.trust.Or(in.Trust)
	c := r.classifications.Get(policy, func() *iface.Classifier {
		c := &iface.Classifier{Resolver: iface.Resolver{Switch: &r.Switch}, Untrusted: r.classOf(fabric.Assume[fabric.Queue](0, policy.Line))}
		for queue, name := range slices.Backward(policy.queues[:]) { // the switch tries the highest queue first
			if match := iface.Follow(&c.Resolver, &r.classMaps, name, "class-map", fabric.StepsIngress); match != nil {
				c.Add(&match.Match, r.classOf(fabric.State(fabric.Queue(queue), 0))) // the line to edit is the match
			}
		}
		return c
	})
	c.Classify(res, p, b.input.Line, in)
}

func (r *reader) pfc(m *dcbMap, b *bindings) fabric.Fact[dcb.PrioritySet] {
	pfc := fabric.Assume(iface.Priorities(b.pfc.Value), max(b.pfc.Line, b.dcbMap.Line))
	switch {
	case m == nil:
	case m.pfcOff.Value:
		pfc = fabric.Derive[dcb.PrioritySet](0, m.pfcOff)
	case m.groupOf.Known():
		pfc = fabric.Derive[dcb.PrioritySet](0, m.groupOf)
		for p, group := range m.groupOf.Value {
			if m.groups[group].pfc {
				pfc.Value |= dcb.SetOf(dcb.Priority(p))
			}
		}
	}
	switch {
	case pfc.Value == 0 || r.dcb.Value:
	case r.dcb.Known():
		pfc = fabric.Derive[dcb.PrioritySet](0, r.dcb)
	default:
		pfc.Basis = fabric.Likely // only some platforms have DCB on from the start
	}
	return pfc
}

// egress gives each queue the share of its priority group, or else of its output policy.
func (r *reader) egress(m *dcbMap, output *policyMap) *egress {
	e := &egress{iface.Resolver{Switch: &r.Switch}, fabric.PlainQueues(fabric.Fact[fabric.Share]{})}
	if output != nil {
		for queue, name := range output.queues {
			if policy := iface.Follow(&e.Resolver, &r.queuePolicies, name, "qos-policy-output", fabric.StepsEgress); policy != nil {
				e.queues[queue] = r.queue(&e.Resolver, policy, name)
			}
		}
	}
	if m != nil && m.groupOf.Known() {
		for p, group := range m.groupOf.Value {
			e.queues[r.layout[p]].Share = m.groups[group].share
		}
	}
	return e
}

// queue marks only if it has both "wred ecn" and a profile.
func (r *reader) queue(res *iface.Resolver, policy *queuePolicy, attached iface.Name) fabric.Egress {
	queue := fabric.Egress{Share: policy.share, ECN: policy.Marks(attached)}
	switch name := policy.green; {
	case name.Value == "":
		queue.ECN = fabric.Assume(false, policy.Line)
	case strings.HasPrefix(name.Value, "wred_") && r.wreds.Get(name.Value) == nil: // built in, and never printed
	default:
		if wred := iface.Follow(res, &r.wreds, name, "wred-profile", fabric.StepECN); wred != nil {
			queue.Thresholds = wred.Thresholds
		}
	}
	return queue
}
