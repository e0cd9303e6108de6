// Package summary is the JSON of "switch show". It is also read as a switch
// file, which covers any switch that has no dialect.
package summary

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/report"
	"github.com/roce-host/roce-host/internal/text"
)

// A Switch is the whole object.
type Switch struct {
	Schema   int               `json:"schema"`
	Dialect  string            `json:"dialect"`
	Hostname string            `json:"hostname,omitempty"`
	Ports    []PortSummary     `json:"ports"`
	VXLAN    *VXLAN            `json:"vxlan,omitempty"`
	Findings []finding.Finding `json:"findings,omitempty"` // switch.config
}

// A PortSummary leaves out whatever is not determined. Priority means the switch's
// class. Numbers are ints because a list of bytes would be written as base64.
type PortSummary struct {
	Name     string          `json:"name"`
	PFC      []int           `json:"pfc,omitzero"`
	Trust    json.RawMessage `json:"trust,omitempty"`        // "dscp", "pcp" or null
	Policy   string          `json:"policy_trust,omitempty"` // "dscp" or "unknown", where an input policy goes ahead of "pcp"
	DSCP     map[int]int     `json:"dscp_to_priority,omitempty"`
	PCP      map[int]int     `json:"pcp_to_priority,omitzero"`
	MTU      int             `json:"mtu,omitempty"`
	IPMTU    int             `json:"ip_mtu,omitempty"`
	TagMTU   int             `json:"tagged_ip_mtu,omitempty"` // where a tag leaves less
	MTUSlack int             `json:"ip_mtu_slack,omitempty"`
	ECN      []int           `json:"ecn,omitzero"`
	ECNBytes map[int][2]int  `json:"ecn_bytes,omitempty"`
	ETS      map[int]int     `json:"ets,omitempty"`
	Strict   []int           `json:"strict,omitempty"`
	Queues   map[int]int     `json:"priority_to_queue,omitzero"`
	Pauses   map[int][]int   `json:"priority_pauses,omitzero"` // where it is not priority n that pauses n
	Stops    map[int]int     `json:"pause_to_queue,omitzero"`
	Headroom []int           `json:"headroom,omitzero"`
	Pause    *bool           `json:"pause,omitempty"`
	Mode     string          `json:"mode,omitempty"`
	VLANs    *string         `json:"vlans,omitempty"` // tagged: "10,20-29"
	Speed    int             `json:"speed_mbit,omitempty"`
	Shutdown bool            `json:"shutdown,omitempty"`
	Channel  string          `json:"channel,omitempty"`
	Aliases  []string        `json:"aliases,omitempty"`
	Caveats  []Caveat        `json:"caveats,omitempty"`
	Assumed  []string        `json:"assumed,omitempty"` // the fields that come from the vendor's defaults
}

// A Caveat qualifies one finding.
type Caveat struct {
	ID    finding.ID `json:"id"`
	Text  string     `json:"text"`
	Guess bool       `json:"guess,omitempty"`
}

// VXLAN is the tunnel end point.
type VXLAN struct {
	Name    string `json:"name"`
	Uniform *bool  `json:"uniform,omitempty"`
	ECN     []int  `json:"ecn_queues,omitzero"`
}

// Of summarises some ports of a switch.
func Of(sw *fabric.Switch, ports []*fabric.Port) Switch {
	s := Switch{Schema: report.Schema, Dialect: sw.Dialect.Name, Hostname: sw.Hostname, Ports: []PortSummary{}, Findings: sw.Findings()}
	for _, port := range ports {
		s.Ports = append(s.Ports, OfPort(port))
	}
	if vtep := sw.VTEP; vtep != nil {
		s.VXLAN = &VXLAN{Name: vtep.Name, Uniform: known(vtep.Uniform), ECN: marking(&fabric.Port{QueueOf: fabric.SameQueue(0), Queues: vtep.Queues})}
	}
	return s
}

// OfPort summarises one port.
func OfPort(p *fabric.Port) PortSummary {
	s := PortSummary{
		Name: p.Name, PFC: list(p.PFC), Headroom: list(p.Headroom), ECN: marking(p), Pause: known(p.Pause),
		Speed: int(p.Speed), Shutdown: p.Shutdown, Channel: p.Channel, Aliases: p.Aliases,
	}
	s.addIngress(p)
	s.addEgress(p)
	if mtu := p.MTU.Value; p.MTU.Known() {
		if s.MTU = mtu.Stated; mtu != fabric.UnsureMTU(mtu.Stated) {
			if s.IPMTU, s.MTUSlack = mtu.IP, mtu.Slack; mtu.Tagged != mtu.IP {
				s.TagMTU = mtu.Tagged
			}
		}
	}
	if p.Mode.Known() {
		s.Mode = p.Mode.Value.String()
	}
	if p.Tagged.Known() && s.Mode == fabric.Trunk.String() {
		s.VLANs = new(text.Ranges(p.Tagged.Value.List()))
	}
	for _, caveat := range p.Caveats {
		for _, id := range caveat.Step.IDs() {
			s.Caveats = append(s.Caveats, Caveat{id, caveat.Text, caveat.Guess})
		}
	}
	for _, field := range []struct {
		name  string
		basis fabric.Basis
	}{{"pfc", p.PFC.Basis}, {"trust", p.Trust.Basis}, {"mtu", p.MTU.Basis}} {
		if field.basis == fabric.Assumed {
			s.Assumed = append(s.Assumed, field.name)
		}
	}
	return s
}

