package iface

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
)

const lastPort = 65535

// ParseRule reads the usual syntax of an ACL's entry, and reports whether the words are one:
//
//	[[seq|seq-number|rule] N] permit|deny PROTOCOL SOURCE [PORTS] DESTINATION [PORTS] [CONDITION]...
//	[[seq|seq-number|rule] N] permit|deny SOURCE
//
// An entry of the MAC family has no protocol before its addresses. What is not understood makes the rule Conditional.
func ParseRule(family Family, words []string, line fabric.Line) (Rule, bool) {
	sequence, words := cutSequence(words)
	p := ruleParser{Rule: Rule{Sequence: sequence, Line: line}, words: words}
	p.Permit = p.take("permit")
	if !p.Permit && !p.take("deny") {
		return Rule{}, false
	}
	if family == MAC {
		p.macRule()
	} else {
		p.ipRule()
	}
	return p.Rule, true
}

// cutSequence takes a sequence number off words. It is 0 if there is none.
func cutSequence(words []string) (sequence int, rest []string) {
	rest = words
	if len(rest) > 1 && slices.Contains([]string{"seq", "seq-number", "rule"}, rest[0]) {
		rest = rest[1:]
	}
	if n, ok := cli.Number(rest[0]); ok {
		return n, rest[1:]
	}
	return 0, words
}

// A ruleParser fills in a Rule from the words that are left of its entry.
type ruleParser struct {
	Rule
	words []string
}

// peek returns the next word in lower case, or "" after the last.
func (p *ruleParser) peek() string {
	if len(p.words) == 0 {
		return ""
	}
	return strings.ToLower(p.words[0])
}

// next is peek, and takes the word.
func (p *ruleParser) next() string {
	word := p.peek()
	p.words = p.words[min(1, len(p.words)):]
	return word
}

// take takes the next word if it is one of the keywords, and reports whether it did.
func (p *ruleParser) take(keywords ...string) bool {
	found := slices.Contains(keywords, p.peek())
	if found {
		p.next()
	}
	return found
}

// otherProtocols has the names of the IP protocols that are not UDP.
var otherProtocols = []string{
	"tcp", "icmp", "icmpv6", "igmp", "ospf", "pim", "vrrp", "gre", "ahp", "ah", "esp", "eigrp", "sctp", "nos", "pcp",
	"rsvp", "ipinip", "nvgre",
}

func (p *ruleParser) ipRule() {
	word := p.peek()
	_, isNumber := cli.Number(word)
	switch hasProtocol := len(p.words) > 2 && (p.words[1] == "any" || isAddress(p.words[1])); {
	case p.take("ip", "ipv6", "udp", "17"), hasProtocol && p.take("any"):
	case isNumber && word != "0" || slices.Contains(otherProtocols, word):
		p.OtherProtocol = true
		return
	default: // A standard list's entry has only a source.
		p.address()
		p.conditions()
		return
	}
	p.address()
	if p.ports() != nil { // RoCE's source port varies from flow to flow.
		p.Conditional = true
	}
	if destination := p.address(); destination.IsValid() && destination.IsMulticast() {
		p.OtherProtocol = true
	}
	p.Ports = p.ports()
	p.conditions()
}

func (p *ruleParser) macRule() {
	hasSource := p.take("any")
	hasDestination := p.take("any")
	p.Addressed = !hasSource || !hasDestination
	if !p.Addressed && p.take("arp", "lldp", "appletalk", "aarp", "0x806", "0x0806", "0x88cc") {
		p.OtherProtocol = true
	}
	p.take("any")
	p.conditions()
}

func isAddress(word string) bool { return strings.ContainsAny(word, ".:") }

// address takes a source or a destination, and returns the first address that it names, if any.
func (p *ruleParser) address() netip.Addr {
	if p.take("any", "0.0.0.0/0", "::/0", "0.0.0.0/0.0.0.0") {
		return netip.Addr{}
	}
	isNamed := p.take("host", "addrgroup", "object-group", "field-set")
	first, _, hasLength := strings.Cut(p.next(), "/")
	mask := ""
	if !isNamed && !hasLength && isAddress(first) && (p.take("mask") || isAddress(p.peek())) {
		mask = p.next()
	}
	if first != "0.0.0.0" || mask != "255.255.255.255" {
		p.Addressed = true
	}
	address, _ := netip.ParseAddr(first)
	return address
}

// ports takes a condition on ports, and returns those that meet it, or nil if there is no such condition.
// A port that is given by name is a well-known one, and counts as 0.
func (p *ruleParser) ports() (spans []cli.Span) {
	port := func() int {
		n, _ := cli.Number(p.next())
		return n
	}
	switch {
	case p.take("lt"):
		return []cli.Span{{Last: port() - 1}}
	case p.take("gt"):
		return []cli.Span{{First: port() + 1, Last: lastPort}}
	case p.take("range", "dest-port-range"):
		return []cli.Span{{First: port(), Last: port()}}
	case p.take("neq"):
		if slices.Contains(p.portList(), cli.Span{First: RoCEPort, Last: RoCEPort}) {
			return []cli.Span{{Last: RoCEPort - 1}}
		}
		return []cli.Span{{Last: lastPort}}
	case p.take("eq", "eq-destination"):
		return p.portList()
	}
	return nil
}

// afterPorts has the keywords that end a list of ports.
var afterPorts = []string{
	"", "any", "host", "addrgroup", "object-group", "field-set", "dscp", "precedence", "tos", "ttl", "hop-limit", "log",
	"count", "ecn", "vlan", "packet-length", "ip-length", "payload", "udf", "fragments", "time-range", "tracked",
	"nexthop-group", "redirect", "counter", "policer", "action", "switch-priority", "tc", "set",
}

func (p *ruleParser) portList() (spans []cli.Span) {
	for !slices.Contains(afterPorts, p.peek()) && !isAddress(p.peek()) {
		word := p.next()
		n, _ := cli.Number(word)
		if strings.HasPrefix(word, "roce") {
			n = RoCEPort
		}
		spans = append(spans, cli.Span{First: n, Last: n})
	}
	return spans
}

// conditions takes the rest of the entry.
func (p *ruleParser) conditions() {
	for len(p.words) > 0 {
		switch p.next() {
		case "log", "logging", "count", "counter", "counting", "byte", "bytes":
		case "fragments", "fragment":
			p.OtherProtocol = true
		case "dscp":
			p.dscp()
		case "redirect":
			p.Permit, p.Conditional = false, true
		default:
			p.Conditional = true
		}
	}
}

func (p *ruleParser) dscp() {
	dscp, ok := cli.DSCP(p.next())
	_, hasMask := cli.Number(strings.TrimPrefix(p.peek(), "0x"))
	if !ok || hasMask || strings.HasPrefix(p.peek(), "0x") {
		p.Conditional = true
		return
	}
	p.DSCPs = 1 << dscp
}
