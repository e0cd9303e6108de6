package comware

import (
	"cmp"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// An overlay is what the file says of VXLAN. No manual at hand settles what a tunnel does with the DSCP and with ECN
// marks, so only the VLANs that enter it are read.
type overlay struct {
	line    fabric.Line
	carried fabric.Fact[*fabric.VLANSet]
}

func overlayCommands(port *mode) {
	service := port.Block("[no] service-instance <n>", nil)
	service.On("encapsulation s-vid <vlans> ...", func(r *reader, l *cli.Line) { r.overlay.carry(l.Args[0].Spans, l) })
	service.On("encapsulation ...", (*reader).carryAll)
	service.Ignore("xconnect|description|statistics|arp|dhcp|flooding ...")
	iface.Unclear(service, (*reader).DoubtUnknown, 0, "")
	port.On("xconnect vsi ...", (*reader).carryAll)
	port.Skip("evpn ...", "esi ...")
	port.Ignore("vtep access port")
}

// takeL3VNI follows the line that gives a VPN a layer 3 VXLAN ID, and reports whether l is that line.
// Routed traffic may then enter a tunnel from any VLAN.
func (r *reader) takeL3VNI(l *cli.Line) bool {
	isL3VNI := l.Words[0] == "l3-vni" && !l.No && !l.Output
	if isL3VNI {
		r.carryAll(l)
	}
	return isL3VNI
}

func (r *reader) carryAll(l *cli.Line) { r.overlay.carry(iface.EveryVLAN(), l) }

// carry notes VLANs that enter a tunnel.
func (o *overlay) carry(vlans []cli.Span, l *cli.Line) {
	o.line = cmp.Or(o.line, iface.LineOf(l))
	iface.ChangeVLANs(&o.carried, vlans, true, l)
}

// vtep returns the tunnel end point, whose facts are undetermined, or nil if nothing enters a tunnel.
func (o *overlay) vtep() *fabric.VTEP {
	if o.line == 0 {
		return nil
	}
	return &fabric.VTEP{Name: "VXLAN", Line: o.line, Carried: o.carried.Value}
}
