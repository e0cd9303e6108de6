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
	// ACLs has the access lists, which a dialect may also use as filters.
	ACLs iface.ACLs

	classMaps cli.Table[classMap]
	policies  cli.Table[policyMap]
	matches   iface.Memo[*classMap, *iface.Match]
	outlines  iface.Memo[*policyMap, []Class]

	// These are what the last block of each kind defines.
	current  *iface.Object // the class map or the policy, whichever came later
	classMap *classMap
	policy   *policyMap
	entry    *entry
}

// A Reader is a dialect's reader that embeds Policies and an iface.File.
type Reader interface {
	Doubt(*iface.Doubts, fabric.Step, *cli.Line)
	Input() *Policies
}

// Input gives the handlers their part of a reader.
func (p *Policies) Input() *Policies { return p }

// Commands adds access lists, class maps and policy maps to a grammar, and sets its Intercept.
// The pattern setClass is that of the command that gives a packet its <0-7> class.
func Commands[R Reader](g *cli.Grammar[R], setClass string) {
	g.Intercept = func(r R, l *cli.Line) bool { return r.Input().ACLs.Take(l) }
	g.Block("[no] <ip|ipv6|mac> access-list <word>", handler[R]((*Policies).defineList))
	classMapCommands(&g.Mode)
	policyCommands(&g.Mode, setClass)
}

// handler turns a method of Policies into a handler for the reader that embeds it.
func handler[R Reader](method func(*Policies, *cli.Line)) func(R, *cli.Line) {
	return func(r R, l *cli.Line) { method(r.Input(), l) }
}

// doubt notes a line that is not understood against the class map or the policy that is being defined.
func doubt[R Reader](r R, steps fabric.Step, l *cli.Line) {
	r.Doubt(&r.Input().current.Doubts, steps, l)
}

func classMapCommands[R Reader](top *cli.Mode[R]) {
	block := top.Block("[no] class-map [type qos] [<match-any|match-all>] <word>",
		handler[R]((*Policies).defineClassMap))
	on := func(pattern string, matchOf func(values cli.Set) match) {
		block.On("[no] match "+pattern, func(r R, l *cli.Line) {
			r.Input().classMap.add(criterion{match: matchOf(l.Args[0].Set)}, l)
		})
	}
	mayTakeAny := func(cli.Set) match { return match{maybe: everyDSCP} }
	on("[ip] dscp <dscps>", func(dscps cli.Set) match { return match{dscp: dscps} })
	on("cos <0-7,>", func(priorities cli.Set) match { return match{cos: priorities} })
	on("precedence <0-7,>", matchPrecedences)
	on("[ip] dscp <dscps> ecn ...", func(dscps cli.Set) match { return match{maybe: dscps} })
	on("vlan|packet|ecn|mac|qos-group ...", mayTakeAny)
	on("ip rtp ...", mayTakeAny)
	on("protocol ...", func(cli.Set) match { return match{} })
	block.On("[no] match [<ip|ipv6>] access-group [name] <word>", func(r R, l *cli.Line) {
		r.Input().classMap.add(criterion{list: l.Args[1].Word, ipv6: l.Args[0].Word == "ipv6"}, l)
	})
	block.Ignore("description ...")
	iface.Unclear(block, doubt[R], fabric.StepsIngress, "match", "")
}

// matchPrecedences takes the eight DSCPs that share each IP precedence, which is their upper three bits.
func matchPrecedences(precedences cli.Set) (m match) {
	const firstEight cli.Set = 0xff
	for precedence := range precedences.All() {
		m.dscp |= firstEight << (8 * precedence)
	}
	return m
}

func policyCommands[R Reader](top *cli.Mode[R], setClass string) {
	policy := top.Block("[no] policy-map [type qos|quality-of-service] [match-first] <word>",
		handler[R]((*Policies).definePolicy))
	class := policy.Block("[no] class [type qos] <word> [insert-before [type qos] <word>]",
		handler[R]((*Policies).defineEntry))
	class.On("[no] "+setClass, func(r R, l *cli.Line) {
		r.Input().entry.class = iface.Setting(fabric.Class(l.Args[0].N), l)
	})
	class.On("[no] police ...", func(r R, l *cli.Line) { r.Input().entry.SetPolice(l, "bps") })
	class.On("[no] set [ip] dscp ...", func(r R, l *cli.Line) { r.Input().entry.SetDSCP(l) })
	class.On("[no] set [ip] precedence ...", func(r R, l *cli.Line) { r.Input().entry.SetUnknownDSCP(l) })
	class.On("[no] set cos ; <0-7>", func(r R, l *cli.Line) { r.Input().entry.SetCoS(l) })
	class.Ignore("set drop-precedence|dlb-disable|dlb ...")
	policy.Ignore("description ...", "counter ...")
	iface.Unclear(class, doubt[R], fabric.StepsIngress, "set", "drop", "")
	iface.Unclear(policy, doubt[R], fabric.StepsIngress, "class", "")
}

func (p *Policies) defineList(l *cli.Line) {
	family := iface.IPv4
	switch l.Args[0].Word {
	case "ipv6":
		family = iface.IPv6
	case "mac":
		family = iface.MAC
	}
	p.ACLs.Define(family, l.Args[1].Word, l)
}

func (p *Policies) defineClassMap(l *cli.Line) {
	p.classMap = iface.Define(&p.current, &p.classMaps, l.Args[1].Word, l)
	if p.classMap != nil && l.Args[0].Given {
		p.classMap.matchAll = l.Args[0].Word == "match-all"
		p.classMap.matchAny = !p.classMap.matchAll
	}
}

func (p *Policies) definePolicy(l *cli.Line) {
	p.policy = iface.Define(&p.current, &p.policies, l.Args[0].Word, l)
}

// defineEntry opens an entry of the policy. Only its first mention says where it stands.
func (p *Policies) defineEntry(l *cli.Line) {
	p.entry = p.policy.entries.Define(l, l.Args[0].Word)
	if p.entry != nil && p.entry.name.Line == 0 {
		*p.entry = entry{name: iface.Stated(l.Args[0].Word, l), before: l.Args[1].Word}
	}
}
