//go:build vm

package property

import (
	"fmt"
	"slices"

	"github.com/google/go-cmp/cmp"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/rdma"
	"github.com/roce-host/roce-host/test/nic"
)

// The oracle shares only the parsed policy with the product: it says what hardware must do, not how it gets there.

type complaints []string

func (c *complaints) unless(ok bool, format string, args ...any) {
	if !ok {
		*c = append(*c, fmt.Sprintf(format, args...))
	}
}

func lossless(hw nic.Hardware) (set dcb.PrioritySet) {
	for _, p := range hw.PFC {
		set |= 1 << p
	}
	return set
}

// violations lists how a port departs from the group. before is how it was found.
func violations(g *policy.Group, before, now portState) (c complaints) {
	c.unless(now.ToS == int(g.RoCE.ToS), "ToS is %d", now.ToS)
	c.unless(g.MTU == 0 || now.MTU == g.MTU, "the MTU is %d", now.MTU)
	c.unless(g.RoCE.MTU == 0 || rdma.FitMTU(now.MTU, 96) == g.RoCE.MTU, "the MTU of %d gives another RDMA MTU", now.MTU)
	c.unless(g.MTU != 0 || g.RoCE.MTU != 0 || now.MTU == before.MTU, "the MTU was changed unasked")
	if g.Pause != policy.PauseKeep {
		on := g.Pause == policy.PauseOn
		c.unless(now.PauseRx == on && now.PauseTx == on, "pause is rx %t, tx %t", now.PauseRx, now.PauseTx)
	}
	c.unless(lossless(now.Hardware) == g.PFC, "PFC is %v", now.PFC)
	if g.DCBX == policy.Firmware {
		c.unless(now.Mode&1 == 0, "the host still owns DCB")
	}
	if g.DCBX == policy.Firmware || now.Personality == nic.NoDCB {
		return c
	}
	c.unless(now.Mode&3 == 1 && !now.FirmwareLLDP || now.Personality == nic.Qede && !now.Willing, "the mode is %#x", now.Mode)
	c.judgeMarking(g, now)
	c.judgeSchedule(g, now)
	c.judgeExtras(g, now)
	return c
}

func (c *complaints) judgeMarking(g *policy.Group, now portState) {
	if now.Personality == nic.Qede || now.Personality == nic.Mlx4 {
		c.unless(g.Trust == policy.TrustPCP || g.PFC == 0, "a NIC without DSCP trust was left lossless under a DSCP policy")
		return
	}
	c.unless(now.Trust == string(g.Trust), "trust is %s", now.Trust)
	for d, got := range now.DSCP {
		want, named := g.DSCP[dcb.DSCP(d)]
		switch priority := dcb.Priority(got); {
		case g.Trust == policy.TrustPCP || !named && g.KeepOtherDSCPs:
		case !named && now.Personality == nic.Ice:
			reserved := g.PFC.Has(priority) || g.CNP != nil && g.CNP.Priority == priority
			c.unless(priority == 0 || !reserved, "DSCP %d lands on priority %d", d, got)
		default:
			c.unless(priority == want, "DSCP %d is on priority %d", d, got)
		}
	}
}

func (c *complaints) judgeSchedule(g *policy.Group, now portState) {
	for p, class := range now.PrioTC {
		share, named := g.ETS[dcb.Priority(p)]
		switch {
		case g.ETS == nil:
		case !named:
			c.unless(class == now.PrioTC[0] || now.Personality == nic.Ice && now.Trust == "dscp", "priority %d is not in 0's class", p)
		case share.Strict:
			c.unless(now.TSA[class] == 0, "priority %d is not strict", p)
		default:
			c.unless(now.TSA[class] == 2 && now.Bandwidth[class] == share.Percent, "priority %d has TSA %d and %d%%", p, now.TSA[class], now.Bandwidth[class])
		}
		for q := range g.ETS {
			c.unless(!named || int(q) == p || now.PrioTC[q] != class, "priorities %d and %d share a class", p, q)
		}
	}
}

