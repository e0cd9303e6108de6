package mqc

import (
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

const everyDSCP = iface.EveryDSCP

// A match says which RoCE packets an access list or a class map takes.
type match struct {
	dscp  cli.Set // the DSCPs that it surely takes
	maybe cli.Set // the DSCPs for which it depends on more, such as addresses
	cos   cli.Set // the priorities in the VLAN tag that it takes
}

// or gives the packets that either match takes.
func (m match) or(other match) match {
	return match{dscp: m.dscp | other.dscp, maybe: m.maybe | other.maybe, cos: m.cos | other.cos}
}

// and gives the packets that both matches take.
func (m match) and(other match) match {
	both := match{dscp: m.dscp & other.dscp, cos: m.cos & other.cos}
	if m.cos == 0 || other.cos == 0 {
		both.maybe = m.possibleDSCPs() & other.possibleDSCPs()
	}
	return both
}

// without gives the match with the values of another taken out.
func (m match) without(other match) match {
	return match{dscp: m.dscp &^ other.dscp, maybe: m.maybe &^ other.maybe, cos: m.cos &^ other.cos}
}

// possibleDSCPs gives the DSCPs of all packets that the match may take. A match on the tag may take any.
func (m match) possibleDSCPs() cli.Set {
	if m.cos != 0 {
		return everyDSCP
	}
	return m.dscp | m.maybe
}

// A classMap is a class map of type qos.
type classMap struct {
	iface.Object
	matchAll bool // a packet must meet every criterion, and not just one
	matchAny bool // the file says that one is enough; the default differs between switches
	criteria []criterion
}

// A criterion is one "match" line, or the negation of one.
type criterion struct {
	match
	list    string // the access list that stands in place of match, or ""
	ipv6    bool   // the list is named as one for IPv6
	line    fabric.Line
	removed bool // the line is negated
}

// resolve gives the packets that meet the criterion.
func (c criterion) resolve(lists *iface.ACLs) match {
	if c.list == "" {
		return c.match
	}
	return matchOfList(lists, c.list, c.ipv6)
}

// add appends the criterion that l gives.
func (c *classMap) add(added criterion, l *cli.Line) {
	added.line = iface.LineOf(l)
	added.removed = l.No
	c.criteria = append(c.criteria, added)
}

// resolve joins the criteria. The line of each value in the result is the last that names it.
func (c *classMap) resolve(lists *iface.ACLs) *iface.Match {
	var joined match
	result := new(iface.Match)
	first := true
	for _, criterion := range c.criteria {
		m := criterion.resolve(lists)
		switch {
		case criterion.removed:
			joined = joined.without(m)
			continue
		case c.matchAll && !first:
			joined = joined.and(m)
		default:
			joined = joined.or(m)
		}
		first = false
		iface.Assign(result.DSCPLines[:], m.dscp|m.maybe, criterion.line)
		iface.Assign(result.PCPLines[:], m.cos, criterion.line)
	}
	result.DSCP, result.Maybe, result.PCP = joined.dscp, joined.maybe, joined.cos
	return result
}
