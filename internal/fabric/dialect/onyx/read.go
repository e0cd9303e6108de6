package onyx

import (
	"cmp"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// settings hold only what an interface's own lines give; a table is nil until one does.
type settings struct {
	trust               fabric.Fact[fabric.Trust]
	pfc                 fabric.Fact[string]
	dscp                *fabric.DSCPMap
	pcp                 *fabric.PCPMap
	queueOf             *fabric.QueueMap
	queues              *fabric.Queues
	hybrid, hasHeadroom bool
}

type pool struct {
	lossless   bool
	priorities fabric.Fact[cli.Set]
}

type reader struct {
	iface.File[settings]
	preset          fabric.Fact[string]
	pfc, ownBuffers fabric.Fact[bool]
	priorities      [dcb.NumPriorities]fabric.Fact[bool]
	pools           cli.Table[pool]
	class           int // of the open block

	hasHeader bool        // of a whole configuration
	usual     fabric.Port // a port with no lines of its own
	automatic bool        // the preset or a lossless pool turns PFC on for every port
}

func read(text string) (*fabric.Switch, error) {
	r := &reader{}
	r.Kinds = kinds()
	if err := grammar().Read(text, r); err != nil {
		return nil, err
	}
	r.setUsual()
	r.setLossless()
	for _, i := range r.Interfaces.All() {
		if !i.QoS.hybrid { // a trunk has no untagged VLAN
			i.Native = fabric.Fact[int]{}
			i.OpenTrunk(0)
		}
	}
	defaults := iface.Defaults{
		MTU:   fabric.Guess(1500), // 9216 in late releases
		Mode:  fabric.Assume(fabric.Access, 0),
		Pause: fabric.Assume(false, 0),
	}
	// Onyx prints no line for a port that has its defaults, so one that the file never names is like this.
	model := r.Interfaces.Open(fabric.AnyPort)
	model.Name = fabric.AnyPort
	sw := r.Resolve(defaults, r.resolve)
	last := len(sw.Ports) - 1
	unnamed := sw.Ports[last]
	if sw.Ports = sw.Ports[:last]; r.preset.Known() || r.automatic {
		sw.Unnamed = fabric.Like(unnamed)
	}
	return sw, nil
}

func (r *reader) setUsual() {
	u, line := &r.usual, r.preset.Line
	u.Trust, u.DSCP, u.PCP = fabric.Assume(fabric.TrustPCP, 0), fabric.DSCPByEights(line), fabric.SamePCP(0)
	u.QueueOf, u.Queues = fabric.SameQueue(0), fabric.PlainQueues(fabric.Fact[fabric.Share]{})
	for q := range dcb.NumClasses {
		u.Queues[q].Share = fabric.Assume(fabric.Share{Weight: uint16(12 + q%2)}, 0)
		if r.preset.Known() {
			u.Queues[q].Share = fabric.Assume(fabric.Share{Strict: q == cnpPriority}, line)
			if q != rocePriority && q != cnpPriority {
				u.QueueOf[q] = fabric.Assume(fabric.Queue(0), line)
			}
		}
	}
	if r.preset.Known() {
		u.Trust = fabric.Assume(fabric.TrustDSCP, line)
		u.Queues[0].Share.Value.Weight = 50
		u.Queues[rocePriority] = fabric.Egress{
			Share:      u.Queues[0].Share,
			ECN:        fabric.Assume(true, line),
			Thresholds: fabric.Assume(fabric.Thresholds{Min: 150 * fabric.KB, Max: 1500 * fabric.KB}, line),
		}
	}
}

// setLossless works out the PFC of a port whose mode is on.
func (r *reader) setLossless() {
	imply := func(priorities cli.Set, line fabric.Line) {
		r.automatic, r.pfc = true, r.pfc.Or(fabric.Assume(true, line))
		for p := range priorities.All() {
			r.priorities[p] = r.priorities[p].Or(fabric.Assume(true, line))
		}
	}
	if r.preset.Known() && r.preset.Value != "lossy" {
		imply(1<<rocePriority, r.preset.Line)
	}
	for _, pool := range r.pools.All() {
		if pool.lossless && pool.priorities.Value != 0 {
			imply(pool.priorities.Value, pool.priorities.Line)
		}
	}
	u := &r.usual
	u.PFC = fabric.Assume(dcb.PrioritySet(0), cmp.Or(r.pfc.Line, r.preset.Line))
	for p, enabled := range r.priorities {
		if enabled.Value && r.pfc.Value {
			u.PFC, u.PFCLines[p] = fabric.Derive(u.PFC.Value|dcb.SetOf(dcb.Priority(p)), enabled), enabled.Line
		}
	}
	if r.preset.Value == "semi-lossless" {
		u.Caveats = []fabric.Caveat{{Step: fabric.StepPFC, Line: r.preset.Line, Text: "it is semi-lossless: it obeys pauses, but drops rather than pass them on"}}
	}
}

// resolve takes an aggregate's settings before its member's.
func (r *reader) resolve(_ *iface.Resolver, p *fabric.Port, member, aggregate *iface.Interface[settings]) {
	own, channel, u := &member.QoS, &aggregate.QoS, &r.usual
	p.Hybrid = channel.hybrid || own.hybrid
	p.Trust, p.Caveats = channel.trust.Or(own.trust).Or(u.Trust), u.Caveats
	if p.DSCP = cmp.Or(channel.dscp, own.dscp, u.DSCP); p.DSCP != u.DSCP {
		fillIn(p.DSCP[:], u.DSCP[:])
	}
	if p.PCP = cmp.Or(channel.pcp, own.pcp, u.PCP); p.PCP != u.PCP {
		fillIn(p.PCP[:], u.PCP[:])
	}
	if p.QueueOf = cmp.Or(channel.queueOf, own.queueOf, u.QueueOf); p.QueueOf != u.QueueOf {
		fillIn(p.QueueOf[:], u.QueueOf[:])
	}
	if p.Queues = cmp.Or(channel.queues, own.queues, u.Queues); p.Queues != u.Queues {
		for n, usual := range u.Queues {
			q := &p.Queues[n]
			if q.Share = q.Share.Or(usual.Share); !q.ECN.Known() {
				q.ECN, q.Thresholds = usual.ECN, usual.Thresholds
			}
		}
	}
	if pause := aggregate.Transmit.Or(aggregate.Receive); pause.Known() {
		if p.Pause = pause; aggregate.Receive.Value {
			p.Pause = aggregate.Receive
		}
	}

	switch mode := channel.pfc.Or(own.pfc); {
	case mode.Value == "on", !mode.Known() && r.automatic:
		p.PFC, p.PFCLines = u.PFC, u.PFCLines
		if r.Switch.Hostname == "" && !r.hasHeader && u.PFC.Line == 0 && r.priorities == [dcb.NumPriorities]fabric.Fact[bool]{} {
			p.Guessed(fabric.StepPFC, "the file has no host name, so the switch-wide PFC lines may be missing from it")
		}
	case mode.Value == "auto":
		p.PFC = fabric.Fact[dcb.PrioritySet]{Line: mode.Line} // it follows DCBX
	default:
		p.PFC = fabric.Derive(dcb.PrioritySet(0), mode.Or(fabric.Assume("off", r.preset.Line)))
	}
	if r.ownBuffers.Value && !own.hasHeadroom && !channel.hasHeadroom {
		p.Headroom.Line = r.ownBuffers.Line
	}
}

func fillIn[T any](own, usual []fabric.Fact[T]) {
	for i := range own {
		own[i] = own[i].Or(usual[i])
	}
}
