package mikrotik

import (
	"cmp"
	"slices"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/policy"
)

// This file gathers what the other tables say of each interface.

// A link is an interface's place in the switch. The interface is a port, a bond, a bridge, a VLAN or a tunnel.
type link struct {
	bond    *item
	member  *item                                   // member is its row among the bridges' ports.
	tagged  map[string]fabric.Fact[*fabric.VLANSet] // tagged has its VLANs in each bridge's table.
	vlans   []*item                                 // vlans are the VLAN interfaces on it.
	address fabric.Line
	guard   fabric.Line // guard is the line that puts it under 802.1X.
}

// linkOf returns what is known of an interface, which may be nothing.
func (r *resolver) linkOf(it *item) *link { return cmp.Or(r.links[it], &link{}) }

// carrier returns the interface that stands for a port in bridges and rules: its bond, or itself.
func (r *resolver) carrier(port *item) *item { return cmp.Or(r.linkOf(port).bond, port) }

// interfaceNamed returns nil for an interface of a kind that is not read.
func (r *resolver) interfaceNamed(name string, line fabric.Line) *item {
	for _, id := range []tableID{bonds, bridges, vlanInterfaces, tunnels} {
		if it := r.named(id, name); it != nil {
			return it
		}
	}
	return r.port(name, line)
}

// interfacesIn returns the interfaces that a property names, one by one or in interface lists.
func (r *resolver) interfacesIn(it *item, property string) (found []*item) {
	line := it.lineOf(property)
	for _, name := range it.list(property) {
		list := r.named(lists, name)
		isComputed := list.text("include") != "" || list.text("exclude") != "" || name == "all" || name == "static"
		if isComputed {
			r.sw.NotUnderstood(line, "an interface list that is made of other lists")
			r.doubts.Add(fabric.StepVLAN, line)
		}
		if one := r.interfaceNamed(name, line); one != nil {
			found = append(found, one)
		} else {
			found = append(found, r.membersOf(name)...)
		}
	}
	return found
}

func (r *resolver) membersOf(list string) (members []*item) {
	if !r.spend(len(r.tables[listMembers].items)) {
		return nil
	}
	for _, row := range r.enabled(listMembers) {
		if !row.is("list", list) {
			continue
		}
		if member := r.interfaceNamed(row.text("interface"), row.line); member != nil {
			members = append(members, member)
		}
	}
	return members
}

// eachLink calls note with the link of each interface that a property names.
func (r *resolver) eachLink(it *item, property string, note func(*link)) {
	for _, named := range r.interfacesIn(it, property) {
		r.links[named] = r.linkOf(named)
		note(r.links[named])
	}
}

func (r *resolver) indexLinks() {
	r.links, r.bridgeDoubts = map[*item]*link{}, map[string]*iface.Doubts{}
	for _, bond := range r.tables[bonds].items {
		r.eachLink(bond, "slaves", func(l *link) { l.bond = bond })
	}
	for _, member := range r.enabled(bridgePorts) {
		isList := r.named(lists, member.text("interface")) != nil
		r.eachLink(member, "interface", func(l *link) {
			if l.member == nil || !isList { // An interface's own row goes before that of its list.
				l.member = member
			}
		})
	}
	for _, vlan := range r.enabled(vlanInterfaces) {
		r.eachLink(vlan, "interface", func(l *link) { l.vlans = append(l.vlans, vlan) })
	}
	for _, address := range r.enabled(addresses) {
		r.eachLink(address, "interface", func(l *link) { l.address = address.line })
	}
	for _, server := range r.enabled(authenticators) {
		r.eachLink(server, "interface", func(l *link) { l.guard = server.line })
	}
	taken := map[string]*fabric.VLANSet{}
	for _, row := range r.enabled(bridgeVLANs) {
		bridge := r.bridgeName(row)
		if taken[bridge] == nil {
			taken[bridge], r.bridgeDoubts[bridge] = new(fabric.VLANSet), new(iface.Doubts)
		}
		r.indexVLANs(row, bridge, taken[bridge])
	}
}

// bridgeName returns the present name of a row's bridge.
func (r *resolver) bridgeName(row *item) string {
	return cmp.Or(r.named(bridges, row.text("bridge")).text("name"), row.text("bridge"))
}

func vlansOf(row *item) *fabric.VLANSet {
	ids := new(fabric.VLANSet)
	for _, span := range cli.Spans(cmp.Or(row.text("vlan-ids"), "1"), cli.Span{Last: fabric.MaxVLAN}) {
		ids.Set(span.First, span.Last, true)
	}
	return ids
}

// merge adds other to ids, and reports whether they had any in common.
func merge(ids, other *fabric.VLANSet) (overlap bool) {
	for i := range ids {
		overlap = overlap || ids[i]&other[i] != 0
		ids[i] |= other[i]
	}
	return overlap
}

