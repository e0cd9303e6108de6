package junos

import (
	"cmp"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// A tier is a scheduler map, with the part of the link that it shares out.
// A port has one for each forwarding-class-set, or else one for the whole link.
type tier struct {
	schedulerMap *tree.Node
	classes      *tree.Node // the classes that it serves; nil stands for all
	percent      int        // its part of the link; 0 if that is not known
}

func (b *cosBuilder) tiers(bound binding) (tiers []tier) {
	const steps = fabric.StepsEgress
	if bound.classSets == nil {
		schedulers := b.use("scheduler-maps", bound.names[schedulerMap], bound.lines[schedulerMap], steps)
		return []tier{{schedulerMap: schedulers, percent: 100}}
	}
	for classSet := range bound.classSets.All() {
		profile := b.follow("traffic-control-profiles", classSet.At("output-traffic-control-profile"), steps)
		members := b.use("forwarding-class-sets", classSet.Name, classSet.Line(), steps).At("class")
		if members != nil {
			tiers = append(tiers, tier{
				schedulerMap: b.follow("scheduler-maps", profile.At("scheduler-map"), steps),
				classes:      members,
				percent:      profile.At("guaranteed-rate", "percent").Int(),
			})
		}
	}
	return tiers
}

// setQueues gives the queue of each class the share and the marking of its scheduler.
func (b *cosBuilder) setQueues(tiers []tier) {
	b.tables.Queues = fabric.PlainQueues(fabric.Fact[fabric.Share]{})
	for _, t := range tiers {
		for _, c := range b.classes {
			name := t.schedulerMap.At("forwarding-class", c.name, "scheduler")
			if !b.tree.Spend(0) || name == nil || !t.serves(c) {
				continue
			}
			if scheduler := b.follow("schedulers", name, fabric.StepsEgress); scheduler != nil {
				b.tables.Queues[c.queue.Value] = fabric.Egress{Share: t.share(scheduler), ECN: b.marksECN(scheduler)}
			}
		}
	}
}

func (t tier) serves(c *class) bool { return t.classes == nil || t.classes.At(c.name) != nil }

// share gives a scheduler's part of the whole link. It is undetermined if the last rate given is not a percentage.
func (t tier) share(scheduler *tree.Node) fabric.Fact[fabric.Share] {
	if priority := scheduler.At("priority"); tree.OneOf(priority.Value(), "strict-high", "low-latency") {
		return fabric.State(fabric.Share{Strict: true}, priority.Line())
	}
	rate := cmp.Or(scheduler.At("transmit-rate"), scheduler.At("excess-rate"))
	percent, bitsPerSecond := rate.At("percent"), rate.At("")
	if percent == nil || t.percent == 0 || bitsPerSecond.Line() > percent.Line() {
		return fabric.Fact[fabric.Share]{Line: scheduler.Line()}
	}
	return fabric.State(fabric.Share{Weight: uint16(percent.Int() * t.percent / 100)}, percent.Line())
}

// marksECN tells whether a scheduler marks. It needs a drop profile too, since that picks the packets to mark.
func (b *cosBuilder) marksECN(scheduler *tree.Node) fabric.Fact[bool] {
	ecn := scheduler.At("explicit-congestion-notification")
	if ecn == nil {
		return fabric.Assume(false, 0)
	}
	for loss := range scheduler.At("drop-profile-map", "loss-priority").All() {
		for protocol := range loss.At("protocol").All() {
			applies := b.tree.Spend(0) && tree.OneOf(loss.Name, "any", "low")
			if applies && b.follow("drop-profiles", protocol.At("drop-profile"), fabric.StepECN) != nil {
				return fabric.State(true, ecn.Line())
			}
		}
	}
	b.sw.Warn(ecn.Line(), "scheduler %.60q has no drop profile for low loss priority, which ECN needs", scheduler.Name)
	return fabric.State(false, ecn.Line())
}
