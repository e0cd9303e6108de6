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
)

type rules = []tree.Rule

// schema has the paths of Junos that bear on RoCE.
var schema = tree.Rule{Open: true, Rules: slices.Concat(configurationRules, rules{
	{Word: "groups", Kind: list, Open: true, Rules: configurationRules},
	{Word: "routing-instances", Kind: list, Open: true, Rules: instanceRules},
})}

// configurationRules has the hierarchies that are read both at the top and within a group.
var configurationRules = rules{
	{Word: "interfaces", Kind: list, Open: true, Rules: interfaceRules, Beside: rangeRules},
	{Word: "class-of-service", Steps: fabric.StepsQoS, Rules: cosRules},
	{Word: "system", Open: true, Rules: systemRules},
	{Word: "vlans", Kind: list, Open: true, Rules: vlanRules},
	{Word: "firewall", Open: true, Rules: firewallRules},
}

var (
	groupRules    = rules{{Word: "apply-groups", Kind: set}, {Word: "apply-groups-except", Kind: set}}
	systemRules   = rules{{Word: "host-name", Kind: leaf}}
	vlanRules     = rules{{Word: "vlan-id", Kind: leaf, Max: fabric.MaxVLAN}, {Word: "vlan-id-list", Kind: set}}
	instanceRules = rules{{Word: "vlans", Kind: list, Open: true, Rules: vlanRules}}
	rangeRules    = rules{{Word: "interface-range", Kind: list, Open: true, Rules: interfaceRules}}
)

var firewallRules = rules{
	{Word: "filter", Kind: list, Open: true, Rules: filterRules},
	{Word: "family", Kind: list, Open: true, Rules: rules{
		{Word: "filter", Kind: list, Open: true, Rules: filterRules},
	}},
}

var filterRules = rules{{Word: "term", Kind: list, Open: true, Rules: rules{
	{Word: "then", Open: true, Inline: true, Rules: rules{{Word: "forwarding-class", Kind: leaf}}},
}}}

var interfaceRules = rules{
	{Word: "description", Kind: skip},
	{Word: "unit", Kind: list, Open: true, Rules: unitRules},
	{Word: "mtu", Kind: leaf, Max: maxMTU, Steps: fabric.StepMTU},
	{Word: "speed", Kind: leaf},
	{Word: "disable", Kind: flag},
	{Word: "number-of-sub-ports", Kind: leaf},
	{Word: "native-vlan-id", Kind: leaf, Max: fabric.MaxVLAN, Steps: fabric.StepVLAN},
	{Word: "ether-options", Open: true, Rules: etherRules},
	{Word: "gigether-options", Open: true, Rules: etherRules},
	{Word: "aggregated-ether-options", Open: true, Rules: etherRules},
	{Word: "member", Kind: set},
	{Word: "member-range", Kind: list, Open: true, Rules: rules{{Word: "to", Kind: leaf}}},
}

var etherRules = rules{
	{Word: "802.3ad", Open: true, Rules: rules{{Word: "lacp", Kind: skip}, {Kind: leaf, Valid: isAggregate}}},
	{Word: "flow-control", Kind: flag},
	{Word: "no-flow-control", Kind: flag},
	{Word: "configured-flow-control", Open: true, Rules: rules{
		{Word: "rx-buffers", Kind: leaf}, {Word: "tx-buffers", Kind: leaf},
	}},
}

var unitRules = rules{
	{Word: "vlan-id", Kind: leaf, Max: fabric.MaxVLAN, Steps: fabric.StepVLAN},
	{Word: "vlan-id-list", Kind: set},
	{Word: "family", Kind: list, Open: true, Rules: rules{
		{Word: "mtu", Kind: leaf, Max: maxMTU, Steps: fabric.StepMTU},
		{Word: "interface-mode", Kind: leaf},
		{Word: "port-mode", Kind: leaf},
		{Word: "native-vlan-id", Kind: leaf},
		{Word: "vlan", Open: true, Rules: rules{{Word: "members", Kind: set}}},
		{Word: "filter", Open: true, Rules: rules{{Word: "input", Kind: leaf}, {Word: "input-list", Kind: set}}},
	}},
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
	{Word: "drop-profiles", Kind: list, Open: true},
	{Word: "forwarding-class-sets", Kind: list, Steps: fabric.StepsEgress, Rules: rules{{Word: "class", Kind: set}}},
	{Word: "traffic-control-profiles", Kind: list, Open: true, Steps: fabric.StepsEgress, Rules: rules{
		{Word: "scheduler-map", Kind: leaf},
		{Word: "guaranteed-rate", Inline: true, Rules: rateRules},
	}},
	{Word: "shared-buffer", Open: true, Rules: rules{{Word: "ingress", Open: true, Rules: rules{
		{Word: "buffer-partition", Kind: list, Open: true, Rules: rules{{Word: "percent", Kind: leaf}}},
	}}}},
	{Word: "rewrite-rules", Kind: skip},
	{Word: "dedicated-buffer", Kind: skip},
	{Word: "dedicated-buffer-profile", Kind: skip},
	{Word: "dynamic-threshold-profile", Kind: skip},
	{Word: "host-outbound-traffic", Kind: skip},
	{Word: "multi-destination", Kind: skip},
	{Word: "traceoptions", Kind: skip}, {Word: "system-defaults", Kind: skip}, {Word: "routing-instances", Kind: skip},
	{Word: "drop-congestion-notification", Kind: skip},
	{Word: "tri-color", Kind: skip},
	{Word: "forwarding-policy", Kind: skip},
	{Word: "restricted-queues", Kind: skip}, {Word: "fabric", Kind: skip}, {Word: "buffer-monitor-enable", Kind: skip},
}

