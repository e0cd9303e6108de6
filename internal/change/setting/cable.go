package setting

import (
	"fmt"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/host/driver"
	"github.com/roce-host/roce-host/internal/policy"
)

const keyCable key[policy.Metres] = "cable_length"

// cableSetting is the length from which the NIC works out PFC's headroom.
var cableSetting = &setting[policy.Metres]{
	key: keyCable,
	traits: traits{
		name: "the cable length", policyKey: "cable_length", scope: onPF, dcb: true,
		asked: func(g *policy.Group) bool { return g.CableLength != 0 },
	},
	read: func(port *host.Port) (policy.Metres, error) {
		if port.Rules.PFC.LongestCable == 0 {
			return 0, unsupported("%s takes no cable length", port.Driver.Name).
				fix("remove cable_length from the policy")
		}
		pfc, err := readPFC(port)
		return policy.Metres(pfc.Delay), err
	},
	show: func(m policy.Metres) string { return fmt.Sprintf("%dm", m) },
	want: func(p *planner, have policy.Metres) (policy.Metres, error) {
		if longest := p.Rules.PFC.LongestCable; uint16(p.group.CableLength) > longest {
			return have, refuse("%s takes no cable longer than %d m", p.Driver.Name, longest).
				fix(`set cable_length = "%dm"`, longest)
		}
		return p.group.CableLength, nil
	},
	change: func(p *planner, _, want policy.Metres) error {
		keyCable.step(p, want, Step{
			Resets: p.resets(driver.ChangeLimits),
			write:  editPFC(p.Port, func(pfc *dcb.PFC) { pfc.Delay = uint16(want) }),
		})
		return nil
	},
	adopt: func(_ *planner, have policy.Metres, g *policy.Group) { g.CableLength = have },
}
