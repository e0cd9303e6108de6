package eos

import (
	"cmp"
	"slices"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/fabric/syntax/mqc"
)

// settings are those of an interface or of a QoS profile.
type settings struct {
	trust           fabric.Fact[fabric.Trust]
	policy, profile iface.Name
	pfc             fabric.Fact[bool]
	noDrop          [dcb.NumPriorities]fabric.Fact[bool]
	queues          *queues

	routed                  fabric.Fact[bool]
	l2MTU, l2MRU            fabric.Fact[int]
	inTrunkGroup            bool
	template, trafficPolicy iface.Name
}

type queues [dcb.NumClasses]queue

type queue struct {
	strict, ecn fabric.Fact[bool]
	percent     fabric.Fact[int]
	thresholds  fabric.Fact[fabric.Thresholds]
}

// layers are the settings that bear on a port, the strongest first.
type layers [4]*settings

type reader struct {
	iface.File[settings]
	mqc.Policies
	profiles, templates cli.Table[iface.Interface[settings]]

	dscp                             fabric.DSCPMap
	cos                              fabric.PCPMap
	queueOf                          *fabric.QueueMap
	defaultMTU                       fabric.Fact[int]
	defaultRouted, pfcOff, globalECN fabric.Fact[bool]
	grouped                          fabric.Fact[*fabric.VLANSet] // carried only by trunks in their trunk group
	trafficPolicyClassifies, hasMaps bool

	queue  int        // of the open block
	vlans  []cli.Span // likewise
	egress iface.Memo[[len(layers{})]*queues, *fabric.Queues]
}

// defaultClass swaps the two lowest, as 802.1Q does.
func defaultClass(precedence int) fabric.Fact[fabric.Class] {
	if precedence < 2 {
		precedence = 1 - precedence
	}
	return fabric.Assume(fabric.Class(precedence), 0)
}

func read(text string) (*fabric.Switch, error) {
	r := &reader{queueOf: fabric.SameQueue(0)}
	r.Kinds = kinds()
	for d := range r.dscp {
		r.dscp[d], r.cos[d/8] = defaultClass(d/8), defaultClass(d/8)
	}
	if err := grammar().Read(text, r); err != nil {
		return nil, err
	}
	for _, i := range r.Interfaces.All() {
		r.settleMode(i)
	}
	r.defaultMTU = r.defaultMTU.Or(fabric.Assume(1500, 0))
	sw := r.Resolve(iface.Defaults{
		MTU:   r.defaultMTU,
		Mode:  fabric.Assume(fabric.Access, 0),
		Pause: fabric.Assume(false, 0),
	}, r.resolve)
	r.CapBySubinterfaces(sw.Ports, fabric.Fact[int]{})
	return sw, nil
}

// settleMode is needed since a routed port keeps its switchport lines, which then do nothing.
func (r *reader) settleMode(i *iface.Interface[settings]) {
	if i.QoS.routed = i.QoS.routed.Or(r.defaultRouted); i.QoS.routed.Value {
		i.Mode, i.Tagged = fabric.Derive(fabric.Routed, i.QoS.routed), fabric.Fact[*fabric.VLANSet]{}
	}
	if i.OpenTrunk(1); i.Tagged.Value != nil && r.grouped.Value != nil && !i.QoS.inTrunkGroup {
		for word, ids := range r.grouped.Value {
			i.Tagged.Value[word] &^= ids
		}
	}
}

// named follows the name of a QoS profile or an interface profile.
func (r *reader) named(res *iface.Resolver, table *cli.Table[iface.Interface[settings]], name iface.Name, steps fabric.Step) *settings {
	found := table.Get(name.Value)
	if found != nil {
		res.Doubts.Merge(&found.Doubts)
		return &found.QoS
	}
	if name.Value != "" {
		res.Doubts.Undefined(&r.Switch, name, "profile", steps)
	}
	return new(settings)
}

func (r *reader) resolve(res *iface.Resolver, p *fabric.Port, own, channel *iface.Interface[settings]) {
	link := own
	if channel.Line != 0 {
		link = channel
	}
	all := layers{&channel.QoS, &channel.QoS, &own.QoS, &own.QoS}
	for i := 0; i < len(all); i += 2 {
		if all[i].profile.Value != "" {
			all[i+1] = r.named(res, &r.profiles, all[i].profile, fabric.StepsQoS)
		}
	}
	if template := link.QoS.template; template.Value != "" {
		r.named(res, &r.templates, template, fabric.StepsPort)
	}
	if link != own { // a member's own "mtu" does nothing
		mtu := link.MTU.Or(r.defaultMTU)
		p.MTU = fabric.Derive(fabric.Framing{}.MTU(mtu.Value), mtu)
	}
	r.resolveMTU(p, link)
	r.resolveIngress(res, p, &all, link)
	r.resolvePFC(p, &all)
	key := [len(all)]*queues{all[0].queues, all[1].queues, all[2].queues, all[3].queues}
	p.QueueOf, p.Queues = r.queueOf, r.egress.Get(key, func() *fabric.Queues { return r.resolveQueues(key[:]) })
	if own.Channel != "" && channel.Line == 0 { // the channel's block, which the file lacks, could change any of it
		p.Trust.Basis, p.MTU.Basis = min(p.Trust.Basis, fabric.Likely), min(p.MTU.Basis, fabric.Likely)
	}
	if r.Switch.Hostname == "" && !r.hasMaps {
		guessMaps(p)
	}
}

