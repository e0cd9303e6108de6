package check

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/host"
)

func linkState(p *port) verdict {
	broken := p.broken
	if slices.ContainsFunc(p.HealthyMembers(), func(l *host.Link) bool { return l != p.Link }) {
		broken = warn // the bond still carries traffic
	}
	for _, link := range []*host.Link{p.Carrier(), p.Link, p.ip} {
		if link != nil && !link.Up {
			return broken("%s is set down", link.Name).values("up", "down").fix("ip link set dev %s up", quote(link.Name))
		}
	}
	switch {
	case !p.HasCarrier && p.IPoIB:
		return broken("%s has no carrier", p.Name).values("up", "no carrier").fix("check the cable, and that a subnet manager runs")
	case !p.HasCarrier:
		return broken("%s has no carrier", p.Name).values("up", "no carrier").fix("check the cable, the optics, the switch port, and that both ends use the same FEC")
	case p.Bond != nil && !p.InService:
		return broken("%s has a carrier, but %s does not send on it", p.Name, p.Bond.Name).fix("check that its switch port is in the same LACP group")
	case p.RDMA != nil && !p.RDMA.Active && !p.Backup:
		return broken("%s has a carrier, but its RDMA port is not active", p.Name).fix("look in dmesg for the driver's reason; reload the driver when no job runs")
	}
	return pass()
}

// linkSpeed needs a policy, since only a group says which ports ought to be alike.
func linkSpeed(p *port) verdict {
	if p.group == nil || !p.HasCarrier {
		return notApplicable()
	}
	own := p.speed()
	if own == 0 {
		return notApplicable()
	}
	speedOf := func(other *port) (int, bool) { return other.speed(), other.speed() > 0 }
	alike := p.peers()
	if slices.ContainsFunc(alike, func(other *port) bool { return other.speed() > own }) {
		alike = slices.DeleteFunc(alike, func(other *port) bool { return other.board() != p.board() })
	}
	if others, found := usual(alike, speedOf, func(a, b int) bool { return a > b }); found && own < others {
		return warn("%s runs at %g Gbit/s, and others in group %s at %g", p.Name, float64(own)/1000, p.group.Name, float64(others)/1000).
			values(others, own).fix("check the cable, and the speed that the switch port is set to")
	}
	return pass()
}

func (p *port) speed() int {
	if p.speedMbit == nil {
		p.speedMbit = new(p.SpeedMbit())
	}
	return *p.speedMbit
}

// pauseWithPFC is for a host without a policy, which otherwise judges global pause itself.
func pauseWithPFC(p *port) verdict {
	if p.group != nil || p.lossless() == 0 {
		return notApplicable()
	}
	pause, err := p.Pause()
	switch {
	case errors.Is(err, unix.EOPNOTSUPP):
	case err != nil:
		return unread("global pause", err)
	case pause.RX || pause.TX:
		return warn("global pause is on beside PFC, and stops every priority at once").fix("ethtool -A %s autoneg off rx off tx off", quote(p.Name))
	}
	return pass()
}

// lossless is the priorities with PFC: the policy's, or else the port's.
func (p *port) lossless() dcb.PrioritySet {
	if p.group != nil {
		return p.group.PFC
	}
	if state, err := p.DCB(); err == nil && state.PFC != nil {
		return state.PFC.Enabled
	}
	return 0
}
