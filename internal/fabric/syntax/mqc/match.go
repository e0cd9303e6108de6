// Package mqc reads the class maps, access lists and input policies with which
// EOS and NX-OS classify, and works out what they do to a RoCE packet.
package mqc

import (
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

const everyDSCP = ^cli.Set(0)

// A match says which RoCE packets something takes.
type match struct {
	dscp  cli.Set // surely
	maybe cli.Set // DSCPs for which it depends on more, such as addresses
	cos   cli.Set
}

// An accessList is reduced to its match as it is read.
type accessList struct {
	match
	denied cli.Set
}

func isAction(word string) bool {
	return strings.EqualFold(word, "permit") || strings.EqualFold(word, "deny")
}

// take reads a line of an access list, and reports whether it was one.
func (a *accessList) take(l *cli.Line) bool {
	words := l.Words
	_, numbered := cli.Number(words[0])
	if numbered {
		words = words[1:]
	}
	switch {
	case l.No && (numbered || isAction(words[0])): // which entry goes is not followed
		a.maybe, a.dscp = a.maybe|a.dscp, 0
	case len(words) > 1 && isAction(words[0]):
		dscps, sure := matchEntry(words[1:])
		switch {
		case strings.EqualFold(words[0], "deny"): // NX-OS takes it for a permit, and EOS does not
			a.denied, a.maybe = a.denied|dscps, a.maybe|dscps
		case sure:
			a.dscp |= dscps &^ a.denied
		default:
			a.maybe |= dscps
		}
	default:
		return numbered || slices.Contains([]string{"remark", "statistics", "counters"}, words[0])
	}
	return true
}

// matchEntry gives the DSCPs of the RoCE packets that an entry may take, and whether it takes them all.
func matchEntry(words []string) (dscps cli.Set, sure bool) {
	const rocePort = "4791"
	if !slices.Contains([]string{"ip", "ipv6", "udp", "17"}, words[0]) {
		if words[0] == "vlan" {
			return everyDSCP, false
		}
		return 0, false
	}
	dscps, sure = everyDSCP, len(words) >= 3 && words[1] == "any" && words[2] == "any"
	for i := 3; i < len(words); i++ {
		value := ""
		if i+1 < len(words) {
			value = words[i+1]
		}
		d, isDSCP := cli.DSCP(value)
		switch word := words[i]; {
		case word == "dscp" && isDSCP:
			dscps, i = 1<<d, i+1
		case word == "eq" && value == rocePort:
			i++
		case word == "eq" && words[i-1] == "any" && !slices.Contains(words[i:], "any") && !slices.Contains(words[i:], rocePort) && sure:
			return 0, false
		case word != "log":
			sure = false
		}
	}
	return dscps, sure
}

// A ClassMap is one of type qos.
type ClassMap struct {
	iface.Object
	all      bool
	criteria []criterion
}

// A criterion is one "match" line, or the negation of one.
type criterion struct {
	match
	list    string
	line    fabric.Line
	removed bool
}

func (c *ClassMap) add(l *cli.Line, m match, list string) {
	c.criteria = append(c.criteria, criterion{m, list, iface.LineOf(l), l.No})
}

// resolve joins the criteria. The lines are those that name each DSCP.
func (c *ClassMap) resolve(lists *cli.Table[accessList]) *iface.Match {
	var r match
	joined := new(iface.Match)
	first := true
	for _, criterion := range c.criteria {
		m := criterion.match
		if criterion.list != "" {
			if list := lists.Get(criterion.list); list != nil && m.maybe == 0 {
				m = list.match
			} else if list != nil { // an IPv6 list counts only if RoCE runs over IPv6
				m.maybe = list.dscp | list.maybe
			} else {
				m.maybe = everyDSCP
			}
		}
		switch {
		case criterion.removed:
			r.dscp, r.maybe, r.cos = r.dscp&^m.dscp, r.maybe&^m.maybe, r.cos&^m.cos
			continue
		case c.all && !first:
			possible := (r.dscp | r.maybe | widen(r.cos)) & (m.dscp | m.maybe | widen(m.cos))
			if r.cos != 0 && m.cos != 0 {
				possible = 0
			}
			r = match{r.dscp & m.dscp, possible, r.cos & m.cos}
		default:
			r = match{r.dscp | m.dscp, r.maybe | m.maybe, r.cos | m.cos}
		}
		first = false
		iface.Assign(joined.DSCPLines[:], m.dscp|m.maybe, criterion.line)
		iface.Assign(joined.PCPLines[:], m.cos, criterion.line)
	}
	joined.DSCP, joined.Maybe, joined.PCP = r.dscp, r.maybe, r.cos
	return joined
}

// widen says that a match on the tag may take a packet of any DSCP.
func widen(cos cli.Set) cli.Set {
	if cos == 0 {
		return 0
	}
	return everyDSCP
}
