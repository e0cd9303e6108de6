package fabric

import (
	"slices"

	"github.com/roce-host/roce-host/internal/finding"
)

// A Step is one link of the chain that a packet follows through a port, or a
// set of them. Steps say what an unclear line could affect, and which part of
// a configuration to write.
type Step uint16

// Each step is one bit.
const (
	StepTrust    Step = 1 << iota // which marking is trusted
	StepClassify                  // DSCP or PCP to class
	StepPFC                       // which classes are lossless, and the priorities that they pause
	StepBuffer                    // their headroom
	StepQueue                     // class to queue, and pause to queue
	StepSchedule                  // the queues' shares
	StepECN
	StepMTU
	StepVLAN
	StepPause    // link-level flow control
	StepVXLAN    // the tunnel end point's QoS mode and ECN
	StepWatchdog // the PFC watchdog

	// StepsIngress is all that a classifier decides, and StepsEgress all that a queue's settings do.
	StepsIngress = StepTrust | StepClassify
	StepsEgress  = StepSchedule | StepECN
	// StepsQoS is all that a QoS line of unknown meaning could affect.
	StepsQoS = StepTrust | StepClassify | StepPFC | StepBuffer | StepQueue | StepSchedule | StepECN
	// StepsPort is what "switch render" writes.
	StepsPort = StepsQoS | StepMTU | StepVLAN | StepPause | StepWatchdog
)

// Has reports whether s has any of steps.
func (s Step) Has(steps Step) bool { return s&steps != 0 }

// stepIDs lists the finding of each step, in the steps' order.
func stepIDs() []finding.ID {
	return []finding.ID{
		IDTrust, IDDSCP, IDPFC, IDBuffer, IDQueue, IDETS, IDECN, IDMTU, IDVLAN, IDPause, IDVXLAN, IDWatchdog,
	}
}

// IDs lists the findings that judge the steps.
func (s Step) IDs() (ids []finding.ID) {
	for i, id := range stepIDs() {
		if s.Has(1 << i) {
			ids = append(ids, id)
		}
	}
	return ids
}

// StepOf is the step that a finding judges, or none.
func StepOf(id finding.ID) Step {
	if i := slices.Index(stepIDs(), id); i >= 0 {
		return 1 << i
	}
	return 0
}
