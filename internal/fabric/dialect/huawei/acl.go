package huawei

import (
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// aclCommands adds the commands that define ACLs. An ACL may guard logins or routes, so no line of one is quoted.
func aclCommands(top *mode) {
	acl := top.Block("[no] acl [<ipv6|>] [number|name] <word> ...", func(r *reader, l *cli.Line) {
		r.acl = r.acls.Define(familyOf(l.Args[0]), l.Args[1].Word, l)
		if r.acl == nil {
			return
		}
		r.acl.PermitsRest = true
		if slices.Contains(l.Words, "auto") { // The switch then sorts the rules by itself.
			r.doubtACL(l)
		}
	})
	acl.Ignore("description|step ...", "rule <n> description ...")
	acl.On("rule [<n>] [name <word>] <permit|deny> ...", func(r *reader, l *cli.Line) {
		if l.Spend(len(r.acl.Rules) / rulesPerStep) {
			r.acl.Add(ruleOf(l))
		}
	})
	acl.On("no rule <n>", func(r *reader, l *cli.Line) {
		if l.Spend(len(r.acl.Rules) / rulesPerStep) {
			r.acl.Remove(l.Args[0].N + 1)
		}
	})
	acl.On("rule ?", (*reader).doubtACL)
}

// rulesPerStep is how many rules can be moved for one step of a file's budget.
const rulesPerStep = 64

func (r *reader) doubtACL(l *cli.Line) { r.acl.Doubts.Add(fabric.StepsIngress, iface.LineOf(l)) }

// familyOf takes the optional keyword ipv6.
func familyOf(ipv6 cli.Arg) iface.Family { return iface.FamilyNamed(ipv6.Word) }

// ruleOf reads a rule. Huawei names each condition and takes them in any order, so they are put in the usual one.
func ruleOf(l *cli.Line) iface.Rule {
	action := l.Args[2].Word
	isAction := func(word string) bool { return cli.Abbreviates(word, action) }
	words := l.Words[slices.IndexFunc(l.Words, isAction)+1:]
	protocol := "ip" // A basic ACL names none.
	if len(words) > 0 && isProtocol(words[0]) {
		protocol, words = words[0], words[1:]
	}
	var ports, conditions []string
	for len(words) > 0 {
		length := 1
		switch {
		case len(words) > 1 && words[1] == "any" && (words[0] == "source" || words[0] == "destination"):
			length = 2
		case len(words) > 3 && words[0] == "destination-port" && words[1] == "range":
			ports, length = words[1:4], 4
		case len(words) > 2 && words[0] == "destination-port":
			ports, length = words[1:3], 3
		default:
			conditions = append(conditions, words[0])
		}
		words = words[length:]
	}
	// The word "log" ends the list of ports, and is no condition.
	usual := slices.Concat([]string{action, protocol, "any", "any"}, ports, []string{"log"}, conditions)
	rule, _ := iface.ParseRule(iface.IPv4, usual, iface.LineOf(l))
	if l.Args[0].Given {
		rule.Sequence = l.Args[0].N + 1 // Rules count from 0, which the toolkit takes for no number.
	}
	return rule
}

func isProtocol(word string) bool {
	_, isNumber := cli.Number(word)
	return isNumber || slices.Contains(strings.Fields("ip ipv6 udp tcp icmp icmpv6 igmp gre ospf ipinip"), word)
}
