package fabric

import (
	"fmt"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/rdma"
)

// This file follows a packet from its marking to its class, and to the pause that protects it.

// chooseClass finds the marking that the port goes by, and the class in which to judge RoCE.
func (w *walk) chooseClass() {
	trust := w.Port.Trust
	switch {
	case trust.Basis == Undetermined:
		w.marking = w.Wanted.Trust
	case trust.Value&TrustDSCP != 0 && w.Wanted.Group.RoCE.Version != rdma.V1:
		w.marking = TrustDSCP
	case trust.Value&TrustPCP != 0 && (w.Wanted.VLAN != 0 || w.Wanted.Trust == TrustPCP):
		w.marking = TrustPCP
	}
	w.class = w.classFor(w.priority(), w.Wanted.Group.RoCE.DSCP)
}

// classOf is where the port puts a packet that the host marks with p and d.
func (w *walk) classOf(p dcb.Priority, d dcb.DSCP) Fact[Class] {
	switch w.marking {
	case TrustDSCP:
		return w.Port.ClassOfDSCP(d)
	case TrustPCP:
		return w.Port.ClassOfPCP(p)
	}
	return Fact[Class]{}
}

// classFor is where that packet lands if that will do, and else where it should.
func (w *walk) classFor(p dcb.Priority, d dcb.DSCP) Class {
	if class := w.classOf(p, d); class.Known() && (w.serves(class.Value, p) || w.apart(class.Value, p)) {
		return class.Value
	}
	for class := range Class(NumClasses) {
		if w.pauses(class)&w.Wanted.PFC&dcb.SetOf(p) != 0 {
			return class
		}
	}
	return Class(p)
}

// pauses has the priorities that class is known to pause.
func (w *walk) pauses(class Class) dcb.PrioritySet {
	if paused := w.Port.PausedBy(class); paused.Known() && w.Port.PFC.Known() {
		return paused.Value & w.Port.PFC.Value
	}
	return 0
}

// serves reports whether class stands for priority p: by its number, or since it pauses p.
func (w *walk) serves(class Class, p dcb.Priority) bool {
	return class == Class(p) || w.pauses(class).Has(p)
}

// apart reports whether class will do for a lossy priority despite its number,
// which never leaves the switch: it is lossy too, and not that of ordinary traffic.
func (w *walk) apart(class Class, p dcb.Priority) bool {
	return !w.Wanted.PFC.Has(p) && w.pauses(class) == 0 && class != w.ordinary()
}

// ordinary is the class of unmarked traffic.
func (w *walk) ordinary() Class {
	if class := w.classOf(0, 0); class.Known() {
		return class.Value
	}
	return 0
}

func (w *walk) trust() Hop {
	want, trust := w.Wanted.Trust, w.Port.Trust
	h := Hop{Host: "marks " + want.String(), Want: want.String(), Switch: "trusts " + trust.Value.String(), Got: trust.Value.String()}
	h.Mend = StepsIngress
	class := w.classOf(w.priority(), w.Wanted.Group.RoCE.DSCP)
	if trust.Basis == Likely && w.marking == TrustNone && want == TrustDSCP && w.Port.Channel == "" && w.Port.PFC.Line != 0 && w.Port.PFC.Basis != Assumed {
		trust.Basis = Assumed // a file that has the port's PFC would have its DSCP map, unless that is on a channel
	}
	switch {
	case trust.Basis == Undetermined:
		return undetermined(h, trust, "which marking it trusts")
	case trust.Value == TrustNone:
		return is(h, finding.Fail, trust, "trusts no marking, so RoCE is ordinary traffic to it")
	case w.marking == TrustNone && want == TrustDSCP:
		return is(h, finding.Fail, trust, "trusts only the PCP of a VLAN tag, but RoCE arrives untagged, marked by DSCP")
	case w.marking == TrustNone:
		return is(h, finding.Fail, trust, "trusts only DSCP, which RoCE v1 does not have")
	case trust.Value&want == 0 && class.Known() && w.serves(class.Value, w.priority()):
		return is(h, finding.Warn, trust, "trusts %s where the host trusts %s; RoCE carries both, and reaches its class", trust.Value, want)
	case trust.Value&want == 0:
		return is(h, finding.Fail, trust, "trusts %s, but the host sets its priorities by %s", trust.Value, want)
	case w.marking == TrustPCP:
		h.Host = fmt.Sprintf("PCP %d", w.priority())
		if h = w.classify(h, h.Host, w.priority(), class); h.Status != finding.Pass {
			return h
		}
		h.Want, h.Got, h.Switch = want.String(), want.String(), "trusts pcp: "+h.Switch
		return is(h, finding.Pass, trust, "trusts pcp, and %s", h.Says)
	}
	return is(h, finding.Pass, trust, "trusts %s", trust.Value)
}

// classify judges the class that marking, which stands for priority p on the host, is put in.
func (w *walk) classify(h Hop, marking string, p dcb.Priority, class Fact[Class]) Hop {
	h.Want, h.Got, h.Switch = number(p), number(class.Value), "class "+number(class.Value)
	switch {
	case class.Basis == Undetermined:
		return undetermined(h, class, "the class of "+marking)
	case w.serves(class.Value, p) && p != 0 && class.Value == w.ordinary():
		return is(h, finding.Warn, w.classOf(0, 0), "puts unmarked traffic in class %d, together with %s", class.Value, marking)
	case w.serves(class.Value, p), p == 0 && class.Value == w.ordinary() && !w.Wanted.PFC.Has(0):
		return is(h, finding.Pass, class, "puts %s in class %d", marking, class.Value)
	case w.apart(class.Value, p):
		return is(h, finding.Warn, class, "puts %s in class %d, where the host has priority %d; both are lossy, so only its queue matters", marking, class.Value, p)
	}
	kind := ""
	if w.Port.PFC.Known() && w.Port.PausedBy(class.Value).Known() && w.pauses(class.Value) == 0 {
		kind = "lossy "
	}
	return is(h, finding.Fail, class, "puts %s in %sclass %d, but the host sends it on priority %d", marking, kind, class.Value, p)
}

