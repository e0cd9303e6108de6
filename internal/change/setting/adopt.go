package setting

import (
	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/rdma"
)

// Adopt returns a group, without its match, that describes the port as it is.
func Adopt(port *host.Port, name string) *policy.Group {
	g := policy.NewGroup(name)
	switch scopeOf(port) {
	case onIPoIB:
		g = &policy.Group{Name: name, IPoIB: "datagram"}
	case onVF:
		g.Match.Function = policy.VF
	default:
		// What is left of these where the NIC has no DCB.
		g.PFC, g.ETS, g.Pause = 0, nil, policy.PauseKeep
	}
	p := newPlanner(port, nil, nil)
	// The ToS says which DSCP is RoCE's, and that which priority: all else builds on them.
	adoptMarking(p, g)
	for _, s := range p.settings {
		s.adoptInto(p, g)
	}
	return g
}

// adoptMarking works out how the port marks RoCE and CNPs, which no single setting says.
func adoptMarking(p *planner, g *policy.Group) {
	if p.IPoIB {
		return
	}
	if tos, err := keyToS.get(p); err == nil {
		g.RoCE.ToS, g.RoCE.DSCP = tos, tos.DSCP()
	}
	if p.IsVF() {
		if g.CNP.DSCP == g.RoCE.DSCP {
			g.CNP = nil
		}
		return
	}
	lossless, table := keyPFC.orZero(p), keyDSCP.orZero(p)
	if lossless != 0 && !lossless.Has(g.RoCE.Priority) {
		g.RoCE.Priority = lossless.Priorities()[0]
	}
	usable := func(priority dcb.Priority) bool { return lossless == 0 || lossless.Has(priority) }
	if entries := table.ofDSCP(g.RoCE.DSCP); len(entries) == 1 && usable(entries[0].Priority) {
		g.RoCE.Priority = entries[0].Priority
	} else if len(table) > 0 {
		// rdma_cm's own traffic is lossy here, so jobs must be choosing a DSCP themselves.
		g.RoCE.DSCP = likeliestDSCP(table, usable)
		g.RoCE.ToS, g.RoCE.KeepToS = rdma.ToSFor(g.RoCE.DSCP), true
		if entries := table.ofDSCP(g.RoCE.DSCP); len(entries) == 1 && usable(entries[0].Priority) {
			g.RoCE.Priority = entries[0].Priority
		}
	}
	g.CNP = adoptCNP(p, table, g)
	if len(table) > 0 {
		adoptDSCP(table, g)
		return
	}
	g.Trust, g.DSCP = policy.TrustPCP, nil
	for _, vlan := range p.VLANs() {
		if priority := vlan.Egress[g.RoCE.ToS.SocketPriority()]; priority != 0 && usable(priority) {
			g.RoCE.VLAN, g.RoCE.Priority = vlan.VLAN, priority
		}
	}
}

func likeliestDSCP(table appTable, usable func(dcb.Priority) bool) dcb.DSCP {
	const usual = 26
	for _, app := range append(append(appTable{}, table.ofDSCP(usual)...), table...) {
		if app.Priority != 0 && usable(app.Priority) {
			return dcb.DSCP(app.Protocol)
		}
	}
	return usual
}

// adoptCNP gives nil unless the port's CNPs have a class that the policy can name.
func adoptCNP(p *planner, table appTable, g *policy.Group) *policy.CNP {
	cnp := *g.CNP
	marking, err := keyCNP.get(p)
	if err == nil {
		cnp = policy.CNP(marking)
	}
	entries := table.ofDSCP(cnp.DSCP)
	if len(entries) != 1 || cnp.DSCP == g.RoCE.DSCP || err == nil && entries[0].Priority != cnp.Priority {
		return nil
	}
	cnp.Priority = entries[0].Priority
	if cnp.Priority == 0 || cnp.Priority == g.RoCE.Priority {
		return nil
	}
	return &cnp
}
