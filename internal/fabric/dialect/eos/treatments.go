package eos

import (
	"cmp"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// This file reads what drops, limits or rewrites packets.

// A limit is a shaper or a policer, for traffic that is yet to be filled in.
type limit = fabric.Fact[fabric.Treatment]

// shapeRate is the pattern that shaperOf takes.
const shapeRate = "[no] shape rate ; <n> [<kbps|percent|pps>]"

func shaperOf(l *cli.Line) limit { return limitOf(fabric.Shape, cmp.Or(l.Args[1].Word, "kbps"), l) }

// limitOf reads a limit whose amount, in a unit, is the line's first value.
func limitOf(action fabric.Action, unit string, l *cli.Line) limit {
	const wholeLink = 100
	amount := l.Args[0].Word
	t := fabric.Treatment{Action: action, Line: iface.LineOf(l), Rate: iface.Rate(amount, unit)}
	if unit == "percent" {
		whole, _, _ := strings.Cut(amount, ".")
		percent, _ := cli.Number(whole)
		t.Percent = uint8(min(max(percent, 1), wholeLink))
	}
	return iface.Setting(t, l)
}

// A filterPoint is where an interface can have one access list.
type filterPoint struct {
	family iface.Family
	output bool
}

// filterPoints lists them in the order in which they are reported.
var filterPoints = []filterPoint{
	{iface.IPv4, false}, {iface.IPv4, true}, {iface.IPv6, false}, {iface.IPv6, true},
	{iface.MAC, false}, {iface.MAC, true},
}

var familyByKeyword = map[string]iface.Family{"ip": iface.IPv4, "ipv6": iface.IPv6, "mac": iface.MAC}

// filterCommands adds the commands that put a filter or a policer on an interface.
func filterCommands(port *mode) {
	iface.Set(port, "[no] <ip|ipv6|mac> access-group [<word>] <in|out>", func(s *settings, l *cli.Line) {
		if s.filters == nil {
			s.filters = map[filterPoint]iface.Name{}
		}
		point := filterPoint{familyByKeyword[l.Args[0].Word], l.Args[2].Word == "out"}
		s.filters[point] = iface.Setting(l.Args[1].Word, l)
	})
	iface.Set(port, "[no] traffic-policy input ; <word>", func(s *settings, l *cli.Line) {
		s.trafficPolicy = iface.Setting(l.Args[0].Word, l)
	})
	iface.Set(port, "[no] traffic-policy output ; <word>", func(s *settings, l *cli.Line) {
		s.outputTrafficPolicy = iface.Setting(l.Args[0].Word, l)
	})
	iface.Set(port, "storm-control all level pps <word>", func(s *settings, l *cli.Line) {
		s.stormControl = limitOf(fabric.Police, "pps", l)
	})
	iface.Set(port, "[no] storm-control all ; level ; <word>", func(s *settings, l *cli.Line) {
		s.stormControl = limitOf(fabric.Police, "percent", l)
	})
	port.Ignore("storm-control broadcast|multicast|unknown-unicast ...")
	iface.Unclear(port, (*reader).DoubtUnknown, 0,
		"ip|ipv6|mac access-group", "traffic-policy", "storm-control", "policer", "traffic-loopback")
}

// treatInterface gives a port what the lines of one interface do to all of its packets.
func (r *reader) treatInterface(res *iface.Resolver, port *fabric.Port, s *settings) {
	for _, point := range filterPoints {
		r.ACLs.Filter(res, port, point.family, s.filters[point])
	}
	for _, unfollowed := range [...]iface.Name{s.trafficPolicy, s.outputTrafficPolicy, s.routingPolicy} {
		if unfollowed.Value != "" {
			port.Treat(iface.MayDrop(unfollowed.Line))
		}
	}
	for _, t := range r.TreatmentsOf(res.Switch, s.outputPolicy) {
		port.Treat(t)
	}
	treatWith(port, s.shaper, fabric.Traffic{All: true})
	treatWith(port, s.stormControl, fabric.Traffic{All: true})
}

func treatWith(port *fabric.Port, l limit, on fabric.Traffic) {
	if l.Known() {
		l.Value.On = on
		port.Treat(l.Value)
	}
}

// gatherLogicalTreatments notes what the VLAN interfaces and the subinterfaces do. The file does not say whether
// RoCE passes through one of them, so nothing of that is sure.
func (r *reader) gatherLogicalTreatments() {
	r.ofSubinterfaces = map[string][]fabric.Treatment{}
	for name, link := range r.Interfaces.All() {
		parent, _, isSubinterface := strings.Cut(name, ".")
		if link.Shutdown || link.Role != cli.VLAN && !isSubinterface {
			continue
		}
		for _, t := range r.treatmentsOfLogical(link) {
			if isSubinterface {
				t.On.Maybe = true
				r.ofSubinterfaces[parent] = append(r.ofSubinterfaces[parent], t)
			} else {
				r.ofVLANs = append(r.ofVLANs, iface.VLANTreatment{VLAN: link.Number, Treatment: t})
			}
		}
	}
}

func (r *reader) treatmentsOfLogical(link *stanza) []fabric.Treatment {
	var port fabric.Port
	res := &iface.Resolver{Switch: &r.Switch}
	s := r.withProfile(res, &port, link.QoS)
	r.treatInterface(res, &port, &s)
	if link.Unknown != 0 {
		port.Treat(iface.MayDrop(link.Unknown))
	}
	return append(port.Treatments, r.TreatmentsOf(res.Switch, s.inputPolicy)...)
}

// resolveTreatments gives a port all treatments but those of its input policy.
func (r *reader) resolveTreatments(res *iface.Resolver, port *fabric.Port, own, channel *settings, layers queueLayers) {
	r.treatInterface(res, port, own)
	r.treatInterface(res, port, channel)
	for n := range dcb.NumClasses {
		q, inQueue := layers.merge(n), []fabric.Queue{fabric.Queue(n)}
		treatWith(port, q.shaper, fabric.Traffic{Queues: inQueue})
		if q.lengthLimit.Value {
			on := fabric.Traffic{Queues: inQueue, Maybe: true}
			port.Treat(fabric.Treatment{Action: fabric.Drop, On: on, Line: q.lengthLimit.Line})
		}
	}
	r.resolveRewrite(port)
	for _, t := range r.ofSubinterfaces[cmp.Or(port.Channel, port.Name)] {
		port.Treat(t)
	}
	iface.TreatByVLAN(port, r.ofVLANs)
	if suspended := r.vlans.suspended; port.Mode.Value == fabric.Access && suspended.Value.Has(port.Untagged) {
		port.Treat(fabric.Treatment{Action: fabric.Drop, On: fabric.Traffic{All: true}, Line: suspended.Line})
	}
}

// resolveRewrite follows "qos rewrite dscp". Whether that spares what came in on a port that trusts DSCP depends on
// the platform, so there a class is taken to be rewritten only if the file gives it a DSCP.
func (r *reader) resolveRewrite(port *fabric.Port) {
	const dscpsPerClass = dcb.NumDSCPs / dcb.NumClasses
	if !r.rewritesDSCP.Value {
		return
	}
	for class, stated := range r.dscpOf {
		dscp := stated.Or(fabric.Assume(dcb.DSCP(classByPrecedence[class]*dscpsPerClass), r.rewritesDSCP.Line))
		maybe := !stated.Known() && port.Trust.Value&fabric.TrustDSCP != 0
		on := fabric.Traffic{Classes: []fabric.Class{fabric.Class(class)}, Maybe: maybe}
		port.Treat(fabric.Treatment{Action: fabric.Rewrite, On: on, Line: dscp.Line, DSCP: dscp})
	}
}
