package finding

// The findings that several packages give.
const (
	Owner     ID = "owner"       // somebody else changes the ports
	Rollback  ID = "rollback"    // something was not restored, or an apply never finished
	Service   ID = "service"     // the service is not keeping the ports
	State     ID = "state"       // a file in /run/roce-host is damaged
	PortCount ID = "ports.count" // a group has too many ports or too few
)

// IDs lists every finding. A waiver must name one of them.
func IDs() []ID {
	return []ID{
		// The host against its policy.
		"ports.count", "dcbx.mode", "dcbx.app", "pfc", "pause", "ets", "trust", "dscp", "cnp",
		"mtu", "roce.mtu", "roce.tos", "roce.traffic_class", "roce.version", "vlan.egress", "vlan.mtu",
		"cable_length", "rate_limit", "buffers", "congestion.ecn", "ipoib.mode", "ipoib.peers",

		// The switch against the policy.
		"switch.config", "switch.port", "switch.trust", "switch.dscp", "switch.pfc", "switch.queue",
		"switch.ets", "switch.ecn", "switch.cnp", "switch.mtu", "switch.vlan", "switch.vxlan",
		"switch.pause", "switch.buffer", "switch.lldp",

		// The host's readiness.
		"link", "link.speed", "gid.missing", "gid.index", "arp.flux", "route.source", "memlock",
		"owner", "rollback", "service", "state", "pcie.width", "pcie.acs", "rdma.transport",
		"bond", "vf.guid", "gid.choice", "neigh.table", "net.manager", "persistence", "boot.order",
		"rdma.userspace", "rdma.modules", "rdma.netns", "pcie.iommu", "gpu.peermem",
		"library.file", "library.devices", "library.class",

		// Counter growth.
		"traffic.priority", "link.errors", "link.flaps", "pfc.storm", "rdma.retransmits",
		"pfc.discards", "congestion.signals",

		// The path to other hosts.
		"probe.reply", "probe.dscp", "probe.ecn", "probe.mtu",
	}
}
