package aoscx

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/policy"
)

// This file reads access lists and classifier policies, and finds those that a port's packets meet.

// filters holds the lists and policies of one file.
type filters struct {
	acls     iface.ACLs
	classes  cli.Table[iface.ACL] // A class is a list in which "match" permits and "ignore" denies.
	policies cli.Table[classifierPolicy]

	// At most one of these is open to entries.
	openClass  *iface.ACL
	openPolicy *classifierPolicy

	global  attachments
	onVLANs fabric.Table[vlanFilter]
	// filteringVLANs has the VLAN interfaces with a filter or an unknown line.
	filteringVLANs []*stanza
	effects        iface.Memo[*classifierPolicy, *effect]
}

var families = map[string]iface.Family{"ip": iface.IPv4, "ipv6": iface.IPv6, "mac": iface.MAC}

// A slot is a place at which one access list or policy can be applied.
type slot struct {
	kind      string // It is a key of families, or "policy".
	direction string
}

// attachments has what is applied to an interface, or to the whole switch.
type attachments map[slot]iface.Name

const directions = " <in|out|routed-in|routed-out>"

// applyPatterns capture a kind, a name and a direction.
var applyPatterns = []string{
	"[no] apply access-list <ip|ipv6|mac> <word>" + directions,
	"[no] apply <policy|> <word>" + directions + " [per-interface]",
}

func slotOf(l *cli.Line) slot { return slot{kind: l.Args[0].Word, direction: l.Args[2].Word} }

// follow takes a line that matches one of applyPatterns.
func (a *attachments) follow(l *cli.Line) {
	if *a == nil {
		*a = attachments{}
	}
	(*a)[slotOf(l)] = iface.Setting(l.Args[1].Word, l)
}

// slots lists the places at which something is applied, in the order of their lines.
func (a attachments) slots() []slot {
	return slices.SortedFunc(maps.Keys(a), func(x, y slot) int { return cmp.Compare(a[x].Line, a[y].Line) })
}

// A vlanFilter is a list or a policy with all the VLANs that it is applied to.
// The one without a name stands for the lines of VLANs that were not understood.
type vlanFilter struct {
	slot
	name  iface.Name
	vlans fabric.Fact[*fabric.VLANSet]
}

func filterCommands(top *mode) {
	top.On("[no] access-list <ip|ipv6|mac> <word>", func(r *reader, l *cli.Line) {
		r.acls.Define(families[l.Args[0].Word], l.Args[1].Word, l)
	})
	top.On("[no] class <ip|ipv6|mac> <word>", func(r *reader, l *cli.Line) {
		r.openClass = iface.Define(&r.Current, &r.classes, l.Args[0].Word+" "+l.Args[1].Word, l)
		if r.openClass != nil {
			r.openClass.Family = families[l.Args[0].Word]
		}
	})
	top.On("[no] policy <word>", func(r *reader, l *cli.Line) {
		r.openPolicy = iface.Define(&r.Current, &r.policies, l.Args[0].Word, l)
	})
	for _, pattern := range applyPatterns {
		top.On(pattern, func(r *reader, l *cli.Line) { r.global.follow(l) })
	}
	top.Ignore("apply access-list <word> <word> control-plane ...", "apply copp-policy ...")
}

func (r *reader) applyToVLANs(l *cli.Line) { r.filterVLANs(slotOf(l), l.Args[1].Word, r.openVLANs, l) }

// doubtVLANs follows an unknown line of a VLAN, which may drop the VLAN's packets.
func (r *reader) doubtVLANs(l *cli.Line) {
	r.Switch.NotUnderstood(iface.LineOf(l), l.Keyword())
	l.No = false
	r.filterVLANs(slot{}, "", r.openVLANs, l)
}

