package setting

import (
	"maps"
	"slices"

	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/host/driver"
	"github.com/roce-host/roce-host/internal/policy"
)

// Doubts says of some settings why their reading cannot be trusted until they are written again.
type Doubts map[finding.ID]string

type reading struct {
	value any
	err   error
}

// readings has the settings of one port that have been read so far.
type readings map[finding.ID]reading

// A planner plans one port's steps, each on what the one before leaves behind.
type planner struct {
	*host.Port
	group    *policy.Group // nil when saved values are restored
	settings []definition
	thorough bool
	leave    map[finding.ID]bool

	found     readings           // read when first needed
	predicted map[finding.ID]any // what the steps so far change
	doubts    Doubts
	steps     []Step
}

func newPlanner(port *host.Port, group *policy.Group, doubts Doubts) *planner {
	p := &planner{
		Port: port, group: group, settings: settingsOf(port),
		found: readings{}, predicted: map[finding.ID]any{}, doubts: Doubts{},
	}
	maps.Copy(p.doubts, doubts)
	return p
}

func (p *planner) definition(id finding.ID) definition {
	for _, s := range p.settings {
		if s.id() == id {
			return s
		}
	}
	return nil
}

func (p *planner) value(id finding.ID) (any, error) {
	if value, changed := p.predicted[id]; changed {
		return value, nil
	}
	r, seen := p.found[id]
	if !seen {
		if s := p.definition(id); s != nil {
			r.value, r.err = s.reading(p.Port)
		} else {
			r.err = unsupported("this kind of port has no %s", id)
		}
		p.found[id] = r
	}
	return r.value, r.err
}

// touch puts a setting in the undo record, since a step may change it on the side.
func (p *planner) touch(id finding.ID) {
	if value, err := p.value(id); err == nil {
		p.predicted[id] = value
	}
}

// get gives the value that the port will have after the steps so far.
func (k key[T]) get(p *planner) (T, error) {
	value, err := p.value(finding.ID(k))
	typed, _ := value.(T)
	return typed, err
}

// orZero is get, where a value that cannot be read does not matter.
func (k key[T]) orZero(p *planner) T {
	value, _ := k.get(p)
	return value
}

// becomes notes that the last step leaves the setting at value.
func (k key[T]) becomes(p *planner, value T) {
	if _, err := k.get(p); err == nil {
		p.predicted[finding.ID(k)] = value
	}
}

// step plans a write that takes the setting to a value, and its read-back.
func (k key[T]) step(p *planner, to T, step Step) {
	s := p.definition(finding.ID(k))
	from, _ := k.get(p)
	if step.Setting == "" {
		step.Setting, step.From, step.To = s.id(), s.describe(from), s.describe(to)
	}
	step.Port, step.Bundle, step.Writes = p.Port, s.about().bundle, s.id()
	step.definition, step.want = s, to
	if owner := s.about().owner; owner != nil && step.Shared == "" {
		step.Shared = owner(p.Port)
	}
	if s.about().dcb && p.Rules.KeepsPending {
		step.DoubtedIfFailed, step.NeedsReplan = append(step.DoubtedIfFailed, finding.ID(keyETS)), true
		p.touch(finding.ID(keyETS))
		p.touch(finding.ID(keyPFC))
	}
	if p.group == nil {
		step.NoUndo = "" // there is no undoing a rollback
	}
	if !p.Rules.Known() && !s.about().inKernel {
		step.Resets = max(step.Resets, 1) // Nobody has read what this driver does on a write.
	}
	if step.Resets > 0 {
		step.Harms = slices.Insert(step.Harms, 0, "can reset the link")
	}
	if p.steps == nil {
		p.steps = make([]Step, 0, 8) // enough for a cold port
	}
	p.steps = append(p.steps, step)
	delete(p.doubts, s.id())
	k.becomes(p, to)
}

// resets is 1 if a write of one of these kinds can reset the port's link.
func (p *planner) resets(kinds driver.Change) int {
	if p.Rules.Resets&kinds != 0 {
		return 1
	}
	return 0
}
