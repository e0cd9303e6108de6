package check

import (
	"slices"
	"strings"
)

func bond(p *port) verdict {
	if p.Bond == nil {
		return notApplicable()
	}
	name := p.Bond.Name
	for _, link := range p.Members() {
		if p.group != nil && !slices.ContainsFunc(p.machine.ports, func(other *port) bool { return other.Link == link }) {
			return warn("%s also sends on %s, which the policy leaves out, so its QoS may differ", name, link.Name).
				fix("take all members with match.bond = %q", name)
		}
		if link.MTU != p.Bond.MTU {
			return warn("%s has an MTU of %d, but its member %s has %d", name, p.Bond.MTU, link.Name, link.MTU).
				fix("ip link set dev %s mtu %d", quote(link.Name), p.Bond.MTU)
		}
	}
	if !p.isRoCE() || p.SoftRoCE() {
		return pass()
	}
	mode, err := p.machine.Kernel.Files.Read("sys/class/net", name, "bonding/mode")
	if err != nil {
		return unread("the mode of "+name, err)
	}
	mode, _, _ = strings.Cut(mode, " ")
	switch mode {
	case "active-backup":
		return pass()
	case "802.3ad", "balance-xor":
	default:
		return warn("%s is in %s mode, which NICs cannot offload for RoCE", name, mode).fix("use 802.3ad, balance-xor or active-backup")
	}
	for _, link := range p.Members() {
		if other := p.Host.Port(link); other == nil || other.RDMA != p.RDMA || card(other.Driver.Bus) != card(p.Driver.Bus) {
			return warn("the members of %s are not one RDMA device, so a reply that the switch sends to another member is lost", name).
				fix("bond the two ports of one card, with no VFs set up beforehand; or use active-backup")
		}
	}
	return pass()
}

// card is a PCI address without its function.
func card(bus string) string {
	device, _, _ := strings.Cut(bus, ".")
	return device
}
