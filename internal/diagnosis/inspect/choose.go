package inspect

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/text"
)

// Choose returns the ports that the globs name. It refuses a glob that names none.
func Choose(h *host.Host, globs []string) ([]*host.Port, error) {
	for _, glob := range globs {
		if len(Named(h, policy.Globs{glob})) == 0 {
			all := cmp.Or(text.Fold(namesOf(h.Ports())), "none")
			return nil, fmt.Errorf("%q is not an RDMA port; this host has %s", glob, all)
		}
	}
	return Named(h, globs), nil
}

// Named returns the ports whose own name, bond or RDMA device some glob matches. Without globs it returns all.
func Named(h *host.Host, globs policy.Globs) []*host.Port {
	return slices.DeleteFunc(h.Ports(), func(p *host.Port) bool { return len(globs) > 0 && !matches(globs, p) })
}

func matches(globs policy.Globs, p *host.Port) bool {
	return globs.Match(p.Name) || globs.Match(p.Carrier().Name) || p.RDMA != nil && globs.Match(p.RDMA.Device)
}

func namesOf(ports []*host.Port) (names []string) {
	for _, p := range ports {
		names = append(names, p.Name)
	}
	return names
}
