package iface

import (
	"cmp"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
)

// A Family is the kind of packet that an ACL looks at.
type Family uint8

// RoCE is taken to run over IPv4. It may run over IPv6, and some switches show IP packets to a MAC list,
// so what those lists drop is never sure.
const (
	IPv4 Family = iota
	IPv6
	MAC
	numFamilies
)

// EveryDSCP is the set of all DSCPs.
const EveryDSCP = ^cli.Set(0)

// RoCEPort is the UDP port to which RoCEv2 is sent.
const RoCEPort = 4791

// A Rule is one entry of an ACL. The zero Rule denies every packet.
type Rule struct {
	Sequence int // 0 puts the rule after all others
	Line     fabric.Line
	Permit   bool

	OtherProtocol bool       // it takes no whole unicast UDP packet
	Addressed     bool       // it takes only some sources or destinations
	Ports         []cli.Span // the destination ports that it takes; none stands for all
	DSCPs         cli.Set    // the DSCPs that it takes; none stands for all
	Conditional   bool       // it has any other condition, or one that could not be read
}

// Takes gives the DSCPs of the RoCE packets that the rule may take, and says whether it takes all of those packets.
func (r *Rule) Takes() (dscps cli.Set, sure bool) {
	hasRoCEPort := func(ports cli.Span) bool { return ports.First <= RoCEPort && RoCEPort <= ports.Last }
	if r.OtherProtocol || r.Ports != nil && !slices.ContainsFunc(r.Ports, hasRoCEPort) {
		return 0, true
	}
	return cmp.Or(r.DSCPs, EveryDSCP), !r.Addressed && !r.Conditional
}

// An ACL is a list of rules, of which the first that takes a packet decides.
type ACL struct {
	Object
	Family      Family
	Rules       []Rule // in the order of their sequence numbers
	PermitsRest bool   // a packet that no rule takes is permitted
}

func bySequence(r Rule, sequence int) int { return cmp.Compare(r.Sequence, sequence) }

// Add puts a rule in its place, where it replaces any with the same sequence number.
func (a *ACL) Add(rule Rule) {
	const step = 10
	if rule.Sequence == 0 {
		rule.Sequence = step
		if len(a.Rules) > 0 {
			rule.Sequence += a.Rules[len(a.Rules)-1].Sequence
		}
	}
	i, exists := slices.BinarySearchFunc(a.Rules, rule.Sequence, bySequence)
	if exists {
		a.Rules[i] = rule
		return
	}
	a.Rules = slices.Insert(a.Rules, i, rule)
}

// Remove deletes the rule with a sequence number.
func (a *ACL) Remove(sequence int) {
	if i, exists := slices.BinarySearchFunc(a.Rules, sequence, bySequence); exists {
		a.Rules = slices.Delete(a.Rules, i, i+1)
	}
}

// Drops gives what the list does to RoCE as a filter. A list without rules filters nothing.
// The denial of what no rule takes is reported at the list's own line.
func (a *ACL) Drops() (drops []fabric.Treatment) {
	if line := a.Doubts.First(); line != 0 {
		return []fabric.Treatment{MayDrop(line)}
	}
	var decided, mayBePermitted, mayBeDenied cli.Set
	note := func(dscps cli.Set, maybe bool, line fabric.Line) {
		if dscps != 0 {
			on := fabric.Traffic{DSCPs: DSCPs(dscps), Maybe: maybe || a.Family != IPv4}
			drops = append(drops, fabric.Treatment{Action: fabric.Drop, On: on, Line: line})
		}
	}
	rest := Rule{Line: a.Line, Permit: a.PermitsRest || len(a.Rules) == 0}
	for _, rule := range append(slices.Clip(a.Rules), rest) {
		dscps, sure := rule.Takes()
		dscps &^= decided
		if sure {
			decided |= dscps
		}
		if rule.Permit {
			mayBePermitted |= dscps
			continue
		}
		if sure {
			note(dscps&^mayBePermitted, false, rule.Line)
			dscps &= mayBePermitted
		}
		note(dscps&^mayBeDenied, true, rule.Line)
		mayBeDenied |= dscps
	}
	return drops
}

// MayDrop is the treatment of a line that may filter any packet.
func MayDrop(line fabric.Line) fabric.Treatment {
	return fabric.Treatment{Action: fabric.Drop, On: fabric.Traffic{All: true, Maybe: true}, Line: line}
}

// DSCPs converts a list of numbers from 0 to 63.
func DSCPs(list cli.Set) (dscps []dcb.DSCP) {
	for dscp := range list.All() {
		dscps = append(dscps, dcb.DSCP(dscp))
	}
	return dscps
}

// ACLs holds the lists of one file. Each family has names of its own.
type ACLs struct {
	lists [numFamilies]cli.Table[ACL]
	open  *ACL // nil once a line that is no rule has ended the list
	drops Memo[*ACL, []fabric.Treatment]
}

// Define follows a line that opens a list, which it returns. Negated, the line deletes the list, and Define gives nil.
func (a *ACLs) Define(family Family, name string, l *cli.Line) *ACL {
	var current *Object
	a.open = Define(&current, &a.lists[family], name, l)
	if a.open != nil {
		a.open.Family = family
	}
	return a.open
}

// Get returns the named list, or nil.
func (a *ACLs) Get(family Family, name string) *ACL { return a.lists[family].Get(name) }

// Take gives l to the open list, and reports whether it was a line of that list. Any other line ends the list.
// It is for a grammar's Intercept, since a pattern cannot begin with a sequence number.
func (a *ACLs) Take(l *cli.Line) bool {
	if a.open != nil && (l.Output || !a.open.take(l)) {
		a.open = nil
	}
	return a.open != nil
}

// listSettings has the commands of a list's block that are no rules, and change none.
var listSettings = []string{
	"remark", "comment", "description", "statistics", "counters", "fragment-rules", "fragments", "resequence",
	"ignore",
}

func (a *ACL) take(l *cli.Line) bool {
	const rulesPerStep = 64 // A rule that is out of order moves those after it.
	sequence, words := cutSequence(l.Words)
	rule, isRule := ParseRule(a.Family, l.Words, LineOf(l))
	switch {
	case len(words) > 0 && slices.Contains(listSettings, strings.ToLower(words[0])):
	case sequence == 0 && !isRule:
		return false
	case l.No && sequence != 0 && l.Spend(len(a.Rules)/rulesPerStep):
		a.Remove(sequence)
	case l.No || !isRule:
		a.Doubts.Add(fabric.StepsIngress, LineOf(l))
	case sequence == 0 || len(a.Rules) == 0 || sequence > a.Rules[len(a.Rules)-1].Sequence,
		l.Spend(len(a.Rules) / rulesPerStep):
		a.Add(rule)
	}
	return true
}

// Filter gives a port what the named list drops. It does nothing if no list is named.
// A list that the file does not define may drop anything.
func (a *ACLs) Filter(r *Resolver, p *fabric.Port, family Family, name Name) {
	if name.Value == "" {
		return
	}
	list := a.Get(family, name.Value)
	if list == nil {
		r.Doubts.Undefined(r.Switch, name, "access list", 0)
		p.Treat(MayDrop(name.Line))
		return
	}
	for _, drop := range a.drops.Of(list, (*ACL).Drops) {
		p.Treat(drop)
	}
}
