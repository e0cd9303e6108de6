// Package inspect describes a host's ports as they are: for show, and as a policy for init.
package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/change/setting"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/report"
	"github.com/roce-host/roce-host/internal/text"
)

// Choose gives the ports that the globs name, by their own name or that of
// their bond or RDMA device. Without globs it gives all.
func Choose(h *host.Host, globs []string) ([]*host.Port, error) {
	all := h.Ports()
	for _, glob := range globs {
		if !slices.ContainsFunc(all, func(p *host.Port) bool { return Named(policy.Globs{glob}, p) }) {
			return nil, fmt.Errorf("%q is not an RDMA port; this host has %s", glob, names(all))
		}
	}
	return slices.DeleteFunc(all, func(p *host.Port) bool { return len(globs) > 0 && !Named(globs, p) }), nil
}

// Named reports whether a glob matches the port, its bond or its RDMA device.
func Named(globs policy.Globs, p *host.Port) bool {
	return globs.Match(p.Name) || globs.Match(p.Carrier().Name) || p.RDMA != nil && globs.Match(p.RDMA.Device)
}

func names(ports []*host.Port) string {
	if len(ports) == 0 {
		return "none"
	}
	list := make([]string, len(ports))
	for i, p := range ports {
		list[i] = p.Name
	}
	return text.Fold(list)
}

// A PortValues is what show says of one.
type PortValues struct {
	Name       string `json:"name"`
	Driver     string `json:"driver"`
	Bus        string `json:"bus,omitempty"`
	VF         bool   `json:"vf,omitempty"`
	Bond       string `json:"bond,omitempty"`
	Link       string `json:"link"`
	RDMADevice string `json:"rdma_device,omitempty"`
	// Settings has each one that the NIC has, by finding id; "unknown" if it could not be read.
	Settings map[finding.ID]string `json:"settings"`

	rows [][]string
}

// Show reads the ports.
func Show(ports []*host.Port) []PortValues {
	shown := make([]PortValues, len(ports))
	for i, p := range ports {
		s := PortValues{Name: p.Name, Driver: p.Driver.Name, Bus: p.Driver.Bus, VF: p.IsVF(), Link: "down", Settings: map[finding.ID]string{}}
		if p.HasCarrier {
			s.Link = "up"
		}
		if p.Bond != nil {
			s.Bond = p.Bond.Name
		}
		if p.RDMA != nil {
			s.RDMADevice = p.RDMA.Device
		}
		for _, v := range setting.Values(p) {
			switch v.Status {
			case finding.Pass:
				s.Settings[v.ID] = v.Text
				s.rows = append(s.rows, []string{string(v.ID), v.Text})
			case finding.Unknown:
				s.Settings[v.ID] = string(v.Status)
				s.rows = append(s.rows, []string{string(v.ID), "unknown: " + v.Text})
			default:
				if v.ID == "pfc" {
					s.rows = append(s.rows, []string{"DCB", string(v.Status)})
				}
			}
		}
		shown[i] = s
	}
	return shown
}

// Print folds the ports that are alike into one block.
func Print(out *report.Printer, ports []PortValues) {
	if len(ports) == 0 {
		out.Line("No port has an RDMA device, or a driver that could provide one.")
	}
	var blocks []report.Block
	for _, alike := range text.GroupBy(ports, func(p PortValues) string {
		return fmt.Sprint(p.Driver, p.VF, p.Bond, p.Link, p.RDMADevice == "", p.rows)
	}) {
		var ownNames, devices []string
		for _, p := range alike {
			ownNames, devices = append(ownNames, p.Name), append(devices, p.RDMADevice)
		}
		p := alike[0]
		notes := []string{p.Driver, text.Fold(devices), "link " + p.Link}
		if p.RDMADevice == "" {
			notes[1] = "no RDMA device"
		}
		if p.VF {
			notes = append(notes, "VF")
		}
		if p.Bond != "" {
			notes = append(notes, "in "+p.Bond)
		}
		blocks = append(blocks, report.Block{Port: text.Fold(ownNames), Note: strings.Join(notes, ", "), Rows: p.rows})
	}
	out.Blocks(blocks)
}
