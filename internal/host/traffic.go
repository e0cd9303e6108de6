package host

import (
	"fmt"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/internal/text"
)

// OtherTraffic names what a reset of the port's link would hit besides RDMA, in phrases such as
// "the default route" and "3 TCP connections". A phrase starts with "perhaps" if its subject could not be read.
func (p *Port) OtherTraffic() (phrases []string) {
	links := p.dependentLinks()
	switch carries, err := p.Host.carriesDefaultRoute(links); {
	case err != nil:
		phrases = append(phrases, fmt.Sprintf("perhaps the default route (%v)", err))
	case carries:
		phrases = append(phrases, "the default route")
	}
	switch count, err := p.Host.countConnections(links); {
	case err != nil:
		phrases = append(phrases, fmt.Sprintf("perhaps TCP connections (%v)", err))
	case count > 0:
		phrases = append(phrases, text.Count(count, "TCP connection"))
	}
	return phrases
}

func (h *Host) carriesDefaultRoute(links []*Link) (bool, error) {
	for _, link := range links {
		tables, err := h.tablesWithDefaultRoute(link)
		if err != nil {
			return false, fmt.Errorf("list the routes: %w", err)
		}
		// Outside a VRF, a default route in another table serves only what a rule sends there, such as one rail.
		master := h.Link(link.Master)
		inVRF := master != nil && master.Kind == KindVRF
		if slices.Contains(tables, unix.RT_TABLE_MAIN) || (inVRF && len(tables) > 0) {
			return true, nil
		}
	}
	return false, nil
}

func (h *Host) tablesWithDefaultRoute(link *Link) (tables []uint32, err error) {
	query := EntryQuery{Kind: EntryRoute, Link: link.Index}
	err = h.Kernel.Links.DumpEntries(query, func(message []byte) error {
		// A link can have a million other routes, which are not worth decoding.
		if len(message) > routeLengthAt && message[routeLengthAt] != 0 {
			return nil
		}
		routes, err := decodeEntries(EntryRoute, message)
		for _, e := range routes {
			if query.selects(e) && e.route.unicast {
				tables = append(tables, e.route.table)
			}
		}
		return err
	})
	return tables, err
}

func (h *Host) countConnections(links []*Link) (count int, err error) {
	connections, err := h.connections.get(h.Kernel.Network.Connections)
	if err != nil {
		return 0, fmt.Errorf("list the sockets: %w", err)
	}
	if len(connections) == 0 {
		return 0, nil
	}
	addresses, err := h.Addresses()
	if err != nil {
		return 0, fmt.Errorf("list the addresses: %w", err)
	}
	isAffected := map[int]bool{}
	for _, link := range links {
		isAffected[link.Index] = true
	}
	onHost, onLinks := map[netip.Addr]bool{}, map[netip.Addr]bool{}
	for _, a := range addresses {
		onHost[a.Addr()] = true
		onLinks[a.Addr()] = onLinks[a.Addr()] || isAffected[a.Link]
	}
	for _, c := range connections {
		// A connection within the host goes over the loopback, whatever its addresses are.
		if (onLinks[c.Local] || isAffected[c.Link]) && !onHost[c.Remote] {
			count++
		}
	}
	return count, nil
}
