package check

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/rdma"
)

// portsInUse stands in for a policy. A port is in use if it has an address; that
// of the default route is for management, unless the host has nothing else for RDMA.
func (m *machine) portsInUse() ([]*port, error) {
	if _, err := m.Addresses(); err != nil {
		return nil, err
	}
	management, err := m.defaultRouteLinks()
	if err != nil {
		return nil, err
	}
	var addressed, managing, bare []*port
	for _, candidate := range m.Ports() {
		if candidate.IPoIB {
			continue
		}
		p := &port{Port: candidate, machine: m, ip: m.AddressHolder(candidate.Carrier())}
		links := m.addressedLinks(candidate)
		others := slices.DeleteFunc(slices.Clone(links), func(l *host.Link) bool { return slices.Contains(management, l.Index) })
		switch {
		case len(others) > 0:
			p.ip, addressed = others[0], append(addressed, p)
		case len(links) > 0:
			p.ip, managing = links[0], append(managing, p)
		case p.HasCarrier && p.Master == 0:
			bare = append(bare, p)
		}
	}
	// A port without RoCE is worth a word only if no other has it.
	withRoCE := func(ports []*port) []*port {
		return slices.DeleteFunc(slices.Clone(ports), func(p *port) bool { return !p.isRoCE() })
	}
	if ports := withRoCE(addressed); len(ports) > 0 || m.hasInfiniBand() {
		return ports, nil
	}
	for _, ports := range [][]*port{withRoCE(managing), addressed, withRoCE(bare)} {
		if len(ports) > 0 {
			return ports, nil
		}
	}
	return nil, nil
}

func (m *machine) addressedLinks(p *host.Port) (links []*host.Link) {
	for _, link := range append([]*host.Link{p.Carrier()}, p.VLANs()...) {
		if addresses, _ := m.AddressesOf(m.AddressHolder(link)); addresses != nil {
			links = append(links, m.AddressHolder(link))
		}
	}
	return links
}

func isMainDefault(r host.Route) bool { return r.Table == unix.RT_TABLE_MAIN && r.To.Bits() == 0 }

// defaultRouteLinks leaves out the default routes that rails keep at a worse metric.
func (m *machine) defaultRouteLinks() (links []int, err error) {
	routes, err := m.Routes()
	defaults := slices.DeleteFunc(slices.Clone(routes), func(r host.Route) bool { return !isMainDefault(r) })
	for _, r := range defaults {
		// Rails on IPv6 learn a default route from their router, whatever they are for.
		beats := func(o host.Route) bool {
			sameFamily := o.To == r.To
			return sameFamily && o.Metric < r.Metric || !sameFamily && o.To.Addr().Is4()
		}
		if !slices.ContainsFunc(defaults, beats) {
			links = append(links, r.Link)
		}
	}
	return links, err
}

func (m *machine) hasInfiniBand() bool {
	return slices.ContainsFunc(m.Devices, func(d *host.Device) bool { return d.Active && d.Protocol == rdma.InfiniBand })
}
