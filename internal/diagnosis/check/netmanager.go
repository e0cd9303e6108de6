package check

import (
	"slices"

	"github.com/roce-host/roce-host/internal/host"
)

func hasPolicyMTU(p *checkedPort) bool { return p.group != nil && p.group.MTU != 0 }

// managedMTU finds a network manager that will put another MTU back at the next boot or link flap.
func managedMTU(p *checkedPort) verdict {
	profiles, err := p.machine.profiles()
	want := p.group.MTU
	for _, link := range []*host.Link{p.Carrier(), p.Link} {
		if first := firstMatch(profiles, link); first.mtu != 0 && first.mtu != want {
			return warn("%s sets the MTU of %s to %d, but the policy wants %d",
				first.manager, link.Name, first.mtu, want).
				wantGot(want, first.mtu).at(first.path).fix("%s", first.mtuCommand(want))
		}
	}
	if err != nil {
		return unreadable("the network manager's files", err)
	}
	return pass()
}

// foreignRules finds source rules that networkd will delete when it next configures a link.
func foreignRules(m *machine) []verdict {
	if networkd, _ := m.running("systemd-network"); len(networkd) == 0 {
		return nil
	}
	rules, err := m.Kernel.Network.Rules()
	if err != nil {
		return []verdict{unreadable("the routing rules", err)}
	}
	foreign := filter(rules, m.isForeignRoCERule)
	if len(foreign) == 0 {
		return []verdict{pass()}
	}
	config, err := m.readWithDropIns("networkd.conf")
	if err != nil {
		return []verdict{unreadable("networkd.conf", err)}
	}
	const key = "ManageForeignRoutingPolicyRules"
	if slices.Contains([]string{"no", "false", "off", "0"}, config.last("Network", key).Value) {
		return []verdict{pass()}
	}
	return []verdict{warn("systemd-networkd deletes rules that it did not make, such as that from %s", foreign[0].From).
		fix("%s  # in force from networkd's next start",
			writeDropIn("networkd.conf", "keep-rules", "Network", key+"=no"))}
}

// isForeignRoCERule reports whether a rule that networkd did not make routes the packets of some port's jobs.
func (m *machine) isForeignRoCERule(rule host.Rule) bool {
	return !rule.Static && slices.ContainsFunc(m.ports, func(p *checkedPort) bool {
		return hasGID(p) && rule.From.Contains(p.gid().Addr)
	})
}
