package junos

import (
	"net"
	"net/netip"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// This file works out whether the conditions of a filter's term match RoCE.

// A chance says how much of RoCE a condition matches. Of alternatives the greatest holds, and of conditions the least.
type chance uint8

const (
	never chance = iota
	maybe
	surely
)

// RoCE is UDP to one port, from any of the dynamic ports.
var (
	roceDestinationPort = cli.Span{First: iface.RoCEPort, Last: iface.RoCEPort}
	roceSourcePorts     = cli.Span{First: 49152, Last: 65535}
)

// matches gives the DSCPs that a term's conditions select, and the chance that RoCE with one of them meets the rest.
func matches(from *tree.Node) (dscps cli.Set, all chance) {
	dscps, all = iface.EveryDSCP, surely
	for condition := range from.All() {
		if condition.Name == "then" {
			continue
		}
		if !tree.OneOf(condition.Name, "dscp", "traffic-class") {
			all = min(all, conditionChance(condition))
		} else if listed, ok := dscpsOf(condition); ok {
			dscps &= listed
		} else {
			all = min(all, maybe)
		}
	}
	return dscps, all
}

// dscpsOf reads the values of a condition, and reports whether it could read them all.
func dscpsOf(condition *tree.Node) (dscps cli.Set, ok bool) {
	for value := range condition.All() {
		dscp, ok := filterDSCP(value.Name)
		if !ok {
			return 0, false
		}
		dscps |= 1 << dscp
	}
	return dscps, true
}

// filterDSCP reads a DSCP as a filter spells it: by name, in decimal, or as bits behind a "b".
func filterDSCP(word string) (int, bool) {
	if dscp, ok := cli.DSCP(word); ok {
		return dscp, true
	}
	if dscp, ok := dscpMarking.parse(word); ok {
		return dscp, true
	}
	return dscpMarking.parse(strings.TrimPrefix(word, "b"))
}

func conditionChance(condition *tree.Node) (best chance) {
	switch condition.Name {
	case "icmp-type", "icmp-code", "tcp-flags", "tcp-established", "tcp-initial", "is-fragment":
		return never
	case "":
		return maybe
	}
	for value := range condition.All() {
		if value.Name == "except" {
			return maybe
		}
		best = max(best, valueChance(condition.Name, value.Name))
	}
	return best
}

func valueChance(condition, value string) chance {
	switch condition {
	case "protocol", "ip-protocol", "next-header":
		const udp = 17
		return numberChance(strings.Replace(value, "udp", "17", 1), cli.Span{First: udp, Last: udp})
	case "destination-port":
		return numberChance(value, roceDestinationPort)
	case "source-port":
		return numberChance(value, roceSourcePorts)
	case "port":
		return max(numberChance(value, roceDestinationPort), numberChance(value, roceSourcePorts))
	case "ether-type":
		return etherTypeChance(value)
	case "destination-mac-address":
		address, _, _ := strings.Cut(value, "/")
		if mac, err := net.ParseMAC(address); err == nil && mac[0]&1 != 0 { // It is a multicast address.
			return never
		}
		return maybe
	}
	return addressChance(value)
}

// numberChance compares a number or a range with RoCE's. A name stands for a well-known number, which is not RoCE's.
func numberChance(value string, roce cli.Span) chance {
	const greatestPort = 65535
	spans := cli.Spans(value, cli.Span{Last: greatestPort})
	switch {
	case len(spans) == 0 && value != "" && value[0] >= 'a':
		return never
	case len(spans) != 1:
		return maybe
	case spans[0].First <= roce.First && roce.Last <= spans[0].Last:
		return surely
	case spans[0].Last < roce.First || roce.Last < spans[0].First:
		return never
	}
	return maybe
}

func etherTypeChance(value string) chance {
	switch value {
	case "ipv4", "0x0800", "0x800":
		return surely
	case "arp", "0x0806", "fcoe", "fip", "mpls-multicast", "mpls-unicast", "oam", "0x88cc", "0x8809":
		return never
	}
	return maybe
}

func addressChance(value string) chance {
	prefix, err := netip.ParsePrefix(value)
	switch {
	case err != nil:
		return maybe
	case prefix.Bits() == 0:
		return surely
	case prefix.Masked().Addr().IsMulticast() && prefix.Bits() >= 4:
		return never
	}
	return maybe
}