// indexVLANs takes one row of a bridge's VLAN table. Taken has the VLANs of the rows before it.
func (r *resolver) indexVLANs(row *item, bridge string, taken *fabric.VLANSet) {
	ids := vlansOf(row)
	r.bridgeDoubts[bridge].Merge(&row.doubts)
	if merge(taken, ids) {
		r.sw.Warn(row.line, "a VLAN gets a second row in its bridge's table, which RouterOS refuses")
		r.bridgeDoubts[bridge].Add(fabric.StepVLAN, row.line)
	}
	r.eachLink(row, "tagged", func(l *link) {
		if l.tagged == nil {
			l.tagged = map[string]fabric.Fact[*fabric.VLANSet]{}
		}
		all := cmp.Or(l.tagged[bridge].Value, new(fabric.VLANSet))
		merge(all, ids)
		l.tagged[bridge] = fabric.State(all, row.lineOf("tagged"))
	})
}

// A contender is a bridge with ports on the chip, which switches only one bridge in hardware.
type contender struct {
	bridge string
	line   fabric.Line
}

func (r *resolver) indexContenders() {
	for _, port := range r.tables[ports].items {
		member := r.linkOf(r.carrier(port)).member
		if member == nil || member.is("hw", no) || r.hasFastPorts && isCopper(port) {
			continue
		}
		bridge := r.bridgeName(member)
		isKnown := slices.ContainsFunc(r.contenders, func(c contender) bool { return c.bridge == bridge })
		if !isKnown && len(r.contenders) < 2 {
			r.contenders = append(r.contenders, contender{bridge, member.line})
		}
	}
}

// resolveRouting notes the MTU of each VLAN that the switch routes.
func (r *resolver) resolveRouting() {
	r.sw.RoutedMTU = map[policy.VLANID]fabric.Fact[int]{}
	route := func(id fabric.Fact[int], mtu fabric.Fact[int]) {
		old, isRouted := r.sw.RoutedMTU[policy.VLANID(id.Value)]
		if !isRouted || mtu.Value < old.Value {
			r.sw.RoutedMTU[policy.VLANID(id.Value)] = mtu
		}
	}
	for _, vlan := range r.enabled(vlanInterfaces) {
		mtu := r.number(menuVLAN, vlan, "mtu")
		if line := vlan.doubts.First(); line != 0 {
			mtu = fabric.Fact[int]{Line: line}
		}
		if r.linkOf(vlan).address != 0 {
			route(r.number(menuVLAN, vlan, "vlan-id"), mtu)
		}
	}
	// Without routing in hardware, a bridge's own address is the one for management.
	for _, bridge := range r.enabled(bridges) {
		if r.linkOf(bridge).address != 0 && r.chip().is("l3-hw-offloading", yes) {
			route(r.number(menuBridge, bridge, "pvid"), r.bridgeMTU(bridge))
		}
	}
}

// bridgeMTU returns a bridge's own MTU or, under "auto", the least of its ports'.
func (r *resolver) bridgeMTU(bridge *item) fabric.Fact[int] {
	least := r.number(menuBridge, bridge, "mtu")
	if least.Value != 0 || !r.spend(len(r.tables[ports].items)) {
		return least
	}
	least = fabric.Fact[int]{Line: bridge.line}
	for _, port := range r.tables[ports].items {
		member := r.linkOf(r.carrier(port)).member
		mtu := r.number(menuEthernet, r.carrier(port), "mtu")
		isMember := member != nil && r.bridgeName(member) == bridge.text("name")
		if isMember && (least.Value == 0 || mtu.Value < least.Value) {
			least = mtu
		}
	}
	return least
}

// resolveTunnel leaves VXLAN undetermined, since the manual does not say what it does to DSCP and ECN.
func (r *resolver) resolveTunnel() {
	all := r.enabled(tunnels)
	if len(all) == 0 {
		return
	}
	line := all[0].line
	r.sw.VTEP = &fabric.VTEP{
		Name: all[0].text("name"), Line: line,
		Uniform: fabric.Fact[bool]{Line: line}, CopiesECN: fabric.Fact[bool]{Line: line},
	}
	carried := new(fabric.VLANSet)
	for _, tunnel := range all {
		l := r.linkOf(tunnel)
		if l.member == nil || !r.named(bridges, l.member.text("bridge")).is("vlan-filtering", yes) {
			return
		}
		pvid := r.number(menuBridgePort, l.member, "pvid").Value
		carried.Set(pvid, pvid, true)
		merge(carried, fabric.Copy(l.tagged[r.bridgeName(l.member)].Value))
	}
	r.sw.VTEP.Carried = carried
}
