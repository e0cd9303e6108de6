package check

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/host"
)

// arpFlux finds a port for whose address another netdev may answer ARP. Unlike the IP stack, a NIC drops RoCE
// that is meant for another port's address.
func arpFlux(p *checkedPort) verdict {
	m := p.machine
	subnet, sharers, err := m.sharersOf(p.ipLink)
	if err != nil {
		return unreadable("the addresses", err)
	}
	if sharers == nil {
		return pass()
	}
	// A sharer that is under check gets its own finding.
	sharers = slices.DeleteFunc(sharers, m.holdsRoCEAddresses)
	var changes []string
	for _, link := range append([]*host.Link{p.ipLink}, sharers...) {
		ignore, err := m.ipv4Setting(link, "arp_ignore")
		if err != nil {
			return unreadable("arp_ignore", err)
		}
		// arp_filter does the same, given the source routes that route.source asks for.
		filtered, _ := m.ipv4Setting(link, "arp_filter")
		if ignore != answerForOwnAddress && ignore != answerForOwnSubnet && filtered == 0 {
			changes = append(changes, quote("net/ipv4/conf/"+link.Name+"/arp_ignore=1"))
		}
		if announce, _ := m.ipv4Setting(link, "arp_announce"); announce < announceOwnAddress && link == p.ipLink {
			changes = append(changes, quote("net/ipv4/conf/"+link.Name+"/arp_announce=2"))
		}
	}
	if changes == nil {
		return pass()
	}
	return warn("%s shares %s with another netdev, so ARP can give peers the wrong port's MAC", p.ipLink.Name, subnet).
		fix("sysctl -w %s  # and the same in /etc/sysctl.d", strings.Join(changes, " "))
}

// These values of arp_ignore and arp_announce keep each netdev to its own addresses.
const (
	answerForOwnAddress = 1
	answerForOwnSubnet  = 2
	announceOwnAddress  = 2
)

// holdsRoCEAddresses reports whether link has the addresses of a RoCE port under check.
func (m *machine) holdsRoCEAddresses(link *host.Link) bool {
	return slices.ContainsFunc(m.ports, func(p *checkedPort) bool { return p.ipLink == link && isRoCE(p) })
}

// shareIPv4Subnet is false if theirs is a single address, such as a router id on lo, since that is on no wire.
func shareIPv4Subnet(mine, theirs host.Address) bool {
	return mine.Addr().Is4() && theirs.Overlaps(mine.Prefix) && !theirs.IsSingleIP()
}

// isLiveBeside reports whether other, which may be nil, is another netdev of link's VRF and has a carrier.
func (m *machine) isLiveBeside(other, link *host.Link) bool {
	return other != nil && other != link && other.HasCarrier && m.vrfOf(other) == m.vrfOf(link)
}

// sharersOf lists the other netdevs of link's VRF that are in one of its IPv4 subnets.
func (m *machine) sharersOf(link *host.Link) (subnet netip.Prefix, sharers []*host.Link, err error) {
	own, err := m.AddressesOf(link)
	all, _ := m.Addresses()
	for _, mine := range own {
		for _, theirs := range all {
			other := m.Link(theirs.Link)
			if shareIPv4Subnet(mine, theirs) && m.isLiveBeside(other, link) && !slices.Contains(sharers, other) {
				subnet = mine.Masked()
				sharers = append(sharers, other)
			}
		}
	}
	return subnet, sharers, err
}

// vrfOf returns the index of the link's VRF, or 0 if it is in none.
func (m *machine) vrfOf(link *host.Link) int {
	if master := m.Link(link.Master); master != nil && master.Kind == host.KindVRF {
		return master.Index
	}
	return 0
}

// ipv4Setting returns the value of a sysctl that is in force: the greater of the netdev's and that of "all".
func (m *machine) ipv4Setting(link *host.Link, name string) (int, error) {
	own, err := m.readNumber("proc/sys/net/ipv4/conf", link.Name, name)
	all, _ := m.readNumber("proc/sys/net/ipv4/conf/all", name)
	return max(own, all), err
}
