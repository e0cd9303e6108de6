package check

import (
	"context"
	"slices"
	"time"

	"github.com/roce-host/roce-host/internal/change/plan"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/host/counter"
	"github.com/roce-host/roce-host/internal/policy"
)

// A sampled is a port with the growth of its counters.
type sampled struct {
	*port
	growth      counter.Growth
	first, last counter.Reading
	team        []*sampled // the ports that share its RDMA device, itself included
}

// Sample judges how the counters of the ports that Run checks grow during one period.
func Sample(ctx context.Context, h *host.Host, p *policy.Policy, members []plan.Member, period time.Duration) ([]finding.Finding, error) {
	samples := startSample(newMachine(h, p, members))
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(period):
	}
	for _, s := range samples {
		s.last = counter.Read(s.Port)
	}
	return judgeGrowth(samples), nil
}

func startSample(m *machine) (samples []*sampled) {
	for _, p := range m.ports {
		samples = append(samples, &sampled{port: p, first: counter.Read(p.Port)})
	}
	return samples
}

func judgeGrowth(samples []*sampled) (findings []finding.Finding) {
	for _, s := range samples {
		s.growth = s.last.Since(s.first)
		s.team = slices.DeleteFunc(slices.Clone(samples), func(o *sampled) bool { return o != s && (s.RDMA == nil || o.RDMA != s.RDMA) })
	}
	for _, s := range samples {
		for _, c := range growthChecks() {
			findings = c.run(s).addTo(findings, c.id, s.Name)
		}
	}
	return findings
}

func (s *sampled) grown(name counter.Name) (uint64, bool) { return s.growth.Port(name) }

// uncounted says why a counter has no growth.
func (s *sampled) uncounted(name counter.Name) verdict {
	for _, r := range []counter.Reading{s.first, s.last} {
		if r.Err != nil {
			return unread("the counters", r.Err)
		}
	}
	if _, had := s.first.Port(name); had {
		return say(finding.Unknown, "%s was reset during the sample", name)
	}
	return say(finding.Unsupported, "%s does not count %s", s.Driver.Name, name)
}

func (s *sampled) period() time.Duration { return s.growth.Elapsed.Round(100 * time.Millisecond) }
