package iface

import (
	"cmp"
	"slices"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
)

// Assign sets the entries of a table that a list names.
func Assign[T any](table []T, list cli.Set, entry T) {
	for n := range list.All() {
		table[n] = entry
	}
}

// Priorities converts a list of numbers from 0 to 7.
func Priorities(list cli.Set) dcb.PrioritySet { return dcb.PrioritySet(list) }

// Amend adds a line's list to a set or, negated, takes it out; a negation without a list empties the set.
func Amend(set, list cli.Set, l *cli.Line) cli.Set {
	switch {
	case !l.No:
		return set | list
	case list == 0:
		return 0
	}
	return set &^ list
}

// A Match says which RoCE packets a class map takes, and by which lines.
type Match struct {
	DSCP      cli.Set // surely
	Maybe     cli.Set // DSCPs for which it depends on more, such as addresses
	PCP       cli.Set
	DSCPLines [dcb.NumDSCPs]fabric.Line
	PCPLines  [dcb.NumPriorities]fabric.Line
}

// A ClassMap picks packets by their marking. One that looks at anything else has Doubts.
type ClassMap struct {
	Object
	Match
}

// MatchDSCP takes <dscps>.
func (c *ClassMap) MatchDSCP(l *cli.Line) {
	c.DSCP = Amend(c.DSCP, l.Args[0].Set, l)
	Assign(c.DSCPLines[:], l.Args[0].Set, LineOf(l))
}

// MatchPCP takes <0-7,>.
func (c *ClassMap) MatchPCP(l *cli.Line) {
	c.PCP = Amend(c.PCP, l.Args[0].Set, l)
	Assign(c.PCPLines[:], l.Args[0].Set, LineOf(l))
}

// Ingress is how a port classifies.
type Ingress struct {
	Trust fabric.Fact[fabric.Trust]
	DSCP  *fabric.DSCPMap
	PCP   *fabric.PCPMap
}

// Set gives it to a port.
func (in Ingress) Set(p *fabric.Port) { p.Trust, p.DSCP, p.PCP = in.Trust, in.DSCP, in.PCP }

type class = fabric.Fact[fabric.Class]

// A Classifier is what an input policy does ahead of the port's trust.
type Classifier struct {
	Resolver
	Default   class // of a packet that no class map takes, if the policy gives one
	Untrusted class // of such a packet otherwise, if the port does not trust its marking

	dscp          fabric.DSCPMap // an entry without a Line is not matched
	pcp           fabric.PCPMap
	rivals        [dcb.NumDSCPs][]class // what may take a DSCP first
	byDSCP, byPCP bool
	over          Memo[Ingress, outcome]
}

type outcome struct {
	Ingress
	caveats []fabric.Caveat
}

// Add gives the packets of a class map their class, unless an earlier one has taken them.
func (e *Classifier) Add(m *Match, given class) {
	// The line to edit is the match, unless the entry sends what it matches to class 0.
	claim := func(slot *class, line fabric.Line) {
		if given.Value == 0 {
			line = cmp.Or(given.Line, line)
		}
		if slot.Line == 0 {
			*slot = class{Value: given.Value, Basis: given.Basis, Line: line}
		}
	}
	for d := range m.DSCP.All() {
		claim(&e.dscp[d], m.DSCPLines[d])
	}
	for d := range m.Maybe.All() {
		isSame := func(c class) bool { return c.Value == given.Value }
		if e.dscp[d].Line == 0 && !slices.ContainsFunc(e.rivals[d], isSame) {
			e.rivals[d] = append(e.rivals[d], class{Value: given.Value, Line: m.DSCPLines[d]})
		}
	}
	for p := range m.PCP.All() {
		claim(&e.pcp[p], m.PCPLines[p])
	}
	e.byDSCP, e.byPCP = e.byDSCP || m.DSCP|m.Maybe != 0, e.byPCP || m.PCP != 0
}

// Classify gives a port the policy, which a line attaches, laid over what the port does without it.
func (e *Classifier) Classify(r *Resolver, p *fabric.Port, attached fabric.Line, base Ingress) {
	trust := base.Trust
	r.Doubts.Merge(&e.Doubts)
	base.Trust.Line = 0 // it differs from port to port
	result := e.over.Of(base, e.layOver)
	result.Set(p)
	if p.Trust.Line = attached; p.Trust.Value == trust.Value {
		p.Trust.Line = cmp.Or(trust.Line, attached)
	}
	p.Caveats = append(p.Caveats, result.caveats...)
}

func (e *Classifier) layOver(base Ingress) outcome {
	o := outcome{Ingress: Ingress{Trust: base.Trust, DSCP: new(fabric.DSCPMap), PCP: new(fabric.PCPMap)}}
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
		case claimed.Line == 0 && e.Default.Known():
			return fabric.Assume(e.Default.Value, e.Default.Line)
		case isTrusted:
			return own
		}
		return e.Untrusted
	}
	for p := range o.PCP {
		o.PCP[p] = pick(e.pcp[p], fabric.Copy(base.PCP)[p], trusted&fabric.TrustPCP != 0)
	}
	for d, own := range fabric.Copy(base.DSCP) {
		c := pick(e.dscp[d], own, trusted&fabric.TrustDSCP != 0)
		matched := e.dscp[d].Known()
		// A tag may decide instead: for a DSCP that no class names, or by sending its priority elsewhere.
		if tag := e.pcp[c.Value%dcb.NumPriorities]; !matched && (e.byPCP || trusted == fabric.TrustPCP) || tag.Known() && tag.Value != c.Value {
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
