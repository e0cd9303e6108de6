package apply

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/agent/finding"
	"github.com/roce-host/roce-host/agent/host"
	"github.com/roce-host/roce-host/agent/plan"
	"github.com/roce-host/roce-host/agent/policy"
	"github.com/roce-host/roce-host/agent/setting"
	"github.com/roce-host/roce-host/agent/uplink"
)

// A Service is what a running service tells the other commands.
type Service struct {
	PID     int    `json:"pid"`
	Started string `json:"started"` // tells the process from a later one with its id

	PolicyPath string `json:"policy_path"`
	Policy     []byte `json:"policy"` // the one in force; nil while idle
	Generation uint64 `json:"generation"`

	Rivals []finding.Finding `json:"rivals,omitempty"`
	Heard  uplink.Heard      `json:"heard,omitempty"`
}

// startTime is field 22 of the process's stat, or empty if it has ended.
func startTime(pid int) string {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) < 20 || fields[0] == "Z" {
		return ""
	}
	return fields[19]
}

// Announce publishes this process as the service.
func (s *Store) Announce(service Service) error {
	service.PID = os.Getpid()
	service.Started = startTime(service.PID)
	return save(s, serviceFile, service)
}

// Service gives the running service or nil, and says whether one has run since boot.
func (s *Store) Service() (running *Service, hasRun bool) {
	var service Service
	hasRun, err := load(s, serviceFile, &service)
	if !hasRun || err != nil || service.Started == "" || startTime(service.PID) != service.Started {
		return nil, hasRun
	}
	return &service, true
}

// nudge has the service adopt a policy that was just saved, without waiting for an event.
func (s *Store) nudge() {
	if service, _ := s.Service(); service != nil {
		_ = unix.Kill(service.PID, unix.SIGUSR1)
	}
}

// wouldUndo gives a finding for each port on which the running service would undo the steps.
// next is what will be saved by then, if that changes.
func (s *Store) wouldUndo(h *host.Host, diffs []*setting.Diff, next *Saved, fix string) (findings []finding.Finding) {
	service, _ := s.Service()
	if service == nil {
		return nil
	}
	source := service.Policy
	if generation, _ := s.Generation(); service.PolicyPath == s.PolicyPath && next != nil {
		source = next.Policy
	} else if service.PolicyPath == s.PolicyPath && generation != service.Generation {
		saved, _ := s.saved()
		source = saved.Policy
	}
	inForce, err := policy.Parse(service.PolicyPath, source)
	if source == nil || err != nil {
		return nil
	}
	groups := map[*host.Port]*policy.Group{}
	for _, m := range plan.Match(h, inForce).Members {
		groups[m.Port] = m.Group
	}
	for _, d := range diffs {
		if group := groups[d.Port]; group != nil {
			if id, undone := d.UndoneBy(group); undone {
				findings = append(findings, finding.Finding{
					ID: "owner", Port: d.Port.Name, Status: finding.Fail, Fix: fix,
					Message: fmt.Sprintf("the running service keeps %s applied, and would undo the change of %s", service.PolicyPath, id),
				})
			}
		}
	}
	return findings
}
