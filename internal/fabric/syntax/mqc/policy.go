package mqc

import (
	"cmp"
	"slices"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// A policyMap is an input policy.
type policyMap struct {
	iface.Object
	entries    cli.Table[entry]
	classifier *iface.Classifier // nil until a port uses the policy
	treater    Treater           // filled in with the classifier
}

// An entry is a "class" block of a policy map.
type entry struct {
	name   iface.Name                // of the class map that picks its packets
	before string                    // the entry that "insert-before" names, or ""
	class  fabric.Fact[fabric.Class] // undetermined if the entry sets none
	Actions
}

// Classify gives a port the named policy, laid over what the port does without it.
// The port gets the policy's treatments too.
func (p *Policies) Classify(r *iface.Resolver, port *fabric.Port, name iface.Name, base iface.Ingress) {
	policy := iface.Follow(r, &p.policies, name, "policy-map", fabric.StepsIngress)
	if policy == nil {
		base.Set(port)
		return
	}
	if policy.classifier == nil {
		policy.classifier = p.classifierOf(policy, r.Switch)
	}
	policy.classifier.Classify(r, port, name.Line, base)
	policy.treater.Treat(port)
}

// TreatmentsOf gives the treatments of a policy that does not classify for the port, such as one on its output.
// A policy that is not defined, or not understood, may police any packet.
func (p *Policies) TreatmentsOf(sw *fabric.Switch, name iface.Name) []fabric.Treatment {
	r := iface.Resolver{Switch: sw}
	var treatments []fabric.Treatment
	if policy := iface.Follow(&r, &p.policies, name, "policy-map", fabric.StepsIngress); policy != nil {
		if policy.classifier == nil {
			policy.classifier = p.classifierOf(policy, sw)
		}
		r.Doubts.Merge(&policy.classifier.Doubts)
		treatments = slices.Clone(policy.treater.Treatments)
	}
	if line := r.Doubts.First(); line != 0 {
		anyPacket := fabric.Traffic{All: true, Maybe: true}
		treatments = append(treatments, fabric.Treatment{Action: fabric.Police, On: anyPacket, Line: line})
	}
	return treatments
}

// ordered returns the entries in the order in which a packet meets them.
func (m *policyMap) ordered() []*entry {
	var entries []*entry
	rank := map[string]int{}
	for name, e := range m.entries.All() {
		rank[name] = 2 * len(entries) // the odd ranks are left for "insert-before"
		if e.before != "" {
			rank[name] = rank[e.before] - 1
		}
		entries = append(entries, e)
	}
	slices.SortStableFunc(entries, func(a, b *entry) int { return cmp.Compare(rank[a.name.Value], rank[b.name.Value]) })
	return entries
}

// classifierOf works out what a policy does. It warns sw of class maps that are not defined.
func (p *Policies) classifierOf(policy *policyMap, sw *fabric.Switch) *iface.Classifier {
	classifier := &iface.Classifier{
		Resolver:  iface.Resolver{Switch: sw},
		Untrusted: fabric.Assume(fabric.Class(0), policy.Line),
	}
	for _, e := range policy.ordered() {
		if e.name.Value == "class-default" {
			classifier.Default = e.class
			continue
		}
		found := iface.Follow(&classifier.Resolver, &p.classMaps, e.name, "class-map", fabric.StepsIngress)
		if found != nil {
			matched := p.matchOf(found)
			classifier.Add(matched, e.class.Or(p.Unmarked))
			policy.treater.Add(matched, &e.Actions)
		}
	}
	if e := policy.entries.Get("class-default"); e != nil {
		policy.treater.AddDefault(&e.Actions)
	}
	return classifier
}

func (p *Policies) matchOf(c *classMap) *iface.Match {
	return p.matches.Get(c, func() *iface.Match { return c.resolve(&p.ACLs) })
}
