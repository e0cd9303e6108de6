package fabric

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/finding"
)

// These are the ids of the findings about a switch.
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

	IDUplink   finding.ID = "switch.uplink"
	IDWatchdog finding.ID = "switch.watchdog"
	IDFilter   finding.ID = "switch.filter"
	IDRate     finding.ID = "switch.rate"
	IDRewrite  finding.ID = "switch.rewrite"
)

// A Hop is the verdict on one step of a packet's way through a port.
type Hop struct {
	ID           finding.ID
	Status       finding.Status
	Host, Switch string // Host and Switch say what each side does, for the table.
	Want, Got    string
	Clause       string // Clause is the verdict in words, as a clause that follows the port's name.
	Line         Line
	Basis        Basis  // Basis is that of the fact that decided the verdict.
	FixSteps     Step   // FixSteps has the steps that a fix has to write; 0 means that there is no fix.
	Advice       string // Advice is the fix in words, where no commands can be given.
}

// A Path is the way of a RoCE packet and a CNP through one port.
type Path struct {
	Switch *Switch
	Port   *Port
	Wanted *Wanted
	Hops   []Hop // Hops are in the packet's order, so the first that fails is where its way first breaks.
}

// A walk is a Path that is being followed. After a step that fails, it goes on as if that were mended, so that one
// mistake gives one finding and none hides another.
type walk struct {
	Path
	marking  Trust // marking is what classifies the host's packets, or TrustNone if nothing does.
	class    Class // class is the one in which RoCE is judged.
	ordinary Class // ordinary is the class of unmarked traffic.
}

// Follow judges one port of a switch.
func Follow(sw *Switch, port *Port, wanted *Wanted) *Path {
	return newWalk(Path{Switch: sw, Port: port, Wanted: wanted}).follow(func(finding.ID) bool { return true })
}

// ProblemsOf repeats the hops that do not pass for a port that is alike, so that they point at that port's lines.
func (p *Path) ProblemsOf(alike *Port) *Path {
	return newWalk(Path{Switch: p.Switch, Port: alike, Wanted: p.Wanted}).follow(func(id finding.ID) bool {
		hop, judged := p.Hop(id)
		return judged && hop.Status != finding.Pass
	})
}

// Hop returns the verdict that has the id, and reports whether there is one.
func (p *Path) Hop(id finding.ID) (Hop, bool) {
	if i := slices.IndexFunc(p.Hops, func(h Hop) bool { return h.ID == id }); i >= 0 {
		return p.Hops[i], true
	}
	return Hop{}, false
}

// follow judges the steps that matter, in the order in which a packet meets them.
func (w *walk) follow(matters func(finding.ID) bool) *Path {
	for _, step := range []struct {
		id    finding.ID
		judge func() Hop // judge returns the zero Hop if there is nothing to judge.
	}{
		{IDPort, w.link}, {IDVLAN, w.vlan}, {IDMTU, w.mtu}, {IDFilter, w.treated(w.filter)},
		{IDTrust, w.trust}, {IDDSCP, w.dscp}, {IDPFC, w.pfc}, {IDBuffer, w.buffer}, {IDWatchdog, w.watchdog},
		{IDPause, w.pause}, {IDRate, w.treated(w.rate)},
		{IDQueue, w.queue}, {IDETS, w.schedule}, {IDECN, w.ecn}, {IDCNP, w.cnp},
		{IDRewrite, w.treated(w.rewrite)}, {IDVXLAN, w.vxlan},
	} {
		if !matters(step.id) {
			continue
		}
		if hop := step.judge(); hop.Status != "" {
			w.add(step.id, hop)
		}
	}
	return &w.Path
}

// add completes a verdict, and appends it to the path.
func (w *walk) add(id finding.ID, hop Hop) {
	judged := StepOf(id)
	hop.ID = id
	if hop.Advice == "" {
		hop.FixSteps = cmp.Or(hop.FixSteps, judged)
	}
	if id == IDTrust && w.marking == TrustPCP {
		judged |= StepClassify
	}
	failsByDefault := hop.Status == finding.Fail && hop.Basis == Assumed && hop.Line == 0
	if failsByDefault && w.Switch.Dialect != nil && hop.FixSteps&^w.Switch.Dialect.Unconfirmed == 0 {
		hop.Basis = Likely
	}
	w.Hops = append(w.Hops, hop.qualified(w.Port.Caveats, judged))
}

// verdict gives h its status and its words, and the basis and the line of the fact on which they rest.
func verdict[T any](h Hop, status finding.Status, fact Fact[T], format string, args ...any) Hop {
	h.Status = status
	h.Basis, h.Line = fact.Basis, fact.Line
	h.Clause = fmt.Sprintf(format, args...)
	return h
}

// undetermined gives the verdict on a fact that the file does not settle, which what describes.
func undetermined[T any](h Hop, fact Fact[T], what string) Hop {
	h.Switch, h.Got = "not determined", ""
	return verdict(h, finding.Unknown, Fact[T]{Line: fact.Line}, "has settings that do not determine %s", what)
}

// qualified says so if a verdict rests on a default, and weakens one that rests on a guess or has a caveat.
func (h Hop) qualified(caveats []Caveat, steps Step) Hop {
	guessed := h.Basis == Likely
	switch h.Basis {
	case Assumed:
		h.Clause += " (assumed from the vendor's defaults)"
	case Likely:
		h.Clause += " (if a default that is not sure holds)"
	}
	for _, caveat := range caveats {
		guessesWayOfCNPs := h.ID == IDCNP && caveat.Guess && caveat.Step.Has(StepClassify|StepQueue)
		if !caveat.Step.Has(steps) && !guessesWayOfCNPs {
			continue
		}
		h.Clause += "; " + caveat.Text
		if caveat.Guess {
			guessed = h.Basis != Undetermined
		} else if h.Status == finding.Pass {
			h.Status = finding.Warn
			h.Line = cmp.Or(caveat.Line, h.Line)
			h.FixSteps = 0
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

// Unjudged reports whether the file settles neither RoCE's class nor its PFC, so that its passes say next to nothing.
func (p *Path) Unjudged() bool {
	isUnknown := func(id finding.ID) bool {
		hop, _ := p.Hop(id)
		return hop.Status == finding.Unknown
	}
	return isUnknown(IDPFC) && (isUnknown(IDTrust) || isUnknown(IDDSCP))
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

func number[T ~uint8 | ~uint16 | ~int](n T) string { return strconv.Itoa(int(n)) }

func (w *walk) priority() dcb.Priority { return w.Wanted.Group.RoCE.Priority }

func (w *walk) lossless() bool { return w.Wanted.PFC.Has(w.priority()) }

// sideBySide starts a hop whose table shows just what is wanted and what the switch has.
func sideBySide(want, got string) Hop { return Hop{Host: want, Want: want, Switch: got, Got: got} }
