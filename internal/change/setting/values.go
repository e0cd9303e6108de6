package setting

import (
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
)

// A Value is one setting of a port, for show.
type Value struct {
	ID     finding.ID
	Text   string
	Status finding.Status // Pass if it was read, or else Unknown or Unsupported, and Text is why
}

// Values reads every setting that the port has.
func Values(port *host.Port) (values []Value) {
	p := newPlanner(port, nil, nil)
	for _, s := range p.settings {
		value, err := p.value(s.id())
		switch {
		case isAbsent(err):
			values = append(values, Value{s.id(), err.Error(), finding.Unsupported})
		case err != nil:
			values = append(values, Value{s.id(), whyUnread(err), finding.Unknown})
		case s.about().policy == "roce.vlan" && len(port.VLANs()) == 0:
		default:
			values = append(values, Value{s.id(), s.describe(value), finding.Pass})
		}
	}
	return values
}