func (r *reader) filterVLANs(at slot, name string, vlans []cli.Span, l *cli.Line) {
	filter := r.onVLANs.Open(at.kind + " " + at.direction + " " + name)
	filter.slot, filter.name = at, filter.name.Or(iface.Stated(name, l))
	iface.ChangeVLANs(&filter.vlans, vlans, !l.No, l)
}

// cutEntry takes a line of a class or a policy apart. The sequence is 0 if the line has none.
func cutEntry(l *cli.Line) (sequence int, verb string, rest []string) {
	words := l.Words
	if n, isNumbered := cli.Number(words[0]); isNumbered {
		sequence, words = n, words[1:]
	}
	if len(words) == 0 {
		return sequence, "", nil
	}
	return sequence, strings.ToLower(words[0]), words[1:]
}

// ruleVerbs has the access list's word for each kind of entry in a class.
var ruleVerbs = map[string]string{"match": "permit", "ignore": "deny"}

// takeClassEntry gives l to the open class, and reports whether it was a line of it. Any other line ends the class.
func (r *reader) takeClassEntry(l *cli.Line) bool {
	if r.openClass == nil {
		return false
	}
	sequence, verb, rest := cutEntry(l)
	rule, isRule := iface.ParseRule(r.openClass.Family, append([]string{ruleVerbs[verb]}, rest...), iface.LineOf(l))
	rule.Sequence = sequence
	switch {
	case l.Output || sequence == 0 && !isRule && verb != "comment":
		r.openClass = nil
	case verb == "comment" || !l.Spend(len(r.openClass.Rules)/entriesPerStep):
	case l.No:
		r.openClass.Remove(sequence)
	case isRule:
		r.openClass.Add(rule)
	default:
		r.openClass.Add(iface.Rule{Sequence: sequence, Line: iface.LineOf(l), Permit: true, Conditional: true})
	}
	return r.openClass != nil
}

// entriesPerStep is how many entries count as one step of work, when a new one has to be put among them.
const entriesPerStep = 64

// matchOf gives the RoCE packets that a class takes.
func matchOf(class *iface.ACL) *iface.Match {
	match := new(iface.Match)
	var decided, mayBeIgnored cli.Set
	for _, rule := range class.Rules {
		dscps, sure := rule.Takes()
		dscps &^= decided
		if sure {
			decided |= dscps
		}
		if !rule.Permit {
			mayBeIgnored |= dscps
			continue
		}
		if sure && class.Family == iface.IPv4 {
			match.DSCP |= dscps &^ mayBeIgnored
		}
		match.Maybe = (match.Maybe | dscps) &^ match.DSCP
		iface.Assign(match.DSCPLines[:], dscps, rule.Line)
	}
	return match
}

// A classifierPolicy acts on classes. The first entry whose class takes a packet decides.
type classifierPolicy struct {
	iface.Object
	entries map[int]policyEntry // The key is the sequence number.
	last    int                 // This is the greatest sequence number so far.
}

type policyEntry struct {
	class         iface.Name // It has the family before the name.
	localPriority fabric.Fact[fabric.Class]
	treatments    []fabric.Treatment // They do not yet say which traffic they hit, only whether they surely do.
}

// takePolicyEntry is takeClassEntry for the open policy.
func (r *reader) takePolicyEntry(l *cli.Line) bool {
	const sequenceStep = 10
	open := r.openPolicy
	if open == nil {
		return false
	}
	sequence, verb, rest := cutEntry(l)
	isEntry := verb == "class" && len(rest) >= 2
	// Without a number or an action, the line defines a class.
	opensClass := isEntry && sequence == 0 && len(rest) == 2
	switch {
	case l.Output || opensClass || sequence == 0 && !isEntry && verb != "comment":
		r.openPolicy = nil
	case verb == "comment":
	case l.No && sequence != 0:
		delete(open.entries, sequence)
	case l.No || !isEntry:
		r.Switch.NotUnderstood(iface.LineOf(l), l.Keyword())
		open.Doubts.Add(fabric.StepClassify, iface.LineOf(l))
	default:
		if open.entries == nil {
			open.entries = map[int]policyEntry{}
		}
		sequence = cmp.Or(sequence, open.last+sequenceStep)
		open.entries[sequence], open.last = readPolicyEntry(rest, l), max(open.last, sequence)
	}
	return r.openPolicy != nil
}

