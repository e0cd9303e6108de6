package hosttest

import (
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/agent/host"
)

// Network is a machine's IP layer. It has no policy routing: the VM tests that.
type Network struct {
	Addresses   []host.Address
	Routes      []host.Route
	Rules       []host.Rule
	Unreachable []netip.Addr
	Devlink     map[string]bool // by "bus/parameter"
}

// AddAddress gives nic an address, such as "10.0.1.1/24", and its connected route.
func (m *Machine) AddAddress(nic *NIC, address string) {
	prefix := netip.MustParsePrefix(address)
	m.Network.Addresses = append(m.Network.Addresses, host.Address{Prefix: prefix, Link: nic.Index})
	m.Network.Routes = append(m.Network.Routes, host.Route{To: prefix.Masked(), Link: nic.Index, Table: unix.RT_TABLE_MAIN})
}

// AddRoute adds a route through a gateway to the main table.
func (m *Machine) AddRoute(nic *NIC, to, gateway string) {
	m.Network.Routes = append(m.Network.Routes, host.Route{
		To: netip.MustParsePrefix(to), Gateway: netip.MustParseAddr(gateway), Link: nic.Index, Table: unix.RT_TABLE_MAIN,
	})
}

type network struct{ *Network }

func (n network) Addresses() ([]host.Address, error) { return slices.Clone(n.Network.Addresses), nil }
func (n network) Routes() ([]host.Route, error)      { return slices.Clone(n.Network.Routes), nil }
func (n network) Rules() ([]host.Rule, error)        { return n.Network.Rules, nil }
func (n network) Unreachable() ([]netip.Addr, error) { return n.Network.Unreachable, nil }

func (n network) Lookup(_, to netip.Addr, through int) (best host.Route, _ error) {
	for _, r := range n.Network.Routes {
		if r.Table == unix.RT_TABLE_MAIN && r.To.Contains(to) && (through == 0 || r.Link == through) && r.To.Bits() > best.To.Bits() {
			best = r
		}
	}
	if best.Link == 0 {
		return best, unix.ENETUNREACH
	}
	return best, nil
}

func (n network) DevlinkFlag(bus, name string) (bool, error) {
	on, exists := n.Devlink[bus+"/"+name]
	if !exists {
		return false, unix.EINVAL
	}
	return on, nil
}
