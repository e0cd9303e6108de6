package audit

import (
	"fmt"
	"strings"
	"testing"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/policy"
)

func TestPortsBesideTheLosslessOnes(t *testing.T) {
	type change = func(*fabric.Port)
	lossy := func(p *fabric.Port) { p.PFC = fabric.Assume(dcb.PrioritySet(0), 0) }
	unread := func(p *fabric.Port) { p.PFC = fabric.Fact[dcb.PrioritySet]{} }
	trunk := func(p *fabric.Port) {
		p.Mode, p.Tagged, p.Untagged = fabric.State(fabric.Trunk, 9), fabric.State(fabric.AllVLANs(), 9), 0
	}
	routed := func(p *fabric.Port) { p.Mode, p.Untagged = fabric.State(fabric.Routed, 9), 0 }
	for _, c := range []struct {
		name       string
		others     [][]change // Each is a further port, as it differs from a host's.
		hasGateway bool
		want       string
	}{
		{name: "a forgotten port", others: [][]change{{lossy}}, want: "switch.port x1"},
		{name: "one that is down", others: [][]change{{lossy, func(p *fabric.Port) { p.Shutdown = true }}}},
		{name: "one in another VLAN", others: [][]change{{lossy, func(p *fabric.Port) { p.Untagged = 20 }}}},
		{name: "lossy trunks", others: [][]change{{lossy, trunk}, {lossy, trunk}}, want: "switch.uplink x[1-2]"},
		{name: "one lossless trunk", others: [][]change{{lossy, trunk}, {trunk}}},
		{name: "one trunk that is unread", others: [][]change{{lossy, trunk}, {unread, trunk}}},
		{name: "a routed port that RoCE cannot reach", others: [][]change{{lossy, routed}}},
		{name: "one that it can", others: [][]change{{lossy, routed}}, hasGateway: true, want: "switch.uplink x1"},
	} {
		sw := leaf()
		sw.Ports = sw.Ports[:2]
		for _, port := range sw.Ports {
			port.Mode, port.Untagged = fabric.State(fabric.Access, 8), 10
		}
		for i, changes := range c.others {
			port := *sw.Ports[0]
			port.Name = fmt.Sprint("x", i+1)
			for _, change := range changes {
				change(&port)
			}
			sw.Ports = append(sw.Ports, &port)
		}
		if c.hasGateway {
			sw.RoutedMTU = map[policy.VLANID]fabric.Fact[int]{10: fabric.State(9000, 7)}
		}
		var got []string
		for _, f := range newAudit(t, "").Check(sw).Findings {
			if f.Status == finding.Warn {
				got = append(got, fmt.Sprint(f.ID, " ", f.Port))
			}
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAPortOfWhichNothingCouldBeJudged(t *testing.T) {
	for steps, want := range map[fabric.Step]bool{
		fabric.StepPFC:                       false,
		fabric.StepsIngress:                  false,
		fabric.StepPFC | fabric.StepTrust:    true,
		fabric.StepPFC | fabric.StepClassify: true,
	} {
		sw := leaf()
		sw.Ports[1].MarkUndetermined(steps, 9)
		if got := newAudit(t, "").Check(sw).Unjudged; (len(got) == 1 && got[0] == "e2") != want {
			t.Errorf("without %v, the ports %q are not judged", steps.IDs(), got)
		}
	}
}
