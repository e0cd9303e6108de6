package apply

import (
	"context"
	"errors"
	"slices"

	"github.com/roce-host/roce-host/internal/change/plan"
	"github.com/roce-host/roce-host/internal/change/setting"
	"github.com/roce-host/roce-host/internal/change/state"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/report"
)

// Options are the flags of apply and rollback.
type Options struct {
	DryRun, Disrupt, IgnoreSwitch bool
	Save                          bool
	Defer                         bool // implies Save
	// Switch judges the far end of each port's cable. It may be nil.
	Switch func([]plan.Member) ([]finding.Finding, []report.Block)
}

// A command is what one run of apply or rollback has in common with the other.
type command struct {
	Options
	store  *state.Store
	host   *host.Host
	runner *Runner
	// notes has the findings that belong in the outcome however the run ends.
	notes []finding.Finding
}

// begin looks at the host and, unless this is a dry run, mends what an earlier run has left.
func begin(ctx context.Context, store *state.Store, k *host.Kernel, options Options) (*command, error) {
	h, err := host.Scan(ctx, k)
	if err != nil {
		return nil, err
	}
	c := &command{Options: options, store: store, host: h}
	doubts, _, err := store.Doubts()
	if err := c.rebuildIfDamaged(err, func() error { return store.SaveDoubts(doubts) }); err != nil {
		return nil, err
	}
	terms := plan.Terms{AllOrNone: true, Disrupt: c.Disrupt, Defer: c.Defer, IgnoreSwitch: c.IgnoreSwitch}
	c.runner = &Runner{Store: store, Terms: terms, Doubts: doubts, BondWait: bondWait}
	if c.DryRun {
		return c, nil
	}
	recovered, err := c.runner.Recover(h)
	c.notes = append(c.notes, recovered...)
	return c, err
}

// rebuildIfDamaged goes on, with a warning, from a file of the store that is damaged. Any other error is returned.
func (c *command) rebuildIfDamaged(err error, rebuild func() error) error {
	if !errors.Is(err, state.ErrDamaged) {
		return err
	}
	c.notes = append(c.notes, Rebuilt(err))
	if c.DryRun {
		return nil
	}
	return rebuild()
}

// clearConfigfs removes the folders that a killed run may have left, which would keep rdma_cm from unloading.
func (c *command) clearConfigfs(unfinished *state.Record) {
	if unfinished == nil || c.DryRun {
		return
	}
	for _, saved := range unfinished.Ports {
		if port := c.host.Find(saved.Identity); port != nil && port.RDMA != nil {
			_ = c.host.Kernel.Files.RemoveConfigfs(port.RDMA.Port) // A folder that stays changes no setting.
		}
	}
}

// stage prepares the saved policy's replacement. If next is nil, so is the result.
func (c *command) stage(next *state.Saved) (*state.Pending, error) {
	if next == nil {
		return nil, nil
	}
	return c.store.Stage(*next)
}

// undo takes the ports that a run has written back to what it found on them, and reports whether that was all the way.
func (c *command) undo(ctx context.Context, found *state.Record, results []*PortResult, o *Outcome) (bool, error) {
	ctx = context.WithoutCancel(ctx) // No signal stops the way back.
	// A harmless step was made whoever was on the port, and is taken back likewise.
	// But a job that has started since on a port that was idle is left alone.
	terms := plan.Terms{Disrupt: c.Disrupt}
	var written []state.PortRecord
	for _, result := range results {
		port, steps := result.Diff.Port, result.tried()
		i := slices.IndexFunc(found.Ports, func(p state.PortRecord) bool { return p.Identity == port.Identity() })
		if len(steps) == 0 || i < 0 {
			continue
		}
		written = append(written, found.Ports[i])
		o.addProblems(notRestored(port.Name, noUndo(steps))...)
		if !setting.Disruptive(steps) {
			terms.Reverses = append(terms.Reverses, port.Identity())
		}
	}
	h, err := host.Scan(ctx, c.host.Kernel)
	if err != nil {
		return false, err
	}
	back, skipped := planBack(h, written, c.runner.Doubts)
	o.addProblems(skipped...)
	runner := &Runner{Store: c.store, Terms: terms, Doubts: c.runner.Doubts, BondWait: bondWait}
	results = runner.Run(ctx, plan.Decide(back, plan.Observe(back.Diffs), terms))
	return o.addRestored(results), nil
}

// tried gives the steps that were made or attempted on the way to the goal.
func (r *PortResult) tried() []setting.Step {
	steps := slices.Clone(r.Made)
	for _, failure := range r.Failures {
		if failure.Attempted != nil {
			steps = append(steps, *failure.Attempted)
		}
	}
	return steps
}
