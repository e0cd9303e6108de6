package apply

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/agent/finding"
	"github.com/roce-host/roce-host/agent/host"
	"github.com/roce-host/roce-host/agent/plan"
	"github.com/roce-host/roce-host/agent/setting"
)

// A Runner is the one place where ports are written. Its caller holds the lock.
type Runner struct {
	Store  *Store
	Guard  *plan.Guard
	Doubts plan.Doubts
	// BondWait is how long a member has to come back into its bond. At 0 the
	// Runner goes on, and it is the Guard that holds the next member.
	BondWait time.Duration
	// StopWhenHeld makes a step that the Guard holds, other than a deferred one, an error.
	StopWhenHeld bool

	Done []setting.Step
}

// A Failure is why a port did not get to its goal.
type Failure struct {
	Port    string
	Setting finding.ID
	Culprit finding.ID // the setting whose write is at fault
	Cause   error

	attempted []setting.Step // the step, if its write was tried
}

func (f *Failure) Error() string { return f.Cause.Error() }
func (f *Failure) Unwrap() error { return f.Cause }

// Finding is the failure as one.
func (f *Failure) Finding() finding.Finding {
	return finding.Finding{ID: f.Setting, Port: f.Port, Status: finding.Fail, Message: f.Error()}
}

func failure(step *setting.Step, cause error) *Failure {
	if errors.Is(step.Port.RefreshLinks(), unix.ENODEV) {
		cause = errors.New("the port, or its bond or VLAN, has vanished")
	}
	return &Failure{Port: step.Port.Name, Setting: step.Setting, Culprit: step.Settles(), Cause: fmt.Errorf("%s → %s failed: %w", step.From, step.To, cause)}
}

// Converge makes a port's steps, planning again wherever one leaves the port
// in a state that can only be guessed. It returns the comparison that it ended on.
func (r *Runner) Converge(port *host.Port, goal setting.Goal) (*setting.Diff, plan.Holds, *Failure) {
	return r.convergeFrom(setting.Compare(port, goal, r.Doubts[port.Identity()]))
}

// convergeFrom starts on a comparison that no write has outdated.
func (r *Runner) convergeFrom(diff *setting.Diff) (*setting.Diff, plan.Holds, *Failure) {
	port, goal := diff.Port, diff.Goal
	const mostRounds = 16 // more than a port has settings that unsettle it
	healthy, before, settled := port.HealthyMembers(), len(r.Done), false
	for round := 0; ; round++ {
		if round > 0 {
			diff = setting.Compare(port, goal, r.Doubts[port.Identity()])
		}
		holds := r.Guard.Holds(diff)
		steps, failed := r.allowed(diff, holds)
		switch {
		case failed != nil:
		case len(steps) == 0:
			return diff, holds, cmp.Or(r.awaitBond(port, healthy, r.Done[before:]), stillWrong(diff))
		case settled || round == mostRounds || slices.ContainsFunc(r.Done[before:], steps[0].Repeats):
			failed = failure(&steps[0], errors.New("it did not last: a later write undid it"))
		default:
			settled, failed = r.run(steps, healthy)
		}
		if failed != nil {
			return diff, holds, failed
		}
	}
}

func (r *Runner) allowed(diff *setting.Diff, holds plan.Holds) (steps []setting.Step, _ *Failure) {
	if len(holds) == 0 {
		return diff.Steps, nil
	}
	for _, step := range diff.Steps {
		if hold, held := holds[step.Bundle]; !held {
			steps = append(steps, step)
		} else if r.StopWhenHeld && !hold.Deferred {
			return nil, failure(&hold.Step, errors.New(hold.Reason))
		}
	}
	return steps, nil
}

// run reports whether it got through all the steps.
func (r *Runner) run(steps []setting.Step, healthy []*host.Link) (bool, *Failure) {
	for i := range steps {
		step := &steps[i]
		if _, held := r.Guard.Hold(step); held {
			return false, nil
		}
		if err := step.Run(); err != nil {
			failed := failure(step, errors.Join(err, r.doubt(step)))
			failed.attempted = steps[i : i+1]
			return false, failed
		}
		r.Done = append(r.Done, *step)
		if err := r.trust(step); err != nil {
			return false, failure(step, err)
		}
		if step.WholeBond {
			if failed := r.awaitBond(step.Port, healthy, steps[i:i+1]); failed != nil {
				return false, failed
			}
		}
		if step.Unsettles {
			return false, nil
		}
	}
	return true, nil
}

// stillWrong catches what has no write of its own, such as an RDMA MTU that does not follow its netdev's.
func stillWrong(diff *setting.Diff) *Failure {
	if len(diff.Steps)+len(diff.Goal.Leave) > 0 || slices.ContainsFunc(diff.Verdicts, func(v setting.Verdict) bool { return v.Outlook >= setting.Blocking }) {
		return nil
	}
	for _, v := range diff.Verdicts {
		if v.Outlook == setting.Repairable {
			return &Failure{Port: diff.Port.Name, Setting: v.ID, Culprit: v.ID, Cause: errors.New("after all writes, " + v.Message)}
		}
	}
	return nil
}

// awaitBond waits until the members that were healthy before the steps are so again.
func (r *Runner) awaitBond(port *host.Port, healthy []*host.Link, steps []setting.Step) *Failure {
	i := slices.IndexFunc(steps, func(s setting.Step) bool { return s.Resets > 0 })
	if i < 0 || len(healthy) == 0 || r.Guard.Booting {
		return nil
	}
	// Firmware takes the link down after the write has returned, and the bond notices later still.
	const settle, poll = 300 * time.Millisecond, 50 * time.Millisecond
	time.Sleep(settle)
	for deadline := time.Now().Add(r.BondWait); ; time.Sleep(poll) {
		if err := port.RefreshLinks(); err != nil {
			return failure(&steps[i], err)
		}
		missing := slices.IndexFunc(healthy, func(l *host.Link) bool { return !l.InService })
		if missing < 0 || r.BondWait == 0 {
			return nil
		}
		if time.Now().After(deadline) {
			return failure(&steps[i], fmt.Errorf("%s was not back in %s after %s", healthy[missing].Name, port.Bond.Name, r.BondWait))
		}
	}
}

// doubt remembers what a failed write may have left looking right.
func (r *Runner) doubt(step *setting.Step) error {
	if step.Taints == nil {
		return nil
	}
	port := step.Port.Identity()
	if r.Doubts[port] == nil {
		r.Doubts[port] = setting.Doubts{}
	}
	for _, id := range step.Taints {
		r.Doubts[port][id] = "a write failed, so the NIC may not have it"
	}
	return r.Store.saveDoubts(r.Doubts)
}

func (r *Runner) trust(step *setting.Step) error {
	doubts := r.Doubts[step.Port.Identity()]
	if doubts[step.Settles()] == "" {
		return nil
	}
	delete(doubts, step.Settles())
	return r.Store.saveDoubts(r.Doubts)
}

// SafestFirst orders ports so that a bond's members that carry no traffic are changed before those that do.
func SafestFirst(diffs []*setting.Diff) []*setting.Diff {
	risk := func(d *setting.Diff) int {
		switch {
		case d.Port.Bond != nil && !d.Port.InService:
			return 0
		case d.Port.Backup:
			return 1
		}
		return 2
	}
	return slices.SortedStableFunc(slices.Values(diffs), func(a, b *setting.Diff) int { return risk(a) - risk(b) })
}
