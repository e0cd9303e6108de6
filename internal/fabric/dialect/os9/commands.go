package os9

import (
	"slices"
	"strings"
	"sync"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

type mode = cli.Mode[*reader]

const stepsDCB = fabric.StepPFC | fabric.StepSchedule

var grammar = sync.OnceValue(func() *cli.Grammar[*reader] {
	g := cli.NewGrammar[*reader](kinds())
	top := &g.Mode
	top.On("hostname <word>", (*reader).SetHostname)
	top.On("stack-unit <n> provision <word>", (*reader).setPlatform)
	top.On("[no] dcb enable [pfc-queues <n>]", func(r *reader, l *cli.Line) { r.dcb = iface.Stated(!l.No, l) })
	top.On("[no] service-class dynamic dot1p", func(r *reader, l *cli.Line) { r.dot1p = iface.Setting(true, l) })
	top.On("service-class dot1p-mapping dot1p0|dot1p1|dot1p2|dot1p3|dot1p4|dot1p5|dot1p6|dot1p7 ...", (*reader).mapPriorities)

	port := top.Block("[no] interface [range] <ports>", (*reader).Select)
	top.SkipAfter("interface [range] <word> ...", (*reader).SelectOther)
	linkCommands(port)
	bindingCommands(port)

	top.Ignore("dcb-map|dcb-policy stack-unit|linecard|sfm ...", "dcb-policy input|output|buffer-threshold stack-unit ...", "dcb enable auto-detect ...",
		"dcb stack-unit|pfc-shared-buffer-size|pfc-total-buffer-size ...", "service-class bandwidth-percentage|buffer|wred ...")
	dcbMapCommands(top)
	inputCommands(top)
	outputCommands(top)
	top.Skip("protocol ...", "router ...", "line ...", "vlt domain ...", "route-map ...", "ip|ipv6|mac access-list ...", "control-plane-cpuqos",
		"qos-policy-input ...", "dcb-input|dcb-output|dcb-buffer-threshold ...", "class-map|policy-map-input <word> [<word>] cpu-qos")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepsQoS, "service-class", "service-policy", "service-queue")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepsIngress, "class-map", "policy-map-input")
	iface.Unclear(top, (*reader).DoubtAll, stepsDCB, "dcb", "dcb-map", "dcb-policy", "priority-group", "priority-pgid", "pfc")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepsEgress, "policy-map-output", "qos-policy-output")
	iface.Unclear(top, (*reader).DoubtAll, fabric.StepECN, "service-pool", "wred-profile")
	return g
})

func linkCommands(port *mode) {
	port.On("[no] shutdown", (*reader).SetShutdown)
	port.On("[no] mtu ; <594-12000>", (*reader).SetMTU)
	port.On("[no] switchport", (*reader).SetSwitched)
	port.On("[no] tagged <ports>", (*reader).tag)
	port.On("[no] channel-member <ports>", (*reader).Enlist)
	port.Block("port-channel-protocol lacp", nil).On("[no] port-channel <word> ; mode ...", (*reader).Join)
	port.On("no port-channel-protocol ...", (*reader).Join)
	port.Block("[no] protocol lldp", nil)
	port.Block("[no] vrrp-group ...", nil)
	port.On("[no] flowcontrol ; rx <on|off> tx <on|off> ...", func(r *reader, l *cli.Line) {
		for _, i := range r.Each(l) {
			i.Receive, i.Transmit = iface.Stated(l.Args[0].Word == "on" && !l.No, l), iface.Stated(l.Args[1].Word == "on" && !l.No, l)
		}
	})
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepMTU, "mtu")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepPause, "flowcontrol")
	iface.Unclear(port, (*reader).DoubtAll, fabric.StepVLAN, "tagged", "channel-member")
}

