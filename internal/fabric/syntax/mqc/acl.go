package mqc

import "github.com/roce-host/roce-host/internal/fabric/syntax/iface"

// matchOfList gives the packets that a class map takes by the named access list.
func matchOfList(lists *iface.ACLs, name string, ipv6 bool) match {
	if list := lists.Get(iface.IPv4, name); list != nil && !ipv6 {
		return matchOfRules(list)
	}
	if list := lists.Get(iface.IPv6, name); list != nil { // The list counts only if RoCE runs over IPv6.
		return match{maybe: matchOfRules(list).possibleDSCPs()}
	}
	return match{maybe: everyDSCP}
}

func matchOfRules(list *iface.ACL) (m match) {
	if list.Doubts.First() != 0 {
		return match{maybe: everyDSCP}
	}
	var denied match
	for _, rule := range list.Rules {
		switch dscps, sure := rule.Takes(); {
		case !rule.Permit: // NX-OS takes it for a permit, and EOS does not.
			denied.dscp |= dscps
			m.maybe |= dscps
		case sure:
			m.dscp |= dscps &^ denied.dscp
		default:
			m.maybe |= dscps
		}
	}
	return m
}
