package eos

import (
	"slices"
	"strings"
	"sync"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/fabric/syntax/mqc"
)

type mode = cli.Mode[*reader]

// grammar returns the commands that the reader follows. Package cli describes the patterns.
var grammar = sync.OnceValue(func() *cli.Grammar[*reader] {
	g := cli.NewGrammar[*reader](kinds)
	top := &g.Mode
	top.On("hostname <word>", (*reader).SetHostname)
	top.Block("interface defaults", nil).On("[no] mtu ; <68-65535>", func(r *reader, l *cli.Line) {
		r.defaultMTU = iface.Setting(l.Args[0].N, l)
	})
	port := top.Block("[no] interface [range] <ports>", (*reader).Select)
	top.Opens("[no] interface profile <word>", port, func(r *reader, l *cli.Line) {
		r.SelectProfile(&r.interfaceProfiles, l)
	})
	top.SkipAfter("interface [range] <word> ...", (*reader).SelectOther)
	linkCommands(port)
	qosCommands(port)
	profile := top.Block("[no] qos profile <word>", func(r *reader, l *cli.Line) { r.SelectProfile(&r.qosProfiles, l) })
	qosCommands(profile)
	iface.Unclear(profile, (*reader).DoubtSelected, fabric.StepsQoS, "")

	top.On("[no] switchport default mode ; <access|routed>", func(r *reader, l *cli.Line) {
		r.defaultRouted = iface.Stated(l.Args[0].Word == "routed" && !l.No, l)
	})
	top.Block("vlan <vlans>", func(r *reader, l *cli.Line) { r.openVLANs = slices.Clone(l.Args[0].Spans) }).
		On("trunk group <word>", func(r *reader, l *cli.Line) {
			iface.ChangeVLANs(&r.trunkGroupVLANs, r.openVLANs, true, l)
		})
	globalQoSCommands(top)
	mqc.Commands(g, "set traffic-class ; <0-7>")
	top.On("set traffic class <n>", func(r *reader, _ *cli.Line) { r.trafficPolicyClassifies = true })
	top.Skip("router ...", "management ...", "monitor ...", "mpls ...", "route-map ...", "control-plane",
		"system control-plane", "daemon ...", "event-handler ...", "mlag ...", "tap ...", "patch ...",
		"hardware tcam", "mac ...", "vrf instance <word>", "ip|ipv6 access-list ...",
		"class-map|policy-map type pbr|copp|control-plane|pdp|tapagg ...",
		"platform ...", "queue-monitor ...", "dot1x", "maintenance")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepsQoS,
		"qos", "class-map", "policy-map", "service-profile", "tx-queue", "uc-tx-queue")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepPFC, "priority-flow-control")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepECN, "random-detect")
	return g
})

// linkCommands adds the commands that an interface has and a QoS profile lacks.
func linkCommands(port *mode) {
	port.On("[no] shutdown", (*reader).SetShutdown)
	port.On("[no] mtu ; <68-65535>", (*reader).SetMTU)
	iface.Set(port, "[no] l2 mtu ; <68-65535>", func(s *settings, l *cli.Line) {
		s.l2MTU = iface.Setting(l.Args[0].N, l)
	})
	iface.Set(port, "[no] l2 mru ; <68-65535>", func(s *settings, l *cli.Line) {
		s.l2MRU = iface.Setting(l.Args[0].N, l)
	})
	port.On("[no] speed ; [forced|auto] <word> ...", (*reader).setSpeed)
	port.On("[no] channel-group ; <word> ...", (*reader).Join)
	iface.Set(port, "[no] switchport", func(s *settings, l *cli.Line) { s.routed = unlessDefault(l.No, l) })
	port.On("switchport mode trunk ...", func(r *reader, l *cli.Line) { r.SetMode(fabric.Trunk, l) })
	port.On("[no] switchport mode ; access|dot1q-tunnel|tap|tool ...", func(r *reader, l *cli.Line) {
		r.SetMode(fabric.Access, l)
	})
	port.On("[no] switchport trunk allowed vlan "+iface.AllowedVLANs, (*reader).SetAllowed)
	port.On("[no] switchport trunk native vlan ; <1-4094>", (*reader).SetNative)
	port.On("[no] switchport trunk native vlan tag", (*reader).TagNative)
	iface.Set(port, "switchport trunk group <word>", func(s *settings, _ *cli.Line) { s.inTrunkGroup = true })
	port.On("[no] encapsulation dot1q vlan <vlans>", (*reader).Terminate)
	port.On("[no] flowcontrol <receive|send> ; <on|off|desired>", (*reader).SetFlowControl)
	iface.Set(port, "[no] profile ; <word>", func(s *settings, l *cli.Line) {
		s.interfaceProfile = iface.Setting(l.Args[0].Word, l)
	})
	port.On("command ...", (*reader).doubtProfileCommand)
	iface.Set(port, "[no] traffic-policy input ; <word>", func(s *settings, l *cli.Line) {
		s.trafficPolicy = iface.Setting(l.Args[0].Word, l)
	})
	iface.Set(port, "[no] service-profile ; <word>", func(s *settings, l *cli.Line) {
		s.qosProfile = iface.Setting(l.Args[0].Word, l)
	})
	port.Ignore("description ...", "flow tracker ...",
		"switchport access|port-security|phone|pvlan|backup|backup-link|source-interface|dot1q|tap|tool|vlan|mac ...",
		"switchport trunk private-vlan|group ...")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepMTU, "mtu", "l2 mtu")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepVLAN, "switchport")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepPause, "flowcontrol")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepsQoS, "service-profile")
}

