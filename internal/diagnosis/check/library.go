package check

import (
	"slices"

	"github.com/roce-host/roce-host/internal/diagnosis/env"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/text"
)

// takenBy lists the RoCE ports under check that the library would use.
func (m *machine) takenBy(config *env.Config) []*checkedPort {
	return filter(m.ports, func(p *checkedPort) bool { return isRoCE(p) && config.Takes(p.RDMA) })
}

func judgeDevices(m *machine, config *env.Config) verdict {
	var checked []*host.Device
	for _, p := range filter(m.ports, isRoCE) {
		checked = append(checked, p.RDMA)
	}
	unknown, byPrefix := config.Misnamed(m.Host)
	taken := filter(m.Devices, config.Takes)
	meant := filter(taken, func(d *host.Device) bool {
		return slices.Contains(checked, d) && !slices.Contains(byPrefix, d.Device)
	})
	// Libraries pass over a device that is down.
	others := filter(taken, func(d *host.Device) bool { return d.Active && !slices.Contains(checked, d) })
	takesMeant, takesOthers := len(meant) > 0, len(others) > 0
	if !takesMeant {
		meant = checked
	}
	fix := config.SetCommand(config.Devices, config.List(meant))
	switch {
	case !takesMeant && !takesOthers && !config.AllowsTCP():
		return fail("%s takes no device that this host has", config.Devices).fix("%s", fix)
	case !takesMeant && len(filter(others, isActiveInfiniBand)) == len(others):
		return notApplicable() // The library has another fabric.
	case takesOthers && hasPolicy(m) && takesMeant:
		return fail("%s also takes %s, outside the policy", config.Devices, deviceNames(others)).fix("%s", fix)
	case takesOthers && (hasPolicy(m) || takesMeant):
		return warn("%s takes %s, which the other checks do not count among the RoCE ports",
			config.Devices, deviceNames(others)).fix("%s", fix)
	case byPrefix != nil:
		return warn("%s matches by prefix, so it also takes %s", config.Devices, text.Fold(byPrefix)).fix("%s", fix)
	case unknown != nil:
		return warn("%s names %s, which this host lacks", config.Devices, text.Fold(unknown)).fix("%s", fix)
	}
	return pass()
}

func deviceNames(devices []*host.Device) string {
	var names []string
	for _, d := range devices {
		names = append(names, d.Device)
	}
	return text.Fold(names)
}

// libraryFile finds the lines of the libraries' files that will not be read as their writer meant.
func libraryFile(m *machine) (verdicts []verdict) {
	for _, config := range m.libraries() {
		if config.Err != nil {
			verdicts = append(verdicts, unreadable(config.Path, config.Err))
		}
		for _, entry := range config.Entries {
			if entry.Flaw != "" {
				verdicts = append(verdicts,
					warn("%s will not read %s as it is meant: %s", config.Name, entry.Name, entry.Flaw).
						at(entry.Source).fix("%s", config.SetCommand(entry.Name, entry.Value)))
			}
		}
		verdicts = append(verdicts, pass())
	}
	return verdicts
}

// libraryDevices holds each library's list of devices against the RoCE ports under check.
func libraryDevices(m *machine) (verdicts []verdict) {
	for _, config := range m.libraries() {
		if list := config.Get(config.Devices); list.Value != "" {
			verdicts = append(verdicts, judgeDevices(m, config).at(list.Source))
		}
	}
	return verdicts
}
