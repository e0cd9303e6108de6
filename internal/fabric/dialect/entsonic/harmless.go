package entsonic

import "github.com/roce-host/roce-host/internal/fabric/syntax/iface"

// harmlessCommands lists the commands of an interface that leave RoCE alone, and has any other reported.
func harmlessCommands(port *mode) {
	port.Skip("vrrp <n> ...", "vrrp-track ...", "evpn ethernet-segment ...")
	port.Ignore(
		"description|do|show|write|fec|autoneg|advertised-speeds|unreliable-los|standalone-link-training ...",
		"link-training|link-error-disable|link-debounce|media-fec|port-load-interval|load-interval|poe|diag-mode ...",
		"spanning-tree|lldp|lacp|udld|sflow|snmp|ptp|tam|ars|bfd|macsec|cable-length|port-security|link ...",
		"mclag|mclag-separate-ip|mclag-peer-gateway|system-mac|graceful-shutdown|min-links|fallback|fast_rate ...",
		"neigh-suppress|autostate|mac-address|evpn ...",
		"storm-control broadcast|unknown-unicast|unknown-multicast ...",
		"ip vrf|ospf|pim|igmp|dhcp-relay|dhcp|helper-address|forward-protocol|arp|proxy-arp|local-proxy-arp ...",
		"ipv6 enable|nd|ospf|ospfv3|mld|dhcp-relay|dhcp|neighbor|nd-proxy ...",
	)
	iface.Unclear(port, (*reader).DoubtUnknown, 0, "")
}
