// Package apply carries plans out: under the lock, with an undo record written
// first, and with every write read back.
package apply

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/roce-host/roce-host/agent/finding"
	"github.com/roce-host/roce-host/agent/host"
	"github.com/roce-host/roce-host/agent/plan"
	"github.com/roce-host/roce-host/agent/policy"
	"github.com/roce-host/roce-host/agent/report"
	"github.com/roce-host/roce-host/agent/setting"
	"github.com/roce-host/roce-host/agent/text"
)

// bondWait allows for link training and a slow LACP partner.
const bondWait = 90 * time.Second

// Options are the flags of apply and rollback.
type Options struct {
	DryRun, Disrupt, IgnoreSwitch bool
	Save                          bool
	Defer                         bool // implies Save
	// Switch judges the far end of each port's cable. It may be nil.
	Switch func([]plan.Member) []finding.Finding
}

// Command is the command line that applies p.
func Command(p *policy.Policy) string {
	if p.Path == policy.DefaultPath {
		return "roce-host apply"
	}
	return "roce-host apply " + text.ShellWord(p.Path)
}

// Apply brings every port to the policy, or none. Unless it is a dry run, the
// caller holds the lock. An error means that it could not finish; if there is an Outcome too, that says how far it got.
func (s *Store) Apply(k *host.Kernel, p *policy.Policy, options Options) (*Outcome, error) {
	h, err := host.Scan(k)
	if err != nil {
		return nil, err
	}
	doubts, err := s.Doubts()
	if err != nil {
		return nil, err
	}
	a := &application{Store: s, Options: options, host: h, plan: plan.Make(h, p, plan.Options{Doubts: doubts})}
	a.runner = &Runner{Store: s, Guard: &plan.Guard{Disrupt: options.Disrupt}, Doubts: doubts, BondWait: bondWait, StopWhenHeld: true}
	if options.Defer {
		a.runner.Guard.Defers = func(*host.Port) bool { return true }
	}
	planned, err := a.review()
	if err != nil || planned.Result != Done || options.DryRun {
		return planned, err
	}
	return a.carryOut(planned)
}

type application struct {
	*Store
	Options
	host   *host.Host
	plan   *plan.Plan
	runner *Runner

	uplinks     []finding.Finding
	found, next *Saved // nil unless what is saved changes
}

const holdFix = "apply when the port is idle, or add --defer to change it at the next boot, or --disrupt to change it now"

// review decides whether to go ahead.
func (a *application) review() (*Outcome, error) {
	p, o := a.plan.Policy, &Outcome{}
	var deferred []host.Identity
	refused := plan.Stops(p, a.plan.Verdicts, setting.Blocking, setting.Waiting)
	for _, d := range a.plan.Diffs {
		holds, held := o.review(d, a.runner.Guard, holdFix)
		if refused = refused || held || plan.Stops(p, d.Verdicts, setting.Blocking, setting.Waiting); len(holds) > 0 {
			deferred = append(deferred, d.Port.Identity())
		}
	}
	a.addFindings(o)
	if a.Switch != nil {
		a.uplinks = p.Waive(a.Switch(a.plan.Members))
		o.Contradicted = a.judgeUplinks()
		refused = refused || o.Contradicted
		o.addProblems(a.uplinks...)
	}
	if a.Save || a.Defer {
		if err := a.planSave(deferred); err != nil {
			return nil, err
		}
	}
	if len(o.Steps) > 0 {
		undone := a.wouldUndo(a.host, a.plan.Diffs, a.next, "add --save, so that it keeps this policy instead; or systemctl stop roce-host")
		o.addProblems(undone...)
		refused = refused || undone != nil
	}
	switch {
	case a.plan.Ambiguous:
		o.Result = Ambiguous
	case refused:
		o.Result = Refused
	default:
		o.Saved = a.next != nil
		o.Changed = o.Saved || slices.ContainsFunc(o.Steps, func(s report.Step) bool { return !s.Held })
	}
	return o, nil
}

// judgeUplinks reports whether the switch is known to contradict the policy, and that is not being overridden.
func (a *application) judgeUplinks() (contradicted bool) {
	for i := range a.uplinks {
		if f := &a.uplinks[i]; f.Status == finding.Fail && a.IgnoreSwitch {
			f.Status = finding.Warn
		} else if f.Status == finding.Fail {
			contradicted = true
		}
	}
	return contradicted
}

func (a *application) addFindings(o *Outcome) {
	verdicts := a.plan.AllVerdicts()
	for i := range verdicts {
		if v := &verdicts[i]; a.Defer && (v.Outlook == setting.Held || v.Outlook == setting.Repairable) {
			v.Status = finding.Warn
		}
	}
	o.addVerdicts(verdicts, plan.Findings(a.plan.Policy, verdicts, Command(a.plan.Policy)))
}

