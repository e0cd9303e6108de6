package cumulus

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// aclRules has what follows "acl NAME". An unknown condition or action is kept as a doubt on its rule.
var aclRules = rules{
	{Word: "type", Kind: leaf},
	{Word: "rule", Kind: list, Rules: rules{
		{Word: "remark", Kind: skip},
		{Word: "match", Rules: rules{
			{Word: "ip", Rules: slices.Concat(transportRules, branches("icmp-type icmpv6-type"),
				branches("fragment ecn ttl connection-state recent-list hashlimit"), rules{
					{Word: "protocol", Kind: leaf}, {Word: "dscp", Kind: leaf},
					{Word: "source-ip", Kind: leaf}, {Word: "dest-ip", Kind: leaf},
					{Word: "udp", Rules: transportRules}, {Word: "tcp", Open: true},
				})},
			{Word: "mac", Rules: append(branches("source-mac source-mac-mask dest-mac dest-mac-mask vlan cos"),
				tree.Rule{Word: "protocol", Kind: leaf})},
		}},
		{Word: "action", Rules: append(branches("permit deny log span erspan source-nat dest-nat recent"),
			tree.Rule{Word: "set", Rules: rules{
				{Word: "dscp", Kind: leaf}, {Word: "class", Kind: leaf}, {Word: "cos", Kind: leaf},
			}},
			tree.Rule{Word: "police", Open: true, Rules: rules{{Word: "mode", Kind: leaf}, {Word: "rate", Kind: leaf}}},
		)},
	}},
}

var transportRules = rules{{Word: "dest-port", Kind: list, Open: true}, {Word: "source-port", Kind: list, Open: true}}

// An effect is what an ACL does to RoCE.
type effect struct {
	treatments []fabric.Treatment
	setsClass  bool // it overrides the port's mapping
}

// applyACLs gives a port the effect of the ACLs and the policy routing on an interface, and returns what they leave in
// doubt. The effect is sure only if all of the port's RoCE has to pass that interface.
func (r *resolver) applyACLs(p *fabric.Port, n *tree.Node, sure bool) (doubts iface.Doubts) {
	if routing := n.At("router", "pbr", "map"); routing != nil {
		p.Treat(iface.MayDrop(routing.Line()))
	}
	for bound := range n.At("acl").All() {
		inbound, outbound := forwarded(bound.At("inbound")), forwarded(bound.At("outbound"))
		if !r.tree.Spend(0) || !inbound && !outbound {
			continue
		}
		acl := r.root.At("acl", bound.Name)
		if acl == nil {
			r.sw.Warn(bound.Line(), "there is no acl %.60q", bound.Name)
			p.Treat(iface.MayDrop(bound.Line()))
			continue
		}
		e := r.effects.Of(acl, effectOf)
		r.treat(p, e.treatments, sure)
		if e.setsClass && inbound {
			doubts.Add(fabric.StepClassify, bound.Line())
			p.Caveats = append(slices.Clip(p.Caveats), fabric.Caveat{
				Step: fabric.StepClassify, Line: bound.Line(), Text: "an inbound ACL may set RoCE's class",
			})
		}
	}
	return doubts
}

// forwarded reports whether a direction of a binding is there, and is about more than the switch's own packets.
func forwarded(direction *tree.Node) bool {
	return direction != nil && direction.At("control-plane") == nil
}

func (r *resolver) treat(p *fabric.Port, treatments []fabric.Treatment, sure bool) {
	const treatmentSize = 128
	if len(treatments) == 0 || !r.tree.Spend(treatmentSize*(len(p.Treatments)+len(treatments))) {
		return
	}
	earlier := len(p.Treatments)
	p.Treatments = slices.Concat(p.Treatments, treatments)
	for i := earlier; !sure && i < len(p.Treatments); i++ {
		p.Treatments[i].On.Maybe = true
	}
}

