package policy

import (
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/roce-host/roce-host/internal/text"
)

func (p *parser) switches(table *node) (s Switch) {
	given := p.entries(table, "switch")
	s.Config = text.Map(p.texts(given["config"]), func(item *node) string { return p.glob(item, item.text) })
	ports := given["ports"]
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

// parseCable reads "leaf1:Ethernet0" or a port alone. A slash before the colon marks a breakout port, "et-0/0/1:2".
func parseCable(far string) (Cable, bool) {
	name, port, hasColon := strings.Cut(far, ":")
	if !hasColon || strings.Contains(name, "/") {
		return Cable{Port: strings.TrimSpace(far)}, strings.TrimSpace(far) != ""
	}
	cable := Cable{Switch: strings.TrimSpace(name), Port: strings.TrimSpace(port)}
	return cable, cable.Switch != "" && cable.Port != ""
}

// String is the cable as a policy writes it.
func (c Cable) String() string {
	if c.Switch == "" {
		return c.Port
	}
	return c.Switch + ":" + c.Port
}
