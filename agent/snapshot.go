package agent

import (
	"maps"
	"reflect"
	"slices"
	"strings"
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
	Rejected error          // why the file is not the policy in force, if it was found invalid
	Ports    int
	At       time.Time // zero before the first pass
	Findings []finding.Finding
	Held     []report.Step
	Repairs  map[Repair]uint64 // since the service started
	// Superseded is closed when there is a later Snapshot.
	Superseded chan struct{}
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
	next := &Snapshot{
		Policy: s.Policy, Rejected: s.rejected, Ports: ports, At: time.Now(),
		Findings: findings, Repairs: maps.Clone(s.counts), Superseded: make(chan struct{}),
	}
	for _, m := range s.ports {
		next.Held = append(next.Held, m.held...)
	}
	slices.SortStableFunc(next.Held, func(a, b report.Step) int { return text.Compare(a.Port, b.Port) })
	last := s.snapshot.Swap(next)
	close(last.Superseded)
	s.log.changes(last.Findings, findings)
	s.systemd.report(next.status(s.Path))
	s.log.trouble("the other commands cannot be told the service's state", s.announce(findings))
}

func (s *Snapshot) status(path string) string {
	status := "keeping " + text.Count(s.Ports, "port")
	if s.Policy == nil {
		status = "idle, with no policy"
	}
	if s.Rejected != nil {
		status += "; " + path + " is invalid, and was passed over"
	}
	if len(s.Held) > 0 {
		status += "; " + text.Count(len(s.Held), "step") + " held"
	}
	var failing []string
	for _, f := range s.Findings {
		if f.Status == finding.Fail && !slices.Contains(failing, string(f.ID)) {
			failing = append(failing, string(f.ID))
		}
	}
	if failing != nil {
		status += "; failing: " + strings.Join(failing, ", ")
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
