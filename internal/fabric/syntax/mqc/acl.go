package mqc

import (
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
)

// rocePort is the UDP port of RoCEv2.
const rocePort = "4791"

// An accessList is reduced to its match as it is read.
type accessList struct {
	match
	denied cli.Set // the DSCPs that an entry so far may deny
}

func isAction(word string) bool {
	return strings.EqualFold(word, "permit") || strings.EqualFold(word, "deny")
}

// take reads a line of an access list, and reports whether it was one.
func (a *accessList) take(l *cli.Line) bool {
	words := l.Words
	_, numbered := cli.Number(words[0])
	if numbered {
		words = words[1:]
	}
	switch {
	case l.No && (numbered || isAction(words[0])): // any entry may have gone, since they are not kept
		a.match = match{maybe: a.maybe | a.dscp}
	case len(words) > 1 && isAction(words[0]):
		a.addEntry(words[0], words[1:])
	default:
		return numbered || slices.Contains([]string{"remark", "statistics", "counters"}, words[0])
	}
	return true
}

func (a *accessList) addEntry(action string, words []string) {
	switch dscps, sure := matchEntry(words); {
	case strings.EqualFold(action, "deny"): // NX-OS takes it for a permit, and EOS does not
		a.denied |= dscps
		a.maybe |= dscps
	case sure:
		a.dscp |= dscps &^ a.denied
	default:
		a.maybe |= dscps
	}
}

// matchEntry gives the DSCPs of the RoCE packets that an entry may take, and whether it takes them all.
// The words are the entry's protocol, source and destination, and then any further conditions.
func matchEntry(words []string) (dscps cli.Set, sure bool) {
	const firstCondition = 3
	if words[0] == "vlan" {
		return everyDSCP, false
	}
	if !slices.Contains([]string{"ip", "ipv6", "udp", "17"}, words[0]) {
		return 0, false
	}
	dscps = everyDSCP
	sure = len(words) >= firstCondition && words[1] == "any" && words[2] == "any"
	for i := firstCondition; i < len(words); i++ {
		value := ""
		if i+1 < len(words) {
			value = words[i+1]
		}
		switch dscp, isDSCP := cli.DSCP(value); {
		case words[i] == "dscp" && isDSCP:
			dscps = 1 << dscp
			i++
		case words[i] == "eq" && value == rocePort:
			i++
		case sure && words[i-1] == "any" && wantsOtherPort(words[i:]):
			return 0, false
		case words[i] != "log":
			sure = false
		}
	}
	return dscps, sure
}

// wantsOtherPort reports whether the words after an address ask for destination ports that RoCE does not use.
// A further "any" would be the destination, and make them source ports.
func wantsOtherPort(words []string) bool {
	return words[0] == "eq" && !slices.Contains(words, "any") && !slices.Contains(words, rocePort)
}