var bindingRules = rules{
	{Word: "congestion-notification-profile", Kind: leaf},
	{Word: "scheduler-map", Kind: leaf},
	{Word: "unit", Kind: list, Rules: rules{
		{Word: "classifiers", Steps: fabric.StepsIngress, Rules: classifierBindingRules},
		{Word: "forwarding-class", Kind: leaf},
		{Word: "rewrite-rules", Kind: skip}, {Word: "shaping-rate", Kind: skip}, {Word: "description", Kind: skip},
		// Scheduling by unit is not followed. These have no rules, so whatever follows them is not understood.
		{Word: "scheduler-map", Steps: fabric.StepsEgress},
		{Word: "output-traffic-control-profile", Steps: fabric.StepsEgress},
	}},
	{Word: "classifiers", Steps: fabric.StepsIngress, Rules: classifierBindingRules},
	{Word: "forwarding-class", Kind: leaf},
	{Word: "output-traffic-control-profile", Kind: leaf},
	{Word: "forwarding-class-set", Kind: list, Rules: rules{{Word: "output-traffic-control-profile", Kind: leaf}}},
	{Word: "rewrite-rules", Kind: skip},
	{Word: "shaping-rate", Kind: skip},
	{Word: "dedicated-buffer-profile", Kind: skip},
	{Word: "dynamic-threshold-profile", Kind: skip},
	{Word: "drop-congestion-notification", Kind: skip},
	{Word: "description", Kind: skip},
}

var classifierBindingRules = rules{
	{Word: "dscp", Kind: leaf}, {Word: "ieee-802.1", Kind: leaf}, {Word: "inet-precedence", Kind: leaf},
	{Word: "dscp-ipv6", Kind: leaf}, {Word: "exp", Kind: leaf}, {Word: "vlan-tag", Kind: leaf},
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
	{Word: "pfc-watchdog", Kind: skip},
}

var pfcInputRules = rules{{Word: "code-point", Kind: list, Rules: rules{
	{Word: "pfc", Kind: flag}, {Word: "mru", Kind: leaf}, {Word: "xon", Kind: leaf}, {Word: "cable-length", Kind: leaf},
}}}

var schedulerRules = rules{
	{Word: "transmit-rate", Inline: true, Steps: fabric.StepSchedule, Rules: rateRules},
	{Word: "excess-rate", Inline: true, Steps: fabric.StepSchedule, Rules: rateRules},
	{Word: "priority", Kind: leaf, Steps: fabric.StepSchedule, Valid: isSchedulerPriority},
	{Word: "explicit-congestion-notification", Kind: flag},
	{Word: "drop-profile-map", Steps: fabric.StepECN, Rules: rules{{Word: "loss-priority", Kind: list, Rules: rules{
		{Word: "protocol", Kind: list, Rules: rules{{Word: "drop-profile", Kind: leaf}}},
	}}}},
	{Word: "buffer-size", Open: true, Inline: true},
	{Word: "shaping-rate", Open: true, Inline: true},
	{Word: "buffer-dynamic-threshold", Kind: leaf},
	{Word: "excess-priority", Kind: leaf},
}

var rateRules = rules{
	{Word: "percent", Kind: leaf, Max: 100},
	{Word: "exact", Kind: flag},
	{Word: "rate-limit", Kind: flag},
	{Word: "remainder", Kind: flag},
	{Word: "proportion", Kind: leaf},
	{Kind: leaf, Valid: isRate},
}

// isRate takes bits per second, such as "10g".
func isRate(word string) bool { return isNumber(strings.TrimRight(word, "kmg")) }

func isSchedulerPriority(word string) bool {
	return tree.OneOf(word,
		"low", "low-medium", "low-high", "medium-low", "medium-high", "high", "strict-high", "low-latency")
}