func (a *application) planSave(deferred []host.Identity) error {
	found, err := a.saved()
	if err != nil {
		return err
	}
	source, err := a.plan.Policy.MovedTo(a.PolicyPath)
	if err != nil {
		return err
	}
	next := Saved{Policy: source, Deferred: deferred}
	// A file that was edited in place has yet to reach a running service.
	service, _ := a.Service()
	if !next.equal(found) || service != nil && service.PolicyPath == a.PolicyPath && !bytes.Equal(service.Policy, source) {
		a.found, a.next = &found, &next
	}
	return nil
}

func (a *application) carryOut(planned *Outcome) (*Outcome, error) {
	earlier, err := a.record(unfinishedFile)
	if err != nil {
		return nil, err
	}
	if !planned.Changed {
		if earlier != nil {
			err = a.finishRecord()
		}
		return planned, cmp.Or(err, a.endDeferral())
	}
	commit := func() error { return nil }
	if a.next != nil {
		var discard func()
		if commit, discard, err = a.prepare(*a.next); err != nil {
			return nil, fmt.Errorf("nothing was changed, since the policy cannot be saved: %w", err)
		}
		defer discard()
	}
	found := recordOf(a.plan.Diffs)
	found.Saved = a.found
	if err := save(a.Store, unfinishedFile, found.over(earlier)); err != nil {
		return nil, fmt.Errorf("nothing was changed, since the undo record cannot be written: %w", err)
	}

	o := &Outcome{Changed: true, Saved: a.next != nil, Steps: planned.Steps[:0]}
	a.runner.Done = make([]setting.Step, 0, len(planned.Steps))
	if failed := a.converge(o); failed != nil {
		return a.undo(failed, found, earlier)
	}
	a.addFindings(o)
	o.addProblems(a.uplinks...)
	if err := commit(); err != nil {
		o.Saved = false
		return o, fmt.Errorf("the ports are changed, but the policy could not be saved; roce-host rollback takes them back: %w", err)
	}
	if a.next != nil {
		a.nudge()
	}
	return o, cmp.Or(a.finishRecord(), a.endDeferral())
}

// endDeferral lets the service repair all again, once the saved policy has been applied in full.
func (a *application) endDeferral() error {
	if deferred, err := a.Deferred(); a.Defer || len(deferred) == 0 {
		return err
	}
	saved, err := a.saved()
	if source, _ := a.plan.Policy.MovedTo(a.PolicyPath); err != nil || !bytes.Equal(saved.Policy, source) {
		return err
	}
	return a.remove(deferredFile)
}

// converge leaves each port's last comparison in the plan.
func (a *application) converge(o *Outcome) *Failure {
	for _, d := range SafestFirst(a.plan.Diffs) {
		if len(d.Steps) == 0 {
			continue
		}
		before, current := len(a.runner.Done), d
		if d.Port.Bond != nil { // another member's steps may have done some of its own
			current = setting.Compare(d.Port, d.Goal, a.runner.Doubts[d.Port.Identity()])
		}
		after, holds, failed := a.runner.convergeFrom(current)
		if failed != nil {
			return failed
		}
		holds.Explain(after, holdFix)
		o.addSteps(a.runner.Done[before:], nil)
		o.addSteps(after.Steps, holds)
		*d = *after
	}
	return nil
}

// undo goes back to what this run found.
func (a *application) undo(cause *Failure, found, earlier *record) (*Outcome, error) {
	o, made := &Outcome{Result: Undone}, a.runner.Done
	o.addSteps(made, nil)
	o.addProblems(cause.Finding())
	touched := func(port host.Identity, matters func(setting.Step) bool) bool {
		return slices.ContainsFunc(made, func(s setting.Step) bool { return s.Port.Identity() == port && matters(s) })
	}
	// A harmless step was made whoever was on the port, and is taken back
	// likewise. But a job that has started on a port that was idle is left alone.
	a.runner.Guard = &plan.Guard{Disrupt: a.Disrupt, Spares: func(step *setting.Step) bool {
		return step.Resets == 0 && !touched(step.Port.Identity(), func(s setting.Step) bool { return s.Disruptive() })
	}}
	h, err := host.Scan(a.host.Kernel)
	if err != nil {
		return o.stuck(), err
	}
	diffs, skipped := found.compare(h, a.runner.Doubts)
	o.addProblems(skipped...)
	for _, steps := range text.GroupBy(slices.Concat(made, cause.attempted), func(s setting.Step) *host.Port { return s.Port }) {
		o.addProblems(notRestored(steps[0].Port.Name, noUndo(steps))...)
	}
	if !a.runner.restore(diffs, o) {
		return o.stuck(), nil
	}
	if earlier != nil {
		return o, save(a.Store, unfinishedFile, earlier)
	}
	return o, a.remove(unfinishedFile)
}
