package nxos

import (
	"sync"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/fabric/syntax/mqc"
)

type mode = cli.Mode[*reader]

const stepsNetwork = fabric.StepPFC | fabric.StepMTU

var grammar = sync.OnceValue(func() *cli.Grammar[*reader] {
	g := cli.NewGrammar[*reader](kinds())
	top := &g.Mode
	top.On("hostname|switchname <word>", (*reader).SetHostname)
	top.Ignore("interface breakout ...")
	port := top.Block("[no] interface [range] <ports>", (*reader).Select)
	top.SkipAfter("interface [range] <word> ...", (*reader).SelectOther)
	top.Opens("[no] port-profile [type ethernet|port-channel|interface-vlan] <word>", port, func(r *reader, l *cli.Line) { r.SelectProfile(&r.profiles, l) })
	linkCommands(port)
	bindingCommands(port)
	system := top.Block("system qos", func(r *reader, _ *cli.Line) { r.Selected = append(r.Selected[:0], &r.system) })
	bindingCommands(system)
	system.Ignore("fex ...")
	iface.Unclear(system, (*reader).DoubtSelected, fabric.StepsQoS, "")
	top.Block("vlan configuration ...", nil).On("service-policy [type qos] input ...", func(r *reader, l *cli.Line) { r.vlanPolicy = iface.LineOf(l) })
	top.On("[no] system default switchport", func(r *reader, l *cli.Line) { r.defaultRouted = iface.Stated(l.No, l) })
	top.On("[no] priority-flow-control override-interface mode off", func(r *reader, l *cli.Line) { r.pfcOff = iface.Setting(true, l) })
	top.Ignore("priority-flow-control watch-dog-interval|watch-dog|auto-restore|fixed-restore|tc-queue ...", "qos statistics", "qos shared-policer|copy ...")

	mqc.Commands(g, "set qos-group ; <0-7>")
	networkCommands(groupCommands(top, network, "network-qos", stepsNetwork))
	queuingCommands(groupCommands(top, queuing, "queuing", fabric.StepsEgress))
	top.Skip("router ...", "line ...", "control-plane", "route-map ...", "vrf context ...", "vpc domain ...", "vdc ...", "monitor ...", "role ...",
		"telemetry", "evpn", "vlan ...", "class-map|policy-map type control-plane|psp ...", "mac access-list ...", "event manager ...", "scheduler ...")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepsQoS, "class-map", "policy-map", "service-policy", "class")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepPFC, "priority-flow-control", "pause")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepECN, "random-detect")
	return g
})

func linkCommands(port *mode) {
	port.On("[no] shutdown ...", (*reader).SetShutdown)
	port.On("[no] mtu ; <576-9216>", (*reader).SetMTU)
	port.On("[no] speed ; <word> ...", (*reader).SetSpeed)
	port.On("[no] channel-group ; <word> ...", (*reader).Join)
	port.On("[no] switchport", (*reader).SetSwitched)
	port.On("switchport mode trunk", func(r *reader, l *cli.Line) { r.SetMode(fabric.Trunk, l) })
	port.On("no switchport mode ...", func(r *reader, l *cli.Line) { r.SetMode(fabric.Access, l) })
	port.On("switchport mode access|dot1q-tunnel|fex-fabric|monitor ...", func(r *reader, l *cli.Line) { r.SetMode(fabric.Access, l) })
	port.On("[no] switchport trunk allowed vlan "+iface.AllowedVLANs, (*reader).SetAllowed)
	port.On("[no] switchport trunk native vlan ; <1-4094>", (*reader).SetNative)
	iface.Set(port, "switchport access vlan ...", func(s *settings, l *cli.Line) { s.implied = iface.Stated(fabric.Access, l) })
	iface.Set(port, "ip|ipv6 address ...", func(s *settings, l *cli.Line) { s.implied = iface.Stated(fabric.Routed, l) })
	port.On("[no] encapsulation dot1q <vlans>", (*reader).Terminate)
	port.On("[no] flowcontrol <receive|send> ; <on|off|desired>", (*reader).SetFlowControl)
	iface.Set(port, "[no] state enabled", func(s *settings, l *cli.Line) { s.enabled = !l.No })
	iface.Set(port, "[no] inherit port-profile ; <word>", func(s *settings, l *cli.Line) { s.profile = iface.Setting(l.Args[0].Word, l) })
	iface.Set(port, "[no] priority-flow-control ; mode ; <on|off|auto> [send-tlv]", func(s *settings, l *cli.Line) {
		s.pfc = iface.Setting(l.Args[0].Word, l)
	})
	port.Ignore("description ...", "priority-flow-control watch-dog-interval|watch-dog|long-distance ...",
		"switchport access|priority|port-security|monitor|block|autostate|voice|vlan|isolated|host|private-vlan|virtual-ethernet-bridge|mac-learn|dot1q ...")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepMTU, "mtu")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepVLAN, "switchport")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepPause, "flowcontrol")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepPFC, "priority-flow-control")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepsIngress, "qos", "untagged cos")
}

