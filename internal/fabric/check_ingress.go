package fabric

import (
	"fmt"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/finding"
)

// This file follows a packet from its marking to its class.

// classOf returns the class in which the port puts a packet that the host marks with p and d.
func (w *walk) classOf(p dcb.Priority, d dcb.DSCP) Fact[Class] {
	switch w.marking {
	case TrustDSCP:
		return w.Port.ClassOfDSCP(d)
	case TrustPCP:
		return w.Port.ClassOfPCP(p)
	}
	return Fact[Class]{}
}

// classFor returns the class in which to judge a packet that is marked with p and d: the one that it lands in, if that
// will do, and otherwise the one that it should land in.
func (w *walk) classFor(p dcb.Priority, d dcb.DSCP) Class {
	class := w.classOf(p, d)
	willDo := w.standsFor(class.Value, p) || w.suitsLossy(class.Value, p) || w.suitsOrdinary(class.Value, p)
	if class.Known() && willDo {
		return class.Value
	}
	for class := range Class(NumClasses) {
		if w.pausedBy(class)&w.Wanted.PFC&dcb.SetOf(p) != 0 {
			return class
		}
	}
	return Class(p)
}

// pausedBy returns the priorities that class is known to pause.
func (w *walk) pausedBy(class Class) dcb.PrioritySet {
	if paused := w.Port.PausedBy(class); paused.Known() && w.Port.PFC.Known() {
		return paused.Value & w.Port.PFC.Value
	}
	return 0
}

// standsFor reports whether class stands for priority p: by its number, or since it pauses p.
func (w *walk) standsFor(class Class, p dcb.Priority) bool {
	return class == Class(p) || w.pausedBy(class).Has(p)
}

// suitsLossy reports whether class will do for a lossy priority although its number differs, since that number never
// leaves the switch. The class must be lossy too, and not that of ordinary traffic.
func (w *walk) suitsLossy(class Class, p dcb.Priority) bool {
	return !w.Wanted.PFC.Has(p) && w.pausedBy(class) == 0 && class != w.ordinary
}

// suitsOrdinary reports whether p is a lossy priority 0, and class that of ordinary traffic, whatever its number.
func (w *walk) suitsOrdinary(class Class, p dcb.Priority) bool {
	return p == 0 && class == w.ordinary && !w.Wanted.PFC.Has(0)
}

func (w *walk) trust() Hop {
	want, trust := w.Wanted.Trust, w.Port.Trust
	h := Hop{
		Host: "marks " + want.String(), Switch: "trusts " + trust.Value.String(),
		Want: want.String(), Got: trust.Value.String(),
		FixSteps: StepsIngress,
	}
	class := w.classOf(w.priority(), w.Wanted.Group.RoCE.DSCP)
	// A file that has the port's PFC would have its DSCP map too, unless that is on a channel.
	describesPort := w.Port.Channel == "" && w.Port.PFC.Line != 0 && w.Port.PFC.Basis != Assumed
	if describesPort && trust.Basis == Likely && w.marking == TrustNone && want == TrustDSCP {
		trust.Basis = Assumed
	}
	switch {
	case !w.Wanted.needsClasses():
		h.Switch = "no marking matters"
		return verdict(h, finding.Pass, State(true, 0), "needs to trust no marking, since all traffic has priority 0")
	case trust.Basis == Undetermined:
		return undetermined(h, trust, "which marking it trusts")
	case trust.Value == TrustNone:
		return verdict(h, finding.Fail, trust, "trusts no marking, so RoCE is ordinary traffic to it")
	case w.marking == TrustNone && want == TrustDSCP:
		return verdict(h, finding.Fail, trust,
			"trusts only the PCP of a VLAN tag, but RoCE arrives untagged, marked by DSCP")
	case w.marking == TrustNone:
		return verdict(h, finding.Fail, trust, "trusts only DSCP, which RoCE v1 does not have")
	case trust.Value&want == 0 && class.Known() && w.standsFor(class.Value, w.priority()):
		return verdict(h, finding.Warn, trust,
			"trusts %s where the host trusts %s; RoCE carries both, and reaches its class", trust.Value, want)
	case trust.Value&want == 0:
		return verdict(h, finding.Fail, trust, "trusts %s, but the host sets its priorities by %s", trust.Value, want)
	case w.marking != TrustPCP:
		return verdict(h, finding.Pass, trust, "trusts %s", trust.Value)
	}
	// The PCP map has no finding of its own, so it is judged here.
	h.Host = "PCP " + number(w.priority())
	h = w.classify(h, h.Host, w.priority(), class)
	if h.Status != finding.Pass {
		return h
	}
	h.Want, h.Got = want.String(), want.String()
	h.Switch = "trusts pcp: " + h.Switch
	return verdict(h, finding.Pass, trust, "trusts pcp, and %s", h.Clause)
}

