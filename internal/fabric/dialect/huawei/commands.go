package huawei

import (
	"cmp"
	"strings"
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
	top := &g.Mode
	top.On("sysname <word>", (*reader).SetHostname)

	port := top.Block("[no] interface [range] <ports> [mode l2]", (*reader).Select)
	top.Opens("port-group group-member <ports>", port, (*reader).Select)
	top.Opens("[no] port-group <word>", port, (*reader).openGroup)
	top.On("clear configuration interface <ports>", func(r *reader, l *cli.Line) {
		l.No = true
		r.Select(l)
	})
	port.On("clear configuration this", func(r *reader, l *cli.Line) {
		for _, i := range r.Each(l) {
			i.Reset(l)
		}
	})
	port.On("[no] group-member <ports>", (*reader).changeGroup)
	iface.Unclear(port, (*reader).DoubtAll, fabric.StepsPort, "group-member")
	linkCommands(port)
	bindingCommands(port)
	// A traffic policy on a VLAN or its interface reaches ports that the file does not list.
	top.Block("vlan|bridge-domain <n>", nil).On("traffic-policy <word> inbound ...", (*reader).applyEverywhere)
	top.SkipAfter("interface [range] <word> ...", (*reader).SelectOther)

	dcbCommands(top)
	domainCommands(top)
	ecnCommands(top)
	trafficPolicyCommands(top)
	top.Skip("acl ...", "aaa", "bgp|ospf|isis ...", "user-interface ...", "route-policy ...", "dfs-group ...",
		"qos group ...", "traffic classifier ...", "rail-group ...", "observe-port ...")
	top.Ignore("qos buffer|burst-mode|car|statistics|micro-burst|queue-alarm|traffic-policy|hpc ...",
		"qos queue statistics ...")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepPFC, "dcb pfc")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepECN, "drop-profile")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepsIngress, "diffserv", "trust", "ip-dscp-inbound")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepsQoS, "dcb", "qos")
	return g
})

func linkCommands(port *mode) {
	port.On("[no] shutdown", (*reader).SetShutdown)
	port.On("[no] jumboframe enable ; <1518-16000> [<n>]", (*reader).SetMTU)
	port.On("[no] speed ; <word>", (*reader).SetSpeed)
	port.On("[no] eth-trunk ; <word>", (*reader).Join)
	port.On("[no] trunkport <ports>", (*reader).AddMembers)
	port.On("[no] portswitch", (*reader).SetSwitched)
	port.On("port link-type trunk|hybrid", func(r *reader, l *cli.Line) { r.SetMode(fabric.Trunk, l) })
	port.On("port link-type access|dot1q-tunnel", func(r *reader, l *cli.Line) { r.SetMode(fabric.Access, l) })
	port.On("no port link-type ...", func(r *reader, l *cli.Line) { r.SetMode(fabric.Access, l) })
	for _, list := range []string{"trunk allow-pass", "hybrid tagged"} {
		port.On("[no] port "+list+" vlan <vlans>", (*reader).SetTagged)
		port.On("[no] port "+list+" vlan all", func(r *reader, l *cli.Line) { r.Tag(iface.EveryVLAN(), !l.No, l) })
	}
	port.On("port hybrid untagged vlan <vlans>", func(r *reader, l *cli.Line) { r.Tag(l.Args[0].Spans, false, l) })
	port.On("[no] port trunk pvid vlan ; <1-4094>", (*reader).SetNative)
	port.On("[no] encapsulation dot1q vid <vlans>", (*reader).Terminate)
	port.On("[no] dot1q termination vid <vlans>", (*reader).Terminate)
	port.On("[no] flow-control [<input|output>]", (*reader).setFlowControl)
	port.Ignore("port hybrid pvid ...", "port hybrid untagged vlan <vlans>")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepMTU, "jumboframe")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepVLAN, "port link-type|trunk|hybrid")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepPause, "flow-control")
	iface.Unclear(port, (*reader).DoubtAll, fabric.StepsIngress|fabric.StepMTU|fabric.StepVLAN, "trunkport")
}

