package setting

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/text"
)

// perVLAN has a value for each VLAN on a port or its bond.
type perVLAN[T any] map[policy.VLANID]T

// readVLANs returns the function that reads one value from each of a port's VLANs.
func readVLANs[T any](value func(*host.Link) T) func(*host.Port) (perVLAN[T], error) {
	return func(port *host.Port) (perVLAN[T], error) {
		values := perVLAN[T]{}
		for _, vlan := range port.VLANs() {
			values[vlan.VLAN] = value(vlan)
		}
		return values, nil
	}
}

func (v perVLAN[T]) ids() []policy.VLANID { return slices.Sorted(maps.Keys(v)) }

// with returns a copy in which one VLAN has another value.
func (v perVLAN[T]) with(id policy.VLANID, value T) perVLAN[T] {
	v = maps.Clone(v)
	v[id] = value
	return v
}

// onlyRoCEVLAN leaves out every VLAN but the group's.
func onlyRoCEVLAN[T any](g *policy.Group, all perVLAN[T]) perVLAN[T] {
	own := maps.Clone(all)
	maps.DeleteFunc(own, func(id policy.VLANID, _ T) bool { return id != g.RoCE.VLAN })
	return own
}

// showVLANs returns the function that words each VLAN's value with show.
func showVLANs[T any](show func(T) string) func(perVLAN[T]) string {
	return func(v perVLAN[T]) string {
		var parts []string
		for _, id := range v.ids() {
			parts = append(parts, fmt.Sprintf("%s on VLAN %d", show(v[id]), id))
		}
		return cmp.Or(strings.Join(parts, "; "), "none")
	}
}

func missingVLAN(p *planner) error {
	const create = "create it in your network configuration; " +
		"until the next boot: ip link add link %[1]s name %[1]s.%[2]d up type vlan id %[2]d"
	carrier, id := p.Carrier().Name, p.group.RoCE.VLAN
	return notYet("%s has no VLAN %d", carrier, id).fix(create, text.ShellWord(carrier), id)
}
