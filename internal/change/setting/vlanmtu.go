package setting

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/text"
	"github.com/roce-host/roce-host/rdma"
)

const keyVLANMTU key[perVLAN[int]] = "vlan.mtu"

// perVLAN has a value for each VLAN on a port or its bond.
type perVLAN[T any] map[policy.VLANID]T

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

// with gives a copy in which one VLAN has another value.
func (v perVLAN[T]) with(id policy.VLANID, value T) perVLAN[T] {
	v = maps.Clone(v)
	v[id] = value
	return v
}

// OfVLAN reports whether a setting belongs to RoCE's VLAN, and starts afresh with a new one.
func OfVLAN(id finding.ID) bool { return id == finding.ID(keyVLANMTU) || id == finding.ID(keyEgress) }

// onlyRoCEVLAN leaves out every VLAN but the group's.
func onlyRoCEVLAN[T any](g *policy.Group, all perVLAN[T]) perVLAN[T] {
	own := maps.Clone(all)
	maps.DeleteFunc(own, func(id policy.VLANID, _ T) bool { return id != g.RoCE.VLAN })
	return own
}

func showVLANs[T any](show func(T) string) func(perVLAN[T]) string {
	return func(v perVLAN[T]) string {
		var parts []string
		for _, id := range v.ids() {
			parts = append(parts, fmt.Sprintf("%s on VLAN %d", show(v[id]), id))
		}
		if parts == nil {
			return "none"
		}
		return strings.Join(parts, "; ")
	}
}

func missingVLAN(p *planner) error {
	carrier, id := text.ShellWord(p.Carrier().Name), p.group.RoCE.VLAN
	return notYet("%s has no VLAN %d", p.Carrier().Name, id).
		fix("create it in your network configuration; until the next boot: ip link add link %s name %s.%d up type vlan id %d", carrier, carrier, id, id)
}

func vlanMTUSetting() definition {
	return &setting[perVLAN[int]]{
		key: keyVLANMTU,
		traits: traits{
			name: "the VLAN's MTU", policy: "roce.vlan", scope: onPF | onVF, bundle: BundleSize,
			asked: func(g *policy.Group) bool { return g.RoCE.VLAN != 0 && (g.MTU != 0 || g.RoCE.MTU != 0) },
			owner: bondOf, inKernel: true,
		},
		read:   readVLANs(func(vlan *host.Link) int { return vlan.MTU }),
		show:   showVLANs(func(mtu int) string { return fmt.Sprint(mtu) }),
		want:   wantVLANMTU,
		change: changeVLANMTU,
		own:    onlyRoCEVLAN[int],
		adopt: func(_ *planner, have perVLAN[int], g *policy.Group) {
			switch mtu := have[g.RoCE.VLAN]; {
			case g.RoCE.VLAN == 0 || mtu == g.MTU:
			case rdma.FitMTU(mtu, rdma.Overhead) < rdma.FitMTU(g.MTU, rdma.Overhead):
				g.RoCE.MTU = rdma.FitMTU(mtu, rdma.Overhead)
			default:
				g.MTU = 0 // giving it would raise the VLAN
			}
		},
	}
}

func wantVLANMTU(p *planner, have perVLAN[int]) (perVLAN[int], error) {
	id, limit := p.group.RoCE.VLAN, p.group.RoCE.MTU
	mtu, exists := have[id]
	if !exists {
		return have, missingVLAN(p)
	}
	port, err := wantMTU(p, keyMTU.orZero(p))
	switch {
	case err != nil:
		return have, err
	case limit == 0 || p.group.MTU != 0 && rdma.FitMTU(port.Carrier, rdma.Overhead) == limit:
		mtu = port.Carrier
	case rdma.FitMTU(mtu, rdma.Overhead) != limit:
		if mtu, err = usualMTU(limit); err != nil {
			return have, err
		}
	}
	return have.with(id, min(mtu, port.Carrier)), nil
}

// changeVLANMTU passes over VLANs that have come or gone since the value was saved.
func changeVLANMTU(p *planner, have, want perVLAN[int]) error {
	for _, id := range have.ids() {
		if mtu, saved := want[id]; saved && mtu != have[id] {
			step := sizeStep(p, p.RoCELink(id), have[id], mtu)
			step.Note = fmt.Sprintf("RDMA MTU %d, for rdma_cm only", rdma.FitMTU(mtu, rdma.Overhead))
			keyVLANMTU.step(p, keyVLANMTU.orZero(p).with(id, mtu), step)
		}
	}
	return nil
}
