package mqc

import (
	"cmp"
	"slices"

	"github.com/roce-host/roce-host/agent/fabric"
	"github.com/roce-host/roce-host/agent/fabric/dialect/cli"
	"github.com/roce-host/roce-host/agent/fabric/dialect/iface"
	"github.com/roce-host/roce-host/dcb"
)

// A Policy is an input policy map.
type Policy struct {
	iface.Object
	entries cli.Table[entry]
	effect  *effect
}

type entry struct {
	name   iface.Name
	before string
	class  fabric.Fact[fabric.Class]
}

type class = fabric.Fact[fabric.Class]

// An effect is what a policy does on any port. An entry without a Line is not matched.
type effect struct {
	iface.Resolver
	dscp          fabric.DSCPMap
	pcp           fabric.PCPMap
	rest          class                 // class-default's
	rivals        [dcb.NumDSCPs][]class // what may take a DSCP first
	byDSCP, byPCP bool
	over          iface.Memo[iface.Ingress, outcome]
}

type outcome struct {
	iface.Ingress
	caveats []fabric.Caveat
}

// Classify gives a port the named policy, laid over what the port does without it.
func (ps *Policies) Classify(r *iface.Resolver, p *fabric.Port, name iface.Name, base iface.Ingress) {
	policy := iface.Follow(r, &ps.policies, name, "policy-map", iface.StepsIngress)
	if policy == nil {
		base.Set(p)
		return
	}
	if policy.effect == nil {
		policy.effect = ps.effectOf(policy, r.Switch)
	}
	e, trust := policy.effect, base.Trust
	r.Doubts.Merge(&e.Doubts)
	base.Trust.Line = 0 // it differs from port to port
	result := e.over.Get(base, func() outcome { return e.layOver(base, policy.Line) })
	result.Set(p)
	if p.Trust.Line = name.Line; p.Trust.Value == trust.Value {
		p.Trust.Line = cmp.Or(trust.Line, name.Line)
	}
	p.Caveats = append(p.Caveats, result.caveats...)
}

// ordered follows "insert-before".
func (p *Policy) ordered() []*entry {
	var entries []*entry
	rank := map[string]int{}
	for name, e := range p.entries.All() {
		if rank[name] = 2 * len(entries); e.before != "" {
			rank[name] = rank[e.before] - 1
		}
		entries = append(entries, e)
	}
	slices.SortStableFunc(entries, func(a, b *entry) int { return cmp.Compare(rank[a.name.Value], rank[b.name.Value]) })
	return entries
}

func (ps *Policies) effectOf(policy *Policy, sw *fabric.Switch) *effect {
	e := &effect{Resolver: iface.Resolver{Switch: sw}}
	for _, entry := range policy.ordered() {
		given := entry.class.Or(ps.Unmarked)
		if entry.name.Value == "class-default" {
			e.rest = entry.class
			continue
		}
		classMap := iface.Follow(&e.Resolver, &ps.classMaps, entry.name, "class-map", iface.StepsIngress)
		if classMap == nil {
			continue
		}
		m := ps.matches.Get(classMap, func() *resolved { return new(classMap.resolve(&ps.lists)) })
		// The line to edit is the match, unless the entry sends what it matches to class 0.
		claim := func(slot *class, line fabric.Line) {
			if given.Value == 0 {
				line = cmp.Or(given.Line, line)
			}
			if slot.Line == 0 {
				*slot = class{Value: given.Value, Basis: given.Basis, Line: line}
			}
		}
		for d := range m.dscp.All() {
			claim(&e.dscp[d], m.dscpLines[d])
		}
		for d := range m.maybe.All() {
			isSame := func(c class) bool { return c.Value == given.Value }
			if e.dscp[d].Line == 0 && !slices.ContainsFunc(e.rivals[d], isSame) {
				e.rivals[d] = append(e.rivals[d], class{Value: given.Value, Line: m.dscpLines[d]})
			}
		}
		for p := range m.cos.All() {
			claim(&e.pcp[p], m.cosLines[p])
		}
		e.byDSCP, e.byPCP = e.byDSCP || m.dscp|m.maybe != 0, e.byPCP || m.cos != 0
	}
	return e
}

func (e *effect) layOver(base iface.Ingress, head fabric.Line) outcome {
	o := outcome{Ingress: iface.Ingress{Trust: base.Trust, DSCP: new(fabric.DSCPMap), PCP: new(fabric.PCPMap)}}
	trusted := base.Trust.Value
	if e.byDSCP {
		o.Trust = fabric.State(o.Trust.Value|fabric.TrustDSCP, 0)
	}
	if e.byPCP {
		o.Trust = fabric.State(o.Trust.Value|fabric.TrustPCP, 0)
	}
	// pick gives the policy's class, or else that of the port's own map.
	pick := func(claimed, own class, isTrusted bool) class {
		switch {
		case claimed.Known():
			return claimed
		case claimed.Line == 0 && e.rest.Known():
			return fabric.Assume(e.rest.Value, e.rest.Line)
		case isTrusted:
			return own
		}
		return fabric.Assume(fabric.Class(0), head)
	}
	for p := range o.PCP {
		o.PCP[p] = pick(e.pcp[p], fabric.Copy(base.PCP)[p], trusted&fabric.TrustPCP != 0)
	}
	for d, own := range fabric.Copy(base.DSCP) {
		c := pick(e.dscp[d], own, trusted&fabric.TrustDSCP != 0)
		matched := e.dscp[d].Known()
		// A tag may decide instead: for a DSCP that no class names, or by sending its priority elsewhere.
		if tag := e.pcp[c.Value%dcb.NumPriorities]; !matched && o.Trust.Value&fabric.TrustPCP != 0 || tag.Known() && tag.Value != c.Value {
			c.Basis = min(c.Basis, fabric.Likely)
		}
		for _, rival := range e.rivals[d] {
			switch {
			case rival.Value == c.Value:
			case !matched:
				c = class{Line: rival.Line}
			case o.caveats == nil:
				o.caveats = []fabric.Caveat{{Step: fabric.StepClassify, Line: rival.Line, Text: "an earlier class of the input policy may take some of it, by address or VLAN"}}
			}
		}
		o.DSCP[d] = c
	}
	return o
}

// Thresholds takes a minimum and its unit, a maximum and its unit, and a percentage.
// Segments, packets and times cannot be converted without knowing the chip.
func Thresholds(l *cli.Line) fabric.Fact[fabric.Thresholds] {
	size := func(args []cli.Arg) fabric.Bytes {
		switch n := fabric.Bytes(args[0].N); args[1].Word {
		case "bytes":
			return n
		case "kbytes":
			return n * fabric.KB
		case "mbytes":
			return n * fabric.MB
		}
		return -1
	}
	t := fabric.Thresholds{Min: size(l.Args[0:]), Max: size(l.Args[2:]), Probability: uint8(l.Args[4].N)}
	if t.Min < 0 || t.Max < 0 {
		return fabric.Fact[fabric.Thresholds]{}
	}
	return iface.Setting(t, l)
}
