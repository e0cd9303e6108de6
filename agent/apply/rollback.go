package apply

import (
	"errors"
	"fmt"
	"slices"

	"github.com/roce-host/roce-host/agent/finding"
	"github.com/roce-host/roce-host/agent/host"
	"github.com/roce-host/roce-host/agent/plan"
	"github.com/roce-host/roce-host/agent/setting"
)

const rollbackFix = "roce-host rollback when the port is idle, or with --disrupt now"

// Rollback restores what the last apply that changed anything had found, even
// one that was killed. Its terms are those of Apply; it takes DryRun and Disrupt.
func (s *Store) Rollback(k *host.Kernel, options Options) (*Outcome, error) {
	found, err := s.record(unfinishedFile)
	if found == nil && err == nil {
		found, err = s.record(undoFile)
	}
	if found == nil {
		return &Outcome{}, err
	}
	h, err := host.Scan(k)
	if err != nil {
		return nil, err
	}
	doubts, err := s.Doubts()
	if err != nil {
		return nil, err
	}
	runner := &Runner{Store: s, Guard: &plan.Guard{Disrupt: options.Disrupt}, Doubts: doubts, BondWait: bondWait}
	diffs, notes := found.compare(h, doubts)
	for _, port := range found.Ports {
		if slices.ContainsFunc(diffs, func(d *setting.Diff) bool { return d.Port.Identity() == port.Identity && len(d.Steps) > 0 }) {
			notes = append(notes, notRestored(port.Name, port.NoUndo)...)
		}
	}
	planned := s.reviewRollback(h, found, diffs, runner.Guard)
	if planned.addProblems(notes...); planned.Result != Done || options.DryRun {
		return planned, nil
	}

	commit := func() error { return nil }
	if found.Saved != nil {
		var discard func()
		if commit, discard, err = s.prepare(*found.Saved); err != nil {
			return nil, fmt.Errorf("nothing was changed, since the saved policy cannot be restored: %w", err)
		}
		defer discard()
	}
	o := &Outcome{Changed: planned.Changed, Saved: planned.Saved}
	o.addProblems(notes...)
	restored := runner.restore(diffs, o)
	o.addSteps(runner.Done, nil)
	if err := commit(); err != nil || !restored {
		return o.stuck(), err
	}
	if found.Saved != nil {
		s.nudge()
	}
	// In this order, a kill between the two leaves the record that was just used.
	return o, errors.Join(s.remove(undoFile), s.remove(unfinishedFile))
}

func (s *Store) reviewRollback(h *host.Host, found *record, diffs []*setting.Diff, guard *plan.Guard) *Outcome {
	o, refused := &Outcome{}, false
	for _, d := range diffs {
		_, held := o.review(d, guard, rollbackFix)
		refused = refused || held
		o.addVerdicts(d.Verdicts, plan.Findings(nil, d.Verdicts, ""))
	}
	undone := s.wouldUndo(h, diffs, found.Saved, "apply --save the policy that you want; or systemctl stop roce-host first")
	if o.addProblems(undone...); refused || undone != nil {
		o.Result = Refused
		return o
	}
	o.Saved = found.Saved != nil
	o.Changed = o.Saved || len(o.Steps) > 0
	return o
}

// restore takes every port as far back as it will go, and reports whether that was all the way.
func (r *Runner) restore(diffs []*setting.Diff, o *Outcome) bool {
	restored := true
	r.StopWhenHeld = false
	for _, d := range SafestFirst(diffs) {
		if problems := r.restorePort(d); problems != nil {
			o.addProblems(problems...)
			restored = false
		}
	}
	return restored
}

// restorePort tries a write twice, and then goes on without its setting.
func (r *Runner) restorePort(d *setting.Diff) (problems []finding.Finding) {
	goal, failedOnce := d.Goal, map[finding.ID]bool{}
	goal.Leave = map[finding.ID]bool{}
	for {
		after, holds, failed := r.Converge(d.Port, goal)
		switch {
		case failed == nil:
			holds.Explain(after, rollbackFix)
			return append(problems, plan.Findings(nil, after.Verdicts, "")...)
		case goal.Leave[failed.Culprit]:
			return problems
		case failedOnce[failed.Culprit]:
			f := failed.Finding()
			f.Message, f.Fix = "not restored: "+f.Message, "roce-host rollback, once the cause is mended"
			problems, goal.Leave[failed.Culprit] = append(problems, f), true
		}
		failedOnce[failed.Culprit] = true
	}
}

func (o *Outcome) stuck() *Outcome {
	o.Result, o.Changed = Stuck, true
	return o
}
