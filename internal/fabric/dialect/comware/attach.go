package comware

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/policy"
)

// This file reads the filters, policies and rate limits that are attached to an interface, a VLAN or the switch,
// and gives each port those that its packets meet.

// An attachment is one of an ACL, a QoS policy, an aggregate policer or a rate limit.
type attachment struct {
	inbound          bool
	acl, policy, car iface.Name
	limit            fabric.Treatment
}

// attachments has each attachment under the words that tell it from others, by which "undo" finds it.
type attachments struct{ cli.Table[attachment] }

// A scope is some of a port's packets, with what is attached to them: those of VLANs, or of a subinterface.
type scope struct {
	attachments
	vlans   []cli.Span
	parent  string      // This names the interface of a subinterface.
	routed  bool        // Only the packets that are routed meet the attachments.
	unknown fabric.Line // This is the first of its lines that was not understood.
}

// policyTypes is the pattern of a QoS policy's type. A port may have one policy of each.
const policyTypes = "[accounting|mirroring|remarking|ipv6-matching]"

const direction = " <inbound|outbound>"

func attachmentCommands(top, port *mode) {
	const filter, apply = "[no] packet-filter " + aclReference, "[no] qos apply " + policyTypes + " policy <word>"
	onPort := func(pattern string, attach func(*attachments, *cli.Line)) {
		iface.Set(port, pattern, func(s *settings, l *cli.Line) { attach(&s.attached, l) })
	}
	onPort(filter+direction+" ...", (*attachments).filter)
	onPort(apply+direction+" ...", (*attachments).apply)
	onPort("[no] qos lr"+direction+" ...", (*attachments).limitLine)
	onPort("[no] qos gts queue <0-7> ...", (*attachments).shapeQueue)
	onPort("[no] qos gts <any|acl> ...", (*attachments).shape)
	onPort("[no] qos car"+direction+" <any|acl|carl> ...", (*attachments).police)

	top.On("[no] packet-filter default deny", func(r *reader, l *cli.Line) { r.denyRest = !l.No })
	top.On(filter+" global"+direction+" ...", func(r *reader, l *cli.Line) { r.global.filter(l) })
	top.On(apply+" global"+direction+" ...", func(r *reader, l *cli.Line) { r.global.apply(l) })
	top.On(filter+" vlan <vlans>"+direction+" ...", func(r *reader, l *cli.Line) {
		r.scopeOf(l.Args[2].Spans).filter(l)
	})
	top.On(filter+" vlan-interface <vlans>"+direction+" ...", func(r *reader, l *cli.Line) {
		s := r.scopeOf(l.Args[2].Spans)
		s.routed = true
		s.filter(l)
	})
	top.On("[no] qos vlan-policy <word> vlan <vlans>"+direction+" ...", func(r *reader, l *cli.Line) {
		r.scopeOf(l.Args[1].Spans).apply(l)
	})
	top.Ignore("packet-filter default inbound|outbound|hardware-count ...")
	top.On("packet-filter ?", func(r *reader, l *cli.Line) {
		r.Switch.NotUnderstood(iface.LineOf(l), l.Quote())
		r.global.set("unknown", attachment{limit: iface.MayDrop(iface.LineOf(l))}, l)
	})
}

// set adds an attachment or, if the line is negated, removes it.
func (a *attachments) set(key string, attached attachment, l *cli.Line) {
	attached.inbound = slices.ContainsFunc(l.Args[:], func(arg cli.Arg) bool { return arg.Word == "inbound" })
	if slot := a.Define(l, fmt.Sprint(key, attached.inbound)); slot != nil {
		*slot = attached
	}
}

func (a *attachments) filter(l *cli.Line) {
	name := aclName(l.Args[:])
	a.set("packet-filter "+name, attachment{acl: iface.Stated(name, l)}, l)
}

func (a *attachments) apply(l *cli.Line) {
	a.set("policy "+l.Args[0].Word, attachment{policy: iface.Stated(l.Args[0].Word, l)}, l)
}

// limitLine follows "qos lr", which drops what arrives too fast, and holds back what leaves.
func (a *attachments) limitLine(l *cli.Line) {
	t := limit(fabric.Shape, l)
	if l.Args[0].Word == "inbound" {
		t.Action = fabric.Police
	}
	t.On.All = true
	a.set("lr", attachment{limit: t}, l)
}

func (a *attachments) shapeQueue(l *cli.Line) {
	t := limit(fabric.Shape, l)
	t.On.Queues = []fabric.Queue{fabric.Queue(l.Args[0].N)}
	a.set("gts queue "+l.Args[0].Word, attachment{limit: t}, l)
}

func (a *attachments) shape(l *cli.Line) { a.limitTraffic(fabric.Shape, l.Words[2:], l) }

func (a *attachments) police(l *cli.Line) { a.limitTraffic(fabric.Police, l.Words[3:], l) }