func (c *complaints) judgeExtras(g *policy.Group, now portState) {
	c.unless(g.CableLength == 0 || now.Delay == uint16(g.CableLength), "the cable is %d m", now.Delay)
	if g.App != nil && *g.App {
		c.unless(now.RoCEv1 == int(g.RoCE.Priority) && now.RoCEv2 == int(g.RoCE.Priority), "firmware has RoCE on %d and %d", now.RoCEv1, now.RoCEv2)
	}
	for p, rate := range g.RateLimit {
		const coarsestStep = 1_000_000
		got := dcb.Rate(now.MaxRate[now.PrioTC[p]])
		c.unless((got == 0) == (rate == 0) && max(got, rate)-min(got, rate) < coarsestStep, "priority %d is limited to %s", p, got)
	}
	for p, buffer := range g.Buffers.Priority {
		c.unless(now.PrioBuffer[p] == buffer, "priority %d is in buffer %d", p, now.PrioBuffer[p])
	}
	for buffer, size := range g.Buffers.Size {
		c.unless(size-now.BufferSize[buffer] < 128, "buffer %d has %d B", buffer, now.BufferSize[buffer])
	}
}

// notRestored compares two states by their effect on traffic, but for what r names as lost.
func notRestored(before, now portState, r result) string {
	effect := func(s portState) portState {
		e := portState{ToS: s.ToS}
		e.Hardware = s.Hardware
		e.PFC = append([]int{}, s.PFC...)
		if e.Trust != "dscp" || r.namesLoss("DSCP") {
			e.DSCP = [64]uint8{}
		}
		for class, tsa := range e.TSA {
			if tsa != 2 {
				e.Bandwidth[class] = 0
			}
		}
		if e.Mode&1 == 1 && s.Personality == nic.Ice {
			e.Willing = false // nothing negotiates in host mode, and the driver sets it as it likes
		}
		if r.namesLoss("ETS and PFC") {
			e.PrioTC, e.TSA, e.Bandwidth, e.PFC = [8]uint8{}, [8]uint8{}, [8]uint8{}, nil
		}
		if r.namesLoss("APP table") {
			e.RoCEv1, e.RoCEv2 = 0, 0
		}
		return e
	}
	return cmp.Diff(effect(before), effect(now))
}

// forcedFlaps is the most link resets that the driver can force between two states. entries
// is how many APP entries had to be added or deleted.
func forcedFlaps(before, now portState, entries int) int {
	count := func(changes ...bool) int {
		return len(slices.DeleteFunc(changes, func(changed bool) bool { return !changed }))
	}
	mtu, pfc := before.MTU != now.MTU, lossless(before.Hardware) != lossless(now.Hardware)
	pause := before.PauseRx != now.PauseRx || before.PauseTx != now.PauseTx
	classes, tsa := before.PrioTC != now.PrioTC, before.TSA != now.TSA
	stayedLossless := len(before.PFC) > 0 && len(now.PFC) > 0
	switch now.Personality {
	case nic.Mlx5:
		return count(pfc)
	case nic.Qede, nic.Mlx4:
		return count(mtu)
	case nic.Bnxt:
		// Its first ETS write always reopens it, and so may PFC on a new class.
		return count(mtu, classes || now.WritesTo["ets"] > 0 && before.Writes == 0, pfc || classes)
	case nic.Hns3:
		// PFC has to go off and on again to follow a priority to another class.
		return count(mtu, classes || tsa, pfc || classes && stayedLossless, !pfc && classes && stayedLossless)
	case nic.Ice:
		// A new owner or trust wipes the tables, and pause is written with PFC off.
		wiped := before.Trust != now.Trust || before.FirmwareLLDP != now.FirmwareLLDP
		schedule := classes || tsa || before.Bandwidth != now.Bandwidth
		return entries + count(mtu, before.FirmwareLLDP != now.FirmwareLLDP, schedule || wiped, pause, pfc || wiped || pause, pause && stayedLossless)
	}
	return 0
}
