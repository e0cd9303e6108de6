package setting

import (
	"cmp"
	"errors"
	"math/bits"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/host/driver"
	"github.com/roce-host/roce-host/internal/policy"
)

const keyPFC key[dcb.PrioritySet] = "pfc"

// pfcSetting is the set of lossless priorities.
var pfcSetting = &setting[dcb.PrioritySet]{
	key: keyPFC,
	traits: traits{
		name: "PFC", policyKey: "pfc", scope: onPF, dcb: true, alwaysVerified: true,
		needed: func(g *policy.Group) bool { return g.PFC != 0 },
	},
	read: func(port *host.Port) (dcb.PrioritySet, error) {
		pfc, err := readPFC(port)
		return pfc.Enabled, err
	},
	show: dcb.PrioritySet.String,
	want: wantPFC,
	doubt: func(p *planner, _ dcb.PrioritySet) string {
		return cmp.Or(p.doubts[keyPFC.id()], doubtIfBlank(p))
	},
	change: changePFC,
	adopt:  func(_ *planner, have dcb.PrioritySet, g *policy.Group) { g.PFC = have },
}

func readPFC(port *host.Port) (dcb.PFC, error) {
	return readDCB(port, func(s dcb.State) *dcb.PFC { return s.PFC })
}

// editPFC returns the write that changes some fields of the PFC structure, which is sent as a whole.
func editPFC(port *host.Port, edit func(*dcb.PFC)) func() error {
	return func() error {
		pfc, err := readPFC(port)
		if err != nil {
			return err
		}
		edit(&pfc)
		return dcbWrite(port, host.DCB.SetPFC, pfc)()
	}
}

func wantPFC(p *planner, have dcb.PrioritySet) (dcb.PrioritySet, error) {
	if p.group.ETS == nil && isBlank(p) {
		if p.group.PFC == 0 {
			return have, errors.New("the driver shows zeros until ETS is written")
		}
		return have, refuse("%s takes PFC only after ETS", p.Driver.Name).fix(`remove ets = "keep"`)
	}
	return p.group.PFC, nil
}

func changePFC(p *planner, have, want dcb.PrioritySet) error {
	pfc, _ := readPFC(p.Port)
	if ets, err := keyETS.get(p); err == nil && p.group != nil && pfc.Classes > 0 {
		if needed := bits.OnesCount16(classesOf(want, ets)); needed > int(pfc.Classes) {
			return refuse("pfc needs %d lossless classes, but %s has %d", needed, p.Name, pfc.Classes).
				fix("set pfc = [%d]", p.group.RoCE.Priority)
		}
	}
	if have == want && p.Rules.PFC.IgnoresEqualMask {
		stepPFC(p, 0)
	}
	stepPFC(p, want)
	if have == 0 && p.Rules.BlankUntilWritten && p.group != nil {
		p.lastStep().NoUndo = firmwareTables
	}
	return nil
}

// takesPFCOff words the harm to jobs on priorities that stop being lossless.
func takesPFCOff(priorities dcb.PrioritySet) string {
	return "takes PFC off priority " + priorities.String()
}

func stepPFC(p *planner, to dcb.PrioritySet) {
	dropped := keyPFC.orZero(p) &^ to
	clearsPause := p.Rules.PFC.ExcludesPause && to != 0
	takesPause := clearsPause && keyPause.orZero(p).on()
	keepFlowControlForUndo(p)
	keyPFC.step(p, to, Step{
		Resets:      p.resets(driver.ChangePFC),
		Harms:       append(harmIf(dropped != 0, takesPFCOff(dropped)), harmIf(takesPause, takesPauseAway)...),
		write:       editPFC(p.Port, func(pfc *dcb.PFC) { pfc.Enabled = to }),
		NeedsReplan: p.Rules.PFC.LocksPause, // PFC may only have hidden pause.
	})
	if clearsPause {
		keyPause.becomes(p, pauseState{Pause: host.Pause{Autoneg: keyPause.orZero(p).Autoneg}})
	}
}
