package mikrotik

import (
	"slices"
	"strings"
	"sync"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/text"
)

// A tableID says which items a menu shows. Several menus show the ports, each with properties of its own.
type tableID uint8

const (
	noTable tableID = iota // The menu is harmless.
	ports
	chips
	settings
	profiles
	qosMaps
	dscpEntries
	pcpEntries
	managers
	queues
	pfcProfiles
	rules
	staticHosts
	bridges
	bridgePorts
	bridgeVLANs
	bonds
	vlanInterfaces
	tunnels
	lists
	listMembers
	addresses
	authenticators
	identity
	numTables
)

// isFixed reports whether only the switch itself adds and removes the table's items.
func (id tableID) isFixed() bool {
	return id == ports || id == chips || id == settings || id == queues || id == identity
}

// These are the menus that are written.
const (
	menuEthernet   = "interface ethernet"
	menuChip       = menuEthernet + " switch"
	menuChipPort   = menuChip + " port"
	menuSettings   = menuChip + " qos settings"
	menuQoSPort    = menuChip + " qos port"
	menuProfile    = menuChip + " qos profile"
	menuDSCP       = menuChip + " qos map ip"
	menuPCP        = menuChip + " qos map vlan"
	menuQueue      = menuChip + " qos tx-manager queue"
	menuPFC        = menuChip + " qos priority-flow-control"
	menuBridge     = "interface bridge"
	menuBridgePort = menuBridge + " port"
	menuBridgeVLAN = menuBridge + " vlan"
	menuBond       = "interface bonding"
	menuVLAN       = "interface vlan"
)

// These are values that the reader and the writer both name.
const (
	yes          = "yes"
	no           = "no"
	builtIn      = "default" // builtIn names the profile, the map and the Tx manager that every switch has.
	noPFC        = "disabled"
	offline      = "offline" // offline names the built-in Tx manager for unused ports, which has hardly any buffers.
	untrusted    = "ignore"
	strict       = "strict-priority"
	highGroup    = "high-priority-group"
	lowGroup     = "low-priority-group"
	onlyUntagged = "admit-only-untagged-and-priority-tagged"
)

const (
	// ordinaryClass is the traffic class of the built-in profile. Class 0 is for less than best effort.
	ordinaryClass = 1
	maxL2MTU      = 10218
	// usualL2MTU is the greater of the two that switch ports have from the factory.
	usualL2MTU = "1592"
	// firstWithAutomap is the release of RouterOS 7 from which a profile attracts its own DSCP and PCP.
	firstWithAutomap = 23

	stepsLink   = fabric.StepMTU | fabric.StepVLAN | fabric.StepPause
	stepsQueues = fabric.StepsEgress | fabric.StepBuffer
)

// A menu describes the items under one path.
type menu struct {
	table tableID
	key   string // key is the property that no two items share, or empty.
	// steps is what a command could affect if it, or a property in it, is not understood.
	steps      fabric.Step
	properties properties
	harmless   string // harmless has the properties that do not bear on RoCE. A * at the end stands for any text.
	open       bool   // open says that every other property is harmless.
}

type properties map[string]property

// A property is one that bears on RoCE.
type property struct {
	valid   func(string) bool // valid is nil if any value will do.
	initial string            // initial is the value that an export leaves out.
	steps   fabric.Step       // steps is what it decides, if that is less than its menu does.
}

// property looks one up, among the menu's own and those that every menu has.
func (m *menu) property(name string) (p property, known bool) {
	p, known = m.properties[name]
	if !known && name == "disabled" {
		return flag(no, 0), true
	}
	return p, known || name == m.key && name != ""
}

