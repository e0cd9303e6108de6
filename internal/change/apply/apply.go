// Package apply carries decisions out: under the lock, a bundle at a time, with an undo record written first,
// and with every write read back.
package apply

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/roce-host/roce-host/internal/change/plan"
	"github.com/roce-host/roce-host/internal/change/state"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/text"
)

// CommandLine is the one that applies p.
func CommandLine(p *policy.Policy) string {
	if p.Path == policy.DefaultPath {
		return "roce-host apply"
	}
	return "roce-host apply " + text.ShellWord(p.Path)
}

func applyAdvice() plan.Advice {
	return plan.Advice{Later: "apply", Now: "add --defer to change it at the next boot, or --disrupt to change it now"}
}

// An application is one run of apply.
type application struct {
	*command
	plan     *plan.Plan
	decision plan.Decision

	unfinished  *state.Record  // of an earlier run; nil if there is none
	deferrals   plan.Deferrals // as they were found
	found, next *state.Saved   // nil unless what is saved changes
}

// Apply brings every port to the policy, or none. If ctx ends meanwhile, it restores them.
// Unless it is a dry run, the caller holds the lock.
// An error means that it could not finish; if there is an Outcome too, that says how far it got.
func Apply(
	ctx context.Context, store *state.Store, k *host.Kernel, p *policy.Policy, options Options,
) (*Outcome, error) {
	c, err := begin(ctx, store, k, options)
	if err != nil {
		return nil, err
	}
	a := &application{command: c}
	a.runner.Policy, a.runner.StopAtFailure = p, true
	if err := a.readStore(); err != nil {
		return nil, err
	}
	a.plan = plan.Make(a.host, p, plan.Options{Doubts: a.runner.Doubts})
	planned, err := a.review()
	switch {
	case err != nil || planned.Result != Done || a.DryRun:
		return planned, err
	case !planned.Changed:
		return planned, a.finish(a.unfinished != nil)
	}
	return a.carryOut(ctx)
}

func (a *application) readStore() (err error) {
	a.unfinished, err = a.store.Unfinished()
	if err := a.rebuildIfDamaged(err, func() error { return a.store.SaveUnfinished(nil) }); err != nil {
		return err
	}
	a.clearConfigfs(a.unfinished)
	a.deferrals, _, err = a.store.Deferrals()
	if errors.Is(err, state.ErrDamaged) {
		a.deferrals, err = plan.DeferAll(a.host), nil
	}
	return err
}

// review decides whether to go ahead, and gives the outcome of a dry run or a refusal.
func (a *application) review() (*Outcome, error) {
	o, facts := &Outcome{}, plan.Observe(a.plan.Diffs)
	facts.SwitchContradicts = a.judgeSwitch()
	if a.Save || a.Defer {
		// What is deferred does not depend on the service, but what the service would undo depends on what is deferred.
		if err := a.planSave(plan.Decide(a.plan, facts, a.runner.Terms).Deferrals(a.deferrals)); err != nil {
			return nil, err
		}
	}
	undone := WouldUndo(a.store, a.plan.Diffs, a.next)
	facts.ServiceWouldUndo = undone != nil
	a.decision = plan.Decide(a.plan, facts, a.runner.Terms)

	o.addPlan(a.decision, applyAdvice(), a.DryRun)
	o.addVerdicts(a.plan, CommandLine(a.plan.Policy))
	o.addProblems(a.notes...)
	o.addProblems(withFix(undone, "add --save, so that it keeps this policy instead; or systemctl stop roce-host")...)
	o.Contradicted = facts.SwitchContradicts && !a.IgnoreSwitch
	switch {
	case a.plan.Ambiguous:
		o.Result = Ambiguous
	case a.decision.Refused:
		o.Result = Refused
	default:
		o.Saved = a.next != nil
		o.Changed = o.Saved || o.writesPorts()
		if o.Saved && a.found.Policy != nil && !bytes.Equal(a.found.Policy, a.next.Policy) {
			o.KeptAs = a.store.ReplacedDir()
		}
	}
	return o, nil
}

