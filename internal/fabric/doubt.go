package fabric

import (
	"slices"

	"github.com/roce-host/roce-host/dcb"
)

// A Caveat is something that the model cannot say of one step, such as "PFC
// is left to DCBX". It makes a warning of a pass, and is added to any other verdict.
type Caveat struct {
	Step Step
	Line Line
	Text string // Text is a clause in lower case. It is the dialect's own words, and quotes nothing.
	// Guess says that the step's facts are the usual ones, but may not hold. They
	// are still shown, and are judged as Likely ones are.
	Guess bool
}

// Guessed notes that steps rest on a guess, which text explains.
func (p *Port) Guessed(steps Step, text string) {
	p.Caveats = append(slices.Clip(p.Caveats), Caveat{Step: steps, Text: text, Guess: true})
}

// MarkUndetermined makes steps undetermined because of line, which was not understood.
// Call it last, once the port is resolved. Shared tables are left as they are.
func (p *Port) MarkUndetermined(steps Step, line Line) {
	if steps.Has(StepMTU) {
		p.MTU = Fact[MTU]{Line: line}
	}
	if steps.Has(StepVLAN) {
		p.Mode, p.Tagged = Fact[Mode]{Line: line}, Fact[*VLANSet]{Line: line}
	}
	if steps.Has(StepPause) {
		p.Pause = Fact[bool]{Line: line}
	}
	if steps.Has(StepTrust) {
		p.Trust = Fact[Trust]{Line: line}
	}
	if steps.Has(StepClassify) {
		p.DSCP, p.PCP = new(DSCPMap), new(PCPMap)
		Fill(p.DSCP[:], Fact[Class]{Line: line})
		Fill(p.PCP[:], Fact[Class]{Line: line})
	}
	if steps.Has(StepPFC) {
		p.PFC, p.Pauses = Fact[dcb.PrioritySet]{Line: line}, nil
	}
	if steps.Has(StepBuffer) {
		p.Headroom = Fact[dcb.PrioritySet]{Line: line}
	}
	if steps.Has(StepWatchdog) {
		p.Watchdog = Fact[dcb.PrioritySet]{Line: line}
	}
	if steps.Has(StepQueue) {
		p.QueueOf = new(QueueMap)
		Fill(p.QueueOf[:], Fact[Queue]{Line: line})
	}
	if steps.Has(StepsEgress) {
		p.Queues = Copy(p.Queues)
		for q := range p.Queues {
			p.Queues[q].forget(steps, line)
		}
	}
}

func (e *Egress) forget(steps Step, line Line) {
	if steps.Has(StepSchedule) {
		e.Share = Fact[Share]{Line: line}
	}
	if steps.Has(StepECN) {
		e.ECN, e.Thresholds = Fact[bool]{Line: line}, Fact[Thresholds]{}
	}
}
