package iface_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

const (
	dscp24 cli.Set = 1 << 24
	dscp26 cli.Set = 1 << 26
)

func expect[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s: -want +got:\n%s", what, diff)
	}
}

func TestTheFirstClassThatTakesAPacketDecides(t *testing.T) {
	police := fabric.Treatment{Action: fabric.Police, Line: 7}
	for _, c := range []struct {
		name    string
		earlier iface.Match
		want    []fabric.Traffic
	}{
		{"no class is earlier", iface.Match{}, []fabric.Traffic{{DSCPs: []dcb.DSCP{24, 26}}}},
		{"one takes 26", iface.Match{DSCP: dscp26}, []fabric.Traffic{{DSCPs: []dcb.DSCP{24}}}},
		{"one may take 26", iface.Match{Maybe: dscp26}, []fabric.Traffic{
			{DSCPs: []dcb.DSCP{24}}, {DSCPs: []dcb.DSCP{26}, Maybe: true},
		}},
		{"one takes a PCP", iface.Match{PCP: 1}, []fabric.Traffic{{DSCPs: []dcb.DSCP{24, 26}, Maybe: true}}},
	} {
		var flows iface.Flows
		flows.Add(&c.earlier, fabric.Treatment{})
		flows.Add(&iface.Match{DSCP: dscp24 | dscp26}, police)
		var port fabric.Port
		flows.Treat(&port)
		var got []fabric.Traffic
		for _, treatment := range port.Treatments {
			got = append(got, treatment.On)
		}
		expect(t, c.name, c.want, got)
	}
}

func TestWhatAClassSelectsByAList(t *testing.T) {
	list := &iface.ACL{}
	list.Add(iface.Rule{DSCPs: dscp24, Addressed: true})
	list.Add(iface.Rule{Permit: true, DSCPs: dscp24 | dscp26})
	expect(t, "after a denial", iface.Match{DSCP: dscp26, Maybe: dscp24}, list.Selection())
	expect(t, "a missing list", iface.Match{Maybe: iface.EveryDSCP}, (*iface.ACL)(nil).Selection())
}

func TestWhatReachesARule(t *testing.T) {
	both := iface.Rule{DSCPs: dscp24 | dscp26}
	var reach iface.Reach
	reach.Pass(iface.Rule{DSCPs: dscp24})
	got, _ := reach.Of(both, iface.IPv4)
	expect(t, "after a sure rule", fabric.Traffic{DSCPs: []dcb.DSCP{26}}, got)

	reach.Pass(iface.Rule{DSCPs: dscp26, Addressed: true})
	got, _ = reach.Of(both, iface.IPv4)
	expect(t, "after one with addresses", fabric.Traffic{DSCPs: []dcb.DSCP{26}, Maybe: true}, got)

	reach.Pass(both)
	_, isReached := reach.Of(both, iface.IPv4)
	expect(t, "whether anything is left", false, isReached)
}
