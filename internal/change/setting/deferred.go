package setting

import (
	"fmt"
	"maps"
	"slices"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/rdma"
)

// Present gives what the port has now of each setting in the bundle that its group would write.
// These are the values that stay in force if the bundle's change is deferred.
func (d *Diff) Present(bundle Bundle) State {
	p, present := d.planned, State{}
	for _, s := range p.settings {
		t := s.about()
		_, changes := p.predicted[s.id()]
		governed := p.asks(t) && !p.onlyVerifies(t) || changes && t.dcb
		found, wasRead := p.found[s.id()]
		if t.bundle == bundle && governed && wasRead && found.err == nil {
			present[s.id()] = stored(s.ownPart(p.group, found.value))
		}
	}
	return present
}

// keepInForce turns a comparison with the group into one with Goal.InForce, for each bundle that still waits.
func (d *Diff) keepInForce(doubts Doubts) {
	for _, bundle := range Bundles() {
		inForce := d.Goal.InForce.Of(bundle)
		if len(inForce) == 0 || !d.Goal.waitsOn && d.hasReachedGroup(bundle) {
			continue
		}
		d.InForce = d.InForce.Or(inForce)
		d.Deferred = append(d.Deferred, d.StepsOf(bundle)...)
		d.ExplainDeferred(bundle)
		repair := compare(d.Port, Goal{Saved: inForce, Leave: d.Goal.Leave}, doubts, d.planned.found)
		d.replaceSteps(bundle, repair)
		d.explainDrift(bundle, inForce, doubts)
	}
}

func (d *Diff) hasReachedGroup(bundle Bundle) bool {
	differs := func(v Verdict) bool { return v.Bundle == bundle && v.Handling != Reported }
	return len(d.StepsOf(bundle)) == 0 && !slices.ContainsFunc(d.Verdicts, differs)
}

// replaceSteps takes one bundle's steps, and what they are predicted to change, from another comparison.
func (d *Diff) replaceSteps(bundle Bundle, other *Diff) {
	d.Steps = slices.DeleteFunc(d.Steps, func(s Step) bool { return s.Bundle == bundle })
	d.Steps = append(d.Steps, other.StepsOf(bundle)...)
	maps.DeleteFunc(d.planned.predicted, func(id finding.ID, _ any) bool { return bundle.has(id) })
	for id, value := range other.planned.predicted {
		if bundle.has(id) {
			d.planned.predicted[id] = value
		}
	}
	if bundle == BundleMarking {
		d.LosesFlowControl = other.LosesFlowControl
	}
}

// ExplainDeferred makes a warning of each difference in a bundle whose change was put off on purpose.
func (d *Diff) ExplainDeferred(bundle Bundle) {
	steps := d.StepsOf(bundle)
	for i := range steps {
		v := d.VerdictOf(&steps[i])
		if v.Status == "" || v.Status == finding.Pass {
			v.Handling, v.Got, v.Want = Repairable, steps[i].From, steps[i].To
		}
	}
	for i := range d.Verdicts {
		v := &d.Verdicts[i]
		if v.Bundle == bundle && v.Handling == Repairable {
			v.Status, v.Handling = finding.Warn, Held
			v.Message = fmt.Sprintf("%s → %s waits for the next boot or driver reload", v.Got, v.Want)
			v.Fix = "reboot, or reload the NIC's driver; or run roce-host apply when the port is idle"
		}
	}
}

// explainDrift fails each setting that has left the values in force, whether or not it may be written now.
func (d *Diff) explainDrift(bundle Bundle, inForce State, doubts Doubts) {
	steps := compare(d.Port, Goal{Saved: inForce}, doubts, d.planned.found).StepsOf(bundle)
	for i := range steps {
		step := &steps[i]
		v := d.VerdictOf(step)
		if v.Handling >= Blocking {
			continue
		}
		v.Status, v.Handling, v.Got, v.Want = finding.Fail, Repairable, step.From, step.To
		v.Message = fmt.Sprintf("%s is %s, but %s is in force until the deferred change is made",
			d.planned.definition(step.Setting).about().name, step.From, step.To)
		v.Fix = "the service restores it: systemctl start roce-host"
	}
}

// A Marking is what jobs have to put on their packets to get RoCE's treatment.
type Marking struct {
	ToS      rdma.ToS     `json:"tos"`
	Priority dcb.Priority `json:"priority"`
}

func (m Marking) String() string { return fmt.Sprintf("ToS %d on priority %d", m.ToS, m.Priority) }

// MarkingOf gives the marking that a group asks for.
func MarkingOf(g *policy.Group) Marking { return Marking{ToS: g.RoCE.ToS, Priority: g.RoCE.Priority} }

// PresentMarking gives the marking that suits the port as it is now.
func PresentMarking(port *host.Port) Marking {
	g := Adopt(port, "")
	if g.PFC == 0 && g.Trust == policy.TrustPCP && g.RoCE.VLAN == 0 {
		g.RoCE.Priority = 0 // Nothing on the port sets one priority apart.
	}
	return MarkingOf(g)
}
