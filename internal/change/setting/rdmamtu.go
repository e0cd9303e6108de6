package setting

import (
	"fmt"
	"strconv"

	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/rdma"
)

const keyRDMAMTU key[rdma.MTU] = "roce.mtu"

// rdmaMTUSetting has no writes of its own: the kernel derives it from the netdev's MTU.
func rdmaMTUSetting() definition {
	return &setting[rdma.MTU]{
		key: keyRDMAMTU,
		traits: traits{
			name: "the RDMA MTU", policy: "roce.mtu", scope: onPF | onVF, bundle: BundleSize,
		},
		read: func(port *host.Port) (rdma.MTU, error) { return rdma.FitMTU(port.Carrier().MTU, rdma.Overhead), nil },
		show: func(m rdma.MTU) string { return strconv.Itoa(int(m)) },
		// Which netdev decides depends on the policy, so it is all in the remark.
		want:   func(_ *planner, have rdma.MTU) (rdma.MTU, error) { return have, nil },
		remark: judgeRDMAMTU,
	}
}

// rdmaMTUs are the sizes that a netdev's MTU gives to rdma_cm's connections, and to plain verbs.
type rdmaMTUs struct {
	cm, active rdma.MTU
	measured   bool
}

func (m rdmaMTUs) is(want rdma.MTU) bool { return m.cm == want && m.active == want }

// rdmaMTUOf works both out or, if the port has that MTU and measure is set, asks the device for its own.
func rdmaMTUOf(port *host.Port, mtu int, measure bool) rdmaMTUs {
	sizes := rdmaMTUs{cm: rdma.FitMTU(mtu, rdma.Overhead)}
	sizes.active = sizes.cm
	if port.Rules.MTUWithoutHeaders {
		sizes.active = rdma.FitMTU(mtu, 0)
	}
	if measure && port.RDMA != nil {
		if attributes, err := port.RDMA.Attributes(); err == nil && attributes.ActiveMTU != 0 {
			sizes.active, sizes.measured = attributes.ActiveMTU, true
		}
	}
	return sizes
}

func judgeRDMAMTU(p *planner, _ rdma.MTU, v *Verdict) {
	roce := p.group.RoCE
	link := p.RoCELink(roce.VLAN)
	if link == nil {
		v.Status, v.Got, v.Want, v.Message = finding.Unknown, "", "", fmt.Sprintf("there is no VLAN %d to read it from", roce.VLAN)
		return
	}
	sizes := rdmaMTUOf(p.Port, p.Carrier().MTU, p.thorough || roce.MTU != 0)
	sizes.cm = min(rdma.FitMTU(link.MTU, rdma.Overhead), sizes.active)
	v.Got = strconv.Itoa(int(sizes.cm))
	v.Want, v.Message = v.Got, v.Got
	switch {
	case sizes.cm != sizes.active && roce.VLAN != 0:
		v.Message += fmt.Sprintf(" for rdma_cm only: plain verbs programs may still use %d", sizes.active)
	case sizes.cm != sizes.active:
		v.Message += fmt.Sprintf(" for rdma_cm, but %d for plain verbs", sizes.active)
	case !sizes.measured && p.thorough:
		v.Message += " (computed: the device could not be asked)"
	}
	if roce.MTU == 0 {
		warnOfNearMiss(p.group, link.MTU, v)
		return
	}
	v.Want = strconv.Itoa(int(roce.MTU))
	if sizes.cm != roce.MTU || roce.VLAN == 0 && sizes.active != roce.MTU {
		v.Status, v.Handling = finding.Fail, Repairable
		v.Message = fmt.Sprintf("the RDMA MTU is %s, but the policy wants %d", v.Message, roce.MTU)
	}
}

func warnOfNearMiss(g *policy.Group, mtu int, v *Verdict) {
	if g.MTU != 0 {
		mtu = g.MTU
	}
	if hoped, got := rdma.FitMTU(mtu, 0), rdma.FitMTU(mtu, rdma.Overhead); hoped > got {
		v.Status = finding.Warn
		v.Message = fmt.Sprintf("an MTU of %d leaves no room for RoCE's headers, so the RDMA MTU is %d, not %d", mtu, got, hoped)
		v.Fix = fmt.Sprintf("set mtu = %d or more", hoped.LeastNetdevMTU())
	}
}
