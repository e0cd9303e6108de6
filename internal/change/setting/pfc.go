package setting

import (
	"cmp"
	"errors"
	"math/bits"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/host/driver"
	"github.com/roce-host/roce-host/internal/policy"
)

const keyPFC key[dcb.PrioritySet] = "pfc"

func pfcSetting() definition {
	return &setting[dcb.PrioritySet]{
		key: keyPFC,
		traits: traits{
			name: "PFC", policy: "pfc", scope: onPF, object: driver.ObjectPFC, dcb: true,
			needed: func(g *policy.Group) bool { return g.PFC != 0 },
		},
		read: func(port *host.Port) (dcb.PrioritySet, error) {
			pfc, err := readPFC(port)
			return pfc.Enabled, err
		},
		show: dcb.PrioritySet.String,
		want: wantPFC,
		doubt: func(p *planner, _ dcb.PrioritySet) string {
			return cmp.Or(p.doubts[finding.ID(keyPFC)], doubtIfBlank(p))
		},
		change: changePFC,
		adopt:  func(_ *planner, have dcb.PrioritySet, g *policy.Group) { g.PFC = have },
	}
}

func readPFC(port *host.Port) (dcb.PFC, error) {
	return readDCB(port, func(s dcb.State) *dcb.PFC { return s.PFC })
}

// editPFC changes some fields of the structure, which a write replaces as a whole.
func editPFC(port *host.Port, edit func(*dcb.PFC)) func() error {
	return func() error {
		pfc, err := readPFC(port)
		if err != nil {
			return err
		}
		edit(&pfc)
		return port.WriteDCB(func(c host.DCB, name string) error { return c.SetPFC(name, pfc) })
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
			return refuse("pfc needs %d lossless classes, but %s has %d", needed, p.Name, pfc.Classes).fix("set pfc = [%d]", p.group.RoCE.Priority)
		}
	}
	if have == want && p.Rules.PFC.IgnoresEqualMask {
		stepPFC(p, 0)
	}
	stepPFC(p, want)
	if have == 0 && p.Rules.BlankUntilWritten && p.group != nil {
		p.steps[len(p.steps)-1].NoUndo = firmwareTables
	}
	return nil
}

func stepPFC(p *planner, to dcb.PrioritySet) {
	dropped := keyPFC.orZero(p) &^ to
	clearsPause := p.Rules.PFC.ExcludesPause && to != 0
	harms := harmIf(dropped != 0, "takes PFC off priority "+dropped.String())
	harms = append(harms, harmIf(clearsPause && keyPause.orZero(p).on(), takesPauseAway)...)
	touchFlowControl(p)
	keyPFC.step(p, to, Step{
		Resets:      p.resets(driver.ChangePFC),
		Harms:       harms,
		write:       editPFC(p.Port, func(pfc *dcb.PFC) { pfc.Enabled = to }),
		NeedsReplan: p.Rules.PFC.LocksPause, // pause may only have been hidden
	})
	if clearsPause {
		keyPause.becomes(p, pauseState{Pause: host.Pause{Autoneg: keyPause.orZero(p).Autoneg}})
	}
}