func (m *menu) isHarmless(name string) bool {
	for pattern := range strings.FieldsSeq(m.harmless) {
		prefix, isPrefix := strings.CutSuffix(pattern, "*")
		if name == pattern || isPrefix && strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return m.open || name == "comment"
}

// choice is a property with one of the values, of which the first is the initial one.
func choice(steps fabric.Step, values ...string) property {
	return property{func(v string) bool { return slices.Contains(values, v) }, values[0], steps}
}

func flag(initial string, steps fabric.Step) property {
	return property{func(v string) bool { return v == yes || v == no }, initial, steps}
}

// number is a property with a number up to most, or with its initial value.
func number(initial string, most int, steps fabric.Step) property {
	return property{func(v string) bool {
		n, ok := cli.Number(v)
		return ok && n <= most || v == initial
	}, initial, steps}
}

// numbers is a property with a list of numbers up to most, or with its initial value.
func numbers(initial string, most int, steps fabric.Step) property {
	valid := func(v string) bool { return v == initial || cli.Spans(v, cli.Span{Last: most}) != nil }
	return property{valid, initial, steps}
}

func rate(steps fabric.Step) property {
	return property{steps: steps, valid: func(v string) bool {
		_, ok := parseRate(v)
		return ok
	}}
}

// amount is a property with a percentage or a number of bytes.
func amount() property {
	return property{initial: "auto", steps: fabric.StepBuffer, valid: func(v string) bool {
		_, _, ok := text.CutAmount(v)
		return ok || v == "auto"
	}}
}

// queueRates has the property of a port that limits each queue.
var queueRates = [dcb.NumPriorities]string{
	"egress-rate-queue0", "egress-rate-queue1", "egress-rate-queue2", "egress-rate-queue3",
	"egress-rate-queue4", "egress-rate-queue5", "egress-rate-queue6", "egress-rate-queue7",
}

// menus has the menus by their paths. Any other is harmless, unless it lies below the ports or the bridges.
var menus = sync.OnceValue(func() map[string]*menu {
	all := map[string]*menu{}
	addPortMenus(all)
	addQoSMenus(all)
	addFilterMenus(all)
	addBridgeMenus(all)
	addInterfaceMenus(all)
	for _, path := range []string{
		menuEthernet + " poe", menuEthernet + " poe settings", menuChip + " l3hw-settings",
		menuChip + " l3hw-settings advanced", menuChip + " multicast-fdb", menuChip + " unicast-fdb",
		menuBridge + " settings", menuBridge + " host", menuBridge + " mdb", menuBridge + " msti", menuBridge + " mlag",
		menuBridge + " port mst-override", menuBridge + " port-controller", menuBridge + " port-extender",
		// These see only what the CPU forwards, and a port on which it does that gets a caveat.
		menuBridge + " filter", menuBridge + " nat", menuBridge + " calea",
	} {
		all[path] = &menu{}
	}
	return all
})

func addPortMenus(all map[string]*menu) {
	const largest = 65536
	link := properties{
		"default-name": {}, "switch": {initial: "switch1"},
		"l2mtu": number(usualL2MTU, largest, fabric.StepMTU), "mtu": number("1500", largest, fabric.StepMTU),
		"rx-flow-control":  choice(fabric.StepPause, "off", "on", "auto"),
		"tx-flow-control":  choice(fabric.StepPause, "off", "on", "auto"),
		"auto-negotiation": flag(yes, fabric.StepSchedule),
		"speed":            {steps: fabric.StepSchedule},
		"bandwidth":        choice(fabric.StepSchedule, "unlimited/unlimited"),
	}
	all[menuEthernet] = &menu{
		table: ports, key: "name", steps: stepsLink, properties: link,
		harmless: "advertise arp* cable-settings combo-mode disable-running-check fec-mode full-duplex loop-protect* " +
			"mac-address mdix-enable orig-mac-address poe-* power-cycle-* sfp-* cmis-* passthrough-interface",
	}
	all["interface"] = &menu{table: ports, key: "name", steps: fabric.StepMTU, properties: link}
	all[menuChipPort] = &menu{
		table: ports, key: "name", steps: fabric.StepsQoS,
		harmless: "limit-* storm-rate mirror-*",
		properties: properties{
			"ingress-rate": rate(fabric.StepSchedule), "egress-rate": rate(fabric.StepSchedule),
			"l3-hw-offloading": flag(yes, fabric.StepQueue), "switch": link["switch"],
		},
	}
	all[menuChip+" port-isolation"] = &menu{
		table: ports, key: "name", steps: fabric.StepVLAN, properties: properties{"forwarding-override": {}},
	}
	qos := properties{
		"trust-l2": choice(fabric.StepTrust, untrusted, "trust", "keep"),
		"trust-l3": choice(fabric.StepTrust, untrusted, "trust", "keep"),
		"profile":  {initial: builtIn, steps: fabric.StepsIngress},
		"map":      {initial: builtIn, steps: fabric.StepClassify},
		"pfc":      {initial: noPFC, steps: fabric.StepPFC}, "tx-manager": {initial: builtIn, steps: stepsQueues},
		"switch": link["switch"],
	}
	for _, name := range queueRates {
		qos[name] = rate(fabric.StepSchedule)
	}
	all[menuQoSPort] = &menu{table: ports, key: "name", steps: fabric.StepsQoS, properties: qos}
}

func addQoSMenus(all map[string]*menu) {
	const lastClass, lastDSCP, heaviest = dcb.NumPriorities - 1, dcb.NumDSCPs - 1, 255
	all[menuChip] = &menu{
		table: chips, key: "name", steps: fabric.StepsQoS, harmless: "mirror-* rspan* cpu-flow-control",
		properties: properties{"qos-hw-offloading": flag(no, 0), "l3-hw-offloading": flag(no, fabric.StepQueue)},
	}
	all[menuSettings] = &menu{
		table: settings, steps: fabric.StepBuffer | fabric.StepECN, harmless: "mirror-* multicast-buffers wred-*",
		properties: properties{
			"shared-buffers": amount(), "lossless-buffers": amount(),
			"shared-pool0": amount(), "shared-pool1": amount(),
			"lossless-traffic-class": numbers("auto", lastClass, fabric.StepBuffer),
		},
	}
	all[menuProfile] = &menu{table: profiles, key: "name", steps: fabric.StepClassify, properties: properties{
		"dscp": number("0", lastDSCP, 0), "pcp": number("0", lastClass, 0), "traffic-class": number("0", lastClass, 0),
		"automap": flag(yes, 0), "color": choice(0, "green", "yellow", "red"),
	}}
	all[menuChip+" qos map"] = &menu{table: qosMaps, key: "name", steps: fabric.StepClassify}
	all[menuDSCP] = &menu{table: dscpEntries, steps: fabric.StepClassify, properties: properties{
		"dscp": numbers("0", lastDSCP, 0), "map": {initial: builtIn}, "profile": {},
	}}
	all[menuPCP] = &menu{table: pcpEntries, steps: fabric.StepClassify, properties: properties{
		"pcp": numbers("0", lastClass, 0), "map": {initial: builtIn}, "profile": {}, "dei-only": flag(no, 0),
	}}
	all[menuChip+" qos tx-manager"] = &menu{
		table: managers, key: "name", steps: stepsQueues, properties: properties{"queue-buffers": amount()},
	}
	all[menuQueue] = &menu{table: queues, steps: stepsQueues, properties: properties{
		"tx-manager": {}, "traffic-class": {}, "queue-buffers": amount(),
		"schedule": choice(fabric.StepSchedule, lowGroup, highGroup, strict),
		"weight":   number("1", heaviest, fabric.StepSchedule),
		"ecn":      flag(no, fabric.StepECN), "wred": flag(no, fabric.StepBuffer),
		"use-shared-buffers": flag(yes, fabric.StepBuffer|fabric.StepECN),
		"shared-pool-index":  number("0", lastClass, fabric.StepBuffer),
	}}
	all[menuPFC] = &menu{table: pfcProfiles, key: "name", steps: fabric.StepPFC, properties: properties{
		"traffic-class": numbers("", lastClass, 0), "rx": flag(no, 0), "tx": flag(no, 0),
		"pause-threshold": amount(), "resume-threshold": amount(),
	}}
}

func addFilterMenus(all map[string]*menu) {
	const lastPort, lastTOS = 65535, 255
	rule := properties{
		"dscp": number("", dcb.NumDSCPs-1, 0), "traffic-class": number("", lastTOS, 0), "rate": rate(0),
		"dst-port": numbers("", lastPort, 0), "vlan-priority": number("", dcb.NumPriorities-1, 0),
		"redirect-to-cpu": flag(no, 0), "keep-qos-fields": flag(no, 0),
	}
	for _, name := range slices.Concat(addressMatchers, []string{
		"ports", "protocol", "mac-protocol", "new-dst-ports", "new-qos-profile", "new-vlan-id", "new-vlan-priority",
		"new-vrf",
	}) {
		rule[name] = property{}
	}
	all[menuChip+" rule"] = &menu{
		table: rules, steps: fabric.StepClassify, properties: rule, harmless: "switch copy-to-cpu mirror*",
	}
	all[menuChip+" host"] = &menu{table: staticHosts, open: true, properties: properties{
		"drop": flag(no, 0), "redirect-to-cpu": flag(no, 0),
	}}
	all["interface dot1x server"] = &menu{table: authenticators, open: true, properties: properties{"interface": {}}}
}

func addBridgeMenus(all map[string]*menu) {
	pvid := number("1", fabric.MaxVLAN, 0)
	all[menuBridge] = &menu{
		table: bridges, key: "name", steps: fabric.StepVLAN,
		properties: properties{
			"vlan-filtering": flag(no, 0), "pvid": pvid, "ether-type": choice(0, "0x8100"),
			"mtu": number("auto", maxL2MTU, fabric.StepMTU), "ip-source-guard": flag(no, 0),
		},
		harmless: "add-dhcp-option82 admin-mac ageing-time arp* auto-mac dhcp* fast-forward forward-* frame-types " +
			"heartbeat igmp-* ingress-filtering last-member-* max-* membership-interval mlag-* mld-version " +
			"multicast-* mvrp port-cost-mode priority protocol-mode querier-* query-* ra-guard region-* " +
			"startup-query-* transmit-hold-count",
	}
	all[menuBridgePort] = &menu{
		table: bridgePorts, key: "interface", steps: fabric.StepVLAN,
		properties: properties{
			"bridge": {}, "pvid": pvid, "tag-stacking": choice(0, no),
			"frame-types": choice(0, "admit-all", "admit-only-vlan-tagged", onlyUntagged),
			"hw":          flag(yes, fabric.StepQueue), "horizon": {initial: "none", steps: fabric.StepQueue},
			"learn": choice(0, "auto", yes, no), "unknown-unicast-flood": flag(yes, 0), "trusted": flag(no, 0),
		},
		harmless: "auto-isolate bpdu-guard broadcast-flood edge fast-leave ingress-filtering internal-path-cost " +
			"multicast-router mvrp-* path-cost point-to-point priority restricted-* trusted-* unknown-multicast-flood",
	}
	all[menuBridgeVLAN] = &menu{
		table: bridgeVLANs, steps: fabric.StepVLAN, harmless: "mvrp-forbidden",
		properties: properties{"bridge": {}, "vlan-ids": numbers("1", fabric.MaxVLAN, 0), "tagged": {}, "untagged": {}},
	}
}

func addInterfaceMenus(all map[string]*menu) {
	mtu := number("1500", maxL2MTU, fabric.StepMTU)
	all[menuBond] = &menu{
		table: bonds, key: "name", steps: fabric.StepMTU | fabric.StepVLAN,
		properties: properties{"slaves": {}, "mtu": mtu, "mode": {initial: "balance-rr", steps: fabric.StepQueue}},
		harmless: "arp* down-delay forced-mac-address lacp-* link-monitoring mii-interval min-links mlag-id primary " +
			"transmit-hash-policy up-delay",
	}
	all[menuVLAN] = &menu{
		table: vlanInterfaces, key: "name", steps: fabric.StepVLAN, harmless: "arp* loop-protect* mvrp",
		properties: properties{
			"interface": {}, "vlan-id": number("1", fabric.MaxVLAN, 0), "mtu": mtu, "use-service-tag": choice(0, no),
			"l3-hw-offloading": flag(yes, 0),
		},
	}
	all["interface vxlan"] = &menu{table: tunnels, key: "name", open: true}
	all["interface list"] = &menu{
		table: lists, key: "name", steps: fabric.StepVLAN, properties: properties{"include": {}, "exclude": {}},
	}
	all["interface list member"] = &menu{
		table: listMembers, steps: fabric.StepVLAN, properties: properties{"list": {}, "interface": {}},
	}
	all["ip address"] = &menu{table: addresses, open: true, properties: properties{"interface": {}}}
	all["ipv6 address"] = all["ip address"]
	all["system identity"] = &menu{table: identity, open: true, properties: properties{"name": {}}}
}

// A branch has the menus right below one.
type branch struct {
	names []string
	paths map[string]string // paths has the full path of each name.
}

var submenus = sync.OnceValue(func() map[string]branch {
	all := map[string]branch{}
	for path := range menus() {
		parent := ""
		for name := range strings.FieldsSeq(path) {
			b := all[parent]
			if b.paths == nil {
				b.paths = map[string]string{}
			}
			if b.paths[name] == "" {
				b.names = append(b.names, name)
				b.paths[name] = strings.TrimSpace(parent + " " + name)
			}
			all[parent] = b
			parent = b.paths[name]
		}
	}
	return all
})