// guessMaps covers what the global maps decide, in a fragment that may lack them.
func guessMaps(p *fabric.Port) {
	steps := fabric.StepClassify | fabric.StepQueue
	if slices.ContainsFunc(p.Queues[:], func(q fabric.Egress) bool { return q.ECN.Value }) {
		steps |= fabric.StepECN
	}
	p.Guessed(steps, `the file has no host name and no "qos map", so the default maps are a guess`)
}

// resolveMTU leaves "mtu" to routed ports, and applies "l2 mtu" to all.
func (r *reader) resolveMTU(p *fabric.Port, link *iface.Interface[settings]) {
	if !link.QoS.routed.Value {
		stated := cmp.Or(link.MTU.Value, link.QoS.l2MTU.Value, switchedMTU)
		p.MTU = fabric.Assume(fabric.MTU{Stated: stated, IP: switchedMTU, Tagged: switchedMTU}, 0)
	}
	for _, limit := range [...]fabric.Fact[int]{link.QoS.l2MTU, link.QoS.l2MRU} {
		if frame := l2Framing().MTU(limit.Value); limit.Known() && frame.Tagged < p.MTU.Value.Tagged {
			frame.Stated, frame.IP = p.MTU.Value.Stated, min(frame.IP, p.MTU.Value.IP)
			p.MTU = fabric.Derive(frame, limit)
		}
	}
}

func (r *reader) resolveIngress(res *iface.Resolver, p *fabric.Port, all *layers, link *iface.Interface[settings]) {
	trust := all[0].trust.Or(all[1].trust)
	if member := all[2].trust.Or(all[3].trust); !trust.Known() && member.Known() {
		if trust = member; p.Channel != "" {
			trust.Basis = fabric.Likely // a member follows its channel
		}
	}
	if link.QoS.routed.Value {
		trust = trust.Or(fabric.Assume(fabric.TrustDSCP, 0))
	}
	if trust.Basis == fabric.Undetermined {
		trust = fabric.Assume(fabric.TrustPCP, 0)
	}
	policy := all[0].policy.Or(all[1].policy).Or(all[2].policy).Or(all[3].policy)
	r.Classify(res, p, policy, iface.Ingress{Trust: trust, DSCP: &r.dscp, PCP: &r.cos})
	if policy.Value != "" {
		p.TrustsPCP = trust.Basis == fabric.Stated && trust.Value == fabric.TrustPCP
		iface.Detach(p, fabric.StepsIngress, "no service-policy type qos input", link.QoS.policy)
		iface.Detach(p, fabric.StepsIngress, "no service-profile", link.QoS.profile)
	}
	if bound := link.QoS.trafficPolicy; bound.Value != "" && r.trafficPolicyClassifies {
		res.Doubts.Add(fabric.StepClassify, bound.Line)
		p.Caveats = append(p.Caveats, fabric.Caveat{Step: fabric.StepClassify, Line: bound.Line, Text: "a traffic policy may set the class, and is not followed"})
	}
}

// resolvePFC takes the member's own lines first: PFC runs on the link.
func (r *reader) resolvePFC(p *fabric.Port, all *layers) {
	order := [...]*settings{all[2], all[3], all[0], all[1]}
	var on fabric.Fact[bool]
	for _, s := range order {
		on = on.Or(s.pfc)
	}
	if r.pfcOff.Value {
		iface.OverridePFC(p, r.pfcOff.Line)
		return
	}
	if p.PFC = fabric.Derive(dcb.PrioritySet(0), on.Or(fabric.Assume(false, 0))); !on.Value {
		return
	}
	for priority := range dcb.Priority(dcb.NumPriorities) {
		var noDrop fabric.Fact[bool]
		for _, s := range order {
			noDrop = noDrop.Or(s.noDrop[priority])
		}
		if noDrop.Value {
			p.PFC, p.PFCLines[priority] = fabric.Derive(p.PFC.Value|dcb.SetOf(priority), noDrop), noDrop.Line
		}
	}
}

// resolveQueues follows EOS's rule that a queue with "no priority" makes all below it round robin too.
func (r *reader) resolveQueues(all []*queues) *fabric.Queues {
	var merged queues
	for _, layer := range all {
		for n := 0; layer != nil && n < len(layer); n++ {
			q, from := &merged[n], &layer[n]
			if !q.ecn.Known() {
				q.ecn, q.thresholds = from.ecn, from.thresholds
			}
			q.strict, q.percent = q.strict.Or(from.strict), q.percent.Or(from.percent)
		}
	}
	weighted, left, unnamed := 0, 100, 0
	for n, q := range merged {
		if q.strict.Known() && !q.strict.Value {
			weighted = n + 1
		}
	}
	for _, q := range merged[:weighted] {
		if left -= q.percent.Value; !q.percent.Known() {
			unnamed++
		}
	}
	result := fabric.PlainQueues(fabric.Assume(fabric.Share{Strict: true}, 0))
	for n, q := range merged {
		e := &result[n]
		switch {
		case n >= weighted:
			e.Share = e.Share.Or(fabric.Derive(fabric.Share{Strict: true}, q.strict))
		case q.percent.Known():
			e.Share = fabric.Derive(fabric.Share{Weight: uint16(q.percent.Value)}, q.percent)
		default:
			e.Share = fabric.Assume(fabric.Share{Weight: uint16(max(left, 0) / unnamed)}, merged[weighted-1].strict.Line)
		}
		if e.ECN, e.Thresholds = q.ecn.Or(e.ECN), q.thresholds; r.globalECN.Value && !q.ecn.Value {
			e.ECN = fabric.Fact[bool]{Line: r.globalECN.Line} // it marks by the whole buffer's depth, on some platforms
		}
	}
	return result
}
