package setting

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/roce-host/roce-host/agent/finding"
	"github.com/roce-host/roce-host/agent/host"
	"github.com/roce-host/roce-host/agent/policy"
)

// State is the values of some of a port's settings, as the undo record keeps them.
type State map[finding.ID]json.RawMessage

// A Goal is where a port should be: as a policy's group says, or else at a saved State.
type Goal struct {
	Group *policy.Group
	Saved State
	// Thorough also reads what no write depends on: the GID table, the active MTU, the neighbours.
	Thorough bool
	// Leave has the settings that are judged, but for now not written.
	Leave map[finding.ID]bool
}

// A Diff is how a port differs from a Goal, and the steps that close the gap.
type Diff struct {
	Port     *host.Port
	Goal     Goal
	Steps    []Step
	Verdicts []Verdict

	planned *planner
}

// Compare reads the port and plans its steps. It writes nothing.
func Compare(port *host.Port, goal Goal, doubts Doubts) *Diff {
	p := newPlanner(port, goal.Group, doubts)
	p.thorough, p.leave = goal.Thorough, goal.Leave
	d := &Diff{Port: port, Goal: goal, planned: p}
	if goal.Group == nil {
		d.Verdicts = p.restore(goal.Saved)
	} else {
		asFound := *p
		asFound.predicted, asFound.doubts = nil, maps.Clone(p.doubts)
		d.Verdicts = asFound.judgeAll(p.follow())
	}
	d.Steps = p.steps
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

// restore plans the way back to saved. Control returns to the firmware last,
// since the host cannot write DCB after that.
func (p *planner) restore(saved State) (failures []Verdict) {
	order, firmwareKeeps := p.settings, false
	var control dcbxControl
	if json.Unmarshal(saved[finding.ID(keyDCBX)], &control) == nil && control.Owner == policy.Firmware {
		order = append(slices.Clone(order[1:]), order[0])
		firmwareKeeps = keyDCBX.orZero(p).Owner == policy.Firmware
	}
	clearRejectedETS(p)
	for _, s := range order {
		value, wasChanged := saved[s.id()]
		if !wasChanged || s.about().dcb && firmwareKeeps || p.leave[s.id()] {
			continue
		}
		if err := s.planRestore(p, value); err != nil {
			failures = append(failures, Verdict{Outlook: Blocking, Finding: finding.Finding{
				ID: s.id(), Port: p.Name, Status: finding.Fail, Message: fmt.Sprintf("%s cannot be restored: %v", s.about().name, err),
			}})
		}
	}
	return failures
}

// Before is what the port has now, of every setting that the steps may change.
func (d *Diff) Before() State {
	before := State{}
	for id := range d.planned.predicted {
		// Values are numbers, strings, and structs and maps of them, which always encode.
		before[id], _ = json.Marshal(d.planned.found[id].value)
	}
	return before
}

// UndoneBy names a setting that the steps change and that group would change again, if there is one.
func (d *Diff) UndoneBy(group *policy.Group) (finding.ID, bool) {
	after := newPlanner(d.Port, group, nil)
	after.found, after.predicted = d.planned.found, maps.Clone(d.planned.predicted)
	after.follow()
	for _, again := range after.steps {
		if slices.ContainsFunc(d.Steps, func(s Step) bool { return s.Settles() == again.Settles() }) {
			return again.Setting, true
		}
	}
	return "", false
}

// A Value is one setting of a port, for show.
type Value struct {
	ID     finding.ID
	Text   string
	Status finding.Status // Pass if it was read, or else Unknown or Unsupported, and Text is why
}

// Values reads every setting that the port has.
func Values(port *host.Port) (values []Value) {
	p := newPlanner(port, nil, nil)
	for _, s := range p.settings {
		value, err := p.value(s.id())
		switch {
		case isAbsent(err):
			values = append(values, Value{s.id(), err.Error(), finding.Unsupported})
		case err != nil:
			values = append(values, Value{s.id(), whyUnread(err), finding.Unknown})
		case s.about().policy == "roce.vlan" && len(port.VLANs()) == 0:
		default:
			values = append(values, Value{s.id(), s.describe(value), finding.Pass})
		}
	}
	return values
}

// Adopt returns a group, without its match, that describes the port as it is.
func Adopt(port *host.Port, name string) *policy.Group {
	g := policy.NewGroup(name)
	switch scopeOf(port) {
	case onIPoIB:
		g = &policy.Group{Name: name, IPoIB: "datagram"}
	case onVF:
		g.Match.Function = policy.VF
	default:
		// What is left of these where the NIC has no DCB.
		g.PFC, g.ETS, g.Pause = 0, nil, policy.PauseKeep
	}
	p := newPlanner(port, nil, nil)
	// The ToS says which DSCP is RoCE's, and that which priority: all else builds on them.
	adoptMarking(p, g)
	for _, s := range p.settings {
		s.adoptInto(p, g)
	}
	return g
}
