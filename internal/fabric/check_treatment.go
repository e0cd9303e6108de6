package fabric

import (
	"slices"

	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/rdma"
)

// This file judges what a port does to RoCE beside queuing it. A port that does nothing gets no finding.

// hitsRoCE says whether traffic has RoCE's packets. The fact is undetermined if it may or may not.
func (w *walk) hitsRoCE(traffic Traffic) Fact[bool] {
	roce := w.Wanted.Group.RoCE
	queue := w.Port.QueueOfClass(w.class)
	byDSCP := roce.Version != rdma.V1 && slices.Contains(traffic.DSCPs, roce.DSCP)
	byPCP := w.Wanted.VLAN != 0 && traffic.PCPs.Has(roce.Priority)
	byQueue := queue.Known() && slices.Contains(traffic.Queues, queue.Value)
	hits := traffic.All || byDSCP || byPCP || byQueue || slices.Contains(traffic.Classes, w.class)
	mayHitQueue := !queue.Known() && len(traffic.Queues) > 0
	if hits && traffic.Maybe || !hits && mayHitQueue {
		return Fact[bool]{}
	}
	return State(hits, 0)
}

// treated makes a step of a function that judges one treatment.
func (w *walk) treated(judge func(Treatment) Hop) func() Hop {
	return func() Hop { return w.gravest(judge) }
}

// gravest judges each treatment that can hit RoCE, and returns the worst verdict. Judge returns the zero Hop for a
// treatment that it has nothing to say about.
func (w *walk) gravest(judge func(Treatment) Hop) (worst Hop) {
	for _, t := range w.Port.Treatments {
		h, hits := judge(t), w.hitsRoCE(t.On)
		if h.Status == "" || hits.Known() && !hits.Value {
			continue
		}
		if !hits.Known() && h.Status != finding.Unknown {
			h.Status = finding.Unknown
			h.Switch += "?"
			h.Clause += ", if that line applies to it"
		}
		if worst.Status == "" || finding.CompareStatus(h.Status, worst.Status) < 0 {
			worst = h
		}
	}
	return worst
}

func (w *walk) filter(t Treatment) Hop {
	if t.Action != Drop {
		return Hop{}
	}
	h := Hop{Host: "UDP port 4791", Switch: "dropped", Advice: "permit RoCE above that line"}
	return verdict(h, finding.Fail, State(true, t.Line), "has a filter that drops or diverts RoCE")
}

func (w *walk) rate(t Treatment) Hop {
	const wholeLink = 100
	limitsNothing := t.Percent >= wholeLink || w.Port.Speed != 0 && t.Rate >= w.Port.Speed
	if t.Action != Police && t.Action != Shape || limitsNothing {
		return Hop{}
	}
	rate := "a rate that could not be read"
	if t.Rate != 0 {
		rate = t.Rate.String()
	} else if t.Percent != 0 {
		rate = number(t.Percent) + "% of the link"
	}
	h := Hop{
		Host: "line rate", Switch: string(t.Action) + "d to " + rate, Got: rate,
		Advice: "remove the limit, or take RoCE out of what it matches",
	}
	if t.Action == Police {
		return verdict(h, finding.Warn, State(true, t.Line), "polices RoCE to %s, which PFC does not protect", rate)
	}
	return verdict(h, finding.Warn, State(true, t.Line), "shapes RoCE to %s", rate)
}

// rewrite accepts any DSCP that the policy has on RoCE's priority, since later hops and the receiver go by that.
func (w *walk) rewrite(t Treatment) Hop {
	roce := w.Wanted.Group.RoCE
	if t.Action != Rewrite || roce.Version == rdma.V1 {
		return Hop{}
	}
	h := Hop{
		Host: "DSCP " + number(roce.DSCP), Switch: "sent as " + number(t.DSCP.Value),
		Want: number(roce.DSCP), Got: number(t.DSCP.Value),
		Advice: "remove the rewrite, or have it give DSCP " + number(roce.DSCP),
	}
	keepsPriority := slices.Contains(w.Wanted.DSCPsOf(roce.Priority), t.DSCP.Value)
	switch {
	case !t.DSCP.Known():
		return undetermined(h, State(true, t.Line), "the DSCP with which RoCE leaves")
	case t.DSCP.Value == roce.DSCP || keepsPriority:
		return Hop{}
	}
	return verdict(h, finding.Warn, State(true, t.Line),
		"takes RoCE off priority %d for later hops and the receiver: it rewrites DSCP %d to %d",
		roce.Priority, roce.DSCP, t.DSCP.Value)
}
