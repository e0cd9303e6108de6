package nxos

// This file lists the commands that do not change what happens to a RoCE packet. Where a command of the top level
// begins with the same word, the pattern has to be long enough to leave that command alone.

func harmlessInterfaceCommands(port *mode) {
	port.Ignore(
		"description|spanning-tree|lldp|cdp|lacp|udld|bfd|ptp|ntp|logging|snmp|load-interval|sflow|beacon ...",
		"fec|negotiate|duplex|mdix|link|medium|delay|bandwidth|carrier-delay|autostate|mac-address|management ...",
		"dfe-tuning-delay|dfe-adaptive-tuning|power|transceiver-frequency|errdisable|eee|port-type|vtp|mvrp ...",
		"isis|ospfv3|mpls ...", "fabric forwarding ...", "evpn multisite|multihoming ...",
		"vpc <n>", "vpc peer-link|orphan-port ...", "vrf member ...", "max-ports ...", "buffer-boost",
		"ip redirects|unreachables|proxy-arp|local-proxy-arp|arp|dhcp|igmp|pim|ospf|eigrp|rip|router|forward ...",
		"ip unnumbered|directed-broadcast|port-unreachable|flow|passive-interface|authentication|helper-address ...",
		"ip hello-interval|hold-time|summary-address|distribute-list|bandwidth|delay|tcp ...",
		"ipv6 redirects|unreachables|nd|dhcp|mld|pim|router|forward|link-local|flow|neighbor|eigrp|icmp ...",
		"storm-control broadcast|multicast|action ...",
		"priority-flow-control watch-dog|long-distance ...",
		"switchport priority|block|autostate|voice|host|virtual-ethernet-bridge|mac-learn ...",
		"switchport port-security ...",
	)
	port.Skip("hsrp|vrrp|vrrpv3|vrrs ...", "ethernet-segment ...", "ethernet oam|cfm ...")
}

func harmlessGlobalCommands(top *mode) {
	top.Ignore(
		"priority-flow-control watch-dog|auto-restore|fixed-restore|tc-queue ...",
		"qos statistics", "qos shared-policer|copy ...",
		"hardware qos afd|etrap|dpp|burst-detect|oq-stats|eoq|active-buffer-monitoring ...",
	)
	top.Skip("router ...", "line ...", "control-plane", "route-map ...", "vrf context ...", "vpc domain ...",
		"vdc ...", "monitor ...", "role ...", "telemetry", "evpn", "vlan access-map ...",
		"class-map|policy-map type control-plane|psp ...", "event manager ...", "scheduler ...")
}
