package fabric

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/finding"
)

// The findings about a switch.
const (
	IDPort   finding.ID = "switch.port"
	IDConfig finding.ID = "switch.config"
	IDTrust  finding.ID = "switch.trust"
	IDDSCP   finding.ID = "switch.dscp"
	IDPFC    finding.ID = "switch.pfc"
	IDBuffer finding.ID = "switch.buffer"
	IDQueue  finding.ID = "switch.queue"
	IDETS    finding.ID = "switch.ets"
	IDECN    finding.ID = "switch.ecn"
	IDCNP    finding.ID = "switch.cnp"
	IDMTU    finding.ID = "switch.mtu"
	IDVLAN   finding.ID = "switch.vlan"
	IDVXLAN  finding.ID = "switch.vxlan"
	IDPause  finding.ID = "switch.pause"
	IDLLDP   finding.ID = "switch.lldp"
)

// A Hop is the verdict on one link of the chain.
type Hop struct {
	ID           finding.ID
	Status       finding.Status
	Host, Switch string // what each side does, for the table
	Want, Got    string
	Says         string // what is so, as a clause that follows the port's name
	Line         Line
	Basis        Basis // of the fact that decided
	Mend         Step  // what the fix has to write
}

// A Path is the way of a RoCE packet and a CNP through one port.
type Path struct {
	Switch *Switch
	Port   *Port
	Wanted *Wanted
	Hops   []Hop // in the packet's order, so the first that fails is the first broken link
}

// A walk is a Path being followed. After a broken link it goes on as if that
// were mended, so that one mistake gives one finding and none hides another.
type walk struct {
	Path
	marking Trust // the one that classifies the host's packets; TrustNone if neither does
	class   Class // RoCE's
}

// Follow judges one port of a switch.
func Follow(sw *Switch, port *Port, wanted *Wanted) *Path {
	return follow(Path{sw, port, wanted, make([]Hop, 0, 12)}, func(finding.ID) bool { return true })
}

// Problems judges a port that is alike, for its own lines, on the links that do not pass.
func (p *Path) Problems(alike *Port) *Path {
	return follow(Path{Switch: p.Switch, Port: alike, Wanted: p.Wanted}, func(id finding.ID) bool {
		return slices.ContainsFunc(p.Hops, func(h Hop) bool { return h.ID == id && h.Status != finding.Pass })
	})
}

func follow(path Path, matters func(finding.ID) bool) *Path {
	w := walk{Path: path}
	w.chooseClass()
	for _, step := range []struct {
		id    finding.ID
		judge func() Hop // gives no Status where there is nothing to judge
	}{
		{IDPort, w.link}, {IDVLAN, w.vlan}, {IDMTU, w.mtu},
		{IDTrust, w.trust}, {IDDSCP, w.dscp}, {IDPFC, w.pfc}, {IDBuffer, w.buffer}, {IDPause, w.pause},
		{IDQueue, w.queue}, {IDETS, w.schedule}, {IDECN, w.ecn}, {IDCNP, w.cnp}, {IDVXLAN, w.vxlan},
	} {
		if !matters(step.id) {
			continue
		}
		if hop := step.judge(); hop.Status != "" {
			judged := StepOf(step.id)
			hop.ID, hop.Mend = step.id, cmp.Or(hop.Mend, judged)
			if step.id == IDTrust && w.marking == TrustPCP {
				judged |= StepClassify
			}
			if hop.Status == finding.Fail && hop.Basis == Assumed && hop.Line == 0 && w.Switch.Dialect != nil && hop.Mend&^w.Switch.Dialect.Unconfirmed == 0 {
				hop.Basis = Likely
			}
			w.Hops = append(w.Hops, hop.qualified(w.Port.Caveats, judged))
		}
	}
	return &w.Path
}

// is gives the verdict, which rests on a fact with this basis and line.
func is[T any](h Hop, status finding.Status, fact Fact[T], format string, args ...any) Hop {
	h.Status, h.Basis, h.Line, h.Says = status, fact.Basis, fact.Line, fmt.Sprintf(format, args...)
	return h
}

// undetermined is the verdict where the file does not settle what.
func undetermined[T any](h Hop, fact Fact[T], what string) Hop {
	h.Switch, h.Got = "not determined", ""
	return is(h, finding.Unknown, Fact[T]{Line: fact.Line}, "has settings that do not determine %s", what)
}

// qualified weakens a verdict that rests on a guess or has a caveat, and owns up to defaults.
func (h Hop) qualified(caveats []Caveat, steps Step) Hop {
	guessed := h.Basis == Likely
	switch h.Basis {
	case Assumed:
		h.Says += " (assumed from the vendor's defaults)"
	case Likely:
		h.Says += " (if a default that is not sure holds)"
	}
	for _, caveat := range caveats {
		switch {
		case caveat.Guess && (caveat.Step.Has(steps) || h.ID == IDCNP && caveat.Step.Has(StepClassify|StepQueue)):
			h.Says, guessed = h.Says+"; "+caveat.Text, h.Basis != Undetermined
		case caveat.Step.Has(steps):
			if h.Says += "; " + caveat.Text; h.Status == finding.Pass {
				h.Status, h.Line, h.Mend = finding.Warn, cmp.Or(caveat.Line, h.Line), 0
			}
		}
	}
	if guessed {
		h.Switch += "?"
		switch h.Status {
		case finding.Pass:
			h.Status = finding.Unknown
		case finding.Fail:
			h.Status = finding.Warn
		}
	}
	return h
}

// Count is the number of hops with one of the statuses.
func (p *Path) Count(statuses ...finding.Status) (n int) {
	for _, hop := range p.Hops {
		if slices.Contains(statuses, hop.Status) {
			n++
		}
	}
	return n
}

func number[T ~uint8 | ~uint16 | ~int](n T) string { return fmt.Sprint(int(n)) }

func (w *walk) priority() dcb.Priority { return w.Wanted.Group.RoCE.Priority }

func (w *walk) lossless() bool { return w.Wanted.PFC.Has(w.priority()) }
