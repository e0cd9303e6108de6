package iface

import (
	"cmp"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/policy"
)

// This file serves the switches whose trunks carry every VLAN until they are given a list.

// AllowedVLANs is the end of the pattern that SetAllowed takes.
const AllowedVLANs = "; [<add|remove|except|all|none>] [<vlans>]"

// SetAllowed follows a list that replaces the trunk's, unless a word before it says otherwise.
func (f *File[Q]) SetAllowed(l *cli.Line) {
	verb, spans := l.Args[0].Word, l.Args[1].Spans
	for _, i := range f.Each(l) {
		switch {
		case l.No:
			i.Tagged = fabric.Fact[*fabric.VLANSet]{}
			continue
		case verb == "" || verb == "none":
			i.Tagged.Value = nil
		case verb == "all" || verb == "except" || i.Tagged.Value == nil:
			i.Tagged.Value = fabric.AllVLANs()
		}
		ChangeVLANs(&i.Tagged, spans, verb == "" || verb == "add", l)
	}
}

// SetFlowControl takes a direction, and <on|off|desired>.
func (f *File[Q]) SetFlowControl(l *cli.Line) {
	for _, i := range f.Each(l) {
		direction := &i.Transmit
		if l.Args[0].Word == "receive" {
			direction = &i.Receive
		}
		if *direction = Stated(!l.No && l.Args[1].Word != "off", l); l.Args[1].Word == "desired" {
			direction.Basis = fabric.Likely // it is negotiated
		}
	}
}

// OpenTrunk gives a trunk with no list every VLAN, and one with no native VLAN the default.
func (l *Link) OpenTrunk(native int) {
	if l.Mode.Value == fabric.Trunk {
		if l.Native = l.Native.Or(fabric.Assume(native, 0)); l.Tagged.Value == nil {
			l.Tagged = fabric.Assume(fabric.AllVLANs(), l.Mode.Line)
		}
	}
}

// CapBySubinterfaces lowers each port's tagged MTU to the least of its subinterfaces', which have usual unless they say.
func (f *File[Q]) CapBySubinterfaces(ports []*fabric.Port, usual fabric.Fact[int]) {
	least := map[string]fabric.Fact[int]{}
	for name, sub := range f.Interfaces.All() {
		parent, _, dotted := strings.Cut(name, ".")
		mtu := sub.MTU.Or(usual)
		if !dotted || mtu.Basis == fabric.Undetermined {
			continue
		}
		if other, seen := least[parent]; seen && other != mtu {
			if other.Value < mtu.Value {
				mtu = other
			}
			mtu.Basis = fabric.Likely // it depends on which one RoCE uses
		}
		least[parent] = mtu
	}
	for _, p := range ports {
		if mtu, ok := least[cmp.Or(p.Channel, p.Name)]; ok && mtu.Value < p.MTU.Value.Tagged {
			p.MTU.Value.Tagged, p.MTU.Basis, p.MTU.Line = mtu.Value, min(p.MTU.Basis, mtu.Basis), mtu.Line
		}
	}
}

// Trunk writes the commands that let the VLAN in; allowed is the one that takes the list.
func (s *Script) Trunk(p *fabric.Port, allowed string) {
	switch {
	case !s.Tags():
	case p.Mode.Value == fabric.Trunk:
		s.Add("%s add %d", allowed, s.VLAN)
	default:
		s.Add("switchport")
		s.Add("switchport mode trunk")
		s.Add("%s %d", allowed, s.VLAN)
	}
}

// pfcOverridden is the caveat of a port on which a global line turns PFC off.
const pfcOverridden = "PFC is turned off for the whole switch"

// OverridePFC notes a global line that turns PFC off.
func OverridePFC(p *fabric.Port, line fabric.Line) {
	p.PFC = fabric.State(dcb.PrioritySet(0), line)
	p.Caveats = append(p.Caveats, fabric.Caveat{Step: fabric.StepPFC, Line: line, Text: pfcOverridden})
}

// LiftOverride writes the command that undoes such a line, if it is in the way.
func (s *Script) LiftOverride(p *fabric.Port, command string) {
	if s.Steps.Has(fabric.StepPFC) && s.PFC != 0 && slices.ContainsFunc(p.Caveats, func(c fabric.Caveat) bool { return c.Text == pfcOverridden }) {
		s.Add("%s", command)
	}
}

// SetsPause reports whether link-level flow control is to be written.
func (s *Script) SetsPause() bool {
	return s.Steps.Has(fabric.StepPause) && (s.Pause == policy.PauseOn || s.Pause == policy.PauseOff)
}