// readPolicyEntry reads "FAMILY NAME [action ACTION]...".
func readPolicyEntry(words []string, l *cli.Line) policyEntry {
	entry := policyEntry{class: iface.Stated(words[0]+" "+words[1], l)}
	for _, action := range strings.Split(" "+strings.Join(words[2:], " "), " action ") {
		if fields := strings.Fields(action); len(fields) > 0 {
			entry.addAction(fields, l)
		}
	}
	return entry
}

func (e *policyEntry) addAction(words []string, l *cli.Line) {
	verb, value := words[0], words[min(1, len(words)-1)]
	treatment := fabric.Treatment{Line: iface.LineOf(l)}
	switch class, isNumber := cli.Number(value); {
	case verb == "mirror":
		return
	case verb == "local-priority" && isNumber && class < dcb.NumPriorities:
		e.localPriority = iface.Stated(fabric.Class(class), l)
		return
	case verb == "drop":
		treatment.Action = fabric.Drop
	case verb == "cir":
		treatment.Action = fabric.Police
		if len(words) > 2 {
			treatment.Rate = iface.Rate(words[2], value)
		}
	case verb == "dscp" || verb == "ip-precedence":
		treatment.Action = fabric.Rewrite
		if dscp, ok := cli.DSCP(strings.ToLower(value)); ok && verb == "dscp" {
			treatment.DSCP = iface.Stated(dcb.DSCP(dscp), l)
		}
	default: // Routing by policy, a new PCP, or an unknown action may take RoCE off its lossless way.
		treatment = iface.MayDrop(iface.LineOf(l))
	}
	e.treatments = append(e.treatments, treatment)
}

// An effect is what a policy does to RoCE.
type effect struct {
	iface.Classifier
	classifies bool // Some entry sets the local priority of packets that may be RoCE.
	treatments []fabric.Treatment
}

func (r *reader) effectOf(p *classifierPolicy) *effect {
	result := &effect{Classifier: iface.Classifier{Resolver: iface.Resolver{Switch: &r.Switch}}}
	result.Untrusted = r.cosMap[0]
	if line := p.Doubts.First(); line != 0 {
		result.treatments = append(result.treatments, iface.MayDrop(line))
	}
	var taken, mayBeTaken cli.Set
	for _, sequence := range slices.Sorted(maps.Keys(p.entries)) {
		entry := p.entries[sequence]
		match := &iface.Match{Maybe: iface.EveryDSCP}
		fabric.Fill(match.DSCPLines[:], entry.class.Line)
		if class := r.classes.Get(entry.class.Value); class != nil {
			match = matchOf(class)
		} else {
			r.Switch.Warn(entry.class.Line, "the policy uses a class that is not defined in this file")
		}
		match.DSCP, match.Maybe = match.DSCP&^taken, match.Maybe&^taken
		result.add(entry, match, mayBeTaken)
		taken, mayBeTaken = taken|match.DSCP, mayBeTaken|match.Maybe
	}
	return result
}

// add notes what an entry does to the packets that it matches, of which earlier entries may have taken some.
func (e *effect) add(entry policyEntry, match *iface.Match, mayBeTaken cli.Set) {
	if entry.localPriority.Known() && match.DSCP|match.Maybe != 0 {
		e.classifies = true
		e.Add(match, entry.localPriority)
	}
	sure := match.DSCP &^ mayBeTaken
	for _, treatment := range entry.treatments {
		e.treat(treatment, sure)
		treatment.On.Maybe = true
		e.treat(treatment, (match.DSCP|match.Maybe)&^sure)
	}
}

