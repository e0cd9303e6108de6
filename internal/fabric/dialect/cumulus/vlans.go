package cumulus

import (
	"cmp"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
	"github.com/roce-host/roce-host/internal/policy"
)

// An svi is the interface of a VLAN.
type svi struct {
	*tree.Node
	id policy.VLANID
}

func addressOf(n *tree.Node) *tree.Node {
	return cmp.Or(n.At("ip", "address"), n.At("ipv4", "address"), n.At("ipv6", "address"))
}

// readSVIs notes the MTU of each VLAN that is routed, and the VLAN interfaces that filter.
func (r *resolver) readSVIs() {
	r.sw.RoutedMTU = map[policy.VLANID]fabric.Fact[int]{}
	for n := range r.root.At("interface").All() {
		number, isNamedSo := strings.CutPrefix(n.Name, "vlan")
		id, ok := cli.Number(cmp.Or(n.At("vlan").Value(), number))
		if !ok || id > fabric.MaxVLAN || !isNamedSo && n.At("type").Value() != "svi" || isDown(n) {
			continue
		}
		if n.At("acl") != nil || n.At("router", "pbr") != nil {
			r.filteringSVIs = append(r.filteringSVIs, svi{n, policy.VLANID(id)})
		}
		if cmp.Or(n.At("vrf"), n.At("ip", "vrf")) != nil { // The VRF may have a VNI.
			r.inVRFs.Set(id, id, true)
		}
		if addressOf(n) != nil {
			r.sw.RoutedMTU[policy.VLANID(id)] = routedMTU(n)
		}
	}
}

func routedMTU(svi *tree.Node) fabric.Fact[int] {
	doubts := svi.Doubts()
	if line := doubts.Of(fabric.StepMTU); line != 0 {
		return fabric.Fact[int]{Line: line}
	}
	if mtu := svi.At("link", "mtu"); mtu != nil {
		return fabric.State(mtu.Int(), mtu.Line())
	}
	return fabric.Assume(defaultMTU, svi.Line())
}

// applyLogical gives a port what its subinterfaces and its VLANs' interfaces filter, and returns what they leave in
// doubt. None of it is sure, since RoCE may be in another VLAN, or not be routed.
func (r *resolver) applyLogical(p *fabric.Port, link *tree.Node) (doubts iface.Doubts) {
	if link == nil {
		return doubts
	}
	for _, sub := range r.subinterfaces[link.Name] {
		r.tree.Spend(0)
		doubts = doubts.And(r.applyACLs(p, sub, false)).And(r.doubtsOf(sub))
	}
	for _, vlan := range r.filteringSVIs {
		if r.tree.Spend(0) && (p.Untagged == vlan.id || p.Tagged.Value.Has(vlan.id)) {
			doubts = doubts.And(r.applyACLs(p, vlan.Node, false))
		}
	}
	return doubts
}

// readTunnel notes the VXLAN tunnel end point. The VLANs that have a VNI are nil if the file names none.
func (r *resolver) readTunnel(withVNI *fabric.VLANSet) {
	vxlan := r.root.At("nve", "vxlan")
	if vxlan == nil || isOff(stateOf(vxlan).Value()) {
		return
	}
	// Cumulus passes ECN through the tunnel as RFC 6040 says, and has no setting for it.
	r.sw.VTEP = &fabric.VTEP{Name: "nve vxlan", Line: vxlan.Line(), CopiesECN: fabric.Assume(true, 0)}
	// The default, "derive", makes the outer DSCP from the switch priority, by a map that the file need not show.
	switch action := vxlan.At("encapsulation", "dscp", "action"); {
	case vxlan.Doubts().First() != 0:
		r.sw.VTEP.Uniform.Line = vxlan.Doubts().First()
	case action.Value() == "copy" || action.Value() == "set":
		r.sw.VTEP.Uniform = fabric.State(action.Value() == "copy", action.Line())
	default:
		r.sw.VTEP.Uniform.Line = action.Line()
	}
	if withVNI != nil {
		r.sw.VTEP.Carried = &r.inVRFs
		for i, word := range withVNI {
			r.inVRFs[i] |= word
		}
	}
}
