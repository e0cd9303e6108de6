package check

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/internal/host"
)

// arpFlux matters since, unlike the IP stack, a NIC drops RoCE that is meant for another port's address.
func arpFlux(p *port) verdict {
	if !p.isRoCE() || !p.isLive() {
		return notApplicable()
	}
	m := p.machine
	subnet, sharers, err := m.sharersOf(p.ip)
	if err != nil {
		return unread("the addresses", err)
	}
	if sharers == nil {
		return pass()
	}
	// A sharer that is under check gets its own finding.
	sharers = slices.DeleteFunc(sharers, func(l *host.Link) bool {
		return slices.ContainsFunc(m.ports, func(other *port) bool { return other.ip == l && other.isRoCE() })
	})
	var changes []string
	for _, link := range append([]*host.Link{p.ip}, sharers...) {
		ignore, err := m.ipv4Setting(link, "arp_ignore")
		if err != nil {
			return unread("arp_ignore", err)
		}
		// arp_filter does the same, given the source routes that route.source asks for.
		if filter, _ := m.ipv4Setting(link, "arp_filter"); ignore != 1 && ignore != 2 && filter == 0 {
			changes = append(changes, quote("net/ipv4/conf/"+link.Name+"/arp_ignore=1"))
		}
		if announce, _ := m.ipv4Setting(link, "arp_announce"); announce < 2 && link == p.ip {
			changes = append(changes, quote("net/ipv4/conf/"+link.Name+"/arp_announce=2"))
		}
	}
	if changes == nil {
		return pass()
	}
	return warn("%s shares %s with another netdev, so ARP can give peers the wrong port's MAC", p.ip.Name, subnet).
		fix("sysctl -w %s  # and the same in /etc/sysctl.d", strings.Join(changes, " "))
}

// sharersOf lists the other netdevs of link's VRF that are in one of its IPv4 subnets.
func (m *machine) sharersOf(link *host.Link) (subnet netip.Prefix, sharers []*host.Link, err error) {
	own, err := m.AddressesOf(link)
	all, _ := m.Addresses()
	for _, mine := range own {
		for _, a := range all {
			other := m.Link(a.Link)
			// A single address, such as a router id on lo, is on no wire.
			if !mine.Addr().Is4() || !a.Overlaps(mine.Prefix) || a.IsSingleIP() || other == nil || other == link {
				continue
			}
			if other.HasCarrier && m.vrfOf(other) == m.vrfOf(link) && !slices.Contains(sharers, other) {
				subnet, sharers = mine.Masked(), append(sharers, other)
			}
		}
	}
	return subnet, sharers, err
}

// vrfOf gives the VRF's index, or 0.
func (m *machine) vrfOf(link *host.Link) int {
	if master := m.Link(link.Master); master != nil && master.Kind == host.KindVRF {
		return master.Index
	}
	return 0
}

// ipv4Setting is the one in force: the greater of the netdev's and that of "all".
func (m *machine) ipv4Setting(link *host.Link, name string) (int, error) {
	own, err := m.readNumber("proc/sys/net/ipv4/conf", link.Name, name)
	all, _ := m.readNumber("proc/sys/net/ipv4/conf/all", name)
	return max(own, all), err
}

// neighbourTables needs both an overflow and a table that is still crowded: the count
// of overflows never falls, and the count of entries includes those that the limit exempts.
func neighbourTables(m *machine) (verdicts []verdict) {
	if !m.usesRDMA() {
		return nil
	}
	for _, table := range []struct{ name, family string }{{"arp_cache", "ipv4"}, {"ndisc_cache", "ipv6"}} {
		statistics := m.read("proc/net/stat", table.name)
		if statistics == "" {
			continue // only the first network namespace has it
		}
		entries, overflows := parseNeighbourStatistics(statistics)
		v := pass()
		if overflows > 0 {
			prefix := fmt.Sprintf("net.%s.neigh.default.gc_thresh", table.family)
			limit, err := m.readNumber("proc/sys", strings.ReplaceAll(prefix, ".", "/")+"3")
			if room := max(8*entries, 16384); err != nil {
				v = unread(prefix+"3", err)
			} else if 2*entries >= limit {
				v = warn("%s has overflowed, and holds %d entries against a limit of %d", table.name, entries, limit).
					fix("sysctl -w %[1]s2=%[2]d %[1]s3=%[3]d  # and the same in /etc/sysctl.d", prefix, room/2, room)
			}
		}
		verdicts = append(verdicts, v)
	}
	return verdicts
}

// parseNeighbourStatistics reads a row of names, then a row of hex for each CPU.
func parseNeighbourStatistics(statistics string) (entries, overflows int) {
	header, rows, _ := strings.Cut(statistics, "\n")
	column := slices.Index(strings.Fields(header), "table_fulls")
	for row := range strings.Lines(rows) {
		if fields := strings.Fields(row); column > 0 && column < len(fields) {
			size, _ := strconv.ParseInt(fields[0], 16, 64)
			full, _ := strconv.ParseInt(fields[column], 16, 64)
			entries, overflows = int(size), overflows+int(full)
		}
	}
	return entries, overflows
}
