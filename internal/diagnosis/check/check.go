// Package check finds what keeps RDMA from working on a host, beyond the
// settings that a policy owns. It only reads. Each check is one function, listed here.
package check

import (
	"github.com/roce-host/roce-host/internal/change/plan"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
)

// A check of a port, of the host, or of a port's counter growth.
type (
	portCheck struct {
		id  finding.ID
		run func(*port) verdict
	}
	hostCheck struct {
		id  finding.ID
		run func(*machine) []verdict
	}
	growthCheck struct {
		id  finding.ID
		run func(*sampled) verdict
	}
)

func portChecks() []portCheck {
	return []portCheck{
		{"link", linkState},
		{"link.speed", linkSpeed},
		{"bond", bond},
		{"rdma.transport", transport},
		{"rdma.userspace", verbsAccess},
		{"vf.guid", nodeGUID},
		{"gid.missing", gidMissing},
		{"gid.index", gidIndex},
		{"gid.choice", gidChoice},
		{"arp.flux", arpFlux},
		{"route.source", sourceRoute},
		{"net.manager", managedMTU},
		{"pause", pauseWithPFC},
		{"pcie.width", pcieLink},
		{"pcie.acs", accessControl},
		{"pcie.iommu", iommu},
	}
}

func hostChecks() []hostCheck {
	return []hostCheck{
		{"gid.missing", containerGIDs},
		{"memlock", memlock},
		{"owner", dcbRival},
		{"library.file", libraryFile},
		{"library.devices", libraryDevices},
		{"library.class", libraryClass},
		{"rdma.userspace", connectionManager},
		{"rdma.modules", mixedModules},
		{"rdma.netns", netnsMode},
		{"gpu.peermem", peerMemory},
		{"neigh.table", neighbourTables},
		{"net.manager", foreignRules},
		{"persistence", persistence},
		{"boot.order", bootOrder},
	}
}

func growthChecks() []growthCheck {
	return []growthCheck{
		{"traffic.priority", trafficPriority},
		{"link.errors", linkErrors},
		{"link.flaps", linkFlaps},
		{"pfc.storm", pauseStorm},
		{"pfc.discards", losslessDiscards},
		{"congestion.signals", congestionSignals},
		{"rdma.retransmits", retransmits},
	}
}

// Run checks the members of p, and the host around them. With a nil policy it
// checks the RoCE ports that are in use. Waivers are left to the caller.
func Run(h *host.Host, p *policy.Policy, members []plan.Member) (findings []finding.Finding) {
	m := newMachine(h, p, members)
	if m.unseen != nil {
		findings = unread("which ports are in use", m.unseen).addTo(findings, "link", "")
	}
	for _, port := range m.ports {
		for _, c := range portChecks() {
			findings = c.run(port).addTo(findings, c.id, port.Name)
		}
	}
	for _, c := range hostChecks() {
		for _, v := range orOnePass(c.run(m)) {
			findings = v.addTo(findings, c.id, "")
		}
	}
	return findings
}
