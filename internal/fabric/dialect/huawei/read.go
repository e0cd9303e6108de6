package huawei

import (
	"cmp"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

const (
	builtIn         = "default" // the profile, and the domain, that every switch has
	noDomain        = "none"
	initialPriority = 3 // in every new PFC profile
	strictGroup     = 15
	numQueues       = 8
)

type (
	bindings struct {
		trust            fabric.Fact[fabric.Trust]
		domain, pfc, ets iface.Name
		negotiated       bool // PFC is left to DCBX
		policies         []iface.Name
		queues           [numQueues]queueSettings
	}
	queueSettings struct {
		discipline fabric.Fact[string]
		weight     fabric.Fact[uint16]
		wred       iface.Name
		ecn        fabric.Fact[bool]
	}
	member struct {
		*iface.Interface[bindings]
		present bool
	}
	pfcProfile struct {
		iface.Object
		added, removed fabric.Fact[cli.Set]
	}
	etsProfile struct {
		iface.Object
		groupOf [numQueues]fabric.Fact[int]
		shares  [strictGroup + 1]fabric.Fact[fabric.Share]
	}
	domain struct {
		iface.Object
		dscp *fabric.DSCPMap
		pcp  *fabric.PCPMap
	}
	dropProfile struct {
		iface.Object
		ecn, green fabric.Fact[*fabric.Thresholds]
	}
	behavior struct {
		iface.Object
		remark fabric.Fact[string] // the line that changes a priority
	}
	trafficPolicy struct {
		iface.Object
		behaviors cli.Table[iface.Name] // by classifier
	}
)

type reader struct {
	iface.File[bindings]
	pfcOff, ecnOff fabric.Fact[bool]
	ai, lowLatency fabric.Fact[bool]
	aiQueues       cli.Set
	dscpMapping    cli.Table[bool] // by slot
	everywhere     []iface.Name    // traffic policies

	groups       cli.Table[cli.Table[member]]
	pfcProfiles  cli.Table[pfcProfile]
	etsProfiles  cli.Table[etsProfile]
	domains      cli.Table[domain]
	dropProfiles cli.Table[dropProfile]
	behaviors    cli.Table[behavior]
	policies     cli.Table[trafficPolicy]

	// What the open block defines.
	group       *cli.Table[member]
	pfcProfile  *pfcProfile
	etsProfile  *etsProfile
	domain      *domain
	dropProfile *dropProfile
	behavior    *behavior
	policy      *trafficPolicy

	fragment  bool // it has interfaces alone
	queueOf   *fabric.QueueMap
	remarking iface.Memo[*trafficPolicy, *iface.Doubts]
}

func read(text string) (*fabric.Switch, error) {
	r := &reader{queueOf: fabric.SameQueue(0)}
	r.Kinds = kinds()
	if err := grammar().Read(text, r); err != nil {
		return nil, err
	}
	r.fragment = r.Switch.Hostname == "" && r.pfcProfiles.Len()+r.domains.Len()+r.dropProfiles.Len() == 0
	r.pfcProfiles.Open(builtIn)
	r.etsProfiles.Open(builtIn)
	r.dropProfiles.Open(builtIn)
	r.domains.Open(builtIn).start()
	everywhere := iface.Resolver{Switch: &r.Switch}
	r.doubtRemarking(&everywhere, r.everywhere)
	r.Doubts.Merge(&everywhere.Doubts)
	return r.Resolve(iface.Defaults{
		Framing: framing(),
		MTU:     fabric.Assume(9216, 0),
		Mode:    fabric.Assume(fabric.Access, 0),
		Pause:   fabric.Assume(false, 0),
	}, r.resolve), nil
}

// start gives a new domain the default maps.
func (d *domain) start() {
	if d.dscp == nil {
		d.dscp, d.pcp = fabric.DSCPByEights(d.Line), fabric.SamePCP(d.Line)
	}
}

func (p *pfcProfile) change(l *cli.Line) {
	to, from := &p.added, &p.removed
	if l.No {
		to, from = from, to
	}
	*to = iface.Stated(to.Value|l.Args[0].Set, l)
	from.Value &^= l.Args[0].Set
}

// priorities are those that lines have added, and 3 unless one has removed it.
func (p *pfcProfile) priorities(bound fabric.Line) fabric.Fact[dcb.PrioritySet] {
	set := iface.Priorities((p.added.Value | 1<<initialPriority) &^ p.removed.Value)
	return fabric.Derive(set, p.added.Or(p.removed)).Or(fabric.Assume(set, cmp.Or(p.Line, bound)))
}

func (r *reader) resolve(res *iface.Resolver, p *fabric.Port, own, channel *iface.Interface[bindings]) {
	p.Speed, p.QueueOf = cmp.Or(p.Speed, speedOf(p.Name)), r.queueOf
	r.resolveIngress(res, p, &own.QoS, &channel.QoS)
	r.resolvePFC(res, p, &own.QoS)
	p.Queues = new(fabric.Queues)
	ets := iface.Follow(res, &r.etsProfiles, own.QoS.ets, "ets-profile", fabric.StepSchedule)
	for q := range own.QoS.queues {
		egress, settings := &p.Queues[q], &own.QoS.queues[q]
		if egress.Share = settings.share(); ets != nil {
			egress.Share = ets.share(q)
		}
		r.resolveECN(res, egress, settings)
		if !egress.ECN.Value && p.PFC.Value.Has(dcb.Priority(q)) {
			r.resolveDynamicECN(egress, q)
		}
	}
	if r.fragment && p.PFC.Value != 0 {
		p.Guessed(fabric.StepClassify|fabric.StepPFC, "the file has no sysname and no profiles, so the default PFC profile and domain are a guess")
	}
	if r.ecnOff.Value {
		p.Caveats = append(p.Caveats, fabric.Caveat{Step: fabric.StepECN, Line: r.ecnOff.Line, Text: "some models mark only with the global qos ecn, which is off"})
	}
	iface.Detach(p, fabric.StepSchedule, "undo dcb ets enable", own.QoS.ets)
	iface.Detach(p, fabric.StepPFC, "undo dcb pfc enable", own.QoS.pfc)
}

func (r *reader) resolveIngress(res *iface.Resolver, p *fabric.Port, own, channel *bindings) {
	byDefault := fabric.Assume(fabric.TrustPCP, 0)
	if p.Mode.Value == fabric.Routed {
		byDefault = fabric.Assume(fabric.TrustDSCP, p.Mode.Line)
	}
	byDefault.Basis = min(byDefault.Basis, p.Mode.Basis) // there is no mode if the Eth-Trunk's block is missing
	p.Trust = channel.trust.Or(own.trust).Or(byDefault)
	name := channel.domain.Or(own.domain).Or(fabric.Assume(builtIn, 0))
	if name.Value == noDomain {
		p.Trust = fabric.Derive(fabric.TrustNone, name)
	} else if d := iface.Follow(res, &r.domains, name, "diffserv domain", fabric.StepClassify); d != nil {
		p.DSCP, p.PCP = d.dscp, d.pcp
	}
	r.doubtRemarking(res, own.policies)
	r.doubtRemarking(res, channel.policies)
}

// doubtRemarking leaves classes undetermined under a traffic policy that can change them.
func (r *reader) doubtRemarking(res *iface.Resolver, applied []iface.Name) {
	for _, name := range applied {
		policy := iface.Follow(res, &r.policies, name, "traffic policy", fabric.StepsIngress)
		if policy == nil {
			continue
		}
		res.Doubts.Merge(r.remarking.Get(policy, func() *iface.Doubts {
			own := &iface.Resolver{Switch: &r.Switch}
			for _, name := range policy.behaviors.All() {
				if b := iface.Follow(own, &r.behaviors, *name, "traffic behavior", fabric.StepsIngress); b != nil && b.remark.Known() {
					r.Switch.NotUnderstood(b.remark.Line, b.remark.Value)
					own.Doubts.Add(fabric.StepsIngress, b.remark.Line)
				}
			}
			return &own.Doubts
		}))
	}
}

func (r *reader) resolvePFC(res *iface.Resolver, p *fabric.Port, b *bindings) {
	p.PFC = fabric.Assume[dcb.PrioritySet](0, cmp.Or(r.pfcOff.Line, b.pfc.Line))
	if r.pfcOff.Value {
		return
	}
	profile := iface.Follow(res, &r.pfcProfiles, b.pfc, "PFC profile", fabric.StepPFC)
	if profile == nil {
		return
	}
	p.PFC = profile.priorities(b.pfc.Line)
	if b.negotiated {
		p.Caveats = append(p.Caveats, fabric.Caveat{Step: fabric.StepPFC, Line: b.pfc.Line, Text: "in mode auto, PFC works only once DCBX has agreed on it with the host"})
	}
	mapped := func(slot string) bool { on := r.dscpMapping.Get(slot); return on != nil && *on }
	if p.Trust.Value == fabric.TrustDSCP && p.PFC.Value != 0 && !mapped(slotOf(p.Name)) && !mapped("") {
		p.Caveats = append(p.Caveats, fabric.Caveat{Step: fabric.StepPFC, Line: b.pfc.Line, Text: "some models pause by 802.1p, not by DSCP, without dcb pfc dscp-mapping enable"})
	}
}

func (q *queueSettings) share() fabric.Fact[fabric.Share] {
	switch q.discipline.Value {
	case "drr", "wrr":
		weight := q.weight.Or(fabric.Assume[uint16](1, q.discipline.Line))
		return fabric.Derive(fabric.Share{Weight: weight.Value}, weight)
	case "lpq": // served last, with nothing of its own
		return fabric.Derive(fabric.Share{}, q.discipline)
	}
	return fabric.Assume(fabric.Share{Strict: true}, q.discipline.Line)
}

// share is that of the queue's priority group.
func (e *etsProfile) share(queue int) fabric.Fact[fabric.Share] {
	initial := [numQueues]int{3: 1, 6: strictGroup, 7: strictGroup}
	group := e.groupOf[queue].Or(fabric.Assume(initial[queue], e.Line))
	if group.Value == strictGroup {
		return fabric.Derive(fabric.Share{Strict: true}, group)
	}
	return e.shares[group.Value]
}

// resolveECN needs both "qos queue N ecn" and a drop profile.
func (r *reader) resolveECN(res *iface.Resolver, egress *fabric.Egress, q *queueSettings) {
	egress.ECN = fabric.Assume(false, cmp.Or(q.ecn.Line, q.wred.Line))
	if !q.ecn.Value {
		return
	}
	profile := iface.Follow(res, &r.dropProfiles, q.wred, "drop-profile", fabric.StepECN)
	if profile == nil {
		return
	}
	limits := profile.ecn.Or(profile.green)
	if egress.ECN = q.ecn; !limits.Known() {
		egress.ECN.Basis = fabric.Likely // the default limits are those of a full queue
	} else if limits.Value != nil {
		egress.Thresholds = fabric.Derive(*limits.Value, limits)
	}
}

// resolveDynamicECN covers the features that pick a lossless queue's thresholds by themselves.
func (r *reader) resolveDynamicECN(egress *fabric.Egress, queue int) {
	switch {
	case r.ai.Value && r.aiQueues.Has(queue):
		egress.ECN = r.ai
	case r.lowLatency.Value:
		egress.ECN = fabric.Fact[bool]{Value: true, Basis: fabric.Likely, Line: r.lowLatency.Line}
	}
}
