package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/roce-host/roce-host/agent/apply"
	"github.com/roce-host/roce-host/agent/finding"
	"github.com/roce-host/roce-host/agent/host"
	"github.com/roce-host/roce-host/agent/report"
	"github.com/roce-host/roce-host/agent/text"
)

func dryRunFlag() cli.Flag {
	return &cli.BoolFlag{Name: "dry-run", Usage: "show what would change, and write nothing"}
}

func disruptFlag() cli.Flag {
	return &cli.BoolFlag{Name: "disrupt", Usage: "make disruptive steps on busy ports too, which can kill jobs"}
}

func planFlags() []cli.Flag {
	return []cli.Flag{
		disruptFlag(),
		&cli.BoolFlag{Name: "save", Usage: "also install the policy for the service and the next boot"},
		&cli.BoolFlag{Name: "defer", Usage: "do what is harmless now, and leave the rest for the next boot; implies --save"},
		&cli.BoolFlag{Name: "ignore-switch", Usage: "go ahead even if the switch contradicts the policy"},
		lldpFlag(), jsonFlag(), strictFlag(),
	}
}

func applyCommand() *cli.Command {
	return &cli.Command{
		Name: "apply", Usage: "make the ports match a policy, and read every write back", ArgsUsage: "[POLICY]",
		Flags:  append([]cli.Flag{dryRunFlag()}, planFlags()...),
		Action: func(c *cli.Context) error { return applyPolicy(c, c.Bool("dry-run")) },
	}
}

func planCommand() *cli.Command {
	return &cli.Command{
		Name: "plan", Usage: "show what apply would change, with disruptive steps marked", ArgsUsage: "[POLICY]",
		Flags:  planFlags(),
		Action: func(c *cli.Context) error { return applyPolicy(c, true) },
	}
}

func rollbackCommand() *cli.Command {
	return &cli.Command{
		Name: "rollback", Usage: "restore what the last apply had found, the saved policy included",
		Flags:  []cli.Flag{dryRunFlag(), disruptFlag(), jsonFlag(), strictFlag()},
		Action: rollBack,
	}
}

func applyPolicy(c *cli.Context, dryRun bool) error {
	p, err := loadPolicy(c)
	if err != nil {
		return err
	}
	options := apply.Options{
		DryRun: dryRun, Disrupt: c.Bool("disrupt"), IgnoreSwitch: c.Bool("ignore-switch"), Save: c.Bool("save"), Defer: c.Bool("defer"),
	}
	if options.Disrupt && options.Defer {
		return badUsage("give --disrupt or --defer, not both")
	}
	return withKernel(func(k *host.Kernel) error {
		// Listening can take half a minute, so it comes before the lock.
		uplinks, err := openUplinks(c, k, p)
		if err != nil {
			return err
		}
		options.Switch = uplinks.Check
		return change(c, p.SHA256, options, func(s *apply.Store) (*apply.Outcome, error) { return s.Apply(k, p, options) })
	})
}

func rollBack(c *cli.Context) error {
	if _, err := arguments(c, 0, 0); err != nil {
		return err
	}
	options := apply.Options{DryRun: c.Bool("dry-run"), Disrupt: c.Bool("disrupt")}
	return withKernel(func(k *host.Kernel) error {
		return change(c, "", options, func(s *apply.Store) (*apply.Outcome, error) { return s.Rollback(k, options) })
	})
}

// change runs under the lock, and prints once that is released: a stalled pipe must not stall the service.
func change(c *cli.Context, policyHash string, options apply.Options, run func(*apply.Store) (*apply.Outcome, error)) error {
	store, unlock := apply.SystemStore(), func() {}
	if !options.DryRun {
		ctx, cancel := context.WithTimeout(c.Context, 10*time.Minute)
		defer cancel()
		var err error
		if unlock, err = store.Lock(ctx, func() { progress(c, "waiting for another roce-host to finish") }); err != nil {
			return err
		}
	}
	o, failed := run(store)
	unlock()
	if o == nil || failed != nil && !o.Changed {
		return failed
	}
	if err := printOutcome(c, policyHash, o, options.DryRun); failed != nil || err != nil {
		return errors.Join(failed, err)
	}
	switch {
	case o.Result == apply.Ambiguous:
		return &exitError{code: exitBadInput}
	case o.Result == apply.Stuck:
		return &exitError{code: exitUnfinished}
	case o.Result != apply.Done:
		return &exitError{code: exitDisagrees}
	case options.DryRun && !c.Bool("strict"):
		return nil
	}
	return verdict(o.Problems, c.Bool("strict"))
}

func printOutcome(c *cli.Context, policyHash string, o *apply.Outcome, dryRun bool) error {
	if c.Bool("json") {
		r := newReport(policyHash, o.Findings)
		r.Changes = &report.Changes{Changed: o.Changed, Steps: append([]report.Step{}, o.Steps...)}
		return report.JSON(c.App.Writer, r)
	}
	out := report.NewPrinter(c.App.Writer)
	out.Problems(slices.DeleteFunc(slices.Clone(o.Problems), func(f finding.Finding) bool { return f.Status == finding.Unsupported && o.Steps == nil }))
	if o.Result == apply.Done || o.Result == apply.Stuck || dryRun {
		out.Steps(o.Steps)
	}
	out.Line("%s", conclusion(o, dryRun, c.Command.Name == "rollback"))
	return out.Flush()
}

func conclusion(o *apply.Outcome, dryRun, rollback bool) string {
	made := slices.DeleteFunc(slices.Clone(o.Steps), func(s report.Step) bool { return s.Held })
	ports := text.Count(len(text.GroupBy(made, func(s report.Step) string { return s.Port })), "port")
	var line string
	switch {
	case o.Result == apply.Undone:
		return "A write failed, and all that had been changed is restored."
	case o.Result == apply.Stuck:
		return "Not everything could be restored. The undo record is kept for roce-host rollback."
	case o.Result != apply.Done:
		if line = "Refused: nothing was changed."; dryRun {
			line = "This would be refused."
		}
		if o.Contradicted {
			line += " To go ahead of the switch, add --ignore-switch."
		}
		return line
	case len(made) == 0 && rollback:
		line = "No port to roll back."
	case len(made) == 0:
		line = "No port to change."
	case dryRun:
		line = fmt.Sprintf("Would make %s on %s.", text.Count(len(made), "change"), ports)
	case rollback:
		line = fmt.Sprintf("Rolled back %s on %s.", text.Count(len(made), "change"), ports)
	default:
		line = fmt.Sprintf("Made and read back %s on %s.", text.Count(len(made), "change"), ports)
	}
	if held := len(o.Steps) - len(made); held > 0 {
		line += fmt.Sprintf(" Left for the next boot: %d.", held)
	}
	switch {
	case o.Saved && dryRun:
		line += " The saved policy would be replaced."
	case o.Saved && rollback:
		line += " The saved policy is as it was."
	case o.Saved:
		line += " The policy is saved."
		if service, _ := apply.SystemStore().Service(); service == nil {
			line += " The service is not running: systemctl restart roce-host."
		}
	}
	return line
}