func bindingCommands(port *mode) {
	iface.Set(port, "[no] dcb-map ; <word> !priority-group|priority-pgid|priority", func(b *bindings, l *cli.Line) { b.dcbMap = iface.Setting(l.Args[0].Word, l) })
	iface.Set(port, "[no] service-policy input ; <word> [layer2]", func(b *bindings, l *cli.Line) { b.input = iface.Setting(l.Args[0].Word, l) })
	iface.Set(port, "[no] service-policy output ; <word>", func(b *bindings, l *cli.Line) { b.output = iface.Setting(l.Args[0].Word, l) })
	port.On("[no] service-class dynamic dot1p", func(r *reader, l *cli.Line) {
		for _, i := range r.Each(l) {
			if i.QoS.dot1p = iface.Setting(true, l); i.Role == cli.VLAN { // no command of a VLAN's, so the global one
				r.dot1p = i.QoS.dot1p
			}
		}
	})
	iface.Set(port, "[no] pfc priority ; <0-7,>", func(b *bindings, l *cli.Line) { b.pfc = iface.Stated(iface.Amend(b.pfc.Value, l.Args[0].Set, l), l) })
	port.Ignore("dcb-policy buffer-threshold ...", "service-class buffer ...")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepPFC, "pfc", "dcb-policy input")
	iface.Unclear(port, (*reader).DoubtSelected, stepsDCB, "dcb-map", "dcb-policy", "ets")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepsIngress, "dot1p-priority", "trust")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepsQoS, "service-policy", "service-class", "qos")
}

func dcbMapCommands(top *mode) {
	m := top.Block("[no] dcb-map <word>", func(r *reader, l *cli.Line) {
		r.dcbMap = iface.Define(&r.Current, &r.dcbMaps, l.Args[0].Word, l)
	})
	for _, group := range []string{"priority-group", "priority group"} { // as one of Microsoft's guides spells it
		m.On("[no] "+group+" <0-7> ; [bandwidth <0-100>] [<strict-priority|>] [committed <n> [<n>]] [peak <n> [<n>]] pfc <on|off>", func(r *reader, l *cli.Line) {
			share := fabric.Share{Strict: l.Args[2].Given, Weight: uint16(l.Args[1].N)}
			r.dcbMap.groups[l.Args[0].N] = priorityGroup{iface.Setting(share, l), l.Args[7].Word == "on" && !l.No}
		})
	}
	m.On("[no] priority-pgid ;"+strings.Repeat(" <0-7>", len(layout{})), func(r *reader, l *cli.Line) {
		var groups groupList
		for p := range groups {
			groups[p] = uint8(l.Args[p].N)
		}
		r.dcbMap.groupOf = iface.Setting(groups, l)
	})
	m.On("[no] pfc mode on", func(r *reader, l *cli.Line) { r.dcbMap.pfcOff = iface.Stated(l.No, l) })
	iface.Unclear(m, (*reader).DoubtCurrent, stepsDCB, "priority-group", "priority-pgid", "priority", "pfc", "")
}

func inputCommands(top *mode) {
	class := top.Block("[no] class-map [match-any|match-all] <word> [layer2]", func(r *reader, l *cli.Line) {
		r.classMap = iface.Define(&r.Current, &r.classMaps, l.Args[0].Word, l)
	})
	class.On("[no] match ip|ip-any dscp ; <dscps>", func(r *reader, l *cli.Line) { r.classMap.MatchDSCP(l) })
	class.On("[no] match mac dot1p ; <0-7,>", func(r *reader, l *cli.Line) { r.classMap.MatchPCP(l) })
	class.Ignore("description ...")
	iface.Unclear(class, (*reader).DoubtCurrent, fabric.StepsIngress, "match", "")

	input := top.Block("[no] policy-map-input <word> [layer2]", func(r *reader, l *cli.Line) { r.openPolicy(&r.inputs, l) })
	input.On("[no] trust diffserv [fallback]", func(r *reader, l *cli.Line) { r.policy.trust = iface.Setting(fabric.TrustDSCP, l) })
	input.On("[no] trust dot1p [fallback]", func(r *reader, l *cli.Line) { r.policy.trust = iface.Setting(fabric.TrustPCP, l) })
	input.On("[no] service-queue <0-7> ; class-map <word> [qos-policy <word>]", (*reader).setServiceQueue)
	input.Ignore("description ...", "policy-aggregate ...", "service-queue <n> qos-policy ...")
	iface.Unclear(input, (*reader).DoubtCurrent, fabric.StepsIngress, "trust", "service-queue", "")
}

