package iface

import (
	"github.com/roce-host/roce-host/agent/fabric"
	"github.com/roce-host/roce-host/agent/fabric/dialect/cli"
	"github.com/roce-host/roce-host/dcb"
)

// StepsIngress is all that a classifier decides.
const StepsIngress = fabric.StepTrust | fabric.StepClassify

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

// A ClassMap picks packets by their marking. One that looks at anything else has Doubts.
type ClassMap struct {
	Object
	DSCP, PCP fabric.Fact[cli.Set]
}

// MatchDSCP takes <dscps>.
func (c *ClassMap) MatchDSCP(l *cli.Line) { c.DSCP = Stated(Amend(c.DSCP.Value, l.Args[0].Set, l), l) }

// MatchPCP takes <0-7,>.
func (c *ClassMap) MatchPCP(l *cli.Line) { c.PCP = Stated(Amend(c.PCP.Value, l.Args[0].Set, l), l) }

// A Classifier is what the class maps of an input policy do ahead of the port's trust.
type Classifier struct {
	dscp      fabric.DSCPMap
	pcp       fabric.PCPMap
	byDSCP    fabric.Line // the first line that matches a DSCP
	byPCP     fabric.Line
	overrides Memo[Ingress, Ingress]
}

// Add gives the packets of a class map their class, unless an earlier one has taken them.
func (c *Classifier) Add(match *ClassMap, class fabric.Fact[fabric.Class]) {
	claim := func(table []fabric.Fact[fabric.Class], list fabric.Fact[cli.Set], first *fabric.Line) {
		for n := range list.Value.All() {
			if table[n].Line == 0 {
				table[n] = fabric.Fact[fabric.Class]{Value: class.Value, Basis: class.Basis, Line: list.Line}
			}
			if *first == 0 {
				*first = list.Line
			}
		}
	}
	claim(c.dscp[:], match.DSCP, &c.byDSCP)
	claim(c.pcp[:], match.PCP, &c.byPCP)
}

// Ingress is how a port classifies.
type Ingress struct {
	Trust fabric.Fact[fabric.Trust]
	DSCP  *fabric.DSCPMap
	PCP   *fabric.PCPMap
}

// Set gives it to a port.
func (in Ingress) Set(p *fabric.Port) { p.Trust, p.DSCP, p.PCP = in.Trust, in.DSCP, in.PCP }

// Over lays the classifier over a port's trust. A packet that neither speaks of gets class rest.
func (c *Classifier) Over(base Ingress, rest fabric.Class) Ingress {
	if c.byDSCP == 0 && c.byPCP == 0 {
		return base
	}
	base.Trust.Line = 0 // it differs from port to port
	return c.overrides.Get(base, func() Ingress {
		in, trusted := base, base.Trust.Value
		if c.byPCP != 0 {
			in.Trust, in.PCP = fabric.State(in.Trust.Value|fabric.TrustPCP, c.byPCP), fabric.Copy(base.PCP)
			overlay(in.PCP[:], c.pcp[:], trusted&fabric.TrustPCP != 0, fabric.Assume(rest, c.byPCP))
			if trusted&fabric.TrustDSCP != 0 { // a tag may take a packet from its DSCP's class
				in.DSCP = new(fabric.DSCPMap)
				fabric.Fill(in.DSCP[:], fabric.Fact[fabric.Class]{Line: c.byPCP})
			}
		}
		if c.byDSCP != 0 {
			unmatched := fabric.Assume(rest, c.byDSCP)
			if in.Trust.Value&fabric.TrustPCP != 0 || !base.Trust.Known() { // its tag may decide
				unmatched.Basis = fabric.Likely
			}
			in.Trust, in.DSCP = fabric.State(in.Trust.Value|fabric.TrustDSCP, c.byDSCP), fabric.Copy(in.DSCP)
			overlay(in.DSCP[:], c.dscp[:], trusted&fabric.TrustDSCP != 0, unmatched)
		}
		return in
	})
}

func overlay(table, claimed []fabric.Fact[fabric.Class], trusted bool, unmatched fabric.Fact[fabric.Class]) {
	for n, class := range claimed {
		if class.Line != 0 {
			table[n] = class
		} else if !trusted {
			table[n] = unmatched
		}
	}
}