// effectOf follows an ACL's rules by rising number. Cumulus forwards what no rule takes.
func effectOf(acl *tree.Node) (e effect) {
	if line := acl.DoubtsWithin(1).First(); line != 0 {
		return effect{treatments: []fabric.Treatment{iface.MayDrop(line)}}
	}
	filter := iface.ACL{PermitsRest: true}
	if acl.At("type").Value() == "ipv6" {
		filter.Family = iface.IPv6
	}
	var reach iface.Reach
	byNumber := func(a, b *tree.Node) int { return cmp.Compare(keyNumber(a), keyNumber(b)) }
	for _, n := range slices.SortedFunc(acl.At("rule").All(), byNumber) {
		rule, action := ruleOf(n), n.At("action")
		if on, reached := reach.Of(rule, filter.Family); reached {
			e.addActions(action, on)
			if line := cmp.Or(n.DoubtsWithin(1).First(), action.Doubts().First()); line != 0 {
				e.treatments = append(e.treatments, iface.MayDrop(line))
			}
		}
		if action.At("permit") != nil || action.At("deny") != nil { // Other actions go on to the next rule.
			filter.Add(rule)
			reach.Pass(rule)
		}
	}
	e.treatments = append(filter.Drops(), e.treatments...)
	return e
}

func (e *effect) addActions(action *tree.Node, on fabric.Traffic) {
	if police := action.At("police"); police != nil {
		rate := iface.Rate(police.At("rate").Value(), police.At("mode").Value())
		t := fabric.Treatment{Action: fabric.Police, On: on, Line: police.Line(), Rate: rate}
		e.treatments = append(e.treatments, t)
	}
	if dscp := action.At("set", "dscp"); dscp != nil {
		t := fabric.Treatment{Action: fabric.Rewrite, On: on, Line: dscp.Line(), DSCP: dscpOf(dscp)}
		e.treatments = append(e.treatments, t)
	}
	// RoCE's checksum covers the addresses, so a translated packet is discarded.
	if nat := cmp.Or(action.At("source-nat"), action.At("dest-nat")); nat != nil {
		e.treatments = append(e.treatments, iface.MayDrop(nat.Line()))
	}
	e.setsClass = e.setsClass || action.At("set", "class") != nil || action.At("set", "cos") != nil
}

// dscpOf reads a leaf that holds a DSCP's number or name.
func dscpOf(n *tree.Node) fabric.Fact[dcb.DSCP] {
	if dscp, ok := cli.DSCP(n.Value()); ok {
		return fabric.State(dcb.DSCP(dscp), n.Line())
	}
	return fabric.Fact[dcb.DSCP]{}
}

func ruleOf(n *tree.Node) iface.Rule {
	deny := n.At("action", "deny")
	rule := iface.Rule{Line: cmp.Or(deny, n).Line(), Permit: deny == nil}
	rule.Conditional = n.At("match").Doubts().First() != 0
	for _, conditions := range []*tree.Node{n.At("match", "ip"), n.At("match", "ip", "udp")} {
		for condition := range conditions.All() {
			addCondition(&rule, condition)
		}
	}
	for condition := range n.At("match", "mac").All() {
		switch protocol := strings.ToLower(condition.Value()); {
		case protocol == "arp":
			rule.OtherProtocol = true
		case protocol != "any" && protocol != "ipv4":
			rule.Conditional = true
		}
	}
	return rule
}

func addCondition(rule *iface.Rule, condition *tree.Node) {
	value := strings.ToLower(condition.Value())
	switch condition.Name {
	case "udp":
	case "tcp", "icmp-type", "icmpv6-type":
		rule.OtherProtocol = true
	case "protocol":
		rule.OtherProtocol = rule.OtherProtocol || !tree.OneOf(value, "udp", "17", "any", "0")
	case "source-ip", "dest-ip":
		rule.Addressed = rule.Addressed || value != "any" && !strings.HasSuffix(value, "/0")
	case "dest-port":
		for port := range condition.All() {
			rule.Ports = append(rule.Ports, portSpans(rule, strings.ToLower(port.Name))...)
		}
	case "source-port":
		rule.Conditional = rule.Conditional || condition.At("ANY") == nil
	case "dscp":
		if dscp := dscpOf(condition); dscp.Known() {
			rule.DSCPs = 1 << dscp.Value
		} else if value != "any" {
			rule.Conditional = true
		}
	default:
		rule.Conditional = true
	}
}

// portSpans reads a port, a range or the name of a service. It makes the rule conditional if it cannot.
func portSpans(rule *iface.Rule, port string) []cli.Span {
	all := cli.Span{Last: math.MaxUint16}
	if spans := cli.Spans(strings.ReplaceAll(port, ":", "-"), all); spans != nil {
		return spans
	}
	if port != "any" && port != "" && !strings.Contains(digits, port[:1]) {
		return []cli.Span{{}} // No service's name stands for RoCE's port.
	}
	rule.Conditional = rule.Conditional || port != "any"
	return []cli.Span{all}
}