// setSpeed follows a speed that may also give the lanes or the duplex, as 400g-8 and 100gfull do.
func (r *reader) setSpeed(l *cli.Line) {
	speed, _, _ := strings.Cut(l.Args[0].Word, "-")
	l.Args[0].Word = strings.TrimSuffix(speed, "full")
	r.SetSpeed(l)
}

// stepsByKeyword has the steps that a command could affect if it contains the keyword.
var stepsByKeyword = map[string]fabric.Step{
	"mtu":                   fabric.StepMTU,
	"switchport":            fabric.StepVLAN | fabric.StepTrust | fabric.StepMTU,
	"flowcontrol":           fabric.StepPause,
	"qos":                   fabric.StepsQoS,
	"service-p":             fabric.StepsQoS, // This covers service-policy and service-profile.
	"tx-queue":              fabric.StepsEgress,
	"priority-flow-control": fabric.StepPFC,
}

// doubtProfileCommand notes what a line of an interface profile could affect, since such lines are not followed.
func (r *reader) doubtProfileCommand(l *cli.Line) {
	for keyword, steps := range stepsByKeyword {
		if strings.Contains(l.Text, keyword) && !strings.Contains(l.Text, "description") {
			for _, profile := range r.Each(l) {
				profile.Doubts.Add(steps, iface.LineOf(l))
			}
		}
	}
}

// trustByKeyword has the marking that each form of "qos trust" selects. The negated form has no keyword.
var trustByKeyword = map[string]fabric.Trust{"": fabric.TrustNone, "dscp": fabric.TrustDSCP, "cos": fabric.TrustPCP}

// qosCommands adds the commands that an interface and a QoS profile have in common.
func qosCommands(m *mode) {
	iface.Set(m, "[no] qos trust ; <dscp|cos>", func(s *settings, l *cli.Line) {
		keyword := iface.Setting(l.Args[0].Word, l).Value
		s.trust = unlessDefault(trustByKeyword[keyword], l)
	})
	iface.Set(m, "[no] service-policy [type qos] input ; <word>", func(s *settings, l *cli.Line) {
		s.inputPolicy = iface.Setting(l.Args[0].Word, l)
	})
	iface.Set(m, "[no] priority-flow-control ; [mode] ; on", func(s *settings, l *cli.Line) {
		s.pfc = unlessDefault(!l.No, l)
	})
	iface.Set(m, "[no] priority-flow-control priority <0-7,> ; <no-drop|drop>", func(s *settings, l *cli.Line) {
		iface.Assign(s.noDrop[:], l.Args[0].Set, unlessDefault(!l.No && l.Args[1].Word == "no-drop", l))
	})
	queueCommands(m.Block("[no] tx-queue|uc-tx-queue <0-7>", (*reader).selectQueue))
	m.Block("mc-tx-queue <n>", nil).Ignore("priority ...", "bandwidth ...", "shape ...", "random-detect ...")
	m.Ignore("qos cos|dscp|rewrite ...", "shape ...",
		"priority-flow-control pause ...", "priority-flow-control priority <n> pause ...",
		"service-policy type pbr|pdp|tapagg|copp ...", "service-policy [type qos] output ...")
	iface.Unclear(m, (*reader).DoubtSelected, fabric.StepsIngress, "qos trust", "service-policy")
	iface.Unclear(m, (*reader).DoubtSelected, fabric.StepPFC, "priority-flow-control")
	iface.Unclear(m, (*reader).DoubtSelected, fabric.StepsEgress, "tx-queue", "uc-tx-queue", "random-detect")
	iface.Unclear(m, (*reader).DoubtSelected, fabric.StepsQoS, "qos")
}

// unlessDefault is the fact that l gives, for a setting whose "no" form is a value of its own.
// Only the "default" form takes such a setting back.
func unlessDefault[T any](value T, l *cli.Line) fabric.Fact[T] {
	if l.Default {
		return fabric.Fact[T]{}
	}
	return iface.Stated(value, l)
}

