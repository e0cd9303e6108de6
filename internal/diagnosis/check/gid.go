package check

import (
	"fmt"
	"slices"

	"github.com/roce-host/roce-host/internal/diagnosis/env"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/rdma"
)

func gidMissing(p *port) verdict {
	// The kernel gives a bond's addresses to its active member only.
	if !p.isRoCE() || !p.isLive() || p.Backup {
		return notApplicable()
	}
	gids, err := p.RDMA.RoutableGIDs(p.version())
	if err != nil {
		return unread("the GID table", err)
	}
	if p.gid() != nil {
		return pass()
	}
	own, err := p.Host.AddressesOf(p.ip)
	if err != nil {
		return unread("the addresses", err)
	}
	if own != nil {
		attributes, _ := p.RDMA.Attributes()
		if slices.ContainsFunc(attributes.GIDs, func(g rdma.GID) bool { return g.Addr == own[0].Addr() && g.Version != p.version() }) {
			return p.broken("%s has no %s GID, only the other version's", p.RDMA, p.version()).fix("change roce.version, or turn that version on in the adapter's firmware")
		}
		return p.broken("%s has %s, but no %s GID for it", p.ip.Name, own[0].Addr(), p.version()).fix("%s", readd(own[0], p.ip))
	}
	for _, vlan := range p.VLANs() {
		if gid, _ := p.RDMA.GIDOn(vlan, p.version()); gid != nil && p.ip == p.Carrier() {
			return warn("%s has no address, but its VLAN %d has", p.ip.Name, vlan.VLAN).fix("set roce.vlan = %d", vlan.VLAN)
		}
	}
	switch {
	case p.machine.has(p.Sysfs("device/virtfn0")):
		return notApplicable() // its VFs have the addresses
	case len(gids) > 0 && p.ip == p.Carrier():
		return pass() // so do its macvlans
	}
	return p.broken("%s has no IP address beyond link-local ones, so it has no %s GID that jobs can use", p.ip.Name, p.version()).
		fix("ip address add ADDRESS/LENGTH dev %s"+makeLasting, quote(p.ip.Name))
}

func readd(a host.Address, link *host.Link) string {
	return fmt.Sprintf("ip address del %[1]s dev %[2]s && ip address add %[1]s dev %[2]s  # when no job runs; routes through it must be added again", a.Prefix, quote(link.Name))
}

// containerGIDs covers a container that sees the host's devices, but none of their netdevs.
func containerGIDs(m *machine) []verdict {
	isHardware := func(l *host.Link) bool { return l.Kind == "" && l.Name != "lo" }
	if slices.ContainsFunc(m.Links, isHardware) || m.usesRDMA() || m.hasInfiniBand() {
		return nil
	}
	addresses, err := m.Addresses()
	if err != nil {
		return []verdict{unread("the addresses", err)}
	}
	var verdicts []verdict
	for _, device := range m.Devices {
		if device.Protocol != rdma.RoCE {
			continue
		}
		gids, err := device.RoutableGIDs(rdma.V2)
		if err != nil {
			return []verdict{unread("the GID table", err)}
		}
		for _, gid := range gids {
			if slices.ContainsFunc(addresses, func(a host.Address) bool { return a.Addr() == gid.Addr }) {
				return []verdict{pass()}
			}
		}
		verdicts = []verdict{fail("no address of this network namespace has a GID: a veth has none").
			fix("give the container a VF, a macvlan on the RoCE port, or the host's network")}
	}
	return verdicts
}

func gidIndex(p *port) verdict {
	gid := p.gid()
	if gid == nil {
		return notApplicable()
	}
	attributes, _ := p.RDMA.Attributes()
	for _, config := range p.machine.libraries() {
		pin, index, pinned := config.Number(config.GIDIndex)
		if !pinned || index < 0 || !config.Takes(p.RDMA) {
			continue
		}
		if v := judgePin(p, attributes.GIDs, index); v.isProblem() {
			v.Message = fmt.Sprintf("%s pins GID %d, but on %s %s", pin.Name, index, p.Name, v.Message)
			return v.values(gid.Index, index).at(pin.Source).fix("%s  # %s; then restart the jobs", config.Remove(pin.Name), config.Unpinned)
		}
	}
	return movedGID(p, *gid, attributes.GIDs)
}

func judgePin(p *port, table []rdma.GID, index int) verdict {
	i := slices.IndexFunc(table, func(g rdma.GID) bool { return g.Index == index })
	switch {
	case i < 0:
		return fail("that slot is empty")
	case table[i].Version != p.version():
		return p.broken("that is a %s GID", table[i].Version)
	case p.group != nil && p.group.RoCE.VLAN != 0 && table[i].NetdevIndex != p.ip.Index:
		return fail("that is not on VLAN %d", p.group.RoCE.VLAN)
	case !host.Routable(table[i].Addr) && table[i].Version == rdma.V2:
		return warn("that is a link-local address, which no router forwards")
	}
	return pass()
}

// movedGID is for the pins in job scripts, which cannot be seen from here. An
// address that came back while a job held its slot leaves that slot empty.
func movedGID(p *port, gid rdma.GID, table []rdma.GID) verdict {
	indexOf := func(other *port) (int, bool) {
		if gid := other.gid(); gid != nil {
			return gid.Index, true
		}
		return 0, false
	}
	others, found := usual(p.peers(), indexOf, func(a, b int) bool { return a < b })
	if !found || others >= gid.Index || slices.ContainsFunc(table, func(g rdma.GID) bool { return g.Index == others }) {
		return pass()
	}
	moved := warn("the GID of %s has moved to index %d; a job that pins %d, as on the other ports, finds that slot empty", p.Name, gid.Index, others).values(others, gid.Index)
	own, _ := p.Host.AddressesOf(p.ip)
	if i := slices.IndexFunc(own, func(a host.Address) bool { return a.Addr() == gid.Addr }); i >= 0 {
		return moved.fix("%s", readd(own[i], p.ip))
	}
	return moved
}

// gidChoice judges what a library that is given no index will pick.
func gidChoice(p *port) verdict {
	gid := p.gid()
	if gid == nil || p.group == nil {
		return notApplicable()
	}
	v := notApplicable()
	for _, config := range p.machine.libraries() {
		if _, index, pinned := config.Number(config.GIDIndex); pinned && index >= 0 || config.Family == "" || !config.Takes(p.RDMA) {
			continue
		}
		if family, _ := config.Get(config.Family); gid.Addr.Is6() && family.Value != env.FamilyIPv6 {
			return warn("%s has only IPv6, but %s looks for IPv4 and falls back to GID 0", p.Name, config.Name).
				at(config.Path).fix("%s", config.Set(config.Family, env.FamilyIPv6))
		}
		if _, steered := config.Get(config.Range); !steered && len(p.RDMA.Rivals(*gid)) > 0 {
			v := warn("%s also has a GID on another netdev, which %s may take for RoCE's", p.Name, config.Name).at(config.Path)
			if within, found := env.AddressRange(p.machine.members(config)); found {
				return v.fix("%s", config.Set(config.Range, within.String()))
			}
			return v.fix("renumber, so that one prefix holds RoCE's addresses alone, and give it as %s", config.Range)
		}
		v = pass()
	}
	return v
}
