package check

import (
	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/host/counter"
	"github.com/roce-host/roce-host/internal/text"
)

func linkErrors(s *sampled) verdict {
	n, counted := s.grown(counter.LinkErrors)
	switch {
	case !counted:
		return s.uncounted(counter.LinkErrors)
	case n > 0:
		return warn("%s arrived damaged in %s", text.Count(int(n), "frame"), s.period()).values(0, n).fix("clean or replace the cable and optics, and check that both ends use FEC")
	}
	return pass()
}

func linkFlaps(s *sampled) verdict {
	n, counted := s.grown(counter.LinkDowns)
	switch {
	case !counted:
		return s.uncounted(counter.LinkDowns)
	case n > 0:
		return warn("the link went down %s in %s", text.Count(int(n), "time"), s.period()).values(0, n).fix("drain the node, replace the cable or optics, and restart its jobs")
	}
	return pass()
}

// pauseStorm fails only the host that causes one. Its victims get a warning.
func pauseStorm(s *sampled) verdict {
	if s.IPoIB || s.lossless() == 0 {
		return notApplicable()
	}
	const stalled, heavy = 0.9, 0.5
	const drain = "drain the node; look for a stalled process or PCIe link, and turn on the switch's PFC watchdog"
	if n, _ := s.grown(counter.PauseStorms); n > 0 {
		return s.broken("the host stopped taking frames for so long that the NIC gave up pausing").fix(drain)
	}
	sent, priority, counted := s.longestPause(counter.TxPFCMicros)
	switch {
	case !counted:
		return s.uncounted(counter.TxPFCMicros)
	case sent >= stalled:
		return s.broken("%s paused the switch on priority %d for %.0f%% of %s", s.Name, priority, 100*sent, s.period()).fix(drain)
	case sent >= heavy:
		return warn("%s paused the switch on priority %d for %.0f%% of %s", s.Name, priority, 100*sent, s.period()).fix("the host takes frames too slowly: check pcie.width, pcie.acs and memory bandwidth")
	}
	if received, priority, _ := s.longestPause(counter.RxPFCMicros); received >= stalled {
		return warn("the switch paused %s on priority %d for %.0f%% of %s", s.Name, priority, 100*received, s.period()).fix("find the host that fails pfc.storm, and turn on the switch's PFC watchdog")
	}
	return pass()
}

// longestPause gives the share of the time for which the worst priority was paused.
func (s *sampled) longestPause(name counter.Name) (share float64, worst dcb.Priority, counted bool) {
	for priority := range counter.WholePort {
		if micros, present := s.growth.Values[counter.Key{Name: name, Priority: priority}]; present {
			if own := min(s.growth.PerSecond(micros)/1e6, 1); own >= share {
				share, worst, counted = own, priority, true
			}
		}
	}
	return share, worst, counted
}

// losslessDiscards applies only where the driver counts drops by priority.
func losslessDiscards(s *sampled) verdict {
	v := notApplicable()
	for _, priority := range s.lossless().Priorities() {
		if n, counted := s.growth.Values[counter.Key{Name: counter.Discards, Priority: priority}]; n > 0 {
			return warn("%s of lossless priority %d found no buffer in %s", text.Count(int(n), "frame"), priority, s.period()).values(0, n).
				fix("check that the switch port obeys PFC on that priority, and that cable_length is not too short")
		} else if counted {
			v = pass()
		}
	}
	return v
}

// congestionSignals finds PFC doing the work that ECN should have done first.
func congestionSignals(s *sampled) verdict {
	if !s.SpeaksForDevice() || s.group != nil && s.group.CNP == nil {
		return notApplicable()
	}
	obeyed, counted := s.grown(counter.CNPsReceived)
	if !counted {
		return notApplicable()
	}
	if ignored, _ := s.grown(counter.CNPsIgnored); ignored > obeyed {
		return warn("the NIC ignored %s in %s", text.Count(int(ignored), "CNP"), s.period()).fix("turn its congestion control on: set congestion.ecn = true")
	}
	const constant = 1000 // frames a second
	if pauses, _ := s.grown(counter.RxPFCFrames); obeyed == 0 && s.growth.PerSecond(pauses) >= constant {
		return warn("the switch paused %s %d times in %s, but no CNP came", s.Name, pauses, s.period()).
			fix("turn ECN marking on for the RoCE queue of each switch, below its PFC threshold: roce-host switch ecn gives the values")
	}
	return pass()
}

// retransmits are how lossy RoCE works, so there only a flood of them counts.
func retransmits(s *sampled) verdict {
	if !s.SpeaksForDevice() {
		return notApplicable()
	}
	n, counted := s.grown(counter.Retransmits)
	const flood = 100 // a second
	switch {
	case !counted:
		return s.uncounted(counter.Retransmits)
	case n > 0 && s.lossless() != 0, s.growth.PerSecond(n) >= flood:
		return warn("RDMA packets were lost and sent again %s in %s", text.Count(int(n), "time"), s.period()).values(0, n).
			fix("run roce-host probe to a peer, and check PFC on every switch of the path")
	}
	return pass()
}
