package nxos

import (
	"cmp"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// A groupMap is a class map of type network-qos or queuing.
type groupMap struct {
	iface.Object
	groups cli.Set
	cos    fabric.Fact[cli.Set] // on a Nexus 7000, which has no qos-groups here
}

type policyMap struct {
	iface.Object
	classes cli.Table[class]
	effect  *effect
}

type class struct {
	name       iface.Name
	pause, ecn fabric.Fact[bool]
	cos        cli.Set
	mtu        fabric.Fact[int]
	share      fabric.Fact[fabric.Share]
	thresholds fabric.Fact[fabric.Thresholds]
}

// An effect is a policy with its classes put in their qos-groups.
type effect struct {
	iface.Resolver
	line     fabric.Line // 0 for the switch's default policy
	groups   [numGroups]*class
	unplaced []*class // lossless classes whose qos-group is not known
	builtIn  bool     // it uses the class names of a Nexus 9000
	hasPause bool
	mtu      fabric.Fact[int]
}

// builtInGroup gives the qos-group of a class that is never defined: c-8q-nq3, c-out-q3, c-out-8q-q-default.
func builtInGroup(name string) (int, bool) {
	for _, prefix := range [...]string{"c-8q-nq", "c-nq", "c-out-8q-q", "c-out-q", "c-in-q"} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			group, isNumber := cli.Number(rest)
			return group, rest == "-default" || isNumber && group < numGroups
		}
	}
	return 0, false
}

func (r *reader) effectOf(res *iface.Resolver, kind slot, name iface.Name) *effect {
	switch name.Value {
	case "default-nq-policy", "default-8q-nq-policy", "default-out-policy", "default-8q-out-policy":
		if r.policies[kind].Get(name.Value) == nil {
			return &r.none
		}
	}
	steps := [...]fabric.Step{network: fabric.StepPFC, queuing: fabric.StepsEgress}[kind]
	policy := iface.Follow(res, &r.policies[kind], name, "policy-map", steps)
	if policy == nil {
		return &r.none
	}
	if policy.effect == nil {
		policy.effect = &effect{Resolver: iface.Resolver{Switch: res.Switch}, line: policy.Line}
		for _, c := range policy.classes.All() {
			policy.effect.add(c, &r.groupMaps[kind], kind)
		}
		if other := policy.effect.groups[0]; other != nil && !policy.effect.hasPause {
			policy.effect.mtu = other.mtu
		}
	}
	res.Doubts.Merge(&policy.effect.Doubts)
	return policy.effect
}

func (e *effect) add(c *class, maps *cli.Table[groupMap], kind slot) {
	if c.pause.Value {
		if e.hasPause = true; !e.mtu.Known() || c.mtu.Known() && c.mtu.Value < e.mtu.Value {
			e.mtu = c.mtu
		}
	}
	group, builtIn := builtInGroup(c.name.Value)
	if e.builtIn = e.builtIn || builtIn; builtIn || c.name.Value == "class-default" {
		e.groups[group] = c
		return
	}
	var steps fabric.Step
	switch {
	case kind == queuing:
		steps = fabric.StepsEgress
	case c.pause.Value && c.cos == 0:
		steps = fabric.StepPFC
	}
	m := iface.Follow(&e.Resolver, maps, c.name, "class-map", steps)
	if m == nil {
		if e.builtIn = true; c.pause.Value && len(e.unplaced) < numGroups { // nothing says that it is a Nexus 3000
			e.unplaced = append(e.unplaced, c)
		}
		return
	}
	if m.cos.Value != 0 {
		e.Doubts.Add(steps&^fabric.StepPFC|fabric.StepQueue, m.cos.Line)
		if c.pause.Value && len(e.unplaced) < numGroups {
			c.cos = cmp.Or(c.cos, m.cos.Value)
			e.unplaced = append(e.unplaced, c)
		}
	}
	for group := range m.groups.All() {
		e.groups[group] = c
	}
}

// queues joins the queuing policy with the network-qos one, where a Nexus 3000 turns ECN on.
func queues(lossless, egress *effect) *fabric.Queues {
	result := fabric.PlainQueues(fabric.Fact[fabric.Share]{})
	if egress.line == 0 { // the default policy of a Nexus 9000 with eight queues
		fabric.Fill(result[:numGroups], fabric.Egress{Share: fabric.Guess(fabric.Share{}), ECN: fabric.Assume(false, 0)})
		result[0].Share.Value.Weight, result[numGroups-1].Share.Value.Strict = 100, true
	}
	for group, c := range egress.groups {
		q := &result[group]
		if c != nil {
			q.Share, q.ECN, q.Thresholds = c.share, c.ecn.Or(q.ECN), c.thresholds
		}
		if c := lossless.groups[group]; c != nil && c.ecn.Value {
			q.ECN = c.ecn
		}
	}
	return result
}
