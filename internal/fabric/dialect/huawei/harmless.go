package huawei

import "github.com/roce-host/roce-host/internal/fabric/syntax/iface"

// harmlessCommands lists the commands of an interface that leave RoCE alone, and has any other reported.
// The mtu is among them, since the chip does not check it: it binds only what the CPU forwards.
func harmlessCommands(port *mode) {
	port.Ignore(
		"description|alias|commit|display|mtu|bandwidth|set|clear|statistics|statistic|enable|trap-threshold ...",
		"device|fec|negotiation|duplex|training|carrier|transceiver|port-down|link-flap|als|eee|distribute-weight ...",
		"stp|lldp|lacp|dldp|efm|cfm|erps|loopback-detect|loop-detect|smart-link|monitor-link|macsec ...",
		"mode|load-balance|least|max|local-preference|dfs-group|peer-link|m-lag|mixed-rate|es|esi ...",
		"ospf|ospfv3|isis|rip|ripng|bfd|vrrp|vrrp6|pim|igmp|mld|multicast|arp|arp-proxy|dhcp|dhcpv6|ntp|ptp|clock ...",
		"sflow|netstream|port-mirroring|mirroring|rmon|rmon-statistics|mac-address|port-security|snmp-agent ...",
		"source|vni|bridge-domain|rewrite|long-distance|anycast-gateway ...",
		"ip binding|netstream|forward-broadcast|verify ...",
		"ipv6 address|enable|nd|mtu|neighbor|netstream|binding ...",
		"port crc-statistics|link-flap|mode|bridge|auto-sleep|nvo3|media|fec|m-lag|description|priority ...",
		"storm suppression broadcast|multicast|unknown-unicast ...",
		"storm control broadcast|multicast|unknown-unicast|action|enable|interval ...",
	)
	iface.Unclear(port, (*reader).DoubtUnknown, 0, "")
}