func bindingCommands(port *mode) {
	iface.Set(port, "[no] trust upstream ; <word>", func(b *bindings, l *cli.Line) {
		b.domain = iface.Setting(l.Args[0].Word, l)
	})
	iface.Set(port, "[no] trust ; dscp", func(b *bindings, l *cli.Line) {
		b.trust = iface.Setting(fabric.TrustDSCP, l)
	})
	iface.Set(port, "[no] trust 8021p [outer|inner]", func(b *bindings, l *cli.Line) {
		b.trust = iface.Setting(fabric.TrustPCP, l)
	})
	iface.Set(port, "[no] dcb pfc enable [<word>] [mode <manual|auto>]", func(b *bindings, l *cli.Line) {
		b.pfc = iface.Setting(cmp.Or(l.Args[0].Word, builtIn), l)
		b.negotiated = l.Args[1].Word == "auto"
	})
	iface.Set(port, "[no] dcb ets enable ; <word>", func(b *bindings, l *cli.Line) {
		b.ets = iface.Setting(l.Args[0].Word, l)
	})
	iface.Set(port, "[no] qos queue <0-7> wred ; <word>", func(b *bindings, l *cli.Line) {
		b.queues[l.Args[0].N].wred = iface.Setting(l.Args[1].Word, l)
	})
	iface.Set(port, "[no] qos queue <0-7> ecn", func(b *bindings, l *cli.Line) {
		b.queues[l.Args[0].N].ecn = iface.Stated(!l.No, l)
	})
	iface.Set(port, "[no] qos queue <0-7> drr|wrr ; weight ; <0-127>", func(b *bindings, l *cli.Line) {
		b.queues[l.Args[0].N].weight = iface.Setting(uint16(l.Args[1].N), l)
	})
	iface.Set(port, "[no] qos <pq|drr|wrr|lpq> ; <0-7,> [<pq|drr|wrr|lpq> <0-7,>] [<pq|drr|wrr|lpq> <0-7,>]",
		(*bindings).setDisciplines)
	iface.Set(port, "[no] traffic-policy <word> inbound ...", func(b *bindings, l *cli.Line) {
		b.policies = applyPolicy(b.policies, l)
	})
	port.Ignore("dcb pfc buffer|deadlock|deadlock-detect|deadlock-recovery|uplink ...",
		"dcb compliance|app-profile ...", "traffic-policy <word> outbound ...",
		"qos buffer|buffer-monitoring|burst-mode|car|lr|phb|micro-burst|statistics ...",
		"qos queue <n> shaping|buffer-monitoring|length|statistics ...")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepsIngress, "trust", "traffic-policy")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepPFC, "dcb pfc|abs-pfc", "abs-pfc")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepSchedule, "dcb ets", "qos pq|drr|wrr|lpq|schedule-profile")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepsEgress, "qos queue")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepsQoS, "dcb", "qos")
}

func dcbCommands(top *mode) {
	top.On("[no] dcb pfc global disable", func(r *reader, l *cli.Line) { r.pfcOff = iface.Setting(true, l) })
	top.On("[no] dcb pfc dscp-mapping enable [slot <word>]", func(r *reader, l *cli.Line) {
		r.dscpMapping[l.Args[0].Word] = !l.No
	})
	top.Skip("dcb pfc uplink group ...", "dcb app-profile ...")
	top.Ignore("dcb pfc buffer|deadlock|deadlock-detect|deadlock-recovery <word> ...")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepPFC, "dcb pfc enable")

	pfc := top.Block("[no] dcb pfc [<word>]", func(r *reader, l *cli.Line) {
		r.pfcProfile = iface.Define(&r.Current, &r.pfcProfiles, cmp.Or(l.Args[0].Word, builtIn), l)
	})
	pfc.On("[no] priority <0-7,>", (*reader).changePriorities)
	pfc.Ignore("priority <0-7,> deadlock-detect|deadlock-recovery|turn-off|deadlock ...", "description ...")
	iface.Unclear(pfc, (*reader).DoubtCurrent, fabric.StepPFC, "priority", "")

	ets := top.Block("[no] dcb ets-profile <word>", func(r *reader, l *cli.Line) {
		r.etsProfile = iface.Define(&r.Current, &r.etsProfiles, l.Args[0].Word, l)
	})
	ets.On("[no] priority-group <0-15> queue <0-7,>", func(r *reader, l *cli.Line) {
		iface.Assign(r.etsProfile.groupOf[:], l.Args[1].Set, iface.Setting(l.Args[0].N, l))
	})
	ets.On("[no] priority-group <0-15> drr ; weight ; <0-100>", func(r *reader, l *cli.Line) {
		r.etsProfile.shares[l.Args[0].N] = iface.Setting(fabric.Share{Weight: uint16(l.Args[1].N)}, l)
	})
	ets.On("[no] priority-group <0-15> pq", func(r *reader, l *cli.Line) {
		r.etsProfile.shares[l.Args[0].N] = iface.Setting(fabric.Share{Strict: true}, l)
	})
	ets.Ignore("priority-group <n>", "priority-group <n> shaping|renumber ...", "queue <0-7,> pq|lpq|drr|shaping ...")
	iface.Unclear(ets, (*reader).DoubtCurrent, fabric.StepSchedule, "priority-group", "")
}

