package audit

import (
	"fmt"
	"slices"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/text"
)

// This file judges the ports that are left out of the check, by what they are to the lossless ones.

// A landscape is a switch's ports that are up, as seen from the one that is most typical of its RoCE hosts.
type landscape struct {
	host *fabric.Path
	vlan policy.VLANID // It is 0 if RoCE's VLAN is not known, or the host's port is routed.
}

// judgeOtherPorts warns of ports that look like RoCE's but are lossy, and of a switch whose ways out all are.
func judgeOtherPorts(sw *fabric.Switch, sets []portSet) (findings []finding.Finding) {
	l, isLossless := survey(sets)
	if !isLossless {
		return nil
	}
	var forgotten, waysOut []*fabric.Port
	for _, set := range sets {
		for _, port := range set.ports {
			switch {
			case set.role == fabric.RoleDown:
			case !l.looksLikeHost(port):
				if l.leadsOut(port) {
					waysOut = append(waysOut, port)
				}
			case set.role == fabric.RoleOther && l.isLossy(port):
				forgotten = append(forgotten, port)
			}
		}
	}
	priority := l.host.Wanted.Group.RoCE.Priority
	warn := func(id finding.ID, ports []*fabric.Port, message, fix string) {
		names := text.Fold(fabric.Names(ports))
		findings = append(findings, finding.Finding{
			ID: id, Port: names, Status: finding.Warn, Source: sw.Source(ports[0].Line),
			Message: fmt.Sprintf(message, sw.Name(), names, priority), Fix: fix,
		})
	}
	if forgotten != nil {
		warn(fabric.IDPort, forgotten, "%s %s has the VLAN, the MTU and the speed of the RoCE ports, but no PFC on %d",
			"if a RoCE host or another switch is on it, name it with --port to get its fix")
	}
	if waysOut != nil && !slices.ContainsFunc(waysOut, func(p *fabric.Port) bool { return !l.isLossy(p) }) {
		warn(fabric.IDUplink, waysOut,
			"%s can pass RoCE on to another switch only by %s, with no PFC on %d, so it is lossy from there",
			"if RoCE leaves this switch, give its uplinks and peer links the host ports' QoS; otherwise waive this")
	}
	return findings
}

// survey takes the most numerous RoCE ports for those of hosts, and reports whether they are lossless.
func survey(sets []portSet) (l landscape, isLossless bool) {
	sets = slices.DeleteFunc(slices.Clone(sets), func(set portSet) bool { return set.role != fabric.RoleRoCE })
	if len(sets) == 0 {
		return l, false
	}
	l.host = slices.MaxFunc(sets, func(a, b portSet) int { return len(a.ports) - len(b.ports) }).path
	l.vlan = l.host.VLANOfRoCE()
	priority := l.host.Wanted.Group.RoCE.Priority
	return l, l.host.Wanted.PFC.Has(priority) && l.host.Port.PFC.Known() && l.host.Port.PFC.Value.Has(priority)
}

func (l landscape) isLossy(port *fabric.Port) bool {
	return port.PFC.Known() && !port.PFC.Value.Has(l.host.Wanted.Group.RoCE.Priority)
}

// looksLikeHost reports whether somebody has given the port the link of a RoCE host's. An unused one has not.
func (l landscape) looksLikeHost(port *fabric.Port) bool {
	host := l.host.Port
	isSetUp := port.MTU.Basis == fabric.Stated || port.Mode.Basis == fabric.Stated
	sameLink := port.Speed == host.Speed && port.MTU.Value == host.MTU.Value && port.Mode.Value == host.Mode.Value
	sameVLAN := port.Untagged == host.Untagged && port.Tagged.Value.Has(l.vlan) == host.Tagged.Value.Has(l.vlan)
	return isSetUp && sameLink && sameVLAN && (port.Channel == "") == (host.Channel == "")
}

// leadsOut reports whether RoCE could leave by the port: switched on a trunk, or routed.
func (l landscape) leadsOut(port *fabric.Port) bool {
	if port.Mode.Basis != fabric.Stated {
		return false
	}
	if port.Mode.Value != fabric.Routed {
		return port.Mode.Value == fabric.Trunk && port.Tagged.Value.Has(l.vlan)
	}
	_, hasGateway := l.host.Switch.RoutedMTU[l.vlan]
	return hasGateway || l.host.Switch.VTEP != nil || l.host.Port.Mode.Value == fabric.Routed
}
