package junos

import (
	"cmp"
	"slices"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// reordered marks a filter whose terms "insert" has moved. It is no keyword of Junos.
const reordered = "(reordered)"

// effects is what firewall filters and policers do to RoCE.
type effects struct {
	treatments []fabric.Treatment
	classifies fabric.Line // a line that overrides the forwarding class, or 0
	raisesLoss fabric.Line // a line that overrides the loss priority, or 0
}

func (e *effects) add(more effects) {
	e.treatments = append(slices.Clip(e.treatments), more.treatments...)
	e.classifies, e.raisesLoss = cmp.Or(e.classifies, more.classifies), cmp.Or(e.raisesLoss, more.raisesLoss)
}

// unsure gives the effects of filters that RoCE may or may not pass through.
func (e effects) unsure() effects {
	e.treatments = slices.Clone(e.treatments)
	for i := range e.treatments {
		e.treatments[i].On.Maybe = true
	}
	return e
}

func (e effects) caveats() (caveats []fabric.Caveat) {
	if e.classifies != 0 {
		caveats = append(caveats, fabric.Caveat{
			Step: fabric.StepClassify, Line: e.classifies, Text: "a filter may give RoCE another forwarding class",
		})
	}
	if e.raisesLoss != 0 {
		caveats = append(caveats, fabric.Caveat{
			Step: fabric.StepECN, Line: e.raisesLoss, Guess: true, Text: "a filter may give RoCE another loss priority",
		})
	}
	return caveats
}

// mayDrop is the effect of a line whose meaning for RoCE the file does not settle.
func mayDrop(line fabric.Line) effects {
	return effects{treatments: []fabric.Treatment{iface.MayDrop(line)}}
}

// A filteredVLAN is a VLAN with filters of its own or on its unit of irb.
type filteredVLAN struct {
	ids *fabric.VLANSet
	effects
}

// indexFilters notes the filters that are not bound to ports.
func (r *resolver) indexFilters() {
	for _, instance := range r.instances() {
		for family := range instance.At("forwarding-options", "family").All() {
			r.switchEffects.add(r.boundFilters(family.Name, family.At("filter")).unsure())
		}
		for vlan := range instance.At("vlans").All() {
			e := r.boundFilters("ethernet-switching", vlan.At("forwarding-options", "filter"))
			e.add(r.unitEffects(r.routerOf(vlan)).unsure()) // Only routed traffic meets these.
			if private := cmp.Or(vlan.At("private-vlan"), vlan.At("isolated-vlan")); private != nil {
				e.add(mayDrop(private.Line()))
			}
			if ids := r.idsOf(vlan); ids != nil && (e.treatments != nil || e.caveats() != nil) {
				r.filteredVLANs = append(r.filteredVLANs, filteredVLAN{ids, e})
			}
		}
	}
}

// vlanEffects gives the effects of a port's VLANs. They are sure only if RoCE has no other VLAN to take.
func (r *resolver) vlanEffects(p *fabric.Port) (e effects) {
	if r.filteredVLANs == nil {
		return e
	}
	carried := fabric.Copy(p.Tagged.Value)
	carried.Set(int(p.Untagged), int(p.Untagged), true)
	for _, vlan := range r.filteredVLANs {
		var inside, outside uint64
		for i, ids := range carried {
			inside |= ids & vlan.ids[i]
			outside |= ids &^ vlan.ids[i]
		}
		switch {
		case !r.tree.Spend(len(carried)+len(e.treatments)) || inside == 0:
		case outside == 0:
			e.add(vlan.effects)
		default:
			e.add(vlan.unsure())
		}
	}
	return e
}

// interfaceEffects gives the effects of an interface's units. They are sure only if it has one.
func (r *resolver) interfaceEffects(n *tree.Node) (e effects) {
	units := enabledUnits(n)
	for _, unit := range units {
		if r.tree.Spend(len(e.treatments)) {
			e.add(r.unitEffects(unit))
		}
	}
	if len(units) > 1 {
		return e.unsure()
	}
	return e
}

func (r *resolver) unitEffects(unit *tree.Node) effects {
	e := r.boundFilters("any", unit.At("filter"))
	e.add(r.boundPolicers(unit.At("layer2-policer")))
	for family := range unit.At("family").All() {
		own := r.boundFilters(family.Name, family.At("filter"))
		own.add(r.boundPolicers(family.At("policer")))
		switch {
		case family.Name == "mpls" || family.Name == "iso":
		case family.Name == "inet6" && unit.At("family", "inet") != nil: // RoCE may use either.
			e.add(own.unsure())
		default:
			e.add(own)
		}
	}
	return e
}

func (r *resolver) boundPolicers(directions *tree.Node) (e effects) {
	for name := range directions.All() {
		if name.Name != "arp" {
			t := r.policer(name)
			t.On.All = true
			e.treatments = append(e.treatments, t)
		}
	}
	return e
}

// policer gives the treatment of the policer that a statement names.
func (r *resolver) policer(name *tree.Node) fabric.Treatment {
	limits := r.root.At("firewall", "policer", name.Value(), "if-exceeding")
	return fabric.Treatment{
		Action: fabric.Police, Line: name.Line(),
		Rate: bitRate(limits.At("bandwidth-limit").Value()), Percent: uint8(limits.At("bandwidth-percent").Int()),
	}
}

// boundFilters gives the effects of the filters that a "filter" statement binds, in both directions.
func (r *resolver) boundFilters(family string, directions *tree.Node) (e effects) {
	for direction := range directions.All() {
		if direction.Value() != "" {
			e.add(r.followFilters(family, []string{direction.Value()}, direction.Line()))
			continue
		}
		var names []string
		for name := range direction.All() {
			names = append(names, name.Name)
		}
		e.add(r.followFilters(family, names, direction.Line()))
	}
	return e
}

// followFilters sends RoCE through the terms of the filters that line binds, as through one filter.
func (r *resolver) followFilters(family string, names []string, line fabric.Line) effects {
	w := termWalk{resolver: r, reaching: iface.EveryDSCP, untouched: iface.EveryDSCP}
	for _, name := range names {
		filter := cmp.Or(r.root.At("firewall", "family", family, "filter", name), r.root.At("firewall", "filter", name))
		if filter == nil {
			r.sw.Warn(line, "firewall has no filter %.60q", name)
			return mayDrop(line)
		}
		if moved := filter.At(reordered); moved != nil {
			return mayDrop(moved.Line())
		}
		for term := range filter.At("term").All() {
			if r.tree.Spend(dcb.NumDSCPs) {
				w.follow(term)
			}
		}
	}
	if names != nil { // A filter ends by discarding what is left.
		w.treat(fabric.Treatment{Action: fabric.Drop, Line: line}, iface.EveryDSCP, surely)
	}
	return w.effects
}

// A termWalk follows RoCE, with each DSCP that it could have, through a filter's terms.
type termWalk struct {
	*resolver
	effects
	reaching  cli.Set // Some packets with these DSCPs may reach the next term.
	untouched cli.Set // All packets with these DSCPs do.
}

func (w *termWalk) follow(term *tree.Node) {
	dscps, match := matches(term.At("from"))
	if match == never || dscps&w.reaching == 0 {
		return
	}
	then := cmp.Or(term.At("then"), term.At("from", "then"))
	for action := range then.All() {
		w.act(action, dscps, match)
	}
	if nested := term.At("filter"); nested != nil {
		w.treat(fabric.Treatment{Action: fabric.Drop, Line: nested.Line()}, dscps, maybe)
		match = maybe
	}
	if then.At("next") == nil {
		w.untouched &^= dscps
		if match == surely {
			w.reaching &^= dscps
		}
	}
}

func (w *termWalk) act(action *tree.Node, dscps cli.Set, match chance) {
	t := fabric.Treatment{Action: fabric.Drop, Line: action.Line()}
	switch action.Name {
	case "discard", "reject":
		w.treat(t, dscps, match)
	case "": // The action is another one, such as routing-instance, which may divert the packet.
		w.treat(t, dscps, maybe)
	case "policer", "three-color-policer":
		w.treat(w.policer(action), dscps, match)
	case "dscp", "traffic-class":
		t.Action = fabric.Rewrite
		if dscp, ok := filterDSCP(action.Value()); ok {
			t.DSCP = fabric.State(dcb.DSCP(dscp), t.Line)
		}
		w.treat(t, dscps, match)
	case "forwarding-class":
		w.classifies = cmp.Or(w.classifies, t.Line)
	case "loss-priority":
		if action.Value() != lowLoss {
			w.raisesLoss = cmp.Or(w.raisesLoss, t.Line)
		}
	}
}

// treat notes a treatment for the packets that reach a term and match it.
func (w *termWalk) treat(t fabric.Treatment, dscps cli.Set, match chance) {
	var sure cli.Set
	if match == surely {
		sure = dscps & w.untouched
	}
	for i, hit := range []cli.Set{sure, dscps & w.reaching &^ sure} {
		t.On = fabric.Traffic{All: hit == iface.EveryDSCP, Maybe: i > 0}
		if !t.On.All {
			t.On.DSCPs = iface.DSCPs(hit)
		}
		if hit != 0 {
			w.treatments = append(w.treatments, t)
		}
	}
}
