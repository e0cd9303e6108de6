package os10

import (
	"strings"
	"sync"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

type mode = cli.Mode[*reader]

var grammar = sync.OnceValue(func() *cli.Grammar[*reader] {
	g := cli.NewGrammar[*reader](kinds())
	top := &g.Mode
	top.On("hostname <word>", (*reader).SetHostname)
	top.On("no mtu ; <n>", (*reader).setDefaultMTU) // typed as "default mtu"

	top.On("interface breakout <word> map <word>", (*reader).breakOut)
	top.Block("port-group ...", nil).On("port <word> mode eth <word>", (*reader).breakOut)
	port := top.Block("[no] interface [range] <ports>", (*reader).Select)
	top.SkipAfter("interface [range] <word> ...", (*reader).SelectOther)
	linkCommands(port)
	bindingCommands(port)
	system := top.Block("system qos", func(r *reader, _ *cli.Line) { r.Selected = append(r.Selected[:0], &r.system) })
	system.Ignore("buffer-statistics-tracking", "pfc-max-buffer-size ...", "pfc-shared-buffer-size ...", "pfc-shared-headroom-buffer-size ...")
	bindingCommands(system)
	iface.Unclear(system, (*reader).DoubtSelected, fabric.StepsQoS, "")
	top.Block("virtual-network <n>", nil).On("[no] member-interface <ports> vlan-tag <vlans>", (*reader).joinVirtualNetwork)

	mapCommands(top)
	classMapCommands(top)
	policyMapCommands(top)
	top.Skip("control-plane", "line ...", "router ...", "vlt-domain ...", "route-map ...", "ip|ipv6|mac access-list ...", "ip vrf <word>",
		"class-map|policy-map type application|control-plane ...", "monitor ...", "telemetry", "nve")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepsQoS, "class-map", "policy-map", "qos-map", "service-policy", "class")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepsIngress, "trust", "trust-map")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepPFC, "priority-flow-control", "pfc-cos")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepECN, "wred", "random-detect")
	return g
})

func linkCommands(port *mode) {
	port.On("[no] shutdown", (*reader).SetShutdown)
	port.On("[no] mtu ; <1280-65535>", (*reader).SetMTU)
	port.On("[no] speed ; <word>", (*reader).SetSpeed)
	port.On("[no] channel-group ; <word> ...", (*reader).Join)
	port.On("[no] switchport", (*reader).SetSwitched)
	port.On("switchport mode trunk", func(r *reader, l *cli.Line) { r.SetMode(fabric.Trunk, l) })
	port.On("switchport mode access", func(r *reader, l *cli.Line) { r.SetMode(fabric.Access, l) })
	port.On("no switchport mode ...", func(r *reader, l *cli.Line) { r.SetMode(fabric.Access, l) })
	port.On("[no] switchport access vlan ; <1-4094>", (*reader).SetNative)
	port.On("[no] switchport trunk allowed vlan ; <vlans>", (*reader).SetTagged)
	port.On("[no] encapsulation dot1q vlan <vlans>", (*reader).Terminate)
	port.On("[no] flowcontrol <receive|transmit> ; <on|off>", (*reader).SetFlowControl)
	port.Ignore("switchport port-security ...")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepMTU, "mtu")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepVLAN, "switchport")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepPause, "flowcontrol")
}

// bindingCommands are the same on a port and under "system qos".
func bindingCommands(m *mode) {
	for pattern, slot := range map[string]slot{
		"trust-map dscp ; <word>":                        dscpSlot,
		"trust-map dot1p ; <word>":                       dot1pSlot,
		"qos-map traffic-class ; <word> !queue":          queueSlot,
		"service-policy input type qos ; <word>":         qosSlot,
		"service-policy input type network-qos ; <word>": networkSlot,
		"service-policy output type queuing ; <word>":    queuingSlot,
	} {
		iface.Set(m, "[no] "+pattern, func(b *bindings, l *cli.Line) { b.names[slot] = iface.Setting(l.Args[0].Word, l) })
	}
	iface.Set(m, "[no] priority-flow-control ; mode ; <on|off>", func(b *bindings, l *cli.Line) { b.pfc = iface.Stated(l.Args[0].Word == "on" && !l.No, l) })
	iface.Set(m, "[no] ets ; mode ; <on|off>", func(b *bindings, l *cli.Line) { b.ets = iface.Stated(l.Args[0].Word == "on" && !l.No, l) })
	m.Ignore("service-policy input type application|control-plane ...", "priority-flow-control watchdog|deadlock ...")
	iface.Unclear(m, (*reader).DoubtSelected, fabric.StepsIngress, "trust-map", "trust")
	iface.Unclear(m, (*reader).DoubtSelected, fabric.StepPFC, "priority-flow-control", "pfc")
	iface.Unclear(m, (*reader).DoubtSelected, fabric.StepSchedule, "ets")
	iface.Unclear(m, (*reader).DoubtSelected, fabric.StepECN, "random-detect", "wred")
	iface.Unclear(m, (*reader).DoubtSelected, fabric.StepsQoS, "service-policy", "qos-map", "qos")
}

