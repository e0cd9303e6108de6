package agent

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/roce-host/roce-host/internal/change/setting"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
)

// A setting that is undone rivalUndos times within rivalWindow is left to its rival, at first for firstBackoff.
const (
	rivalUndos   = 3
	rivalWindow  = 10 * time.Minute
	firstBackoff = 10 * time.Minute
)

// leftToRivals gives the settings that are not to be written now.
func (m *portMemory) leftToRivals(now time.Time) map[finding.ID]bool {
	left := map[finding.ID]bool{}
	for id, s := range m.settings {
		if now.Before(s.leftUntil) {
			left[id] = true
		} else {
			s.leftUntil = time.Time{}
		}
	}
	return left
}

// watchForRivals notes the port's drift, and reports whether some of it is now taken for a rival's doing.
func (m *portMemory) watchForRivals(d *setting.Diff) (found bool) {
	for _, step := range d.Steps {
		if !m.judged || m.recreated(step.Writes) {
			continue
		}
		if s := m.of(step.Writes); s.wasUndone(time.Now()) {
			s.rival, found = rivalFinding(&step, s.backoff), true
		}
	}
	return found
}

// rivalOf gives the finding of one setting that is left to a rival, if any is.
func (m *portMemory) rivalOf(port *host.Port) []finding.Finding {
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(m.settings))) {
		if s := m.settings[id]; !s.leftUntil.IsZero() {
			s.rival.Port = port.Name // It may have been renamed since.
			return []finding.Finding{s.rival}
		}
	}
	return nil
}

// wasUndone notes drift of a setting, and reports whether that was once too often.
func (s *settingMemory) wasUndone(now time.Time) bool {
	if s.pending {
		return false
	}
	s.pending = true
	s.undone = slices.DeleteFunc(s.undone, func(t time.Time) bool { return now.Sub(t) > rivalWindow })
	s.undone = append(s.undone, now)
	if len(s.undone) < rivalUndos {
		return false
	}
	s.backoff = min(max(2*s.backoff, firstBackoff), longestWait)
	s.undone, s.leftUntil = nil, now.Add(s.backoff)
	return true
}

// rivalFinding names whoever is likely to be undoing the step's setting.
func rivalFinding(step *setting.Step, backoff time.Duration) finding.Finding {
	suspects := []string{"lldpad", "ladvd", "mlnx_qos"}
	rival, fix := "a script or timer, or the NIC's firmware", "find it and stop it"
	if step.Writes == "mtu" || setting.OfVLAN(step.Writes) {
		suspects = []string{"NetworkManager", "systemd-network", "wickedd", "dhclient"}
		rival = "a network manager or a script"
	}
	processes, _ := step.Port.Host.Processes()
	isSuspect := func(p host.Process) bool { return slices.Contains(suspects, p.Name) }
	if i := slices.IndexFunc(processes, isSuspect); i >= 0 {
		rival = fmt.Sprintf("%s (pid %d)", processes[i].Name, processes[i].PID)
		fix = fmt.Sprintf("stop %s, or make its configuration agree with the policy", processes[i].Name)
	}
	return finding.Finding{
		ID: finding.Owner, Port: step.Port.Name, Status: finding.Fail,
		Message: fmt.Sprintf(
			"%s was undone %d times in %.0f minutes, probably by %s; it is left alone for %.0f minutes",
			step.Setting, rivalUndos, rivalWindow.Minutes(), rival, backoff.Minutes()),
		Fix: fix + "; then systemctl reload roce-host",
	}
}