func outputCommands(top *mode) {
	output := top.Block("[no] policy-map-output <word>", func(r *reader, l *cli.Line) { r.openPolicy(&r.outputs, l) })
	output.On("[no] service-queue <0-7> ; qos-policy <word>", (*reader).setServiceQueue)
	output.Ignore("description ...")
	iface.Unclear(output, (*reader).DoubtCurrent, fabric.StepsEgress, "service-queue", "policy-aggregate", "")

	queue := top.Block("[no] qos-policy-output <word> [ets]", func(r *reader, l *cli.Line) {
		r.queuePolicy = iface.Define(&r.Current, &r.queuePolicies, l.Args[0].Word, l)
	})
	queue.On("[no] bandwidth-percentage ; <0-100>", func(r *reader, l *cli.Line) {
		r.queuePolicy.share = iface.Setting(fabric.Share{Weight: uint16(l.Args[0].N)}, l)
	})
	queue.On("[no] scheduler strict", func(r *reader, l *cli.Line) { r.queuePolicy.share = iface.Setting(fabric.Share{Strict: true}, l) })
	queue.On("[no] wred ecn", func(r *reader, l *cli.Line) { r.queuePolicy.ECN = iface.Stated(!l.No, l) })
	queue.On("[no] wred|wred-profile green ; <word>", func(r *reader, l *cli.Line) { r.queuePolicy.green = iface.Setting(l.Args[0].Word, l) })
	queue.Ignore("description ...", "rate-shape ...", "rate shape ...", "wred|wred-profile yellow|weight ...")
	iface.Unclear(queue, (*reader).DoubtCurrent, fabric.StepsEgress, "wred", "scheduler", "bandwidth-percentage", "")

	wred := top.Block("[no] wred-profile <word>", func(r *reader, l *cli.Line) {
		r.wred = iface.Define(&r.Current, &r.wreds, l.Args[0].Word, l)
	})
	wred.On("[no] threshold ; min <n> max <n> [max-drop-rate <0-100>]", func(r *reader, l *cli.Line) {
		r.wred.Thresholds = iface.Setting(iface.Thresholds(l.Args[:3], fabric.KB), l)
	})
	iface.Unclear(wred, (*reader).DoubtCurrent, fabric.StepECN, "threshold", "")
}

func (r *reader) setPlatform(l *cli.Line) {
	r.sureLayout = true
	model := strings.ToUpper(l.Args[1].Word)
	isModel := func(start string) bool { return strings.HasPrefix(model, start) }
	if slices.ContainsFunc([]string{"S4810", "S4820", "S5000", "Z9000", "MXL", "PE-FN", "I/O", "S55", "S60-"}, isModel) || model == "S60" {
		r.layout = fourQueues()
	}
}

// mapPriorities takes pairs such as "dot1p3 3".
func (r *reader) mapPriorities(l *cli.Line) {
	for pair := range slices.Chunk(l.Words[2:], 2) {
		priority, isPriority := cli.Number(strings.TrimPrefix(strings.ToLower(pair[0]), "dot1p"))
		queue, isQueue := cli.Number(pair[len(pair)-1])
		if len(pair) != 2 || !isPriority || !isQueue || max(priority, queue) >= len(r.remapped) {
			r.DoubtAll(fabric.StepsQoS, l)
			return
		}
		r.remapped[priority] = iface.Stated(fabric.Queue(queue), l)
	}
}

// tag follows a line under a VLAN's interface, which is where OS9 lists the members.
func (r *reader) tag(l *cli.Line) {
	for _, port := range l.Args[0].Ports {
		member := r.Open(port, l)
		for _, vlan := range r.Each(l) {
			if vlan.Role == cli.VLAN {
				iface.ChangeVLANs(&member.Tagged, iface.OneVLAN(vlan.Number), !l.No, l)
				if !l.No {
					member.Tagged.Line = vlan.Line // where the id stands
				}
			}
		}
		if !l.No {
			member.Mode = iface.Stated(fabric.Trunk, l)
		}
	}
}

func (r *reader) openPolicy(table *cli.Table[policyMap], l *cli.Line) {
	r.policy = iface.Define(&r.Current, table, l.Args[0].Word, l)
}

func (r *reader) setServiceQueue(l *cli.Line) {
	r.policy.queues[l.Args[0].N] = iface.Setting(l.Args[1].Word, l)
}
