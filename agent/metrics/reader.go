package metrics

import (
	"errors"

	"github.com/roce-host/roce-host/agent/counter"
	"github.com/roce-host/roce-host/agent/finding"
	"github.com/roce-host/roce-host/agent/host"
	"github.com/roce-host/roce-host/agent/plan"
	"github.com/roce-host/roce-host/agent/policy"
)

// A reading is what the service itself does not look at.
type reading struct {
	counters map[string]counter.Values // by port
	findings []finding.Finding
	err      error
}

type reader struct {
	kernel *host.Kernel
}

// read takes the policy's ports or, with no policy, all.
func (r *reader) read(p *policy.Policy) reading {
	h, err := host.Scan(r.kernel)
	if err != nil {
		return reading{err: err}
	}
	h.Patience = 0
	var ports []*host.Port
	if p == nil {
		ports = h.Ports()
	} else {
		for _, member := range plan.Match(h, p).Members {
			ports = append(ports, member.Port)
		}
	}
	result := reading{counters: map[string]counter.Values{}}
	for _, port := range ports {
		read := counter.Read(port)
		result.counters[port.Name], result.err = read.Values, errors.Join(result.err, read.Err)
	}
	return result
}
