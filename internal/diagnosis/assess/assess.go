// Package assess judges a host: its ports against a policy, its switches, what else RDMA needs, and its service.
package assess

import (
	"errors"
	"slices"

	"github.com/roce-host/roce-host/internal/change/apply"
	"github.com/roce-host/roce-host/internal/change/plan"
	"github.com/roce-host/roce-host/internal/change/setting"
	"github.com/roce-host/roce-host/internal/change/state"
	"github.com/roce-host/roce-host/internal/diagnosis/check"
	"github.com/roce-host/roce-host/internal/fabric/uplink"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/report"
)

// An Assessment is the verdict on one host.
type Assessment struct {
	Findings []finding.Finding // with the policy's waivers applied
	// Members has the policy's ports, each with the marking that is in force.
	Members []plan.Member
	Paths   []report.Block // each port's way through its switch
}

// Host judges a host. The policy may be nil, and so may uplinks then.
func Host(h *host.Host, p *policy.Policy, store *state.Store, uplinks *uplink.Uplinks) Assessment {
	var a Assessment
	var others []finding.Finding
	service := store.Service()
	if p != nil {
		compared, unread := compare(h, p, store)
		fix := explainHolds(compared, store)
		a.Findings = plan.Findings(p, compared.AllVerdicts(), fix)
		others, a.Paths = uplinks.Follow(compared.Members)
		others = append(others, unread...)
		a.Members = append(compared.Deferrals(), service.Held...).MarkedAsInForce(compared.Members)
	}
	diagnosed := check.Run(h, p, a.Members)
	if service.Rivals != nil {
		// Once the service has caught a rival at work, the suspicion of one says nothing more.
		others = append(others, service.Rivals...)
		diagnosed = slices.DeleteFunc(diagnosed, func(f finding.Finding) bool { return f.ID == finding.Owner })
	}
	// In a container, which has no port of its own, the GIDs stand for one.
	isOfPort := func(f finding.Finding) bool { return f.Port != "" || f.ID == "gid.missing" }
	if p == nil && !slices.ContainsFunc(diagnosed, isOfPort) {
		diagnosed = append(diagnosed, finding.Finding{
			ID: finding.PortCount, Status: finding.Unknown,
			Message: "no port was judged: there is no policy, and no RoCE port is in use",
			Fix:     "load the NIC's drivers if it should have one; and roce-host apply --save POLICY",
		})
	}
	others = slices.Concat(others, diagnosed, judgeService(h, service, store), unfinishedApply(store))
	a.Findings = append(a.Findings, p.Waive(others)...)
	return a
}

// compare also gives a finding for each file of the store that it had to do without.
func compare(h *host.Host, p *policy.Policy, store *state.Store) (*plan.Plan, []finding.Finding) {
	options := plan.Options{Thorough: true}
	var doubtsErr, deferralsErr error
	options.Doubts, _, doubtsErr = store.Doubts()
	// What was deferred is a change to the saved policy, and excuses no difference from another.
	if store.IsSaved(p) {
		options.Deferrals, _, deferralsErr = store.Deferrals()
	}
	var unread []finding.Finding
	for _, err := range []error{doubtsErr, deferralsErr} {
		if err != nil {
			unread = append(unread, unreadState(err))
		}
	}
	return plan.Make(h, p, options), unread
}

func unreadState(err error) finding.Finding {
	f := finding.Finding{ID: finding.State, Status: finding.Unknown, Message: err.Error()}
	if errors.Is(err, state.ErrDamaged) {
		f.Fix = "roce-host apply, which starts it afresh"
	}
	return f
}

// explainHolds has the verdicts say what would hold an apply, and returns the command that mends the other drift.
func explainHolds(compared *plan.Plan, store *state.Store) (fix string) {
	fix = apply.CommandLine(compared.Policy)
	if !slices.ContainsFunc(compared.Diffs, func(d *setting.Diff) bool { return len(d.Steps) > 0 }) {
		return fix
	}
	if apply.WouldUndo(store, compared.Diffs, nil) != nil {
		fix += " --save"
	}
	decision := plan.Decide(compared, plan.Observe(compared.Diffs), plan.Terms{AllOrNone: true})
	for _, port := range decision.Ports {
		port.Explain(plan.Advice{Later: fix, Now: fix + " --disrupt, which can kill jobs"})
	}
	if decision.Refused {
		fix += "  # once nothing else refuses it: roce-host plan says what does"
	}
	return fix
}
