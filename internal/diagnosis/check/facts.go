package check

import (
	"github.com/roce-host/roce-host/internal/change/plan"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/report"
)

// Facts describes the ports that Run checks, for fleet to compare.
func Facts(h *host.Host, p *policy.Policy, members []plan.Member) (all []report.PortFacts) {
	for _, port := range newMachine(h, p, members).ports {
		facts := report.PortFacts{
			Name:          port.Name,
			Driver:        port.Driver.Name,
			DriverVersion: port.Driver.Version,
			Firmware:      port.Driver.Firmware,
			Board:         port.board(),
			SpeedMbit:     port.speed(),
			MTU:           port.MTU,
		}
		if port.RDMA != nil {
			attributes, _ := port.RDMA.Attributes()
			facts.RDMADevice = port.RDMA.Device
			facts.RDMAMTU = int(attributes.ActiveMTU)
		}
		if gid := port.gid(); gid != nil {
			facts.GIDIndex = &gid.Index
		}
		all = append(all, facts)
	}
	return all
}