func (w *walk) dscp() Hop {
	if w.marking != TrustDSCP || w.Port.Trust.Known() && w.Port.Trust.Value&w.Wanted.Trust == 0 {
		return Hop{}
	}
	roce := w.Wanted.Group.RoCE
	h := w.entry(Entry{roce.DSCP, roce.Priority})
	for _, other := range w.Wanted.DSCP {
		if cnp := w.Wanted.Group.CNP; other.DSCP == roce.DSCP || cnp != nil && other.DSCP == cnp.DSCP {
			continue
		}
		verdict := w.entry(other)
		if verdict.Status == finding.Fail && !w.Wanted.PFC.Has(other.Priority) {
			verdict.Status = finding.Warn
		}
		h = worse(h, verdict)
	}
	if w.Wanted.Trust == TrustPCP {
		h.Mend = StepsIngress
	}
	return h
}

func (w *walk) entry(e Entry) Hop {
	marking := "DSCP " + number(e.DSCP)
	h := w.classify(Hop{Host: marking + ", priority " + number(e.Priority)}, marking, e.Priority, w.Port.ClassOfDSCP(e.DSCP))
	if h.Status == finding.Fail {
		w.blameRival(&h, e)
	}
	return h
}

// blameRival points at the line that gives e's class to another DSCP, when no line names e's own.
func (w *walk) blameRival(h *Hop, e Entry) {
	if w.marking != TrustDSCP || h.Basis == Stated {
		return
	}
	for d, class := range w.Port.DSCP {
		if class.Basis == Stated && w.serves(class.Value, e.Priority) && w.Wanted.PriorityOf(dcb.DSCP(d)) != e.Priority {
			h.Line = class.Line
			h.Says += fmt.Sprintf("; class %d gets DSCP %d, and no line names %d", class.Value, d, e.DSCP)
			return
		}
	}
}

// worse gives the graver of two verdicts, and a if they are equal.
func worse(a, b Hop) Hop {
	for _, status := range []finding.Status{finding.Fail, finding.Warn, finding.Unknown} {
		if a.Status == status {
			return a
		}
		if b.Status == status {
			return b
		}
	}
	return a
}

func (w *walk) pfc() Hop {
	want, pfc, p := w.Wanted.PFC, w.Port.PFC, w.priority()
	h := Hop{Host: want.String(), Want: want.String(), Switch: pfc.Value.String(), Got: pfc.Value.String()}
	paused := w.Port.PausedBy(w.class)
	for priority, line := range w.Port.PFCLines {
		if line != 0 && pfc.Known() && (pfc.Value ^ want).Has(dcb.Priority(priority)) {
			pfc.Line = line
		}
	}
	switch {
	case pfc.Basis == Undetermined:
		return undetermined(h, pfc, "which priorities it pauses")
	case w.lossless() && pfc.Value == 0:
		return is(h, finding.Fail, pfc, "pauses no priority, so it drops RoCE on %d under load", p)
	case w.lossless() && !pfc.Value.Has(p):
		return is(h, finding.Fail, pfc, "pauses priority %s, but RoCE arrives on %d", pfc.Value, p)
	case want&^pfc.Value != 0:
		return is(h, finding.Fail, pfc, "does not pause priority %s, which is lossless on the host", want&^pfc.Value)
	case !w.lossless() && pfc.Value.Has(p):
		return is(h, finding.Fail, pfc, "pauses priority %d, but RoCE is lossy on the host, which ignores the pauses", p)
	case w.lossless() && paused.Basis == Undetermined:
		return undetermined(h, paused, "the priority group of class "+number(w.class))
	case w.lossless() && !paused.Value.Has(p):
		h.Switch, h.Got, h.Mend = fmt.Sprintf("%s, but not for class %d", pfc.Value, w.class), w.pauses(w.class).String(), StepPFC|StepBuffer
		return is(h, finding.Fail, paused, "has PFC on %s, but RoCE's class %d is not in the group that pauses priority %d", pfc.Value, w.class, p)
	case w.pauses(w.ordinary())&^want != 0:
		return is(h, finding.Warn, pfc, "pauses ordinary traffic on priority %s, which the host ignores", w.pauses(w.ordinary())&^want)
	case pfc.Value == 0:
		return is(h, finding.Pass, pfc, "pauses no priority")
	}
	if w.lossless() && paused.Basis == Likely {
		pfc.Basis = Likely
	}
	return is(h, finding.Pass, pfc, "pauses priority %s", pfc.Value)
}

func (w *walk) buffer() Hop {
	headroom, p := w.Port.Headroom, w.priority()
	if !w.lossless() || headroom == (Fact[dcb.PrioritySet]{}) || w.Port.PFC.Known() && !w.Port.PFC.Value.Has(p) {
		return Hop{}
	}
	h := Hop{Host: "lossless " + number(p), Want: number(p), Switch: "headroom for " + headroom.Value.String(), Got: headroom.Value.String()}
	switch {
	case headroom.Basis == Undetermined:
		return undetermined(h, headroom, "its lossless buffers")
	case !headroom.Value.Has(p):
		return is(h, finding.Fail, headroom, "has no lossless buffer for priority %d, so it drops what arrives after a pause", p)
	}
	return is(h, finding.Pass, headroom, "has a lossless buffer for priority %s", headroom.Value)
}
