package assess

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/change/apply"
	"github.com/roce-host/roce-host/internal/change/setting"
	"github.com/roce-host/roce-host/internal/change/state"
	"github.com/roce-host/roce-host/internal/fabric/uplink"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host/hosttest"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/rdma"
)

const jumbo = "[ports.gpu]\nmatch.name = 'ens*'\nmtu = 9000\n"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, source string) *policy.Policy {
	t.Helper()
	p, err := policy.Parse("gpu.toml", []byte(source))
	must(t, err)
	return p
}

// lines gives a line for each finding that is no pass.
func lines(findings []finding.Finding) (all string) {
	for _, f := range findings {
		if f.Status != finding.Pass {
			all += fmt.Sprintf("%s %s %s: %s; %s\n", f.Status, f.ID, f.Port, f.Message, f.Fix)
		}
	}
	return all
}

func TestFindingsJoinTheEvidence(t *testing.T) {
	drift := finding.Finding{ID: "pfc", Port: "ens1", Status: finding.Fail, Message: "it is off"}
	findings, _ := Findings(Evidence{
		Policy:   parse(t, jumbo+"[waive]\nmemlock = 'known'"),
		Verdicts: []setting.Verdict{{Finding: drift, Handling: setting.Repairable}}, DriftFix: "apply",
		Uplinks: uplink.Uplinks{Unread: errors.New("no access")},
		Service: []finding.Finding{{ID: finding.Owner, Port: "ens1", Status: finding.Fail, Message: "caught"}},
		Diagnosis: []finding.Finding{
			{ID: finding.Owner, Status: finding.Warn, Message: "suspected"},
			{ID: "memlock", Status: finding.Warn, Message: "low"},
		},
	})
	const want = "fail pfc ens1: it is off; apply\nunknown switch.config : no access; \n" +
		"fail owner ens1: caught; \nwaived memlock : low (waived: known); \n"
	if got := lines(findings); got != want {
		t.Errorf("got\n%s", got)
	}
}

// A site is a host with two ports that have the saved policy, and a service that keeps them.
type site struct {
	*hosttest.Machine
	t        *testing.T
	one, two *hosttest.NIC
	check    Check
	service  *state.Announcer
}

func newSite(t *testing.T) *site {
	s := &site{Machine: hosttest.New(t), t: t}
	s.one, s.two = s.AddPort("ens1", "mlx5_core", "rdma1"), s.AddPort("ens2", "mlx5_core", "rdma2")
	s.check.Store = &state.Store{Dir: t.TempDir(), PolicyPath: filepath.Join(s.Root, "policy.toml")}
	s.service = s.check.Store.Announcer()
	t.Cleanup(s.service.Close)
	s.save(jumbo, apply.Options{Save: true})
	return s
}

func (s *site) save(source string, options apply.Options) {
	s.check.Policy = parse(s.t, source)
	_, err := apply.Apply(s.t.Context(), s.check.Store, s.Kernel(), s.check.Policy, options)
	must(s.t, err)
	generation, _, _ := s.check.Store.Generation()
	must(s.t, s.service.Announce(state.Service{
		PolicyPath: s.check.Store.PolicyPath, Policy: []byte(source), Generation: generation,
	}))
}

func (s *site) writeState(name, content string) {
	must(s.t, os.WriteFile(filepath.Join(s.check.Store.Dir, name), []byte(content), 0o644))
}

func TestCheck(t *testing.T) {
	smaller := strings.Replace(jumbo, "9000", "4200", 1)
	for want, prepare := range map[string]func(*site){
		"fail mtu ens1: the MTU is 1500, but the policy wants 9000; roce-host apply gpu.toml\n": func(s *site) {
			s.one.MTU = 1500
		},
		"wants 4200; roce-host apply gpu.toml --save\n": func(s *site) { s.check.Policy = parse(t, smaller) },
		"in use by train (pid 42); roce-host apply gpu.toml when the port is idle": func(s *site) {
			s.one.DCB.PFC, s.one.Users = &dcb.PFC{Classes: 8}, []rdma.User{{Name: "train", PID: 42}}
		},
		"ens2: the MTU is 1500, but the policy wants 9000; roce-host apply gpu.toml  # once nothing": func(s *site) {
			s.one.MaxMTU, s.two.MTU = 4000, 1500
		},
		"warn mtu ens1: 9000 → 4200 waits for the next boot": func(s *site) {
			s.save(smaller,
				apply.Options{Defer: true})
		},
		"fail mtu ens1: the MTU is 9000, but the policy wants 2000": func(s *site) {
			s.save(smaller, apply.Options{Defer: true})
			s.check.Policy = parse(t, strings.Replace(jumbo, "9000", "2000", 1))
		},
		"warn service : the service is stopped": func(s *site) { s.service.Close() },
		"policy.toml is gone":                   func(s *site) { must(t, os.Remove(s.check.Store.PolicyPath)) },
		"policy.toml has changed":               func(s *site) { s.Write("policy.toml", smaller) },
		"warn rollback : an apply never finished": func(s *site) {
			s.writeState("undo-unfinished.json",
				`{"schema":1}`)
		},
		"deferred.json is damaged": func(s *site) { s.writeState("deferred.json", "{") },
		"unknown ports.count : no port was judged": func(s *site) {
			s.check.Policy, s.NICs, s.RDMAPorts = nil, nil,
				nil
		},
	} {
		s := newSite(t)
		run := func() string {
			result, err := s.check.Run(t.Context(), s.Scan())
			must(t, err)
			return lines(result.Findings)
		}
		healthy := run()
		prepare(s)
		if got := run(); !strings.Contains(got, want) || strings.Contains(healthy, want) {
			t.Errorf("want %q in\n%sand not in\n%s", want, got, healthy)
		}
	}
}
