package probe

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
)

// A Port is somewhere that RoCE traffic can leave from.
type Port struct {
	Name      string
	Interface string // that has its addresses: the port itself, or its bond or VLAN
	Marking
}

// Marking is what a policy asks of a path.
type Marking struct {
	DSCP       dcb.DSCP
	TrustsPCP  bool // the DSCP does not decide the priority
	WithoutECN bool
}

// markingOf returns a group's marking, or the default one for nil.
func markingOf(g *policy.Group) Marking {
	if g == nil {
		return Marking{DSCP: policy.DefaultDSCP}
	}
	return Marking{DSCP: g.RoCE.DSCP, TrustsPCP: g.Trust == policy.TrustPCP, WithoutECN: g.ECN != nil && !*g.ECN}
}

// A Source is one address of a port.
type Source struct {
	Port
	Address netip.Addr
	Subnet  netip.Prefix
	Index   int
	MTU     int
}

// A Network is this host's addresses and routes.
type Network struct {
	sources []Source // every address, as a port of its own
	// route gives the interface that the kernel would use from an address, or from any if that is zero.
	route func(from, to netip.Addr) (ifindex int)
}

// ReadNetwork lists the addresses that can be sent from, link-local ones included.
func ReadNetwork(h *host.Host) (*Network, error) {
	kernel := h.Kernel.Network
	addresses, err := kernel.Addresses()
	if err != nil {
		return nil, fmt.Errorf("list addresses: %w", err)
	}
	n := &Network{route: func(from, to netip.Addr) int {
		route, err := kernel.Lookup(from, to, 0)
		if err != nil {
			return 0
		}
		return route.Link
	}}
	for _, a := range addresses {
		link := h.Link(a.Link)
		if link == nil || !a.IsValid() || a.Tentative {
			continue
		}
		n.sources = append(n.sources, Source{
			Port:    Port{Name: link.Name, Interface: link.Name, Marking: markingOf(nil)},
			Address: a.Addr(), Subnet: a.Prefix,
			Index: link.Index, MTU: min(link.MTU, 1<<16-1),
		})
	}
	return n, nil
}

// ports lists every interface that has an address, with the default marking.
func (n *Network) ports() (ports []Port) {
	for _, s := range n.sources {
		if !slices.Contains(ports, s.Port) {
			ports = append(ports, s.Port)
		}
	}
	return ports
}

// sourcesOf lists the addresses of ports. The members of a bond share theirs, which is listed once.
func (n *Network) sourcesOf(ports []Port) (sources []Source) {
	for _, s := range n.sources {
		if i := slices.IndexFunc(ports, func(p Port) bool { return p.Interface == s.Interface }); i >= 0 {
			s.Port = ports[i]
			sources = append(sources, s)
		}
	}
	return sources
}

func (n *Network) isOwn(a netip.Addr) bool {
	return slices.ContainsFunc(n.sources, func(s Source) bool { return s.Address == a.WithZone("") })
}

// choose picks the source that a job would use for an address: one on its subnet, else
// one that the routes lead out of. The management network's default route never wins.
func (n *Network) choose(sources []Source, to netip.Addr) (best Source, found bool) {
	bare := to.WithZone("")
	usual, highest := n.route(netip.Addr{}, bare), 0
	for _, s := range sources {
		sameKind := s.Address.Is4() == to.Is4() && s.Address.IsLinkLocalUnicast() == to.IsLinkLocalUnicast()
		if !sameKind || to.Zone() != "" && to.Zone() != s.Interface {
			continue
		}
		rank := 1
		for _, holds := range []bool{s.Subnet.Contains(bare), s.Index == usual, s.Index == n.route(s.Address, bare)} {
			if rank *= 2; holds {
				rank++
			}
		}
		if rank > highest {
			best, highest = s, rank
		}
	}
	return best, highest > 0
}
