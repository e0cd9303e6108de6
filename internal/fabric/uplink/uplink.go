// Package uplink judges the far end of each port's cable, from the policy's
// switch files and from what the switch advertises.
package uplink

import (
	"github.com/roce-host/roce-host/internal/change/plan"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/neighbor"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/report"
)

// Uplinks is all that is known of the switches.
type Uplinks struct {
	Switches *Switches
	Unread   error // why some of their files were not read
	Heard    neighbor.Heard
}

// HasCable reports whether the port faces an Ethernet switch itself.
func HasCable(port *host.Port) bool { return !port.IPoIB && !port.IsVF() }

// Check gives the switch findings of the ports.
func (u *Uplinks) Check(members []plan.Member) []finding.Finding {
	findings, _ := u.Follow(members)
	return findings
}

// Follow also gives each port's path through its switch, as a table.
func (u *Uplinks) Follow(members []plan.Member) (findings []finding.Finding, paths []report.Block) {
	if u.Unread != nil {
		findings = append(findings, finding.Finding{ID: "switch.config", Status: finding.Unknown, Message: u.Unread.Error()})
	}
	hasFiles := len(u.Switches.Files()) > 0
	for _, m := range members {
		if !HasCable(m.Port) {
			continue
		}
		link := Cable{Port: m.Port.Name, Group: m.Group, MTU: m.Group.MTU}
		if link.MTU == 0 {
			link.MTU = m.Port.MTU
		}
		if hasFiles {
			link.Speed = fabric.Speed(m.Port.SpeedMbit())
		}
		link.Heard, link.Listened = u.Heard.Of(m.Port.Index)
		if state, err := m.Port.DCB(); err == nil {
			link.Peer = state.Peer
		}
		result := u.Switches.Follow(link)
		findings = append(findings, result.Findings...)
		if result.Table != nil {
			paths = append(paths, report.Block{Port: m.Port.Name, Note: result.Title, Rows: result.Table})
		}
	}
	return findings, paths
}

// Unheard lists the ports on which it is worth waiting for LLDP: those that
// need it to find their switch port or, if asked, all.
func (u *Uplinks) Unheard(members []plan.Member, all bool) (indexes []int) {
	for _, m := range members {
		heard, listened := u.Heard.Of(m.Port.Index)
		if (all || u.Switches.NeedsLLDP(m.Port.Name)) && heard == nil && !listened && HasCable(m.Port) {
			if m.Port.HasCarrier {
				indexes = append(indexes, m.Port.Index)
			} else {
				u.Heard.Silent(m.Port.Index)
			}
		}
	}
	return indexes
}
