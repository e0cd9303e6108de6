package nxos

import (
	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/fabric/syntax/mqc"
)

// A slot is a type of policy. Names are unique only within one.
type slot uint8

const (
	network slot = iota
	queuing
	input
	numSlots
)

type settings struct {
	policies [numSlots]iface.Name
	pfc      fabric.Fact[string]
	profile  iface.Name
	enabled  bool                     // a port profile does nothing until it is
	implied  fabric.Fact[fabric.Mode] // by an address or an access VLAN
}

type port = iface.Interface[settings]

type reader struct {
	iface.File[settings]
	mqc.Policies
	system                port
	profiles              cli.Table[port]
	groupMaps             [input]cli.Table[groupMap]
	policies              [input]cli.Table[policyMap]
	defaultRouted, pfcOff fabric.Fact[bool]
	vlanPolicy            fabric.Line

	// What the open block defines.
	groupMap *groupMap
	policy   *policyMap
	class    *class

	queueOf *fabric.QueueMap
	none    effect
	egress  iface.Memo[[2]*effect, *fabric.Queues]
	pauses  iface.Memo[pauseKey, *pausing]
}

func read(text string) (*fabric.Switch, error) {
	r := &reader{queueOf: fabric.SameQueue(0)}
	r.Kinds, r.Unmarked = kinds(), fabric.Assume(fabric.Class(0), 0)
	if err := grammar().Read(text, r); err != nil {
		return nil, err
	}
	r.Doubts.Merge(&r.system.Doubts)
	for _, i := range r.Interfaces.All() {
		r.inherit(i)
		i.Mode = i.Mode.Or(i.QoS.implied)
		i.OpenTrunk(1)
	}
	defaults := iface.Defaults{MTU: fabric.Assume(ethernetMTU, 0), Pause: fabric.Assume(false, 0)}
	if defaults.Mode = fabric.Derive(fabric.Access, r.defaultRouted); r.defaultRouted.Value {
		defaults.Mode.Value = fabric.Routed
	}
	sw := r.Resolve(defaults, r.resolve)
	r.CapBySubinterfaces(sw.Ports, fabric.Guess(ethernetMTU))
	return sw, nil
}

// inherit fills an interface's gaps from its port profiles, which nest four deep.
func (r *reader) inherit(i *port) {
	const deepest = 4
	name := i.QoS.profile
	for depth := 0; name.Value != "" && depth < deepest; depth++ {
		from := r.profiles.Get(name.Value)
		if from == nil {
			i.Doubts.Undefined(&r.Switch, name, "port-profile", fabric.StepsPort)
			return
		}
		if !from.QoS.enabled {
			r.Switch.Warn(name.Line, `port-profile %.64s does nothing without "state enabled"`, name.Value)
			return
		}
		i.MTU, i.Native, i.Receive, i.Transmit = i.MTU.Or(from.MTU), i.Native.Or(from.Native), i.Receive.Or(from.Receive), i.Transmit.Or(from.Transmit)
		i.Mode, i.QoS.implied, i.QoS.pfc = i.Mode.Or(from.Mode), i.QoS.implied.Or(from.QoS.implied), i.QoS.pfc.Or(from.QoS.pfc)
		if i.Tagged.Value == nil && from.Tagged.Value != nil {
			i.Tagged = fabric.Derive(fabric.Copy(from.Tagged.Value), from.Tagged)
		}
		for slot, policy := range from.QoS.policies {
			i.QoS.policies[slot] = i.QoS.policies[slot].Or(policy)
		}
		i.Doubts.Merge(&from.Doubts)
		name = from.QoS.profile
	}
}

func (r *reader) resolve(res *iface.Resolver, p *fabric.Port, own, channel *port) {
	var names [numSlots]iface.Name
	for slot := range names {
		names[slot] = channel.QoS.policies[slot].Or(own.QoS.policies[slot])
	}
	iface.Detach(p, fabric.StepsIngress, "no service-policy type qos input", names[input])
	iface.Detach(p, fabric.StepsEgress, "no service-policy type queuing output", names[queuing])
	if names[input].Value == "" && r.vlanPolicy != 0 {
		res.Doubts.Add(fabric.StepsIngress, r.vlanPolicy)
	}
	for slot, name := range r.system.QoS.policies {
		names[slot] = names[slot].Or(name)
	}
	untrusted := iface.Default(&r.Switch, fabric.TrustNone)
	if own.Channel != "" && channel.Line == 0 { // the classifier would be on the channel, whose block the file lacks
		untrusted.Basis = fabric.Likely
	}
	r.Classify(res, p, names[input], iface.Ingress{Trust: untrusted})

	lossless, egress := r.effectOf(res, network, names[network]), r.effectOf(res, queuing, names[queuing])
	r.resolvePFC(p, lossless, own.QoS.pfc.Or(channel.QoS.pfc))
	resolveMTU(p, lossless)
	p.QueueOf, p.Queues = r.queueOf, r.egress.Get([2]*effect{lossless, egress}, func() *fabric.Queues { return queues(lossless, egress) })
}

