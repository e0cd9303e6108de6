package agent

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/roce-host/roce-host/agent/finding"
	"github.com/roce-host/roce-host/agent/host"
	"github.com/roce-host/roce-host/agent/plan"
	"github.com/roce-host/roce-host/agent/policy"
	"github.com/roce-host/roce-host/agent/report"
	"github.com/roce-host/roce-host/agent/setting"
)

const (
	rivalUndos  = 3
	rivalWindow = 10 * time.Minute
	firstTruce  = 10 * time.Minute
	firstRetry  = time.Second
	longestWait = time.Hour

	// recheck is how often a port that waits is asked again: the end of a job sends no event.
	recheck = 5 * time.Second
)

// portMemory is what the service knows of one port, until its driver recreates it.
type portMemory struct {
	device   *host.Device
	carrier  int  // the index of its bond, or its own
	vlan     int  // the index of the netdev that RoCE runs on
	judged   bool // it has been through a pass, so what is not pending has been seen right
	settings map[finding.ID]*settingMemory
	findings []finding.Finding
	held     []report.Step
	due      time.Time // of its next pass, events aside; zero if none
	late     bool      // it waits for a VLAN or an RDMA device
}

type settingMemory struct {
	pending bool // it was not right at the end of the last pass
	undone  []time.Time

	leaveUntil time.Time
	delay      time.Duration    // of the last retry
	truce      time.Duration    // the last one with a rival
	why        *finding.Finding // it is being left
}

func (m *portMemory) of(id finding.ID) *settingMemory {
	if m.settings[id] == nil {
		m.settings[id] = &settingMemory{}
	}
	return m.settings[id]
}

// meet starts afresh on the settings of an RDMA device or a VLAN that has been recreated.
func (m *portMemory) meet(port *host.Port, id policy.VLANID) (isNew func(finding.ID) bool) {
	vlan := 0
	if link := port.RoCELink(id); link != nil {
		vlan = link.Index
	}
	newPort, newVLAN := !m.judged, vlan != m.vlan
	newDevice := m.device == nil || port.RDMA == nil || m.device.DeviceIndex != port.RDMA.DeviceIndex
	m.device, m.carrier, m.vlan = port.RDMA, port.Carrier().Index, vlan
	isNew = func(id finding.ID) bool {
		return newPort || newDevice && setting.OfDevice(id) || newVLAN && ofVLAN(id)
	}
	maps.DeleteFunc(m.settings, func(id finding.ID, _ *settingMemory) bool { return isNew(id) })
	return isNew
}

func ofVLAN(id finding.ID) bool { return id == "vlan.mtu" || id == "vlan.egress" }

// leave gives the settings that are not to be written now.
func (m *portMemory) leave(now time.Time) map[finding.ID]bool {
	left := map[finding.ID]bool{}
	for id, s := range m.settings {
		if now.Before(s.leaveUntil) {
			left[id] = true
		} else {
			s.why, s.leaveUntil = nil, time.Time{}
		}
	}
	return left
}

// wasUndone notes drift of a setting, and reports whether it is now taken for a rival's doing.
func (s *settingMemory) wasUndone(now time.Time) bool {
	if s.pending {
		return false
	}
	s.pending = true
	s.undone = append(slices.DeleteFunc(s.undone, func(t time.Time) bool { return now.Sub(t) > rivalWindow }), now)
	if len(s.undone) < rivalUndos {
		return false
	}
	s.truce = min(max(2*s.truce, firstTruce), longestWait)
	s.undone, s.leaveUntil = nil, now.Add(s.truce)
	return true
}

func (s *settingMemory) failed(now time.Time, f finding.Finding) {
	s.delay = min(max(2*s.delay, firstRetry), longestWait)
	f.Message += fmt.Sprintf("; it is tried again after %s", s.delay)
	s.leaveUntil, s.why = now.Add(s.delay), &f
}

// settle notes how a pass left the port.
func (m *portMemory) settle(after *setting.Diff, holds plan.Holds, now time.Time) {
	m.judged, m.due = true, time.Time{}
	soonest := func(t time.Time) {
		if m.due.IsZero() || t.Before(m.due) {
			m.due = t
		}
	}
	pending := maps.Clone(after.Goal.Leave)
	for _, step := range after.Steps {
		pending[step.Settles()] = true
		if !holds[step.Bundle].Deferred {
			soonest(now.Add(recheck))
		}
	}
	for _, v := range after.Verdicts {
		pending[v.ID] = pending[v.ID] || v.Status == finding.Fail
		if v.Outlook == setting.Waiting {
			soonest(now.Add(recheck)) // configfs comes with no event
		}
	}
	for id, isPending := range pending {
		if isPending {
			m.of(id)
		}
	}
	for id, s := range m.settings {
		if s.pending = pending[id]; !s.pending {
			s.delay = 0
		}
		if !s.leaveUntil.IsZero() {
			soonest(s.leaveUntil)
		}
	}
}

// explain puts the reasons for which settings are being left in place of their plain findings.
func (m *portMemory) explain(port string, findings []finding.Finding) []finding.Finding {
	var rival *finding.Finding
	for _, id := range slices.Sorted(maps.Keys(m.settings)) {
		why := m.settings[id].why
		if why == nil {
			continue
		}
		why.Port = port
		if i := slices.IndexFunc(findings, func(f finding.Finding) bool { return f.ID == why.ID }); why.ID == idOwner {
			rival = why
		} else if i >= 0 && findings[i].Status == finding.Fail {
			findings[i].Message = why.Message
		}
	}
	if rival != nil {
		findings = append(findings, *rival)
	}
	return findings
}