// limitTraffic follows a rate limit whose words begin with "any", or with a list that picks its packets.
func (a *attachments) limitTraffic(action fabric.Action, words []string, l *cli.Line) {
	isRate := func(word string) bool { return word == "cir" || word == "percent" || word == "name" }
	attached := attachment{limit: limit(action, l)}
	if i := slices.IndexFunc(words, isRate); i > 0 {
		if words[i] == "name" && i+1 < len(words) {
			attached.car = iface.Stated(words[i+1], l)
		}
		words = words[:i]
	}
	attached.limit.On = fabric.Traffic{All: true, Maybe: words[0] != "any"}
	a.set(fmt.Sprint(action, words), attached, l)
}

func (r *reader) scopeOf(vlans []cli.Span) *scope {
	s := r.vlans.Open(fmt.Sprint(vlans))
	s.vlans = vlans
	return s
}

// doubtVLANs reports an unknown line of a VLAN's block.
func (r *reader) doubtVLANs(l *cli.Line) {
	r.Switch.NotUnderstood(iface.LineOf(l), l.Keyword())
	s := r.scopeOf(r.openVLANs)
	s.unknown = cmp.Or(s.unknown, iface.LineOf(l))
}

// gatherScopes lists the VLANs, VLAN interfaces and subinterfaces that may do something to their packets.
func (r *reader) gatherScopes() (scopes []*scope) {
	for _, s := range r.vlans.All() {
		scopes = append(scopes, s)
	}
	for _, i := range r.Interfaces.All() {
		s := scope{attachments: i.QoS.attached, routed: true, unknown: i.Unknown}
		switch {
		case s.Len() == 0 && s.unknown == 0:
		case i.Role == cli.VLAN:
			s.vlans = iface.OneVLAN(i.Number)
			scopes = append(scopes, new(s))
		case i.Role == cli.Logical && r.parentOf(i) != nil:
			s.parent = r.parentOf(i).Name
			scopes = append(scopes, new(s))
		}
	}
	return scopes
}

// covers says whether the scope has any of a port's packets, and whether it has all of them.
func (s *scope) covers(p *fabric.Port) (some, all bool) {
	if s.parent != "" {
		return s.parent == cmp.Or(p.Channel, p.Name), false
	}
	if p.Mode.Basis == fabric.Undetermined {
		return true, false
	}
	for _, span := range s.vlans {
		for id := range span.All() {
			if policy.VLANID(id) == p.Untagged || p.Tagged.Value.Has(policy.VLANID(id)) {
				return true, p.Mode.Value == fabric.Access && !s.routed
			}
		}
	}
	return false, false
}

// resolveAttachments gives a port all that its packets meet. A policy's new priorities lie over those before it.
func (r *reader) resolveAttachments(res *iface.Resolver, p *fabric.Port, own, channel *settings) {
	r.attach(res, p, &r.global, false)
	for _, s := range r.scopes {
		some, all := s.covers(p)
		if some {
			r.attach(res, p, &s.attachments, !all)
		}
		if some && s.unknown != 0 {
			p.Treat(iface.MayDrop(s.unknown))
		}
	}
	r.attach(res, p, &channel.attached, false)
	r.attach(res, p, &own.attached, false)
}

// attach gives a port some attachments. If partial, only some of its packets meet them.
func (r *reader) attach(res *iface.Resolver, p *fabric.Port, list *attachments, partial bool) {
	for _, a := range list.All() {
		treatments := []fabric.Treatment{a.limit}
		switch {
		case a.policy.Known():
			treatments = r.applyPolicy(res, p, a, partial)
		case a.acl.Known():
			treatments = []fabric.Treatment{iface.MayDrop(a.acl.Line)}
			if acl := r.findACL(a.acl); acl != nil {
				treatments = r.drops.Of(acl, r.filterDrops)
			}
		case a.car.Known():
			treatments[0] = r.aggregateCAR(a.car)
			treatments[0].On = a.limit.On
		}
		if partial {
			treatments = unsure(treatments)
		}
		p.Treatments = slices.Concat(p.Treatments, treatments)
	}
}

// applyPolicy has a port classify by a QoS policy, and returns the policy's treatments.
func (r *reader) applyPolicy(res *iface.Resolver, p *fabric.Port, a *attachment, partial bool) []fabric.Treatment {
	lookup := &iface.Resolver{Switch: &r.Switch}
	applied := iface.Follow(lookup, &r.policies, a.policy, "QoS policy", fabric.StepClassify)
	if line := lookup.Doubts.First(); line != 0 {
		if a.inbound {
			res.Doubts.Add(fabric.StepClassify, line)
		}
		return []fabric.Treatment{iface.MayDrop(line)}
	}
	e := r.effects.Of(policyUse{applied, partial}, r.effectOf)
	switch {
	case e.remark == 0:
	case a.inbound:
		e.classes.Classify(res, p, a.policy.Line, iface.Ingress{Trust: p.Trust, DSCP: p.DSCP, PCP: p.PCP})
	case p.Trust.Value == fabric.TrustPCP:
		p.Caveats = append(p.Caveats, fabric.Caveat{
			Step: fabric.StepTrust, Line: e.remark, Text: "an outbound policy may change the PCP that the host gets",
		})
	}
	return e.treatments
}
