package apply

import (
	"slices"
	"strings"

	"github.com/roce-host/roce-host/agent/finding"
	"github.com/roce-host/roce-host/agent/plan"
	"github.com/roce-host/roce-host/agent/report"
	"github.com/roce-host/roce-host/agent/setting"
)

// A Result is how a run ended.
type Result uint8

// The results.
const (
	Done      Result = iota // or, in a dry run, feasible
	Refused                 // nothing was written
	Ambiguous               // the same, because two groups claim one port
	Undone                  // a write failed, and all is as it was
	Stuck                   // a write failed, and so did the way back
)

// An Outcome is all that there is to say of a run.
type Outcome struct {
	Result  Result
	Changed bool
	Saved   bool // the saved policy was replaced, or would be
	// Contradicted says that the switch is among the reasons for a refusal.
	Contradicted bool
	Steps        []report.Step
	Findings     []finding.Finding
	// Problems are the findings to act on: they leave out the drift that the steps are there to mend.
	Problems []finding.Finding
}

func (o *Outcome) addSteps(steps []setting.Step, holds plan.Holds) {
	o.Steps = append(o.Steps, ReportSteps(steps, holds)...)
}

// ReportSteps gives the steps as reports have them.
func ReportSteps(steps []setting.Step, holds plan.Holds) (reported []report.Step) {
	reported = slices.Grow(reported, len(steps))
	for i := range steps {
		step := &steps[i]
		reported = append(reported, report.Step{
			Port: step.Port.Name, Setting: step.Setting, From: step.From, To: step.To, Note: step.Note, Held: holds.Has(step),
			Disruptive: step.Disruptive(), Harm: strings.Join(step.Harms, ", "), LinkResets: step.Resets, NoUndo: step.NoUndo,
		})
	}
	return reported
}

func (o *Outcome) addProblems(findings ...finding.Finding) {
	o.Findings, o.Problems = append(o.Findings, findings...), append(o.Problems, findings...)
}

// addVerdicts takes findings, which are those of the verdicts.
func (o *Outcome) addVerdicts(verdicts []setting.Verdict, findings []finding.Finding) {
	o.Findings = append(o.Findings, findings...)
	for i, f := range findings {
		if verdicts[i].Outlook != setting.Repairable && f.Status != finding.Pass {
			o.Problems = append(o.Problems, f)
		}
	}
}

// review lists a port's steps with what holds them, and reports whether that refuses the run.
func (o *Outcome) review(d *setting.Diff, guard *plan.Guard, fix string) (holds plan.Holds, refused bool) {
	holds = guard.Holds(d)
	holds.Explain(d, fix)
	o.addSteps(d.Steps, holds)
	for _, hold := range holds {
		refused = refused || !hold.Deferred
	}
	return holds, refused
}
