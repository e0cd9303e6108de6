package cumulus

import (
	"cmp"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// noLimit is the default of a shaper's rates, in kbit/s.
const noLimit = "2147483647"

// shapers gives the limits of an "egress-shaper" profile.
func shapers(profile *tree.Node) (treatments []fabric.Treatment) {
	add := func(rate *tree.Node, on fabric.Traffic) {
		if rate != nil && rate.Value() != noLimit {
			t := fabric.Treatment{Action: fabric.Shape, On: on, Line: rate.Line()}
			t.Rate = iface.Rate(rate.Value(), "kbps")
			treatments = append(treatments, t)
		}
	}
	add(profile.At("port-max-rate"), fabric.Traffic{All: true})
	for class := range profile.At("traffic-class").All() {
		add(class.At("max-rate"), fabric.Traffic{Queues: []fabric.Queue{fabric.Queue(keyNumber(class))}})
	}
	return treatments
}

func rewritesDSCP(profile *tree.Node) bool {
	return tree.OneOf(profile.At("rewrite").Value(), "l3", "both")
}

// rewrites gives what becomes of the DSCP under a "remark" profile. The port by which a packet enters decides whether
// it is rewritten, and the port by which it leaves decides to what. So other ports' profiles may apply too.
func (r *resolver) rewrites(own *tree.Node) (treatments []fabric.Treatment) {
	add := func(class fabric.Class, dscp *tree.Node, maybe bool) {
		treatments = append(treatments, fabric.Treatment{
			Action: fabric.Rewrite,
			On:     fabric.Traffic{Classes: []fabric.Class{class}, Maybe: maybe},
			Line:   cmp.Or(dscp, own.At("rewrite")).Line(),
			DSCP:   dscpOf(dscp),
		})
	}
	if rewritesDSCP(own) {
		for priority := range dcb.NumPriorities {
			add(fabric.Class(priority), own.At("switch-priority", digits[priority:priority+1], "dscp"), false)
		}
	}
	for other := range r.root.At("qos", "remark").All() {
		if other == own || !r.tree.Spend(0) {
			continue
		}
		for _, pair := range [][2]*tree.Node{{own, other}, {other, own}} {
			ingress, egress := pair[0], pair[1]
			for entry := range egress.At("switch-priority").All() {
				if dscp := entry.At("dscp"); dscp != nil && rewritesDSCP(ingress) && r.tree.Spend(tablesSize) {
					add(fabric.Class(keyNumber(entry)), dscp, true)
				}
			}
		}
	}
	return treatments
}

// watchdog gives the priorities that a port's PFC watchdog covers, which are all the lossless ones or none.
func (r *resolver) watchdog(p *fabric.Port, own *tree.Node) fabric.Fact[dcb.PrioritySet] {
	watchdog := own.At("qos", "pfc-watchdog")
	switch state := watchdog.At("state"); {
	case watchdog == nil:
		return iface.Default(r.sw, dcb.PrioritySet(0))
	case isOff(state.Value()):
		return fabric.State(dcb.PrioritySet(0), state.Line())
	case !p.PFC.Known():
		return fabric.Fact[dcb.PrioritySet]{Line: watchdog.Line()}
	}
	return fabric.State(p.PFC.Value, watchdog.Line())
}

// headroom is not judged while the switch sizes the buffers itself. It is undetermined where the file does.
func (r *resolver) headroom(pfc dcb.PrioritySet, profile *tree.Node) fabric.Fact[dcb.PrioritySet] {
	if pfc == 0 {
		return fabric.Fact[dcb.PrioritySet]{}
	}
	byHand := cmp.Or(profile.At("port-buffer"), profile.At("xoff-threshold"), profile.At("xon-threshold"))
	for pool := range r.root.At("qos", "traffic-pool").All() {
		r.tree.Spend(0)
		if size := pool.At("memory-percent"); isLosslessPool(pool) && size.Value() == "0" {
			return fabric.State(dcb.PrioritySet(0), size.Line())
		}
		for entry := range pool.At("switch-priority").All() {
			if !isLosslessPool(pool) && pfc.Has(dcb.Priority(keyNumber(entry))) {
				byHand = entry
			}
		}
	}
	for tuning := range r.root.At("qos", "advance-buffer-config").All() {
		r.tree.Spend(0)
		byHand = cmp.Or(byHand, tuning.First())
	}
	return fabric.Fact[dcb.PrioritySet]{Line: byHand.Line()}
}

func isLosslessPool(pool *tree.Node) bool {
	return tree.OneOf(pool.Name, "roce-lossless", "default-lossless")
}
