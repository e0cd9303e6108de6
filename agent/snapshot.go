package agent

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/roce-host/roce-host/agent/apply"
	"github.com/roce-host/roce-host/agent/finding"
	"github.com/roce-host/roce-host/agent/policy"
	"github.com/roce-host/roce-host/agent/report"
	"github.com/roce-host/roce-host/agent/text"
)

// A Snapshot is how the last pass left things. It never changes.
type Snapshot struct {
	Policy   *policy.Policy // nil while idle
	At       time.Time      // zero before the first pass
	Findings []finding.Finding
	Held     []report.Step
	Repairs  map[Repair]uint64 // since the service started
}

// A Repair is what the service counts its writes by.
type Repair struct {
	Port    string
	Setting finding.ID
}

// Snapshot never waits for a pass, and may be called from any goroutine.
func (s *Service) Snapshot() *Snapshot { return s.snapshot.Load() }

func (s *Service) publish(findings []finding.Finding, ports int) {
	present := map[string]bool{}
	for _, f := range findings {
		present[f.Port] = true
	}
	maps.DeleteFunc(s.counts, func(r Repair, _ uint64) bool { return !present[r.Port] })
	next := &Snapshot{Policy: s.Policy, At: time.Now(), Findings: findings, Repairs: maps.Clone(s.counts)}
	for _, m := range s.ports {
		next.Held = append(next.Held, m.held...)
	}
	s.log.changes(s.snapshot.Swap(next).Findings, findings)
	if status := next.status(ports, s.Path); status != s.status {
		s.status = status
		notify("STATUS=" + text.Escape(status))
	}
	if err := s.announce(findings); err != nil {
		s.log.errors("the other commands cannot be told the service's state", err)
	}
}

func (s *Snapshot) status(ports int, path string) string {
	if s.Policy == nil {
		return "idle: there is no policy at " + path
	}
	status := "keeping " + text.Count(ports, "port")
	if len(s.Held) > 0 {
		status += "; " + text.Count(len(s.Held), "step") + " held"
	}
	var failing []string
	for _, f := range s.Findings {
		if f.Status == finding.Fail {
			failing = append(failing, string(f.ID))
		}
	}
	if failing != nil {
		status += fmt.Sprintf("; failing: %s", text.Fold(failing))
	}
	return status
}

// announce tells the other commands what is in force, when that has changed.
func (s *Service) announce(findings []finding.Finding) error {
	next := apply.Service{
		PolicyPath: s.Path, Generation: s.generation, Heard: s.uplinks.published(),
		Rivals: slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return f.ID != idOwner }),
	}
	if s.Policy != nil {
		next.Policy = s.Policy.Source
	}
	if reflect.DeepEqual(next, s.announced) {
		return nil
	}
	if err := s.Store.Announce(next); err != nil {
		return err
	}
	s.announced = next
	return nil
}
