package sonic

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// maxTreatments bounds what is noted of a port's ACLs. The rest counts as one filter that may drop anything.
const maxTreatments = 256

// An effect is what an ACL does to RoCE on the ports that bind it.
type effect struct {
	treatments []fabric.Treatment
	setsClass  fabric.Line // a rule that overrides the port's maps, or 0
}

// readACLs gives each port the effect of the ACLs on it, on its channel and on its VLANs.
func (r *reader) readACLs() {
	rulesOf := map[string][]*entry{}
	for key, rule := range r.db.table(tableACLRule).All() {
		table, _, _ := strings.Cut(key, "|")
		rulesOf[table] = append(rulesOf[table], rule)
	}
	for name, table := range r.db.table(tableACL).All() {
		kind := strings.ToUpper(cmp.Or(table.get("type"), table.get("TYPE")).value)
		if kind == "CTRLPLANE" || strings.HasPrefix(kind, "MIRROR") {
			continue
		}
		family := iface.IPv4
		if strings.HasSuffix(kind, "V6") && kind != "L3V4V6" {
			family = iface.IPv6
		}
		if e := r.effectOf(rulesOf[name], family); e.treatments != nil || e.setsClass != 0 {
			r.bindACL(table, e)
		}
	}
}

func (r *reader) bindACL(table *entry, e effect) {
	bound := map[string]bool{}
	var vlans fabric.VLANSet
	for _, name := range items(cmp.Or(table.get("ports"), table.get("ports@"), table.get("PORTS")).value) {
		bound[name] = true
		if id, ok := vlanID(name); ok {
			vlans.Set(id, id, true)
		}
	}
	for _, port := range r.sw.Ports {
		sure := bound[port.Name] || bound[port.Channel] || vlans.Has(port.Untagged) && port.Tagged.Value == nil
		if sure || vlans.Has(port.Untagged) || overlap(&vlans, port.Tagged.Value) {
			r.affect(port, e, sure)
		}
	}
}

func overlap(a, b *fabric.VLANSet) bool {
	for i := 0; b != nil && i < len(a); i++ {
		if a[i]&b[i] != 0 {
			return true
		}
	}
	return false
}

// affect gives a port an ACL's effect, which is not sure if the ACL is on only some of the port's VLANs.
func (r *reader) affect(port *fabric.Port, e effect, sure bool) {
	var doubts iface.Doubts
	doubts.Add(fabric.StepClassify, e.setsClass)
	r.doubt(port, doubts)
	for _, t := range e.treatments {
		if len(port.Treatments) > maxTreatments {
			return
		}
		t.On.Maybe = t.On.Maybe || !sure
		if len(port.Treatments) == maxTreatments {
			t = iface.MayDrop(t.Line)
		}
		port.Treat(t)
	}
}

// effectOf follows a table's rules from the highest priority down. SONiC forwards what no rule takes.
func (r *reader) effectOf(entries []*entry, family iface.Family) (e effect) {
	slices.SortStableFunc(entries, func(a, b *entry) int { return cmp.Compare(priorityOf(b), priorityOf(a)) })
	filter := iface.ACL{Family: family, PermitsRest: true}
	var reach iface.Reach
	for _, source := range entries {
		rule := ruleOf(source)
		filter.Add(rule)
		if on, reached := reach.Of(rule, family); reached {
			r.addActions(&e, source, on)
		}
		reach.Pass(rule)
	}
	e.treatments = append(filter.Drops(), e.treatments...)
	return e
}

func priorityOf(rule *entry) int {
	priority, _ := number(cmp.Or(rule.get("PRIORITY"), rule.get("priority")).value, math.MaxInt32)
	return priority
}

// addActions notes what a rule does to the packets that it takes, other than to drop or divert them.
func (r *reader) addActions(e *effect, rule *entry, on fabric.Traffic) {
	for _, f := range rule.fields {
		t := fabric.Treatment{On: on, Line: f.line}
		switch name := strings.ToUpper(f.name); {
		case name == "POLICER_ACTION" || name == "SET_POLICER":
			policer := r.follow(tablePolicer, f)
			t.Action, t.Rate = fabric.Police, byteRate(policer, cmp.Or(policer.get("pir"), policer.get("cir")))
		case name == "DSCP_ACTION" || name == "SET_DSCP":
			t.Action = fabric.Rewrite
			if dscp, ok := number(f.value, dcb.NumDSCPs-1); ok {
				t.DSCP = fabric.State(dcb.DSCP(dscp), f.line)
			}
		case name == "TC_ACTION" || name == "SET_TC":
			e.setsClass = cmp.Or(e.setsClass, f.line)
			continue
		case strings.HasSuffix(name, "_ACTION") && !isFilterOrMirror(name):
			r.sw.NotUnderstood(f.line, strconv.Quote(f.name))
			t = iface.MayDrop(f.line)
		default:
			continue
		}
		e.treatments = append(e.treatments, t)
	}
}

func isFilterOrMirror(action string) bool {
	return action == "PACKET_ACTION" || action == "REDIRECT_ACTION" || strings.HasPrefix(action, "MIRROR_")
}

// ruleOf translates an entry of ACL_RULE. SONiC takes its fields in any letter case.
func ruleOf(e *entry) iface.Rule {
	rule := iface.Rule{Line: e.line, Permit: true}
	for _, f := range e.fields {
		switch name, value := strings.ToUpper(f.name), strings.ToUpper(f.value); {
		case name == "PACKET_ACTION":
			rule.Permit = rule.Permit && slices.Contains([]string{"FORWARD", "ACCEPT", "COPY", "DO_NOT_NAT"}, value)
		case name == "REDIRECT_ACTION":
			rule.Permit = false
		case name == "PRIORITY" || strings.HasSuffix(name, "_ACTION") || strings.HasPrefix(name, "SET_"):
		default:
			addCondition(&rule, name, value)
		}
	}
	return rule
}

// These are the numbers by which a rule can name RoCE's packets.
const (
	protocolUDP   = 17
	etherTypeIPv4 = 0x0800
	etherTypeIPv6 = 0x86dd
)

func addCondition(rule *iface.Rule, name, value string) {
	n, err := strconv.ParseInt(strings.ToLower(value), 0, 32)
	isNumber := err == nil
	switch {
	case (name == "IP_PROTOCOL" || name == "NEXT_HEADER") && isNumber:
		rule.OtherProtocol = rule.OtherProtocol || n != protocolUDP
	case name == "ETHER_TYPE" && isNumber && n != etherTypeIPv6:
		rule.OtherProtocol = rule.OtherProtocol || n != etherTypeIPv4
	case name == "IP_TYPE" && slices.Contains([]string{"ANY", "IP", "IPV4", "IPV4ANY"}, value):
	case name == "IP_TYPE" && (strings.HasPrefix(value, "ARP") || value == "NON_IP"),
		name == "TCP_FLAGS", strings.HasPrefix(name, "ICMP"):
		rule.OtherProtocol = true
	case name == "SRC_IP" || name == "DST_IP":
		rule.Addressed = rule.Addressed || !strings.HasSuffix(value, "/0")
	case name == "L4_DST_PORT" || name == "L4_DST_PORT_RANGE":
		rule.Ports = cli.Spans(value, cli.Span{Last: math.MaxUint16})
		rule.Conditional = rule.Conditional || rule.Ports == nil
	case name == "DSCP" && isNumber && 0 <= n && n < dcb.NumDSCPs:
		rule.DSCPs = 1 << n
	default:
		rule.Conditional = true
	}
}
