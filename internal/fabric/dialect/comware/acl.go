package comware

import (
	"cmp"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// aclReference is the pattern by which a command names an ACL. It has two arguments, which aclName takes.
const aclReference = "[<ipv6|mac|user-defined>] [name] <word>"

// An accessList is an ACL. A rule's Sequence is its ID plus 1, since IDs start at 0.
type accessList struct {
	iface.ACL
	sorted bool // The switch orders the rules by itself, the most specific first.
}

func aclCommands(top *mode) {
	const order = " [match-order <auto|config>]"
	acl := top.Block("[no] acl [<ipv6|>] number|basic|advanced [name] <word> [name <word>]"+order, (*reader).defineACL)
	top.Opens("[no] acl <mac|user-defined> [name] <word> [name <word>]"+order, acl, (*reader).defineACL)
	top.Opens("[no] acl [<ipv6|>] name <word> [name <word>]"+order, acl, (*reader).defineACL)
	acl.Ignore("rule <n> comment|remark ...", "description|step|accelerate ...")
	acl.On("rule [<n>] <permit|deny> ...", (*reader).addRule)
	acl.On("no rule <n>", func(r *reader, l *cli.Line) { r.acl.Remove(l.Args[0].N + 1) })
	iface.Unclear(acl, (*reader).DoubtCurrent, fabric.StepClassify, "rule")
}

// aclName returns the key of the ACL that two arguments name: its type, and its name or number.
// Only IPv6 has numbers of its own, and names are blind to case.
func aclName(args []cli.Arg) string {
	kind, name := args[0].Word, strings.ToLower(args[1].Word)
	if _, isNumber := cli.Number(name); kind == "" || isNumber && kind != "ipv6" {
		return name
	}
	return kind + ":" + name
}

func (r *reader) defineACL(l *cli.Line) {
	const firstMACNumber = 4000 // User-defined ACLs follow, and are read alike.
	r.acl = iface.Define(&r.Current, &r.acls, r.numberOf(aclName(l.Args[:])), l)
	if r.acl == nil {
		return
	}
	r.acl.sorted = r.acl.sorted || l.Args[3].Word == "auto"
	switch number, _ := cli.Number(l.Args[1].Word); {
	case l.Args[0].Word == "ipv6":
		r.acl.Family = iface.IPv6
	case l.Args[0].Given || number >= firstMACNumber:
		r.acl.Family = iface.MAC
	}
	if second := l.Args[2]; second.Given {
		*r.aclAliases.Open(aclName([]cli.Arg{l.Args[0], second})) = aclName(l.Args[:])
	}
}

// numberOf returns the key of the numbered ACL that also has a name, or else that name.
func (r *reader) numberOf(name string) string { return *cmp.Or(r.aclAliases.Get(name), &name) }

// findACL returns the ACL with a key. If the file lacks it, findACL warns and returns nil.
func (r *reader) findACL(name iface.Name) *accessList {
	name.Value = r.numberOf(name.Value)
	return iface.Follow(&iface.Resolver{Switch: &r.Switch}, &r.acls, name, "ACL", 0)
}

func (r *reader) addRule(l *cli.Line) {
	const step, rulesPerStep = 5, 64
	rules := r.acl.Rules
	if !l.Spend(len(rules) / rulesPerStep) {
		return
	}
	id, words := 0, l.Words[2:]
	if l.Args[0].Given {
		id, words = l.Args[0].N, l.Words[3:]
	} else if len(rules) > 0 {
		id = (rules[len(rules)-1].Sequence-1)/step*step + step
	}
	rule := macRule(words)
	if r.acl.Family != iface.MAC {
		rule, _ = iface.ParseRule(r.acl.Family, inUsualOrder(words), 0)
	}
	rule.Sequence, rule.Line, rule.Permit = id+1, iface.LineOf(l), l.Args[1].Word == "permit"
	// A rule that is given again keeps its former conditions beside the new ones.
	isAmended := slices.ContainsFunc(rules, func(other iface.Rule) bool { return other.Sequence == rule.Sequence })
	rule.Conditional = rule.Conditional || isAmended || r.acl.sorted
	r.acl.Add(rule)
}

// macRule reads the conditions of a layer 2 rule. Only an exact EtherType can settle that it does not take RoCE.
func macRule(words []string) iface.Rule {
	carriesRoCE := []string{"800", "86dd", "8915", "8100"}
	i := slices.Index(words, "type")
	hasExactType := i >= 0 && i+2 < len(words) && strings.EqualFold(words[i+2], "ffff")
	isOther := hasExactType && !slices.Contains(carriesRoCE, strings.TrimLeft(strings.ToLower(words[i+1]), "0"))
	return iface.Rule{OtherProtocol: isOther, Conditional: true}
}

// inUsualOrder rewrites an IP rule's conditions, which have keywords and any order, for iface.ParseRule.
func inUsualOrder(words []string) []string {
	const endOfPorts = "log"
	rest := slices.Clone(words)
	protocol := "ip"
	basicKeywords := []string{"source", "fragment", "logging", "counting", "time-range", "vpn-instance"}
	if len(rest) > 0 && !slices.Contains(basicKeywords, rest[0]) {
		protocol, rest = rest[0], rest[1:]
	}
	source, rest := cutAddress(rest, "source")
	destination, rest := cutAddress(rest, "destination")
	ports, rest := cutPorts(rest)
	return slices.Concat([]string{"permit", protocol}, source, destination, ports, []string{endOfPorts}, rest)
}

// cutAddress takes the address after a keyword out of words, and returns it as "any" or as "host ADDRESS".
func cutAddress(words []string, keyword string) (address, rest []string) {
	i := slices.Index(words, keyword)
	if i < 0 || i+1 == len(words) {
		return []string{"any"}, words
	}
	first, end := words[i+1], i+2
	if first != "any" && !strings.Contains(first, "/") {
		end = min(end+1, len(words)) // A wildcard, a prefix length or a group's name follows.
	}
	address = []string{"host", first}
	if first == "any" || words[end-1] == "255.255.255.255" {
		address = []string{"any"}
	}
	return address, slices.Delete(words, i, end)
}

// cutPorts takes the condition on destination ports out of words, and returns it without its keyword.
func cutPorts(words []string) (ports, rest []string) {
	i := slices.Index(words, "destination-port")
	if i < 0 || i+2 >= len(words) || words[i+1] == "object-group" {
		return nil, words
	}
	end := i + 3
	if words[i+1] == "range" {
		end = min(end+1, len(words))
	}
	ports = slices.Clone(words[i+1 : end])
	return ports, slices.Delete(words, i, end)
}

// filterDrops returns what an ACL drops as a packet filter.
func (r *reader) filterDrops(list *accessList) []fabric.Treatment {
	list.PermitsRest = !r.denyRest
	drops := list.Drops()
	if list.Family == iface.MAC { // An IP filter beside it may permit what it leaves to the default action.
		return unsure(drops)
	}
	return drops
}

// selection returns the RoCE packets that an ACL picks for a classifier. Models differ in what a deny means there.
func (a *accessList) selection() (s selection) {
	if a.Doubts.First() != 0 {
		return mayBeAny
	}
	var mayBeDenied cli.Set
	for _, rule := range a.Rules {
		dscps, sure := rule.Takes()
		s.possible |= dscps
		if !rule.Permit {
			mayBeDenied |= dscps
		} else if sure && a.Family == iface.IPv4 {
			s.sure |= dscps &^ mayBeDenied
		}
	}
	return s
}
