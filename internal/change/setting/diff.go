package setting

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
)

// A State has the values of some of a port's settings, in the form in which they are stored.
type State map[finding.ID]json.RawMessage

// A Goal is where a port should be: as a policy's group says, or else at a saved State.
type Goal struct {
	Group *policy.Group
	Saved State
	// InForce has the values that take the place of the group's, in each bundle whose change was deferred.
	InForce State
	// Thorough also reads what no write depends on: the GID table, the active MTU, the neighbours.
	Thorough bool
	// Leave has the settings that are judged, but for now not written.
	Leave map[finding.ID]bool

	// waitsOn keeps all of InForce in force, even in a bundle that reads as the group wants it.
	waitsOn bool
}

// Leaving returns the goal with one more setting that is not to be written.
func (g Goal) Leaving(id finding.ID) Goal {
	leave := map[finding.ID]bool{id: true}
	maps.Copy(leave, g.Leave)
	g.Leave = leave
	return g
}

// A Diff is how a port differs from a Goal, and the steps that close the gap.
type Diff struct {
	Port     *host.Port
	Goal     Goal
	Steps    []Step // in the order of writing, which keeps each bundle together
	Verdicts []Verdict

	// Deferred has the steps that the group asks for, but that wait while Goal.InForce holds.
	Deferred []Step
	// InForce is Goal.InForce without the bundles in which the port has reached its group's values.
	InForce State
	// LosesFlowControl says that the steps would leave the port with neither pause nor PFC, against the goal's wish.
	LosesFlowControl bool

	planned *planner
}

// Compare reads the port and plans its steps. It writes nothing.
func Compare(port *host.Port, goal Goal, doubts Doubts) *Diff {
	return compare(port, goal, doubts, readings{})
}

// Again compares the port once more, after writes. What was deferred stays so, since the way to the values in force
// can lead through those of the policy.
func (d *Diff) Again(doubts Doubts) *Diff {
	goal := d.Goal
	goal.InForce, goal.waitsOn = d.InForce, true
	return Compare(d.Port, goal, doubts)
}

// compare takes the settings in found as they are, and adds those that it reads.
func compare(port *host.Port, goal Goal, doubts Doubts, found readings) *Diff {
	d := planSteps(port, goal, doubts, found)
	writesPause := func(s Step) bool { return s.Writes == finding.ID(keyPause) }
	if d.LosesFlowControl && slices.ContainsFunc(d.Steps, writesPause) {
		d = planSteps(port, goal.Leaving(finding.ID(keyPause)), doubts, found)
		d.Goal = goal
		d.explainKeptPause()
	}
	if len(goal.InForce) > 0 {
		d.keepInForce(doubts)
	}
	slices.SortStableFunc(d.Steps, func(a, b Step) int { return a.Bundle.place() - b.Bundle.place() })
	return d
}

func planSteps(port *host.Port, goal Goal, doubts Doubts, found readings) *Diff {
	p := newPlanner(port, goal.Group, doubts)
	p.thorough, p.leave, p.found = goal.Thorough, goal.Leave, found
	d := &Diff{Port: port, Goal: goal, planned: p}
	asFound := *p
	asFound.predicted, asFound.doubts = nil, maps.Clone(p.doubts)
	if goal.Group == nil {
		d.Verdicts = p.restore(goal.Saved)
	} else {
		d.Verdicts = asFound.judgeAll(p.follow())
	}
	d.Steps = p.steps
	d.LosesFlowControl = goal.wantsFlowControl() && !p.hasFlowControl() && asFound.hasFlowControl()
	return d
}

// follow plans the steps of the policy, and returns what stands in their way.
func (p *planner) follow() map[finding.ID]error {
	obstacles := map[finding.ID]error{}
	if p.group.VerifyOnly {
		return obstacles
	}
	if p.group.DCBX == policy.Host {
		clearRejectedETS(p)
	}
	for _, s := range p.settings {
		if p.asks(s.about()) && !p.onlyVerifies(s.about()) && !p.leave[s.id()] {
			if err := s.planPolicy(p); err != nil {
				obstacles[s.id()] = err
			}
		}
	}
	return obstacles
}

