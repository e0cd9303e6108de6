package host

import (
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// ipNetlink keeps one socket for all its rtnetlink calls, and opens it at the first.
type ipNetlink struct{ handle cached[*netlink.Handle] }

func (n *ipNetlink) open() (*netlink.Handle, error) {
	return n.handle.get(func() (*netlink.Handle, error) { return netlink.NewHandle(unix.NETLINK_ROUTE) })
}

func (n *ipNetlink) close() error {
	if n.handle.value != nil {
		n.handle.value.Close()
	}
	return nil
}

// ask repeats a dump that a change cut into, since it may have missed entries.
func ask[T any](n *ipNetlink, call func(*netlink.Handle) (T, error)) (answer T, err error) {
	handle, err := n.open()
	if err != nil {
		n.handle.forget()
		return answer, err
	}
	const tries = 5
	for range tries {
		if answer, err = call(handle); !errors.Is(err, netlink.ErrDumpInterrupted) {
			break
		}
	}
	return answer, err
}

func toAddr(ip net.IP) netip.Addr {
	addr, _ := netip.AddrFromSlice(ip)
	return addr.Unmap()
}

func toPrefix(n *net.IPNet) netip.Prefix {
	if n == nil {
		return netip.Prefix{}
	}
	bits, _ := n.Mask.Size()
	return netip.PrefixFrom(toAddr(n.IP), bits)
}

func (n *ipNetlink) Addresses() (addresses []Address, err error) {
	list, err := ask(n, func(h *netlink.Handle) ([]netlink.Addr, error) { return h.AddrList(nil, netlink.FAMILY_ALL) })
	for _, a := range list {
		tentative := a.Flags&(unix.IFA_F_TENTATIVE|unix.IFA_F_DADFAILED) != 0
		addresses = append(addresses, Address{toPrefix(a.IPNet), a.LinkIndex, tentative})
	}
	return addresses, err
}

func (n *ipNetlink) Routes() ([]Route, error) {
	return ask(n, func(h *netlink.Handle) (routes []Route, err error) {
		anyTable := &netlink.Route{Table: unix.RT_TABLE_UNSPEC}
		collect := func(r netlink.Route) bool {
			if r.Type == unix.RTN_UNICAST {
				routes = append(routes, nextHops(r)...)
			}
			return true
		}
		err = h.RouteListFilteredIter(netlink.FAMILY_ALL, anyTable, netlink.RT_FILTER_TABLE, collect)
		return routes, err
	})
}

func nextHops(r netlink.Route) (routes []Route) {
	hops := r.MultiPath
	if hops == nil {
		hops = []*netlink.NexthopInfo{{LinkIndex: r.LinkIndex, Gw: r.Gw, Via: r.Via}}
	}
	for _, hop := range hops {
		gateway := hop.Gw
		if via, ok := hop.Via.(*netlink.Via); ok {
			gateway = via.Addr
		}
		routes = append(routes, Route{toPrefix(r.Dst), toAddr(gateway), hop.LinkIndex, r.Table, r.Priority})
	}
	return routes
}

func (n *ipNetlink) Rules() (rules []Rule, err error) {
	list, err := ask(n, func(h *netlink.Handle) ([]netlink.Rule, error) { return h.RuleList(netlink.FAMILY_ALL) })
	for _, r := range list {
		if r.Src != nil {
			rules = append(rules, Rule{toPrefix(r.Src), r.Protocol == unix.RTPROT_STATIC})
		}
	}
	return rules, err
}

func (n *ipNetlink) Lookup(from, to netip.Addr, through int) (Route, error) {
	found, err := ask(n, func(h *netlink.Handle) ([]netlink.Route, error) {
		return h.RouteGetWithOptions(to.AsSlice(), &netlink.RouteGetOptions{SrcAddr: from.AsSlice(), OifIndex: through})
	})
	if err != nil {
		return Route{}, err
	}
	if len(found) == 0 {
		return Route{}, unix.ENETUNREACH
	}
	return nextHops(found[0])[0], nil
}

func (n *ipNetlink) Unreachable() (addrs []netip.Addr, err error) {
	list, err := ask(n, func(h *netlink.Handle) ([]netlink.Neigh, error) { return h.NeighList(0, netlink.FAMILY_ALL) })
	for _, entry := range list {
		if entry.State&netlink.NUD_FAILED != 0 {
			addrs = append(addrs, toAddr(entry.IP))
		}
	}
	return addrs, err
}

func (*ipNetlink) Connections() (connections []Connection, err error) {
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		sockets, err := netlink.SocketDiagTCP(family)
		if err != nil {
			return nil, err
		}
		for _, socket := range sockets {
			if id := socket.ID; socket.State == netlink.TCP_ESTABLISHED {
				connection := Connection{toAddr(id.Source), toAddr(id.Destination), int(id.Interface)}
				connections = append(connections, connection)
			}
		}
	}
	return connections, nil
}

func (*ipNetlink) DevlinkFlag(bus, name string) (bool, error) {
	param, err := netlink.DevlinkGetDeviceParamByName("pci", bus, name)
	if err != nil {
		return false, err
	}
	for _, value := range param.Values {
		if on, isFlag := value.Data.(bool); isFlag {
			return on, nil
		}
	}
	return false, fmt.Errorf("devlink's %s is not a flag", name)
}