func (e *effect) treat(treatment fabric.Treatment, dscps cli.Set) {
	if dscps != 0 {
		treatment.On = fabric.Traffic{DSCPs: iface.DSCPs(dscps), Maybe: treatment.On.Maybe}
		e.treatments = append(e.treatments, treatment)
	}
}

// A filtering lays the filters that one port's packets meet over that port.
type filtering struct {
	*reader
	res        *iface.Resolver
	port       *fabric.Port
	ingress    iface.Ingress // This is how the port classifies without a policy.
	classified bool          // A policy that comes earlier may set the local priority.
}

// applyAll applies the filters of the port, of its subinterfaces, of its VLANs and of the whole switch.
func (f *filtering) applyAll(own, channel *stanza) {
	for _, link := range []*stanza{own, channel} {
		f.applyEach(link.QoS.attached, true)
		for _, id := range slices.Sorted(maps.Keys(link.QoS.subinterfaces)) {
			f.applyLogical(f.Interfaces.Get(link.QoS.subinterfaces[id]))
		}
	}
	for _, filter := range f.onVLANs.All() {
		if some, all := carries(f.port, filter.vlans.Value); some {
			f.apply(filter.slot, filter.name, all)
		}
	}
	for _, routing := range f.filteringVLANs {
		if id := policy.VLANID(routing.Number); f.port.Untagged == id || f.port.Tagged.Value.Has(id) {
			f.applyLogical(routing)
		}
	}
	f.applyEach(f.global, true)
}

// applyLogical applies the filters of a subinterface or a VLAN interface, which RoCE may or may not pass.
func (f *filtering) applyLogical(link *stanza) {
	if link == nil {
		return
	}
	f.applyEach(link.QoS.attached, false)
	if link.Unknown != 0 {
		f.port.Treat(iface.MayDrop(link.Unknown))
	}
}

// carries reports whether some of a port's VLANs are in a set, and whether all are.
func carries(port *fabric.Port, set *fabric.VLANSet) (some, all bool) {
	if set == nil {
		return false, false
	}
	carried := fabric.Copy(port.Tagged.Value)
	carried.Set(int(port.Untagged), int(port.Untagged), true)
	all = true
	for word, ids := range carried {
		some = some || ids&set[word] != 0
		all = all && ids&^set[word] == 0
	}
	return some, all
}

func (f *filtering) applyEach(attached attachments, seesAll bool) {
	for _, at := range attached.slots() {
		if name := attached[at]; name.Value != "" {
			f.apply(at, name, seesAll)
		}
	}
}

// apply gives the port what one list or policy does. Unless that sees all of the port's packets, nothing is sure.
func (f *filtering) apply(at slot, name iface.Name, seesAll bool) {
	seesAll = seesAll && !strings.HasPrefix(at.direction, "routed")
	var found fabric.Port
	if family, isList := families[at.kind]; isList {
		f.acls.Filter(f.res, &found, family, name)
	} else {
		found.Treatments = f.applyPolicy(name, seesAll && at.direction == "in")
	}
	for _, treatment := range found.Treatments {
		treatment.On.Maybe = treatment.On.Maybe || !seesAll
		f.port.Treat(treatment)
	}
}

// applyPolicy lets a policy classify if it surely decides, and returns its treatments.
func (f *filtering) applyPolicy(name iface.Name, decides bool) []fabric.Treatment {
	defined := iface.Follow(f.res, &f.policies, name, "policy", fabric.StepClassify)
	if defined == nil {
		return []fabric.Treatment{iface.MayDrop(name.Line)}
	}
	result := f.effects.Of(defined, f.effectOf)
	switch {
	case !result.classifies:
	case decides && !f.classified:
		result.Classify(f.res, f.port, name.Line, f.ingress)
	default:
		f.res.Doubts.Add(fabric.StepClassify, name.Line)
	}
	f.classified = f.classified || result.classifies
	return result.treatments
}
