package junos

import (
	"slices"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"

	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

const (
	list = tree.List
	leaf = tree.Leaf
	flag = tree.Flag
	set  = tree.Set
	skip = tree.Skip

	maxMTU = 16000

	// stepsLink is what an unknown statement of an interface could affect. Class of service stands elsewhere.
	stepsLink = fabric.StepMTU | fabric.StepVLAN | fabric.StepPause
)

type rules = []tree.Rule

// schema has the paths of Junos that bear on RoCE.
var schema = tree.Rule{Open: true, Rules: slices.Concat(configurationRules, rules{
	{Word: "groups", Kind: list, Open: true, Rules: configurationRules},
})}

// configurationRules has the hierarchies that are read both at the top and within a group.
var configurationRules = rules{
	{
		Word: "interfaces", Kind: list, Only: carriesRoCE, Steps: stepsLink,
		Rules: interfaceRules, Harmless: harmlessOnInterface, Beside: rangeRules,
	},
	{Word: "class-of-service", Steps: fabric.StepsQoS, Rules: cosRules},
	{Word: "system", Open: true, Rules: systemRules},
	{Word: "vlans", Kind: list, Open: true, Rules: vlanRules},
	{Word: "firewall", Open: true, Rules: firewallRules},
	{Word: "forwarding-options", Open: true, Rules: forwardingRules},
	{Word: "routing-instances", Kind: list, Open: true, Rules: instanceRules},
}

var (
	groupRules  = rules{{Word: "apply-groups", Kind: set}, {Word: "apply-groups-except", Kind: set}}
	systemRules = rules{{Word: "host-name", Kind: leaf}}
	rangeRules  = rules{{Word: "interface-range", Kind: list, Rules: interfaceRules, Harmless: harmlessOnInterface}}
)

var vlanRules = rules{
	{Word: "vlan-id", Kind: leaf, Max: fabric.MaxVLAN},
	{Word: "vlan-id-list", Kind: set},
	{Word: "l3-interface", Kind: leaf},
	{Word: "vxlan", Open: true},
	{Word: "forwarding-options", Open: true, Rules: rules{filterBindingRule}},
	{Word: "isolated-vlan", Kind: leaf},
	{Word: "private-vlan", Kind: leaf},
}

var instanceRules = rules{
	{Word: "vlans", Kind: list, Open: true, Rules: vlanRules},
	{Word: "forwarding-options", Open: true, Rules: forwardingRules},
	{Word: "protocols", Open: true, Rules: rules{{Word: "evpn", Open: true, Rules: rules{
		{Word: "ip-prefix-routes", Open: true, Rules: rules{{Word: "vni", Kind: leaf}}},
	}}}},
}

var forwardingRules = rules{
	{Word: noCopyOnEncap, Kind: flag},
	{Word: noCopyOnDecap, Kind: flag},
	{Word: "family", Kind: list, Open: true, Rules: rules{filterBindingRule}},
}

var filterBindingRule = tree.Rule{Word: "filter", Open: true, Rules: rules{
	{Word: "input", Kind: leaf}, {Word: "input-list", Kind: set}, {Word: "input-chain", Kind: set},
	{Word: "output", Kind: leaf}, {Word: "output-list", Kind: set}, {Word: "output-chain", Kind: set},
}}

var firewallRules = rules{
	{Word: "filter", Kind: list, Open: true, Rules: filterRules},
	{Word: "family", Kind: list, Open: true, Rules: rules{
		{Word: "filter", Kind: list, Open: true, Rules: filterRules},
	}},
	{Word: "policer", Kind: list, Open: true, Rules: rules{{Word: "if-exceeding", Open: true, Rules: rules{
		{Word: "bandwidth-limit", Kind: leaf},
		{Word: "bandwidth-percent", Kind: leaf, Max: 100},
		{Word: "burst-size-limit", Kind: leaf},
	}}}},
}

var filterRules = rules{
	{Word: reordered, Kind: flag},
	{Word: "term", Kind: list, Open: true, Rules: rules{
		{Word: "from", Inline: true, Rules: conditionRules},
		{Word: "then", Inline: true, Rules: actionRules},
		{Word: "filter", Kind: leaf},
	}},
}

// In conditionRules and actionRules, the rule with no word notes that a term has something else.
var conditionRules = rules{
	{Word: "protocol", Kind: set}, {Word: "ip-protocol", Kind: set}, {Word: "next-header", Kind: set},
	{Word: "port", Kind: set}, {Word: "source-port", Kind: set}, {Word: "destination-port", Kind: set},
	{Word: "dscp", Kind: set}, {Word: "traffic-class", Kind: set}, {Word: "ether-type", Kind: set},
	{Word: "source-address", Kind: set}, {Word: "destination-address", Kind: set},
	{Word: "ip-source-address", Kind: set}, {Word: "ip-destination-address", Kind: set},
	{Word: "destination-mac-address", Kind: set},
	{Word: "icmp-type", Kind: set}, {Word: "icmp-code", Kind: set}, {Word: "tcp-flags", Kind: set},
	{Word: "tcp-established", Kind: flag}, {Word: "tcp-initial", Kind: flag}, {Word: "is-fragment", Kind: flag},
	{Word: "then", Rules: actionRules}, // Guides put a whole term on one line.
	{Kind: leaf},
}

var actionRules = rules{
	{Word: "accept", Kind: flag}, {Word: "discard", Kind: flag}, {Word: "reject", Open: true},
	{Word: "next", Kind: leaf},
	{Word: "forwarding-class", Kind: leaf}, {Word: "loss-priority", Kind: leaf},
	{Word: "dscp", Kind: leaf}, {Word: "traffic-class", Kind: leaf},
	{Word: "policer", Kind: leaf}, {Word: "three-color-policer", Open: true},
	{Word: "count", Kind: leaf}, {Word: "log", Kind: flag}, {Word: "syslog", Kind: flag}, {Word: "sample", Kind: flag},
	{Word: "port-mirror", Kind: flag}, {Word: "port-mirror-instance", Kind: leaf}, {Word: "analyzer", Kind: leaf},
	{Kind: leaf},
}

var interfaceRules = rules{
	{Word: "description", Kind: skip},
	{Word: "unit", Kind: list, Rules: unitRules, Harmless: harmlessOnUnit},
	{Word: "mtu", Kind: leaf, Max: maxMTU, Steps: fabric.StepMTU},
	{Word: "speed", Kind: leaf},
	{Word: "disable", Kind: flag},
	{Word: "number-of-sub-ports", Kind: leaf},
	{Word: "native-vlan-id", Kind: leaf, Max: fabric.MaxVLAN, Steps: fabric.StepVLAN},
	{Word: "vlan-tagging", Kind: flag},
	{Word: "flexible-vlan-tagging", Kind: flag},
	{Word: "encapsulation", Kind: leaf, Steps: fabric.StepVLAN, Valid: isEthernetEncapsulation},
	{Word: "ether-options", Rules: etherRules, Harmless: harmlessEtherOptions},
	{Word: "gigether-options", Rules: etherRules, Harmless: harmlessEtherOptions},
	{Word: "aggregated-ether-options", Rules: etherRules, Harmless: harmlessEtherOptions},
	{Word: "member", Kind: set},
	{Word: "member-range", Kind: list, Open: true, Rules: rules{{Word: "to", Kind: leaf}}},
}

var etherRules = rules{
	{Word: "802.3ad", Harmless: []string{"lacp", "primary", "backup", "link-index"}, Rules: rules{
		{Kind: leaf, Valid: isAggregate},
	}},
	{Word: "flow-control", Kind: flag},
	{Word: "no-flow-control", Kind: flag},
	{Word: "configured-flow-control", Open: true, Rules: rules{
		{Word: "rx-buffers", Kind: leaf}, {Word: "tx-buffers", Kind: leaf},
	}},
}

var unitRules = rules{
	{Word: "description", Kind: skip},
	{Word: "disable", Kind: flag},
	{Word: "vlan-id", Kind: leaf, Max: fabric.MaxVLAN, Steps: fabric.StepVLAN},
	{Word: "vlan-id-list", Kind: set},
	{Word: "encapsulation", Kind: leaf, Steps: fabric.StepVLAN, Valid: isEthernetEncapsulation},
	{Word: "layer2-policer", Rules: rules{{Word: "input-policer", Kind: leaf}, {Word: "output-policer", Kind: leaf}}},
	filterBindingRule,
	{Word: "family", Kind: list, Valid: isFamily, Harmless: harmlessInFamily, Rules: rules{
		{Word: "address", Kind: skip},
		{Word: "mtu", Kind: leaf, Max: maxMTU, Steps: fabric.StepMTU},
		{Word: "interface-mode", Kind: leaf},
		{Word: "port-mode", Kind: leaf},
		{Word: "native-vlan-id", Kind: leaf},
		{Word: "vlan", Steps: fabric.StepVLAN, Rules: rules{{Word: "members", Kind: set}}},
		{Word: "policer", Rules: rules{
			{Word: "input", Kind: leaf}, {Word: "output", Kind: leaf}, {Word: "arp", Kind: leaf},
		}},
		filterBindingRule,
	}},
}

// These keywords cannot harm RoCE. Storm control limits only the traffic that is flooded.
var (
	harmlessOnInterface = []string{
		"apply-macro", "apply-flags", "damping", "enable", "esi", "fec", "gratuitous-arp-reply", "hold-time",
		"link-degrade-monitor", "link-mode", "mac", "multi-chassis-protection", "no-gratuitous-arp-reply",
		"no-gratuitous-arp-request", "no-traps", "optics-options", "traceoptions", "traps", "unused",
		"accounting-profile", "forwarding-class-accounting", "arp-l2-validate",
	}
	harmlessEtherOptions = []string{
		"auto-negotiation", "no-auto-negotiation", "fec", "lacp", "link-mode", "link-protection", "link-speed",
		"load-balance", "local-bias", "mc-ae", "minimum-links", "minimum-bandwidth", "bfd-liveness-detection",
		"no-loopback", "no-source-filtering", "speed", "mdi-mode", "resilient-hash", "dlb", "link-training",
		"asynchronous-notification", "ignore-l3-incompletes", "ieee-802-3az-eee",
	}
	harmlessOnUnit = []string{
		"accounting-profile", "alias", "apply-macro", "bandwidth", "enable", "esi", "mac", "no-dhcp-flood", "no-traps",
		"proxy-arp", "proxy-macip-advertisement", "traps", "arp-resp", "virtual-gateway-accept-data",
		"virtual-gateway-esi", "virtual-gateway-v4-mac", "virtual-gateway-v6-mac",
	}
	harmlessInFamily = []string{
		"accounting", "arp-max-cache", "arp-new-hold-limit", "dad-disable", "dhcp", "dhcpv6-client", "maximum-labels",
		"nd6-max-cache", "nd6-new-hold-limit", "nd6-stale-time", "ndp-proxy", "no-neighbor-learn", "no-redirects",
		"primary", "recovery-timeout", "sampling", "storm-control", "targeted-broadcast", "unnumbered-address",
	}
)

// carriesRoCE takes the names and patterns under "interfaces" that may stand for a port, an aggregate or irb.
func carriesRoCE(name string) bool {
	_, isPort := portName(name)
	return isPort || isAggregate(name) || name == irb || strings.HasPrefix(name, "<")
}

func isFamily(word string) bool {
	return tree.OneOf(word, "inet", "inet6", "ethernet-switching", "mpls", "iso")
}

func isEthernetEncapsulation(word string) bool {
	return tree.OneOf(word,
		"ethernet", "ethernet-bridge", "extended-vlan-bridge", "flexible-ethernet-services", "vlan-bridge")
}

var cosRules = rules{
	{Word: "interfaces", Kind: list, Rules: bindingRules},
	{Word: "classifiers", Steps: fabric.StepsIngress | fabric.StepPFC, Rules: rules{
		{Word: "dscp", Kind: list, Rules: classifierRules},
		{Word: "ieee-802.1", Kind: list, Rules: classifierRules},
		{Word: "inet-precedence", Kind: list, Rules: classifierRules},
		{Word: "dscp-ipv6", Kind: skip}, {Word: "exp", Kind: skip}, {Word: "ieee-802.1ad", Kind: skip},
	}},
	{Word: "code-point-aliases", Open: true, Rules: rules{
		{Word: "dscp", Kind: list, Rules: rules{{Kind: leaf}}},
		{Word: "inet-precedence", Kind: list, Rules: rules{{Kind: leaf}}},
		{Word: "ieee-802.1", Kind: list, Rules: rules{{Kind: leaf}}},
	}},
	{Word: "forwarding-classes", Rules: rules{
		{Word: "class", Kind: list, Rules: rules{
			{Word: "queue-num", Kind: leaf, Max: fabric.NumQueues - 1},
			{Word: "no-loss", Kind: flag},
			{Word: "pfc-priority", Kind: leaf, Max: dcb.NumPriorities - 1},
			{Word: "priority", Kind: leaf}, {Word: "policing-priority", Kind: leaf}, {Word: "spu-priority", Kind: leaf},
		}},
		{Word: "queue", Kind: list, Max: fabric.NumQueues - 1, Rules: rules{
			{Word: "priority", Kind: leaf},
			{Kind: leaf},
		}},
	}},
	{Word: "congestion-notification-profile", Kind: list, Steps: fabric.StepPFC, Rules: pfcRules},
	{Word: "scheduler-maps", Kind: list, Steps: fabric.StepsEgress, Rules: rules{
		{Word: "forwarding-class", Kind: list, Rules: rules{{Word: "scheduler", Kind: leaf}}},
	}},
	{Word: "schedulers", Kind: list, Steps: fabric.StepsEgress, Rules: schedulerRules},
	{Word: "drop-profiles", Kind: list, Open: true, Rules: rules{{Word: "interpolate", Open: true, Rules: rules{
		{Word: "fill-level", Kind: set}, {Word: "drop-probability", Kind: set},
	}}}},
	{Word: "forwarding-class-sets", Kind: list, Steps: fabric.StepsEgress, Rules: rules{{Word: "class", Kind: set}}},
	{Word: "traffic-control-profiles", Kind: list, Open: true, Steps: fabric.StepsEgress, Rules: rules{
		{Word: "scheduler-map", Kind: leaf},
		{Word: "guaranteed-rate", Inline: true, Rules: rateRules},
		{Word: "shaping-rate", Inline: true, Rules: rateRules},
	}},
	{Word: "shared-buffer", Open: true, Rules: rules{
		{Word: "ingress", Open: true, Rules: partitionRules}, {Word: "egress", Open: true, Rules: partitionRules},
	}},
	{Word: "rewrite-rules", Open: true, Rules: rules{
		{Word: "dscp", Kind: list, Rules: rewriteRules}, {Word: "dscp-ipv6", Kind: list, Rules: rewriteRules},
		{Word: "ieee-802.1", Kind: list, Rules: rewriteRules},
		{Word: "inet-precedence", Kind: list, Rules: rewriteRules},
	}},
	{Word: "dedicated-buffer", Kind: skip},
	{Word: "dedicated-buffer-profile", Kind: skip},
	{Word: "dynamic-threshold-profile", Kind: skip},
	{Word: "host-outbound-traffic", Kind: skip},
	{Word: "multi-destination", Kind: skip},
	{Word: "traceoptions", Kind: skip}, {Word: "routing-instances", Kind: skip},
	{Word: "drop-congestion-notification", Kind: skip},
	{Word: "tri-color", Kind: skip},
	{Word: "forwarding-policy", Steps: fabric.StepsIngress, Harmless: []string{"next-hop-map"}},
	{Word: "system-defaults", Steps: fabric.StepsIngress, Rules: rules{
		{Word: "classifiers", Harmless: []string{"exp"}},
	}},
	{Word: "restricted-queues", Kind: skip}, {Word: "fabric", Kind: skip}, {Word: "buffer-monitor-enable", Kind: skip},
}

var bindingRules = rules{
	{Word: "congestion-notification-profile", Kind: leaf},
	{Word: "scheduler-map", Kind: leaf},
	{Word: "unit", Kind: list, Rules: rules{
		{Word: "classifiers", Steps: fabric.StepsIngress, Rules: classifierBindingRules},
		{Word: "forwarding-class", Kind: leaf},
		{Word: "rewrite-rules", Open: true, Rules: rewriteBindingRules},
		{Word: "shaping-rate", Inline: true, Steps: fabric.StepSchedule, Rules: rateRules},
		{Word: "description", Kind: skip},
		// Scheduling by unit is not followed. These have no rules, so whatever follows them is not understood.
		{Word: "scheduler-map", Steps: fabric.StepsEgress},
		{Word: "output-traffic-control-profile", Steps: fabric.StepsEgress},
	}},
	{Word: "classifiers", Steps: fabric.StepsIngress, Rules: classifierBindingRules},
	{Word: "forwarding-class", Kind: leaf},
	{Word: "output-traffic-control-profile", Kind: leaf},
	{Word: "forwarding-class-set", Kind: list, Rules: rules{{Word: "output-traffic-control-profile", Kind: leaf}}},
	{Word: "rewrite-rules", Open: true, Rules: rewriteBindingRules},
	{Word: "shaping-rate", Inline: true, Steps: fabric.StepSchedule, Rules: rateRules},
	{Word: "dedicated-buffer-profile", Kind: skip},
	{Word: "dynamic-threshold-profile", Kind: skip},
	{Word: "drop-congestion-notification", Kind: skip},
	{Word: "description", Kind: skip},
}

var classifierBindingRules = rules{
	{Word: "dscp", Kind: leaf}, {Word: "ieee-802.1", Kind: leaf}, {Word: "inet-precedence", Kind: leaf},
	{Word: "dscp-ipv6", Kind: leaf}, {Word: "exp", Kind: leaf}, {Word: "vlan-tag", Kind: leaf},
}

var rewriteBindingRules = rules{
	{Word: "dscp", Kind: leaf}, {Word: "dscp-ipv6", Kind: leaf},
	{Word: "ieee-802.1", Kind: leaf}, {Word: "inet-precedence", Kind: leaf},
}

var rewriteRules = rules{
	{Word: "import", Kind: leaf},
	{Word: "forwarding-class", Kind: list, Rules: rules{
		{Word: "loss-priority", Kind: list, Rules: rules{{Word: "code-point", Kind: leaf}}},
	}},
}

var partitionRules = rules{
	{Word: "percent", Kind: leaf},
	{Word: "buffer-partition", Kind: list, Open: true, Rules: rules{{Word: "percent", Kind: leaf}}},
}

var classifierRules = rules{
	{Word: "import", Kind: leaf},
	{Word: "forwarding-class", Kind: list, Rules: rules{
		{Word: "loss-priority", Kind: list, Rules: rules{{Word: "code-points", Kind: set}}},
	}},
}

var pfcRules = rules{
	{Word: "input", Rules: rules{
		{Word: "dscp", Inline: true, Rules: pfcInputRules},
		{Word: "ieee-802.1", Inline: true, Rules: pfcInputRules},
		{Word: "cable-length", Kind: leaf},
	}},
	{Word: "output", Rules: rules{{Word: "ieee-802.1", Rules: rules{
		{Word: "code-point", Kind: list, Rules: rules{
			{Word: "flow-control-queue", Kind: set, Max: fabric.NumQueues - 1},
			{Word: "pfc", Kind: flag},
		}},
	}}}},
	{Word: "pfc-watchdog", Open: true},
}

var pfcInputRules = rules{{Word: "code-point", Kind: list, Rules: rules{
	{Word: "pfc", Kind: flag}, {Word: "mru", Kind: leaf, Max: maxMTU},
	{Word: "xon", Kind: leaf}, {Word: "cable-length", Kind: leaf},
}}}

var schedulerRules = rules{
	{Word: "transmit-rate", Inline: true, Steps: fabric.StepSchedule, Rules: rateRules},
	{Word: "excess-rate", Inline: true, Steps: fabric.StepSchedule, Rules: rateRules},
	{Word: "priority", Kind: leaf, Steps: fabric.StepSchedule, Valid: isSchedulerPriority},
	{Word: "explicit-congestion-notification", Kind: flag},
	{Word: "drop-profile-map", Steps: fabric.StepECN, Rules: rules{{Word: "loss-priority", Kind: list, Rules: rules{
		{Word: "protocol", Kind: list, Rules: rules{{Word: "drop-profile", Kind: leaf}}},
	}}}},
	{Word: "buffer-size", Open: true, Inline: true, Rules: rules{
		{Word: "percent", Kind: leaf}, {Word: "temporal", Kind: leaf}, {Word: "exact", Kind: flag},
	}},
	{Word: "shaping-rate", Inline: true, Steps: fabric.StepSchedule, Rules: rateRules},
	{Word: "buffer-dynamic-threshold", Kind: leaf},
	{Word: "excess-priority", Kind: leaf},
}

var rateRules = rules{
	{Word: "percent", Kind: leaf, Max: 100},
	{Word: "exact", Kind: flag},
	{Word: "rate-limit", Kind: flag},
	{Word: "remainder", Kind: flag},
	{Word: "proportion", Kind: leaf},
	{Word: "burst-size", Kind: leaf},
	{Kind: leaf, Valid: isRate},
}

func isRate(word string) bool { return bitRate(word) != 0 }

func isSchedulerPriority(word string) bool {
	return tree.OneOf(word,
		"low", "low-medium", "low-high", "medium-low", "medium-high", "high", "strict-high", "low-latency")
}
