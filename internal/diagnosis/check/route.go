package check

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/internal/host"
)

// sourceRoute asks the kernel itself, so that rules and VRFs count as they do for a job.
func sourceRoute(p *port) verdict {
	if !p.isRoCE() || !p.isLive() {
		return notApplicable()
	}
	own, err := p.Host.AddressesOf(p.ip)
	if err != nil {
		return unread("the addresses", err)
	}
	if own == nil {
		return notApplicable()
	}
	if v := ownSubnet(p, own[0]); v.isProblem() {
		return v
	}
	return beyondSubnet(p, own[0])
}

func ownSubnet(p *port, own host.Address) verdict {
	m := p.machine
	peer, exists := m.strangerIn(own.Prefix)
	if !exists {
		return pass()
	}
	route, err := m.Kernel.Network.Lookup(own.Addr(), peer, m.vrfOf(p.ip))
	if err != nil && !isNoRoute(err) {
		return unread("the route to "+peer.String(), err)
	}
	if route.Link == p.ip.Index {
		return pass()
	}
	v := warn("%s has no route to its own subnet, %s", p.ip.Name, own.Masked())
	if other := m.Link(route.Link); other != nil {
		v = warn("packets from %s to its own subnet leave by %s, not %s", own.Addr(), other.Name, p.ip.Name).values(p.ip.Name, other.Name)
	}
	if strict, _ := m.ipv4Setting(p.ip, "rp_filter"); strict == 1 && own.Addr().Is4() {
		v = p.broken("%s, so rp_filter drops the ARP requests of its peers", v.Message)
	}
	return v.fix("%s"+makeLasting, routeBySource(own, p.ip, ownTable(p.ip)))
}

// beyondSubnet accepts rails that are isolated, as long as they all are.
func beyondSubnet(p *port, own host.Address) verdict {
	m := p.machine
	gateways, err := m.gateways()
	if err != nil {
		return unread("the routes", err)
	}
	ofFamily := func(link *host.Link) []host.Route {
		return slices.DeleteFunc(slices.Clone(gateways[link.Index]), func(r host.Route) bool { return r.To.Addr().Is4() != own.Addr().Is4() })
	}
	if routes := ofFamily(p.ip); len(routes) > 0 {
		return throughGateway(p, own, routes[0])
	}
	if p.group == nil {
		return pass()
	}
	peers := p.peers()
	routed := slices.DeleteFunc(slices.Clone(peers), func(other *port) bool {
		return other.ip == nil || !slices.ContainsFunc(ofFamily(other.ip), func(r host.Route) bool { return !isMainDefault(r) })
	})
	if 2*len(routed) < len(peers) {
		return pass()
	}
	like, table := ofFamily(routed[0].ip)[0], ownTable(p.ip)
	return warn("%s has no gateway, unlike %s, so it reaches only its own subnet", p.ip.Name, routed[0].ip.Name).
		fix("%s && ip route replace %s via GATEWAY dev %s table %d"+makeLasting, routeBySource(own, p.ip, table), like.To, quote(p.ip.Name), table)
}

// throughGateway looks up as the RDMA core does: from the GID's address, and out of its netdev.
func throughGateway(p *port, own host.Address, want host.Route) verdict {
	m := p.machine
	if far, exists := m.strangerBehind(want.To); exists && want.Table != unix.RT_TABLE_MAIN {
		got, err := m.Kernel.Network.Lookup(own.Addr(), far, p.ip.Index)
		if err != nil && !isNoRoute(err) {
			return unread("the route to "+far.String(), err)
		}
		// With no route, IPv4 takes the destination to be on the link.
		if !got.Gateway.IsValid() {
			return warn("the gateway of %s is in table %d, but no rule leads there from %s", p.ip.Name, want.Table, own.Addr()).
				fix("%s"+makeLasting, routeBySource(own, p.ip, want.Table))
		}
	}
	silent, err := m.unreachable()
	if err != nil {
		return unread("the neighbour table", err)
	}
	if slices.Contains(silent, want.Gateway) {
		return warn("the gateway of %s, %s, does not answer", p.ip.Name, want.Gateway).fix("check the cabling, and the address and VLAN of the switch port")
	}
	return pass()
}

// ownTable numbers a netdev's table clear of those that people choose.
func ownTable(link *host.Link) int { return 1000 + link.Index }

// routeBySource is the shell line that gives an address its table. Without the
// subnet's own route there, its neighbours would be reached through the gateway.
func routeBySource(own host.Address, link *host.Link, table int) string {
	family := ""
	if own.Addr().Is6() {
		family = "-6 "
	}
	return fmt.Sprintf("ip route replace %s dev %s src %s table %d && ip %srule add from %[3]s table %[4]d", own.Masked(), quote(link.Name), own.Addr(), table, family)
}

const makeLasting = "  # and the same in the network manager"

func isNoRoute(err error) bool {
	return errors.Is(err, unix.ENETUNREACH) || errors.Is(err, unix.EHOSTUNREACH)
}

// readGateways has the routes that have a gateway, by netdev.
func (m *machine) readGateways() (map[int][]host.Route, error) {
	routes, err := m.Routes()
	byLink := map[int][]host.Route{}
	for _, r := range routes {
		if r.Gateway.IsValid() {
			byLink[r.Link] = append(byLink[r.Link], r)
		}
	}
	return byLink, err
}

// strangerIn picks an address of the subnet that another host could have.
func (m *machine) strangerIn(subnet netip.Prefix) (netip.Addr, bool) {
	all, _ := m.Addresses()
	addr := subnet.Masked().Addr()
	hasBroadcast := addr.BitLen()-subnet.Bits() > 1
	if hasBroadcast {
		addr = addr.Next()
	}
	for slices.ContainsFunc(all, func(a host.Address) bool { return a.Addr() == addr }) {
		addr = addr.Next()
	}
	return addr, subnet.Contains(addr) && (!hasBroadcast || subnet.Contains(addr.Next()))
}

// strangerBehind picks an address of a route's destination that is in none of the host's subnets.
// It is only looked up: nothing is sent to it.
func (m *machine) strangerBehind(to netip.Prefix) (netip.Addr, bool) {
	for _, documentation := range []string{"198.51.100.0/24", "2001:db8:ffff::/48"} {
		if narrower := netip.MustParsePrefix(documentation); to.Bits() == 0 && to.Overlaps(narrower) {
			to = narrower
		}
	}
	all, _ := m.Addresses()
	bytes := to.Masked().Addr().AsSlice()
	for bit := to.Bits(); bit < len(bytes)*8-1; bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(bytes)
	return last, !slices.ContainsFunc(all, func(a host.Address) bool { return a.Contains(last) })
}
