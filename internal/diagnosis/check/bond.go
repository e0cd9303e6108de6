package check

import (
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/host"
)

func isBondMember(p *checkedPort) bool { return p.Bond != nil }

// bond finds members of the port's bond that differ, and then judges its mode.
func bond(p *checkedPort) verdict {
	name := p.Bond.Name
	for _, link := range p.Members() {
		isChecked := slices.ContainsFunc(p.machine.ports, func(other *checkedPort) bool { return other.Link == link })
		if p.group != nil && !isChecked {
			return warn("%s also sends on %s, which the policy leaves out, so its QoS may differ", name, link.Name).
				fix("take all members with match.bond = %q", name)
		}
		if link.MTU != p.Bond.MTU {
			return warn("%s has an MTU of %d, but its member %s has %d", name, p.Bond.MTU, link.Name, link.MTU).
				fix("ip link set dev %s mtu %d", quote(link.Name), p.Bond.MTU)
		}
	}
	if !isRoCE(p) || p.SoftRoCE() {
		return pass()
	}
	return bondOffload(p)
}

// bondOffload judges whether the NIC can carry RoCE in the bond's mode.
func bondOffload(p *checkedPort) verdict {
	name := p.Bond.Name
	nameAndNumber, err := p.machine.Kernel.Files.Read("sys/class/net", name, "bonding/mode")
	if err != nil {
		return unreadable("the mode of "+name, err)
	}
	mode, _, _ := strings.Cut(nameAndNumber, " ")
	if mode == "active-backup" {
		return pass()
	}
	if mode != "802.3ad" && mode != "balance-xor" {
		return warn("%s is in %s mode, which NICs cannot offload for RoCE", name, mode).
			fix("use 802.3ad, balance-xor or active-backup")
	}
	for _, link := range p.Members() {
		if !p.sharesDeviceWith(p.Host.Port(link)) {
			return warn("the members of %s are not one RDMA device, "+
				"so a reply that the switch sends to another member is lost", name).
				fix("bond the two ports of one card, with no VFs set up beforehand; or use active-backup")
		}
	}
	return pass()
}

// sharesDeviceWith reports whether other, which may be nil, is on the same card and RDMA device as p.
func (p *checkedPort) sharesDeviceWith(other *host.Port) bool {
	return other != nil && other.RDMA == p.RDMA && card(other.Driver.Bus) == card(p.Driver.Bus)
}

// card returns a PCI address without its function.
func card(bus string) string {
	device, _, _ := strings.Cut(bus, ".")
	return device
}
