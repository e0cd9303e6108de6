package setting

import (
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
)

// A Value is one setting of a port, as the show command prints it.
type Value struct {
	ID     finding.ID
	Text   string
	Status finding.Status // Pass if it was read; otherwise Unknown or Unsupported, and Text says why
}

// Values reads every setting that the port has.
func Values(port *host.Port) (values []Value) {
	p := newPlanner(port)
	for _, s := range p.settings {
		r := p.readOnce(s.id())
		switch {
		case isAbsent(r.err):
			values = append(values, Value{s.id(), r.err.Error(), finding.Unsupported})
		case r.err != nil:
			values = append(values, Value{s.id(), whyUnread(r.err), finding.Unknown})
		case s.about().belongsTo != theVLAN || len(port.VLANs()) > 0:
			values = append(values, Value{s.id(), s.describe(r.value), finding.Pass})
		}
	}
	return values
}
