package junos

import (
	"cmp"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"

	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// A resolver works out the ports from the finished tree.
type resolver struct {
	configuration
	tree *tree.Tree
	sw   *fabric.Switch

	// These keep what many ports share, so that the time stays linear in the size of the file.
	aggregateLinks iface.Memo[*tree.Node, *fabric.Port]
	bindings       iface.Memo[*tree.Node, binding]
	cosTables      iface.Memo[boundObjects, *fabric.Port]
	classifiers    iface.Memo[*tree.Node, *classifier]
	objectDoubts   iface.Memo[*tree.Node, iface.Doubts]
}

// A configuration is the finished tree with its indexes. It does not change once the file is read.
type configuration struct {
	root         *tree.Node
	lost         fabric.Line // the last command whose effect cannot be followed, or 0
	missingGroup fabric.Line // the last line that applies a group which the file lacks, or 0

	cos         *tree.Node            // class-of-service, or nil
	cosDoubts   iface.Doubts          // what is in doubt on every port
	wildcards   []*tree.Node          // the patterns under "class-of-service interfaces", the longest first
	classQueues map[string]*tree.Node // the queue of each forwarding class that is defined as "queue 3 NAME"
	vlans       map[string]*tree.Node // by name, those of routing instances too

	definedVLANs  *fabric.VLANSet
	onlyOfUnits   fabric.VLANSet // the ids that tagged units have, but no VLAN does
	filteredVLANs []filteredVLAN
	switchEffects effects // those of the forwarding tables' filters
}

// framing counts the Ethernet header and the tag, but no FCS.
var framing = fabric.Framing{Untagged: 14, Tagged: 18}

var defaultMTU = fabric.MTU{Stated: 1514, IP: 1500, Tagged: 1500}

// addPorts adds the ports that are named under interfaces, and then those that only class-of-service names.
func (r *resolver) addPorts() {
	r.sw.Hostname = r.root.At("system", "host-name").Value()
	r.indexCoS()
	r.indexVLANs()
	r.indexFilters()
	for n := range r.root.At("interfaces").All() {
		r.addPort(n)
	}
	for n := range r.cos.At("interfaces").All() {
		if r.root.At("interfaces", n.Name) == nil {
			r.addPort(n)
		}
	}
	if len(r.wildcards) > 0 {
		r.sw.Unnamed = r.unnamedPort
	}
}

// addPort adds an interface if it is a physical port. A cage that is split is none: its channels are the ports.
func (r *resolver) addPort(n *tree.Node) {
	isSplit := r.root.At("interfaces", n.Name, "number-of-sub-ports").Int() > 1
	if name, ok := portName(n.Name); ok && name == n.Name && !isSplit && r.tree.Err == nil {
		r.sw.Ports = append(r.sw.Ports, r.port(name, n.Line()))
	}
	if len(r.sw.Ports) > fabric.MaxPorts {
		r.tree.Fail(fabric.ErrTooManyPorts)
	}
}

// unnamedPort gives a port that only a wildcard covers, or nil if none does.
func (r *resolver) unnamedPort(name string) *fabric.Port {
	if name == fabric.AnyPort {
		name = r.wildcards[0].Name
	}
	if r.entriesFor(name) == nil {
		return nil
	}
	// The file has been read by now, so the port is worked out by a resolver that adds nothing to the switch.
	sw := new(fabric.Switch)
	scratch := resolver{configuration: r.configuration, tree: tree.New(&schema, sw, 0), sw: sw}
	return scratch.port(name, 0)
}

func (r *resolver) port(name string, line fabric.Line) *fabric.Port {
	interfaces := r.root.At("interfaces")
	own := interfaces.At(name)
	channel := cmp.Or(own.At("ether-options", "802.3ad", ""), own.At("gigether-options", "802.3ad", "")).Value()
	var p *fabric.Port
	if channel != "" {
		p = fabric.Copy(r.aggregateLinks.Of(interfaces.At(channel), r.link))
		p.Pause = p.Pause.Or(pause(own))
		doubts := own.Doubts()
		doubts.Apply(p)
	} else {
		p = r.link(own)
	}
	p.Name, p.Line, p.Channel = name, line, channel
	p.Shutdown = p.Shutdown || own.At("disable") != nil
	cage, _, _ := strings.Cut(name, ":")
	if speed := cmp.Or(own.At("speed"), interfaces.At(cage, "speed")); speed != nil {
		p.Speed, _ = fabric.ParseSpeed(speed.Value())
	}
	r.setCoS(p)
	if p.PFC.Known() && p.PFC.Value != 0 {
		p.Pause = p.Pause.Or(fabric.Assume(false, 0)) // PFC replaces link-level flow control.
	}
	p.Pause = p.Pause.Or(fabric.Guess(false))
	for _, caveat := range p.Caveats {
		if caveat.Step == fabric.StepClassify {
			p.MarkUndetermined(fabric.StepClassify, caveat.Line)
		}
	}
	if r.lost != 0 {
		p.MarkUndetermined(fabric.StepsPort, r.lost)
	}
	return p
}

// link gives what the interfaces hierarchy says of a port or an aggregate.
func (r *resolver) link(n *tree.Node) *fabric.Port {
	if n == nil {
		return new(fabric.Port)
	}
	p := &fabric.Port{Shutdown: isDisabled(n), MTU: r.mtu(n), Pause: pause(n)}
	r.setVLANs(p, n)
	effects := r.interfaceEffects(n)
	effects.add(r.vlanEffects(p))
	effects.add(r.switchEffects)
	p.Treatments, p.Caveats = effects.treatments, effects.caveats()
	doubts := n.Doubts()
	doubts.Apply(p)
	return p
}

// isDisabled reports whether an interface is disabled, or all of its units are.
func isDisabled(n *tree.Node) bool {
	return n.At("disable") != nil || n.At("unit").First() != nil && len(enabledUnits(n)) == 0
}

func enabledUnits(n *tree.Node) []*tree.Node {
	return slices.DeleteFunc(slices.Collect(n.At("unit").All()), func(unit *tree.Node) bool {
		return unit.At("disable") != nil
	})
}

// mtu gives the media MTU, or less where the units that route have their own.
func (r *resolver) mtu(n *tree.Node) fabric.Fact[fabric.MTU] {
	mtu := fabric.Assume(defaultMTU, 0)
	if media := n.At("mtu"); media.Int() > 0 {
		mtu = fabric.State(framing.MTU(media.Int()), media.Line())
	} else if r.missingGroup != 0 {
		mtu.Basis = fabric.Likely
	}
	var least *tree.Node
	greatest := 0
	for unit := range n.At("unit").All() {
		own := cmp.Or(unit.At("family", "inet", "mtu"), unit.At("family", "inet6", "mtu"))
		greatest = max(greatest, cmp.Or(own.Int(), maxMTU))
		if own.Int() > 0 && (least == nil || own.Int() < least.Int()) {
			least = own
		}
	}
	if limit := least.Int(); limit > 0 && limit < mtu.Value.IP {
		mtu.Value.IP, mtu.Value.Tagged = limit, min(limit, mtu.Value.Tagged)
		mtu.Line = least.Line()
		if greatest > limit {
			mtu.Basis = fabric.Likely // The MTU depends on which unit RoCE uses.
		}
	}
	return mtu
}

// pause gives an interface's link-level flow control. Of two statements that disagree, the later one wins.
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
