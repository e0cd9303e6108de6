package check

import (
	"slices"

	"github.com/roce-host/roce-host/internal/host"
)

// managedMTU finds a network manager that will put another MTU back at the next boot or link flap.
func managedMTU(p *port) verdict {
	if p.group == nil || p.group.MTU == 0 {
		return notApplicable()
	}
	profiles, err := p.machine.profiles()
	for _, link := range []*host.Link{p.Carrier(), p.Link} {
		i := slices.IndexFunc(profiles, func(f profile) bool { return f.matches(link) })
		if i >= 0 && profiles[i].mtu != 0 && profiles[i].mtu != p.group.MTU {
			f := profiles[i]
			return warn("%s sets the MTU of %s to %d, but the policy wants %d", f.manager, link.Name, f.mtu, p.group.MTU).
				values(p.group.MTU, f.mtu).at(f.path).fix("%s", f.setMTU(p.group.MTU))
		}
	}
	if err != nil {
		return unread("the network manager's files", err)
	}
	return pass()
}

// foreignRules finds source rules that networkd will delete when it next configures a link.
func foreignRules(m *machine) []verdict {
	if !m.usesRDMA() {
		return nil
	}
	if networkd, _ := m.running("systemd-network"); len(networkd) == 0 {
		return nil
	}
	rules, err := m.Kernel.Network.Rules()
	if err != nil {
		return []verdict{unread("the routing rules", err)}
	}
	i := slices.IndexFunc(rules, func(r host.Rule) bool {
		return !r.Static && slices.ContainsFunc(m.ports, func(p *port) bool { return p.gid() != nil && r.From.Contains(p.gid().Addr) })
	})
	if i < 0 {
		return []verdict{pass()}
	}
	config, err := m.readWithDropIns("networkd.conf")
	if err != nil {
		return []verdict{unread("networkd.conf", err)}
	}
	const key = "ManageForeignRoutingPolicyRules"
	if value, _ := config.last("Network", key); slices.Contains([]string{"no", "false", "off", "0"}, value) {
		return []verdict{pass()}
	}
	return []verdict{warn("systemd-networkd deletes rules that it did not make, such as that from %s", rules[i].From).
		fix("%s  # in force from networkd's next start", writeDropIn("networkd.conf", "keep-rules", "Network", key+"=no"))}
}
