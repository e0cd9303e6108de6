package entsonic

import (
	"sync"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// A mode is the top level of the command line, or one kind of block.
type mode = cli.Mode[*reader]

// grammar has the commands that are read. Package cli explains their patterns.
var grammar = sync.OnceValue(func() *cli.Grammar[*reader] {
	g := cli.NewGrammar[*reader](kinds())
	g.Intercept = (*reader).readShown
	top := &g.Mode
	top.On("hostname <word>", (*reader).SetHostname)
	top.On("[no] roce enable [force-defaults|{force-defaults}] [pfc-priority <0-7,>] [force-defaults]",
		(*reader).enableRoCE)

	port := top.Block("[no] interface [range] [create] <ports> [mode <word>] [min-links <n>] [fast_rate] [fallback]",
		(*reader).selectPorts)
	linkCommands(port)
	bindingCommands(port)
	vtepCommands(top.Block("[no] interface vxlan <word>", (*reader).openVTEP))
	top.On("interface breakout port <word> mode <word>", (*reader).breakOut)
	top.SkipAfter("interface [range] <word> ...", (*reader).SelectOther)

	mapCommands(top)
	schedulerCommands(top)
	wredCommands(top)
	top.Block("line ...", nil).Ignore("service-policy ...")
	top.Skip("router ...", "route-map ...", "ip|ipv6|mac access-list ...", "hardware", "mclag domain ...",
		"class-map ...", "qos map tc-dscp|tc-dot1p ...")
	flowPolicyCommands(top)
	top.Ignore("priority-flow-control watchdog ...")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepPFC, "priority-flow-control")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepsQoS, "roce", "qos", "qos-map")
	return g
})

func linkCommands(port *mode) {
	port.On("[no] shutdown", (*reader).SetShutdown)
	port.On("[no] mtu ; <68-9216>", (*reader).SetMTU)
	port.On("[no] speed ; <word> ...", (*reader).SetSpeed)
	port.On("[no] channel-group ; <word> ...", (*reader).Join)
	port.On("[no] switchport access vlan ; <1-4094>", (*reader).SetNative)
	port.On("[no] switchport trunk allowed vlan ; [add] <vlans>", (*reader).SetTagged)
	port.On("switchport trunk allowed vlan remove <vlans>", func(r *reader, l *cli.Line) {
		r.Tag(l.Args[0].Spans, false, l)
	})
	port.On("switchport trunk allowed vlan <all|none|except> [<vlans>]", func(r *reader, l *cli.Line) {
		r.Tag(iface.EveryVLAN(), l.Args[0].Word != "none", l)
		r.Tag(l.Args[1].Spans, false, l)
	})
	port.On("[no] encapsulation dot1q vlan-id <vlans>", (*reader).Terminate)
	port.On("switchport vlan-mapping <word> ...", func(r *reader, l *cli.Line) {
		if id, ok := cli.Number(l.Args[0].Word); ok { // The first VLAN is the tag on the wire.
			r.Tag(iface.OneVLAN(id), true, l)
		}
	})
	port.Ignore("switchport l2proto-tunnel|port-security ...")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepMTU, "mtu")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepVLAN, "switchport")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepPause, "flowcontrol", "flow-control")
}

func bindingCommands(port *mode) {
	for kind, syntax := range mapSyntaxes() {
		iface.Set(port, "[no] qos-map "+syntax.name+" ; <word>", func(b *bindings, l *cli.Line) {
			b.maps[kind] = bound(l.Args[0].Word, l)
		})
	}
	iface.Set(port, "[no] scheduler-policy ; <word>", func(b *bindings, l *cli.Line) {
		b.scheduler = bound(l.Args[0].Word, l)
	})
	iface.Set(port, "[no] queue <0-7,> wred-policy|wred-profile ; <word>", (*bindings).bindWRED)
	iface.Set(port, "[no] priority-flow-control|pfc priority ; <0-7,>", (*bindings).changePFC)
	iface.Set(port, "[no] service-policy type qos in ; <word>", func(b *bindings, l *cli.Line) {
		b.policy = iface.Setting(l.Args[0].Word, l)
	})
	port.Ignore("priority-flow-control|pfc watchdog|asymmetric ...", "qos-map tc-dscp|tc-dot1p ...",
		"queue <n> buffer-profile ...", "service-policy ...")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepPFC, "priority-flow-control", "pfc")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepSchedule, "scheduler-policy")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepSchedule|fabric.StepECN, "queue")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepsQoS, "qos-map", "qos")
}

