package policy

import (
	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/rdma"
)

// These are the markings that most fabrics use.
const (
	DefaultPriority dcb.Priority = 3
	DefaultDSCP     dcb.DSCP     = 26

	usualCNPPriority dcb.Priority = 6
	usualCNPDSCP     dcb.DSCP     = 48
)

const wholeLink = 100 // percent

// NewGroup returns an Ethernet group with every default, and no match yet.
func NewGroup(name string) *Group {
	g := new(parser).group(&node{name: name})
	g.Sources = map[string]string{}
	return g
}

func defaultTrust(version rdma.Version) Trust {
	if version == rdma.V1 {
		return TrustPCP
	}
	return TrustDSCP
}

func defaultPause(pfc dcb.PrioritySet) Pause {
	if pfc == 0 {
		return PauseKeep
	}
	return PauseOff
}

// defaultCNPPriority returns the priority that the policy gives the DSCP of CNPs, or else one that is not RoCE's.
func defaultCNPPriority(roce RoCE, dscp dcb.DSCP, named map[dcb.DSCP]dcb.Priority) dcb.Priority {
	switch priority, isNamed := named[dscp]; {
	case isNamed:
		return priority
	case dscp == roce.DSCP:
		return roce.Priority
	case roce.Priority == usualCNPPriority:
		return usualCNPPriority + 1
	}
	return usualCNPPriority
}

// defaultCNPDSCP returns 48, or the next DSCP that the policy does not send to another priority.
func defaultCNPDSCP(roce RoCE, priority dcb.Priority, named map[dcb.DSCP]dcb.Priority) dcb.DSCP {
	for step := range dcb.DSCP(dcb.NumDSCPs) {
		dscp := (usualCNPDSCP + step) % dcb.NumDSCPs
		other, isNamed := named[dscp]
		if dscp == roce.DSCP {
			other, isNamed = roce.Priority, true
		}
		if !isNamed || other == priority {
			return dscp
		}
	}
	return usualCNPDSCP
}

// DefaultETS halves the link between RoCE and the rest, and sends CNPs first if they have a priority to themselves.
func (g *Group) DefaultETS() map[dcb.Priority]Share {
	ets := map[dcb.Priority]Share{0: {Percent: wholeLink}}
	if g.CNP != nil && g.CNP.Priority != 0 {
		ets[g.CNP.Priority] = Share{Strict: true}
	}
	if g.RoCE.Priority != 0 {
		ets[0], ets[g.RoCE.Priority] = Share{Percent: wholeLink / 2}, Share{Percent: wholeLink / 2}
	}
	return ets
}

// OwnDSCPs returns the DSCP entries that RoCE and CNPs need. If the two have one DSCP, it gets RoCE's priority.
func (g *Group) OwnDSCPs() map[dcb.DSCP]dcb.Priority {
	entries := map[dcb.DSCP]dcb.Priority{g.RoCE.DSCP: g.RoCE.Priority}
	if g.CNP != nil && g.CNP.DSCP != g.RoCE.DSCP {
		entries[g.CNP.DSCP] = g.CNP.Priority
	}
	return entries
}
