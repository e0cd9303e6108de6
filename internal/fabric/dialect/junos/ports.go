package junos

import (
	"cmp"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// A resolver works out the ports from the finished tree.
type resolver struct {
	tree    *tree.Tree
	sw      *fabric.Switch
	root    *tree.Node
	lost    fabric.Line
	partial fabric.Line // it applies a group that the file lacks

	cos       *tree.Node
	cosDoubt  iface.Doubts
	wildcards []*tree.Node // under class-of-service interfaces
	vlans     map[string]*tree.Node

	links    iface.Memo[*tree.Node, *fabric.Port]
	entries  iface.Memo[*tree.Node, binding]
	services iface.Memo[binding, *fabric.Port]
	filters  iface.Memo[*tree.Node, fabric.Line]
	points   iface.Memo[*tree.Node, *codePoints]
	doubts   iface.Memo[*tree.Node, iface.Doubts]
	queues   map[string]*tree.Node // the classes defined as "queue 3 NAME"
}

// framing counts the Ethernet header and the tag, but no FCS.
var framing = fabric.Framing{Untagged: 14, Tagged: 18}

func (r *resolver) addPorts() {
	r.sw.Hostname = r.root.At("system", "host-name").Value()
	r.indexVLANs()
	r.indexCoS()
	interfaces := r.root.At("interfaces")
	add := func(n *tree.Node) {
		if name, ok := portName(n.Name); ok && name == n.Name && r.tree.Err == nil && !isSplit(interfaces, name) {
			r.sw.Ports = append(r.sw.Ports, r.port(name, n.Line()))
		}
		if len(r.sw.Ports) > fabric.MaxPorts {
			r.tree.Fail(fabric.ErrTooManyPorts)
		}
	}
	for n := range interfaces.All() {
		add(n)
	}
	for n := range r.cos.At("interfaces").All() {
		if interfaces.At(n.Name) == nil {
			add(n)
		}
	}
	if len(r.wildcards) > 0 {
		r.sw.Unnamed = func(name string) *fabric.Port {
			if name == fabric.AnyPort {
				name = r.wildcards[0].Name
			}
			if r.wildcardFor(name) == nil {
				return nil
			}
			return r.afresh().port(name, 0)
		}
	}
}

// afresh gives a resolver that shares nothing which it writes to, for use once the file is read.
func (r *resolver) afresh() *resolver {
	sw := new(fabric.Switch)
	return &resolver{
		tree: tree.New(&schema, sw, 0), sw: sw, root: r.root, lost: r.lost, partial: r.partial,
		cos: r.cos, cosDoubt: r.cosDoubt, wildcards: r.wildcards, vlans: r.vlans, queues: r.queues,
	}
}

// isSplit reports whether a name is that of a cage whose channels are the ports.
func isSplit(interfaces *tree.Node, name string) bool {
	return interfaces.At(name, "number-of-sub-ports").Int() > 1
}

func (r *resolver) port(name string, line fabric.Line) *fabric.Port {
	interfaces := r.root.At("interfaces")
	own := interfaces.At(name)
	channel := cmp.Or(own.At("ether-options", "802.3ad", ""), own.At("gigether-options", "802.3ad", "")).Value()
	var p *fabric.Port
	if channel != "" {
		p = fabric.Copy(r.links.Of(interfaces.At(channel), r.link))
		p.Pause = p.Pause.Or(pause(own))
	} else {
		p = r.link(own)
	}
	p.Name, p.Line, p.Channel = name, line, channel
	p.Shutdown = p.Shutdown || own.At("disable") != nil
	cage, _, _ := strings.Cut(name, ":")
	if speed := cmp.Or(own.At("speed"), interfaces.At(cage, "speed")); speed != nil {
		p.Speed, _ = fabric.ParseSpeed(speed.Value())
	}
	r.serve(p)
	if p.PFC.Known() && p.PFC.Value != 0 {
		p.Pause = p.Pause.Or(fabric.Assume(false, 0)) // PFC replaces it
	}
	p.Pause = p.Pause.Or(fabric.Guess(false))
	for _, caveat := range p.Caveats {
		if caveat.Step == fabric.StepClassify {
			p.Forget(fabric.StepClassify, caveat.Line)
		}
	}
	if r.lost != 0 {
		p.Forget(fabric.StepsPort, r.lost)
	}
	return p
}

// link gives what the interfaces hierarchy says of a port or an aggregate.
func (r *resolver) link(n *tree.Node) *fabric.Port {
	p := new(fabric.Port)
	if n == nil {
		return p
	}
	p.Shutdown, p.MTU, p.Pause = n.At("disable") != nil, r.mtu(n), pause(n)
	r.setVLANs(p, n)
	if line := r.classifyingFilter(n); line != 0 {
		p.Caveats = []fabric.Caveat{{Step: fabric.StepClassify, Line: line, Text: "an input filter sets forwarding classes, and its terms are not followed"}}
	}
	doubt := n.Doubt()
	doubt.Apply(p)
	return p
}

// mtu is the media MTU, or less where the units that route have their own.
func (r *resolver) mtu(n *tree.Node) fabric.Fact[fabric.MTU] {
	mtu := fabric.Assume(fabric.MTU{Stated: 1514, IP: 1500, Tagged: 1500}, 0)
	if media := n.At("mtu"); media.Int() > 0 {
		mtu = fabric.State(framing.MTU(media.Int()), media.Line())
	} else if r.partial != 0 {
		mtu.Basis = fabric.Likely
	}
	var least *tree.Node
	greatest := 0
	for unit := range n.At("unit").All() {
		own := cmp.Or(unit.At("family", "inet", "mtu"), unit.At("family", "inet6", "mtu"))
		if greatest = max(greatest, cmp.Or(own.Int(), maxMTU)); own.Int() > 0 && (least == nil || own.Int() < least.Int()) {
			least = own
		}
	}
	if limit := least.Int(); limit > 0 && limit < mtu.Value.IP {
		mtu.Value.IP, mtu.Value.Tagged, mtu.Line = limit, min(limit, mtu.Value.Tagged), least.Line()
		if greatest > limit {
			mtu.Basis = fabric.Likely // it depends on which unit RoCE uses
		}
	}
	return mtu
}

func pause(n *tree.Node) fabric.Fact[bool] {
	options := cmp.Or(n.At("aggregated-ether-options"), n.At("ether-options"), n.At("gigether-options"))
	on, off := options.At("flow-control"), options.At("no-flow-control")
	for direction := range options.At("configured-flow-control").All() {
		if direction.Value() == "on" {
			on = direction
		}
	}
	if on == nil && off == nil {
		return fabric.Fact[bool]{}
	}
	return fabric.State(on.Line() > off.Line(), max(on.Line(), off.Line()))
}

func (r *resolver) indexVLANs() {
	r.vlans = map[string]*tree.Node{}
	add := func(parent *tree.Node) {
		for vlan := range parent.At("vlans").All() {
			r.vlans[vlan.Name] = vlan
		}
	}
	add(r.root)
	for instance := range r.root.At("routing-instances").All() {
		add(instance)
	}
}

func (r *resolver) setVLANs(p *fabric.Port, n *tree.Node) {
	native, sure := n.At("native-vlan-id"), true
	carry := func(from *tree.Node, ids string) bool {
		if p.Tagged.Value == nil {
			p.Mode, p.Tagged = fabric.State(fabric.Trunk, from.Line()), fabric.State(new(fabric.VLANSet), from.Line())
		}
		spans := cli.Spans(ids, cli.Span{First: 1, Last: fabric.MaxVLAN})
		for _, span := range spans {
			p.Tagged.Value.Set(span.First, span.Last, true)
		}
		return r.tree.Spend(len(ids)) && spans != nil
	}
	carryIDs := func(holder *tree.Node) (found bool) {
		if id := holder.At("vlan-id"); id != nil {
			found = carry(id, id.Value())
		}
		for ids := range holder.At("vlan-id-list").All() {
			found = carry(ids, ids.Name)
		}
		return found
	}
	for unit := range n.At("unit").All() {
		switching := unit.At("family", "ethernet-switching")
		mode := cmp.Or(switching.At("interface-mode"), switching.At("port-mode"))
		switch {
		case carryIDs(unit):
		case mode.Value() == "trunk":
			carry(mode, "")
			members := switching.At("vlan", "members")
			p.Tagged.Line, native = cmp.Or(members.Line(), mode.Line()), cmp.Or(native, switching.At("native-vlan-id"))
			for member := range members.All() {
				if member.Name == "all" {
					p.Tagged.Value.Set(1, fabric.MaxVLAN, true)
				} else if !carryIDs(r.vlans[member.Name]) && !carry(member, member.Name) {
					sure = false
				}
			}
		case switching != nil:
			p.Mode = p.Mode.Or(fabric.State(fabric.Access, cmp.Or(mode, switching).Line()))
		case unit.At("family") != nil:
			p.Mode = p.Mode.Or(fabric.State(fabric.Routed, unit.At("family").Line()))
		}
	}
	if id := cmp.Or(native.Int(), r.vlans[native.Value()].At("vlan-id").Int()); p.Tagged.Value != nil {
		p.Tagged.Value.Set(id, id, false)
	}
	if !sure {
		p.Tagged = fabric.Fact[*fabric.VLANSet]{Line: p.Tagged.Line}
	}
}

// classifyingFilter gives the line that binds an input filter which overrides the classifiers, or 0.
func (r *resolver) classifyingFilter(n *tree.Node) fabric.Line {
	firewall := r.root.At("firewall")
	if firewall == nil {
		return 0
	}
	for unit := range n.At("unit").All() {
		for family := range unit.At("family").All() {
			classifies := func(name string) bool {
				filter := cmp.Or(firewall.At("family", family.Name, "filter", name), firewall.At("filter", name))
				return r.filters.Of(filter, firstClassifyingTerm) != 0
			}
			if input := family.At("filter", "input"); classifies(input.Value()) {
				return input.Line()
			}
			for input := range family.At("filter", "input-list").All() {
				if classifies(input.Name) {
					return input.Line()
				}
			}
		}
	}
	return 0
}

func firstClassifyingTerm(filter *tree.Node) fabric.Line {
	for term := range filter.At("term").All() {
		if class := term.At("then", "forwarding-class"); class != nil {
			return class.Line()
		}
	}
	return 0
}
