package policy

import (
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

func (p *parser) switches(table *node) (s Switch) {
	if !p.isTable(table, "[switch]") {
		return s
	}
	at := p.keys(table, "switch")
	for _, item := range p.texts(at["config"]) {
		s.Config = append(s.Config, p.glob(item, item.text))
	}
	ports := at["ports"]
	if ports == nil || !p.isTable(ports, `{ ens1f0np0 = "leaf1:Ethernet0" }`) {
		return s
	}
	ports.leaves("", func(port string, n *node) {
		cable, ok := parseCable(n.text)
		_, twice := s.Ports[port]
		switch {
		case !ok || n.kind != unstable.String:
			p.mustBe(n, `a switch and its port, such as "leaf1:Ethernet0", or the port alone`)
		case twice:
			p.fail(n, "%s is set twice", n)
		default:
			if s.Ports == nil {
				s.Ports = map[string]Cable{}
			}
			cable.Source = p.source(n)
			s.Ports[port] = cable
		}
	})
	return s
}

// parseCable tells "leaf1:Ethernet0" from a breakout port alone, "et-0/0/1:2", by the slash.
func parseCable(far string) (Cable, bool) {
	name, port, named := strings.Cut(far, ":")
	if !named || strings.Contains(name, "/") {
		name, port, named = "", far, false
	}
	cable := Cable{Switch: strings.TrimSpace(name), Port: strings.TrimSpace(port)}
	return cable, cable.Port != "" && named == (cable.Switch != "")
}

// String is the cable as a policy writes it.
func (c Cable) String() string {
	if c.Switch == "" {
		return c.Port
	}
	return c.Switch + ":" + c.Port
}
