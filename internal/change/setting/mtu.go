package setting

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"

	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/host/driver"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/rdma"
)

const keyMTU key[linkMTU] = "mtu"

// leastIPv6MTU is the MTU below which the kernel drops a netdev's IPv6 addresses.
const leastIPv6MTU = 1280

// linkMTU is the MTU of a port, and that of its bond or else its own again.
type linkMTU struct {
	Port    int `json:"port"`
	Carrier int `json:"carrier"`
}

// mtuSetting is the MTU of the port and of its bond.
var mtuSetting = &setting[linkMTU]{
	key: keyMTU,
	traits: traits{
		name: "the MTU", policyKey: "mtu", scope: onPF | onVF | onIPoIB, bundle: BundleSize,
		asked:     func(g *policy.Group) bool { return g.MTU != 0 || g.RoCE.MTU != 0 },
		quiet:     func(g *policy.Group) bool { return g.MTU == 0 },
		belongsTo: theCarrier,
	},
	read: func(port *host.Port) (linkMTU, error) { return linkMTU{port.MTU, port.Carrier().MTU}, nil },
	show: func(m linkMTU) string {
		if m.Port != m.Carrier {
			return fmt.Sprintf("%d in a bond of %d", m.Port, m.Carrier)
		}
		return strconv.Itoa(m.Port)
	},
	want:   wantMTU,
	change: changeMTU,
	adopt:  func(_ *planner, have linkMTU, g *policy.Group) { g.MTU = have.Carrier },
}

// wantMTU returns the MTU that the group gives or, failing that, one that yields the RDMA MTU that it gives.
func wantMTU(p *planner, have linkMTU) (linkMTU, error) {
	mtu := cmp.Or(p.group.MTU, have.Carrier)
	if p.group.MTU == 0 && !allowsRDMAMTU(p, have.Carrier) {
		var err error
		mtu, err = usualMTU(p.group.RoCE.MTU)
		if err != nil {
			return have, err
		}
	}
	if mtu < p.MinMTU || p.MaxMTU != 0 && mtu > p.MaxMTU {
		return have, refuse("%s takes an MTU from %d to %d, not %d", p.Name, p.MinMTU, p.MaxMTU, mtu).
			fix("set mtu = %d", min(max(mtu, p.MinMTU), p.MaxMTU))
	}
	return linkMTU{mtu, mtu}, nil
}

// allowsRDMAMTU reports whether the carrier can keep its MTU under the group's RDMA MTU.
// On a VLAN it need only be large enough, since the VLAN's own MTU then sets the limit.
func allowsRDMAMTU(p *planner, mtu int) bool {
	roce := p.group.RoCE
	if roce.VLAN != 0 {
		return mtu >= roce.MTU.LeastNetdevMTU()
	}
	return rdmaMTUOf(p.Port, mtu, mtu == p.Carrier().MTU).is(roce.MTU)
}

// usualMTU returns a round netdev MTU that gives the RDMA MTU m on every driver.
func usualMTU(m rdma.MTU) (int, error) {
	const ethernet, roundTo = 1500, 100
	if m.GreatestNetdevMTU() < leastIPv6MTU {
		return 0, refuse("an RDMA MTU of %d needs an MTU below %d, which would drop IPv6 addresses", m, leastIPv6MTU).
			fix("set roce.mtu = 1024, or accept that with mtu = %d", m.GreatestNetdevMTU())
	}
	return max(ethernet, (m.LeastNetdevMTU()+roundTo-1)/roundTo*roundTo), nil
}

func changeMTU(p *planner, have, want linkMTU) error {
	if have.Carrier != want.Carrier {
		stepMTU(p, p.Carrier(), linkMTU{want.Carrier, want.Carrier})
	}
	if keyMTU.orZero(p) != want {
		stepMTU(p, p.Link, want)
	}
	return nil
}

func stepMTU(p *planner, link *host.Link, to linkMTU) {
	step := sizeStep(p, link, keyMTU.orZero(p).Port, to.Port)
	step.Resets = p.resets(driver.ChangeMTU)
	step.WholeBond = link == p.Bond
	switch {
	case p.IPoIB:
		step.hint = "in datagram mode the MTU is clamped to the broadcast group's, which the subnet manager sets"
	case p.group != nil && p.group.RoCE.VLAN == 0:
		step.Note = fmt.Sprintf("RDMA MTU %d", rdma.FitMTU(to.Port, rdma.Overhead))
	}
	if link != p.Carrier() {
		step.Shared = p.Name
	}
	keyMTU.step(p, to, step)

	// The kernel lowers VLANs with their parent, but never raises them.
	vlans := maps.Clone(keyVLANMTU.orZero(p))
	for id, mtu := range vlans {
		if mtu > to.Carrier {
			vlans[id] = to.Carrier
			keyVLANMTU.becomes(p, vlans)
		}
	}
}

// sizeStep returns the step that sets the MTU of the port, its bond or a VLAN.
func sizeStep(p *planner, link *host.Link, from, to int) Step {
	step := Step{Harms: harmIf(to < from, "shrinks the MTU"), write: func() error { return p.SetMTU(link, to) }}
	if to < leastIPv6MTU && from >= leastIPv6MTU {
		step.NoUndo = fmt.Sprintf("IPv6 addresses, which are dropped below an MTU of %d", leastIPv6MTU)
	}
	return step
}
