package check

import (
	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/host/counter"
)

// trafficPriority sets the RDMA bytes against those of the priorities where they belong.
// No NIC counts RDMA by priority, so other traffic there can hide a fault, but never fakes one.
func trafficPriority(s *sampled) verdict {
	meant := s.lossless()
	if s.group != nil {
		meant |= dcb.SetOf(s.group.RoCE.Priority)
	}
	if !s.isRoCE() || meant == 0 || !s.SpeaksForDevice() {
		return notApplicable()
	}
	if _, counted := s.grown(counter.TxRDMABytes); !counted {
		return s.uncounted(counter.TxRDMABytes)
	}
	if _, counted := s.growth.Values[counter.Key{Name: counter.TxBytes, Priority: meant.Priorities()[0]}]; !counted {
		return s.uncounted(counter.TxBytes + " by priority")
	}
	// The margins allow for counters that a driver fetches at different moments.
	const most, much = 0.5, 0.25
	if share, priority := s.astray(counter.TxRDMABytes, counter.TxBytes, meant); share >= much {
		judge := warn
		if share >= most {
			judge = s.broken
		}
		return judge("at least %.0f%% of the RDMA bytes that %s sent left on another priority than %s, mostly %d", 100*share, s.Name, meant, priority).
			values(meant, priority).fix(`settings=$(roce-host env) && eval "$settings"` +
			"  # in the job's environment: its library sets a traffic class of its own")
	}
	if share, priority := s.astray(counter.RxRDMABytes, counter.RxBytes, meant); share >= most {
		return warn("at least %.0f%% of the RDMA bytes that %s received came on another priority than %s, mostly %d", 100*share, s.Name, meant, priority).
			values(meant, priority).fix("check the senders' traffic class, and run roce-host probe to see whether a switch rewrites it")
	}
	return pass()
}

// astray gives the share of RDMA bytes that the meant priorities cannot account for, and the busiest other priority.
func (s *sampled) astray(rdmaName, allName counter.Name, meant dcb.PrioritySet) (share float64, busiest dcb.Priority) {
	var rdma, inside, outside, greatest float64
	for _, member := range s.team {
		n, _ := member.grown(rdmaName)
		rdma += float64(n)
		for priority := range counter.WholePort {
			n, counted := member.growth.Values[counter.Key{Name: allName, Priority: priority}]
			switch bytes := float64(n); {
			case meant.Has(priority) && !counted:
				return 0, 0
			case meant.Has(priority):
				inside += bytes
			case bytes > greatest:
				busiest, greatest, outside = priority, bytes, outside+bytes
			default:
				outside += bytes
			}
		}
	}
	const idle = 1 << 20 // connection setup and CNPs are RDMA bytes too
	if rdma < idle {
		return 0, 0
	}
	return min(rdma-inside, outside) / rdma, busiest
}
