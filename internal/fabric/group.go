package fabric

import (
	"errors"
	"fmt"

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

// A derivation is a group that is being worked out from a switch port.
type derivation struct {
	*policy.Group
	port *Port
}

func (d *derivation) note(format string, args ...any) {
	d.Comments = append(d.Comments, fmt.Sprintf(format, args...))
}

// walk looks at the port as the check would, with the group as it is so far.
func (d *derivation) walk() *walk { return newWalk(Path{Port: d.port, Wanted: Want(d.Group, 0)}) }

// chooseRoCE takes a lossless priority that some marking leads to or, on a lossy port, a class whose queue marks ECN.
// Failing that, it takes a lossless priority that a marking may lead to.
func (d *derivation) chooseRoCE() error {
	pfc := d.port.PFC.Value
	if pfc == 0 {
		d.Pause = policy.PauseKeep
	}
	switch {
	case d.choosePriority(d.isKnownToReach):
	case pfc == 0:
		return errors.New("has neither PFC nor a class of its own that marks ECN, so it is not set up for RoCE")
	case d.choosePriority(func(_ *walk, class Fact[Class]) bool { return !class.Known() }):
		d.note("The switch file does not say which marking leads to priority %d; check it.", d.RoCE.Priority)
	default:
		return fmt.Errorf("pauses priority %s, but puts no packet in that class", pfc)
	}
	if others := pfc &^ d.PFC; others != 0 {
		d.note("The switch also pauses priority %s.", others)
	}
	return nil
}

// choosePriority gives RoCE the first priority and DSCP whose class will do, and reports whether there are any.
// The usual values are tried first.
func (d *derivation) choosePriority(willDo func(*walk, Fact[Class]) bool) bool {
	for _, p := range []dcb.Priority{policy.DefaultPriority, 4, 5, 2, 1, 6, 7, 0} {
		d.RoCE.Priority = p
		d.PFC = d.port.PFC.Value & dcb.SetOf(p)
		if d.PFC == 0 && d.port.PFC.Value != 0 {
			continue
		}
		w := d.walk()
		for _, dscp := range likelyDSCPs(p) {
			if willDo(w, w.classOf(p, dscp)) {
				d.RoCE.DSCP, d.RoCE.ToS = dscp, rdma.ToSFor(dscp)
				return true
			}
		}
	}
	return false
}

// likelyDSCPs lists every DSCP, with those that are usual for priority p first and 0 last.
func likelyDSCPs(p dcb.Priority) []dcb.DSCP {
	classSelector := dcb.DSCP(p) * dscpsPerClass
	dscps := []dcb.DSCP{policy.DefaultDSCP, classSelector + 2, classSelector}
	for dscp := range dcb.DSCP(dcb.NumDSCPs) {
		dscps = append(dscps, (dscp+1)%dcb.NumDSCPs)
	}
	return dscps
}

// isKnownToReach reports whether class is known to be the one for RoCE's priority.
func (d *derivation) isKnownToReach(w *walk, class Fact[Class]) bool {
	if d.PFC == 0 {
		return class.Known() && class.Value == Class(d.RoCE.Priority) && w.marksInOwnQueue(class.Value)
	}
	return class.Known() && w.pausedBy(class.Value).Has(d.RoCE.Priority)
}

func (d *derivation) chooseCNP() {
	w := d.walk()
	class := w.classOf(d.CNP.Priority, d.CNP.DSCP)
	if class.Known() && class.Value < dcb.NumPriorities && d.Trust == policy.TrustDSCP {
		d.CNP.Priority = dcb.Priority(class.Value)
	}
	sharesQueue := class.Known() && (w.inOneQueue(class.Value, w.class) || w.inOneQueue(class.Value, w.ordinary))
	if sharesQueue || d.CNP.DSCP == d.RoCE.DSCP || d.CNP.Priority == d.RoCE.Priority {
		d.CNP = nil
		d.note("The switch has no queue for congestion notifications.")
	}
	d.DSCP = nil
	if d.Trust == policy.TrustDSCP {
		d.DSCP = d.OwnDSCPs()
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
