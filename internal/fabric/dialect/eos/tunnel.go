package eos

import (
	"cmp"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// tunnelName is that of the switch's one VXLAN interface.
const tunnelName = "Vxlan1"

// A tunnel holds what the "vxlan" lines state.
type tunnel struct {
	copiesDSCP, copiesECN fabric.Fact[bool]
	vlans                 fabric.Fact[*fabric.VLANSet]
	vrfs                  names
}

// tunnelCommands adds the commands of the VXLAN interface.
func tunnelCommands(port *mode) {
	port.On("[no] vxlan qos dscp propagation encapsulation", func(r *reader, l *cli.Line) {
		r.tunnel.copiesDSCP = unlessDefault(!l.No, l)
	})
	port.On("[no] vxlan qos ecn propagation", func(r *reader, l *cli.Line) {
		r.tunnel.copiesECN = unlessDefault(!l.No, l)
	})
	port.On("[no] vxlan vlan [<add|remove>] <vlans> vni ...", func(r *reader, l *cli.Line) {
		iface.ChangeVLANs(&r.tunnel.vlans, l.Args[1].Spans, !l.No && l.Args[0].Word != "remove", l)
	})
	port.On("[no] vxlan vrf <word> vni ...", func(r *reader, l *cli.Line) { r.tunnel.vrfs.change(l) })
	port.Ignore("vxlan source-interface|udp-port|flood|learn-restrict|virtual-router|mlag|multicast|bfd ...",
		"vxlan multicast-group|encapsulation|bridging|decapsulation|virtual-vtep ...",
		"vxlan vlan <vlans> flood|multicast|learn-restrict ...", "vxlan vrf <word> multicast ...",
		"vxlan qos map dscp to traffic-class decapsulation")
	port.On("[no] vxlan controller-client ...", func(r *reader, l *cli.Line) { // The controller maps the VLANs.
		iface.ChangeVLANs(&r.tunnel.vlans, iface.EveryVLAN(), true, l)
	})
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepVXLAN, "vxlan")
}

// resolveTunnel returns the tunnel end point, or nil. What it copies by default varies by platform and release,
// so that is undetermined unless a line says.
func (r *reader) resolveTunnel() *fabric.VTEP {
	link := r.Interfaces.Get(tunnelName)
	if link == nil || link.Shutdown {
		return nil
	}
	vtep := &fabric.VTEP{Name: tunnelName, Line: link.Line}
	if line := cmp.Or(link.Doubts.First(), link.Unknown); line != 0 {
		vtep.Uniform.Line = line
		return vtep
	}
	vtep.Uniform = r.tunnel.copiesDSCP
	vtep.CopiesECN = fabric.Fact[bool]{Line: link.Line}.Or(r.tunnel.copiesECN)
	if !vtep.Uniform.Known() && isKnownAs(vtep.CopiesECN, false) {
		vtep.Uniform = fabric.Guess(true) // The check goes on to ECN, which is surely lost.
	}
	vtep.Carried = fabric.Copy(r.tunnel.vlans.Value)
	for _, routed := range r.Interfaces.All() {
		if routed.Role == cli.VLAN && r.tunnel.vrfs[cmp.Or(routed.QoS.vrf, "default")] {
			vtep.Carried.Set(routed.Number, routed.Number, true)
		}
	}
	return vtep
}
