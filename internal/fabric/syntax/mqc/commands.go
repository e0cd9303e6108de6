package mqc

import (
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// Policies is the part of a reader that holds the input policies and what they refer to.
type Policies struct {
	// Unmarked is the class of a packet whose entry sets none; undetermined leaves it to the port's trust.
	Unmarked fabric.Fact[fabric.Class]

	lists     cli.Table[accessList]
	classMaps cli.Table[ClassMap]
	policies  cli.Table[Policy]
	matches   iface.Memo[*ClassMap, *iface.Match]

	// What the open block defines.
	current  *iface.Object
	list     *accessList
	classMap *ClassMap
	policy   *Policy
	entry    *entry
}

// A Reader embeds Policies and an iface.File.
type Reader interface {
	Doubt(*iface.Doubts, fabric.Step, *cli.Line)
	Input() *Policies
}

// Input gives the handlers their part of a reader.
func (p *Policies) Input() *Policies { return p }

// Commands adds access lists, class maps and policy maps. set is the pattern that gives a packet its <0-7> class.
func Commands[R Reader](g *cli.Grammar[R], set string) {
	g.Intercept = func(r R, l *cli.Line) bool {
		p := r.Input()
		if p.list != nil && (l.Output || !p.list.take(l)) {
			p.list = nil
		}
		return p.list != nil
	}
	g.Block("[no] ip|ipv6 access-list <word>", func(r R, l *cli.Line) { r.Input().list = r.Input().lists.Define(l, l.Args[0].Word) })
	classMapCommands(&g.Mode)
	policyCommands(&g.Mode, set)
}

func doubt[R Reader](r R, steps fabric.Step, l *cli.Line) {
	r.Doubt(&r.Input().current.Doubts, steps, l)
}

func classMapCommands[R Reader](top *cli.Mode[R]) {
	m := top.Block("[no] class-map [type qos] [<match-any|match-all>] <word>", func(r R, l *cli.Line) {
		p := r.Input()
		if p.classMap = iface.Define(&p.current, &p.classMaps, l.Args[1].Word, l); p.classMap != nil && l.Args[0].Given {
			p.classMap.all = l.Args[0].Word == "match-all"
		}
	})
	on := func(pattern string, of func(*cli.Arg) match) {
		m.On("[no] match "+pattern, func(r R, l *cli.Line) { r.Input().classMap.add(l, of(&l.Args[0]), "") })
	}
	on("[ip] dscp <dscps>", func(a *cli.Arg) match { return match{dscp: a.Set} })
	on("cos <0-7,>", func(a *cli.Arg) match { return match{cos: a.Set} })
	on("precedence <0-7,>", func(a *cli.Arg) (m match) {
		for p := range a.Set.All() {
			m.dscp |= 0xff << (8 * p)
		}
		return m
	})
	on("[ip] dscp <dscps> ecn ...", func(a *cli.Arg) match { return match{maybe: a.Set} })
	on("vlan|packet|ecn|mac ...", func(*cli.Arg) match { return match{maybe: everyDSCP} })
	on("ip rtp ...", func(*cli.Arg) match { return match{maybe: everyDSCP} })
	on("protocol ...", func(*cli.Arg) match { return match{} })
	m.On("[no] match [<ip|ipv6>] access-group [name] <word>", func(r R, l *cli.Line) {
		var only match
		if l.Args[0].Word == "ipv6" {
			only.maybe = everyDSCP
		}
		r.Input().classMap.add(l, only, l.Args[1].Word)
	})
	m.Ignore("description ...")
	iface.Unclear(m, doubt[R], fabric.StepsIngress, "match", "")
}

func policyCommands[R Reader](top *cli.Mode[R], set string) {
	policy := top.Block("[no] policy-map [type qos|quality-of-service] [match-first] <word>", func(r R, l *cli.Line) {
		r.Input().policy = iface.Define(&r.Input().current, &r.Input().policies, l.Args[0].Word, l)
	})
	class := policy.Block("[no] class [type qos] <word> [insert-before [type qos] <word>]", func(r R, l *cli.Line) {
		p := r.Input()
		if p.entry = p.policy.entries.Define(l, l.Args[0].Word); p.entry != nil && p.entry.name.Line == 0 {
			p.entry.name, p.entry.before = iface.Stated(l.Args[0].Word, l), l.Args[1].Word
		}
	})
	class.On("[no] "+set, func(r R, l *cli.Line) { r.Input().entry.class = iface.Setting(fabric.Class(l.Args[0].N), l) })
	class.Ignore("set cos|dscp|precedence|drop-precedence|dlb-disable|dlb ...", "police ...")
	policy.Ignore("description ...", "counter ...")
	iface.Unclear(class, doubt[R], fabric.StepsIngress, "set", "drop", "")
	iface.Unclear(policy, doubt[R], fabric.StepsIngress, "class", "")
}