func (p *planner) asks(t *traits) bool {
	if t.dcb && p.group.DCBX == policy.Firmware && t.policy != "pfc" && !p.group.Gives(t.policy) {
		return false
	}
	return t.asked == nil || t.asked(p.group)
}

func (p *planner) onlyVerifies(t *traits) bool {
	return p.group.VerifyOnly || t.dcb && p.group.DCBX == policy.Firmware
}

// restore plans the way back to saved, and returns a verdict for each setting that has no such way.
func (p *planner) restore(saved State) (failures []Verdict) {
	order, firmwareKeeps := p.settings, false
	if keyDCBX.storedIn(saved).Owner == policy.Firmware {
		// Control returns to the firmware last, since the host cannot write DCB after that.
		control := p.definition(finding.ID(keyDCBX))
		order = slices.DeleteFunc(slices.Clone(order), func(s definition) bool { return s == control })
		order = append(order, control)
		firmwareKeeps = keyDCBX.orZero(p).Owner == policy.Firmware
	}
	clearRejectedETS(p)
	for _, s := range order {
		value, wasChanged := saved[s.id()]
		if !wasChanged || s.about().dcb && firmwareKeeps || p.leave[s.id()] {
			continue
		}
		if err := s.planRestore(p, value); err != nil {
			failures = append(failures, Verdict{Handling: Blocking, Bundle: s.about().bundle, Finding: finding.Finding{
				ID: s.id(), Port: p.Name, Status: finding.Fail,
				Message: fmt.Sprintf("%s cannot be restored: %v", s.about().name, err),
			}})
		}
	}
	return failures
}

// storedIn gives the setting's value in a State, or the zero value if it has none that can be read.
func (k key[T]) storedIn(state State) (value T) {
	_ = json.Unmarshal(state[finding.ID(k)], &value)
	return value
}

// stored gives a value as a State has it. Values are numbers, strings, and structs and maps of them, which always encode.
func stored(value any) json.RawMessage {
	encoded, _ := json.Marshal(value)
	return encoded
}

// Before is what the port has now, of every setting that the steps may change.
func (d *Diff) Before() State {
	before := State{}
	for id := range d.planned.predicted {
		before[id] = stored(d.planned.found[id].value)
	}
	return before
}

// StepsOf gives the steps of one bundle.
func (d *Diff) StepsOf(bundle Bundle) []Step {
	first := 0
	for first < len(d.Steps) && d.Steps[first].Bundle != bundle {
		first++
	}
	end := first
	for end < len(d.Steps) && d.Steps[end].Bundle == bundle {
		end++
	}
	return d.Steps[first:end]
}

// VerdictOf returns the verdict of a step's setting, which it adds if the setting has had none.
func (d *Diff) VerdictOf(step *Step) *Verdict {
	i := slices.IndexFunc(d.Verdicts, func(v Verdict) bool { return v.ID == step.Setting })
	if i < 0 {
		i = len(d.Verdicts)
		d.Verdicts = append(d.Verdicts, Verdict{
			Bundle: step.Bundle, Finding: finding.Finding{ID: step.Setting, Port: d.Port.Name},
		})
	}
	return &d.Verdicts[i]
}

// UndoneBy names a setting that the steps change and that another goal would change again, if there is one.
func (d *Diff) UndoneBy(other Goal) (finding.ID, bool) {
	afterwards := maps.Clone(d.planned.found)
	for id, value := range d.planned.predicted {
		afterwards[id] = reading{value: value}
	}
	for _, again := range compare(d.Port, other, nil, afterwards).Steps {
		if slices.ContainsFunc(d.Steps, func(s Step) bool { return s.Writes == again.Writes }) {
			return again.Setting, true
		}
	}
	return "", false
}