func mapCommands(top *mode) {
	dscp := top.Block("[no] trust dscp-map <word>", func(r *reader, l *cli.Line) { r.openTrustMap(&r.dscpMaps, l) })
	dscp.On("[no] qos-group <0-7> ; dscp <dscps>", (*reader).setTrustEntry)
	dot1p := top.Block("[no] trust dot1p-map <word>", func(r *reader, l *cli.Line) { r.openTrustMap(&r.dot1pMaps, l) })
	dot1p.On("[no] qos-group <0-7> ; dot1p <0-7,>", (*reader).setTrustEntry)
	for _, m := range []*mode{dscp, dot1p} {
		iface.Unclear(m, (*reader).DoubtCurrent, fabric.StepClassify, "qos-group", "")
	}

	queues := top.Block("[no] qos-map traffic-class <word>", (*reader).openQueueMap)
	queues.Ignore("queue <n> qos-group <0-7,> type mcast")
	queues.On("[no] queue <0-11> ; qos-group <0-7,> [type ucast]", (*reader).setQueueEntry)
	iface.Unclear(queues, (*reader).DoubtCurrent, fabric.StepQueue, "queue", "")

	wred := top.Block("[no] wred <word>", func(r *reader, l *cli.Line) {
		r.wred = iface.Define(&r.Current, &r.wreds, l.Args[0].Word, l)
	})
	wred.On("[no] random-detect ecn", func(r *reader, l *cli.Line) { r.wred.ECN = iface.Stated(!l.No, l) })
	wred.On("[no] random-detect [color green] ; minimum-threshold <n> maximum-threshold <n> [drop-probability <0-100>]", func(r *reader, l *cli.Line) {
		r.wred.Thresholds = iface.Setting(iface.Thresholds(l.Args[:3], fabric.KB), l)
	})
	wred.Ignore("random-detect color yellow|red ...", "random-detect weight ...")
	iface.Unclear(wred, (*reader).DoubtCurrent, fabric.StepECN, "random-detect", "")
}

func classMapCommands(top *mode) {
	open := func(kind policyKind) func(*reader, *cli.Line) {
		return func(r *reader, l *cli.Line) {
			r.classMap = iface.Define(&r.Current, &r.classMaps[kind], l.Args[0].Word, l)
		}
	}
	matchNumbers := func(r *reader, l *cli.Line) { r.classMap.numbers = iface.Amend(r.classMap.numbers, l.Args[0].Set, l) }

	network := top.Block("[no] class-map type network-qos [match-any|match-all] <word>", open(networkPolicy))
	network.On("[no] match qos-group ; <0-7,>", matchNumbers)
	iface.Unclear(network, (*reader).DoubtCurrent, fabric.StepPFC, "match", "")

	queuing := top.Block("[no] class-map type queuing [match-any|match-all] <word>", open(queuingPolicy))
	queuing.On("[no] match queue ; <0-11,>", matchNumbers)
	iface.Unclear(queuing, (*reader).DoubtCurrent, fabric.StepsEgress, "match", "")

	qos := top.Block("[no] class-map [type qos] [match-any|match-all] <word>", open(qosPolicy))
	qos.On("[no] match [ip|ip-any] dscp ; <dscps>", func(r *reader, l *cli.Line) { r.classMap.MatchDSCP(l) })
	qos.On("[no] match cos ; <0-7,>", func(r *reader, l *cli.Line) { r.classMap.MatchPCP(l) })
	iface.Unclear(qos, (*reader).DoubtCurrent, fabric.StepsIngress, "match", "")
	for _, m := range []*mode{network, queuing, qos} {
		m.Ignore("description ...")
	}
}

