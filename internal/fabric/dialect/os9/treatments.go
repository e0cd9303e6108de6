package os9

import (
	"cmp"
	"slices"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/policy"
)

// This file reads what an interface does to packets beside queuing them.

// limits holds the filters and the rates that stand in an interface's own block.
type limits struct {
	acls     [len(aclFamilies)][2]aclUse // These are by family, and then inbound and outbound.
	policer  fabric.Treatment            // Its Line is 0 if there is none, and so is the shaper's.
	shaper   fabric.Treatment
	redirect fabric.Line // It attaches a redirect list.
}

// aclFamilies has the first word of the commands of each iface.Family.
var aclFamilies = [...]string{iface.IPv4: "ip", iface.IPv6: "ipv6", iface.MAC: "mac"}

// An aclUse is an "access-group" line.
type aclUse struct {
	name        iface.Name
	permitsRest bool // It says implicit-permit.
	someVLANs   bool // It holds only for the VLANs that it names.
}

// An inputQoS holds what a "qos-policy-input" block states. A treatment's Line is 0 if there is none.
type inputQoS struct {
	iface.Object
	policer, rewrite fabric.Treatment
}

// rateSettings is the end of the pattern that limit takes.
const rateSettings = "; [<kbps|pps>] <n> ..."

// limit reads a policer or a shaper, whose rate is in Mbit/s unless the line gives a unit.
// A policer drops only above its peak rate, if it has one.
func limit(action fabric.Action, l *cli.Line) fabric.Treatment {
	if l.No {
		return fabric.Treatment{}
	}
	t := fabric.Treatment{Action: action, Line: iface.LineOf(l)}
	t.On = fabric.Traffic{All: true, Maybe: slices.Contains(l.Words, "vlan")}
	amount, unit := l.Args[1].Word, cmp.Or(l.Args[0].Word, "mbps")
	if i := slices.Index(l.Words, "peak"); i >= 0 && i+1 < len(l.Words) {
		amount, unit = l.Words[i+1], "mbps"
		if amount == "kbps" && i+2 < len(l.Words) {
			amount, unit = l.Words[i+2], "kbps"
		}
	}
	t.Rate = iface.Rate(amount, unit)
	return t
}

// limitCommands adds the commands of access lists, policers and shapers.
func limitCommands(top, port *mode) {
	for family, word := range aclFamilies {
		top.On("[no] "+word+" access-list [standard|extended] <word> ...", func(r *reader, l *cli.Line) {
			r.acls.Define(iface.Family(family), l.Args[0].Word, l)
		})
		iface.Set(port, "[no] "+word+" access-group <word> <in|out> ...", func(b *bindings, l *cli.Line) {
			direction := slices.Index([]string{"in", "out"}, l.Args[1].Word)
			b.acls[family][direction] = aclUse{
				name:        iface.Setting(l.Args[0].Word, l),
				permitsRest: slices.Contains(l.Words, "implicit-permit"),
				someVLANs:   slices.Contains(l.Words, "vlan"),
			}
		})
	}
	iface.Set(port, "[no] ip redirect-group ; <word>", func(b *bindings, l *cli.Line) {
		b.redirect = 0
		if !l.No {
			b.redirect = iface.LineOf(l)
		}
	})
	iface.Set(port, "[no] rate police "+rateSettings, func(b *bindings, l *cli.Line) {
		b.policer = limit(fabric.Police, l)
	})
	iface.Set(port, "[no] rate shape "+rateSettings, func(b *bindings, l *cli.Line) {
		b.shaper = limit(fabric.Shape, l)
	})

	input := top.Block("[no] qos-policy-input <word> [layer2]", func(r *reader, l *cli.Line) {
		r.openInputQoS = iface.Define(&r.Current, &r.inputQoS, l.Args[0].Word, l)
	})
	input.On("[no] rate-police "+rateSettings, func(r *reader, l *cli.Line) {
		r.openInputQoS.policer = limit(fabric.Police, l)
	})
	input.On("[no] set ip-dscp ; <0-63>", func(r *reader, l *cli.Line) {
		r.openInputQoS.rewrite = fabric.Treatment{}
		if dscp := iface.Stated(dcb.DSCP(l.Args[0].N), l); !l.No {
			r.openInputQoS.rewrite = fabric.Treatment{Action: fabric.Rewrite, Line: dscp.Line, DSCP: dscp}
		}
	})
	input.Ignore("description ...")
	iface.Unclear(input, (*reader).DoubtCurrent, fabric.StepsIngress, "rate-police", "set", "")
}

// treat gives a port a treatment of some traffic, unless the treatment is none.
func treat(port *fabric.Port, t fabric.Treatment, on fabric.Traffic) {
	if t.Line != 0 {
		on.Maybe = on.Maybe || t.On.Maybe
		t.On = on
		port.Treat(t)
	}
}

func inQueue(queue int) fabric.Traffic {
	return fabric.Traffic{Queues: []fabric.Queue{fabric.Queue(queue)}}
}

