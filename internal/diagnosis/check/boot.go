package check

import (
	"path/filepath"
	"slices"

	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
)

const ownUnit = "roce-host.service"

// HasServiceUnit reports whether our own systemd unit is installed.
func HasServiceUnit(h *host.Host) bool {
	return (&machine{Host: h}).systemdFiles("system/"+ownUnit) != nil
}

// readEnabledUnits gives nil unless the service is installed: a host without it has chosen another way to apply at boot.
func (m *machine) readEnabledUnits() (units []string) {
	if !m.writesPorts() || !HasServiceUnit(m.Host) {
		return nil
	}
	for _, link := range m.glob("etc/systemd/system/*.wants/*", "etc/systemd/system/*.requires/*", "usr/lib/systemd/system/multi-user.target.wants/*") {
		units = append(units, filepath.Base(link))
	}
	return append(units, "default.target")
}

func persistence(m *machine) []verdict {
	enabled := m.enabledUnits()
	const lost = "so the next reboot or driver reload leaves the ports at their defaults"
	switch {
	case enabled == nil:
		return nil
	case !m.has(policy.DefaultPath):
		return []verdict{warn("no policy is saved, %s", lost).fix("roce-host apply --save %s && systemctl enable --now roce-host", quote(m.policy.Path))}
	case !slices.Contains(enabled, ownUnit):
		return []verdict{warn("%s is not enabled, %s", ownUnit, lost).fix("systemctl enable --now roce-host")}
	}
	return []verdict{pass()}
}

// bootOrder finds the services that open RDMA once, as they start, and do not wait for ours.
func bootOrder(m *machine) []verdict {
	enabled := m.enabledUnits()
	if !slices.Contains(enabled, ownUnit) {
		return nil
	}
	own, err := m.readWithDropIns("system/" + ownUnit)
	if err != nil {
		return []verdict{unread(ownUnit, err)}
	}
	verdicts := []verdict{pass()}
	for _, name := range []string{"nvmet", "nvmf-autoconnect", "lnet", "beegfs-client", "beegfs-meta", "beegfs-storage", "gpfs", "slurmd", "kubelet"} {
		name += ".service"
		if !slices.Contains(enabled, name) || slices.Contains(own.words("Unit", "Before"), name) {
			continue
		}
		theirs, err := m.readWithDropIns("system/" + name)
		waitsForUs := func(unit string) bool { return unit == ownUnit || slices.Contains(own.words("Unit", "Before"), unit) }
		if err != nil {
			verdicts = append(verdicts, unread(name, err))
		} else if !slices.ContainsFunc(theirs.words("Unit", "After"), waitsForUs) {
			verdicts = append(verdicts, warn("%s may start before the RoCE ports are ready", name).fix("%s", addDropIn(name, "roce-host", "Unit", "After="+ownUnit)))
		}
	}
	return verdicts
}
