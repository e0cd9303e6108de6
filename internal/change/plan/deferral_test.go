package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/change/plan"
	"github.com/roce-host/roce-host/internal/change/setting"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
)

const (
	smallerMTU   = "match.name = 'ens1'\nmtu = 4200"
	priorityFour = "match.name = 'ens1'\nmtu = 9000\nroce = { priority = 4, dscp = 34 }"
)

func (b *bench) deferChange(keys string, earlier plan.Deferrals) plan.Deferrals {
	p := b.plan(keys, plan.Options{})
	return plan.Decide(p, plan.Observe(p.Diffs), plan.Terms{Defer: true}).Deferrals(earlier)
}

// summary gives the steps of the first port, and then each finding that is no pass.
func summary(p *plan.Plan) string {
	var parts []string
	for _, step := range p.Diffs[0].Steps {
		parts = append(parts, fmt.Sprintf("%s → %s", step.Setting, step.To))
	}
	for _, v := range p.Diffs[0].Verdicts {
		if v.Status == finding.Fail || v.Status == finding.Warn {
			parts = append(parts, fmt.Sprint(v.Status, " ", v.ID))
		}
	}
	return strings.Join(parts, ", ")
}

func TestADeferralHoldsItsChangeAndNothingElse(t *testing.T) {
	const markingWaits = "warn dscp, warn ets, warn pfc, warn roce.tos"
	losePFC := func(b *bench) { b.one.DCB.PFC = &dcb.PFC{Classes: 8} }
	for name, c := range map[string]struct {
		keys  string
		then  func(*bench)
		want  string
		waits int
	}{
		"an MTU waits":                  {smallerMTU, func(*bench) {}, "warn mtu", 1},
		"PFC is repaired meanwhile":     {smallerMTU, losePFC, "pfc → 3, warn mtu, fail pfc", 1},
		"the MTU in force is kept":      {smallerMTU, func(b *bench) { b.one.MTU = 1500 }, "mtu → 9000, fail mtu", 1},
		"it ends once it has been made": {smallerMTU, func(b *bench) { b.one.MTU = 4200 }, "", 0},
		"a marking waits":               {priorityFour, func(*bench) {}, markingWaits, 1},
		"the PFC in force is kept": {
			priorityFour, losePFC, "pfc → 3, warn dscp, warn ets, fail pfc, warn roce.tos", 1,
		},
		"it outlasts a driver that cannot be identified": {
			smallerMTU, func(b *bench) { b.one.DriverError = unix.EIO }, "warn mtu", 1,
		},
		"a recreated port gets the policy": {
			smallerMTU, func(b *bench) { b.one.PermanentMAC = b.two.PermanentMAC }, "mtu → 4200, fail mtu", 1,
		},
	} {
		b := newBench(t)
		deferrals := b.deferChange(c.keys, nil)
		c.then(b)
		p := b.plan(c.keys, plan.Options{Deferrals: deferrals})
		if got := summary(p); got != c.want || len(p.Deferrals()) != c.waits {
			t.Errorf("%s: got %q and %d deferrals, want %q", name, got, len(p.Deferrals()), c.want)
		}
	}
}

func TestADeferralWithoutValuesHoldsEveryDisruptiveDifference(t *testing.T) {
	b := newBench(t)
	b.one.MTU, b.one.DCB.PFC = 1500, &dcb.PFC{Classes: 8}
	p := b.plan(smallerMTU, plan.Options{Deferrals: plan.DeferAll(b.Scan())})
	if got := summary(p); got != "mtu → 4200, fail mtu, warn pfc" {
		t.Errorf("got %q", got)
	}
	if inForce := p.Deferrals()[0].InForce; string(inForce["pfc"]) != "0" || inForce["mtu"] != nil {
		t.Errorf("it comes to hold %s", inForce)
	}
}

func TestDeferringAgainKeepsWhatWasInForce(t *testing.T) {
	b := newBench(t)
	first := b.deferChange(priorityFour, nil)
	b.one.DCB.PFC = &dcb.PFC{Classes: 8, Enabled: dcb.SetOf(5)}
	second := b.deferChange(priorityFour, first)
	if pfc := string(second[0].InForce["pfc"]); pfc != "8" || *second[0].Marking != *first[0].Marking {
		t.Errorf("PFC %s and %s are in force", pfc, second[0].Marking)
	}
}

func TestADeferralKeepsOnlyRoCEsVLAN(t *testing.T) {
	const keys = smallerMTU + "\nroce.vlan = 100"
	b := newBench(t)
	roce, other := b.AddLink("v100", host.KindVLAN), b.AddLink("v200", host.KindVLAN)
	roce.Parent, roce.VLAN, roce.MTU, roce.Egress = b.one.Index, 100, 9000, host.EgressMap{2: 3}
	other.Parent, other.VLAN = b.one.Index, 200
	deferrals := b.deferChange(keys, nil)
	other.MTU = 2000
	if got := summary(b.plan(keys, plan.Options{Deferrals: deferrals})); got != "warn mtu, warn vlan.mtu" {
		t.Errorf("got %q", got)
	}
}

func TestJobsGetTheMarkingInForce(t *testing.T) {
	const vfs = "\n[ports.vfs]\nmatch.function = 'vf'\nroce = { priority = 5, dscp = 40 }"
	b := newBench(t)
	withVF(b)
	b.one.DCB.PFC.Enabled, b.one.DCB.Apps[26].Priority = dcb.SetOf(2), 2
	b.Write("sys/kernel/config/rdma_cm/rdma9/ports/1/default_roce_tos", "106")
	deferrals := b.deferChange(priorityFour+vfs, nil)
	members := deferrals.MarkedAsInForce(b.plan(priorityFour+vfs, plan.Options{}).Members)
	for _, m := range members {
		if got := setting.MarkingOf(m.Group); got != (setting.Marking{ToS: 106, Priority: 2}) || len(members) != 2 {
			t.Errorf("%s has %s", m.Port.Name, got)
		}
	}
}
