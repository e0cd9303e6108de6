package mqc

import (
	"cmp"
	"slices"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// A Policy is an input policy map.
type Policy struct {
	iface.Object
	entries cli.Table[entry]
	effect  *iface.Classifier
}

type entry struct {
	name   iface.Name
	before string
	class  fabric.Fact[fabric.Class]
}

// Classify gives a port the named policy, laid over what the port does without it.
func (ps *Policies) Classify(r *iface.Resolver, p *fabric.Port, name iface.Name, base iface.Ingress) {
	policy := iface.Follow(r, &ps.policies, name, "policy-map", fabric.StepsIngress)
	if policy == nil {
		base.Set(p)
		return
	}
	if policy.effect == nil {
		policy.effect = ps.effectOf(policy, r.Switch)
	}
	policy.effect.Classify(r, p, name.Line, base)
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

func (ps *Policies) effectOf(policy *Policy, sw *fabric.Switch) *iface.Classifier {
	e := &iface.Classifier{Resolver: iface.Resolver{Switch: sw}, Untrusted: fabric.Assume(fabric.Class(0), policy.Line)}
	for _, entry := range policy.ordered() {
		given := entry.class.Or(ps.Unmarked)
		if entry.name.Value == "class-default" {
			e.Default = entry.class
			continue
		}
		classMap := iface.Follow(&e.Resolver, &ps.classMaps, entry.name, "class-map", fabric.StepsIngress)
		if classMap == nil {
			continue
		}
		m := ps.matches.Get(classMap, func() *iface.Match { return classMap.resolve(&ps.lists) })
		e.Add(m, given)
	}
	return e
}
