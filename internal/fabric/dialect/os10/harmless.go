package os10

import "github.com/roce-host/roce-host/internal/fabric/syntax/iface"

// harmlessCommands lists the commands of an interface that leave RoCE alone, and has any other reported.
func harmlessCommands(port *mode) {
	port.Skip("vrrp-group|vrrp-ipv6-group ...")
	port.Ignore(
		"description|vlan-name|do|show|write|commit|fec|negotiation|duplex|eee|wavelength|link-debounce|port-delay ...",
		"spanning-tree|lldp|lacp|dcbx|udld|sflow|snmp|ptp|sync-e|esmc|bfd|logging|load-interval|mac-learn ...",
		"vlt-port-channel|mode|evpn|minimum-links|power|fip-snooping ...",
		"storm-control broadcast|multicast|unknown-unicast ...",
		"ip vrf|ospf|pim|igmp|helper-address|dhcp|dhcp-relay|arp|virtual-router|unreachables|redirects ...",
		"ipv6 enable|nd|ospf|pim|mld|helper-address|dhcp-relay|virtual-router|unreachables|bgp ...",
	)
	iface.Unclear(port, (*reader).DoubtUnknown, 0, "")
}
