package agent

import (
	"fmt"
	"slices"
	"time"

	"github.com/roce-host/roce-host/agent/finding"
	"github.com/roce-host/roce-host/agent/host"
	"github.com/roce-host/roce-host/agent/setting"
)

const idOwner finding.ID = "owner"

// rivalFinding names whoever is likely to be undoing the step's setting.
func rivalFinding(step *setting.Step, truce time.Duration) *finding.Finding {
	suspects := []string{"lldpad", "ladvd", "mlnx_qos"}
	rival, fix := "a script or timer, or the NIC's firmware", "find it and stop it"
	if step.Settles() == "mtu" || ofVLAN(step.Settles()) {
		suspects = []string{"NetworkManager", "systemd-network", "wickedd", "dhclient"}
		rival = "a network manager or a script"
	}
	processes, _ := step.Port.Host.Processes()
	if i := slices.IndexFunc(processes, func(p host.Process) bool { return slices.Contains(suspects, p.Name) }); i >= 0 {
		rival = fmt.Sprintf("%s (pid %d)", processes[i].Name, processes[i].PID)
		fix = fmt.Sprintf("stop %s, or make its configuration agree with the policy", processes[i].Name)
	}
	return &finding.Finding{
		ID: idOwner, Port: step.Port.Name, Status: finding.Fail,
		Message: fmt.Sprintf("%s was undone %d times in %.0f minutes, probably by %s; it is left alone for %.0f minutes",
			step.Setting, rivalUndos, rivalWindow.Minutes(), rival, truce.Minutes()),
		Fix: fix + "; then systemctl reload roce-host",
	}
}
