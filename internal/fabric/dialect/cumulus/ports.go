package cumulus

import (
	"cmp"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

const defaultMTU = 9216

// A resolver works out the ports from the finished tree.
type resolver struct {
	tree *tree.Tree
	sw   *fabric.Switch
	root *tree.Node
	lost fabric.Line

	preset   preset
	doubt    iface.Doubts
	tagged   map[string][]*tree.Node // subinterfaces, by parent
	links    iface.Memo[*tree.Node, *fabric.Port]
	services iface.Memo[profiles, *fabric.Port]
	carried  iface.Memo[*tree.Node, *fabric.VLANSet]
	marking  iface.Memo[*tree.Node, bool]
	doubts   iface.Memo[*tree.Node, iface.Doubts]
}

func (r *resolver) addPorts() {
	r.sw.Hostname = r.root.At("system", "hostname").Value()
	r.readPreset()
	interfaces, bonds := r.root.At("interface"), map[string]*tree.Node{}
	r.tagged = map[string][]*tree.Node{}
	for n := range interfaces.All() {
		for member := range n.At("bond", "member").All() {
			bonds[member.Name] = n
			r.tree.Child(interfaces, member.Name, member.Line())
		}
		if parent, _, dotted := strings.Cut(n.Name, "."); dotted {
			r.tagged[parent] = append(r.tagged[parent], n)
			r.tree.Child(interfaces, parent, n.Line())
		}
	}
	for n := range interfaces.All() {
		if name, ok := portName(n.Name); ok && !isSplit(n) && r.tree.Err == nil {
			r.sw.Ports = append(r.sw.Ports, r.port(name, n, bonds[n.Name]))
		}
		if len(r.sw.Ports) > fabric.MaxPorts {
			r.tree.Fail(fabric.ErrTooManyPorts)
		}
	}
	if r.root.At("qos") != nil {
		model := r.port(fabric.AnyPort, nil, nil)
		model.MTU.Basis = min(model.MTU.Basis, fabric.Likely)
		r.sw.Unnamed = fabric.Like(model)
	}
}

// isSplit reports whether an interface is a cage that has no port of its own name.
func isSplit(n *tree.Node) bool {
	breakout := n.At("link", "breakout").First()
	return breakout != nil && !tree.OneOf(breakout.Name, "1x", "loopback", "disabled")
}

func (r *resolver) port(name string, own, bond *tree.Node) *fabric.Port {
	var p *fabric.Port
	if bond != nil {
		p = fabric.Copy(r.links.Of(bond, r.link))
		p.Channel = bond.Name
	} else {
		p = r.link(own)
	}
	p.Name, p.Line = name, own.Line()
	p.Shutdown = p.Shutdown || isDown(own)
	if speed := own.At("link", "speed"); speed != nil {
		p.Speed, _ = fabric.ParseSpeed(speed.Value())
	}
	doubt := r.serve(p, own, bond).And(r.doubt).And(own.Doubt())
	if bond != nil {
		doubt = doubt.And(r.doubts.Of(bond, (*tree.Node).Doubt))
	}
	if line := r.markingACL(cmp.Or(bond, own)); line != 0 {
		doubt.Add(fabric.StepClassify, line)
		p.Caveats = append(p.Caveats[:len(p.Caveats):len(p.Caveats)],
			fabric.Caveat{Step: fabric.StepClassify, Line: line, Text: "an inbound ACL sets classes or markings, and its rules are not followed"})
	}
	doubt.Apply(p)
	return p
}

func isDown(n *tree.Node) bool {
	return n.At("link", "state", "").Value() == "down" || n.At("link", "breakout", "disabled") != nil
}

// link gives the MTU and the VLANs of a port or a bond.
func (r *resolver) link(n *tree.Node) *fabric.Port {
	p := &fabric.Port{Shutdown: isDown(n), MTU: fabric.Assume(fabric.Framing{}.MTU(defaultMTU), 0)}
	if n == nil {
		return p
	}
	if mtu := n.At("link", "mtu"); mtu.Int() > 0 {
		p.MTU = fabric.State(fabric.Framing{}.MTU(mtu.Int()), mtu.Line())
	}
	if address := cmp.Or(n.At("ip", "address"), n.At("ipv4", "address"), n.At("ipv6", "address")); address != nil {
		p.Mode = fabric.State(fabric.Routed, address.Line())
	}
	if domain := n.At("bridge", "domain").First(); domain != nil {
		r.bridge(p, domain)
	}
	for _, sub := range r.tagged[n.Name] {
		if id, ok := cli.Number(sub.Name[len(n.Name)+1:]); ok {
			p.Mode, p.Tagged = fabric.State(fabric.Trunk, sub.Line()), fabric.State(fabric.Copy(p.Tagged.Value), sub.Line())
			p.Tagged.Value.Set(id, id, true)
		}
		if mtu := sub.At("link", "mtu"); mtu.Int() > 0 && mtu.Int() < p.MTU.Value.Tagged {
			p.MTU.Value.Tagged, p.MTU.Line = mtu.Int(), mtu.Line()
			if len(r.tagged[n.Name]) > 1 {
				p.MTU.Basis = fabric.Likely // it depends on which subinterface RoCE uses
			}
		}
	}
	return p
}

func (r *resolver) bridge(p *fabric.Port, domain *tree.Node) {
	if access := domain.At("access"); access != nil && access.Value() != "auto" {
		p.Mode = fabric.State(fabric.Access, access.Line())
		return
	}
	p.Mode = fabric.State(fabric.Trunk, domain.Line())
	bridge, own := r.root.At("bridge", "domain", domain.Name), domain.At("vlan")
	if own.First() == nil || own.At("all") != nil && !own.At("all").Removed {
		own = bridge.At("vlan")
	}
	if own == nil || r.doubts.Of(bridge, (*tree.Node).Doubt).First() != 0 {
		return
	}
	p.Tagged = fabric.State(fabric.Copy(r.carried.Of(own, vlans)), own.Line())
	untagged := domain.At("untagged")
	if untagged == nil || untagged.Value() == "auto" {
		untagged = bridge.At("untagged")
	}
	if id := cmp.Or(untagged.Int(), 1); untagged.Value() != "none" {
		p.Tagged.Value.Set(id, id, false)
	}
}

func vlans(log *tree.Node) *fabric.VLANSet {
	set := new(fabric.VLANSet)
	for entry := range log.All() {
		for _, span := range vlanSpans(entry.Name) {
			set.Set(span.First, span.Last, !entry.Removed)
		}
	}
	return set
}

// markingACL gives the line that binds an ACL which may override the mapping, or 0.
func (r *resolver) markingACL(n *tree.Node) fabric.Line {
	for bound := range n.At("acl").All() {
		if r.tree.Spend(0) && bound.At("inbound") != nil && r.marking.Of(r.root.At("acl", bound.Name), marks) {
			return bound.Line()
		}
	}
	return 0
}

func marks(acl *tree.Node) bool {
	for rule := range acl.At("rule").All() {
		if rule.At("action", "set") != nil {
			return true
		}
	}
	return false
}
