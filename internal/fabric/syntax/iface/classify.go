package iface

import (
	"cmp"
	"slices"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
)

// A Match says which RoCE packets a class map takes, and by which lines.
type Match struct {
	DSCP      cli.Set // the DSCPs that it surely takes
	Maybe     cli.Set // the DSCPs for which it depends on more, such as addresses
	PCP       cli.Set
	DSCPLines [dcb.NumDSCPs]fabric.Line
	PCPLines  [dcb.NumPriorities]fabric.Line
}

// A ClassMap picks packets by their marking. One that looks at anything else has Doubts.
type ClassMap struct {
	Object
	Match
}

// MatchDSCP adds the <dscps> to what the class map takes or, negated, removes them.
func (c *ClassMap) MatchDSCP(l *cli.Line) {
	c.DSCP = Amend(c.DSCP, l.Args[0].Set, l)
	Assign(c.DSCPLines[:], l.Args[0].Set, LineOf(l))
}

// MatchPCP adds the <0-7,> priorities to what the class map takes or, negated, removes them.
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

// Set makes a port classify in this way.
func (in Ingress) Set(p *fabric.Port) { p.Trust, p.DSCP, p.PCP = in.Trust, in.DSCP, in.PCP }

type classFact = fabric.Fact[fabric.Class]

// A Classifier is what an input policy does ahead of the port's trust.
// Add the policy's entries in their order, and then Classify each port that has the policy.
type Classifier struct {
	Resolver
	Default   classFact // the class of a packet that no class map takes, if the policy gives one
	Untrusted classFact // the class of such a packet otherwise, if the port does not trust its marking

	// dscp and pcp have the class that the policy gives each marking. An entry without a Line is not matched.
	dscp     fabric.DSCPMap
	pcp      fabric.PCPMap
	rivals   [dcb.NumDSCPs][]classFact // the classes of earlier entries that may take some packets of a DSCP
	looksAt  fabric.Trust              // the markings that the policy matches on
	outcomes Memo[Ingress, outcome]    // by what a port does without the policy
}

// An outcome is how a port classifies with the policy.
type outcome struct {
	Ingress
	caveats []fabric.Caveat
}

// Add gives the packets of a class map their class, unless an earlier one has taken them.
func (c *Classifier) Add(m *Match, given classFact) {
	// The line to edit is the match, unless the entry sends what it matches to class 0.
	claim := func(slot *classFact, line fabric.Line) {
		if given.Value == 0 {
			line = cmp.Or(given.Line, line)
		}
		if slot.Line == 0 {
			*slot = classFact{Value: given.Value, Basis: given.Basis, Line: line}
		}
	}
	for dscp := range m.DSCP.All() {
		claim(&c.dscp[dscp], m.DSCPLines[dscp])
		c.looksAt |= fabric.TrustDSCP
	}
	for dscp := range m.Maybe.All() {
		listed := slices.ContainsFunc(c.rivals[dscp], func(rival classFact) bool { return rival.Value == given.Value })
		if c.dscp[dscp].Line == 0 && !listed {
			c.rivals[dscp] = append(c.rivals[dscp], classFact{Value: given.Value, Line: m.DSCPLines[dscp]})
		}
		c.looksAt |= fabric.TrustDSCP
	}
	for pcp := range m.PCP.All() {
		claim(&c.pcp[pcp], m.PCPLines[pcp])
		c.looksAt |= fabric.TrustPCP
	}
}

// Classify gives a port the policy, which a line attaches, laid over what the port does without it.
func (c *Classifier) Classify(r *Resolver, p *fabric.Port, attached fabric.Line, base Ingress) {
	r.Doubts.Merge(&c.Doubts)
	ownTrust := base.Trust
	base.Trust.Line = 0 // it differs from port to port, which would keep them from sharing an outcome
	result := c.outcomes.Of(base, c.layOver)
	result.Set(p)
	p.Trust.Line = attached
	if p.Trust.Value == ownTrust.Value {
		p.Trust.Line = cmp.Or(ownTrust.Line, attached)
	}
	p.Caveats = append(p.Caveats, result.caveats...)
}

// layOver works out how a port classifies with the policy, from how it does without.
func (c *Classifier) layOver(base Ingress) outcome {
	result := outcome{Ingress: Ingress{Trust: base.Trust, DSCP: fabric.Copy(base.DSCP), PCP: fabric.Copy(base.PCP)}}
	trusted := base.Trust.Value
	if c.looksAt != fabric.TrustNone {
		result.Trust = fabric.State(trusted|c.looksAt, 0)
	}
	for pcp, own := range result.PCP {
		result.PCP[pcp] = c.pick(c.pcp[pcp], own, trusted&fabric.TrustPCP != 0)
	}
	for dscp, own := range result.DSCP {
		class := c.pick(c.dscp[dscp], own, trusted&fabric.TrustDSCP != 0)
		matched := c.dscp[dscp].Known()
		if c.tagMayDecide(class.Value, matched, trusted) {
			class.Basis = min(class.Basis, fabric.Likely)
		}
		result.DSCP[dscp] = result.contest(class, matched, c.rivals[dscp])
	}
	return result
}

// pick gives the class that the policy claims for a marking, or else that of the port's own map.
func (c *Classifier) pick(claimed, own classFact, isTrusted bool) classFact {
	switch {
	case claimed.Known():
		return claimed
	case claimed.Line == 0 && c.Default.Known():
		return fabric.Assume(c.Default.Value, c.Default.Line)
	case isTrusted:
		return own
	}
	return c.Untrusted
}

// tagMayDecide reports whether a packet's VLAN tag may give it another class than its DSCP does:
// because no class map names the DSCP, or because the policy sends the priority of that class elsewhere.
func (c *Classifier) tagMayDecide(class fabric.Class, matched bool, trusted fabric.Trust) bool {
	readsTag := c.looksAt&fabric.TrustPCP != 0 || trusted == fabric.TrustPCP
	byTag := c.pcp[class%dcb.NumPriorities]
	return !matched && readsTag || byTag.Known() && byTag.Value != class
}

// contest returns the class of a DSCP, given the entries that may take its packets first. They
// leave a DSCP that no class map names undetermined, and are only a caveat for one that is matched.
func (o *outcome) contest(class classFact, matched bool, rivals []classFact) classFact {
	const caveat = "an earlier class of the input policy may take some of it, by address or VLAN"
	for _, rival := range rivals {
		switch {
		case rival.Value == class.Value:
		case !matched:
			class = classFact{Line: rival.Line}
		case o.caveats == nil:
			o.caveats = []fabric.Caveat{{Step: fabric.StepClassify, Line: rival.Line, Text: caveat}}
		}
	}
	return class
}
