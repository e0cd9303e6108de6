package cumulus

import (
	"slices"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

const (
	list = tree.List
	leaf = tree.Leaf
	skip = tree.Skip

	maxMTU       = 65535
	maxThreshold = 1<<31 - 1
	maxPriority  = dcb.NumPriorities - 1
	maxClass     = dcb.NumClasses - 1
)

type rules = []tree.Rule

// schema has the paths of NVUE that bear on RoCE.
var schema = tree.Rule{Open: true, Rules: rules{
	{
		Word: "interface", Kind: list, Expand: expandNames, Steps: fabric.StepsPort,
		Rules: interfaceRules, Harmless: harmlessOnInterface,
	},
	{Word: "qos", Steps: fabric.StepsQoS, Rules: qosRules},
	{Word: "bridge", Open: true, Steps: fabric.StepVLAN, Rules: bridgeRules},
	{Word: "system", Open: true, Rules: rules{
		{Word: "hostname", Kind: leaf, Valid: isName},
		{Word: "do-spx", Open: true},
		{Word: "config", Open: true, Rules: rules{{Word: "snippet", Open: true, Rules: rules{
			{Word: "traffic.conf", Open: true}, {Word: "qos_features.conf", Open: true},
		}}}},
	}},
	{Word: "acl", Kind: list, Steps: fabric.StepClassify, Rules: aclRules},
	{Word: "nve", Open: true, Rules: rules{
		{Word: "vxlan", Steps: fabric.StepVXLAN, Rules: vxlanRules, Harmless: harmlessOnTunnel},
	}},
}}

// Nothing below these keywords bears on RoCE.
var (
	harmlessOnInterface = []string{
		"description", "base-interface", "lldp", "evpn", "ptp", "synce", "telemetry", "sflow", "counters",
		"neighbor", "storm-control", "dot1x", "port-security", "transceiver", "tunnel", "dhcp-client",
		"latency-measurement",
	}
	harmlessOnLink = []string{
		"auto-negotiate", "duplex", "fec", "lanes", "mac", "mac-address", "flap-protection", "fast-linkup",
		"debounce", "phy", "protodown",
	}
	harmlessOnBridge = []string{
		"type", "stp", "learning", "ageing", "mac-address", "multicast", "vlan-vni-offset", "svi-force-up",
		"dhcp-snoop", "dhcp-snoop6", "arp-inspection",
	}
	harmlessOnTunnel = []string{
		"decapsulation", "source", "flooding", "mlag", "arp-nd-suppress", "mac-learning", "port", "mtu", "ageing",
	}
	harmlessBuffers = []string{
		"ingress-lossy-buffer", "egress-lossy-buffer", "ingress-mgmt-buffer", "egress-mgmt-buffer",
	}
)

// branches gives the rules of keywords of which it only matters that they are there.
func branches(keywords string) (all rules) {
	for word := range strings.FieldsSeq(keywords) {
		all = append(all, tree.Rule{Word: word, Open: true})
	}
	return all
}

var interfaceRules = rules{
	{Word: "link", Steps: fabric.StepMTU | fabric.StepPause, Rules: linkRules, Harmless: harmlessOnLink},
	{Word: "type", Kind: leaf},
	{Word: "vlan", Kind: leaf},
	{Word: "vrf", Open: true},
	{Word: "bridge", Steps: fabric.StepVLAN, Rules: bridgeRules},
	{Word: "bond", Open: true, Rules: rules{{Word: "member", Kind: list, Open: true, Expand: expandNames}}},
	{Word: "ip", Open: true, Rules: addressRules},
	{Word: "ipv4", Open: true, Rules: addressRules},
	{Word: "ipv6", Open: true, Rules: addressRules},
	{Word: "router", Open: true, Rules: rules{{Word: "pbr", Open: true, Rules: branches("map")}}},
	{Word: "acl", Kind: list, Steps: fabric.StepClassify, Rules: rules{
		{Word: "inbound", Rules: branches("control-plane")}, {Word: "outbound", Rules: branches("control-plane")},
	}},
	{Word: "qos", Steps: fabric.StepsQoS, Rules: rules{
		{Word: "mapping", Steps: fabric.StepsIngress, Rules: bindingRules},
		{Word: "pfc", Steps: fabric.StepPFC, Rules: bindingRules},
		{Word: "congestion-control", Steps: fabric.StepECN, Rules: bindingRules},
		{Word: "egress-scheduler", Steps: fabric.StepSchedule, Rules: bindingRules},
		{Word: "egress-queue-mapping", Steps: fabric.StepQueue, Rules: bindingRules},
		{Word: "link-pause", Steps: fabric.StepPause, Rules: bindingRules},
		{Word: "remark", Steps: fabric.StepClassify, Rules: bindingRules},
		{Word: "egress-shaper", Steps: fabric.StepSchedule, Rules: bindingRules},
		{Word: "pfc-watchdog", Steps: fabric.StepWatchdog, Rules: rules{{Word: "state", Kind: leaf, Valid: isOnOrOff}}},
		{Word: "headroom", Steps: fabric.StepBuffer, Harmless: []string{"lossy"}},
	}},
}

var linkRules = rules{
	{Word: "mtu", Kind: leaf, Max: maxMTU, Steps: fabric.StepMTU},
	{Word: "speed", Kind: leaf},
	{Word: "state", Open: true, Rules: rules{{Kind: leaf}}},
	{Word: "breakout", Kind: list, Open: true},
}

var (
	addressRules = branches("address vrf")
	bindingRules = rules{{Word: "profile", Kind: leaf, Valid: isName}}
)

var bridgeRules = rules{{Word: "domain", Kind: list, Harmless: harmlessOnBridge, Rules: rules{
	{Word: "vlan", Kind: tree.Log, Valid: isVLANs},
	{Word: "access", Kind: leaf},
	{Word: "untagged", Kind: leaf},
	{Word: "encap", Kind: leaf, Valid: func(word string) bool { return strings.EqualFold(word, "802.1Q") }},
}}}

var vxlanRules = rules{
	{Word: "enable", Kind: leaf, Valid: isOnOrOff},
	{Word: "state", Kind: leaf, Valid: isOnOrOff},
	{Word: "encapsulation", Rules: rules{{Word: "dscp", Rules: rules{
		{Word: "action", Kind: leaf, Valid: isTunnelAction},
		{Word: "value", Kind: leaf},
	}}}},
}

var qosRules = rules{
	{Word: "roce", Rules: rules{
		{Word: "enable", Kind: leaf, Valid: isOnOrOff},
		{Word: "state", Kind: leaf, Valid: isOnOrOff},
		{Word: "mode", Kind: leaf, Valid: isMode},
		{Word: "cable-length", Kind: leaf},
	}},
	{Word: "mapping", Kind: list, Steps: fabric.StepsIngress, Rules: rules{
		{Word: "trust", Kind: leaf, Valid: isTrust},
		{Word: "dscp", Kind: list, Expand: expandDSCPs, Rules: priorityRules},
		{Word: "pcp", Kind: list, Expand: expandPriorities, Rules: priorityRules},
		{Word: "port-default-sp", Kind: leaf},
	}},
	{Word: "pfc", Kind: list, Steps: fabric.StepPFC, Rules: pauseRules},
	{Word: "link-pause", Kind: list, Steps: fabric.StepPause, Rules: pauseRules},
	{Word: "egress-queue-mapping", Kind: list, Steps: fabric.StepQueue, Rules: rules{
		{Word: "switch-priority", Kind: list, Expand: expandPriorities, Rules: rules{
			{Word: "traffic-class", Kind: leaf, Max: maxClass},
		}},
	}},
	{Word: "congestion-control", Kind: list, Steps: fabric.StepECN, Rules: rules{
		{Word: "traffic-class", Kind: list, Expand: expandPriorities, Rules: rules{
			{Word: "ecn", Kind: leaf, Valid: isOnOrOff},
			{Word: "red", Kind: leaf},
			{Word: "min-threshold", Kind: leaf, Max: maxThreshold},
			{Word: "max-threshold", Kind: leaf, Max: maxThreshold},
			{Word: "min-threshold-bytes", Kind: leaf, Max: maxThreshold},
			{Word: "max-threshold-bytes", Kind: leaf, Max: maxThreshold},
			{Word: "probability", Kind: leaf, Max: 100},
		}},
	}},
	{Word: "egress-scheduler", Kind: list, Steps: fabric.StepSchedule, Rules: rules{
		{Word: "traffic-class", Kind: list, Expand: expandPriorities, Rules: rules{
			{Word: "mode", Kind: leaf, Valid: isScheduling},
			{Word: "bw-percent", Kind: leaf, Max: 100},
		}},
	}},
	{Word: "traffic-pool", Kind: list, Steps: fabric.StepBuffer, Rules: rules{
		{Word: "memory-percent", Kind: leaf},
		{Word: "switch-priority", Kind: tree.Set, Expand: expandPriorities},
	}},
	{Word: "advance-buffer-config", Kind: list, Steps: fabric.StepBuffer, Harmless: harmlessBuffers,
		Rules: slices.Concat(
			branches("ingress-lossless-buffer egress-lossless-buffer ingress-pool egress-pool shared-headroom"),
			branches("ingress-service-pool egress-service-pool"),
		)},
	{Word: "remark", Kind: list, Steps: fabric.StepClassify, Rules: rules{
		{Word: "rewrite", Kind: leaf, Valid: func(word string) bool { return tree.OneOf(word, "l2", "l3", "both") }},
		{Word: "switch-priority", Kind: list, Expand: expandPriorities, Rules: rules{
			{Word: "dscp", Kind: leaf, Max: dcb.NumDSCPs - 1}, {Word: "pcp", Kind: leaf, Max: maxPriority},
		}},
	}},
	{Word: "egress-shaper", Kind: list, Steps: fabric.StepSchedule, Rules: rules{
		{Word: "port-max-rate", Kind: leaf},
		{Word: "traffic-class", Kind: list, Expand: expandPriorities, Rules: rules{
			{Word: "min-rate", Kind: leaf}, {Word: "max-rate", Kind: leaf},
		}},
	}},
	{Word: "pfc-watchdog", Steps: fabric.StepWatchdog, Harmless: []string{"polling-interval", "robustness"}},
}

var priorityRules = rules{{Word: "switch-priority", Kind: leaf, Max: maxPriority}}

var pauseRules = rules{
	{Word: "switch-priority", Kind: tree.Set, Expand: expandPriorities},
	{Word: "tx", Kind: leaf, Valid: isOnOrOff},
	{Word: "rx", Kind: leaf, Valid: isOnOrOff},
	{Word: "cable-length", Kind: leaf}, {Word: "port-buffer", Kind: leaf}, {Word: "xoff-threshold", Kind: leaf},
	{Word: "xon-threshold", Kind: leaf}, {Word: "small-packet-probability", Kind: leaf},
}

// expandPriorities reads a list of priorities, PCPs or traffic classes, of which there are eight each.
func expandPriorities(word string) ([]string, error) { return expandNumbers(word, maxPriority), nil }
func expandDSCPs(word string) ([]string, error)      { return expandNumbers(word, dcb.NumDSCPs-1), nil }

func vlanSpans(word string) []cli.Span {
	return cli.Spans(word, cli.Span{First: 1, Last: fabric.MaxVLAN})
}

func isVLANs(word string) bool        { return word == "all" || vlanSpans(word) != nil }
func isTrust(word string) bool        { return tree.OneOf(word, "l2", "l3", "both", "port") }
func isTunnelAction(word string) bool { return tree.OneOf(word, "copy", "set", "derive") }
func isScheduling(word string) bool   { return word == "dwrr" || word == "strict" }

// isMode takes the modes of "qos roce". It leaves out dci-1, whose maps differ by release.
func isMode(word string) bool {
	return tree.OneOf(word, "lossless", "lossless-single-ipool", "lossy", multiTCMode)
}

// isName refuses a YAML value that has run on into other text, which might be a secret.
func isName(word string) bool { return !strings.Contains(word, " ") }

func isOff(word string) bool { return tree.OneOf(word, "off", "disable", "disabled", "false") }
func isOnOrOff(word string) bool {
	return isOff(word) || tree.OneOf(word, "on", "enable", "enabled", "true")
}

// keyNumber gives the number that names an entry of a list.
func keyNumber(entry *tree.Node) int {
	number, _ := strconv.Atoi(entry.Name)
	return number
}
