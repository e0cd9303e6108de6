package cumulus

import (
	"cmp"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

const (
	global = "default-global" // the profile of ports that are bound to none

	multiTC = "lossy-multi-tc"

	rocePriority = 3
	cnpPriority  = 6
)

// A preset is "qos roce". It changes the defaults of the global profiles.
type preset struct {
	line     fabric.Line // 0: off
	lossless bool
	multiTC  bool // its maps differ by release, but for DSCP 26
}

func (r *resolver) readPreset() {
	qos := r.root.At("qos")
	roce := qos.At("roce")
	r.doubt = qos.DoubtWithin(1).And(roce.Doubt()).And(r.root.At("interface").DoubtWithin(1))
	state := roce.At("enable")
	if roce.At("state").Line() > state.Line() {
		state = roce.At("state")
	}
	if mode := roce.At("mode"); roce != nil && !isOff(state.Value()) {
		r.preset = preset{cmp.Or(mode, roce).Line(), mode.Value() != "lossy" && mode.Value() != multiTC, mode.Value() == multiTC}
		if r.preset.multiTC {
			r.doubt.Add(fabric.StepQueue|fabric.StepSchedule|fabric.StepECN, mode.Line())
		}
	}
	if r.lost != 0 {
		r.doubt.Add(fabric.StepsPort, r.lost)
	}
	if n := cmp.Or(r.root.At("system", "do-spx"), r.root.At("system", "config", "snippet").First()); n != nil {
		r.sw.NotUnderstood(n.Line(), "system ... "+n.Name)
		r.doubt.Add(fabric.StepsQoS, n.Line())
	}
}

// The kinds of profile.
const (
	mapping = iota
	pfc
	queueMapping
	congestion
	scheduler
	linkPause
	numKinds
)

var kinds = [numKinds]struct {
	word  string
	steps fabric.Step
}{
	{"mapping", fabric.StepsIngress}, {"pfc", fabric.StepPFC}, {"egress-queue-mapping", fabric.StepQueue},
	{"congestion-control", fabric.StepECN}, {"egress-scheduler", fabric.StepSchedule}, {"link-pause", fabric.StepPause},
}

// profiles has a port's profile of each kind; nil is a global one that the file leaves as it is.
type profiles [numKinds]*tree.Node

func isGlobal(profile *tree.Node) bool { return profile == nil || profile.Name == global }

// serve gives a port its QoS, and returns what is in doubt.
func (r *resolver) serve(p *fabric.Port, own, bond *tree.Node) (doubt iface.Doubts) {
	var bound profiles
	qos := r.root.At("qos")
	for i, kind := range kinds {
		binding := cmp.Or(own.At("qos", kind.word, "profile"), bond.At("qos", kind.word, "profile"))
		name := cmp.Or(binding.Value(), global)
		if bound[i] = qos.At(kind.word, name); bound[i] != nil {
			doubt = doubt.And(r.doubts.Of(bound[i], (*tree.Node).Doubt))
		} else if name != global {
			r.sw.Warn(binding.Line(), "qos %s has no profile %.60q", kind.word, name)
			doubt.Add(kind.steps, binding.Line())
		}
	}
	shared := r.services.Of(bound, r.service)
	p.Trust, p.DSCP, p.PCP, p.PFC, p.Pause = shared.Trust, shared.DSCP, shared.PCP, shared.PFC, shared.Pause
	p.PFCLines, p.QueueOf, p.Queues, p.Caveats = shared.PFCLines, shared.QueueOf, shared.Queues, shared.Caveats
	return doubt
}

func (r *resolver) service(bound profiles) *fabric.Port {
	const tablesSize = 512
	r.tree.Spend(tablesSize)
	p := &fabric.Port{Queues: fabric.PlainQueues(fabric.Fact[fabric.Share]{}), Pause: fabric.Assume(false, 0)}
	r.classify(p, bound[mapping])
	r.setPFC(p, bound[pfc])
	r.setQueueMap(p, bound[queueMapping])
	r.setECN(p, bound[congestion])
	r.setShares(p, bound[scheduler])
	if r.root.At("qos") == nil { // a fragment may lack it
		p.Trust, p.PFC = iface.Default(r.sw, p.Trust.Value), iface.Default(r.sw, p.PFC.Value)
		for q := range p.Queues {
			p.Queues[q].ECN = iface.Default(r.sw, p.Queues[q].ECN.Value)
		}
	}
	if pause := bound[linkPause]; pause != nil {
		p.Pause = fabric.State(!isOff(pause.At("tx").Value()) || !isOff(pause.At("rx").Value()), pause.Line())
	}
	return p
}

func (r *resolver) classify(p *fabric.Port, profile *tree.Node) {
	switch trust := profile.At("trust"); {
	case trust.Value() != "":
		p.Trust = fabric.State(map[string]fabric.Trust{"l2": fabric.TrustPCP, "l3": fabric.TrustDSCP, "both": fabric.TrustBoth}[trust.Value()], trust.Line())
	case !isGlobal(profile):
		p.Trust = fabric.Guess(fabric.TrustPCP)
	case r.preset.line != 0:
		p.Trust = fabric.Assume(fabric.TrustBoth, r.preset.line)
	default:
		p.Trust = fabric.Assume(fabric.TrustPCP, 0)
	}
	line := cmp.Or(profile.Line(), r.preset.line)
	p.DSCP, p.PCP = fabric.DSCPByEights(line), fabric.SamePCP(line)
	if r.preset.multiTC && isGlobal(profile) {
		fabric.Fill(p.DSCP[:], fabric.Fact[fabric.Class]{Line: r.preset.line})
		p.DSCP[26], p.PCP = fabric.Assume(fabric.Class(4), r.preset.line), new(fabric.PCPMap)
	}
	overlay(p.DSCP[:], profile.At("dscp"), "switch-priority")
	overlay(p.PCP[:], profile.At("pcp"), "switch-priority")
}

// overlay writes a list's entries over a table's defaults.
func overlay[T ~uint8](table []fabric.Fact[T], entries *tree.Node, leaf string) {
	for entry := range entries.All() {
		if value := entry.At(leaf); value != nil {
			table[key(entry)] = fabric.State(T(value.Int()), value.Line())
		}
	}
}

func (r *resolver) setPFC(p *fabric.Port, profile *tree.Node) {
	p.PFC = fabric.Assume(dcb.PrioritySet(0), cmp.Or(profile.Line(), r.preset.line))
	if priorities := profile.At("switch-priority"); priorities.First() != nil {
		for n := range priorities.All() {
			p.PFC = fabric.State(p.PFC.Value|dcb.SetOf(dcb.Priority(key(n))), max(n.Line(), p.PFC.Line))
			p.PFCLines[key(n)] = n.Line()
		}
	} else if isGlobal(profile) && r.preset.lossless {
		p.PFC = fabric.Assume(dcb.SetOf(rocePriority), r.preset.line)
	} else if !isGlobal(profile) {
		p.PFC.Basis = fabric.Likely
	}
	for _, direction := range []string{"tx", "rx"} {
		if n := profile.At(direction); isOff(n.Value()) {
			p.PFC = fabric.State(dcb.PrioritySet(0), n.Line())
		}
	}
	if qos := r.root.At("qos"); p.PFC.Value != 0 && !r.preset.lossless && qos.At("traffic-pool") == nil && qos.At("advance-buffer-config") == nil {
		p.Caveats = []fabric.Caveat{{Step: fabric.StepPFC, Line: p.PFC.Line, Text: `no buffer pool is set aside for lossless traffic, as "nv set qos roce" would do`}}
	}
}

func (r *resolver) setQueueMap(p *fabric.Port, profile *tree.Node) {
	p.QueueOf = fabric.SameQueue(r.preset.line)
	for priority := range dcb.NumPriorities {
		if r.preset.line != 0 && isGlobal(profile) && priority != rocePriority && priority != cnpPriority {
			p.QueueOf[priority].Value = 0
		}
	}
	overlay(p.QueueOf[:], profile.At("switch-priority"), "traffic-class")
}

func (r *resolver) setECN(p *fabric.Port, profile *tree.Node) {
	usual := fabric.Assume(fabric.Thresholds{Min: 150 * fabric.KB, Max: 1500 * fabric.KB, Probability: 100}, r.preset.line)
	classes := profile.At("traffic-class")
	if isGlobal(profile) {
		p.Queues[0].ECN, p.Queues[0].Thresholds = fabric.Assume(true, r.preset.line), usual
		if r.preset.line != 0 {
			p.Queues[rocePriority] = p.Queues[0]
		} else if classes.First() != nil {
			p.Queues[0].ECN.Basis = fabric.Likely // the classes that are named may replace it
		}
	}
	for class := range classes.All() {
		queue := &p.Queues[key(class)]
		switch ecn := class.At("ecn"); {
		case ecn != nil:
			queue.ECN = fabric.State(!isOff(ecn.Value()), ecn.Line())
		case isGlobal(profile):
			queue.ECN = fabric.Assume(true, class.Line())
		default:
			queue.ECN = fabric.Guess(true)
		}
		queue.Thresholds = usual
		limits := &queue.Thresholds.Value
		if least := cmp.Or(class.At("min-threshold"), class.At("min-threshold-bytes")); least != nil {
			limits.Min, queue.Thresholds.Line = fabric.Bytes(least.Int()), least.Line()
		}
		if most := cmp.Or(class.At("max-threshold"), class.At("max-threshold-bytes")); most != nil {
			limits.Max, queue.Thresholds.Line, queue.Thresholds.Basis = fabric.Bytes(most.Int()), most.Line(), fabric.Stated
		}
		limits.Probability = uint8(cmp.Or(class.At("probability").Int(), 100))
	}
}

func (r *resolver) setShares(p *fabric.Port, profile *tree.Node) {
	for q := range dcb.NumClasses {
		share := &p.Queues[q].Share
		switch {
		case !isGlobal(profile):
			*share = fabric.Guess(fabric.Share{})
		case r.preset.line == 0:
			*share = fabric.Assume(fabric.Share{Weight: uint16(12 + q%2)}, 0)
		case q == 0 || q == rocePriority:
			*share = fabric.Assume(fabric.Share{Weight: 50}, r.preset.line)
		default:
			*share = fabric.Assume(fabric.Share{Strict: q == cnpPriority}, r.preset.line)
		}
	}
	for class := range profile.At("traffic-class").All() {
		share := &p.Queues[key(class)].Share
		switch mode, percent := class.At("mode"), class.At("bw-percent"); {
		case mode.Value() == "strict":
			*share = fabric.State(fabric.Share{Strict: true}, mode.Line())
		case percent.Int() > 0:
			*share = fabric.State(fabric.Share{Weight: uint16(percent.Int())}, percent.Line())
		case percent != nil || share.Value.Strict:
			*share = fabric.Fact[fabric.Share]{Line: class.Line()} // switchd takes a weight of 0 for strict
		}
	}
}
