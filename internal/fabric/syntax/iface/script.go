package iface

import (
	"fmt"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/text"
)

// A Script is commands to be typed. Each block is left explicitly, so that they
// mean the same without their indentation.
type Script struct {
	*fabric.Wanted
	Steps fabric.Step
	Name  string // of the maps and policies: groups with different policies must not share them
	Lines []string

	exit, separator string
	depth           int
}

// NewScript takes the dialect's command that leaves a block, and its comment sign.
func NewScript(w *fabric.Wanted, steps fabric.Step, exit, separator string) *Script {
	const longest = 20 // with a suffix, within every dialect's 31
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, w.Group.Name)
	return &Script{Wanted: w, Steps: steps, Name: "roce_" + name[:min(len(name), longest)], exit: exit, separator: separator}
}

// Add writes one command.
func (s *Script) Add(format string, args ...any) {
	s.Lines = append(s.Lines, strings.Repeat(" ", s.depth)+fmt.Sprintf(format, args...))
}

// Comment writes a remark for the reader.
func (s *Script) Comment(remark string) { s.Add("%s %s", s.separator, remark) }

// Block writes opener and what body adds under it, or nothing if body adds nothing.
func (s *Script) Block(opener string, body func()) {
	start := len(s.Lines)
	s.Add("%s", opener)
	s.depth++
	body()
	s.Add("%s", s.exit)
	if s.depth--; len(s.Lines) == start+2 {
		s.Lines = s.Lines[:start]
	} else if s.depth == 0 {
		s.Add("%s", s.separator)
	}
}

// Interfaces writes each port's block. What shared adds goes to the port's channel, if it has one.
func (s *Script) Interfaces(ports []*fabric.Port, shared, own func(*fabric.Port)) {
	for _, p := range ports {
		s.Block("interface "+p.Name, func() {
			if p.Channel == "" {
				shared(p)
			}
			own(p)
		})
		if p.Channel != "" {
			s.Block("interface "+p.Channel, func() { shared(p) })
		}
	}
}

// DetachOthers takes off a port the policies that stand in the way of the script's own.
func (s *Script) DetachOthers(p *fabric.Port) {
	for _, d := range p.Detach {
		if s.Steps.Has(d.Steps) {
			s.Add("%s %s", d.Command, text.Escape(d.Name))
		}
	}
}

// Lossless has the priorities that a PFC policy which is to be amended has now.
func Lossless(ports []*fabric.Port, policy string) (set dcb.PrioritySet) {
	for _, p := range ports {
		if Attached(p, fabric.StepPFC, policy) {
			set |= p.PFC.Value
		}
	}
	return set
}

// Attached reports whether the named policy serves a step of the port. Writing that policy then amends it.
func Attached(p *fabric.Port, step fabric.Step, policy string) bool {
	return slices.ContainsFunc(p.Detach, func(d fabric.Detachment) bool { return d.Steps.Has(step) && d.Name == policy })
}

// Together widens the steps: if one of these is to be written, all are.
func (s *Script) Together(steps fabric.Step) {
	if s.Steps.Has(steps) {
		s.Steps |= steps
	}
}

// Frame gives the number to configure as the MTU, or 0 if it is to be left alone.
func (s *Script) Frame(framing fabric.Framing, least, most int) (int, error) {
	if !s.Steps.Has(fabric.StepMTU) || s.MTU == 0 {
		return 0, nil
	}
	frame := framing.Stated(s.Wanted)
	if frame > most {
		return 0, fmt.Errorf("an MTU of %d needs %d on the switch, whose limit is %d", s.MTU, frame, most)
	}
	return max(frame, least), nil
}

// Tags reports whether a VLAN is to be written.
func (s *Script) Tags() bool { return s.Steps.Has(fabric.StepVLAN) && s.VLAN != 0 }

// Marks reports whether any queue is to mark ECN.
func (s *Script) Marks() bool {
	for _, q := range s.Queues {
		if q.ECN {
			return true
		}
	}
	return false
}

// DSCPLists has the DSCPs of each priority as "0-25,27", the unnamed ones with priority 0.
func (s *Script) DSCPLists() (lists [dcb.NumPriorities]string) {
	var dscps [dcb.NumPriorities][]dcb.DSCP
	for d := range dcb.DSCP(dcb.NumDSCPs) {
		p := s.PriorityOf(d)
		dscps[p] = append(dscps[p], d)
	}
	for p := range lists {
		lists[p] = text.Ranges(dscps[p])
	}
	return lists
}

// List writes priorities as "0-2,4".
func List(set dcb.PrioritySet) string { return text.Ranges(set.Priorities()) }