func (s *PortSummary) addIngress(p *fabric.Port) {
	trust := p.Trust.Value
	if p.Trust.Known() {
		s.Trust = json.RawMessage([...]string{`null`, `"pcp"`, `"dscp"`, `"dscp"`}[trust&fabric.TrustBoth])
	}
	if p.TrustsPCP && (!p.Trust.Known() || trust != fabric.TrustPCP) {
		if s.Trust, s.Policy = json.RawMessage(`"pcp"`), "unknown"; p.Trust.Known() {
			s.Policy = "dscp"
		}
	}
	if p.DSCP != nil && (!p.Trust.Known() || trust&fabric.TrustDSCP != 0) {
		s.DSCP = table(p.DSCP[:])
	}
	if p.Trust.Known() && trust&fabric.TrustPCP != 0 {
		s.PCP = table(fabric.Copy(p.PCP)[:])
	}
	if p.Pauses == nil || !p.PFC.Known() {
		return
	}
	pauses, plain := map[int][]int{}, true
	for class, paused := range p.Pauses {
		paused.Value &= p.PFC.Value
		if paused.Known() {
			pauses[class] = list(paused)
		}
		own := p.PFC.Value & dcb.SetOf(dcb.Priority(class))
		plain = plain && paused.Value == own && (paused.Known() || own == 0)
	}
	if !plain {
		s.Pauses = pauses
	}
}

func (s *PortSummary) addEgress(p *fabric.Port) {
	s.ETS, s.ECNBytes = map[int]int{}, map[int][2]int{}
	for class := range fabric.Class(fabric.NumClasses) {
		if class >= dcb.NumPriorities && (!p.QueueOfClass(class).Known() || !reachable(p, class)) {
			continue
		}
		egress := p.Egress(class)
		if egress.Share.Known() && egress.Share.Value.Strict {
			s.Strict = append(s.Strict, int(class))
		} else if egress.Share.Known() {
			s.ETS[int(class)] = int(egress.Share.Value.Weight)
		}
		if limits := egress.Thresholds; limits.Known() && egress.ECN.Value {
			s.ECNBytes[int(class)] = [2]int{int(limits.Value.Min), int(limits.Value.Max)}
		}
	}
	if s.ECN != nil || s.Strict != nil || len(s.ETS) > 0 || p.QueueOf != nil {
		s.Queues = table(fabric.Copy(p.QueueOf)[:])
		maps.DeleteFunc(s.Queues, func(class, _ int) bool { return class >= dcb.NumPriorities && !reachable(p, fabric.Class(class)) })
	}
	if p.Stops != nil {
		s.Stops = table(p.Stops[:])
	}
}

// marking lists the priorities whose queue marks ECN, or is nil if that is not known of all in use.
func marking(p *fabric.Port) []int {
	if p.Queues == nil {
		return nil
	}
	marks, anyKnown := []int{}, false
	for class := range fabric.Class(dcb.NumPriorities) {
		ecn := p.Egress(class).ECN
		if !ecn.Known() && (p.QueueOfClass(class).Known() || reachable(p, class)) {
			return nil
		}
		if anyKnown = anyKnown || ecn.Known(); ecn.Known() && ecn.Value {
			marks = append(marks, int(class))
		}
	}
	if !anyKnown {
		return nil
	}
	return marks
}

// reachable reports whether some marking is known to lead to class.
func reachable(p *fabric.Port, class fabric.Class) bool {
	leads := func(entry fabric.Fact[fabric.Class]) bool { return entry.Known() && entry.Value == class }
	return p.DSCP != nil && slices.ContainsFunc(p.DSCP[:], leads) || p.PCP != nil && slices.ContainsFunc(p.PCP[:], leads)
}

func table[T ~uint8](entries []fabric.Fact[T]) map[int]int {
	m := map[int]int{}
	for key, entry := range entries {
		if entry.Known() {
			m[key] = int(entry.Value)
		}
	}
	return m
}

func list(set fabric.Fact[dcb.PrioritySet]) []int {
	if !set.Known() {
		return nil
	}
	numbers := []int{}
	for _, p := range set.Value.Priorities() {
		numbers = append(numbers, int(p))
	}
	return numbers
}

func known(f fabric.Fact[bool]) *bool {
	if !f.Known() {
		return nil
	}
	return &f.Value
}