// judgeSwitch notes the switch's findings, and reports whether it is known to contradict the policy.
func (a *application) judgeSwitch() (contradicts bool) {
	if a.Switch == nil {
		return false
	}
	findings, _ := a.Switch(a.plan.Members)
	for _, f := range a.plan.Policy.Waive(findings) {
		contradicts = contradicts || f.Status == finding.Fail
		if f.Status == finding.Fail && a.IgnoreSwitch {
			f.Status = finding.Warn
		}
		a.notes = append(a.notes, f)
	}
	return contradicts
}

func (a *application) planSave(deferrals plan.Deferrals) error {
	saved, err := a.store.SavedPolicy()
	if err != nil {
		return err
	}
	source, err := a.plan.Policy.MovedTo(a.store.PolicyPath)
	if err != nil {
		return err
	}
	sameDeferrals := len(deferrals)+len(a.deferrals) == 0 || reflect.DeepEqual(deferrals, a.deferrals)
	// A file that was edited in place has yet to reach a running service.
	service := a.store.Service()
	serviceLags := service.Running && service.PolicyPath == a.store.PolicyPath && !bytes.Equal(service.Policy, source)
	if !bytes.Equal(saved, source) || !sameDeferrals || serviceLags {
		a.found = &state.Saved{Policy: saved, Deferred: a.deferrals}
		a.next = &state.Saved{Policy: source, Deferred: deferrals}
	}
	return nil
}

func (a *application) carryOut(ctx context.Context) (*Outcome, error) {
	pending, err := a.stage(a.next)
	defer pending.Discard()
	if err != nil {
		return nil, fmt.Errorf("nothing was changed, since the policy cannot be saved: %w", err)
	}
	found := recordOf(a.plan.Diffs)
	found.Saved = a.found
	if err := a.store.SaveUnfinished(merge(a.unfinished, found)); err != nil {
		return nil, fmt.Errorf("nothing was changed, since the undo record cannot be written: %w", err)
	}

	results := a.runner.Run(ctx, a.decision)
	if ctx.Err() != nil || slices.ContainsFunc(results, func(r *PortResult) bool { return r.Failures != nil }) {
		return a.goBack(ctx, found, results)
	}
	o := &Outcome{Changed: true}
	for i, result := range results {
		result.Explain(applyAdvice())
		a.plan.Diffs[i] = result.Diff
		o.addSteps(result.Made, nil)
		o.addSteps(result.Diff.Steps, result.Holds)
		a.notes = append(a.notes, result.Lost...)
	}
	o.addVerdicts(a.plan, CommandLine(a.plan.Policy))
	o.addProblems(a.notes...)
	if err := o.commit(pending); err != nil {
		return o, fmt.Errorf("the ports are changed, but the policy could not be saved; "+
			"roce-host rollback takes them back: %w", err)
	}
	return o, a.finish(true)
}

// goBack restores what this run found, after a failure or a signal.
func (a *application) goBack(ctx context.Context, found *state.Record, results []*PortResult) (*Outcome, error) {
	o := &Outcome{Interrupted: ctx.Err() != nil}
	for _, result := range results {
		o.addSteps(result.Made, nil)
		for _, failure := range result.Failures {
			o.addProblems(failure.Finding())
		}
		o.addProblems(result.Lost...)
	}
	restored, err := a.undo(ctx, found, results, o)
	o.end(restored)
	if !restored {
		return o, err
	}
	return o, a.store.SaveUnfinished(a.unfinished)
}

// finish closes the undo record, and ends the deferrals once the saved policy has been applied in full.
func (a *application) finish(hasRecord bool) (err error) {
	if hasRecord {
		err = a.store.Finish()
	}
	if !a.Defer && len(a.deferrals) > 0 && a.store.IsSaved(a.plan.Policy) {
		err = errors.Join(err, a.store.SaveDeferrals(nil))
	}
	return err
}
