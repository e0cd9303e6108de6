package check

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/internal/host"
)

// linkState finds the first reason for which the port cannot carry RDMA.
func linkState(p *checkedPort) verdict {
	alarm := p.failOrWarn
	if slices.ContainsFunc(p.HealthyMembers(), func(l *host.Link) bool { return l != p.Link }) {
		alarm = warn // The bond still carries traffic.
	}
	for _, link := range []*host.Link{p.Carrier(), p.Link, p.ipLink} {
		if link != nil && !link.Up {
			return alarm("%s is set down", link.Name).wantGot("up", "down").
				fix("ip link set dev %s up", quote(link.Name))
		}
	}
	switch {
	case !p.HasCarrier && p.IPoIB:
		return alarm("%s has no carrier", p.Name).wantGot("up", "no carrier").
			fix("check the cable, and that a subnet manager runs")
	case !p.HasCarrier:
		return alarm("%s has no carrier", p.Name).wantGot("up", "no carrier").
			fix("check the cable, the optics, the switch port, and that both ends use the same FEC")
	case p.Bond != nil && !p.InService:
		return alarm("%s has a carrier, but %s does not send on it", p.Name, p.Bond.Name).
			fix("check that its switch port is in the same LACP group")
	case p.RDMA != nil && !p.RDMA.Active && !p.Backup:
		return alarm("%s has a carrier, but its RDMA port is not active", p.Name).
			fix("look in dmesg for the driver's reason; reload the driver when no job runs")
	}
	return pass()
}

// hasSpeedInGroup is false without a policy, since only a group says which ports ought to be alike.
func hasSpeedInGroup(p *checkedPort) bool { return p.group != nil && p.HasCarrier && p.speed() != 0 }

// hasPFCWithoutPolicy is false under a policy, whose own comparison judges global pause.
func hasPFCWithoutPolicy(p *checkedPort) bool { return p.group == nil && p.pfcPriorities() != 0 }

// linkSpeed finds a port that is slower than is usual for the cards of its model in its group.
func linkSpeed(p *checkedPort) verdict {
	var speeds []int
	for _, peer := range p.peers() {
		if peer.speed() > 0 && peer.board() == p.board() {
			speeds = append(speeds, peer.speed())
		}
	}
	for _, usual := range slices.Backward(usualValues(speeds)) {
		if p.speed() < usual {
			return warn("%s runs at %g Gbit/s, and others in group %s at %g",
				p.Name, float64(p.speed())/1000, p.group.Name, float64(usual)/1000).
				wantGot(usual, p.speed()).fix("check the cable, and the speed that the switch port is set to")
		}
	}
	return pass()
}

func pauseWithPFC(p *checkedPort) verdict {
	pause, err := p.Pause()
	if err != nil && !errors.Is(err, unix.EOPNOTSUPP) {
		return unreadable("global pause", err)
	}
	if err == nil && (pause.RX || pause.TX) {
		return warn("global pause is on beside PFC, and stops every priority at once").
			fix("ethtool -A %s autoneg off rx off tx off", quote(p.Name))
	}
	return pass()
}
