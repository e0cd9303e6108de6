package check

import (
	"github.com/roce-host/roce-host/internal/change/plan"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/report"
)

// Facts describes the ports that Run checks, for fleet to compare.
func Facts(h *host.Host, p *policy.Policy, members []plan.Member) (facts []report.PortFacts) {
	m := newMachine(h, p, members)
	for _, port := range m.ports {
		f := report.PortFacts{
			Name: port.Name, Driver: port.Driver.Name, DriverVersion: port.Driver.Version, Firmware: port.Driver.Firmware,
			SpeedMbit: port.SpeedMbit(), MTU: port.MTU,
		}
		if port.RDMA != nil {
			attributes, _ := port.RDMA.Attributes()
			f.RDMADevice, f.RDMAMTU, f.Board = port.RDMA.Device, int(attributes.ActiveMTU), port.board()
		}
		if gid := port.gid(); gid != nil {
			f.GIDIndex = &gid.Index
		}
		facts = append(facts, f)
	}
	return facts
}

// board is the card's model, where the driver gives it.
func (p *port) board() string {
	if p.RDMA == nil {
		return ""
	}
	return p.machine.read(p.RDMA.Sysfs("board_id"))
}
