package fabric

import "github.com/roce-host/roce-host/internal/finding"

// A Role is how plainly a port is meant to carry a group's RoCE.
type Role uint8

// The roles, from the least.
const (
	RoleDown    Role = iota // shut down
	RoleOther               // has no RoCE settings: an uplink, or a port for other traffic
	RoleUnused              // has only what a preset or a wildcard gives every port
	RoleOffVLAN             // has RoCE settings, but not the policy's VLAN
	RoleRoCE
)

// Role tells a port that is set up for RoCE, however wrongly, from one that was never meant to be.
func (p *Path) Role() Role {
	port, w := p.Port, walk{Path: *p}
	w.chooseClass()
	egress := port.Egress(w.class)
	class := w.classOf(w.priority(), p.Wanted.Group.RoCE.DSCP)
	reaches := class.Known() && class.Value == w.class
	marks := egress.ECN.Known() && egress.ECN.Value && !w.together(w.class, w.ordinary())
	served := reaches && (marks || egress.Share.Basis == Stated)
	lossless := port.PFC.Value != 0 || !port.PFC.Known() && port.PFC.Line != 0
	switch {
	case port.Shutdown:
		return RoleDown
	case !lossless && !served:
		return RoleOther
	case port.MTU.Basis != Stated && (port.Mode.Basis != Stated || port.Mode.Value == Routed) && p.switchWidePFC():
		return RoleUnused
	}
	for _, hop := range p.Hops {
		if hop.ID == IDVLAN && hop.Status == finding.Fail {
			return RoleOffVLAN
		}
	}
	return RoleRoCE
}

// switchWidePFC reports whether the port's PFC comes from a preset, or from a
// line that also covers a port of its kind that no switch has.
func (p *Path) switchWidePFC() bool {
	if p.Port.PFC.Basis != Stated || p.Switch.Unnamed == nil {
		return p.Port.PFC.Basis == Assumed && p.Port.PFC.Line != 0
	}
	absent := p.Switch.Unnamed(p.Port.Name + "999")
	return absent != nil && absent.PFC == p.Port.PFC
}