// bindingCommands are the same on a port and under "system qos".
func bindingCommands(m *mode) {
	for slot, words := range [numSlots]string{network: "type network-qos", queuing: "type queuing output", input: "[type qos] input"} {
		iface.Set(m, "[no] service-policy "+words+" ; <word> [no-stats]", func(s *settings, l *cli.Line) {
			if !l.No || !l.Args[0].Given || l.Args[0].Word == s.policies[slot].Value {
				s.policies[slot] = iface.Setting(l.Args[0].Word, l)
			}
		})
	}
	m.Ignore("service-policy type queuing input ...", "service-policy [type qos] output ...")
	iface.Unclear(m, (*reader).DoubtSelected, fabric.StepsQoS, "service-policy")
}

// groupCommands adds the class maps and policy maps of a type that works on qos-groups, and returns the mode of a class.
func groupCommands(top *mode, kind slot, word string, steps fabric.Step) *mode {
	classMap := top.Block("[no] class-map type "+word+" [match-any|match-all] <word>", func(r *reader, l *cli.Line) {
		r.groupMap = iface.Define(&r.Current, &r.groupMaps[kind], l.Args[0].Word, l)
	})
	classMap.On("[no] match qos-group ; <0-7,>", func(r *reader, l *cli.Line) { r.groupMap.groups = iface.Amend(r.groupMap.groups, l.Args[0].Set, l) })
	classMap.On("[no] match cos ; <0-7,>", func(r *reader, l *cli.Line) {
		r.groupMap.cos = iface.Stated(iface.Amend(r.groupMap.cos.Value, l.Args[0].Set, l), l)
	})
	classMap.Ignore("description ...", "match protocol ...")
	iface.Unclear(classMap, (*reader).DoubtCurrent, steps, "match", "")

	policy := top.Block("[no] policy-map type "+word+" [match-first] <word>", func(r *reader, l *cli.Line) {
		r.policy = iface.Define(&r.Current, &r.policies[kind], l.Args[0].Word, l)
	})
	class := policy.Block("[no] class [type "+word+"] <word>", func(r *reader, l *cli.Line) {
		if r.class = r.policy.classes.Define(l, l.Args[0].Word); r.class != nil && r.class.name.Line == 0 {
			r.class.name = iface.Stated(l.Args[0].Word, l)
		}
	})
	policy.Ignore("description ...")
	iface.Unclear(policy, (*reader).DoubtCurrent, steps, "class", "")
	return class
}

func networkCommands(m *mode) {
	m.On("[no] pause ; [no-drop] [buffer-size <n> pause-threshold <n> resume-threshold <n>] [pfc-cos <0-7,>] [<receive|>]", func(r *reader, l *cli.Line) {
		r.class.pause = iface.Stated(!l.No && !l.Args[4].Given, l) // "receive" obeys pauses and sends none
		r.class.cos = l.Args[3].Set
	})
	m.On("[no] mtu ; <576-9216>", func(r *reader, l *cli.Line) { r.class.mtu = iface.Setting(l.Args[0].N, l) })
	m.On("[no] congestion-control ; [tail-drop|random-detect] ...", func(r *reader, l *cli.Line) { r.class.ecn = iface.Setting(endsWithECN(l), l) })
	m.Ignore("set cos ...", "queue-limit ...", "multicast-optimize", "dpp ...", "pause priority-group ...", "match qos-group ...")
	iface.Unclear(m, (*reader).DoubtCurrent, fabric.StepMTU, "mtu")
	iface.Unclear(m, (*reader).DoubtCurrent, fabric.StepPFC, "pause", "")
}

func endsWithECN(l *cli.Line) bool { return cli.Abbreviates(l.Words[len(l.Words)-1], "ecn") }

func queuingCommands(m *mode) {
	const unit = "<packets|bytes|kbytes|mbytes|ms|us>"
	m.On("[no] bandwidth ; [remaining] ; percent ; <0-100>", func(r *reader, l *cli.Line) {
		iface.SetShare(&r.class.share, fabric.Share{Weight: uint16(l.Args[0].N)}, l)
	})
	m.On("[no] priority [level ; <n>]", func(r *reader, l *cli.Line) { iface.SetShare(&r.class.share, fabric.Share{Strict: true}, l) })
	marks := func(r *reader, l *cli.Line) {
		r.class.ecn, r.class.thresholds = iface.Setting(endsWithECN(l), l), fabric.Fact[fabric.Thresholds]{}
	}
	m.On("random-detect minimum-threshold <n> "+unit+" maximum-threshold <n> "+unit+" [drop-probability <0-100>] [weight <n>] [cap-average] [ecn]",
		func(r *reader, l *cli.Line) {
			marks(r, l)
			r.class.thresholds = iface.ThresholdsInUnits(l)
		})
	m.Ignore("random-detect non-ecn ...", "queue-limit ...", "shape ...", "pause ...", "set cos ...", "burst-detect ...", "mtu ...")
	m.On("no random-detect ...", marks)
	m.On("random-detect [threshold burst-optimized|mesh-optimized] [ecn]", marks)
	m.On("[no] afd ; queue-desired ...", marks)
	iface.Unclear(m, (*reader).DoubtCurrent, fabric.StepSchedule, "bandwidth", "priority")
	iface.Unclear(m, (*reader).DoubtCurrent, fabric.StepECN, "random-detect", "afd")
	iface.Unclear(m, (*reader).DoubtCurrent, fabric.StepsEgress, "")
}
