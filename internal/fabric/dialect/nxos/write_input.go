package nxos

import (
	"fmt"
	"slices"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/mqc"
	"github.com/roce-host/roce-host/rdma"
)

// A marking is a DSCP or a CoS value, with the priority that the host gives it.
type marking struct {
	isCoS    bool
	value    int
	priority dcb.Priority
}

func (m marking) field() string {
	if m.isCoS {
		return "cos"
	}
	return "dscp"
}

func (m marking) className() string { return fmt.Sprintf("roce_%s%d", m.field(), m.value) }

// mayBeTakenBy reports whether a class may take packets with the marking.
func (m marking) mayBeTakenBy(class mqc.Class) bool {
	if m.isCoS {
		return class.Match.PCP&(1<<m.value) != 0
	}
	return (class.Match.DSCP|class.Match.Maybe)&(1<<m.value) != 0
}

// isAllOf reports whether a class takes the packets with the marking, and no others.
func (m marking) isAllOf(class mqc.Class) bool {
	own, other := class.Match.DSCP, class.Match.PCP
	if m.isCoS {
		own, other = other, own
	}
	return own == 1<<m.value && other|class.Match.Maybe == 0
}

// markings lists what the port has to classify.
func (w *writer) markings() (markings []marking) {
	for _, entry := range w.DSCP {
		markings = append(markings, marking{value: int(entry.DSCP), priority: entry.Priority})
	}
	if w.Trust == fabric.TrustDSCP {
		return markings
	}
	for _, q := range w.Queues {
		if q.Queue != 0 || len(w.Queues) == 1 { // CoS 0 needs a class only where the policy would have none.
			markings = append(markings, marking{isCoS: true, value: int(q.Queue), priority: dcb.Priority(q.Queue)})
		}
	}
	// A policy that matches DSCPs too must not send the host's elsewhere.
	if roce := w.Group.RoCE; w.has.hasInput && w.port.Trust.Value&fabric.TrustDSCP != 0 && roce.Version != rdma.V1 {
		markings = append(markings, marking{value: int(roce.DSCP), priority: roce.Priority})
		if cnp := w.Group.CNP; cnp != nil && cnp.DSCP != roce.DSCP {
			markings = append(markings, marking{value: int(cnp.DSCP), priority: cnp.Priority})
		}
	}
	return markings
}

// isInPlace reports whether the port's policy has the marking in its qos-group already.
func (w *writer) isInPlace(m marking) bool {
	class, trust := w.port.ClassOfDSCP(dcb.DSCP(m.value)), fabric.TrustDSCP
	if m.isCoS {
		class, trust = w.port.ClassOfPCP(dcb.Priority(m.value)), fabric.TrustPCP
	}
	isTrusted := w.has.hasInput && w.port.Trust.Value&trust != 0
	return isTrusted && class.Known() && int(class.Value) == w.groupOf(m.priority)
}

// inputPolicy moves the markings that are out of place, and returns the qos-groups to which it has moved any.
func (w *writer) inputPolicy() (filled cli.Set) {
	if !w.Steps.Has(fabric.StepClassify) {
		return 0
	}
	moves := slices.DeleteFunc(w.markings(), w.isInPlace)
	if w.has.network.hasClassLike(families[networkPolicy].fourQueues) {
		moves = slices.DeleteFunc(moves, func(m marking) bool { return w.groupOf(m.priority) >= fourQueues })
	}
	name := w.Name + "_" + w.Trust.String()
	if !w.has.hasInput {
		w.newInput = name
	} else if len(moves) > 0 {
		name = w.named(w.has.names[inputPolicy])
		w.Comment("This holds for each port that has the policy " + name + ".")
	}
	var unmatched []marking
	for _, m := range moves {
		filled |= 1 << w.groupOf(m.priority)
		if !w.joinClass(m) {
			unmatched = append(unmatched, m)
		}
	}
	for _, m := range unmatched {
		if w.ownClass(m) == "" {
			w.addMatch(m.className(), m)
		}
	}
	w.Block("policy-map type qos "+name, func() {
		for _, m := range unmatched {
			w.Block(w.inputClassOpener(m), func() { w.Add("set qos-group %d", w.groupOf(m.priority)) })
		}
	})
	return filled
}

func (w *writer) addMatch(classMap string, m marking) {
	w.Block("class-map type qos match-any "+classMap, func() { w.Add("match %s %d", m.field(), m.value) })
}

// joinClass adds the marking to the class map of a class that has its qos-group, if no
// earlier class would take it away. It reports whether it did.
func (w *writer) joinClass(m marking) bool {
	for _, class := range w.has.classes {
		if m.mayBeTakenBy(class) {
			return false
		}
		if class.Open && class.Gives == w.groupOf(m.priority) && !w.isMoved(class) {
			w.addMatch(w.named(class.Name), m)
			return true
		}
	}
	return false
}

// isMoved reports whether the fix gives a whole class another qos-group.
func (w *writer) isMoved(class mqc.Class) bool {
	return slices.ContainsFunc(w.markings(), func(m marking) bool { return m.isAllOf(class) && !w.isInPlace(m) })
}

// ownClass names the class that takes the marking and nothing else, if there is one.
func (w *writer) ownClass(m marking) string {
	if i := slices.IndexFunc(w.has.classes, m.mayBeTakenBy); i >= 0 && m.isAllOf(w.has.classes[i]) {
		return w.named(w.has.classes[i].Name)
	}
	return ""
}

// inputClassOpener opens the marking's own class, or else a new one ahead of all others.
func (w *writer) inputClassOpener(m marking) string {
	if own := w.ownClass(m); own != "" {
		return "class " + own
	}
	if len(w.has.classes) == 0 {
		return "class " + m.className()
	}
	if slices.ContainsFunc(w.has.classes, func(class mqc.Class) bool { return class.Name == m.className() }) {
		w.Add("no class %s", m.className()) // It stands too late, and a class keeps its place.
	}
	return "class " + m.className() + " insert-before " + w.named(w.has.classes[0].Name)
}