func vtepCommands(vtep *mode) {
	vtep.On("[no] qos-mode ; <uniform|pipe> ...", func(r *reader, l *cli.Line) {
		r.uniform = iface.Stated(l.Args[0].Word == "uniform" && !l.No, l)
	})
	iface.Set(vtep, "[no] queue <0-7,> wred-policy|wred-profile ; <word>", (*bindings).bindWRED)
	iface.Unclear(vtep, (*reader).DoubtSelected, fabric.StepVXLAN, "qos-mode")
	iface.Unclear(vtep, (*reader).DoubtSelected, fabric.StepECN, "queue")
}

func mapCommands(top *mode) {
	for kind, syntax := range mapSyntaxes() {
		m := top.Block("[no] qos map "+syntax.name+" <word>", func(r *reader, l *cli.Line) {
			r.qosMap = iface.Define(&r.Current, &r.maps[kind], l.Args[0].Word, l)
			if r.qosMap != nil {
				r.qosMap.whole = true
			}
		})
		keys := "<0-7,>"
		if mapKind(kind) == dscpToClass {
			keys = "<dscps>"
		}
		if syntax.steps == fabric.StepPFC { // Both maps to priority groups take either keyword.
			syntax.value = "priority-group|pg"
		}
		m.On("[no] "+syntax.key+" "+keys+" ; "+syntax.value+" <0-7>", func(r *reader, l *cli.Line) {
			iface.Assign(r.qosMap.entries[:], l.Args[0].Set, iface.Setting(uint8(l.Args[1].N), l))
		})
		iface.Unclear(m, (*reader).DoubtCurrent, syntax.steps, syntax.key, "")
	}
}

func schedulerCommands(top *mode) {
	policy := top.Block("[no] qos scheduler-policy <word>", func(r *reader, l *cli.Line) {
		r.openScheduler(l.Args[0].Word, l)
	})
	queue := policy.Block("[no] queue <0-47>", func(r *reader, l *cli.Line) { r.openQueue(l.Args[0].N, l) })
	queue.On("[no] type ; <strict|dwrr|wrr>", func(r *reader, l *cli.Line) {
		r.queue.strict = iface.Setting(l.Args[0].Word == "strict", l)
	})
	queue.On("[no] weight ; <0-127>", func(r *reader, l *cli.Line) {
		r.queue.weight = iface.Setting(uint16(l.Args[0].N), l)
	})
	queue.Ignore("cir|cbs|pir|pbs|meter-type ...")
	policy.Skip("port")
	iface.Unclear(queue, (*reader).DoubtCurrent, fabric.StepSchedule, "type", "weight", "")
	iface.Unclear(policy, (*reader).DoubtCurrent, fabric.StepSchedule, "queue", "")
}

func wredCommands(top *mode) {
	wred := top.Block("[no] qos wred-policy <word>", func(r *reader, l *cli.Line) { r.openWRED(l.Args[0].Word, l) })
	const limits = "minimum-threshold <n> maximum-threshold <n> [drop-probability <0-100>]"
	wred.On("[no] green ; "+limits, func(r *reader, l *cli.Line) {
		r.wred.Thresholds = iface.Setting(iface.Thresholds(l.Args[:3], fabric.KB), l)
	})
	wred.On("[no] ecn ; <word>", func(r *reader, l *cli.Line) { r.setECN(l.Args[0].Word, l) })
	wred.Ignore("yellow|red ...")
	iface.Unclear(wred, (*reader).DoubtCurrent, fabric.StepECN, "green", "ecn", "")
}

// flowPolicyCommands adds the commands that tell whether a flow-based policy can change a packet's class.
func flowPolicyCommands(top *mode) {
	policy := top.Block("[no] policy-map <word> type qos", func(r *reader, l *cli.Line) {
		r.policy = iface.Define(&r.Current, &r.policies, l.Args[0].Word, l)
	})
	policy.Block("class ...", nil).On("set traffic-class|dscp|pcp ...", func(r *reader, l *cli.Line) {
		r.policy.remark = iface.Stated(l.Quote(), l)
	})
	top.Skip("policy-map ...")
	top.On("[no] service-policy type qos in ; <word>", func(r *reader, l *cli.Line) {
		r.everywhere = iface.Setting(l.Args[0].Word, l)
	})
}