func domainCommands(top *mode) {
	domain := top.Block("[no] diffserv domain <word>", func(r *reader, l *cli.Line) {
		r.domain = iface.Define(&r.Current, &r.domains, l.Args[0].Word, l)
		if r.domain != nil {
			r.domain.setDefaults()
		}
	})
	behaviour := " ; phb <" + strings.Join(behaviours(), "|") + "> [green|yellow|red]"
	domain.On("[no] ip-dscp-inbound <dscps>"+behaviour, func(r *reader, l *cli.Line) {
		setBehaviour(r.domain.dscp[:], dscpsPerClass, l)
	})
	domain.On("[no] 8021p-inbound <0-7,>"+behaviour, func(r *reader, l *cli.Line) {
		setBehaviour(r.domain.pcp[:], 1, l)
	})
	domain.Ignore("ip-dscp-outbound|8021p-outbound|mpls-exp-inbound|mpls-exp-outbound ...", "description ...")
	iface.Unclear(domain, (*reader).DoubtCurrent, fabric.StepClassify, "ip-dscp-inbound", "8021p-inbound", "")
}

func ecnCommands(top *mode) {
	top.On("[no] qos ecn [enable]", func(r *reader, l *cli.Line) { r.ecnOff = iface.Stated(l.No, l) })
	drop := top.Block("[no] drop-profile <word>", func(r *reader, l *cli.Line) {
		r.dropProfile = iface.Define(&r.Current, &r.dropProfiles, l.Args[0].Word, l)
	})
	const limits = " ; [<buffer-size|> [<cell|>]] low-limit <n> high-limit <n> discard-percentage <0-100>"
	drop.On("[no] ecn"+limits, func(r *reader, l *cli.Line) { r.dropProfile.ecn = limitsOf(l) })
	drop.On("[no] color green"+limits, func(r *reader, l *cli.Line) { r.dropProfile.green = limitsOf(l) })
	drop.Ignore("color yellow|red|non-tcp ...")
	iface.Unclear(drop, (*reader).DoubtCurrent, fabric.StepECN, "ecn", "color", "")

	ai := top.Block("[no] ai-service", (*reader).removeAI).Block("[no] ai-ecn", (*reader).removeAI)
	ai.On("[no] ai-ecn enable", func(r *reader, l *cli.Line) { r.ai = iface.Setting(true, l) })
	ai.On("[no] assign queue ; <0-7,> ...", func(r *reader, l *cli.Line) {
		r.aiQueues = iface.Amend(r.aiQueues, l.Args[0].Set, l)
	})
	top.SkipAfter("low-latency fabric", func(r *reader, l *cli.Line) { r.lowLatency = iface.Setting(true, l) })
}

// trafficPolicyCommands adds the commands that tell whether a policy can change a packet's priority.
func trafficPolicyCommands(top *mode) {
	behavior := top.Block("[no] traffic behavior <word>", func(r *reader, l *cli.Line) {
		r.behavior = iface.Define(&r.Current, &r.behaviors, l.Args[0].Word, l)
	})
	behavior.On("[no] remark local-precedence|dscp|8021p ...", func(r *reader, l *cli.Line) {
		if !l.No {
			r.behavior.remark = iface.Stated(l.Quote(), l)
		}
	})
	policy := top.Block("[no] traffic policy <word> ...", func(r *reader, l *cli.Line) {
		r.policy = iface.Define(&r.Current, &r.policies, l.Args[0].Word, l)
	})
	policy.On("[no] classifier <word> ; behavior <word> ...", func(r *reader, l *cli.Line) {
		*r.policy.behaviors.Open(l.Args[0].Word) = iface.Setting(l.Args[1].Word, l)
	})
	top.On("[no] traffic-policy <word> global [slot <word>] inbound ...", (*reader).applyEverywhere)
}
