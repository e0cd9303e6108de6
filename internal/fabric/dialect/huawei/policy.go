package huawei

import (
	"cmp"
	"slices"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// A classifier is a "traffic classifier".
type classifier struct {
	iface.Object
	needsAll bool // It is of type "and".
	criteria []criterion
}

// A criterion is one "if-match" line. It has either markings or an ACL.
type criterion struct {
	dscps, maybe, pcps cli.Set
	family             iface.Family
	acl                string
}

// A behavior is a "traffic behavior". A treatment without a Line is none.
type behavior struct {
	iface.Object
	remark                         fabric.Fact[string] // If a line changes a packet's priority, this is its text.
	deny, redirect, car, remarking fabric.Treatment
	unknown                        fabric.Treatment
}

// A trafficPolicy pairs classifiers with behaviors.
type trafficPolicy struct {
	iface.Object
	pairs cli.Table[pair] // The key is the classifier.
}

type pair struct {
	classifier string
	behavior   iface.Name
	precedence int // The least is tried first.
}

// An effect is what a traffic policy does wherever it is applied.
type effect struct {
	iface.Flows
	doubts iface.Doubts // They hold only for incoming packets.
}

func classifierCommands(top *mode) {
	m := top.Block("[no] traffic classifier <word> [type|operator <and|or>] ...", func(r *reader, l *cli.Line) {
		r.classifier = iface.Define(&r.Current, &r.classifiers, l.Args[0].Word, l)
		if r.classifier != nil && l.Args[1].Given {
			r.classifier.needsAll = l.Args[1].Word == "and"
		}
	})
	add := func(pattern string, criterionOf func(*cli.Line) criterion) {
		m.On(pattern, func(r *reader, l *cli.Line) {
			r.classifier.criteria = append(r.classifier.criteria, criterionOf(l))
		})
	}
	add("if-match any", func(*cli.Line) criterion { return criterion{dscps: iface.EveryDSCP} })
	add("if-match dscp <dscps>", func(l *cli.Line) criterion { return criterion{dscps: l.Args[0].Set} })
	add("if-match 8021p <0-7,>", func(l *cli.Line) criterion { return criterion{pcps: l.Args[0].Set} })
	add("if-match [<ipv6|>] acl <word>", func(l *cli.Line) criterion {
		return criterion{family: familyOf(l.Args[0]), acl: l.Args[1].Word}
	})
	add("if-match tcp-flag ...", func(*cli.Line) criterion { return criterion{} })
	add("if-match ...", func(*cli.Line) criterion { return criterion{maybe: iface.EveryDSCP} })
	m.On("no if-match ...", func(r *reader, _ *cli.Line) { // Any criterion may have gone.
		r.classifier.criteria = []criterion{{maybe: iface.EveryDSCP}}
		r.classifier.needsAll = true
	})
}

func behaviorCommands(top *mode) {
	m := top.Block("[no] traffic behavior <word>", func(r *reader, l *cli.Line) {
		r.behavior = iface.Define(&r.Current, &r.behaviors, l.Args[0].Word, l)
	})
	m.On("[no] remark local-precedence|8021p ...", func(r *reader, l *cli.Line) {
		r.behavior.remark = iface.Setting(l.Quote(), l)
	})
	m.On("[no] remark dscp ; <word>", func(r *reader, l *cli.Line) {
		r.behavior.remarking = iface.RewriteOf(l)
	})
	m.On("[no] deny", func(r *reader, l *cli.Line) { r.behavior.deny = iface.TreatmentOf(fabric.Drop, l) })
	m.On("permit", func(r *reader, _ *cli.Line) { r.behavior.deny = fabric.Treatment{} })
	m.On("[no] redirect ...", func(r *reader, l *cli.Line) {
		r.behavior.redirect = iface.TreatmentOf(fabric.Drop, l)
		r.behavior.redirect.On.Maybe = true // The new way may lead to the receiver as well.
	})
	m.On("[no] car ...", func(r *reader, l *cli.Line) { r.behavior.car = limitOf(fabric.Police, l) })
	m.Ignore("statistics|statistic|mirroring|description|commit|display ...", "mac-address learning ...")
	m.On("?", func(r *reader, l *cli.Line) {
		r.Switch.NotUnderstood(iface.LineOf(l), l.Keyword())
		r.behavior.unknown = iface.MayDrop(iface.LineOf(l))
	})
}

func policyCommands(top *mode) {
	m := top.Block("[no] traffic policy <word> ...", func(r *reader, l *cli.Line) {
		r.policy = iface.Define(&r.Current, &r.policies, l.Args[0].Word, l)
	})
	m.On("[no] classifier <word> ; behavior <word> [precedence <n>] ...", func(r *reader, l *cli.Line) {
		const step = 5
		if p := r.policy.pairs.Define(l, l.Args[0].Word); p != nil {
			p.classifier, p.behavior = l.Args[0].Word, iface.Stated(l.Args[1].Word, l)
			if l.Args[2].Given {
				p.precedence = l.Args[2].N
			} else if p.precedence == 0 {
				p.precedence = step * r.policy.pairs.Len()
			}
		}
	})
}

// evaluate works out what a traffic policy does.
func (r *reader) evaluate(sw *fabric.Switch, policy *trafficPolicy) *effect {
	var pairs []*pair
	for _, p := range policy.pairs.All() {
		pairs = append(pairs, p)
	}
	slices.SortStableFunc(pairs, func(a, b *pair) int { return cmp.Compare(a.precedence, b.precedence) })
	e, res := new(effect), &iface.Resolver{Switch: sw}
	for _, p := range pairs {
		c := r.classifiers.Get(p.classifier)
		match := r.matchOf(c)
		if match.DSCP|match.Maybe|match.PCP == 0 {
			continue
		}
		e.Treatments = append(e.Treatments, r.deniedBy(c)...)
		b := iface.Follow(res, &r.behaviors, p.behavior, "traffic behavior", fabric.StepsIngress)
		if b == nil {
			e.Add(&match, iface.MayDrop(p.behavior.Line))
			continue
		}
		e.Add(&match, b.deny, b.redirect, b.car, b.remarking, b.unknown)
		if b.remark.Known() {
			sw.NotUnderstood(b.remark.Line, b.remark.Value)
			res.Doubts.Add(fabric.StepsIngress, b.remark.Line)
		}
	}
	e.doubts = res.Doubts
	return e
}

// matchOf returns the packets that a classifier takes. One that the file lacks may take any.
func (r *reader) matchOf(c *classifier) (m iface.Match) {
	if c == nil {
		return iface.Match{Maybe: iface.EveryDSCP}
	}
	for _, one := range c.criteria {
		if one.acl != "" {
			selection := r.selections.Of(r.acls.Get(one.family, one.acl), (*iface.ACL).Selection)
			one.dscps, one.maybe = selection.DSCP, selection.Maybe
		}
		m.DSCP |= one.dscps
		m.Maybe |= one.maybe
		m.PCP |= one.pcps
	}
	if !c.needsAll || len(c.criteria) == 1 {
		return m
	}
	if m.PCP != 0 && m.DSCP|m.Maybe == 0 {
		return iface.Match{Maybe: iface.EveryDSCP}
	}
	return iface.Match{Maybe: m.DSCP | m.Maybe}
}

// deniedBy returns what a classifier's ACLs deny, which most behaviors drop even if they say "permit".
func (r *reader) deniedBy(c *classifier) (drops []fabric.Treatment) {
	if c == nil {
		return nil
	}
	for _, one := range c.criteria {
		if acl := r.acls.Get(one.family, one.acl); acl != nil {
			drops = append(drops, r.denials.Of(acl, (*iface.ACL).Drops)...)
		}
	}
	return unsure(drops)
}

// unsure returns copies of treatments that only may apply.
func unsure(treatments []fabric.Treatment) []fabric.Treatment {
	treatments = slices.Clone(treatments)
	for i := range treatments {
		treatments[i].On.Maybe = true
	}
	return treatments
}