type pauseKey struct {
	*effect
	pcp *fabric.PCPMap
}

// pausing is what a network-qos policy makes lossless on a port where PFC is on.
type pausing struct {
	pfc    fabric.Fact[dcb.PrioritySet]
	lines  [dcb.NumPriorities]fabric.Line
	pauses fabric.PauseMap
}

func (r *reader) resolvePFC(p *fabric.Port, e *effect, mode fabric.Fact[string]) {
	if r.pfcOff.Value {
		iface.OverridePFC(p, r.pfcOff.Line)
		return
	}
	if mode.Value == "on" {
		result := r.pauses.Get(pauseKey{e, p.PCP}, func() *pausing { return e.pausing(p) })
		p.PFC, p.PFCLines, p.Pauses = result.pfc, result.lines, &result.pauses
		if e.line == 0 { // a fragment may lack "system qos"
			p.PFC = iface.Default(&r.Switch, p.PFC.Value)
		}
		return
	}
	p.PFC = fabric.Derive(dcb.PrioritySet(0), mode.Or(fabric.Assume("auto", 0)))
	if mode.Value != "off" && e.hasPause {
		p.Caveats = append(p.Caveats, fabric.Caveat{Step: fabric.StepPFC, Line: mode.Line, Text: "its PFC mode is auto, so PFC comes on only if the host agrees by DCBX"})
	}
}

func (e *effect) pausing(p *fabric.Port) *pausing {
	result := &pausing{pfc: fabric.Assume(dcb.PrioritySet(0), e.line)}
	fabric.Fill(result.pauses[:], result.pfc)
	add := func(cos cli.Set, line fabric.Line) {
		iface.Assign(result.lines[:], cos, line)
		result.pfc = fabric.State(result.pfc.Value|iface.Priorities(cos), line)
	}
	for _, c := range e.unplaced {
		add(c.cos, c.pause.Line)
		for priority := range c.cos.All() {
			result.pauses[priority] = fabric.Guess(dcb.SetOf(dcb.Priority(priority)))
		}
	}
	for group, c := range e.groups {
		if c == nil || !c.pause.Value {
			continue
		}
		cos := c.cos
		for priority := 0; c.cos == 0 && priority < dcb.NumPriorities; priority++ { // "pause no-drop" takes the CoS that leads to it
			if class := p.ClassOfPCP(dcb.Priority(priority)); class.Basis == fabric.Stated && int(class.Value) == group {
				cos |= 1 << priority
			}
		}
		if cos == 0 {
			return &pausing{pfc: fabric.Fact[dcb.PrioritySet]{Line: c.pause.Line}}
		}
		add(cos, c.pause.Line)
		result.pauses[group] = fabric.State(iface.Priorities(cos), c.pause.Line)
	}
	return result
}

// resolveMTU weighs the port's MTU against that of the lossless class, or else the default class.
func resolveMTU(p *fabric.Port, e *effect) {
	const largestRoCE = 4200 // a 4096-byte payload with its headers
	mtu := e.mtu.Or(fabric.Assume(ethernetMTU, e.line))
	classMTU, routed := fabric.Derive(fabric.Framing{}.MTU(mtu.Value), mtu), p.Mode.Value == fabric.Routed
	switch {
	case p.MTU.Basis == fabric.Stated:
		// The class's MTU sizes the headroom, so it binds only the packets that are paused.
		if e.mtu.Known() && p.PFC.Value != 0 && mtu.Value < min(p.MTU.Value.IP, largestRoCE) {
			if p.MTU = classMTU; e.builtIn {
				p.Guessed(fabric.StepMTU, "on a Nexus 9000 the class's MTU sizes the lossless buffer, and larger packets may pass")
			}
		}
	case routed || e.line == 0:
	case !e.builtIn: // a Nexus 3000 or 5000, whose switched ports have no MTU of their own
		p.MTU = classMTU
	case mtu.Value > ethernetMTU:
		p.MTU.Basis = fabric.Likely // whether the class's MTU lifts the port's varies by model
	}
}
