package fabric

import (
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/policy"
)

// A Role is how plainly a port is meant to carry a group's RoCE.
type Role uint8

// The roles are in order, from the least plain.
const (
	RoleDown    Role = iota // The port is shut down.
	RoleOther               // It has no RoCE settings: it is an uplink, or for other traffic.
	RoleUnused              // It has only what a preset or a wildcard gives every port.
	RoleOffVLAN             // It has RoCE settings, but not the policy's VLAN.
	RoleRoCE
)

// Role tells a port that is set up for RoCE, however wrongly, from one that was never meant to be.
func (p *Path) Role() Role {
	port := p.Port
	mayBeLossless := port.PFC.Value != 0 || !port.PFC.Known() && port.PFC.Line != 0
	if p.Wanted.Pause == policy.PauseOn && port.Pause.Value {
		mayBeLossless = true
	}
	hasOwnSettings := port.MTU.Basis == Stated || port.Mode.Basis == Stated && port.Mode.Value != Routed
	switch vlan, _ := p.Hop(IDVLAN); {
	case port.Shutdown:
		return RoleDown
	case !mayBeLossless && !newWalk(*p).hasQueueForRoCE():
		return RoleOther
	case !hasOwnSettings && p.switchWidePFC():
		return RoleUnused
	case vlan.Status == finding.Fail:
		return RoleOffVLAN
	}
	return RoleRoCE
}

// hasQueueForRoCE reports whether RoCE reaches a queue that has been given ECN or a share.
func (w *walk) hasQueueForRoCE() bool {
	class := w.classOf(w.priority(), w.Wanted.Group.RoCE.DSCP)
	reaches := class.Known() && class.Value == w.class
	return reaches && (w.marksInOwnQueue(w.class) || w.Port.Egress(w.class).Share.Basis == Stated)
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
