package setting_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/roce-host/roce-host/internal/change/setting"
	"github.com/roce-host/roce-host/internal/policy"
)

func TestAdoptGivesBackTheAppliedPolicy(t *testing.T) {
	for _, c := range []struct {
		driver string
		given  []setUp
		keys   string
	}{
		{mlx5, nil, "mtu = 9000"},
		{mlx5, nil, "mtu = 4200; roce = { priority = 5, dscp = 40 }; dscp.10 = 1; cable_length = '7m'"},
		{mlx5, nil, "mtu = 1500; pfc = []; pause = 'on'; ets = { 0 = 20, 3 = 80 }"},
		{mlx5, given(cnpKnobs, ecnKnobs), "mtu = 1500; cnp = { priority = 7, dscp = 50 }; congestion.ecn = true"},
		{mlx5, given(rateLimits), "mtu = 1500; rate_limit.3 = '10Gbit'"},
		{bnxt, nil, "mtu = 1500; app = true"},
		{mlx4, given(vlan100), "mtu = 9000; roce = { vlan = 100, mtu = 2048 }; cnp = false; " + pcp},
		{mlx4, given(ipoib(true)), "mtu = 2044; ipoib.mode = 'datagram'"},
	} {
		f := newFixture(t, c.driver, append(c.given, applied(c.keys))...)
		unknowable := cmpopts.IgnoreFields(policy.Group{}, "Match", "Sources")
		if diff := cmp.Diff(f.goal(c.keys).Group, setting.Adopt(f.port(), "test"), unknowable); diff != "" {
			t.Errorf("%s with %s (-want +got):\n%s", c.driver, c.keys, diff)
		}
	}
}

func TestPresentMarking(t *testing.T) {
	for name, c := range map[string]struct {
		given []setUp
		want  string
	}{
		"untouched":                     {nil, "ToS 0 on priority 0"},
		"configured":                    {given(usual), "ToS 106 on priority 3"},
		"jobs choose the lossless DSCP": {given(pfcOn(4), dscpEntry(10, 1), dscpEntry(32, 4)), "ToS 130 on priority 4"},
	} {
		f := newFixture(t, mlx5, c.given...)
		f.expect(name, c.want, setting.PresentMarking(f.port()).String())
	}
}