// selectQueue follows a line that opens a queue's block or, negated, resets the queue.
func (r *reader) selectQueue(l *cli.Line) {
	r.openQueue = l.Args[0].N
	if l.No {
		eachQueue(func(q *queue, _ *cli.Line) { *q = queue{} })(r, l)
	}
}

// eachQueue makes a handler that changes the open queue of each selected interface.
func eachQueue(change func(*queue, *cli.Line)) func(*reader, *cli.Line) {
	return func(r *reader, l *cli.Line) {
		for _, selected := range r.Each(l) {
			if selected.QoS.queues == nil {
				selected.QoS.queues = new(queues)
			}
			change(&selected.QoS.queues[r.openQueue], l)
		}
	}
}

// These parts of a pattern capture what iface.ThresholdsInUnits takes.
const (
	thresholdUnit = "<bytes|kbytes|mbytes|segments|microseconds|milliseconds>"
	ecnThresholds = "<n> " + thresholdUnit + " maximum-threshold <n> " + thresholdUnit +
		" [max-mark-probability <0-100>] [weight <n>]"
)

// queueCommands adds the commands of a "tx-queue" block.
func queueCommands(m *mode) {
	m.On("[no] priority ; strict", eachQueue(func(q *queue, l *cli.Line) { q.strict = unlessDefault(!l.No, l) }))
	m.On("[no] bandwidth ; percent ; <0-100>", eachQueue(func(q *queue, l *cli.Line) {
		q.percent = iface.Setting(l.Args[0].N, l)
	}))
	m.Ignore("random-detect ecn count", "random-detect drop ...",
		"random-detect non-ect ...", //nolint:misspell // The keyword stands for ECN-capable transport.
		"bandwidth guaranteed ...", "shape ...", "latency ...", "queue length ...")
	m.On("[no] random-detect ecn ; minimum-threshold ; "+ecnThresholds, eachQueue(func(q *queue, l *cli.Line) {
		q.ecn, q.thresholds = iface.Setting(true, l), iface.ThresholdsInUnits(l)
	}))
	m.On("[no] random-detect ecn delay ...", eachQueue(func(q *queue, l *cli.Line) { q.ecn = iface.Setting(true, l) }))
	iface.Unclear(m, (*reader).DoubtSelected, fabric.StepSchedule, "bandwidth", "priority")
	iface.Unclear(m, (*reader).DoubtSelected, fabric.StepECN, "random-detect", "ecn")
	iface.Unclear(m, (*reader).DoubtSelected, fabric.StepsEgress, "")
}

// globalQoSCommands adds the maps and the overrides that hold for every port.
func globalQoSCommands(top *mode) {
	top.On("[no] qos map dscp <dscps> ; to traffic-class ; <0-7> ...", func(r *reader, l *cli.Line) {
		r.mapToClass(r.dscpMap[:], l)
	})
	top.On("[no] qos map cos <0-7,> ; to traffic-class ; <0-7> ...", func(r *reader, l *cli.Line) {
		r.mapToClass(r.cosMap[:], l)
	})
	top.Ignore("qos map traffic-class <0-7,> to cos|dscp|exp|mc-tx-queue ...", "qos map exp ...", "qos rewrite ...",
		"qos random-detect ecn allow ...", "priority-flow-control pause ...", "qos policy-map counter ...",
		"qos policing ...", "qos tx-queue shape ...")
	top.On("[no] qos map traffic-class <0-7,> to tx-queue|uc-tx-queue ; <0-7>", (*reader).mapToQueue)
	top.On("[no] qos random-detect ecn global-buffer ...", func(r *reader, l *cli.Line) {
		r.globalECN = iface.Setting(true, l)
	})
	top.On("[no] priority-flow-control all off", func(r *reader, l *cli.Line) { r.pfcOff = iface.Setting(true, l) })
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepQueue, "qos map traffic-class")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepClassify, "qos map")
}

// mapToClass gives a list of DSCPs or CoS values their class or, negated, their default class.
func (r *reader) mapToClass(table []fabric.Fact[fabric.Class], l *cli.Line) {
	r.hasMaps = true
	for marking := range l.Args[0].Set.All() {
		table[marking] = iface.Setting(fabric.Class(l.Args[1].N), l).Or(defaultClass(marking, len(table)))
	}
}

// mapToQueue gives a list of classes their queue or, negated, the queue of their own number.
func (r *reader) mapToQueue(l *cli.Line) {
	r.hasMaps = true
	for class := range l.Args[0].Set.All() {
		r.queueOf[class] = iface.Setting(fabric.Queue(l.Args[1].N), l).Or(fabric.Assume(fabric.Queue(class), 0))
	}
}
