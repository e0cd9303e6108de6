package os10

import (
	"slices"
	"strings"
	"sync"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

type mode = cli.Mode[*reader]

// grammar returns the commands that the reader follows. Package cli describes the patterns.
var grammar = sync.OnceValue(func() *cli.Grammar[*reader] {
	g := cli.NewGrammar[*reader](kinds)
	g.Intercept = func(r *reader, l *cli.Line) bool { return r.acls.Take(l) }
	top := &g.Mode
	top.On("hostname <word>", (*reader).SetHostname)
	top.On("no mtu ; <n>", (*reader).setDefaultMTU)

	top.On("interface breakout <word> map <word>", (*reader).breakOut)
	top.Block("port-group ...", nil).On("port <word> mode eth <word>", (*reader).breakOut)
	port := top.Block("[no] interface [range] <ports>", (*reader).Select)
	top.SkipAfter("interface [range] <word> ...", (*reader).SelectOther)
	linkCommands(port)
	bindingCommands(port)
	overlayCommands(top, port)
	harmlessCommands(port)
	system := top.Block("system qos", func(r *reader, _ *cli.Line) { r.Selected = []*stanza{&r.system} })
	system.Ignore("buffer-statistics-tracking", "pfc-max-buffer-size ...", "pfc-shared-buffer-size ...",
		"pfc-shared-headroom-buffer-size ...")
	bindingCommands(system)
	iface.Unclear(system, (*reader).DoubtSelected, fabric.StepsQoS, "")

	top.On(iface.AccessListCommand, func(r *reader, l *cli.Line) { r.acls.DefineNamed(l) })
	mapCommands(top)
	wredCommands(top)
	classMapCommands(top)
	networkCommands(policyCommands(top, networkPolicy, fabric.StepPFC))
	queuingCommands(policyCommands(top, queuingPolicy, fabric.StepsEgress))
	qosCommands(policyCommands(top, qosPolicy, fabric.StepsIngress))
	top.Skip("control-plane", "line ...", "router ...", "vlt-domain ...", "route-map ...",
		"ip vrf <word>", "class-map|policy-map type application|control-plane ...",
		"monitor ...", "telemetry")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepsQoS,
		"class-map", "policy-map", "qos-map", "service-policy", "class")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepsIngress, "trust", "trust-map")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepPFC, "priority-flow-control", "pfc-cos")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepECN, "wred", "random-detect")
	return g
})

// setDefaultMTU follows "default mtu N", which the grammar takes for a negation. Any other form takes it back.
func (r *reader) setDefaultMTU(l *cli.Line) {
	r.defaultMTU = fabric.Fact[int]{}
	if l.Default && l.Args[0].Given {
		r.defaultMTU = iface.Stated(l.Args[0].N, l)
	}
}

// breakOut takes a port's numbers, and a mode such as "25g-4x" that starts with the speed of each lane.
func (r *reader) breakOut(l *cli.Line) {
	speed, _, _ := strings.Cut(l.Args[1].Word, "-")
	r.laneSpeeds["ethernet"+l.Args[0].Word], _ = fabric.ParseSpeed(speed) // An unknown speed is 0.
}

// joinVirtualNetwork takes <ports>, and the <vlans> that they then carry with a tag.
func (r *reader) joinVirtualNetwork(l *cli.Line) {
	for _, span := range l.Args[1].Spans {
		r.overlay.carried.Set(span.First, span.Last, true)
	}
	for _, port := range l.Args[0].Ports {
		iface.ChangeVLANs(&r.Open(port, l).Tagged, l.Args[1].Spans, !l.No, l)
	}
}

// linkCommands adds an interface's commands below QoS.
func linkCommands(port *mode) {
	port.On("[no] shutdown", (*reader).SetShutdown)
	port.On("[no] mtu ; <1280-65535>", (*reader).SetMTU)
	port.On("[no] speed ; <word>", (*reader).SetSpeed)
	port.On("[no] channel-group ; <word> ...", (*reader).Join)
	port.On("[no] switchport", (*reader).SetSwitched)
	port.On("switchport mode trunk", func(r *reader, l *cli.Line) { r.SetMode(fabric.Trunk, l) })
	port.On("switchport mode access", (*reader).setAccess)
	port.On("no switchport mode ...", (*reader).setAccess)
	port.On("[no] switchport access vlan ; <1-4094>", (*reader).SetNative)
	port.On("[no] switchport trunk allowed vlan ; <vlans>", (*reader).SetTagged)
	port.On("[no] encapsulation dot1q vlan <vlans>", (*reader).Terminate)
	port.On("[no] flowcontrol <receive|transmit> ; <on|off>", (*reader).SetFlowControl)
	port.On("[no] ip|ipv6 address ...", (*reader).setAddress)
	iface.Set(port, iface.AccessGroupCommand, func(b *bindings, l *cli.Line) { b.acls.Bind(l) })
	port.Skip("switchport port-security ...")
	iface.Unclear(port, (*reader).DoubtUnknown, 0, "ip|ipv6|mac access-group")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepMTU, "mtu")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepVLAN, "switchport")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepPause, "flowcontrol")
}

// setAddress passes over "ipv6 address autoconfig", which a VLAN may have without routing anything.
func (r *reader) setAddress(l *cli.Line) {
	if !slices.Contains(l.Words, "autoconfig") {
		r.SetAddress(l)
	}
}

func (r *reader) setAccess(l *cli.Line) { r.SetMode(fabric.Access, l) }

// attachPatterns has the command that attaches a map or a policy to each slot.
var attachPatterns = [numSlots]string{
	dscpSlot:    "[no] trust-map dscp ; <word>",
	dot1pSlot:   "[no] trust-map dot1p ; <word>",
	queueSlot:   "[no] qos-map traffic-class ; <word> !queue", // Before a "queue" line, it defines the map instead.
	qosSlot:     "[no] service-policy input type qos ; <word>",
	networkSlot: "[no] service-policy input type network-qos ; <word>",
	queuingSlot: "[no] service-policy output type queuing ; <word>",
}

// bindingCommands adds the QoS commands that an interface and "system qos" have in common.
func bindingCommands(m *mode) {
	for slot, pattern := range attachPatterns {
		iface.Set(m, pattern, func(b *bindings, l *cli.Line) { b.names[slot] = iface.Setting(l.Args[0].Word, l) })
	}
	iface.Set(m, "[no] priority-flow-control ; mode ; <on|off>", func(b *bindings, l *cli.Line) {
		b.pfc = iface.Stated(l.Args[0].Word == "on" && !l.No, l)
	})
	iface.Set(m, "[no] ets ; mode ; <on|off>", func(b *bindings, l *cli.Line) {
		b.ets = iface.Stated(l.Args[0].Word == "on" && !l.No, l)
	})
	m.Ignore("service-policy input type application|control-plane ...", "priority-flow-control watchdog|deadlock ...")
	iface.Unclear(m, (*reader).DoubtSelected, fabric.StepsIngress, "trust-map", "trust")
	iface.Unclear(m, (*reader).DoubtSelected, fabric.StepPFC, "priority-flow-control", "pfc")
	iface.Unclear(m, (*reader).DoubtSelected, fabric.StepSchedule, "ets")
	iface.Unclear(m, (*reader).DoubtSelected, fabric.StepECN, "random-detect", "wred")
	iface.Unclear(m, (*reader).DoubtSelected, fabric.StepsQoS, "service-policy", "qos-map", "qos")
}
