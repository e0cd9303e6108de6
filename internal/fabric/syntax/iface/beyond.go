package iface

import (
	"cmp"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/policy"
)

// This file is about what lies beyond a port: the VLANs and the subinterfaces that its traffic enters.

// An onward is a VLAN or a subinterface that does something to its traffic.
type onward struct {
	vlan       policy.VLANID // It is 0 for a subinterface.
	parent     string        // It is empty for a VLAN.
	treatments []fabric.Treatment
	unclear    fabric.Line // This line may change the packets' class.
}

// TreatBeyond gives each port the treatments of the VLANs and subinterfaces that its traffic can enter. It calls treat
// once for each of those, with a port that stands for it. A treatment is sure only in the VLAN of an access port.
func (f *File[Q]) TreatBeyond(sw *fabric.Switch, treat func(*Resolver, *fabric.Port, *Interface[Q])) {
	var onwards []onward
	for name, i := range f.Interfaces.All() {
		var o onward
		if parent, _, isSubinterface := strings.Cut(name, "."); isSubinterface {
			o.parent = parent
		} else if i.Role == cli.VLAN && i.Number <= fabric.MaxVLAN {
			o.vlan = policy.VLANID(i.Number)
		} else {
			continue
		}
		res, standIn := &Resolver{Switch: sw, Doubts: i.Doubts}, new(fabric.Port)
		treat(res, standIn, i)
		if i.Unknown != 0 {
			standIn.Treat(MayDrop(i.Unknown))
		}
		o.treatments, o.unclear = standIn.Treatments, res.Doubts.Of(fabric.StepClassify)
		if o.treatments != nil || o.unclear != 0 {
			onwards = append(onwards, o)
		}
	}
	for _, p := range sw.Ports {
		treatOnward(p, onwards)
	}
}

func treatOnward(p *fabric.Port, onwards []onward) {
	const mostTreatments = 64 // A trunk may carry thousands of VLANs, each with a filter.
	var unclear fabric.Line
	for _, o := range onwards {
		isUntagged := o.vlan != 0 && o.vlan == p.Untagged
		if !isUntagged && !p.Tagged.Value.Has(o.vlan) && o.parent != cmp.Or(p.Channel, p.Name) {
			continue
		}
		unclear = cmp.Or(unclear, o.unclear)
		if len(p.Treatments) > mostTreatments && o.treatments != nil {
			p.Treat(MayDrop(o.treatments[0].Line))
			break
		}
		for _, t := range o.treatments {
			t.On.Maybe = t.On.Maybe || !isUntagged || p.Mode.Value != fabric.Access
			p.Treat(t)
		}
	}
	if unclear != 0 {
		p.MarkUndetermined(fabric.StepsIngress, unclear)
	}
}

// AdmitVLANs completes the VLANs that CreateVLANs has noted with those that need no creating: the ones that are built
// in, and those of subinterfaces. A file that creates none may be an excerpt, so it is not sure to lack one.
func (f *File[Q]) AdmitVLANs(builtIn ...int) {
	active := &f.Switch.VLANs
	if active.Value == nil {
		if f.Switch.Hostname == "" {
			return
		}
		*active = fabric.Guess(new(fabric.VLANSet))
	}
	for _, id := range builtIn {
		active.Value.Set(id, id, true)
	}
	for _, i := range f.Interfaces.All() {
		if i.Terminated.Value == nil {
			continue
		}
		for word, ids := range i.Terminated.Value {
			active.Value[word] |= ids
		}
	}
}
