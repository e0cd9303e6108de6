package iface

import (
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
)

// A Reach follows the rules of a list in their order, for the rules that police or mark packets.
// The zero Reach is at the head of a list.
type Reach struct {
	taken, mayBeTaken cli.Set // the DSCPs of the RoCE packets that get no further
}

// Of gives the RoCE packets that reach the next rule and match it, and reports whether there can be any.
func (r *Reach) Of(rule Rule, family Family) (fabric.Traffic, bool) {
	dscps, sure := rule.Takes()
	dscps &^= r.taken
	maybe := !sure || dscps&r.mayBeTaken != 0 || family == IPv6
	return fabric.Traffic{DSCPs: DSCPs(dscps), Maybe: maybe}, dscps != 0
}

// Pass moves past a rule that ends the search for the packets that it takes.
func (r *Reach) Pass(rule Rule) {
	dscps, sure := rule.Takes()
	r.mayBeTaken |= dscps
	if sure {
		r.taken |= dscps
	}
}
