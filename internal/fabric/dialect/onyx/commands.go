package onyx

import (
	"sync"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

type mode = cli.Mode[*reader]

const stepsClass = fabric.StepQueue | fabric.StepSchedule | fabric.StepECN

var grammar = sync.OnceValue(func() *cli.Grammar[*reader] {
	g := cli.NewGrammar[*reader](kinds())
	top := &g.Mode
	top.On("hostname <word>", (*reader).SetHostname)
	top.On("no cli default prefix-modes ...", func(r *reader, _ *cli.Line) { r.hasHeader = true })
	port := top.Block("[no] interface <ports> >>", (*reader).Select)
	top.SkipAfter("interface <word> ...", (*reader).SelectOther)
	linkCommands(port)
	qosCommands(port)

	top.On("[no] roce [<lossless|semi-lossless|lossy>]", func(r *reader, l *cli.Line) { r.preset = iface.Setting(l.Args[0].Word, l) })
	top.On("[no] dcb priority-flow-control enable [force]", func(r *reader, l *cli.Line) { r.pfc = iface.Stated(!l.No, l) })
	top.On("dcb priority-flow-control disable [force]", func(r *reader, l *cli.Line) { r.pfc = iface.Stated(false, l) })
	top.On("[no] dcb priority-flow-control priority <0-7,> ; enable", func(r *reader, l *cli.Line) {
		iface.Assign(r.priorities[:], l.Args[0].Set, iface.Stated(!l.No, l))
	})
	top.On("[no] traffic pool <word> ; type <lossless|lossy|lossy-mc>", func(r *reader, l *cli.Line) {
		if pool := r.pools.Define(l, l.Args[0].Word); pool != nil {
			pool.lossless = l.Args[1].Word == "lossless"
		}
	})
	top.On("[no] traffic pool <word> map switch-priority ; <0-7,>", func(r *reader, l *cli.Line) {
		pool := r.pools.Open(l.Args[0].Word)
		pool.priorities = iface.Stated(iface.Amend(pool.priorities.Value, l.Args[1].Set, l), l)
	})
	top.On("[no] advanced buffer management ...", func(r *reader, l *cli.Line) { r.ownBuffers = iface.Setting(true, l) })
	top.Ignore("traffic pool <word> memory ...", "dcb application-priority ...")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepSchedule, "dcb ets")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepPFC, "dcb", "traffic pool")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepsQoS, "roce", "qos", "traffic-class")
	return g
})

func linkCommands(port *mode) {
	port.On("[no] shutdown", (*reader).SetShutdown)
	port.On("[no] mtu ; <1500-9216> [force]", (*reader).SetMTU)
	port.On("[no] speed ; <word> ...", (*reader).SetSpeed)
	port.On("[no] channel-group ; <word> ...", (*reader).Join)
	port.On("[no] mlag-channel-group ; <word> ...", func(r *reader, l *cli.Line) {
		channel := iface.Setting(r.Kinds.Spell("mpo"+l.Args[0].Word), l).Value
		for _, i := range r.Each(l) {
			i.Channel = channel
		}
	})
	port.On("[no] switchport [force]", (*reader).SetSwitched)
	port.On("[no] switchport mode ; <trunk|hybrid|access|access-dcb|dot1q-tunnel>", func(r *reader, l *cli.Line) {
		word := iface.Setting(l.Args[0].Word, l).Value
		for _, i := range r.Each(l) {
			if i.Mode = iface.Stated(fabric.Access, l); word == "trunk" || word == "hybrid" {
				i.Mode.Value = fabric.Trunk
			}
			// A hybrid port starts with no tagged VLAN, and a trunk with all.
			if word == "hybrid" && !i.QoS.hybrid {
				i.Tagged = iface.Stated(new(fabric.VLANSet), l)
			} else if word != "hybrid" && i.QoS.hybrid {
				i.Tagged = fabric.Fact[*fabric.VLANSet]{}
			}
			i.QoS.hybrid = word == "hybrid"
		}
	})
	port.On("[no] switchport trunk|hybrid allowed-vlan "+iface.AllowedVLANs, (*reader).SetAllowed)
	port.On("[no] switchport access vlan ; <1-4094>", (*reader).SetNative)
	port.On("[no] flowcontrol <receive|send> ; <on|off> [force]", (*reader).SetFlowControl)
	port.Ignore("description ...", "switchport voice ...")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepMTU, "mtu")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepVLAN, "switchport")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepPause, "flowcontrol")
}

