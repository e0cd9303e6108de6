package setting

import (
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
)

// HasFlowControl reports whether the port is known to have PFC or global pause on.
func HasFlowControl(port *host.Port) bool { return newPlanner(port).hasFlowControl() }

// HasFlowControl reports whether the state has PFC or global pause on.
func (s State) HasFlowControl() bool { return keyPFC.storedIn(s) != 0 || keyPause.storedIn(s).on() }

// GlobalPause returns a state with global pause on. That is the last resort of a port that has lost its PFC.
func GlobalPause(port *host.Port) State {
	pause := keyPause.orZero(newPlanner(port))
	pause.RX, pause.TX = true, true
	return State{keyPause.id(): stored(pause)}
}

// hasFlowControl reports whether PFC or global pause is on after the steps so far.
func (p *planner) hasFlowControl() bool { return keyPFC.orZero(p) != 0 || keyPause.orZero(p).on() }

// hadFlowControl reports whether PFC or global pause was on before any step.
func (p *planner) hadFlowControl() bool { return keyPFC.asFound(p) != 0 || keyPause.asFound(p).on() }

func (g Goal) wantsFlowControl() bool {
	if g.Group == nil {
		return g.Saved.HasFlowControl()
	}
	return g.Group.PFC != 0 || g.Group.Pause == policy.PauseOn
}

// keepFlowControlForUndo puts both kinds of flow control in the undo record when one of them changes.
// Restoring only one could leave a port with neither, and some drivers change one along with the other.
func keepFlowControlForUndo(p *planner) {
	p.keepForUndo(keyPause.id())
	if keyDCBX.orZero(p).Owner != policy.Firmware {
		p.keepForUndo(keyPFC.id())
	}
}

// explainKeptPause says why pause is not being turned off: the PFC that should replace it cannot be had now.
func (d *Diff) explainKeptPause() {
	for i := range d.Verdicts {
		v := &d.Verdicts[i]
		if v.ID == keyPause.id() && v.Handling == Repairable {
			v.Handling = Reported
			v.warn("global pause stays on, since it is the port's only flow control until PFC is on",
				"mend the pfc finding")
		}
	}
}