// applyLimits gives a port the limits of an interface. Maybe says that RoCE need not pass through that interface.
func (r *reader) applyLimits(res *iface.Resolver, port *fabric.Port, own *limits, maybe bool) {
	all := fabric.Traffic{All: true, Maybe: maybe}
	treat(port, own.policer, all)
	treat(port, own.shaper, all)
	treat(port, iface.MayDrop(own.redirect), all)
	for family, uses := range own.acls {
		for _, use := range uses {
			for _, drop := range r.dropsOf(res, iface.Family(family), use) {
				drop.On.Maybe = drop.On.Maybe || maybe || use.someVLANs
				port.Treat(drop)
			}
		}
	}
}

// dropsOf returns what an attached access list drops.
func (r *reader) dropsOf(res *iface.Resolver, family iface.Family, use aclUse) []fabric.Treatment {
	list := r.acls.Get(family, use.name.Value)
	if list == nil || !use.permitsRest {
		var filtered fabric.Port
		r.acls.Filter(res, &filtered, family, use.name)
		return filtered.Treatments
	}
	return r.lenientDrops.Get(list, func() []fabric.Treatment {
		lenient := *list
		lenient.PermitsRest = true
		return lenient.Drops()
	})
}

// applyInputQoS gives a port the policers and the rewrites of its input policy.
func (r *reader) applyInputQoS(res *iface.Resolver, port *fabric.Port, input *policyMap) {
	apply := func(name iface.Name, on fabric.Traffic) {
		if qos := iface.Follow(res, &r.inputQoS, name, "qos-policy-input", fabric.StepsIngress); qos != nil {
			treat(port, qos.policer, on)
			treat(port, qos.rewrite, on)
		}
	}
	apply(input.aggregate, fabric.Traffic{All: true})
	for queue, name := range input.queueQoS {
		apply(name, inQueue(queue))
	}
}

// applyShapers gives a port the shapers of its dcb-map and its output policy. Either may be nil.
func (r *reader) applyShapers(res *iface.Resolver, port *fabric.Port, groups *dcbMap, output *policyMap) {
	if groups != nil && groups.groupOf.Known() {
		for priority, group := range groups.groupOf.Value {
			treat(port, groups.groups[group].shaper, inQueue(int(r.layout[priority])))
		}
	}
	if output == nil {
		return
	}
	for queue, name := range output.queues {
		if qos := r.queuePolicies.Get(name.Value); qos != nil {
			treat(port, qos.shaper, inQueue(queue))
		}
	}
	qos := iface.Follow(res, &r.queuePolicies, output.aggregate, "qos-policy-output", fabric.StepsEgress)
	if qos != nil {
		treat(port, qos.shaper, fabric.Traffic{All: true})
		if qos.greenProfile.Value != "" { // It is not sure how this ranks with a queue's own profile.
			res.Doubts.Add(fabric.StepECN, qos.greenProfile.Line)
		}
	}
}

// indexVLANs notes the VLANs whose blocks can harm RoCE.
func (r *reader) indexVLANs() {
	for _, vlan := range r.Interfaces.All() {
		if vlan.Role != cli.VLAN {
			continue
		}
		var harm fabric.Port
		r.applyLimits(&iface.Resolver{Switch: &r.Switch}, &harm, &vlan.QoS.limits, true)
		unread := cmp.Or(vlan.Unknown, vlan.Doubts.First(), vlan.QoS.input.Line, vlan.QoS.output.Line)
		treat(&harm, iface.MayDrop(unread), fabric.Traffic{All: true})
		if harm.Treatments != nil {
			r.harmfulVLANs = append(r.harmfulVLANs, harmfulVLAN{policy.VLANID(vlan.Number), harm.Treatments})
		}
	}
}

// A harmfulVLAN has treatments that are never sure, since RoCE may use another VLAN or not be routed.
type harmfulVLAN struct {
	id         policy.VLANID
	treatments []fabric.Treatment
}

// applyVLANs gives a port the treatments of its VLANs, up to a number that no real switch reaches.
func (r *reader) applyVLANs(port *fabric.Port) {
	const mostTreatments = 256
	for _, vlan := range r.harmfulVLANs {
		if vlan.id == port.Untagged || port.Tagged.Value.Has(vlan.id) {
			port.Treatments = append(slices.Clip(port.Treatments), vlan.treatments...)
		}
		if len(port.Treatments) > mostTreatments {
			port.Treat(iface.MayDrop(vlan.treatments[0].Line))
			return
		}
	}
}

// joinTunnel follows "vxlan-vnid" on a VLAN, or "vxlan-instance" on a port, whose VLANs a controller may pick.
// What the tunnel copies is not confirmed, so it stays undetermined.
func (r *reader) joinTunnel(l *cli.Line) {
	if r.Switch.VTEP == nil {
		r.Switch.VTEP = &fabric.VTEP{Name: "vxlan-instance", Line: iface.LineOf(l)}
	}
	for _, vlan := range r.Each(l) {
		if vlan.Role == cli.VLAN {
			r.Switch.VTEP.Carried = cmp.Or(r.Switch.VTEP.Carried, new(fabric.VLANSet))
			r.Switch.VTEP.Carried.Set(vlan.Number, vlan.Number, true)
		}
	}
}
