package setting

import (
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
)

// HasFlowControl reports whether the port is known to have PFC or global pause on.
func HasFlowControl(port *host.Port) bool { return newPlanner(port, nil, nil).hasFlowControl() }

// HasFlowControl reports whether the state has PFC or global pause on.
func (s State) HasFlowControl() bool { return keyPFC.storedIn(s) != 0 || keyPause.storedIn(s).on() }

// GlobalPause is the port's state with global pause on. It is the last resort of a port that has lost its PFC.
func GlobalPause(port *host.Port) State {
	pause := keyPause.orZero(newPlanner(port, nil, nil))
	pause.RX, pause.TX = true, true
	return State{finding.ID(keyPause): stored(pause)}
}

// hasFlowControl reports whether PFC or global pause is on after the steps so far.
func (p *planner) hasFlowControl() bool { return keyPFC.orZero(p) != 0 || keyPause.orZero(p).on() }

func (g Goal) wantsFlowControl() bool {
	if g.Group == nil {
		return g.Saved.HasFlowControl()
	}
	return g.Group.PFC != 0 || g.Group.Pause == policy.PauseOn
}

// touchFlowControl puts both kinds of flow control in the undo record when one of them changes.
// Restoring only one could leave a port with neither, and some drivers change one along with the other.
func touchFlowControl(p *planner) {
	p.touch(finding.ID(keyPause))
	if keyDCBX.orZero(p).Owner != policy.Firmware {
		p.touch(finding.ID(keyPFC))
	}
}

// explainKeptPause says why pause is not being turned off: the PFC that should replace it cannot be had now.
func (d *Diff) explainKeptPause() {
	for i := range d.Verdicts {
		v := &d.Verdicts[i]
		if v.ID == finding.ID(keyPause) && v.Handling == Repairable {
			v.Status, v.Handling = finding.Warn, Reported
			v.Message = "global pause stays on, since it is the port's only flow control until PFC is on"
			v.Fix = "mend the pfc finding"
		}
	}
}
