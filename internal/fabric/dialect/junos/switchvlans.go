package junos

import (
	"cmp"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
	"github.com/roce-host/roce-host/internal/policy"
)

// irb is the interface whose units route VLANs.
const irb = "irb"

// These forwarding options stop VXLAN from copying the DSCP and the ECN bits between the two headers.
const (
	noCopyOnEncap = "vxlan-disable-copy-tos-encap"
	noCopyOnDecap = "vxlan-disable-copy-tos-decap"
)

// instances gives the top of the configuration, and then each routing instance.
func (r *resolver) instances() []*tree.Node {
	return slices.AppendSeq([]*tree.Node{r.root}, r.root.At("routing-instances").All())
}

// indexVLANs notes which VLANs exist, which are routed, and which enter a tunnel.
func (r *resolver) indexVLANs() {
	r.vlans = map[string]*tree.Node{}
	r.sw.RoutedMTU = map[policy.VLANID]fabric.Fact[int]{}
	existing := new(fabric.VLANSet)
	existing.Set(1, 1, true) // The VLAN "default" needs no statement.
	instances := r.instances()
	var routedTunnel *tree.Node
	for _, instance := range instances {
		routedTunnel = cmp.Or(routedTunnel, instance.At("protocols", "evpn", "ip-prefix-routes", "vni"))
	}
	for _, instance := range instances {
		for vlan := range instance.At("vlans").All() {
			r.vlans[vlan.Name] = vlan
			ids := r.idsOf(vlan)
			addVLANs(existing, ids)
			r.setRoutedMTU(vlan)
			if tunnel := vlan.At("vxlan"); tunnel != nil {
				r.addToTunnel(ids, tunnel.Line())
			} else if routedTunnel != nil && r.routerOf(vlan) != nil {
				r.addToTunnel(ids, routedTunnel.Line())
			}
		}
	}
	r.setActiveVLANs(existing)
}

// setActiveVLANs adds the ids of tagged units to the VLANs that exist, since such a unit needs no VLAN.
func (r *resolver) setActiveVLANs(existing *fabric.VLANSet) {
	for n := range r.root.At("interfaces").All() {
		for unit := range n.At("unit").All() {
			addVLANs(&r.onlyOfUnits, r.idsOf(unit))
		}
	}
	for i, ids := range existing {
		r.onlyOfUnits[i] &^= ids
	}
	r.definedVLANs = fabric.Copy(existing)
	addVLANs(existing, &r.onlyOfUnits)
	r.sw.VLANs = fabric.State(existing, 0)
	if r.sw.Hostname == "" || r.missingGroup != 0 || r.lost != 0 {
		r.sw.VLANs.Basis = fabric.Likely
	}
}

// idsOf gives the ids of a VLAN or a unit, or nil.
func (r *resolver) idsOf(holder *tree.Node) *fabric.VLANSet {
	var trunk fabric.Port
	r.carryIDs(&trunk, holder)
	return trunk.Tagged.Value
}

// addVLANs adds a set, which may be nil, to another.
func addVLANs(to, more *fabric.VLANSet) {
	for i := 0; more != nil && i < len(more); i++ {
		to[i] |= more[i]
	}
}

// routerOf gives the unit of irb that routes a VLAN, or nil.
func (r *resolver) routerOf(vlan *tree.Node) *tree.Node {
	name, number, _ := strings.Cut(vlan.At("l3-interface").Value(), ".")
	router := r.root.At("interfaces", name)
	if unit := router.At("unit", number); router.At("disable") == nil && unit.At("disable") == nil {
		return unit
	}
	return nil
}

// setRoutedMTU notes the largest IP packet that a VLAN's unit of irb routes.
func (r *resolver) setRoutedMTU(vlan *tree.Node) {
	unit, id := r.routerOf(vlan), vlan.At("vlan-id").Int()
	family := cmp.Or(unit.At("family", "inet"), unit.At("family", "inet6"))
	if family == nil || id == 0 {
		return
	}
	// Some platforms take the default from the VLAN's ports.
	mtu := fabric.Fact[int]{Value: defaultMTU.IP, Basis: fabric.Likely, Line: unit.Line()}
	if media := r.root.At("interfaces", irb, "mtu"); media.Int() > 0 {
		mtu = fabric.State(media.Int()-framing.Untagged, media.Line())
	}
	if own := family.At("mtu"); own.Int() > 0 && (!mtu.Known() || own.Int() < mtu.Value) {
		mtu = fabric.State(own.Int(), own.Line())
	}
	if doubts := unit.Doubts(); doubts.First() != 0 {
		mtu = fabric.Fact[int]{Line: doubts.First()}
	}
	r.sw.RoutedMTU[policy.VLANID(id)] = mtu
}

// addToTunnel notes VLANs that VXLAN carries.
func (r *resolver) addToTunnel(ids *fabric.VLANSet, line fabric.Line) {
	if r.sw.VTEP == nil {
		r.sw.VTEP = &fabric.VTEP{
			Name: "vtep", Line: line, Carried: new(fabric.VLANSet),
			Uniform: r.copiesToS(noCopyOnEncap), CopiesECN: r.copiesToS(noCopyOnDecap),
		}
	}
	addVLANs(r.sw.VTEP.Carried, ids)
}

// copiesToS is false if the option is set. The default is not sure: a QFX5000 copies, and a QFX10000 cannot.
func (r *resolver) copiesToS(option string) fabric.Fact[bool] {
	if off := r.root.At("forwarding-options", option); off != nil {
		return fabric.State(false, off.Line())
	}
	return fabric.Guess(true)
}
