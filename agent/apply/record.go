package apply

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/roce-host/roce-host/agent/finding"
	"github.com/roce-host/roce-host/agent/host"
	"github.com/roce-host/roce-host/agent/plan"
	"github.com/roce-host/roce-host/agent/setting"
)

const recordSchema = 1

// idUndo is the finding of what a rollback could not bring back.
const idUndo finding.ID = "rollback"

// A record is what an apply found. Users keep it across upgrades: its format only grows.
type record struct {
	Schema int          `json:"schema"`
	Ports  []portRecord `json:"ports"`
	Saved  *Saved       `json:"saved,omitempty"` // nil if the apply saved no policy
}

type portRecord struct {
	Name string `json:"name"` // for messages only
	host.Identity
	Device   *uint32       `json:"rdma_device,omitempty"` // its index
	Settings setting.State `json:"settings"`
	NoUndo   []string      `json:"no_undo,omitempty"`
}

func recordOf(diffs []*setting.Diff) *record {
	r := &record{Schema: recordSchema}
	for _, d := range diffs {
		if len(d.Steps) == 0 {
			continue
		}
		port := portRecord{Name: d.Port.Name, Identity: d.Port.Identity(), Settings: d.Before(), NoUndo: noUndo(d.Steps)}
		if d.Port.RDMA != nil {
			port.Device = &d.Port.RDMA.DeviceIndex
		}
		r.Ports = append(r.Ports, port)
	}
	return r
}

func noUndo(steps []setting.Step) (lost []string) {
	for _, step := range steps {
		if step.NoUndo != "" && !slices.Contains(lost, step.NoUndo) {
			lost = append(lost, step.NoUndo)
		}
	}
	return lost
}

// over gives r with the values of an unfinished earlier record, which saw the ports before any of it.
func (r *record) over(earlier *record) *record {
	if earlier == nil {
		return r
	}
	merged := &record{Schema: recordSchema, Ports: slices.Clone(earlier.Ports), Saved: earlier.Saved}
	if merged.Saved == nil {
		merged.Saved = r.Saved
	}
	for _, port := range r.Ports {
		i := slices.IndexFunc(merged.Ports, func(p portRecord) bool { return p.Identity == port.Identity })
		if i < 0 {
			merged.Ports = append(merged.Ports, port)
			continue
		}
		old := merged.Ports[i]
		port.Settings = maps.Clone(port.Settings)
		maps.Copy(port.Settings, old.settingsFor(port.Device))
		port.NoUndo = slices.Compact(slices.Sorted(slices.Values(slices.Concat(port.NoUndo, old.NoUndo))))
		merged.Ports[i] = port
	}
	return merged
}

// settingsFor leaves out those of an RDMA device that has been recreated since.
func (p portRecord) settingsFor(device *uint32) setting.State {
	settings := maps.Clone(p.Settings)
	if p.Device == nil || device == nil || *p.Device != *device {
		maps.DeleteFunc(settings, func(id finding.ID, _ json.RawMessage) bool { return setting.OfDevice(id) })
	}
	return settings
}

// compare plans the way back, and reports what is no longer there to be restored.
func (r *record) compare(h *host.Host, doubts plan.Doubts) (diffs []*setting.Diff, skipped []finding.Finding) {
	skip := func(name, format string, args ...any) {
		skipped = append(skipped, finding.Finding{ID: idUndo, Port: name, Status: finding.Warn, Message: fmt.Sprintf(format, args...)})
	}
	for _, saved := range r.Ports {
		var port *host.Port
		if link := h.Link(saved.Index); link != nil {
			port = h.Port(link)
		}
		if port == nil || port.Identity() != saved.Identity {
			skip(saved.Name, "%s is skipped: it is gone, or its driver has recreated it since", saved.Name)
			continue
		}
		var device *uint32
		if port.RDMA != nil {
			device = &port.RDMA.DeviceIndex
		}
		settings := saved.settingsFor(device)
		if len(settings) < len(saved.Settings) {
			skip(port.Name, "the RDMA device of %s is skipped: it is gone, or has been recreated since", port.Name)
		}
		diffs = append(diffs, setting.Compare(port, setting.Goal{Saved: settings}, doubts[saved.Identity]))
	}
	return diffs, skipped
}

func notRestored(port string, lost []string) (findings []finding.Finding) {
	for _, what := range lost {
		findings = append(findings, finding.Finding{
			ID: idUndo, Port: port, Status: finding.Warn, Message: "the driver cannot restore " + what, Fix: "reload the driver, or reboot, if that matters",
		})
	}
	return findings
}

// record gives nil if there is none.
func (s *Store) record(name string) (*record, error) {
	var r record
	if found, err := load(s, name, &r); !found {
		return nil, err
	}
	if r.Schema != recordSchema {
		return nil, fmt.Errorf("%s has schema %d, which a later roce-host wrote", filepath.Join(s.Dir, name), r.Schema)
	}
	return &r, nil
}

func (s *Store) finishRecord() error {
	return os.Rename(filepath.Join(s.Dir, unfinishedFile), filepath.Join(s.Dir, undoFile))
}
