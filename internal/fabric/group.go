package fabric

import (
	"errors"
	"fmt"
	"slices"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/rdma"
)

// GroupFor works out the policy group that agrees with a switch port. The
// caller gives it a Match. Its Comments say what the port did not settle.
func GroupFor(port *Port) (*policy.Group, error) {
	d := derivation{Group: policy.NewGroup("roce"), port: port}
	switch {
	case !port.PFC.Known():
		return nil, fmt.Errorf("the file does not determine which priorities %s pauses", port.Name)
	case port.Trust.Basis != Undetermined && port.Trust.Value == TrustNone:
		return nil, fmt.Errorf("by this file %s trusts no marking, so it is not set up for RoCE", port.Name)
	case port.Trust.Known() && port.Trust.Value == TrustPCP:
		d.Trust = policy.TrustPCP
	case !port.Trust.Known():
		d.note("The switch file does not say which marking the port trusts; DSCP is assumed.")
	}
	if err := d.chooseRoCE(); err != nil {
		return nil, fmt.Errorf("%s %w", port.Name, err)
	}
	d.chooseCNP()
	d.chooseShares()
	d.chooseLink()
	if ecn := port.Egress(d.walk().class).ECN; ecn.Known() && !ecn.Value {
		d.ECN = new(false)
		d.note("The switch does not mark ECN on RoCE's queue. Once it does, remove congestion.ecn.")
	}
	return d.Group, nil
}

type derivation struct {
	*policy.Group
	port *Port
}

func (d *derivation) note(format string, args ...any) {
	d.Comments = append(d.Comments, fmt.Sprintf(format, args...))
}

// walk looks at the port as the check would, with the group as it is so far.
func (d *derivation) walk() *walk {
	w := &walk{Path: Path{Port: d.port, Wanted: Want(d.Group, 0)}}
	w.chooseClass()
	return w
}

// chooseRoCE takes a lossless priority that some marking leads to or, on a
// lossy port, a class with a queue that marks. The usual values come first.
func (d *derivation) chooseRoCE() error {
	pfc := d.port.PFC.Value
	if pfc == 0 {
		d.PFC, d.Pause = 0, policy.PauseKeep
	}
	for _, settled := range []bool{true, false} {
		for _, p := range []dcb.Priority{policy.DefaultPriority, 4, 5, 2, 1, 6, 7, 0} {
			if pfc != 0 && !pfc.Has(p) {
				continue
			}
			if d.RoCE.Priority = p; pfc != 0 {
				d.PFC = dcb.SetOf(p)
			}
			if !d.chooseMarking(settled) {
				continue
			}
			if !settled {
				d.note("The switch file does not say which marking leads to priority %d; check it.", p)
			}
			if others := pfc &^ d.PFC; others != 0 {
				d.note("The switch also pauses priority %s.", others)
			}
			return nil
		}
	}
	if pfc == 0 {
		return errors.New("has neither PFC nor a class of its own that marks ECN, so it is not set up for RoCE")
	}
	return fmt.Errorf("pauses priority %s, but puts no packet in that class", pfc)
}

// chooseMarking finds a DSCP that takes RoCE to its priority or, unless settled, one that may.
func (d *derivation) chooseMarking(settled bool) bool {
	w, p := d.walk(), d.RoCE.Priority
	dscps := []dcb.DSCP{policy.DefaultDSCP, dcb.DSCP(p)*8 + 2, dcb.DSCP(p) * 8}
	for dscp := range dcb.DSCP(dcb.NumDSCPs) {
		dscps = append(dscps, (dscp+1)%dcb.NumDSCPs)
	}
	i := slices.IndexFunc(dscps, func(dscp dcb.DSCP) bool {
		class := w.classOf(p, dscp)
		if d.PFC == 0 {
			ecn := d.port.Egress(class.Value).ECN
			return class.Known() && class.Value == Class(p) && ecn.Known() && ecn.Value && !w.together(class.Value, w.ordinary())
		}
		return class.Known() == settled && (!settled || w.pauses(class.Value).Has(p))
	})
	if i >= 0 {
		d.RoCE.DSCP, d.RoCE.ToS = dscps[i], rdma.ToSFor(dscps[i])
	}
	return i >= 0
}

func (d *derivation) chooseCNP() {
	w, cnp := d.walk(), *d.CNP
	class := w.classOf(cnp.Priority, cnp.DSCP)
	if class.Known() && class.Value < dcb.NumPriorities && d.Trust == policy.TrustDSCP {
		cnp.Priority = dcb.Priority(class.Value)
	}
	d.CNP = &cnp
	if cnp.DSCP == d.RoCE.DSCP || cnp.Priority == d.RoCE.Priority ||
		class.Known() && (w.together(class.Value, w.class) || w.together(class.Value, w.ordinary())) {
		d.CNP = nil
		d.note("The switch has no queue for congestion notifications.")
	}
	if d.DSCP = nil; d.Trust == policy.TrustDSCP {
		d.DSCP = map[dcb.DSCP]dcb.Priority{d.RoCE.DSCP: d.RoCE.Priority}
		if d.CNP != nil {
			d.DSCP[cnp.DSCP] = cnp.Priority
		}
	}
}

// chooseShares copies the proportions of the queues that the host uses, where they are known.
func (d *derivation) chooseShares() {
	d.ETS = d.DefaultETS()
	w := d.walk()
	var queues []WantedQueue
	for _, q := range w.Wanted.Queues {
		share := d.port.Egress(w.classOfQueue(q)).Share
		if !share.Known() {
			return
		}
		queues = append(queues, WantedQueue{Queue: q.Queue, Share: share.Value})
	}
	if queues[0].Share.Strict {
		d.note("The switch serves its queues by strict priority.")
		return
	}
	scaleTo100(queues)
	for _, q := range queues {
		d.ETS[dcb.Priority(q.Queue)] = policy.Share{Strict: q.Share.Strict, Percent: uint8(q.Share.Weight)}
	}
}

func (d *derivation) chooseLink() {
	const usualJumbo = 9000
	mtu := d.port.MTU.Value.IP
	if d.Trust == policy.TrustPCP {
		mtu = d.port.MTU.Value.Tagged
		vlans := d.port.Tagged.Value.List()
		if d.port.Mode.Value == Trunk && len(vlans) == 1 {
			d.RoCE.VLAN = vlans[0]
		} else {
			d.note("The switch trusts only the PCP of a VLAN tag: give roce.vlan, the VLAN that RoCE runs on.")
		}
	}
	if d.port.MTU.Known() && mtu >= ethernetMTU {
		d.MTU = min(mtu, usualJumbo)
	} else {
		d.note("The switch file does not give the port's MTU; set mtu to match it.")
	}
}
