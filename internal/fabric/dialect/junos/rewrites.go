package junos

import (
	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// A flow is the traffic that a port gives one forwarding class and one loss priority.
type flow struct {
	class   *class
	loss    string
	traffic fabric.Traffic
}

// flows groups the code points of the DSCP classifier, or else of the PCP classifier. Both may be nil.
func (b *cosBuilder) flows(dscp, pcp *classifier) (flows []flow) {
	for _, c := range b.classes {
		for _, loss := range c.losses {
			f := flow{class: c, loss: loss}
			has := func(a assignment) bool { return a.loss == loss && b.classes.assigned(a) == c }
			for point := range dcb.NumDSCPs {
				if dscp != nil && has(dscp[point].Value) {
					f.traffic.DSCPs = append(f.traffic.DSCPs, dcb.DSCP(point))
				} else if dscp == nil && point < dcb.NumPriorities && has(pcp[point].Value) {
					f.traffic.PCPs |= dcb.SetOf(dcb.Priority(point))
				}
			}
			flows = append(flows, f)
		}
	}
	return flows
}

// setRewrites follows the rewrite rules. What leaves a port is taken to have been classified as the port itself would.
func (b *cosBuilder) setRewrites(bound binding, dscp, pcp *classifier) {
	for _, kind := range []struct {
		slot    slot
		keyword string
	}{
		{dscpRewrite, "dscp"}, {ipv6Rewrite, "dscp-ipv6"},
		{precedenceRewrite, "inet-precedence"}, {pcpRewrite, "ieee-802.1"},
	} {
		name, line := bound.names[kind.slot], bound.lines[kind.slot]
		if name == "" {
			continue
		}
		var rule *tree.Node
		if name != "default" {
			rule = b.object(name, line, "rewrite-rules", kind.keyword)
		}
		flows := b.flows(dscp, pcp)
		switch {
		case kind.slot == pcpRewrite:
			b.rewritePCPs(rule, flows)
		case rule == nil || flows == nil || rule.Doubts().First() != 0:
			b.tables.Treat(fabric.Treatment{Action: fabric.Rewrite, On: fabric.Traffic{All: true}, Line: line})
		default:
			b.rewriteDSCPs(rule, kind.slot, flows)
		}
	}
}

// pointIn gives the statement of a rewrite rule that has the flow's new code point, or nil.
func (f flow) pointIn(rule *tree.Node) *tree.Node {
	return rule.At("forwarding-class", f.class.name, "loss-priority", f.loss, "code-point")
}

// rewriteDSCPs notes the DSCP with which each flow leaves. It is undetermined where an imported rule may give it,
// and under a rule that writes only the precedence.
func (b *cosBuilder) rewriteDSCPs(rule *tree.Node, kind slot, flows []flow) {
	for _, f := range flows {
		t := fabric.Treatment{Action: fabric.Rewrite, On: f.traffic, Line: rule.At("import").Line()}
		t.On.Maybe = kind == ipv6Rewrite
		if point := f.pointIn(rule); point != nil {
			t.Line = point.Line()
			if dscp, ok := b.parsePoint(dscpMarking, point.Value()); ok && kind != precedenceRewrite {
				t.DSCP = fabric.State(dcb.DSCP(dscp), t.Line)
			}
		}
		if t.Line != 0 {
			b.tables.Treat(t)
		}
	}
}

// rewritePCPs adds a caveat where a lossless class leaves with a priority that it does not pause.
func (b *cosBuilder) rewritePCPs(rule *tree.Node, flows []flow) {
	for _, f := range flows {
		point, paused := f.pointIn(rule), b.tables.Pauses[f.class.number].Value
		pcp, ok := b.parsePoint(pcpMarking, point.Value())
		if point != nil && paused != 0 && (!ok || !paused.Has(dcb.Priority(pcp))) {
			b.tables.Caveats = append(b.tables.Caveats, fabric.Caveat{
				Step: fabric.StepPFC, Line: point.Line(),
				Text: "a rewrite rule sends a lossless class out with another 802.1p priority",
			})
		}
	}
}