// classify judges the class that marking, which stands for priority p on the host, is put in.
func (w *walk) classify(h Hop, marking string, p dcb.Priority, class Fact[Class]) Hop {
	h.Want, h.Got = number(p), number(class.Value)
	h.Switch = "class " + h.Got
	switch {
	case class.Basis == Undetermined:
		return undetermined(h, class, "the class of "+marking)
	case w.standsFor(class.Value, p) && p != 0 && class.Value == w.ordinary:
		return verdict(h, finding.Warn, w.classOf(0, 0),
			"puts unmarked traffic in class %d, together with %s", class.Value, marking)
	case w.standsFor(class.Value, p), w.suitsOrdinary(class.Value, p):
		return verdict(h, finding.Pass, class, "puts %s in class %d", marking, class.Value)
	case w.suitsLossy(class.Value, p):
		return verdict(h, finding.Warn, class,
			"puts %s in class %d, where the host has priority %d; both are lossy, so only its queue matters",
			marking, class.Value, p)
	}
	kind := ""
	if w.Port.PFC.Known() && w.Port.PausedBy(class.Value).Known() && w.pausedBy(class.Value) == 0 {
		kind = "lossy "
	}
	return verdict(h, finding.Fail, class,
		"puts %s in %sclass %d, but the host sends it on priority %d", marking, kind, class.Value, p)
}

func (w *walk) dscp() Hop {
	if w.marking != TrustDSCP || w.Port.Trust.Known() && w.Port.Trust.Value&w.Wanted.Trust == 0 {
		return Hop{}
	}
	roce, cnp := w.Wanted.Group.RoCE, w.Wanted.Group.CNP
	gravest := w.entry(Entry{roce.DSCP, roce.Priority})
	for _, other := range w.Wanted.DSCP {
		if other.DSCP == roce.DSCP || cnp != nil && other.DSCP == cnp.DSCP {
			continue
		}
		h := w.entry(other)
		if h.Status == finding.Fail && !w.Wanted.PFC.Has(other.Priority) {
			h.Status = finding.Warn
		}
		if finding.CompareStatus(h.Status, gravest.Status) < 0 {
			gravest = h
		}
	}
	if w.Wanted.Trust == TrustPCP {
		gravest.FixSteps = StepsIngress
	}
	return gravest
}

// entry judges the class of one DSCP.
func (w *walk) entry(e Entry) Hop {
	marking := "DSCP " + number(e.DSCP)
	h := w.classify(Hop{Host: marking + ", priority " + number(e.Priority)},
		marking, e.Priority, w.Port.ClassOfDSCP(e.DSCP))
	if h.Status == finding.Fail {
		return w.blameOtherDSCP(h, e)
	}
	return h
}

// blameOtherDSCP points at the line that gives e's class to another DSCP, when no line names e's own.
func (w *walk) blameOtherDSCP(h Hop, e Entry) Hop {
	if w.marking != TrustDSCP || h.Basis == Stated {
		return h
	}
	for d, class := range w.Port.DSCP {
		hasTheClass := class.Basis == Stated && w.standsFor(class.Value, e.Priority)
		if hasTheClass && w.Wanted.PriorityOf(dcb.DSCP(d)) != e.Priority {
			h.Line = class.Line
			h.Clause += fmt.Sprintf("; class %d gets DSCP %d, and no line names %d", class.Value, d, e.DSCP)
			break
		}
	}
	return h
}
