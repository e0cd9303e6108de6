package apply

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/roce-host/roce-host/internal/change/plan"
	"github.com/roce-host/roce-host/internal/change/setting"
	"github.com/roce-host/roce-host/internal/change/state"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
)

// recordOf gives what the ports have now, of all that the comparisons' steps may change.
func recordOf(diffs []*setting.Diff) *state.Record {
	r := &state.Record{Schema: state.RecordSchema}
	for _, d := range diffs {
		if len(d.Steps) > 0 {
			r.Ports = append(r.Ports, state.PortRecord{
				Name: d.Port.Name, Identity: d.Port.Identity(), Device: deviceIndex(d.Port),
				Settings: d.Before(), NoUndo: noUndo(d.Steps),
			})
		}
	}
	return r
}

func deviceIndex(port *host.Port) *uint32 {
	if port.RDMA == nil {
		return nil
	}
	return &port.RDMA.DeviceIndex
}

func noUndo(steps []setting.Step) (lost []string) {
	for _, step := range steps {
		if step.NoUndo != "" && !slices.Contains(lost, step.NoUndo) {
			lost = append(lost, step.NoUndo)
		}
	}
	return lost
}

// merge gives a record with the values of an unfinished earlier one, which saw the ports before any write.
func merge(earlier, later *state.Record) *state.Record {
	if earlier == nil {
		return later
	}
	merged := &state.Record{Schema: state.RecordSchema, Ports: slices.Clone(earlier.Ports), Saved: earlier.Saved}
	if merged.Saved == nil {
		merged.Saved = later.Saved
	}
	for _, port := range later.Ports {
		i := slices.IndexFunc(merged.Ports, func(p state.PortRecord) bool { return p.Is(port.Identity) })
		if i < 0 {
			merged.Ports = append(merged.Ports, port)
			continue
		}
		old := merged.Ports[i]
		port.Settings = settingsFor(old, port.Device).Or(port.Settings)
		port.NoUndo = slices.Compact(slices.Sorted(slices.Values(slices.Concat(port.NoUndo, old.NoUndo))))
		merged.Ports[i] = port
	}
	return merged
}

// settingsFor leaves out the settings of an RDMA device that has been recreated since.
func settingsFor(saved state.PortRecord, device *uint32) setting.State {
	settings := maps.Clone(saved.Settings)
	if saved.Device == nil || device == nil || *saved.Device != *device {
		maps.DeleteFunc(settings, func(id finding.ID, _ json.RawMessage) bool { return setting.OfDevice(id) })
	}
	return settings
}

// planBack plans the way back to a record's ports, and reports what is no longer there to be restored.
func planBack(h *host.Host, ports []state.PortRecord, doubts plan.DoubtsByPort) (*plan.Plan, []finding.Finding) {
	back := &plan.Plan{}
	var skipped []finding.Finding
	skip := func(name, format string) {
		skipped = append(skipped, finding.Finding{
			ID: finding.Rollback, Port: name, Status: finding.Warn, Message: fmt.Sprintf(format, name),
		})
	}
	for _, saved := range ports {
		port := h.Find(saved.Identity)
		if port == nil {
			skip(saved.Name, "%s is skipped: it is gone, or its driver has recreated it since")
			continue
		}
		settings := settingsFor(saved, deviceIndex(port))
		if len(settings) < len(saved.Settings) {
			skip(port.Name, "the RDMA device of %s is skipped: it is gone, or has been recreated since")
		}
		back.Diffs = append(back.Diffs, setting.Compare(port, setting.Goal{Saved: settings}, doubts[port.Identity()]))
	}
	return back, skipped
}

func notRestored(port string, lost []string) (findings []finding.Finding) {
	for _, what := range lost {
		findings = append(findings, finding.Finding{
			ID: finding.Rollback, Port: port, Status: finding.Warn,
			Message: "the driver cannot restore " + what, Fix: "reload the driver, or reboot, if that matters",
		})
	}
	return findings
}
