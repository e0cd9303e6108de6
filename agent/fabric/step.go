package fabric

// A Step is one link of the chain that a packet follows through a port, or a
// set of them. Steps say what an unclear line could affect, and which part of
// a configuration to write.
type Step uint16

// The steps.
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
	StepPause // link-level flow control
	StepVXLAN // the tunnel end point's QoS mode and ECN

	// StepsQoS is all that a QoS line of unknown meaning could affect.
	StepsQoS = StepTrust | StepClassify | StepPFC | StepBuffer | StepQueue | StepSchedule | StepECN
	// StepsPort is what "switch render" writes.
	StepsPort = StepsQoS | StepMTU | StepVLAN | StepPause
)

// Has reports whether s has any of steps.
func (s Step) Has(steps Step) bool { return s&steps != 0 }
