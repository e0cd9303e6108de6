package huawei

import (
	"cmp"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/text"
)

// amend mends those steps for which the port has a domain or a profile, and leaves the others to be written.
func (w writer) amend(p *fabric.Port, n notes) {
	if w.Steps.Has(fabric.StepsIngress) && n.domain != noDomain && p.DSCP != nil {
		w.amendDomain(p, n)
		w.Steps &^= fabric.StepsIngress
	}
	if w.Steps.Has(fabric.StepPFC) && n.pfcOff && w.PFC != 0 {
		w.Add("undo dcb pfc global disable")
	} else if w.Steps.Has(fabric.StepPFC) && n.pfcProfile != "" && p.PFC.Known() && w.PFC != 0 {
		w.amendPFC(p, n)
		w.Steps &^= fabric.StepPFC
	}
	for _, q := range w.Queues {
		if w.Steps.Has(fabric.StepECN) && q.ECN && n.tuned[q.Queue] && !p.Queues[q.Queue].ECN.Value {
			w.Block("interface "+p.Name, func() { w.Add("qos queue %d ecn", q.Queue) })
			w.Steps &^= fabric.StepECN
		}
	}
}

func (w writer) amendDomain(p *fabric.Port, n notes) {
	w.Block("diffserv domain "+text.Escape(n.domain), func() {
		if w.Trust == fabric.TrustPCP {
			for _, q := range w.Queues {
				if now := p.PCP[q.Queue]; !now.Known() || now.Value != fabric.Class(q.Queue) {
					w.Add("8021p-inbound %d phb %s green", q.Queue, behaviours()[q.Queue])
				}
			}
			return
		}
		for class, dscps := range w.Misplaced(p) {
			for _, dscp := range dscps {
				w.Add("ip-dscp-inbound %d phb %s green", dscp, behaviours()[class])
			}
		}
	})
	if p.Trust.Known() && p.Trust.Value == w.Trust {
		return
	}
	if w.Trust == fabric.TrustDSCP && w.PFC != 0 && !n.pausesByDSCP {
		w.dscpMapping([]*fabric.Port{p})
	}
	w.Block("interface "+cmp.Or(p.Channel, p.Name), w.trust)
}

func (w writer) amendPFC(p *fabric.Port, n notes) {
	w.Block("dcb pfc"+profileWord(n.pfcProfile), func() {
		if unwanted := p.PFC.Value & w.MustBeLossy(); unwanted != 0 {
			w.Add("undo priority %s", spaced(unwanted))
		}
		if missing := w.PFC &^ p.PFC.Value; missing != 0 {
			w.Add("priority %s", spaced(missing))
		}
	})
	if w.Trust == fabric.TrustDSCP && !n.pausesByDSCP {
		w.dscpMapping([]*fabric.Port{p})
	}
	if n.negotiated {
		w.Steps |= fabric.StepWatchdog // That step binds the port's profile again, in mode manual.
	}
}
