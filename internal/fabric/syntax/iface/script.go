package iface

import (
	"fmt"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/text"
)

// A Script is commands to be typed. Each block is left explicitly, so that they
// mean the same without their indentation.
type Script struct {
	*fabric.Wanted
	Steps fabric.Step // the steps to write
	Name  string      // of the maps and policies: groups with different policies must not share them
	Lines []string

	exit        string // the command that leaves a block
	commentSign string // alone on a line, it also separates blocks
	depth       int    // how many blocks are open
}

// NewScript returns an empty script. It takes the dialect's command that leaves a block, and its comment sign.
func NewScript(w *fabric.Wanted, steps fabric.Step, exit, commentSign string) *Script {
	const longest = 20 // with its prefix and a suffix, a name stays within every dialect's 31 characters
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, w.Group.Name)
	name = "roce_" + name[:min(len(name), longest)]
	return &Script{Wanted: w, Steps: steps, Name: name, exit: exit, commentSign: commentSign}
}

// Add writes one command.
func (s *Script) Add(format string, args ...any) {
	s.Lines = append(s.Lines, strings.Repeat(" ", s.depth)+fmt.Sprintf(format, args...))
}

// Comment writes a remark for the reader.
func (s *Script) Comment(remark string) { s.Add("%s %s", s.commentSign, remark) }

// Block writes opener and what body adds under it, or nothing if body adds nothing.
func (s *Script) Block(opener string, body func()) {
	start := len(s.Lines)
	s.Add("%s", opener)
	s.depth++
	body()
	s.Add("%s", s.exit)
	s.depth--
	if len(s.Lines) == start+2 { // only the opener and the exit
		s.Lines = s.Lines[:start]
	} else if s.depth == 0 {
		s.Add("%s", s.commentSign)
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

// SetsPause reports whether link-level flow control is to be written.
func (s *Script) SetsPause() bool {
	return s.Steps.Has(fabric.StepPause) && (s.Pause == policy.PauseOn || s.Pause == policy.PauseOff)
}

// Trunk writes the commands that let the VLAN in; allowed is the command that takes the list.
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

// Tags reports whether a VLAN is to be written.
func (s *Script) Tags() bool { return s.Steps.Has(fabric.StepVLAN) && s.VLAN != 0 }

// Marks reports whether any queue is to mark ECN.
func (s *Script) Marks() bool {
	return slices.ContainsFunc(s.Queues, func(q fabric.WantedQueue) bool { return q.ECN })
}

// DSCPLists returns the DSCPs of each priority as "0-25,27". Those that the policy does not name go with priority 0.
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

// FormatPriorities formats priorities as "0-2,4".
func FormatPriorities(set dcb.PrioritySet) string { return text.Ranges(set.Priorities()) }