func policyMapCommands(top *mode) {
	classOf := func(pattern string, kind policyKind, steps fabric.Step) *mode {
		policy := top.Block("[no] policy-map "+pattern+" <word>", func(r *reader, l *cli.Line) {
			r.policy = iface.Define(&r.Current, &r.policies[kind], l.Args[0].Word, l)
		})
		class := policy.Block("[no] class <word>", (*reader).openClass)
		policy.Ignore("description ...")
		iface.Unclear(policy, (*reader).DoubtCurrent, steps, "class", "")
		return class
	}

	network := classOf("type network-qos", networkPolicy, fabric.StepPFC)
	network.On("[no] pause [buffer-size <n> pause-threshold <n> resume-threshold <n>]", func(r *reader, l *cli.Line) { r.class.pause = !l.No })
	network.On("[no] pfc-cos ; <0-7,>", func(r *reader, l *cli.Line) {
		if !l.No {
			r.class.cos.Value = 0
		}
		r.class.cos = iface.Stated(iface.Amend(r.class.cos.Value, l.Args[0].Set, l), l)
	})
	network.Ignore("queue-limit ...")
	iface.Unclear(network, (*reader).DoubtCurrent, fabric.StepPFC, "pause", "pfc-cos", "")

	queuing := classOf("type queuing", queuingPolicy, fabric.StepsEgress)
	queuing.On("[no] bandwidth ; percent ; <0-100>", func(r *reader, l *cli.Line) {
		iface.SetShare(&r.class.share, fabric.Share{Weight: uint16(l.Args[0].N)}, l)
	})
	queuing.On("[no] priority", func(r *reader, l *cli.Line) { iface.SetShare(&r.class.share, fabric.Share{Strict: true}, l) })
	queuing.On("[no] random-detect ; <word>", func(r *reader, l *cli.Line) { r.class.wred = iface.Setting(l.Args[0].Word, l) })
	queuing.Ignore("queue-limit ...", "shape ...")
	iface.Unclear(queuing, (*reader).DoubtCurrent, fabric.StepSchedule, "bandwidth", "priority")
	iface.Unclear(queuing, (*reader).DoubtCurrent, fabric.StepECN, "random-detect")
	iface.Unclear(queuing, (*reader).DoubtCurrent, fabric.StepsEgress, "")

	qos := classOf("[type qos]", qosPolicy, fabric.StepsIngress)
	qos.On("[no] set qos-group ; <0-7>", func(r *reader, l *cli.Line) { r.class.group = iface.Setting(fabric.Class(l.Args[0].N), l) })
	qos.Ignore("police ...", "set color ...")
	iface.Unclear(qos, (*reader).DoubtCurrent, fabric.StepsIngress, "set", "trust dot1p|dscp|diffserv", "")
}

func (r *reader) setDefaultMTU(l *cli.Line) {
	if r.defaultMTU = (fabric.Fact[int]{}); l.Default && l.Args[0].Given {
		r.defaultMTU = iface.Stated(l.Args[0].N, l)
	}
}

// breakOut takes a port's numbers and a mode such as "25g-4x".
func (r *reader) breakOut(l *cli.Line) {
	speed, _, _ := strings.Cut(l.Args[1].Word, "-")
	if r.laneSpeeds == nil {
		r.laneSpeeds = map[string]fabric.Speed{}
	}
	r.laneSpeeds["ethernet"+l.Args[0].Word], _ = fabric.ParseSpeed(speed)
}

func (r *reader) joinVirtualNetwork(l *cli.Line) {
	for _, port := range l.Args[0].Ports {
		iface.ChangeVLANs(&r.Open(port, l).Tagged, l.Args[1].Spans, !l.No, l)
	}
}

func (r *reader) openTrustMap(table *cli.Table[trustMap], l *cli.Line) {
	if r.trustMap = iface.Define(&r.Current, table, l.Args[0].Word, l); r.trustMap == nil {
		return
	}
	if r.trustMap.Line == iface.LineOf(l) {
		fabric.Fill(r.trustMap.classes[:], fabric.Assume(fabric.Class(0), r.trustMap.Line))
	}
}

func (r *reader) setTrustEntry(l *cli.Line) {
	setEntry(r.trustMap.classes[:], fabric.Class(l.Args[0].N), l, func(int) fabric.Fact[fabric.Class] { return iface.Stated(fabric.Class(0), l) })
}

func (r *reader) openQueueMap(l *cli.Line) {
	if r.queueMap = iface.Define(&r.Current, &r.queueMaps, l.Args[0].Word, l); r.queueMap == nil {
		return
	}
	if r.queueMap.Line == iface.LineOf(l) {
		for group := range numGroups {
			r.queueMap.queues[group] = r.unmappedQueue(group)
		}
	}
}

// unmappedQueue is the queue of a qos-group that the open map leaves out. No manual states it.
func (r *reader) unmappedQueue(group int) fabric.Fact[fabric.Queue] {
	return fabric.Fact[fabric.Queue]{Value: fabric.Queue(group), Basis: fabric.Likely, Line: r.queueMap.Line}
}

func (r *reader) setQueueEntry(l *cli.Line) {
	setEntry(r.queueMap.queues[:numGroups], fabric.Queue(l.Args[0].N), l, r.unmappedQueue)
}

// setEntry follows "VALUE LIST". Its negation unmaps the list or, without one, all that has the value.
func setEntry[T comparable](table []fabric.Fact[T], value T, l *cli.Line, unmapped func(int) fabric.Fact[T]) {
	list := l.Args[1]
	if !l.No {
		iface.Assign(table, list.Set, iface.Stated(value, l))
		return
	}
	for n, entry := range table {
		if entry.Value == value && (list.Set.Has(n) || !list.Given) {
			table[n] = unmapped(n)
		}
	}
}

func (r *reader) openClass(l *cli.Line) {
	if r.class = r.policy.classes.Define(l, l.Args[0].Word); r.class != nil && r.class.name.Line == 0 {
		r.class.name = iface.Stated(l.Args[0].Word, l)
	}
}