func qosCommands(port *mode) {
	iface.Set(port, "[no] qos trust ; <port|l2|l3|both>", func(s *settings, l *cli.Line) {
		trust := fabric.TrustNone
		switch l.Args[0].Word {
		case "l2":
			trust = fabric.TrustPCP
		case "l3":
			trust = fabric.TrustDSCP
		case "both":
			trust = fabric.TrustBoth
		}
		s.trust = iface.Setting(trust, l)
	})
	iface.Set(port, "[no] qos map dscp <dscps> ; [to] switch-priority ; <0-7>", func(s *settings, l *cli.Line) {
		iface.Assign(table(&s.dscp)[:], l.Args[0].Set, iface.Setting(fabric.Class(l.Args[1].N), l))
	})
	port.Ignore("qos map pcp <0-7,> dei 1 ...", "qos rewrite|default ...")
	iface.Set(port, "[no] qos map pcp <0-7,> [dei <0-1,>] ; [to] switch-priority ; <0-7>", func(s *settings, l *cli.Line) {
		iface.Assign(table(&s.pcp)[:], l.Args[0].Set, iface.Setting(fabric.Class(l.Args[2].N), l))
	})
	iface.Set(port, "[no] dcb priority-flow-control mode ; <on|off|auto> [force]", func(s *settings, l *cli.Line) {
		if s.pfc = iface.Stated(l.Args[0].Word, l); l.No {
			s.pfc.Value = "off"
		}
	})
	iface.Set(port, "no dcb priority-flow-control mode force", func(s *settings, l *cli.Line) { s.pfc = iface.Stated("off", l) })
	iface.Set(port, "ingress-buffer <word> map pool <word> type lossless ...", func(s *settings, _ *cli.Line) { s.hasHeadroom = true })
	classCommands(port.Block("traffic-class <0-7> >>", func(r *reader, l *cli.Line) { r.class = l.Args[0].N }))
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepsIngress, "qos")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepPFC, "dcb priority-flow-control mode")
	iface.Unclear(port, (*reader).DoubtSelected, stepsClass, "traffic-class")
}

// table makes a port's own table when it is first needed.
func table[T any](own **T) *T {
	if *own == nil {
		*own = new(T)
	}
	return *own
}

func classCommands(m *mode) {
	on := func(pattern string, set func(s *settings, class int, l *cli.Line)) {
		m.On(pattern, func(r *reader, l *cli.Line) {
			for _, i := range r.Each(l) {
				set(&i.QoS, r.class, l)
			}
		})
	}
	on("[no] bind switch-priority <0-7,>", func(s *settings, class int, l *cli.Line) {
		iface.Assign(table(&s.queueOf)[:], l.Args[0].Set, iface.Setting(fabric.Queue(class), l))
	})
	share := func(s *settings, class int, l *cli.Line) {
		table(&s.queues)[class].Share = iface.Setting(fabric.Share{Strict: !l.Args[0].Given, Weight: uint16(l.Args[0].N)}, l)
	}
	on("[no] dcb ets ; wrr ; <0-100>", share)
	on("[no] dcb ets strict", share)
	on("[no] congestion-control ; <ecn|red|both> ; <minimum-absolute|minimum-relative> <n> maximum-absolute|maximum-relative <n>",
		func(s *settings, class int, l *cli.Line) {
			q := &table(&s.queues)[class]
			q.ECN, q.Thresholds = iface.Stated(!l.No && l.Args[0].Word != "red", l), fabric.Fact[fabric.Thresholds]{}
			if l.Args[1].Word == "minimum-absolute" {
				q.Thresholds = iface.Setting(iface.Thresholds(l.Args[2:5], fabric.KB), l)
				q.Thresholds.Value.Probability = 0
			}
		})
	m.Ignore("bandwidth ...")
	iface.Unclear(m, (*reader).DoubtSelected, fabric.StepQueue, "bind")
	iface.Unclear(m, (*reader).DoubtSelected, fabric.StepSchedule, "dcb ets")
	iface.Unclear(m, (*reader).DoubtSelected, fabric.StepECN, "congestion-control")
}
